//! Prompts, headless turns and keys.

use std::time::Duration;

use tokio::sync::mpsc;

use super::{Call, Caller, CreateRequest, Permit};
use crate::base::ids::TurnId;
use crate::base::{clock, tasks};
use crate::engine::launch::ClientProcess;
use crate::engine::prompts::{self, Delivery};
use crate::engine::session::{Command, Handle};
use crate::engine::store::record::Turn;
use crate::engine::turns::TurnRequest;
use crate::engine::{Activity, Error, Result};
use crate::terminal::input::Input;

const MAX_TURN_ID: usize = 64;

pub struct PromptRequest {
    pub text: String,
    /// For the wait until the agent can take it.
    pub limit: Option<Duration>,
    /// Refuse a program whose turns cannot be followed.
    pub needs_turn: bool,
    /// Type it even if the agent will change it, or act on it.
    pub is_raw: bool,
    pub client: ClientProcess,
}

#[derive(Default)]
pub struct AskRequest {
    pub text: String,
    pub turn_id: Option<TurnId>,
    /// Counts the time in the queue too.
    pub limit: Option<Duration>,
    pub max_tokens: Option<u64>,
}

/// It has no bound, so that a client that does not read cannot hold up the turn.
type Activities = mpsc::UnboundedReceiver<Result<Activity>>;

impl Caller {
    pub async fn send_prompt(&self, session: &str, request: PromptRequest) -> Result<Delivery> {
        let permit = self.permit(Call::SendPrompt)?;
        let handle = permit.session(session)?;
        if request.is_raw && permit.is_limited() {
            // It could run a command that nobody has approved.
            return permit.deny(Some(&handle), "only the user may send a raw prompt");
        }
        if handle.current().await?.headless {
            return self.send_to_headless(permit, handle, request).await;
        }
        let text = prompts::clean(&request.text)?;
        let shutdown = self.engine.shutdown.clone();
        let waiting = async {
            let place = prompts::take_place(&handle).await?;
            Ok((place, prompts::wait_until_ready(&handle).await?))
        };
        let (place, ready) = shutdown.wait(request.limit, waiting).await?;

        // An agent never answers a dialog, and text for a program with no rules could land in one.
        let needs_turn = request.needs_turn || permit.is_limited();
        if needs_turn && !ready.readiness.has_turns {
            return Err(Error::Invalid(format!(
                "`{}` has no state rules, so its turns cannot be waited for; use `agents wait \
                 --text`",
                ready.readiness.session.name
            )));
        }
        if !request.is_raw {
            prompts::check(&text, &ready.readiness).await?;
        }
        shutdown.check_or_wait(request.limit).await?;
        let cut_off =
            prompts::interrupted(&ready.readiness, "may lack the prompt, as the server left");
        self.carry_out(permit, Some(handle), async move {
            let _place = place;
            let delivering = ready.deliver(&text, request.is_raw, async {});
            shutdown.unless_cut_off(delivering).await.unwrap_or(Err(cut_off))
        })
        .await
    }

    /// Returns once the turn has begun.
    async fn send_to_headless(
        &self,
        permit: Permit,
        handle: Handle,
        request: PromptRequest,
    ) -> Result<Delivery> {
        let ask = AskRequest { text: request.text, ..AskRequest::default() };
        let turn = TurnRequest { is_attended: true, ..turn_request(&ask, request.client)? };
        self.engine.shutdown.check_or_wait(request.limit).await?;
        let mut activities = self.queue_turn(permit, handle.clone(), turn, None);
        let begun = async {
            tokio::select! {
                biased;
                first = activities.recv() => first.unwrap_or_else(|| Err(handle.removed())),
                // It is an earlier turn's, or else this one would have begun.
                Ok(()) = handle.until(|session| session.dialog.is_some()) => {
                    Err(handle.info().refusal_at_dialog())
                }
            }
        };
        Ok(Some(self.engine.shutdown.wait(request.limit, begun).await?.turn))
    }

    /// Runs a turn of the conversation that `session` names, which is created if it is new.
    pub async fn ask(&self, session: CreateRequest, request: AskRequest) -> Result<Activities> {
        let permit = self.permit(Call::Ask)?;
        let turn = turn_request(&request, session.client.clone())?;
        let (handle, warnings) = self.find_or_create(&permit, session).await?;
        Ok(self.queue_turn(permit, handle, TurnRequest { warnings, ..turn }, request.limit))
    }

    /// Also returns the warnings for a new one.
    async fn find_or_create(
        &self,
        permit: &Permit,
        request: CreateRequest,
    ) -> Result<(Handle, Vec<String>)> {
        let name = request.name.clone().unwrap_or_default();
        let agent = request.agent.clone();
        let model = request.model.clone();
        let persona = request.persona.as_ref().map(|name| name.to_lowercase());
        if self.engine.registry.find(&name).is_err() {
            match self.create_session(CreateRequest { headless: true, ..request }).await {
                // It may be outside the caller's project, as in a submodule.
                Ok(started) => {
                    let handle = self.engine.registry.find(started.session.id.as_str())?;
                    return Ok((handle, started.warnings));
                }
                // Another client was quicker.
                Err(Error::NameTaken(_)) => {}
                Err(error) => return Err(error),
            }
        }
        let handle = permit.session(&name)?;
        let info = handle.current().await?;
        if model.is_some() && model != info.model {
            let own_model = info.model.as_deref().unwrap_or("its agent's own model");
            return Err(Error::failed(format!(
                "`{name}` is a conversation with {own_model}; choose another name for another model"
            )));
        }
        if persona.is_some() && persona != info.persona {
            return Err(Error::failed(format!(
                "`{name}` is a conversation with {}; choose another name for another persona",
                info.persona.as_deref().unwrap_or("no persona")
            )));
        }
        let own_agent = info.agent_label();
        match agent.filter(|agent| !agent.as_str().eq_ignore_ascii_case(own_agent)) {
            None => Ok((handle, Vec::new())),
            Some(agent) => Err(Error::failed(format!(
                "`{name}` is a conversation with {own_agent}; choose another name for one with \
                 {agent}"
            ))),
        }
    }

    pub(super) fn queue_turn(
        &self,
        permit: Permit,
        handle: Handle,
        request: TurnRequest,
        limit: Option<Duration>,
    ) -> Activities {
        let (listener, activities) = mpsc::unbounded_channel();
        let engine = self.engine.clone();
        tasks::spawn(async move {
            let queued = async {
                tokio::select! {
                    place = handle.prompt_lock.lock() => Ok(place),
                    () = listener.closed() => Err(Error::Abandoned),
                }
            };
            let running = async {
                let _place = engine.shutdown.wait(limit, queued).await?;
                let begun = engine.turns.begin(&handle, request, listener.clone()).await;
                // A turn that was asked for again has run already, and is on record.
                if !matches!(begun, Ok(None)) {
                    permit.record(Some(handle.info()), &begun);
                }
                match begun? {
                    Some(follower) => engine.shutdown.wait(None, follower.follow()).await,
                    None => Ok(()),
                }
            };
            if let Err(error) = running.await {
                _ = listener.send(Err(error));
            }
        });
        activities
    }

    /// Presses keys or pastes, at once.
    pub async fn send_input(&self, session: &str, inputs: Vec<Input>) -> Result<()> {
        let permit = self.permit(Call::SendInput)?;
        let handle = permit.session(session)?;
        let outcome = handle.ask(|reply| Command::Press(inputs, reply)).await.flatten();
        permit.record(Some(handle.info()), &outcome);
        outcome
    }
}

pub(super) fn turn_request(request: &AskRequest, client: ClientProcess) -> Result<TurnRequest> {
    let prompt = prompts::clean(&request.text)?;
    if prompt.trim().is_empty() {
        return Err(Error::Invalid("the prompt is empty".into()));
    }
    let id = request.turn_id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string().into());
    // It becomes a file's name.
    let is_plain = id.as_str().chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if !is_plain || id.as_str().len() > MAX_TURN_ID {
        let refusal = format!("a turn's id has at most {MAX_TURN_ID} letters, digits and dashes");
        return Err(Error::Invalid(refusal));
    }
    let deadline =
        request.limit.map(|limit| clock::now().saturating_add_unsigned(limit.as_millis() as u64));
    let turn = Turn { id, deadline, budget: request.max_tokens, ..Turn::default() };
    Ok(TurnRequest { turn, prompt, client, is_attended: false, warnings: Vec::new() })
}
