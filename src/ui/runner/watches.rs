//! Keeps running exactly the streams that the panes on show want.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::AbortHandle;
use tonic::Status;

use super::Reporter;
use super::link::Link;
use crate::api::{self, Client};
use crate::base::tasks;
use crate::ui::ids::{HostId, SessionKey};
use crate::ui::message::{Message, Reply, ScrollbackPage};
use crate::ui::request::Watch;

/// A stream that failed is opened again when it is next asked for, but no sooner than this.
const RETRY_PAUSE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Watches(HashMap<(HostId, Watch), AbortHandle>);

impl Watches {
    pub fn keep_only(
        &mut self,
        wanted: Vec<(HostId, Watch)>,
        links: &HashMap<HostId, Link>,
        reporter: &Reporter,
    ) {
        self.0.retain(|watch, task| {
            let stays = wanted.contains(watch) && !task.is_finished();
            if !stays {
                task.abort();
            }
            stays
        });
        for (host, watch) in wanted {
            let Some(link) = links.get(&host) else { continue };
            self.0.entry((host, watch)).or_insert_with_key(|(host, watch)| {
                let watcher = Watcher {
                    host: host.clone(),
                    client: link.connection.client.clone(),
                    reporter: reporter.clone(),
                };
                tasks::spawn(watcher.run(watch.clone())).abort_handle()
            });
        }
    }
}

struct Watcher {
    host: HostId,
    client: Client,
    reporter: Reporter,
}

impl Watcher {
    fn send(&self, reply: Reply) {
        let host = self.host.clone();
        self.reporter.send(Message::Reply { host, reply: Box::new(reply), doing: None });
    }

    /// A lost link is told in its own way.
    fn warn(&self, what: &str, status: &Status) {
        if !api::is_link_failure(status) {
            let cause = api::explain_failure(status);
            self.reporter.send(Message::Warning(format!("{what}: {cause}")));
        }
    }

    async fn run(mut self, watch: Watch) {
        match watch {
            Watch::Changes(session) => {
                let session = SessionKey::new(&self.host, session);
                if let Err(status) = self.follow_changes(&session).await {
                    self.send(Reply::Changes(session, Err(status.into())));
                }
            }
            Watch::Conversation(conversation) => {
                if let Err(status) = self.follow_conversation(&conversation).await
                    && !api::is_link_failure(&status)
                {
                    self.send(Reply::LastPage { conversation, outcome: Err(status.into()) });
                }
            }
            Watch::Queue { session, hold } => {
                let session = SessionKey::new(&self.host, session);
                if let Err(status) = self.follow_queue(&session, hold.unwrap_or_default()).await
                    && !api::is_link_failure(&status)
                {
                    self.send(Reply::Queue(session, Err(status.into())));
                }
            }
            Watch::Artifacts { root } => {
                if let Err(status) = self.follow_artifacts(&root).await {
                    self.warn("cannot watch the artifacts", &status);
                }
            }
            Watch::Team(dir) => {
                if let Err(status) = self.follow_team(&dir).await
                    && !api::is_link_failure(&status)
                {
                    self.send(Reply::Team(dir, Err(status.into())));
                }
            }
            Watch::Scrollback { session, end } => {
                let session = SessionKey::new(&self.host, session);
                let mut offset = 0;
                if let Err(status) = self.read_scrollback(&session, end, &mut offset).await {
                    self.warn("cannot read all of the scrollback", &status);
                }
                let last = ScrollbackPage { session, end, offset, rows: Vec::new() };
                self.send(Reply::Scrollback(last));
            }
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }

    async fn follow_changes(&mut self, session: &SessionKey) -> Result<(), Status> {
        let request = api::SessionRef::from(session.id.as_str());
        let mut lists = self.client.watch_changes(request).await?.into_inner();
        while let Some(list) = lists.message().await? {
            self.send(Reply::Changes(session.clone(), Ok(list)));
        }
        Ok(())
    }

    async fn follow_conversation(&mut self, conversation: &str) -> Result<(), Status> {
        let request = api::ConversationRef { conversation: conversation.into() };
        let mut pages = self.client.watch_conversation(request).await?.into_inner();
        while let Some(page) = pages.message().await? {
            self.send(Reply::LastPage { conversation: conversation.into(), outcome: Ok(page) });
        }
        Ok(())
    }

    async fn follow_queue(&mut self, session: &SessionKey, hold: String) -> Result<(), Status> {
        let request = api::WatchQueueRequest { session: session.id.to_string(), hold };
        let mut queues = self.client.watch_queue(request).await?.into_inner();
        while let Some(queue) = queues.message().await? {
            self.send(Reply::Queue(session.clone(), Ok(queue)));
        }
        Ok(())
    }

    async fn follow_artifacts(&mut self, root: &str) -> Result<(), Status> {
        let request = api::ArtifactRef { root: root.into(), path: String::new() };
        let mut lists = self.client.watch_artifacts(request).await?.into_inner();
        while let Some(list) = lists.message().await? {
            self.send(Reply::Artifacts { root: root.into(), list });
        }
        Ok(())
    }

    async fn follow_team(&mut self, dir: &str) -> Result<(), Status> {
        let request = api::TeamRef { dir: dir.into(), caller: None };
        let mut teams = self.client.watch_team(request).await?.into_inner();
        while let Some(team) = teams.message().await? {
            self.send(Reply::Team(dir.into(), Ok(team)));
        }
        Ok(())
    }

    /// Counts the rows that it sends in `offset`.
    async fn read_scrollback(
        &mut self,
        session: &SessionKey,
        end: u64,
        offset: &mut usize,
    ) -> Result<(), Status> {
        let request =
            api::ReadRequest { session: session.id.to_string(), history: true, before: Some(end) };
        let mut pages = self.client.read_rows(request).await?.into_inner();
        while let Some(page) = pages.message().await? {
            let rows: Vec<_> =
                page.rows.into_iter().rev().map(|row| Arc::new(row.into())).collect();
            let page = ScrollbackPage { session: session.clone(), end, offset: *offset, rows };
            *offset += page.rows.len();
            self.send(Reply::Scrollback(page));
            // Keys must not wait for a long scrollback.
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}
