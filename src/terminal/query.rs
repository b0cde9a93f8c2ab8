//! Answers what a program asks about its terminal.

use super::sequence::{Csi, MODIFY_OTHER_KEYS, private_mode};
use super::{Style, Terminal, grid, sgr};

/// A VT220 with colour and the clipboard.
const DEVICE_ATTRIBUTES: &str = "\x1b[?62;22;52c";
const SECONDARY_DEVICE_ATTRIBUTES: &str = "\x1b[>1;10;0c";

/// The parameters of `CSI n`.
const STATUS: u16 = 5;
const CURSOR_POSITION: u16 = 6;
const THEME: u16 = 996;

/// The parameters of `CSI t`.
const SIZE_IN_PIXELS: u16 = 14;
const CELL_IN_PIXELS: u16 = 16;
const SIZE_IN_CELLS: u16 = 18;

/// The terminfo capabilities that XTGETTCAP tells of. A flag has no value.
const CAPABILITIES: [(&str, &str); 7] = [
    ("TN", "xterm-256color"),
    ("Co", "256"),
    ("colors", "256"),
    ("RGB", "8"),
    ("Tc", ""),
    ("Smulx", "\x1b[4:%p1%dm"),
    ("Ms", "\x1b]52;%p1%s;%p2%s\x07"),
];
const MAX_CAPABILITIES_ASKED: usize = 64;

/// How a mode stands, with the numbers of DECRPM.
enum ModeReport {
    Unknown = 0,
    On = 1,
    Off = 2,
    AlwaysOn = 3,
}

impl From<Option<bool>> for ModeReport {
    fn from(value: Option<bool>) -> ModeReport {
        match value {
            None => ModeReport::Unknown,
            Some(true) => ModeReport::On,
            Some(false) => ModeReport::Off,
        }
    }
}

impl Terminal {
    /// Ignores a sequence that is no query.
    pub(super) fn answer(&mut self, csi: &Csi) {
        let size = self.state.size;
        let (cell_width, cell_height) = self.state.terminal_colors.cell_size();
        let modes = &self.state.modes;
        let reply = match (csi.marker, csi.intermediates, csi.action, csi.param(0)) {
            (0, b"", b'c', 0) => DEVICE_ATTRIBUTES.into(),
            (b'>', b"", b'c', 0) => SECONDARY_DEVICE_ATTRIBUTES.into(),
            (b'>', b"", b'q', 0) => format!("\x1bP>|agents({})\x1b\\", crate::VERSION),
            (0, b"", b'n', STATUS) => "\x1b[0n".into(),
            (0, b"", b'n', CURSOR_POSITION) => format!("\x1b[{}R", self.reported_position()),
            (b'?', b"", b'n', CURSOR_POSITION) => format!("\x1b[?{}R", self.reported_position()),
            (b'?', b"", b'n', THEME) => self.theme_report().into(),
            (b'?', b"", b'u', _) => format!("\x1b[?{}u", modes.kitty_flags()),
            (b'?', b"", b'm', MODIFY_OTHER_KEYS) => format!("\x1b[>4;{}m", modes.modify_other_keys),
            (0, b"", b't', SIZE_IN_PIXELS) => {
                let width = u32::from(cell_width) * u32::from(size.cols);
                let height = u32::from(cell_height) * u32::from(size.rows);
                format!("\x1b[4;{height};{width}t")
            }
            (0, b"", b't', CELL_IN_PIXELS) => format!("\x1b[6;{cell_height};{cell_width}t"),
            (0, b"", b't', SIZE_IN_CELLS) => format!("\x1b[8;{};{}t", size.rows, size.cols),
            (0, b"$", b'p', mode) => {
                format!("\x1b[{mode};{}$y", ModeReport::from(modes.ansi(mode)) as u8)
            }
            (b'?', b"$", b'p', mode) => {
                format!("\x1b[?{mode};{}$y", self.private_mode_report(mode) as u8)
            }
            _ => return,
        };
        self.reply(reply);
    }

    /// `row;column`, from 1, and in origin mode from the top of the scroll region.
    fn reported_position(&self) -> String {
        let (line, col) = self.position();
        let top = if self.state.modes.origin { self.state.region.0 } else { 0 };
        format!("{};{}", line.saturating_sub(top.into()) + 1, col + 1)
    }

    pub(super) fn theme_report(&self) -> &'static str {
        if self.state.terminal_colors.is_dark() { "\x1b[?997;1n" } else { "\x1b[?997;2n" }
    }

    fn private_mode_report(&mut self, mode: u16) -> ModeReport {
        match mode {
            private_mode::CURSOR_BLINKS | private_mode::SYNCHRONIZED_OUTPUT => ModeReport::Off,
            private_mode::GRAPHEME_CLUSTERS => ModeReport::AlwaysOn,
            _ if private_mode::is_alternate_screen(mode) => Some(self.on_alternate_screen()).into(),
            _ => self.state.modes.private(mode).into(),
        }
    }

    /// Answers DECRQSS and XTGETTCAP, by which programs learn of true colour and curly underlines.
    pub(super) fn dcs(&mut self, body: &[u8]) {
        if let Some(name) = body.strip_prefix(b"$q") {
            let reply = match self.setting(name) {
                Some(setting) => format!("\x1bP1$r{setting}\x1b\\"),
                None => "\x1bP0$r\x1b\\".into(),
            };
            self.reply(reply);
        } else if let Some(names) = body.strip_prefix(b"+q") {
            for name in names.split(|&byte| byte == b';').take(MAX_CAPABILITIES_ASKED) {
                self.reply(capability_reply(name));
            }
        }
    }

    /// The sequence, without its `ESC [`, that would make a setting as it is.
    fn setting(&self, name: &[u8]) -> Option<String> {
        match name {
            b"m" => {
                let style = Style { link: None, ..grid::Screen::capture(&self.term).pen.style };
                let mut sequence = String::new();
                sgr::transition(&mut sequence, &Style::default(), &style);
                let codes = sequence.strip_prefix("\x1b[");
                Some(codes.map_or("0m".into(), |codes| format!("0;{codes}")))
            }
            b"r" => Some(format!("{};{}r", self.state.region.0 + 1, self.state.region.1)),
            b" q" => Some(format!("{} q", self.state.modes.cursor_shape)),
            _ => None,
        }
    }
}

/// Names and values travel in hexadecimal.
fn capability_reply(asked: &[u8]) -> String {
    let hex = |text: &str| text.bytes().map(|byte| format!("{byte:02X}")).collect::<String>();
    match CAPABILITIES.iter().find(|(name, _)| hex(name).as_bytes().eq_ignore_ascii_case(asked)) {
        Some((name, "")) => format!("\x1bP1+r{}\x1b\\", hex(name)),
        Some((name, value)) => format!("\x1bP1+r{}={}\x1b\\", hex(name), hex(value)),
        None => "\x1bP0+r\x1b\\".into(),
    }
}
