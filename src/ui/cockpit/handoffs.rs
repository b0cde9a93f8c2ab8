//! Keeps the model's handoffs, and tells of one that waits when the cockpit opens.

use super::Cockpit;
use crate::api;
use crate::ui::dialogs::PickupDialog;
use crate::ui::ids::HostId;
use crate::ui::keys::Action;
use crate::ui::layout::Content;
use crate::ui::model::{Handoffs, Toast};

impl Cockpit {
    /// The first screen comes back when the last session has gone, perhaps that of a pickup.
    pub(super) fn renew_handoffs_for_welcome(&mut self) {
        if self.model.sessions.count() == 0 && self.model.handoffs.host.is_some() {
            self.apply_one(PickupDialog::look_for_handoffs(&self.model));
        }
    }

    pub(super) fn take_handoffs(&mut self, host: &HostId, lists: &[api::HandoffList]) {
        let is_first = self.model.handoffs.host.is_none();
        self.model.handoffs = Handoffs { host: Some(host.clone()), lists: lists.into() };
        let is_told_elsewhere = self.components.dialog.is_some()
            || self.model.workspace.area_of(&Content::Empty).is_some();
        // Over one's sessions, only another person's handoff is worth a word.
        let news = self.model.handoffs.news(|found| found.handoff.author != found.list.you);
        if let Some(mut news) = news.filter(|_| is_first && !is_told_elsewhere) {
            if let Some(chord) = self.model.keymap().chord(Action::Pickup) {
                news += &format!(" · {chord} shows it");
            }
            self.model.toast(Toast::attention(news));
        }
    }
}
