//! The one place where requests are carried out. Calls and streams run as tasks, and what they
//! find comes back through one queue as messages.

mod calls;
mod following;
mod link;
mod ordered_calls;
mod settings_watch;
mod team_calls;
mod watches;

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::net::UnixStream;
use tokio::sync::{Notify, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::ids::HostId;
use super::message::Message;
use super::request::{Call, Request};
use super::tty::Tty;
use crate::api::{self, Connection, Target};
use crate::base::tasks;
use crate::config::{self, Paths};
use crate::terminal::TerminalColors;
use following::OtherHost;
use link::{Link, Stream};
use ordered_calls::OrderedCalls;
use watches::Watches;

/// What a task reports.
enum Report {
    Opened(HostId, Box<Stream>),
    Message(Message),
}

#[derive(Clone)]
struct Reporter(mpsc::UnboundedSender<Report>);

impl Reporter {
    fn report(&self, report: Report) {
        // The queue closes only when the cockpit is ending.
        _ = self.0.send(report);
    }

    fn send(&self, message: Message) {
        self.report(Report::Message(message));
    }
}

pub struct Runner {
    paths: Paths,
    /// Follows the main host. It is no task of its own, which would cost each echo a switch.
    following: Pin<Box<dyn Future<Output = ()>>>,
    links: HashMap<HostId, Link>,
    others: HashMap<HostId, Followed>,
    colors: Option<api::HostColors>,
    watches: Watches,
    ordered_calls: OrderedCalls,
    reporter: Reporter,
    reports: mpsc::UnboundedReceiver<Report>,
}

/// The task that follows a `[[host]]`.
struct Followed {
    table: config::Host,
    wanted: Arc<Notify>,
    _task: AbortOnDropHandle<()>,
}

impl Runner {
    /// Begins to follow the main host, and the settings.
    pub fn start(target: Target, connection: Connection, direct: Option<UnixStream>) -> Runner {
        let (sender, reports) = mpsc::unbounded_channel();
        let reporter = Reporter(sender);
        let paths = target.paths.clone();
        let link = Link::new(connection.clone(), target.host.is_none());
        tasks::spawn(settings_watch::run(paths.clone(), reporter.clone()));
        let following = following::follow_main(target, connection, direct, reporter.clone());
        Runner {
            paths,
            following: Box::pin(following.fuse()),
            links: HashMap::from([(HostId::Main, link)]),
            others: HashMap::new(),
            colors: None,
            watches: Watches::default(),
            ordered_calls: OrderedCalls::default(),
            reporter,
            reports,
        }
    }

    fn follow_only(&mut self, tables: Vec<config::Host>) {
        for (id, _) in self.others.extract_if(|_, other| !tables.contains(&other.table)) {
            self.links.remove(&id);
        }
        for table in tables {
            let id = HostId::named(&table.name);
            if self.others.contains_key(&id) {
                continue;
            }
            let mut link = Link::new(Connection::lost(), false);
            if let Some(colors) = &self.colors {
                link.set_colors(colors.clone());
            }
            self.links.insert(id.clone(), link);
            let wanted = Arc::new(Notify::new());
            let other = OtherHost {
                id: id.clone(),
                host: table.clone(),
                paths: self.paths.clone(),
                reporter: self.reporter.clone(),
                wanted: wanted.clone(),
            };
            let _task = AbortOnDropHandle::new(tasks::spawn(other.follow()));
            self.others.insert(id, Followed { table, wanted, _task });
        }
    }

    pub fn carry_out(&mut self, request: Request, tty: &mut Tty) {
        match request {
            Request::Input(session, input) => {
                if let Some(link) = self.links.get_mut(&session.host) {
                    link.send_input(&session.id, input);
                }
            }
            Request::Call { host, call, doing } => self.call(host, call, doing),
            Request::Watch(wanted) => self.watches.keep_only(wanted, &self.links, &self.reporter),
            Request::Views(host, views) => {
                if let Some(link) = self.links.get_mut(&host) {
                    link.set_views(views);
                }
            }
            Request::Hosts(tables) => self.follow_only(tables),
            Request::Retry(host) => {
                if let Some(other) = self.others.get(&host) {
                    other.wanted.notify_one();
                }
            }
            Request::SaveLayout(layout) => {
                if let Some(link) = self.links.get_mut(&HostId::Main) {
                    link.set_layout(layout);
                }
            }
            Request::Bell => tty.ring(),
            Request::Copy(bytes) => tty.copy(&bytes),
            Request::Notify(text, alert) => tty.notify(&text, alert),
        }
    }

    fn call(&mut self, host: HostId, call: Call, doing: Option<String>) {
        let link = self.links.get(&host);
        let connection = link.map_or_else(Connection::lost, |link| link.connection.clone());
        let reporter = self.reporter.clone();
        let place = self.ordered_calls.place_for(&host, &call);
        tasks::spawn(async move {
            let _place = place.reached().await;
            let reply = Box::new(calls::make(call, &host, connection).await);
            reporter.send(Message::Reply { host, reply, doing });
        });
    }

    /// Waits for a message, and returns it with all that came behind it. Safe to cancel.
    pub async fn messages(&mut self) -> Vec<Message> {
        let mut reports = Vec::new();
        while reports.is_empty() {
            tokio::select! {
                biased;
                () = &mut self.following => {}
                _ = self.reports.recv_many(&mut reports, usize::MAX) => {}
            }
        }
        reports.into_iter().map(|report| self.take_in(report)).collect()
    }

    /// Keeps the links in step with what the cockpit is about to hear.
    fn take_in(&mut self, report: Report) -> Message {
        match report {
            Report::Opened(host, stream) => {
                let caller = stream.connection.caller.clone();
                if let Some(link) = self.links.get_mut(&host) {
                    link.open(*stream);
                }
                Message::Linked(host, caller)
            }
            Report::Message(message) => {
                if let Message::Update(host, update) = &message
                    && let Some(link) = self.links.get_mut(host)
                {
                    link.note_update(update);
                }
                if let Message::LinkLost(host, _) = &message
                    && let Some(link) = self.links.get_mut(host)
                {
                    link.close();
                }
                message
            }
        }
    }

    pub fn set_colors(&mut self, colors: &TerminalColors) {
        self.colors = Some(colors.into());
        for link in self.links.values_mut() {
            link.set_colors(colors.into());
        }
    }

    /// Tells the servers that their updates have been painted.
    pub fn acknowledge(&mut self) {
        for link in self.links.values_mut() {
            link.acknowledge();
        }
    }

    /// Lets the last prompts, comments, keys and the layout reach the servers. Returns what to tell
    /// the user of prompts and comments that did not.
    pub async fn finish(mut self) -> Vec<String> {
        let mut losses = Vec::from_iter(self.ordered_calls.finish().await);
        while let Ok(report) = self.reports.try_recv() {
            if let Report::Message(Message::Reply { reply, .. }) = report {
                losses.extend(ordered_calls::loss_in(&reply));
            }
        }
        // It must read to the end of the stream, for the link to hear of that.
        let following = self.following.then(|()| std::future::pending::<()>());
        tokio::select! {
            _ = futures_util::future::join_all(self.links.into_values().map(Link::finish)) => {}
            () = following => {}
        }
        losses
    }
}
