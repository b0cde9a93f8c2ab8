//! The diff pane: what the session that last had the focus has changed, and comments on that.

mod claims;
mod comments;
mod hunks;
mod patch;
mod search;
mod view;

use std::collections::HashMap;

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{Focus, Gesture, Pane};
use crate::api::{self, integrate_request::Step, standing::Mark};
use crate::terminal::input::{Key, Mouse};
use crate::ui::canvas::{Canvas, Part};
use crate::ui::component::Component;
use crate::ui::dialogs::ask;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::{HostId, SessionKey};
use crate::ui::keys::{Action, Context, Hint};
use crate::ui::layout::Content;
use crate::ui::message::{Outcome, Reply};
use crate::ui::model::Model;
use crate::ui::operations;
use crate::ui::request::{Call, Watch};
use crate::ui::widgets::{Field, vertical_step};
use claims::Claims;
use comments::{Review, file_of};
use hunks::{Direction, Hunks, Shape};
use search::Search;

const WHEEL_LINES: isize = 3;
const SHIFT_COLUMNS: usize = 20;
/// The judge's findings get at most one row in this many.
const VERDICTS_SHARE: u16 = 5;

#[derive(Default)]
pub struct DiffPane {
    session: Option<SessionKey>,
    list: Option<Outcome<api::ChangeList>>,
    /// The index of the selected file.
    file: usize,
    hunks: Hunks,
    area: Rect,
    /// Long lines scroll sideways, and do not wrap.
    scrolls: bool,
    search: Search,
    reviews: HashMap<SessionKey, Review>,
    asked: Option<Asked>,
    claims: Claims,
    /// The judge's, above the files.
    verdicts: Vec<Line<'static>>,
}

/// What the open question is for.
enum Asked {
    Comment(SessionKey, api::Comment),
    CommitMessage(SessionKey),
}

/// Files.
impl DiffPane {
    fn changes(&self) -> Option<&api::ChangeList> {
        self.list.as_ref()?.as_ref().ok()
    }

    fn files(&self) -> &[api::Change] {
        self.changes().map_or(&[], |list| &list.changes)
    }

    fn take_list(&mut self, list: &Outcome<api::ChangeList>) {
        self.list = Some(list.clone());
        let is_shown = |change: &api::Change| self.hunks.path() == Some(&change.path);
        self.file = self.files().iter().position(is_shown).unwrap_or(0);
    }

    fn read(&self, change: api::Change) -> Effects {
        let Some(key) = &self.session else { return Vec::new() };
        vec![Effect::call(&key.host, Call::ReadChange { session: key.id.clone(), change })]
    }

    fn shape(&self) -> Shape {
        let is_here = |comment: &&api::Comment| {
            file_of(comment, self.files()).is_some_and(|file| self.hunks.path() == Some(&file.path))
        };
        let comments = self.comments().into_iter().filter(is_here).cloned().collect();
        Shape { width: self.area.width.into(), wraps: !self.scrolls, comments }
    }

    fn step_file(&mut self, step: isize) {
        let count = self.files().len().max(1) as isize;
        self.file = (self.file as isize + step).rem_euclid(count) as usize;
    }

    /// After a file's last hunk comes the first of the next file.
    fn step_hunk(&mut self, direction: Direction) -> Effects {
        if !self.hunks.is_loaded || self.hunks.go_to_hunk(direction) {
            return Vec::new();
        }
        let next = match direction {
            Direction::Forward => Some(self.file + 1).filter(|next| *next < self.files().len()),
            Direction::Backward => self.file.checked_sub(1),
        };
        let Some(next) = next else { return vec![Effect::say("there are no more hunks")] };
        self.file = next;
        let read = self.follow_selection();
        self.hunks.opens_at_end = direction == Direction::Backward;
        read
    }

    /// Asks for the lines of the selected file, unless it has them.
    fn follow_selection(&mut self) -> Effects {
        let wanted = self.files().get(self.file).cloned();
        if self.hunks.change == wanted {
            return Vec::new();
        }
        if self.hunks.path() != wanted.as_ref().map(|change| change.path.as_str()) {
            self.hunks = Hunks::default();
        }
        self.hunks.change.clone_from(&wanted);
        wanted.map_or(Vec::new(), |change| self.read(change))
    }
}

/// Comments and viewed marks.
impl DiffPane {
    fn review(&self) -> Option<&Review> {
        self.reviews.get(self.session.as_ref()?)
    }

    fn comments(&self) -> Vec<&api::Comment> {
        let mut comments = self.review().map(Review::comments).unwrap_or_default();
        comments.retain(|comment| file_of(comment, self.files()).is_some());
        comments
    }

    fn is_viewed(&self, file: &api::Change) -> bool {
        self.review().is_some_and(|review| review.is_viewed(file))
    }

    /// Sends the server what it lacks after `edit`. Its reply also brings other windows' edits.
    fn edit_review(&mut self, key: &SessionKey, edit: impl FnOnce(&mut Review)) -> Effects {
        let review = self.reviews.entry(key.clone()).or_default();
        edit(review);
        let call = Call::EditReview { session: key.id.clone(), changes: review.unsaved().clone() };
        vec![Effect::call(&key.host, call)]
    }

    fn take_review(
        &mut self,
        key: &SessionKey,
        changes: &api::Review,
        outcome: &Outcome<api::Review>,
    ) -> Effects {
        let review = self.reviews.entry(key.clone()).or_default();
        match outcome {
            Ok(whole) => review.confirm(changes, whole.clone()),
            Err(failure) if *changes != api::Review::default() && review.note_failure() => {
                let cause = &failure.message;
                return vec![Effect::complain(format!("a detach would lose that: {cause}"))];
            }
            Err(_) => {}
        }
        Vec::new()
    }

    /// Marking a file moves on to the next that is not viewed. Returns `None` if none is on show.
    fn toggle_viewed(&mut self) -> Option<Effects> {
        let file = self.hunks.change.clone().filter(|file| !file.version.is_empty())?;
        let is_viewed = !self.is_viewed(&file);
        let key = self.session.clone()?;
        let save = self.edit_review(&key, |review| review.set_viewed(&file, is_viewed));
        let count = self.files().len();
        let mut onwards = (1..count).map(|step| (self.file + step) % count);
        let next = onwards.find(|index| !self.is_viewed(&self.files()[*index]));
        self.file = next.filter(|_| is_viewed).unwrap_or(self.file);
        Some(save)
    }

    /// Returns `None` if the cursor is on no line of the file.
    fn ask_for_comment(&mut self) -> Option<Effects> {
        let comment = self.hunks.comment_at_cursor()?;
        let title = format!("Comment on {}:{}", comment.path, comment.line);
        let question = ask::for_pane(Content::Diff, title, &comment.text);
        self.asked = Some(Asked::Comment(self.session.clone()?, comment));
        Some(vec![question])
    }

    fn ask_for_message(&mut self) -> Option<Effects> {
        self.asked = Some(Asked::CommitMessage(self.session.clone()?));
        let question = ask::for_pane(Content::Diff, "Commit all changes as".into(), "");
        Some(vec![question])
    }

    /// Returns `None` if there are none.
    fn send_comments(&mut self, model: &Model) -> Option<Effects> {
        let session = self.session.as_ref()?;
        if let Some(refusal) = operations::refuse_shell(model.sessions.get(session)?) {
            return Some(refusal);
        }
        let files = self.files().to_vec();
        let prompt = self.reviews.get_mut(session)?.send(&files)?;
        Some(operations::prompt(model, session, prompt, false))
    }
}

fn or_say(effects: Option<Effects>, otherwise: &str) -> Effects {
    effects.unwrap_or_else(|| vec![Effect::say(otherwise)])
}

impl DiffPane {
    /// Returns `None` for an action that does more than move the view.
    fn steer(&mut self, action: Action) -> Option<()> {
        match action {
            Action::Search => self.search.field = Some(Field::new("").labelled(" search ")),
            Action::Cancel => self.search = Search::default(),
            Action::NextFile => self.step_file(1),
            Action::PreviousFile => self.step_file(-1),
            Action::Wrap => {
                self.scrolls = !self.scrolls;
                self.hunks.shift = 0;
            }
            Action::Down => self.hunks.step(Direction::Forward),
            Action::Up => self.hunks.step(Direction::Backward),
            Action::Right => self.hunks.shift += SHIFT_COLUMNS,
            Action::Left => self.hunks.shift = self.hunks.shift.saturating_sub(SHIFT_COLUMNS),
            _ => {
                let (_, hunks) = view::areas(self, self.area);
                let page = hunks.height.saturating_sub(1).max(1) as isize;
                self.hunks.move_cursor(vertical_step(action, 1, page)?);
            }
        }
        Some(())
    }
}

impl Component for DiffPane {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        match &self.search {
            Search { field: Some(_), .. } => &[Context::Search],
            Search { pattern: Some(_), .. } => &[Context::DiffMatches, Context::Diff],
            _ => &[Context::Diff],
        }
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        self.search.walk = None;
        match (self.search.field.take(), action) {
            (Some(field), Action::Accept) => return Some(self.search_for(&field.text)),
            (Some(_), Action::Close) => return Some(Vec::new()),
            _ => {}
        }
        Some(match action {
            Action::Comment => or_say(self.ask_for_comment(), "move to a line first"),
            Action::Commit => or_say(self.ask_for_message(), "there is no session"),
            Action::SendComments => {
                or_say(self.send_comments(model), "there are no comments to send")
            }
            Action::Claims => vec![Effect::open(self.claims.dialog(model.theme()))],
            Action::Viewed => or_say(self.toggle_viewed(), "there is no file to mark"),
            Action::NextHunk => self.step_hunk(Direction::Forward),
            Action::PreviousHunk => self.step_hunk(Direction::Backward),
            Action::NextMatch => self.find(Some(self.hunks.cursor), Direction::Forward),
            Action::PreviousMatch => self.find(Some(self.hunks.cursor), Direction::Backward),
            Action::Close => {
                self.search = Search::default();
                vec![Effect::Perform(Action::Diff)]
            }
            _ => return self.steer(action).map(|()| Vec::new()),
        })
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        if let Some(field) = &mut self.search.field {
            field.edit(key);
        }
        Vec::new()
    }

    fn on_reply(&mut self, _: &HostId, reply: &Reply, _: &Model) -> Option<Effects> {
        let is_ours = |session: &SessionKey| self.session.as_ref() == Some(session);
        match reply {
            Reply::Changes(session, list) if is_ours(session) => {
                self.take_list(list);
                Some(self.edit_review(session, |_| {}))
            }
            Reply::Patch(session, change, patch) if is_ours(session) => {
                if self.hunks.change.as_ref() == Some(change) {
                    self.hunks.set_patch(patch);
                }
                Some(self.search_in(change, patch).unwrap_or_default())
            }
            Reply::Judged(session, Ok(judgement)) if is_ours(session) => {
                self.claims.judgement = judgement.clone();
                Some(Vec::new())
            }
            Reply::Review { session, changes, outcome } => {
                Some(self.take_review(session, changes, outcome))
            }
            Reply::Prompted { session, text, outcome, .. } => {
                self.reviews.get_mut(session)?.settle(text, outcome.is_err())?;
                Some(self.edit_review(session, |_| {}))
            }
            _ => None,
        }
    }
}

impl Pane for DiffPane {
    fn draw(&self, canvas: &mut Canvas, area: Rect, focus: Focus, model: &Model) {
        view::draw(self, canvas, area, focus.is_here(), model);
    }

    /// Keeps the pane on the session that last had the focus, and its lines on the selected file.
    fn refresh(&mut self, area: Rect, model: &Model) -> Effects {
        let session = model.latest().map(|session| session.key.clone());
        if self.session != session {
            self.session = session;
            self.list = None;
            self.file = 0;
            self.search = Search::default();
            self.claims = Claims::default();
        }
        self.area = area;
        let key = model.keymap().key(&[Context::Diff], Action::Claims).unwrap_or_default();
        self.verdicts =
            self.claims.lines((area.height / VERDICTS_SHARE).into(), &key, model.theme());
        let mut effects = self.follow_selection();
        effects.extend(model.latest().into_iter().flat_map(|session| self.claims.follow(session)));
        self.hunks.set_shape(self.shape());
        effects
    }

    fn watch(&self) -> Option<(HostId, Watch)> {
        let key = self.session.as_ref()?;
        Some((key.host.clone(), Watch::Changes(key.id.clone())))
    }

    fn on_mouse(&mut self, gesture: Gesture, _: Mouse, _: Rect, _: &Model) -> Effects {
        match gesture {
            Gesture::Wheel(notch) => self.hunks.move_cursor(notch * WHEEL_LINES),
            Gesture::Press { part: Some(Part::Item(index)), .. } => self.file = index,
            Gesture::Press { part: Some(Part::Line(index)), .. } => {
                self.hunks.cursor = index;
                self.hunks.move_cursor(0);
            }
            _ => {}
        }
        Vec::new()
    }

    fn on_answer(&mut self, text: String, model: &Model) -> Effects {
        match self.asked.take() {
            Some(Asked::Comment(key, comment)) => {
                self.edit_review(&key, |it| it.set_comment(api::Comment { text, ..comment }))
            }
            Some(Asked::CommitMessage(key)) => match model.sessions.get(&key) {
                Some(session) => vec![operations::integrate(session, Step::Commit, text)],
                None => vec![Effect::say("that session was removed")],
            },
            None => Vec::new(),
        }
    }

    fn extra_hint(&self, model: &Model) -> Option<Hint> {
        let session = model.sessions.get(self.session.as_ref()?)?;
        let has_conflict = session.branch_mark() == Mark::Conflicting
            || (session.standing.is_some() && self.files().iter().any(|file| file.conflict));
        let action = Action::Resolve;
        let key = model.keymap().key(self.contexts(model), action).filter(|_| has_conflict)?;
        Some(Hint { key, word: "resolve", action })
    }

    fn bar_field(&self) -> Option<&Field> {
        self.search.field.as_ref()
    }
}
