//! The diff pane: what a session has changed, and the user's comments on it.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use similar::{ChangeTag, TextDiff};
use tokio::task::JoinSet;

use super::action::Action;
use super::app::{App, Tone};
use super::dialog::{Dialog, Purpose};
use super::layout::Content;
use crate::api::{self, integrate_request::Step};
use crate::terminal::input::Key;

/// Longer lines, and lines beyond this many, get no word-level highlights.
const MAX_COMPARED: usize = 1000;

/// A file, a line's number, and whether that counts in the old file.
pub type Place = (String, u32, bool);

#[derive(Default)]
pub struct Diff {
    pub session: String,
    pub list: Option<Result<api::ChangeList, String>>,
    pub file: usize,
    pub lines: Vec<Line>,
    pub cursor: usize,
    /// Columns scrolled off to the left.
    pub shift: usize,
    /// By session. Each has the line that it is about, and its text.
    pub comments: HashMap<String, BTreeMap<Place, (String, String)>>,
    /// The change that `lines` show.
    shown: Option<api::Change>,
    watch: JoinSet<()>,
}

#[derive(Default)]
pub struct Line {
    /// `+`, `-`, a space, or `@` for anything else.
    pub kind: char,
    pub number: u32,
    pub text: String,
    /// The bytes that differ from the line's counterpart.
    pub words: Vec<Range<usize>>,
}

fn parse(patch: &str) -> Vec<Line> {
    let (mut old, mut new, mut lines) = (0, 0, Vec::new());
    for text in patch.lines() {
        let kind = text.chars().next().filter(|kind| "+- ".contains(*kind)).unwrap_or('@');
        if let Some(ranges) = text.strip_prefix("@@ ") {
            let mut starts = ranges.split(' ').map(|range| {
                range
                    .trim_start_matches(['-', '+'])
                    .split(',')
                    .next()
                    .and_then(|start| start.parse::<u32>().ok())
                    .unwrap_or(0)
            });
            (old, new) = (starts.next().unwrap_or(0), starts.next().unwrap_or(0));
        }
        lines.push(Line {
            kind,
            number: if kind == '-' { old } else { new },
            text: text[usize::from(kind != '@')..].replace('\t', "    "),
            words: Vec::new(),
        });
        (old, new) = (
            old.saturating_add(u32::from("- ".contains(kind))),
            new.saturating_add(u32::from("+ ".contains(kind))),
        );
    }
    let (mut runs, mut budget) =
        (lines.chunk_by_mut(|a, b| a.kind == b.kind).peekable(), MAX_COMPARED);
    while let Some(removed) = runs.next() {
        let Some(added) = runs.next_if(|next| removed[0].kind == '-' && next[0].kind == '+') else {
            continue;
        };
        for (old, new) in removed
            .iter_mut()
            .zip(added)
            .filter(|(old, new)| old.text.len().max(new.text.len()) < MAX_COMPARED)
            .take(budget)
        {
            budget -= 1;
            mark_words(old, new);
        }
    }
    lines
}

fn mark_words(old: &mut Line, new: &mut Line) {
    use unicode_segmentation::UnicodeSegmentation;
    let [before, after] =
        [&old.text, &new.text].map(|text| text.split_word_bounds().collect::<Vec<_>>());
    let (diff, mut from, mut to) = (TextDiff::from_slices(&before, &after), 0, 0);
    // Lines with little in common are clearer unmarked.
    for change in diff.iter_all_changes().filter(|_| diff.ratio() > 0.4) {
        let len = change.value().len();
        old.words.extend((change.tag() == ChangeTag::Delete).then_some(from..from + len));
        new.words.extend((change.tag() == ChangeTag::Insert).then_some(to..to + len));
        (from, to) = (
            from + if change.tag() == ChangeTag::Insert { 0 } else { len },
            to + if change.tag() == ChangeTag::Delete { 0 } else { len },
        );
    }
}

impl Diff {
    pub fn files(&self) -> &[api::Change] {
        self.list.iter().flatten().next().map_or(&[], |list| &list.changes)
    }

    pub fn place(&self, line: &Line) -> Option<Place> {
        Some((
            self.shown.as_ref().filter(|_| line.kind != '@')?.path.clone(),
            line.number,
            line.kind == '-',
        ))
    }

    pub fn comment(&self, line: &Line) -> Option<&str> {
        Some(&self.comments.get(&self.session)?.get(&self.place(line)?)?.1)
    }
}

impl App {
    /// Keeps the pane on the session that last had the focus, and its lines on the selected file.
    pub fn follow_diff(&mut self) {
        if self.geometry.tiling.area_of(&Content::Diff).is_none() {
            return self.diff.watch.abort_all();
        }
        let session = self.recent[0].clone();
        if self.diff.session != session {
            self.diff = Diff {
                session: session.clone(),
                comments: std::mem::take(&mut self.diff.comments),
                ..Diff::default()
            };
        }
        while self.diff.watch.try_join_next().is_some() {}
        if self.diff.watch.is_empty() && self.link.lost.is_none() {
            self.watch_changes(session.clone());
        }
        let wanted = self.diff.files().get(self.diff.file).cloned();
        let before = std::mem::replace(&mut self.diff.shown, wanted.clone());
        if before.as_ref().map(|change| &change.path) != wanted.as_ref().map(|change| &change.path)
        {
            (self.diff.lines, self.diff.cursor, self.diff.shift) = (Vec::new(), 0, 0);
        }
        let Some(change) = wanted.filter(|change| Some(change) != before.as_ref()) else { return };
        let request = api::ChangeRef { session, path: change.path.clone() };
        self.call(
            |mut link| async move { link.client.read_change(request).await },
            move |app, outcome| {
                if app.diff.shown == Some(change) {
                    let patch = outcome
                        .map(tonic::Response::into_inner)
                        .unwrap_or_else(|text| api::ArtifactText { text, truncated: false });
                    app.diff.lines = parse(
                        &(patch.text
                            + if patch.truncated { "\nThe first 1 MiB is shown." } else { "" }),
                    );
                    app.diff.cursor = app.diff.cursor.min(app.diff.lines.len().saturating_sub(1));
                }
            },
        );
    }

    fn watch_changes(&mut self, session: String) {
        let (mut client, jobs) = (self.link.connection.client.clone(), self.jobs.clone());
        self.diff.watch.spawn(async move {
            let tell = |list| {
                let session = session.clone();
                _ = jobs.send(Box::new(move |app: &mut App| app.list_changes(&session, list)));
            };
            let follow = async {
                let mut lists =
                    client.watch_changes(api::SessionRef::from(&*session)).await?.into_inner();
                while let Some(list) = lists.message().await? {
                    tell(Ok(list));
                }
                Ok(())
            };
            if let Err(status) = follow.await {
                tell(Err(api::explain_failure(&status)));
                tokio::time::sleep(std::time::Duration::from_secs(2)).await;
            }
        });
    }

    fn list_changes(&mut self, session: &str, list: Result<api::ChangeList, String>) {
        let diff = &mut self.diff;
        if diff.session == session {
            diff.list = Some(list);
            diff.file = diff
                .files()
                .iter()
                .position(|change| {
                    Some(&change.path) == diff.shown.as_ref().map(|shown| &shown.path)
                })
                .unwrap_or(0);
        }
    }

    pub fn diff_key(&mut self, key: &Key) {
        let (diff, session) = (&mut self.diff, self.recent[0].clone());
        let (files, last) = (diff.files().len().max(1), diff.lines.len().saturating_sub(1));
        match &*key.canonical().to_string() {
            "down" | "j" => diff.cursor = (diff.cursor + 1).min(last),
            "up" | "k" => diff.cursor = diff.cursor.saturating_sub(1),
            "pagedown" | "space" => diff.cursor = (diff.cursor + 20).min(last),
            "pageup" | "b" => diff.cursor = diff.cursor.saturating_sub(20),
            "home" | "g" => diff.cursor = 0,
            "end" | "G" => diff.cursor = last,
            "right" | "l" => diff.shift += 20,
            "left" | "h" => diff.shift = diff.shift.saturating_sub(20),
            "tab" | "]" | "n" => diff.file = (diff.file + 1) % files,
            "shift-tab" | "[" | "N" => diff.file = (diff.file + files - 1) % files,
            "c" | "enter" => {
                let Some((line, place)) =
                    diff.lines.get(diff.cursor).and_then(|line| Some((line, diff.place(line)?)))
                else {
                    return self.say("move to a line first");
                };
                let title = format!("Comment on {}:{}", place.0, place.1);
                self.dialog = Some(Dialog::ask(
                    title,
                    diff.comment(line).unwrap_or_default(),
                    Purpose::Comment(place, line.text.clone()),
                ));
            }
            "s" => self.send_comments(session),
            "C" => {
                self.dialog =
                    Some(Dialog::ask("Commit all changes as".into(), "", Purpose::Commit(session)))
            }
            "M" => self.act_on(Action::Merge, vec![session]),
            "P" => self.act_on(Action::Push, vec![session]),
            "esc" | "q" => self.perform(Action::Diff),
            _ => {}
        }
    }

    pub fn set_comment(&mut self, place: Place, line: String, text: &str) {
        let comments = self.diff.comments.entry(self.diff.session.clone()).or_default();
        _ = if text.trim().is_empty() {
            comments.remove(&place)
        } else {
            comments.insert(place, (line, text.into()))
        };
    }

    fn send_comments(&mut self, session: String) {
        let Some(comments) =
            self.diff.comments.remove(&session).filter(|comments| !comments.is_empty())
        else {
            return self.say("there are no comments; c adds one");
        };
        let entry = |((path, number, old), (line, text)): (Place, (String, String))| {
            format!(
                "\n\n{path}:{number}{}\n> {}\n{text}",
                if old { " (removed line)" } else { "" },
                line.trim()
            )
        };
        let text = comments.clone().into_iter().map(entry).fold(
            "Please address these review comments on your changes.".into(),
            |all: String, entry| all + &entry,
        );
        self.prompt(session.clone(), text, |app| {
            let newer = app.diff.comments.remove(&session).unwrap_or_default();
            app.diff.comments.insert(session, comments.into_iter().chain(newer).collect());
        });
    }

    pub fn integrate(&mut self, session: String, step: Step, message: String) {
        let verb = match step {
            Step::Commit => "committing",
            Step::Merge => "merging",
            Step::Push => "pushing",
        };
        let (doing, id) = (format!("{verb} {}", self.name(&session)), session.clone());
        let call = |api::Connection { mut client, caller }| async move {
            client
                .integrate(api::IntegrateRequest {
                    session,
                    step: step.into(),
                    message,
                    caller: Some(caller),
                })
                .await
        };
        self.slow_call(doing, call, move |app, outcome| match outcome {
            Ok(outcome) => app.toast(outcome.into_inner().message, Tone::Attention, &id),
            Err(problem) => app.toast(problem, Tone::Problem, &id),
        });
    }
}
