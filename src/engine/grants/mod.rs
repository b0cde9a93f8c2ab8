//! Grants: the paired devices and the shared links, which reach us through a gateway.
//!
//! A grant's link holds a code, which is traded once for a token. Only a link that just observes
//! can be opened again and again, so its code is its token. If `access.json` is lost, nobody has
//! access.

mod grant;
mod secrets;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::keeper_link::KeeperLink;
use super::problems::Problems;
use super::startup::read_or_report;
use super::store::{self, Writer};
use super::{Error, Result};
use crate::base::clock;
use crate::base::ids::{GrantId, SessionId, short_id};
use crate::base::rate::RateLimit;
use crate::base::text::printable;
pub use grant::{Grant, Level, Pass, Scope};

const MAX_GRANTS: usize = 200;
const MAX_NAME_CHARS: usize = 40;
/// After this many wrong secrets, one more may be tried for each interval.
const GUESSES: u32 = 10;
const GUESS_INTERVAL: Duration = Duration::from_secs(6);
/// `last_used` is no more exact than this, so that connecting seldom writes the file.
const USE_MILLIS: i64 = 60_000;

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    grants: Vec<Grant>,
}

#[derive(Clone)]
pub struct Grants {
    path: PathBuf,
    /// The file is of a later release, and must stay as it is.
    is_newer: bool,
    passes: Arc<Mutex<Vec<Pass>>>,
    guesses: Arc<Mutex<RateLimit>>,
    writer: Writer,
    keeper: KeeperLink,
}

impl Grants {
    /// Blocks.
    pub fn load(state: &Path, writer: Writer, keeper: KeeperLink, problems: &Problems) -> Grants {
        let path = state.join("access.json");
        let (stored, is_newer) = read_or_report::<Stored>(&path, &keeper, problems);
        let passes = stored.unwrap_or_default().grants.into_iter().map(Pass::new).collect();
        Grants {
            path,
            is_newer,
            passes: Arc::new(Mutex::new(passes)),
            guesses: Arc::new(Mutex::new(RateLimit::new(GUESSES, GUESS_INTERVAL))),
            writer,
            keeper,
        }
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Pass> {
        self.passes.lock().iter().filter(|pass| pass.is_in_force()).cloned().collect()
    }

    /// Returns the new grant, and the code for its link.
    pub fn add(&self, scope: Scope, name: &str, lasts: Duration) -> Result<(Pass, String)> {
        self.check_version()?;
        if self.all().len() >= MAX_GRANTS {
            let limit = format!("there are {MAX_GRANTS} devices and links; revoke some first");
            return Err(Error::Limit(limit));
        }
        if name.chars().count() > MAX_NAME_CHARS {
            return Err(Error::Invalid(format!("a name has at most {MAX_NAME_CHARS} characters")));
        }
        let code = match scope {
            Scope::Device => secrets::new_pairing_code(),
            Scope::Link { .. } => secrets::new_token()?,
        };
        let is_reusable = matches!(scope, Scope::Link { level: Level::Observe, .. });
        let pass = Pass::new(Grant {
            id: short_id().into(),
            name: clean_name(name),
            scope,
            created: clock::now(),
            expires: Some(clock::now() + lasts.as_millis() as i64),
            last_used: None,
            code: Some(secrets::hash(&code)),
            token: is_reusable.then(|| secrets::hash(&code)),
        });
        self.change(|passes| passes.push(pass.clone()));
        Ok((pass, code))
    }

    /// Trades a link's code for its token. A device that has no name yet takes `name`.
    pub fn redeem(&self, code: &str, name: &str) -> Result<(Pass, String)> {
        // Only a pairing code is short enough to be worth guessing, so guessers lock out no link.
        let is_short = secrets::as_pairing_code(code).is_some();
        if is_short && self.guesses.lock().is_used_up(Instant::now()) {
            return Err(too_many_guesses());
        }
        let hash = Some(secrets::hash(code));
        let has_code = |pass: &Pass| pass.grant.code == hash && pass.is_in_force();
        let Some(pass) = self.passes.lock().iter().find(|pass| has_code(pass)).cloned() else {
            return Err(self.wrong_guess());
        };
        if !pass.grant.is_unclaimed() {
            return Ok((pass, code.into()));
        }
        let token = secrets::new_token()?;
        let claimed = self.change(|passes| {
            let pass = passes.iter_mut().find(|pass| has_code(pass))?;
            let grant = &mut pass.grant;
            grant.code = None;
            grant.token = Some(secrets::hash(&token));
            if grant.scope == Scope::Device {
                grant.expires = None;
                if grant.name.is_empty() {
                    grant.name = clean_name(name);
                }
            }
            Some(pass.clone())
        });
        Ok((claimed.ok_or(Error::BadCode)?, token))
    }

    /// Finds the grant of a call's token, and counts the call.
    pub fn admit(&self, token: &str) -> Result<Pass> {
        self.check_version()?;
        let hash = Some(secrets::hash(token));
        let found = self.passes.lock().iter().find(|pass| pass.grant.token == hash).cloned();
        let pass = found.filter(Pass::is_in_force).ok_or(Error::NoAccess)?;
        pass.count_call()?;
        Ok(pass)
    }

    /// A token is then not called wrong, since its page would throw it away.
    fn check_version(&self) -> Result<()> {
        let newer = "access.json is of a later release; install the newer agents";
        if self.is_newer { Err(Error::failed(newer)) } else { Ok(()) }
    }

    fn wrong_guess(&self) -> Error {
        if self.guesses.lock().allows(Instant::now()) { Error::BadCode } else { too_many_guesses() }
    }

    pub fn note_use(&self, Pass { grant, .. }: &Pass) {
        if grant.last_used.is_some_and(|last| clock::now() - last < USE_MILLIS) {
            return;
        }
        self.change(|passes| {
            if let Some(pass) = passes.iter_mut().find(|pass| pass.grant.id == grant.id) {
                pass.grant.last_used = Some(clock::now());
            }
        });
    }

    /// It is void at once, whatever becomes of the file.
    pub fn revoke(&self, id: &GrantId) {
        self.revoke_if(|grant| grant.id == *id);
    }

    pub fn revoke_links_to(&self, session: &SessionId) {
        self.revoke_if(|grant| grant.session() == Some(session));
    }

    fn revoke_if(&self, is_meant: impl Fn(&Grant) -> bool) {
        let mut meant = self.all();
        meant.retain(|pass| is_meant(&pass.grant));
        if !meant.is_empty() {
            for pass in meant {
                pass.usage.revoked.cancel();
            }
            self.change(|_| ());
        }
    }

    /// Also drops those that are no longer in force.
    fn change<T>(&self, change: impl FnOnce(&mut Vec<Pass>) -> T) -> T {
        let mut passes = self.passes.lock();
        passes.retain(Pass::is_in_force);
        let outcome = change(&mut passes);
        let grants = passes.iter().map(|pass| pass.grant.clone()).collect();
        self.writer.save(self.path.clone(), store::to_json(&Stored { grants }));
        outcome
    }

    /// Returns whether the changes so far are on the disk. If not, the keeper has them.
    pub async fn flush(&self) -> bool {
        store::flush(&self.path, &self.writer, &self.keeper).await
    }
}

fn clean_name(name: &str) -> String {
    printable(name.trim(), MAX_NAME_CHARS)
}

fn too_many_guesses() -> Error {
    Error::Limit("too many wrong codes were tried; wait a minute".into())
}
