//! The `[[host]]`s as one list. They are reached in the background, so `ssh` may ask nothing.

mod last_seen;
mod retry;

use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use crate::api::{self, Connection, ServerInfo, Session};
use crate::config::{Host, Paths};
pub use last_seen::LastSeen;
pub use retry::Retry;

/// For `ssh` to connect, and for the login's files to run.
pub const LOGIN_TIMEOUT: Duration = Duration::from_secs(25);
/// The largest message that a host may send.
const MAX_MESSAGE: usize = 64 << 20;

/// `None` if no server runs there and `start` is false.
pub async fn open(host: &Host, start: bool) -> Result<Option<Connection>> {
    let opened = in_time(host, Connection::to_joined_host(host, start)).await?;
    Ok(opened.map(|Connection { client, caller }| Connection {
        client: client.max_decoding_message_size(MAX_MESSAGE),
        caller,
    }))
}

/// Gives up on a host that takes a connection, and then says nothing.
pub async fn in_time<T>(host: &Host, work: impl Future<Output = Result<T>>) -> Result<T> {
    let seconds = LOGIN_TIMEOUT.as_secs();
    let outcome = tokio::time::timeout(LOGIN_TIMEOUT, work).await;
    outcome.map_err(|_| anyhow!("{} gave no answer within {seconds} s", host.ssh))?
}

impl ServerInfo {
    /// A config that several machines share names each of them, and so this one too.
    pub fn is_same_server(&self, other: &ServerInfo) -> bool {
        (self.pid, self.keeper_pid, &self.socket) == (other.pid, other.keeper_pid, &other.socket)
    }
}

/// One host's sessions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub host: String,
    /// The user's home there.
    pub home: String,
    pub sessions: Vec<Session>,
    /// Why it cannot be reached. The sessions are then those that were last seen.
    pub outage: Option<String>,
    pub server: ServerInfo,
}

impl Listing {
    /// Asks the host, and starts its server if none runs.
    pub async fn of(host: &Host, paths: &Paths) -> Listing {
        let asked = async {
            let mut connection = open(host, true).await?.context("its server does not start")?;
            Listing::read(host, &mut connection).await
        };
        match in_time(host, asked).await {
            Ok(listing) => listing,
            Err(error) => Listing::unreachable(host, paths, format!("{error:#}")),
        }
    }

    pub async fn read(host: &Host, connection: &mut Connection) -> Result<Listing> {
        let explain = |status| anyhow!(api::explain_failure(&status));
        let client = &mut connection.client;
        let server = client.get_server(api::Empty {}).await.map_err(explain)?.into_inner();
        let list = client.list_sessions(api::ListRequest::default()).await.map_err(explain)?;
        Ok(Listing {
            host: host.name.clone(),
            home: connection.caller.var("HOME").unwrap_or_default().into(),
            sessions: list.into_inner().sessions,
            outage: None,
            server,
        })
    }

    /// Blocks.
    pub fn unreachable(host: &Host, paths: &Paths, cause: String) -> Listing {
        let seen = LastSeen::load(host, paths);
        Listing {
            host: host.name.clone(),
            sessions: seen.sessions(),
            home: seen.home,
            outage: Some(cause),
            ..Listing::default()
        }
    }

    /// Notes its sessions for a time when the host cannot be reached. Blocks.
    pub fn remember(&self, host: &Host, paths: &Paths) -> Result<()> {
        if self.outage.is_some() {
            return Ok(());
        }
        let mut seen = LastSeen::empty(host, &self.home);
        for session in &self.sessions {
            seen.insert(session);
        }
        seen.save(host, paths)
    }
}
