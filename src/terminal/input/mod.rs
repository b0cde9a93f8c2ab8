//! What a user does, apart from how any terminal spells it. [`Decoder`] reads it from the user's
//! terminal, and [`encode`] writes it as a program has asked.

mod decode;
mod encode;
mod key;
mod kitty;
mod layouts;
mod mouse;
mod parse;

pub use decode::{Decoder, Event, Reply};
pub use encode::encode;
pub use key::{Key, Phase, code, mods};
pub use mouse::{Mouse, MouseAction};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Key(Key),
    Mouse(Mouse),
    Paste(Vec<u8>),
    Focus(bool),
}

/// A larger paste is refused whole.
pub const MAX_PASTE: usize = 64 << 20;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
