//! What the cockpit wants done in the world outside it, as plain data.

use std::time::Instant;

use super::ids::{HostId, SessionKey};
use super::layout::Place;
use crate::api::{self, editor_request::Subject, integrate_request::Step};
use crate::base::ids::SessionId;
use crate::config::{self, Alert};
use crate::terminal::input::Input;

#[derive(Debug, PartialEq)]
pub enum Request {
    /// A key, a paste or a click for a session's program.
    Input(SessionKey, Input),
    /// Answered by one [`Reply`](super::message::Reply). The bar says `doing` until then.
    Call {
        host: HostId,
        call: Call,
        doing: Option<String>,
    },
    /// All the streams that are wanted. Others are ended.
    Watch(Vec<(HostId, Watch)>),
    /// All that is on show of this host's sessions.
    Views(HostId, api::Views),
    /// All the other hosts that are wanted. Links to others are ended.
    Hosts(Vec<config::Host>),
    /// Tries a lost host again now, and starts its server if none runs.
    Retry(HostId),
    SaveLayout(String),
    Bell,
    Copy(Vec<u8>),
    Notify(String, Alert),
}

#[derive(Debug, PartialEq)]
pub enum Call {
    Create(Box<api::CreateRequest>, Placement),
    CreateSeveral(Vec<api::CreateRequest>, Comparison),
    Edit { dir: String, subject: Subject, size: Option<api::Size> },
    EditScrollback { session: SessionId, dir: String, size: Option<api::Size> },
    Stop(SessionId),
    Sleep(SessionId),
    Restart { session: SessionId, fresh: bool, interactive: bool },
    Remove { session: SessionId, discard: bool, releases: bool },
    Rename { session: SessionId, name: String },
    Prompt { session: SessionId, text: String, keep_if_refused: bool, is_raw: bool },
    ChangeQueue(SessionId, api::queue_change::Kind),
    Answer(api::AnswerRequest),
    Allow { session: SessionId, address: String },
    Integrate { session: SessionId, step: Step, message: String },
    Merge { session: SessionId, attempt: super::merging::Attempt },
    OpenPullRequest(SessionId),
    PrepareResolution(SessionId),
    EditReview { session: SessionId, changes: api::Review },
    PreviewHandoff(api::HandoffRequest),
    WriteHandoff(api::HandoffRequest),
    ListHandoffs { dirs: Vec<String> },
    PreviewPickup(api::HandoffRef),
    CommitHandoff(api::HandoffRef),
    GetChoices,
    ListFolders(String),
    ListBranches(String),
    ReadChange { session: SessionId, change: api::Change },
    ReadArtifact(api::ArtifactRef),
    SearchConversations(api::SearchRequest),
    PreviewConversation(api::PreviewRequest),
    ReadConversation(api::PageRequest),
    Judge(SessionId),
    ScanConversation(String),
    Usage { by: api::usage_request::By, days: i64 },
    Pair { starts_web: bool },
    Team(Box<TeamCall>),
}

#[derive(Debug, PartialEq)]
pub enum TeamCall {
    ListPersonas(String),
    SearchKnowledge(api::KnowledgeQuery),
    ReadKnowledge(api::KnowledgeRef),
    ReviewKnowledge(api::KnowledgeReview),
    InitTeam(api::InitTeamRequest),
    TrustTeam(api::TeamRef),
    CommitTeam(api::CommitTeamRequest),
    ListTickets(api::TicketQuery),
    GetTicket(api::TicketRef),
    CreateTicket(api::NewTicket),
    /// One step after another.
    ChangeTicket(Vec<api::TicketChange>),
    StartTicket(Box<api::StartTicketRequest>, Placement),
    ListRuns(api::RunQuery),
}

impl From<TeamCall> for Call {
    fn from(call: TeamCall) -> Call {
        Call::Team(call.into())
    }
}

/// Where a new session is to show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    pub place: Place,
    /// Whoever types to another session after this time keeps their focus.
    pub yields_after: Option<Instant>,
}

/// The tab in which several new sessions are to show side by side.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub name: String,
    pub placement: Placement,
}

/// A stream of replies, which runs for as long as a pane wants it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Watch {
    Changes(SessionId),
    /// The last page of the conversation with this id, or of the session with this id.
    Conversation(String),
    Artifacts {
        root: String,
    },
    /// The team files of the project that has this folder.
    Team(String),
    /// The prompt with the id `hold` is not delivered meanwhile.
    Queue {
        session: SessionId,
        hold: Option<String>,
    },
    /// The rows above this `Frame::scrollback_end`.
    Scrollback {
        session: SessionId,
        end: u64,
    },
}
