//! The client's side of a turn: its own requests, and its answers to the agent's.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::control::Order;
use super::link::{Incoming, Link};
use super::permission::Request;
use super::updates::{self, History, Updates};
use super::{Settings, emit};
use crate::agent::headless::Event;
use crate::conversation::readers::{first, text};

pub const LOGIN_REQUIRED: i64 = -32000;
pub const METHOD_NOT_FOUND: i64 = -32601;

/// One of the turns so far. The last is the prompt.
#[derive(Deserialize)]
pub struct Message {
    pub content: String,
}

/// The agent's error in answer to a request.
#[derive(Debug, thiserror::Error)]
#[error("{words}")]
pub struct Refusal {
    pub code: i64,
    words: String,
}

impl Refusal {
    fn of(error: &Value) -> Refusal {
        let mut words = text(&error["message"]);
        let details = first(error, &["/data/details", "/data/message", "/data"]).as_str();
        if let Some(details) = details.filter(|details| !words.contains(details)) {
            words = format!("{words}: {details}");
        }
        Refusal { code: error["code"].as_i64().unwrap_or_default(), words }
    }

    pub fn has_code(error: &anyhow::Error, code: i64) -> bool {
        error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.code == code)
    }
}

pub struct Client<'a> {
    link: &'a mut Link,
    pub settings: &'a Settings,
    last_id: u64,
    /// Set once the prompt has been sent. Until then, updates are of earlier turns.
    prompted_session: Option<String>,
    pub history: History,
    updates: Updates,
    /// The first of them is the dialog.
    open_requests: VecDeque<Request>,
    has_denied: bool,
    is_cancelled: bool,
}

impl<'a> Client<'a> {
    pub fn new(link: &'a mut Link, settings: &'a Settings) -> Client<'a> {
        Client {
            link,
            settings,
            last_id: 0,
            prompted_session: None,
            history: History::default(),
            updates: Updates::default(),
            open_requests: VecDeque::new(),
            has_denied: false,
            is_cancelled: false,
        }
    }

    pub fn take_turn(mut self, messages: Vec<Message>) -> Result<()> {
        let agent = self.initialize()?;
        let outcome =
            self.open(&agent, messages).and_then(|(session, prompt)| self.prompt(session, prompt));
        match outcome {
            Err(error) if Refusal::has_code(&error, LOGIN_REQUIRED) => {
                let way =
                    text(first(&agent, &["/authMethods/0/description", "/authMethods/0/name"]));
                let way = if way.is_empty() { way } else { format!(" ({way})") };
                bail!("{}; log in with the agent's own program first{way}", error.root_cause())
            }
            outcome => outcome,
        }
    }

    fn prompt(&mut self, session: String, prompt: String) -> Result<()> {
        let params =
            json!({ "sessionId": session, "prompt": [{ "type": "text", "text": prompt }] });
        self.prompted_session = Some(session);
        let outcome = self.call("session/prompt", params);
        self.withdraw(|_| true)?;
        self.updates.finish().iter().try_for_each(emit)?;
        let result = outcome?;
        if let Some(usage) = updates::usage(&result["usage"]) {
            emit(&Event::Usage(usage))?;
        }
        match result["stopReason"].as_str().unwrap_or("end_turn") {
            "end_turn" => Ok(()),
            // Some agents end a turn so at a denial.
            "cancelled" if self.has_denied && !self.is_cancelled => Ok(()),
            "cancelled" => bail!("the turn was cancelled"),
            "refusal" => bail!("the agent refused to go on"),
            "max_tokens" => bail!("the agent reached its limit of tokens"),
            "max_turn_requests" => bail!("the agent reached its limit of requests for one turn"),
            other => bail!("the agent stopped for the reason `{other}`"),
        }
    }

    /// Serves the agent until it has answered. Its error is a [`Refusal`].
    pub fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        self.link.send(json!({ "id": self.last_id, "method": method, "params": params }))?;
        loop {
            let incoming = self.link.receive(Duration::MAX);
            match incoming.with_context(|| format!("no answer came to ACP's `{method}`"))? {
                Some(Incoming::Message(mut message)) if self.is_answer(&message) => {
                    return match &message["error"] {
                        Value::Null => Ok(message["result"].take()),
                        error => Err(Refusal::of(error).into()),
                    };
                }
                Some(incoming) => self.serve(incoming)?,
                None => {}
            }
        }
    }

    /// An error has no id if the agent could not read the request.
    fn is_answer(&self, message: &Value) -> bool {
        let is_for_any = message["id"].is_null() && !message["error"].is_null();
        message["method"].is_null() && (message["id"] == self.last_id || is_for_any)
    }

    /// Serves the agent until it has been quiet for so long.
    pub fn settle(&mut self, quiet: Duration) -> Result<()> {
        while let Some(incoming) = self.link.receive(quiet)? {
            self.serve(incoming)?;
        }
        Ok(())
    }

    fn serve(&mut self, incoming: Incoming) -> Result<()> {
        let message = match incoming {
            Incoming::Order(Order::Answer { dialog, choice }) => {
                return self.answer(&dialog, choice);
            }
            Incoming::Order(Order::Cancel) => return self.cancel(),
            Incoming::Message(message) => message,
        };
        let params = &message["params"];
        match (message["method"].as_str(), message.get("id")) {
            (Some("session/update"), _) => self.take_update(params),
            (Some("session/request_permission"), Some(id)) => self.take_request(id, params),
            (Some("$/cancel_request"), _) => self.withdraw(|it| it.id == params["requestId"]),
            // We have offered neither files nor terminals.
            (Some(_), Some(id)) => {
                let error = json!({ "code": METHOD_NOT_FOUND, "message": "Method not found" });
                self.link.send(json!({ "id": id, "error": error }))
            }
            _ => Ok(()),
        }
    }

    fn take_update(&mut self, params: &Value) -> Result<()> {
        let update = &params["update"];
        match &self.prompted_session {
            None => self.history.add(update),
            Some(session) if params["sessionId"] == **session => {
                // An agent may tire of waiting for an answer, and go on without it.
                if let Some(call) = updates::ended_call(update) {
                    self.withdraw(|request| request.call_id == call)?;
                }
                self.updates.read(update).iter().try_for_each(emit)?;
            }
            // That of a subagent.
            Some(_) => {}
        }
        Ok(())
    }

    fn take_request(&mut self, id: &Value, params: &Value) -> Result<()> {
        let (call, events) = self.updates.asked_about(&params["toolCall"]);
        events.iter().try_for_each(emit)?;
        let request = Request::new(id.clone(), &call, &params["options"]);
        let Settings { has_full_permissions, is_attended, team, .. } = self.settings;
        let is_team_tool = team.as_ref().is_some_and(|team| call.is_team_tool(&team.tools));
        let needs_no_leave = *has_full_permissions || is_team_tool;
        if self.is_cancelled {
            self.respond(&request, None)
        } else if needs_no_leave && request.has_one_way_to_allow() {
            self.decide(&request, 1)
        } else if *is_attended {
            self.open_requests.push_back(request);
            self.show_dialog()
        } else {
            self.decide(&request, request.dialog.choices.len())
        }
    }

    fn show_dialog(&self) -> Result<()> {
        emit(&Event::Dialog(self.open_requests.front().map(|request| request.dialog.clone())))
    }

    fn answer(&mut self, dialog: &str, choice: usize) -> Result<()> {
        let Some(request) = self.open_requests.pop_front_if(|it| it.dialog.id == dialog) else {
            return Ok(());
        };
        self.decide(&request, choice)?;
        self.show_dialog()
    }

    fn decide(&mut self, request: &Request, choice: usize) -> Result<()> {
        if !request.allows(choice) {
            self.has_denied = true;
            emit(&Event::Denied(request.call_id.clone()))?;
        }
        self.respond(request, request.option(choice))
    }

    fn respond(&self, request: &Request, option: Option<&Value>) -> Result<()> {
        let outcome = match option {
            Some(option) => json!({ "outcome": "selected", "optionId": option }),
            None => json!({ "outcome": "cancelled" }),
        };
        self.link.send(json!({ "id": request.id, "result": { "outcome": outcome } }))
    }

    /// Closes open requests that are to have no answer.
    fn withdraw(&mut self, is_meant: impl Fn(&Request) -> bool) -> Result<()> {
        let (meant, others): (VecDeque<_>, _) = self.open_requests.drain(..).partition(is_meant);
        self.open_requests = others;
        for request in &meant {
            emit(&Event::Denied(request.call_id.clone()))?;
            self.respond(request, None)?;
        }
        if meant.is_empty() { Ok(()) } else { self.show_dialog() }
    }

    fn cancel(&mut self) -> Result<()> {
        let session = self.prompted_session.as_ref().context("the turn was cancelled")?;
        self.link
            .send(json!({ "method": "session/cancel", "params": { "sessionId": session } }))?;
        self.is_cancelled = true;
        self.withdraw(|_| true)
    }
}
