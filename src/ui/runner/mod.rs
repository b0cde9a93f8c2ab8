//! The one place where requests are carried out. Calls and streams run as tasks, and what they
//! find comes back through one queue as messages.

mod calls;
mod link;
mod ordered_calls;
mod settings_watch;
mod team_calls;
mod watches;

use std::collections::HashMap;

use tokio::sync::mpsc;

use super::ids::HostId;
use super::message::Message;
use super::request::{Call, Request};
use super::tty::Tty;
use crate::api::{Connection, Target};
use crate::config::Paths;
use crate::terminal::TerminalColors;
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
    links: HashMap<HostId, Link>,
    watches: Watches,
    ordered_calls: OrderedCalls,
    reporter: Reporter,
    reports: mpsc::UnboundedReceiver<Report>,
}

impl Runner {
    pub fn new() -> Runner {
        let (sender, reports) = mpsc::unbounded_channel();
        let reporter = Reporter(sender);
        Runner {
            links: HashMap::new(),
            watches: Watches::default(),
            ordered_calls: OrderedCalls::default(),
            reporter,
            reports,
        }
    }

    pub fn watch_settings(&self, paths: Paths) {
        tokio::spawn(settings_watch::run(paths, self.reporter.clone()));
    }

    pub fn add_host(&mut self, host: HostId, target: Target, connection: Connection) {
        let is_local = target.host.is_none();
        self.links.insert(host.clone(), Link::new(connection.clone(), is_local));
        tokio::spawn(link::keep_open(host, target, connection, self.reporter.clone()));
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
        let Some(link) = self.links.get(&host) else { return };
        let connection = link.connection.clone();
        let reporter = self.reporter.clone();
        let place = self.ordered_calls.place_for(&host, &call);
        tokio::spawn(async move {
            let _place = place.reached().await;
            let reply = Box::new(calls::make(call, &host, connection).await);
            reporter.send(Message::Reply { host, reply, doing });
        });
    }

    /// Waits for a message, and returns it with all that came behind it. Safe to cancel.
    pub async fn messages(&mut self) -> Vec<Message> {
        let mut reports = Vec::new();
        self.reports.recv_many(&mut reports, usize::MAX).await;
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
        for link in self.links.into_values() {
            link.finish().await;
        }
        losses
    }
}
