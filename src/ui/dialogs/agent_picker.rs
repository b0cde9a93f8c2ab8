//! Asks which agent is to go on with a conversation or a handoff, or to start a ticket.

use super::{Dialog, menu};
use crate::api;
use crate::terminal::input::Key;
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::HostId;
use crate::ui::keys::{Action, Context};
use crate::ui::layout::Place;
use crate::ui::message::Reply;
use crate::ui::model::Model;
use crate::ui::operations;
use crate::ui::request::Call;
use crate::ui::widgets::{Choice, Picker};

pub struct AgentPicker {
    title: &'static str,
    host: HostId,
    /// All but the agent.
    request: api::CreateRequest,
    /// The id of the ticket that the session is for.
    ticket: Option<String>,
    /// `None` until the server has said.
    agents: Option<Vec<Choice<String>>>,
    picker: Picker<String>,
    /// The user accepted before the agents had come.
    is_accepted: bool,
}

impl AgentPicker {
    /// `conversation` is a conversation's id, or a session's for its present one.
    pub fn for_resume(host: &HostId, conversation: String) -> Effects {
        let request = api::CreateRequest { resume: conversation, ..Default::default() };
        AgentPicker::open("Continue with", host, request, None)
    }

    pub fn for_pickup(host: &HostId, handoff: api::HandoffRef, worktree: bool) -> Effects {
        let title =
            if worktree { "Pick it up in a worktree with" } else { "Pick up this handoff with" };
        let request = api::CreateRequest {
            dir: handoff.dir,
            pickup: Some(handoff.handoff),
            workplace: Some(api::Workplace { worktree, ..Default::default() }),
            ..Default::default()
        };
        AgentPicker::open(title, host, request, None)
    }

    pub fn for_ticket(host: &HostId, start: api::StartTicketRequest) -> Effects {
        let request = start.session.unwrap_or_default();
        AgentPicker::open("Start this ticket with", host, request, Some(start.id))
    }

    fn open(
        title: &'static str,
        host: &HostId,
        request: api::CreateRequest,
        ticket: Option<String>,
    ) -> Effects {
        let dialog = AgentPicker {
            title,
            host: host.clone(),
            request,
            ticket,
            agents: None,
            picker: Picker::new("type to filter"),
            is_accepted: false,
        };
        vec![Effect::open(dialog), Effect::call(host, Call::GetChoices)]
    }

    fn filter(&mut self) {
        self.picker.offer(self.agents.iter().flatten().cloned());
    }

    fn accept(&mut self, model: &Model) -> Effects {
        self.is_accepted = self.agents.is_none();
        let Some(agent) = self.picker.chosen().cloned() else { return Vec::new() };
        let request = api::CreateRequest { agent, ..self.request.clone() };
        let start = match self.ticket.clone() {
            Some(id) => {
                let start = api::StartTicketRequest { id, take: false, session: Some(request) };
                operations::start_ticket(model, &self.host, start)
            }
            None => operations::create(model, &self.host, request, Place::Here),
        };
        vec![Effect::CloseDialog, start]
    }
}

impl Component for AgentPicker {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        menu::CONTEXTS
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        if action == Action::Accept {
            return Some(self.accept(model));
        }
        self.picker.steer(action)?;
        Some(Vec::new())
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        if !self.is_accepted && self.picker.edit(key) {
            self.filter();
        }
        Vec::new()
    }

    fn on_reply(&mut self, host: &HostId, reply: &Reply, model: &Model) -> Option<Effects> {
        let choices = match reply {
            _ if *host != self.host => return None,
            Reply::Choices(Ok(choices)) => choices,
            Reply::Choices(Err(failure)) => {
                return Some(vec![Effect::CloseDialog, Effect::complain(&failure.message)]);
            }
            _ => return None,
        };
        let usable = choices.agents.iter().filter(|agent| agent.installed && agent.name != "shell");
        let choice =
            |agent: &api::Agent| Choice::new(&agent.name, &agent.title, agent.name.clone());
        self.agents = Some(usable.map(choice).collect());
        self.filter();
        Some(if self.is_accepted { self.accept(model) } else { Vec::new() })
    }
}

impl Dialog for AgentPicker {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        let if_empty = match self.agents.as_deref() {
            None => "",
            Some([]) => "no agent is installed",
            Some(_) => "nothing matches",
        };
        let count = self.agents.as_ref().map_or(0, Vec::len);
        menu::draw_picker(canvas, model, self.title, &self.picker, count, if_empty);
    }

    fn on_click(&mut self, index: usize, model: &Model) -> Effects {
        self.picker.selected = index;
        self.accept(model)
    }
}
