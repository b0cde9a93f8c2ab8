//! Answers a session's dialog, if it is still the one that the caller saw, and sees it go.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout, timeout_at};

use super::{Call, Caller};
use crate::agent::dialog::Answer;
use crate::engine::session::{AnswerAttempt, AnswerProgress, Command, Handle};
use crate::engine::{Error, Result, SessionInfo, State};

/// How long an agent may take to show the choice selected, and again to close its dialog.
const PATIENCE: Duration = Duration::from_secs(10);
/// A selection that has not arrived after this many keys is not going to.
const MAX_MOVES: usize = 30;

pub struct AnswerRequest {
    pub answer: Answer,
    /// `None` for the dialog that shows as the call arrives.
    pub dialog_id: Option<String>,
    /// The id of the session that the client runs in.
    pub from_session: Option<String>,
}

impl Caller {
    /// Returns the session as it is once the dialog has gone.
    pub async fn answer_dialog(
        &self,
        session: &str,
        request: AnswerRequest,
    ) -> Result<Arc<SessionInfo>> {
        let caller = self.as_agent_in(request.from_session.as_deref()).await?;
        let permit = caller.permit(Call::AnswerDialog)?;
        let handle = permit.session(session)?;
        self.check_answer_from_chat(&permit, &handle, &request).await?;
        let shutdown = self.engine.shutdown.clone();
        let whence = self.principal.whence();
        let answered = self.carry_out(permit.clone(), Some(handle.clone()), async move {
            let session = handle.current().await?;
            let Some(dialog) = &session.dialog else {
                return Err(Error::NoDialog(session.name.clone()));
            };
            let dialog_id = request.dialog_id.unwrap_or_else(|| dialog.id.clone());
            let answering = async {
                let _operation = handle.operation_lock.lock().await;
                let first_id = press_keys(&handle, dialog_id, request.answer, whence).await?;
                see_it_go(&handle, &first_id).await
            };
            let cut_off = unconfirmed(&handle, "may lack the answer, as the server left");
            shutdown.unless_cut_off(answering).await.unwrap_or(Err(cut_off))
        });
        Ok(permit.shown(answered.await?))
    }
}

/// No key is ever pressed twice, since the second might reach the next dialog. Returns the id that
/// this one appeared with.
async fn press_keys(
    handle: &Handle,
    dialog_id: String,
    answer: Answer,
    whence: String,
) -> Result<String> {
    let deadline = Instant::now() + PATIENCE;
    let mut observed = handle.observed.clone();
    let mut moved_from = None;
    let mut moves = 0;
    while moves <= MAX_MOVES && Instant::now() < deadline {
        observed.mark_unchanged();
        let attempt = AnswerAttempt {
            dialog_id: dialog_id.clone(),
            answer,
            whence: whence.clone(),
            moved_from,
        };
        let mut next_try = deadline;
        match handle.ask(|reply| Command::AnswerDialog(attempt, reply)).await?? {
            AnswerProgress::Pressed { first_id } => return Ok(first_id),
            AnswerProgress::NotYet(None) => {}
            AnswerProgress::NotYet(Some(wait)) => next_try = deadline.min(Instant::now() + wait),
            AnswerProgress::MovedFrom(index) => {
                moved_from = Some(index);
                moves += 1;
            }
        }
        // Whether it has changed or the time is over, the next attempt tells.
        _ = timeout_at(next_try, observed.changed()).await;
    }
    Err(unconfirmed(handle, "did not select that choice, so nothing was answered"))
}

/// Also waits for the state that follows, so that a script's next command finds that.
async fn see_it_go(handle: &Handle, first_id: &str) -> Result<Arc<SessionInfo>> {
    let has_gone = |session: &SessionInfo| match &session.dialog {
        Some(dialog) => dialog.first_id != first_id,
        None => session.state != State::Blocked || session.is_at_usage_limit(),
    };
    match timeout(PATIENCE, handle.until(has_gone)).await {
        Ok(outcome) => outcome.map(|()| handle.info()),
        Err(_) => Err(unconfirmed(handle, "got the answer, but still seems to show its dialog")),
    }
}

fn unconfirmed(handle: &Handle, what: &str) -> Error {
    Error::PromptInterrupted { name: handle.info().name.clone(), what: what.into() }
}
