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

/// An older server would ignore a model, a base or a branch, and start the session without them.
pub async fn require_launch_options(
    client: &mut Client,
    request: &CreateRequest,
) -> Result<(), Status> {
    let CreateRequest { model, base, branch, .. } = request;
    let has_none = model.is_empty() && base.is_empty() && branch.is_empty();
    if has_none || client.get_server(Empty {}).await?.into_inner().has_launch_options {
        return Ok(());
    }
    Err(Status::unimplemented("the server takes no model, base or branch"))
}
