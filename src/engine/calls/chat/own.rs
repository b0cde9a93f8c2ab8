//! A chat's own sessions: one headless conversation for each agent.

use std::sync::Arc;

use crate::base::clock;
use crate::config::SandboxKind;
use crate::engine::calls::new_session::NewSession;
use crate::engine::calls::{Call, Caller, CreateRequest, Permit};
use crate::engine::chat::Member;
use crate::engine::session::Handle;
use crate::engine::{Engine, Error, Result, WorkspaceRequest};

const MAX_PERSON_CHARS: usize = 12;

impl Caller {
    /// Makes it if it is new, and has it start afresh if it has been idle for too long.
    pub(super) async fn own_session(&self, permit: &Permit, agent: &str) -> Result<Handle> {
        let member = self.chat_member()?.clone();
        let turn = self.engine.chat.creating.clone().lock_owned().await;
        let mut own = self.engine.sessions_of(&member).into_iter();
        if let Some(handle) = own.find(|handle| handle.info().agent_label() == agent) {
            drop(turn);
            let info = handle.current().await?;
            let is_stale = member
                .idle
                .is_some_and(|idle| clock::now() - info.state_since >= idle.as_millis() as i64);
            if is_stale && !info.is_in_headless_turn() {
                self.engine.renew(&handle).await?;
            }
            return Ok(handle);
        }
        let no_folder = "this chat has no conversations of its own, as its config names no `dir`";
        let request = CreateRequest {
            name: self.engine.registry.free_name(&name_stem(&member, agent)),
            agent: (!agent.is_empty()).then(|| agent.into()),
            dir: Some(member.dir.ok_or_else(|| Error::failed(no_folder))?),
            client: self.engine.chat.gateway.client()?,
            workspace: WorkspaceRequest { sandbox: Some(member.sandbox), ..<_>::default() },
            headless: true,
            ..CreateRequest::default()
        };
        let caller = self.clone();
        let granted = permit.clone();
        // Its turn is what goes on record.
        let started = self.engine.shutdown.see_through(async move {
            let _turn = turn;
            let mut new_session = caller.draft(&granted, request).await?;
            if !member.is_owner && member.sandbox == SandboxKind::None {
                make_it_ask(&mut new_session)?;
            }
            new_session.record.spec.chat = Some(member.place);
            new_session.begin(&caller.engine).await
        });
        self.engine.registry.find(started.await?.session.id.as_str())
    }

    /// Ends the turns of the chat's own sessions. Returns what to say.
    pub async fn stop_own_turns(&self) -> Result<String> {
        let permit = self.permit(Call::StopFromChat)?;
        let mut has_stopped = false;
        let mut at_desk = None;
        for handle in self.engine.sessions_of(self.chat_member()?) {
            if self.is_at_desk(&handle).await? {
                at_desk = Some(self.stop_at_desk(handle.id.as_str()).await?);
                continue;
            }
            let engine = self.engine.clone();
            has_stopped |= self
                .carry_out(permit.clone(), Some(handle.clone()), async move {
                    let _lock = handle.operation_lock.lock().await;
                    let is_in_turn = handle.current().await?.is_in_headless_turn();
                    if is_in_turn {
                        engine.stop_session(&handle).await?;
                    }
                    Ok(is_in_turn)
                })
                .await?;
        }
        Ok(if has_stopped {
            "Stopped.".into()
        } else {
            at_desk.unwrap_or("Nothing was running.".into())
        })
    }

    /// Returns what to say.
    pub async fn renew_from_chat(&self) -> Result<String> {
        let permit = self.permit(Call::RenewFromChat)?;
        for handle in self.engine.sessions_of(self.chat_member()?) {
            let engine = self.engine.clone();
            let subject = Some(handle.clone());
            self.carry_out(permit.clone(), subject, async move { engine.renew(&handle).await })
                .await?;
        }
        Ok("This chat starts afresh, with every agent.".into())
    }
}

impl Engine {
    fn sessions_of(&self, member: &Member) -> Vec<Handle> {
        let mut sessions = self.registry.all();
        sessions.retain(|handle| handle.info().chat.as_ref() == Some(&member.place));
        sessions
    }

    /// Leaves alone a session that the user has opened in its own interface.
    async fn renew(self: &Arc<Self>, handle: &Handle) -> Result<()> {
        let _lock = handle.operation_lock.lock().await;
        let record = handle.record().await?;
        if record.status.lifecycle.is_headless() {
            self.restart_headless(handle, record, true).await?;
            self.flush().await;
        }
        Ok(())
    }
}

/// Nobody can approve anything in a chat's own turn, so what an agent asks for is denied.
fn make_it_ask(NewSession { inputs, record, .. }: &mut NewSession) -> Result<()> {
    let agent = inputs.agent_of(&record.spec)?;
    let Some(headless) = agent.and_then(|agent| agent.headless.as_ref()) else { return Ok(()) };
    if headless.never_asks {
        let refusal =
            "that agent runs commands unasked, so here it needs a `sandbox` in the config";
        return Err(Error::failed(refusal));
    }
    for (name, value) in &headless.asking_env {
        record.spec.env.set(name, value);
    }
    Ok(())
}

/// Such as `slack-ann-claude`.
fn name_stem(Member { sender, .. }: &Member, agent: &str) -> String {
    let first_name = sender.name.split_whitespace().next().unwrap_or_default().to_lowercase();
    let person: String =
        first_name.chars().filter(|c| c.is_alphanumeric()).take(MAX_PERSON_CHARS).collect();
    let mut parts =
        vec![sender.channel.as_str(), if sender.is_private { &person } else { "group" }, agent];
    parts.retain(|part| !part.is_empty());
    parts.join("-")
}
