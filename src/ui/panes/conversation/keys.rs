//! What keys do in a conversation.

use std::sync::LazyLock;

use regex::Regex;

use super::ConversationPane;
use super::document::{Direction, Point, starts};
use super::goal::{Goal, Phrase, Target};
use super::viewport::{Anchor, Viewport};
use crate::api;
use crate::base::text::counted;
use crate::ui::effect::{Effect, Effects};
use crate::ui::keys::{Action, Context};
use crate::ui::request::{Call, Request};
use crate::ui::widgets::Field;

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\S+").expect("a valid pattern"));

/// `what` names the text to the user.
pub fn copy(what: &str, text: &str) -> Effects {
    if text.is_empty() {
        return vec![Effect::say("there is nothing to copy")];
    }
    let news = format!("copied {what}, {}", counted(text.chars().count(), "character"));
    vec![Effect::say(news), Effect::Request(Request::Copy(text.into()))]
}

impl ConversationPane {
    /// Returns `None` for an action that is not this pane's.
    pub(super) fn act(&mut self, action: Action) -> Option<Effects> {
        if matches!(action, Action::Accept | Action::Close)
            && let Some(search) = self.search.take()
        {
            if action == Action::Accept {
                self.search_for(&search.text);
            }
            return Some(Vec::new());
        }
        if !Context::Conversation.section().has(action) || Context::Global.section().has(action) {
            return None;
        }
        let was_busy = self.interrupt();
        match action {
            Action::Cancel if was_busy || self.viewport.anchor.is_some() => {
                self.viewport.anchor = None;
            }
            Action::Cancel | Action::Close => {
                return Some(vec![Effect::Perform(Action::Conversation)]);
            }
            Action::Search => self.search = Some(Field::new("").labelled(" search ")),
            Action::CopyAnswer => return Some(self.ask_for_answer()),
            Action::Top if self.viewport.document.edge(Direction::Older).is_some() => {
                return Some(self.ask(Direction::Newer, None, String::new()));
            }
            Action::Bottom if self.viewport.anchor.is_none() => self.go_to_end(),
            _ if let Some(goal) = goal_of(action) => self.goal = Some(goal),
            _ if self.viewport.is_empty() => {}
            Action::Copy | Action::Accept if let Some(text) = self.viewport.take_selected() => {
                return Some(copy("the selection", &text));
            }
            Action::Copy => {
                let block = &self.viewport.document.blocks[self.viewport.cursor.block];
                return Some(copy("the message", block.entry.text.trim_end()));
            }
            Action::Accept => self.viewport.toggle_fold(),
            _ => steer(&mut self.viewport, action),
        }
        Some(Vec::new())
    }

    /// Gives up what would move the cursor later. Returns whether there was a goal.
    pub(super) fn interrupt(&mut self) -> bool {
        self.is_stalled = false;
        self.asked.take_if(|asked| asked.from.is_none() || !asked.find.is_empty());
        self.goal.take().is_some()
    }

    pub(super) fn search_for(&mut self, text: &str) {
        self.interrupt();
        self.phrase = Phrase::new(text);
        if self.phrase.is_some() {
            self.goal = Some(Goal::new(Target::Match, Direction::Older).or_the_other_way());
        }
    }

    fn ask_for_answer(&mut self) -> Effects {
        let conversation = self.reading.name().into();
        let request = api::PreviewRequest { conversation, last_reply: true, query: String::new() };
        self.asked_answer = Some(request.clone());
        vec![Effect::call(self.reading.host(), Call::PreviewConversation(request))]
    }
}

fn goal_of(action: Action) -> Option<Goal> {
    Some(match action {
        Action::OlderMatch => Goal::new(Target::Match, Direction::Older),
        Action::NewerMatch => Goal::new(Target::Match, Direction::Newer),
        Action::OlderPrompt => Goal::new(Target::Prompt, Direction::Older),
        Action::NewerPrompt => Goal::new(Target::Prompt, Direction::Newer),
        Action::OlderCode => Goal::new(Target::Code, Direction::Older),
        Action::NewerCode => Goal::new(Target::Code, Direction::Newer),
        Action::CopyCode => Goal::new(Target::CodeToCopy, Direction::Older).or_the_other_way(),
        _ => return None,
    })
}

fn steer(viewport: &mut Viewport, action: Action) {
    // One row stays in view.
    let page = (viewport.height() - 1).max(1);
    match action {
        Action::Up => viewport.move_cursor(-1),
        Action::Down => viewport.move_cursor(1),
        Action::PageUp => viewport.scroll(-page),
        Action::PageDown => viewport.scroll(page),
        Action::HalfPageUp => viewport.scroll(-(page + 1) / 2),
        Action::HalfPageDown => viewport.scroll((page + 1) / 2),
        Action::Select | Action::SelectLines => {
            let whole_lines = action == Action::SelectLines;
            let anchor = Anchor { point: viewport.cursor, whole_lines };
            viewport.anchor = viewport.anchor.xor(Some(anchor));
            viewport.follows = false;
        }
        _ if let Some(point) = destination(viewport, action) => viewport.go(point),
        _ => {}
    }
}

fn destination(viewport: &Viewport, action: Action) -> Option<Point> {
    let Viewport { document, cursor, .. } = viewport;
    let text = document.text(cursor.block);
    let word = |direction| {
        document.nearest(Some(*cursor), direction, |block| starts(&WORD, document.text(block)))
    };
    match action {
        Action::Left => Some(Point { offset: text.before(cursor.offset), ..*cursor }),
        Action::Right => Some(Point { offset: text.after(cursor.offset), ..*cursor }),
        Action::LineStart => Some(document.point_at(document.row_of(*cursor), 0)),
        Action::LineEnd => Some(document.point_at(document.row_of(*cursor), usize::MAX)),
        Action::NextWord => word(Direction::Newer),
        Action::PreviousWord => word(Direction::Older),
        Action::Top => Some(Point::default()),
        Action::Bottom => Some(document.last_point()),
        _ => None,
    }
}
