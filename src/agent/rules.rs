//! Reads a state, and the input box, from what an agent shows.

use std::cell::OnceCell;
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::base::text::printable;
use crate::terminal::text;
use crate::terminal::{Frame, Status, Terminal, attr};

/// Stands for the cursor in the text that an input box is matched against.
const CURSOR: char = '‸';

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Starting,
    Working,
    Background,
    Blocked,
    Idle,
    #[default]
    Unknown,
}

/// A regular expression. It is checked when read, and compiled only when an agent that uses it runs.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    source: String,
    compiled: OnceLock<Option<Regex>>,
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Pattern, String> {
        match regex_syntax::ast::parse::Parser::new().parse(&source) {
            Ok(_) => Ok(Pattern { source, compiled: OnceLock::new() }),
            Err(error) => Err(format!("expected a regular expression: {}", error.kind())),
        }
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Pattern) -> bool {
        self.source == other.source
    }
}

impl Pattern {
    pub fn captures<'t>(&self, text: &'t str) -> Option<regex::Captures<'t>> {
        self.compiled
            .get_or_init(|| RegexBuilder::new(&self.source).multi_line(true).build().ok())
            .as_ref()?
            .captures(text)
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.captures(text).is_some()
    }

    pub fn first_group<'t>(&self, text: &'t str) -> Option<&'t str> {
        Some(self.captures(text)?.get(1)?.as_str())
    }
}

/// What a terminal shows at one moment.
pub struct Sight<'a> {
    pub(super) title: &'a str,
    pub(super) status: &'a Status,
    pub(super) frame: &'a Frame,
    text: OnceCell<String>,
}

impl<'a> Sight<'a> {
    pub fn new(terminal: &'a Terminal, frame: &'a Frame) -> Sight<'a> {
        Sight { title: terminal.title(), status: terminal.status(), frame, text: OnceCell::new() }
    }

    fn text(&self) -> &str {
        self.text.get_or_init(|| {
            text::lines(self.frame.rows.iter().map(|row| &**row), false, false)
                .replace('\u{a0}', " ")
                .trim_end()
                .into()
        })
    }
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub state: State,
    title: Option<Pattern>,
    screen: Option<Pattern>,
    /// Whether the input box must be showing, or must not. Text that only quotes a dialog leaves the box in place.
    composer: Option<bool>,
    /// The reason or activity. `$1` is the first group of `screen`, else of `title`.
    #[serde(default)]
    says: String,
}

impl Rule {
    /// What the rule says, if it holds.
    pub fn apply(&self, sight: &Sight, composer: Composer) -> Option<String> {
        if self
            .composer
            .is_some_and(|wanted| wanted != matches!(composer, Composer::Empty | Composer::Draft))
        {
            return None;
        }
        let mut groups = None;
        if let Some(pattern) = &self.title {
            groups = Some(pattern.captures(sight.title)?);
        }
        if let Some(pattern) = &self.screen {
            groups = Some(pattern.captures(sight.text())?);
        }
        let mut said = String::new();
        match groups {
            Some(groups) => groups.expand(&self.says, &mut said),
            None => said.clone_from(&self.says),
        }
        let is_gap = |c: char| c.is_whitespace() || ('\u{2500}'..='\u{259f}').contains(&c);
        Some(printable(
            &said.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "),
            300,
        ))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Composer {
    Empty,
    Draft,
    Hidden,
    /// The agent's file does not say what its input box looks like.
    NotDescribed,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InputBox {
    empty: Pattern,
    showing: Pattern,
    /// The box is there only while the cursor is visible.
    #[serde(default)]
    needs_cursor: bool,
}

impl InputBox {
    pub fn read(&self, frame: &Frame) -> Composer {
        if self.needs_cursor && !frame.cursor.visible {
            return Composer::Hidden;
        }
        let text = with_cursor(frame);
        if self.empty.is_match(&text) {
            Composer::Empty
        } else if self.showing.is_match(&text) {
            Composer::Draft
        } else {
            Composer::Hidden
        }
    }
}

/// The screen's text with a mark at the cursor, and without the dim suggestion that may follow it.
fn with_cursor(frame: &Frame) -> String {
    let (mut text, at) = (String::new(), usize::from(frame.cursor.col));
    for (index, row) in frame.rows.iter().enumerate() {
        if index == usize::from(frame.cursor.row) {
            text.extend(
                row.placed_cells()
                    .take_while(|(col, _)| *col < at)
                    .map(|(_, cell)| cell.text.replace(CURSOR, "^")),
            );
            text.extend(std::iter::repeat_n(' ', at.saturating_sub(row.width())));
            text.push(CURSOR);
            let after = row.placed_cells().filter(|(col, _)| *col >= at);
            text.extend(
                after.map(
                    |(_, cell)| if cell.style.attrs & attr::DIM == 0 { cell.text } else { " " },
                ),
            );
        } else {
            text += &row.text.replace(CURSOR, "^");
        }
        text.truncate(text.trim_end_matches([' ', '\u{a0}']).len());
        text.push('\n');
    }
    text.replace('\u{a0}', " ").trim_end().into()
}
