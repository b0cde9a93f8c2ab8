//! Reads a state, and the input box, from what an agent shows.

use std::cell::OnceCell;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthStr;

use super::Pattern;
use crate::base::text::printable;
use crate::terminal::{Color, Frame, Row, Status, Terminal, attr, text};

/// Stands for the cursor in the text that an input box is matched against.
const CURSOR: char = '‸';
/// Replaces that character where the screen itself has it.
const NOT_CURSOR: &str = "^";
const NO_BREAK_SPACE: char = '\u{a0}';
const MAX_MESSAGE_CHARS: usize = 300;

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

/// What a terminal shows at one moment.
pub struct ScreenView<'a> {
    pub(super) title: &'a str,
    pub(super) status: &'a Status,
    pub(super) frame: &'a Frame,
    text: OnceCell<String>,
}

impl<'a> ScreenView<'a> {
    pub fn new(terminal: &'a Terminal, frame: &'a Frame) -> ScreenView<'a> {
        let text = OnceCell::new();
        ScreenView { title: terminal.title(), status: terminal.status(), frame, text }
    }

    pub(super) fn text(&self) -> &str {
        self.text.get_or_init(|| {
            let rows = self.frame.rows.iter().map(|row| &**row);
            normalize(&text::lines(rows, false, false))
        })
    }

    /// The text of its first columns.
    pub(super) fn text_within(&self, cols: usize) -> String {
        let rows: Vec<Row> = self.frame.rows.iter().map(|row| row.cropped(cols)).collect();
        normalize(&text::lines(&rows, false, false))
    }
}

/// With plain spaces only, and no empty lines at the end.
fn normalize(text: &str) -> String {
    text.replace(NO_BREAK_SPACE, " ").trim_end().into()
}

/// One of the `rules` in an agent's file. It holds if all the tests that it has do.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub state: State,
    title: Option<Pattern>,
    screen: Option<Pattern>,
    /// Whether the input box must be showing, or must not. Text that only quotes a dialog leaves
    /// the box in place.
    composer: Option<bool>,
    /// The reason or activity. `$1` is the first group of `screen`, else of `title`.
    #[serde(default)]
    says: String,
}

impl Rule {
    /// What the rule says, if it holds.
    pub fn apply(&self, view: &ScreenView, composer: Composer) -> Option<String> {
        if self.composer.is_some_and(|wanted| wanted != composer.is_showing()) {
            return None;
        }
        let mut groups = None;
        if let Some(pattern) = &self.title {
            groups = Some(pattern.captures(view.title)?);
        }
        if let Some(pattern) = &self.screen {
            groups = Some(pattern.captures(view.text())?);
        }
        let mut message = String::new();
        match groups {
            Some(groups) => groups.expand(&self.says, &mut message),
            None => message.clone_from(&self.says),
        }
        Some(one_line(&message))
    }
}

/// Whether the reason for a block is a usage limit, which waits for time and not for an answer.
pub fn is_usage_limit(reason: &str) -> bool {
    reason.starts_with("usage limit")
}

pub(super) fn is_box_drawing(c: char) -> bool {
    ('\u{2500}'..='\u{259f}').contains(&c)
}

/// The words of a text from the screen, without the box that may be drawn around them.
pub(super) fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || is_box_drawing(c));
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    printable(&words.join(" "), MAX_MESSAGE_CHARS)
}

/// How an agent's input box stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Composer {
    Empty,
    Draft,
    Hidden,
    /// The agent's file does not say what its input box looks like.
    NotDescribed,
}

impl Composer {
    pub fn is_showing(self) -> bool {
        matches!(self, Composer::Empty | Composer::Draft)
    }
}

/// The `[composer]` table of an agent's file.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InputBox {
    empty: Pattern,
    showing: Pattern,
    /// The box is there only while the cursor is visible.
    #[serde(default)]
    needs_cursor: bool,
    /// Matches the start of the box's first row, if what it suggests there is not dim but has a
    /// colour of its own.
    suggests_after: Option<Pattern>,
}

impl InputBox {
    pub fn read(&self, frame: &Frame) -> Composer {
        if self.needs_cursor && !frame.cursor.visible {
            return Composer::Hidden;
        }
        let suggestion = self.suggests_after.as_ref().and_then(|start| suggestion(frame, start));
        let text = text_with_cursor(frame, suggestion);
        if self.empty.is_match(&text) {
            Composer::Empty
        } else if self.showing.is_match(&text) {
            Composer::Draft
        } else {
            Composer::Hidden
        }
    }
}

/// Where an empty input box suggests a prompt.
struct Suggestion {
    rows: Range<usize>,
    /// In the first of them.
    col: usize,
}

/// The text after the lowest match of `start`, if all of it has one colour, which is neither the
/// usual one nor that of the match. The cell at the cursor has the cursor's own colours.
fn suggestion(frame: &Frame, start: &Pattern) -> Option<Suggestion> {
    let mut rows = frame.rows.iter().enumerate().rev();
    let (first, col) = rows.find_map(|(index, row)| {
        Some((index, start.captures(&row.text)?.get(0)?.as_str().width()))
    })?;
    let cursor = (usize::from(frame.cursor.row), usize::from(frame.cursor.col));
    let colours = |index: usize, from: usize| -> Vec<Color> {
        let cells = frame.rows[index]
            .placed_cells()
            .filter(|(col, cell)| *col >= from && cell.text != " " && (index, *col) != cursor);
        cells.map(|(_, cell)| cell.style.fg).collect()
    };
    let colour = *colours(first, col).first()?;
    let has_only_that = |index, from| colours(index, from).iter().all(|other| *other == colour);
    if colour == Color::Default || colours(first, 0)[0] == colour || !has_only_that(first, col) {
        return None;
    }
    let goes_on =
        |index: &usize| frame.rows[*index].text.starts_with(' ') && has_only_that(*index, 0);
    let wrapped = (first + 1..frame.rows.len()).take_while(goes_on).count();
    Some(Suggestion { rows: first..first + 1 + wrapped, col })
}

fn text_with_cursor(frame: &Frame, left_out: Option<Suggestion>) -> String {
    let mut text = String::new();
    for (index, row) in frame.rows.iter().enumerate() {
        let row = match &left_out {
            Some(Suggestion { rows, col }) if index == rows.start => &row.cropped(*col),
            Some(Suggestion { rows, .. }) if rows.contains(&index) => continue,
            _ => &**row,
        };
        if index == usize::from(frame.cursor.row) {
            push_cursor_row(&mut text, row, usize::from(frame.cursor.col));
        } else {
            text += &row.text.replace(CURSOR, NOT_CURSOR);
        }
        text.truncate(text.trim_end_matches([' ', NO_BREAK_SPACE]).len());
        text.push('\n');
    }
    normalize(&text)
}

/// Adds a row with a mark at the cursor, and without the dim suggestion that may follow it.
fn push_cursor_row(text: &mut String, row: &Row, cursor: usize) {
    for (_, cell) in row.placed_cells().take_while(|(col, _)| *col < cursor) {
        text.push_str(&cell.text.replace(CURSOR, NOT_CURSOR));
    }
    text.extend(std::iter::repeat_n(' ', cursor.saturating_sub(row.width())));
    text.push(CURSOR);
    for (_, cell) in row.placed_cells().filter(|(col, _)| *col >= cursor) {
        let is_suggestion = cell.style.attrs & attr::DIM != 0;
        text.push_str(if is_suggestion { " " } else { cell.text });
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::terminal::Size;

    pub fn terminal_showing(output: &str) -> Terminal {
        let mut terminal = Terminal::new(Size { cols: 40, rows: 12 }, 0, Default::default());
        terminal.feed(output.as_bytes());
        terminal
    }

    fn apply(rule: &str, output: &str, composer: Composer) -> Option<String> {
        let rule: Rule = toml::from_str(&format!("state = 'blocked'\n{rule}")).unwrap();
        let mut terminal = terminal_showing(output);
        let frame = terminal.frame();
        rule.apply(&ScreenView::new(&terminal, &frame), composer)
    }

    fn read_box(output: &str) -> Composer {
        let input_box = "empty = '^> ‸$'\nshowing = '^> .*‸'\nneeds_cursor = true";
        toml::from_str::<InputBox>(input_box).unwrap().read(&terminal_showing(output).frame())
    }

    #[test]
    fn a_rule_says_its_group_on_one_line_without_the_box_around_it() {
        let rule = "screen = 'Run (?s:(.+))\\?'\nsays = 'approve $1'";
        let said = apply(rule, "│ Run make\u{a0}all │\r\n│ test? │", Composer::Hidden);
        assert_eq!(said.as_deref(), Some("approve make all test"));
    }

    #[test]
    fn a_rule_holds_only_if_all_its_tests_do() {
        let rule = "title = '^wait'\nscreen = 'Go on\\?\\z'\ncomposer = false";
        let title = "\x1b]2;waiting\x07";
        assert!(apply(rule, &format!("{title}Go on?"), Composer::Hidden).is_some());
        assert_eq!(apply(rule, "Go on?", Composer::Hidden), None);
        assert_eq!(apply(rule, &format!("{title}Go on?\r\nyes"), Composer::Hidden), None);
        assert_eq!(apply(rule, &format!("{title}Go on?"), Composer::Draft), None);
    }

    #[test]
    fn the_input_box_is_empty_a_draft_or_hidden() {
        assert_eq!(read_box("> "), Composer::Empty);
        assert_eq!(read_box("> hello"), Composer::Draft);
        assert_eq!(read_box("a menu"), Composer::Hidden);
        assert_eq!(read_box("> \x1b[?25l"), Composer::Hidden);
    }

    #[test]
    fn a_dim_suggestion_is_no_draft_but_plain_text_after_the_cursor_is() {
        assert_eq!(read_box("> \x1b7\x1b[2mtry this\x1b[m\x1b8"), Composer::Empty);
        assert_eq!(read_box("> \x1b7typed\x1b8"), Composer::Draft);
    }

    #[test]
    fn a_coloured_suggestion_is_no_draft_even_if_it_wraps() {
        let input_box = "empty = '^> ‸\\n─'\nshowing = '^> .*‸'\nsuggests_after = '^> '";
        let input_box: InputBox = toml::from_str(input_box).unwrap();
        let read = |text: &str| {
            let output = format!("\x1b[35m> \x1b[m\x1b7{text}\x1b[m\r\n───\x1b8");
            input_box.read(&terminal_showing(&output).frame())
        };
        assert_eq!(read("t\x1b[90mry this"), Composer::Empty);
        assert_eq!(read("t\x1b[90mry this\r\n  and that"), Composer::Empty);
        for draft in ["typed", "x", "/\x1b[35mclear", "@\x1b[36mfile\x1b[m is typed"] {
            assert_eq!(read(draft), Composer::Draft, "{draft:?}");
        }
    }

    #[test]
    fn text_cannot_pass_for_the_cursor() {
        assert_eq!(read_box("> ‸\r\nelsewhere"), Composer::Hidden);
    }
}
