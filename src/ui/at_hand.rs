//! The global actions that the popup and the help put forward. All others work just the same.

use super::keys::Action::{self, *};
use super::layout::Side;
use super::model::Model;
use crate::api::{State, team::Standing};

/// What everybody needs, under its heading in the help.
pub const USUAL: [(&str, &[Action]); 3] = [
    ("Sessions", &[Launcher, Switcher, Attention, Overview, Prompt, List, Stop, Remove, Detach]),
    ("Read and review", &[Scrollback, Diff, Conversations]),
    (
        "Panes",
        &[
            SplitRight,
            SplitBelow,
            Zoom,
            ClosePane,
            Focus(Side::Left),
            Focus(Side::Down),
            Focus(Side::Up),
            Focus(Side::Right),
        ],
    ),
];

pub fn is_at_hand(action: Action, model: &Model) -> bool {
    USUAL.iter().any(|(_, actions)| actions.contains(&action)) || is_in_use(action, model)
}

/// Whether it is for something that the user has just now.
pub fn is_in_use(action: Action, model: &Model) -> bool {
    let layout = &model.workspace.layout;
    let current = model.current();
    match action {
        Session(..=9) | NextSession | PreviousSession => model.sessions.count() > 1,
        Resize(_) => layout.tab().is_split(),
        NewTab | NextTab | PreviousTab => layout.tabs.len() > 1,
        Knowledge | Board | Runs => {
            matches!(model.team(), Some(Ok(team)) if team.standing() != Standing::Off)
        }
        Hosts => model.hosts.are_several(),
        Pickup => model.handoffs.news(|_| true).is_some(),
        RestartAll => model.sessions.iter().any(|session| session.state() == State::Stopped),
        Queue => current.is_some_and(|session| session.queued > 0),
        Allow => current.is_some_and(|session| !session.refused_hosts.is_empty()),
        Interactive => current.is_some_and(|session| session.headless),
        _ => false,
    }
}
