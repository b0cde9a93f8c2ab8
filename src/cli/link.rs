//! A command's link to the server, which carries on when the server is replaced.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tonic::{Response, Status};

use crate::api::{self, Client, Connection, Target};

/// A link that fails this many times in a row, each time at once, is given up.
pub const MAX_QUICK_FAILURES: u32 = 100;
pub const RETRY_PAUSE: Duration = Duration::from_millis(20);
const QUICK_FAILURE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Link {
    pub target: Target,
    pub connection: Connection,
}

impl Link {
    /// Starts the server if none runs.
    pub async fn open(target: Target) -> Result<Link> {
        let connection = target.connect().await?;
        Ok(Link { target, connection })
    }

    /// For a call that must be made only once.
    pub fn client(&self) -> Client {
        self.connection.client.clone()
    }

    /// For a request's `caller` field.
    pub fn caller(&self) -> Option<api::Caller> {
        Some(self.connection.caller.clone())
    }

    /// Makes a call that does no harm twice, and makes it again if the server is replaced
    /// meanwhile.
    pub async fn insist<T>(
        &mut self,
        call: impl AsyncFn(&mut Client) -> Result<Response<T>, Status>,
    ) -> Result<T> {
        let mut quick_failures = 0;
        loop {
            let began = Instant::now();
            let outcome = call(&mut self.connection.client).await;
            let link_failed = outcome.as_ref().is_err_and(api::is_link_failure);
            if !link_failed || quick_failures >= MAX_QUICK_FAILURES {
                return Ok(outcome?.into_inner());
            }
            // A server that is leaving declines for as long as it waits for its operations.
            let is_declined = outcome.as_ref().is_err_and(api::was_declined_by_leaving_server);
            let is_quick = began.elapsed() < QUICK_FAILURE && !is_declined;
            quick_failures = if is_quick { quick_failures + 1 } else { 0 };
            tokio::time::sleep(RETRY_PAUSE).await;
            self.reconnect().await?;
        }
    }

    /// Makes a call again only if it surely was not carried out. `None` if the link broke, so that
    /// nobody can tell.
    pub async fn at_most_once<T>(
        &mut self,
        call: impl AsyncFn(&mut Client) -> Result<Response<T>, Status>,
    ) -> Result<Option<T>> {
        loop {
            match call(&mut self.connection.client).await {
                Err(status) if api::was_declined_by_leaving_server(&status) => {
                    tokio::time::sleep(RETRY_PAUSE).await;
                    self.reconnect().await?;
                    self.server_info().await?;
                }
                Err(status) if api::is_link_failure(&status) => return Ok(None),
                outcome => return Ok(Some(outcome?.into_inner())),
            }
        }
    }

    pub async fn reconnect(&mut self) -> Result<()> {
        let connection = self.target.open(false, true).await?;
        self.connection = connection.context("the server has stopped")?;
        Ok(())
    }

    pub async fn server_info(&mut self) -> Result<api::ServerInfo> {
        self.insist(async |client| client.get_server(api::Empty {}).await).await
    }

    pub async fn wait_for(
        &mut self,
        request: api::WaitRequest,
        deadline: Deadline,
    ) -> Result<api::Session> {
        self.insist(async |client| {
            let timeout_ms = deadline.millis_left();
            client.wait_for(api::WaitRequest { timeout_ms, ..request.clone() }).await
        })
        .await
    }
}

/// When a command's `--timeout` runs out, if it has one. All the command's calls share it.
#[derive(Clone, Copy)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    pub fn after(timeout: Option<Duration>) -> Deadline {
        Deadline(timeout.map(|timeout| Instant::now() + timeout))
    }

    /// Rounded up, so that a command never gives up early.
    pub fn millis_left(self) -> Option<u64> {
        let left = self.0?.saturating_duration_since(Instant::now());
        Some(left.as_micros().div_ceil(1000) as u64)
    }
}
