//! Cuts a program's output into text and whole escape sequences, however it was split into reads.
//!
//! What is incomplete waits here, up to a limit, so the emulator never holds half a sequence or
//! half a character.

use serde::{Deserialize, Serialize};

use super::sequence::{BEL, CAN, DEL, ESC, SUB};

/// Longer control sequences are dropped.
const MAX_SEQUENCE: usize = 256;
/// Longer OSC and DCS strings are dropped. Clipboard writes are the only large ones.
const MAX_STRING: usize = 4 << 20;

/// The bytes that begin a string, after ESC. Only the first two kinds are kept.
const OSC: u8 = b']';
const DCS: u8 = b'P';
const SOS: u8 = b'X';
const PM: u8 = b'^';
const APC: u8 = b'_';
/// The window title of GNU Screen.
const SCREEN_TITLE: u8 = b'k';

const REPLACEMENT: &str = "\u{fffd}";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'a> {
    /// Characters, with control characters other than ESC.
    Text(&'a str),
    /// A whole sequence, from its ESC on.
    Csi(&'a [u8]),
    Esc(&'a [u8]),
    Osc {
        body: &'a [u8],
        /// It ended in BEL, and not in `ESC \`.
        bell: bool,
    },
    Dcs(&'a [u8]),
}

impl Piece<'_> {
    /// Appends bytes that frame to this piece again.
    pub fn write_to(self, out: &mut Vec<u8>) {
        match self {
            Piece::Text(text) => out.extend(text.as_bytes()),
            Piece::Csi(bytes) | Piece::Esc(bytes) => out.extend(bytes),
            Piece::Osc { body, bell: true } => out.extend([b"\x1b]", body, b"\x07"].concat()),
            Piece::Osc { body, bell: false } => out.extend([b"\x1b]", body, b"\x1b\\"].concat()),
            Piece::Dcs(body) => out.extend([b"\x1bP", body, b"\x1b\\"].concat()),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Inside {
    #[default]
    Text,
    Esc,
    Csi,
    /// A string that this byte introduced.
    String(u8),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Framer {
    inside: Inside,
    /// The sequence, string or character so far.
    pending: Vec<u8>,
    /// What is being read has passed its limit, and will be dropped.
    too_long: bool,
}

impl Framer {
    pub fn feed(&mut self, mut bytes: &[u8], mut emit: impl FnMut(Piece)) {
        while let Some(&byte) = bytes.first() {
            let used = match self.inside {
                Inside::Text if !self.pending.is_empty() => self.finish_character(byte, &mut emit),
                Inside::Text => self.text(bytes, &mut emit),
                Inside::Esc | Inside::Csi => self.sequence(byte, &mut emit),
                Inside::String(kind) => self.string(kind, bytes, &mut emit),
            };
            bytes = &bytes[used..];
        }
    }

    /// How many bytes wait for their end.
    pub fn pending_len(&self) -> usize {
        self.pending.len()
    }

    fn enter(&mut self, inside: Inside) {
        self.inside = inside;
        self.too_long = false;
        self.pending.clear();
        self.pending.shrink_to(MAX_SEQUENCE);
        if inside == Inside::Esc {
            self.pending.push(ESC);
        }
    }

    /// This and the methods below return how many bytes they have used.
    fn text(&mut self, bytes: &[u8], emit: &mut impl FnMut(Piece)) -> usize {
        let escape = memchr::memchr(ESC, bytes);
        let end = escape.unwrap_or(bytes.len());
        match str::from_utf8(&bytes[..end]) {
            Ok("") => {}
            Ok(text) => emit(Piece::Text(text)),
            Err(_) => self.broken_text(&bytes[..end], escape.is_none(), emit),
        }
        if escape.is_some() {
            self.enter(Inside::Esc);
        }
        end + usize::from(escape.is_some())
    }

    /// If `ends_input`, the rest of its last character may still come.
    fn broken_text(&mut self, bytes: &[u8], ends_input: bool, emit: &mut impl FnMut(Piece)) {
        let mut chunks = bytes.utf8_chunks().peekable();
        while let Some(chunk) = chunks.next() {
            emit(Piece::Text(chunk.valid()));
            if ends_input && chunks.peek().is_none() && is_cut_short(chunk.invalid()) {
                self.pending.extend(chunk.invalid());
            } else if !chunk.invalid().is_empty() {
                emit(Piece::Text(REPLACEMENT));
            }
        }
    }

    fn finish_character(&mut self, byte: u8, emit: &mut impl FnMut(Piece)) -> usize {
        self.pending.push(byte);
        if is_cut_short(&self.pending) {
            return 1;
        }
        let character = str::from_utf8(&self.pending).ok();
        emit(Piece::Text(character.unwrap_or(REPLACEMENT)));
        // A byte that does not fit is read again, by itself.
        let used = usize::from(character.is_some());
        self.pending.clear();
        used
    }

    fn sequence(&mut self, byte: u8, emit: &mut impl FnMut(Piece)) -> usize {
        let follows_esc = self.inside == Inside::Esc && self.pending.len() == 1;
        match byte {
            ESC => self.enter(Inside::Esc),
            CAN | SUB => self.enter(Inside::Text),
            // Control characters act even in the middle of a sequence.
            0..b' ' => emit(Piece::Text(char::from(byte).encode_utf8(&mut [0]))),
            DEL.. => {}
            OSC | DCS | SOS | PM | APC | SCREEN_TITLE if follows_esc => {
                self.enter(Inside::String(byte))
            }
            b'[' if follows_esc => {
                self.pending.push(byte);
                self.inside = Inside::Csi;
            }
            _ => self.extend_sequence(byte, emit),
        }
        1
    }

    fn extend_sequence(&mut self, byte: u8, emit: &mut impl FnMut(Piece)) {
        self.too_long |= self.pending.len() >= MAX_SEQUENCE;
        if !self.too_long {
            self.pending.push(byte);
        }
        let is_csi = self.inside == Inside::Csi;
        let lowest_final_byte = if is_csi { b'@' } else { b'0' };
        if byte < lowest_final_byte {
            return;
        }
        if !self.too_long {
            emit(if is_csi { Piece::Csi(&self.pending) } else { Piece::Esc(&self.pending) });
        }
        self.enter(Inside::Text);
    }

    fn string(&mut self, kind: u8, bytes: &[u8], emit: &mut impl FnMut(Piece)) -> usize {
        let bell_ends_it = matches!(kind, OSC | SCREEN_TITLE);
        let is_end = |&byte: &u8| matches!(byte, ESC | CAN | SUB) || (byte == BEL && bell_ends_it);
        let end = bytes.iter().position(is_end);
        let body = &bytes[..end.unwrap_or(bytes.len())];
        self.too_long |= self.pending.len() + body.len() > MAX_STRING;
        if self.too_long || !matches!(kind, OSC | DCS) {
            self.pending = Vec::new();
        } else {
            self.pending.extend(body);
        }
        let Some(end) = end else { return bytes.len() };
        match (kind, bytes[end]) {
            _ if self.too_long => {}
            (OSC, ESC | BEL) => emit(Piece::Osc { body: &self.pending, bell: bytes[end] == BEL }),
            (DCS, ESC) => emit(Piece::Dcs(&self.pending)),
            _ => {}
        }
        // The backslash of ST then ends an escape sequence that means nothing.
        self.enter(if bytes[end] == ESC { Inside::Esc } else { Inside::Text });
        end + 1
    }
}

/// Whether `bytes` are the beginning of a character.
pub(super) fn is_cut_short(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_err_and(|error| error.error_len().is_none())
}
