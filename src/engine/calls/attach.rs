//! One attached client: what it shows and types, and what it has not been told yet.
//!
//! A device or a link only looks. It sets no size, has no focus, and hears of no signal.
//!
//! Changes are never queued. Whenever the client can take more, it gets the newest state.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{Notify, broadcast, watch};

use super::{Call, Caller, Permit, pastes};
use crate::base::ids::SessionId;
use crate::base::tasks;
use crate::engine::access::Watching;
use crate::engine::session::{Command, Handle, Viewer};
use crate::engine::signals::{Addressed, ClientId};
use crate::engine::{Engine, Leaving, Result, SessionInfo, Signal};
use crate::terminal::input::{Input, MouseAction};
use crate::terminal::{Frame, Size, TerminalColors};

const MAX_SIGNALS: usize = 64;
const MAX_CLIPBOARD_BYTES: usize = 8 << 20;
const MAX_LAYOUT: usize = 1 << 20;

/// All that a client shows.
pub struct Views {
    pub views: Vec<View>,
    /// The session that has the keyboard.
    pub focused: Option<SessionId>,
    /// The user has just moved their focus there, so this client now decides its size.
    pub claim: bool,
    /// The client's window is not the one in front.
    pub is_away: bool,
}

pub struct View {
    pub session: String,
    /// `None` for a preview, which resizes nothing.
    pub room: Option<Size>,
}

#[derive(Default)]
pub struct Update {
    /// Those that are new or have changed.
    pub sessions: Vec<Arc<SessionInfo>>,
    pub removed: Vec<SessionId>,
    pub frames: Vec<FrameChange>,
    pub signals: VecDeque<Signal>,
    pub leaving: Option<Leaving>,
}

pub struct FrameChange {
    pub session: SessionId,
    /// What the client has.
    pub old: Arc<Frame>,
    pub new: Arc<Frame>,
}

struct Shown {
    handle: Handle,
    sent: Arc<Frame>,
    _watching: Option<Watching>,
}

pub struct Attachment {
    engine: Arc<Engine>,
    id: ClientId,
    may_view: Permit,
    may_type: Option<Permit>,
    colors: Option<TerminalColors>,
    shares_ssh_agent: bool,
    shown: HashMap<SessionId, Shown>,
    listed: HashMap<SessionId, Arc<SessionInfo>>,

    /// A session that it shows has a new frame.
    wake: Arc<Notify>,
    list: watch::Receiver<()>,
    is_list_stale: bool,
    signals: broadcast::Receiver<Addressed>,
    pending_signals: VecDeque<Signal>,
    knows_of_leaving: bool,
}

impl Caller {
    pub fn attach(&self) -> Result<Attachment> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let may_view = self.permit(Call::Attach)?;
        let is_at_desk = !self.principal.is_remote();
        if is_at_desk {
            may_view.record(None, &Ok(()));
        }
        Ok(Attachment {
            engine: self.engine.clone(),
            id: ClientId(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            may_view,
            may_type: is_at_desk.then(|| self.permit(Call::SendInput)).transpose()?,
            colors: None,
            shares_ssh_agent: false,
            shown: HashMap::new(),
            listed: HashMap::new(),
            wake: Arc::default(),
            list: self.engine.signals.watch_list(),
            is_list_stale: true,
            signals: self.engine.signals.subscribe(),
            pending_signals: VecDeque::new(),
            knows_of_leaving: false,
        })
    }
}

impl Attachment {
    pub fn is_at_desk(&self) -> bool {
        !self.may_view.principal().is_remote()
    }

    /// Returns when there may be an update to take, or once the client has lost its access. It
    /// loses nothing if it is cancelled.
    pub async fn changed(&mut self) -> Result<()> {
        tokio::select! {
            biased;
            error = self.may_view.principal().lost_access() => return Err(error),
            () = self.wake.notified() => {}
            _ = self.list.changed() => self.is_list_stale = true,
            received = self.signals.recv() => {
                // A client that has fallen behind loses the oldest.
                if let Ok(addressed) = received {
                    self.keep_signal(addressed);
                }
            }
            () = self.engine.shutdown.announced(), if !self.knows_of_leaving => {
                self.knows_of_leaving = true;
            }
        }
        Ok(())
    }

    fn keep_signal(&mut self, Addressed { to, signal }: Addressed) {
        if !self.is_at_desk() || to.is_some_and(|client| client != self.id) {
            return;
        }
        let pending = &mut self.pending_signals;
        pending.push_back(signal);
        while pending.len() > MAX_SIGNALS || clipboard_bytes(pending) > MAX_CLIPBOARD_BYTES {
            pending.pop_front();
        }
    }

    pub fn take_update(&mut self) -> Update {
        let mut update = Update {
            signals: std::mem::take(&mut self.pending_signals),
            leaving: self.engine.shutdown.reason(),
            ..Update::default()
        };
        if std::mem::take(&mut self.is_list_stale) {
            self.add_list_changes(&mut update);
        }
        for (id, Shown { handle, sent, .. }) in &mut self.shown {
            let new = handle.frames.borrow().clone();
            if !Arc::ptr_eq(&new, sent) && !new.rows.is_empty() {
                let old = std::mem::replace(sent, new.clone());
                update.frames.push(FrameChange { session: id.clone(), old, new });
            }
        }
        update
    }

    fn add_list_changes(&mut self, update: &mut Update) {
        let mut before = std::mem::take(&mut self.listed);
        for handle in self.may_view.sessions() {
            let info = handle.info();
            if before.remove(&handle.id).is_none_or(|known| !Arc::ptr_eq(&known, &info)) {
                update.sessions.push(self.may_view.shown(info.clone()));
            }
            self.listed.insert(handle.id, info);
        }
        update.removed = before.into_keys().collect();
    }

    /// Replaces what the client shows. A session that is not there is left out.
    pub fn show(&mut self, Views { views, focused, claim, is_away }: Views) {
        let client = self.id;
        let mut before = std::mem::take(&mut self.shown);
        for view in views {
            let Ok(handle) = self.may_view.session(&view.session) else { continue };
            let has_focus = self.is_at_desk() && focused.as_ref() == Some(&handle.id);
            let room = view.room.filter(|_| self.is_at_desk()).map(Size::clamped);
            let viewer = Viewer { room, has_focus, is_away, wake: self.wake.clone() };
            handle.tell(Command::Show { client, viewer, claim: claim && has_focus });
            if let Some(colors) = &self.colors {
                handle.tell(Command::SetColors(client, colors.clone()));
            }
            let _watching = self.may_view.watch(&handle);
            let sent = before.remove(&handle.id).map(|shown| shown.sent).unwrap_or_default();
            self.shown.insert(handle.id.clone(), Shown { handle, sent, _watching });
        }
        for hidden in before.into_values() {
            hidden.handle.tell(Command::Hide(client));
        }
    }

    pub async fn type_in(&self, session: &str, inputs: Vec<Input>) {
        let Some(Ok(handle)) = self.may_type.as_ref().map(|permit| permit.session(session)) else {
            return;
        };
        let claim = !inputs.iter().all(is_only_looking);
        if handle.info().sandbox.is_some() {
            pastes::type_in_sandbox(&self.engine, &handle, self.id, inputs, claim).await;
        } else {
            handle.tell(Command::Type { client: self.id, inputs, claim });
        }
    }

    pub fn set_colors(&mut self, colors: TerminalColors) {
        if !self.is_at_desk() {
            return;
        }
        self.engine.preferences.update(|preferences| preferences.colors = colors.clone());
        for handle in self.may_view.sessions() {
            handle.tell(Command::SetColors(self.id, colors.clone()));
        }
        self.colors = Some(colors);
    }

    /// As the last client stored it.
    pub fn layout(&self) -> String {
        self.engine.preferences.get().layout
    }

    pub fn store_layout(&self, layout: String) {
        if self.is_at_desk() && layout.len() <= MAX_LAYOUT {
            self.engine.preferences.update(|preferences| preferences.layout = layout);
        }
    }

    /// Running sessions reach this SSH agent while the client is attached.
    pub async fn share_ssh_agent(&mut self, socket: PathBuf) {
        if self.is_at_desk() {
            self.shares_ssh_agent = true;
            _ = self.set_ssh_agent(Some(socket)).await;
        }
    }

    fn set_ssh_agent(&self, socket: Option<PathBuf>) -> tokio::task::JoinHandle<()> {
        let ssh_agents = self.engine.ssh_agents.clone();
        let client = self.id;
        tasks::start_on_thread(move || ssh_agents.set_client(client, socket.as_deref()))
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        for handle in self.may_view.sessions() {
            handle.tell(Command::Detach(self.id));
        }
        if self.shares_ssh_agent {
            drop(self.set_ssh_agent(None));
        }
    }
}

/// Moving the pointer or the wheel over a pane does not take over its size.
fn is_only_looking(input: &Input) -> bool {
    let Input::Mouse(mouse) = input else { return false };
    mouse.action != MouseAction::Press || mouse.wheel().is_some()
}

fn clipboard_bytes(signals: &VecDeque<Signal>) -> usize {
    let bytes = |signal: &Signal| match signal {
        Signal::Clipboard(_, bytes) => bytes.len(),
        _ => 0,
    };
    signals.iter().map(bytes).sum()
}
