//! Talking to agents from a chat. `suite` runs on every kind of service, and the other modules on
//! whichever they need.

mod desk;
mod life;
mod matrix;
mod program;
mod rights;
mod services;
mod suite;

use std::cell::RefCell;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::*;
use crate::team::json;
use program::ProgramWorld;

/// It notes each prompt in `runs`, and answers with that and the number of earlier ones. `show`
/// answers with a file.
const BOT: &str = r#"
    input=$(cat); last=$(echo "$input" | tail -n 1); last=${last#User: }
    echo "$last" >>$TEST_ROOT/runs
    case $last in
        hold*) until [ -e $TEST_ROOT/go ]; do sleep 0.02; done ;;
        fail*) echo out of credit >&2; exit 4 ;;
        show*) exec cat "$TEST_ROOT/${last#show }" ;;
        env) exec env ;;
    esac
    echo "$last after $(echo "$input" | grep -c ^Assistant:)""#;

/// The other side of a channel. `tests/chat/world.py` describes its calls.
enum World {
    Script(RefCell<Background>),
    Program(ProgramWorld),
}

/// A message of the bot's.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Sent {
    pub id: String,
    pub thread: String,
    pub text: String,
    pub markup: String,
    pub blocks: Vec<String>,
    pub buttons: Vec<String>,
    pub edited: bool,
}

/// A channel whose owner is `ann`, and which also lets `bob` in. `eve` is a stranger.
pub struct Chat<'a> {
    pub home: &'a Home,
    pub kind: &'static str,
    world: World,
    /// Its `url`, its `token`, and the ids of `group` and of each person.
    pub ids: Value,
}

/// A home with the agents `bot` and `other`. Unless it is for the kind `command`, its commands run
/// in a network namespace that has only loopback.
pub fn home_for(kind: &str) -> (Home, Option<Background>) {
    let mut home = Home::new();
    home.install("bot", BOT);
    for name in ["bot", "other"] {
        home.write(
            &format!("state/agents/{name}.toml"),
            "command = ['bot']\nheadless.format = 'text'",
        );
    }
    if kind == "command" {
        return (home, None);
    }
    home.set("PATH", format!("{}:/usr/sbin", home.env["PATH"]));
    let script = "ip link set lo up; echo up; exec sleep infinity";
    let mut network = Background::start(home.tool("unshare").args(["-n", "sh", "-ec", script]));
    assert_eq!(network.next_line(), "up");
    home.program.splice(..0, ["nsenter", "-t", &network.id().to_string(), "-n"].map(String::from));
    (home, Some(network))
}

/// Runs a script of `tests/chat` in the home's network, with the Python that has Synapse.
pub fn script(home: &Home, name: &str, kind: &str) -> Background {
    let path = std::env::var_os("PATH").unwrap();
    let mut servers = std::env::split_paths(&path).map(|dir| dir.join("synapse_homeserver"));
    let server: PathBuf = servers.find_map(|path| path.canonicalize().ok()).expect("Synapse");
    let mut command = home.tool("nsenter");
    command.args(&home.program[1..4]).arg(server.with_file_name("python")).arg("-B");
    command.arg(fixture("chat").join(name)).arg(kind).current_dir(&home.root);
    Background::with_input(&mut command)
}

impl<'a> Chat<'a> {
    /// With its table in the config, and not started yet.
    pub fn new(home: &'a Home, kind: &'static str) -> Chat<'a> {
        let (world, ids) = if kind == "command" {
            let world = ProgramWorld::start();
            let ids = world.ids();
            (World::Program(world), ids)
        } else {
            let mut world = script(home, "serve.py", kind);
            let ids = world.next_line().parse().unwrap();
            (World::Script(world.into()), ids)
        };
        let chat = Chat { home, kind, world, ids };
        home.write(&format!("home/{kind}.token"), format!("{}\n", chat.id("token")));
        let Value::Object(ids) = &chat.ids else { unreachable!() };
        let way = if kind == "command" { "command" } else { "url" };
        let table = format!(
            "[[chat]]\nkind = '{kind}'\n{way} = {}\ntoken_file = '~/{kind}.token'\n\
             allow = [{}, {}]\nowner = {}\nagent = 'bot'\ndir = '~/../project'\n",
            ids[way], ids["ann"], ids["bob"], ids["ann"]
        );
        home.write("state/config.toml", format!("{}\n{table}", home.file("state/config.toml")));
        chat
    }

    pub fn started(home: &'a Home, kind: &'static str) -> Chat<'a> {
        let chat = Chat::new(home, kind);
        home.ok(&["chat", "start"]);
        chat
    }

    pub fn id(&self, name: &str) -> &str {
        self.ids[name].as_str().unwrap()
    }

    /// Replaces a part of the config.
    pub fn configure(&self, old: &str, new: &str) {
        let config = self.home.file("state/config.toml");
        assert_has(&config, old);
        self.home.write("state/config.toml", config.replace(old, new));
    }

    /// Adds lines to its table.
    pub fn add_settings(&self, lines: &str) {
        let kind = format!("kind = '{}'", self.kind);
        self.configure(&kind, &format!("{kind}\n{lines}"));
    }

    #[track_caller]
    pub fn call(&self, name: &str, mut arguments: Value) -> Value {
        match &self.world {
            World::Program(world) => world.call(name, &arguments),
            World::Script(world) => {
                arguments["call"] = name.into();
                let mut world = world.borrow_mut();
                world.send(format!("{arguments}\n"));
                world.next_line().parse().unwrap()
            }
        }
    }

    /// `how` may have `group`, `mention`, `thread` and `reply_to`. Returns the message's id.
    pub fn say_so(&self, user: &str, text: &str, how: Value) -> String {
        let mut message = json!({
            "user": user, "text": text,
            "group": false, "mention": false, "thread": "", "reply_to": "",
        });
        message.as_object_mut().unwrap().extend(how.as_object().unwrap().clone());
        self.call("say", message).as_str().unwrap().into()
    }

    pub fn say(&self, user: &str, text: &str) -> String {
        self.say_so(user, text, json!({}))
    }

    pub fn press(&self, user: &str, message: &Sent, button: &str) {
        self.call("press", json!({ "user": user, "message": message.id, "button": button }));
    }

    /// All that the bot has sent to the `group`, or to somebody's private chat.
    pub fn read(&self, chat: &str) -> Vec<Sent> {
        serde_json::from_value(self.call("read", json!({ "chat": chat }))).unwrap()
    }

    pub fn texts(&self, chat: &str) -> Vec<String> {
        self.read(chat).into_iter().map(|sent| sent.text).collect()
    }

    #[track_caller]
    pub fn find(&self, chat: &str, is_wanted: impl Fn(&Sent) -> bool) -> Sent {
        eventually(|| {
            let all = self.read(chat);
            let found = all.iter().rfind(|sent| is_wanted(sent)).cloned();
            found.ok_or_else(|| format!("not among {all:#?}\n{}", self.status()))
        })
    }

    /// Waits for a message that has these words.
    #[track_caller]
    pub fn hear(&self, chat: &str, words: &str) -> Sent {
        self.find(chat, |sent| sent.text.contains(words))
    }

    /// Says something in private, and returns the next message there.
    #[track_caller]
    pub fn ask(&self, user: &str, text: &str) -> String {
        let earlier = self.read(user);
        self.say(user, text);
        self.find(user, |sent| earlier.iter().all(|old| old.id != sent.id)).text
    }

    /// That of its channel.
    pub fn status(&self) -> Value {
        let all = json(self.home, &["chat", "status"]);
        let mut channels = all["channels"].as_array().unwrap().iter();
        channels.find(|channel| channel["name"] == self.kind).cloned().unwrap_or(all)
    }

    #[track_caller]
    pub fn wait_for_problem(&self, words: &str) {
        eventually(|| {
            let status = self.status().to_string();
            if status.contains(words) { Ok(()) } else { Err(status) }
        });
    }

    /// Waits until it is connected and has nothing left to do.
    #[track_caller]
    pub fn settle(&self) {
        let standing = |status: Value| json!([status["state"], status["waiting"]]);
        until_equal(|| standing(self.status()), json!(["connected", 0]));
    }

    pub fn gateway_pid(&self) -> u32 {
        eventually(|| {
            let status = json(self.home, &["chat", "status"]);
            status["pid"].as_u64().map(|pid| pid as u32).ok_or(status.to_string())
        })
    }

    pub fn runs(&self) -> Vec<String> {
        self.home.file("runs").lines().map(String::from).collect()
    }

    /// What the bot has done against the service's rules, or our promises.
    pub fn faults(&self) -> Vec<String> {
        serde_json::from_value(self.call("state", json!({}))["faults"].clone()).unwrap()
    }
}
