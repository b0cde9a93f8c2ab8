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
    if [model, base, branch, persona].iter().all(|option| option.is_empty()) {
        return Ok(());
    }
    require_later_fields(client).await
}

/// The first release would ignore the fields that it lacks, and answer as if they were not given.
pub async fn require_later_fields(client: &mut Client) -> Result<(), Status> {
    let knows_them = client.get_server(Empty {}).await?.into_inner().has_later_fields;
    let too_old = || Status::unimplemented("the server does not know all of these options");
    knows_them.then_some(()).ok_or_else(too_old)
}
