//! Conversations: reading each tool's, keeping them, and handing them to another agent or person.
//!
//! A *tool* is any program whose conversations we can read, whether we can launch it or not. A
//! [`Source`] is a folder of its transcripts, a [`readers::Reader`] understands their format, and
//! the [`store::Store`] keeps a copy of each in the one model of [`Conversation`].

pub mod brief;
mod database;
mod entry;
mod json;
pub mod judge;
mod lines;
mod model;
pub mod readers;
mod redact;
pub mod sfs;
mod source;
pub mod store;
pub mod usage;

pub use entry::{Entry, EntryKind};
pub use json::array_in;
pub use model::{Block, Conversation, Message, Meta, Role, timestamp};
use model::{IMAGE, SHELL_ESCAPE};
pub use source::{FilePattern, Listing, Source, ToolHome, TranscriptFile, files_of};
pub use usage::{Request, Usage, UsageByModel};
