//! A WebSocket that carries JSON, and that notices when its link has died.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use crate::chat::service::{Fault, Result};

const LIMIT: Duration = Duration::from_secs(15);
/// After this long without a frame it sends a ping, and after as long again it gives up.
const SILENCE: Duration = Duration::from_secs(45);

pub struct Socket {
    stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    deadline: Instant,
    has_pinged: bool,
    /// With which the other side has closed it.
    pub close_code: Option<u16>,
}

fn lost(cause: impl std::fmt::Display) -> Fault {
    Fault::Passing(format!("the connection was lost: {cause}"))
}

impl Socket {
    pub async fn open(url: &str) -> Result<Socket> {
        let failed = |cause: String| Fault::Passing(format!("cannot open its WebSocket: {cause}"));
        let opened = timeout(LIMIT, tokio_tungstenite::connect_async(url)).await;
        let opened = opened.map_err(|_| failed("it timed out".into()))?;
        // Slack's address holds a ticket.
        let (stream, _) = opened.map_err(|error| failed(error.to_string().replace(url, "it")))?;
        Ok(Socket {
            stream,
            deadline: Instant::now() + SILENCE,
            has_pinged: false,
            close_code: None,
        })
    }

    pub async fn send(&mut self, json: Value) -> Result<()> {
        self.send_frame(Message::text(json.to_string())).await
    }

    async fn send_frame(&mut self, frame: Message) -> Result<()> {
        timeout(LIMIT, self.stream.send(frame)).await.map_err(lost)?.map_err(lost)
    }

    /// Nothing is lost if it is cancelled.
    pub async fn next(&mut self) -> Result<Value> {
        loop {
            let frame = timeout_at(self.deadline, self.stream.next()).await;
            self.deadline = Instant::now() + SILENCE;
            let had_pinged = std::mem::replace(&mut self.has_pinged, frame.is_err());
            match frame {
                Err(_) if had_pinged => return Err(lost("it has gone silent")),
                Err(_) => self.send_frame(Message::Ping(Default::default())).await?,
                Ok(Some(Ok(Message::Text(text)))) => return Ok(text.parse().unwrap_or_default()),
                Ok(Some(Ok(Message::Close(frame)))) => {
                    self.close_code = frame.map(|frame| frame.code.into());
                    return Err(lost("the service has closed it"));
                }
                Ok(Some(Ok(_))) => {}
                Ok(Some(Err(error))) => return Err(lost(error)),
                Ok(None) => return Err(lost("it has ended")),
            }
        }
    }
}
