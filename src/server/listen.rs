//! The socket. The keeper holds it, so that clients only wait while there is no server, and are
//! never refused.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_util::task::TaskTracker;

use super::service::{Service, Socket};
use crate::api::agents_server::AgentsServer;
use crate::api::{DESCRIPTORS, MAX_MESSAGE, direct};
use crate::base::files::{self, private_dir};
use crate::base::tasks;
use crate::config::Paths;
use crate::engine::{KeeperLink, on_worker};

const KEY: &str = "listener";
/// After a failure to accept, as when no descriptor is left.
pub const ACCEPT_AGAIN_AFTER: Duration = Duration::from_millis(100);
/// Those just accepted get this long to make their call, before they are told to go away.
const LAST_ACCEPTED: Duration = Duration::from_millis(20);
/// A client that is silent for this long may be waiting for the greeting of HTTP/2.
const FIRST_BYTE: Duration = Duration::from_secs(1);

pub struct Incoming {
    listener: UnixListener,
    /// Sent by a client that cannot find the socket.
    lost: Signal,
}

pub type Connections = mpsc::UnboundedSender<std::io::Result<UnixStream>>;

pub fn start(paths: &Paths, keeper: &KeeperLink) -> Result<Incoming> {
    let lost = signal(SignalKind::from_raw(libc::SIGURG))?;
    let listener = match keeper.descriptor(KEY) {
        Some(held) => UnixListener::from_std(held.into())?,
        None => bind(paths, keeper)?,
    };
    Ok(Incoming { listener, lost })
}

/// Blocks.
fn bind(paths: &Paths, keeper: &KeeperLink) -> Result<UnixListener> {
    private_dir(&paths.run)?;
    let socket = paths.socket();
    // If an old one cannot be removed, binding says so.
    _ = fs::remove_file(&socket);
    let listener = net::UnixListener::bind(&socket)
        .with_context(|| format!("cannot listen on {}", socket.display()))?;
    fs::set_permissions(&socket, Permissions::from_mode(0o600))?;
    listener.set_nonblocking(true)?;
    keeper.hold_descriptor(KEY, listener.try_clone()?.into());
    Ok(UnixListener::from_std(listener)?)
}

/// Serves until the engine begins to leave, and then until the calls under way have finished.
pub async fn serve(service: Service, incoming: Incoming) -> Result<()> {
    let (connections, accepted) = mpsc::unbounded_channel();
    let direct_clients = TaskTracker::new();
    tasks::spawn(accept(service.clone(), incoming, connections, direct_clients.clone()));
    serve_connections(service, accepted, MAX_MESSAGE).await?;
    direct_clients.close();
    direct_clients.wait().await;
    Ok(())
}

/// Serves until no more connections can come, and then until the calls under way have finished.
pub async fn serve_connections(
    service: Service,
    accepted: mpsc::UnboundedReceiver<std::io::Result<UnixStream>>,
    max_message: usize,
) -> Result<()> {
    let reflection = || {
        let builder = tonic_reflection::server::Builder::configure();
        builder.register_encoded_file_descriptor_set(DESCRIPTORS)
    };
    let is_main = matches!(service.socket, Socket::Main);
    let mut router = tonic::transport::Server::builder()
        .add_service(AgentsServer::new(service).max_decoding_message_size(max_message));
    if is_main {
        router =
            router.add_service(reflection().build_v1()?).add_service(reflection().build_v1alpha()?);
    }
    let accepted = UnboundedReceiverStream::new(accepted);
    Ok(router.serve_with_incoming_shutdown(accepted, std::future::pending()).await?)
}

async fn accept(
    service: Service,
    mut incoming: Incoming,
    connections: Connections,
    direct_clients: TaskTracker,
) {
    loop {
        tokio::select! {
            biased;
            _ = service.engine.leaving() => break,
            accepted = incoming.listener.accept() => match accepted {
                Ok((stream, _)) if is_the_users(&stream) => {
                    direct_clients.spawn(route(service.clone(), stream, connections.clone()));
                }
                Ok(_) => {}
                Err(error) => {
                    service.engine.report_problem(format!("cannot accept a client: {error}"));
                    tokio::time::sleep(ACCEPT_AGAIN_AFTER).await;
                }
            },
            _ = incoming.lost.recv() => match bind_again_if_lost(&service).await {
                Ok(Some(listener)) => incoming.listener = listener,
                Ok(None) => {}
                Err(error) => service.engine.report_problem(error.to_string()),
            },
        }
    }
    tokio::time::sleep(LAST_ACCEPTED).await;
}

/// A client's first byte tells the direct channel from gRPC.
async fn route(service: Service, stream: UnixStream, connections: Connections) {
    if timeout(FIRST_BYTE, direct::is_wanted(&stream)).await == Ok(true) {
        drop(connections);
        // The client finds the channel closed, and asks through gRPC, which tells it why.
        _ = service.attach_directly(stream).await;
    } else {
        // The service outlives whatever can send to it.
        _ = connections.send(Ok(stream));
    }
}

pub fn is_the_users(stream: &UnixStream) -> bool {
    let is_the_users = stream.peer_cred().is_ok_and(|peer| peer.uid() == files::uid());
    if !is_the_users {
        tracing::warn!("refused a connection from another user");
    }
    is_the_users
}

async fn bind_again_if_lost(service: &Service) -> crate::engine::Result<Option<UnixListener>> {
    let Service { paths, keeper, .. } = service.clone();
    if UnixStream::connect(paths.socket()).await.is_ok() {
        return Ok(None);
    }
    on_worker(move || Ok(Some(bind(&paths, &keeper)?))).await
}
