//! `agents web hosts`, which the engine runs for the web page. It follows every `[[host]]`, and
//! prints a line with the whole list whenever that changes. It only looks, and starts no server.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use futures_util::future::join_all;
use tokio::io::AsyncReadExt;
use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::UnboundedReceiverStream;

use crate::api::hosts::{self, Listing, Retry};
use crate::api::{self, ServerInfo, State};
use crate::base::text::printable;
use crate::cli::link::Link;
use crate::cli::output;
use crate::config::web::WebSettings;
use crate::config::{Config, Host, Paths};
use crate::engine::{OtherHost, OtherSession};

/// A host is asked no more often than this.
const PAUSE: Duration = Duration::from_millis(300);
/// What a host sends must stay small on its way to a phone.
const MAX_SESSIONS: usize = 200;
const MAX_CHARS: usize = 200;

/// What is known so far, by the hosts' names.
type Hosts = watch::Sender<BTreeMap<String, OtherHost>>;

pub async fn run(link: &mut Link) -> Result<()> {
    let own_server = link.server_info().await?;
    let paths = &link.target.paths;
    let tables = Config::load(paths, &mut Vec::new()).hosts;
    let (all, mut changes) = watch::channel(BTreeMap::new());
    let follower = |host| Follower { host, paths, own_server: &own_server, all: &all }.run();
    let printing = async {
        loop {
            let line = serde_json::to_string(&Vec::from_iter(changes.borrow_and_update().values()));
            output::line(line?)?;
            changes.changed().await?;
        }
    };
    let working = async { tokio::join!(join_all(tables.iter().map(follower)), printing).1 };
    let mut input = tokio::io::stdin();
    tokio::select! {
        outcome = working => outcome,
        _ = input.read_u8() => Ok(()),
    }
}

struct Follower<'a> {
    host: &'a Host,
    paths: &'a Paths,
    own_server: &'a ServerInfo,
    all: &'a Hosts,
}

impl Follower<'_> {
    /// Returns only if the host is this machine.
    async fn run(self) {
        let mut retry = Retry::default();
        loop {
            let began = Instant::now();
            let Err(error) = self.follow().await else { return };
            let lost = Listing::unreachable(self.host, self.paths, format!("{error:#}"));
            let known = self.all.borrow().get(&self.host.name).cloned().unwrap_or_default();
            if !known.is_unreachable {
                retry.note_link(began.elapsed());
            }
            self.publish(&lost, known.address);
            tokio::time::sleep(retry.next_patient_pause()).await;
        }
    }

    async fn follow(&self) -> Result<()> {
        let opened = hosts::open(self.host, false).await?;
        let mut connection = opened.context("its server has stopped")?;
        let (acks, outgoing) = mpsc::unbounded_channel();
        let attaching = connection.client.attach(UnboundedReceiverStream::new(outgoing));
        let attached = hosts::in_time(self.host, async { Ok(attaching.await?) });
        let mut updates = attached.await?.into_inner();
        let (changed, mut changes) = watch::channel(());
        let listening = async {
            while let Some(update) = updates.message().await? {
                if update.wants_ack {
                    let kind = Some(api::client_message::Kind::Ack(api::Empty {}));
                    acks.send(api::ClientMessage { kind })?;
                }
                if update.upgrading || update.stopping {
                    break;
                }
                if update.changes_list() {
                    changed.send_replace(());
                }
            }
            bail!("the link was lost")
        };
        let asking = async {
            loop {
                changes.changed().await?;
                let listing = Listing::read(self.host, &mut connection).await?;
                if listing.server.is_same_server(self.own_server) {
                    return Ok(());
                }
                // The first release has no web page.
                let web = connection.client.get_web(api::Empty {}).await;
                self.publish(&listing, web.map(|web| web.into_inner().address).unwrap_or_default());
                // The cockpit and `ls --all` tell of a disk that is full.
                _ = listing.remember(self.host, self.paths);
                tokio::time::sleep(PAUSE).await;
            }
        };
        tokio::select! {
            lost = listening => lost.map(|never: Infallible| match never {}),
            outcome = asking => outcome,
        }
    }

    fn publish(&self, listing: &Listing, address: String) {
        let host = describe(listing, &address);
        self.all.send_if_modified(|all| all.insert(host.name.clone(), host.clone()) != Some(host));
    }
}

/// Nothing that the host has said is passed on unchecked.
fn describe(listing: &Listing, address: &str) -> OtherHost {
    let is_unreachable = listing.outage.is_some();
    let text = |text: &str| printable(text, MAX_CHARS);
    let session = |session: &api::Session| {
        let needs_you =
            session.state() == State::Blocked || (session.has_failed_turn() && session.unseen);
        let project = Path::new(&session.project).file_name().unwrap_or_default();
        OtherSession {
            id: text(&session.id),
            name: text(&session.name),
            agent: text(session.shown_agent()),
            project: text(&project.to_string_lossy()),
            label: if is_unreachable { "unreachable".into() } else { session.state_label() },
            needs_you,
            reason: if needs_you { text(&session.reason) } else { String::new() },
            state_since: session.state_since,
        }
    };
    let address = Some(address).filter(|address| address.len() <= MAX_CHARS);
    OtherHost {
        name: listing.host.clone(),
        address: address.and_then(|it| WebSettings::parse_url(it).ok()).unwrap_or_default(),
        is_unreachable,
        sessions: listing.sessions.iter().take(MAX_SESSIONS).map(session).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_origin_of_a_web_page_becomes_an_address() {
        let address = |said| describe(&Listing::default(), said).address;
        assert_eq!(address("https://Build.example:8443"), "https://build.example:8443");
        for said in ["", "javascript:alert(1)", "https://a.example/#pair=1", "https://me@a.example"]
        {
            assert_eq!(address(said), "", "{said}");
        }
    }

    #[test]
    fn a_hosts_words_stay_few_and_plain() {
        let session = api::Session { name: "\x1b[2J".repeat(1000), ..Default::default() };
        let listing = Listing { sessions: vec![session; 1000], ..Listing::default() };
        let sessions = describe(&listing, "").sessions;
        assert_eq!((sessions.len(), sessions[0].name.chars().count()), (MAX_SESSIONS, MAX_CHARS));
        assert!(!sessions[0].name.contains('\x1b'));
    }
}
