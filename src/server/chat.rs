//! Translates the calls on chats.

use prost::Message;
use tonic::Status;
use tonic::metadata::MetadataMap;

use super::{replies, requests};
use crate::api::{self, chat_channel::State, chat_progress::Kind};
use crate::base::text::printable;
use crate::engine::{
    Alert, AlertList, AlertRef, ChannelReport, ChannelSettings, ChannelState, ChatProgress,
    ChatPrompt, ChatSender, ChatSession, ChatStatus, ChatTarget, ChatUser, ChatView,
};

const MAX_ID_BYTES: usize = 255;
const MAX_NAME_CHARS: usize = 40;
const MAX_PROBLEM_CHARS: usize = 500;

/// `None` if the gateway calls for itself.
pub fn sender(metadata: &MetadataMap) -> Result<Option<ChatSender>, Status> {
    let Some(header) = metadata.get_bin(api::CHAT_HEADER) else { return Ok(None) };
    let sender = header.to_bytes().ok().and_then(|bytes| api::ChatSender::decode(bytes).ok());
    let api::ChatSender { channel, user, name, chat, thread, private } =
        sender.ok_or_else(|| Status::invalid_argument("a damaged header"))?;
    let is_plain = |id: &String| {
        id.len() <= MAX_ID_BYTES && printable(id, MAX_ID_BYTES) == *id && !id.contains('`')
    };
    if user.is_empty() || chat.is_empty() || ![&user, &chat, &thread].into_iter().all(is_plain) {
        return Err(Status::permission_denied("a sender needs plain ids for a user and a chat"));
    }
    let name = printable(name.trim(), MAX_NAME_CHARS);
    Ok(Some(ChatSender { channel, user, name, chat, thread, is_private: private }))
}

pub fn status(ChatStatus { channels, pid, problems }: ChatStatus) -> api::Chat {
    let channel = |ChannelReport { name, state, bot, problems, waiting }| {
        let state = match state {
            ChannelState::Connecting => State::Connecting,
            ChannelState::Connected => State::Connected,
            ChannelState::Retrying => State::Retrying,
            ChannelState::Failed => State::Failed,
        };
        api::ChatChannel { name, state: state.into(), bot, problems, waiting }
    };
    api::Chat { channels: channels.into_iter().map(channel).collect(), pid, problems }
}

/// It quotes what services have said.
pub fn report(report: api::ChatChannel) -> ChannelReport {
    ChannelReport {
        state: match report.state() {
            State::Connecting => ChannelState::Connecting,
            State::Connected => ChannelState::Connected,
            State::Retrying => ChannelState::Retrying,
            State::Failed => ChannelState::Failed,
        },
        name: printable(&report.name, MAX_NAME_CHARS),
        bot: printable(&report.bot, MAX_ID_BYTES),
        problems: report.problems.iter().map(|it| printable(it, MAX_PROBLEM_CHARS)).collect(),
        waiting: report.waiting,
    }
}

pub fn user(user: ChatUser) -> api::Grant {
    api::Grant {
        id: user.id.to_string(),
        kind: "chat".into(),
        access: if user.is_owner { "owner" } else { "chat" }.into(),
        name: user.name,
        created: user.created,
        last_used: user.last_used,
        channel: user.channel,
        user: user.user,
        ..Default::default()
    }
}

pub fn settings(settings: ChannelSettings) -> api::ChannelSettings {
    let ChannelSettings { kind, url, tokens, command, users, groups, file } = settings;
    let file = file.to_string_lossy().into();
    api::ChannelSettings { kind: kind.to_string(), url, tokens, command, users, groups, file }
}

pub fn view(ChatView { is_owner, agents, agent, sessions }: ChatView) -> api::ChatView {
    let session = |ChatSession { id, name, agent, standing, since, is_own }| api::ChatSession {
        id: id.to_string(),
        name,
        agent,
        standing,
        since,
        own: is_own,
    };
    api::ChatView {
        owner: is_owner,
        agents: agents.into_iter().map(replies::agent).collect(),
        agent,
        sessions: sessions.into_iter().map(session).collect(),
    }
}

pub fn prompt(api::ChatPrompt { id, text, session, agent }: api::ChatPrompt) -> ChatPrompt {
    let target = requests::given(session).map_or(ChatTarget::Own(agent), ChatTarget::Desk);
    ChatPrompt { id, text, target }
}

pub fn progress(progress: ChatProgress) -> api::ChatProgress {
    let (kind, text) = match progress {
        ChatProgress::Working => (Kind::Working, String::new()),
        ChatProgress::Waiting(text) => (Kind::Waiting, text),
        ChatProgress::Done(text) => (Kind::Done, text),
    };
    api::ChatProgress { kind: kind.into(), text }
}

pub fn alerts(AlertList { owner, alerts }: AlertList) -> api::AlertList {
    let listed = |alert: &AlertRef| api::AlertRef {
        id: alert.id(),
        session: alert.session.to_string(),
        due: alert.is_due,
        time: alert.time,
    };
    api::AlertList { owner: owner.unwrap_or_default(), alerts: alerts.iter().map(listed).collect() }
}

pub fn alert(alert: Alert) -> api::Alert {
    match alert {
        Alert::Over(outcome) => api::Alert { outcome, ..Default::default() },
        Alert::Stands { name, news, text, dialog } => {
            let dialog = dialog.map(replies::dialog);
            api::Alert { outcome: String::new(), name, news, text, dialog }
        }
    }
}
