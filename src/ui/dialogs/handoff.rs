//! Hands a session's work to a person: asks for a note, shows what would be written, and writes it.

use ratatui::text::Line;

use super::Dialog;
use super::text_box::{self, TextBox};
use crate::api;
use crate::base::text::counted;
use crate::terminal::input::Key;
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::HostId;
use crate::ui::keys::{Action, Context};
use crate::ui::message::Reply;
use crate::ui::model::{Model, Session};
use crate::ui::request::Call;
use crate::ui::widgets::{boxes, markdown, padded, vertical_step};

const SCROLL_LINES: isize = 3;

pub struct HandoffDialog {
    host: HostId,
    note: TextBox,
    request: api::HandoffRequest,
    /// The preview of `request` has not come yet, so nothing may be written.
    is_waiting: bool,
    /// As Markdown. Until there is one, the note is asked for.
    preview: Option<String>,
    top: usize,
}

impl HandoffDialog {
    pub fn new(session: &Session) -> HandoffDialog {
        HandoffDialog {
            host: session.key.host.clone(),
            note: TextBox::lines(format!("Hand off {}: a note, if you like", session.name), ""),
            request: api::HandoffRequest { session: session.id.clone(), ..Default::default() },
            is_waiting: false,
            preview: None,
            top: 0,
        }
    }

    fn ask_for_preview(&mut self) -> Effects {
        self.is_waiting = true;
        let call = Call::PreviewHandoff(self.request.clone());
        vec![Effect::slow_call(&self.host, call, "drafting the handoff")]
    }

    fn write(&self, commit: bool) -> Effects {
        let call = Call::WriteHandoff(api::HandoffRequest { commit, ..self.request.clone() });
        vec![Effect::CloseDialog, Effect::slow_call(&self.host, call, "handing off")]
    }

    fn lines(&self, model: &Model) -> Option<Vec<Line<'static>>> {
        let width = boxes::dialog_text_width(model);
        Some(markdown::render(self.preview.as_ref()?, width, model.theme()))
    }

    /// Returns `None` if the action is no move.
    fn scroll(&mut self, action: Action, model: &Model) -> Option<()> {
        let page = boxes::max_dialog_rows(model);
        let step = vertical_step(action, SCROLL_LINES, page as isize)?;
        let lowest_top = self.lines(model)?.len().saturating_sub(page);
        self.top = self.top.saturating_add_signed(step).min(lowest_top);
        Some(())
    }
}

/// The warnings, the names of the files, and the text of the main one.
fn describe(draft: &api::Files) -> String {
    let warnings: String =
        draft.warnings.iter().map(|warning| format!("- **{warning}**\n")).collect();
    let names: Vec<&str> =
        draft.files.keys().map(String::as_str).filter(|name| !name.starts_with('.')).collect();
    let main = draft.files.get("HANDOFF.md").map_or(&[][..], Vec::as_slice);
    format!("{warnings}\nFiles: {}\n\n{}", names.join(", "), String::from_utf8_lossy(main))
}

impl Component for HandoffDialog {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        match self.preview {
            Some(_) => &[Context::Handoff, Context::Dialog],
            None => text_box::CONTEXTS,
        }
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        match action {
            _ if self.is_waiting => None,
            Action::Accept if self.preview.is_none() => {
                self.request.note.clone_from(&self.note.field.text);
                Some(self.ask_for_preview())
            }
            Action::Transcript => {
                self.request.transcript = !self.request.transcript;
                Some(self.ask_for_preview())
            }
            Action::Write => Some(self.write(false)),
            Action::WriteAndCommit => Some(self.write(true)),
            _ => {
                self.scroll(action, model)?;
                Some(Vec::new())
            }
        }
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        if self.preview.is_none() && !self.is_waiting {
            self.note.field.edit(key);
        }
        Vec::new()
    }

    fn on_reply(&mut self, host: &HostId, reply: &Reply, _: &Model) -> Option<Effects> {
        let Reply::HandoffPreview(request, outcome) = reply else { return None };
        if *host != self.host || *request != self.request {
            return None;
        }
        self.is_waiting = false;
        self.top = 0;
        match outcome {
            Ok(draft) => self.preview = Some(describe(draft)),
            Err(failure) => {
                self.preview = None;
                self.note.error.clone_from(&failure.message);
            }
        }
        Some(Vec::new())
    }
}

impl Dialog for HandoffDialog {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        let Some(lines) = self.lines(model) else { return self.note.draw(canvas, model) };
        let title = match lines.len().saturating_sub(self.top + boxes::max_dialog_rows(model)) {
            0 => "This will be written".into(),
            more => format!("This will be written · ↓ {}", counted(more, "more line")),
        };
        let words = [
            (Action::Write, "write"),
            (Action::WriteAndCommit, "write and commit"),
            (Action::Transcript, "transcript"),
            (Action::Close, "close"),
        ];
        let footer = model.keymap().footer(self.contexts(model), &words);
        let inside = boxes::dialog(canvas, model, &title, &footer, lines.len());
        canvas.paragraph(padded(inside), lines.into_iter().skip(self.top), model.theme().base);
    }

    fn holds_typing(&self) -> bool {
        self.preview.is_none()
    }
}
