//! String sequences: titles, links, colours, the clipboard, notifications and status reports.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;

use super::{CURSOR, Effect, FOREGROUND, Rgb, Style, Terminal, grid, sgr};
use crate::base::text::{is_unsafe, printable};

const MAX_TITLE: usize = 256;
const MAX_LINK: usize = 2083;

impl Terminal {
    pub(super) fn osc(&mut self, body: &[u8], bell: bool) {
        let body = String::from_utf8_lossy(body);
        let (code, rest) = body.split_once(';').unwrap_or((&body, ""));
        let end = if bell { "\x07" } else { "\x1b\\" };
        let Ok(code) = code.parse::<u16>() else { return };
        match code {
            0 | 2 => self.state.title = printable(rest, MAX_TITLE),
            4 => {
                let mut parts = rest.split(';').take(512);
                while let (Some(Ok(index)), Some(spec)) = (parts.next().map(str::parse::<u8>), parts.next()) {
                    self.color(index.into(), spec, &format!("4;{index}"), end);
                }
            }
            8 => {
                let uri = rest.split_once(';').map_or("", |(_, uri)| uri);
                let usable = (1..=MAX_LINK).contains(&uri.len()) && !uri.contains(is_unsafe);
                self.term.grid_mut().cursor.template.set_hyperlink(usable.then(|| grid::hyperlink(uri)));
            }
            // With a number first, OSC 9 is one of ConEmu's commands, such as progress.
            9 if rest.split(';').next().is_some_and(|first| first.parse::<u8>().is_err()) => self.notify(rest),
            10..=12 => {
                for (code, spec) in (code..=12).zip(rest.split(';')) {
                    self.color(FOREGROUND + code - 10, spec, &code.to_string(), end);
                }
            }
            // A query, `?`, is not base64, so the clipboard is never revealed.
            52 => self
                .effects
                .extend(rest.split_once(';').and_then(|(_, data)| BASE64.decode(data).ok()).map(Effect::Clipboard)),
            104 if rest.is_empty() => self.state.overrides.retain(|&slot, _| slot >= FOREGROUND),
            104 => rest
                .split(';')
                .flat_map(str::parse::<u8>)
                .for_each(|index| _ = self.state.overrides.remove(&index.into())),
            110..=112 => _ = self.state.overrides.remove(&(CURSOR - (112 - code))),
            // A shell's prompt: the program that reported has ended.
            133 if rest.starts_with('A') => self.clear_status(),
            777 => {
                if let Some(message) = rest.strip_prefix("notify;") {
                    self.notify(&message.replacen(';', ": ", 1));
                }
            }
            7501 if rest == "?" => self.reply(format!(
                "\x1b]7501;?:states=idle,working,done,blocked,error:kinds=permission,question,auth{end}"
            )),
            7501 => self.state.status.update(rest),
            _ => {}
        }
    }

    fn notify(&mut self, message: &str) {
        self.effects.push(Effect::Notify(printable(message, MAX_TITLE)));
    }

    fn color(&mut self, slot: u16, spec: &str, name: &str, end: &str) {
        if spec == "?" {
            let color = self
                .state
                .overrides
                .get(&slot)
                .copied()
                .unwrap_or(self.state.terminal_colors.get(slot));
            self.reply(format!("\x1b]{name};{}{end}", color.x11()));
        } else if let Some(color) = Rgb::parse(spec) {
            self.state.overrides.insert(slot, color);
        }
    }

    /// Answers DECRQSS and XTGETTCAP, by which programs learn of true colour and curly underlines.
    pub(super) fn dcs(&mut self, body: &[u8]) {
        if let Some(setting) = body.strip_prefix(b"$q") {
            let value = match setting {
                b"m" => {
                    let mut codes = String::new();
                    let style = Style { link: None, ..grid::Screen::capture(&self.term).pen.style };
                    sgr::transition(&mut codes, &Style::default(), &style);
                    codes
                        .strip_prefix("\x1b[")
                        .map_or("1$r0m".into(), |codes| format!("1$r0;{codes}"))
                }
                b"r" => format!("1$r{};{}r", self.state.region.0 + 1, self.state.region.1),
                b" q" => format!("1$r{} q", self.state.modes.cursor_shape),
                _ => "0$r".into(),
            };
            self.reply(format!("\x1bP{value}\x1b\\"));
        } else if let Some(names) = body.strip_prefix(b"+q") {
            let hex =
                |text: &str| text.bytes().map(|byte| format!("{byte:02X}")).collect::<String>();
            let known = [
                ("TN", "xterm-256color"),
                ("Co", "256"),
                ("colors", "256"),
                ("RGB", "8"),
                ("Tc", ""),
                ("Smulx", "\x1b[4:%p1%dm"),
                ("Ms", "\x1b]52;%p1%s;%p2%s\x07"),
            ];
            for asked in names.split(|&byte| byte == b';').take(64) {
                self.reply(
                    match known
                        .iter()
                        .find(|(name, _)| hex(name).as_bytes().eq_ignore_ascii_case(asked))
                    {
                        Some((name, "")) => format!("\x1bP1+r{}\x1b\\", hex(name)),
                        Some((name, value)) => {
                            format!("\x1bP1+r{}={}\x1b\\", hex(name), hex(value))
                        }
                        None => "\x1bP0+r\x1b\\".into(),
                    },
                );
            }
        }
    }
}
