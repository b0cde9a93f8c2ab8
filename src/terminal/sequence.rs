//! Takes a control sequence (CSI) apart, and names the bytes and numbers that sequences use.

pub const BEL: u8 = 0x07;
/// Cancels a sequence, as [`SUB`] does.
pub const CAN: u8 = 0x18;
pub const SUB: u8 = 0x1a;
pub const ESC: u8 = 0x1b;
pub const DEL: u8 = 0x7f;

/// The numbers of the modes that `CSI h` sets.
pub mod ansi_mode {
    pub const INSERT: u16 = 4;
    pub const NEWLINE: u16 = 20;
}

/// The numbers of the modes that `CSI ? h` sets.
pub mod private_mode {
    pub const APP_CURSOR: u16 = 1;
    pub const COLUMNS_132: u16 = 3;
    pub const ORIGIN: u16 = 6;
    pub const AUTOWRAP: u16 = 7;
    pub const MOUSE_PRESSES: u16 = 9;
    pub const CURSOR_BLINKS: u16 = 12;
    pub const CURSOR_VISIBLE: u16 = 25;
    pub const ALTERNATE_SCREEN: u16 = 47;
    pub const APP_KEYPAD: u16 = 66;
    pub const MOUSE_CLICKS: u16 = 1000;
    pub const MOUSE_DRAGS: u16 = 1002;
    pub const MOUSE_MOTION: u16 = 1003;
    pub const FOCUS_REPORTS: u16 = 1004;
    pub const MOUSE_UTF8: u16 = 1005;
    pub const MOUSE_SGR: u16 = 1006;
    pub const ALTERNATE_SCROLL: u16 = 1007;
    pub const MOUSE_URXVT: u16 = 1015;
    pub const MOUSE_SGR_PIXELS: u16 = 1016;
    pub const ALTERNATE_SCREEN_CLEARED: u16 = 1047;
    pub const SAVED_CURSOR: u16 = 1048;
    pub const ALTERNATE_SCREEN_SAVED_CURSOR: u16 = 1049;
    pub const BRACKETED_PASTE: u16 = 2004;
    pub const SYNCHRONIZED_OUTPUT: u16 = 2026;
    pub const GRAPHEME_CLUSTERS: u16 = 2027;
    pub const THEME_REPORTS: u16 = 2031;

    pub fn is_alternate_screen(mode: u16) -> bool {
        matches!(mode, ALTERNATE_SCREEN | ALTERNATE_SCREEN_CLEARED | ALTERNATE_SCREEN_SAVED_CURSOR)
    }
}

/// The number by which `CSI > m` and `CSI ? m` mean xterm's modifyOtherKeys.
pub const MODIFY_OTHER_KEYS: u16 = 4;

/// `ESC [`, a marker, parameters, intermediates and an action, as in `ESC [ ? 25 $ p`.
pub struct Csi<'a> {
    /// One of `< = > ?`, or 0.
    pub marker: u8,
    params: &'a [u8],
    pub intermediates: &'a [u8],
    pub action: u8,
}

impl Csi<'_> {
    /// `bytes` are one whole sequence, as the framer gives it.
    pub fn parse(bytes: &[u8]) -> Csi<'_> {
        let action = bytes[bytes.len() - 1];
        let (marker, body) = match &bytes[2..bytes.len() - 1] {
            [marker @ b'<'..=b'?', rest @ ..] => (*marker, rest),
            body => (0, body),
        };
        let params_len = body.iter().take_while(|byte| matches!(byte, b'0'..=b';')).count();
        let (params, intermediates) = body.split_at(params_len);
        Csi { marker, params, intermediates, action }
    }

    /// An empty parameter is 0, and what follows a `:` in one is left out.
    pub fn params(&self) -> impl Iterator<Item = u16> {
        let append =
            |n: u16, digit: &u8| n.saturating_mul(10).saturating_add((digit - b'0').into());
        self.params
            .split(|&byte| byte == b';')
            .map(move |param| param.iter().take_while(|byte| byte.is_ascii_digit()).fold(0, append))
    }

    pub fn param(&self, index: usize) -> u16 {
        self.params().nth(index).unwrap_or(0)
    }

    /// A parameter for which both zero and nothing mean one.
    pub fn count(&self, index: usize) -> usize {
        self.param(index).max(1).into()
    }

    pub fn ends_frame(&self) -> bool {
        self.marker == b'?'
            && self.action == b'l'
            && self.params().any(|mode| mode == private_mode::SYNCHRONIZED_OUTPUT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sequence_comes_apart_and_a_huge_parameter_saturates() {
        let csi = Csi::parse(b"\x1b[?;4:3;99999$p");
        assert_eq!(csi.marker, b'?');
        assert_eq!(csi.params().collect::<Vec<_>>(), [0, 4, u16::MAX]);
        assert_eq!(csi.intermediates, b"$");
        assert_eq!(csi.action, b'p');
        assert_eq!([csi.count(0), csi.count(1), csi.count(9)], [1, 4, 1]);
    }
}
