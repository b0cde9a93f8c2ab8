//! Decides what somebody who writes in a chat is to us: its owner, a member, or a stranger.

use std::time::Duration;

use serde_json::json;

use super::users::{Users, id_of};
use crate::base::ids::{GrantId, sha256};
use crate::config::chat::Channel;
use crate::config::{Config, SandboxKind};

/// Of the hash that tells one chat's sessions from another's.
const PLACE_CHARS: usize = 32;

/// `ChatSender` in `assets/agents.proto` describes the fields.
#[derive(Clone, Debug, Default)]
pub struct Sender {
    pub channel: String,
    pub user: String,
    pub name: String,
    pub chat: String,
    pub thread: String,
    pub is_private: bool,
}

/// Somebody who is let in, at a place where they may write.
#[derive(Clone)]
pub struct Member {
    pub id: GrantId,
    pub sender: Sender,
    /// Never so in a group.
    pub is_owner: bool,
    /// Marks the sessions of this chat. It is another once the chat has another folder or sandbox,
    /// or is no longer private or the owner's.
    pub place: String,
    pub agent: Option<String>,
    pub dir: Option<String>,
    pub sandbox: SandboxKind,
    pub idle: Option<Duration>,
    users: Users,
}

#[derive(Clone)]
pub enum Stranger {
    /// In a private chat.
    Pairable(GrantId, Sender),
    InGroup,
    /// They are let in, but this keeps their group out.
    KeptOut(String),
}

pub enum Verdict {
    Member(Member),
    Stranger(Stranger),
}

impl Verdict {
    pub fn on(sender: Sender, channel: &Channel, config: &Config, users: &Users) -> Verdict {
        let id = id_of(channel, &sender.user);
        let sandbox = channel.sandbox.unwrap_or(config.sandbox.default);
        if !users.is_let_in(channel, &sender.user) {
            return Verdict::Stranger(match sender.is_private {
                true => Stranger::Pairable(id, sender),
                false => Stranger::InGroup,
            });
        }
        if !sender.is_private && !channel.has(&channel.groups, &sender.chat) {
            let advice = format!("Its id, `{}`, is not in the config's `groups`.", sender.chat);
            return Verdict::Stranger(Stranger::KeptOut(advice));
        }
        if !sender.is_private && sandbox == SandboxKind::None {
            let advice = "A group needs a `sandbox` in the config.".into();
            return Verdict::Stranger(Stranger::KeptOut(advice));
        }
        let Sender { channel: name, chat, thread, is_private, .. } = &sender;
        let kind = channel.kind.to_string();
        let is_owner = *is_private && channel.has(&channel.owner, &sender.user);
        let place = json!([name, kind, chat, thread, is_private, is_owner, channel.dir, sandbox]);
        Verdict::Member(Member {
            id,
            is_owner,
            place: sha256(place.to_string().as_bytes())[..PLACE_CHARS].into(),
            agent: channel.agent.as_ref().map(|name| name.trim().to_lowercase()),
            dir: channel.dir.clone(),
            sandbox,
            idle: channel.idle,
            users: users.clone(),
            sender,
        })
    }
}

impl Member {
    /// How the event log names them.
    pub fn label(&self) -> String {
        let Sender { channel, name, .. } = &self.sender;
        format!("chat:{} {channel} {name}", self.id).trim_end().into()
    }

    pub async fn revoked(&self) {
        self.users.until_revoked(&self.id).await;
    }
}
