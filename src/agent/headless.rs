//! One turn with no terminal: its command line, and each CLI's JSON as one stream of activity.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Agent;
use crate::base::Environment;
use crate::conversation::readers::{self, first, items, text};
use crate::conversation::{Block, Usage};

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// Follow the command. The prompt comes on standard input.
    args: Vec<String>,
    new: Vec<String>,
    /// Without these, the recent turns are replayed.
    resume: Vec<String>,
    pub format: Format,
    /// It has no interface of its own to launch.
    pub only: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// All of the output is the reply.
    #[default]
    Text,
    Claude,
    Codex,
    Gemini,
    Copilot,
    Opencode,
    Openclaw,
    /// The lines of [`Event`]. Its input is the turns so far, as JSON.
    Events,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Conversation(String),
    /// The conversation held nothing before this turn.
    Fresh,
    Block(Block),
    /// More of the text before.
    Delta(String),
    Usage(Usage),
    /// That of the whole conversation so far.
    Total(Usage),
    /// The id of a tool call that was not allowed.
    Denied(String),
    Failed(String),
}

impl Spec {
    pub fn resumes(&self) -> bool {
        !self.resume.is_empty()
    }
}

impl Agent {
    /// The command for a turn of conversation `id`, which is empty for the first. Also returns the id, if we chose it.
    pub fn turn(
        &self,
        spec: &Spec,
        args: &[String],
        id: &str,
        env: &mut Environment,
        sandboxed: bool,
    ) -> (Vec<String>, String) {
        self.env.iter().for_each(|(name, value)| env.set(name, value));
        let (which, id) = match id {
            "" if spec.new.iter().any(|arg| arg.contains("{id}")) => {
                (&spec.new, uuid::Uuid::new_v4().to_string())
            }
            "" => (&spec.new, String::new()),
            _ => (&spec.resume, id.into()),
        };
        let own = self
            .command
            .iter()
            .chain(&spec.args)
            .chain(&self.args)
            .chain(self.sandbox.args.iter().filter(|_| sandboxed))
            .cloned();
        (
            own.chain(self.conversation.without_flags(args))
                .chain(which.iter().map(|arg| arg.replace("{id}", &id)))
                .collect(),
            id,
        )
    }
}

impl Format {
    /// Whether its output means something only once it is complete.
    pub fn is_whole(self) -> bool {
        matches!(self, Format::Text | Format::Openclaw)
    }

    /// Reads a line, or the whole output.
    pub fn read(self, output: &str) -> Vec<Event> {
        let record: Value = serde_json::from_str(output).unwrap_or_default();
        let (mut events, kind) = (Vec::new(), record["type"].as_str().unwrap_or_default());
        let say = |value: &Value| Event::Block(Block::Text { text: text(value) });
        let counted = |counts: &Value| readers::usage(counts).map(Event::Usage);
        let of_messages = |messages: Vec<crate::conversation::Message>| {
            messages
                .into_iter()
                .filter(|message| message.role != crate::conversation::Role::User)
                .flat_map(|message| message.content)
                .map(Event::Block)
        };
        events.extend(
            first(
                &record,
                &[
                    "/session_id",
                    "/thread_id",
                    "/sessionID",
                    "/sessionId",
                    "/meta/agentMeta/sessionId",
                ],
            )
            .as_str()
            .map(|id| Event::Conversation(id.into())),
        );
        match (self, kind) {
            (Format::Text, _) => events = vec![say(&output.trim().into())],
            (Format::Events, _) => events.extend(serde_json::from_value(record).ok()),
            (Format::Claude, "assistant" | "user") if record["parent_tool_use_id"].is_null() => {
                let mut meta = Default::default();
                events.extend(of_messages(readers::claude(&record, &mut meta)));
            }
            (Format::Claude, "result") => {
                events.extend(
                    counted(&record["usage"]).into_iter().chain(
                        items(&record["permission_denials"])
                            .map(|denial| Event::Denied(text(&denial["tool_use_id"]))),
                    ),
                );
                events.extend((record["is_error"] == true).then(|| {
                    Event::Failed(text(first(&record, &["/result", "/errors", "/subtype"])))
                }));
            }
            (Format::Codex, "item.completed") => events.extend(codex_item(&record["item"])),
            (Format::Codex, "turn.completed") => {
                events.extend(readers::usage(&record["usage"]).map(Event::Total))
            }
            (Format::Codex, "turn.failed") => {
                events.push(Event::Failed(text(&record["error"]["message"])))
            }
            (Format::Gemini, "message") if record["role"] == "assistant" => {
                events.push(Event::Delta(text(&record["content"])))
            }
            (Format::Gemini, "tool_use") => events.push(Event::Block(readers::call(
                &record["tool_id"],
                &record["tool_name"],
                &record["parameters"],
            ))),
            (Format::Gemini, "tool_result") => {
                events.push(Event::Block(readers::result(
                    &record["tool_id"],
                    first(&record, &["/output", "/error/message"]),
                    record["status"] != "success",
                )));
                events.extend(
                    ["policy_violation", "tool_not_registered"]
                        .contains(&&*text(&record["error"]["type"]))
                        .then(|| Event::Denied(text(&record["tool_id"]))),
                );
            }
            (Format::Gemini, "result") => events.extend(
                counted(&record["stats"]).into_iter().chain(
                    (record["status"] == "error")
                        .then(|| Event::Failed(text(&record["error"]["message"]))),
                ),
            ),
            (Format::Copilot, "session.error") => {
                events.push(Event::Failed(text(&record["data"]["message"])))
            }
            (Format::Copilot, _) => {
                events.extend(of_messages(readers::copilot(&record, &mut Default::default())));
                events.extend(
                    (record["data"]["error"]["code"] == "denied")
                        .then(|| Event::Denied(text(&record["data"]["toolCallId"]))),
                );
            }
            (Format::Opencode, "error") => events
                .push(Event::Failed(text(first(&record["error"], &["/data/message", "/name"])))),
            (Format::Opencode, _) => {
                let part = &record["part"];
                events.extend(
                    readers::opencode_part(part)
                        .into_iter()
                        .map(Event::Block)
                        .chain(counted(&part["tokens"])),
                );
                events.extend(
                    text(&part["state"]["error"])
                        .contains("rejected permission")
                        .then(|| Event::Denied(text(&part["callID"]))),
                );
            }
            (Format::Openclaw, _) => {
                events.extend(
                    (record["meta"]["agentMeta"]["contextBudgetStatus"]["messageCount"] == 0)
                        .then_some(Event::Fresh),
                );
                events.extend(
                    [say(&record["payloads"])]
                        .into_iter()
                        .chain(counted(&record["meta"]["agentMeta"]["usage"])),
                );
                events.extend(
                    first(&record, &["/meta/error/message", "/error/message"])
                        .as_str()
                        .map(|cause| Event::Failed(cause.into())),
                );
            }
            _ => {}
        }
        events
    }
}

fn codex_item(item: &Value) -> Vec<Event> {
    let (id, failed) = (&item["id"], item["status"] != "completed");
    let tool = |name: &Value, input: Value, output: &Value| {
        vec![
            Event::Block(readers::call(id, name, &input)),
            Event::Block(readers::result(id, output, failed)),
        ]
    };
    match item["type"].as_str().unwrap_or_default() {
        "agent_message" => vec![Event::Block(Block::Text { text: text(&item["text"]) })],
        "reasoning" => vec![Event::Block(Block::Thinking { text: text(&item["text"]) })],
        "command_execution" => {
            // A command that was rejected never ran, so it has no exit code.
            let denied = (failed && item["exit_code"].is_null()).then(|| Event::Denied(text(id)));
            tool(
                &"shell".into(),
                serde_json::json!({ "command": item["command"] }),
                &item["aggregated_output"],
            )
            .into_iter()
            .chain(denied)
            .collect()
        }
        "file_change" => tool(&"apply_patch".into(), item["changes"].clone(), &item["status"]),
        "mcp_tool_call" => tool(
            &item["tool"],
            item["arguments"].clone(),
            first(item, &["/result", "/error/message"]),
        ),
        _ => Vec::new(),
    }
}
