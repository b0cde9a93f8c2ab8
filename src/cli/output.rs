//! Text for people, and for the programs that read it.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::base::text::printable;

pub fn print(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush())
}

pub fn line(text: impl std::fmt::Display) -> io::Result<()> {
    print(&format!("{text}\n"))
}

pub fn warn(message: &str) {
    _ = writeln!(io::stderr(), "agents: {}", printable(message, 4000));
}

/// Rows in aligned columns.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> io::Result<()> {
    let rows: Vec<[String; N]> =
        rows.into_iter().map(|row| row.map(|cell| printable(&cell, 1000))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let pad =
        |(cell, width): (&String, usize)| format!("{cell}{}", " ".repeat(width + 2 - cell.width()));
    let line = |row: &[String; N]| {
        format!("{}\n", row.iter().zip(widths).map(pad).collect::<String>().trim_end())
    };
    print(&rows.iter().map(line).collect::<String>())
}
