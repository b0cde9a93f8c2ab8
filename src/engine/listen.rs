//! The socket. The keeper holds it, so that clients only wait while there is no server, and are never refused.

use std::os::fd::OwnedFd;
use std::os::unix::net;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::UnixListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;

use super::keeper_link::Keeper;
use super::service::Service;
use super::{Phase, Server};
use crate::api::MAX_MESSAGE;
use crate::api::agents_server::AgentsServer;
use crate::base::files;
use crate::base::files::private_dir;
use crate::config::Paths;

const KEY: &str = "listener";

pub struct Incoming {
    listener: UnixListener,
    /// Sent by a client that cannot find the socket.
    lost: Signal,
}

pub fn start(paths: &Paths, keeper: &Keeper) -> Result<Incoming> {
    let lost = signal(SignalKind::from_raw(libc::SIGURG))?;
    let listener = match keeper.get(KEY).and_then(|held| held.fds.first()?.try_clone().ok()) {
        Some(fd) => UnixListener::from_std(fd.into())?,
        None => bind(paths, keeper)?,
    };
    Ok(Incoming { listener, lost })
}

fn bind(paths: &Paths, keeper: &Keeper) -> Result<UnixListener> {
    private_dir(&paths.run)?;
    _ = std::fs::remove_file(paths.socket());
    let listener = net::UnixListener::bind(paths.socket())
        .with_context(|| format!("cannot listen on {}", paths.socket().display()))?;
    std::fs::set_permissions(paths.socket(), std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    listener.set_nonblocking(true)?;
    keeper.hold(KEY, String::new(), vec![Arc::new(OwnedFd::from(listener.try_clone()?))]);
    Ok(UnixListener::from_std(listener)?)
}

/// Serves until the server begins to leave, and then until the calls under way have finished.
pub async fn serve(server: Arc<Server>, incoming: Incoming) -> Result<()> {
    let (connections, accepted) = mpsc::unbounded_channel();
    tokio::spawn(accept(server.clone(), incoming, connections));
    let service = AgentsServer::new(Service(server)).max_decoding_message_size(MAX_MESSAGE);
    let accepted = UnboundedReceiverStream::new(accepted);
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(crate::api::DESCRIPTORS)
    };
    let services = tonic::transport::Server::builder()
        .add_service(service)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?);
    Ok(services.serve_with_incoming_shutdown(accepted, std::future::pending()).await?)
}

async fn accept(
    server: Arc<Server>,
    mut incoming: Incoming,
    connections: mpsc::UnboundedSender<std::io::Result<tokio::net::UnixStream>>,
) {
    let mut phase = server.phase.subscribe();
    loop {
        tokio::select! {
            biased;
            () = async { _ = phase.wait_for(|phase| *phase != Phase::Serving).await } => break,
            accepted = incoming.listener.accept() => match accepted {
                Ok((stream, _)) if stream.peer_cred().is_ok_and(|peer| peer.uid() == files::uid()) => _ = connections.send(Ok(stream)),
                Ok(_) => tracing::warn!("refused a connection from another user"),
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            },
            _ = incoming.lost.recv() => if net::UnixStream::connect(server.paths.socket()).is_err() {
                match bind(&server.paths, &server.keeper) {
                    Ok(listener) => incoming.listener = listener,
                    Err(error) => server.problem(format!("{error:#}")),
                }
            },
        }
    }
    // Those just accepted get a moment to make their call before they are told to go away.
    tokio::time::sleep(Duration::from_millis(20)).await;
}
