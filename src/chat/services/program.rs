//! The kind `command`: any program that speaks our events as lines of JSON. `docs/chat-protocol.md`
//! describes them.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::convert::Infallible;
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Child;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until, timeout};

use super::{Json, MAX_WAIT_SECONDS};
use crate::api::ChannelSettings;
use crate::base::files::expand_home;
use crate::chat::service::{Fault, Incoming, Inlet, Outgoing, Place, Profile, Result, Service};
use crate::chat::text::Dialect;
use crate::platform;

const VERSION: u32 = 1;
const TOKEN_VARIABLE: &str = "AGENTS_CHAT_TOKEN";
const MAX_LINE: u64 = 4 << 20;
const ANSWER_LIMIT: Duration = Duration::from_secs(60);
/// After its output has ended, this is how long its last words may take.
const LAST_WORDS: Duration = Duration::from_millis(500);

pub struct Program {
    command: Vec<String>,
    token: String,
    /// To the program, once it is ready.
    input: RefCell<Option<mpsc::UnboundedSender<Value>>>,
    /// The requests that it has yet to answer, by their numbers.
    asked: RefCell<HashMap<u64, oneshot::Sender<Value>>>,
    requests: Cell<u64>,
    /// It has asked for no request before this time.
    rests_until: Cell<Instant>,
}

impl Program {
    pub fn new(settings: ChannelSettings) -> Program {
        Program {
            command: settings.command,
            token: settings.tokens.concat(),
            input: RefCell::default(),
            asked: RefCell::default(),
            requests: Cell::new(0),
            rests_until: Cell::new(Instant::now()),
        }
    }

    fn spawn(&self) -> std::io::Result<Child> {
        let home = std::env::home_dir().unwrap_or("/".into());
        let mut command = std::process::Command::new(expand_home(&self.command[0], &home));
        command.args(&self.command[1..]).current_dir(home).env(TOKEN_VARIABLE, &self.token);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        platform::end_with_parent(&mut command);
        tokio::process::Command::from(command).kill_on_drop(true).spawn()
    }

    fn act_on(
        &self,
        line: Value,
        input: &mpsc::UnboundedSender<Value>,
        events: &mpsc::UnboundedSender<Value>,
        inlet: &Inlet<'_>,
    ) -> Result<()> {
        match line["type"].as_str() {
            Some("ready") => {
                inlet.health.name_bot(&line["name"].text());
                inlet.health.connect();
                self.input.replace(Some(input.clone()));
            }
            Some("problem") if line["fatal"] == true => {
                return Err(Fault::Setup(line["text"].text()));
            }
            Some("problem") => {
                inlet.health.note("problem", line["text"].as_str().map(String::from))
            }
            Some("done" | "failed") => {
                let asked = line["request"]
                    .as_u64()
                    .and_then(|number| self.asked.borrow_mut().remove(&number));
                if let Some(answer) = asked {
                    _ = answer.send(line);
                }
            }
            Some("message" | "press") => _ = events.send(line),
            // A later version of the program may know more kinds.
            Some(_) => {}
            None => {
                inlet.health.note("line", Some("its program wrote a line that is no event".into()))
            }
        }
        Ok(())
    }

    fn tell(&self, line: Value) -> Result<()> {
        let is_sent = self.input.borrow().as_ref().is_some_and(|input| input.send(line).is_ok());
        is_sent.then_some(()).ok_or_else(|| Fault::Passing("its program is not running".into()))
    }

    /// Returns the `id` of the answer.
    async fn ask(&self, kind: &str, mut line: Value) -> Result<String> {
        while self.rests_until.get() > Instant::now() {
            sleep_until(self.rests_until.get()).await;
        }
        let number = self.requests.replace(self.requests.get() + 1);
        line["type"] = kind.into();
        line["request"] = number.into();
        self.tell(line)?;
        let (answer, answered) = oneshot::channel();
        self.asked.borrow_mut().insert(number, answer);
        let answer = timeout(ANSWER_LIMIT, answered).await;
        self.asked.borrow_mut().remove(&number);
        let Ok(Ok(answer)) = answer else {
            return Err(Fault::Passing("its program did not answer".into()));
        };
        if answer["type"] == "done" {
            return Ok(answer["id"].text());
        }
        let Some(seconds) = answer["retry_after"].as_f64() else {
            return Err(Fault::Refused(answer["text"].text()));
        };
        self.rests_until
            .set(Instant::now() + Duration::from_secs_f64(seconds.clamp(0.0, MAX_WAIT_SECONDS)));
        Err(Fault::Passing(answer["text"].text()))
    }
}

async fn take(line: Value, input: &mpsc::UnboundedSender<Value>, inlet: &Inlet<'_>) {
    match Incoming::deserialize(&line) {
        Ok(event) => {
            inlet.take(vec![event], line.get("cursor").cloned().or(inlet.cursor())).await;
            _ = input.send(json!({ "type": "ack", "chat": line["chat"], "id": line["id"] }));
        }
        Err(error) => {
            inlet.health.note("line", Some(format!("its program wrote a bad event: {error}")))
        }
    }
}

/// `None` at the end. What is longer than the limit comes in parts.
async fn next_line(reader: &mut (impl AsyncBufRead + Unpin)) -> Option<String> {
    let mut line = Vec::new();
    reader.take(MAX_LINE).read_until(b'\n', &mut line).await.ok().filter(|count| *count > 0)?;
    Some(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim().into())
}

#[tonic::async_trait(?Send)]
impl Service for Program {
    fn profile(&self) -> Profile {
        Profile {
            dialect: Dialect::Markdown,
            prefix: '/',
            typing_lasts: Duration::MAX,
            has_reactions: false,
        }
    }

    async fn listen(&self, inlet: &Inlet) -> Result<Infallible> {
        let cannot_run = |cause: String| Fault::Setup(format!("cannot run its command: {cause}"));
        let mut child = self.spawn().map_err(|error| cannot_run(error.to_string()))?;
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(cannot_run("it has no pipes".into()));
        };
        let (input, mut to_write) = mpsc::unbounded_channel();
        _ = input.send(
            json!({ "type": "hello", "version": VERSION, "cursor": inlet.cursor::<Value>() }),
        );
        let writing = async {
            while let Some(line) = to_write.recv().await {
                // If it has ended, its output tells.
                _ = stdin.write_all(format!("{line}\n").as_bytes()).await;
            }
        };
        // While the ledger is full, only the program's answers can make room.
        let (events, mut to_take) = mpsc::unbounded_channel();
        let taking = async {
            while let Some(line) = to_take.recv().await {
                take(line, &input, inlet).await;
            }
        };
        let reading = async {
            let mut stdout = BufReader::new(stdout);
            while let Some(line) = next_line(&mut stdout).await {
                if !line.is_empty() {
                    self.act_on(line.parse().unwrap_or_default(), &input, &events, inlet)?;
                }
            }
            tokio::time::sleep(LAST_WORDS).await;
            Ok(())
        };
        let mut last_words = String::new();
        let overhearing = async {
            let mut stderr = BufReader::new(stderr);
            while let Some(line) = next_line(&mut stderr).await {
                if !line.is_empty() {
                    last_words = format!(": {line}");
                }
            }
        };
        let ended = tokio::select! {
            ended = reading => ended,
            _ = async { tokio::join!(writing, taking, overhearing) } => Ok(()),
        };
        self.input.take();
        self.asked.take();
        ended.and(Err(Fault::Passing(format!("its program has ended{last_words}"))))
    }

    async fn send(&self, message: Outgoing<'_>) -> Result<String> {
        self.ask("send", json!(message)).await
    }

    async fn edit(&self, id: &str, message: Outgoing<'_>) -> Result<()> {
        let line = json!({ "chat": message.place.chat, "id": id, "text": message.text });
        self.ask("edit", line).await.map(drop)
    }

    async fn set_typing(&self, place: &Place, _: &str, is_on: bool) -> Result<()> {
        let mut line = json!(place);
        line["type"] = "typing".into();
        line["on"] = is_on.into();
        self.tell(line)
    }

    async fn private_chat(&self, user: &str, _: Option<&str>) -> Result<String> {
        self.ask("open", json!({ "user": user })).await
    }
}
