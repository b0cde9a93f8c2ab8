//! Starts a session, unless the server is too old to do so as asked.

use tonic::Status;

use super::{Client, CreateRequest, Empty, Started};

pub async fn create_session(
    client: &mut Client,
    request: CreateRequest,
) -> Result<Started, Status> {
    require_launch_options(client, &request).await?;
    Ok(client.create_session(request).await?.into_inner())
}

/// An older server would ignore the options that it does not know, and start the session anyway.
pub async fn require_launch_options(
    client: &mut Client,
    request: &CreateRequest,
) -> Result<(), Status> {
    let CreateRequest { model, base, branch, persona, .. } = request;
    let has_launch_options = !(model.is_empty() && base.is_empty() && branch.is_empty());
    if !has_launch_options && persona.is_empty() {
        return Ok(());
    }
    let server = client.get_server(Empty {}).await?.into_inner();
    if !server.has_launch_options || (!persona.is_empty() && !server.has_team_files) {
        return Err(Status::unimplemented("the server does not know all of these options"));
    }
    Ok(())
}

/// An older server would ignore a request's ticket or persona, and answer as if it had none.
pub async fn require_tickets(client: &mut Client) -> Result<(), Status> {
    let knows_them = client.get_server(Empty {}).await?.into_inner().has_tickets;
    knows_them.then_some(()).ok_or_else(|| Status::unimplemented("the server has no tickets"))
}
