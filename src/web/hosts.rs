//! Tells a paired device of the other hosts' sessions.

use serde_json::{Value, json};

use super::connection::Peer;
use super::protocol::Failure;
use crate::api;
use crate::api::json::or_null;

/// Says nothing while there has been no host.
pub async fn pass_on(peer: &Peer) -> Result<(), Failure> {
    let mut lists = peer.server().watch_hosts(peer.ask(api::Empty {})).await?.into_inner();
    let mut has_told = false;
    while let Some(list) = lists.message().await? {
        has_told |= !list.hosts.is_empty();
        if has_told {
            let hosts = Vec::from_iter(list.hosts.iter().map(host));
            peer.tell(json!({ "type": "hosts", "hosts": hosts })).await;
        }
    }
    Ok(())
}

fn host(host: &api::OtherHost) -> Value {
    let session = |session: &api::OtherSession| {
        json!({
            "id": session.id,
            "name": session.name,
            "agent": session.agent,
            "project": session.project,
            "label": session.label,
            "needs_you": session.needs_you,
            "reason": or_null(&session.reason),
            "state_since": session.state_since,
        })
    };
    json!({
        "name": host.name,
        "url": or_null(&host.address),
        "unreachable": host.unreachable,
        "sessions": Vec::from_iter(host.sessions.iter().map(session)),
    })
}
