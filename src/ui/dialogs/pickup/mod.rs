//! Lists the handoffs with a preview of each, and has one picked up. Looking changes nothing.

mod view;

use super::{AgentPicker, Dialog};
use crate::api;
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::HostId;
use crate::ui::keys::{Action, Context};
use crate::ui::message::Reply;
use crate::ui::model::{FoundHandoff, Handoffs, Model};
use crate::ui::request::Call;
use crate::ui::widgets::vertical_step;

pub struct PickupDialog {
    host: HostId,
    /// `None` until they have come.
    handoffs: Option<Handoffs>,
    selected: usize,
    /// What `preview` is of, or will be once it has come.
    previewed: Option<api::HandoffRef>,
    /// As Markdown.
    preview: String,
    /// The first line of the details that shows.
    top: usize,
}

impl PickupDialog {
    pub fn open(model: &Model) -> Effects {
        let dialog = PickupDialog {
            host: model.current_host(),
            handoffs: None,
            selected: 0,
            previewed: None,
            preview: String::new(),
            top: 0,
        };
        vec![Effect::open(dialog), PickupDialog::look_for_handoffs(model)]
    }

    /// They are looked for around the current session, and where the cockpit was opened.
    pub fn look_for_handoffs(model: &Model) -> Effect {
        let host = model.current_host();
        let mut dirs = Vec::new();
        if let Some(session) = model.current() {
            dirs.extend([session.dir.clone(), session.project.clone()]);
        }
        dirs.push(model.hosts.dir(&host).into());
        dirs.dedup();
        Effect::call(&host, Call::ListHandoffs { dirs })
    }

    fn all(&self) -> Vec<FoundHandoff<'_>> {
        self.handoffs.as_ref().map(Handoffs::all).unwrap_or_default()
    }

    fn chosen(&self) -> Option<FoundHandoff<'_>> {
        self.all().get(self.selected).copied()
    }

    /// Asks for the preview, unless that has been done.
    fn select(&mut self, index: usize) -> Effects {
        self.selected = index.min(self.all().len().saturating_sub(1));
        let wanted = self.chosen().map(|found| found.reference());
        if self.previewed == wanted {
            return Vec::new();
        }
        self.previewed.clone_from(&wanted);
        self.preview.clear();
        self.top = 0;
        Vec::from_iter(wanted.map(|it| Effect::call(&self.host, Call::PreviewPickup(it))))
    }

    /// The selection stays on its handoff, and begins on the newest that waits.
    fn take_lists(&mut self, lists: &[api::HandoffList]) -> Effects {
        self.handoffs = Some(Handoffs { host: Some(self.host.clone()), lists: lists.into() });
        let all = self.all();
        let same = all.iter().position(|found| Some(found.reference()) == self.previewed);
        let waiting = all.iter().position(|found| found.handoff.is_waiting());
        self.select(same.or(waiting).unwrap_or(0))
    }

    fn scroll(&mut self, pages: isize, model: &Model) {
        let room = view::room_for_details(self, model);
        let lowest_top = view::details(self, model).len().saturating_sub(room);
        let step = pages * room.saturating_sub(1).max(1) as isize;
        self.top = self.top.saturating_add_signed(step).min(lowest_top);
    }
}

impl Component for PickupDialog {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        &[Context::Pickup, Context::Dialog]
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        Some(match action {
            Action::Accept | Action::PickUpInWorktree => {
                let worktree = action == Action::PickUpInWorktree;
                AgentPicker::for_pickup(&self.host, self.chosen()?.reference(), worktree)
            }
            Action::Commit => {
                let call = Call::CommitHandoff(self.chosen()?.reference());
                vec![Effect::slow_call(&self.host, call, "committing")]
            }
            Action::PageUp | Action::PageDown => {
                self.scroll(vertical_step(action, 0, 1)?, model);
                Vec::new()
            }
            _ => self.select(self.selected.saturating_add_signed(vertical_step(action, 1, 0)?)),
        })
    }

    fn on_reply(&mut self, host: &HostId, reply: &Reply, model: &Model) -> Option<Effects> {
        match reply {
            _ if *host != self.host => None,
            Reply::Handoffs(Ok(lists)) => Some(self.take_lists(lists)),
            Reply::Handoffs(Err(failure)) => {
                Some(vec![Effect::CloseDialog, Effect::complain(&failure.message)])
            }
            Reply::PickupPreview(asked, outcome) if self.previewed.as_ref() == Some(asked) => {
                self.preview = match outcome {
                    Ok(start) if start.truncated => format!("{}\n\n(It goes on.)", start.text),
                    Ok(preview) => preview.text.clone(),
                    Err(failure) => failure.message.clone(),
                };
                Some(Vec::new())
            }
            // It may be that of a commit.
            Reply::Reported(None, _) => Some(vec![PickupDialog::look_for_handoffs(model)]),
            _ => None,
        }
    }
}

impl Dialog for PickupDialog {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        view::draw(self, canvas, model);
    }

    fn on_click(&mut self, index: usize, _: &Model) -> Effects {
        self.select(index)
    }
}
