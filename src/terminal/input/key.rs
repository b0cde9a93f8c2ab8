//! Keys and their names, as keymaps and `agents keys` spell them.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::layouts;

/// The bits of [`Key::mods`], as in the kitty protocol.
pub mod mods {
    pub const SHIFT: u8 = 1;
    pub const ALT: u8 = 2;
    pub const CTRL: u8 = 4;
    pub const SUPER: u8 = 8;
    /// Caps Lock and Num Lock.
    pub const LOCKS: u8 = 64 | 128;
}

/// Keys that are not characters, with kitty's numbers from the private use area.
pub mod code {
    pub const TAB: char = '\t';
    pub const ENTER: char = '\r';
    pub const ESC: char = '\x1b';
    pub const BACKSPACE: char = '\x7f';
    pub const INSERT: char = '\u{e004}';
    pub const DELETE: char = '\u{e005}';
    pub const LEFT: char = '\u{e006}';
    pub const RIGHT: char = '\u{e007}';
    pub const UP: char = '\u{e008}';
    pub const DOWN: char = '\u{e009}';
    pub const PAGE_UP: char = '\u{e00a}';
    pub const PAGE_DOWN: char = '\u{e00b}';
    pub const HOME: char = '\u{e00c}';
    pub const END: char = '\u{e00d}';
    pub const F1: char = '\u{e014}';
    pub const BEGIN: char = '\u{e053}';
    /// Text with no key behind it, as from an input method.
    pub const TEXT: char = '\0';

    /// F1 to F35.
    pub const fn function(n: u32) -> char {
        char::from_u32(F1 as u32 + n - 1).expect("function keys lie in the private use area")
    }
}

/// Where two names mean one key, the first is the one to show.
const NAMES: [(&str, char); 18] = [
    ("enter", code::ENTER),
    ("tab", code::TAB),
    ("esc", code::ESC),
    ("backspace", code::BACKSPACE),
    ("space", ' '),
    ("insert", code::INSERT),
    ("delete", code::DELETE),
    ("left", code::LEFT),
    ("right", code::RIGHT),
    ("up", code::UP),
    ("down", code::DOWN),
    ("pageup", code::PAGE_UP),
    ("pagedown", code::PAGE_DOWN),
    ("home", code::HOME),
    ("end", code::END),
    ("escape", code::ESC),
    ("return", code::ENTER),
    ("minus", '-'),
];

const MODIFIERS: [(&str, u8); 4] =
    [("ctrl-", mods::CTRL), ("alt-", mods::ALT), ("shift-", mods::SHIFT), ("super-", mods::SUPER)];

/// Keys that end in a letter: `CSI A`, `SS3 P`.
const LETTER_KEYS: [(u8, char); 11] = [
    (b'A', code::UP),
    (b'B', code::DOWN),
    (b'C', code::RIGHT),
    (b'D', code::LEFT),
    (b'H', code::HOME),
    (b'F', code::END),
    (b'E', code::BEGIN),
    (b'P', code::function(1)),
    (b'Q', code::function(2)),
    (b'R', code::function(3)),
    (b'S', code::function(4)),
];

/// Keys that end in a tilde. Where two numbers mean one key, the first is the one to send.
const TILDE_KEYS: [(u32, char); 20] = [
    (2, code::INSERT),
    (3, code::DELETE),
    (5, code::PAGE_UP),
    (6, code::PAGE_DOWN),
    (1, code::HOME),
    (4, code::END),
    (7, code::HOME),
    (8, code::END),
    (11, code::function(1)),
    (12, code::function(2)),
    (13, code::function(3)),
    (14, code::function(4)),
    (15, code::function(5)),
    (17, code::function(6)),
    (18, code::function(7)),
    (19, code::function(8)),
    (20, code::function(9)),
    (21, code::function(10)),
    (23, code::function(11)),
    (24, code::function(12)),
];

/// What the keypad's keys stand for, from kitty's KP_0 on.
const KEYPAD: [char; 28] = [
    '0',
    '1',
    '2',
    '3',
    '4',
    '5',
    '6',
    '7',
    '8',
    '9',
    '.',
    '/',
    '*',
    '-',
    '+',
    code::ENTER,
    '=',
    ',',
    code::LEFT,
    code::RIGHT,
    code::UP,
    code::DOWN,
    code::PAGE_UP,
    code::PAGE_DOWN,
    code::HOME,
    code::END,
    code::INSERT,
    code::DELETE,
];
/// People map Shift+Enter to a line feed, and Backspace may send a backspace. Spelled as Ctrl-J and
/// Ctrl-H, these bytes would lose that meaning.
const VERBATIM: [&str; 2] = ["\n", "\x08"];
const KEYPAD_0: u32 = 57399;
const FUNCTION_KEY_COUNT: u32 = 35;
/// The part of the private use area that kitty gives to keys, and two ranges within it.
const SPECIAL_KEYS: RangeInclusive<char> = '\u{e000}'..='\u{e06e}';
const LOCK_KEYS: RangeInclusive<char> = '\u{e00e}'..='\u{e010}';
const MODIFIER_KEYS: RangeInclusive<char> = '\u{e061}'..='\u{e06e}';

pub(super) fn letter_of(key: char) -> Option<char> {
    LETTER_KEYS.iter().find(|(_, code)| *code == key).map(|&(letter, _)| letter.into())
}

pub(super) fn key_of_letter(letter: u8) -> Option<char> {
    LETTER_KEYS.iter().find(|(known, _)| *known == letter).map(|&(_, code)| code)
}

pub(super) fn tilde_number_of(key: char) -> Option<u32> {
    TILDE_KEYS.iter().find(|(_, code)| *code == key).map(|&(number, _)| number)
}

pub(super) fn key_of_tilde_number(number: u32) -> Option<char> {
    TILDE_KEYS.iter().find(|(known, _)| *known == number).map(|&(_, code)| code)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Press,
    Repeat,
    Release,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key {
    /// The key's character without Shift, or one of [`code`].
    pub code: char,
    pub mods: u8,
    pub phase: Phase,
    /// Its character with Shift.
    pub shifted: Option<char>,
    /// The character at its place on a US keyboard.
    pub base: Option<char>,
    /// What it types, or the byte that it came as: see [`Key::verbatim`].
    pub text: String,
}

impl Key {
    pub fn new(code: char, mods: u8) -> Key {
        Key { code, mods, ..Key::default() }
    }

    /// The key that types `c`.
    pub fn typing(c: char) -> Key {
        let key = if c.is_ascii_uppercase() {
            Key { shifted: Some(c), ..Key::new(c.to_ascii_lowercase(), mods::SHIFT) }
        } else {
            Key::new(c, 0)
        };
        let key = if key.is_character() { key } else { Key::new(code::TEXT, 0) };
        Key { text: c.into(), ..key }
    }

    /// `c` with modifiers, spelled so that `ctrl-A` and `ctrl-shift-a` are the same key.
    pub(super) fn chord(c: char, held: u8) -> Key {
        let mut key = Key::new(c, held);
        if key.is_character() {
            key = Key::typing(if held & mods::SHIFT == 0 { c } else { c.to_ascii_uppercase() });
            key.mods |= held;
        }
        if held & !mods::SHIFT != 0 {
            key.text.clear();
        }
        key
    }

    pub(super) fn is_character(&self) -> bool {
        !self.code.is_control() && !SPECIAL_KEYS.contains(&self.code)
    }

    pub fn is_plain_enter(&self) -> bool {
        self.code == code::ENTER && self.mods & !mods::LOCKS == 0
    }

    /// Shift, Ctrl or a lock key by itself.
    pub fn is_modifier(&self) -> bool {
        LOCK_KEYS.contains(&self.code) || MODIFIER_KEYS.contains(&self.code)
    }

    /// The key as a terminal without the kitty protocol knows it: no keypad and no lock keys.
    pub(super) fn simplified(&self) -> Key {
        let keypad =
            u32::from(self.code).checked_sub(KEYPAD_0).and_then(|index| KEYPAD.get(index as usize));
        Key {
            code: keypad.copied().unwrap_or(self.code),
            mods: self.mods & !mods::LOCKS,
            ..self.clone()
        }
    }

    /// The key's character with Shift applied.
    pub(super) fn character(&self) -> char {
        if self.mods & mods::SHIFT == 0 {
            self.code
        } else {
            self.shifted.unwrap_or(self.code.to_ascii_uppercase())
        }
    }

    /// The key for a byte below the space.
    pub(super) fn of_control_byte(byte: u8) -> Key {
        let key = Key::new(char::from(b'@' + byte).to_ascii_lowercase(), mods::CTRL);
        let text = String::from(char::from(byte));
        if VERBATIM.contains(&text.as_str()) { Key { text, ..key } } else { key }
    }

    /// The byte that the key came as, if a program must read just that.
    pub(super) fn verbatim(&self) -> Option<&str> {
        let text = self.text.as_str();
        (self.mods & mods::CTRL != 0 && VERBATIM.contains(&text)).then_some(text)
    }

    /// What the key adds to a text field, if anything.
    pub fn typed(&self) -> Option<String> {
        if self.verbatim().is_some() {
            return None;
        }
        let key = self.simplified();
        let plain = key.is_character() && key.mods & !mods::SHIFT == 0;
        if key.text.is_empty() { plain.then(|| key.character().into()) } else { Some(key.text) }
    }

    /// The same key with its place on a US keyboard. Where the terminal has not told that, it is
    /// the letter's place in the usual layout of its script.
    pub fn placed(&self) -> Key {
        let mut key = self.clone();
        if key.base.is_none()
            && let Some((base, held)) = layouts::place_of(key.code)
        {
            key.base = Some(base);
            key.mods |= held;
        }
        key
    }

    /// Whether nothing tells if this is the key `y` or the key `n`. Russian keyboards have the
    /// letter on the first, and Serbian and phonetic ones on the second.
    pub fn may_be_yes_or_no(&self) -> bool {
        self.base.is_none() && matches!(self.code, 'н' | 'Н')
    }

    /// The form that keymaps compare: the same for every way in which terminals spell the key.
    pub fn canonical(&self) -> Key {
        let mut key = self.simplified();
        if let Some(base) = key.base.filter(|_| !key.code.is_ascii()) {
            key = Key { shifted: layouts::with_shift(base), ..Key::new(base, key.mods) };
        }
        if key.is_character() && key.character() != key.code {
            key = Key::new(key.character(), key.mods & !mods::SHIFT);
        } else if key.is_character() && key.code != ' ' {
            key.mods &= !mods::SHIFT;
        }
        match (key.code, key.mods) {
            // Without the kitty protocol, the two send the same byte.
            ('4', mods::CTRL) => Key::new('\\', mods::CTRL),
            (code, mods) => Key::new(code, mods),
        }
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(name: &str) -> Result<Key, String> {
        let mut rest = name;
        let mut held = 0;
        while let Some((modifier, after)) = strip_modifier(rest) {
            held |= modifier;
            rest = after;
        }
        let code = named_key(rest).or(character_key(rest, held)).ok_or_else(|| {
            format!(
                "`{}` is not a key; expected one character or a name (enter, esc, tab, space, \
                 backspace, delete, insert, up, down, left, right, home, end, pageup, pagedown, \
                 f1…), after any of ctrl-, alt-, shift-, super-",
                name.escape_debug()
            )
        })?;
        Ok(Key::chord(code, held))
    }
}

/// The modifier that a name begins with, and the rest, which is never empty.
fn strip_modifier(name: &str) -> Option<(u8, &str)> {
    MODIFIERS.iter().find_map(|&(prefix, modifier)| {
        let (head, rest) = name.split_at_checked(prefix.len())?;
        (head.eq_ignore_ascii_case(prefix) && !rest.is_empty()).then_some((modifier, rest))
    })
}

fn named_key(name: &str) -> Option<char> {
    let name = name.to_lowercase();
    if let Some(&(_, code)) = NAMES.iter().find(|(known, _)| *known == name) {
        return Some(code);
    }
    let number = name.strip_prefix('f')?.parse().ok()?;
    (1..=FUNCTION_KEY_COUNT).contains(&number).then(|| code::function(number))
}

fn character_key(name: &str, held: u8) -> Option<char> {
    let c = name.parse::<char>().ok().filter(|c| !c.is_control())?;
    // People write Ctrl-C for ctrl-c, and mean no Shift.
    Some(if held & mods::CTRL == 0 { c } else { c.to_ascii_lowercase() })
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut key = Key::new(self.code, self.mods);
        if key.code.is_ascii_uppercase() && key.mods & mods::CTRL != 0 {
            key = Key::new(key.code.to_ascii_lowercase(), key.mods | mods::SHIFT);
        }
        for (prefix, modifier) in MODIFIERS {
            if key.mods & modifier != 0 {
                formatter.write_str(prefix)?;
            }
        }
        match NAMES.iter().find(|(_, code)| *code == key.code && *code != '-') {
            Some((name, _)) => formatter.write_str(name),
            None if (code::F1..=code::function(FUNCTION_KEY_COUNT)).contains(&key.code) => {
                write!(formatter, "f{}", key.code as u32 - code::F1 as u32 + 1)
            }
            None => write!(formatter, "{}", key.code),
        }
    }
}
