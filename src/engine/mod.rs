//! The engine: sessions, and every rule about them. It knows nothing of gRPC.
//!
//! Its parts stand in layers, and each is given only what lies below it:
//!
//! - `calls` holds what a client can ask for. It alone sees the whole [`Engine`].
//! - `access` and `registry` decide which sessions a call reaches.
//! - `prompts`, `turns` and `capture` work on a session through its handle.
//! - `session` is one task for each, with a `driver` for its program.
//! - `launch`, `teams` and `projects` prepare programs, read team files and run git.
//! - `grants`, `chat` and `gateway` keep who may come in from the network, and the ways in. `hub`
//!   lists the other hosts for them.
//! - `store`, `events`, `keeper_link`, `problems` and the other small modules know of no session.
//!
//! `docs/architecture.md` has the rules for threads and locks.

mod access;
mod calls;
mod capture;
mod chat;
mod config_watch;
mod driver;
mod error;
mod events;
#[cfg(debug_assertions)]
mod faults;
mod file_watch;
mod gateway;
mod grants;
mod hub;
mod images;
mod info;
mod keeper_link;
mod launch;
mod notifier;
mod problems;
mod processes;
mod projects;
mod prompts;
mod registry;
mod session;
mod settings;
mod shutdown;
mod signals;
mod ssh_agents;
mod startup;
mod store;
mod teams;
mod turns;
mod worker;

use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{mpsc, watch};

use crate::base::ids::SessionId;
use crate::config::Paths;
use crate::config::web::WebSettings;
pub use access::{Call, Permit};
pub use calls::*;
use capture::Capture;
use chat::Chat;
pub use chat::{AlertRef, ChannelReport, ChannelState, ChatUser, Sender as ChatSender};
use config_watch::LiveConfig;
pub use error::{Error, Result};
use events::EventLog;
pub use events::{Event, EventKind};
use file_watch::FileWatcher;
use gateway::Gateway;
pub use gateway::{GatewayStatus, Health, public_address};
use grants::Grants;
pub use grants::{Level, Scope};
use hub::Hub;
pub use hub::{OtherHost, OtherSession};
pub use info::{SessionInfo, State};
pub use keeper_link::KeeperLink;
pub use launch::ClientProcess;
use launch::Launcher;
pub use launch::workspace::WorkspaceRequest;
use problems::Problems;
use projects::Projects;
pub use prompts::QueueStatus;
use prompts::Queues;
use registry::Registry;
pub use session::try_replay;
use settings::Settings;
pub use shutdown::Leaving;
use shutdown::Shutdown;
pub use signals::Signal;
use signals::Signals;
use ssh_agents::SshAgents;
pub use startup::check_stored_version;
use store::intents::Intents;
pub use store::review::{Comment, Review};
use store::{PreferenceStore, Writer};
use teams::Teams;
pub use teams::{Standing as TeamStanding, TeamSocket};
use turns::Turns;
pub use turns::{Activity, ActivityKind};
pub use worker::on_worker;

/// All of the engine's parts. Each is a cheap handle, and none refers back to this.
pub struct Engine {
    paths: Arc<Paths>,
    keeper: KeeperLink,
    shutdown: Shutdown,
    signals: Signals,
    problems: Problems,
    writer: Writer,
    events: EventLog,
    intents: Intents,
    preferences: PreferenceStore,
    settings: Settings,
    config: watch::Receiver<LiveConfig>,
    files: FileWatcher,
    ssh_agents: SshAgents,
    projects: Projects,
    teams: Teams,
    grants: Grants,
    web: Gateway<WebSettings>,
    hub: Hub,
    chat: Chat,
    launcher: Launcher,
    capture: Capture,
    turns: Turns,
    queues: Queues,
    runs: Runs,
    session_context: Arc<session::Context>,
    registry: Registry,
}

impl Engine {
    /// Tells the user of a fault of the server around the engine.
    pub fn report_problem(&self, message: String) {
        self.problems.report(message);
    }

    /// Each session's own socket, as it is opened. Only the first call gets them.
    pub fn team_sockets(&self) -> Option<mpsc::UnboundedReceiver<TeamSocket>> {
        self.teams.sockets.take_opened()
    }

    /// The web gateway's socket, each time that it is opened. Only the first call gets them.
    pub fn web_sockets(&self) -> Option<mpsc::UnboundedReceiver<UnixListener>> {
        self.web.take_sockets()
    }

    /// The same for the chat gateway.
    pub fn chat_sockets(&self) -> Option<mpsc::UnboundedReceiver<UnixListener>> {
        self.chat.gateway.take_sockets()
    }

    fn session_dir(&self, id: &SessionId) -> PathBuf {
        self.paths.sessions().join(id.as_str())
    }

    /// Returns once all changes so far are with the keeper and on the disk.
    async fn flush(&self) {
        self.writer.flush().await;
        self.keeper.flush().await;
    }
}
