//! The launcher: one fuzzy line for what to run and where, then a form that is all optional.

mod form;
mod names;
mod offer;
mod query;
mod view;

use super::Dialog;
use crate::api;
use crate::terminal::input::Key;
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::HostId;
use crate::ui::keys::{Action, Context};
use crate::ui::layout::Place;
use crate::ui::message::{Outcome, Reply};
use crate::ui::model::Model;
use crate::ui::operations;
use crate::ui::request::{Call, Comparison, Placement, Request, TeamCall};
use crate::ui::widgets::Picker;
use form::{Form, FormLine, MORE_LINES};
use names::{NameKind, Names};
use offer::{Listing, Offer};
use query::{Launch, Query};

/// The name of the tab for several sessions, if they have none.
const COMPARISON: &str = "compare";

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Editing,
    /// The user has accepted, but the choices are still coming.
    Accepted,
    Starting(Placement),
}

pub struct Launcher {
    host: HostId,
    place: Place,
    offer: Offer,
    picker: Picker<Launch>,
    form: Form,
    /// Those of the chosen folder, once a line has needed them.
    names: Option<Names>,
    /// The user's own choice.
    wants_worktree: Option<bool>,
    line: FormLine,
    stage: Stage,
    error: String,
}

impl Launcher {
    pub fn new(model: &Model, place: Place) -> Launcher {
        Launcher::on(model.current_host(), model, place)
    }

    pub fn on(host: HostId, model: &Model, place: Place) -> Launcher {
        Launcher {
            offer: Offer::new(model, &host),
            host,
            place,
            picker: Picker::new("agent and folder, as in: cl api, or: codex ~/src/"),
            form: Form::new(),
            names: None,
            wants_worktree: None,
            line: FormLine::Query,
            stage: Stage::Editing,
            error: String::new(),
        }
    }

    /// For a name and a folder from the command line.
    pub fn for_name(model: &Model, name: &str, dir: Option<&str>) -> Launcher {
        let mut launcher = Launcher::on(HostId::Main, model, Place::Here);
        let dir = dir.filter(|dir| *dir != ".").unwrap_or(model.hosts.dir(&launcher.host));
        launcher.offer.limit_to(model.hosts.abbreviate(&launcher.host, dir));
        launcher.form.set(FormLine::Name, name);
        launcher
    }

    pub fn open(self) -> Effects {
        let mut effects = self.ask_for_choices();
        effects.push(Effect::open(self));
        effects
    }

    fn ask_for_choices(&self) -> Effects {
        let mut effects = vec![Effect::call(&self.host, Call::GetChoices)];
        if self.host != HostId::Main {
            effects.push(Effect::Request(Request::Retry(self.host.clone())));
        }
        effects
    }

    /// What was typed stays, but nothing that the last host offered.
    fn move_to(&mut self, host: HostId, model: &Model) -> Effects {
        self.offer = Offer::new(model, &host);
        self.host = host;
        self.names = None;
        self.picker.selected = 0;
        self.error.clear();
        let mut effects = self.ask_for_choices();
        effects.extend(self.refresh(model));
        effects
    }

    pub fn open_with_query(mut self, query: &str, model: &Model) -> Effects {
        self.picker.query.set(query);
        let mut effects = self.refresh(model);
        effects.extend(self.open());
        effects
    }

    /// Preselected for an agent where another one already works.
    fn has_worktree(&self) -> bool {
        let launch = self.picker.chosen();
        let is_crowded = launch.is_some_and(|launch| self.offer.is_crowded(launch));
        self.form.needs_worktree(launch) || self.wants_worktree.unwrap_or(is_crowded)
    }

    /// While the line in use takes one of them.
    fn offered_names(&mut self) -> Option<&mut Names> {
        self.names.as_mut().filter(|names| self.line.takes() == Some(names.kind))
    }

    /// Completes the path to the selected folder, or a name that is offered. Returns false if there
    /// is nothing to complete.
    fn complete(&mut self) -> bool {
        if let Some(name) = self.offered_names().and_then(|names| names.completion()) {
            self.form.set(self.line, &name);
            self.narrow_names();
            return true;
        }
        let launch = self.picker.chosen().filter(|_| self.line == FormLine::Query);
        let query = Query::parse(&self.picker.query.text);
        let Some(completed) = launch.and_then(|launch| query.completed(&launch.folder)) else {
            return false;
        };
        self.picker.query.set(&completed);
        self.picker.selected = 0;
        true
    }

    fn go_to(&mut self, line: FormLine) {
        self.line = line;
        self.narrow_names();
    }

    fn narrow_names(&mut self) {
        if let Some(names) = &mut self.names {
            names.narrow(self.form.text(self.line));
        }
    }

    /// Moves in the list that shows. Returns `None` if the action is no move there.
    fn steer(&mut self, action: Action) -> Option<()> {
        let Some(names) = self.offered_names() else { return self.picker.steer(action) };
        let name = names.steer(action)?;
        self.form.set(self.line, &name);
        Some(())
    }

    fn take_choices(&mut self, choices: &api::Choices, model: &Model) -> Effects {
        self.offer.take_choices(choices, model, &self.host);
        self.form.take_default(choices.workplace.clone().unwrap_or_default());
        let mut effects: Effects = choices.problems.iter().map(Effect::complain).collect();
        effects.extend(self.refresh(model));
        effects
    }

    /// Lists the choices anew, and starts the session if the user is waiting for that.
    fn refresh(&mut self, model: &Model) -> Effects {
        let mut effects = Vec::new();
        let query = Query::parse(&self.picker.query.text);
        let dir = query.parent().map(|parent| model.hosts.resolve(&self.host, parent));
        if self.offer.listing.as_ref().map(|listing| &listing.dir) != dir.as_ref() {
            if let Some(dir) = &dir {
                effects.push(Effect::call(&self.host, Call::ListFolders(dir.clone())));
            }
            self.offer.listing = dir.map(|dir| Listing { dir, subfolders: None });
        }
        self.picker.shown = query.choices(&self.offer);
        effects.extend(self.ask_for_names());
        if self.stage == Stage::Accepted && !self.offer.is_loading() {
            self.stage = Stage::Editing;
            effects.extend(self.start(model));
        }
        effects
    }

    fn ask_for_names(&mut self) -> Option<Effect> {
        let folder = self.picker.chosen().map(|launch| &launch.folder);
        self.names.take_if(|names| Some(&names.folder) != folder);
        let kind = self.line.takes()?;
        self.names.take_if(|names| names.kind != kind);
        let folder = folder.filter(|_| self.names.is_none())?;
        self.names = Some(Names::new(kind, folder, self.form.text(self.line)));
        let call = match kind {
            NameKind::Branch => Call::ListBranches(folder.clone()),
            NameKind::Persona => TeamCall::ListPersonas(folder.clone()).into(),
        };
        Some(Effect::call(&self.host, call))
    }

    fn take_names(
        &mut self,
        kind: NameKind,
        folder: &str,
        found: &Outcome<Vec<String>>,
    ) -> Option<Effects> {
        let names = self.names.as_mut().filter(|it| it.kind == kind && it.folder == folder)?;
        // If there is a fault, the launch names it.
        names.names = Some(found.clone().unwrap_or_default());
        Some(Vec::new())
    }

    fn start(&mut self, model: &Model) -> Effects {
        let Some(launch) = self.picker.chosen() else { return Vec::new() };
        let mut requests = match self.form.requests(launch, self.has_worktree()) {
            Ok(requests) => requests,
            Err(problem) => return self.fail(&problem),
        };
        let placement = operations::placement(model, self.place);
        self.stage = Stage::Starting(placement);
        if requests.len() == 1 {
            return vec![operations::create(model, &self.host, requests.remove(0), self.place)];
        }
        let size = model.workspace.room_in_columns(requests.len());
        for request in &mut requests {
            request.size = size;
        }
        let name = Some(self.form.text(FormLine::Name)).filter(|name| !name.is_empty());
        let comparison = Comparison { name: name.unwrap_or(COMPARISON).into(), placement };
        let doing = format!("creating {} sessions", requests.len());
        vec![Effect::slow_call(&self.host, Call::CreateSeveral(requests, comparison), doing)]
    }

    fn fail(&mut self, problem: &str) -> Effects {
        self.error = problem.into();
        self.stage = Stage::Editing;
        Vec::new()
    }
}

impl Component for Launcher {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        match self.line {
            FormLine::Host | FormLine::Sandbox | FormLine::Worktree => {
                &[Context::LauncherOption, Context::Launcher, Context::Picker, Context::Dialog]
            }
            _ => &[Context::Launcher, Context::Picker, Context::Dialog],
        }
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        let has_hosts = model.hosts.are_several();
        let changes_host = action == Action::ChangeHost
            || (action == Action::ChangeOption && self.line == FormLine::Host);
        match action {
            _ if self.stage != Stage::Editing => return None,
            _ if changes_host && !has_hosts => {
                return Some(
                    self.fail("there is no other host; a [[host]] in the config adds one"),
                );
            }
            _ if changes_host => return Some(self.move_to(model.hosts.after(&self.host), model)),
            // Or it would start by itself whenever the host came back.
            Action::Accept if model.hosts.refusal(&self.host).is_some() => return Some(Vec::new()),
            Action::Accept => self.stage = Stage::Accepted,
            Action::NextField => {
                if !self.complete() {
                    self.go_to(self.line.step(1, has_hosts));
                }
            }
            Action::PreviousField => self.go_to(self.line.step(-1, has_hosts)),
            Action::MoreOptions if MORE_LINES.contains(&self.line) => self.go_to(FormLine::Query),
            Action::MoreOptions => self.go_to(MORE_LINES[0]),
            Action::ChangeSandbox => self.form.change_sandbox(),
            Action::ChangeOption if self.line == FormLine::Sandbox => self.form.change_sandbox(),
            Action::ChangeOption | Action::ChangeWorktree => {
                if self.form.needs_worktree(self.picker.chosen()) {
                    return Some(self.fail("a base, a branch or a comparison needs a worktree"));
                }
                self.wants_worktree = Some(!self.has_worktree());
            }
            _ => self.steer(action)?,
        }
        self.error.clear();
        Some(self.refresh(model))
    }

    fn on_text(&mut self, key: &Key, model: &Model) -> Effects {
        let changed = match self.line {
            _ if self.stage != Stage::Editing => false,
            FormLine::Query => self.picker.edit(key),
            line => self.form.field_mut(line).is_some_and(|field| field.edit(key)),
        };
        if !changed {
            return Vec::new();
        }
        self.narrow_names();
        self.error.clear();
        self.refresh(model)
    }

    fn on_reply(&mut self, host: &HostId, reply: &Reply, model: &Model) -> Option<Effects> {
        match reply {
            _ if *host != self.host => None,
            Reply::Choices(Ok(choices)) => Some(self.take_choices(choices, model)),
            Reply::Linked if self.offer.agents.is_empty() => {
                Some(self.move_to(host.clone(), model))
            }
            // The form says that for as long as it holds.
            Reply::Choices(Err(_)) if model.hosts.refusal(host).is_some() => Some(self.fail("")),
            Reply::Choices(Err(failure)) => Some(self.fail(&failure.message)),
            Reply::Folders(dir, names) => {
                let listing = self.offer.listing.as_mut().filter(|listing| listing.dir == *dir)?;
                // A folder that cannot be listed has nothing to complete.
                listing.subfolders = Some(names.clone().unwrap_or_default());
                Some(self.refresh(model))
            }
            Reply::Branches(folder, names) => self.take_names(NameKind::Branch, folder, names),
            Reply::Personas(folder, names) => self.take_names(NameKind::Persona, folder, names),
            Reply::Started(placement, outcome) if self.stage == Stage::Starting(*placement) => {
                Some(match outcome {
                    Ok(_) => vec![Effect::CloseDialog],
                    Err(failure) => self.fail(&failure.message),
                })
            }
            Reply::StartedSeveral { comparison, started, failures }
                if self.stage == Stage::Starting(comparison.placement) =>
            {
                Some(match failures.first() {
                    Some(failure) if started.is_empty() => self.fail(failure),
                    _ => vec![Effect::CloseDialog],
                })
            }
            _ => None,
        }
    }
}

impl Dialog for Launcher {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        view::draw(self, canvas, model);
    }

    fn on_click(&mut self, index: usize, model: &Model) -> Effects {
        if let Some(names) = self.offered_names() {
            if let Some(name) = names.pick(index) {
                self.form.set(self.line, &name);
            }
            return Vec::new();
        }
        self.picker.selected = index;
        self.on_action(Action::Accept, model).unwrap_or_default()
    }

    fn holds_typing(&self) -> bool {
        true
    }
}
