//! The web gateway: a process of its own that serves the page and its WebSocket.
//!
//! It decides no rights. It makes each call with the token of the device or link that has asked,
//! on a socket where nobody is the user. `docs/web-protocol.md` describes what it speaks.

mod activity;
mod connection;
mod feeds;
mod files;
mod guard;
mod hosts;
mod listen;
mod markup;
mod protocol;
mod requests;
mod routes;
mod rows;
mod sessions;
mod tunnel;

use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use tokio::io::Interest;
use tokio::sync::watch;

use crate::api;
use crate::base::rate::RateLimit;
use crate::base::tasks;
use crate::config::web::WebSettings;
use crate::platform;

/// All viewers together get a large frame no more often than this. So the server's work for them
/// has a bound, and comes in steps that are too short to delay a key at the desk.
const FRAME_INTERVAL: Duration = Duration::from_millis(5);
const FRAME_BURST: u32 = 2;
const REPORT_AGAIN_AFTER: Duration = Duration::from_millis(200);

/// What all connections share.
struct Gateway {
    /// The server's, for us.
    socket: PathBuf,
    settings: WebSettings,
    files: files::Files,
    frames: Mutex<RateLimit>,
}

/// Standard input is the listener, and standard output a lifeline that closes when the server and
/// its keeper have both gone.
pub async fn run(socket: PathBuf, settings: WebSettings) -> Result<()> {
    platform::become_service(c"agents-web");
    platform::tune_allocator();
    platform::yield_to_others();
    let lifeline = std::io::stdout().as_fd().try_clone_to_owned()?;
    let lifeline = platform::watched(lifeline, Interest::READABLE)?;
    let listener = listen::Listener::new(platform::take_stdin()?, settings.tls.as_ref())?;
    let frames = Mutex::new(RateLimit::new(FRAME_BURST, FRAME_INTERVAL));
    let gateway = Arc::new(Gateway { socket, settings, files: files::Files::load()?, frames });

    let (reports, to_report) = watch::channel(api::WebReport::default());
    tasks::spawn(report(gateway.clone(), to_report));
    tokio::select! {
        _ = lifeline.readable() => {}
        () = listener.serve(routes::router(gateway.clone())) => {}
        () = tunnel::keep_open(&gateway.settings, reports) => {}
    }
    Ok(())
}

/// Tells the server of each change, even if that has to wait for the next server.
async fn report(gateway: Arc<Gateway>, mut reports: watch::Receiver<api::WebReport>) {
    while reports.changed().await.is_ok() {
        let report = reports.borrow_and_update().clone();
        let told = async {
            api::client_at(&gateway.socket).await?.report_web(report).await?;
            anyhow::Ok(())
        };
        if told.await.is_err() {
            tokio::time::sleep(REPORT_AGAIN_AFTER).await;
            reports.mark_changed();
        }
    }
}
