//! Everything that a key can do, and the places where it can be pressed. `table.rs` names both.

use crate::ui::layout::Side;

/// A section of the keymap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Context {
    /// After the prefix. Its actions work anywhere, so every section may bind them.
    Global,
    /// Without the prefix.
    Direct,
    List,
    /// In the list and the overview, while the cursor is on a dialog.
    Answer,
    /// The same, if that dialog is answered by number.
    Choice,
    Welcome,
    Ended,
    Headless,
    Scrollback,
    Conversation,
    Search,
    Diff,
    DiffMatches,
    Merge,
    /// In a question about a session that has a ticket.
    WithTicket,
    Artifacts,
    Reader,
    Knowledge,
    Wiki,
    Board,
    Runs,
    Usage,
    Dialog,
    Picker,
    Confirm,
    Launcher,
    LauncherOption,
    Conversations,
    Handoff,
    Queue,
    Pickup,
}

impl Action {
    /// Whether it only moves a cursor or scrolls, as the same keys do everywhere.
    pub fn is_move(self) -> bool {
        use Action::*;
        matches!(self, Up | Down | Left | Right | PageUp | PageDown | Top | Bottom)
    }

    /// Whether it says yes to a question.
    pub fn approves(self) -> bool {
        matches!(self, Action::Yes | Action::AllowOnce | Action::AcceptEntry | Action::Choice(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    // These work anywhere.
    Launcher,
    Switcher,
    Session(u32),
    SessionByNumber,
    NextSession,
    PreviousSession,
    LastSession,
    Attention,
    Overview,
    Prompt,
    Queue,
    Shell,
    List,
    SplitRight,
    SplitBelow,
    Focus(Side),
    Resize(Side),
    NextPane,
    /// With the pane that many places on.
    SwapPane(isize),
    BreakPane,
    MovePane,
    Zoom,
    ClosePane,
    FoldList,
    Artifacts,
    Knowledge,
    Board,
    Runs,
    Scrollback,
    ScrollbackPage,
    Conversation,
    Paste,
    EditScrollback,
    NewTab,
    NextTab,
    PreviousTab,
    RenameTab,
    /// By that many places.
    MoveTab(isize),
    Mark,
    Rename,
    Stop,
    Restart,
    RestartAll,
    Sleep,
    PairDevice,
    Hosts,
    Usage,
    ChangeGrouping,
    ChangeMeasure,
    RestartFresh,
    Remove,
    Palette,
    Diff,
    Merge,
    Push,
    PullRequest,
    Resolve,
    Allow,
    Conversations,
    Move,
    Handoff,
    Pickup,
    Interactive,
    Help,
    Detach,

    // Many panes and dialogs have these.
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    Top,
    Bottom,
    Accept,
    Close,

    // An agent's dialog.
    AllowOnce,
    Deny,
    Choice(u32),

    // A headless session.
    Ask,

    // The scrollback.
    HalfPageUp,
    HalfPageDown,
    LineStart,
    LineEnd,
    NextWord,
    PreviousWord,
    WordEnd,
    NextParagraph,
    PreviousParagraph,
    TopRow,
    MiddleRow,
    BottomRow,
    ScrollUp,
    ScrollDown,
    OtherEnd,
    Search,
    SearchDown,
    SearchAgain,
    SearchReverse,
    OlderMatch,
    NewerMatch,
    Select,
    SelectLines,
    Copy,
    Cancel,

    // A conversation.
    CopyAnswer,
    CopyCode,
    OlderPrompt,
    NewerPrompt,
    OlderCode,
    NewerCode,

    // The diff.
    NextFile,
    PreviousFile,
    Comment,
    SendComments,
    Commit,
    NextHunk,
    PreviousHunk,
    NextMatch,
    PreviousMatch,
    Viewed,
    Wrap,
    Squash,
    Claims,

    // The queue.
    AddPrompt,
    MoveUp,
    MoveDown,
    PauseOrResume,
    Undo,

    // The artifacts.
    Edit,
    Mention,

    // The team's knowledge.
    AcceptEntry,
    RetireEntry,
    ShowAll,
    Wiki,
    NextLink,
    PreviousLink,
    Trust,

    // Tickets.
    NewTicket,
    StartTicket,
    TakeTicket,
    GoToSession,
    UnblockTicket,
    ReleaseTicket,
    AlsoRemove,

    // Dialogs.
    Yes,
    No,
    NextField,
    PreviousField,
    ChangeHost,
    ChangeSandbox,
    ChangeWorktree,
    ChangeOption,
    MoreOptions,
    OtherAgent,
    Write,
    WriteAndCommit,
    PickUpInWorktree,
    Transcript,
}
