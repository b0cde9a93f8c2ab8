//! The adapters: each turns one service's events and calls into the core's.

mod discord;
mod http;
mod matrix;
mod program;
mod slack;
mod socket;
mod telegram;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::service::Service;
use crate::api::ChannelSettings;
use crate::config::chat::ServiceKind;
use http::Http;

/// A search for missed messages reads at most this many pages of one chat.
const MAX_PAGES: usize = 20;
/// A service that asks for a longer wait gets this one.
const MAX_WAIT_SECONDS: f64 = 24.0 * 3600.0;

pub fn open(settings: ChannelSettings) -> Result<Box<dyn Service>> {
    Ok(match settings.kind.parse().context("this gateway does not know its kind")? {
        ServiceKind::Telegram => Box::new(telegram::Telegram::new(settings)?),
        ServiceKind::Slack => Box::new(slack::Slack::new(settings)?),
        ServiceKind::Discord => Box::new(discord::Discord::new(settings)?),
        ServiceKind::Matrix => Box::new(matrix::Matrix::new(settings)?),
        ServiceKind::Command => Box::new(program::Program::new(settings)),
    })
}

/// Lenient reading of what a service has sent.
trait Json {
    /// A string, or a number's digits. Empty for anything else.
    fn text(&self) -> String;
    fn items(&self) -> &[Value];
}

impl Json for Value {
    fn text(&self) -> String {
        match self {
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            _ => String::new(),
        }
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }
}

/// The cursor of a service that delivers nothing while we are away, but keeps a history. Its times
/// are milliseconds by the service's clock.
#[derive(Clone, Serialize, Deserialize)]
struct Heard {
    /// What was written before the first connection was not meant for us.
    first: i64,
    latest: i64,
}

impl Heard {
    /// Messages can arrive out of order, and repeats do no harm.
    const OVERLAP_MILLIS: i64 = 60_000;

    fn from(now: i64) -> Heard {
        Heard { first: now, latest: now }
    }

    fn missed_after(&self) -> i64 {
        self.first.max(self.latest - Self::OVERLAP_MILLIS)
    }

    fn advance(&mut self, time: i64) {
        self.latest = self.latest.max(time);
    }
}
