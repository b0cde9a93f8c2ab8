//! Bringing the work of a session's worktree home: committing, merging and pushing it.

mod tracer;

use std::path::Path;

use anyhow::Context;

use super::{Call, Caller, standing};
use crate::base::Environment;
use crate::base::ids::SessionId;
use crate::base::text::printable;
use crate::engine::launch::{ClientProcess, Origin};
use crate::engine::projects::ProjectLock;
use crate::engine::store::intents::{Intent, Operation};
use crate::engine::store::record::Record;
use crate::engine::teams::Standing;
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Result};
use crate::repo::submodules::{self, Ignored};
use crate::repo::{self, Git, Merge, MergeKind, PullRequest, Pushed, Worktree, changes};
use crate::team::files::{RUNS, TICKETS};
use tracer::{Traced, Tracer};

const MAX_REPORT_CHARS: usize = 2000;

pub enum Step {
    /// All changes, with this message.
    Commit(String),
    Merge(MergeKind),
    Push,
    /// A push, and then a pull request.
    PullRequest,
    /// Makes ready for the agent to resolve a conflict.
    PrepareResolution,
}

impl Caller {
    /// Returns what was done, in words for the user, or the prompt for a resolution.
    pub async fn integrate(
        &self,
        session: &str,
        step: Step,
        client: ClientProcess,
    ) -> Result<String> {
        let permit = self.permit(match step {
            Step::Commit(_) => Call::Commit,
            Step::Merge(_) => Call::Merge,
            Step::Push | Step::PullRequest => Call::Push,
            Step::PrepareResolution => Call::PrepareResolution,
        })?;
        let handle = permit.session(session)?;
        self.engine.shutdown.check()?;
        let client = self.client(client)?;
        let engine = self.engine.clone();
        let moves_a_branch = matches!(step, Step::Commit(_) | Step::Merge(_));
        let subject = handle.clone();
        let operation = async move {
            let info = handle.info();
            let lock = engine.projects.lock(&info.project.root).await;
            let record = handle.record().await?;
            let worktree = (record.spec.worktree.clone())
                .with_context(|| format!("`{}` has no worktree of its own", info.name))?;
            on_worker(move || {
                let env = Origin::of(client, &engine.settings.catalog()).env;
                let integration = Integration {
                    engine: &engine,
                    record: &record,
                    root: &info.project.root,
                    worktree: &worktree,
                    env,
                };
                Ok(match step {
                    Step::Commit(message) => integration.commit(&message)?,
                    Step::Merge(kind) => integration.merge(&info.id, &kind)?,
                    Step::Push => integration.push(lock, false)?,
                    Step::PullRequest => integration.push(lock, true)?,
                    Step::PrepareResolution => integration.resolution_prompt(&record.spec.base)?,
                })
            })
            .await
        };
        let done = self.carry_out(permit, Some(subject.clone()), operation).await?;
        if moves_a_branch {
            // So that a script finds the session's mark as this step has left it.
            let refreshed = async {
                standing::refresh(&self.engine, &subject, &mut None).await?;
                subject.current().await
            };
            _ = self.engine.shutdown.wait(None, refreshed).await;
        }
        Ok(done)
    }
}

/// One step on a worktree, while its project is locked. Its methods block.
struct Integration<'a> {
    engine: &'a Engine,
    record: &'a Record,
    /// The project's main checkout.
    root: &'a Path,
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

    fn tracer(&self) -> Option<Tracer<'_>> {
        let Integration { engine, record, root, worktree, env } = self;
        Tracer::new(engine, record, root, worktree, env)
    }

    /// The commit that the session has reached, made known to the main repository.
    fn collect(&self) -> anyhow::Result<String> {
        if let Some(tracer) = self.tracer() {
            tracer.finish_last_step();
        }
        let commit = self.worktree.collect(&self.main(&self.env), &self.own())?;
        self.refuse_records(&commit)?;
        Ok(commit)
    }

    /// A file on its branch could say that a person has accepted the work.
    fn refuse_records(&self, commit: &str) -> anyhow::Result<()> {
        if self.engine.teams.standing(self.root) == Standing::Off {
            return Ok(());
        }
        let began = &self.record.spec.base;
        let mut paths = self.worktree.own_paths(&self.main(&self.env), began, commit)?;
        paths.retain(|path| {
            [TICKETS, RUNS].iter().any(|it| Path::new(&path.to_lowercase()).starts_with(it))
        });
        anyhow::ensure!(
            paths.is_empty(),
            "the branch changes {}, but tickets and runs are written only in the main checkout; \
             take that off the branch, or use git itself if it is your own doing",
            repo::name_some(&paths)
        );
        Ok(())
    }

    /// Adds the trace that a collected commit lacks.
    fn trace(&self, commit: String) -> anyhow::Result<Traced> {
        match self.tracer() {
            Some(tracer) => tracer.trace_collected(&self.main(&self.env), &commit),
            None => Ok(Traced { commit, notes: Vec::new() }),
        }
    }

    /// Returns what was done.
    fn commit(&self, message: &str) -> anyhow::Result<String> {
        self.worktree.require_checkout()?;
        let own = self.own();
        let tracer = self.tracer();
        if let Some(tracer) = &tracer {
            tracer.finish_last_step();
        }
        repo::commit_all(&own, message)?;
        let branch = own.branch()?.unwrap_or("no branch".into());
        let mut done = vec![format!("committed on {}", branch.trim_start_matches("refs/heads/"))];
        match tracer.map(|tracer| tracer.trace_our_commit(&self.main(&self.env))) {
            Some(Ok(traced)) => done.extend(traced.notes),
            // The commit stands, and a merge or a push tries again.
            Some(Err(error)) => done.push(format!("it has no trace yet: {error:#}")),
            None => {}
        }
        Ok(self.report(done))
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
    fn push(&self, lock: ProjectLock, with_request: bool) -> anyhow::Result<String> {
        let Traced { commit, notes } =
            self.trace(self.collect()?).context("cannot add its trace, so nothing was pushed")?;
        // The rest changes nothing here, and may wait long for the network.
        drop(lock);
        let main = self.engine.projects.git(&self.worktree.main, &self.env);
        let plan = || PullRequest::plan(self.worktree, &main, &commit);
        let request = with_request.then(plan).transpose().context("nothing was pushed")?;
        let Pushed { remote, submodules } = self.worktree.push(&main, &commit)?;
        let mut done = format!("pushed {} to {remote}", self.worktree.branch);
        for path in submodules {
            done += &format!(", also in the submodule {path}");
        }
        let opened = request.map(|request| request.open(&main)).transpose();
        let opened = opened.with_context(|| format!("{done}, but opened no pull request"))?;
        Ok(self.report([done].into_iter().chain(opened).chain(notes).collect()))
    }

    /// Returns what was done.
    fn merge(&self, session: &SessionId, kind: &MergeKind) -> anyhow::Result<String> {
        let plan =
            |commit| Merge::plan(self.worktree, &self.main(&self.env), &self.own(), commit, kind);
        let collected = self.collect()?;
        // Tried first, so that a conflict leaves the branch as it is.
        let mut merge = plan(&collected)?;
        let Traced { commit, notes } =
            self.trace(collected.clone()).context("cannot add its trace, so nothing was merged")?;
        if commit != collected {
            merge = plan(&commit)?;
        }
        let checkout = self.worktree.main.clone();
        let operation = Operation::Merge { checkout, merge: merge.clone() };
        let intent = Intent::new(session, operation, &self.env);
        self.engine.intents.begin(&intent)?;
        let outcome = merge.carry_out(&self.main(&intent.marked(&self.env)));
        self.engine.intents.end(&intent);
        outcome?;
        let manner = if merge.is_squash() { ", squashed" } else { "" };
        let mut done = vec![format!("merged {} into {}{manner}", merge.branch, merge.target)];
        done.extend(notes);
        done.extend(merge.update_submodules(&self.main(&self.env)));
        Ok(self.report(done))
    }

    fn resolution_prompt(&self, began: &str) -> anyhow::Result<String> {
        self.worktree.require_checkout()?;
        let main = self.main(&self.env);
        let own = self.own();
        let base = self.worktree.review_base(&main, &own, began)?;
        let flagged = changes::list(&own, &base, &[])?.into_iter().filter(|file| file.conflict);
        let unresolved: Vec<String> = flagged.map(|file| file.path).collect();
        self.worktree.resolution_prompt(&main, &own, &unresolved)
    }
}
