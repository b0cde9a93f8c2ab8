//! Gives a session's branch the trace that it lacks, with the facts of that session.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::base::Environment;
use crate::engine::Engine;
use crate::engine::store::record::Record;
use crate::engine::teams::{Standing, Team};
use crate::repo::trace_commit::{self, Placement};
use crate::repo::{Beginning, Git, Worktree};
use crate::team::trace::{Author, Branch, TRACES};

/// A branch's last commit once it has its trace.
pub struct Traced {
    pub commit: String,
    /// For the user.
    pub notes: Vec<String>,
}

/// Traces one session's worktree, while its project is locked. Its methods block.
pub struct Tracer<'a> {
    engine: &'a Engine,
    record: &'a Record,
    worktree: &'a Worktree,
    team: Team,
    own: Git,
    /// It is no shell and no plain program, where a person may be typing.
    is_agent: bool,
}

impl<'a> Tracer<'a> {
    /// `None` where the branch is left alone. A sandbox is checked for forged traces, whatever runs
    /// in it.
    pub fn new(
        engine: &'a Engine,
        record: &'a Record,
        root: &Path,
        worktree: &'a Worktree,
        env: &Environment,
    ) -> Option<Tracer<'a>> {
        let catalog = engine.settings.catalog();
        let is_shell = |name: &str| catalog.get(name).is_some_and(|agent| agent.shell);
        let is_agent = record.spec.agent.as_ref().is_some_and(|name| !is_shell(name.as_str()));
        if !(is_agent || worktree.private) || engine.teams.standing(root) != Standing::On {
            return None;
        }
        let own = engine.projects.git(&worktree.dir, env);
        Some(Tracer { engine, record, worktree, team: engine.teams.at(root, env), own, is_agent })
    }

    /// A server that died may have moved the branch, and not yet written the trace's file.
    pub fn finish_last_step(&self) {
        let checkout = self.worktree.require_checkout();
        if let Err(error) = checkout.and_then(|()| trace_commit::finish_advance(&self.own, TRACES))
        {
            // The step that follows names the cause.
            tracing::info!("cannot check a worktree's traces: {error:#}");
        }
    }

    pub fn trace_our_commit(&self, main: &Git) -> Result<Traced> {
        let head = self.own.head()?;
        self.trace(main, &self.own, &head, Placement::after_our_commit(&self.own, &head)?)
    }

    /// All is read and made in the main repository, whose objects a private clone borrows. So a
    /// sandbox can neither hide a forged trace, nor change ours afterwards.
    pub fn trace_collected(&self, main: &Git, head: &str) -> Result<Traced> {
        let traced = self.trace(main, main, head, Placement::AfterLast)?;
        if traced.commit != head {
            let collected = self.worktree.collect(main, &self.own)?;
            ensure!(collected == traced.commit, "the branch has moved meanwhile; try again");
        }
        Ok(traced)
    }

    /// History is read, and the commit is made, in `git`.
    fn trace(&self, main: &Git, git: &Git, head: &str, placement: Placement) -> Result<Traced> {
        let spec = &self.record.spec;
        let began = Beginning { commit: spec.base.clone(), time: spec.created / 1000 };
        let work = self.worktree.own_work(main, &self.own, git, head, &began)?;
        let branch = Branch { git, work: &work, genuine: &self.engine.teams.written_traces()? };
        // Asked of the user's checkout, since the agent can change the rules in its own.
        let is_ignored = self.team.ignores(&format!("{TRACES}/trace.json"));
        let author = (self.is_agent && !is_ignored).then_some(|| self.author());
        let mut scanner = self.team.scanner()?;
        let mut tracing = branch.trace(author, &mut scanner, placement)?;
        if self.is_agent && is_ignored {
            tracing.notes.push(format!("wrote no trace, as git ignores {TRACES}"));
        }
        tracing.notes.extend(scanner.findings.iter().map(|finding| format!("found {finding}")));
        if tracing.edits.is_empty() {
            return Ok(Traced { commit: head.into(), notes: tracing.notes });
        }
        if let Some(identity) = &tracing.identity {
            self.engine.teams.note_written_trace(identity)?;
        }
        let commit = trace_commit::make(git, head, &tracing.edits, placement)?;
        trace_commit::advance(&self.own, head, &commit, TRACES)?;
        Ok(Traced { commit, notes: tracing.notes })
    }

    fn author(&self) -> Author {
        let Record { spec, status } = self.record;
        let captured = self.engine.capture.caught_up(self.record).unwrap_or_else(|error| {
            self.engine.problems.report(format!("a trace names no conversation: {error:#}"));
            None
        });
        let meta = captured.unwrap_or_default();
        let used_model = Some(meta.model).filter(|model| !model.is_empty());
        Author {
            tool: spec.agent.as_ref().map(ToString::to_string).unwrap_or_default(),
            model: used_model.or(spec.model.clone()).unwrap_or_default(),
            conversation: meta.id,
            persona: spec.persona.clone().unwrap_or_default(),
            ticket: spec.ticket.clone().unwrap_or_default(),
            rules: status.rules.clone(),
            session: status.name.clone(),
        }
    }
}
