//! The messages that a client sends, and the errors that it gets. Within a version, messages and
//! fields are only ever added.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tonic::Status;

use crate::api::{self, error_detail::Kind};
use crate::base::text::printable;

pub const VERSION: u32 = 1;
const MAX_MESSAGE_CHARS: usize = 2000;

/// The first message.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Greeting {
    Hello {
        version: u32,
        token: String,
        /// Give Markdown as a tree.
        #[serde(default)]
        markup: bool,
    },
}

/// What concerns the connection itself.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Control {
    Ping {},
    Ack {},
    Subscribe { session: String, topics: Option<Vec<Topic>> },
    Unsubscribe { session: String },
}

/// What becomes a call to the server. A field that we do not know is refused, since leaving it out
/// could do something else than was asked.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Call {
    List {},
    Send { session: String, text: String, raw: Option<bool> },
    Cancel { session: String, prompt: String },
    Resume { session: String },
    Answer { session: String, dialog: String, answer: Answer },
    Keys { session: String, keys: Vec<Keystroke> },
    ReadActivity { session: String, before: Option<u64> },
    ReadScrollback { session: String, before: u64 },
    ReadChange { session: String, path: String, renamed_from: Option<String> },
    Choices {},
    Team { project: String },
    Create(Launch),
    Stop { session: String, after_turn: Option<bool> },
    Restart { session: String },
    Wake { session: String },
    Commit { session: String, message: String },
    Merge { session: String, squash: Option<bool> },
    Unpair {},
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Launch {
    pub project: String,
    pub agent: String,
    pub name: String,
    pub prompt: String,
    pub persona: String,
    pub worktree: bool,
    pub sandbox: String,
    pub ticket: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Activity,
    Screen,
    Diff,
    Queue,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", expecting = "`allow`, `deny` or the number of a choice")]
pub enum Answer {
    Allow,
    Deny,
    #[serde(untagged)]
    Choice(u32),
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keystroke {
    /// By its name in a keymap.
    Key(String),
    Text(String),
    Paste(String),
}

#[derive(Debug)]
pub enum Request {
    Control(Control),
    Call(Call),
}

/// Also returns the id that the reply is to have, which is null if there is none.
pub fn parse(text: &str) -> (Value, Result<Request, Failure>) {
    let mut message: Value = match serde_json::from_str(text) {
        Ok(message) => message,
        Err(error) => return (Value::Null, Err(Failure::new(Code::Invalid, error))),
    };
    let id = message.as_object_mut().and_then(|fields| fields.remove("id")).unwrap_or_default();
    let request = match message["type"].as_str() {
        Some("ping" | "ack" | "subscribe" | "unsubscribe") => {
            serde_json::from_value(message).map(Request::Control)
        }
        Some(_) => serde_json::from_value(message).map(Request::Call),
        None => {
            return (id, Err(Failure::new(Code::Invalid, "a message is an object with a `type`")));
        }
    };
    (id, request.map_err(|error| Failure::new(Code::Invalid, error)))
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Invalid,
    Denied,
    NotFound,
    Limit,
    NoAccess,
    Unavailable,
    DialogGone,
    PromptWouldChange,
    Uncommitted,
    Conflict,
    Failed,
}

#[derive(Debug)]
pub struct Failure {
    pub code: Code,
    pub message: String,
}

impl Failure {
    pub fn new(code: Code, message: impl ToString) -> Failure {
        Failure { code, message: printable(&message.to_string(), MAX_MESSAGE_CHARS) }
    }

    pub fn server_away() -> Failure {
        Failure::new(Code::Unavailable, "the server is away; try again")
    }

    pub fn to_json(&self) -> Value {
        json!({ "type": "error", "code": self.code, "message": self.message })
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Failure {
        let code = match (api::detail_of(&status), status.code()) {
            _ if api::is_link_failure(&status) => Code::Unavailable,
            (Some(Kind::DialogGone(_)), _) => Code::DialogGone,
            (Some(Kind::PromptWouldChange(why)), _) => {
                let message = format!("the prompt was not sent: the agent {why}");
                return Failure::new(Code::PromptWouldChange, message);
            }
            (Some(Kind::UncommittedFiles(_)), _) => Code::Uncommitted,
            (Some(Kind::Conflict(_)), _) => Code::Conflict,
            (_, tonic::Code::InvalidArgument) => Code::Invalid,
            (_, tonic::Code::PermissionDenied) => Code::Denied,
            (_, tonic::Code::NotFound) => Code::NotFound,
            (_, tonic::Code::ResourceExhausted | tonic::Code::OutOfRange) => Code::Limit,
            (_, tonic::Code::Unauthenticated) => Code::NoAccess,
            _ => Code::Failed,
        };
        Failure::new(code, api::explain_failure(&status))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_named_and_keeps_its_id() {
        for (text, id, cause) in [
            ("{", Value::Null, "EOF"),
            ("[]", Value::Null, "an object with a `type`"),
            (r#"{"id":1,"type":"attach"}"#, json!(1), "unknown variant `attach`"),
            (r#"{"id":"a","type":"stop"}"#, json!("a"), "missing field `session`"),
            (r#"{"id":2,"type":"create","args":["x"]}"#, json!(2), "unknown field `args`"),
            (r#"{"type":"list","all":true}"#, Value::Null, "unknown field `all`"),
        ] {
            let (own_id, request) = parse(text);
            let message = request.unwrap_err().message;
            assert!(own_id == id && message.contains(cause), "{text}: {message}");
        }
    }

    #[test]
    fn no_damage_to_a_message_makes_a_panic_or_an_unsafe_error() {
        let whole = r#"{"id":1,"type":"answer","session":"a\u001b","dialog":"b","answer":2}"#;
        assert!(matches!(parse(whole).1, Ok(Request::Call(Call::Answer { .. }))));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut text = whole.to_owned();
            let at = random.usize(..text.len());
            let other = random.choice(["", "\"", "{", "\\u001b", "-", "null"]).unwrap();
            text.replace_range(at..(at + random.usize(..9)).min(text.len()), other);
            if let Err(failure) = parse(&text).1 {
                assert!(!failure.message.contains(char::is_control), "{text}");
            }
        }
    }
}
