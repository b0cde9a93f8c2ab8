//! The engine's errors as gRPC's.

use tonic::{Code, Status};

use crate::api::{self, error_detail::Kind};
use crate::engine::Error;

impl From<Error> for Status {
    fn from(error: Error) -> Status {
        let status = Status::new(code(&error), error.to_string());
        let work = match error {
            Error::UnmergedWork { work, .. } => {
                api::UnmergedWork { commits: work.commits as u64, files: work.files as u64 }
            }
            Error::UncountedWork { .. } => api::UnmergedWork::default(),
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
        | Error::Removed(_) => Code::NotFound,
        Error::NameTaken(_) => Code::AlreadyExists,
        Error::Invalid(_) => Code::InvalidArgument,
        Error::Denied(_) => Code::PermissionDenied,
        Error::Limit(_) => Code::ResourceExhausted,
        Error::Ended(_)
        | Error::StillRunning(_)
        | Error::UnmergedWork { .. }
        | Error::UncountedWork { .. }
        | Error::PromptRefused { .. }
        | Error::Failed(_) => Code::FailedPrecondition,
        Error::PromptInterrupted { .. } => Code::Aborted,
        Error::TimedOut => Code::DeadlineExceeded,
        Error::Leaving => Code::Unavailable,
        Error::Abandoned => Code::Cancelled,
        Error::Internal(_) => Code::Internal,
    }
}
