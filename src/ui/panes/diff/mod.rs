//! The diff pane: what the session that last had the focus has changed, and comments on that.

mod comments;
mod patch;
mod view;

use ratatui::layout::Rect;

use super::{Focus, Gesture, Pane};
use crate::api::{self, integrate_request::Step};
use crate::terminal::input::Mouse;
use crate::ui::canvas::{Canvas, Part};
use crate::ui::component::Component;
use crate::ui::dialogs::Question;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::{HostId, SessionKey};
use crate::ui::keys::{Action, Context};
use crate::ui::layout::Content;
use crate::ui::message::{Outcome, Reply};
use crate::ui::model::Model;
use crate::ui::operations;
use crate::ui::request::{Call, Watch};
use crate::ui::widgets::vertical_step;
use comments::{Anchor, Comment, Comments};
use patch::{Kind, Line};

const PAGE_LINES: isize = 20;
const WHEEL_LINES: isize = 3;
const SHIFT_COLUMNS: usize = 20;

#[derive(Default)]
pub struct DiffPane {
    session: Option<SessionKey>,
    list: Option<Outcome<api::ChangeList>>,
    /// The index of the selected file.
    file: usize,
    hunks: Hunks,
    comments: Comments,
    asked: Option<Asked>,
}

/// The lines of one file.
#[derive(Default)]
struct Hunks {
    /// The change that was last asked for.
    change: Option<api::Change>,
    lines: Vec<Line>,
    cursor: usize,
    /// Columns scrolled off to the left.
    shift: usize,
}

/// What the open question is for.
enum Asked {
    Comment { session: SessionKey, anchor: Anchor, quote: String },
    CommitMessage(SessionKey),
}

impl Hunks {
    fn path(&self) -> Option<&str> {
        self.change.as_ref().map(|change| change.path.as_str())
    }

    fn anchor(&self, line: &Line) -> Option<Anchor> {
        if line.kind == Kind::Other {
            return None;
        }
        let is_removed = line.kind == Kind::Removed;
        Some(Anchor { path: self.path()?.into(), number: line.number, is_removed })
    }

    fn move_cursor(&mut self, step: isize) {
        let last = self.lines.len().saturating_sub(1);
        self.cursor = self.cursor.saturating_add_signed(step).min(last);
    }

    fn set_patch(&mut self, outcome: &Outcome<api::ArtifactText>) {
        self.lines = match outcome {
            Ok(patch) if patch.truncated => {
                patch::parse(&format!("{}\nThe first 1 MiB is shown.", patch.text))
            }
            Ok(patch) => patch::parse(&patch.text),
            Err(failure) => patch::parse(&failure.message),
        };
        self.move_cursor(0);
    }
}

impl DiffPane {
    fn changes(&self) -> Option<&api::ChangeList> {
        self.list.as_ref()?.as_ref().ok()
    }

    fn files(&self) -> &[api::Change] {
        self.changes().map_or(&[], |list| &list.changes)
    }

    fn comment_on(&self, line: &Line) -> Option<&str> {
        self.comments.text(self.session.as_ref()?, &self.hunks.anchor(line)?)
    }

    fn step_file(&mut self, step: isize) {
        let count = self.files().len().max(1) as isize;
        self.file = (self.file as isize + step).rem_euclid(count) as usize;
    }

    /// Returns `None` if the cursor is on no line of the file.
    fn ask_for_comment(&mut self) -> Option<Effects> {
        let line = self.hunks.lines.get(self.hunks.cursor)?;
        let anchor = self.hunks.anchor(line)?;
        let title = format!("Comment on {}:{}", anchor.path, anchor.number);
        let question = Question::new(Content::Diff, title, self.comment_on(line).unwrap_or(""));
        let session = self.session.clone()?;
        self.asked = Some(Asked::Comment { session, anchor, quote: line.text.clone() });
        Some(vec![Effect::open(question)])
    }

    fn ask_for_message(&mut self) -> Option<Effects> {
        self.asked = Some(Asked::CommitMessage(self.session.clone()?));
        let question = Question::new(Content::Diff, "Commit all changes as".into(), "");
        Some(vec![Effect::open(question)])
    }

    /// Returns `None` if there are none.
    fn send_comments(&mut self, model: &Model) -> Option<Effects> {
        let session = self.session.as_ref()?;
        Some(operations::prompt(model, session, self.comments.send(session)?, false))
    }
}

fn or_say(effects: Option<Effects>, otherwise: &str) -> Effects {
    effects.unwrap_or_else(|| vec![Effect::say(otherwise)])
}

impl Component for DiffPane {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        &[Context::Diff]
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        match action {
            Action::Comment => return Some(or_say(self.ask_for_comment(), "move to a line first")),
            Action::Commit => return Some(or_say(self.ask_for_message(), "there is no session")),
            Action::SendComments => {
                return Some(or_say(self.send_comments(model), "there are no comments to send"));
            }
            Action::Close => return Some(vec![Effect::Perform(Action::Diff)]),
            Action::NextFile => self.step_file(1),
            Action::PreviousFile => self.step_file(-1),
            Action::Right => self.hunks.shift += SHIFT_COLUMNS,
            Action::Left => self.hunks.shift = self.hunks.shift.saturating_sub(SHIFT_COLUMNS),
            _ => self.hunks.move_cursor(vertical_step(action, 1, PAGE_LINES)?),
        }
        Some(Vec::new())
    }

    fn on_reply(&mut self, _: &HostId, reply: &Reply, _: &Model) -> Option<Effects> {
        let is_ours = |session: &SessionKey| self.session.as_ref() == Some(session);
        match reply {
            Reply::Changes(session, list) if is_ours(session) => {
                self.list = Some(list.clone());
                let is_shown = |change: &api::Change| self.hunks.path() == Some(&change.path);
                self.file = self.files().iter().position(is_shown).unwrap_or(0);
            }
            Reply::Patch(session, change, patch)
                if is_ours(session) && self.hunks.change.as_ref() == Some(change) =>
            {
                self.hunks.set_patch(patch);
            }
            Reply::Prompted { session, text, outcome, .. } => {
                self.comments.settle(session, text, outcome.is_err())?;
            }
            _ => return None,
        }
        Some(Vec::new())
    }
}

impl Pane for DiffPane {
    fn draw(&self, canvas: &mut Canvas, area: Rect, focus: Focus, model: &Model) {
        view::draw(self, canvas, area, focus.is_here(), model);
    }

    /// Keeps the pane on the session that last had the focus, and its lines on the selected file.
    fn refresh(&mut self, _: Rect, model: &Model) -> Effects {
        let session = model.latest().map(|session| session.key.clone());
        if self.session != session {
            self.session = session;
            self.list = None;
            self.file = 0;
        }
        let wanted = self.files().get(self.file).cloned();
        if self.hunks.change == wanted {
            return Vec::new();
        }
        if self.hunks.path() != wanted.as_ref().map(|change| change.path.as_str()) {
            self.hunks = Hunks::default();
        }
        self.hunks.change.clone_from(&wanted);
        let Some(key) = &self.session else { return Vec::new() };
        let Some(change) = wanted else { return Vec::new() };
        vec![Effect::call(&key.host, Call::ReadChange { session: key.id.clone(), change })]
    }

    fn watch(&self) -> Option<(HostId, Watch)> {
        let key = self.session.as_ref()?;
        Some((key.host.clone(), Watch::Changes(key.id.clone())))
    }

    fn on_mouse(&mut self, gesture: Gesture, _: Mouse, _: Rect, _: &Model) -> Effects {
        match gesture {
            Gesture::Wheel(notch) => self.hunks.move_cursor(notch * WHEEL_LINES),
            Gesture::Press { part: Some(Part::Item(index)), .. } => self.file = index,
            Gesture::Press { part: Some(Part::Line(index)), .. } => self.hunks.cursor = index,
            _ => {}
        }
        Vec::new()
    }

    fn on_answer(&mut self, text: String, model: &Model) -> Effects {
        match self.asked.take() {
            Some(Asked::Comment { session, anchor, quote }) => {
                self.comments.set(session, anchor, Comment { quote, text });
                Vec::new()
            }
            Some(Asked::CommitMessage(key)) => match model.sessions.get(&key) {
                Some(session) => vec![operations::integrate(session, Step::Commit, text)],
                None => vec![Effect::say("that session was removed")],
            },
            None => Vec::new(),
        }
    }
}
