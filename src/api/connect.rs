//! Connects to a server, on this machine or on another.

use std::io;
use std::time::Duration;

use anyhow::{Context, Result};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tonic::transport::{Channel, Endpoint};

use super::agents_client::AgentsClient;
use super::{Caller, local, ssh};
use crate::config::{Host, Paths};

pub type Client = AgentsClient<Channel>;

const SMALL_WINDOW: u32 = 128 << 10;
const PING_INTERVAL: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(10);

/// Which server to use.
#[derive(Clone, Debug)]
pub struct Target {
    pub paths: Paths,
    /// The name of a `[[host]]` or an SSH destination, for a server on another machine.
    pub host: Option<String>,
}

#[derive(Clone)]
pub struct Connection {
    pub client: Client,
    /// Whose environment new sessions get: ours, or that of a login on the other machine.
    pub caller: Caller,
}

impl Connection {
    async fn through_ssh(
        endpoint: Endpoint,
        host: &Host,
        start: bool,
        may_prompt: bool,
    ) -> Result<Option<Connection>> {
        let Some((stream, caller)) = ssh::open(host, start, may_prompt).await? else {
            return Ok(None);
        };
        Ok(Some(Connection { client: client_through(endpoint, stream).await?, caller }))
    }

    /// One that fails once the server there is silent. Our options for `ssh` would notice neither a
    /// frozen server nor the loss of a control master's link.
    pub(super) async fn to_joined_host(host: &Host, start: bool) -> Result<Option<Connection>> {
        let endpoint =
            endpoint().http2_keep_alive_interval(PING_INTERVAL).keep_alive_timeout(PING_TIMEOUT);
        Connection::through_ssh(endpoint, host, start, false).await
    }

    /// One on which every call fails as on a lost link.
    pub fn lost() -> Connection {
        let connector = tower::service_fn(|_| {
            let failure = io::Error::from(io::ErrorKind::NotConnected);
            std::future::ready(Err::<TokioIo<tokio::io::DuplexStream>, _>(failure))
        });
        let client = AgentsClient::new(endpoint().connect_with_connector_lazy(connector));
        Connection { client, caller: Caller::default() }
    }
}

impl Target {
    /// Starts the server if none runs.
    pub async fn connect(&self) -> Result<Connection> {
        self.open(true, true).await?.context("the server is not running")
    }

    /// `None` if no server runs and `start` is false. With `may_prompt`, `ssh` may ask for a
    /// password on the terminal.
    pub async fn open(&self, start: bool, may_prompt: bool) -> Result<Option<Connection>> {
        if let Some(host) = &self.host {
            let host = Host::meant_by(host, &self.paths)?;
            return Connection::through_ssh(endpoint(), &host, start, may_prompt).await;
        }
        let Some(stream) = local::connect(&self.paths, start).await? else { return Ok(None) };
        Ok(Some(Connection { client: client_on(stream).await?, caller: Caller::current() }))
    }

    /// A connection for the direct channel, if the server is on this machine. It comes before
    /// [`Self::open`]: should a new server answer only the later of the two, this one breaks.
    pub async fn open_direct(&self, start: bool) -> Result<Option<tokio::net::UnixStream>> {
        if self.host.is_some() {
            return Ok(None);
        }
        local::connect(&self.paths, start).await
    }

    /// Returns once neither the local server nor its keeper is left.
    pub async fn wait_until_stopped(&self) -> Result<()> {
        if self.host.is_none() {
            local::wait_until_stopped(&self.paths).await?;
        }
        Ok(())
    }
}

/// A client on a session's own socket, or on a gateway's. Of an answer that it does not read, it
/// holds little.
pub async fn client_at(socket: &std::path::Path) -> Result<Client> {
    let stream = crate::platform::connect_to(socket)?;
    stream.set_nonblocking(true)?;
    let endpoint = endpoint()
        .initial_stream_window_size(SMALL_WINDOW)
        .initial_connection_window_size(8 * SMALL_WINDOW);
    client_through(endpoint, tokio::net::UnixStream::from_std(stream)?).await
}

/// A request that has no more rights than an agent. `agent` is its session, or else its folder.
pub fn as_agent<T>(message: T, agent: &str) -> tonic::Request<T> {
    with_header(message, super::AGENT_HEADER, agent.as_bytes())
}

/// A request on the web gateway's socket, for the device or link that has this token.
pub fn with_token<T>(message: T, token: &str) -> tonic::Request<T> {
    with_header(message, super::TOKEN_HEADER, token.as_bytes())
}

/// A request on the chat gateway's socket, for somebody who has written there.
pub fn from_chat<T>(message: T, sender: &super::ChatSender) -> tonic::Request<T> {
    with_header(message, super::CHAT_HEADER, &prost::Message::encode_to_vec(sender))
}

fn with_header<T>(message: T, name: &'static str, value: &[u8]) -> tonic::Request<T> {
    let mut request = tonic::Request::new(message);
    let value = tonic::metadata::MetadataValue::from_bytes(value);
    request.metadata_mut().insert_bin(name, value);
    request
}

/// A client that lasts as long as `stream`. It never dials again, so a lost link always shows as
/// an error.
async fn client_on(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Result<Client> {
    client_through(endpoint(), stream).await
}

fn endpoint() -> Endpoint {
    Endpoint::from_static("http://agents")
}

async fn client_through(
    endpoint: Endpoint,
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> Result<Client> {
    let mut unused = Some(TokioIo::new(stream));
    let connector = tower::service_fn(move |_| {
        let stream = unused.take().ok_or(io::Error::from(io::ErrorKind::NotConnected));
        std::future::ready(stream)
    });
    let channel =
        endpoint.connect_with_connector(connector).await.context("cannot talk to the server")?;
    Ok(AgentsClient::new(channel).max_decoding_message_size(usize::MAX))
}
