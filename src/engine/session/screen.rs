//! A terminal that outlives the server: each change is written to the journal before it is made.

use std::fs::{self, File};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use crate::engine::Server;
use crate::engine::store::journal::{self, Journal, Kind};
use crate::engine::store::{self, Unusable};
use crate::terminal::{Effect, Size, Terminal, TerminalColors};

pub struct Screen {
    server: Arc<Server>,
    id: String,
    terminal: Terminal,
    journal: Option<Journal>,
    settings: crate::config::Scrollback,
    /// The disk has failed us, so the journal is in memory until it takes a snapshot again.
    displaced: bool,
}

/// The keeper's name for a journal in memory.
pub fn memory_key(id: &str) -> String {
    format!("journal/{id}")
}

/// The one place where a terminal changes, live or in a replay.
fn apply(terminal: &mut Terminal, kind: Kind, body: &[u8]) -> postcard::Result<()> {
    match kind {
        Kind::Snapshot => *terminal = Terminal::restore(body)?,
        Kind::Output => {
            #[cfg(debug_assertions)]
            crate::engine::fault::inject(body);
            terminal.feed(body);
        }
        Kind::Resize => terminal.resize(postcard::from_bytes(body)?),
        Kind::Colors => terminal.set_terminal_colors(postcard::from_bytes(body)?),
        Kind::EndFrame => terminal.end_frame(),
        Kind::EffectsDone => drop(terminal.take_effects()),
        Kind::ClearStatus => terminal.clear_status(),
    }
    Ok(())
}

impl Screen {
    /// A blank screen that has no journal yet.
    pub fn new(
        server: &Arc<Server>,
        id: &str,
        size: Size,
        settings: crate::config::Scrollback,
    ) -> Screen {
        let terminal = Terminal::new(size, settings.lines, server.memory().colors);
        Screen {
            server: server.clone(),
            id: id.into(),
            terminal,
            journal: None,
            settings,
            displaced: false,
        }
    }

    fn dir(&self) -> PathBuf {
        self.server.session_dir(&self.id)
    }

    /// Continues from the newest journal that can be replayed. With `poisoned`, none is tried.
    pub fn recover(&mut self, poisoned: bool) {
        let held = self
            .server
            .keeper
            .get(&memory_key(&self.id))
            .and_then(|held| held.fds.first()?.try_clone().ok());
        let in_memory = held.map(|fd| (Ok(File::from(fd)), None));
        let on_disk = journal::generations(&self.dir())
            .into_iter()
            .map(|(_, path)| (File::options().read(true).write(true).open(&path), Some(path)));
        for (file, path) in in_memory.into_iter().chain(on_disk) {
            let outcome = if poisoned {
                Err(Unusable::Damaged("replaying it crashed the server".into()))
            } else {
                file.map_err(Unusable::from).and_then(|file| self.replay(file, path.clone()))
            };
            match (outcome, path) {
                (Ok(()), _) => return,
                (Err(Unusable::Damaged(cause)), Some(path)) => {
                    self.server.problem(store::set_aside(&path, &cause))
                }
                (Err(Unusable::Newer(refusal)), _) => {
                    self.server.problem(refusal);
                    self.settings.disk = false;
                    return;
                }
                (Err(cause), _) => {
                    self.server.problem(format!("a screen kept in memory was lost: {cause:?}"))
                }
            }
        }
        self.checkpoint();
    }

    fn replay(&mut self, file: File, path: Option<PathBuf>) -> Result<(), Unusable> {
        let mut terminal = Terminal::new(Size::MIN, 0, TerminalColors::default());
        let mut outcome = Ok(());
        let replay = |kind, body: &[u8]| {
            outcome = std::mem::replace(&mut outcome, Ok(()))
                .and_then(|()| apply(&mut terminal, kind, body))
        };
        let opened = catch_unwind(AssertUnwindSafe(|| Journal::open(file, path, replay)));
        let journal =
            opened.map_err(|_| Unusable::Damaged("replaying it crashed the emulator".into()))??;
        outcome.map_err(|error| Unusable::Damaged(error.to_string()))?;
        self.displaced = self.settings.disk && journal.path.is_none();
        (self.terminal, self.journal) = (terminal, Some(journal));
        Ok(())
    }

    pub fn terminal(&self) -> &Terminal {
        &self.terminal
    }

    pub fn frame(&mut self) -> crate::terminal::Frame {
        self.terminal.frame()
    }

    pub fn change(&mut self, kind: Kind, body: &[u8]) {
        if self.journal.as_mut().is_none_or(|journal| journal.append(kind, body).is_err()) {
            self.displace();
            _ = self.journal.as_mut().map(|journal| journal.append(kind, body));
        }
        _ = apply(&mut self.terminal, kind, body);
    }

    pub fn resize(&mut self, size: Size) {
        if size != self.terminal.size() {
            self.change(Kind::Resize, &postcard::to_stdvec(&size).unwrap_or_default());
        }
    }

    pub fn set_colors(&mut self, colors: &TerminalColors) {
        if colors != self.terminal.terminal_colors() {
            self.change(Kind::Colors, &postcard::to_stdvec(colors).unwrap_or_default());
        }
    }

    /// The effects to carry out now. They are marked done first, so a crash can lose one but never repeat it.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        let effects = self.terminal.take_effects();
        if !effects.is_empty() {
            self.change(Kind::EffectsDone, &[]);
        }
        if self.journal.as_ref().is_some_and(Journal::is_full) {
            self.checkpoint();
        }
        effects
    }

    pub fn start_over(&mut self, settings: crate::config::Scrollback) {
        self.settings = settings;
        self.terminal.start_over();
        self.checkpoint();
    }

    /// Gives up a terminal that has panicked.
    pub fn discard(&mut self) {
        self.terminal =
            Terminal::new(self.terminal.size(), self.settings.lines, self.server.memory().colors);
        self.checkpoint();
    }

    /// Begins a new journal with a snapshot.
    fn checkpoint(&mut self) {
        let dir = self.dir();
        let snapshot = self.terminal.snapshot().unwrap_or_default();
        match self.settings.disk.then(|| Journal::create(Some(&dir), &snapshot)) {
            Some(Ok(journal)) => {
                self.server.keeper.release(&memory_key(&self.id));
                (self.journal, self.displaced) = (Some(journal), false);
                // Between this one and the oldest, which is what a power cut would fall back on.
                let older = journal::generations(&dir);
                older.iter().skip(1).rev().skip(1).for_each(|(_, path)| _ = fs::remove_file(path));
            }
            Some(Err(_)) => self.displace(),
            None => {
                self.keep_in_memory(&snapshot);
                journal::generations(&dir).iter().for_each(|(_, path)| _ = fs::remove_file(path));
            }
        }
    }

    fn displace(&mut self) {
        if self.settings.disk && !std::mem::replace(&mut self.displaced, true) {
            self.server.problem(format!(
                "cannot write to {}, so history is kept in memory and would not survive a reboot; is the disk full?",
                self.server.paths.sessions().display()
            ));
        }
        self.keep_in_memory(&self.terminal.snapshot().unwrap_or_default());
    }

    fn keep_in_memory(&mut self, snapshot: &[u8]) {
        self.journal = Journal::create(None, snapshot).ok();
        let copy = self.journal.as_ref().and_then(|journal| journal.file.try_clone().ok());
        self.server.keeper.hold(
            &memory_key(&self.id),
            String::new(),
            copy.map(|file| Arc::new(file.into())).into_iter().collect(),
        );
    }

    pub fn is_slow_to_replay(&self) -> bool {
        self.journal.as_ref().is_some_and(Journal::is_slow_to_replay)
    }

    /// Replaces the journal with a snapshot.
    pub fn shorten(&mut self) {
        self.checkpoint();
        self.settle();
        crate::platform::release_memory();
    }

    /// Gets the journal onto the disk itself, and then drops older ones.
    pub fn settle(&mut self) {
        if self.displaced {
            self.checkpoint();
        }
        let Some(Journal { file, path: Some(path), .. }) = &self.journal else { return };
        let (file, path, dir) = (file.try_clone(), path.clone(), self.dir());
        self.server.writer.queue(move || {
            if file.and_then(|file| file.sync_data()).is_ok() {
                let older = journal::generations(&dir)
                    .into_iter()
                    .skip_while(|(_, other)| *other != path)
                    .skip(1);
                older.for_each(|(_, path)| _ = fs::remove_file(path));
            }
        });
    }
}
