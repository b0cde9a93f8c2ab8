//! The other side of the kind `command`. Its program only joins its input and output to a port of
//! the test's. Like a good one, it repeats each event until that is acknowledged.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

const RETRY: Duration = Duration::from_secs(2);

pub struct ProgramWorld {
    port: u16,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    link: Option<TcpStream>,
    unacked: Vec<Value>,
    /// Each with its `chat`, its `key`, and the fields of a `Sent`.
    sent: Vec<Value>,
    events: u64,
    settings: Value,
    faults: Vec<&'static str>,
    typing: u64,
    refusals: u64,
    limited_until: Option<Instant>,
}

impl ProgramWorld {
    pub fn start() -> ProgramWorld {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let world =
            ProgramWorld { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let state = world.state.clone();
        std::thread::spawn(move || {
            for link in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || {
                    for line in BufReader::new(&link).lines().map_while(Result::ok) {
                        state.lock().take(line.parse().unwrap_or_default(), &link);
                    }
                });
            }
        });
        world
    }

    pub fn ids(&self) -> Value {
        let script = format!("exec 3<>/dev/tcp/127.0.0.1/{}; cat <&3 & exec cat >&3", self.port);
        json!({
            "command": ["bash", "-c", script],
            "token": "the-programs-own-token",
            "group": "group", "ann": "ann", "bob": "bob", "eve": "eve",
        })
    }

    pub fn call(&self, name: &str, arguments: &Value) -> Value {
        let mut state = self.state.lock();
        let user = &arguments["user"];
        match name {
            "say" => {
                let is_group = arguments["group"] == true;
                return state.publish(json!({
                    "type": "message", "user": user, "name": user, "text": arguments["text"],
                    "chat": if is_group { json!("group") } else { user.clone() },
                    "private": !is_group,
                    "thread": arguments["thread"], "mentioned": arguments["mention"],
                    "reply_to": arguments.get("reply_to").filter(|id| *id != ""),
                }));
            }
            "press" => {
                let chat = state.find(&arguments["message"])["chat"].clone();
                let mut press = json!({ "type": "press", "chat": chat, "private": true });
                press.as_object_mut().unwrap().extend(arguments.as_object().unwrap().clone());
                state.publish(press);
            }
            "read" => {
                return state
                    .sent
                    .iter()
                    .filter(|it| it["chat"] == arguments["chat"])
                    .cloned()
                    .collect();
            }
            "state" => {
                let State { faults, typing, refusals, .. } = &*state;
                return json!({ "faults": faults, "typing": typing, "refusals": refusals });
            }
            "set" => {
                for (name, value) in arguments.as_object().unwrap() {
                    state.settings[name] = value.clone();
                }
            }
            "drop" => state.hang_up(),
            _ => panic!("it has no call {name}"),
        }
        Value::Null
    }
}

impl State {
    fn hang_up(&mut self) {
        if let Some(link) = self.link.take() {
            _ = link.shutdown(Shutdown::Both);
        }
    }

    fn write(&self, line: &Value) {
        if let Some(mut link) = self.link.as_ref() {
            _ = link.write_all(format!("{line}\n").as_bytes());
        }
    }

    /// Returns its id.
    fn publish(&mut self, mut event: Value) -> Value {
        self.events += 1;
        event["id"] = format!("event-{}", self.events).into();
        self.write(&event);
        if self.settings["repeats"] == true {
            self.write(&event);
        }
        self.unacked.push(event.clone());
        event["id"].take()
    }

    fn find(&mut self, id: &Value) -> &mut Value {
        self.sent.iter_mut().find(|sent| sent["id"] == *id).unwrap()
    }

    fn take(&mut self, line: Value, link: &TcpStream) {
        let done = |id: &Value| json!({ "type": "done", "request": line["request"], "id": id });
        let answer = match line["type"].as_str().unwrap_or_default() {
            "hello" => return self.greet(link),
            "ack" => return self.unacked.retain(|event| event["id"] != line["id"]),
            "typing" => return self.typing += u64::from(line["on"] == true),
            "open" => done(&line["user"]),
            "send" if self.is_limited() => {
                let seconds = RETRY.as_secs();
                json!({ "type": "failed", "request": line["request"], "retry_after": seconds })
            }
            "send" => {
                if self.sent.iter().all(|sent| sent["id"] != line["key"]) {
                    let thread = line["thread"].as_str().unwrap_or_default();
                    self.sent
                        .push(json!({ "id": line["key"], "chat": line["chat"], "thread": thread }));
                    fill(self.find(&line["key"]), &line);
                }
                done(&line["key"])
            }
            "edit" if self.sent.iter().all(|sent| sent["id"] != line["id"]) => {
                json!({ "type": "failed", "request": line["request"], "text": "no such message" })
            }
            "edit" => {
                fill(self.find(&line["id"]), &line);
                done(&line["id"])
            }
            _ => return,
        };
        // The next program's requests have the same numbers.
        _ = { link }.write_all(format!("{answer}\n").as_bytes());
    }

    fn greet(&mut self, link: &TcpStream) {
        self.hang_up();
        self.link = link.try_clone().ok();
        if self.settings["down"] == true {
            return self.hang_up();
        }
        self.write(&json!({ "type": "ready", "name": "the test" }));
        for event in &self.unacked {
            self.write(event);
        }
    }

    fn is_limited(&mut self) -> bool {
        if self.limited_until > Some(Instant::now()) {
            self.faults.push("a retry came too early");
        }
        let Some(left @ 1..) = self.settings["limits"].as_u64() else { return false };
        self.settings["limits"] = (left - 1).into();
        self.refusals += 1;
        self.limited_until = Some(Instant::now() + RETRY);
        true
    }
}

fn fill(sent: &mut Value, request: &Value) {
    let text = request["text"].as_str().unwrap();
    let fenced = regex::Regex::new(r"(?s)```\w*\n(.*?)\n```").unwrap();
    let buttons = request["buttons"].as_array().into_iter().flatten();
    sent["text"] = text.into();
    sent["markup"] = text.into();
    sent["blocks"] = fenced.captures_iter(text).map(|found| found[1].to_owned()).collect();
    sent["buttons"] = buttons.map(|button| button["id"].clone()).collect();
    sent["edited"] = (request["type"] == "edit").into();
}
