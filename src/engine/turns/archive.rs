//! What is kept of a session's past turns: their outcomes, and for an agent that has no resume, the
//! exchanges to replay. Everything here blocks.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use prost::Message;
use serde::{Deserialize, Serialize};

use super::Activity;
use super::activity::Outcome;
use super::log::TurnLog;
use crate::agent::headless;
use crate::base::ids::TurnId;
use crate::engine::driver::TurnFolder;
use crate::engine::store::{self, Unusable};

const KEPT_OUTCOMES: usize = 100;
const REPLAY_BYTES: usize = 100_000;

#[derive(Default, Serialize, Deserialize)]
struct Exchanges {
    /// Each is a prompt and its reply.
    exchanges: Vec<(String, String)>,
    /// The turn that the last is of.
    #[serde(default)]
    last_turn: TurnId,
}

pub struct Archive(pub TurnFolder);

impl Archive {
    fn outcome_path(&self, id: &TurnId) -> PathBuf {
        self.0.path().join(format!("{id}.outcome"))
    }

    fn exchanges_path(&self) -> PathBuf {
        self.0.path().join("exchanges.json")
    }

    /// `None` if that turn has not ended, or did so long ago.
    pub fn outcome(&self, id: &TurnId) -> Result<Option<Vec<Activity>>> {
        match fs::read(self.outcome_path(id)) {
            Ok(bytes) => Ok(Some(Outcome::decode(&bytes[..])?.activities)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).context("cannot tell whether this turn has run already"),
        }
    }

    fn exchanges(&self) -> Result<Exchanges> {
        match store::read::<Exchanges>(&self.exchanges_path()) {
            Ok(stored) => Ok(stored),
            Err(Unusable::Missing) => Ok(Exchanges::default()),
            Err(cause) => {
                bail!(
                    "the conversation is lost ({cause}); `agents restart --fresh` begins a new one"
                )
            }
        }
    }

    pub fn forget_exchanges(&self) -> Result<()> {
        match fs::remove_file(self.exchanges_path()) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(error).context("cannot delete the earlier turns")
            }
            _ => Ok(()),
        }
    }

    /// What the agent reads: the prompt, after the earlier exchanges if it cannot resume.
    pub fn input_for(&self, prompt: &str, spec: &headless::Spec) -> Result<String> {
        let earlier = if spec.is_replayed() { self.exchanges()?.exchanges } else { Vec::new() };
        Ok(spec.format.input(&earlier, prompt))
    }

    pub fn keep(&self, id: &TurnId, log: &TurnLog, is_replayed: bool) -> Result<()> {
        let path = self.outcome_path(id);
        // An earlier server may have got this far with the same turn.
        let is_repeat = path.exists();
        if let Some(reply) = log.reply().filter(|_| is_replayed && !is_repeat) {
            self.add_exchange(id, self.0.prompt()?, reply.into())?;
        }
        store::replace(&path, Outcome { activities: log.activities.clone() }.encode_to_vec())?;
        self.remove_old_outcomes()
    }

    fn add_exchange(&self, id: &TurnId, prompt: String, reply: String) -> Result<()> {
        let Exchanges { mut exchanges, last_turn } = self.exchanges()?;
        // An earlier server has died between this and the outcome.
        if last_turn == *id {
            return Ok(());
        }
        exchanges.push((prompt, reply));
        let size = |all: &[(String, String)]| -> usize {
            all.iter().map(|(prompt, reply)| prompt.len() + reply.len()).sum()
        };
        while exchanges.len() > 1 && size(&exchanges) > REPLAY_BYTES {
            exchanges.remove(0);
        }
        store::replace(
            &self.exchanges_path(),
            store::to_json(&Exchanges { exchanges, last_turn: id.clone() }),
        )
    }

    /// The last activity of the turn that ended last.
    pub fn last_outcome(&self) -> Result<Option<Activity>> {
        let Some(path) = self.outcome_paths()?.pop() else { return Ok(None) };
        Ok(Outcome::decode(&fs::read(path)?[..])?.activities.pop())
    }

    /// The oldest first.
    fn outcome_paths(&self) -> Result<Vec<PathBuf>> {
        let paths = fs::read_dir(self.0.path())?.flatten().map(|entry| entry.path());
        let mut outcomes: Vec<PathBuf> =
            paths.filter(|path| path.extension().is_some_and(|kind| kind == "outcome")).collect();
        outcomes.sort_by_cached_key(|path| path.metadata().and_then(|file| file.modified()).ok());
        Ok(outcomes)
    }

    fn remove_old_outcomes(&self) -> Result<()> {
        for path in self.outcome_paths()?.iter().rev().skip(KEPT_OUTCOMES) {
            store::remove(path);
        }
        Ok(())
    }
}
