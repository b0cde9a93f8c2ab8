//! `chat-users.json`: who was paired or revoked on this machine, and who has asked to be paired.
//! The config's `allow` lets in the others.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::Sender;
use crate::base::clock;
use crate::base::ids::{GrantId, as_short_id, sha256, short_id};
use crate::base::rate::RateLimit;
use crate::config::Config;
use crate::config::chat::Channel;
use crate::engine::keeper_link::KeeperLink;
use crate::engine::problems::Problems;
use crate::engine::startup::read_or_report;
use crate::engine::store::{self, Writer};
use crate::engine::{Error, Result};

const ID_CHARS: usize = 8;
const REQUEST_MILLIS: i64 = 60 * 60 * 1000;
/// A further request takes the place of the oldest.
const MAX_REQUESTS: usize = 20;
/// All strangers together are answered this often at once, and then once for each interval.
const KNOCKS: u32 = 10;
const KNOCK_INTERVAL: Duration = Duration::from_secs(30);
/// `last_used` is no more exact than this, so that a message seldom writes the file.
const USE_MILLIS: i64 = 60_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Standing {
    /// The config decides.
    #[default]
    Listed,
    Paired,
    /// This outranks the config, until they are paired again.
    Revoked,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChatUser {
    pub id: GrantId,
    pub channel: String,
    /// The service's id for them.
    pub user: String,
    pub name: String,
    pub created: i64,
    pub last_used: Option<i64>,
    standing: Standing,
    #[serde(skip)]
    pub is_owner: bool,
}

/// Its code is no secret: only the user can act on it.
#[derive(Clone, Serialize, Deserialize)]
struct Request {
    code: String,
    from: ChatUser,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Stored {
    users: Vec<ChatUser>,
    requests: Vec<Request>,
}

#[derive(Clone)]
pub struct Users {
    path: PathBuf,
    /// The file is of a later release, and must stay as it is.
    is_newer: bool,
    stored: watch::Sender<Stored>,
    knocks: Arc<Mutex<RateLimit>>,
    writer: Writer,
    keeper: KeeperLink,
}

/// Two services may have the same id for different people.
pub(super) fn id_of(channel: &Channel, user: &str) -> GrantId {
    let whole = format!("{} {} {user}", channel.kind, channel.name());
    sha256(whole.as_bytes())[..ID_CHARS].into()
}

impl ChatUser {
    fn new(id: GrantId, Sender { channel, user, name, .. }: Sender) -> ChatUser {
        ChatUser { id, channel, user, name, created: clock::now(), ..ChatUser::default() }
    }
}

impl Users {
    /// Blocks.
    pub fn load(state: &Path, writer: Writer, keeper: KeeperLink, problems: &Problems) -> Users {
        let path = state.join("chat-users.json");
        let (stored, is_newer) = read_or_report::<Stored>(&path, &keeper, problems);
        Users {
            is_newer,
            stored: watch::Sender::new(stored.unwrap_or_default()),
            knocks: Arc::new(Mutex::new(RateLimit::new(KNOCKS, KNOCK_INTERVAL))),
            path,
            writer,
            keeper,
        }
    }

    /// Without the file, it is not known who was revoked.
    pub fn check_version(&self) -> Result<()> {
        let newer = "chat-users.json is of a later release; install the newer agents";
        if self.is_newer { Err(Error::failed(newer)) } else { Ok(()) }
    }

    fn get(&self, id: &GrantId) -> Option<ChatUser> {
        self.stored.borrow().users.iter().find(|known| known.id == *id).cloned()
    }

    fn standing(&self, id: &GrantId) -> Standing {
        self.get(id).map_or(Standing::Listed, |known| known.standing)
    }

    pub fn is_let_in(&self, channel: &Channel, user: &str) -> bool {
        match self.standing(&id_of(channel, user)) {
            Standing::Listed => channel.has(&channel.allow, user),
            Standing::Paired => true,
            Standing::Revoked => false,
        }
    }

    /// The channel's owner, if that is somebody who is let in.
    pub fn owner_of(&self, channel: &Channel) -> Option<String> {
        let owner = channel.spelt(channel.owner.as_ref()?);
        self.is_let_in(channel, &owner).then_some(owner)
    }

    /// Those in `allow`, and then those who were paired.
    pub fn let_into(&self, channel: &Channel) -> Vec<ChatUser> {
        let known = self.stored.borrow().users.clone();
        let listed = channel.allow.iter().map(|id| channel.spelt(id));
        let mut all: Vec<ChatUser> = Vec::new();
        for user in listed.chain(known.into_iter().map(|known| known.user)) {
            if self.is_let_in(channel, &user) && !all.iter().any(|other| other.user == user) {
                let id = id_of(channel, &user);
                let is_owner = channel.has(&channel.owner, &user);
                let unseen = || ChatUser { channel: channel.name(), user, ..ChatUser::default() };
                all.push(ChatUser {
                    is_owner,
                    id: id.clone(),
                    ..self.get(&id).unwrap_or_else(unseen)
                });
            }
        }
        all
    }

    /// Also those who were paired in a channel that the config no longer has, since they would
    /// come back with it.
    pub fn all(&self, config: &Config) -> Vec<ChatUser> {
        let mut all = Vec::from_iter(config.chat.iter().flat_map(|channel| self.let_into(channel)));
        for known in &self.stored.borrow().users {
            if known.standing == Standing::Paired && !all.iter().any(|it| it.id == known.id) {
                all.push(known.clone());
            }
        }
        all
    }

    /// The code by which they can be paired. `None` if strangers have had too many answers.
    pub fn request(&self, id: &GrantId, sender: &Sender) -> Option<String> {
        if !self.knocks.lock().allows(Instant::now()) {
            return None;
        }
        Some(self.change(|Stored { requests, .. }| {
            if let Some(earlier) = requests.iter().find(|request| request.from.id == *id) {
                return earlier.code.clone();
            }
            let code = short_id();
            let from = ChatUser::new(id.clone(), sender.clone());
            requests.push(Request { code: code.clone(), from });
            requests.drain(..requests.len().saturating_sub(MAX_REQUESTS));
            code
        }))
    }

    pub fn pair(&self, code: &str) -> Result<ChatUser> {
        self.check_version()?;
        let code = as_short_id(code);
        let unknown = "nobody was given that code within the last hour; another message gets one";
        self.change(|stored| {
            let index = stored.requests.iter().position(|request| request.code == code);
            let request = stored.requests.remove(index.ok_or_else(|| Error::failed(unknown))?);
            let user = ChatUser { standing: Standing::Paired, ..request.from };
            stored.put(user.clone());
            Ok(user)
        })
    }

    /// It holds at once, whatever becomes of the file.
    pub fn revoke(&self, user: &ChatUser) -> Result<()> {
        self.check_version()?;
        self.change(|stored| stored.put(ChatUser { standing: Standing::Revoked, ..user.clone() }));
        Ok(())
    }

    pub fn note_use(&self, id: &GrantId, sender: &Sender) {
        let mut user = self.get(id).unwrap_or_else(|| ChatUser::new(id.clone(), sender.clone()));
        if user.last_used.is_none_or(|last| clock::now() - last >= USE_MILLIS) {
            user.last_used = Some(clock::now());
            user.name.clone_from(&sender.name);
            self.change(|stored| stored.put(user));
        }
    }

    /// Returns at the next change after this call.
    pub fn changed(&self) -> impl Future<Output = ()> + use<> {
        let mut changes = self.stored.subscribe();
        async move { _ = changes.changed().await }
    }

    pub async fn until_revoked(&self, id: &GrantId) {
        while self.standing(id) != Standing::Revoked {
            self.changed().await;
        }
    }

    /// Also drops the requests that have expired.
    fn change<T>(&self, change: impl FnOnce(&mut Stored) -> T) -> T {
        let mut stored = self.stored.borrow().clone();
        stored.requests.retain(|request| clock::now() - request.from.created < REQUEST_MILLIS);
        let outcome = change(&mut stored);
        self.writer.save(self.path.clone(), store::to_json(&stored));
        self.stored.send_replace(stored);
        outcome
    }

    /// Returns whether the changes so far are on the disk. If not, the keeper has them.
    pub async fn flush(&self) -> bool {
        store::flush(&self.path, &self.writer, &self.keeper).await
    }
}

impl Stored {
    fn put(&mut self, user: ChatUser) {
        self.users.retain(|known| known.id != user.id);
        self.users.push(user);
    }
}
