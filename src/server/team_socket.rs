//! Serves each session's own socket. A sandbox is at the other end, so all that it could use up has
//! a limit, and the table of rights refuses every call but the team operations.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{sleep, timeout};

use super::listen::{self, Connections};
use super::service::{Service, Socket};
use crate::base::tasks;
use crate::engine::TeamSocket;

const MAX_CONNECTIONS: usize = 4;
const MAX_MESSAGE: usize = 32 << 10;
/// Our own client connects anew for each call.
const MAX_BYTES_OF_CONNECTION: u64 = 64 << 10;
const LIFETIME: Duration = Duration::from_secs(60);
const ACCEPT_PAUSE: Duration = Duration::from_millis(20);

/// Runs for as long as the server does.
pub async fn serve_all(service: Service) {
    let Some(mut opened) = service.engine.team_sockets() else { return };
    while let Some(socket) = opened.recv().await {
        tasks::spawn(serve(service.clone(), socket));
    }
}

async fn serve(service: Service, TeamSocket { listener, identity, closed }: TeamSocket) {
    let engine = service.engine.clone();
    let (connections, accepted) = mpsc::unbounded_channel();
    let service = Service { socket: Socket::OfSession(identity), ..service };
    tasks::spawn(listen::serve_connections(service, accepted, MAX_MESSAGE));
    tokio::select! {
        () = closed.cancelled() => {}
        _ = engine.leaving() => {}
        Err(error) = accept(listener, connections) => {
            engine.report_problem(format!("a session has lost the team's tools: {error}"));
        }
    }
}

async fn accept(
    listener: std::os::unix::net::UnixListener,
    connections: Connections,
) -> std::io::Result<()> {
    let listener = UnixListener::from_std(listener)?;
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = room.clone().acquire_owned().await {
        // A client that finds no descriptor free tries again.
        if let (Ok((client, _)), Ok((ours, served))) = (listener.accept().await, UnixStream::pair())
        {
            _ = connections.send(Ok(served));
            tasks::spawn(async move {
                _ = timeout(LIFETIME, relay(client, ours)).await;
                drop(place);
            });
        }
        sleep(ACCEPT_PAUSE).await;
    }
    Ok(())
}

/// Returns once either side has closed, or the client has sent too much.
async fn relay(mut client: UnixStream, mut server: UnixStream) {
    let (from_client, mut to_client) = client.split();
    let (mut from_server, mut to_server) = server.split();
    let mut from_client = from_client.take(MAX_BYTES_OF_CONNECTION);
    tokio::select! {
        _ = tokio::io::copy(&mut from_client, &mut to_server) => {}
        _ = tokio::io::copy(&mut from_server, &mut to_client) => {}
    }
}
