//! Spells input as a terminal would for a program in the given modes.

use super::key::{letter_of, tilde_number_of};
use super::{Input, Key, Mouse, PASTE_END, PASTE_START, Phase, code, kitty, mods};
use crate::terminal::sequence::{DEL, ESC};
use crate::terminal::{Modes, MouseMode, Terminal};

const ARROWS_PER_NOTCH: usize = 3;
/// Ctrl keeps these bits of a letter.
const CONTROL_BITS: u8 = 0x1f;

pub fn encode(input: &Input, terminal: &Terminal, out: &mut Vec<u8>) {
    let modes = terminal.modes();
    match input {
        Input::Key(key) => encode_key(key, modes, out),
        Input::Mouse(mouse) if modes.mouse != MouseMode::Off => mouse.report(terminal, out),
        Input::Mouse(mouse) if terminal.on_alternate_screen() && modes.alternate_scroll => {
            wheel_as_arrows(mouse, modes, out);
        }
        Input::Paste(bytes) if modes.bracketed_paste => bracket_paste(bytes, out),
        Input::Paste(bytes) => out.extend(bytes),
        Input::Focus(true) if modes.focus_reports => out.extend(b"\x1b[I"),
        Input::Focus(false) if modes.focus_reports => out.extend(b"\x1b[O"),
        Input::Mouse(_) | Input::Focus(_) => {}
    }
}

/// A full-screen program that did not ask for the mouse, such as a pager, scrolls by arrow keys.
fn wheel_as_arrows(mouse: &Mouse, modes: &Modes, out: &mut Vec<u8>) {
    let Some(notch) = mouse.wheel() else { return };
    let arrow = Key::new(if notch < 0 { code::UP } else { code::DOWN }, 0);
    for _ in 0..ARROWS_PER_NOTCH {
        encode_key(&arrow, modes, out);
    }
}

fn bracket_paste(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend(PASTE_START);
    // Pasted text must not close the bracket and go on as keys.
    if memchr::memmem::find(bytes, PASTE_END).is_some() {
        out.extend(bytes.iter().filter(|&&byte| byte != ESC));
    } else {
        out.extend(bytes);
    }
    out.extend(PASTE_END);
}

fn encode_key(key: &Key, modes: &Modes, out: &mut Vec<u8>) {
    let flags = kitty::Flags(modes.kitty_flags());
    let spelling = if let Some(byte) = key.verbatim() {
        Some(format!("{}{byte}", alt_prefix(key)))
    } else if flags.change_keys() {
        kitty::spell(key, flags)
    } else if key.phase != Phase::Release {
        spell_legacy(&key.simplified(), modes)
    } else {
        None
    };
    out.extend(spelling.unwrap_or_default().bytes());
}

/// As xterm spells a key. `None` for one that it cannot.
fn spell_legacy(key: &Key, modes: &Modes) -> Option<String> {
    let modifiers = modifier_param(key.mods);
    if let Some(letter) = letter_of(key.code) {
        let is_function_key = letter >= 'P';
        return Some(match key.mods {
            0 if modes.app_cursor || is_function_key => format!("\x1bO{letter}"),
            0 => format!("\x1b[{letter}"),
            _ => format!("\x1b[1;{modifiers}{letter}"),
        });
    }
    if let Some(number) = tilde_number_of(key.code) {
        return Some(match key.mods {
            0 => format!("\x1b[{number}~"),
            _ => format!("\x1b[{number};{modifiers}~"),
        });
    }
    if key.code == code::TAB && key.mods == mods::SHIFT {
        return Some("\x1b[Z".into());
    }
    key.typed().or_else(|| spell_chord(key, modes.modify_other_keys))
}

/// A key that types nothing: a character with Ctrl or Alt, or Enter and its like.
fn spell_chord(key: &Key, modify_other_keys: u8) -> Option<String> {
    if !key.is_character() && !key.code.is_ascii() {
        return None;
    }
    let has_ctrl = key.mods & mods::CTRL != 0;
    let control = control_byte(key).filter(|_| has_ctrl);
    let has_old_spelling =
        key.mods & !mods::ALT == 0 || (key.is_character() && (!has_ctrl || control.is_some()));
    let needs_sequence = match modify_other_keys {
        1 => !has_old_spelling,
        2 => key.mods != 0,
        _ => false,
    };
    if needs_sequence {
        return Some(format!(
            "\x1b[27;{};{}~",
            modifier_param(key.mods),
            u32::from(key.character())
        ));
    }
    if key.mods & mods::SUPER != 0 {
        return None;
    }
    Some(format!("{}{}", alt_prefix(key), control.map_or(key.character(), char::from)))
}

fn alt_prefix(key: &Key) -> &'static str {
    if key.mods & mods::ALT != 0 { "\x1b" } else { "" }
}

/// Sequences give modifiers as their bits plus one.
pub(super) fn modifier_param(held: u8) -> u16 {
    u16::from(held) + 1
}

/// The byte that Ctrl with this key has always sent. On a non-Latin layout the key's place decides.
fn control_byte(key: &Key) -> Option<u8> {
    let c = key.placed().base.filter(|_| !key.code.is_ascii()).unwrap_or(key.character());
    Some(match c {
        'a'..='z' | '@'..='_' => c as u8 & CONTROL_BITS,
        ' ' | '2' => 0,
        '3'..='7' => c as u8 - b'3' + ESC,
        '/' | '-' => b'_' & CONTROL_BITS,
        '~' => b'^' & CONTROL_BITS,
        '8' | '?' => DEL,
        code::BACKSPACE => b'h' & CONTROL_BITS,
        _ => return None,
    })
}
