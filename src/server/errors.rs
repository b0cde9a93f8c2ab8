//! The engine's errors as gRPC's.

use tonic::{Code, Status};

use crate::api::{self, error_detail::Kind};
use crate::engine::Error;
use crate::repo::Obstacle;

impl From<Error> for Status {
    fn from(error: Error) -> Status {
        let status = Status::new(code(&error), error.to_string());
        let work = match error {
            Error::UnmergedWork { work, .. } => {
                api::UnmergedWork { commits: work.commits as u64, files: work.files as u64 }
            }
            Error::UncountedWork { .. } => api::UnmergedWork::default(),
            Error::NoDialog(_) | Error::DialogGone(_) => {
                return api::with_detail(status, Kind::DialogGone(api::Empty {}));
            }
            Error::PromptWouldChange { why, .. } => {
                return api::with_detail(status, Kind::PromptWouldChange(why));
            }
            Error::Obstacle(Obstacle::Uncommitted { files }) => {
                return api::with_detail(status, Kind::UncommittedFiles(files as u64));
            }
            Error::Obstacle(Obstacle::Conflict(_)) => {
                return api::with_detail(status, Kind::Conflict(api::Empty {}));
            }
            Error::WebIsOff => return api::with_detail(status, Kind::WebIsOff(api::Empty {})),
            _ => return status,
        };
        api::with_detail(status, Kind::UnmergedWork(work))
    }
}

fn code(error: &Error) -> Code {
    match error {
        Error::NoSuchSession(_)
        | Error::NoSuchConversation(_)
        | Error::NoSuchFile { .. }
        | Error::NoSuchPrompt(_)
        | Error::NoSuchEntry(_)
        | Error::NoSuchTicket(_)
        | Error::NoSuchRun(_)
        | Error::NoSuchPage(_)
        | Error::NoSuchGrant(_)
        | Error::Removed(_) => Code::NotFound,
        Error::NameTaken(_) | Error::TicketClaimed { .. } => Code::AlreadyExists,
        Error::Invalid(_) => Code::InvalidArgument,
        Error::Denied(_) => Code::PermissionDenied,
        Error::NoAccess | Error::BadCode => Code::Unauthenticated,
        Error::Limit(_) => Code::ResourceExhausted,
        Error::Ended(_)
        | Error::StillRunning(_)
        | Error::UnmergedWork { .. }
        | Error::UncountedWork { .. }
        | Error::Obstacle(_)
        | Error::PromptRefused { .. }
        | Error::NoDialog(_)
        | Error::DialogGone(_)
        | Error::PromptWouldChange { .. }
        | Error::UnknownCommand(_)
        | Error::WebIsOff
        | Error::Failed(_) => Code::FailedPrecondition,
        Error::PromptInterrupted { .. } => Code::Aborted,
        Error::TimedOut => Code::DeadlineExceeded,
        Error::Leaving => Code::Unavailable,
        Error::Abandoned => Code::Cancelled,
        Error::Internal(_) => Code::Internal,
    }
}
