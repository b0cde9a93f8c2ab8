//! Takes the words of a dialog out of the boxes that are drawn around them.

use crate::agent::rules::is_box_drawing;
use crate::base::text::is_unsafe_in_lines;

fn is_decoration(c: char) -> bool {
    c.is_whitespace() || is_box_drawing(c)
}

/// Without blanks and boxes, so that it is the same however it was wrapped.
pub fn squashed(text: &str) -> String {
    text.replace(is_decoration, "")
}

/// A line without the box at its two ends. What is indented inside the box stays so.
pub fn unboxed(line: &str) -> &str {
    let line = line.trim_end_matches(is_decoration);
    let margin = &line[..line.len() - line.trim_start_matches(is_decoration).len()];
    &line[margin.trim_end().len()..]
}

/// The lines that have words, without their boxes and the indent that they share.
pub fn tidied(text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(unboxed).filter(|line| !line.is_empty()).collect();
    let indent_of = |line: &&str| line.len() - line.trim_start_matches(' ').len();
    let indent = lines.iter().map(indent_of).min().unwrap_or(0);
    made_visible(&lines.iter().map(|line| &line[indent..]).collect::<Vec<_>>().join("\n"))
}

/// A character that takes no room or acts on a terminal, and so could hide what a command does.
pub fn is_invisible(c: char) -> bool {
    let takes_no_room = matches!(c, '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}');
    takes_no_room || is_unsafe_in_lines(c)
}

pub fn made_visible(text: &str) -> String {
    text.replace(is_invisible, "\u{fffd}")
}
