//! Chats, as the engine sees them: the gateway that speaks to the services, who may write through
//! it, and what its owners are to be told. `docs/chat.md` has the rules.

mod alerts;
mod censor;
mod member;
mod reports;
mod tokens;
mod users;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::gateway::{self, Gateway};
use super::keeper_link::KeeperLink;
use super::problems::Problems;
use super::store::Writer;
use super::{Error, Result};
use crate::base::text::printable;
use crate::config::chat::Channel;
use crate::config::{Config, Paths};
pub use alerts::{AlertRef, alert_of};
pub use censor::Censor;
pub use member::{Member, Sender, Stranger, Verdict};
pub use reports::{ChannelReport, ChannelState, Reports};
pub use tokens::{Reading, Tokens};
pub use users::{ChatUser, Users};

const MAX_QUOTED_NAME: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub struct ChatSettings {
    /// Their names. All else about them is read from the config whenever it is needed.
    pub channels: Vec<String>,
    /// When it was turned on. What finished before that is no news.
    pub since: i64,
}

impl gateway::Settings for ChatSettings {
    const NAME: &str = "chat";
    const TITLE: &str = "the chat gateway";
    const IS_OFF: fn() -> Error = || Error::failed("chat is off; `agents chat start` turns it on");
}

#[derive(Clone)]
pub struct Chat {
    pub gateway: Gateway<ChatSettings>,
    pub users: Users,
    pub tokens: Tokens,
    pub reports: Reports,
    /// Held from the search for a chat's own session until that is there.
    pub creating: Arc<tokio::sync::Mutex<()>>,
}

impl Chat {
    /// Blocks.
    pub fn load(paths: Arc<Paths>, keeper: KeeperLink, writer: Writer, problems: Problems) -> Chat {
        Chat {
            users: Users::load(&paths.state, writer.clone(), keeper.clone(), &problems),
            tokens: Tokens::new(keeper.clone()),
            reports: Reports::new(problems.clone()),
            gateway: Gateway::load(paths, keeper, writer, problems),
            creating: Arc::default(),
        }
    }
}

pub fn find_channel<'a>(config: &'a Config, name: &str) -> Result<&'a Channel> {
    config.chat.iter().find(|channel| channel.name() == name).ok_or_else(|| {
        let name = printable(name, MAX_QUOTED_NAME);
        Error::failed(format!(
            "the [[chat]] of `{name}` has gone or has a mistake, so its messages wait"
        ))
    })
}
