//! One attached client: takes its input and views, and sends it the newest state whenever it can take more.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use prost::Message;
use tokio::sync::{Notify, mpsc};
use tonic::{Status, Streaming};

use super::session::{ClientId, Handle, Viewer};
use super::{Phase, Server, ssh_agents};
use crate::api::client_message::Kind;
use crate::api::{self, Update};
use crate::terminal::input::{Input, MouseAction};
use crate::terminal::{Frame, Size, TerminalColors};

/// After this many bytes the client is asked to confirm, so that a slow link holds little more than two frames.
const ACK_BYTES: usize = 2048;
const MAX_UNACKED: u8 = 2;
const MAX_EVENTS: usize = 64;
const MAX_LAYOUT: usize = 1 << 20;

struct Client {
    server: Arc<Server>,
    id: ClientId,
    wake: Arc<Notify>,
    /// The sessions on show, each with the frame that the client has.
    shown: HashMap<String, (Handle, Arc<Frame>)>,
    listed: HashMap<String, api::Session>,
    list_is_stale: bool,
    colors: Option<TerminalColors>,
    /// What is to go out besides frames and sessions.
    pending: Update,
    unconfirmed_bytes: usize,
    unacked: u8,
}

pub async fn serve(
    server: Arc<Server>,
    mut incoming: Streaming<api::ClientMessage>,
    updates: mpsc::Sender<Result<Update, Status>>,
) {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let (mut list, mut events, mut phase) =
        (server.changed.subscribe(), server.events.subscribe(), server.phase.subscribe());
    phase.mark_changed();
    let welcome = api::Welcome { server: Some(server.info()), layout: server.memory().layout };
    let mut client = Client {
        server,
        id: NEXT.fetch_add(1, Ordering::Relaxed),
        wake: Arc::default(),
        shown: HashMap::new(),
        listed: HashMap::new(),
        list_is_stale: true,
        colors: None,
        pending: Update { welcome: Some(welcome), ..Update::default() },
        unconfirmed_bytes: 0,
        unacked: 0,
    };
    let (wake, mut due) = (client.wake.clone(), true);
    loop {
        tokio::select! {
            biased;
            permit = updates.reserve(), if due && client.unacked < MAX_UNACKED => {
                let Ok(permit) = permit else { break };
                if let Some(update) = client.update() {
                    permit.send(Ok(update));
                }
                due = false;
                continue;
            }
            message = incoming.message() => {
                let Ok(Some(message)) = message else { break };
                client.receive(message);
                continue;
            }
            () = wake.notified() => {}
            _ = list.changed() => client.list_is_stale = true,
            event = events.recv() => client.queue(event.ok()),
            _ = phase.changed() => {
                let phase = *phase.borrow();
                (client.pending.upgrading, client.pending.stopping) = (phase == Phase::Upgrading, phase == Phase::Stopping);
            }
        }
        due = true;
    }
    client
        .server
        .sessions()
        .iter()
        .for_each(|handle| handle.tell(move |session| session.forget_client(client.id)));
    client.share_ssh_agent(None);
}

impl Client {
    fn queue(&mut self, event: Option<(Option<ClientId>, api::Event)>) {
        if let Some((_, event)) = event.filter(|(to, _)| to.is_none_or(|to| to == self.id)) {
            let events = &mut self.pending.events;
            events.push(event);
            while events.len() > MAX_EVENTS
                || events.iter().map(Message::encoded_len).sum::<usize>() > 8 << 20
            {
                events.remove(0);
            }
        }
    }

    fn update(&mut self) -> Option<Update> {
        let mut update = std::mem::take(&mut self.pending);
        if std::mem::take(&mut self.list_is_stale) {
            let now: HashMap<_, _> = self
                .server
                .sessions()
                .into_iter()
                .map(|handle| (handle.id.clone(), handle.info.borrow().clone()))
                .collect();
            update.removed =
                self.listed.keys().filter(|id| !now.contains_key(*id)).cloned().collect();
            update.sessions = now
                .values()
                .filter(|session| self.listed.get(&session.id) != Some(session))
                .cloned()
                .collect();
            self.listed = now;
        }
        for (id, (handle, sent)) in &mut self.shown {
            let frame = handle.frames.borrow().clone();
            if !Arc::ptr_eq(&frame, sent) && !frame.rows.is_empty() {
                update.frames.push(api::Frame::between(id, sent, &frame));
                *sent = frame;
            }
        }
        let size = update.encoded_len();
        self.unconfirmed_bytes += size;
        if self.unconfirmed_bytes >= ACK_BYTES {
            (update.wants_ack, self.unconfirmed_bytes) = (true, 0);
            self.unacked += 1;
        }
        (size > 0).then_some(update)
    }

    fn receive(&mut self, message: api::ClientMessage) {
        match message.kind {
            Some(Kind::Hello(hello)) => self.share_ssh_agent(Some(Path::new(&hello.ssh_auth_sock))),
            Some(Kind::Views(views)) => self.show(views),
            Some(Kind::Input(request)) => self.input(request),
            Some(Kind::Ack(_)) => self.unacked = self.unacked.saturating_sub(1),
            Some(Kind::Colors(colors)) => {
                let (id, colors) = (self.id, TerminalColors::from(colors));
                self.server.update_memory(|memory| memory.colors = colors.clone());
                for handle in self.server.sessions() {
                    let colors = colors.clone();
                    handle.tell(move |session| session.set_colors(id, &colors));
                }
                self.colors = Some(colors);
            }
            Some(Kind::Layout(layout)) if layout.len() <= MAX_LAYOUT => {
                self.server.update_memory(|memory| memory.layout = layout)
            }
            Some(Kind::Layout(_)) | None => {}
        }
    }

    fn share_ssh_agent(&self, socket: Option<&Path>) {
        self.server.ssh_agents.set(self.id, socket);
        for handle in self.server.sessions() {
            let server = self.server.clone();
            handle.tell(move |session| {
                if let Some(original) = session.record.env.get(ssh_agents::VARIABLE) {
                    server.ssh_agents.refresh(&session.record.id, Path::new(original));
                }
            });
        }
    }

    fn show(&mut self, views: api::Views) {
        let (id, mut before) = (self.id, std::mem::take(&mut self.shown));
        for view in views.views {
            let Ok(handle) = self.server.find(&view.session) else { continue };
            let focused = views.focused == handle.id;
            let viewer = Viewer {
                room: view.size.map(|size| Size::from(size).clamped()),
                focused: focused && !views.away,
                wake: self.wake.clone(),
            };
            let colors = self.colors.clone();
            handle.tell(move |session| {
                session.set_viewer(id, Some(viewer), focused && views.claim);
                colors.inspect(|colors| session.set_colors(id, colors));
            });
            let sent = before.remove(&handle.id).map(|(_, sent)| sent).unwrap_or_default();
            self.shown.insert(handle.id.clone(), (handle, sent));
        }
        before.values().for_each(|(handle, _)| {
            handle.tell(move |session| session.set_viewer(id, None, false))
        });
    }

    fn input(&self, request: api::InputRequest) {
        let Ok(handle) = self.server.find(&request.session) else { return };
        let inputs: Vec<Input> = request.inputs.into_iter().flat_map(Input::try_from).collect();
        // Moving the pointer or the wheel over a pane is only looking.
        let deliberate = inputs.iter().any(|input| !matches!(input, Input::Mouse(mouse) if mouse.action != MouseAction::Press || mouse.wheel().is_some()));
        let (id, server) = (self.id, self.server.clone());
        handle.tell(move |session| {
            if deliberate {
                session.claim(id);
            }
            if !session.type_in(inputs) {
                server.problem(format!(
                    "`{}` is not reading its input, so some was dropped",
                    session.record.name
                ));
            }
        });
    }
}
