//! Reads the bytes from a user's terminal as keys, mouse reports, pastes and replies to our own
//! queries.
//!
//! Input split at any byte means the same. Only time tells Esc from the start of a sequence, so the
//! owner calls [`Decoder::give_up`] once [`Decoder::patience`] has passed with no more input.

use std::time::Duration;

use super::parse::{Parsed, parse};
use super::{Input, Key, MAX_PASTE, PASTE_END, PASTE_START, code, mods};
use crate::terminal::Rgb;
use crate::terminal::sequence::ESC;

/// No key or reply is longer.
const MAX_SEQUENCE: usize = 4096;
const SEQUENCE_PATIENCE: Duration = Duration::from_secs(1);
const PASTE_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Input(Input),
    Reply(Reply),
    PasteTooLarge,
}

impl From<Key> for Event {
    fn from(key: Key) -> Event {
        Event::Input(Input::Key(key))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Color(u16, Rgb),
    Mode {
        mode: u16,
        supported: bool,
    },
    KittyKeyboard,
    ThemeChanged,
    Version(String),
    /// The answer to DSR 5: the terminal has drawn all that came before.
    Ready,
    DeviceAttributes,
}

#[derive(Default)]
pub struct Decoder {
    /// The beginning of a sequence or a character.
    pending: Vec<u8>,
    /// The paste so far, while inside one.
    paste: Option<Vec<u8>>,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Event> {
        let mut buffer = std::mem::take(&mut self.pending);
        buffer.extend(bytes);
        let mut rest = &buffer[..];
        let mut events = Vec::new();
        while !rest.is_empty()
            && let Some(parsed) = self.next(rest)
        {
            events.extend(parsed.event);
            rest = &rest[parsed.len..];
        }
        self.pending = rest.to_vec();
        events
    }

    /// `None` if it takes more input to tell what `bytes` begin with.
    fn next(&mut self, bytes: &[u8]) -> Option<Parsed> {
        if self.paste.is_some() {
            return self.continue_paste(bytes);
        }
        if bytes.starts_with(PASTE_START) {
            self.paste = Some(Vec::new());
            return Some(Parsed::nothing(PASTE_START.len()));
        }
        match parse(bytes) {
            None if bytes.len() > MAX_SEQUENCE => Some(Parsed::nothing(bytes.len())),
            parsed => parsed,
        }
    }

    fn continue_paste(&mut self, bytes: &[u8]) -> Option<Parsed> {
        if let Some(end) = memchr::memmem::find(bytes, PASTE_END) {
            self.add_to_paste(&bytes[..end]);
            return Some(Parsed { len: end + PASTE_END.len(), event: self.end_paste() });
        }
        // The last bytes may be the beginning of the end.
        let undecided = (1..PASTE_END.len()).rfind(|&len| bytes.ends_with(&PASTE_END[..len]));
        let len = bytes.len() - undecided.unwrap_or(0);
        self.add_to_paste(&bytes[..len]);
        (len > 0).then_some(Parsed::nothing(len))
    }

    /// A paste that is already too large grows no further.
    fn add_to_paste(&mut self, bytes: &[u8]) {
        if let Some(paste) = &mut self.paste
            && paste.len() <= MAX_PASTE
        {
            paste.extend(bytes);
        }
    }

    fn end_paste(&mut self) -> Option<Event> {
        let paste = self.paste.take()?;
        if paste.len() > MAX_PASTE {
            return Some(Event::PasteTooLarge);
        }
        Some(Event::Input(Input::Paste(paste)))
    }

    /// How long to wait for the rest of what has begun. `escape` applies where that could be a
    /// whole key.
    pub fn patience(&self, escape: Duration) -> Option<Duration> {
        match self.pending[..] {
            _ if self.paste.is_some() => Some(PASTE_PATIENCE),
            [] => None,
            [ESC] | [ESC, _] => Some(escape),
            _ => Some(SEQUENCE_PATIENCE),
        }
    }

    /// Reads what is pending as the keys that it would be by itself, and closes a paste that never
    /// ended.
    pub fn give_up(&mut self) -> Vec<Event> {
        let pending = std::mem::take(&mut self.pending);
        if let Some(paste) = self.end_paste() {
            return vec![paste];
        }
        match pending[..] {
            [ESC] | [ESC, ESC] => vec![Key::new(code::ESC, 0).into(); pending.len()],
            [ESC, byte] if byte.is_ascii() => vec![Key::chord(byte.into(), mods::ALT).into()],
            _ => Vec::new(),
        }
    }
}
