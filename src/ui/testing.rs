//! Drives a cockpit in unit tests, with no terminal, no server and a clock that stands still.

use std::time::{Duration, Instant};

use ratatui::layout::Rect;

use super::canvas::{BLANK, cells_of};
use super::cockpit::{Cockpit, Opening, Stale};
use super::ids::{HostId, SessionKey};
use super::keys::Keymap;
use super::message::{Failure, Message, Reply};
use super::model::{Host, Model, Now};
use super::request::{Call, Request, TeamCall};
use super::settings::Settings;
use crate::api;
use crate::terminal::input::{Event, Input, Key};
use crate::terminal::{Cell, Row};

/// Some time in 2027, in milliseconds.
pub const NOW: i64 = 1_800_000_000_000;
pub const MINUTE: i64 = 60_000;
pub const PROJECT: &str = "/home/user/src/shop";
pub const OTHER_HOST: &str = "[[host]]\nname = 'build'\nssh = 'me@far'";

/// A session's id is its name.
pub fn key(name: &str) -> SessionKey {
    SessionKey::new(&HostId::Main, name)
}

/// A Claude that has been idle for five minutes.
pub fn session(number: u32, name: &str) -> api::Session {
    api::Session {
        id: name.into(),
        name: name.into(),
        number,
        agent: "claude".into(),
        dir: PROJECT.into(),
        project: PROJECT.into(),
        checkout: PROJECT.into(),
        branch: "main".into(),
        state: api::State::Idle.into(),
        state_since: NOW - 5 * MINUTE,
        ..Default::default()
    }
}

/// From a server of this version, with this process id.
pub fn welcome(pid: u32) -> Option<api::Welcome> {
    let version = crate::VERSION.into();
    let server = api::ServerInfo { pid, version, has_later_fields: true, ..Default::default() };
    Some(api::Welcome { server: Some(server), layout: String::new() })
}

pub fn agent(name: &str, installed: bool) -> api::Agent {
    api::Agent { name: name.into(), title: name.to_uppercase(), installed, ..Default::default() }
}

fn caller() -> api::Caller {
    let env = vec![b"HOME=/home/user".to_vec()];
    api::Caller { env, dir: PROJECT.into(), ..Default::default() }
}

fn settings(config: &str, users_keymap: &str) -> Settings {
    let mut keymap = Keymap::default();
    keymap.overlay(toml::from_str(include_str!("../../keymaps/default.toml")).unwrap());
    keymap.overlay(toml::from_str(users_keymap).unwrap());
    let theme = toml::from_str(include_str!("../../themes/default.toml")).unwrap();
    Settings { config: toml::from_str(config).unwrap(), theme, keymap, problems: Vec::new() }
}

pub fn row(text: &str) -> Row {
    let mut row = Row::default();
    for character in text.split_inclusive(|_| true) {
        row.push(Cell { text: character, ..BLANK });
    }
    row
}

pub fn failure(message: &str) -> Failure {
    Failure { message: message.into(), detail: None }
}

pub struct Rig {
    pub cockpit: Cockpit,
    now: Now,
    /// What the last step made out of date.
    pub stale: Stale,
}

impl Rig {
    /// A cockpit of 160x40 with the first of `sessions` in its pane.
    pub fn new(sessions: Vec<api::Session>) -> Rig {
        Rig::with_keymap(sessions, "")
    }

    pub fn with_keymap(sessions: Vec<api::Session>, users_keymap: &str) -> Rig {
        let now = Now { instant: Instant::now(), millis: NOW };
        let mut model = Model::new(settings("", users_keymap), now);
        model.hosts.insert(HostId::Main, Host::new(None, &caller()));

        let cockpit = Cockpit::new(model, Opening::AsLeft);
        let mut rig = Rig { cockpit, now, stale: Stale::All };
        let welcome = welcome(1);
        rig.resize(160, 40).update(api::Update { welcome, sessions, ..Default::default() });
        rig.requests();
        rig
    }

    pub fn other_host() -> HostId {
        HostId::Named("build".into())
    }

    /// As if the user had saved this config.
    pub fn configure(&mut self, config: &str, problems: &[&str]) -> &mut Rig {
        let problems = problems.iter().map(|problem| problem.to_string()).collect();
        self.message(Message::Settings(Box::new(Settings { problems, ..settings(config, "") })))
    }

    /// Adds the host `build` to the config, and has it answer with these sessions.
    pub fn join(&mut self, sessions: Vec<api::Session>) -> &mut Rig {
        self.configure(OTHER_HOST, &[]).reach(sessions).requests();
        self
    }

    pub fn reach(&mut self, sessions: Vec<api::Session>) -> &mut Rig {
        let update = api::Update { welcome: welcome(2), sessions, ..Default::default() };
        self.message(Message::Linked(Rig::other_host(), caller()))
            .message(Message::Update(Rig::other_host(), Box::new(update)))
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Rig {
        self.stale = self.cockpit.resize(Rect::new(0, 0, cols, rows), self.now);
        self
    }

    pub fn input(&mut self, inputs: impl IntoIterator<Item = Input>) -> &mut Rig {
        self.cockpit.note_painted();
        let events = inputs.into_iter().map(Event::Input).collect();
        self.stale = self.cockpit.on_events(events, self.now);
        self
    }

    /// Takes names of keys, with spaces between.
    pub fn press(&mut self, keys: &str) -> &mut Rig {
        self.input(keys.split(' ').map(|name| Input::Key(name.parse().unwrap())))
    }

    pub fn prefix(&mut self, keys: &str) -> &mut Rig {
        self.press("ctrl-\\").press(keys)
    }

    pub fn type_text(&mut self, text: &str) -> &mut Rig {
        self.input(text.chars().map(|c| Input::Key(Key::typing(c))))
    }

    pub fn let_pass(&mut self, span: Duration) -> &mut Rig {
        self.now.instant += span;
        self.now.millis += span.as_millis() as i64;
        self.stale = self.cockpit.expire(self.now);
        self
    }

    pub fn message(&mut self, message: Message) -> &mut Rig {
        self.stale = self.cockpit.on_messages(vec![message], self.now);
        self
    }

    pub fn update(&mut self, update: api::Update) -> &mut Rig {
        self.message(Message::Update(HostId::Main, Box::new(update)))
    }

    pub fn change(&mut self, session: api::Session) -> &mut Rig {
        self.update(api::Update { sessions: vec![session], ..Default::default() })
    }

    pub fn event(&mut self, session: &str, kind: api::event::Kind) -> &mut Rig {
        let events = vec![api::Event { session: session.into(), kind: Some(kind) }];
        self.update(api::Update { events, ..Default::default() })
    }

    /// Gives a session a screen of 40x10 that holds `text`.
    pub fn print(&mut self, session: &str, text: &str) -> &mut Rig {
        let frame = api::Frame {
            session: session.into(),
            size: Some(api::Size { cols: 40, rows: 10 }),
            rows: (0..).zip(text.lines().map(|line| api::Row::from(&row(line)))).collect(),
            ..Default::default()
        };
        self.update(api::Update { frames: vec![frame], ..Default::default() })
    }

    pub fn reply(&mut self, reply: Reply) -> &mut Rig {
        self.message(Message::Reply { host: HostId::Main, reply: Box::new(reply), doing: None })
    }

    /// What was asked for since the last look, apart from what follows every change.
    pub fn requests(&mut self) -> Vec<Request> {
        let mut requests = self.cockpit.take_requests();
        requests.retain(|request| {
            !matches!(request, Request::Views(..) | Request::SaveLayout(_) | Request::Watch(_))
        });
        requests
    }

    pub fn calls(&mut self) -> Vec<Call> {
        let call = |request| match request {
            Request::Call { call, .. } => Some(call),
            _ => None,
        };
        self.requests().into_iter().filter_map(call).collect()
    }

    pub fn team_calls(&mut self) -> Vec<TeamCall> {
        let of_team = |call| match call {
            Call::Team(call) => Some(*call),
            _ => None,
        };
        self.calls().into_iter().filter_map(of_team).collect()
    }

    pub fn screen(&self) -> String {
        let canvas = self.cockpit.draw();
        let mut screen = String::new();
        for strips in &canvas.lines {
            let cells = cells_of(strips, canvas.area.width.into());
            screen += cells.iter().map(|cell| cell.text).collect::<String>().trim_end();
            screen.push('\n');
        }
        screen
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Rig {
        let screen = self.screen();
        assert!(screen.contains(text), "expected {text:?} in:\n{screen}");
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Rig {
        let screen = self.screen();
        assert!(!screen.contains(text), "expected no {text:?} in:\n{screen}");
        self
    }
}
