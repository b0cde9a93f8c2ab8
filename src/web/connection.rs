//! One WebSocket, from its greeting to its end.
//!
//! All that it sends goes through a short outbox. While that is full, nothing more is read from
//! the server, so a client that does not read holds little memory and delays nobody else.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::ws::{CloseFrame, Message, WebSocket};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tonic::Streaming;

use super::feeds::Feeds;
use super::protocol::{self, Code, Control, Failure, Greeting, Request};
use super::{Gateway, hosts, requests, sessions};
use crate::api;
use crate::base::rate::RateLimit;

const GREETING_TIME: Duration = Duration::from_secs(5);
/// Before a wrong token is told so. Meanwhile it takes up one of the connections.
const WRONG_TOKEN_PAUSE: Duration = Duration::from_millis(500);
const PING_INTERVAL: Duration = Duration::from_secs(20);
/// A client that has not even answered a ping for this long has gone.
const SILENCE: Duration = Duration::from_secs(60);
const FAREWELL_TIME: Duration = Duration::from_secs(1);
const OUTBOX: usize = 2;
/// Messages beyond this rate are read later.
const BURST: u32 = 200;
const MESSAGE_INTERVAL: Duration = Duration::from_millis(10);
const MAX_CALLS_UNDER_WAY: usize = 8;

// The codes with which we close.
const TRY_AGAIN: u16 = 1013;
const BAD_MESSAGE: u16 = 4400;
const NO_ACCESS: u16 = 4401;

/// A client that has been admitted, and the way to the server for it.
#[derive(Clone)]
pub struct Peer {
    client: api::Client,
    token: Arc<str>,
    pub wants_markup: bool,
    outbox: mpsc::Sender<String>,
}

impl Peer {
    pub fn server(&self) -> api::Client {
        self.client.clone()
    }

    /// A request in its name.
    pub fn ask<T>(&self, message: T) -> tonic::Request<T> {
        api::with_token(message, &self.token)
    }

    /// Waits until there is room for it.
    pub async fn tell(&self, message: Value) {
        self.tell_text(message.to_string()).await;
    }

    pub async fn tell_text(&self, message: String) {
        // It fails only once the connection is ending.
        _ = self.outbox.send(message).await;
    }

    /// A success is told only if its request had an id.
    async fn reply(&self, id: Value, outcome: Result<Value, Failure>) {
        let mut reply = match outcome {
            Ok(_) if id.is_null() => return,
            Ok(mut fields) => {
                fields["type"] = "result".into();
                fields
            }
            Err(failure) => failure.to_json(),
        };
        reply["id"] = id;
        self.tell(reply).await;
    }
}

pub async fn serve(gateway: Arc<Gateway>, socket: WebSocket) {
    let (mut sink, mut stream) = socket.split();
    let Err(failure) = converse(&gateway, &mut sink, &mut stream).await else { return };
    let code = match failure.code {
        Code::NoAccess => NO_ACCESS,
        Code::Invalid => BAD_MESSAGE,
        _ => TRY_AGAIN,
    };
    let farewell = async {
        sink.send(Message::text(failure.to_json().to_string())).await?;
        sink.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await?;
        // Closing with its messages unread could discard ours.
        while let Some(Ok(_)) = stream.next().await {}
        Ok::<(), axum::Error>(())
    };
    _ = timeout(FAREWELL_TIME, farewell).await;
}

/// Returns `Ok` if the client has left, and otherwise why it must.
async fn converse(
    gateway: &Arc<Gateway>,
    sink: &mut SplitSink<WebSocket, Message>,
    stream: &mut SplitStream<WebSocket>,
) -> Result<(), Failure> {
    let Greeting::Hello { token, markup, .. } = read_greeting(stream).await?;
    let client = api::client_at(&gateway.socket).await.map_err(|_| Failure::server_away())?;
    let (outbox, to_send) = mpsc::channel(OUTBOX);
    let peer = Peer { client, token: token.into(), wants_markup: markup, outbox };
    let (mut grant, is_device) = admit(gateway, &peer).await?;
    let (attachment, updates) = sessions::attach(gateway.clone(), peer.clone()).await?;
    tokio::select! {
        biased;
        ended = grant.message() => Err(ended.err().map_or(Failure::server_away(), Failure::from)),
        () = write(sink, to_send) => Ok(()),
        outcome = read(stream, &peer, Feeds::new(peer.clone(), attachment)) => outcome,
        failure = updates.pass_on() => Err(failure),
        Err(failure) = hosts::pass_on(&peer), if is_device => Err(failure),
    }
}

async fn read_greeting(stream: &mut SplitStream<WebSocket>) -> Result<Greeting, Failure> {
    let invalid = |why: String| Failure::new(Code::Invalid, why);
    let Ok(Some(Ok(Message::Text(text)))) = timeout(GREETING_TIME, stream.next()).await else {
        return Err(invalid("the first message is `hello`, within 5 seconds".into()));
    };
    // The parser's own words might quote the token.
    let greeting = serde_json::from_str(&text)
        .map_err(|_| invalid("the first message is `hello`, with `version` and `token`".into()))?;
    match greeting {
        Greeting::Hello { version: protocol::VERSION, .. } => Ok(greeting),
        _ => Err(invalid(format!("this server speaks only version {}", protocol::VERSION))),
    }
}

/// Welcomes the client. Returns a stream that ends with its access, or with the server, and whether
/// it is a paired device.
async fn admit(
    gateway: &Gateway,
    peer: &Peer,
) -> Result<(Streaming<api::OwnGrant>, bool), Failure> {
    let mut stream = match peer.server().watch_grant(peer.ask(api::Empty {})).await {
        Ok(stream) => stream.into_inner(),
        Err(refusal) => {
            sleep(WRONG_TOKEN_PAUSE).await;
            return Err(refusal.into());
        }
    };
    let own = stream.message().await?.ok_or_else(Failure::server_away)?;
    let welcome = json!({
        "type": "welcome",
        "version": protocol::VERSION,
        "build": gateway.files.build,
        "time": crate::base::clock::now(),
        "grant": own.grant.map(|grant| grant.to_json()),
        "colors": super::rows::colors(&own.colors.unwrap_or_default().colors),
    });
    let is_device = welcome["grant"]["access"] == "device";
    peer.tell(welcome).await;
    Ok((stream, is_device))
}

async fn write(sink: &mut SplitSink<WebSocket, Message>, mut to_send: mpsc::Receiver<String>) {
    let first_ping = tokio::time::Instant::now() + PING_INTERVAL;
    let mut pings = tokio::time::interval_at(first_ping, PING_INTERVAL);
    loop {
        let message = tokio::select! {
            Some(text) = to_send.recv() => Message::text(text),
            _ = pings.tick() => Message::Ping(<_>::default()),
        };
        if !matches!(timeout(SILENCE, sink.send(message)).await, Ok(Ok(()))) {
            return;
        }
    }
}

async fn read(
    stream: &mut SplitStream<WebSocket>,
    peer: &Peer,
    mut feeds: Feeds,
) -> Result<(), Failure> {
    let mut rate = RateLimit::new(BURST, MESSAGE_INTERVAL);
    let mut under_way = JoinSet::new();
    loop {
        let delay = rate.book(Instant::now());
        if !delay.is_zero() {
            sleep(delay).await;
        }
        let text = match timeout(SILENCE, stream.next()).await {
            Ok(Some(Ok(Message::Text(text)))) => text,
            Ok(Some(Ok(Message::Binary(_)))) => {
                return Err(Failure::new(Code::Invalid, "messages are text"));
            }
            Ok(Some(Ok(_))) => continue,
            Ok(Some(Err(error))) => return Err(Failure::new(Code::Invalid, error)),
            Ok(None) | Err(_) => return Ok(()),
        };
        while under_way.try_join_next().is_some() {}
        let (id, request) = protocol::parse(&text);
        let outcome = match request {
            Err(failure) => Err(failure),
            Ok(Request::Control(control)) => carry_out(control, &mut feeds).await,
            Ok(Request::Call(call)) if call.keeps_order() => requests::make(call, peer).await,
            Ok(Request::Call(_)) if under_way.len() >= MAX_CALLS_UNDER_WAY => {
                Err(Failure::new(Code::Limit, "too many requests are under way"))
            }
            Ok(Request::Call(call)) => {
                let peer = peer.clone();
                under_way
                    .spawn(async move { peer.reply(id, requests::make(call, &peer).await).await });
                continue;
            }
        };
        peer.reply(id, outcome).await;
    }
}

async fn carry_out(control: Control, feeds: &mut Feeds) -> Result<Value, Failure> {
    match control {
        Control::Ping {} => {}
        Control::Ack {} => feeds.acknowledge(),
        Control::Subscribe { session, topics } => return feeds.subscribe(session, topics).await,
        Control::Unsubscribe { session } => feeds.unsubscribe(&session).await,
    }
    Ok(json!({}))
}
