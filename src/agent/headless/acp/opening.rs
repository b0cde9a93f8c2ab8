//! All that comes before the prompt: the greeting, the session with its memory, and the model.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::client::{Client, METHOD_NOT_FOUND, Message, Refusal};
use super::{Team, emit};
use crate::agent::headless::{Event, Format};
use crate::conversation::readers::{items, text};

const PROTOCOL_VERSION: u64 = 1;
const TEAM_SERVER: &str = "agents-team";
/// An agent should replay a session before it says that it has loaded it. Some do so just after.
const LATE_HISTORY_WAIT: Duration = Duration::from_millis(500);
const FRESH_START: &str = "`agents restart --fresh` begins a new one";

impl Client<'_> {
    /// Returns what the agent says of itself.
    pub fn initialize(&mut self) -> Result<Value> {
        let params = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "clientCapabilities": {},
            "clientInfo": { "name": "agents", "version": crate::VERSION },
        });
        let agent = self.call("initialize", params)?;
        let version = &agent["protocolVersion"];
        ensure!(
            *version == PROTOCOL_VERSION,
            "the agent speaks version {version} of ACP, and we speak only {PROTOCOL_VERSION}"
        );
        Ok(agent)
    }

    /// Returns the session's id, and the prompt with whatever the session has to be told first.
    pub fn open(&mut self, agent: &Value, mut messages: Vec<Message>) -> Result<(String, String)> {
        let mut prompt = messages.pop().context("there is no prompt")?.content;
        let can_load = agent["agentCapabilities"]["loadSession"] == true;
        let Some(dir) = std::env::current_dir()?.to_str().map(String::from) else {
            bail!("ACP takes no folder whose path is not UTF-8");
        };
        let servers = Vec::from_iter(self.settings.team.iter().filter_map(Team::server));
        let params = json!({ "cwd": dir, "mcpServers": servers });
        let mut id = self.settings.conversation.clone();
        let session = if id.is_empty() {
            let session = self.call("session/new", params)?;
            id = session["sessionId"].as_str().context("the agent gave its session no id")?.into();
            self.history.clear();
            session
        } else {
            ensure!(can_load, "the agent no longer loads conversations; {FRESH_START}");
            self.load(&id, params)?
        };
        if can_load {
            emit(&Event::Conversation(id.clone()))?;
        }
        if let Some(model) = &self.settings.model {
            self.choose_model(&id, &session, model)?;
        }

        if self.history.is_empty() {
            let exchange = |pair: &[Message]| (pair[0].content.clone(), pair[1].content.clone());
            let earlier: Vec<_> = messages.chunks_exact(2).map(exchange).collect();
            prompt = Format::Text.input(&earlier, &prompt);
        }
        if let Some(team) = &self.settings.team {
            let text =
                std::fs::read_to_string(&team.text_file).context("the team's text is lost")?;
            if !text.is_empty() && !self.history.was_last_given(&text) {
                prompt = format!("{text}\nNow:\n{prompt}");
            }
        }
        Ok((id, prompt))
    }

    fn load(&mut self, id: &str, mut params: Value) -> Result<Value> {
        params["sessionId"] = id.into();
        let session =
            self.call("session/load", params).map_err(|error| match error.is::<Refusal>() {
                true => error
                    .context(format!("the agent cannot load the conversation {id}; {FRESH_START}")),
                false => error,
            })?;
        if self.history.is_empty() {
            self.settle(LATE_HISTORY_WAIT)?;
        }
        // That is how Hermes answers for a session that it does not have.
        let is_blank = session.as_object().is_none_or(|fields| fields.is_empty());
        ensure!(
            !(is_blank && self.history.is_empty()),
            "the agent has lost the conversation {id}; {FRESH_START}"
        );
        Ok(session)
    }

    fn choose_model(&mut self, id: &str, session: &Value, model: &str) -> Result<()> {
        let is_for_model =
            |option: &&Value| option["category"] == "model" || option["id"] == "model";
        let outcome = match items(&session["configOptions"]).find(is_for_model) {
            Some(option) if option["currentValue"] == model => return Ok(()),
            Some(option) => {
                let params = json!({ "sessionId": id, "configId": option["id"], "value": model });
                self.call("session/set_config_option", params)
            }
            None if session["models"]["currentModelId"] == model => return Ok(()),
            // Agents had this before the protocol had options.
            None => self.call("session/set_model", json!({ "sessionId": id, "modelId": model })),
        };
        match outcome {
            Err(error) if Refusal::has_code(&error, METHOD_NOT_FOUND) => {
                bail!("the agent takes no model over ACP; give it its own flag after `--`")
            }
            outcome => outcome.map(drop).with_context(|| {
                let known = offered_models(session).join(", ");
                let known = if known.is_empty() { known } else { format!(" (it has {known})") };
                format!("the agent does not take the model `{model}`{known}")
            }),
        }
    }
}

/// The first few.
fn offered_models(session: &Value) -> Vec<String> {
    const MAX_NAMED: usize = 10;
    let options = items(&session["configOptions"]).filter(|it| it["category"] == "model");
    let values = options.flat_map(|option| items(&option["options"])).map(|it| &it["value"]);
    let ids = items(&session["models"]["availableModels"]).map(|it| &it["modelId"]);
    values.chain(ids).filter(|name| name.is_string()).take(MAX_NAMED).map(text).collect()
}

impl Team {
    fn server(&self) -> Option<Value> {
        let (program, args) = self.tools_command.split_first()?;
        Some(json!({ "name": TEAM_SERVER, "command": program, "args": args, "env": [] }))
    }
}
