//! Reads a checkout's tickets. An event is written once, so a ticket is read again only when its
//! text or its folder of events has changed.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cap_std::fs::{Dir, FileType};
use foldhash::HashMap;
use rustix::fs::{AtFlags, statat};

use super::{Event, MAX_EVENTS, Stored, Text, Ticket, Tickets, event, text};
use crate::base::clock;
use crate::team::files::{self, Mistake, TICKETS};
use crate::team::{ids, source};

const MAX_TICKETS: usize = 100_000;

/// The inode, size and time of change of a file or folder. `None` if it is not there.
type Stamp = Option<(u64, i64, i64)>;

/// One ticket's folder, as it was last read.
#[derive(Default)]
struct Folder {
    /// Of its text and its events, from the folder of all tickets, with their stamps.
    parts: [(String, Stamp); 2],
    /// Its stamps will change with whatever is written next.
    is_settled: bool,
    bytes: u64,
    ticket: Option<Arc<Ticket>>,
    problems: Vec<String>,
}

#[derive(Default)]
pub struct Cache {
    /// By their names.
    folders: HashMap<String, Folder>,
    tickets: Arc<Tickets>,
}

impl Cache {
    /// The tickets whose ids begin with `afresh` are read again in any case.
    pub fn read(&mut self, root: &Path, afresh: Option<&str>) -> Result<Arc<Tickets>> {
        let top = files::spelled(root, TICKETS);
        // What is left of a reading that fails must not pass for current.
        let Cache { folders: mut known, tickets } = std::mem::take(self);
        let mut folders = HashMap::default();
        folders.reserve(known.len());
        let mut has_changed = false;
        let mut bytes = 0;
        if let Some(all) = files::open_folder(root, &top)? {
            for entry in all.entries().with_context(|| format!("cannot list {top}"))? {
                let entry = entry?;
                let Ok(name) = entry.file_name().into_string() else { continue };
                let kind = entry.file_type()?;
                let is_stray = files::markdown_name(&name).is_some_and(|name| name != "readme");
                if kind.is_file() && !is_stray || name.starts_with('.') {
                    continue;
                }
                let is_wanted = afresh.is_some_and(|id| name.to_lowercase().starts_with(id));
                let folder = match known.remove(&name) {
                    Some(old) if kind.is_dir() && !is_wanted && old.is_current(&all) => old,
                    old => {
                        let new = Folder::read(&all, &top, &name, kind);
                        has_changed |= old.is_none_or(|old| !old.says_the_same(&new));
                        new
                    }
                };
                bytes += folder.bytes;
                folders.insert(name, folder);
                source::check_total(bytes)?;
                ensure!(folders.len() <= MAX_TICKETS, "there are over {MAX_TICKETS} tickets");
            }
        }
        let is_same = !has_changed && known.is_empty();
        self.tickets = if is_same { tickets } else { assemble(&top, &folders).into() };
        self.folders = folders;
        Ok(self.tickets.clone())
    }
}

fn assemble(top: &str, folders: &HashMap<String, Folder>) -> Tickets {
    let mut sorted = Vec::from_iter(folders);
    sorted.sort_unstable_by_key(|(name, _)| *name);
    let mut tickets = Tickets::default();
    for (name, folder) in sorted {
        tickets.problems.extend(folder.problems.iter().cloned());
        let Some(ticket) = &folder.ticket else { continue };
        if tickets.get(&ticket.id).is_some() {
            let cause = "another ticket has this id in other letter case, and is used";
            tickets.problems.push(Mistake::in_whole_file(cause).describe(&format!("{top}/{name}")));
        } else {
            tickets.by_id.insert(ticket.id.clone(), ticket.clone());
        }
    }
    tickets
}

fn stamp(all: &Dir, path: &str) -> Stamp {
    let file = statat(all, path, AtFlags::SYMLINK_NOFOLLOW).ok()?;
    Some((file.st_ino, file.st_size, file.st_ctime * 1_000_000_000 + file.st_ctime_nsec as i64))
}

impl Folder {
    /// One that is broken is read each time, since it may be mended in place.
    fn is_current(&self, all: &Dir) -> bool {
        self.is_settled
            && self.problems.is_empty()
            && self.parts.iter().all(|(path, known)| stamp(all, path) == *known)
    }

    fn says_the_same(&self, other: &Folder) -> bool {
        let version = |folder: &Folder| folder.ticket.as_ref().map(|ticket| ticket.version());
        self.problems == other.problems && version(self) == version(other)
    }

    fn read(all: &Dir, top: &str, name: &str, kind: FileType) -> Folder {
        let mut folder = Folder::default();
        let outcome = if kind.is_file() {
            Err(Mistake::in_whole_file(format!("a ticket has a folder, with its {}", text::FILE)))
        } else if !kind.is_dir() {
            Err(Mistake::in_whole_file(source::IS_LINK))
        } else if !ids::is_well_formed(name) {
            Err(Mistake::in_whole_file("a ticket's id has only letters, digits, `-` and `_`"))
        } else {
            folder.fill(all, top, name).map_err(Mistake::in_whole_file)
        };
        folder.problems.extend(outcome.err().map(|it| it.describe(&format!("{top}/{name}"))));
        folder
    }

    fn fill(&mut self, all: &Dir, top: &str, name: &str) -> std::io::Result<()> {
        let now = clock::now();
        let present = files::names_in(all, name)?;
        self.parts = [text::FILE, event::FOLDER].map(|wanted| {
            let found = present.iter().find(|found| found.eq_ignore_ascii_case(wanted));
            let path = format!("{name}/{}", found.map_or(wanted, String::as_str));
            let stamp = stamp(all, &path);
            (path, stamp)
        });
        let is_recent = |(.., changed): (_, _, i64)| source::is_recent(changed / 1_000_000, now);
        self.is_settled = !self.parts.iter().any(|(_, stamp)| stamp.is_some_and(is_recent));
        let [(text_path, text_stamp), (events_path, events_stamp)] = self.parts.clone();

        let mut events = Vec::new();
        let names = events_stamp.map(|_| files::names_in(all, &events_path)).transpose()?;
        let names = names.unwrap_or_default();
        if names.len() > MAX_EVENTS {
            return Err(std::io::Error::other(format!("it has over {MAX_EVENTS} events")));
        }
        for name in names {
            let Some(id) = files::markdown_name(&name) else { continue };
            let path = format!("{events_path}/{name}");
            let parse = |file: &str| Event::parse(&id, file);
            events.extend(self.load(all, top, &path, event::MAX_FILE_BYTES, parse));
        }
        // Git leaves empty folders behind.
        if text_stamp.is_none() && events.is_empty() {
            return Ok(());
        }
        if text_stamp.is_none() {
            return Err(std::io::Error::new(
                ErrorKind::NotFound,
                format!("it has no {}", text::FILE),
            ));
        }
        let file = self.load(all, top, &text_path, text::MAX_FILE_BYTES, Text::parse);
        let fold = |file| Ticket::fold(&name.to_lowercase(), file, &events, |_| true);
        self.ticket = file.map(fold).map(Arc::new);
        Ok(())
    }

    /// A file that cannot be read is one of the folder's problems.
    fn load<T>(
        &mut self,
        all: &Dir,
        top: &str,
        path: &str,
        limit: u64,
        parse: impl FnOnce(&str) -> Result<T, Mistake>,
    ) -> Option<Arc<Stored<T>>> {
        let whole_path = format!("{top}/{path}");
        let load = || {
            let file = files::read_text(all, path, limit)?;
            files::refuse_conflict(&file)?;
            Ok((parse(&file)?, file))
        };
        let describe = |mistake: Mistake| self.problems.push(mistake.describe(&whole_path));
        let (content, file) = load().map_err(describe).ok()?;
        self.bytes += file.len() as u64;
        Some(Arc::new(Stored { path: whole_path, hash: files::hash(&file), content }))
    }
}
