//! Reads a dialog from the screen, by one of the `[[dialogs]]` in an agent's file.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Captures;
use serde::{Deserialize, Deserializer};
use unicode_width::UnicodeWidthStr;

use super::text::{tidied, unboxed};
use crate::agent::{Pattern, ScreenView};
use crate::base::text::printable;
use crate::terminal::input::Key;
use crate::terminal::{Color, Frame, Row};

const MAX_LABEL_CHARS: usize = 500;
/// The most columns that a dialog's margins take from a line.
const MARGINS: usize = 6;
/// Between a choice and the line below that describes it.
const DESCRIPTION_GAP: &str = " · ";

/// A numbered list, in which one of the usual marks shows the choice that Enter would take.
static NUMBERED: LazyLock<Pattern> = LazyLock::new(|| {
    let source = r"^ *(?<at>[❯›>●])?[ ↓]*(?<number>\d+)\. +(?<label>.+)";
    Pattern::try_from(source.to_owned()).expect("it is a regular expression")
});

/// One kind of dialog that an agent has.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Form {
    /// Its groups are `heading`, `command`, `question` and `choices`. Each may be left out.
    screen: Pattern,
    /// Found in what `screen` matched, apart from the choices, if some of that may be hidden.
    cut: Option<Pattern>,
    /// The character at the left edge of a dialog that may have other text to its right.
    panel: Option<char>,
    /// Matches each choice in `choices`, with the groups `label`, `number` and `at`.
    choice: Option<Pattern>,
    #[serde(default)]
    pub(super) pick: Pick,
    /// Matches the choices that need more than being picked, such as typing.
    pub(super) manual: Option<Pattern>,
    /// It ignores keys for so many milliseconds, if that is longer than usual.
    #[serde(default)]
    pub(super) deaf_ms: u16,
    pub(super) allow: Option<Way>,
    pub(super) deny: Option<Way>,
}

/// How a choice is picked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pick {
    /// With Up and Down, and then Enter.
    #[default]
    Down,
    /// With Left and Right, and then Enter.
    Right,
    Number,
}

/// How to allow or deny: by its keys if it has some, else by picking its choice.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Way {
    pub choice: Option<Pattern>,
    #[serde(default, deserialize_with = "keys")]
    pub keys: Vec<Key>,
}

fn keys<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Key>, D::Error> {
    let names = Vec::<String>::deserialize(deserializer)?;
    names.iter().map(|name| name.parse().map_err(serde::de::Error::custom)).collect()
}

/// A dialog as the screen has it.
pub struct OnScreen<'a> {
    pub form: &'a Form,
    pub heading: String,
    /// `None` if it does not ask about one.
    pub command: Option<String>,
    pub question: String,
    pub choices: Vec<String>,
    /// The index of the choice that Enter would take.
    pub selected: Option<usize>,
    pub is_cut: bool,
    /// Where it ends, counted from the start of the scrollback.
    pub line: u64,
}

impl Form {
    /// By the first of `forms` that matches.
    pub fn first_on_screen<'a>(forms: &'a [Form], view: &ScreenView) -> Option<OnScreen<'a>> {
        forms.iter().find_map(|form| form.read(view))
    }

    fn read(&self, view: &ScreenView) -> Option<OnScreen<'_>> {
        let text = match self.panel.and_then(|edge| end_of_panel(view.frame, edge)) {
            Some(cols) => Cow::Owned(view.text_within(cols)),
            None => Cow::Borrowed(view.text()),
        };
        let groups = self.screen.captures(&text)?;
        let group = |name| groups.name(name).map(|group| group.as_str());
        let (choices, selected) = self.read_choices(group("choices").unwrap_or(""), view.frame);
        let rows_above = text[..groups.get_match().end()].matches('\n').count();
        Some(OnScreen {
            form: self,
            heading: tidied(group("heading").unwrap_or("")),
            command: group("command").map(tidied),
            question: tidied(group("question").unwrap_or("")),
            choices,
            selected,
            is_cut: self.cut.as_ref().is_some_and(|cut| cut.is_match(&without_choices(&groups))),
            line: view.frame.scrollback_end + rows_above as u64,
        })
    }

    /// There are none unless their numbers count up from 1.
    fn read_choices(&self, text: &str, frame: &Frame) -> (Vec<String>, Option<usize>) {
        let pattern = self.choice.as_ref().unwrap_or(&NUMBERED);
        let mut labels: Vec<String> = Vec::new();
        let mut marked = Vec::new();
        let mut room_in_line_before = 0;
        for line in text.lines().map(unboxed).filter(|line| !line.is_empty()) {
            let choices = pattern.all_captures(line);
            if let (true, Some(label)) = (choices.is_empty(), labels.last_mut()) {
                let first_word = line.split_whitespace().next().unwrap_or_default();
                let was_wrapped = first_word.width() + MARGINS >= room_in_line_before;
                *label += if was_wrapped { " " } else { DESCRIPTION_GAP };
                *label += line.trim();
            }
            for choice in choices {
                let expected = (labels.len() + 1).to_string();
                if choice.name("number").is_some_and(|number| number.as_str() != expected) {
                    return (Vec::new(), None);
                }
                if choice.name("at").is_some() {
                    marked.push(labels.len());
                }
                labels.push(without_columns(
                    choice.name("label").unwrap_or(choice.get_match()).as_str(),
                ));
            }
            room_in_line_before = usize::from(frame.size.cols).saturating_sub(line.width());
        }
        let selected = match marked[..] {
            [only] => Some(only),
            [] => highlighted(&labels, frame),
            _ => None,
        };
        (labels.iter().map(|label| printable(label, MAX_LABEL_CHARS)).collect(), selected)
    }
}

/// Some dialogs put a choice's description in a column beside it.
fn without_columns(label: &str) -> String {
    let columns = label.split("   ").map(str::trim).filter(|column| !column.is_empty());
    columns.collect::<Vec<_>>().join(DESCRIPTION_GAP)
}

fn without_choices(groups: &Captures) -> String {
    let all = groups.get_match();
    let mut text = all.as_str().to_owned();
    if let Some(choices) = groups.name("choices") {
        text.replace_range(choices.start() - all.start()..choices.end() - all.start(), "\n");
    }
    text
}

/// The column at which the background changes, to the right of the lowest `edge` on the screen.
fn end_of_panel(frame: &Frame, edge: char) -> Option<usize> {
    let row = frame.rows.iter().rfind(|row| row.text.contains(edge))?;
    let mut inside = row.placed_cells().skip_while(|(_, cell)| !cell.text.contains(edge)).skip(1);
    let background = inside.next()?.1.style.bg;
    inside.find(|(_, cell)| cell.style.bg != background).map(|(col, _)| col)
}

/// The one label that is on another background than all the others. Of two, that cannot be told.
fn highlighted(labels: &[String], frame: &Frame) -> Option<usize> {
    let background = |label: &String| frame.rows.iter().rev().find_map(|row| behind(label, row));
    let backgrounds: Vec<Color> = labels.iter().map(background).collect::<Option<_>>()?;
    let is_alone = |index: &usize| {
        backgrounds.iter().filter(|other| **other == backgrounds[*index]).count() == 1
    };
    match (0..labels.len()).filter(is_alone).collect::<Vec<_>>()[..] {
        [only] => Some(only),
        _ => None,
    }
}

fn behind(label: &str, row: &Row) -> Option<Color> {
    let start = row.text.find(label)?;
    let mut end_of_run = 0;
    row.runs().find_map(|(text, span)| {
        end_of_run += text.len();
        (end_of_run > start).then_some(span.style.bg)
    })
}
