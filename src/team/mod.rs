//! Our files under `.agents/` in a repository: their formats and rules.

pub mod handoff;
