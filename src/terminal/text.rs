//! Turns rows into plain text.

use super::{Row, sgr};

/// A line for each row, without trailing blanks. `join` undoes soft wraps and `ansi` keeps the
/// styles.
pub fn lines<'a>(rows: impl IntoIterator<Item = &'a Row>, join: bool, ansi: bool) -> String {
    let mut out = String::new();
    for row in rows {
        if ansi {
            out += &sgr::styled(row)
        } else {
            out += &row.text
        }
        if !(join && row.wrapped) {
            out.truncate(out.trim_end_matches(' ').len());
            out.push('\n');
        }
    }
    out
}
