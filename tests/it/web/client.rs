//! A script's side of the gateway: plain HTTP, and the WebSocket.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use crate::harness::*;
use crate::team::json;

/// A home's gateway, on a port of its own.
pub struct Web<'a> {
    pub home: &'a Home,
    /// `127.0.0.1:PORT`.
    pub host: String,
}

impl<'a> Web<'a> {
    #[track_caller]
    pub fn start(home: &'a Home) -> Web<'a> {
        let started = json(home, &["web", "start", "--listen", "0"]);
        Web { home, host: started["listen"].as_str().unwrap().into() }
    }

    pub fn dial(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// The whole response. `head` lacks its last line break, and gets our `Host` if it has none.
    pub fn http(&self, head: &str, body: &str) -> String {
        let host = format!("\r\nHost: {}", self.host);
        let host = if head.contains("Host:") { "" } else { &host };
        let rest = format!("Connection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        let mut stream = self.dial();
        stream.write_all(format!("{head}{host}\r\n{rest}").as_bytes()).unwrap();
        let mut response = Vec::new();
        // A refusal may come with a reset, when a part of the request was never read.
        _ = stream.read_to_end(&mut response);
        String::from_utf8_lossy(&response).into()
    }

    /// The reply's body, which is a token or an error.
    pub fn redeem(&self, code: &str) -> Value {
        let head = "POST /redeem HTTP/1.1\r\nContent-Type: application/json";
        let response = self.http(head, &json!({ "code": code, "name": "script" }).to_string());
        response.split_once("\r\n\r\n").unwrap().1.parse().unwrap()
    }

    /// Runs `web pair` or `share`, and returns the token that its link gives.
    #[track_caller]
    pub fn token(&self, args: &[&str]) -> String {
        let redeemed = self.redeem(json(self.home, args)["code"].as_str().unwrap());
        redeemed["token"].as_str().unwrap_or_else(|| panic!("{redeemed}")).into()
    }

    #[track_caller]
    pub fn device(&self) -> Socket {
        self.connect(&self.token(&["web", "pair"]))
    }

    #[track_caller]
    pub fn guest(&self, session: &str, level: &str) -> Socket {
        self.connect(&self.token(&["share", session, "--access", level, "--unsandboxed"]))
    }

    pub fn open(&self) -> Socket {
        let (socket, _) =
            tungstenite::client(format!("ws://{}/ws", self.host), self.dial()).unwrap();
        Socket { socket, unread: VecDeque::new(), last_id: 0, welcome: Value::Null }
    }

    pub fn greet(&self, token: &str) -> Socket {
        let mut socket = self.open();
        socket.send(json!({ "type": "hello", "version": 1, "token": token }));
        socket
    }

    /// As the page does, it tries again while the server is away.
    #[track_caller]
    pub fn connect(&self, token: &str) -> Socket {
        eventually(|| {
            let url = format!("ws://{}/ws", self.host);
            let stream = TcpStream::connect(&self.host).map_err(|error| error.to_string())?;
            stream.set_read_timeout(Some(PATIENCE)).unwrap();
            let (mut socket, _) = tungstenite::client(url, stream).map_err(|it| it.to_string())?;
            let hello = json!({ "type": "hello", "version": 1, "token": token });
            socket.send(Message::text(hello.to_string())).map_err(|it| it.to_string())?;
            let first = socket.read().map_err(|error| error.to_string())?;
            let welcome: Value = first.to_text().unwrap().parse().unwrap_or_default();
            if welcome["type"] != "welcome" {
                assert_ne!(welcome["code"], "no_access", "{welcome}");
                return Err(welcome.to_string());
            }
            Ok(Socket { socket, unread: VecDeque::new(), last_id: 0, welcome })
        })
    }
}

pub struct Socket {
    socket: WebSocket<TcpStream>,
    /// What came while something else was awaited.
    pub unread: VecDeque<Value>,
    last_id: u64,
    pub welcome: Value,
}

impl Socket {
    pub fn send(&mut self, message: Value) {
        self.socket.send(Message::text(message.to_string())).unwrap();
    }

    /// The next message that passes `is_wanted`. Others stay for later.
    #[track_caller]
    pub fn find(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let deadline = std::time::Instant::now() + PATIENCE;
        loop {
            if let Some(index) = self.unread.iter().position(&is_wanted) {
                return self.unread.remove(index).unwrap();
            }
            assert!(std::time::Instant::now() < deadline, "only {:.3000}", self.all());
            match self.socket.read() {
                Ok(Message::Text(text)) => self.unread.push_back(text.parse().unwrap()),
                Ok(Message::Ping(_)) => {}
                other => panic!("got {other:?} after {:.3000}", self.all()),
            }
        }
    }

    /// The next message of this type that holds this text, as JSON has it.
    #[track_caller]
    pub fn next(&mut self, kind: &str, text: &str) -> Value {
        self.find(|message| message["type"] == kind && message.to_string().contains(text))
    }

    pub fn all(&self) -> String {
        self.unread.iter().map(Value::to_string).collect()
    }

    /// Its result or its error.
    #[track_caller]
    pub fn ask(&mut self, mut request: Value) -> Value {
        self.last_id += 1;
        let id = self.last_id;
        request["id"] = id.into();
        self.send(request);
        self.find(|message| message["id"] == id)
    }

    #[track_caller]
    pub fn ok(&mut self, request: Value) -> Value {
        let reply = self.ask(request.clone());
        assert_eq!(reply["type"], "result", "{request}: {reply}");
        reply
    }

    /// Reads to the end, and returns the code that it was closed with, or 0 for none.
    #[track_caller]
    pub fn closing_code(&mut self) -> u16 {
        let deadline = std::time::Instant::now() + PATIENCE;
        while std::time::Instant::now() < deadline {
            match self.socket.read() {
                Ok(Message::Close(frame)) => return frame.map_or(0, |frame| frame.code.into()),
                Ok(Message::Text(text)) => self.unread.push_back(text.parse().unwrap()),
                Ok(_) => {}
                Err(tungstenite::Error::Io(error))
                    if error.kind() == std::io::ErrorKind::WouldBlock => {}
                Err(_) => return 0,
            }
        }
        panic!("it stays open, after {:.3000}", self.all());
    }
}
