//! `agents call`: one team operation, with no more rights than an agent has.

use std::path::Path;

use anyhow::Result;
use tonic::Status;

use super::args::Call;
use super::output;
use super::send::prompt_text;
use crate::api::operations::{Arguments, OPERATIONS, Operation};
use crate::api::{self, Connection, Target};
use crate::base::files::expand_home;

pub async fn run(target: Target, call: Call) -> Result<()> {
    let unknown = || {
        let names = Vec::from_iter(OPERATIONS.iter().map(|operation| operation.name));
        Status::invalid_argument(format!("the operations are {}", names.join(", ")))
    };
    let operation = Operation::named(&call.operation).ok_or_else(unknown)?;
    let text = prompt_text(call.arguments)?;
    let arguments: Arguments = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Status::invalid_argument(format!("expected a JSON object: {error}")))?;
    let mut connection = target.connect().await?;
    let agent = identity(&mut connection, call.dir.as_deref().unwrap_or_default()).await;
    let result = operation.carry_out(&mut connection.client, Some(&agent), &arguments).await?;
    Ok(output::json(&result)?)
}

/// In the session of an agent or of a ticket, it is that session. Anywhere else it is an agent in the
/// folder.
async fn identity(Connection { client, caller }: &mut Connection, dir: &str) -> String {
    if let Some(session) = caller.var(crate::SESSION_VARIABLE).map(String::from)
        && let Ok(found) = client.get_session(api::SessionRef { session }).await
        && let found = found.into_inner()
        && (found.runs_agent() || !found.ticket.is_empty())
    {
        return found.id;
    }
    let home = Path::new(caller.var("HOME").unwrap_or_default());
    Path::new(&caller.dir).join(expand_home(dir, home)).to_string_lossy().into()
}
