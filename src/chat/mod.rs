//! The chat gateway: a process of its own that joins chat services to the server.
//!
//! It decides no rights and scans for no secrets. It makes each call for whoever has written, on a
//! socket where nobody is the user. Its own job is that nothing is lost or doubled:
//!
//! - A [`service`] hands over what it hears, and only then confirms that to its side.
//! - The [`ledger`] holds all that is yet to be done, as tasks on the disk.
//! - [`work`] carries each task out. Any can be tried again without harm, and it leaves the ledger
//!   in the same write that adds those which follow from it.

mod health;
mod ledger;
mod server;
mod service;
mod services;
mod text;
mod work;

use std::os::fd::AsFd;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Deserialize;
use tokio::io::Interest;
use tokio::sync::watch;
use tokio::task::{JoinSet, LocalSet};

use crate::base::rate::Backoff;
use crate::{api, platform};
use health::Health;
use ledger::Ledger;
use server::Server;
use service::{Fault, Inlet, Service};

const FIRST_PAUSE: Duration = Duration::from_millis(250);

/// What the server starts it with.
#[derive(Deserialize)]
pub struct Settings {
    channels: Vec<String>,
}

/// One `[[chat]]`. Channels share nothing.
struct Channel {
    name: String,
    service: Box<dyn Service>,
    ledger: Ledger,
    server: Server,
    health: Health,
}

/// Standard output is a lifeline that closes when the server and its keeper have both gone.
pub async fn run(socket: PathBuf, settings: Settings) -> Result<()> {
    platform::become_service(c"agents-chat");
    platform::tune_allocator();
    platform::yield_to_others();
    // A panic's message may quote a token or a message.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!(
            "an internal error at {}",
            panic.location().map_or(String::new(), |at| at.to_string())
        );
    }));
    let lifeline = std::io::stdout().as_fd().try_clone_to_owned()?;
    let lifeline = platform::watched(lifeline, Interest::READABLE)?;
    let channels = LocalSet::new();
    for name in settings.channels {
        channels.spawn_local(run_channel(name, Server::at(socket.clone())));
    }
    _ = channels.run_until(lifeline.readable()).await;
    // All is on the disk, and a task that is dropped would begin another.
    std::process::exit(0)
}

async fn run_channel(name: String, server: Server) {
    let health = Health::new(&name);
    let (alerts, to_tell) = watch::channel(None);
    // As a task, so that even a panic is told, and ends only this channel.
    let mut serving = JoinSet::new();
    serving.spawn_local(serve(name.clone(), server.clone(), health.clone(), to_tell));
    let failing = async {
        let cause = serving.join_next().await.and_then(Result::ok);
        health.fail(&cause.unwrap_or("an internal error; chat.log has its place".into()));
    };
    tokio::join!(failing, server.attend(&name, &health, alerts));
}

/// Returns why it cannot go on.
async fn serve(
    name: String,
    server: Server,
    health: Health,
    alerts: watch::Receiver<Option<api::AlertList>>,
) -> String {
    let channel = match open(name, server, health).await {
        Ok(channel) => Rc::new(channel),
        Err(error) => return format!("{error:#}"),
    };
    tokio::select! {
        cause = listen(&channel) => cause,
        never = channel.ledger.keep_saved() => match never {},
        never = work::work_off(&channel) => match never {},
        never = work::follow_alerts(&channel, alerts) => match never {},
    }
}

async fn open(name: String, server: Server, health: Health) -> Result<Channel> {
    let wanted = api::ChannelRef { channel: name.clone() };
    let settings = server.insist(async |client| client.get_channel(wanted.clone()).await).await;
    let settings = settings.map_err(|status| anyhow::Error::msg(status.message().to_owned()))?;
    let settings = settings.into_inner();
    health.hide(&settings.tokens);
    let ledger = Ledger::open(settings.file.clone().into(), health.clone())?;
    Ok(Channel { name, service: services::open(settings)?, ledger, server, health })
}

/// Connects again and again. Returns what the user has to mend.
async fn listen(channel: &Channel) -> String {
    let inlet = Inlet { ledger: &channel.ledger, health: &channel.health };
    let mut backoff = Backoff::new(FIRST_PAUSE);
    loop {
        let began = Instant::now();
        let Err(fault) = channel.service.listen(&inlet).await;
        match fault {
            Fault::Setup(cause) => return cause,
            Fault::Passing(cause) | Fault::Refused(cause) => channel.health.lose(&cause),
        }
        tokio::time::sleep(backoff.pause_after(began.elapsed())).await;
    }
}
