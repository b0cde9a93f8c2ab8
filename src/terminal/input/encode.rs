//! Spells input as a terminal would for a program in the given modes.

use std::io::Write;

use super::key::{LETTER_KEYS, TILDE_KEYS};
use super::{
    Input, Key, MOUSE_MODS, Mouse, MouseAction, PASTE_END, PASTE_START, Phase, code, mods,
};
use crate::terminal::{Modes, MouseFormat, MouseMode, Terminal};

const DISAMBIGUATE: u8 = 1;
const EVENT_TYPES: u8 = 2;
const ALTERNATE_KEYS: u8 = 4;
const ALL_KEYS: u8 = 8;
const WITH_TEXT: u8 = 16;

pub fn encode(input: &Input, terminal: &Terminal, out: &mut Vec<u8>) {
    let modes = terminal.modes();
    match input {
        Input::Key(key) => press(key, modes, out),
        Input::Mouse(mouse) if modes.mouse != MouseMode::Off => report_mouse(mouse, terminal, out),
        Input::Mouse(mouse) => {
            // A full-screen program that did not ask for the mouse, such as a pager, scrolls by arrow keys.
            if let Some(notch) =
                mouse.wheel().filter(|_| terminal.on_alternate_screen() && modes.alternate_scroll)
            {
                (0..3).for_each(|_| {
                    press(&Key::new(if notch < 0 { code::UP } else { code::DOWN }, 0), modes, out)
                });
            }
        }
        Input::Paste(bytes) if modes.bracketed_paste => {
            // Pasted text must not close the bracket and go on as keys.
            let closes = memchr::memmem::find(bytes, PASTE_END).is_some();
            out.extend(PASTE_START);
            out.extend(bytes.iter().filter(|&&byte| !closes || byte != 0x1b));
            out.extend(PASTE_END);
        }
        Input::Paste(bytes) => out.extend(bytes),
        Input::Focus(gained) if modes.focus_reports => {
            out.extend(if *gained { b"\x1b[I" } else { b"\x1b[O" })
        }
        Input::Focus(_) => {}
    }
}

fn press(key: &Key, modes: &Modes, out: &mut Vec<u8>) {
    let flags = modes.kitty_flags();
    if flags & (DISAMBIGUATE | EVENT_TYPES | ALL_KEYS) != 0 {
        kitty(key, flags, out);
    } else if key.phase != Phase::Release {
        legacy(&key.simplified(), modes, out);
    }
}

fn kitty(key: &Key, flags: u8, out: &mut Vec<u8>) {
    let mut held = key.mods & !mods::LOCKS;
    let released = key.phase == Phase::Release;
    if released && flags & EVENT_TYPES == 0 {
        return;
    }
    if flags & ALL_KEYS == 0 {
        let bare_control =
            held == 0 && matches!(key.code, code::ENTER | code::TAB | code::BACKSPACE);
        let typed =
            Some(key).filter(|key| key.is_character() || !key.text.is_empty()).and_then(Key::typed);
        match typed {
            _ if key.is_modifier() || (bare_control && released) => return,
            _ if bare_control => return out.push(key.code as u8),
            Some(text) if !released => return out.extend(text.as_bytes()),
            _ => {}
        }
    } else {
        held = key.mods;
    }
    if key.code == code::TEXT && flags & WITH_TEXT == 0 {
        return out.extend(key.text.as_bytes());
    }

    // F3 is sent with a tilde, since `CSI R` is also a cursor report.
    let letter = LETTER_KEYS
        .iter()
        .find(|(letter, code)| *code == key.code && *letter != b'R')
        .map(|(letter, _)| (1, *letter));
    let tilde =
        TILDE_KEYS.iter().find(|(_, code)| *code == key.code).map(|(number, _)| (*number, b'~'));
    let (number, end) = letter.or(tilde).unwrap_or((key.code.into(), b'u'));
    let decimal = |c: Option<char>| c.map(|c| u32::from(c).to_string()).unwrap_or_default();
    let mut fields = [number.to_string(), String::new(), String::new()];
    if flags & ALTERNATE_KEYS != 0 && end == b'u' {
        let alternates = format!(
            ":{}:{}",
            decimal(key.shifted.filter(|_| held & mods::SHIFT != 0)),
            decimal(key.base)
        );
        fields[0] += alternates.trim_end_matches(':');
    }
    fields[1] = match key.phase {
        Phase::Repeat if flags & EVENT_TYPES != 0 => format!("{}:2", u16::from(held) + 1),
        Phase::Release => format!("{}:3", u16::from(held) + 1),
        _ if held != 0 => (u16::from(held) + 1).to_string(),
        _ => String::new(),
    };
    if flags & WITH_TEXT != 0 && !released {
        fields[2] = key
            .typed()
            .unwrap_or_default()
            .chars()
            .map(|c| decimal(Some(c)))
            .collect::<Vec<_>>()
            .join(":");
    }
    let params = fields.join(";");
    let params = params.trim_end_matches(';');
    _ = write!(
        out,
        "\x1b[{}{}",
        if params == "1" && letter.is_some() { "" } else { params },
        char::from(end)
    );
}

fn legacy(key: &Key, modes: &Modes, out: &mut Vec<u8>) {
    let (held, param) = (key.mods, u16::from(key.mods) + 1);
    if let Some(&(letter, _)) = LETTER_KEYS.iter().find(|(_, code)| *code == key.code) {
        let letter = char::from(letter);
        _ = match held {
            0 if modes.app_cursor || letter >= 'P' => write!(out, "\x1bO{letter}"),
            0 => write!(out, "\x1b[{letter}"),
            _ => write!(out, "\x1b[1;{param}{letter}"),
        };
    } else if let Some((number, _)) = TILDE_KEYS.iter().find(|(_, code)| *code == key.code) {
        _ = if held == 0 {
            write!(out, "\x1b[{number}~")
        } else {
            write!(out, "\x1b[{number};{param}~")
        };
    } else if key.code == code::TAB && held == mods::SHIFT {
        out.extend(b"\x1b[Z");
    } else if let Some(text) = key.typed() {
        out.extend(text.as_bytes());
    } else if key.is_character() || key.code.is_ascii() {
        let control = control_byte(key).filter(|_| held & mods::CTRL != 0);
        let expressible = held & !mods::ALT == 0
            || (key.is_character() && (held & mods::CTRL == 0 || control.is_some()));
        if held != 0
            && (modes.modify_other_keys == 2 || (modes.modify_other_keys == 1 && !expressible))
        {
            _ = write!(out, "\x1b[27;{param};{}~", u32::from(key.character()));
        } else if held & mods::SUPER == 0 {
            out.extend((held & mods::ALT != 0).then_some(0x1b));
            _ = write!(out, "{}", control.map_or(key.character(), char::from));
        }
    }
}

/// The byte that Ctrl with this key has always sent. On a non-Latin layout the key's place decides.
fn control_byte(key: &Key) -> Option<u8> {
    let c = key.base.filter(|_| !key.code.is_ascii()).unwrap_or(key.character());
    Some(match c {
        'a'..='z' | '@'..='_' => c as u8 & 0x1f,
        ' ' | '2' => 0,
        '3'..='7' => c as u8 - b'3' + 0x1b,
        '/' | '-' => 0x1f,
        '~' => 0x1e,
        '8' | '?' => 0x7f,
        code::BACKSPACE => 0x08,
        _ => return None,
    })
}

fn report_mouse(mouse: &Mouse, terminal: &Terminal, out: &mut Vec<u8>) {
    let modes = terminal.modes();
    let needed = match mouse.action {
        MouseAction::Press => MouseMode::Presses,
        MouseAction::Release => MouseMode::Clicks,
        MouseAction::Move if mouse.button != Mouse::NONE => MouseMode::Drags,
        MouseAction::Move => MouseMode::Motion,
    };
    if modes.mouse < needed {
        return;
    }
    let released = mouse.action == MouseAction::Release;
    let sgr = matches!(modes.mouse_format, MouseFormat::Sgr | MouseFormat::SgrPixels);
    let held = MOUSE_MODS
        .iter()
        .filter(|(bit, _)| mouse.mods & bit != 0 && modes.mouse != MouseMode::Presses);
    let button = u32::from(if released && !sgr { Mouse::NONE } else { mouse.button })
        + held.map(|(_, place)| u32::from(*place)).sum::<u32>()
        + if mouse.action == MouseAction::Move { 32 } else { 0 };
    let size = terminal.size();
    let (mut x, mut y) =
        (u32::from(mouse.col.min(size.cols - 1)) + 1, u32::from(mouse.row.min(size.rows - 1)) + 1);
    if modes.mouse_format == MouseFormat::SgrPixels {
        let (width, height) = terminal.terminal_colors().cell_size();
        let middle = |cell: u32, pixels: u16| cell * u32::from(pixels) - u32::from(pixels) / 2;
        (x, y) = (middle(x, width), middle(y, height));
    }
    let values = [button + 32, x + 32, y + 32];
    _ = match modes.mouse_format {
        MouseFormat::Sgr | MouseFormat::SgrPixels => {
            write!(out, "\x1b[<{button};{x};{y}{}", if released { 'm' } else { 'M' })
        }
        MouseFormat::Urxvt => write!(out, "\x1b[{};{x};{y}M", button + 32),
        MouseFormat::Utf8 => write!(
            out,
            "\x1b[M{}",
            values.into_iter().filter_map(char::from_u32).collect::<String>()
        ),
        MouseFormat::Bytes if values.iter().all(|&value| value < 256) => {
            out.write_all(&[b"\x1b[M", &values.map(|value| value as u8)[..]].concat())
        }
        MouseFormat::Bytes => Ok(()),
    };
}
