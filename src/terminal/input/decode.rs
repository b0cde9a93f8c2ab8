//! Reads the bytes from a user's terminal as keys, mouse reports, pastes and replies to our own queries.
//!
//! Input split at any byte means the same. Only time tells Esc from the start of a sequence, so the owner calls
//! [`Decoder::give_up`] once [`Decoder::patience`] has passed with no more input.

use std::time::Duration;

use super::key::{LETTER_KEYS, TILDE_KEYS};
use super::{
    Input, Key, MAX_PASTE, MOUSE_MODS, Mouse, MouseAction, PASTE_END, PASTE_START, Phase, code,
    mods,
};
use crate::terminal::framer::is_cut_short;
use crate::terminal::{FOREGROUND, Rgb};

const ESC: u8 = 0x1b;
/// No key or reply is longer.
const MAX_SEQUENCE: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Input(Input),
    Reply(Reply),
    PasteTooLarge,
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
    pending: Vec<u8>,
    /// The paste so far, while inside one.
    paste: Option<Vec<u8>>,
}

/// A sequence's length and meaning; `None` while it is incomplete.
type Parsed = Option<(usize, Option<Event>)>;

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Event> {
        let mut buffer = std::mem::take(&mut self.pending);
        buffer.extend(bytes);
        let (mut rest, mut events) = (&buffer[..], Vec::new());
        while !rest.is_empty() {
            let parsed = match self.paste {
                Some(_) => self.paste(rest),
                None if rest.starts_with(PASTE_START) => {
                    self.paste = Some(Vec::new());
                    Some((PASTE_START.len(), None))
                }
                None => parse(rest).or((rest.len() > MAX_SEQUENCE).then_some((rest.len(), None))),
            };
            let Some((used, event)) = parsed else { break };
            events.extend(event);
            rest = &rest[used..];
        }
        self.pending = rest.to_vec();
        events
    }

    fn paste(&mut self, bytes: &[u8]) -> Parsed {
        let end = memchr::memmem::find(bytes, PASTE_END);
        let undecided =
            (1..PASTE_END.len()).rfind(|&len| bytes.ends_with(&PASTE_END[..len])).unwrap_or(0);
        let len = end.or(Some(bytes.len() - undecided).filter(|&len| len > 0))?;
        if let Some(paste) = self.paste.as_mut().filter(|paste| paste.len() <= MAX_PASTE) {
            paste.extend(&bytes[..len]);
        }
        Some(end.map_or((len, None), |end| (end + PASTE_END.len(), self.end_paste())))
    }

    fn end_paste(&mut self) -> Option<Event> {
        let paste = self.paste.take()?;
        Some(if paste.len() > MAX_PASTE {
            Event::PasteTooLarge
        } else {
            Event::Input(Input::Paste(paste))
        })
    }

    /// How long to wait for the rest of what has begun. `escape` applies where that could be a whole key.
    pub fn patience(&self, escape: Duration) -> Option<Duration> {
        match self.pending[..] {
            _ if self.paste.is_some() => Some(Duration::from_secs(10)),
            [] => None,
            [ESC] | [ESC, _] => Some(escape),
            _ => Some(Duration::from_secs(1)),
        }
    }

    /// Reads what is pending as the keys that it would be by itself, and closes a paste that never ended.
    pub fn give_up(&mut self) -> Vec<Event> {
        let pending = std::mem::take(&mut self.pending);
        if let Some(paste) = self.end_paste() {
            return vec![paste];
        }
        let keys = match pending[..] {
            [ESC] => vec![Key::new(code::ESC, 0)],
            [ESC, ESC] => vec![Key::new(code::ESC, 0); 2],
            [ESC, byte] if byte.is_ascii() => vec![Key::chord(byte.into(), mods::ALT)],
            _ => Vec::new(),
        };
        keys.into_iter().filter_map(key_event).collect()
    }
}

fn key_event(key: Key) -> Option<Event> {
    Some(Event::Input(Input::Key(key)))
}

fn parse(bytes: &[u8]) -> Parsed {
    match bytes {
        [ESC] | [ESC, b'O' | b']' | b'P'] | [ESC, b'P', b'>' | b'0' | b'1'] => None,
        [ESC, ESC, ..] => Some((1, key_event(Key::new(code::ESC, 0)))),
        // The Linux console's function keys, and the mouse of terminals without SGR reports.
        [ESC, b'[', b'[', rest @ ..] => rest.first().map(|&letter| {
            (
                4,
                matches!(letter, b'A'..=b'E')
                    .then(|| Key::new(code::function(u32::from(letter - b'@')), 0))
                    .and_then(key_event),
            )
        }),
        [ESC, b'[', b'M', rest @ ..] => rest.first_chunk::<3>().map(|values| {
            let [button, x, y] = values.map(|value| u32::from(value.saturating_sub(32)));
            let released = button & 0b1110_0011 == 3;
            (6, Some(mouse(if released { button & !3 } else { button }, x, y, released)))
        }),
        [ESC, b'[', rest @ ..] => {
            let end = rest.iter().position(|byte| !matches!(byte, 0x20..0x40))?;
            match rest[end] {
                0x40..0x7f => {
                    Some((end + 3, csi(&String::from_utf8_lossy(&rest[..end]), rest[end])))
                }
                _ if end == 0 => Some((2, key_event(Key::chord('[', mods::ALT)))),
                _ => Some((end + 2, None)),
            }
        }
        [ESC, b'O', b'M', ..] => Some((3, key_event(Key::new(code::ENTER, 0)))),
        [ESC, b'O', end, ..] if LETTER_KEYS.iter().any(|(letter, _)| letter == end) => {
            Some((3, csi("", *end)))
        }
        [ESC, b']', b'0'..=b'9', ..]
        | [ESC, b'P', b'>', b'|', ..]
        | [ESC, b'P', b'0' | b'1', b'$' | b'+', ..] => {
            let end = 2 + bytes[2..].iter().position(|&byte| byte == 0x07 || byte == ESC)?;
            let terminator =
                if bytes[end] == 0x07 { 1 } else { 2 * usize::from(*bytes.get(end + 1)? == b'\\') };
            Some((
                end + terminator,
                string(&String::from_utf8_lossy(&bytes[2..end])).map(Event::Reply),
            ))
        }
        [ESC, rest @ ..] => {
            let (len, key) = plain(rest)?;
            Some((
                len + 1,
                key.and_then(|key| {
                    key_event(Key { mods: key.mods | mods::ALT, text: String::new(), ..key })
                }),
            ))
        }
        _ => plain(bytes).map(|(len, key)| (len, key.and_then(key_event))),
    }
}

/// A control byte or a character.
fn plain(bytes: &[u8]) -> Option<(usize, Option<Key>)> {
    let key = match bytes[0] {
        b'\r' | b'\t' | 0x7f => Key::new(bytes[0].into(), 0),
        0 => Key::new(' ', mods::CTRL),
        byte @ 1..0x20 => Key::new(char::from(byte + 0x40).to_ascii_lowercase(), mods::CTRL),
        _ => {
            let head = &bytes[..bytes.len().min(4)];
            return match head.utf8_chunks().next()?.valid().chars().next() {
                Some(c) => Some((c.len_utf8(), Some(Key::typing(c)))),
                None => (!is_cut_short(head)).then_some((1, None)),
            };
        }
    };
    Some((1, Some(key)))
}

fn csi(params: &str, end: u8) -> Option<Event> {
    let numbers = params.trim_start_matches(['<', '?', '>']).trim_end_matches('$');
    let part = |field: usize, part: usize| {
        numbers.split(';').nth(field)?.split(':').nth(part)?.parse::<u32>().ok()
    };
    let character = |field, index| part(field, index).and_then(char::from_u32);
    let held = part(1, 0).unwrap_or(1).saturating_sub(1) as u8;
    let phase = match part(1, 1) {
        Some(2) => Phase::Repeat,
        Some(3) => Phase::Release,
        _ => Phase::Press,
    };
    let reply = |reply| Some(Event::Reply(reply));
    let special = |code| key_event(Key { phase, ..Key::new(code, held) });
    match (params.bytes().next(), end) {
        (Some(b'<'), b'M' | b'm') => {
            Some(mouse(part(0, 0)?, part(1, 0)?, part(2, 0)?, end == b'm'))
        }
        (Some(b'?'), b'u') => reply(Reply::KittyKeyboard),
        (Some(b'?'), b'c') => reply(Reply::DeviceAttributes),
        (Some(b'?'), b'y') => {
            reply(Reply::Mode { mode: part(0, 0)? as u16, supported: matches!(part(1, 0)?, 1..=3) })
        }
        (Some(b'?'), b'n') if part(0, 0)? == 997 => reply(Reply::ThemeChanged),
        (Some(b'<'..=b'?'), _) => None,
        (_, b'n') => reply(Reply::Ready),
        (None, b'I' | b'O') => Some(Event::Input(Input::Focus(end == b'I'))),
        (_, b'Z') => key_event(Key::new(code::TAB, held | mods::SHIFT)),
        (_, b'~') if part(0, 0)? == 27 => key_event(Key::chord(character(2, 0)?, held)),
        (_, b'~') => special(TILDE_KEYS.iter().find(|(number, _)| Some(*number) == part(0, 0))?.1),
        (_, b'u') => {
            let text: String =
                (0..).map_while(|index| character(2, index)).filter(|c| !c.is_control()).collect();
            let code = character(0, 0)?;
            // tmux spells a shifted letter as the capital.
            let key = if code.is_ascii_uppercase() {
                Key::chord(code, held)
            } else {
                Key { shifted: character(0, 1), text, ..Key::new(code, held) }
            };
            key_event(Key { phase, base: character(0, 2), ..key })
        }
        _ if part(0, 0).unwrap_or(1) == 1 => {
            special(LETTER_KEYS.iter().find(|(letter, _)| *letter == end)?.1)
        }
        _ => None,
    }
}

fn mouse(code: u32, x: u32, y: u32, released: bool) -> Event {
    let code = code as u8;
    let action = if released {
        MouseAction::Release
    } else if code & 32 != 0 {
        MouseAction::Move
    } else {
        MouseAction::Press
    };
    let mods = MOUSE_MODS.iter().filter(|(_, place)| code & place != 0).map(|(bit, _)| bit).sum();
    let (col, row) = (x.saturating_sub(1) as u16, y.saturating_sub(1) as u16);
    Event::Input(Input::Mouse(Mouse { button: code & 0b1100_0011, action, mods, col, row }))
}

fn string(body: &str) -> Option<Reply> {
    if let Some(version) = body.strip_prefix(">|") {
        return Some(Reply::Version(version.into()));
    }
    let (name, spec) = body.rsplit_once(';')?;
    let slot = match name.strip_prefix("4;") {
        Some(index) => index.parse::<u8>().ok()?.into(),
        None => FOREGROUND + ["10", "11", "12"].iter().position(|code| *code == name)? as u16,
    };
    Some(Reply::Color(slot, Rgb::parse(spec)?))
}
