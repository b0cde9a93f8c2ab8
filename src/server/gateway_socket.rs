//! Serves a gateway's own socket. Nobody on it is the user: each call is made for the device, link
//! or chat user that it names.

use tokio::net::UnixListener;
use tokio::sync::mpsc;

use super::listen::{self, ACCEPT_AGAIN_AFTER, Connections};
use super::service::Service;
use crate::base::tasks;

const MAX_MESSAGE: usize = 2 << 20;

/// Runs until the server leaves.
pub async fn serve(
    service: Service,
    opened: Option<mpsc::UnboundedReceiver<std::os::unix::net::UnixListener>>,
) {
    let engine = service.engine.clone();
    let Some(mut opened) = opened else { return };
    let Some(mut listener) = opened.recv().await else { return };
    let (connections, accepted) = mpsc::unbounded_channel();
    tasks::spawn(listen::serve_connections(service, accepted, MAX_MESSAGE));
    loop {
        tokio::select! {
            _ = engine.leaving() => return,
            Some(next) = opened.recv() => listener = next,
            Err(error) = accept(listener, &connections) => {
                return engine.report_problem(format!("a gateway has lost its socket: {error}"));
            }
        }
    }
}

async fn accept(
    listener: std::os::unix::net::UnixListener,
    connections: &Connections,
) -> std::io::Result<()> {
    let listener = UnixListener::from_std(listener)?;
    loop {
        match listener.accept().await {
            Ok((stream, _)) if listen::is_the_users(&stream) => _ = connections.send(Ok(stream)),
            Ok(_) => {}
            Err(_) => tokio::time::sleep(ACCEPT_AGAIN_AFTER).await,
        }
    }
}
