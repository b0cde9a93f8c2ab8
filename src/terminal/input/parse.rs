//! Reads one key, mouse report or reply from the front of the user's input.

use super::key::{key_of_letter, key_of_tilde_number};
use super::{Event, Input, Key, Mouse, Phase, Reply, code, mods};
use crate::terminal::framer::is_cut_short;
use crate::terminal::sequence::{BEL, DEL, ESC};
use crate::terminal::{BACKGROUND, CURSOR, FOREGROUND, Rgb};

/// Begins a key in xterm's modifyOtherKeys: `CSI 27 ; modifiers ; character ~`.
const OTHER_KEY: u32 = 27;
const THEME_REPORT: u32 = 997;

/// One whole sequence or character.
pub struct Parsed {
    pub len: usize,
    /// `None` if it means nothing to us.
    pub event: Option<Event>,
}

impl Parsed {
    pub fn nothing(len: usize) -> Parsed {
        Parsed { len, event: None }
    }

    fn key(len: usize, key: Key) -> Parsed {
        Parsed { len, event: Some(key.into()) }
    }
}

/// `None` while the first thing in `bytes` is incomplete.
pub fn parse(bytes: &[u8]) -> Option<Parsed> {
    match bytes {
        [ESC] | [ESC, b'O' | b']' | b'P'] | [ESC, b'P', b'>' | b'0' | b'1'] => None,
        [ESC, ESC, ..] => Some(Parsed::key(1, Key::new(code::ESC, 0))),
        [ESC, b'[', b'[', rest @ ..] => Some(Parsed { len: 4, event: console_key(*rest.first()?) }),
        // The mouse of terminals without SGR reports.
        [ESC, b'[', b'M', rest @ ..] => {
            let mouse = Mouse::from_bytes(*rest.first_chunk()?);
            Some(Parsed { len: 6, event: Some(Event::Input(Input::Mouse(mouse))) })
        }
        [ESC, b'[', rest @ ..] => parse_csi(rest),
        [ESC, b'O', b'M', ..] => Some(Parsed::key(3, Key::new(code::ENTER, 0))),
        [ESC, b'O', letter, ..] if let Some(code) = key_of_letter(*letter) => {
            Some(Parsed::key(3, Key::new(code, 0)))
        }
        [ESC, b']', b'0'..=b'9', ..]
        | [ESC, b'P', b'>', b'|', ..]
        | [ESC, b'P', b'0' | b'1', b'$' | b'+', ..] => parse_string(&bytes[2..]),
        [ESC, rest @ ..] => {
            let mut parsed = parse_character(rest)?;
            parsed.len += 1;
            if let Some(Event::Input(Input::Key(key))) = &mut parsed.event {
                key.mods |= mods::ALT;
                if key.verbatim().is_none() {
                    key.text.clear();
                }
            }
            Some(parsed)
        }
        _ => parse_character(bytes),
    }
}

/// The Linux console sends F1 to F5 as `ESC [ [ A` to `ESC [ [ E`.
fn console_key(letter: u8) -> Option<Event> {
    let number = (b'A'..=b'E').position(|known| known == letter)? + 1;
    Some(Key::new(code::function(number as u32), 0).into())
}

/// A control byte or a character.
fn parse_character(bytes: &[u8]) -> Option<Parsed> {
    let key = match bytes[0] {
        b'\r' | b'\t' | DEL => Key::new(bytes[0].into(), 0),
        0 => Key::new(' ', mods::CTRL),
        byte @ 1..b' ' => Key::of_control_byte(byte),
        _ => {
            let head = &bytes[..bytes.len().min(char::MAX.len_utf8())];
            return match head.utf8_chunks().next()?.valid().chars().next() {
                Some(c) => Some(Parsed::key(c.len_utf8(), Key::typing(c))),
                None if is_cut_short(head) => None,
                None => Some(Parsed::nothing(1)),
            };
        }
    };
    Some(Parsed::key(1, key))
}

/// `bytes` follow `ESC [`.
fn parse_csi(bytes: &[u8]) -> Option<Parsed> {
    let params_len = bytes.iter().position(|byte| !matches!(byte, b' '..=b'?'))?;
    let len = 2 + params_len;
    Some(match bytes[params_len] {
        action @ b'@'..=b'~' => {
            let params = String::from_utf8_lossy(&bytes[..params_len]);
            Parsed { len: len + 1, event: csi_event(&params, action) }
        }
        _ if params_len == 0 => Parsed::key(len, Key::chord('[', mods::ALT)),
        _ => Parsed::nothing(len),
    })
}

/// The numbers of a sequence: fields between `;`, each with parts between `:`.
struct Params<'a>(&'a str);

impl Params<'_> {
    fn part(&self, field: usize, part: usize) -> Option<u32> {
        self.0.split(';').nth(field)?.split(':').nth(part)?.parse().ok()
    }

    fn field(&self, field: usize) -> Option<u32> {
        self.part(field, 0)
    }

    fn character(&self, field: usize, part: usize) -> Option<char> {
        char::from_u32(self.part(field, part)?)
    }

    fn modifiers(&self) -> u8 {
        self.field(1).unwrap_or(1).saturating_sub(1) as u8
    }

    fn phase(&self) -> Phase {
        match self.part(1, 1) {
            Some(2) => Phase::Repeat,
            Some(3) => Phase::Release,
            _ => Phase::Press,
        }
    }
}

fn csi_event(text: &str, action: u8) -> Option<Event> {
    let params = Params(text.trim_start_matches(['<', '?', '>']).trim_end_matches('$'));
    match (text.bytes().next(), action) {
        (Some(b'<'), b'M' | b'm') => {
            let code = params.field(0)? as u8;
            let mouse =
                Mouse::from_report(code, params.field(1)?, params.field(2)?, action == b'm');
            Some(Event::Input(Input::Mouse(mouse)))
        }
        (Some(b'?'), _) => csi_reply(&params, action).map(Event::Reply),
        (Some(b'<'..=b'>'), _) => None,
        (_, b'n') => Some(Event::Reply(Reply::Ready)),
        (None, b'I' | b'O') => Some(Event::Input(Input::Focus(action == b'I'))),
        _ => csi_key(&params, action).map(Event::from),
    }
}

fn csi_reply(params: &Params, action: u8) -> Option<Reply> {
    match action {
        b'u' => Some(Reply::KittyKeyboard),
        b'c' => Some(Reply::DeviceAttributes),
        b'y' => {
            // On, off, or always on.
            let supported = matches!(params.field(1)?, 1..=3);
            Some(Reply::Mode { mode: params.field(0)? as u16, supported })
        }
        b'n' if params.field(0)? == THEME_REPORT => Some(Reply::ThemeChanged),
        _ => None,
    }
}

fn csi_key(params: &Params, action: u8) -> Option<Key> {
    let held = params.modifiers();
    let key = match action {
        b'Z' => return Some(Key::new(code::TAB, held | mods::SHIFT)),
        b'~' if params.field(0)? == OTHER_KEY => {
            return Some(Key::chord(params.character(2, 0)?, held));
        }
        b'~' => Key::new(key_of_tilde_number(params.field(0)?)?, held),
        b'u' => kitty_key(params)?,
        _ if params.field(0).unwrap_or(1) == 1 => Key::new(key_of_letter(action)?, held),
        _ => return None,
    };
    Some(Key { phase: params.phase(), ..key })
}

fn kitty_key(params: &Params) -> Option<Key> {
    let code = params.character(0, 0)?;
    let held = params.modifiers();
    // tmux spells a shifted letter as the capital.
    let key = if code.is_ascii_uppercase() {
        Key::chord(code, held)
    } else {
        let typed = (0..).map_while(|part| params.character(2, part));
        let text = typed.filter(|c| !c.is_control()).collect();
        Key { shifted: params.character(0, 1), text, ..Key::new(code, held) }
    };
    Some(Key { base: params.character(0, 2), ..key })
}

/// `bytes` follow `ESC ]` or `ESC P`.
fn parse_string(bytes: &[u8]) -> Option<Parsed> {
    let body_len = bytes.iter().position(|&byte| byte == BEL || byte == ESC)?;
    let terminator_len = match bytes[body_len..] {
        [BEL, ..] => 1,
        [ESC] => return None,
        [ESC, b'\\', ..] => 2,
        // Another sequence has cut the string short.
        _ => 0,
    };
    let reply = string_reply(&String::from_utf8_lossy(&bytes[..body_len]));
    Some(Parsed { len: 2 + body_len + terminator_len, event: reply.map(Event::Reply) })
}

fn string_reply(body: &str) -> Option<Reply> {
    if let Some(version) = body.strip_prefix(">|") {
        return Some(Reply::Version(version.into()));
    }
    let (name, spec) = body.rsplit_once(';')?;
    let slot = match name {
        "10" => FOREGROUND,
        "11" => BACKGROUND,
        "12" => CURSOR,
        _ => name.strip_prefix("4;")?.parse::<u8>().ok()?.into(),
    };
    Some(Reply::Color(slot, Rgb::parse(spec)?))
}
