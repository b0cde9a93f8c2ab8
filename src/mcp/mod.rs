//! The API as MCP tools on standard input and output. The server limits what they may do.

mod arguments;
mod environment;
mod patience;
mod team;
mod tools;
mod waits;

use anyhow::Result;
use rmcp::ServiceExt;

use crate::api::{self, Target};
use crate::platform;
pub use team::serve as serve_team_tools;
use tools::Tools;

pub async fn serve(target: Target) -> Result<()> {
    environment::restore()?;
    let identity = find_identity(&target).await?;
    let service = Tools::new(target, identity).serve(rmcp::transport::stdio()).await?;
    service.waiting().await?;
    Ok(())
}

/// The id of the session that this process runs in, else its folder.
async fn find_identity(target: &Target) -> Result<String> {
    let mut connection = target.connect().await?;
    let list = connection.client.list_sessions(api::ListRequest::default()).await?.into_inner();
    let named = std::env::var(crate::SESSION_VARIABLE).ok();
    // A client may have passed on only some of its variables, so the session is also looked for
    // among our ancestors. The pids of another machine say nothing about those.
    let ancestors = if target.host.is_none() { platform::ancestors() } else { Vec::new() };
    let is_ours = |session: &api::Session| {
        named.as_ref() == Some(&session.id)
            || session.pid.is_some_and(|pid| ancestors.contains(&pid))
    };
    let session = list.sessions.into_iter().find(is_ours);
    Ok(session.map_or(connection.caller.dir, |session| session.id))
}
