//! One session's comments and viewed marks. The server keeps them, and an edit shows here at once.

use std::collections::{BTreeMap, HashMap};

use crate::api::{self, Comment};

const INTRODUCTION: &str = "Please address these review comments on your changes.";

/// All that tells one comment from another, in the order in which they are sent.
type Place<'a> = (&'a str, u32, bool, &'a str);

fn place(comment: &Comment) -> Place<'_> {
    (&comment.path, comment.line, comment.removed, &comment.quote)
}

/// `None` if it has left the diff.
pub fn file_of<'a>(comment: &Comment, files: &'a [api::Change]) -> Option<&'a api::Change> {
    let renamed = || files.iter().find(|file| file.renamed_from == comment.path);
    files.iter().find(|file| file.path == comment.path).or_else(renamed)
}

#[derive(Default)]
pub struct Review {
    saved: api::Review,
    /// The edits that the server has not confirmed. Each request carries them all.
    unsaved: api::Review,
    /// By the prompt that holds them. They come back if it is refused.
    on_their_way: HashMap<String, Vec<Comment>>,
    /// The user has been told that a save failed, and none has succeeded since.
    is_failing: bool,
}

impl Review {
    /// Those that are yet to be sent.
    pub fn comments(&self) -> Vec<&Comment> {
        let all = self.saved.comments.iter().chain(&self.unsaved.comments);
        let newest: BTreeMap<Place, &Comment> = all.map(|it| (place(it), it)).collect();
        let is_unsent = |comment: &&Comment| {
            let mut sent = self.on_their_way.values().flatten();
            !comment.text.trim().is_empty() && !sent.any(|other| other == *comment)
        };
        newest.into_values().filter(is_unsent).collect()
    }

    /// A blank comment deletes the one that was there.
    pub fn set_comment(&mut self, comment: Comment) {
        self.unsaved.comments.retain(|other| place(other) != place(&comment));
        self.unsaved.comments.push(comment);
    }

    pub fn is_viewed(&self, file: &api::Change) -> bool {
        let version = self.unsaved.viewed.get(&file.path).or(self.saved.viewed.get(&file.path));
        !file.version.is_empty() && version == Some(&file.version)
    }

    pub fn set_viewed(&mut self, file: &api::Change, is_viewed: bool) {
        let version = if is_viewed { file.version.clone() } else { String::new() };
        self.unsaved.viewed.insert(file.path.clone(), version);
    }

    pub fn unsaved(&self) -> &api::Review {
        &self.unsaved
    }

    /// The server has stored `edits`, and now has `whole`.
    pub fn confirm(&mut self, edits: &api::Review, whole: api::Review) {
        self.saved = whole;
        self.unsaved.comments.retain(|comment| !edits.comments.contains(comment));
        self.unsaved.viewed.retain(|path, version| edits.viewed.get(path) != Some(version));
        self.is_failing = false;
    }

    /// Returns whether that is news.
    pub fn note_failure(&mut self) -> bool {
        !std::mem::replace(&mut self.is_failing, true)
    }

    /// Returns the prompt to send, if there are any comments.
    pub fn send(&mut self, files: &[api::Change]) -> Option<String> {
        let mut comments = Vec::new();
        let mut prompt = String::from(INTRODUCTION);
        for comment in self.comments() {
            let Some(api::Change { path, .. }) = file_of(comment, files) else { continue };
            let Comment { line, removed, quote, text, .. } = comment;
            comments.push(comment.clone());
            let remark = if *removed { " (removed line)" } else { "" };
            prompt += &format!("\n\n{path}:{line}{remark}\n> {}\n{text}", quote.trim());
        }
        if comments.is_empty() {
            return None;
        }
        self.on_their_way.insert(prompt.clone(), comments);
        Some(prompt)
    }

    /// Takes the outcome of a prompt. Returns `None` if it was not one of these.
    pub fn settle(&mut self, prompt: &str, is_refused: bool) -> Option<()> {
        let sent = self.on_their_way.remove(prompt)?;
        for comment in sent.into_iter().filter(|_| !is_refused) {
            // A newer one may have taken its place.
            if self.comments().contains(&&comment) {
                self.set_comment(Comment { text: String::new(), ..comment });
            }
        }
        Some(())
    }
}
