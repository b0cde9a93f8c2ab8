//! Ends the processes of an idle agent, and starts them again when its session is wanted.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::lifecycle::NOTICE_LIMIT;
use super::{Call, Caller};
use crate::engine::info::Sleep;
use crate::engine::launch::ClientProcess;
use crate::engine::processes::{self, Program};
use crate::engine::session::{Command, Handle, Wakefulness};
use crate::engine::ssh_agents;
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Error, Result, SessionInfo, State};

/// A hook that runs after a turn looks like a background task, but not for long.
const TRIES: usize = 4;
const PAUSE_FOR_TASK: Duration = Duration::from_millis(500);
/// An agent takes up to several seconds of a core to start, so a prompt for many wakes a few at once.
static WAKES: Semaphore = Semaphore::const_new(2);
const LONGEST_WAKE_TURN: Duration = Duration::from_secs(10);

impl Caller {
    pub async fn sleep_session(&self, session: &str) -> Result<Arc<SessionInfo>> {
        let permit = self.permit(Call::SleepSession)?;
        let handle = permit.session(session)?;
        let engine = self.engine.clone();
        self.carry_out(permit, Some(handle.clone()), async move {
            let mut why = String::new();
            for _ in 0..TRIES {
                let pause = match engine.put_to_sleep(&handle, None).await? {
                    Ok(()) => return handle.current().await,
                    Err(Wakefulness::Refused(refusal)) => {
                        why = refusal.into();
                        break;
                    }
                    Err(Wakefulness::NotYet(left)) => {
                        why = "is being typed to".into();
                        left
                    }
                    Err(Wakefulness::Task(name)) => {
                        why = format!("has a background task, `{name}`");
                        PAUSE_FOR_TASK
                    }
                };
                sleep(pause).await;
            }
            Err(Error::failed(format!("`{}` stays awake: it {why}", handle.info().name)))
        })
        .await
    }

    /// Returns at once.
    pub async fn wake_session(&self, session: &str) -> Result<()> {
        let permit = self.permit(Call::WakeSession)?;
        let handle = permit.session(session)?;
        self.carry_out(permit, Some(handle.clone()), async move {
            handle.tell(Command::Wake);
            Ok(())
        })
        .await
    }
}

/// Carries out what one session's sleep needs, and `sleep.after`. It ends with the session.
pub async fn follow(engine: Arc<Engine>, handle: Handle) -> Result<()> {
    let mut config = engine.config.clone();
    let standing = |info: &SessionInfo| (info.sleep, info.state, info.state_since);
    loop {
        let info = handle.info();
        if matches!(info.sleep, Sleep::Falling | Sleep::Wanted) {
            // Boxed, so that the task of a session that never sleeps stays small.
            Box::pin(engine.see_to_sleep(&handle)).await?;
        }
        let may_sleep = info.sleep == Sleep::Awake && info.state == State::Idle && !info.headless;
        let after = config.borrow_and_update().sleep_after.filter(|_| may_sleep);
        let timer = async { Some(Box::pin(wait_for_rest(&engine, &handle, after?)).await) };
        tokio::select! {
            changed = handle.until(|now| standing(now) != standing(&info)) => changed?,
            Ok(()) = config.changed() => {}
            Some(outcome) = timer => outcome?,
        }
    }
}

/// Returns once the session has begun to fall asleep.
async fn wait_for_rest(engine: &Arc<Engine>, handle: &Handle, after: Duration) -> Result<()> {
    loop {
        let engine = engine.clone();
        let handle = handle.clone();
        let shutdown = engine.shutdown.clone();
        let attempt = async move { engine.put_to_sleep(&handle, Some(after)).await };
        match shutdown.see_through(attempt).await? {
            Ok(()) => return Ok(()),
            Err(Wakefulness::NotYet(left)) => sleep(left).await,
            Err(Wakefulness::Task(_) | Wakefulness::Refused(_)) => sleep(after).await,
        }
    }
}

impl Engine {
    async fn put_to_sleep(
        &self,
        handle: &Handle,
        unused_for: Option<Duration>,
    ) -> Result<Result<(), Wakefulness>> {
        self.shutdown.check()?;
        // The last prompt's delivery may hold it a moment longer than its turn took.
        let Ok(_place) = timeout(PAUSE_FOR_TASK, handle.prompt_lock.lock()).await else {
            let has_queue = handle.info().queue.count > 0;
            let why =
                if has_queue { "has prompts in its queue" } else { "is about to get a prompt" };
            return Ok(Err(Wakefulness::Refused(why)));
        };
        let _lock = handle.operation_lock.lock().await;
        let fallen = handle.ask(|reply| Command::FallAsleep { unused_for, reply }).await?;
        if fallen.is_ok() {
            self.end_sleepers_processes(handle).await?;
            self.flush().await;
        }
        Ok(fallen)
    }

    /// The caller holds the session's operation lock.
    async fn end_sleepers_processes(&self, handle: &Handle) -> Result<()> {
        // So that the next server finishes this, if this one dies now.
        self.keeper.flush().await;
        let spec = handle.record().await?.spec;
        let program = Program { spec, leader: handle.info().pid };
        let catalog = self.settings.catalog();
        on_worker(move || processes::end(&[program], &catalog)).await?;
        let noticed = timeout(NOTICE_LIMIT, handle.until(|info| info.sleep != Sleep::Falling));
        noticed.await.map_err(|_| processes::still_running())?
    }

    /// Finishes a sleep that an earlier server began, and wakes the session if it is wanted. Fails
    /// only if the server leaves, or the session is removed.
    async fn see_to_sleep(&self, handle: &Handle) -> Result<()> {
        let _turn = WAKES.acquire().await;
        {
            let _lock = handle.operation_lock.lock().await;
            self.shutdown.check()?;
            let _operation = self.shutdown.operation();
            let outcome = match handle.current().await?.sleep {
                Sleep::Awake | Sleep::Asleep => return Ok(()),
                Sleep::Falling => self.end_sleepers_processes(handle).await,
                Sleep::Wanted => self.wake(handle).await,
            };
            if let Err(error) = outcome {
                let name = &handle.info().name;
                self.problems.report(format!("`{name}` has stopped, as it cannot wake: {error}"));
                handle.ask(Command::BeginStop).await?;
            }
        }
        let started = handle.until(|info| info.state != State::Starting);
        timeout(LONGEST_WAKE_TURN, started).await.unwrap_or(Ok(()))
    }

    /// It gets the variables that it had, and neither a client's SSH agent nor the server's.
    async fn wake(&self, handle: &Handle) -> Result<()> {
        // A server that died may have left some of them.
        self.end_sleepers_processes(handle).await?;
        let record = handle.record().await?;
        let launcher = self.launcher.clone();
        let prepared = on_worker(move || {
            let mut inputs = launcher.read_inputs(ClientProcess::default())?;
            inputs.origin.env.remove(ssh_agents::VARIABLE);
            Ok(launcher.prepare_restart(record, &inputs)?)
        });
        for warning in self.start_again(handle, prepared.await?).await? {
            self.problems.report(warning);
        }
        Ok(())
    }
}
