//! Turns each request into a call of the API, and its answer into the fields of a result.

use serde_json::{Value, json};

use super::connection::Peer;
use super::protocol::{Answer, Call, Code, Failure, Keystroke, Launch};
use super::{activity, rows};
use crate::api::{self, Empty, integrate_request::Step, queue_change};
use crate::base::text::{is_unsafe_in_lines, printable_lines};
use crate::terminal::input::{Input, Key};

const MAX_KEYS: usize = 4096;
const MAX_TICKETS: u32 = 100;

impl Call {
    /// Whether it must be done before the next request is read. Those that may take long need not.
    pub fn keeps_order(&self) -> bool {
        matches!(
            self,
            Call::Send { .. } | Call::Keys { .. } | Call::Cancel { .. } | Call::Resume { .. }
        )
    }
}

pub async fn make(call: Call, peer: &Peer) -> Result<Value, Failure> {
    let mut server = peer.server();
    Ok(match call {
        Call::List {} => {
            let list = server.list_sessions(peer.ask(<_>::default())).await?.into_inner();
            json!({ "sessions": Vec::from_iter(list.sessions.iter().map(api::Session::to_json)) })
        }
        Call::Send { session, text, raw } => {
            let prompt = api::QueueRequest { session, text, raw: raw == Some(true), caller: None };
            json!({ "prompt": server.queue_prompt(peer.ask(prompt)).await?.into_inner().id })
        }
        Call::Cancel { session, prompt } => {
            change_queue(peer, session, queue_change::Kind::Cancel(prompt)).await?
        }
        Call::Resume { session } => {
            change_queue(peer, session, queue_change::Kind::Paused(false)).await?
        }
        Call::Answer { session, dialog, answer } => {
            let answered = server.answer_dialog(peer.ask(answer_request(session, dialog, answer)?));
            json!({ "session": answered.await?.into_inner().to_json() })
        }
        Call::Keys { session, keys } => {
            server
                .send_input(peer.ask(api::InputRequest { session, inputs: inputs(keys)? }))
                .await?;
            json!({})
        }
        Call::ReadActivity { session, before } => {
            let wanted = api::PageRequest { conversation: session, from: before, ..<_>::default() };
            let page = server.read_conversation(peer.ask(wanted)).await?.into_inner();
            activity::entries(&page, page.start, peer.wants_markup)
        }
        Call::ReadScrollback { session, before } => {
            let wanted = api::ReadRequest { session, history: true, before: Some(before) };
            let page = server.read_rows(peer.ask(wanted)).await?.into_inner().message().await?;
            let lines =
                page.unwrap_or_default().rows.into_iter().map(|row| rows::runs(&row.into()));
            json!({ "lines": Vec::from_iter(lines) })
        }
        Call::ReadChange { session, path, renamed_from } => {
            let renamed_from = renamed_from.unwrap_or_default();
            let wanted = api::ChangeRef { session, path, renamed_from };
            let hunks = server.read_change(peer.ask(wanted)).await?.into_inner();
            json!({ "text": printable_lines(&hunks.text), "truncated": hunks.truncated })
        }
        Call::Choices {} => {
            choices(server.get_choices(peer.ask(<_>::default())).await?.into_inner())
        }
        Call::Team { project } => team(peer, project).await?,
        Call::Create(launch) => started(create(peer, launch).await?),
        Call::Stop { session, after_turn } => {
            let wanted = api::StopRequest { session, after_turn: after_turn == Some(true) };
            let stopped = server.stop_session(peer.ask(wanted)).await?.into_inner();
            json!({ "session": stopped.to_json() })
        }
        Call::Restart { session } => {
            let wanted = api::RestartRequest { session, ..<_>::default() };
            started(server.restart_session(peer.ask(wanted)).await?.into_inner())
        }
        Call::Wake { session } => {
            server.wake_session(peer.ask(api::SessionRef { session })).await?;
            json!({})
        }
        Call::Commit { session, message } => {
            integrate(peer, session, Step::Commit, message).await?
        }
        Call::Merge { session, squash: Some(true) } => {
            let wanted = api::SquashRequest { session, ..<_>::default() };
            json!({ "message": server.squash(peer.ask(wanted)).await?.into_inner().message })
        }
        Call::Merge { session, .. } => integrate(peer, session, Step::Merge, String::new()).await?,
        Call::Unpair {} => {
            server.unpair(peer.ask(Empty {})).await?;
            json!({})
        }
    })
}

async fn change_queue(
    peer: &Peer,
    session: String,
    kind: queue_change::Kind,
) -> Result<Value, Failure> {
    peer.server().change_queue(peer.ask(api::QueueChange { session, kind: Some(kind) })).await?;
    Ok(json!({}))
}

fn answer_request(
    session: String,
    dialog: String,
    answer: Answer,
) -> Result<api::AnswerRequest, Failure> {
    use api::answer_request::Answer::{Allow, Choice, Deny};
    if dialog.is_empty() {
        return Err(Failure::new(Code::Invalid, "an answer names the id of its dialog"));
    }
    let answer = match answer {
        Answer::Allow => Allow(Empty {}),
        Answer::Deny => Deny(Empty {}),
        Answer::Choice(number) => Choice(number),
    };
    Ok(api::AnswerRequest { session, dialog, answer: Some(answer), from_session: String::new() })
}

fn inputs(keys: Vec<Keystroke>) -> Result<Vec<api::Input>, Failure> {
    let mut inputs = Vec::new();
    for keystroke in keys {
        match keystroke {
            Keystroke::Key(name) => {
                let key = name.parse().map_err(|cause| Failure::new(Code::Invalid, cause))?;
                inputs.push(Input::Key(key));
            }
            Keystroke::Text(text) => {
                let characters = text.chars().filter(|c| !c.is_control());
                inputs.extend(characters.take(MAX_KEYS + 1).map(|c| Input::Key(Key::typing(c))));
            }
            // As a terminal pastes it.
            Keystroke::Paste(text) => {
                let text = text.replace("\r\n", "\n").replace(is_unsafe_in_lines, "");
                inputs.push(Input::Paste(text.replace('\n', "\r").into()));
            }
        }
        if inputs.len() > MAX_KEYS {
            let limit = format!("a message has at most {MAX_KEYS} keys; paste a longer text");
            return Err(Failure::new(Code::Limit, limit));
        }
    }
    Ok(inputs.into_iter().map(api::Input::from).collect())
}

fn choices(choices: api::Choices) -> Value {
    let installed = choices.agents.iter().filter(|agent| agent.installed);
    let agents = installed.map(|agent| json!({ "name": agent.name, "title": agent.title }));
    json!({
        "projects": choices.recent_dirs,
        "agents": Vec::from_iter(agents),
        "sandbox": choices.workplace.map(|place| place.sandbox),
    })
}

/// A project whose team files the user does not trust offers nothing.
async fn team(peer: &Peer, project: String) -> Result<Value, Failure> {
    let team = Some(api::TeamRef { dir: project, caller: None });
    let wanted = api::PersonaRef { team: team.clone(), ..Default::default() };
    let list = peer.server().list_personas(peer.ask(wanted)).await?.into_inner();
    if list.standing() != api::team::Standing::On {
        return Ok(json!({ "personas": [], "tickets": [] }));
    }
    let wanted = api::TicketQuery { team, ready: true, limit: MAX_TICKETS, ..<_>::default() };
    let tickets = peer.server().list_tickets(peer.ask(wanted)).await?.into_inner().tickets;
    let persona = |it: &api::Persona| json!({ "name": it.name, "role": it.role });
    let ticket =
        |it: &api::Ticket| json!({ "id": it.id, "title": it.title, "priority": it.priority });
    Ok(json!({
        "personas": Vec::from_iter(list.personas.iter().map(persona)),
        "tickets": Vec::from_iter(tickets.iter().map(ticket)),
    }))
}

async fn create(peer: &Peer, launch: Launch) -> Result<api::Started, Failure> {
    let Launch { project, agent, name, prompt, persona, worktree, sandbox, ticket } = launch;
    let workplace = Some(api::Workplace { sandbox, network: String::new(), worktree });
    let session = api::CreateRequest {
        dir: project,
        agent,
        name,
        prompt,
        persona,
        workplace,
        ..<_>::default()
    };
    let started = if ticket.is_empty() {
        peer.server().create_session(peer.ask(session)).await?
    } else {
        let wanted = api::StartTicketRequest { id: ticket, take: false, session: Some(session) };
        peer.server().start_ticket(peer.ask(wanted)).await?
    };
    Ok(started.into_inner())
}

fn started(api::Started { session, warnings }: api::Started) -> Value {
    json!({ "session": session.map(|session| session.to_json()), "warnings": warnings })
}

async fn integrate(
    peer: &Peer,
    session: String,
    step: Step,
    message: String,
) -> Result<Value, Failure> {
    let wanted = api::IntegrateRequest { session, step: step.into(), message, caller: None };
    Ok(json!({ "message": peer.server().integrate(peer.ask(wanted)).await?.into_inner().message }))
}
