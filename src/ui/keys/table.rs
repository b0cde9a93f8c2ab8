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
    section(Context::Answer, "answer", ANSWER),
    section(Context::Choice, "choice", CHOICE),
    section(Context::Welcome, "welcome", WELCOME),
    Section { inherits: Some(Context::List), ..section(Context::Ended, "ended", ENDED) },
    Section { inherits: Some(Context::List), ..section(Context::Headless, "headless", HEADLESS) },
    section(Context::Scrollback, "scrollback", SCROLLBACK),
    section(Context::Conversation, "conversation", CONVERSATION),
    section(Context::Search, "search", SEARCH),
    section(Context::Diff, "diff", DIFF),
    section(Context::DiffMatches, "diff-search", DIFF_MATCHES),
    section(Context::Merge, "merge", &[entry(Squash, "squash", "merge as one commit")]),
    section(Context::WithTicket, "with-ticket", WITH_TICKET),
    section(Context::Artifacts, "artifacts", ARTIFACTS),
    section(Context::Reader, "reader", READER),
    section(Context::Knowledge, "knowledge", KNOWLEDGE),
    Section { inherits: Some(Context::Knowledge), ..section(Context::Wiki, "wiki", WIKI) },
    section(Context::Board, "board", BOARD),
    section(Context::Runs, "runs", RUNS),
    section(Context::Usage, "usage", USAGE),
    section(Context::Dialog, "dialog", DIALOG),
    section(Context::Picker, "picker", PICKER),
    section(Context::Confirm, "confirm", CONFIRM),
    section(Context::Queue, "queue", QUEUE),
    section(Context::Launcher, "launcher", LAUNCHER),
    section(Context::LauncherOption, "launcher-option", LAUNCHER_OPTION),
    section(Context::Conversations, "conversations", CONVERSATIONS),
    section(Context::Handoff, "handoff", HANDOFF),
    section(Context::Pickup, "pickup", PICKUP),
];

const GLOBAL: &[Entry] = &[
    entry(Launcher, "launcher", "new session").hint("new"),
    entry(Switcher, "switcher", "switch session").hint("switch"),
    entry(Attention, "attention", "next that needs you"),
    entry(Overview, "overview", "inbox and overview").hint("inbox"),
    PROMPT,
    entry(Queue, "queue", "queued prompts"),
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
    entry(SwapPane(-1), "swap-previous", "swap with pane before"),
    entry(SwapPane(1), "swap-next", "swap with next pane"),
    entry(BreakPane, "break-pane", "pane to a new tab"),
    entry(MovePane, "move-pane", "pane to another tab"),
    entry(FoldList, "fold-list", "fold the list"),
    entry(Artifacts, "artifacts", "artifacts"),
    entry(Diff, "diff", "git diff"),
    entry(Knowledge, "knowledge", "team knowledge"),
    entry(Board, "board", "ticket board"),
    entry(Runs, "runs", "recorded runs"),
    entry(Usage, "usage", "tokens and cost"),
    entry(Hosts, "hosts", "hosts"),
    entry(PairDevice, "pair", "pair a phone"),
    entry(Conversations, "history", "past conversations"),
    entry(Move, "move", "move to another agent"),
    HAND_OFF,
    PICK_UP,
    INTERACTIVE,
    entry(Allow, "allow", "allow a refused host"),
    MERGE,
    PUSH,
    PULL_REQUEST,
    RESOLVE,
    entry(Scrollback, "scroll", "scroll, search, copy"),
    READ,
    entry(ScrollbackPage, "scroll-page", "scroll a page up"),
    entry(Paste, "paste", "paste the last copy"),
    EDIT_SCROLLBACK,
    entry(NewTab, "new-tab", "new tab"),
    entry(NextTab, "next-tab", "next tab"),
    entry(PreviousTab, "previous-tab", "previous tab"),
    entry(RenameTab, "rename-tab", "name the tab"),
    entry(MoveTab(-1), "move-tab-left", "move the tab left"),
    entry(MoveTab(1), "move-tab-right", "move the tab right"),
    MARK,
    RENAME,
    SLEEP,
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
    entry(Session(10), "session-10", "session 10"),
    entry(SessionByNumber, "session-number", "session by number"),
];

const LIST: &[Entry] = &[
    MARK.hint("mark"),
    PROMPT.hint("prompt"),
    READ,
    HAND_OFF.hint("hand off"),
    SLEEP,
    STOP.hint("stop"),
    RESTART.hint("restart"),
    RENAME.hint("rename"),
    REMOVE.hint("remove"),
    RESTART_ALL,
    RESTART_FRESH,
    MERGE,
    PUSH,
    PULL_REQUEST,
    RESOLVE,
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

const ANSWER: &[Entry] =
    &[entry(AllowOnce, "allow-once", "allow it this once"), entry(Deny, "deny", "deny it")];

const CHOICE: &[Entry] = &[
    entry(Choice(1), "choice-1", "pick choice 1"),
    entry(Choice(2), "choice-2", "pick choice 2"),
    entry(Choice(3), "choice-3", "pick choice 3"),
    entry(Choice(4), "choice-4", "pick choice 4"),
    entry(Choice(5), "choice-5", "pick choice 5"),
    entry(Choice(6), "choice-6", "pick choice 6"),
    entry(Choice(7), "choice-7", "pick choice 7"),
    entry(Choice(8), "choice-8", "pick choice 8"),
    entry(Choice(9), "choice-9", "pick choice 9"),
];

const WELCOME: &[Entry] = &[entry(Launcher, "launcher", "start a session"), PICK_UP, HELP, DETACH];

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
    NEXT_WORD,
    PREVIOUS_WORD,
    entry(WordEnd, "word-end", "end of the word"),
    entry(NextParagraph, "next-paragraph", "next paragraph"),
    entry(PreviousParagraph, "previous-paragraph", "previous paragraph"),
    entry(TopRow, "top-row", "top row of the pane"),
    entry(MiddleRow, "middle-row", "middle row of the pane"),
    entry(BottomRow, "bottom-row", "bottom row of the pane"),
    entry(ScrollUp, "scroll-up", "scroll a row up"),
    entry(ScrollDown, "scroll-down", "scroll a row down"),
    entry(OtherEnd, "other-end", "selection's other end"),
    entry(SearchDown, "search-down", "search downwards"),
    entry(SearchAgain, "search-again", "search on, the same way"),
    entry(SearchReverse, "search-reverse", "search the other way"),
    LINE_START,
    LINE_END,
    PAGE_UP,
    PAGE_DOWN,
    HALF_PAGE_UP,
    HALF_PAGE_DOWN,
    TOP,
    BOTTOM,
];

const CONVERSATION: &[Entry] = &[
    entry(Search, "search", "search").hint("search"),
    entry(CopyAnswer, "copy-answer", "copy the last answer").hint("copy answer"),
    entry(CopyCode, "copy-code", "copy a code block").hint("copy code"),
    entry(Accept, "fold", "unfold or fold a call").hint("unfold"),
    entry(Select, "select", "select characters").hint("select"),
    entry(Copy, "copy", "copy selection, message").hint("copy"),
    entry(OlderMatch, "older-match", "older match").hint("older"),
    entry(NewerMatch, "newer-match", "newer match").hint("newer"),
    entry(Close, "close", "close the pane").hint("close"),
    entry(SelectLines, "select-lines", "select lines"),
    entry(OlderPrompt, "older-prompt", "older prompt"),
    entry(NewerPrompt, "newer-prompt", "newer prompt"),
    entry(OlderCode, "older-code", "older code block"),
    entry(NewerCode, "newer-code", "newer code block"),
    PROMPT,
    entry(Cancel, "cancel", "unselect, else close"),
    UP,
    DOWN,
    LEFT,
    RIGHT,
    NEXT_WORD,
    PREVIOUS_WORD,
    LINE_START,
    LINE_END,
    PAGE_UP,
    PAGE_DOWN,
    HALF_PAGE_UP,
    HALF_PAGE_DOWN,
    TOP,
    BOTTOM,
];

const SEARCH: &[Entry] =
    &[entry(Accept, "accept", "find the text"), entry(Close, "close", "give up the search")];

const DIFF: &[Entry] = &[
    entry(NextFile, "next-file", "next file").hint("next file"),
    entry(PreviousFile, "previous-file", "previous file"),
    entry(Comment, "comment", "comment on the line").hint("comment"),
    MERGE.hint("merge"),
    entry(SendComments, "send-comments", "send the comments").hint("send comments"),
    entry(Viewed, "viewed", "mark the file as viewed").hint("viewed"),
    entry(NextHunk, "next-hunk", "next hunk").hint("hunk"),
    entry(PreviousHunk, "previous-hunk", "previous hunk"),
    entry(Search, "search", "search all the files").hint("search"),
    entry(Wrap, "wrap", "wrapping on or off"),
    entry(Claims, "claims", "what the judge says"),
    entry(Commit, "commit", "commit all changes").hint("commit"),
    PUSH.hint("push"),
    PULL_REQUEST.hint("pull request"),
    RESOLVE,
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

const DIFF_MATCHES: &[Entry] = &[
    entry(NextMatch, "next-match", "next match").hint("next"),
    entry(PreviousMatch, "previous-match", "previous match").hint("previous"),
    entry(Cancel, "cancel", "end the search").hint("end"),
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

const ACCEPT_ENTRY: Entry = entry(AcceptEntry, "approve", "accept or renew it");
const RETIRE_ENTRY: Entry = entry(RetireEntry, "reject", "reject or retire it");
const SEARCH_KNOWLEDGE: Entry = entry(Search, "search", "search entries and pages");
const WIKI_INDEX: Entry = entry(Wiki, "wiki", "the wiki's index");
const COMMIT_TEAM: Entry = entry(Commit, "commit", "commit the team files");
const TRUST: Entry = entry(Trust, "trust", "trust them, or set them up");

const KNOWLEDGE: &[Entry] = &[
    ACCEPT_ENTRY.hint("accept"),
    RETIRE_ENTRY.hint("reject"),
    entry(Accept, "open", "read it, with its links").hint("read"),
    SEARCH_KNOWLEDGE.hint("search"),
    WIKI_INDEX.hint("wiki"),
    entry(ShowAll, "all", "also list retired entries"),
    EDIT,
    COMMIT_TEAM,
    TRUST,
    entry(Close, "close", "end the search, else back").hint("back"),
    UP,
    DOWN,
    PAGE_UP,
    PAGE_DOWN,
    TOP,
    BOTTOM,
];

const WIKI: &[Entry] = &[
    entry(NextLink, "next-link", "next link").hint("next link"),
    entry(PreviousLink, "previous-link", "previous link"),
    entry(Accept, "open", "follow the link").hint("follow"),
    ACCEPT_ENTRY,
    RETIRE_ENTRY,
    SEARCH_KNOWLEDGE,
    WIKI_INDEX,
    EDIT.hint("edit"),
    COMMIT_TEAM,
    TRUST,
    entry(Close, "close", "the page before").hint("back"),
    UP,
    DOWN,
    PAGE_UP,
    PAGE_DOWN,
    TOP,
    BOTTOM,
];

const BOARD: &[Entry] = &[
    entry(Accept, "open", "read it whole").hint("read"),
    entry(NewTicket, "add", "write a ticket").hint("add"),
    entry(StartTicket, "start", "start it"),
    entry(OtherAgent, "other-agent", "start it with an agent"),
    entry(TakeTicket, "take", "take it over"),
    entry(GoToSession, "session", "go to its session"),
    entry(Diff, "diff", "its diff and the judge"),
    entry(AcceptEntry, "approve", "approve or accept it").hint("approve"),
    entry(RetireEntry, "reject", "dismiss or reopen it").hint("reject"),
    entry(Comment, "comment", "comment on it").hint("comment"),
    entry(UnblockTicket, "unblock", "unblock it"),
    entry(ReleaseTicket, "release", "release it"),
    entry(Cancel, "cancel", "cancel it"),
    entry(Search, "search", "filter the tickets").hint("filter"),
    EDIT,
    COMMIT_TEAM,
    TRUST,
    entry(Close, "close", "back, or close the board").hint("back"),
    UP,
    DOWN,
    LEFT,
    RIGHT,
    PAGE_UP,
    PAGE_DOWN,
    TOP,
    BOTTOM,
];

const USAGE: &[Entry] = &[
    entry(ChangeGrouping, "group", "by day, project, agent…").hint("group"),
    entry(ChangeMeasure, "measure", "bars for tokens or cost").hint("tokens or cost"),
    entry(Close, "close", "close the pane").hint("close"),
    UP,
    DOWN,
    PAGE_UP,
    PAGE_DOWN,
    TOP,
    BOTTOM,
];

const RUNS: &[Entry] = &[
    entry(Accept, "open", "read it whole").hint("read"),
    entry(Conversation, "conversation", "its conversation").hint("conversation"),
    COMMIT_TEAM,
    TRUST,
    entry(Close, "close", "back, or close the pane").hint("back"),
    UP,
    DOWN,
    PAGE_UP,
    PAGE_DOWN,
    TOP,
    BOTTOM,
];

const WITH_TICKET: &[Entry] = &[
    entry(ReleaseTicket, "release", "remove, and release it"),
    entry(AlsoRemove, "also-remove", "accept it, and remove"),
];

const DIALOG: &[Entry] = &[entry(Accept, "accept", "go ahead"), CLOSE_DIALOG];

const PICKER: &[Entry] = &[UP, DOWN, PAGE_UP, PAGE_DOWN];

const CONFIRM: &[Entry] = &[entry(Yes, "yes", "yes"), entry(No, "no", "no"), CLOSE_DIALOG];

const QUEUE: &[Entry] = &[
    entry(Edit, "edit", "edit the prompt"),
    entry(Cancel, "cancel", "cancel the prompt"),
    entry(Undo, "undo", "queue it again"),
    entry(MoveUp, "move-up", "send it sooner"),
    entry(MoveDown, "move-down", "send it later"),
    entry(AddPrompt, "add", "add a prompt"),
    entry(PauseOrResume, "pause", "pause or resume"),
    CLOSE_DIALOG,
    UP,
    DOWN,
    PAGE_UP,
    PAGE_DOWN,
    TOP,
    BOTTOM,
];

const LAUNCHER: &[Entry] = &[
    entry(NextField, "next-field", "complete, or next line"),
    entry(PreviousField, "previous-field", "previous line"),
    entry(ChangeHost, "host", "next host"),
    entry(ChangeSandbox, "sandbox", "change the sandbox"),
    entry(ChangeWorktree, "worktree", "worktree on or off"),
    entry(MoreOptions, "more", "model, flags, branch"),
];

const LAUNCHER_OPTION: &[Entry] = &[entry(ChangeOption, "change", "change this option")];

const CONVERSATIONS: &[Entry] = &[
    entry(OtherAgent, "other-agent", "resume in another agent"),
    entry(Conversation, "conversation", "read it in a pane"),
];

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

const PICKUP: &[Entry] = &[
    entry(PickUpInWorktree, "worktree", "pick up in a worktree"),
    entry(Commit, "commit", "commit its folder"),
    UP,
    DOWN,
    entry(PageUp, "page-up", "preview: a page up"),
    entry(PageDown, "page-down", "preview: a page down"),
    TOP,
    BOTTOM,
];

// Entries that several sections have.
const PROMPT: Entry = entry(Prompt, "prompt", "prompt a session");
const READ: Entry = entry(Conversation, "conversation", "read the conversation");
const HAND_OFF: Entry = entry(Handoff, "handoff", "hand off to a person");
const PICK_UP: Entry = entry(Pickup, "pickup", "pick up a handoff");
const INTERACTIVE: Entry = entry(Interactive, "interactive", "open a headless one");
const MERGE: Entry = entry(Merge, "merge", "merge the worktree");
const PUSH: Entry = entry(Push, "push", "push the worktree");
const PULL_REQUEST: Entry = entry(PullRequest, "pull-request", "open a pull request");
const RESOLVE: Entry = entry(Resolve, "resolve", "resolve a conflict");
const EDIT_SCROLLBACK: Entry = entry(EditScrollback, "edit-history", "scrollback in $EDITOR");
const MARK: Entry = entry(Mark, "mark", "mark the session");
const RENAME: Entry = entry(Rename, "rename", "rename the session");
const SLEEP: Entry = entry(Sleep, "sleep", "put the agent to sleep");
const STOP: Entry = entry(Stop, "stop", "stop (kill) the session");
const RESTART: Entry = entry(Restart, "restart", "restart the session");
const RESTART_ALL: Entry = entry(RestartAll, "restart-all", "restart all stopped");
const RESTART_FRESH: Entry = entry(RestartFresh, "restart-fresh", "restart afresh");
const REMOVE: Entry = entry(Remove, "remove", "remove the session");
const DETACH: Entry = entry(Detach, "detach", "detach; sessions run on");
const HELP: Entry = entry(Help, "help", "help");
const EDIT: Entry = entry(Edit, "edit", "file in $EDITOR");
const MENTION: Entry = entry(Mention, "mention", "path into the prompt");
const CLOSE_DIALOG: Entry = entry(Close, "close", "close the dialog");
const UP: Entry = entry(Up, "up", "up");
const DOWN: Entry = entry(Down, "down", "down");
const LEFT: Entry = entry(Left, "left", "left");
const RIGHT: Entry = entry(Right, "right", "right");
const NEXT_WORD: Entry = entry(NextWord, "next-word", "next word");
const PREVIOUS_WORD: Entry = entry(PreviousWord, "previous-word", "previous word");
const LINE_START: Entry = entry(LineStart, "line-start", "start of the row");
const LINE_END: Entry = entry(LineEnd, "line-end", "end of the row");
const HALF_PAGE_UP: Entry = entry(HalfPageUp, "half-page-up", "half a page up");
const HALF_PAGE_DOWN: Entry = entry(HalfPageDown, "half-page-down", "half a page down");
const PAGE_UP: Entry = entry(PageUp, "page-up", "a page up");
const PAGE_DOWN: Entry = entry(PageDown, "page-down", "a page down");
const TOP: Entry = entry(Top, "top", "to the top");
const BOTTOM: Entry = entry(Bottom, "bottom", "to the bottom");
