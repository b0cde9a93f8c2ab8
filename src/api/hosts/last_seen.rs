//! The sessions that another host had when it was last reached, so that they stay listed while it
//! cannot be. Only their names and places are stored, and nothing that was said in them.

use std::fs::File;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::api::{self, Session};
use crate::base::files;
use crate::base::text::printable;
use crate::config::{Host, Paths};

const VERSION: u32 = 1;
/// What a host sends must not fill this machine's disk.
const MAX_SESSIONS: usize = 500;
const MAX_TEXT_CHARS: usize = 500;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LastSeen {
    version: u32,
    /// A name that is given to another machine does not take these with it.
    ssh: String,
    /// The user's home there.
    pub home: String,
    sessions: Vec<Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Entry {
    id: String,
    name: String,
    number: u32,
    agent: String,
    dir: String,
    project: String,
    checkout: String,
    branch: String,
    sandbox: String,
    created: i64,
}

impl LastSeen {
    pub fn empty(host: &Host, home: &str) -> LastSeen {
        let home = printable(home, MAX_TEXT_CHARS);
        LastSeen { version: VERSION, ssh: host.ssh.clone(), home, sessions: Vec::new() }
    }

    /// Adds a session, or brings it up to date.
    pub fn insert(&mut self, session: &Session) {
        let text = |text: &str| printable(text, MAX_TEXT_CHARS);
        let entry = Entry {
            id: text(&session.id),
            name: text(&session.name),
            number: session.number,
            agent: text(&session.agent),
            dir: text(&session.dir),
            project: text(&session.project),
            checkout: text(&session.checkout),
            branch: text(&session.branch),
            sandbox: text(session.sandbox().unwrap_or("none")),
            created: session.created,
        };
        match self.sessions.iter().position(|other| other.id == entry.id) {
            Some(index) => self.sessions[index] = entry,
            None if self.sessions.len() < MAX_SESSIONS => self.sessions.push(entry),
            None => {}
        }
    }

    pub fn take_in(&mut self, update: &api::Update) {
        for session in &update.sessions {
            self.insert(session);
        }
        self.sessions.retain(|entry| !update.removed.contains(&entry.id));
    }

    /// Their state is unknown.
    pub fn sessions(&self) -> Vec<Session> {
        let session = |entry: Entry| Session {
            id: entry.id,
            name: entry.name,
            number: entry.number,
            agent: entry.agent,
            dir: entry.dir,
            project: entry.project,
            checkout: entry.checkout,
            branch: entry.branch,
            workplace: Some(api::Workplace { sandbox: entry.sandbox, ..Default::default() }),
            created: entry.created,
            state: api::State::Unknown.into(),
            ..Default::default()
        };
        self.sessions.iter().cloned().map(session).collect()
    }

    /// Empty if there is no file that can be used: the host itself has the truth. Blocks.
    pub fn load(host: &Host, paths: &Paths) -> LastSeen {
        let bytes = std::fs::read(path(host, paths)).unwrap_or_default();
        let stored = serde_json::from_slice::<LastSeen>(&bytes).ok();
        let stored = stored.filter(|stored| stored.version == VERSION && stored.ssh == host.ssh);
        stored.unwrap_or_else(|| LastSeen::empty(host, ""))
    }

    /// Blocks.
    pub fn save(&self, host: &Host, paths: &Paths) -> Result<()> {
        files::private_dir(&paths.state)?;
        files::private_dir(&paths.hosts())?;
        // Every open cockpit hears of a change at the same moment.
        let folder = File::open(paths.hosts())?;
        folder.lock()?;
        if LastSeen::load(host, paths) == *self {
            return Ok(());
        }
        files::replace(&path(host, paths), serde_json::to_vec(self)?)
    }
}

fn path(host: &Host, paths: &Paths) -> PathBuf {
    paths.hosts().join(format!("{}.json", host.name))
}
