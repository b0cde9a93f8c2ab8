//! Makes one link of a URL that is broken over rows.
//!
//! A terminal finds URLs in its own rows. A pane's rows are only parts of those, so it would take
//! the first piece for the whole.

use std::ops::Range;
use std::sync::Arc;

use percent_encoding::{CONTROLS, utf8_percent_encode};

use super::osc::MAX_LINK_BYTES;
use super::{Cell, Row, Style};

const SCHEMES: [&str; 2] = ["https://", "http://"];
/// What a program that wraps its own text may put before each row of it.
const MARGIN: [char; 3] = [' ', '│', '┃'];
/// It leaves at most this many columns free at the right.
const MAX_RIGHT_MARGIN: usize = 6;

/// The part of a URL that lies in one row.
struct Piece {
    row: usize,
    bytes: Range<usize>,
}

/// Links the URLs that wrap in rows of `cols` columns, or of which the first `shown` columns hold
/// only a part. A program's own links stay as they are.
pub fn link_broken_urls(rows: &mut [Arc<Row>], cols: usize, shown: usize) {
    for row in 0..rows.len() {
        let mut from = 0;
        while let Some(start) = find_start(rows, row, from) {
            let pieces = follow(rows, row, start, cols);
            from = pieces[0].bytes.end;
            let is_broken = pieces.len() > 1 || column_of(&rows[row], from) > shown;
            if is_broken && !is_cut_off(rows, &pieces, cols) {
                link(rows, &pieces);
            }
        }
    }
}

fn has_scheme(text: &str) -> bool {
    SCHEMES.iter().any(|scheme| text.starts_with(scheme))
}

/// Where the next URL of a row begins. Even its scheme may wrap.
fn find_start(rows: &[Arc<Row>], row: usize, from: usize) -> Option<usize> {
    let text = &rows[row].text;
    let next = rows.get(row + 1).filter(|_| rows[row].wrapped).map_or("", |next| &next.text);
    let begins_url = |start: &usize| {
        let ahead = || text[*start..].bytes().chain(next.bytes());
        SCHEMES.iter().any(|scheme| ahead().take(scheme.len()).eq(scheme.bytes()))
    };
    text[from..].match_indices('h').map(|(start, _)| from + start).find(begins_url)
}

/// The stretch of a row from `start` on that could be part of a URL.
fn piece_at(rows: &[Arc<Row>], row: usize, start: usize) -> Piece {
    let fits = |c: char| c.is_alphanumeric() || (c.is_ascii_graphic() && !"<>\"`".contains(c));
    let text = &rows[row].text;
    let end = text.len() - text[start..].trim_start_matches(fits).len();
    Piece { row, bytes: start..end }
}

fn column_of(row: &Row, byte: usize) -> usize {
    let mut passed = 0;
    let is_before = |cell: &Cell| {
        passed += cell.text.len();
        passed <= byte
    };
    row.cells().take_while(is_before).map(|cell| cell.width).sum()
}

/// The pieces of the URL that begins there: at least one.
fn follow(rows: &[Arc<Row>], row: usize, start: usize, cols: usize) -> Vec<Piece> {
    let mut pieces = vec![piece_at(rows, row, start)];
    let mut len = pieces[0].bytes.len();
    while len <= MAX_LINK_BYTES
        && let Some(next) = next_piece(rows, &pieces, cols)
    {
        len += next.bytes.len();
        pieces.push(next);
    }
    pieces
}

fn next_piece(rows: &[Arc<Row>], pieces: &[Piece], cols: usize) -> Option<Piece> {
    let first = pieces.first()?;
    let last = pieces.last()?;
    let row = &rows[last.row];
    let below = rows.get(last.row + 1)?;
    let next = if row.wrapped {
        (last.bytes.end == row.text.len()).then(|| piece_at(rows, last.row + 1, 0))?
    } else {
        // A program that wraps its own text breaks a word only if that is longer than a row, and
        // always at the same column.
        let start = below.text.len() - below.text.trim_start_matches(MARGIN).len();
        let next = piece_at(rows, last.row + 1, start);
        let indent = column_of(below, start);
        let edge = column_of(&rows[first.row], first.bytes.end);
        let right_margin = if indent == 0 { 0 } else { MAX_RIGHT_MARGIN };
        let len: usize = pieces.iter().chain([&next]).map(|piece| piece.bytes.len()).sum();
        let is_broken = !rows[first.row].wrapped
            && ends_row(row, last)
            && column_of(row, last.bytes.end) == edge
            && edge + right_margin >= cols
            && indent + len > edge
            && !has_scheme(&below.text[start..]);
        is_broken.then_some(next)?
    };
    (!next.bytes.is_empty()).then_some(next)
}

fn ends_row(row: &Row, piece: &Piece) -> bool {
    row.text[piece.bytes.end..].trim_matches(MARGIN).is_empty()
}

/// Whether it may go on below the last row. A link to a part of it would lead elsewhere.
fn is_cut_off(rows: &[Arc<Row>], pieces: &[Piece], cols: usize) -> bool {
    let last = pieces.last().filter(|last| last.row + 1 == rows.len());
    last.is_some_and(|last| column_of(&rows[last.row], last.bytes.end) >= cols)
}

/// Without the punctuation of the sentence around it.
fn trimmed(mut url: &str) -> &str {
    loop {
        let is_unpaired = |open, close| url.matches(open).count() < url.matches(close).count();
        let is_outside = match url.chars().next_back() {
            Some(')') => is_unpaired('(', ')'),
            Some(']') => is_unpaired('[', ']'),
            Some('}') => is_unpaired('{', '}'),
            last => last.is_some_and(|last| ".,:;!?'*".contains(last)),
        };
        if !is_outside {
            return url;
        }
        url = &url[..url.len() - 1];
    }
}

fn link(rows: &mut [Arc<Row>], pieces: &[Piece]) {
    let text: String =
        pieces.iter().map(|piece| &rows[piece.row].text[piece.bytes.clone()]).collect();
    if text.len() > MAX_LINK_BYTES {
        return;
    }
    let url = trimmed(&text);
    let link: Arc<str> = utf8_percent_encode(url, CONTROLS).to_string().into();
    let mut left = url.len();
    for Piece { row, bytes } in pieces {
        let len = bytes.len().min(left);
        left -= len;
        rows[*row] = Arc::new(with_link(&rows[*row], bytes.start..bytes.start + len, &link));
    }
}

fn with_link(row: &Row, bytes: Range<usize>, link: &Arc<str>) -> Row {
    let mut linked = Row { wrapped: row.wrapped, ..Row::default() };
    for cell in row.cells() {
        if bytes.contains(&linked.text.len()) && cell.style.link.is_none() {
            let style = Style { link: Some(link.clone()), ..cell.style.clone() };
            linked.push(Cell { style: &style, ..cell });
        } else {
            linked.push(cell);
        }
    }
    linked
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terminal::{Size, Terminal, TerminalColors, text};

    /// Each link on the screen after `output`, with all the text that has it.
    fn links(output: &str, cols: u16, shown: u16) -> Vec<(String, String)> {
        let mut terminal = Terminal::new(Size { cols, rows: 50 }, 0, TerminalColors::default());
        terminal.feed(output.replace('\n', "\r\n").as_bytes());
        let mut rows = terminal.frame().rows;
        let plain = |rows: &[Arc<Row>]| text::lines(rows.iter().map(|row| &**row), true, false);
        let before = plain(&rows);
        link_broken_urls(&mut rows, cols.into(), shown.into());
        assert_eq!(plain(&rows), before);

        let mut found: Vec<(String, String)> = Vec::new();
        for (text, span) in rows.iter().flat_map(|row| row.runs()) {
            match (span.style.link.as_deref(), found.last_mut()) {
                (Some(link), Some((last, all))) if link == last => *all += text,
                (Some(link), _) => found.push((link.into(), text.into())),
                (None, _) => {}
            }
        }
        found
    }

    fn whole(url: &str) -> Vec<(String, String)> {
        vec![(url.into(), url.into())]
    }

    #[test]
    fn a_url_is_one_link_wherever_it_wraps() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let cols = rng.u16(10..200);
            let path: String = (0..230).map(|_| rng.alphanumeric()).collect();
            let url = format!("https://example.com/{path}");
            let (open, close) =
                rng.choice([("", ""), ("(", ")."), ("<", ">"), ("", ", ok")]).unwrap();
            let output = format!("{} {open}{url}{close}\nnext", "é".repeat(rng.usize(..100)));
            assert_eq!(links(&output, cols, cols), whole(&url), "{cols}: {output}");
        }
    }

    #[test]
    fn a_url_that_its_program_has_wrapped_is_one_link() {
        let url = "https://example.com/0123456789abcdefghijklmnopq";
        assert_eq!(
            links(&format!("{}\n{}\n{} ok", &url[..20], &url[20..40], &url[40..]), 20, 20),
            whole(url)
        );
        let indented = format!("● {}\n  {}\n  {}\n  next", &url[..18], &url[18..36], &url[36..]);
        assert_eq!(links(&indented, 22, 22), whole(url));
    }

    #[test]
    fn the_next_line_is_no_part_of_a_url_that_has_ended() {
        for output in [
            "see more http://a.bc\nnext",
            "http://example.com/a\nhttp://b",
            "http://example.com/\nnext",
        ] {
            assert_eq!(links(output, 20, 20), [], "{output}");
        }
        let two_full_rows = "http://example.com/0123456789abcdefghijk";
        assert_eq!(links(&format!("{two_full_rows}\nnext"), 20, 20), whole(two_full_rows));
    }

    #[test]
    fn a_cropped_url_is_whole_and_a_programs_own_link_stays() {
        let url = "https://example.com/a_(b)";
        assert_eq!(links(url, 80, 20), whole(url));
        let own = format!("\x1b]8;;https://own\x1b\\{url}\x1b]8;;\x1b\\");
        assert_eq!(links(&own, 20, 20), [("https://own".into(), url.into())]);
        assert_eq!(links("http://example.com/aé", 20, 20)[0].0, "http://example.com/a%C3%A9");
    }

    #[test]
    fn any_text_stays_as_it_is() {
        let mut rng = fastrand::Rng::with_seed(2);
        let parts = ["http://", "h", "日", "e\u{301}", " ", "\n", ")", ".", "│", "abcdefg"];
        for _ in 0..500 {
            let output: String = (0..40).map(|_| rng.choice(parts).unwrap()).collect();
            for (link, _) in links(&output, rng.u16(2..30), rng.u16(2..30)) {
                assert!(link.starts_with("http") && link.is_ascii(), "{link}");
            }
        }
    }
}
