//! The way to the server, which may be replaced at any moment.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tonic::{Code, Status};

use super::health::Health;
use crate::api::{self, Client};
use crate::base::rate::Backoff;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
/// The user may be waiting to see whether they have mended the config.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Server {
    socket: PathBuf,
}

impl Server {
    pub fn at(socket: PathBuf) -> Server {
        Server { socket }
    }

    /// Makes a call until a server has answered it.
    pub async fn call<T>(
        &self,
        call: impl AsyncFnMut(&mut Client) -> Result<T, Status>,
    ) -> Result<T, Status> {
        self.repeat(call, api::is_link_failure).await
    }

    /// Makes a call until it succeeds, or is refused for good. So it outlasts a mistake in the
    /// config.
    pub async fn insist<T>(
        &self,
        call: impl AsyncFnMut(&mut Client) -> Result<T, Status>,
    ) -> Result<T, Status> {
        let is_final = [Code::PermissionDenied, Code::Unauthenticated, Code::InvalidArgument];
        self.repeat(call, |status| !is_final.contains(&status.code())).await
    }

    async fn repeat<T>(
        &self,
        mut call: impl AsyncFnMut(&mut Client) -> Result<T, Status>,
        may_pass: impl Fn(&Status) -> bool,
    ) -> Result<T, Status> {
        let mut backoff = Backoff::new(FIRST_PAUSE);
        loop {
            let began = Instant::now();
            if let Ok(mut client) = api::client_at(&self.socket).await {
                match call(&mut client).await {
                    Err(status) if may_pass(&status) => {}
                    outcome => return outcome,
                }
            }
            tokio::time::sleep(backoff.pause_after(began.elapsed()).min(LONGEST_PAUSE)).await;
        }
    }

    /// Tells each server how a channel stands, and passes on the alerts that it lists.
    pub async fn attend(
        &self,
        name: &str,
        health: &Health,
        alerts: watch::Sender<Option<api::AlertList>>,
    ) {
        let attend = async |client: &mut Client| -> Result<(), Status> {
            let wanted = api::ChannelRef { channel: name.into() };
            let mut lists = client.watch_alerts(wanted).await?.into_inner();
            loop {
                let (report, changed) = health.report();
                client.report_channel(report).await?;
                tokio::select! {
                    () = changed => {}
                    list = lists.message() => {
                        let list = list?.ok_or(Status::unavailable("it has ended"))?;
                        alerts.send_replace(Some(list));
                    }
                }
            }
        };
        _ = self.repeat(attend, |_| true).await;
    }
}
