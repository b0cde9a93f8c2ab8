//! Prints what an agent has answered, for `read --last` and `send --reply`.

use anyhow::Result;

use super::link::Link;
use super::output;
use crate::api;

/// That of this turn, or of the latest.
pub async fn print(link: &mut Link, conversation: String, turn: Option<u64>) -> Result<()> {
    let request = api::LastAnswerRequest { conversation, turn };
    let answer = link.insist(async |client| client.get_last_answer(request.clone()).await).await?;
    Ok(output::line(answer.text)?)
}
