//! The engine's answers as the API's messages.

use std::path::Path;

use crate::agent::Evidence;
use crate::agent::dialog::Dialog;
use crate::api::{self, event, session_event};
use crate::base::clock;
use crate::base::text::printable;
use crate::config::{Network, SandboxKind};
use crate::conversation::Meta;
use crate::conversation::store::Snippet;
use crate::engine::{
    self, ActivityKind, EventKind, ExportPart, Leaving, SessionInfo, Signal, State, Watched,
};
use crate::team::handoff::{Listed, Pickup, Stage};
use crate::terminal::Row;

/// Of the names and titles of a conversation, which its tool has written.
const MAX_LABEL: usize = 200;
const MAX_PATH: usize = 4096;

fn path(path: &Path) -> String {
    path.to_string_lossy().into()
}

fn or_empty(name: Option<impl ToString>) -> String {
    name.map(|name| name.to_string()).unwrap_or_default()
}

fn state(state: State) -> i32 {
    let state = match state {
        State::Unknown => api::State::Unknown,
        State::Starting => api::State::Starting,
        State::Working => api::State::Working,
        State::Background => api::State::Background,
        State::Blocked => api::State::Blocked,
        State::Idle => api::State::Idle,
        State::Exited => api::State::Exited,
        State::Stopped => api::State::Stopped,
    };
    state.into()
}

fn workplace(sandbox: SandboxKind, network: Network, worktree: bool) -> api::Workplace {
    api::Workplace { sandbox: sandbox.to_string(), network: network.to_string(), worktree }
}

pub fn session(info: &SessionInfo) -> api::Session {
    let (sandbox, network) = info.sandbox.unwrap_or((SandboxKind::None, Network::Open));
    let present_on_host = info.present_dir.as_ref().filter(|_| info.sandbox.is_none());
    api::Session {
        id: info.id.to_string(),
        name: info.name.clone(),
        number: info.number,
        agent: info.agent_label().into(),
        model: or_empty(info.model.as_ref()),
        persona: or_empty(info.persona.as_ref()),
        ticket: or_empty(info.ticket.as_ref()),
        contradicted: info.gist.contradicted.len() as u32,
        contradiction: or_empty(info.gist.contradicted.last()),
        dir: path(present_on_host.unwrap_or(&info.dir)),
        present_dir: info.present_dir.as_deref().map(path).unwrap_or_default(),
        project: path(&info.project.root),
        checkout: path(&info.project.checkout),
        branch: info.project.branch.clone(),
        state: state(info.state),
        reason: info.reason.clone(),
        dialog: info.dialog.clone().map(dialog),
        failed: info.failed,
        activity: info.activity.clone(),
        task: info.gist.task.clone(),
        last_answer: info.gist.answer.clone(),
        unseen: info.unseen,
        state_since: info.state_since,
        created: info.created,
        pid: info.pid,
        exit_code: info.exit.code,
        signal: info.exit.signal,
        size: Some(info.size.into()),
        conversation: info.conversation.clone(),
        conversation_id: info.gist.id.clone(),
        detected_agent: or_empty(info.detected_agent.as_ref()),
        shell: info.is_shell,
        turns: info.turns,
        workplace: Some(workplace(sandbox, network, info.has_worktree)),
        refused_hosts: info.refused_hosts.clone(),
        lines_added: info.figures.lines_added,
        lines_removed: info.figures.lines_removed,
        standing: info.figures.standing.as_ref().map(super::review::standing),
        tokens: info.figures.tokens,
        headless: info.headless,
        parent: or_empty(info.parent.as_ref()),
        queued: info.queue.count as u32,
        watchers: info.watchers.clone(),
        asleep: info.is_asleep(),
        context_percent: info.context_percent.map(u32::from),
        limits: Vec::from_iter(info.limits.iter().map(|limit| api::PlanLimit {
            minutes: limit.minutes,
            percent: limit.percent.into(),
            resets_at: limit.resets_at,
        })),
        queue_paused: info.queue.paused.clone().unwrap_or_default(),
    }
}

pub fn dialog(dialog: Dialog) -> api::Dialog {
    api::Dialog {
        id: dialog.id,
        question: dialog.question,
        choices: dialog.choices,
        manual: dialog.manual,
        command: dialog.command,
        whole: dialog.is_whole,
        permission: dialog.is_permission,
        can_allow: dialog.can_allow,
        can_deny: dialog.can_deny,
    }
}

/// As `agents ls --json` prints it.
pub fn session_json(info: &SessionInfo) -> String {
    session(info).to_json().to_string()
}

pub fn started(started: engine::Started) -> api::Started {
    api::Started { session: Some(session(&started.session)), warnings: started.warnings }
}

pub fn watched(watched: Watched) -> api::SessionEvent {
    let now = api::SessionEvent { time: clock::now(), ..Default::default() };
    match watched {
        Watched::Event(event) => session_event(&event),
        Watched::Missed(missed) => {
            api::SessionEvent { kind: session_event::Kind::Missed.into(), missed, ..now }
        }
        Watched::Present(info, number) => api::SessionEvent {
            kind: session_event::Kind::Present.into(),
            session: Some(session(&info)),
            number,
            session_id: info.id.to_string(),
            name: info.name.clone(),
            state: Some(state(info.state)),
            ..now
        },
    }
}

fn session_event(event: &engine::Event) -> api::SessionEvent {
    let entry = &event.entry;
    let kind = match entry.kind {
        EventKind::Created => session_event::Kind::Created,
        EventKind::State => session_event::Kind::State,
        EventKind::Renamed => session_event::Kind::Renamed,
        EventKind::Removed => session_event::Kind::Removed,
        EventKind::Attention => session_event::Kind::Attention,
        EventKind::Call => session_event::Kind::Call,
        EventKind::ServerStarted => session_event::Kind::ServerStarted,
        EventKind::Secret => session_event::Kind::Secret,
        EventKind::Other => session_event::Kind::Missed,
    };
    let subject = entry.session.as_ref();
    let call = entry.call.as_ref().map(|call| api::RecordedCall {
        by: call.by.clone(),
        name: call.name.clone(),
        outcome: <&str>::from(call.outcome).into(),
    });
    api::SessionEvent {
        kind: kind.into(),
        session: event.session.as_deref().map(session),
        old_state: entry.old_state.map(state),
        time: entry.time,
        missed: 0,
        number: entry.number,
        session_id: or_empty(subject.map(|subject| &subject.id)),
        name: or_empty(subject.map(|subject| &subject.name)),
        state: subject.map(|subject| state(subject.state)),
        call,
    }
}

pub fn activity(activity: engine::Activity) -> api::Activity {
    let kind = match activity.kind() {
        ActivityKind::Started => api::activity::Kind::Started,
        ActivityKind::Thinking => api::activity::Kind::Thinking,
        ActivityKind::Text => api::activity::Kind::Text,
        ActivityKind::ToolCall => api::activity::Kind::ToolCall,
        ActivityKind::ToolResult => api::activity::Kind::ToolResult,
        ActivityKind::Denied => api::activity::Kind::Denied,
        ActivityKind::Completion => api::activity::Kind::Completion,
        ActivityKind::Error => api::activity::Kind::Error,
    };
    api::Activity {
        kind: kind.into(),
        text: activity.text,
        tool: activity.tool,
        call_id: activity.call_id,
        failed: activity.failed,
        input_tokens: activity.input_tokens,
        output_tokens: activity.output_tokens,
        timed_out: activity.timed_out,
        turn: activity.turn,
        warnings: activity.warnings,
    }
}

pub fn row_page(rows: Vec<Row>) -> api::RowPage {
    api::RowPage { rows: rows.iter().map(api::Row::from).collect() }
}

pub fn explanation(info: &SessionInfo, evidence: Vec<Evidence>) -> api::Explanation {
    let item = |item: Evidence| api::Evidence {
        source: item.source.to_string(),
        finding: item.finding,
        decisive: item.decisive,
    };
    let evidence = evidence.into_iter().map(item).collect();
    api::Explanation { session: Some(session(info)), evidence }
}

pub fn update(update: engine::Update) -> api::Update {
    let frame = |change: &engine::FrameChange| {
        api::Frame::between(change.session.as_str(), &change.old, &change.new)
    };
    api::Update {
        welcome: None,
        sessions: update.sessions.iter().map(|info| session(info)).collect(),
        removed: update.removed.iter().map(ToString::to_string).collect(),
        frames: update.frames.iter().map(frame).collect(),
        events: update.signals.into_iter().map(signal).collect(),
        wants_ack: false,
        upgrading: update.leaving == Some(Leaving::Upgrade),
        stopping: update.leaving == Some(Leaving::Stop),
    }
}

fn signal(signal: Signal) -> api::Event {
    let (session, kind) = match signal {
        Signal::Bell(id) => (Some(id), event::Kind::Bell(api::Empty {})),
        Signal::Clipboard(id, bytes) => (Some(id), event::Kind::Clipboard(bytes)),
        Signal::Attention(id, message) => (Some(id), event::Kind::Attention(message)),
        Signal::Problem(message) => (None, event::Kind::Problem(message)),
    };
    api::Event { session: or_empty(session), kind: Some(kind) }
}

pub fn agent(agent: engine::AgentChoice) -> api::Agent {
    api::Agent {
        name: agent.name.to_string(),
        title: agent.title,
        installed: agent.is_installed,
        install: agent.install,
    }
}

pub fn choices(choices: engine::Choices) -> api::Choices {
    api::Choices {
        agents: choices.agents.into_iter().map(agent).collect(),
        recent_dirs: choices.recent_dirs,
        nearby_dirs: choices.nearby_dirs.iter().map(|dir| path(dir)).collect(),
        problems: choices.mistakes,
        workplace: Some(workplace(choices.sandbox, choices.network, false)),
    }
}

pub fn artifacts(list: engine::ArtifactList) -> api::ArtifactList {
    let artifact = |artifact: engine::Artifact| api::Artifact {
        path: artifact.path,
        modified: artifact.modified,
        uncommitted: !artifact.is_committed,
    };
    let plan = list.plan.map(|plan| api::Plan {
        phase: plan.phase,
        percent: plan.percent,
        next_action: plan.next_action,
    });
    api::ArtifactList { artifacts: list.artifacts.into_iter().map(artifact).collect(), plan }
}

pub fn text(excerpt: engine::Excerpt) -> api::ArtifactText {
    api::ArtifactText { text: excerpt.text, truncated: excerpt.is_truncated }
}

pub fn conversation(meta: Meta) -> api::Conversation {
    api::Conversation {
        tokens: meta.tokens(),
        id: meta.id,
        tool: meta.tool,
        title: printable(&meta.title, MAX_LABEL),
        dir: printable(&meta.dir, MAX_PATH),
        branch: printable(&meta.branch, MAX_LABEL),
        created: meta.created,
        updated: meta.updated,
        messages: meta.messages,
        native_id: printable(&meta.native, MAX_LABEL),
        snippet: None,
        persona: printable(&meta.persona, MAX_LABEL),
        rules_version: printable(&meta.rules, MAX_LABEL),
        ticket: printable(&meta.ticket, MAX_LABEL),
        run: printable(&meta.run, MAX_LABEL),
    }
}

fn snippet(Snippet { text, matches }: Snippet) -> api::Snippet {
    let matches = matches.into_iter();
    let matches =
        matches.map(|it| api::snippet::Match { start: it.start as u32, end: it.end as u32 });
    api::Snippet { text, matches: matches.collect() }
}

pub fn conversations(found: engine::SearchResult) -> api::ConversationList {
    let result = |(meta, words): (Meta, Option<Snippet>)| api::Conversation {
        snippet: words.map(snippet),
        ..conversation(meta)
    };
    api::ConversationList {
        conversations: found.conversations.into_iter().map(result).collect(),
        captures_outside: found.captures_outside,
        problems: found.problems,
    }
}

pub fn export_part(part: ExportPart) -> api::ExportPart {
    match part {
        ExportPart::Data { file, data } => api::ExportPart { file, data, ..Default::default() },
        ExportPart::End { warnings } => {
            api::ExportPart { last: true, warnings, ..Default::default() }
        }
    }
}

pub fn handoff(written: engine::WrittenHandoff) -> api::Files {
    let dir = written.dir.as_deref().map(path).unwrap_or_default();
    api::Files { files: written.files, warnings: written.warnings, dir }
}

pub fn handoffs(list: engine::HandoffList) -> api::HandoffList {
    let stage = |stage| match stage {
        Stage::Written => api::handoff::Stage::Written.into(),
        Stage::Committed => api::handoff::Stage::Committed.into(),
        Stage::Pushed => api::handoff::Stage::Pushed.into(),
    };
    let pickup = |it: Pickup| api::Pickup { by: it.by, time: it.time, stage: stage(it.stage) };
    let handoff = |listed: Listed| api::Handoff {
        name: listed.name,
        created: listed.created,
        author: listed.author,
        branch: listed.branch,
        note: listed.note,
        goal: listed.goal,
        stage: stage(listed.stage),
        pickups: listed.pickups.into_iter().map(pickup).collect(),
    };
    api::HandoffList {
        checkout: path(&list.checkout),
        handoffs: list.listing.handoffs.into_iter().map(handoff).collect(),
        problems: list.listing.problems,
        you: list.you,
    }
}
