//! Everything that a key can do. This one table feeds keymaps, help, hints and the palette.

use serde::Deserialize;

use super::layout::Side;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Action {
    Launcher,
    Switcher,
    Session(u32),
    NextSession,
    PreviousSession,
    LastSession,
    Attention,
    Overview,
    Prompt,
    Shell,
    List,
    SplitRight,
    SplitBelow,
    Focus(Side),
    Resize(Side),
    NextPane,
    Zoom,
    ClosePane,
    FoldList,
    Artifacts,
    Scroll,
    EditHistory,
    NewTab,
    NextTab,
    PreviousTab,
    Mark,
    Rename,
    Stop,
    Restart,
    RestartAll,
    RestartFresh,
    Remove,
    Palette,
    Diff,
    Merge,
    Push,
    Allow,
    History,
    Move,
    Handoff,
    Pickup,
    Interactive,
    /// Removes a session with its unmerged work. Only the question that counts that work leads here.
    Discard,
    Help,
    Detach,
    /// Takes a key out of a keymap.
    None,
}

/// Each action with its name in keymaps and its description.
pub const ACTIONS: &[(Action, &str, &str)] = &[
    (Action::Launcher, "launcher", "new session"),
    (Action::Switcher, "switcher", "switch session"),
    (Action::Attention, "attention", "next that needs you"),
    (Action::Overview, "overview", "overview of all"),
    (Action::Prompt, "prompt", "prompt a session"),
    (Action::Shell, "shell", "shell in this folder"),
    (Action::List, "list", "focus the list"),
    (Action::NextSession, "next-session", "next session"),
    (Action::PreviousSession, "previous-session", "previous session"),
    (Action::LastSession, "last-session", "the session before"),
    (Action::SplitRight, "split-right", "split right"),
    (Action::SplitBelow, "split-below", "split below"),
    (Action::Zoom, "zoom", "zoom the pane"),
    (Action::ClosePane, "close-pane", "close the pane"),
    (Action::NextPane, "next-pane", "next pane"),
    (Action::FoldList, "fold-list", "fold the list"),
    (Action::Artifacts, "artifacts", "artifacts"),
    (Action::Diff, "diff", "git diff"),
    (Action::History, "history", "past conversations"),
    (Action::Move, "move", "move to another agent"),
    (Action::Handoff, "handoff", "hand off to a person"),
    (Action::Pickup, "pickup", "pick up a handoff"),
    (Action::Interactive, "interactive", "open a headless one"),
    (Action::Allow, "allow", "allow the refused host"),
    (Action::Merge, "merge", "merge the worktree"),
    (Action::Push, "push", "push the worktree"),
    (Action::Scroll, "scroll", "scroll, search, copy"),
    (Action::EditHistory, "edit-history", "history in $EDITOR"),
    (Action::NewTab, "new-tab", "new tab"),
    (Action::NextTab, "next-tab", "next tab"),
    (Action::PreviousTab, "previous-tab", "previous tab"),
    (Action::Mark, "mark", "mark the session"),
    (Action::Rename, "rename", "rename the session"),
    (Action::Stop, "stop", "stop (kill) the session"),
    (Action::Restart, "restart", "restart the session"),
    (Action::RestartAll, "restart-all", "restart all stopped"),
    (Action::RestartFresh, "restart-fresh", "restart afresh"),
    (Action::Remove, "remove", "remove the session"),
    (Action::Palette, "palette", "palette of actions"),
    (Action::Help, "help", "help"),
    (Action::Detach, "detach", "quit; sessions run on"),
    (Action::Focus(Side::Left), "focus-left", "focus left"),
    (Action::Focus(Side::Down), "focus-down", "focus down"),
    (Action::Focus(Side::Up), "focus-up", "focus up"),
    (Action::Focus(Side::Right), "focus-right", "focus right"),
    (Action::Resize(Side::Left), "resize-left", "resize left"),
    (Action::Resize(Side::Down), "resize-down", "resize down"),
    (Action::Resize(Side::Up), "resize-up", "resize up"),
    (Action::Resize(Side::Right), "resize-right", "resize right"),
    (Action::Session(1), "session-1", "session 1"),
    (Action::Session(2), "session-2", "session 2"),
    (Action::Session(3), "session-3", "session 3"),
    (Action::Session(4), "session-4", "session 4"),
    (Action::Session(5), "session-5", "session 5"),
    (Action::Session(6), "session-6", "session 6"),
    (Action::Session(7), "session-7", "session 7"),
    (Action::Session(8), "session-8", "session 8"),
    (Action::Session(9), "session-9", "session 9"),
];

impl TryFrom<String> for Action {
    type Error = String;

    fn try_from(name: String) -> Result<Action, String> {
        let named = || {
            ACTIONS.iter().map(|(action, name, _)| (*action, *name)).chain([(Action::None, "none")])
        };
        let found =
            named().find(|(_, other)| other.eq_ignore_ascii_case(&name)).map(|(action, _)| action);
        found.ok_or_else(|| {
            format!(
                "`{name}` is not an action; expected one of {}",
                named().map(|(_, name)| name).collect::<Vec<_>>().join(", ")
            )
        })
    }
}
