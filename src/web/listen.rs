//! Accepts connections, with TLS if there is a certificate, and bounds what they can use up.

use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::base::rate::RateLimit;
use crate::base::tasks;
use crate::config::web::Tls;

/// More than these wait in the kernel's queue.
const MAX_CONNECTIONS: usize = 512;
const ACCEPT_BURST: u32 = 500;
const ACCEPT_INTERVAL: Duration = Duration::from_millis(10);
/// For a handshake, for a request's head, and for the last reply.
const PATIENCE: Duration = Duration::from_secs(10);
/// Of a connection that does not become a WebSocket.
const LIFETIME: Duration = Duration::from_secs(50);
const MAX_HEAD: usize = 16 << 10;
const ACCEPT_AGAIN_AFTER: Duration = Duration::from_millis(100);

/// A connection's place among those allowed. A WebSocket takes it along.
#[derive(Clone)]
pub struct Place {
    _permit: Arc<OwnedSemaphorePermit>,
}

pub struct Listener {
    tcp: TcpListener,
    tls: Option<TlsAcceptor>,
}

impl Listener {
    pub fn new(bound: OwnedFd, tls: Option<&Tls>) -> Result<Listener> {
        let tcp = std::net::TcpListener::from(bound);
        tcp.set_nonblocking(true)?;
        Ok(Listener { tcp: TcpListener::from_std(tcp)?, tls: tls.map(acceptor).transpose()? })
    }

    pub async fn serve(self, router: Router) {
        let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let mut rate = RateLimit::new(ACCEPT_BURST, ACCEPT_INTERVAL);
        while let Ok(permit) = room.clone().acquire_owned().await {
            let Ok((stream, _)) = self.tcp.accept().await else {
                sleep(ACCEPT_AGAIN_AFTER).await;
                continue;
            };
            // Without it, an echo is only slower.
            _ = stream.set_nodelay(true);
            let router = router.clone().layer(Extension(Place { _permit: permit.into() }));
            match self.tls.clone() {
                None => tasks::spawn(answer(stream, router)),
                Some(tls) => tasks::spawn(async move {
                    if let Ok(Ok(stream)) = timeout(PATIENCE, tls.accept(stream)).await {
                        answer(stream, router).await;
                    }
                }),
            };
            sleep(rate.book(Instant::now())).await;
        }
    }
}

/// A connection that fails concerns only its client.
async fn answer(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, router: Router) {
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(PATIENCE)
        .max_buf_size(MAX_HEAD)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router))
        .with_upgrades();
    let mut connection = std::pin::pin!(connection);
    if timeout(LIFETIME, connection.as_mut()).await.is_err() {
        connection.as_mut().graceful_shutdown();
        _ = timeout(PATIENCE, connection).await;
    }
}

fn acceptor(Tls { cert, key }: &Tls) -> Result<TlsAcceptor> {
    let chain: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(read_pem(cert)?.as_bytes()).collect();
    let chain = chain.ok().filter(|chain| !chain.is_empty());
    let chain = chain.with_context(|| format!("{} holds no certificate in PEM", cert.display()))?;
    let private = PrivateKeyDer::from_pem_slice(read_pem(key)?.as_bytes()).ok();
    let private = private
        .with_context(|| format!("{} holds no key in PEM without a passphrase", key.display()))?;
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, private);
    let config =
        config.with_context(|| format!("{} is no key for {}", key.display(), cert.display()))?;
    Ok(Arc::new(config).into())
}

fn read_pem(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}
