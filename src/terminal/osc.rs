//! OSC strings: titles, links, colours, the clipboard, notifications and status reports.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;

use super::{BACKGROUND, CURSOR, Effect, FOREGROUND, Rgb, Terminal, grid};
use crate::base::text::{is_unsafe, printable};

const MAX_TITLE_CHARS: usize = 256;
pub(super) const MAX_LINK_BYTES: usize = 2083;
const PALETTE_SIZE: usize = 256;
/// What a program that asks is told that it may report.
const STATUS_SUPPORT: &str =
    "states=idle,working,done,blocked,error:kinds=permission,question,auth";

/// The numbers that the strings begin with.
mod code {
    pub const ICON_AND_TITLE: u16 = 0;
    pub const TITLE: u16 = 2;
    pub const PALETTE: u16 = 4;
    pub const LINK: u16 = 8;
    pub const NOTIFY: u16 = 9;
    pub const FOREGROUND: u16 = 10;
    pub const CURSOR: u16 = 12;
    pub const CLIPBOARD: u16 = 52;
    pub const KITTY_NOTIFY: u16 = 99;
    pub const RESET_PALETTE: u16 = 104;
    pub const RESET_FOREGROUND: u16 = 110;
    pub const RESET_BACKGROUND: u16 = 111;
    pub const RESET_CURSOR: u16 = 112;
    pub const SHELL_MARK: u16 = 133;
    pub const RXVT_EXTENSION: u16 = 777;
    pub const PROGRAM_STATUS: u16 = 7501;
}

impl Terminal {
    /// `bell` says that the string ended in BEL. A reply ends as its query did.
    pub(super) fn osc(&mut self, body: &[u8], bell: bool) {
        let body = String::from_utf8_lossy(body);
        let (number, rest) = body.split_once(';').unwrap_or((&body, ""));
        let end = if bell { "\x07" } else { "\x1b\\" };
        let Ok(number) = number.parse::<u16>() else { return };
        match number {
            code::ICON_AND_TITLE | code::TITLE => {
                self.state.title = printable(rest, MAX_TITLE_CHARS)
            }
            code::PALETTE => self.palette_colors(rest, end),
            code::LINK => self.set_link(rest),
            code::NOTIFY if !is_conemu_command(rest) => self.notify(rest),
            code::FOREGROUND..=code::CURSOR => self.default_colors(number, rest, end),
            code::CLIPBOARD => self.write_clipboard(rest),
            code::KITTY_NOTIFY => self.kitty_notification(rest),
            code::RESET_PALETTE => self.reset_palette(rest),
            code::RESET_FOREGROUND => self.reset_color(FOREGROUND),
            code::RESET_BACKGROUND => self.reset_color(BACKGROUND),
            code::RESET_CURSOR => self.reset_color(CURSOR),
            // A shell's prompt: the program that reported has ended.
            code::SHELL_MARK if rest.starts_with('A') => self.clear_status(),
            code::RXVT_EXTENSION => {
                if let Some(title_and_text) = rest.strip_prefix("notify;") {
                    self.notify(&title_and_text.replacen(';', ": ", 1));
                }
            }
            code::PROGRAM_STATUS if rest == "?" => {
                self.reply(format!("\x1b]{number};?:{STATUS_SUPPORT}{end}"));
            }
            code::PROGRAM_STATUS => self.state.status.update(rest),
            _ => {}
        }
    }

    /// `parameters;uri`. An empty URI ends the link.
    fn set_link(&mut self, text: &str) {
        let uri = text.split_once(';').map_or("", |(_, uri)| uri);
        let is_usable = (1..=MAX_LINK_BYTES).contains(&uri.len()) && !uri.contains(is_unsafe);
        let link = is_usable.then(|| grid::hyperlink(uri));
        self.term.grid_mut().cursor.template.set_hyperlink(link);
    }

    pub(super) fn notify(&mut self, message: &str) {
        self.effects.push(Effect::Notify(printable(message, MAX_TITLE_CHARS)));
    }

    /// `selection;base64`. A query, `?`, is not base64, so the clipboard is never revealed.
    fn write_clipboard(&mut self, text: &str) {
        if let Some((_, data)) = text.split_once(';')
            && let Ok(content) = BASE64.decode(data)
        {
            self.effects.push(Effect::Clipboard(content));
        }
    }

    /// Pairs of `index;colour`.
    fn palette_colors(&mut self, text: &str, end: &str) {
        let mut parts = text.split(';').take(2 * PALETTE_SIZE);
        while let Some(Ok(index)) = parts.next().map(str::parse::<u8>)
            && let Some(spec) = parts.next()
        {
            self.set_or_report_color(
                index.into(),
                spec,
                &format!("{};{index}", code::PALETTE),
                end,
            );
        }
    }

    /// The foreground, the background and the cursor, in this order, from the one numbered `first`.
    fn default_colors(&mut self, first: u16, text: &str, end: &str) {
        for (number, spec) in (first..=code::CURSOR).zip(text.split(';')) {
            let slot = FOREGROUND + number - code::FOREGROUND;
            self.set_or_report_color(slot, spec, &number.to_string(), end);
        }
    }

    /// `name` is how a reply names the slot.
    fn set_or_report_color(&mut self, slot: u16, spec: &str, name: &str, end: &str) {
        if spec == "?" {
            let own = self.state.overrides.get(&slot).copied();
            let color = own.unwrap_or(self.state.terminal_colors.get(slot));
            self.reply(format!("\x1b]{name};{}{end}", color.x11()));
        } else if let Some(color) = Rgb::parse(spec) {
            self.state.overrides.insert(slot, color);
        }
    }

    /// With no indices, all of it.
    pub(super) fn reset_palette(&mut self, indices: &str) {
        if indices.is_empty() {
            self.state.overrides.retain(|&slot, _| slot >= FOREGROUND);
        }
        for index in indices.split(';').flat_map(str::parse::<u8>) {
            self.reset_color(index.into());
        }
    }

    fn reset_color(&mut self, slot: u16) {
        self.state.overrides.remove(&slot);
    }
}

/// With a number first, OSC 9 is one of ConEmu's commands, such as progress.
fn is_conemu_command(text: &str) -> bool {
    text.split(';').next().is_some_and(|first| first.parse::<u8>().is_ok())
}
