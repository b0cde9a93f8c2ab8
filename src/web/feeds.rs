//! A client's subscriptions. Each but a screen is a stream from the server, passed on by a task.

use std::collections::HashMap;

use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;
use tonic::Streaming;

use super::activity::Follower;
use super::connection::Peer;
use super::protocol::{Code, Failure, Topic};
use super::sessions::Attachment;
use crate::api;
use crate::api::json::or_null;
use crate::base::tasks;
use crate::base::text::printable;

const MAX_SESSIONS: usize = 16;
const MAX_PATH_CHARS: usize = 4096;
/// Of a queued prompt, so that a long queue stays a short message.
const MAX_PROMPT_CHARS: usize = 500;

struct Subscription {
    /// As the session was named when the client subscribed.
    name: String,
    has_screen: bool,
    _tasks: Vec<AbortOnDropHandle<()>>,
}

pub struct Feeds {
    peer: Peer,
    attachment: Attachment,
    /// By the session's id.
    all: HashMap<String, Subscription>,
}

enum Feed {
    Activity(Streaming<api::ConversationPage>),
    Diff(Streaming<api::ChangeList>),
    Queue(Streaming<api::Queue>),
}

impl Feeds {
    pub fn new(peer: Peer, attachment: Attachment) -> Feeds {
        Feeds { peer, attachment, all: HashMap::new() }
    }

    pub fn acknowledge(&self) {
        self.attachment.acknowledge();
    }

    /// Takes the place of the session's last subscription, unless any of it is refused.
    pub async fn subscribe(
        &mut self,
        session: String,
        topics: Option<Vec<Topic>>,
    ) -> Result<Value, Failure> {
        let wanted = self.peer.ask(api::SessionRef { session });
        let session = self.peer.server().get_session(wanted).await?.into_inner();
        if self.all.len() >= MAX_SESSIONS && !self.all.contains_key(&session.id) {
            let limit = format!("a connection follows at most {MAX_SESSIONS} sessions");
            return Err(Failure::new(Code::Limit, limit));
        }
        let topics = topics.unwrap_or(vec![Topic::Activity]);
        let mut feeds = Vec::new();
        for topic in [Topic::Activity, Topic::Diff, Topic::Queue] {
            if topics.contains(&topic) {
                feeds.extend(self.open(topic, &session.id).await?.map(|feed| (topic, feed)));
            }
        }
        // A screen that is shown anew begins with all of its rows.
        let _last = self.all.remove(&session.id);
        self.show_screens().await;
        let start = |(topic, feed): (Topic, Feed)| {
            let passing = feed.pass_on(topic, session.id.clone(), self.peer.clone());
            AbortOnDropHandle::new(tasks::spawn(passing))
        };
        let subscription = Subscription {
            name: session.name.clone(),
            has_screen: topics.contains(&Topic::Screen),
            _tasks: feeds.into_iter().map(start).collect(),
        };
        self.all.insert(session.id.clone(), subscription);
        self.show_screens().await;
        Ok(json!({ "session": session.to_json() }))
    }

    pub async fn unsubscribe(&mut self, session: &str) {
        self.all.retain(|id, subscription| id != session && subscription.name != session);
        self.show_screens().await;
    }

    async fn show_screens(&self) {
        let shown = self.all.iter().filter(|(_, subscription)| subscription.has_screen);
        self.attachment.show(shown.map(|(id, _)| id.clone()).collect()).await;
    }

    /// `None` for a screen, which comes with the attachment.
    async fn open(&self, topic: Topic, id: &str) -> Result<Option<Feed>, Failure> {
        let peer = &self.peer;
        let mut server = peer.server();
        Ok(Some(match topic {
            Topic::Screen => return Ok(None),
            Topic::Activity => {
                let wanted = peer.ask(api::ConversationRef { conversation: id.into() });
                Feed::Activity(server.watch_conversation(wanted).await?.into_inner())
            }
            Topic::Diff => {
                Feed::Diff(server.watch_changes(peer.ask(id.into())).await?.into_inner())
            }
            Topic::Queue => {
                let wanted = api::WatchQueueRequest { session: id.into(), hold: String::new() };
                Feed::Queue(server.watch_queue(peer.ask(wanted)).await?.into_inner())
            }
        }))
    }
}

impl Feed {
    async fn pass_on(self, topic: Topic, session: String, peer: Peer) {
        let passing = async {
            match self {
                Feed::Activity(pages) => Follower::new(&peer, &session).follow(pages).await?,
                Feed::Diff(mut lists) => {
                    while let Some(list) = lists.message().await? {
                        peer.tell(diff(&session, &list)).await;
                    }
                }
                Feed::Queue(mut queues) => {
                    while let Some(prompts) = queues.message().await? {
                        peer.tell(queue(&session, &prompts)).await;
                    }
                }
            }
            Ok::<(), Failure>(())
        };
        // When the server or the access is gone, the whole connection ends.
        if let Err(failure) = passing.await
            && !matches!(failure.code, Code::Unavailable | Code::NoAccess)
        {
            let mut error = failure.to_json();
            error["session"] = session.into();
            error["topic"] = json!(topic);
            peer.tell(error).await;
        }
    }
}

fn diff(session: &str, list: &api::ChangeList) -> Value {
    let file = |change: &api::Change| {
        json!({
            "path": change.path,
            "label": printable(&change.path, MAX_PATH_CHARS),
            "status": change.status(),
            "renamed_from": or_null(&change.renamed_from),
            "lines_added": change.added,
            "lines_removed": change.removed,
            "binary": change.binary,
            "conflict": change.conflict,
            "runs_later": change.runs_later,
            "version": change.version,
        })
    };
    json!({
        "type": "diff",
        "session": session,
        "files": Vec::from_iter(list.changes.iter().map(file)),
        "count": list.files,
        "lines_added": list.added,
        "lines_removed": list.removed,
    })
}

fn queue(session: &str, queue: &api::Queue) -> Value {
    let prompt = |prompt: &api::QueuedPrompt| {
        let text = printable(&prompt.text, MAX_PROMPT_CHARS);
        json!({ "id": prompt.id, "text": text, "sending": prompt.sending })
    };
    json!({
        "type": "queue",
        "session": session,
        "prompts": Vec::from_iter(queue.prompts.iter().map(prompt)),
        "paused": or_null(&queue.paused),
        "obstacle": or_null(&queue.obstacle),
    })
}
