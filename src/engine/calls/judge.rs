//! Checks a conversation: its claims against its tools' output, and its text for secrets.

use anyhow::Context;

use super::distil::question_about;
use super::{Call, Caller};
use crate::base::ids::AgentName;
use crate::base::text::counted;
use crate::conversation::Conversation;
use crate::conversation::judge::{Finding, Trial, reading};
use crate::conversation::store::FoundSecret;
use crate::engine::capture::Found;
use crate::engine::launch::{ClientProcess, Origin};
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Result};

pub struct JudgeRequest {
    pub conversation: String,
    /// An agent that reads it too.
    pub reader: Option<AgentName>,
    pub client: ClientProcess,
}

pub struct Judgement {
    pub findings: Vec<Finding>,
    /// The contradictions that no later run has made good.
    pub standing: Vec<Finding>,
    pub warnings: Vec<String>,
}

impl Caller {
    pub async fn judge(&self, request: JudgeRequest) -> Result<Judgement> {
        let permit = self.permit(Call::Judge)?;
        let found = self.find_conversation(&permit, &request.conversation).await?;
        let engine = self.engine.clone();
        let session = found.session.as_ref().and_then(|it| engine.registry.get(&it.spec.id));
        let runs_an_agent = request.reader.is_some();
        let judging = on_worker(move || {
            let conversation = engine.capture.load(&found)?;
            let trial = Trial::of(&conversation.messages);
            let mut judgement = Judgement {
                findings: trial.findings(),
                standing: trial.standing(),
                warnings: Vec::new(),
            };
            if let Some(reader) = &request.reader {
                let read = read_with(&engine, &found, conversation, reader, request.client)?;
                judgement.findings.extend(read.findings);
                judgement.warnings.extend((read.dropped > 0).then(|| {
                    let dropped = counted(read.dropped, "finding");
                    format!("dropped {dropped} of {reader}, whose quotations did not hold")
                }));
            }
            Ok(judgement)
        });
        if !runs_an_agent {
            return judging.await;
        }
        self.engine.shutdown.check()?;
        self.carry_out(permit, session, judging).await
    }

    pub async fn scan_conversation(&self, name: &str) -> Result<Vec<FoundSecret>> {
        let found = self.find_conversation(&self.permit(Call::ScanConversation)?, name).await?;
        let engine = self.engine.clone();
        on_worker(move || {
            let env = Origin::of_server(&engine.settings.catalog()).env;
            let policy = engine.teams.secrets_policy(engine.project_of(&found).as_deref(), &env)?;
            Ok(engine.capture.store()?.secrets(found.require_captured()?, policy.health)?)
        })
        .await
    }
}

/// Blocks.
fn read_with(
    engine: &Engine,
    found: &Found,
    mut conversation: Conversation,
    reader: &AgentName,
    client: ClientProcess,
) -> anyhow::Result<reading::Reading> {
    let inputs = engine.launcher.read_inputs(client)?;
    let name: AgentName = reader.as_str().to_lowercase().into();
    anyhow::ensure!(
        inputs.catalog.require(name.as_str())?.can_run_without_tools(),
        "{name} cannot read a conversation: its file has no `[headless.without_tools]`"
    );
    let root = engine.project_of(found);
    // Another tool may belong to another company.
    conversation.redact(&mut engine.teams.scanner(root.as_deref(), &inputs.origin.env)?);
    let prompt = reading::prompt(&conversation.messages);
    let like = root.as_ref().unwrap_or(&inputs.origin.dir);
    let question = question_about(engine, found, &name, like, &prompt);
    let reply = engine.launcher.ask_without_tools(&inputs, question);
    reading::findings(
        &reply.with_context(|| format!("{name} gave no answer"))?,
        &conversation.messages,
    )
}
