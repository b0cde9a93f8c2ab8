//! Actions, the table that describes them, and the keymap that binds keys to them.

mod action;
mod file;
mod keymap;
mod table;

pub use action::{Action, Context};
pub use file::KeymapFile;
pub use keymap::{HINT_GAP, Hint, Keymap};
pub use table::{Entry, SECTIONS};
