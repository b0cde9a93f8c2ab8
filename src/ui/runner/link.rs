//! What is sent on the stream to one host's server, and what a new server must be told again.

use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};

use crate::api::client_message::Kind;
use crate::api::{self, Connection, direct};
use crate::base::ids::SessionId;
use crate::terminal::input::Input;
use crate::ui::model::LINK_GRACE;

const FINISH_TIMEOUT: Duration = Duration::from_millis(500);

pub enum Sender {
    Grpc(mpsc::UnboundedSender<api::ClientMessage>),
    Direct(direct::Writer),
}

impl Sender {
    /// A stream that has broken is reported by whatever reads it.
    pub fn send(&mut self, kind: Kind) {
        let message = api::ClientMessage { kind: Some(kind) };
        match self {
            Sender::Grpc(messages) => _ = messages.send(message),
            Sender::Direct(writer) => writer.send(&message),
        }
    }
}

/// A stream that has just been opened.
pub struct Stream {
    pub connection: Connection,
    pub sender: Sender,
    /// Resolves when the server has closed its side.
    pub closed: oneshot::Receiver<()>,
}

pub struct Link {
    pub connection: Connection,
    is_local: bool,
    /// `None` while there is no stream.
    sender: Option<Sender>,
    closed: Option<oneshot::Receiver<()>>,
    lost_at: Option<Instant>,
    /// Keys typed while a local server is being replaced.
    waiting: Vec<api::InputRequest>,
    acks_due: usize,
    // What the server was last told. A new server is told the colours and views again.
    colors: Option<api::HostColors>,
    views: Option<api::Views>,
    layout: String,
}

impl Link {
    pub fn new(connection: Connection, is_local: bool) -> Link {
        Link {
            connection,
            is_local,
            sender: None,
            closed: None,
            lost_at: None,
            waiting: Vec::new(),
            acks_due: 0,
            colors: None,
            views: None,
            layout: String::new(),
        }
    }

    fn send(&mut self, kind: Kind) {
        if let Some(sender) = &mut self.sender {
            sender.send(kind);
        }
    }

    pub fn send_input(&mut self, session: &SessionId, input: Input) {
        let request =
            api::InputRequest { session: session.to_string(), inputs: vec![input.into()] };
        if self.sender.is_some() {
            self.send(Kind::Input(request));
        } else if self.is_local {
            self.waiting.push(request);
        }
    }

    pub fn set_colors(&mut self, colors: api::HostColors) {
        self.colors = Some(colors.clone());
        self.send(Kind::Colors(colors));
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

    pub fn note_update(&mut self, update: &api::Update) {
        self.acks_due += usize::from(update.wants_ack);
        if update.upgrading {
            self.close();
        }
    }

    pub fn acknowledge(&mut self) {
        for _ in 0..std::mem::take(&mut self.acks_due) {
            self.send(Kind::Ack(api::Empty {}));
        }
    }

    pub fn open(&mut self, stream: Stream) {
        self.connection = stream.connection;
        self.sender = Some(stream.sender);
        self.closed = Some(stream.closed);
        self.acks_due = 0;
        if let Some(colors) = self.colors.clone() {
            self.send(Kind::Colors(colors));
        }
        if let Some(views) = self.views.clone() {
            self.send(Kind::Views(views));
        }
        let waiting = std::mem::take(&mut self.waiting);
        if self.lost_at.take().is_none_or(|lost_at| lost_at.elapsed() < LINK_GRACE) {
            for request in waiting {
                self.send(Kind::Input(request));
            }
        }
    }

    pub fn close(&mut self) {
        self.sender = None;
        self.lost_at.get_or_insert_with(Instant::now);
    }

    /// Closes our side, and gives the server a moment to read what was sent.
    pub async fn finish(self) {
        let Some(sender) = self.sender else { return };
        let Some(closed) = self.closed else { return };
        drop(sender);
        // However the wait ends, there is nothing more to do.
        _ = tokio::time::timeout(FINISH_TIMEOUT, closed).await;
    }
}
