//! One grant: what it gives, as `access.json` has it, and how it is being used.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::base::clock;
use crate::base::ids::{GrantId, SessionId};
use crate::base::rate::RateLimit;
use crate::engine::{Error, Result};

/// All who hold one grant may make this many calls at once, and then one for each interval.
const BURST: u32 = 400;
const CALL_INTERVAL: Duration = Duration::from_millis(10);
/// The same for a link's calls that change something, each of which takes room in the event log.
const DEED_BURST: u32 = 30;
const DEED_INTERVAL: Duration = Duration::from_secs(5);
const MAX_CONNECTIONS: u32 = 64;
/// Timers stand still while a laptop sleeps, so the clock is read again this often.
const CLOCK_CHECK: Duration = Duration::from_secs(5);

/// What a link allows. Each includes the one before.
#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::EnumString, strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Observe,
    Interact,
    Manage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Scope {
    Device,
    Link { session: SessionId, level: Level },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub id: GrantId,
    /// Of the device, or of whom the link is for. It may be empty.
    pub name: String,
    #[serde(flatten)]
    pub scope: Scope,
    pub created: i64,
    /// A device has one only until it is paired.
    pub expires: Option<i64>,
    pub last_used: Option<i64>,
    /// The hash of the secret in its link, while that can be traded for a token.
    pub(super) code: Option<String>,
    /// The hash of the secret that its calls carry.
    pub(super) token: Option<String>,
}

impl Grant {
    pub fn kind(&self) -> &'static str {
        match self.scope {
            Scope::Device => "device",
            Scope::Link { .. } => "link",
        }
    }

    /// How the event log names it.
    pub fn label(&self) -> String {
        format!("{}:{} {}", self.kind(), self.id, self.name).trim_end().into()
    }

    /// How the cockpit names it.
    pub fn title(&self) -> String {
        if self.name.is_empty() {
            format!("{} {}", self.kind(), self.id)
        } else {
            self.name.clone()
        }
    }

    pub fn session(&self) -> Option<&SessionId> {
        match &self.scope {
            Scope::Device => None,
            Scope::Link { session, .. } => Some(session),
        }
    }

    /// Its link can be opened just once, and has not been yet.
    pub fn is_unclaimed(&self) -> bool {
        self.token.is_none()
    }

    pub(super) fn has_expired(&self) -> bool {
        self.expires.is_some_and(|end| end <= clock::now())
    }
}

#[derive(Debug)]
pub(super) struct Usage {
    pub revoked: CancellationToken,
    calls: Mutex<RateLimit>,
    deeds: Mutex<RateLimit>,
    connections: AtomicU32,
}

/// A grant with its present use.
#[derive(Clone, Debug)]
pub struct Pass {
    pub grant: Grant,
    pub(super) usage: Arc<Usage>,
}

/// Counts as one of a grant's connections for as long as it is kept.
pub struct Connected(Arc<Usage>);

impl Pass {
    pub(super) fn new(grant: Grant) -> Pass {
        let usage = Usage {
            revoked: CancellationToken::new(),
            calls: Mutex::new(RateLimit::new(BURST, CALL_INTERVAL)),
            deeds: Mutex::new(RateLimit::new(DEED_BURST, DEED_INTERVAL)),
            connections: AtomicU32::new(0),
        };
        Pass { grant, usage: Arc::new(usage) }
    }

    pub fn is_in_force(&self) -> bool {
        !self.usage.revoked.is_cancelled() && !self.grant.has_expired()
    }

    /// Returns once it is revoked or has expired.
    pub async fn ended(&self) {
        let Some(end) = self.grant.expires else { return self.usage.revoked.cancelled().await };
        while self.is_in_force() {
            let left = Duration::from_millis((end - clock::now()).max(0) as u64);
            self.usage.revoked.run_until_cancelled(tokio::time::sleep(left.min(CLOCK_CHECK))).await;
        }
    }

    pub(super) fn count_call(&self) -> Result<()> {
        count(&self.usage.calls)
    }

    pub fn count_deed(&self) -> Result<()> {
        if self.grant.scope == Scope::Device { Ok(()) } else { count(&self.usage.deeds) }
    }

    pub fn connections(&self) -> u32 {
        self.usage.connections.load(Ordering::Relaxed)
    }

    pub fn connect(&self) -> Result<Connected> {
        let connected = Connected(self.usage.clone());
        if self.usage.connections.fetch_add(1, Ordering::Relaxed) >= MAX_CONNECTIONS {
            let kind = self.grant.kind();
            return Err(Error::Limit(format!(
                "a {kind} has at most {MAX_CONNECTIONS} connections"
            )));
        }
        Ok(connected)
    }
}

impl Drop for Connected {
    fn drop(&mut self) {
        self.0.connections.fetch_sub(1, Ordering::Relaxed);
    }
}

fn count(limit: &Mutex<RateLimit>) -> Result<()> {
    let is_allowed = limit.lock().allows(Instant::now());
    is_allowed.then_some(()).ok_or_else(|| Error::Limit("too many calls; wait a moment".into()))
}
