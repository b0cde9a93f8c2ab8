//! A terminal's rows for the page.
//!
//! A fallback font draws a character wider or narrower than its cell. So whatever is not ASCII
//! comes in short runs that name their columns, and the page gives each a box of that width.

use std::collections::BTreeMap;

use serde::Serialize;

use super::markup::web_address;
use crate::api;
use crate::terminal::{Cell, Color, Row, Style};

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
enum Paint {
    Slot(u8),
    Rgb(String),
}

#[derive(Debug, Serialize)]
pub struct Run {
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    columns: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fg: Option<Paint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bg: Option<Paint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attrs: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    link: Option<String>,
}

#[derive(Serialize)]
struct Cursor {
    col: u32,
    row: u32,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "screen")]
struct Screen {
    session: String,
    cols: u32,
    rows: u32,
    lines: BTreeMap<u32, Vec<Run>>,
    cursor: Option<Cursor>,
    colors: BTreeMap<u32, String>,
    scrollback_end: u64,
    ack: bool,
}

/// With `wants_ack`, the client is to confirm it.
pub fn screen(frame: api::Frame, wants_ack: bool) -> String {
    let size = frame.size.unwrap_or_default();
    let cursor = Cursor { col: frame.cursor_col, row: frame.cursor_row };
    let screen = Screen {
        session: frame.session,
        cols: size.cols,
        rows: size.rows,
        lines: frame.rows.into_iter().map(|(index, row)| (index, runs(&row.into()))).collect(),
        cursor: frame.cursor_visible.then_some(cursor),
        colors: colors(&frame.colors),
        scrollback_end: frame.history_end,
        ack: wants_ack,
    };
    serde_json::to_string(&screen).unwrap_or_default()
}

pub fn colors(slots: &BTreeMap<u32, u32>) -> BTreeMap<u32, String> {
    slots.iter().map(|(slot, rgb)| (*slot, hex(*rgb))).collect()
}

fn hex(rgb: u32) -> String {
    format!("#{rgb:06x}")
}

fn paint(color: Color) -> Option<Paint> {
    match color {
        Color::Default => None,
        Color::Ansi(slot) | Color::Indexed(slot) => Some(Paint::Slot(slot)),
        Color::Rgb(rgb) => Some(Paint::Rgb(hex(rgb.into()))),
    }
}

/// Whether two neighbours can share a run: both ASCII, both narrow letters, or one symbol twice.
fn go_together(last: &Cell, next: &Cell) -> bool {
    let is_letter = |cell: &Cell| cell.width == 1 && cell.text.chars().all(char::is_alphabetic);
    let are_alike = match (last.text.is_ascii(), next.text.is_ascii()) {
        (true, true) => true,
        (false, false) => (is_letter(last) && is_letter(next)) || (last == next && last.width == 1),
        _ => false,
    };
    are_alike && last.style == next.style
}

pub fn runs(row: &Row) -> Vec<Run> {
    let cells = Vec::from_iter(row.cells());
    let run = |cells: &[Cell]| {
        let Style { fg, bg, attrs, link, .. } = cells[0].style;
        let text: String = cells.iter().map(|cell| cell.text).collect();
        Run {
            columns: (!text.is_ascii()).then(|| cells.iter().map(|cell| cell.width).sum()),
            text,
            fg: paint(*fg),
            bg: paint(*bg),
            attrs: Some(*attrs).filter(|attrs| *attrs != 0),
            link: link.as_deref().and_then(web_address),
        }
    };
    cells.chunk_by(go_together).map(run).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_keep_a_rows_text_and_width_and_link_only_to_the_web() {
        let cells = [("a", 1), (" ", 1), ("─", 1), ("⠋", 1), ("я", 1), ("漢", 2), ("e\u{301}", 1)];
        let styles = [None, Some("javascript:alert(1)"), Some("https://a/")]
            .map(|link| Style { link: link.map(Into::into), ..Style::default() });
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut row = Row::default();
            for _ in 0..random.usize(..30) {
                let (text, width) = random.choice(cells).unwrap();
                row.push(Cell { text, width, style: random.choice(&styles).unwrap() });
            }
            let runs = runs(&row);
            assert_eq!(String::from_iter(runs.iter().map(|run| run.text.as_str())), row.text);
            let columns: usize = runs.iter().map(|run| run.columns.unwrap_or(run.text.len())).sum();
            assert_eq!(columns, row.cells().map(|cell| cell.width).sum::<usize>());
            assert!(runs.iter().flat_map(|run| &run.link).all(|link| link == "https://a/"));
            assert!(runs.iter().all(|run| !run.text.contains('漢') || run.text == "漢"));
        }
    }
}
