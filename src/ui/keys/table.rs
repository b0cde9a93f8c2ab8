//! The action table: what can be done in each context. Keymaps, help, hints and the palette are
//! all made from it. The keys themselves are in `keymaps/default.toml`.

use super::action::Action::{self, *};
use super::action::Context;
use crate::ui::layout::Side;

pub struct Section {
    pub context: Context,
    /// Its heading in keymaps, and its name in help and in the bar.
    pub name: &'static str,
    /// A key that this other context binds to one of `entries` works here too.
    pub inherits: Option<Context>,
    pub entries: &'static [Entry],
}

pub struct Entry {
    pub action: Action,
    /// In keymaps. Users' files hold these, so none may change.
    pub name: &'static str,
    pub about: &'static str,
    /// Its word in the bar, if it shows there.
    pub hint: Option<&'static str>,
}

const fn section(context: Context, name: &'static str, entries: &'static [Entry]) -> Section {
    Section { context, name, inherits: None, entries }
}

const fn entry(action: Action, name: &'static str, about: &'static str) -> Entry {
    Entry { action, name, about, hint: None }
}

impl Entry {
    const fn hint(self, word: &'static str) -> Entry {
        Entry { hint: Some(word), ..self }
    }
}

impl Context {
    pub fn section(self) -> &'static Section {
        let section = SECTIONS.iter().find(|section| section.context == self);
        section.expect("every context has a section in the action table")
    }
}

impl Section {
    pub fn has(&self, action: Action) -> bool {
        self.entries.iter().any(|entry| entry.action == action)
    }
}

pub const SECTIONS: &[Section] = &[
    section(Context::Global, "keys", GLOBAL),
    section(Context::Direct, "direct", &[]),
    section(Context::List, "list", LIST),
    section(Context::Welcome, "welcome", WELCOME),
    Section { inherits: Some(Context::List), ..section(Context::Ended, "ended", ENDED) },
    Section { inherits: Some(Context::List), ..section(Context::Headless, "headless", HEADLESS) },
    section(Context::Scrollback, "scrollback", SCROLLBACK),
    section(Context::Search, "search", SEARCH),
    section(Context::Diff, "diff", DIFF),
    section(Context::Artifacts, "artifacts", ARTIFACTS),
    section(Context::Reader, "reader", READER),
    section(Context::Dialog, "dialog", DIALOG),
    section(Context::Picker, "picker", PICKER),
    section(Context::Confirm, "confirm", CONFIRM),
    section(Context::Launcher, "launcher", LAUNCHER),
    section(Context::LauncherOption, "launcher-option", LAUNCHER_OPTION),
    section(Context::Conversations, "conversations", CONVERSATIONS),
    section(Context::Handoff, "handoff", HANDOFF),
];

const GLOBAL: &[Entry] = &[
    entry(Launcher, "launcher", "new session").hint("new"),
    entry(Switcher, "switcher", "switch session").hint("switch"),
    entry(Attention, "attention", "next that needs you"),
    entry(Overview, "overview", "overview of all"),
    PROMPT,
    entry(Shell, "shell", "shell in this folder"),
    entry(List, "list", "focus the list"),
    entry(NextSession, "next-session", "next session"),
    entry(PreviousSession, "previous-session", "previous session"),
    entry(LastSession, "last-session", "the session before"),
    entry(SplitRight, "split-right", "split right").hint("split"),
    entry(SplitBelow, "split-below", "split below"),
    entry(Zoom, "zoom", "zoom the pane"),
    entry(ClosePane, "close-pane", "close the pane"),
    entry(NextPane, "next-pane", "next pane"),
    entry(FoldList, "fold-list", "fold the list"),
    entry(Artifacts, "artifacts", "artifacts").hint("artifacts"),
    entry(Diff, "diff", "git diff"),
    entry(Conversations, "history", "past conversations"),
    entry(Move, "move", "move to another agent"),
    HAND_OFF,
    entry(Pickup, "pickup", "pick up a handoff"),
    INTERACTIVE,
    entry(Allow, "allow", "allow a refused host"),
    MERGE,
    PUSH,
    entry(Scrollback, "scroll", "scroll, search, copy"),
    EDIT_SCROLLBACK,
    entry(NewTab, "new-tab", "new tab"),
    entry(NextTab, "next-tab", "next tab"),
    entry(PreviousTab, "previous-tab", "previous tab"),
    MARK,
    RENAME,
    STOP,
    RESTART,
    RESTART_ALL,
    RESTART_FRESH,
    REMOVE,
    entry(Palette, "palette", "palette of actions"),
    DETACH.hint("detach"),
    HELP.hint("help"),
    entry(Focus(Side::Left), "focus-left", "focus left"),
    entry(Focus(Side::Down), "focus-down", "focus down"),
    entry(Focus(Side::Up), "focus-up", "focus up"),
    entry(Focus(Side::Right), "focus-right", "focus right"),
    entry(Resize(Side::Left), "resize-left", "resize left"),
    entry(Resize(Side::Down), "resize-down", "resize down"),
    entry(Resize(Side::Up), "resize-up", "resize up"),
    entry(Resize(Side::Right), "resize-right", "resize right"),
    entry(Session(1), "session-1", "session 1"),
    entry(Session(2), "session-2", "session 2"),
    entry(Session(3), "session-3", "session 3"),
    entry(Session(4), "session-4", "session 4"),
    entry(Session(5), "session-5", "session 5"),
    entry(Session(6), "session-6", "session 6"),
    entry(Session(7), "session-7", "session 7"),
    entry(Session(8), "session-8", "session 8"),
    entry(Session(9), "session-9", "session 9"),
];

const LIST: &[Entry] = &[
    MARK.hint("mark"),
    PROMPT.hint("prompt"),
    HAND_OFF.hint("hand off"),
    STOP.hint("stop"),
    RESTART.hint("restart"),
    RENAME.hint("rename"),
    REMOVE.hint("remove"),
    RESTART_ALL,
    RESTART_FRESH,
    MERGE,
    PUSH,
    entry(Accept, "open", "go to the session").hint("open"),
    entry(Close, "close", "back to the panes").hint("back"),
    UP,
    DOWN,
    entry(Left, "left", "the session before"),
    entry(Right, "right", "the session after"),
    PAGE_UP,
    PAGE_DOWN,
    TOP,
    BOTTOM,
];

const WELCOME: &[Entry] = &[entry(Launcher, "launcher", "start a session"), HELP, DETACH];

const ENDED: &[Entry] = &[
    RESTART.hint("restart"),
    REMOVE.hint("remove"),
    RESTART_ALL.hint("restart all"),
    HELP.hint("help"),
];

const HEADLESS: &[Entry] = &[
    entry(Ask, "ask", "prompt this session").hint("ask"),
    INTERACTIVE.hint("open in its own interface"),
    REMOVE,
    RESTART_ALL,
    HELP.hint("help"),
];

const SCROLLBACK: &[Entry] = &[
    entry(Search, "search", "search").hint("search"),
    entry(Select, "select", "select characters").hint("select"),
    entry(Copy, "copy", "copy selection or line").hint("copy"),
    entry(OlderMatch, "older-match", "older match").hint("older"),
    entry(NewerMatch, "newer-match", "newer match").hint("newer"),
    entry(SelectLines, "select-lines", "select lines").hint("lines"),
    EDIT_SCROLLBACK.hint("editor"),
    entry(Close, "close", "back to the program").hint("back"),
    entry(Accept, "accept", "copy selection, leave"),
    entry(Cancel, "cancel", "unselect, else leave"),
    UP,
    DOWN,
    LEFT,
    RIGHT,
    entry(NextWord, "next-word", "next word"),
    entry(PreviousWord, "previous-word", "previous word"),
    entry(LineStart, "line-start", "start of the row"),
    entry(LineEnd, "line-end", "end of the row"),
    PAGE_UP,
    PAGE_DOWN,
    entry(HalfPageUp, "half-page-up", "half a page up"),
    entry(HalfPageDown, "half-page-down", "half a page down"),
    TOP,
    BOTTOM,
];

const SEARCH: &[Entry] =
    &[entry(Accept, "accept", "find the text"), entry(Close, "close", "give up the search")];

const DIFF: &[Entry] = &[
    entry(NextFile, "next-file", "next file").hint("next file"),
    entry(PreviousFile, "previous-file", "previous file"),
    entry(Comment, "comment", "comment on the line").hint("comment"),
    entry(SendComments, "send-comments", "send the comments").hint("send comments"),
    entry(Commit, "commit", "commit all changes").hint("commit"),
    MERGE.hint("merge"),
    PUSH.hint("push"),
    entry(Close, "close", "close the diff").hint("close"),
    UP,
    DOWN,
    LEFT,
    RIGHT,
    PAGE_UP,
    PAGE_DOWN,
    TOP,
    BOTTOM,
];

const ARTIFACTS: &[Entry] = &[
    entry(Accept, "open", "read the file").hint("read"),
    EDIT.hint("edit"),
    MENTION.hint("into prompt"),
    entry(Close, "close", "clear filter, else back").hint("back"),
];

const READER: &[Entry] = &[
    PAGE_DOWN.hint("page down"),
    PAGE_UP.hint("page up"),
    EDIT.hint("edit"),
    MENTION.hint("into prompt"),
    entry(Close, "close", "back to the files").hint("back"),
    UP,
    DOWN,
    TOP,
    BOTTOM,
];

const DIALOG: &[Entry] = &[entry(Accept, "accept", "go ahead"), CLOSE_DIALOG];

const PICKER: &[Entry] = &[UP, DOWN, PAGE_UP, PAGE_DOWN];

const CONFIRM: &[Entry] = &[entry(Yes, "yes", "yes"), entry(No, "no", "no"), CLOSE_DIALOG];

const LAUNCHER: &[Entry] = &[
    entry(NextField, "next-field", "complete, or next line"),
    entry(PreviousField, "previous-field", "previous line"),
    entry(ChangeSandbox, "sandbox", "change the sandbox"),
    entry(ChangeWorktree, "worktree", "worktree on or off"),
];

const LAUNCHER_OPTION: &[Entry] = &[entry(ChangeOption, "change", "change this option")];

const CONVERSATIONS: &[Entry] = &[entry(OtherAgent, "other-agent", "resume in another agent")];

const HANDOFF: &[Entry] = &[
    entry(Write, "write", "write the handoff"),
    entry(WriteAndCommit, "commit", "write and commit it"),
    entry(Transcript, "transcript", "transcript on or off"),
    UP,
    DOWN,
    PAGE_UP,
    PAGE_DOWN,
    TOP,
    BOTTOM,
];

// Entries that several sections have.
const PROMPT: Entry = entry(Prompt, "prompt", "prompt a session");
const HAND_OFF: Entry = entry(Handoff, "handoff", "hand off to a person");
const INTERACTIVE: Entry = entry(Interactive, "interactive", "open a headless one");
const MERGE: Entry = entry(Merge, "merge", "merge the worktree");
const PUSH: Entry = entry(Push, "push", "push the worktree");
const EDIT_SCROLLBACK: Entry = entry(EditScrollback, "edit-history", "scrollback in $EDITOR");
const MARK: Entry = entry(Mark, "mark", "mark the session");
const RENAME: Entry = entry(Rename, "rename", "rename the session");
const STOP: Entry = entry(Stop, "stop", "stop (kill) the session");
const RESTART: Entry = entry(Restart, "restart", "restart the session");
const RESTART_ALL: Entry = entry(RestartAll, "restart-all", "restart all stopped");
const RESTART_FRESH: Entry = entry(RestartFresh, "restart-fresh", "restart afresh");
const REMOVE: Entry = entry(Remove, "remove", "remove the session");
const DETACH: Entry = entry(Detach, "detach", "quit; sessions run on");
const HELP: Entry = entry(Help, "help", "help");
const EDIT: Entry = entry(Edit, "edit", "file in $EDITOR");
const MENTION: Entry = entry(Mention, "mention", "path into the prompt");
const CLOSE_DIALOG: Entry = entry(Close, "close", "close the dialog");
const UP: Entry = entry(Up, "up", "up");
const DOWN: Entry = entry(Down, "down", "down");
const LEFT: Entry = entry(Left, "left", "left");
const RIGHT: Entry = entry(Right, "right", "right");
const PAGE_UP: Entry = entry(PageUp, "page-up", "a page up");
const PAGE_DOWN: Entry = entry(PageDown, "page-down", "a page down");
const TOP: Entry = entry(Top, "top", "to the top");
const BOTTOM: Entry = entry(Bottom, "bottom", "to the bottom");
