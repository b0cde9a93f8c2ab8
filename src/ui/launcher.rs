//! The launcher: one fuzzy line for agent and folder, then an optional name and first prompt.

use super::app::App;
use super::dialog::Dialog;
use super::field::Field;
use super::fuzzy::{Choice, Picker, narrow};
use super::panes::Place;
use crate::api;
use crate::base::files::expand_home;
use crate::terminal::input::Key;

const MAX_COMPLETIONS: usize = 200;

pub struct Launcher {
    /// Of an agent and a folder.
    pub picker: Picker<(String, String)>,
    pub name: Field,
    pub prompt: Field,
    pub sandbox: String,
    pub network: String,
    /// The user's own choice.
    worktree: Option<bool>,
    /// The checkouts in which an agent is running, as they are shown.
    busy: Vec<String>,
    /// The line with the cursor: query, name, prompt, sandbox or worktree.
    pub line: usize,
    pub error: String,
    place: Place,
    agents: Vec<api::Agent>,
    folders: Vec<String>,
    /// Only `folders` as given are offered, without the recent ones.
    fixed: bool,
    /// A folder as typed, and its subfolders once they are known.
    listing: (String, Option<Vec<String>>),
    /// Enter was pressed before the choices had come.
    eager: bool,
    starting: bool,
}

impl Launcher {
    /// The words for the agent, and the path if one is being typed.
    fn parts(&self) -> (&str, Option<&str>) {
        let text = &self.picker.query.text;
        let start = text
            .match_indices(['/', '~', '.'])
            .map(|(at, _)| at)
            .find(|&at| at == 0 || text[..at].ends_with(' '));
        start.map_or((text, None), |at| (&text[..at], Some(&text[at..])))
    }

    /// The folder in which the path is completed.
    fn parent(&self) -> Option<&str> {
        self.parts().1.map(|path| &path[..path.rfind('/').map_or(0, |slash| slash + 1)])
    }

    pub fn is_loading(&self) -> bool {
        self.agents.is_empty() || (self.parent().is_some() && self.listing.1.is_none())
    }

    fn renew(&mut self) {
        let width = self.agents.iter().map(|agent| agent.name.len()).max().unwrap_or(0);
        let choice = |agent: &api::Agent, folder: &str| Choice {
            muted: !agent.installed,
            ..Choice::new(
                format!("{:width$}  {folder}", agent.name),
                if agent.installed { &agent.title } else { "not installed" },
                (agent.name.clone(), folder.into()),
            )
        };
        let (words, path) = self.parts();
        let (Some(path), Some(parent)) = (path, self.parent()) else {
            let pairs = self.folders.iter().enumerate().flat_map(|(index, folder)| {
                self.agents
                    .iter()
                    .filter(move |agent| agent.installed || index == 0)
                    .map(move |agent| (agent, folder))
            });
            // A word that is scattered over the agent and the whole path would start the wrong project.
            let fits = |word: &str, text: &str| {
                let mut letters = text.chars().flat_map(char::to_lowercase);
                word.to_lowercase().chars().all(|letter| letters.any(|other| other == letter))
            };
            let pairs = pairs.filter(|(agent, folder)| {
                words.split_whitespace().all(|word| {
                    folder
                        .split('/')
                        .chain(
                            [&*agent.name, folder]
                                .into_iter()
                                .take(1 + usize::from(word.contains('/'))),
                        )
                        .any(|part| fits(word, part))
                })
            });
            return self.picker.shown =
                narrow(words, pairs.map(|(agent, folder)| choice(agent, folder)));
        };
        let (partial, names) =
            (&path[parent.len()..], self.listing.1.as_deref().unwrap_or_default());
        let candidates = names
            .iter()
            .filter(|name| !name.starts_with('.') || partial.starts_with('.'))
            .map(|name| Choice::new(name, "", ()));
        let matches = narrow(partial, candidates);
        let is_whole = ["", "~", ".", ".."].contains(&partial)
            || matches.is_empty()
            || names.iter().any(|name| name == partial);
        let completed = matches
            .iter()
            .filter(|name| name.label != partial)
            .take(MAX_COMPLETIONS)
            .map(|name| (format!("{parent}{}", name.label), &name.hits[..]));
        let folders: Vec<(String, &[u32])> =
            is_whole.then(|| (path.to_owned(), &[][..])).into_iter().chain(completed).collect();
        let agents = narrow(
            words,
            self.agents.iter().map(|agent| Choice {
                muted: !agent.installed,
                ..Choice::new(&agent.name, "", agent)
            }),
        );
        let shift = (width + 2 + parent.chars().count()) as u32;
        let both = |agent: &Choice<&api::Agent>, (folder, hits): &(String, &[u32])| Choice {
            hits: agent.hits.iter().copied().chain(hits.iter().map(|hit| hit + shift)).collect(),
            ..choice(agent.value, folder)
        };
        self.picker.shown = agents
            .iter()
            .flat_map(|agent| folders.iter().map(|folder| both(agent, folder)).collect::<Vec<_>>())
            .collect();
    }

    /// Preselected for an agent where another one already works.
    pub fn worktree(&self) -> bool {
        let is_busy = |(agent, folder): &(String, String)| {
            agent != "shell"
                && self.busy.iter().any(|busy| std::path::Path::new(folder).starts_with(busy))
        };
        self.worktree.unwrap_or(self.picker.chosen().is_some_and(is_busy))
    }

    /// How to install the selected agent, if it is missing.
    pub fn advice(&self) -> Option<&str> {
        let (name, _) = self.picker.chosen()?;
        self.agents
            .iter()
            .find(|agent| agent.name == *name && !agent.installed)
            .map(|agent| agent.install.as_str())
    }

    /// Returns false if there is nothing to complete.
    fn complete(&mut self) -> bool {
        let (words, Some(path)) = self.parts() else { return false };
        let Some((_, folder)) = self
            .picker
            .chosen()
            .filter(|(_, folder)| self.line == 0 && !(folder == path && path.ends_with('/')))
        else {
            return false;
        };
        (self.picker.query, self.picker.selected) = (Field::new(&format!("{words}{folder}/")), 0);
        true
    }
}

impl App {
    /// `given` is a name and a folder from the command line.
    pub fn open_launcher(&mut self, place: Place, given: Option<(String, String)>) {
        let here = self.short(&self.link.connection.caller.dir);
        let (name, folders) = match &given {
            Some((name, dir)) => {
                (name.as_str(), vec![if dir == "." { here } else { self.short(dir) }])
            }
            None => (
                "",
                [
                    Some(here).filter(|here| here != "~"),
                    self.current().map(|session| {
                        self.short(if session.dir.starts_with(&session.project) {
                            &session.dir
                        } else {
                            &session.project
                        })
                    }),
                ]
                .into_iter()
                .flatten()
                .collect(),
            ),
        };
        let at_work = self.sessions.values().filter(|session| {
            !session.state().has_ended()
                && !["shell", "command"].contains(&session.shown_agent())
                && !session.branch.is_empty()
        });
        let busy = at_work.map(|session| self.short(&session.checkout)).collect();
        self.dialog = Some(Dialog::Launcher(Box::new(Launcher {
            picker: Picker::default(),
            name: Field::new(name),
            prompt: Field { multiline: true, ..Field::default() },
            line: 0,
            error: String::new(),
            place,
            agents: Vec::new(),
            folders,
            fixed: given.is_some(),
            listing: ("\0".into(), None),
            eager: false,
            starting: false,
            sandbox: String::new(),
            network: String::new(),
            worktree: None,
            busy,
        })));
        self.call(
            |mut link| async move { link.client.get_choices(link.caller).await },
            |app, outcome| {
                let choices = outcome.map(tonic::Response::into_inner).unwrap_or_else(|problem| {
                    api::Choices { problems: vec![problem], ..Default::default() }
                });
                let recent: Vec<String> = choices
                    .recent_dirs
                    .iter()
                    .map(|dir| app.short(dir))
                    .chain(["~".into()])
                    .collect();
                choices.problems.into_iter().for_each(|problem| app.complain(problem));
                app.with_launcher(|launcher| {
                    launcher.agents = choices.agents;
                    let place = choices.workplace.unwrap_or_default();
                    (launcher.sandbox, launcher.network) = (place.sandbox, place.network);
                    launcher.folders.extend(recent.into_iter().filter(|_| !launcher.fixed));
                    let mut seen = std::collections::HashSet::new();
                    launcher.folders.retain(|folder| seen.insert(folder.clone()));
                });
            },
        );
    }

    /// Changes the launcher if it is still open.
    fn with_launcher(&mut self, change: impl FnOnce(&mut Launcher)) {
        if let Some(Dialog::Launcher(mut launcher)) =
            self.dialog.take_if(|dialog| matches!(dialog, Dialog::Launcher(_)))
        {
            change(&mut launcher);
            self.refresh(launcher);
        }
    }

    pub fn launcher_key(&mut self, mut launcher: Box<Launcher>, key: &Key, name: &str) {
        launcher.error.clear();
        match (name, launcher.line) {
            _ if launcher.starting || launcher.eager => {}
            ("enter", _) => launcher.eager = true,
            ("tab", _) if launcher.complete() => {}
            ("tab", line) => launcher.line = (line + 1) % 5,
            ("shift-tab", line) => launcher.line = (line + 4) % 5,
            ("ctrl-s", _) | ("space" | "right" | "left", 3) => {
                launcher.sandbox = match &*launcher.sandbox {
                    "bwrap" => "podman",
                    "podman" => "none",
                    _ => "bwrap",
                }
                .into()
            }
            ("ctrl-t", _) | ("space" | "right" | "left", 4) => {
                launcher.worktree = Some(!launcher.worktree())
            }
            ("up" | "down", _) | (_, 0) => _ = launcher.picker.key(key),
            (_, 1) => _ = launcher.name.key(key),
            (_, 2) => _ = launcher.prompt.key(key),
            _ => {}
        }
        self.refresh(launcher);
    }

    fn refresh(&mut self, mut launcher: Box<Launcher>) {
        if let Some(parent) =
            launcher.parent().filter(|parent| *parent != launcher.listing.0).map(String::from)
        {
            let dir = std::path::Path::new(&self.link.connection.caller.dir)
                .join(expand_home(&parent, self.home()))
                .to_string_lossy()
                .into();
            launcher.listing = (parent.clone(), None);
            self.call(
                |mut link| async move { link.client.list_folders(api::FolderRequest { dir }).await },
                move |app, outcome| {
                    app.with_launcher(|launcher| {
                        if launcher.listing.0 == parent {
                            launcher.listing.1 = Some(outcome.map(|list| list.into_inner().names).unwrap_or_default());
                        }
                    });
                },
            );
        }
        launcher.renew();
        if !launcher.is_loading()
            && std::mem::take(&mut launcher.eager)
            && let Some((agent, dir)) = launcher.picker.chosen().cloned()
        {
            launcher.starting = true;
            let workplace = Some(api::Workplace {
                sandbox: launcher.sandbox.clone(),
                network: String::new(),
                worktree: launcher.worktree(),
            });
            let request = api::CreateRequest {
                agent,
                dir,
                workplace,
                name: launcher.name.text.trim().into(),
                prompt: launcher.prompt.text.clone(),
                ..Default::default()
            };
            self.create(request, launcher.place, |app, outcome| match outcome {
                Ok(()) => _ = app.dialog.take_if(|dialog| matches!(dialog, Dialog::Launcher(_))),
                Err(error) => app
                    .with_launcher(|launcher| (launcher.error, launcher.starting) = (error, false)),
            });
        }
        self.dialog = Some(Dialog::Launcher(launcher));
    }
}
