//! The inside of the `agents` binary. This library is internal and may change in any release.

// `json!` goes one level deeper for each field, and a session has many.
#![recursion_limit = "256"]

pub mod agent;
pub mod api;
pub mod base;
pub mod chat;
pub mod cli;
pub mod config;
pub mod conversation;
pub mod engine;
pub mod keeper;
pub mod mcp;
pub mod platform;
pub mod repo;
pub mod sandbox;
pub mod server;
pub mod team;
pub mod terminal;
pub mod ui;
pub mod web;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Holds the session's id in every process of a session.
pub const SESSION_VARIABLE: &str = "AGENTS_SESSION_ID";
