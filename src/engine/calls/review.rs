//! What a session has changed, and committing, merging or pushing it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use tokio::time::sleep;

use super::{Call, Caller, Excerpt, Stream};
use crate::base::ids::SessionId;
use crate::base::text::printable;
use crate::base::{Environment, clock};
use crate::engine::launch::{ClientProcess, Origin};
use crate::engine::projects::Checkout;
use crate::engine::session::{Command, Handle};
use crate::engine::store::intents::{Intent, Operation};
use crate::engine::store::record::Spec;
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Result};
use crate::repo::changes::{self, Change};
use crate::repo::submodules::{self, Ignored};
use crate::repo::{self, Git, Merge, Pushed, Worktree};

/// Between two looks at a checkout.
const PAUSE: Duration = Duration::from_millis(700);
/// While no diff is open, git gets at most one part in this many of the time.
const BACKGROUND_SHARE: u32 = 10;
const MAX_REPORT_CHARS: usize = 2000;

#[derive(Clone, PartialEq)]
pub struct ChangeList {
    /// Up to a limit. The figures below count all.
    pub files: Vec<ChangedFile>,
    pub count: usize,
    pub added: u64,
    pub removed: u64,
}

#[derive(Clone, PartialEq)]
pub struct ChangedFile {
    pub change: Change,
    /// Some tool runs what this file says.
    pub runs_later: bool,
    pub modified: i64,
}

pub enum Step {
    /// All changes, with this message.
    Commit(String),
    Merge,
    Push,
}

impl Caller {
    /// Edits need not make output, and watching every folder of a large repository is dear, so this
    /// looks again and again.
    pub fn watch_changes(&self, session: &str) -> Result<Stream<ChangeList>> {
        let handle = self.permit(Call::WatchChanges)?.session(session)?;
        let engine = self.engine.clone();
        Ok(self.stream(async move |lists| {
            let mut sent = None;
            loop {
                let began = Instant::now();
                let list = look(&engine, &handle).await?;
                let pause = PAUSE.max(began.elapsed());
                lists.send_if_new(list, &mut sent).await?;
                sleep(pause).await;
            }
        }))
    }

    /// The hunks of one file.
    pub async fn read_change(&self, session: &str, path: String) -> Result<Excerpt> {
        let checkout =
            checkout_of(&self.engine, &self.permit(Call::ReadChange)?.session(session)?).await?;
        on_worker(move || {
            let (text, is_truncated) = changes::patch(&checkout.git, &checkout.base()?, &path)?;
            Ok(Excerpt { text, is_truncated })
        })
        .await
    }

    /// Returns what was done, in words for the user.
    pub async fn integrate(
        &self,
        session: &str,
        step: Step,
        client: ClientProcess,
    ) -> Result<String> {
        let permit = self.permit(match step {
            Step::Commit(_) => Call::Commit,
            Step::Merge => Call::Merge,
            Step::Push => Call::Push,
        })?;
        let handle = permit.session(session)?;
        self.engine.shutdown.check()?;
        let engine = self.engine.clone();
        self.carry_out(permit, Some(handle.clone()), async move {
            let info = handle.info();
            let lock = engine.projects.lock(&info.project.root).await;
            let worktree = handle.record().await?.spec.worktree;
            let worktree =
                worktree.with_context(|| format!("`{}` has no worktree of its own", info.name))?;
            on_worker(move || {
                let env = Origin::of(client, &engine.settings.catalog()).env;
                let integration = Integration { engine: &engine, worktree: &worktree, env };
                Ok(match step {
                    Step::Commit(message) => integration.commit(&message)?,
                    Step::Merge => integration.merge(&info.id)?,
                    Step::Push => {
                        let commit = worktree
                            .collect(&integration.main(&integration.env), &integration.own())?;
                        // The rest changes nothing here, and may wait long for the network.
                        drop(lock);
                        integration.push(&commit)?
                    }
                })
            })
            .await
        })
        .await
    }
}

/// One step on a worktree, while its project is locked. Its methods block.
struct Integration<'a> {
    engine: &'a Engine,
    worktree: &'a Worktree,
    env: Environment,
}

impl Integration<'_> {
    fn own(&self) -> Git {
        self.engine.projects.git(&self.worktree.dir, &self.env)
    }

    fn main(&self, env: &Environment) -> Git {
        let git = self.engine.projects.git(&self.worktree.main, env);
        // The repository may keep its hooks among the files that the sandbox has changed.
        if self.worktree.private { git.without_hooks() } else { git }
    }

    /// Returns what was done.
    fn commit(&self, message: &str) -> anyhow::Result<String> {
        self.worktree.require_checkout()?;
        let own = self.own();
        repo::commit_all(&own, message)?;
        let branch = own.branch()?.unwrap_or("no branch".into());
        Ok(self.report(vec![format!("committed on {}", branch.trim_start_matches("refs/heads/"))]))
    }

    /// Adds what a step has left in the worktree.
    fn report(&self, mut done: Vec<String>) -> String {
        let hidden = submodules::uncommitted(&self.own(), Ignored::Count).unwrap_or_default();
        if !hidden.is_empty() {
            done.push(format!("not committed: {}", repo::name_some(&hidden)));
        }
        printable(&done.join("; "), MAX_REPORT_CHARS)
    }

    /// Returns what was done.
    fn push(&self, commit: &str) -> anyhow::Result<String> {
        let main = self.engine.projects.git(&self.worktree.main, &self.env);
        let Pushed { remote, submodules } = self.worktree.push(&main, commit)?;
        let mut done = format!("pushed {} to {remote}", self.worktree.branch);
        for path in submodules {
            done += &format!(", also in the submodule {path}");
        }
        Ok(self.report(vec![done]))
    }

    /// Returns what was done.
    fn merge(&self, session: &SessionId) -> anyhow::Result<String> {
        let merge = Merge::plan(self.worktree, &self.main(&self.env), &self.own())?;
        let checkout = self.worktree.main.clone();
        let operation = Operation::Merge { checkout, merge: merge.clone() };
        let intent = Intent::new(session, operation, &self.env);
        self.engine.intents.begin(&intent)?;
        let outcome = merge.carry_out(&self.main(&intent.marked(&self.env)));
        self.engine.intents.end(&intent);
        outcome?;
        let mut done = vec![format!("merged {} into {}", merge.branch, merge.target)];
        done.extend(merge.update_submodules(&self.main(&self.env)));
        Ok(self.report(done))
    }
}

/// Keeps a session's figures current. It looks only after output, so a quiet session costs nothing.
/// It ends with the session.
pub(super) async fn count_lines(engine: Arc<Engine>, handle: Handle) {
    // A plain program in the user's own checkout is not worth running git for.
    let info = handle.info();
    if info.project.git_dir.is_none() || (info.agent.is_none() && !info.has_worktree) {
        return;
    }
    let mut observed = handle.observed.clone();
    loop {
        sleep(PAUSE).await;
        observed.mark_unchanged();
        let began = Instant::now();
        // A failure is told to whoever opens the diff.
        let took = look(&engine, &handle).await.map_or(PAUSE, |_| began.elapsed());
        sleep(PAUSE.max(took * BACKGROUND_SHARE)).await;
        if observed.changed().await.is_err() {
            return;
        }
    }
}

/// Looks at the checkout, and gives the session its figures.
async fn look(engine: &Arc<Engine>, handle: &Handle) -> Result<ChangeList> {
    let checkout = checkout_of(engine, handle).await?;
    let engine = engine.clone();
    let list = on_worker(move || Ok(survey(&engine, &checkout)?)).await?;
    handle.tell(Command::SetLines { added: list.added, removed: list.removed });
    Ok(list)
}

async fn checkout_of(engine: &Engine, handle: &Handle) -> Result<Checkout> {
    let spec = handle.record().await?.spec;
    let worktree = engine.worktree_around(&spec).await;
    let projects = engine.projects.clone();
    on_worker(move || {
        let checkout = projects.checkout(&spec, worktree, &spec.env)?;
        Ok(checkout.context("this session is not in a git repository")?)
    })
    .await
}

impl Engine {
    /// The worktree that a session works in: its own, or that of a session that it stands beside.
    pub(super) async fn worktree_around(&self, spec: &Spec) -> Option<Worktree> {
        if spec.worktree.is_some() || spec.project.is_none() {
            return spec.worktree.clone();
        }
        let owns_it = |other: &Handle| {
            let info = other.info();
            info.has_worktree && spec.dir.starts_with(&info.project.checkout)
        };
        self.registry.all().into_iter().find(owns_it)?.record().await.ok()?.spec.worktree
    }
}

fn survey(engine: &Engine, checkout: &Checkout) -> anyhow::Result<ChangeList> {
    let catalog = engine.settings.catalog();
    let all = changes::list(&checkout.git, &checkout.base()?, catalog.runs_later())?;
    let describe = |change: &Change| {
        let file = checkout.git.path(&change.path).symlink_metadata();
        ChangedFile {
            change: change.clone(),
            runs_later: change.runs_later(catalog.runs_later()),
            modified: file.and_then(|file| file.modified()).map_or(0, clock::millis),
        }
    };
    Ok(ChangeList {
        files: all.iter().take(changes::MAX_FILES).map(describe).collect(),
        count: all.len(),
        added: all.iter().map(|change| u64::from(change.added)).sum(),
        removed: all.iter().map(|change| u64::from(change.removed)).sum(),
    })
}
