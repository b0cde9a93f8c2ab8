//! Claims on tickets. A claim is a reference to a commit that names its holder, and git's
//! compare-and-swap decides who gets it: in the repository, and then on its remote.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::git::complaint;
use super::own_commit::OwnCommit;
use super::{Git, is_hash};
use crate::base::text::printable;

const CLAIMS: &str = "refs/agents/claims/";
/// The remote's claims as they were last seen. Pruning must not touch our own.
const SEEN: &str = "refs/agents/seen/";
const NETWORK_LIMIT: Duration = Duration::from_secs(15);
/// A push that meets another's lock fails before that one's claim can be seen.
const PUSHES: u32 = 5;
const PUSH_PAUSE: Duration = Duration::from_millis(100);
const MAX_FIELD_CHARS: usize = 200;
const MAX_OUTPUT: u64 = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Claim {
    commit: String,
    pub holder: String,
    /// No two claims have the same. Without it, equal commits would both win.
    pub nonce: String,
    /// One more with each takeover.
    epoch: u64,
}

pub enum Attempt {
    Won,
    /// Other clones do not know of it, for this reason.
    WonHereOnly(String),
    Lost(Claim),
}

pub enum Release {
    Done,
    /// The remote may still have it, for this reason.
    HereOnly(String),
    /// The remote has this other claim, which stays.
    TakenOver(Claim),
}

/// A repository's claims. Its methods block, and never run a hook or ask for a password.
pub struct Claims {
    git: Git,
}

impl Claim {
    fn parse(commit: &str, message: &str) -> Claim {
        let field = |key: &str| {
            let value = message.lines().find_map(|line| line.strip_prefix(key));
            printable(value.unwrap_or_default().trim(), MAX_FIELD_CHARS)
        };
        let holder = Some(field("holder:")).filter(|name| !name.is_empty());
        Claim {
            commit: commit.into(),
            holder: holder.unwrap_or("somebody".into()),
            nonce: field("nonce:"),
            epoch: field("epoch:").parse().unwrap_or_default(),
        }
    }
}

/// `id` is always one that can be part of a reference's name.
impl Claims {
    pub fn of(git: &Git) -> Claims {
        Claims { git: git.unattended(NETWORK_LIMIT) }
    }

    /// Ours, and the remote's as they were last fetched, by the ids of their tickets.
    pub fn known(&self) -> Result<BTreeMap<String, Vec<Claim>>> {
        let format = "--format=%(refname:lstrip=3) %(objectname) %(contents:body)%00";
        let mut known = BTreeMap::<String, Vec<Claim>>::new();
        for record in self.git.run(&["for-each-ref", format, CLAIMS, SEEN])?.split('\0') {
            if let [id, commit, message] =
                record.trim_start().splitn(3, ' ').collect::<Vec<_>>()[..]
            {
                known.entry(id.into()).or_default().push(Claim::parse(commit, message));
            }
        }
        Ok(known)
    }

    /// Learns of other clones' claims, where there is a remote to ask.
    pub fn fetch_all(&self) -> Result<()> {
        self.remote().map_or(Ok(()), |remote| self.fetch(&remote, "*"))
    }

    /// `replaces` says whether a claim that is there may give way. It is asked once for the
    /// repository's and once for the remote's, so that of two who take a claim over, one loses.
    pub fn claim(
        &self,
        id: &str,
        holder: &str,
        nonce: &str,
        replaces: impl Fn(&Claim) -> bool,
    ) -> Result<Attempt> {
        let old = self.local(id)?;
        if let Some(old) = old.clone().filter(|old| !replaces(old)) {
            return Ok(Attempt::Lost(old));
        }
        let epoch = old.as_ref().map_or(0, |old| old.epoch).saturating_add(1);
        let mut ours = self.write(id, holder, nonce, epoch, None)?;
        if let Err(error) = self.swap(id, old.as_ref().map_or("", |old| &old.commit), &ours) {
            let winner = self.local(id)?.filter(|now| Some(now) != old.as_ref());
            return winner.map(Attempt::Lost).ok_or(error);
        }
        let remote = match self.remote() {
            Ok(remote) => remote,
            Err(reason) => return Ok(Attempt::WonHereOnly(format!("{reason:#}"))),
        };

        let mut replaced: Option<Claim> = None;
        let mut expected = String::new();
        let mut pushes = 0;
        let refusal = loop {
            pushes += 1;
            let refusal = match self.push(&remote, id, &expected, &ours) {
                Ok(None) => {
                    self.git.run(&["update-ref", &format!("{SEEN}{id}"), &ours])?;
                    return Ok(Attempt::Won);
                }
                Ok(Some(refusal)) => refusal,
                Err(timeout) => break timeout,
            };
            match self.on_remote(&remote, id) {
                Ok(Some(theirs)) if theirs.commit == ours => return Ok(Attempt::Won),
                Ok(Some(theirs)) if theirs.commit != expected => {
                    if replaced.is_some() || !replaces(&theirs) {
                        self.forget(id, |claim| claim.nonce == nonce)?;
                        return Ok(Attempt::Lost(theirs));
                    }
                    let epoch = epoch.max(theirs.epoch.saturating_add(1));
                    let child = self.write(id, holder, nonce, epoch, Some(&theirs.commit))?;
                    self.swap(id, &ours, &child)?;
                    ours = child;
                    expected.clone_from(&theirs.commit);
                    replaced = Some(theirs);
                }
                Ok(theirs) if pushes < PUSHES => {
                    expected = theirs.map(|theirs| theirs.commit).unwrap_or_default();
                    std::thread::sleep(PUSH_PAUSE * pushes);
                }
                Ok(_) | Err(_) => break refusal,
            }
        };
        Ok(Attempt::WonHereOnly(format!("{remote} did not take it ({refusal:#})")))
    }

    /// Ends a ticket's claim, whoever made it, if that `is_over`.
    pub fn release(&self, id: &str, is_over: impl Fn(&Claim) -> bool) -> Result<Release> {
        self.end(id, is_over, |_| Ok(None))
    }

    /// Ends the claim with this nonce, and puts back any that it took over on the remote.
    pub fn take_back(&self, id: &str, nonce: &str) -> Result<Release> {
        let is_ours = |claim: &Claim| claim.nonce == nonce;
        // The repository has it for as long as the remote may.
        if !self.local(id)?.is_some_and(|claim| is_ours(&claim)) {
            return Ok(Release::Done);
        }
        self.end(id, is_ours, |ours| self.git.commit(&format!("{}^", ours.commit)))
    }

    fn end(
        &self,
        id: &str,
        is_over: impl Fn(&Claim) -> bool,
        successor: impl Fn(&Claim) -> Result<Option<String>>,
    ) -> Result<Release> {
        let on_remote = |remote: &str| match self.on_remote(remote, id)? {
            None => Ok(Release::Done),
            Some(theirs) if !is_over(&theirs) => Ok(Release::TakenOver(theirs)),
            Some(ours) => {
                let next = successor(&ours)?.unwrap_or_default();
                self.push(remote, id, &ours.commit, &next)?.map_or(Ok(Release::Done), Err)
            }
        };
        let release = match self.remote() {
            Ok(remote) => on_remote(&remote).unwrap_or_else(|error: anyhow::Error| {
                Release::HereOnly(format!("{remote} was not told ({error:#})"))
            }),
            Err(reason) => match self.read(&format!("{SEEN}{id}"))?.filter(&is_over) {
                Some(_) => Release::HereOnly(format!("{reason:#}")),
                None => Release::Done,
            },
        };
        self.forget(id, is_over)?;
        Ok(release)
    }

    /// Deletes this repository's references to a claim.
    fn forget(&self, id: &str, is_over: impl Fn(&Claim) -> bool) -> Result<()> {
        for reference in [CLAIMS, SEEN].map(|folder| format!("{folder}{id}")) {
            if let Some(claim) = self.read(&reference)?.filter(&is_over) {
                self.git.run(&["update-ref", "-d", &reference, &claim.commit])?;
            }
        }
        Ok(())
    }

    fn remote(&self) -> Result<String> {
        if self.git.is_confined() {
            bail!("a sandbox could write the repository's settings, so nothing is pushed from it");
        }
        let remotes = self.git.run(&["remote"])?;
        let remote = remotes.lines().find(|name| *name == "origin").or(remotes.lines().next());
        Ok(remote.context("the repository has no remote")?.into())
    }

    fn local(&self, id: &str) -> Result<Option<Claim>> {
        self.read(&format!("{CLAIMS}{id}"))
    }

    fn read(&self, name: &str) -> Result<Option<Claim>> {
        let Some(commit) = self.git.commit(name)? else { return Ok(None) };
        let object = self.git.run(&["cat-file", "commit", &commit])?;
        Ok(Some(Claim::parse(&commit, &object)))
    }

    fn write(
        &self,
        id: &str,
        holder: &str,
        nonce: &str,
        epoch: u64,
        parent: Option<&str>,
    ) -> Result<String> {
        let tree = self.git.run(&["mktree"])?;
        let holder = printable(holder, MAX_FIELD_CHARS);
        let message =
            format!("Claim {id}\n\nversion: 1\nholder: {holder}\nepoch: {epoch}\nnonce: {nonce}");
        let parents = Vec::from_iter(parent);
        OwnCommit { tree: &tree, parents, message: &message }.write(&self.git)
    }

    /// An empty `old` stands for no claim.
    fn swap(&self, id: &str, old: &str, new: &str) -> Result<()> {
        self.git.run(&["update-ref", &format!("{CLAIMS}{id}"), new, old]).map(drop)
    }

    /// The same on the remote, where `new` may be empty too. Returns git's refusal, and fails only
    /// if git did not finish.
    fn push(&self, remote: &str, id: &str, old: &str, new: &str) -> Result<Option<anyhow::Error>> {
        const OPTIONS: &str =
            "push --quiet --no-verify --no-signed --no-follow-tags --recurse-submodules=no";
        let lease = format!("--force-with-lease={CLAIMS}{id}:{old}");
        let refspec = format!("{new}:{CLAIMS}{id}");
        let args: Vec<&str> = OPTIONS.split(' ').chain([&lease, "--", remote, &refspec]).collect();
        let finished = self.git.finish(&args, &[], MAX_OUTPUT)?;
        Ok((!finished.status.success()).then(|| complaint(&args, &finished)))
    }

    fn fetch(&self, remote: &str, id: &str) -> Result<()> {
        const OPTIONS: &str = "fetch --quiet --prune --no-prune-tags --no-tags --refmap= \
                               --no-write-fetch-head --no-auto-maintenance --no-recurse-submodules";
        let refspec = format!("+{CLAIMS}{id}:{SEEN}{id}");
        let args: Vec<&str> = OPTIONS.split_whitespace().chain(["--", remote, &refspec]).collect();
        self.git.run(&args).map(drop)
    }

    fn on_remote(&self, remote: &str, id: &str) -> Result<Option<Claim>> {
        let reference = format!("{CLAIMS}{id}");
        let listed = self.git.run(&["ls-remote", "--", remote, &reference])?;
        let mut pairs = listed.lines().filter_map(|line| line.split_once('\t'));
        let Some((commit, _)) = pairs.find(|(_, name)| *name == reference) else { return Ok(None) };
        ensure!(is_hash(commit), "git ls-remote printed no commit for {reference}");
        // It may be gone by now. It was a claim all the same, of somebody unknown.
        if let Err(error) = self.fetch(remote, id) {
            tracing::info!("cannot fetch {reference}: {error:#}");
        }
        Ok(Some(self.read(commit)?.unwrap_or_else(|| Claim::parse(commit, ""))))
    }
}
