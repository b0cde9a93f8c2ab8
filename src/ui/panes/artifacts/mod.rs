//! The artifacts pane: the memory files of the project that last had the focus, and a reader for
//! one of them.

mod reader;
mod view;

use std::path::Path;

use ratatui::layout::Rect;

use super::{Focus, Gesture, Pane, wheel_action};
use crate::api;
use crate::base::text::printable;
use crate::terminal::input::{Input, Key, Mouse};
use crate::ui::canvas::{Canvas, Part};
use crate::ui::component::Component;
use crate::ui::dialogs::AgentPicker;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::HostId;
use crate::ui::keys::{Action, Context, Hint};
use crate::ui::layout::body;
use crate::ui::message::Reply;
use crate::ui::model::Model;
use crate::ui::operations;
use crate::ui::request::{Call, Request, Watch};
use crate::ui::widgets::{Choice, Picker};
use reader::Reader;

const HANDOFFS: &str = ".agents/handoffs/";
const MAX_PATH: usize = 4096;

pub struct ArtifactsPane {
    host: HostId,
    /// The checkout whose files it lists.
    root: String,
    list: Option<api::ArtifactList>,
    picker: Picker<api::Artifact>,
    reader: Option<Reader>,
}

impl ArtifactsPane {
    pub fn new() -> ArtifactsPane {
        ArtifactsPane {
            host: HostId::Main,
            root: String::new(),
            list: None,
            picker: Picker::new("type to filter"),
            reader: None,
        }
    }

    fn filter(&mut self) {
        let files = self.list.iter().flat_map(|list| &list.artifacts);
        self.picker.offer(files.map(|file| Choice::new(&file.path, "", file.clone())));
    }

    /// A selection at the top stays there, on the newest file. Any other follows its file.
    fn set_list(&mut self, list: &api::ArtifactList) {
        let followed = self.picker.chosen().filter(|_| self.picker.selected > 0);
        let followed = followed.map(|file| file.path.clone());
        self.list = Some(list.clone());
        self.filter();
        let mut paths = self.picker.shown.iter().map(|choice| &choice.value.path);
        self.picker.selected = paths.position(|path| Some(path) == followed.as_ref()).unwrap_or(0);
    }

    /// The file that is open, or else selected.
    fn path(&self) -> Option<&str> {
        match &self.reader {
            Some(reader) => Some(&reader.path),
            None => Some(&self.picker.chosen()?.path),
        }
    }

    /// The name of the handoff that the file is part of.
    fn handoff(&self) -> Option<&str> {
        self.path()?.strip_prefix(HANDOFFS)?.split('/').next()
    }

    fn open_file(&self) -> Option<api::ArtifactRef> {
        Some(api::ArtifactRef { root: self.root.clone(), path: self.reader.as_ref()?.path.clone() })
    }

    fn read(&self) -> Effects {
        let Some(file) = self.open_file() else { return Vec::new() };
        vec![Effect::call(&self.host, Call::ReadArtifact(file))]
    }

    fn open_selected(&mut self) -> Effects {
        self.reader = self.picker.chosen().map(|file| Reader::new(file.path.clone()));
        self.read()
    }

    /// Closes the reader, else clears the filter, else returns to the session.
    fn back(&mut self) -> Effects {
        if self.reader.take().is_some() {
            return Vec::new();
        }
        if self.picker.query.text.is_empty() {
            return vec![Effect::Perform(Action::LastSession)];
        }
        self.picker.query.set("");
        self.picker.selected = 0;
        self.filter();
        Vec::new()
    }

    /// Puts the path into the agent's prompt, without submitting it.
    fn mention(&self, path: &str, model: &Model) -> Effects {
        let Some(session) = model.latest() else { return vec![Effect::say("there is no session")] };
        if session.is_blocked() {
            return vec![Effect::say(format!("{} is waiting for an answer", session.name))];
        }
        let whole = Path::new(&self.root).join(path);
        let relative = whole.strip_prefix(&session.dir).unwrap_or(&whole);
        let paste = Input::Paste(format!("{} ", shell_word(&relative.to_string_lossy())).into());
        let key = &session.key;
        vec![Effect::Choose(key.clone()), Effect::Request(Request::Input(key.clone(), paste))]
    }
}

/// A path may land in a shell, and a file's name is not ours to trust.
fn shell_word(path: &str) -> String {
    let mut path = printable(path, MAX_PATH);
    if path.starts_with('-') {
        path.insert_str(0, "./");
    }
    shlex::try_quote(&path).unwrap_or_default().into()
}

impl Component for ArtifactsPane {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        match self.reader {
            Some(_) => &[Context::Reader],
            None => &[Context::Artifacts, Context::Picker],
        }
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        Some(match action {
            Action::Accept => self.open_selected(),
            Action::Close => self.back(),
            Action::Mention => self.mention(self.path()?, model),
            Action::Edit => {
                let path = self.path()?.into();
                vec![operations::edit_file(model, &self.host, self.root.clone(), path)]
            }
            Action::Pickup => {
                let handoff = self.handoff()?.into();
                let handoff = api::HandoffRef { dir: self.root.clone(), handoff, caller: None };
                AgentPicker::for_pickup(&self.host, handoff, false)
            }
            _ => {
                match &mut self.reader {
                    Some(reader) => reader.steer(action)?,
                    None => self.picker.steer(action)?,
                }
                Vec::new()
            }
        })
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        if self.reader.is_none() && self.picker.edit(key) {
            self.filter();
        }
        Vec::new()
    }

    fn on_reply(&mut self, host: &HostId, reply: &Reply, _: &Model) -> Option<Effects> {
        match reply {
            _ if *host != self.host => None,
            Reply::Artifacts { root, list } if *root == self.root => {
                self.set_list(list);
                Some(self.read())
            }
            Reply::Artifact(file, text) if self.open_file().as_ref() == Some(file) => {
                self.reader.as_mut()?.set_text(text);
                Some(Vec::new())
            }
            _ => None,
        }
    }
}

impl Pane for ArtifactsPane {
    fn draw(&self, canvas: &mut Canvas, area: Rect, focus: Focus, model: &Model) {
        canvas.fill(body(area), " ", model.theme().base);
        match &self.reader {
            Some(reader) => reader.draw(canvas, area, focus.is_here(), model.theme()),
            None => view::draw(self, canvas, area, focus, model),
        }
    }

    /// Keeps the pane on the right project, and its text at the right width.
    fn refresh(&mut self, area: Rect, model: &Model) -> Effects {
        let (host, root) = match model.latest() {
            Some(session) => (&session.key.host, session.checkout.as_str()),
            None => (&HostId::Main, model.hosts.dir(&HostId::Main)),
        };
        if self.host != *host || self.root != root {
            *self = ArtifactsPane { host: host.clone(), root: root.into(), ..ArtifactsPane::new() };
        }
        if let Some(reader) = &mut self.reader {
            reader.fit(area, model.theme());
        }
        Vec::new()
    }

    fn watch(&self) -> Option<(HostId, Watch)> {
        Some((self.host.clone(), Watch::Artifacts { root: self.root.clone() }))
    }

    fn on_mouse(&mut self, gesture: Gesture, _: Mouse, _: Rect, model: &Model) -> Effects {
        match gesture {
            Gesture::Wheel(notch) => self.on_action(wheel_action(notch), model).unwrap_or_default(),
            Gesture::Press { part: Some(Part::Item(index)), .. } => {
                self.picker.selected = index;
                self.open_selected()
            }
            _ => Vec::new(),
        }
    }

    fn extra_hint(&self, model: &Model) -> Option<Hint> {
        self.handoff()?;
        let action = Action::Pickup;
        Some(Hint { key: model.keymap().chord(action)?, word: "pick up", action })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mentioned_path_is_one_harmless_word() {
        assert_eq!(shell_word("a $(b).md"), "'a $(b).md'");
        assert_eq!(shell_word("-rf\nx"), "'./-rf x'");
    }
}
