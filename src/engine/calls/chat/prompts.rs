//! Runs a message from a chat, and words its reply.

use std::path::Path;

use crate::base::markdown;
use crate::base::text::{one_line, shortened};
use crate::config::InDoubt;
use crate::engine::calls::prompting::turn_request;
use crate::engine::calls::{AskRequest, Call, Caller, Permit, Sink, Stream};
use crate::engine::chat::{Censor, Member};
use crate::engine::launch::Origin;
use crate::engine::session::Handle;
use crate::engine::{Activity, ActivityKind, Engine, Error, Result, on_worker};

const MAX_DENIED_CHARS: usize = 300;
const MAX_DENIALS: usize = 10;

pub struct ChatPrompt {
    /// The same for each try of one message.
    pub id: String,
    pub text: String,
    pub target: ChatTarget,
}

pub enum ChatTarget {
    /// The chat's own session of this agent.
    Own(String),
    Desk(String),
}

#[derive(Clone, PartialEq)]
pub enum ChatProgress {
    Working,
    /// For what. Empty if an alert tells that.
    Waiting(String),
    Done(String),
}

/// How a turn went, before the secret scan.
#[derive(Default)]
pub(super) struct Reply {
    /// Markdown.
    pub text: String,
    /// Each is a tool, and what it was called for.
    denied: Vec<String>,
}

impl Caller {
    pub(super) fn chat_member(&self) -> Result<&Member> {
        self.principal.chat_member().ok_or(Error::NoAccess)
    }

    /// A failure of the turn is its reply. The stream fails only if another try could succeed, or
    /// if the sender has lost their access.
    pub fn prompt_from_chat(&self, prompt: ChatPrompt) -> Result<Stream<ChatProgress>> {
        let permit = self.permit(Call::PromptFromChat)?;
        if matches!(prompt.target, ChatTarget::Desk(_)) {
            self.check_is_owner(&permit)?;
        }
        let caller = self.clone();
        Ok(self.stream(async move |sink| {
            let found = match &prompt.target {
                ChatTarget::Own(agent) => caller.own_session(&permit, agent).await,
                ChatTarget::Desk(session) => permit.session(session),
            };
            let root = found.as_ref().ok().map(|handle| handle.info().project.root.clone());
            let reply = match async { caller.run_prompt(permit, found?, prompt, &sink).await }.await
            {
                Ok(reply) => reply,
                Err(error @ (Error::Leaving | Error::Abandoned)) => return Err(error),
                Err(Error::Failed(cause)) if cause.is::<InDoubt>() => {
                    return Err(Error::Failed(cause));
                }
                Err(Error::NoSuchSession(_)) => Reply::failed("that session has been removed"),
                Err(error) => Reply::failed(&error.to_string()),
            };
            let mut censor = caller.engine.censor(root.as_deref()).await?;
            sink.send(ChatProgress::Done(on_worker(move || Ok(reply.told(&mut censor))).await?))
                .await
        }))
    }

    async fn run_prompt(
        &self,
        permit: Permit,
        handle: Handle,
        prompt: ChatPrompt,
        sink: &Sink<ChatProgress>,
    ) -> Result<Reply> {
        sink.send(ChatProgress::Working).await?;
        if self.is_at_desk(&handle).await? {
            return self.prompt_at_desk(permit, handle, prompt, sink).await;
        }
        let ask =
            AskRequest { text: prompt.text, turn_id: Some(prompt.id.into()), ..<_>::default() };
        let turn = turn_request(&ask, self.engine.chat.gateway.client()?)?;
        let mut activities = self.queue_turn(permit, handle.clone(), turn, None);
        let mut denied = Vec::new();
        loop {
            let activity: Activity = activities.recv().await.ok_or_else(|| handle.removed())??;
            let text = match activity.kind() {
                ActivityKind::Denied => {
                    denied.push(format!("{} {}", activity.tool, activity.text));
                    continue;
                }
                ActivityKind::Completion => activity.text,
                ActivityKind::Error => Reply::failed(&activity.text).text,
                _ => continue,
            };
            return Ok(Reply { text, denied });
        }
    }

    /// Even a chat's own session can be opened in its agent's interface. Only the owner may then
    /// type into it.
    pub(super) async fn is_at_desk(&self, handle: &Handle) -> Result<bool> {
        Ok(self.chat_member()?.is_owner && !handle.current().await?.headless)
    }
}

impl Engine {
    /// With the policy of the project in `root`.
    pub(super) async fn censor(&self, root: Option<&Path>) -> Result<Censor> {
        let teams = self.teams.clone();
        let root = root.map(Path::to_owned);
        let env = Origin::of_server(&self.settings.catalog()).env;
        let tokens = self.chat.tokens.held();
        on_worker(move || Ok(Censor::new(teams.scanner(root.as_deref(), &env)?, tokens))).await
    }
}

impl Reply {
    pub(super) fn new(text: impl Into<String>) -> Reply {
        Reply { text: text.into(), denied: Vec::new() }
    }

    pub(super) fn failed(cause: &str) -> Reply {
        Reply::new(format!("**Failed:** {cause}"))
    }

    /// Nothing is shortened before it is scanned, since a part of a secret may pass for none.
    fn told(self, censor: &mut Censor) -> String {
        let mut parts = Vec::new();
        for call in self.denied.iter().take(MAX_DENIALS) {
            let call = shortened(&one_line(&censor.pass(call)), MAX_DENIED_CHARS, "…");
            parts.push(format!(
                "**Denied**, as nobody could approve it here: {}",
                markdown::code(&call)
            ));
        }
        let is_silent = self.text.trim().is_empty();
        parts.push(if is_silent {
            "It ended without an answer.".into()
        } else {
            censor.pass_markdown(&self.text)
        });
        parts.join("\n\n")
    }
}
