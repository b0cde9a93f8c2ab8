//! The menus of sessions and of tabs, and the menu for one session.

use super::menu::{Menu, Pick};
use crate::base::text::counted;
use crate::ui::ids::{HostId, SessionKey};
use crate::ui::keys::{Action, Context};
use crate::ui::layout::{Content, Place};
use crate::ui::model::{Host, LinkState, Model, Session};
use crate::ui::widgets::Choice;

const SESSION_ACTIONS: [Action; 9] = [
    Action::Prompt,
    Action::Queue,
    Action::Handoff,
    Action::Rename,
    Action::Sleep,
    Action::Stop,
    Action::Restart,
    Action::RestartFresh,
    Action::Remove,
];

fn choices(
    model: &Model,
    sessions: Vec<&Session>,
    pick: impl Fn(SessionKey) -> Pick,
) -> Vec<Choice<Pick>> {
    let choice = |session: &Session| {
        let name = format!("{:<2} {}", session.number, session.full_name());
        let dir = model.hosts.abbreviate(&session.key.host, session.shown_dir());
        let label = [&name, session.shown_agent(), &dir, &session.branch].join("  ");
        let (shape, _) = model.theme().badge(session);
        let note = format!("{} {shape}", session.known_state());
        Choice::new(label, note, pick(session.key.clone()))
    };
    sessions.into_iter().map(choice).collect()
}

/// The session before comes first, and the focused one last.
pub fn switch_to(model: &Model) -> Menu {
    let mut sessions = model.sessions.listed();
    sessions.sort_by_key(|session| {
        (model.is_focused(&session.key), !model.selection.recent().contains(&session.key))
    });
    Menu::new("Switch to", choices(model, sessions, Pick::Session))
}

/// The focused session comes first.
pub fn whom_to_prompt(model: &Model) -> Menu {
    let mut sessions = model.sessions.listed();
    sessions.retain(|session| !session.has_ended() || model.is_current(&session.key));
    sessions.sort_by_key(|session| !model.is_current(&session.key));
    let choices = choices(model, sessions, |key| Pick::ActOn(Action::Prompt, key));
    Menu::new("Prompt which session?", choices)
}

/// Sessions that have no pane come first.
pub fn what_to_show(model: &Model, place: Place) -> Menu {
    let mut sessions = model.sessions.listed();
    sessions.retain(|session| !model.is_focused(&session.key));
    sessions.sort_by_cached_key(|session| {
        model.workspace.layout.tab_of(&Content::Session(session.key.clone())).is_some()
    });
    let mut choices = choices(model, sessions, |key| Pick::Show(Content::Session(key), place));
    choices.extend([
        Choice::new("new session…", "", Pick::Launch(place)),
        Choice::new("new shell in this folder", "", Pick::Shell(place)),
        Choice::new("artifacts", "", Pick::Show(Content::Artifacts, place)),
        Choice::new("git diff", "", Pick::Show(Content::Diff, place)),
        Choice::new("team knowledge", "", Pick::Show(Content::Knowledge, place)),
        Choice::new("ticket board", "", Pick::Show(Content::Board, place)),
        Choice::new("recorded runs", "", Pick::Show(Content::Runs, place)),
        Choice::new("tokens and cost", "", Pick::Show(Content::Usage, place)),
    ]);
    let title = if place == Place::Tab { "Show in the new tab" } else { "Show in the new pane" };
    Menu::new(title, choices)
}

pub fn by_number(model: &Model) -> Menu {
    let mut sessions = model.sessions.listed();
    sessions.sort_by_key(|session| session.number);
    Menu::numbered("Go to session", choices(model, sessions, Pick::Session))
}

/// Each host, with its sessions or with why it cannot be reached.
pub fn hosts(model: &Model) -> Menu {
    let choice = |(id, host): (&HostId, &Host)| {
        let name = model.hosts.label(id);
        let label = match &host.link {
            LinkState::Down { cause, .. } => format!("{name}  {cause}"),
            _ if host.is_old => format!("{name}  an older version, with fewer features"),
            _ => name.into(),
        };
        let count = model.sessions.iter().filter(|session| session.key.host == *id).count();
        let note = host.absence().map_or_else(|| counted(count, "session"), String::from);
        Choice::new(label, note, Pick::LaunchOn(id.clone()))
    };
    let mut choices: Vec<_> = model.hosts.iter().map(choice).collect();
    if model.settings.config.hosts.is_empty() {
        choices.push(Menu::remark("a [[host]] in the config adds one"));
    }
    Menu::new("Hosts", choices)
}

/// The other tabs, each with its name and its sessions.
pub fn where_to_move(model: &Model) -> Menu {
    let layout = &model.workspace.layout;
    let mut choices = Vec::new();
    for (index, tab) in layout.tabs.iter().enumerate().filter(|(at, _)| *at != layout.current) {
        let keys: Vec<SessionKey> =
            tab.contents().into_iter().filter_map(Content::session).cloned().collect();
        let name = if tab.name.is_empty() { "tab" } else { &tab.name };
        let label = format!("{} {name}  {}", index + 1, model.sessions.names(&keys));
        choices.push(Choice::new(label, "", Pick::Tab(index)));
    }
    if layout.tab().is_split() {
        choices.push(Choice::new("new tab", "", Pick::Action(Action::BreakPane)));
    }
    Menu::new("Move the pane to", choices)
}

/// What a right click on a session offers.
pub fn session_menu(model: &Model, key: &SessionKey) -> Menu {
    let entries = Context::Global.section().entries.iter();
    let choices = entries
        .filter(|entry| SESSION_ACTIONS.contains(&entry.action))
        .map(|entry| Choice::new(entry.about, "", Pick::ActOn(entry.action, key.clone())));
    Menu::new(model.sessions.name(key), choices.collect())
}
