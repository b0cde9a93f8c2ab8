//! A session's conversation for a client: its end at first, and then only what is new.

use serde_json::{Value, json};
use tonic::Streaming;

use super::connection::Peer;
use super::markup;
use super::protocol::Failure;
use crate::api::conversation_entry::Kind;
use crate::api::{self, ConversationEntry, ConversationPage};
use crate::base::text::shortened;

/// Of a tool's arguments or its result.
const MAX_TOOL_CHARS: usize = 20_000;

pub struct Follower<'a> {
    peer: &'a Peer,
    session: &'a str,
    /// The last page that the client has.
    known: Option<ConversationPage>,
}

/// What a client must do to have a page.
#[derive(Debug, PartialEq)]
enum Change {
    None,
    /// Drop all that it has.
    Reset,
    /// Drop what it has from this position on.
    From(u64),
}

impl<'a> Follower<'a> {
    pub fn new(peer: &'a Peer, session: &'a str) -> Follower<'a> {
        Follower { peer, session, known: None }
    }

    pub async fn follow(mut self, mut pages: Streaming<ConversationPage>) -> Result<(), Failure> {
        while let Some(last) = pages.message().await? {
            // More than a page may have come at once.
            while let Some(end) = self.end_before(&last) {
                let conversation = self.session.into();
                let next = api::PageRequest {
                    conversation,
                    from: Some(end),
                    newer: true,
                    ..<_>::default()
                };
                let next = self.peer.server().read_conversation(self.peer.ask(next)).await?;
                let next = next.into_inner();
                if next.end <= end {
                    break;
                }
                self.tell(next).await;
            }
            self.tell(last).await;
        }
        Ok(())
    }

    /// Where the client's entries end, if there is a gap from there to this page.
    fn end_before(&self, page: &ConversationPage) -> Option<u64> {
        let known = self.known.as_ref().filter(|known| id_of(known) == id_of(page))?;
        (known.end < page.start).then_some(known.end)
    }

    async fn tell(&mut self, page: ConversationPage) {
        let change = self.known.as_ref().map_or(Change::Reset, |known| change(known, &page));
        if change != Change::None {
            let from = if let Change::From(position) = change { position } else { page.start };
            let mut message = entries(&page, from, self.peer.wants_markup);
            message["type"] = "activity".into();
            message["session"] = self.session.into();
            message["reset"] = (change == Change::Reset).into();
            self.peer.tell(message).await;
        }
        self.known = Some(page);
    }
}

fn id_of(page: &ConversationPage) -> Option<&str> {
    page.conversation.as_ref().map(|conversation| conversation.id.as_str())
}

fn change(known: &ConversationPage, page: &ConversationPage) -> Change {
    if id_of(known) != id_of(page) || page.start > known.end || page.end < known.start {
        return Change::Reset;
    }
    let start = known.start.max(page.start);
    let [old, new] = [known, page]
        .map(|page| Vec::from_iter(page.entries.iter().filter(|entry| entry.position >= start)));
    let same = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let first_others = [old.get(same), new.get(same)].into_iter().flatten();
    match first_others.map(|entry| entry.position).min() {
        None => Change::None,
        // A turn was undone, perhaps one before all that both pages have.
        Some(_) if same < old.len() && page.start < known.start => Change::Reset,
        Some(position) => Change::From(position),
    }
}

/// Those of a page from a position on.
pub fn entries(page: &ConversationPage, from: u64, wants_markup: bool) -> Value {
    let wanted = page.entries.iter().filter(|entry| entry.position >= from);
    let entries = Vec::from_iter(wanted.map(|each| entry(each, wants_markup)));
    json!({ "conversation_id": id_of(page), "from": from, "entries": entries })
}

fn entry(entry: &ConversationEntry, wants_markup: bool) -> Value {
    let kind = api::json::kind(entry.kind().as_str_name());
    let mut fields = json!({ "kind": kind, "position": entry.position, "time": entry.time });
    match entry.kind() {
        Kind::Reply | Kind::Thinking | Kind::Summary if wants_markup => {
            fields["markup"] = json!(markup::tree(&entry.text));
        }
        Kind::ToolCall | Kind::ToolResult => {
            fields["text"] = shortened(&entry.text, MAX_TOOL_CHARS, "\n[cut here]").into();
            fields["tool"] = entry.tool.as_str().into();
            fields["subject"] = entry.subject.as_str().into();
            fields["call_id"] = entry.call_id.as_str().into();
            fields["failed"] = entry.failed.into();
        }
        _ => fields["text"] = entry.text.as_str().into(),
    }
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: usize = 5;

    /// Each message has its index as its position.
    fn last_page(texts: &[String]) -> ConversationPage {
        let start = texts.len().saturating_sub(PAGE);
        let entry = |index: usize| ConversationEntry {
            position: index as u64,
            text: texts[index].clone(),
            ..<_>::default()
        };
        let entries = (start..texts.len()).map(entry).collect();
        ConversationPage { entries, start: start as u64, end: texts.len() as u64, ..<_>::default() }
    }

    #[test]
    fn a_client_that_follows_the_changes_has_the_conversations_end_and_gets_nothing_twice() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut texts: Vec<String> = Vec::new();
        let mut client: Vec<ConversationEntry> = Vec::new();
        for _ in 0..2000 {
            let known = last_page(&texts);
            let undone = if random.u8(..8) == 0 { random.usize(..PAGE) } else { 0 };
            texts.truncate(texts.len().saturating_sub(undone));
            let added = random.usize(..=PAGE - undone);
            texts.extend((0..added).map(|_| random.u64(..).to_string()));
            let page = last_page(&texts);
            let from = match change(&known, &page) {
                Change::None => u64::MAX,
                Change::From(position) => position,
                Change::Reset => {
                    client.clear();
                    page.start
                }
            };
            client.retain(|entry| entry.position < from);
            let new = Vec::from_iter(page.entries.iter().filter(|it| it.position >= from).cloned());
            assert!(undone > 0 || new.len() == added);
            client.extend(new);
            let shown = Vec::from_iter(client.iter().map(|entry| entry.text.clone()));
            assert!(texts.ends_with(&shown) && shown.len() >= page.entries.len());
        }
    }
}
