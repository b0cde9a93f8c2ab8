//! Why a call failed. Clients act on the variant, and show the message.

use crate::base::text::counted;
use crate::repo::{Obstacle, UnmergedWork};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no session is named `{0}`; `agents ls` lists them")]
    NoSuchSession(String),
    #[error("no session or conversation is named `{0}`; `agents history` lists them")]
    NoSuchConversation(String),
    #[error("no queued prompt has the id `{0}`; it may have been delivered")]
    NoSuchPrompt(String),
    #[error("no entry has the id `{0}`; `agents knowledge ls` lists them")]
    NoSuchEntry(String),
    #[error("no ticket has the id `{0}`; `agents ticket ls` lists them")]
    NoSuchTicket(String),
    #[error("no run has the id `{0}`; `agents runs ls` lists them")]
    NoSuchRun(String),
    #[error("no device, link or chat user has the id `{0}`; `agents access ls` lists them")]
    NoSuchGrant(String),
    #[error("the web page is off; `agents web start` turns it on")]
    WebIsOff,
    #[error("{holder} has claimed {id}; `agents ticket start --take` takes it over")]
    TicketClaimed { id: String, holder: String },
    #[error("no entry or page is named `{0}`")]
    NoSuchPage(String),
    #[error("cannot read {path}: {cause}")]
    NoSuchFile { path: String, cause: std::io::Error },
    #[error("session `{0}` was removed")]
    Removed(String),
    #[error("a session is already named `{0}`; choose another name, or remove it with `agents rm`")]
    NameTaken(String),
    /// The request could not succeed in any state.
    #[error("{0}")]
    Invalid(String),
    /// The principal may not do this.
    #[error("{0}")]
    Denied(String),
    #[error("this access was revoked, or has expired")]
    NoAccess,
    #[error("this link or code is wrong, was used already, or has expired")]
    BadCode,
    /// There is no room for it now.
    #[error("{0}")]
    Limit(String),
    #[error("`{0}` has ended; `agents restart` starts it again")]
    Ended(String),
    #[error("`{0}` is still running; stop it first, or add --force")]
    StillRunning(String),
    #[error(
        "`{name}` has {} and {}; --discard deletes them",
        counted(work.commits, "unmerged commit"),
        counted(work.files, "uncommitted file")
    )]
    UnmergedWork { name: String, work: UnmergedWork },
    #[error("cannot tell what work `{name}` has; --discard deletes it all: {cause:#}")]
    UncountedWork { name: String, cause: anyhow::Error },
    #[error(transparent)]
    Obstacle(Obstacle),
    /// Nothing was typed.
    #[error("the prompt was not sent: `{name}` {why}")]
    PromptRefused { name: String, why: String },
    /// Nothing was typed, since the model would not get the text as it is.
    #[error("the prompt was not sent: `{name}` {why}; `agents send --raw` types it anyway")]
    PromptWouldChange { name: String, why: String },
    #[error(
        "the prompt was not sent: `{0}` took its first word for a command that it does not know; \
         begin it with another word"
    )]
    UnknownCommand(String),
    /// The prompt may be in the agent's input box, or an answer may have arrived.
    #[error("`{name}` {what}; look with `agents read`")]
    PromptInterrupted { name: String, what: String },
    #[error("`{0}` shows no dialog")]
    NoDialog(String),
    #[error("nothing was answered: `{0}` no longer shows that dialog")]
    DialogGone(String),
    #[error("timed out")]
    TimedOut,
    #[error("the server is leaving")]
    Leaving,
    #[error("nobody waits for this any more")]
    Abandoned,
    /// A fault of ours, or of the machine.
    #[error("{0}")]
    Internal(String),
    /// Any other failure. Its message names what the user can mend.
    #[error("{0:#}")]
    Failed(anyhow::Error),
}

impl Error {
    pub(super) fn failed(message: impl Into<String>) -> Error {
        Error::Failed(anyhow::Error::msg(message.into()))
    }
}

impl From<anyhow::Error> for Error {
    /// An error of the engine that has passed through a lower folder keeps its variant.
    fn from(error: anyhow::Error) -> Error {
        let error = match error.downcast() {
            Ok(obstacle) => return Error::Obstacle(obstacle),
            Err(other) => other,
        };
        error.downcast().unwrap_or_else(Error::Failed)
    }
}

impl From<crate::agent::CatalogError> for Error {
    fn from(error: crate::agent::CatalogError) -> Error {
        Error::Failed(error.into())
    }
}

impl From<crate::config::InDoubt> for Error {
    fn from(error: crate::config::InDoubt) -> Error {
        Error::Failed(error.into())
    }
}
