//! A terminal that outlives the server: each change is written to the journal before it is made.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Context, replay};
use crate::base::ids::SessionId;
use crate::config;
use crate::engine::keeper_link::Holding;
use crate::engine::store::journal::{self, Journal, Kind};
use crate::engine::store::{self, Unusable};
use crate::terminal::{Effect, Frame, Scrollback, Size, Terminal, TerminalColors};

const DISK_PROBLEM: &str = "journals";

/// Where the journal is kept.
#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Disk,
    /// The user wants no scrollback on the disk.
    Memory,
    /// The disk has failed us, so it is in memory until the disk takes a snapshot again.
    Displaced,
    /// In memory until the next start, and whatever journals the disk has are left alone.
    MemoryForNow,
    /// The same for as long as this server runs, since it could not read those journals.
    BesideUnread,
}

pub struct Screen {
    context: Arc<Context>,
    id: SessionId,
    terminal: Terminal,
    scrollback_lines: usize,
    journal: Option<Journal>,
    storage: Storage,
    /// The journal lacks some of what the terminal shows.
    is_journal_behind: bool,
    /// The terminal's count of synchronized frames, as last seen.
    frames_ended: u64,
}

impl Storage {
    fn of(settings: &config::Scrollback) -> Storage {
        if settings.disk { Storage::Disk } else { Storage::Memory }
    }
}

/// What may run on the event loop. The only call here that reaches a file is the append to the
/// journal, which goes to the kernel's cache and never waits for a sync.
impl Screen {
    /// A blank screen that has no journal yet.
    pub fn new(
        context: &Arc<Context>,
        id: &SessionId,
        size: Size,
        settings: config::Scrollback,
        colors: TerminalColors,
    ) -> Screen {
        Screen {
            context: context.clone(),
            id: id.clone(),
            terminal: Terminal::new(size, settings.lines, colors),
            scrollback_lines: settings.lines,
            journal: None,
            storage: Storage::of(&settings),
            is_journal_behind: false,
            frames_ended: 0,
        }
    }

    pub fn terminal(&self) -> &Terminal {
        &self.terminal
    }

    pub fn frame(&mut self) -> Frame {
        self.terminal.frame()
    }

    pub fn change(&mut self, kind: Kind, body: &[u8]) {
        self.record(kind, body);
        self.apply(kind, body);
    }

    /// The first half of a change. Nothing may come between it and the second.
    pub fn record(&mut self, kind: Kind, body: &[u8]) {
        let journal = self.journal.as_mut().filter(|_| !self.is_journal_behind);
        if journal.is_none_or(|journal| journal.append(kind, body).is_err()) {
            self.is_journal_behind = true;
        }
    }

    pub fn apply(&mut self, kind: Kind, body: &[u8]) {
        if let Err(error) = replay::apply(&mut self.terminal, kind, body) {
            tracing::error!(?kind, "a change to a screen was not understood: {error}");
        }
    }

    pub fn set_colors(&mut self, colors: &TerminalColors) {
        if colors != self.terminal.terminal_colors() {
            self.change(Kind::Colors, &postcard::to_stdvec(colors).unwrap_or_default());
        }
    }

    /// The effects to carry out now. They are marked done first, so a crash can lose one but never
    /// repeat it.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        let effects = self.terminal.take_effects();
        if !effects.is_empty() {
            self.change(Kind::EffectsDone, &[]);
        }
        effects
    }

    /// Whether a synchronized frame has ended since the last call.
    pub fn take_frame_ended(&mut self) -> bool {
        let now = self.terminal.frames_ended();
        std::mem::replace(&mut self.frames_ended, now) != now
    }

    /// Gives up a terminal that has panicked.
    pub fn discard(&mut self) {
        let colors = self.terminal.terminal_colors().clone();
        self.terminal = Terminal::new(self.terminal.size(), self.scrollback_lines, colors);
        self.is_journal_behind = true;
    }

    pub fn needs_checkpoint(&self) -> bool {
        self.is_journal_behind || self.journal.as_ref().is_some_and(Journal::is_full)
    }

    /// Whether [`Self::tidy`] has anything to do.
    pub fn is_untidy(&self, is_shown: bool) -> bool {
        let can_stow = !is_shown && !self.terminal.is_stowed();
        can_stow || self.is_slow_to_replay() || self.terminal.scrollback().is_loose()
    }

    fn is_slow_to_replay(&self) -> bool {
        self.journal.as_ref().is_some_and(Journal::is_slow_to_replay)
    }

    pub fn is_displaced(&self) -> bool {
        self.storage == Storage::Displaced
    }

    /// Stops telling of a full disk. Another screen that is still displaced tells of it again.
    pub fn end_displacement(&self) {
        if self.is_displaced() {
            self.context.problems.resolve(DISK_PROBLEM);
        }
    }
}

/// What blocks or grows with the scrollback, and so runs on a worker.
impl Screen {
    fn dir(&self) -> PathBuf {
        self.context.sessions_dir.join(self.id.as_str())
    }

    pub fn read(&mut self, scrollback_after: u64) -> (Frame, Option<Scrollback>) {
        let scrollback = self.terminal.scrollback();
        let scrollback = (scrollback.end() > scrollback_after).then(|| scrollback.clone());
        (self.terminal.frame(), scrollback)
    }

    pub fn resize(&mut self, size: Size) {
        if size != self.terminal.size() {
            self.change(Kind::Resize, &postcard::to_stdvec(&size).unwrap_or_default());
        }
    }

    pub fn start_over(&mut self, settings: config::Scrollback) {
        self.end_displacement();
        if self.storage != Storage::BesideUnread {
            self.storage = Storage::of(&settings);
        }
        self.scrollback_lines = settings.lines;
        self.terminal.start_over();
        self.checkpoint();
    }

    /// Begins a new journal with a snapshot.
    pub fn checkpoint(&mut self) {
        self.is_journal_behind = false;
        let snapshot = self.terminal.snapshot().unwrap_or_default();
        match self.storage {
            Storage::Disk | Storage::Displaced => self.checkpoint_on_disk(&snapshot),
            Storage::MemoryForNow | Storage::BesideUnread => self.checkpoint_in_memory(&snapshot),
            Storage::Memory => {
                self.checkpoint_in_memory(&snapshot);
                for path in journal::generations(&self.dir()) {
                    store::remove(&path);
                }
            }
        }
    }

    fn checkpoint_on_disk(&mut self, snapshot: &[u8]) {
        let Ok(journal) = Journal::create(&self.dir(), snapshot) else {
            self.note_displaced();
            return self.checkpoint_in_memory(snapshot);
        };
        self.journal = Some(journal);
        let key = Holding::Journal.key(&self.id);
        if self.context.keeper.get(&key).is_some() {
            // The next server would prefer that one.
            self.context.keeper.release(&key);
            self.context.keeper.flush_blocking();
        }
        self.end_displacement();
        self.storage = Storage::Disk;
        // The oldest stays, since it is what a power cut would fall back on.
        if let [_newest, between @ .., _oldest] = &journal::generations(&self.dir())[..] {
            for path in between {
                store::remove(path);
            }
        }
    }

    fn note_displaced(&mut self) {
        self.storage = Storage::Displaced;
        let problem = format!(
            "cannot write to {}, so scrollback is kept in memory and would not survive a reboot; \
             is the disk full?",
            self.context.sessions_dir.display()
        );
        self.context.problems.report_ongoing(DISK_PROBLEM, problem);
    }

    fn checkpoint_in_memory(&mut self, snapshot: &[u8]) {
        let created = Journal::create_in_memory(snapshot)
            .and_then(|journal| Ok((journal.file.try_clone()?, journal)));
        match created {
            Ok((copy, journal)) => {
                self.journal = Some(journal);
                self.context.keeper.hold_descriptor(&Holding::Journal.key(&self.id), copy.into());
                self.context.keeper.flush_blocking();
            }
            Err(error) => {
                self.journal = None;
                let problem = format!("a screen would not survive a crash of the server: {error}");
                self.context.problems.report(problem);
            }
        }
    }

    /// Replaces a long journal with a snapshot, and takes a step towards using less memory. Returns
    /// whether there are more to take.
    pub fn tidy(&mut self, is_shown: bool) -> bool {
        if !self.is_untidy(is_shown) {
            return false;
        }
        if self.is_slow_to_replay() {
            self.checkpoint();
            self.settle();
        }
        self.terminal.pack_scrollback();
        if self.terminal.scrollback().is_loose() {
            return true;
        }
        if !is_shown {
            self.terminal.stow();
        }
        crate::platform::release_memory();
        false
    }

    /// Has the journal brought onto the disk itself. It blocks only if the journal is displaced.
    pub fn settle(&mut self) {
        if self.is_displaced() {
            self.checkpoint();
        }
        if let Some(Journal { file, path: Some(path), .. }) = &self.journal {
            self.context.writer.settle_journal(file.clone(), path.clone());
        }
    }

    /// Continues from the newest journal that can be replayed. Returns false if one was lost.
    pub fn recover(&mut self) -> bool {
        // The mark is still there for the next server if this one dies meanwhile. That need not be
        // the journal's fault, so it is then replayed in a process of its own first.
        let keeper = self.context.keeper.clone();
        let mark = Holding::Replay.key(&self.id);
        let is_suspect = keeper.get(&mark).is_some();
        keeper.hold_note(&mark, String::new());
        keeper.flush_blocking();
        let is_whole = self.recover_newest(is_suspect);
        keeper.release(&mark);
        is_whole
    }

    fn recover_newest(&mut self, is_suspect: bool) -> bool {
        let problems = self.context.problems.clone();
        let mut is_whole = true;
        if let Some(held) = self.context.keeper.descriptor(&Holding::Journal.key(&self.id)) {
            match self.continue_from(held.into(), None, is_suspect) {
                Ok(()) => {
                    self.stay_in_memory();
                    return true;
                }
                Err(cause) => problems.report_loss(format!("a screen in memory was lost: {cause}")),
            }
            is_whole = false;
        }
        for path in journal::generations(&self.dir()) {
            let file = File::options().read(true).write(true).open(&path).map_err(Unusable::from);
            match file.and_then(|file| self.continue_from(file, Some(&path), is_suspect)) {
                Ok(()) => return is_whole,
                Err(Unusable::Missing) => continue,
                Err(cause @ Unusable::Damaged(_)) => {
                    problems.report_loss(store::set_aside(&path, &cause));
                }
                Err(cause) => {
                    problems.report(format!("{} was left as it is: {cause}", path.display()));
                    self.storage = Storage::BesideUnread;
                    self.checkpoint();
                    return false;
                }
            }
            is_whole = false;
        }
        self.checkpoint();
        is_whole
    }

    /// A journal that was in memory goes to the disk only if the disk's failure had put it there.
    /// So a mistake in the config cannot move one that the user wanted in memory.
    fn stay_in_memory(&mut self) {
        let was_displaced = self.context.problems.is_ongoing(DISK_PROBLEM);
        if self.storage == Storage::Disk {
            self.storage = if was_displaced { Storage::Displaced } else { Storage::MemoryForNow };
        }
    }

    /// `path` is `None` for a journal in memory.
    fn continue_from(
        &mut self,
        file: File,
        path: Option<&Path>,
        is_suspect: bool,
    ) -> Result<(), Unusable> {
        if is_suspect && replay::crashes(&file)? {
            return Err(Unusable::Damaged("replaying it crashed the server".into()));
        }
        let (terminal, extent) = replay::replay(&file, path.unwrap_or(Path::new("a journal")))?;
        if let Some(path) = path.filter(|_| extent.is_damaged) {
            let copy = path.with_added_extension("damaged");
            fs::copy(path, &copy)?;
            self.context.problems.report_loss(format!(
                "the end of {} could not be read; the whole file is kept as {}",
                path.display(),
                copy.display()
            ));
        }
        self.journal = Some(Journal::resume(file, path.map(PathBuf::from), &extent)?);
        self.terminal = terminal;
        Ok(())
    }
}
