//! Spells keys in the kitty keyboard protocol: `CSI code:shifted:base ; modifiers:phase ; text u`.

use super::encode::modifier_param;
use super::key::{letter_of, tilde_number_of};
use super::{Key, Phase, code, mods};

const DISAMBIGUATE: u8 = 1;
const EVENT_TYPES: u8 = 2;
const ALTERNATE_KEYS: u8 = 4;
const ALL_KEYS: u8 = 8;
const WITH_TEXT: u8 = 16;

/// What a program has asked for.
#[derive(Clone, Copy)]
pub struct Flags(pub u8);

impl Flags {
    fn has(self, flags: u8) -> bool {
        self.0 & flags != 0
    }

    /// The other flags only add to sequences that these cause.
    pub fn change_keys(self) -> bool {
        self.has(DISAMBIGUATE | EVENT_TYPES | ALL_KEYS)
    }
}

/// `None` for an event that the program has not asked for.
pub fn spell(key: &Key, flags: Flags) -> Option<String> {
    let released = key.phase == Phase::Release;
    if released && !flags.has(EVENT_TYPES) {
        return None;
    }
    let held = if flags.has(ALL_KEYS) { key.mods } else { key.mods & !mods::LOCKS };
    if !flags.has(ALL_KEYS) {
        if key.is_modifier() {
            return None;
        }
        // These stay as they were, so that `reset` can be typed after a program has crashed.
        if held == 0 && matches!(key.code, code::ENTER | code::TAB | code::BACKSPACE) {
            return (!released).then(|| key.code.into());
        }
        let may_type = key.is_character() || !key.text.is_empty();
        if may_type
            && !released
            && let Some(text) = key.typed()
        {
            return Some(text);
        }
    }
    if key.code == code::TEXT && !flags.has(WITH_TEXT) {
        return Some(key.text.clone());
    }
    Some(sequence(key, held, flags))
}

fn sequence(key: &Key, held: u8, flags: Flags) -> String {
    // F3 is sent with a tilde, since `CSI R` is also a cursor report.
    let letter = letter_of(key.code).filter(|&letter| letter != 'R');
    let (first, end) = match (letter, tilde_number_of(key.code)) {
        (Some(letter), _) => ("1".into(), letter),
        (None, Some(number)) => (number.to_string(), '~'),
        (None, None) => (code_field(key, held, flags), 'u'),
    };
    let fields = [first, modifier_field(key.phase, held, flags), text_field(key, flags)].join(";");
    match fields.trim_end_matches(';') {
        "1" if letter.is_some() => format!("\x1b[{end}"),
        params => format!("\x1b[{params}{end}"),
    }
}

fn decimal(c: char) -> String {
    u32::from(c).to_string()
}

fn code_field(key: &Key, held: u8, flags: Flags) -> String {
    if !flags.has(ALTERNATE_KEYS) {
        return decimal(key.code);
    }
    let shifted = key.shifted.filter(|_| held & mods::SHIFT != 0);
    let parts = [Some(key.code), shifted, key.base].map(|c| c.map(decimal).unwrap_or_default());
    parts.join(":").trim_end_matches(':').into()
}

fn modifier_field(phase: Phase, held: u8, flags: Flags) -> String {
    let modifiers = modifier_param(held);
    match phase {
        Phase::Repeat if flags.has(EVENT_TYPES) => format!("{modifiers}:2"),
        Phase::Release => format!("{modifiers}:3"),
        _ if held != 0 => modifiers.to_string(),
        _ => String::new(),
    }
}

fn text_field(key: &Key, flags: Flags) -> String {
    if !flags.has(WITH_TEXT) || key.phase == Phase::Release {
        return String::new();
    }
    key.typed().unwrap_or_default().chars().map(decimal).collect::<Vec<_>>().join(":")
}
