//! The ticket that a session holds, for the steps that end the session's work.

use tonic::Status;

use super::{Caller, Client, RemoveRequest, SessionRef, TeamRef, Ticket, TicketChange, TicketRef};

/// The ticket that was last started in this session, with its project.
pub async fn held_ticket(
    client: &mut Client,
    caller: Option<Caller>,
    session: &str,
) -> Option<(TeamRef, Ticket)> {
    let session =
        client.get_session(SessionRef { session: session.into() }).await.ok()?.into_inner();
    let id = Some(session.ticket).filter(|id| !id.is_empty())?;
    let team = TeamRef { dir: session.project, caller };
    let ticket =
        client.get_ticket(TicketRef { team: Some(team.clone()), id }).await.ok()?.into_inner();
    (ticket.session == session.id).then_some((team, ticket))
}

/// With `releases`, a ticket that the session still works on becomes open again. Returns warnings.
pub async fn remove_session(
    client: &mut Client,
    caller: Option<Caller>,
    request: RemoveRequest,
    releases: bool,
) -> Result<Vec<String>, Status> {
    let held = held_ticket(client, caller, &request.session).await;
    client.remove_session(request).await?;
    let Some((team, Ticket { id, .. })) = held.filter(|(_, ticket)| ticket.is_at_work()) else {
        return Ok(Vec::new());
    };
    if !releases {
        return Ok(vec![format!(
            "{id} is still claimed; `agents ticket release {id}` makes it open"
        )]);
    }
    let change = TicketChange { team: Some(team), id, step: "release".into(), ..<_>::default() };
    Ok(client.change_ticket(change).await?.into_inner().warnings)
}
