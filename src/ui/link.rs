//! The cockpit's stream to the server, found again whenever it is lost.

use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::UnboundedReceiverStream;

use super::app::{App, Jobs};
use crate::api::client_message::Kind;
use crate::api::{self, Connection, Target};
use crate::terminal::TerminalColors;

/// Keys typed while a local server is being replaced wait for the next one this long.
pub const GRACE: Duration = Duration::from_secs(2);

type Sender = mpsc::UnboundedSender<api::ClientMessage>;

pub struct Link {
    pub connection: Connection,
    pub host: Option<String>,
    /// Since when, and why, there is no stream.
    pub lost: Option<(Instant, String)>,
    sender: Option<Sender>,
    /// Resolves when the server has closed its side.
    closed: Option<oneshot::Receiver<()>>,
    waiting: Vec<api::InputRequest>,
    pub acks_due: usize,
    colors: Option<api::HostColors>,
    views: Option<api::Views>,
    layout: String,
}

impl Link {
    pub fn new(connection: Connection, host: Option<String>) -> Link {
        Link {
            connection,
            host,
            lost: None,
            sender: None,
            closed: None,
            waiting: Vec::new(),
            acks_due: 0,
            colors: None,
            views: None,
            layout: String::new(),
        }
    }

    fn send(&self, kind: Kind) {
        _ = self.sender.as_ref().map(|sender| sender.send(api::ClientMessage { kind: Some(kind) }));
    }

    pub fn input(&mut self, request: api::InputRequest) {
        match self.sender {
            Some(_) => self.send(Kind::Input(request)),
            None if self.host.is_none() => self.waiting.push(request),
            None => {}
        }
    }

    pub fn set_colors(&mut self, colors: &TerminalColors) {
        self.colors = Some(colors.into());
        self.send(Kind::Colors(colors.into()));
    }

    pub fn set_views(&mut self, views: api::Views) {
        if self.views.as_ref() != Some(&views) {
            self.views = Some(api::Views { claim: false, ..views.clone() });
            self.send(Kind::Views(views));
        }
    }

    pub fn set_layout(&mut self, layout: String) {
        if self.layout != layout {
            self.layout.clone_from(&layout);
            self.send(Kind::Layout(layout));
        }
    }

    pub fn acknowledge(&mut self) {
        (0..std::mem::take(&mut self.acks_due)).for_each(|_| self.send(Kind::Ack(api::Empty {})));
    }

    pub fn close(&mut self, cause: String) {
        self.sender = None;
        self.lost.get_or_insert((Instant::now(), String::new())).1 = cause;
    }

    /// Lets the last keys and the layout reach the server.
    pub async fn finish(&mut self) {
        if let (Some(_), Some(closed)) = (self.sender.take().map(drop), self.closed.take()) {
            _ = tokio::time::timeout(Duration::from_millis(500), closed).await;
        }
    }

    fn open(&mut self, connection: Connection, sender: Sender, closed: oneshot::Receiver<()>) {
        (self.connection, self.sender, self.closed, self.acks_due) =
            (connection, Some(sender), Some(closed), 0);
        self.colors
            .clone()
            .into_iter()
            .map(Kind::Colors)
            .chain(self.views.clone().map(Kind::Views))
            .for_each(|kind| self.send(kind));
        let fresh = self.lost.take().is_none_or(|(since, _)| since.elapsed() < GRACE);
        std::mem::take(&mut self.waiting)
            .into_iter()
            .filter(|_| fresh)
            .for_each(|request| self.send(Kind::Input(request)));
    }
}

pub async fn keep(target: Target, mut connection: Connection, jobs: Jobs) {
    let lose = |cause: String| _ = jobs.send(Box::new(|app: &mut App| app.link.close(cause)));
    loop {
        _ = follow(connection, &jobs).await;
        lose(String::new());
        let mut pause = Duration::from_millis(10);
        connection = loop {
            tokio::time::sleep(pause).await;
            // The other machine may have rebooted. Here, a server that is gone for good was stopped on purpose.
            match target.open(target.host.is_some(), false).await {
                Ok(Some(connection)) => break connection,
                Ok(None) => return drop(jobs.send(Box::new(App::server_stopped))),
                Err(error) => lose(format!("{error:#}")),
            }
            pause = (pause * 4).min(Duration::from_secs(3));
        };
    }
}

async fn follow(mut connection: Connection, jobs: &Jobs) -> Result<(), tonic::Status> {
    let ((sender, messages), (_closing, closed)) = (mpsc::unbounded_channel(), oneshot::channel());
    let hello = api::Hello {
        ssh_auth_sock: connection.caller.var("SSH_AUTH_SOCK").unwrap_or_default().into(),
    };
    _ = sender.send(api::ClientMessage { kind: Some(Kind::Hello(hello)) });
    let mut updates =
        connection.client.attach(UnboundedReceiverStream::new(messages)).await?.into_inner();
    _ = jobs.send(Box::new(|app: &mut App| app.link.open(connection, sender, closed)));
    while let Some(update) = updates.message().await? {
        _ = jobs.send(Box::new(|app: &mut App| app.update(update)));
    }
    Ok(())
}
