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
    Welcome,
    Ended,
    Headless,
    Scrollback,
    Search,
    Diff,
    Artifacts,
    Reader,
    Dialog,
    Picker,
    Confirm,
    Launcher,
    LauncherOption,
    Conversations,
    Handoff,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    // These work anywhere.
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
    Scrollback,
    EditScrollback,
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

    // A headless session.
    Ask,

    // The scrollback.
    HalfPageUp,
    HalfPageDown,
    LineStart,
    LineEnd,
    NextWord,
    PreviousWord,
    Search,
    OlderMatch,
    NewerMatch,
    Select,
    SelectLines,
    Copy,
    Cancel,

    // The diff.
    NextFile,
    PreviousFile,
    Comment,
    SendComments,
    Commit,

    // The artifacts.
    Edit,
    Mention,

    // Dialogs.
    Yes,
    No,
    NextField,
    PreviousField,
    ChangeSandbox,
    ChangeWorktree,
    ChangeOption,
    OtherAgent,
    Write,
    WriteAndCommit,
    Transcript,
}
