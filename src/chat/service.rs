//! What a chat service has to do for the core, and the words that the two share.

use std::convert::Infallible;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::health::Health;
use super::ledger::{Book, Ledger};
use super::text::Dialect;

/// A chat, or one thread in it, by the service's own ids.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub chat: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub thread: String,
}

impl Place {
    pub fn of_chat(chat: impl Into<String>) -> Place {
        Place { chat: chat.into(), thread: String::new() }
    }
}

/// Something that a person has done. What bots write, and edits, never become one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Incoming {
    /// The same if the service repeats it. No other in its chat has it.
    pub id: String,
    #[serde(flatten)]
    pub place: Place,
    pub user: String,
    #[serde(default)]
    pub name: String,
    /// Nobody is in the chat but this user and the bot.
    #[serde(default)]
    pub private: bool,
    /// In a group, nothing else is heard.
    #[serde(default)]
    pub mentioned: bool,
    #[serde(flatten)]
    pub deed: Deed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Deed {
    Message {
        /// Without the bot's mention. Empty for a picture or the like.
        #[serde(default)]
        text: String,
        /// The id of a message.
        #[serde(default)]
        reply_to: Option<String>,
    },
    Encrypted,
    Press {
        message: String,
        /// A [`Button`]'s `id`.
        button: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Button {
    /// `allow`, `deny`, or a choice's number from 1 to 9.
    pub id: String,
    pub label: String,
}

#[derive(Serialize)]
pub struct Outgoing<'a> {
    /// The same for each try, and of at most 25 letters and digits.
    pub key: &'a str,
    #[serde(flatten)]
    pub place: &'a Place,
    /// Markdown that fits one message.
    pub text: &'a str,
    pub buttons: &'a [Button],
}

#[derive(Debug)]
pub enum Fault {
    /// Another try may succeed.
    Passing(String),
    /// This one request never will.
    Refused(String),
    /// Nothing will, until the user mends something such as a token.
    Setup(String),
}

pub type Result<T> = std::result::Result<T, Fault>;

#[derive(Clone, Copy)]
pub struct Profile {
    pub dialect: Dialect,
    /// What help puts before a command. Some clients keep `/` for themselves.
    pub prefix: char,
    /// How soon the typing mark has to be shown again.
    pub typing_lasts: Duration,
    /// It has reactions in the place of buttons.
    pub has_reactions: bool,
}

/// Each call waits for its turn under the service's rate limits.
#[tonic::async_trait(?Send)]
pub trait Service {
    fn profile(&self) -> Profile;

    /// Connects, and hands over what was missed and then what comes.
    async fn listen(&self, inlet: &Inlet) -> Result<Infallible>;

    /// Returns the message's id.
    async fn send(&self, message: Outgoing<'_>) -> Result<String>;

    /// Replaces the text of a message, and takes its buttons away.
    async fn edit(&self, id: &str, message: Outgoing<'_>) -> Result<()>;

    /// `message` is the one that is being worked on.
    async fn set_typing(&self, place: &Place, message: &str, is_on: bool) -> Result<()>;

    /// A chat that only this user can read. It is `known` if that is one.
    async fn private_chat(&self, user: &str, known: Option<&str>) -> Result<String>;
}

/// Where a service hands over what it hears.
pub struct Inlet<'a> {
    pub ledger: &'a Ledger,
    pub health: &'a Health,
}

impl Inlet<'_> {
    /// Comes first, since all that is known of another account's messages means nothing now.
    pub async fn identify(&self, account: &str, bot: &str) {
        self.health.name_bot(bot);
        if self.ledger.read().account != account {
            self.ledger.change(|book| book.change_account(account)).await;
        }
    }

    /// Where the service had got to.
    pub fn cursor<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(&self.ledger.read().cursor).ok()
    }

    /// Returns once they are on the disk, together with the cursor.
    pub async fn take(&self, mut events: Vec<Incoming>, cursor: impl Serialize) {
        events.retain(|event| event.private || event.mentioned);
        let cursor = serde_json::to_value(cursor).unwrap_or_default();
        if events.is_empty() && cursor == self.ledger.read().cursor {
            return;
        }
        self.ledger.until(Book::has_room).await;
        self.ledger
            .change(|book| {
                book.cursor = cursor;
                for event in events {
                    book.take_in(event);
                }
            })
            .await;
    }
}
