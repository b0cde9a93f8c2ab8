//! The answer of one of a session's turns. An agent's file can lag behind its screen, so an answer
//! counts only if it is newer than the end of the turn before.

use anyhow::{Result, bail};
use tokio::time::sleep;

use super::own::{LAG_CHECK, LONGEST_LAG, age_of};
use super::{Capture, NOT_CAPTURED, SETTLE};
use crate::conversation::store::Answer;
use crate::engine::session::Handle;
use crate::engine::store::record::Record;
use crate::engine::worker::on_worker;

enum Found {
    NoConversation,
    NoAnswer,
    Answer(Answer),
}

/// When a turn ran, in milliseconds since 1970.
struct TurnTimes {
    /// The turn before had ended by then.
    earliest: i64,
    ended: i64,
}

impl TurnTimes {
    fn of(Record { spec, status }: &Record, turn: u64) -> Result<TurnTimes> {
        if turn == 0 {
            // The conversation, if there is one, is as it was resumed.
            return Ok(TurnTimes { earliest: i64::MIN, ended: spec.created });
        }
        let name = &status.name;
        let ended = match status.turn_ends.of(turn) {
            Some(time) => time,
            None if turn < status.progress.turns_ended => {
                bail!("turn {turn} of `{name}` is too long ago to tell its answer")
            }
            None if turn == status.progress.turns_ended => status.since,
            None if status.lifecycle.ending().is_some() => status.since,
            None => bail!("`{name}` has not answered yet; `agents wait` waits for its turn to end"),
        };
        Ok(TurnTimes { earliest: status.turn_ends.before(turn).unwrap_or(spec.created), ended })
    }
}

impl Capture {
    /// The answer of this turn, or of the latest. It waits for a file that lags.
    pub async fn answer(&self, handle: &Handle, turn: Option<u64>) -> Result<String> {
        let record = handle.record().await?;
        let name = &record.status.name;
        let turn = turn.unwrap_or(latest_turn(&record));
        let progress = &record.status.progress;
        // Some agents write the error down as if the model had said it.
        if turn == progress.turns_ended && progress.has_failed() {
            bail!("the turn of `{name}` failed: {}", progress.reason);
        }
        let times = TurnTimes::of(&record, turn)?;
        let may_lag = turn > 0 && self.has_reader(record.spec.agent.as_ref());
        if may_lag {
            // Until then, its last words in the file may be those before a tool call.
            sleep(SETTLE.saturating_sub(age_of(times.ended))).await;
        }
        loop {
            let is_last_look = !may_lag || age_of(times.ended) >= LONGEST_LAG;
            let record = handle.record().await?;
            let latest = latest_turn(&record);
            // The next turn may have begun, as for a prompt that was queued.
            let before = (latest > turn).then_some(times.ended);
            let capture = self.clone();
            let found = on_worker(move || Ok(capture.look_for_answer(&record, before)?)).await?;
            if before.is_none() && latest_turn(&handle.record().await?) > turn {
                continue;
            }
            match found {
                Found::Answer(answer) if answer.time >= times.earliest => return Ok(answer.text),
                _ if !is_last_look => sleep(LAG_CHECK).await,
                Found::NoConversation => bail!("`{name}` has no answer, as it has {NOT_CAPTURED}"),
                Found::Answer(_) | Found::NoAnswer => bail!(
                    "the conversation of `{name}` has no answer for its last turn; `agents read \
                     {name}` shows its screen"
                ),
            }
        }
    }

    fn look_for_answer(&self, record: &Record, before: Option<i64>) -> Result<Found> {
        let Some(meta) = self.session(record, &mut Vec::new())? else {
            return Ok(Found::NoConversation);
        };
        Ok(self.store()?.messages(&meta)?.answer(before)?.map_or(Found::NoAnswer, Found::Answer))
    }
}

/// Whether or not it has ended.
fn latest_turn(record: &Record) -> u64 {
    let progress = &record.status.progress;
    progress.turns_begun.max(progress.turns_ended)
}
