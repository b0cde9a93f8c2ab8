//! Takes in the pages of the conversation, and asks for those that are needed next.

use super::ConversationPane;
use super::document::Direction;
use crate::api;
use crate::ui::effect::{Effect, Effects};
use crate::ui::message::Outcome;
use crate::ui::request::Call;

/// A pane that follows a conversation lets go of the earlier pages once it holds this much.
const MAX_FOLLOWED_BYTES: u64 = 4 << 20;

impl ConversationPane {
    /// `None` until the first page has come, and for a session that has no conversation.
    pub(super) fn conversation(&self) -> Option<&api::Conversation> {
        self.last_page.as_ref()?.as_ref().ok()?.conversation.as_ref()
    }

    pub(super) fn on_last_page(&mut self, outcome: &Outcome<api::ConversationPage>) {
        let id_before = self.conversation().map(|it| it.id.clone());
        self.last_page = Some(outcome.clone());
        self.is_stalled = false;
        let is_same =
            id_before.is_some() && id_before.as_ref() == self.conversation().map(|it| &it.id);
        let viewport = &mut self.viewport;
        let document = &mut viewport.document;
        match outcome {
            Ok(page) if is_same && !viewport.follows && page.start > document.end => {
                document.length = page.length;
            }
            Ok(page) if is_same && document.is_continued_by(page) => {
                if viewport.follows && document.end - document.start > MAX_FOLLOWED_BYTES {
                    return self.go_to_end();
                }
                viewport.add(page);
            }
            _ => self.go_to_end(),
        }
    }

    pub(super) fn go_to_end(&mut self) {
        let nothing = api::ConversationPage::default();
        let page = self.last_page.iter().flatten().next().unwrap_or(&nothing);
        self.viewport.replace(self.viewport.document.with_only(page), true);
        self.asked = None;
    }

    /// Asks for the page on one side of a position, or at the conversation's other end. With a
    /// text to `find`, it is the nearest page that has it.
    pub(super) fn ask(&mut self, direction: Direction, from: Option<u64>, find: String) -> Effects {
        let Some(conversation) = self.conversation().map(|it| it.id.clone()) else {
            return Vec::new();
        };
        let newer = direction == Direction::Newer;
        let request = api::PageRequest { conversation, from, newer, find };
        self.asked = Some(request.clone());
        vec![Effect::call(self.reading.host(), Call::ReadConversation(request))]
    }

    /// One page is asked for at a time.
    pub(super) fn load_more(&mut self) -> Effects {
        if self.asked.is_some() || self.is_stalled || self.conversation().is_none() {
            return Vec::new();
        }
        let mut effects = self.pursue_goal();
        if self.asked.is_none()
            && let Some((direction, from)) = self.viewport.short_side()
        {
            effects.extend(self.ask(direction, Some(from), String::new()));
        }
        effects
    }

    pub(super) fn on_page(
        &mut self,
        request: &api::PageRequest,
        outcome: &Outcome<api::ConversationPage>,
    ) -> Effects {
        self.asked = None;
        let page = match outcome {
            Ok(page) => page,
            Err(failure) => {
                self.is_stalled = true;
                self.goal = None;
                return vec![Effect::complain(&failure.message)];
            }
        };
        if !request.find.is_empty() {
            return self.on_found(page);
        }
        let document = &self.viewport.document;
        let (direction, near_end) = match request.newer {
            true => (Direction::Newer, page.start),
            false => (Direction::Older, page.end),
        };
        match request.from {
            None => self.viewport.replace(document.with_only(page), false),
            // The last page has come meanwhile, and covers it.
            from if from != document.edge(direction) => {}
            Some(from) if from == near_end && page.start < page.end => self.viewport.add(page),
            // A turn was undone. The last page will tell.
            Some(_) => self.is_stalled = true,
        }
        Vec::new()
    }
}
