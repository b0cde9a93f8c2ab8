//! Our files under `.agents/` in a repository: their formats and rules.
//!
//! Nothing here decides whose word counts. The engine chooses the [`Source`] that is read, and the
//! acceptances that it believes. All that touches a file blocks.

pub mod commit;
pub mod context;
pub mod distil;
pub mod files;
mod front_matter;
pub mod handoff;
pub mod ids;
pub mod knowledge;
pub mod persona;
pub mod rules;
pub mod runs;
mod settings;
pub mod setup;
mod snapshot;
mod source;
pub mod tickets;
pub mod trace;
pub mod wiki;

pub use snapshot::{Cache, Snapshot};
pub use source::Source;
