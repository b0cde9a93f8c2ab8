//! The stream of one attached client. It gets an update whenever there is one and it can take more.

use prost::Message;
use tokio::sync::mpsc;
use tonic::Status;

use super::{replies, requests};
use crate::api::client_message::Kind;
use crate::api::direct::{self, Incoming};
use crate::api::{self, Update};
use crate::engine::Attachment;
use crate::terminal::input::Input;

/// After this many bytes the client is asked to confirm, so that a slow link holds little more than
/// two frames.
const ACK_BYTES: usize = 2048;
const MAX_UNACKED: u8 = 2;

/// The way to the client.
pub enum Outgoing {
    Grpc(mpsc::Sender<Result<Update, Status>>),
    Direct(direct::Writer),
}

impl Outgoing {
    /// Returns when the last update has been taken, or never will be. Safe to cancel.
    async fn has_room(&mut self) {
        match self {
            Outgoing::Grpc(updates) => _ = updates.reserve().await,
            Outgoing::Direct(writer) => writer.flushed().await,
        }
    }

    /// Returns false if the client has left.
    fn send(&mut self, update: Update) -> bool {
        match self {
            Outgoing::Grpc(updates) => updates.try_send(Ok(update)).is_ok(),
            // Its reader is the one to find the channel closed.
            Outgoing::Direct(writer) => {
                writer.send(&update);
                true
            }
        }
    }
}

pub struct Client {
    attachment: Attachment,
    /// Goes out with the first update.
    welcome: Option<api::Welcome>,
    unconfirmed_bytes: usize,
    unacked: u8,
}

impl Client {
    /// Only a client at the desk is told of the server, and gets the layout.
    pub fn new(attachment: Attachment, server: Option<api::ServerInfo>) -> Client {
        let layout = if server.is_some() { attachment.layout() } else { String::new() };
        let welcome = api::Welcome { server, layout };
        Client { attachment, welcome: Some(welcome), unconfirmed_bytes: 0, unacked: 0 }
    }

    /// Returns when the client has left.
    pub async fn serve(
        mut self,
        mut incoming: Incoming<api::ClientMessage>,
        mut outgoing: Outgoing,
    ) {
        let mut is_update_due = true;
        let error = loop {
            tokio::select! {
                biased;
                () = outgoing.has_room(), if is_update_due && self.unacked < MAX_UNACKED => {
                    if self.next_update().is_some_and(|update| !outgoing.send(update)) {
                        return;
                    }
                    is_update_due = false;
                }
                message = incoming.next() => {
                    let Some(message) = message else { return };
                    self.receive(message).await;
                }
                changed = self.attachment.changed() => match changed {
                    Ok(()) => is_update_due = true,
                    Err(error) => break error,
                },
            }
        };
        drop(self);
        if let Outgoing::Grpc(updates) = outgoing {
            _ = updates.send(Err(error.into())).await;
        }
    }

    fn next_update(&mut self) -> Option<Update> {
        let mut update = replies::update(self.attachment.take_update());
        update.welcome = self.welcome.take();
        let size = update.encoded_len();
        self.unconfirmed_bytes += size;
        if self.unconfirmed_bytes >= ACK_BYTES {
            update.wants_ack = true;
            self.unconfirmed_bytes = 0;
            self.unacked += 1;
        }
        (size > 0).then_some(update)
    }

    async fn receive(&mut self, message: api::ClientMessage) {
        let attachment = &mut self.attachment;
        match message.kind {
            Some(Kind::Hello(hello)) => {
                if let Some(socket) = requests::given(hello.ssh_auth_sock) {
                    attachment.share_ssh_agent(socket).await;
                }
            }
            Some(Kind::Views(views)) => attachment.show(requests::views(views)),
            Some(Kind::Input(request)) => {
                // An input that this version does not know is left out.
                let inputs = request.inputs.into_iter().flat_map(Input::try_from).collect();
                attachment.type_in(&request.session, inputs).await;
            }
            Some(Kind::Ack(_)) => self.unacked = self.unacked.saturating_sub(1),
            Some(Kind::Colors(colors)) => attachment.set_colors(colors.into()),
            Some(Kind::Layout(layout)) => attachment.store_layout(layout),
            None => {}
        }
    }
}
