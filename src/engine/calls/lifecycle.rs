//! Renaming, stopping, restarting and removing sessions, and letting one reach a host.

use std::sync::Arc;
use std::time::Duration;

use super::{Call, Caller, Permit, Started};
use crate::agent::ConversationRef;
use crate::base::tasks;
use crate::config::Protection;
use crate::engine::launch::{ClientProcess, Origin, Prepared, with_update};
use crate::engine::processes::{self, Program};
use crate::engine::prompts::{self, PromptKind, QueuedPrompt};
use crate::engine::session::{Command, Handle};
use crate::engine::store::intents::{Intent, Operation};
use crate::engine::store::record::{Record, Spec};
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Error, Result, SessionInfo, State};

/// After its processes have gone, a session may take this long to notice.
pub(super) const NOTICE_LIMIT: Duration = Duration::from_secs(20);
/// The id of the queued prompt that tells of changed team files.
const TEAM_UPDATE: &str = "team";

pub struct RestartRequest {
    pub client: ClientProcess,
    /// Begin a new conversation.
    pub fresh: bool,
    /// Open a headless session in its agent's own interface.
    pub interactive: bool,
}

#[derive(Clone, Copy)]
pub struct RemoveRequest {
    /// Stop it first if it runs.
    pub force: bool,
    /// Delete its worktree even if that has unmerged work.
    pub discard: bool,
}

impl Caller {
    /// Runs an operation on one session, while no other does.
    async fn operate<T: Send + 'static, F: Future<Output = Result<T>> + Send>(
        &self,
        permit: Permit,
        session: &str,
        operation: impl FnOnce(Arc<Engine>, Handle) -> F + Send + 'static,
    ) -> Result<T> {
        let handle = permit.session(session)?;
        let engine = self.engine.clone();
        let subject = Some(handle.clone());
        let exclusive = async move {
            let _lock = handle.operation_lock.clone().lock_owned().await;
            let outcome = operation(engine.clone(), handle).await;
            engine.flush().await;
            outcome
        };
        self.carry_out(permit, subject, exclusive).await
    }

    pub async fn rename_session(&self, session: &str, name: String) -> Result<Arc<SessionInfo>> {
        let permit = self.permit(Call::RenameSession)?;
        let handle = permit.session(session)?;
        let engine = self.engine.clone();
        self.carry_out(permit, Some(handle.clone()), async move {
            let naming = engine.registry.lock_naming().await;
            if handle.info().name != name {
                engine.registry.check_name(&name)?;
            }
            handle.tell(Command::Rename(name));
            let renamed = handle.current().await;
            drop(naming);
            engine.flush().await;
            renamed
        })
        .await
    }

    pub async fn allow_host(&self, session: &str, host: String) -> Result<Arc<SessionInfo>> {
        let permit = self.permit(Call::AllowHost)?;
        let handle = permit.session(session)?;
        self.carry_out(permit, Some(handle.clone()), async move {
            handle.ask(|reply| Command::AllowHost(host, reply)).await??;
            Ok(handle.info())
        })
        .await
    }

    /// With `after_turn`, it first waits until the session is not working.
    pub async fn stop_session(&self, session: &str, after_turn: bool) -> Result<Arc<SessionInfo>> {
        let permit = self.permit(Call::StopSession)?;
        let handle = permit.session(session)?;
        if after_turn {
            let at_rest = handle.until(|session| session.state != State::Working);
            tokio::select! {
                outcome = self.engine.shutdown.wait(None, at_rest) => outcome?,
                error = self.principal.lost_access() => return Err(error),
            }
        }
        let stopped = self.operate(permit.clone(), handle.id.as_str(), async |engine, handle| {
            engine.stop_session(&handle).await?;
            handle.current().await
        });
        Ok(permit.shown(stopped.await.map_err(|error| permit.told(error))?))
    }

    pub async fn restart_session(&self, session: &str, request: RestartRequest) -> Result<Started> {
        let permit = self.permit(Call::RestartSession)?;
        let request = RestartRequest { client: self.client(request.client)?, ..request };
        let restarted = self.operate(permit.clone(), session, async |engine, handle| {
            handle.tell(Command::FollowFolder);
            let record = handle.record().await?;
            let warnings = if record.status.lifecycle.is_headless() && !request.interactive {
                engine.restart_headless(&handle, record, request.fresh).await?;
                Vec::new()
            } else {
                engine.restart_on_pty(&handle, record, request).await?
            };
            Ok(Started::new(handle.current().await?, warnings))
        });
        let Started { session, mut warnings } =
            restarted.await.map_err(|error| permit.told(error))?;
        // They name the user's folders and variables.
        warnings.retain(|_| !permit.is_for_guest());
        Ok(Started { session: permit.shown(session), warnings })
    }

    pub async fn remove_session(&self, session: &str, request: RemoveRequest) -> Result<()> {
        let permit = self.permit(Call::RemoveSession)?;
        self.operate(permit, session, async move |engine, handle| {
            engine.shutdown.check()?;
            let info = handle.current().await?;
            let is_between_turns = info.headless && info.state == State::Idle;
            if !info.state.has_ended() && !is_between_turns && !request.force {
                return Err(Error::StillRunning(info.name.clone()));
            }
            let _project_lock = match info.has_worktree {
                true => Some(engine.projects.lock(&info.project.root).await),
                false => None,
            };
            let record = handle.record().await?;
            engine.check_has_no_guest(&record).await?;
            // Before the stop, so that a refusal leaves it running, and after, for what it wrote
            // last.
            engine.check_nothing_is_lost(&record, request).await?;
            engine.stop_session(&handle).await?;
            engine.check_nothing_is_lost(&record, request).await?;
            engine.remove_stopped(&handle, record).await
        })
        .await
    }
}

impl Engine {
    pub(super) async fn stop_session(&self, handle: &Handle) -> Result<()> {
        self.stop_sessions(std::slice::from_ref(handle)).await
    }

    /// One that is removed meanwhile counts as stopped.
    pub(super) async fn stop_sessions(&self, sessions: &[Handle]) -> Result<()> {
        let mut programs = Vec::new();
        for handle in sessions {
            if let (Ok(()), Ok(record)) =
                (handle.ask(Command::BeginStop).await, handle.record().await)
            {
                programs.push(Program { spec: record.spec, leader: handle.info().pid });
            }
        }
        // So that the next server finishes the stop, if this one dies now.
        self.keeper.flush().await;
        let catalog = self.settings.catalog();
        on_worker(move || processes::end(&programs, &catalog)).await?;
        for handle in sessions {
            let has_ended = handle.until(|session| session.state.has_ended());
            if tokio::time::timeout(NOTICE_LIMIT, has_ended).await.is_err() {
                return Err(processes::still_running());
            }
        }
        Ok(())
    }

    /// Goes on with the stops that an earlier server began.
    pub(in crate::engine) fn finish_stops(self: &Arc<Self>, sessions: Vec<Handle>) {
        if sessions.is_empty() {
            return;
        }
        let engine = self.clone();
        let operation = self.shutdown.operation();
        let lock = |handle: &Handle| handle.operation_lock.clone().try_lock_owned();
        let locks: Vec<_> = sessions.iter().map(lock).collect();
        tasks::spawn(async move {
            let _held = (operation, locks);
            if let Err(error) = engine.stop_sessions(&sessions).await {
                engine.problems.report(format!("a stop could not be finished: {error}"));
            }
        });
    }

    pub(super) async fn restart_headless(
        self: &Arc<Self>,
        handle: &Handle,
        record: Record,
        fresh: bool,
    ) -> Result<()> {
        let settings = self.settings.clone();

        let scrollback =
            on_worker(move || Ok(settings.config_for(Protection::Launch)?.scrollback)).await?;
        self.stop_session(handle).await?;
        if fresh {
            let turns = self.turns.clone();
            on_worker(move || Ok(turns.forget_exchanges(&record.spec)?)).await?;
        }
        handle.ask(|reply| Command::AwaitTurns { scrollback, fresh, reply }).await
    }

    /// Returns warnings.
    pub(super) async fn restart_on_pty(
        &self,
        handle: &Handle,
        mut record: Record,
        request: RestartRequest,
    ) -> Result<Vec<String>> {
        if request.fresh {
            record.status.conversation = ConversationRef::default();
        }
        // Prepared first, so that a session that could not start again is not stopped.
        let launcher = self.launcher.clone();
        let prepared = on_worker(move || {
            let inputs = match record.spec.transient {
                true => launcher.read_inputs_leniently(request.client),
                false => launcher.read_inputs(request.client)?,
            };
            Ok(launcher.prepare_restart(record, &inputs)?)
        })
        .await?;
        self.shutdown.check()?;
        self.stop_session(handle).await?;
        self.start_again(handle, prepared).await
    }

    /// For a session that has no process. Returns warnings.
    pub(super) async fn start_again(
        &self,
        handle: &Handle,
        mut prepared: Prepared,
    ) -> Result<Vec<String>> {
        handle.ask(|reply| Command::Start(prepared.launch.into(), reply)).await??;

        if let Err(error) = self.queue_team_update(handle, prepared.team_update).await {
            prepared
                .warnings
                .push(format!("it was not told what is new in the team files: {error}"));
        }
        let credentials = prepared.credentials;
        credentials.hand_to_keeper(&self.keeper, &handle.id);
        if !credentials.missing.is_empty() {
            prepared.warnings.push(format!(
                "`{}` restarts without {}: credentials are not stored, and your environment lacks \
                 them",
                handle.info().name,
                credentials.missing.join(", ")
            ));
        }
        Ok(prepared.warnings)
    }

    /// It goes before the user's prompts, and takes the place of an earlier one that still waits.
    async fn queue_team_update(&self, handle: &Handle, update: Option<String>) -> Result<()> {
        let Some(update) = update else { return Ok(()) };
        let text = prompts::clean(&with_update(&update, None))?;
        let turns = handle.info().turns;
        let prompt =
            QueuedPrompt { id: TEAM_UPDATE.into(), ..QueuedPrompt::new(text, PromptKind::First) };
        self.queues.of(handle)?.change(|queue| queue.put_first(prompt, turns)).await
    }

    async fn check_has_no_guest(&self, Record { spec, status }: &Record) -> Result<()> {
        let Some(worktree) = &spec.worktree else { return Ok(()) };
        for other in self.registry.all().into_iter().filter(|other| other.id != spec.id) {
            let info = other.info();
            let is_made_from_it = |record: Record| {
                record.spec.worktree.is_some_and(|its| its.main.starts_with(&worktree.dir))
            };
            let relation = if info.dir.starts_with(&worktree.dir) {
                "works in"
            } else if info.has_worktree && other.record().await.is_ok_and(is_made_from_it) {
                "has a worktree that was made from"
            } else {
                continue;
            };
            return Err(Error::failed(format!(
                "`{}` {relation} the worktree of `{}`; remove that first",
                info.name, status.name
            )));
        }
        Ok(())
    }

    async fn check_nothing_is_lost(&self, record: &Record, request: RemoveRequest) -> Result<()> {
        if request.discard || record.spec.worktree.is_none() {
            return Ok(());
        }
        let launcher = self.launcher.clone();
        let record = record.clone();
        on_worker(move || launcher.check_nothing_is_lost(&record)).await
    }

    /// Stops and removes a session whose work nobody wants. The caller holds its operation lock.
    pub(super) async fn discard(self: &Arc<Self>, handle: &Handle, record: Record) -> Result<()> {
        let _project_lock = self.projects.lock(&handle.info().project.root).await;
        self.stop_session(handle).await?;
        self.remove_stopped(handle, record).await
    }

    async fn remove_stopped(self: &Arc<Self>, handle: &Handle, record: Record) -> Result<()> {
        let intent = Intent::new(&handle.id, Operation::RemoveSession, &Default::default());
        let engine = self.clone();
        let begun = intent.clone();
        let spec = record.spec.clone();
        on_worker(move || {
            // A sandbox's transcripts go with its home.
            engine.capture.session_or_report(&record, &mut Vec::new());
            // Removing sessions is how the user makes room on a full disk, so it goes on anyway.
            if let Err(error) = engine.intents.begin(&begun) {
                tracing::warn!("a removal is not on record: {error:#}");
            }
            Ok(())
        })
        .await?;
        let outcome = self.delete_session(handle, spec).await;
        let intents = self.intents.clone();
        on_worker(move || {
            intents.end(&intent);
            outcome
        })
        .await
    }

    /// The steps of a removal that cannot be undone.
    pub(super) async fn delete_session(&self, handle: &Handle, spec: Spec) -> Result<()> {
        let launcher = self.launcher.clone();
        let had_sandbox = spec.sandbox.is_some();
        on_worker(move || Ok(launcher.remove_workspace(&spec)?)).await?;
        // An editor's session may have removed itself meanwhile.
        _ = handle.ask(Command::Delete).await;
        self.unlist(handle).await;
        self.flush().await;
        if had_sandbox {
            let teams = self.teams.clone();
            let env = Origin::of_server(&self.settings.catalog()).env;
            _ = tasks::on_thread(move || teams.lift_guards(&env)).await;
        }
        Ok(())
    }
}
