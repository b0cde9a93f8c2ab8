//! What a message asks for, and the answers that need nothing but a look at the sessions.

use crate::api::{self, ChatSession, ChatView};
use crate::base::clock;
use crate::base::markdown::code;

#[derive(Debug, PartialEq)]
pub enum Request<'a> {
    Help,
    List,
    Status,
    New,
    Stop,
    /// To the session of this name. If it is empty, back to the chat's own.
    Switch(&'a str),
    Prompt {
        agent: Option<String>,
        text: &'a str,
    },
}

impl Request<'_> {
    /// A word that is no command, and an `@` before a name that is no agent's, stay text.
    pub fn of<'a>(text: &'a str, agents: &[api::Agent]) -> Request<'a> {
        let text = text.trim();
        let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let first = first.to_lowercase();
        let rest = rest.trim();
        let named = first.strip_prefix('@').map(|name| name.trim_end_matches([':', ',']));
        if let Some(agent) = agents.iter().find(|agent| named == Some(&agent.name)) {
            return Request::Prompt { agent: Some(agent.name.clone()), text: rest };
        }
        match (first.strip_prefix(['/', '!']), rest) {
            // Telegram sends `/start` for whoever opens the chat.
            (Some("help"), "") | (Some("start"), "") => Request::Help,
            (Some("list"), "") => Request::List,
            (Some("status"), "") => Request::Status,
            (Some("new"), "") => Request::New,
            (Some("stop"), "") => Request::Stop,
            (Some("switch"), name) => Request::Switch(name),
            _ => Request::Prompt { agent: None, text },
        }
    }
}

pub fn help(view: &ChatView, prefix: char) -> String {
    let installed = view.agents.iter().filter(|agent| agent.installed);
    let agents: Vec<String> = installed.map(|agent| code(&agent.name)).collect();
    let mut lines = vec![
        match view.agent.as_str() {
            "" => "No agent is installed.\n".into(),
            agent => format!("Write to me, and {} answers.\n", code(agent)),
        },
        format!("- `@agent text` picks an agent: {}", agents.join(", ")),
        format!("- `{prefix}new` begins a new conversation"),
        format!("- `{prefix}stop` stops the work"),
        format!("- `{prefix}status` says how it stands"),
        format!("- `{prefix}list` lists the sessions"),
    ];
    if view.owner {
        lines.push(format!(
            "- `{prefix}switch NAME` talks to a session at the desk; `{prefix}switch` comes back"
        ));
        lines.push("\nA reply to an alert goes to its session.".into());
    }
    lines.join("\n")
}

fn line(session: &ChatSession) -> String {
    let (age, _) = api::age(session.since, clock::now());
    format!("{} ({}): {}, for {age}", code(&session.name), code(&session.agent), session.standing)
}

pub fn list(view: &ChatView) -> String {
    let section = |title: &str, is_own: bool| {
        let sessions = view.sessions.iter().filter(|session| session.own == is_own);
        let lines: String = sessions.map(|session| format!("- {}\n", line(session))).collect();
        if lines.is_empty() { lines } else { format!("**{title}**\n\n{lines}\n") }
    };
    let all = section("This chat", true) + &section("At the desk", false);
    if all.is_empty() { "There is no session yet.".into() } else { all }
}

/// `waiting` counts the chat's messages that have no reply yet.
pub fn status(view: &ChatView, desk: Option<&ChatSession>, waiting: usize) -> String {
    let own = view.sessions.iter().filter(|session| session.own);
    let mut lines: Vec<String> = match desk {
        Some(session) => vec![format!("At the desk, {}", line(session))],
        None => own.map(line).collect(),
    };
    if lines.is_empty() {
        lines.push("This chat has no session yet.".into());
    }
    if waiting > 0 {
        lines.push(format!("Messages that have no reply yet: {waiting}"));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(text: &str) -> Request<'_> {
        Request::of(text, &[api::Agent { name: "codex".into(), ..Default::default() }])
    }

    #[test]
    fn a_command_counts_however_it_is_typed() {
        for text in ["/stop", "!stop", " /Stop\r\n"] {
            assert_eq!(request(text), Request::Stop);
        }
        assert_eq!(request("!switch  my api "), Request::Switch("my api"));
        let prompt = Request::Prompt { agent: Some("codex".into()), text: "go\non" };
        assert_eq!(request("@Codex: go\non"), prompt);
    }

    #[test]
    fn all_else_stays_text() {
        for text in ["stop", "/stop the server", "/compact", "@ann look", "@codexes", "!", "İ"] {
            assert_eq!(request(text), Request::Prompt { agent: None, text });
        }
    }
}
