//! Follows a turn's program to its end, and then keeps and tells its outcome. Whatever goes wrong
//! on the way, the turn ends, with that as its cause.

use std::time::Duration;

use super::archive::Archive;
use super::log::TurnLog;
use super::{Listener, TurnEnd, Turns};
use crate::agent::headless;
use crate::base::clock;
use crate::engine::Result;
use crate::engine::driver::TurnProcess;
use crate::engine::keeper_link::Holding;
use crate::engine::processes::{self, Program};
use crate::engine::session::{Command, Handle};
use crate::engine::store::record::{Record, Turn};
use crate::engine::worker::on_worker;

pub struct Follower {
    turns: Turns,
    handle: Handle,
    /// As it was before the turn.
    record: Record,
    turn: Turn,
    listener: Option<Listener>,
    pub log: TurnLog,
    /// How many activities have been passed on.
    told: usize,
    pub missing_credentials: Vec<String>,
}

impl Follower {
    pub fn new(
        turns: Turns,
        handle: Handle,
        record: Record,
        turn: Turn,
        listener: Option<Listener>,
    ) -> Follower {
        let is_resumed = record.status.conversation.used;
        let log = TurnLog::new(turn.conversation.clone(), is_resumed, turn.budget);
        let missing_credentials = Vec::new();
        Follower { turns, handle, record, turn, listener, log, told: 0, missing_credentials }
    }

    pub async fn follow(mut self) -> Result<()> {
        if !self.log.must_be_ended()
            && let Err(error) = self.read_to_the_end().await
        {
            self.log.cut_short(error.to_string());
            if let Err(error) = self.end_program().await {
                self.turns.problems.report(error.to_string());
            }
        }
        self.conclude().await
    }

    /// What the agent's file says of its turns.
    fn with_spec<T>(&self, read: impl FnOnce(&headless::Spec) -> T) -> Option<T> {
        let catalog = self.turns.launcher.settings.catalog();
        let agent = catalog.get(self.record.spec.agent.as_ref()?.as_str())?;
        agent.headless.as_ref().map(read)
    }

    async fn read_to_the_end(&mut self) -> Result<()> {
        let format = self.with_spec(|spec| spec.format).unwrap_or_default();
        let keeper = self.turns.launcher.keeper.clone();
        let folder = self.turns.folder(&self.record.spec);
        let id = self.handle.id.clone();
        let mut watch = self.turns.files.watch();
        let (mut process, mut watch) = on_worker(move || {
            watch.set([folder.path().into()].into());
            Ok((TurnProcess::follow(&keeper, &id, &folder, format)?, watch))
        })
        .await?;

        let mut has_ended = false;
        loop {
            let mut log = std::mem::take(&mut self.log);
            let (returned, log, outcome) = on_worker(move || {
                let outcome = process.read(has_ended).map(|events| log.add_all(events));
                Ok((process, log, outcome))
            })
            .await?;
            process = returned;
            self.log = log;
            outcome?;
            if has_ended {
                return Ok(());
            }
            self.tell_news(self.log.activities.len(), self.pid());
            self.handle.tell(Command::ShowDialog(self.log.dialog.clone()));
            if !self.log.must_be_ended() {
                tokio::select! {
                    biased;
                    () = process.ended() => has_ended = true,
                    () = tokio::time::sleep(self.time_left()) => self.log.time_out(),
                    () = watch.changed() => {}
                }
            }
            if !has_ended && self.log.must_be_ended() {
                self.end_program().await?;
                has_ended = true;
            }
        }
    }

    fn pid(&self) -> Option<u32> {
        TurnProcess::pid(&self.turns.launcher.keeper, &self.handle.id)
    }

    fn time_left(&self) -> Duration {
        let Some(deadline) = self.turn.deadline else { return Duration::MAX };
        Duration::from_millis(deadline.saturating_sub(clock::now()).max(0).unsigned_abs())
    }

    async fn end_program(&self) -> Result<()> {
        let folder = self.turns.folder(&self.record.spec);
        on_worker(move || {
            folder.cancel();
            Ok(())
        })
        .await?;
        let program = Program { spec: self.record.spec.clone(), leader: self.pid() };
        let catalog = self.turns.launcher.settings.catalog();
        on_worker(move || processes::end(&[program], &catalog)).await
    }

    /// Passes on the activities before `end` that have not been yet.
    fn tell_news(&mut self, end: usize, pid: Option<u32>) {
        let first = std::mem::replace(&mut self.told, end).min(end);
        let activities = self.log.activities[first..end].to_vec();
        if let Some(listener) = &self.listener {
            for activity in &activities {
                _ = listener.send(Ok(activity.clone()));
            }
        }
        self.handle.tell(Command::ShowActivities { first, activities, pid });
    }

    async fn conclude(mut self) -> Result<()> {
        self.log.was_stopped = self.handle.record().await?.status.lifecycle.is_stopping();
        let mut this = on_worker(move || Ok(self.finish_and_keep())).await?;
        let last = this.log.activities.len() - 1;
        this.tell_news(last, None);
        let Follower { turns, handle, log, listener, .. } = this;
        let activities = log.activities[last..].to_vec();
        handle.tell(Command::ShowActivities { first: last, activities, pid: None });
        let end = TurnEnd {
            conversation: log.conversation_to_keep(),
            total_tokens: log.total_tokens,
            failure: log.error().map(String::from),
            is_awaited: listener.as_ref().is_some_and(|listener| !listener.is_closed()),
        };
        handle.ask(|reply| Command::EndTurn(end, reply)).await?;
        turns.launcher.keeper.release(&Holding::Turn.key(&handle.id));
        turns.launcher.keeper.flush().await;
        turns.writer.flush().await;
        // Only now, so that whoever has heard the outcome finds the session at rest.
        if let Some(listener) = listener {
            _ = listener.send(Ok(log.activities[last].clone()));
        }
        Ok(())
    }

    /// Blocks.
    fn finish_and_keep(mut self) -> Follower {
        self.count_tokens_from_transcript();
        let folder = self.turns.folder(&self.record.spec);
        let exit = self.turns.launcher.keeper.exit_of(&Holding::Turn.key(&self.handle.id));
        let hint = match &self.missing_credentials[..] {
            [] => String::new(),
            names => {
                format!(" (it ran without {}, which your environment lacks)", names.join(", "))
            }
        };
        self.log.finish(exit, &folder.errors(), &hint);
        let is_replayed = self.with_spec(headless::Spec::is_replayed).unwrap_or(false);
        if let Err(error) = Archive(folder).keep(&self.turn.id, &self.log, is_replayed) {
            let name = &self.record.status.name;
            let loss = format!("the outcome of a turn of `{name}` was not stored: {error:#}");
            self.turns.problems.report_loss(loss);
        }
        self
    }

    /// Some agents count a turn's tokens only in their transcript, or only as a running total.
    fn count_tokens_from_transcript(&mut self) {
        let mut record = self.record.clone();
        record.status.conversation.switch_to(&self.log.conversation);
        let captured = self.turns.capture.session_or_report(&record, &mut Vec::new());
        if self.log.tokens() > 0 {
            return;
        }
        let (input_before, output_before) = self.record.status.conversation.total;
        let (input_now, output_now) = self.log.total_tokens;
        let since_last_total =
            (input_now.saturating_sub(input_before), output_now.saturating_sub(output_before));
        let (input, output) = captured.map_or(since_last_total, |meta| meta.last_turn);
        self.log.count_tokens(input, output);
    }
}
