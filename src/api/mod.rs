//! The one API between clients and the server: its generated types, and the way to a server.

mod caller;
mod chat;
mod checks;
mod connect;
mod convert;
pub mod direct;
mod errors;
mod handoffs;
mod holders;
pub mod hosts;
pub mod json;
mod launch;
mod local;
mod login;
mod matches;
pub mod operations;
mod queue;
mod review;
mod session;
mod ssh;
mod streams;
mod team_files;
mod tickets;
pub mod tool_schemas;
mod usage;
mod web;

pub use connect::{Client, Connection, Target, as_agent, client_at, from_chat, with_token};
pub use convert::apply_frame;
pub use errors::{
    detail_of, explain_failure, is_link_failure, was_declined_by_leaving_server, with_detail,
};
pub use generated::*;
pub use holders::{held_ticket, remove_session};
pub use launch::{create_session, require_later_fields, require_launch_options};
pub use session::age;
pub use ssh::bridge;
pub use streams::{read_rows, rest_of_turn, whole_turn};
pub use usage::{AT_API_PRICES, dollars};

mod generated {
    tonic::include_proto!("agents.v1");
}

/// For reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
/// Marks a call as an agent's. It holds the agent's session, or its folder if it runs in none.
pub const AGENT_HEADER: &str = "agents-caller-bin";
/// On the chat gateway's socket, it holds the [`ChatSender`] that a call is made for.
pub const CHAT_HEADER: &str = "agents-chat-bin";
/// On the web gateway's socket, it holds the token of the device or link that a call is made for.
pub const TOKEN_HEADER: &str = "agents-token-bin";

/// The largest request: a paste of the largest size, with room to spare.
pub const MAX_MESSAGE: usize = crate::terminal::input::MAX_PASTE + (1 << 20);
