//! The alerts that go to a chat's owner, and what became of their dialogs.

use std::time::Duration;

use crate::agent::dialog::{Answer, Dialog};
use crate::base::markdown;
use crate::base::text::one_line;
use crate::engine::calls::reading::current_sessions;
use crate::engine::calls::{AnswerRequest, Call, Caller, Permit, Stream};
use crate::engine::chat::{AlertRef, Censor, alert_of, find_channel};
use crate::engine::session::Handle;
use crate::engine::{Engine, Error, Result, SessionInfo, State, on_worker};

/// An alert counts once it has stood this long. A dialog may be drawn in steps, and a turn's end
/// may be followed by its failure, a pause of the queue, or the next prompt.
const SETTLE: Duration = Duration::from_millis(500);
/// How long a dialog may take to close after a key.
const CLOSING: Duration = Duration::from_secs(5);

#[derive(Clone, PartialEq)]
pub struct AlertList {
    pub owner: Option<String>,
    pub alerts: Vec<AlertRef>,
}

/// `Alert` in `assets/agents.proto` describes the fields.
pub enum Alert {
    Stands { name: String, news: String, text: String, dialog: Option<Dialog> },
    Over(String),
}

impl Caller {
    pub fn watch_alerts(&self, channel: String) -> Result<Stream<AlertList>> {
        let permit = self.permit(Call::WatchAlerts)?;
        let engine = self.engine.clone();
        Ok(self.stream(async move |sink| {
            let mut list = engine.signals.watch_list();
            let mut told = None;
            // Until a session is recovered, it would seem to have lost its dialog.
            current_sessions(&permit).await;
            loop {
                let users_changed = engine.chat.users.changed();
                let seen = engine.alerts(&permit);
                tokio::time::sleep(SETTLE).await;
                let config = engine.chat_config().await?;
                let owner = engine.chat.users.owner_of(find_channel(&config, &channel)?);
                let now = engine.alerts(&permit);
                let settled = |alert: &AlertRef| AlertRef {
                    is_due: alert.is_due && seen.contains(alert),
                    ..alert.clone()
                };
                let alerts = now.iter().map(settled).collect();
                sink.send_if_new(AlertList { owner, alerts }, &mut told).await?;
                let alerts_changed = async {
                    while engine.alerts(&permit) == seen && now == seen {
                        _ = list.changed().await;
                    }
                };
                tokio::select! {
                    () = alerts_changed => {}
                    () = users_changed => {}
                }
            }
        }))
    }

    pub async fn read_alert(&self, session: &str, id: &str) -> Result<Alert> {
        let permit = self.permit(Call::ReadAlert)?;
        let Ok(handle) = permit.session(session) else {
            return Ok(Alert::Over("The session has been removed.".into()));
        };
        // An answer that is under way has the lock until its dialog has gone.
        drop(handle.operation_lock.lock().await);
        let info = handle.current().await?;
        let mut censor = self.engine.censor(Some(&info.project.root)).await?;
        if self.engine.alert_of(&handle, &info).is_none_or(|alert| alert.id() != id) {
            let outcome = outcome_of(&handle, id).await?;
            return on_worker(move || Ok(Alert::Over(censor.pass(&outcome)))).await;
        }
        let (news, mut text) = match info.state {
            State::Blocked if info.dialog.is_some() => ("needs you".into(), String::new()),
            State::Blocked => ("is blocked".into(), markdown::code(&info.reason)),
            State::Exited => (format!("has ended: {}", info.ending_label()), String::new()),
            _ if info.failed => {
                ("has failed".into(), markdown::code(&self.engine.cause_of_failure(&handle).await))
            }
            _ if !info.unseen => ("waits".into(), String::new()),
            _ => (
                "has finished".into(),
                self.engine.answer_of(&handle, None).await.unwrap_or_default(),
            ),
        };
        let was_cut_short = handle
            .record()
            .await?
            .status
            .answered
            .is_some_and(|it| it.denied_in == Some(info.turns));
        if info.unseen && was_cut_short && text.is_empty() && info.dialog.is_none() {
            return Ok(Alert::Over("Its turn has ended with the denial.".into()));
        } else if info.queue.paused.is_some() {
            text = format!("Its queue is paused, until it is resumed at the desk.\n\n{text}");
        }
        on_worker(move || {
            Ok(Alert::Stands {
                name: censor.pass(&info.name),
                news,
                text: censor.pass_markdown(text.trim()),
                dialog: info.dialog.as_ref().map(|dialog| censored(dialog, &mut censor)),
            })
        })
        .await
    }

    /// Nobody in a chat agrees to what they were not shown.
    pub(in crate::engine::calls) async fn check_answer_from_chat(
        &self,
        permit: &Permit,
        handle: &Handle,
        request: &AnswerRequest,
    ) -> Result<()> {
        if self.principal.chat_member().is_none() {
            return Ok(());
        }
        let info = handle.current().await?;
        let meant =
            info.dialog.clone().filter(|dialog| request.dialog_id.as_ref() == Some(&dialog.id));
        let dialog = meant.ok_or_else(|| Error::DialogGone(info.name.clone()))?;
        let mut censor = self.engine.censor(Some(&info.project.root)).await?;
        let is_whole = on_worker(move || Ok(censored(&dialog, &mut censor).is_whole)).await?;
        if !is_whole && request.answer != Answer::Deny {
            return permit
                .deny(Some(handle), "a dialog that was not shown whole can only be denied");
        }
        Ok(())
    }
}

impl Engine {
    /// A headless turn's `reason` is cut short, and a part of a secret may pass for none.
    async fn cause_of_failure(&self, handle: &Handle) -> String {
        let info = handle.info();
        if info.headless
            && let Err(error) = self.answer_of(handle, None).await
        {
            return one_line(&error.to_string());
        }
        info.reason.clone()
    }

    fn alerts(&self, permit: &Permit) -> Vec<AlertRef> {
        permit
            .sessions()
            .iter()
            .filter_map(|handle| self.alert_of(handle, &handle.info()))
            .collect()
    }

    fn alert_of(&self, handle: &Handle, info: &SessionInfo) -> Option<AlertRef> {
        if info.dialog.is_none() && info.called.is_none() {
            return None;
        }
        let since = self.chat.gateway.settings()?.since;
        alert_of(info, &self.queues.of(handle).ok()?.status().queue, since)
    }
}

/// Of keys that were typed into a dialog, it is not known what they chose.
async fn outcome_of(handle: &Handle, alert: &str) -> Result<String> {
    let is_meant = |first_id: &str| AlertRef::dialog_of(alert) == Some(first_id);
    let has_gone =
        |info: &SessionInfo| info.dialog.as_ref().is_none_or(|it| !is_meant(&it.first_id));
    _ = tokio::time::timeout(CLOSING, handle.until(has_gone)).await;
    let status = handle.record().await?.status;
    Ok(match status.answered.filter(|answered| is_meant(&answered.dialog)) {
        _ if status.progress.dialog.is_some_and(|dialog| is_meant(&dialog.first_id)) => {
            "It has had a key since, so this no longer answers it.".into()
        }
        Some(answered) => format!("{}.", answered.outcome),
        None if status.lifecycle.ending().is_some() => "The session has ended.".into(),
        None => "Answered at the desk.".into(),
    })
}

/// The question holds the command. Blocks.
fn censored(dialog: &Dialog, censor: &mut Censor) -> Dialog {
    let question = censor.pass_rows(&dialog.question);
    let choices: Vec<String> = dialog.choices.iter().map(|it| censor.pass_rows(it)).collect();
    let is_whole = dialog.is_whole && question == dialog.question && choices == dialog.choices;
    Dialog {
        question,
        choices,
        is_whole,
        can_allow: dialog.can_allow && is_whole,
        command: String::new(),
        ..dialog.clone()
    }
}
