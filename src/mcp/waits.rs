//! The tools that wait for another agent. When their time is over the work goes on, and they tell
//! the model how it stands and how to get its answer.

use std::time::Duration;

use serde_json::json;
use tokio::sync::watch;
use tonic::{Code, Status, Streaming};

use super::arguments::{Prompt, Wait};
use super::patience::{Patience, timeout_ms};
use super::tools::{Answer, Failure, Tools};
use crate::api::activity::Kind;
use crate::api::{self, Activity, Client, Connection, State};
use crate::base::tasks;

/// The states in which a session does nothing more by itself.
const AT_REST: [State; 5] =
    [State::Idle, State::Background, State::Blocked, State::Exited, State::Stopped];
/// The least that a prompt is given to be taken, however soon its call is to return.
const TIME_TO_BEGIN: Duration = Duration::from_secs(5);

const WAIT_AGAIN: &str = "Call `wait` for it again.";
const WAS_SENT: &str = "It has the prompt, so do not send that again. Call `wait` for the answer.";
const WAS_NOT_SENT: &str = "The prompt was not sent. Call `wait`, and then send it again.";

/// A turn of `ask`, whose reply `wait` gives if the call returned first.
#[derive(Clone)]
pub struct AskedTurn {
    number: u64,
    outcome: watch::Receiver<Option<Result<Vec<Activity>, Status>>>,
}

impl AskedTurn {
    /// Reads the stream to its end, whether or not anybody still waits.
    fn follow(number: u64, stream: Streaming<Activity>) -> AskedTurn {
        let (sender, outcome) = watch::channel(None);
        tasks::spawn(async move { sender.send_replace(Some(api::rest_of_turn(stream).await)) });
        AskedTurn { number, outcome }
    }

    async fn activities(mut self) -> Result<Vec<Activity>, Status> {
        let outcome = self.outcome.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        outcome.unwrap_or_else(|| Err(Status::internal("the turn's outcome was lost")))
    }
}

impl Tools {
    pub(super) async fn prompt_and_wait(&self, prompt: Prompt, patience: Patience) -> Answer {
        let Connection { mut client, caller } = self.connect().await?;
        let Prompt { session, text, .. } = prompt;
        let request = api::PromptRequest {
            session: session.clone(),
            text,
            timeout_ms: timeout_ms(patience.left().max(TIME_TO_BEGIN)),
            needs_turn: true,
            raw: false,
            caller: Some(caller),
        };
        let delivery = match client.send_prompt(self.as_agent(request)).await {
            Err(status) if status.code() == Code::DeadlineExceeded => {
                return Err(self.unfinished(status, &session, WAS_NOT_SENT).await);
            }
            delivery => delivery?.into_inner(),
        };
        let request = api::WaitRequest {
            session: session.clone(),
            // A prompt such as `/clear` begins no turn, and turn 0 has always ended.
            turn: Some(delivery.turn.unwrap_or(0)),
            timeout_ms: timeout_ms(patience.left()),
            ..Default::default()
        };
        match client.wait_for(self.as_agent(request)).await {
            Ok(session) => self.report(&mut client, session.into_inner()).await,
            Err(status) => Err(self.unfinished(status, &session, WAS_SENT).await),
        }
    }

    pub(super) async fn wait_for_rest(&self, wait: Wait, patience: Patience) -> Answer {
        let mut client = self.connect().await?.client;
        let states = if wait.text.is_some() { Vec::new() } else { AT_REST.map(i32::from).into() };
        let request = api::WaitRequest {
            session: wait.session.clone(),
            states,
            text: wait.text.unwrap_or_default(),
            timeout_ms: timeout_ms(patience.left()),
            turn: None,
            after_prompts: true,
        };
        match client.wait_for(self.as_agent(request)).await {
            Ok(session) => self.report(&mut client, session.into_inner()).await,
            Err(status) => Err(self.unfinished(status, &wait.session, WAIT_AGAIN).await),
        }
    }

    pub(super) async fn ask_and_wait(&self, prompt: Prompt, patience: Patience) -> Answer {
        let Connection { mut client, caller } = self.connect().await?;
        let name = prompt.session;
        let session = api::CreateRequest {
            name: name.clone(),
            agent: prompt.agent.unwrap_or_default(),
            caller: Some(caller),
            ..Default::default()
        };
        let request =
            api::AskRequest { session: Some(session), text: prompt.text, ..Default::default() };
        let mut stream = client.ask(self.as_agent(request)).await?.into_inner();
        // Dropping the stream takes a turn out of the queue, but does not end one that has begun.
        let started = match within(patience.left().max(TIME_TO_BEGIN), stream.message()).await {
            Err(status) if status.code() == Code::DeadlineExceeded => {
                return Err(self.unfinished(status, &name, WAS_NOT_SENT).await);
            }
            started => started?.unwrap_or_default(),
        };
        let turn = AskedTurn::follow(started.turn, stream);
        if let Ok(session) = self.session(&name).await {
            self.asked.lock().insert(session.id, turn.clone());
        }
        let activities = match within(patience.left(), turn.activities()).await {
            Ok(activities) => activities,
            Err(status) => return Err(self.unfinished(status, &name, WAS_SENT).await),
        };
        let (answer, denied) = reply_and_denials(activities)?;
        let mut reply = json!({ "answer": answer, "denied": denied });
        if !started.warnings.is_empty() {
            reply["warnings"] = started.warnings.into();
        }
        Ok(reply.to_string())
    }

    /// Tells how the session stands, and what it last said.
    async fn report(&self, client: &mut Client, session: api::Session) -> Answer {
        let mut report = json!({
            "session": session.name,
            "state": session.state().name(),
            "reason": session.reason,
            "failed": session.failed,
            "answer": null,
        });
        let asked = self.asked.lock().get(&session.id).cloned();
        if let Some(asked) = asked.filter(|asked| asked.number == session.turns)
            && let Ok(activities) = asked.activities().await
        {
            // A failure is in `reason`.
            if let Ok((answer, denied)) = reply_and_denials(activities) {
                report["answer"] = answer.into();
                report["denied"] = denied.into();
            }
        } else if session.state() != State::Blocked {
            report["answer"] = self.last_reply(client, session).await.into();
        }
        Ok(report.to_string())
    }

    /// `None` if its last turn has no answer that we can read.
    async fn last_reply(&self, client: &mut Client, session: api::Session) -> Option<String> {
        let conversation = session.id;
        let request = api::LastAnswerRequest {
            conversation: conversation.clone(),
            turn: Some(session.turns),
        };
        let answer = match client.get_last_answer(self.as_agent(request)).await {
            Err(status) if status.code() == Code::Unimplemented => {
                let request =
                    api::PreviewRequest { conversation, last_reply: true, ..Default::default() };
                client.preview_conversation(self.as_agent(request)).await
            }
            answer => answer,
        };
        Some(answer.ok()?.into_inner().text)
    }

    async fn session(&self, name: &str) -> Result<api::Session, Failure> {
        let mut client = self.connect().await?.client;
        let request = api::SessionRef { session: name.into() };
        Ok(client.get_session(self.as_agent(request)).await?.into_inner())
    }

    /// The failure of a wait. If only the wait has ended, it tells the state and gives `advice`.
    async fn unfinished(&self, status: Status, name: &str, advice: &str) -> Failure {
        let cause = match status.code() {
            Code::DeadlineExceeded => "timed out",
            _ if api::is_link_failure(&status) => "the link to the server was lost",
            _ => return status.into(),
        };
        match self.session(name).await {
            Ok(session) => {
                Failure(format!("{cause}: `{name}` is {}. {advice}", session.state().name()))
            }
            Err(_) => Failure(format!("{cause}. {advice}")),
        }
    }
}

async fn within<T>(
    limit: Duration,
    call: impl Future<Output = Result<T, Status>>,
) -> Result<T, Status> {
    let outcome = tokio::time::timeout(limit, call).await;
    outcome.unwrap_or_else(|_| Err(Status::deadline_exceeded("timed out")))
}

/// A turn's reply, and the tool calls that needed an approval.
fn reply_and_denials(mut activities: Vec<Activity>) -> Result<(String, Vec<String>), Failure> {
    let outcome = activities.pop().unwrap_or_default();
    if outcome.kind() != Kind::Completion {
        return Err(Failure(outcome.text));
    }
    let denied = activities.into_iter().filter(|activity| activity.kind() == Kind::Denied);
    Ok((outcome.text, denied.map(|call| call.text).collect()))
}
