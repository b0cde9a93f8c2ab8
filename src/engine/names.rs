//! The names of sessions.

use std::path::Path;

use tonic::Status;

use super::Server;
use super::store::record::Record;
use crate::base::text::{is_unsafe, printable};

const MAX_NAME: usize = 64;

/// Whether a session may take this name.
pub fn check(server: &Server, name: &str) -> Result<(), Status> {
    let well_formed = (1..=MAX_NAME).contains(&name.chars().count())
        && !name.contains(is_unsafe)
        && name.trim() == name
        && !name.starts_with('-');
    if !well_formed {
        return Err(Status::invalid_argument(format!(
            "`{}` cannot be a name: a name has 1 to {MAX_NAME} characters, no control characters, no space at either end and no leading dash",
            printable(name, MAX_NAME + 1)
        )));
    }
    match server.find(name) {
        Ok(_) => Err(Status::already_exists(format!(
            "a session is already named `{name}`; choose another name, or remove it with `agents rm`"
        ))),
        Err(_) => Ok(()),
    }
}

/// The agent's or program's name, numbered if that is taken.
pub fn invent(server: &Server, record: &Record) -> String {
    let program = record
        .args
        .first()
        .and_then(|program| Path::new(program).file_name()?.to_str())
        .unwrap_or_default();
    let stem = if record.transient {
        "editor"
    } else if record.agent.is_empty() {
        program
    } else {
        &record.agent
    };
    let stem = printable(stem.trim_start_matches(['-', ' ']), MAX_NAME - 8);
    let mut names = [stem.trim().to_owned()]
        .into_iter()
        .chain((2..).map(|n| format!("{stem}-{n}")))
        .take(100_000);
    names.find(|name| check(server, name).is_ok()).unwrap_or(record.id.clone())
}
