//! The other hosts' sessions, as a list for paired devices.
//!
//! While any device looks, a process of ours follows the hosts over SSH, with the environment of
//! whoever started the web gateway. So neither the gateway nor the server talks to another host.

use std::process::Stdio;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::config_watch::LiveConfig;
use super::problems::Problems;
use crate::base::{Environment, tasks};
use crate::platform;

const RETRY_PAUSE: Duration = Duration::from_secs(30);

/// `OtherHost` in `assets/agents.proto` describes the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OtherHost {
    pub name: String,
    pub address: String,
    pub is_unreachable: bool,
    pub sessions: Vec<OtherSession>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OtherSession {
    pub id: String,
    pub name: String,
    pub agent: String,
    pub project: String,
    pub label: String,
    pub needs_you: bool,
    pub reason: String,
    pub state_since: i64,
}

#[derive(Clone, Default)]
pub struct Hub(Arc<Mutex<Weak<Feed>>>);

/// The hosts are followed for as long as one of these is kept.
pub struct Feed {
    pub hosts: watch::Receiver<Vec<OtherHost>>,
    _task: AbortOnDropHandle<()>,
}

impl Hub {
    pub fn feed(
        &self,
        env: Environment,
        config: watch::Receiver<LiveConfig>,
        problems: Problems,
    ) -> Arc<Feed> {
        let mut shared = self.0.lock();
        shared.upgrade().unwrap_or_else(|| {
            let (sender, hosts) = watch::channel(Vec::new());
            let task = tasks::spawn(keep_following(env, config, sender, problems));
            let feed = Arc::new(Feed { hosts, _task: AbortOnDropHandle::new(task) });
            *shared = Arc::downgrade(&feed);
            feed
        })
    }
}

/// Begins anew whenever the config's hosts change.
async fn keep_following(
    env: Environment,
    mut config: watch::Receiver<LiveConfig>,
    list: watch::Sender<Vec<OtherHost>>,
    problems: Problems,
) {
    loop {
        let tables = config.borrow_and_update().hosts.clone();
        let following = async {
            while !tables.is_empty() {
                let Err(error) = follow(&env, &list).await;
                problems.report(format!("the web page cannot list the other hosts: {error:#}"));
                list.send_replace(Vec::new());
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            list.send_replace(Vec::new());
            std::future::pending().await
        };
        tokio::select! {
            () = following => {}
            changed = config.wait_for(|now| now.hosts != tables) => if changed.is_err() { return },
        }
    }
}

/// The process prints the whole list as a line for each change, and ends with its input.
async fn follow(
    env: &Environment,
    list: &watch::Sender<Vec<OtherHost>>,
) -> Result<std::convert::Infallible> {
    let image = platform::own_image_path();
    let mut command = tokio::process::Command::from(env.command(&image.to_string_lossy()));
    command.args(["web", "hosts"]).current_dir("/");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = tasks::on_thread(move || command.spawn()).await??;
    let mut lines = BufReader::new(child.stdout.take().context("it has no output")?).lines();
    loop {
        let line = lines.next_line().await?.context("its process has ended")?;
        list.send_replace(serde_json::from_str(&line)?);
    }
}
