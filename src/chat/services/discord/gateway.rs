//! Discord's gateway connection: its greeting, its heartbeat, and resuming it after a drop.

use std::convert::Infallible;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use crate::chat::service::{Fault, Result};
use crate::chat::services::socket::Socket;

/// Messages in servers and direct ones. Mentions have their text without the privileged intent.
const INTENTS: u32 = 1 << 9 | 1 << 12;
const DISPATCH: u64 = 0;
const HEARTBEAT: u64 = 1;
const IDENTIFY: u64 = 2;
const RESUME: u64 = 6;
const RECONNECT: u64 = 7;
const INVALID_SESSION: u64 = 9;
const HEARTBEAT_ACK: u64 = 11;

/// What it takes to go on where a connection has ended.
#[derive(Clone)]
pub struct Session {
    pub id: String,
    pub url: String,
    /// Of the last event that was handed over.
    pub sequence: u64,
}

pub struct Connection {
    socket: Socket,
    interval: Duration,
    /// Discord has said that the session is over.
    pub is_session_lost: bool,
}

impl Connection {
    /// Resumes the session if there is one.
    pub async fn open(url: &str, token: &str, session: Option<&Session>) -> Result<Connection> {
        let mut socket =
            Socket::open(&format!("{}/?v=10&encoding=json", url.trim_end_matches('/'))).await?;
        let millis = socket.next().await?["d"]["heartbeat_interval"].as_u64().filter(|it| *it > 0);
        let millis = millis.ok_or_else(|| Fault::Passing("Discord sent no greeting".into()))?;
        let name = env!("CARGO_PKG_NAME");
        let (op, mut data) = match session {
            Some(session) => (RESUME, json!({ "session_id": session.id, "seq": session.sequence })),
            None => {
                let about = json!({ "os": std::env::consts::OS, "browser": name, "device": name });
                (IDENTIFY, json!({ "intents": INTENTS, "properties": about }))
            }
        };
        data["token"] = token.into();
        socket.send(json!({ "op": op, "d": data })).await?;
        Ok(Connection { socket, interval: Duration::from_millis(millis), is_session_lost: false })
    }

    /// Keeps it alive, and passes its events on.
    pub async fn serve(&mut self, events: mpsc::UnboundedSender<Value>) -> Result<Infallible> {
        let mut beat_at = Instant::now() + self.interval.mul_f64(fastrand::f64());
        let mut is_acked = true;
        let mut sequence = Value::Null;
        loop {
            let frame = tokio::select! {
                biased;
                frame = self.socket.next() => frame.map_err(|fault| self.explain(fault))?,
                () = sleep_until(beat_at) => {
                    if !std::mem::take(&mut is_acked) {
                        return Err(Fault::Passing("Discord did not answer a heartbeat".into()));
                    }
                    beat_at = Instant::now() + self.interval;
                    json!({ "op": HEARTBEAT })
                }
            };
            match frame["op"].as_u64() {
                Some(DISPATCH) => {
                    sequence = frame["s"].clone();
                    _ = events.send(frame);
                }
                Some(HEARTBEAT) => {
                    self.socket.send(json!({ "op": HEARTBEAT, "d": sequence })).await?
                }
                Some(HEARTBEAT_ACK) => is_acked = true,
                Some(op @ (RECONNECT | INVALID_SESSION)) => {
                    self.is_session_lost = op == INVALID_SESSION && frame["d"] != true;
                    return Err(Fault::Passing("Discord asks for a new connection".into()));
                }
                _ => {}
            }
        }
    }

    fn explain(&mut self, fault: Fault) -> Fault {
        self.is_session_lost = matches!(self.socket.close_code, Some(1000 | 1001 | 4007 | 4009));
        match self.socket.close_code {
            Some(4004) => Fault::Setup(super::BAD_TOKEN.into()),
            Some(code @ 4010..=4014) => {
                Fault::Setup(format!("Discord refuses the connection for good, with {code}"))
            }
            _ => fault,
        }
    }
}
