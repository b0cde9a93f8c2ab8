//! The launcher: one fuzzy line for agent and folder, then an optional name and first prompt.

mod query;
mod view;

use std::path::Path;

use super::Dialog;
use crate::api;
use crate::terminal::input::Key;
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::HostId;
use crate::ui::keys::{Action, Context};
use crate::ui::layout::Place;
use crate::ui::message::Reply;
use crate::ui::model::{Model, Session};
use crate::ui::operations;
use crate::ui::request::{Call, Placement};
use crate::ui::widgets::{Field, Picker};
use query::{Launch, Query};

const HOME: &str = "~";

#[derive(Clone, Copy, PartialEq)]
enum FormLine {
    Query,
    Name,
    Prompt,
    Sandbox,
    Worktree,
}

const FORM: [FormLine; 5] =
    [FormLine::Query, FormLine::Name, FormLine::Prompt, FormLine::Sandbox, FormLine::Worktree];

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Editing,
    /// The user has accepted, but the choices are still coming.
    Accepted,
    Starting(Placement),
}

/// What there is to choose from. Folders are written as they are shown.
#[derive(Default)]
struct Offer {
    agents: Vec<api::Agent>,
    folders: Vec<String>,
    /// The command line gave the folder, so recent ones are not offered.
    is_folder_given: bool,
    /// The checkouts in which an agent is running.
    busy_checkouts: Vec<String>,
    /// The folder in which a path is being completed.
    listing: Option<Listing>,
}

struct Listing {
    dir: String,
    /// `None` until the server has said.
    subfolders: Option<Vec<String>>,
}

pub struct Launcher {
    host: HostId,
    place: Place,
    offer: Offer,
    picker: Picker<Launch>,
    name: Field,
    prompt: Field,
    /// The config's, until the user changes the sandbox.
    workplace: api::Workplace,
    /// The user's own choice.
    wants_worktree: Option<bool>,
    line: FormLine,
    stage: Stage,
    error: String,
}

/// A session in a worktree of ours stands for its project.
fn folder_of(session: &Session) -> &str {
    if session.dir.starts_with(&session.project) { &session.dir } else { &session.project }
}

fn is_agent_at_work(session: &Session) -> bool {
    let is_agent = !["shell", "command"].contains(&session.shown_agent());
    is_agent && !session.has_ended() && !session.branch.is_empty()
}

impl Launcher {
    pub fn new(model: &Model, place: Place) -> Launcher {
        let host = model.current_host();
        let shown = |path: &str| model.hosts.abbreviate(&host, path);
        let mut offer = Offer::default();
        let here = shown(model.hosts.dir(&host));
        if here != HOME {
            offer.add_folder(here);
        }
        if let Some(session) = model.current() {
            offer.add_folder(shown(folder_of(session)));
        }
        for session in model.sessions.iter() {
            if session.key.host == host && is_agent_at_work(session) {
                offer.busy_checkouts.push(shown(&session.checkout));
            }
        }
        Launcher {
            host,
            place,
            offer,
            picker: Picker::new("agent and folder, as in: cl api, or: codex ~/src/"),
            name: Field::new("optional").labelled(" name   "),
            prompt: Field::new("optional").labelled(" prompt ").multiline(),
            workplace: api::Workplace::default(),
            wants_worktree: None,
            line: FormLine::Query,
            stage: Stage::Editing,
            error: String::new(),
        }
    }

    /// For a name and a folder from the command line.
    pub fn for_name(model: &Model, name: &str, dir: Option<&str>) -> Launcher {
        let mut launcher = Launcher::new(model, Place::Here);
        launcher.host = HostId::Main;
        let dir = dir.filter(|dir| *dir != ".").unwrap_or(model.hosts.dir(&launcher.host));
        launcher.offer.folders = vec![model.hosts.abbreviate(&launcher.host, dir)];
        launcher.offer.is_folder_given = true;
        launcher.name.set(name);
        launcher
    }

    pub fn open(self) -> Effects {
        vec![Effect::call(&self.host, Call::GetChoices), Effect::open(self)]
    }

    pub fn open_with_query(mut self, query: &str, model: &Model) -> Effects {
        self.picker.query.set(query);
        let mut effects = self.refresh(model);
        effects.extend(self.open());
        effects
    }

    fn is_loading(&self) -> bool {
        let awaits_listing =
            self.offer.listing.as_ref().is_some_and(|listing| listing.subfolders.is_none());
        self.offer.agents.is_empty() || awaits_listing
    }

    /// Preselected for an agent where another one already works.
    fn has_worktree(&self) -> bool {
        let is_crowded = |launch: &Launch| {
            let mut busy = self.offer.busy_checkouts.iter();
            launch.agent != "shell" && busy.any(|busy| Path::new(&launch.folder).starts_with(busy))
        };
        self.wants_worktree.unwrap_or(self.picker.chosen().is_some_and(is_crowded))
    }

    /// Completes the path to the selected folder. Returns false if there is nothing to complete.
    fn complete(&mut self) -> bool {
        let query = Query::parse(&self.picker.query.text);
        let Some(path) = query.path else { return false };
        let Some(launch) = self.picker.chosen() else { return false };
        let is_complete = launch.folder == path && path.ends_with('/');
        if self.line != FormLine::Query || is_complete {
            return false;
        }
        let completed = format!("{}{}/", query.words, launch.folder);
        self.picker.query.set(&completed);
        self.picker.selected = 0;
        true
    }

    fn step_line(&mut self, step: isize) {
        let index = FORM.iter().position(|line| *line == self.line).unwrap_or(0);
        self.line = FORM[(index as isize + step).rem_euclid(FORM.len() as isize) as usize];
    }

    fn change_sandbox(&mut self) {
        let next = match &*self.workplace.sandbox {
            "bwrap" => "podman",
            "podman" => "none",
            _ => "bwrap",
        };
        self.workplace.sandbox = next.into();
    }

    fn take_choices(&mut self, choices: &api::Choices, model: &Model) -> Effects {
        self.offer.agents.clone_from(&choices.agents);
        self.workplace = choices.workplace.clone().unwrap_or_default();
        if !self.offer.is_folder_given {
            for dir in &choices.recent_dirs {
                self.offer.add_folder(model.hosts.abbreviate(&self.host, dir));
            }
            self.offer.add_folder(HOME.into());
        }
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
        let Offer { agents, folders, .. } = &self.offer;
        self.picker.shown = match query.path {
            Some(path) => {
                query::in_typed_folder(query.words, path, agents, self.offer.subfolders())
            }
            None => query::in_known_folders(query.words, agents, folders),
        };
        if self.stage == Stage::Accepted && !self.is_loading() {
            self.stage = Stage::Editing;
            effects.extend(self.start(model));
        }
        effects
    }

    fn start(&mut self, model: &Model) -> Option<Effect> {
        let Launch { agent, folder } = self.picker.chosen()?.clone();
        let workplace = api::Workplace {
            sandbox: self.workplace.sandbox.clone(),
            network: String::new(),
            worktree: self.has_worktree(),
        };
        let request = api::CreateRequest {
            agent,
            dir: folder,
            workplace: Some(workplace),
            name: self.name.text.trim().into(),
            prompt: self.prompt.text.clone(),
            ..Default::default()
        };
        self.stage = Stage::Starting(operations::placement(model, self.place));
        Some(operations::create(model, &self.host, request, self.place))
    }

    fn fail(&mut self, problem: &str) -> Effects {
        self.error = problem.into();
        self.stage = Stage::Editing;
        Vec::new()
    }
}

impl Offer {
    fn add_folder(&mut self, folder: String) {
        if !self.folders.contains(&folder) {
            self.folders.push(folder);
        }
    }

    fn subfolders(&self) -> &[String] {
        self.listing.as_ref().and_then(|listing| listing.subfolders.as_deref()).unwrap_or_default()
    }
}

impl Component for Launcher {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        match self.line {
            FormLine::Sandbox | FormLine::Worktree => {
                &[Context::LauncherOption, Context::Launcher, Context::Picker, Context::Dialog]
            }
            _ => &[Context::Launcher, Context::Picker, Context::Dialog],
        }
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        match action {
            _ if self.stage != Stage::Editing => return None,
            Action::Accept => self.stage = Stage::Accepted,
            Action::NextField => {
                if !self.complete() {
                    self.step_line(1);
                }
            }
            Action::PreviousField => self.step_line(-1),
            Action::ChangeSandbox => self.change_sandbox(),
            Action::ChangeOption if self.line == FormLine::Sandbox => self.change_sandbox(),
            Action::ChangeOption | Action::ChangeWorktree => {
                self.wants_worktree = Some(!self.has_worktree());
            }
            _ => self.picker.steer(action)?,
        }
        self.error.clear();
        Some(self.refresh(model))
    }

    fn on_text(&mut self, key: &Key, model: &Model) -> Effects {
        let changed = match self.line {
            _ if self.stage != Stage::Editing => false,
            FormLine::Query => self.picker.edit(key),
            FormLine::Name => self.name.edit(key),
            FormLine::Prompt => self.prompt.edit(key),
            FormLine::Sandbox | FormLine::Worktree => false,
        };
        if !changed {
            return Vec::new();
        }
        self.error.clear();
        self.refresh(model)
    }

    fn on_reply(&mut self, host: &HostId, reply: &Reply, model: &Model) -> Option<Effects> {
        match reply {
            _ if *host != self.host => None,
            Reply::Choices(Ok(choices)) => Some(self.take_choices(choices, model)),
            Reply::Choices(Err(failure)) => Some(self.fail(&failure.message)),
            Reply::Folders(dir, names) => {
                let listing = self.offer.listing.as_mut().filter(|listing| listing.dir == *dir)?;
                // A folder that cannot be listed has nothing to complete.
                listing.subfolders = Some(names.clone().unwrap_or_default());
                Some(self.refresh(model))
            }
            Reply::Started(placement, outcome) if self.stage == Stage::Starting(*placement) => {
                Some(match outcome {
                    Ok(_) => vec![Effect::CloseDialog],
                    Err(failure) => self.fail(&failure.message),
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
        self.picker.selected = index;
        self.on_action(Action::Accept, model).unwrap_or_default()
    }

    fn holds_typing(&self) -> bool {
        true
    }
}
