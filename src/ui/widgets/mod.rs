//! Parts that several panes and dialogs are made of.

pub mod age;
pub mod boxes;
mod details;
mod field;
pub mod markdown;
mod picker;
pub mod question;
pub mod screen;
pub mod syntax;
pub mod title;
mod wrap;

use ratatui::layout::{Margin, Rect};
use ratatui::text::Span;
use regex::{Regex, RegexBuilder};

use super::keys::Action;
use super::theme::Theme;
pub use details::Details;
pub use field::Field;
pub use picker::{Choice, Picker, narrow};
pub use wrap::{WrappedLine, wrap, wrap_with_seams};

/// One line of `area`. It is empty if `area` does not reach that far.
pub fn line_at(area: Rect, offset: u16) -> Rect {
    Rect { y: area.y + offset, height: u16::from(offset < area.height), ..area }
}

/// `area` without its first rows.
pub fn below(area: Rect, rows: u16) -> Rect {
    Rect { y: area.y + rows, height: area.height.saturating_sub(rows), ..area }
}

/// `area` without a column at each side.
pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// The first of `count` rows to show in `room`, so that `selected` is among them.
pub fn first_shown(selected: usize, count: usize, room: u16) -> usize {
    selected.saturating_sub(usize::from(room / 2)).min(count.saturating_sub(room.into()))
}

/// How many rows an action moves by, to be added with saturation. `None` if it is no such move.
pub fn vertical_step(action: Action, line: isize, page: isize) -> Option<isize> {
    match action {
        Action::Down => Some(line),
        Action::Up => Some(-line),
        Action::PageDown => Some(page),
        Action::PageUp => Some(-page),
        Action::Bottom => Some(isize::MAX),
        Action::Top => Some(isize::MIN),
        _ => None,
    }
}

/// `pattern` is made from the text that the user has `typed`. Lower case matches either case.
pub fn search_pattern(pattern: &str, typed: &str) -> Option<Regex> {
    RegexBuilder::new(pattern).case_insensitive(!typed.contains(char::is_uppercase)).build().ok()
}

pub fn last_part(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(path)
}

/// The lines that were added and removed, or nothing if there are none.
pub fn line_counts(theme: &Theme, added: u64, removed: u64) -> Vec<Span<'static>> {
    if added == 0 && removed == 0 {
        return Vec::new();
    }
    vec![
        Span::styled(format!(" +{added}"), theme.done),
        Span::styled(format!(" -{removed} "), theme.failed),
    ]
}

/// As in `950`, `12k` or `1.4M`.
pub fn brief_count(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        1000..1_000_000 => format!("{}k", count / 1000),
        1_000_000..1_000_000_000 => format!("{:.1}M", count as f64 / 1e6),
        _ => format!("{:.1}B", count as f64 / 1e9),
    }
}
