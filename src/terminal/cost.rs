//! Tells output that is carried out in a moment from output that may take long. Its length alone
//! does not: two bytes can rewrite every cell, and one sequence can end a frame of megabytes.

use super::Terminal;
use super::framer::{Framer, Piece};
use super::sequence::{Csi, private_mode};

/// An echo is shorter than this.
const LIGHT_BYTES: usize = 1024;
/// Rewriting this many cells takes under a millisecond.
const LIGHT_CELLS: usize = 50_000;

impl Terminal {
    /// Whether feeding `bytes`, and then ending any open frame, is sure to be quick.
    pub fn is_light(&self, bytes: &[u8]) -> bool {
        let held = self.state.held.as_deref().unwrap_or_default();
        if held.len() + self.framer.pending_len() + bytes.len() >= LIGHT_BYTES {
            return false;
        }
        let mut sweeps = usize::from(self.is_stowed());
        Framer::default().feed(held, |piece| sweeps += sweeps_in(piece));
        self.framer.clone().feed(bytes, |piece| sweeps += sweeps_in(piece));
        let size = self.state.size;
        sweeps * usize::from(size.cols) * usize::from(size.rows) <= LIGHT_CELLS
    }
}

/// How often a piece may go over the whole screen.
fn sweeps_in(piece: Piece) -> usize {
    match piece {
        Piece::Esc(bytes) => usize::from(matches!(&bytes[1..], b"c" | b"#8")),
        Piece::Csi(bytes) => {
            let csi = Csi::parse(bytes);
            match (csi.marker, csi.action) {
                (b'?', b'h' | b'l' | b'r') => csi.params().filter(|&mode| clears(mode)).count(),
                (_, b'J' | b'L' | b'M' | b'S' | b'T' | b'b') => 1,
                _ => 0,
            }
        }
        Piece::Text(_) | Piece::Osc { .. } | Piece::Dcs(_) => 0,
    }
}

fn clears(mode: u16) -> bool {
    mode == private_mode::COLUMNS_132 || private_mode::is_alternate_screen(mode)
}

#[cfg(test)]
mod tests {
    use super::super::Size;
    use super::*;

    fn terminal(size: Size) -> Terminal {
        Terminal::new(size, 100, Default::default())
    }

    #[test]
    fn an_echo_and_an_agents_small_redraw_are_light() {
        let terminal = terminal(Size { cols: 200, rows: 50 });
        assert!(terminal.is_light(b"a"));
        let redraw = "\x1b[?2026h\x1b[?25l\x1b[3A\x1b[J\x1b[1m> hi\x1b[0m\x1b[K\x1b[?2026l";
        assert!(terminal.is_light(redraw.as_bytes()));
        assert!(!terminal.is_light(&[b'a'; LIGHT_BYTES]));
    }

    #[test]
    fn whatever_rewrites_the_screen_counts_by_its_size() {
        let sweeps = ["c", "#8", "[2J", "[?J", "[9L", "[9M", "[9S", "[9T", "[999b", "[?1049h"];
        for sweep in sweeps.into_iter().chain(["[?47l", "[?1047r", "[?25;3h"]) {
            let once = format!("\x1b{sweep}");
            assert!(terminal(Size::DEFAULT).is_light(once.as_bytes()), "{sweep}");
            assert!(!terminal(Size::DEFAULT).is_light(once.repeat(20).as_bytes()), "{sweep}");
            assert!(!terminal(Size::MAX).is_light(once.as_bytes()), "{sweep}");
        }
    }

    #[test]
    fn what_came_before_counts_too() {
        let after = |before: &str, size| {
            let mut terminal = terminal(size);
            terminal.feed(before.as_bytes());
            terminal
        };
        assert!(!after("\x1b", Size::MAX).is_light(b"c"));
        assert!(!after("\x1b[?2026h\x1bc", Size::MAX).is_light(b""));
        let long = "a".repeat(LIGHT_BYTES);
        assert!(!after(&format!("\x1b[?2026h{long}"), Size::MIN).is_light(b"\x1b[?2026l"));
        assert!(!after(&format!("\x1b]52;c;{long}"), Size::MIN).is_light(b"\x07"));
    }
}
