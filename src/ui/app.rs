//! The cockpit's state.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

use ratatui::layout::Rect;
use tokio::sync::mpsc;
use tonic::Status;

use super::Start;
use super::artifacts::Artifacts;
use super::dialog::Dialog;
use super::host::Output;
use super::layout::Layout;
use super::link::{self, Link};
use super::mouse::{Drag, Hotspot};
use super::panes::Geometry;
use super::scroll::Scroll;
use super::settings::{self, Settings};
use crate::api::{self, Connection, Target};
use crate::base::files::abbreviate_home;
use crate::terminal::Frame;

const MAX_TOASTS: usize = 3;

/// How background work gets its result into the state.
pub type Job = Box<dyn FnOnce(&mut App) + Send>;
pub type Jobs = mpsc::UnboundedSender<Job>;

/// Where keys go when no dialog is open. The ids are of the session under the cursor.
#[derive(Clone, PartialEq)]
pub enum Mode {
    Panes,
    List(String),
    Overview(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Prefix {
    /// The keys are shown once this time has come.
    Pressed(Instant),
    ShowingKeys,
    /// Until then, resizing goes on without the prefix.
    Repeating(Instant),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Plain,
    Attention,
    Problem,
}

pub struct Toast {
    pub text: String,
    pub tone: Tone,
    /// The session that it is about, if any.
    pub session: String,
    until: Instant,
}

pub struct App {
    pub link: Link,
    pub jobs: Jobs,
    pub settings: Settings,
    /// Taken when the server first answers.
    pub start: Option<Start>,
    /// By id.
    pub sessions: HashMap<String, api::Session>,
    pub removed: HashSet<String>,
    pub frames: HashMap<String, Frame>,
    pub scrolls: HashMap<String, Scroll>,
    pub artifacts: Artifacts,
    pub diff: super::diff::Diff,
    pub layout: Layout,
    pub area: Rect,
    pub geometry: Geometry,
    pub hotspots: Vec<(Rect, Hotspot)>,
    pub mode: Mode,
    pub prefix: Option<Prefix>,
    pub dialog: Option<Dialog>,
    pub drag: Option<Drag>,
    pub last_click: Option<(Instant, u16, u16)>,
    /// Keys whose press went to a session, so that their release may too.
    pub held_keys: HashSet<char>,
    pub marked: BTreeSet<String>,
    /// Prompts that were refused, by session.
    pub unsent: HashMap<String, String>,
    /// The session that last had the focus, and the one before it.
    pub recent: [String; 2],
    /// Until then, input for the focused session is dropped.
    pub guard: Option<Instant>,
    /// The user has moved the focus, and the server does not know yet.
    pub claim: bool,
    pub away: bool,
    pub toasts: Vec<Toast>,
    /// What the server is doing for us, in words for the bar.
    pub under_way: Vec<String>,
    /// When a session last got input.
    pub typed_at: Option<Instant>,
    pub outputs: Vec<Output>,
    /// The last job left all but the panes' rows and cursor as they were.
    pub only_screens_changed: bool,
    pub farewell: Option<anyhow::Result<String>>,
}

impl App {
    pub fn new(target: &Target, connection: Connection, jobs: Jobs, start: Start) -> App {
        tokio::spawn(settings::watch(target.paths.clone(), jobs.clone()));
        let mut app = App {
            link: Link::new(connection, target.host.clone()),
            jobs,
            settings: Settings::load(&target.paths),
            start: Some(start),
            sessions: HashMap::new(),
            removed: HashSet::new(),
            frames: HashMap::new(),
            scrolls: HashMap::new(),
            artifacts: Artifacts::default(),
            diff: Default::default(),
            layout: Layout::default(),
            area: Rect::ZERO,
            geometry: Geometry::default(),
            hotspots: Vec::new(),
            mode: Mode::Panes,
            prefix: None,
            dialog: None,
            drag: None,
            last_click: None,
            held_keys: HashSet::new(),
            marked: BTreeSet::new(),
            unsent: HashMap::new(),
            recent: Default::default(),
            guard: None,
            claim: false,
            away: false,
            toasts: Vec::new(),
            under_way: Vec::new(),
            typed_at: None,
            outputs: Vec::new(),
            only_screens_changed: false,
            farewell: None,
        };
        app.complain_of_settings();
        app
    }

    pub fn adopt(&mut self, settings: Settings) {
        let before = std::mem::replace(&mut self.settings, settings).problems;
        self.toasts.retain(|toast| !before.iter().any(|problem| toast.text.starts_with(problem)));
        self.artifacts.reader.iter_mut().for_each(|reader| reader.width = 0);
        self.complain_of_settings();
    }

    fn complain_of_settings(&mut self) {
        if let [first, more @ ..] = &self.settings.problems[..] {
            self.complain(if more.is_empty() {
                first.clone()
            } else {
                format!("{first} ({} more; `agents doctor` lists them)", more.len())
            });
        }
    }

    /// Calls the server in the background, and hands the outcome to `then`.
    pub fn call<T: Send + 'static, F: Future<Output = Result<T, Status>> + Send + 'static>(
        &self,
        call: impl FnOnce(Connection) -> F,
        then: impl FnOnce(&mut App, Result<T, String>) + Send + 'static,
    ) {
        let (call, jobs) = (call(self.link.connection.clone()), self.jobs.clone());
        tokio::spawn(async move {
            let outcome = call.await.map_err(|status| api::explain_failure(&status));
            _ = jobs.send(Box::new(|app: &mut App| then(app, outcome)));
        });
    }

    /// Like [`Self::call`], for work that may take a while. The bar says `doing` meanwhile.
    pub fn slow_call<T: Send + 'static, F: Future<Output = Result<T, Status>> + Send + 'static>(
        &mut self,
        doing: String,
        call: impl FnOnce(Connection) -> F,
        then: impl FnOnce(&mut App, Result<T, String>) + Send + 'static,
    ) {
        self.under_way.push(doing.clone());
        self.call(call, move |app, outcome| {
            app.under_way
                .iter()
                .position(|other| *other == doing)
                .map(|index| app.under_way.remove(index));
            then(app, outcome);
        });
    }

    /// For a call of which only a failure is news.
    pub fn report<T>(&mut self, outcome: Result<T, String>) {
        if let Err(problem) = outcome {
            self.complain(problem);
        }
    }

    pub fn tell_outcome(&mut self, outcome: Result<tonic::Response<api::Outcome>, String>) {
        match outcome {
            Ok(outcome) => self.toast(outcome.into_inner().message, Tone::Attention, ""),
            Err(problem) => self.complain(problem),
        }
    }

    pub fn toast(&mut self, text: String, tone: Tone, session: &str) {
        self.toasts
            .retain(|toast| toast.text != text && (session.is_empty() || toast.session != session));
        let seconds = match tone {
            Tone::Plain => 2,
            Tone::Attention => 6,
            Tone::Problem => 12,
        };
        if self.toasts.len() == MAX_TOASTS {
            let least = (0..MAX_TOASTS).min_by_key(|index| self.toasts[*index].tone);
            self.toasts.remove(least.unwrap_or_default());
        }
        self.toasts.push(Toast {
            text,
            tone,
            session: session.into(),
            until: Instant::now() + Duration::from_secs(seconds),
        });
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.toast(text.into(), Tone::Plain, "");
    }

    pub fn complain(&mut self, problem: String) {
        self.toast(problem, Tone::Problem, "");
    }

    pub fn deadline(&self) -> Option<Instant> {
        let prefix = match self.prefix {
            Some(Prefix::Pressed(at) | Prefix::Repeating(at)) => Some(at),
            _ => None,
        };
        let lost = self
            .link
            .lost
            .as_ref()
            .map(|(since, _)| *since + link::GRACE)
            .filter(|at| *at > Instant::now());
        self.toasts
            .iter()
            .map(|toast| toast.until)
            .chain(prefix)
            .chain(self.guard)
            .chain(lost)
            .min()
    }

    pub fn expire(&mut self) {
        let now = Instant::now();
        self.toasts.retain(|toast| toast.until > now);
        self.guard.take_if(|until| *until <= now);
        self.prefix = match self.prefix {
            Some(Prefix::Pressed(at)) if at <= now => Some(Prefix::ShowingKeys),
            Some(Prefix::Repeating(until)) if until <= now => None,
            prefix => prefix,
        };
    }

    /// As the list shows them: by project, the project of the lowest number first.
    pub fn listed(&self) -> Vec<&api::Session> {
        let mut sessions: Vec<&api::Session> = self.sessions.values().collect();
        sessions.sort_unstable_by_key(|session| session.number);
        let mut firsts = HashMap::new();
        sessions.sort_by_cached_key(|session| {
            (*firsts.entry(&session.project).or_insert(session.number), self.lineage(session))
        });
        sessions
    }

    /// The numbers of its lead's lead, its lead and itself, as far as it has those.
    pub fn lineage(&self, session: &api::Session) -> Vec<u32> {
        let mut numbers: Vec<u32> =
            std::iter::successors(Some(session), |session| self.sessions.get(&session.parent))
                .take(8)
                .map(|session| session.number)
                .collect();
        numbers.reverse();
        numbers
    }

    /// The session in the focused pane.
    pub fn focused(&self) -> Option<&api::Session> {
        self.sessions.get(self.layout.tab().focus.session()?)
    }

    /// The session that the user means: under the cursor, in the focused pane, or last focused.
    pub fn current(&self) -> Option<&api::Session> {
        match &self.mode {
            Mode::List(id) | Mode::Overview(id) => self.sessions.get(id),
            Mode::Panes => self.focused().or(self.sessions.get(&self.recent[0])),
        }
    }

    pub fn home(&self) -> &Path {
        Path::new(self.link.connection.caller.var("HOME").unwrap_or("/"))
    }

    pub fn short(&self, path: &str) -> String {
        abbreviate_home(path, self.home())
    }
}
