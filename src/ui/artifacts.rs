//! The artifacts pane: the memory files of the focused session's project, and a reader for one of them.

use std::path::Path;

use ratatui::text::Line;
use tokio::task::JoinSet;

use super::app::App;
use super::fuzzy::{Choice, Picker, narrow};
use super::layout::Content;
use super::markdown;
use super::panes::body;
use crate::api::{self, editor_request::Subject};
use crate::terminal::input::{Input, Key};

#[derive(Default)]
pub struct Artifacts {
    /// Empty while no pane shows them.
    pub root: String,
    pub list: Option<api::ArtifactList>,
    pub picker: Picker<api::Artifact>,
    pub reader: Option<Reader>,
    /// Dropping it ends the watch.
    watch: JoinSet<Option<()>>,
}

#[derive(Default)]
pub struct Reader {
    pub path: String,
    pub lines: Vec<Line<'static>>,
    pub top: usize,
    text: String,
    /// The width that `lines` are for; 0 when they need making.
    pub width: u16,
}

impl Artifacts {
    fn renew(&mut self) {
        let files = self.list.iter().flat_map(|list| &list.artifacts);
        self.picker.shown = narrow(
            &self.picker.query.text,
            files.map(|file| Choice::new(&file.path, "", file.clone())),
        );
    }
}

impl App {
    /// Keeps the pane on the right project, and its text at the right width.
    pub fn follow_artifacts(&mut self) {
        let Some(area) = self.geometry.tiling.area_of(&Content::Artifacts) else {
            return self.artifacts.watch.abort_all();
        };
        let root = self
            .sessions
            .get(&self.recent[0])
            .map_or(&self.link.connection.caller.dir, |session| &session.checkout)
            .clone();
        if self.artifacts.root != root {
            self.artifacts = Artifacts { root: root.clone(), ..Artifacts::default() };
        }
        while self.artifacts.watch.try_join_next().is_some() {}
        if self.artifacts.watch.is_empty() && self.link.lost.is_none() {
            let (mut client, jobs) = (self.link.connection.client.clone(), self.jobs.clone());
            self.artifacts.watch.spawn(async move {
                let mut lists = client
                    .watch_artifacts(api::ArtifactRef { root: root.clone(), path: String::new() })
                    .await
                    .ok()?
                    .into_inner();
                loop {
                    let (list, root) = (lists.message().await.ok()??, root.clone());
                    jobs.send(Box::new(move |app: &mut App| app.list_artifacts(&root, list)))
                        .ok()?;
                }
            });
        }
        let Some(reader) = &mut self.artifacts.reader else { return };
        if std::mem::replace(&mut reader.width, area.width) != area.width {
            let is_markdown = reader.path.to_lowercase().ends_with(".md");
            reader.lines = markdown::render(
                &reader.text,
                is_markdown,
                area.width.saturating_sub(2).into(),
                &self.settings.theme,
            );
        }
        reader.top = reader.top.min(reader.lines.len().saturating_sub(body(area).height.into()));
    }

    fn list_artifacts(&mut self, root: &str, list: api::ArtifactList) {
        let pane = &mut self.artifacts;
        if pane.root == root {
            let chosen = pane
                .picker
                .chosen()
                .filter(|_| pane.picker.selected > 0)
                .map(|file| file.path.clone());
            pane.list = Some(list);
            pane.renew();
            pane.picker.selected = pane
                .picker
                .shown
                .iter()
                .position(|choice| Some(&choice.label) == chosen.as_ref())
                .unwrap_or(0);
            self.read_artifact();
        }
    }

    pub fn open_artifact(&mut self, index: usize) {
        self.artifacts.picker.selected = index;
        self.artifacts.reader = self
            .artifacts
            .picker
            .chosen()
            .map(|file| Reader { path: file.path.clone(), ..Reader::default() });
        self.read_artifact();
    }

    fn read_artifact(&self) {
        let Some(path) = self.artifacts.reader.as_ref().map(|reader| reader.path.clone()) else {
            return;
        };
        let request = api::ArtifactRef { root: self.artifacts.root.clone(), path: path.clone() };
        self.call(
            |mut link| async move { link.client.read_artifact(request).await },
            move |app, outcome| {
                if let Some(reader) =
                    app.artifacts.reader.as_mut().filter(|reader| reader.path == path)
                {
                    let file = outcome
                        .map(tonic::Response::into_inner)
                        .unwrap_or_else(|text| api::ArtifactText { text, truncated: false });
                    (reader.text, reader.width) = (
                        file.text
                            + if file.truncated { "\n\n(The first 1 MiB is shown.)" } else { "" },
                        0,
                    );
                }
            },
        );
    }

    pub fn artifacts_key(&mut self, key: &Key) {
        let (name, pane) = (key.canonical().to_string(), &mut self.artifacts);
        let path = pane
            .reader
            .as_ref()
            .map(|reader| &reader.path)
            .or(pane.picker.chosen().map(|file| &file.path))
            .cloned();
        let page = self
            .geometry
            .tiling
            .area_of(&Content::Artifacts)
            .map_or(1, |area| area.height as isize - 2);
        match (&mut pane.reader, &*name, path) {
            (_, "ctrl-e", Some(path)) | (Some(_), "e", Some(path)) => {
                self.edit(self.artifacts.root.clone(), Subject::Path(path))
            }
            (_, "tab", Some(path)) => self.mention(&path),
            (Some(_), "esc" | "q" | "left" | "backspace", _) => pane.reader = None,
            (Some(reader), ..) => {
                let step = match &*name {
                    "down" | "j" | "enter" => 1,
                    "up" | "k" => -1,
                    "pagedown" | "space" => page,
                    "pageup" | "b" => -page,
                    "home" | "g" => isize::MIN,
                    "end" | "G" => isize::MAX,
                    _ => 0,
                };
                reader.top = reader.top.saturating_add_signed(step);
            }
            (None, "enter", _) => self.open_artifact(self.artifacts.picker.selected),
            (None, "esc", _) if pane.picker.query.text.is_empty() => {
                self.perform(super::action::Action::LastSession)
            }
            (None, "esc", _) => {
                pane.picker = Picker::default();
                pane.renew();
            }
            (None, ..) => {
                if pane.picker.key(key) {
                    pane.renew();
                }
            }
        }
    }

    /// Puts the path into the agent's prompt, without submitting it.
    fn mention(&mut self, path: &str) {
        let Some(session) = self.sessions.get(&self.recent[0]).cloned() else {
            return self.say("there is no session");
        };
        if session.state() == api::State::Blocked {
            return self.say(format!("{} is waiting for an answer", session.name));
        }
        let whole = Path::new(&self.artifacts.root).join(path);
        let path = whole.strip_prefix(&session.dir).unwrap_or(&whole).to_string_lossy();
        // It may land in a shell, and a file's name is not ours to trust.
        let path = if path.starts_with('-') {
            format!("./{path}")
        } else {
            crate::base::text::printable(&path, 4096)
        };
        self.choose(&session.id);
        self.send(
            &session.id,
            Input::Paste(format!("{} ", shlex::try_quote(&path).unwrap_or_default()).into()),
        );
    }
}
