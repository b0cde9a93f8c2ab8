//! A QR code as lines of text.

use qrcode::{Color, EcLevel, QrCode};

/// The light border, in modules. The standard asks for 4, and phones read a screen with less.
const BORDER: usize = 2;

/// Each character holds two modules, and its ink is the light ones. `None` if the text is too long.
pub fn lines(text: &str) -> Option<Vec<String>> {
    let code = QrCode::with_error_correction_level(text, EcLevel::L).ok()?;
    let inside = BORDER..BORDER + code.width();
    let is_light = |x: usize, y: usize| {
        !inside.contains(&x)
            || !inside.contains(&y)
            || code[(x - BORDER, y - BORDER)] == Color::Light
    };
    let pair = |x, y| match (is_light(x, y), is_light(x, y + 1)) {
        (true, true) => '█',
        (true, false) => '▀',
        (false, true) => '▄',
        (false, false) => ' ',
    };
    let width = inside.end + BORDER;
    Some((0..width).step_by(2).map(|y| (0..width).map(|x| pair(x, y)).collect()).collect())
}
