//! Tells what became of a prompt that was to be queued.

use super::Cockpit;
use crate::api::error_detail::Kind;
use crate::ui::dialogs::Confirm;
use crate::ui::effect::Effect;
use crate::ui::ids::SessionKey;
use crate::ui::keys::Action;
use crate::ui::message::Failure;
use crate::ui::model::Toast;
use crate::ui::request::Call;

impl Cockpit {
    pub(super) fn on_queued(&mut self, key: &SessionKey) {
        let Some(session) = self.model.sessions.get(key) else { return };
        let name = session.full_name();
        let toast = if !session.queue_paused.is_empty() {
            let chord = self.model.keymap().chord(Action::Queue);
            let advice = chord.map(|chord| format!(" · {chord} shows it")).unwrap_or_default();
            Toast::attention(format!("{name} has the prompt, but its queue is paused{advice}"))
        } else if self.model.hosts.get(&key.host).is_some_and(|host| host.is_old) {
            Toast::plain(format!("{name} has the prompt"))
        } else if session.has_ended() {
            Toast::attention(format!("{name} has the prompt in its queue, until it is restarted"))
        } else {
            Toast::plain(format!("{name} has the prompt in its queue"))
        };
        self.model.toast(toast.about(key));
    }

    /// `own_words` is the text, if the user wrote it. With `is_shown`, a component has it still.
    pub(super) fn on_not_queued(
        &mut self,
        key: SessionKey,
        own_words: Option<String>,
        failure: Failure,
        is_shown: bool,
    ) {
        let Some(text) = own_words else {
            return self.model.toast(Toast::problem(failure.message).about(&key));
        };
        self.model.notices.dismiss_about(&key);
        if is_shown {
            return;
        }
        self.model.drafts.insert(key.clone(), text.clone());
        match failure.detail {
            Some(Kind::PromptWouldChange(why)) if self.components.dialog.is_none() => {
                let question = format!("{} {why}. Send it anyway?", self.model.sessions.name(&key));
                let session = key.id.clone();
                let call = Call::Prompt { session, text, keep_if_refused: true, is_raw: true };
                let if_yes = vec![Effect::call(&key.host, call), Effect::DropDraft(key)];
                self.apply_one(Effect::open(Confirm::new(question, if_yes)));
            }
            _ => self.model.toast(Toast::problem(failure.message).about(&key)),
        }
    }
}
