//! What the runner tells the cockpit.

use std::sync::Arc;

use super::ids::{HostId, SessionKey};
use super::request::{Comparison, Placement};
use super::settings::Settings;
use crate::api;
use crate::api::hosts::LastSeen;
use crate::terminal::Row;

pub enum Message {
    /// The link to a host is up, with this user's login there.
    Linked(HostId, api::Caller),
    /// The link is down, for this reason if one is known. The runner is trying again.
    LinkLost(HostId, String),
    ServerStopped,
    /// Comes before the first try at one of the other hosts.
    LastSeen(HostId, LastSeen),
    Update(HostId, Box<api::Update>),
    /// `doing` is that of the request.
    Reply {
        host: HostId,
        reply: Box<Reply>,
        doing: Option<String>,
    },
    Settings(Box<Settings>),
    /// A failure of the runner's own work in the background.
    Warning(String),
}

/// A failed call. Code acts on `detail`, and `message` is only for the user to read.
#[derive(Clone, Debug)]
pub struct Failure {
    pub message: String,
    pub detail: Option<api::error_detail::Kind>,
}

impl From<tonic::Status> for Failure {
    fn from(status: tonic::Status) -> Failure {
        Failure { message: api::explain_failure(&status), detail: api::detail_of(&status) }
    }
}

pub type Outcome<T> = Result<T, Failure>;

/// The outcome of a call or one item of a watch, with enough of the request to tell whose it is.
pub enum Reply {
    /// Nobody asked: the host can be reached now, so a call that failed may be made again.
    Linked,
    Started(Placement, Outcome<Box<api::Started>>),
    StartedSeveral {
        comparison: Comparison,
        started: Vec<api::Started>,
        /// In words for the user.
        failures: Vec<String>,
    },
    /// Work of which only warnings and a failure are news.
    Finished(Outcome<Vec<String>>),
    /// Work that is reported in words, with the session that it was for.
    Reported(Option<SessionKey>, Outcome<String>),
    /// With warnings.
    Removed(SessionKey, Outcome<Vec<String>>),
    Renamed {
        session: SessionKey,
        name: String,
        outcome: Outcome<()>,
    },
    Prompted {
        session: SessionKey,
        text: String,
        keep_if_refused: bool,
        outcome: Outcome<()>,
    },
    /// With the words that report it.
    Answered(SessionKey, Outcome<String>),
    Queue(SessionKey, Outcome<api::Queue>),
    QueueChanged(SessionKey, api::queue_change::Kind, Outcome<()>),
    HandoffPreview(api::HandoffRequest, Outcome<api::Files>),
    Handoffs(Outcome<Vec<api::HandoffList>>),
    PickupPreview(api::HandoffRef, Outcome<api::ArtifactText>),
    Choices(Outcome<api::Choices>),
    Folders(String, Outcome<Vec<String>>),
    Branches(String, Outcome<Vec<String>>),
    Changes(SessionKey, Outcome<api::ChangeList>),
    Patch(SessionKey, api::Change, Outcome<api::ArtifactText>),
    Review {
        session: SessionKey,
        changes: api::Review,
        outcome: Outcome<api::Review>,
    },
    Merged {
        session: SessionKey,
        attempt: super::merging::Attempt,
        outcome: Outcome<String>,
        /// The one that was last started in the session.
        ticket: Option<Box<api::Ticket>>,
    },
    /// The prompt that asks a session to resolve its conflict.
    Resolution(SessionKey, Outcome<String>),
    Artifacts {
        root: String,
        list: api::ArtifactList,
    },
    Artifact(api::ArtifactRef, Outcome<api::ArtifactText>),
    Conversations {
        query: String,
        outcome: Outcome<api::ConversationList>,
    },
    ConversationPreview(api::PreviewRequest, Outcome<api::ArtifactText>),
    Page(api::PageRequest, Outcome<api::ConversationPage>),
    /// `conversation` is as in the watch.
    LastPage {
        conversation: String,
        outcome: Outcome<api::ConversationPage>,
    },
    Scrollback(ScrollbackPage),
    /// With the folder that was named.
    Team(String, Outcome<api::Team>),
    Personas(String, Outcome<Vec<String>>),
    Knowledge(api::KnowledgeQuery, Outcome<api::KnowledgeList>),
    WikiPage(api::KnowledgeRef, Box<Outcome<api::WikiPage>>),
    TeamChanged(Outcome<api::TeamOutcome>),
    Tickets(api::TicketQuery, Outcome<api::TicketList>),
    Ticket(api::TicketRef, Box<Outcome<api::Ticket>>),
    Runs(api::RunQuery, Outcome<api::RunList>),
    Judged(SessionKey, Outcome<api::Judgement>),
    /// With the conversation's id.
    Secrets(String, Outcome<api::SecretList>),
    Usage(api::usage_request::By, Outcome<api::UsageReport>),
    Pairing(Outcome<Box<api::Invitation>>),
}

pub struct ScrollbackPage {
    pub session: SessionKey,
    /// As in the watch.
    pub end: u64,
    /// How many rows the pages before this one held.
    pub offset: usize,
    /// Newest first. The last page has none.
    pub rows: Vec<Arc<Row>>,
}
