//! The user's comments on each session's changes, until they are sent as one prompt.

use std::collections::{BTreeMap, HashMap};

use crate::ui::ids::SessionKey;

const INTRODUCTION: &str = "Please address these review comments on your changes.";

/// A line of a changed file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Anchor {
    pub path: String,
    pub number: u32,
    /// The number counts in the old file.
    pub is_removed: bool,
}

pub struct Comment {
    /// The line that it is about.
    pub quote: String,
    pub text: String,
}

type Review = BTreeMap<Anchor, Comment>;

#[derive(Default)]
pub struct Comments {
    unsent: HashMap<SessionKey, Review>,
    /// By session and prompt. They come back if the prompt is refused.
    on_their_way: HashMap<(SessionKey, String), Review>,
}

impl Comments {
    pub fn count(&self, session: &SessionKey) -> usize {
        self.unsent.get(session).map_or(0, Review::len)
    }

    pub fn text(&self, session: &SessionKey, anchor: &Anchor) -> Option<&str> {
        Some(&self.unsent.get(session)?.get(anchor)?.text)
    }

    /// A blank comment deletes the one that was there.
    pub fn set(&mut self, session: SessionKey, anchor: Anchor, comment: Comment) {
        let review = self.unsent.entry(session).or_default();
        if comment.text.trim().is_empty() {
            review.remove(&anchor);
        } else {
            review.insert(anchor, comment);
        }
    }

    /// Returns the prompt to send, if there are any comments.
    pub fn send(&mut self, session: &SessionKey) -> Option<String> {
        let review = self.unsent.remove(session).filter(|review| !review.is_empty())?;
        let mut prompt = String::from(INTRODUCTION);
        for (Anchor { path, number, is_removed }, Comment { quote, text }) in &review {
            let remark = if *is_removed { " (removed line)" } else { "" };
            prompt += &format!("\n\n{path}:{number}{remark}\n> {}\n{text}", quote.trim());
        }
        self.on_their_way.insert((session.clone(), prompt.clone()), review);
        Some(prompt)
    }

    /// Takes the outcome of a prompt. Returns `None` if it was not one of these.
    pub fn settle(&mut self, session: &SessionKey, prompt: &str, is_refused: bool) -> Option<()> {
        let mut review = self.on_their_way.remove(&(session.clone(), prompt.to_owned()))?;
        if is_refused {
            let newer = self.unsent.remove(session).unwrap_or_default();
            review.extend(newer);
            self.unsent.insert(session.clone(), review);
        }
        Some(())
    }
}
