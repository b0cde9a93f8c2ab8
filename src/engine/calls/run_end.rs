//! Sees a run through: its one turn, its verdict, its record, and the removal of its session.
//!
//! Its session's record holds all that this needs, so the next server can go on with it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;

use super::prompting::turn_request;
use super::{AskRequest, Call, Caller, Identity};
use crate::base::text::counted;
use crate::base::{clock, tasks};
use crate::conversation::Meta;
use crate::conversation::judge::Trial;
use crate::engine::launch::{ClientProcess, Origin};
use crate::engine::session::Handle;
use crate::engine::store::record::{Commits, Record, RunSpec, Spec};
use crate::engine::worker::on_worker;
use crate::engine::{Activity, ActivityKind, Engine, Error, Result, store};
use crate::repo::proposal::Proposal;
use crate::repo::{Worktree, changes, patch};
use crate::team::commit::is_record;
use crate::team::runs::{self, Finding, Records, Report, Run, Task};

const NO_REPORT: &str = "the agent ended without calling `report_findings`";

pub struct RunOutcome {
    pub run: Run,
    pub warnings: Vec<String>,
    /// An ACP agent was denied a permission. For other agents that is only a warning.
    pub was_denied: bool,
}

impl RunOutcome {
    pub(super) fn new(run: Run, warnings: Vec<String>) -> RunOutcome {
        RunOutcome { run, warnings, was_denied: false }
    }
}

/// How a run's turn went.
#[derive(Default)]
struct Turn {
    error: Option<String>,
    tokens: u64,
    has_denial: bool,
    warnings: Vec<String>,
}

impl Turn {
    fn note(&mut self, activity: Activity) {
        self.tokens = self.tokens.max(activity.input_tokens + activity.output_tokens);
        self.has_denial |= activity.kind() == ActivityKind::Denied;
        match activity.kind() {
            ActivityKind::Completion => self.error = None,
            ActivityKind::Error if activity.timed_out => self.error = Some("it timed out".into()),
            ActivityKind::Error => self.error = Some(format!("its turn failed: {}", activity.text)),
            ActivityKind::Denied => self.warnings.push(format!(
                "denied, since nobody could approve it: {}: {}",
                activity.tool, activity.text
            )),
            _ => self.warnings.extend(activity.warnings),
        }
    }
}

impl Engine {
    pub(super) fn report_file(&self, spec: &Spec) -> PathBuf {
        self.session_dir(&spec.id).join("report.json")
    }

    /// Goes on with a run that an earlier server began, in case its client has gone.
    pub(in crate::engine) fn resume_run(self: &Arc<Self>, handle: Handle) {
        let engine = self.clone();
        tasks::spawn(async move {
            let caller = engine.caller(Identity::User).await?;
            caller.conduct(handle, ClientProcess::default()).await
        });
    }
}

impl Caller {
    /// Two may do this at once, and get the same run.
    pub(super) async fn conduct(
        &self,
        handle: Handle,
        client: ClientProcess,
    ) -> Result<RunOutcome> {
        let mut record = handle.record().await?;
        let mut turn = Turn { error: Some("its turn had no outcome".into()), ..Turn::default() };
        match self.take_turn(&handle, &record.spec, client, &mut turn).await {
            Err(Error::Leaving) => return Err(Error::Leaving),
            Err(Error::TimedOut) => turn.error = Some("it timed out".into()),
            Err(error) => turn.error = Some(error.to_string()),
            Ok(()) => {}
        }
        self.engine.shutdown.check_or_wait(None).await?;
        let engine = self.engine.clone();
        let concluding = async move {
            let _lock = handle.operation_lock.lock().await;
            record = handle.record().await.unwrap_or(record);
            let checks = record.spec.run.as_ref().and_then(|run| run.checks.as_ref());
            let checked = match checks.and_then(|id| engine.registry.get(id)) {
                Some(other) => other.record().await.ok(),
                None => None,
            };
            let ending = Ending { engine: engine.clone(), record: record.clone(), checked };
            let catalog = engine.settings.catalog();
            let agent = record.spec.agent.as_ref().and_then(|name| catalog.get(name.as_str()));
            let was_denied = turn.has_denial && agent.is_some_and(|agent| agent.speaks_acp());
            let mut outcome = on_worker(move || Ok(ending.conclude(turn)?)).await?;
            outcome.was_denied = was_denied;
            if engine.registry.get(&handle.id).is_some()
                && let Err(error) = engine.discard(&handle, record).await
            {
                outcome.warnings.push(format!("the run's session stays: {error}"));
            }
            Ok(outcome)
        };
        self.engine.shutdown.see_through(concluding).await
    }

    async fn take_turn(
        &self,
        handle: &Handle,
        spec: &Spec,
        client: ClientProcess,
        turn: &mut Turn,
    ) -> Result<()> {
        let run = spec.run.clone().unwrap_or_default();
        let worktree = self.engine.worktree_around(spec).await;
        let engine = self.engine.clone();
        let spec = spec.clone();
        let (text, left_out) = on_worker(move || Ok(prompt(&engine, &spec, worktree)?)).await?;
        turn.warnings.extend((left_out > 0).then(|| {
            format!(
                "the prompt only names {} whose changes are binary or too long",
                counted(left_out, "file")
            )
        }));
        let left = Duration::from_millis((run.deadline - clock::now()).max(0) as u64);
        let ask =
            AskRequest { text, turn_id: Some(run.id.into()), limit: Some(left), max_tokens: None };
        let request = turn_request(&ask, client)?;
        let mut activities =
            self.queue_turn(self.permit(Call::Ask)?, handle.clone(), request, None);
        while let Some(activity) = activities.recv().await {
            turn.note(activity?);
        }
        Ok(())
    }
}

/// Also returns for how many files it has no room. `worktree` is the one that it works in. Blocks.
fn prompt(
    engine: &Engine,
    spec: &Spec,
    worktree: Option<Worktree>,
) -> anyhow::Result<(String, usize)> {
    let run = spec.run.as_ref().context("it is no run")?;
    let mut patches = Vec::new();
    // Only the main checkout has records that are no part of the work.
    let has_records = worktree.is_none();
    if let (Some(Commits { base, head }), Some(worktree)) = (run.proposal.clone(), &worktree) {
        patches =
            Proposal { base, head }.patches(&engine.projects.git(&worktree.main, &spec.env))?;
    } else if let Some(checkout) = engine.projects.checkout(spec, worktree, &spec.env)? {
        let base = checkout.review_base()?;
        let changed = changes::list(&checkout.git, &base, &[])?.into_iter();
        let changed = changed.filter(|change| !(has_records && is_record(&change.path)));
        for (index, change) in changed.enumerate() {
            let whole =
                (index < changes::MAX_FILES).then(|| patch::whole(&checkout.git, &base, &change));
            let whole = whole.and_then(Result::ok).map(|it| String::from_utf8_lossy(&it).into());
            patches.push((change.path, whole));
        }
    }
    let catalog = engine.settings.catalog();
    let agent = catalog.require(spec.agent.as_ref().map_or("", |name| name.as_str()))?;
    let task = Task { text: &run.text, ticket: spec.ticket.as_deref(), changes: &patches };
    Ok(runs::prompt(&task, agent.context_limit()))
}

/// A run whose turn is over. Its methods block.
struct Ending {
    engine: Arc<Engine>,
    record: Record,
    /// Of the session whose work it checks, if that is still listed.
    checked: Option<Record>,
}

impl Ending {
    fn conclude(
        &self,
        Turn { error, tokens, mut warnings, .. }: Turn,
    ) -> anyhow::Result<RunOutcome> {
        let Ending { engine, record: Record { spec, .. }, .. } = self;
        let wanted = spec.run.as_ref().context("it is no run")?;
        let root = engine.launcher.team_root(spec);
        // While its session is listed, a file of that name could be its agent's.
        if engine.registry.get(&spec.id).is_none()
            && let Ok(Some(run)) = Records::open(&root).and_then(|all| all.find(&wanted.id))
        {
            return Ok(RunOutcome::new(run, Vec::new()));
        }
        let report = store::read::<Report>(&engine.report_file(spec)).ok();
        let error = error.or(report.is_none().then(|| NO_REPORT.into()));
        let Report { summary, findings, refusal } = report.unwrap_or_default();
        let error = error.or(refusal.map(|cause| format!("its last report was refused: {cause}")));
        let mut run = Run {
            summary,
            findings,
            tokens,
            error: error.unwrap_or_default(),
            ..self.facts(wanted)
        };
        let judged =
            self.add_judges_findings(wanted, &mut run, &mut warnings).unwrap_or_else(|error| {
                run.error = format!("its claims could not be checked: {error:#}");
                Vec::new()
            });

        let env = Origin::of_server(&engine.settings.catalog()).env;
        match engine.teams.secrets_policy(Some(&root), &env) {
            Ok(policy) => {
                let policy = policy.at_least(&wanted.secrets);
                let mut scanner = engine.teams.scanner_with(&policy, Some(&root));
                warnings = run.conclude(warnings, &mut scanner);
            }
            Err(doubt) => {
                warnings.clear();
                run.withhold(format!("{doubt:#}"));
            }
        }
        if let Err(error) = run.write(&root) {
            run.err(format!("it could not be recorded: {error:#}"));
            return Ok(RunOutcome::new(run, warnings));
        }
        engine.teams.at(&root, &env).tell_watchers();
        let note = || {
            let mut store = engine.capture.store()?;
            judged.iter().try_for_each(|id| store.note_run(id, &run.id))
        };
        warnings.extend(note().err().map(|error| format!("no capture names the run: {error:#}")));
        Ok(RunOutcome::new(run, warnings))
    }

    fn facts(&self, wanted: &RunSpec) -> Run {
        let Record { spec, status } = &self.record;
        let git = self.engine.projects.git(&spec.dir, &spec.env);
        let Commits { base, head } = wanted.proposal.clone().unwrap_or_else(|| Commits {
            base: spec.base.clone(),
            head: git.head().unwrap_or_default(),
        });
        Run {
            id: wanted.id.clone(),
            fail_on: wanted.fail_on,
            persona: spec.persona.clone().unwrap_or_default(),
            ticket: spec.ticket.clone().unwrap_or_default(),
            agent: spec.agent.as_ref().map(ToString::to_string).unwrap_or_default(),
            model: spec.model.clone().unwrap_or_default(),
            base,
            head,
            rules_version: status.rules.clone(),
            by: wanted.by.clone(),
            started: spec.created,
            ended: clock::now(),
            ..Run::default()
        }
    }

    /// Returns the ids of the conversations that were judged.
    fn add_judges_findings(
        &self,
        wanted: &RunSpec,
        run: &mut Run,
        warnings: &mut Vec<String>,
    ) -> anyhow::Result<Vec<String>> {
        let capture = &self.engine.capture;
        let own = capture.caught_up(&self.record)?;
        let is_checked =
            |meta: &Meta| wanted.checks.as_ref().is_some_and(|id| meta.session == id.as_str());
        let checked = match &self.checked {
            Some(record) => capture.caught_up(record)?,
            None if wanted.checks.is_some() => capture.store()?.search("", 1, is_checked)?.pop(),
            None => None,
        };
        match &own {
            Some(meta) => {
                run.conversation.clone_from(&meta.id);
                run.model = Some(meta.model.clone())
                    .filter(|it| !it.is_empty())
                    .unwrap_or(run.model.clone());
            }
            None if run.error.is_empty() => {
                warnings
                    .push("its conversation is not captured, so the judge has not read it".into());
            }
            None => {}
        }
        run.checked = checked.as_ref().map(|meta| meta.id.clone()).unwrap_or_default();
        let mut judged = Vec::new();
        for (meta, whose) in [(checked, "The ticket's agent"), (own, "The run's agent")] {
            let Some(meta) = meta else { continue };
            judged.push(meta.id.clone());
            let standing = Trial::of(&capture.store()?.load(meta)?.messages).standing();
            run.findings.extend(standing.into_iter().map(|found| Finding::of_judge(found, whose)));
        }
        Ok(judged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_sample_of_a_report_opens() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/under-way-v1/report.json");
        let Report { summary, findings, refusal } = store::read(path.as_ref()).unwrap();
        assert_eq!(summary, "One problem.");
        assert_eq!((findings[0].path.as_str(), findings[0].line), ("cart.rs", Some(7)));
        assert_eq!(refusal.as_deref(), Some("a finding has no severity"));
    }
}
