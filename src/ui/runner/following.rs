//! The tasks that open the stream to a server, and open it again whenever it is lost.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow};
use futures_util::FutureExt;
use tokio::net::UnixStream;
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Status;

use super::link::{Sender, Stream};
use super::{Report, Reporter};
use crate::api::client_message::Kind;
use crate::api::direct::{self, Incoming};
use crate::api::hosts::{self, LastSeen, Retry};
use crate::api::{self, Connection, Target};
use crate::base::tasks;
use crate::config::{Host, Paths};
use crate::ui::ids::HostId;
use crate::ui::message::Message;

const STOPPED: &str = "its server has stopped";

/// The updates of one stream.
struct Updates {
    incoming: Incoming<api::Update>,
    _dropped_at_end: oneshot::Sender<()>,
}

async fn attach(
    host: &HostId,
    mut connection: Connection,
    direct: Option<UnixStream>,
    reporter: &Reporter,
) -> Result<Updates, Status> {
    let ssh_auth_sock = connection.caller.var("SSH_AUTH_SOCK").unwrap_or_default().into();
    let (mut sender, incoming) = match greet(direct).await {
        Some(channel) => channel,
        None => {
            let (sender, outgoing) = mpsc::unbounded_channel();
            let stream = connection.client.attach(UnboundedReceiverStream::new(outgoing)).await?;
            (Sender::Grpc(sender), Incoming::Grpc(stream.into_inner().into()))
        }
    };
    sender.send(Kind::Hello(api::Hello { ssh_auth_sock }));
    let (_dropped_at_end, closed) = oneshot::channel();
    reporter.report(Report::Opened(host.clone(), Box::new(Stream { connection, sender, closed })));
    Ok(Updates { incoming, _dropped_at_end })
}

/// Opens the direct channel, unless the server is of a release that has none, or we took so long
/// that it has greeted us with HTTP/2.
async fn greet(stream: Option<UnixStream>) -> Option<(Sender, Incoming<api::Update>)> {
    let (mut reader, writer) = direct::open(stream?, usize::MAX).ok()?;
    reader.expect_greeting().await.ok()?;
    Some((Sender::Direct(writer), Incoming::Direct(reader)))
}

/// Follows the main host's server, and each server after it.
pub async fn follow_main(
    target: Target,
    mut connection: Connection,
    mut direct: Option<UnixStream>,
    reporter: Reporter,
) {
    loop {
        if let Ok(mut updates) = attach(&HostId::Main, connection, direct, &reporter).await {
            while let Some(update) = updates.incoming.next().await {
                reporter.send(Message::Update(HostId::Main, Box::new(update)));
            }
        }
        reporter.send(Message::LinkLost(HostId::Main, String::new()));
        match reconnect(&target, &reporter).await {
            Some(next) => (connection, direct) = next,
            None => return reporter.send(Message::ServerStopped),
        }
    }
}

/// Returns `None` if the server is gone for good.
async fn reconnect(
    target: &Target,
    reporter: &Reporter,
) -> Option<(Connection, Option<UnixStream>)> {
    // Another machine may have rebooted. On this one, a server that is gone was stopped on purpose.
    let may_start = target.host.is_some();
    let open = async || {
        let direct = target.open_direct(may_start).await?;
        anyhow::Ok(target.open(may_start, false).await?.map(|connection| (connection, direct)))
    };
    let mut retry = Retry::default();
    loop {
        tokio::time::sleep(retry.next_pause()).await;
        match open().await {
            Ok(opened) => return opened,
            Err(error) => reporter.send(Message::LinkLost(HostId::Main, format!("{error:#}"))),
        }
    }
}

/// Follows one `[[host]]`, for as long as the config has it.
pub struct OtherHost {
    pub id: HostId,
    pub host: Host,
    pub paths: Paths,
    pub reporter: Reporter,
    /// The user wants something of the host, so the next try should not wait.
    pub wanted: Arc<Notify>,
}

impl OtherHost {
    pub async fn follow(self) {
        let host = self.host.clone();
        let paths = self.paths.clone();
        let stored = tasks::on_thread(move || LastSeen::load(&host, &paths)).await;
        let (seen, changes) = watch::channel(stored.unwrap_or_default());
        self.reporter.send(Message::LastSeen(self.id.clone(), seen.borrow().clone()));
        tokio::join!(self.keep_open(&seen), self.keep_stored(changes));
    }

    async fn keep_open(&self, seen: &watch::Sender<LastSeen>) {
        let mut retry = Retry::default();
        // After a reboot there is no server. One that was stopped stays so until it is wanted.
        let mut may_start = true;
        loop {
            let cause = match self.open(may_start).await {
                Ok((updates, home)) => {
                    let began = Instant::now();
                    may_start = !self.pass_on(updates, &home, seen).await;
                    retry.note_link(began.elapsed());
                    // What was wanted while the link was up has been had.
                    _ = self.wanted.notified().now_or_never();
                    if may_start { "the link was lost" } else { STOPPED }.into()
                }
                Err(error) => format!("{error:#}"),
            };
            self.reporter.send(Message::LinkLost(self.id.clone(), cause));
            let pause = retry.next_patient_pause();
            may_start |= tokio::time::timeout(pause, self.wanted.notified()).await.is_ok();
        }
    }

    /// Also returns the user's home there.
    async fn open(&self, may_start: bool) -> Result<(Updates, String)> {
        let connection = hosts::open(&self.host, may_start).await?.ok_or(anyhow!(STOPPED))?;
        let home = connection.caller.var("HOME").unwrap_or_default().into();
        let attached = async {
            let updates = attach(&self.id, connection, None, &self.reporter).await;
            updates.map_err(|status| anyhow!(api::explain_failure(&status)))
        };
        Ok((hosts::in_time(&self.host, attached).await?, home))
    }

    /// Returns whether the stream ended because the server was stopped.
    async fn pass_on(
        &self,
        mut updates: Updates,
        home: &str,
        seen: &watch::Sender<LastSeen>,
    ) -> bool {
        let mut is_stopping = false;
        while let Some(update) = updates.incoming.next().await {
            is_stopping |= update.stopping;
            if update.changes_list() {
                let mut now = match update.welcome {
                    Some(_) => LastSeen::empty(&self.host, home),
                    None => seen.borrow().clone(),
                };
                now.take_in(&update);
                if now != *seen.borrow() {
                    seen.send_replace(now);
                }
            }
            self.reporter.send(Message::Update(self.id.clone(), Box::new(update)));
        }
        is_stopping
    }

    /// Gives up at the first failure, so that a full disk is told of once.
    async fn keep_stored(&self, mut changes: watch::Receiver<LastSeen>) {
        while changes.changed().await.is_ok() {
            let seen = changes.borrow_and_update().clone();
            let host = self.host.clone();
            let paths = self.paths.clone();
            let saved = tasks::on_thread(move || seen.save(&host, &paths)).await;
            if let Ok(Err(error)) = saved {
                return self.reporter.send(Message::Warning(format!("{error:#}")));
            }
        }
    }
}
