//! Conversations: reading each tool's, keeping them, and handing them to another agent or person.

pub mod brief;
mod model;
pub mod readers;
mod redact;
pub mod sfs;
pub mod store;

pub use model::{Block, Conversation, Message, Meta, Role, Usage, timestamp};
