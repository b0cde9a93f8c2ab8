//! How a channel stands, for `agents chat status`. Every cause passes through here, and loses any
//! token on the way.

use std::collections::BTreeMap;

use tokio::sync::watch;

use crate::api::{self, chat_channel::State};

/// Strangers can bring some notes about, such as one for each encrypted room.
const MAX_NOTES: usize = 20;

#[derive(Clone, Default, PartialEq)]
struct Standing {
    name: String,
    state: State,
    has_connected: bool,
    bot: String,
    /// Why it is not connected.
    cause: Option<String>,
    notes: BTreeMap<String, String>,
    waiting: usize,
    tokens: Vec<String>,
}

#[derive(Clone)]
pub struct Health(watch::Sender<Standing>);

impl Health {
    pub fn new(name: &str) -> Health {
        Health(watch::Sender::new(Standing { name: name.into(), ..Standing::default() }))
    }

    fn change(&self, change: impl FnOnce(&mut Standing)) {
        self.0.send_if_modified(|standing| {
            let before = standing.clone();
            change(standing);
            *standing != before
        });
    }

    pub fn hide(&self, tokens: &[String]) {
        self.change(|standing| standing.tokens = tokens.into());
    }

    pub fn name_bot(&self, bot: &str) {
        self.change(|standing| standing.bot = bot.into());
    }

    pub fn connect(&self) {
        self.set_state(State::Connected, None);
    }

    pub fn lose(&self, cause: &str) {
        self.set_state(State::Retrying, Some(cause));
    }

    pub fn fail(&self, cause: &str) {
        self.set_state(State::Failed, Some(cause));
    }

    fn set_state(&self, state: State, cause: Option<&str>) {
        self.change(|standing| {
            standing.state = state;
            standing.cause = cause.map(String::from);
            standing.has_connected |= state == State::Connected;
        });
    }

    /// A fault that leaves the channel connected. `None` takes back the one of this key.
    pub fn note(&self, key: &str, note: Option<String>) {
        self.change(|standing| {
            standing.notes.remove(key);
            if let Some(note) = note.filter(|_| standing.notes.len() < MAX_NOTES) {
                standing.notes.insert(key.into(), note);
            }
        });
    }

    pub fn count_waiting(&self, waiting: usize) {
        self.change(|standing| standing.waiting = waiting);
    }

    pub async fn first_connection(&self) {
        _ = self.0.subscribe().wait_for(|standing| standing.has_connected).await;
    }

    /// How it stands now, and what returns once that has changed.
    pub fn report(&self) -> (api::ChatChannel, impl Future<Output = ()> + use<>) {
        let mut changes = self.0.subscribe();
        let now = changes.borrow_and_update().clone();
        let hidden = |text: &String| {
            now.tokens.iter().fold(text.clone(), |text, token| text.replace(token, "[token]"))
        };
        let report = api::ChatChannel {
            name: now.name.clone(),
            state: now.state.into(),
            bot: hidden(&now.bot),
            problems: now.cause.iter().chain(now.notes.values()).map(hidden).collect(),
            waiting: now.waiting as u32,
        };
        (report, async move { _ = changes.changed().await })
    }
}
