//! The exit codes, which scripts rely on, and the one that an error gets.

use std::io;
use std::process::ExitCode;

use tonic::{Code, Status};

use super::output;
use crate::api;

pub const SUCCESS: u8 = 0;
pub const FAILURE: u8 = 1;
pub const WRONG_USAGE: u8 = 2;
/// The prompt was delivered, but its turn needed a person: it blocked, or a command was denied.
pub const NEEDS_PERSON: u8 = 3;
/// As for `timeout(1)`.
pub const TIMED_OUT: u8 = 124;

/// Tells the user of an error, and returns its exit code.
pub fn report(error: &anyhow::Error) -> ExitCode {
    let code = code_of(error);
    if code != SUCCESS {
        match error.downcast_ref::<Status>() {
            Some(status) => output::warn(&api::explain_failure(status)),
            None => output::warn(&format!("{error:#}")),
        }
    }
    code.into()
}

fn code_of(error: &anyhow::Error) -> u8 {
    // A reader such as `head` has seen enough.
    if error.downcast_ref::<io::Error>().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
        return SUCCESS;
    }
    match error.downcast_ref::<Status>().map(Status::code) {
        Some(Code::InvalidArgument) => WRONG_USAGE,
        Some(Code::DeadlineExceeded) => TIMED_OUT,
        _ => FAILURE,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exit_code_follows_an_errors_code_and_not_its_words() {
        assert_eq!(code_of(&Status::invalid_argument("timed out").into()), 2);
        assert_eq!(code_of(&Status::deadline_exceeded("").into()), 124);
        assert_eq!(code_of(&Status::not_found("timed out").into()), 1);
        assert_eq!(code_of(&anyhow::anyhow!("Broken pipe")), 1);
        assert_eq!(code_of(&io::Error::from(io::ErrorKind::BrokenPipe).into()), 0);
    }
}
