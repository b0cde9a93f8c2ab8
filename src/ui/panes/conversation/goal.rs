//! Takes the cursor to a match, a prompt or a code block, which may lie in a page still to load.

use regex::Regex;

use super::ConversationPane;
use super::document::{Direction, Point};
use super::keys::copy;
use crate::api::{self, conversation_entry::Kind};
use crate::ui::effect::{Effect, Effects};
use crate::ui::widgets::search_pattern;

/// The server can skip to a match. Anything else is looked for in no more pages than these.
const MAX_PAGES: usize = 64;

pub struct Phrase {
    text: String,
    pub pattern: Regex,
}

impl Phrase {
    /// Lower case matches either case, and a space matches a line break. `None` if it is blank.
    pub fn new(text: &str) -> Option<Phrase> {
        let words: Vec<String> = text.split_whitespace().map(regex::escape).collect();
        let pattern = search_pattern(&words.join(r"\s+"), text)?;
        (!words.is_empty()).then(|| Phrase { text: text.into(), pattern })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Match,
    Prompt,
    Code,
    /// A code block, which may be the one under the cursor, to be copied.
    CodeToCopy,
}

#[derive(Clone, Copy)]
pub struct Goal {
    target: Target,
    direction: Direction,
    /// If there is none that way, the other is tried.
    may_turn: bool,
    pages_left: usize,
}

impl Goal {
    pub fn new(target: Target, direction: Direction) -> Goal {
        Goal { target, direction, may_turn: false, pages_left: MAX_PAGES }
    }

    pub fn or_the_other_way(self) -> Goal {
        Goal { may_turn: true, ..self }
    }
}

impl ConversationPane {
    pub(super) fn pursue_goal(&mut self) -> Effects {
        let Some(goal) = self.goal else { return Vec::new() };
        if let Some(point) = self.nearest(goal) {
            return self.arrive(goal.target, point);
        }
        match self.viewport.document.edge(goal.direction) {
            Some(from) if goal.target == Target::Match => self.search_beyond(from, goal),
            Some(from) if goal.pages_left > 0 => {
                self.goal = Some(Goal { pages_left: goal.pages_left - 1, ..goal });
                self.ask(goal.direction, Some(from), String::new())
            }
            _ => self.give_up(goal),
        }
    }

    /// Among what has been loaded.
    fn nearest(&mut self, Goal { target, direction, .. }: Goal) -> Option<Point> {
        let mut from = (!self.viewport.is_empty()).then_some(self.viewport.cursor)?;
        let document = &mut self.viewport.document;
        if target == Target::Match {
            return document.find(&self.phrase.as_ref()?.pattern, Some(from), direction);
        }
        if target == Target::CodeToCopy && direction == Direction::Older {
            from.offset += 1;
        }
        document.nearest(Some(from), direction, |block| match document.blocks[block].entry.kind() {
            Kind::Prompt if target == Target::Prompt => vec![0],
            _ if target == Target::Prompt || document.blocks[block].is_folded => Vec::new(),
            _ => document.text(block).code.iter().map(|(offset, _)| *offset).collect(),
        })
    }

    fn arrive(&mut self, target: Target, point: Point) -> Effects {
        self.goal = None;
        self.viewport.reveal(point);
        let code = &self.viewport.document.text(point.block).code;
        match code.iter().find(|(offset, _)| *offset == point.offset) {
            // A shell would run a line that is pasted with its line break.
            Some((_, code)) if target == Target::CodeToCopy => {
                copy("the code block", code.trim_end_matches('\n'))
            }
            _ => Vec::new(),
        }
    }

    fn search_beyond(&mut self, from: u64, goal: Goal) -> Effects {
        match &self.phrase {
            Some(phrase) => self.ask(goal.direction, Some(from), phrase.text.clone()),
            None => self.give_up(goal),
        }
    }

    /// The server searches the Markdown, so its match may be one that does not show, such as in a
    /// link's address. The user keeps their place until there is one that does.
    pub(super) fn on_found(&mut self, page: &api::ConversationPage) -> Effects {
        let (Some(goal), Some(phrase)) = (self.goal, &self.phrase) else { return Vec::new() };
        if page.entries.is_empty() {
            return self.give_up(goal);
        }
        let mut document = self.viewport.document.with_only(page);
        if let Some(point) = document.find(&phrase.pattern, None, goal.direction) {
            self.viewport.replace(document, false);
            return self.arrive(goal.target, point);
        }
        match document.edge(goal.direction) {
            Some(from) => self.search_beyond(from, goal),
            None => self.give_up(goal),
        }
    }

    fn give_up(&mut self, goal: Goal) -> Effects {
        if goal.may_turn && goal.pages_left > 0 {
            self.goal = Some(Goal::new(goal.target, goal.direction.reversed()));
            return self.pursue_goal();
        }
        self.goal = None;
        let thing = match goal.target {
            Target::Match => "match",
            Target::Prompt => "prompt",
            Target::Code | Target::CodeToCopy => "code block",
        };
        let place = if goal.pages_left == 0 { " nearby" } else { "" };
        vec![Effect::say(format!("no {thing}{place}"))]
    }
}
