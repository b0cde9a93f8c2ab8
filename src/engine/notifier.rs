//! Reads the event log for sessions that need the user. It tells attached clients, and runs the
//! user's own notification command with or without one.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::io::AsyncWriteExt;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use super::events::{Event, EventKind};
use super::info::SessionInfo;
use super::problems::Problems;
use super::settings::Settings;
use super::signals::{Signal, Signals};
use super::worker::on_worker;
use crate::base::files::expand_home;
use crate::base::tasks;

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// Gives the JSON that the command reads. That is a client's format, so the server supplies it.
pub type SessionJson = fn(&SessionInfo) -> String;

#[derive(Clone)]
pub struct Notifier {
    pub settings: Settings,
    pub signals: Signals,
    pub problems: Problems,
    pub session_json: SessionJson,
}

impl Notifier {
    pub async fn follow(self, mut events: Receiver<Arc<Event>>) {
        loop {
            match events.recv().await {
                Ok(event) if event.entry.kind == EventKind::Attention => self.notify(&event),
                Ok(_) => {}
                Err(RecvError::Lagged(missed)) => tracing::warn!(missed, "notifications lag"),
                Err(RecvError::Closed) => return,
            }
        }
    }

    fn notify(&self, event: &Event) {
        let Some(session) = &event.session else { return };
        self.signals.send(None, Signal::Attention(session.id.clone(), event.message.clone()));
        tasks::spawn(self.clone().run_command((self.session_json)(session)));
    }

    async fn run_command(self, json: String) {
        let settings = self.settings.clone();
        let command = on_worker(move || Ok(settings.config().notify.command)).await;
        if let Ok([program, args @ ..]) = command.as_deref()
            && let Err(error) = run(program, args, json).await
        {
            self.problems.report(format!("notify.command `{program}` failed: {error:#}"));
        }
    }
}

async fn run(program: &str, args: &[String], json: String) -> Result<()> {
    let program = expand_home(program, &std::env::home_dir().unwrap_or_default());
    let mut command = tokio::process::Command::new(program);
    command.args(args).stdin(Stdio::piped()).kill_on_drop(true);
    let mut child = tasks::on_thread(move || command.spawn()).await??;
    let finish = async {
        if let Some(mut stdin) = child.stdin.take() {
            // The command is free not to read its input.
            _ = stdin.write_all(format!("{json}\n").as_bytes()).await;
        }
        child.wait().await
    };
    let finished = tokio::time::timeout(TIME_LIMIT, finish).await;
    let status =
        finished.with_context(|| format!("it took over {} seconds", TIME_LIMIT.as_secs()))??;
    ensure!(status.success(), "{status}");
    Ok(())
}
