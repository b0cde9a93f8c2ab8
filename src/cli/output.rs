//! Text for people, and for the programs that read it.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::base::text::printable;

const MAX_WARNING_CHARS: usize = 4000;
const MAX_CELL_CHARS: usize = 1000;
const COLUMN_GAP: usize = 2;

pub fn print(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.flush()
}

pub fn line(text: impl std::fmt::Display) -> io::Result<()> {
    print(&format!("{text}\n"))
}

/// Prints a value indented, over several lines.
pub fn json(value: &serde_json::Value) -> io::Result<()> {
    line(format_args!("{value:#}"))
}

/// The same for an array, which is never all in memory as values.
pub fn json_array(items: impl Iterator<Item = serde_json::Value>) -> io::Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    serde::Serializer::collect_seq(&mut serde_json::Serializer::pretty(&mut out), items)?;
    writeln!(out)?;
    out.flush()
}

pub fn warn(message: &str) {
    // A message may quote an agent, and GitHub's runner obeys this anywhere in a line of a job's log.
    let message = &message.replace("##[", "## [");
    // If standard error is closed, there is nowhere left to say so.
    _ = writeln!(io::stderr(), "agents: {}", printable(message, MAX_WARNING_CHARS));
}

pub fn warn_all(messages: &[String]) {
    for message in messages {
        warn(message);
    }
}

/// Prints rows in aligned columns.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> io::Result<()> {
    print(&align(rows))
}

pub fn align<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let clean = |row: [String; N]| row.map(|cell| printable(&cell, MAX_CELL_CHARS));
    let rows: Vec<[String; N]> = rows.into_iter().map(clean).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(widest);
    let mut text = String::new();
    for row in &rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            line += cell;
            line += &" ".repeat(width + COLUMN_GAP - cell.width());
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_aligns_wide_characters_and_holds_no_escapes() {
        let rows = [["日本", "a\x1bb"], ["x", "y"], ["z", ""]].map(|row| row.map(String::from));
        assert_eq!(align(rows), "日本  a\u{fffd}b\nx     y\nz\n");
    }
}
