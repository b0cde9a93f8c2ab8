//! The one API between clients and the server: its generated types, and the way to a server.

mod connect;
mod convert;
mod detail;
mod json;
mod ssh;

pub use connect::{Client, Connection, Target};
pub use convert::apply_frame;
pub use detail::{detail_of, with_detail};
pub use generated::*;
pub use ssh::bridge;

mod generated {
    tonic::include_proto!("agents.v1");
}

/// For reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
/// Marks a call as an agent's. It holds the agent's session, or its folder if it runs in none.
pub const AGENT_HEADER: &str = "agents-caller-bin";

/// The largest request: a paste of the largest size, with room to spare.
pub const MAX_MESSAGE: usize = crate::terminal::input::MAX_PASTE + (1 << 20);

impl State {
    pub const ALL: [State; 8] = [
        State::Starting,
        State::Working,
        State::Background,
        State::Blocked,
        State::Idle,
        State::Unknown,
        State::Exited,
        State::Stopped,
    ];

    pub fn name(self) -> &'static str {
        match self {
            State::Unknown => "unknown",
            State::Starting => "starting",
            State::Working => "working",
            State::Background => "background",
            State::Blocked => "blocked",
            State::Idle => "idle",
            State::Exited => "exited",
            State::Stopped => "stopped",
        }
    }

    pub fn has_ended(self) -> bool {
        matches!(self, State::Exited | State::Stopped)
    }
}

impl Session {
    /// The agent that is running, even if it was typed into a shell.
    pub fn shown_agent(&self) -> &str {
        if self.detected_agent.is_empty() { &self.agent } else { &self.detected_agent }
    }

    /// The state in the words that people read: `needs you`, `done`, `exited 1`.
    pub fn state_label(&self) -> String {
        match (self.state(), self.exit_code, self.signal) {
            (State::Blocked, ..) => "needs you".into(),
            (State::Idle, ..) if self.has_failed_turn() => "failed".into(),
            (State::Idle, ..) if self.unseen => "done".into(),
            (State::Exited, Some(code), _) => format!("exited {code}"),
            (State::Exited, _, Some(signal)) => {
                format!("killed by {}", crate::platform::signal_name(signal))
            }
            (state, ..) => state.name().into(),
        }
    }

    pub fn has_failed_turn(&self) -> bool {
        self.headless && self.state() == State::Idle && !self.reason.is_empty()
    }

    /// The kind of its sandbox, if it has one.
    pub fn sandbox(&self) -> Option<&str> {
        self.workplace.as_ref().map(|place| place.sandbox.as_str()).filter(|kind| *kind != "none")
    }

    /// What it is asking, else what it is doing.
    pub fn summary(&self) -> &str {
        if self.reason.is_empty() { &self.activity } else { &self.reason }
    }
}

impl ServerInfo {
    /// What to tell the user if the server is not the program that they have installed.
    pub fn upgrade_notice(&self) -> Option<String> {
        let advice = "`agents server upgrade` replaces it while sessions run on";
        match (self.version == crate::VERSION, self.outdated) {
            (false, _) => Some(format!(
                "the server is version {} and this is {}; {advice}",
                self.version,
                crate::VERSION
            )),
            (_, true) => {
                Some(format!("another build was installed since the server started; {advice}"))
            }
            _ => None,
        }
    }
}

impl Caller {
    /// This process.
    pub fn current() -> Caller {
        Caller {
            env: std::env::vars_os()
                .map(|(name, value)| {
                    [name.as_encoded_bytes(), b"=", value.as_encoded_bytes()].concat()
                })
                .collect(),
            dir: std::env::current_dir()
                .map(|dir| dir.to_string_lossy().into())
                .unwrap_or_default(),
            umask: Some(crate::platform::umask()),
            file_limit: crate::platform::file_limit(),
        }
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.env
            .iter()
            .find_map(|pair| str::from_utf8(pair).ok()?.strip_prefix(name)?.strip_prefix('='))
    }
}

impl From<&str> for SessionRef {
    fn from(session: &str) -> SessionRef {
        SessionRef { session: session.into() }
    }
}

/// How long ago, in the largest unit that fits, and the milliseconds until that text changes.
pub fn age(since: i64, now: i64) -> (String, i64) {
    let elapsed = (now - since).max(0);
    let units = [(86_400_000, 'd'), (3_600_000, 'h'), (60_000, 'm')];
    let (unit, letter) =
        units.into_iter().find(|(unit, _)| elapsed >= *unit).unwrap_or((1000, 's'));
    (format!("{}{letter}", elapsed / unit), unit - elapsed % unit)
}

/// Whether a call failed because the server went away, and not because it refused.
pub fn is_link_failure(status: &tonic::Status) -> bool {
    std::error::Error::source(status).is_some()
        || matches!(status.code(), tonic::Code::Unavailable | tonic::Code::Cancelled)
}

/// A failed call in words for the user.
pub fn explain_failure(status: &tonic::Status) -> String {
    match status.code() {
        _ if is_link_failure(status) => "the link to the server was lost; try again".into(),
        tonic::Code::Unimplemented => {
            "the server is too old for this; `agents server upgrade` replaces it while sessions run on".into()
        }
        _ => status.message().into(),
    }
}

/// All the rows asked for, oldest first.
pub async fn read_rows(
    client: &mut Client,
    request: impl tonic::IntoRequest<ReadRequest>,
) -> Result<Vec<crate::terminal::Row>, tonic::Status> {
    let (mut pages, mut rows) = (client.read_rows(request).await?.into_inner(), Vec::new());
    while let Some(page) = pages.message().await? {
        rows.extend(page.rows.into_iter().rev().map(crate::terminal::Row::from));
    }
    rows.reverse();
    Ok(rows)
}

/// A headless turn's activity, to its end.
pub async fn whole_turn(
    client: &mut Client,
    request: impl tonic::IntoRequest<AskRequest>,
) -> Result<Vec<Activity>, tonic::Status> {
    let (mut stream, mut activities) =
        (client.ask(request).await?.into_inner(), Vec::<Activity>::new());
    while !activities.last().is_some_and(|last| {
        matches!(last.kind(), activity::Kind::Completion | activity::Kind::Error)
    }) {
        activities.push(
            stream
                .message()
                .await?
                .ok_or(tonic::Status::unavailable("the turn's stream ended early"))?,
        );
    }
    Ok(activities)
}
