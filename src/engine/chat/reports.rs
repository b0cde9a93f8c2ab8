//! What the gateway has last said of each channel. It says so again to each new server.

use std::collections::BTreeMap;

use tokio::sync::watch;

use crate::engine::problems::Problems;

/// `ChatChannel` in `assets/agents.proto` describes these and the fields below.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum ChannelState {
    #[default]
    Connecting,
    Connected,
    Retrying,
    Failed,
}

#[derive(Clone, Default)]
pub struct ChannelReport {
    pub name: String,
    pub state: ChannelState,
    pub bot: String,
    pub problems: Vec<String>,
    pub waiting: u32,
}

#[derive(Clone)]
pub struct Reports {
    latest: watch::Sender<BTreeMap<String, ChannelReport>>,
    problems: Problems,
}

impl Reports {
    pub fn new(problems: Problems) -> Reports {
        Reports { latest: watch::Sender::default(), problems }
    }

    /// Only a failure for good is told in the cockpit, since a laptop is often offline.
    pub fn add(&self, report: ChannelReport) {
        let name = &report.name;
        match (report.state, report.problems.first()) {
            (ChannelState::Failed, Some(cause)) => {
                let message = format!("the chat `{name}` is down: {cause}");
                self.problems.report_ongoing(&problem_key(name), message);
            }
            _ => self.problems.resolve(&problem_key(name)),
        }
        self.latest.send_modify(|all| _ = all.insert(name.clone(), report.clone()));
    }

    pub fn of(&self, name: &str) -> ChannelReport {
        let none = || ChannelReport { name: name.into(), ..ChannelReport::default() };
        self.latest.borrow().get(name).cloned().unwrap_or_else(none)
    }

    pub fn forget(&self, names: &[String]) {
        for name in names {
            self.problems.resolve(&problem_key(name));
        }
        self.latest.send_modify(BTreeMap::clear);
    }

    /// Returns once each of these channels has connected or failed.
    pub async fn settled(&self, names: &[String]) {
        let mut changes = self.latest.subscribe();
        while names.iter().any(|name| self.of(name).state == ChannelState::Connecting) {
            _ = changes.changed().await;
        }
    }
}

fn problem_key(name: &str) -> String {
    format!("chat/channel/{name}")
}
