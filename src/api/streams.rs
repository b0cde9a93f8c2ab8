//! Streamed answers, read to their end.

use tonic::{IntoRequest, Status, Streaming};

use super::activity::Kind;
use super::{Activity, AskRequest, Client, ReadRequest};
use crate::terminal::Row;

/// All the rows asked for, oldest first.
pub async fn read_rows(
    client: &mut Client,
    request: impl IntoRequest<ReadRequest>,
) -> Result<Vec<Row>, Status> {
    let mut pages = client.read_rows(request).await?.into_inner();
    let mut rows = Vec::new();
    // The newest page comes first, but within a page the oldest row does.
    while let Some(page) = pages.message().await? {
        rows.extend(page.rows.into_iter().rev().map(Row::from));
    }
    rows.reverse();
    Ok(rows)
}

/// A headless turn's activity, to its end.
pub async fn whole_turn(
    client: &mut Client,
    request: impl IntoRequest<AskRequest>,
) -> Result<Vec<Activity>, Status> {
    rest_of_turn(client.ask(request).await?.into_inner()).await
}

/// What is left of such a stream.
pub async fn rest_of_turn(mut stream: Streaming<Activity>) -> Result<Vec<Activity>, Status> {
    let mut activities = Vec::new();
    while let Some(activity) = stream.message().await? {
        let is_last = matches!(activity.kind(), Kind::Completion | Kind::Error);
        activities.push(activity);
        if is_last {
            return Ok(activities);
        }
    }
    Err(Status::unavailable("the turn's stream ended early"))
}
