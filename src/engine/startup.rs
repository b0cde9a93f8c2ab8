//! Puts the engine together, and takes over all that an earlier server has left.
//!
//! This runs before the event loop serves anybody, so it may block. The tasks that it spawns run
//! before any client's call, so they get their locks first.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::events::{Event, EventKind, EventLog};
use super::keeper_link::{Holding, KeeperLink};
use super::launch::Origin;
use super::notifier::{Notifier, SessionJson};
use super::processes::{self, Program};
use super::projects::Exposure;
use super::prompts::{Queue, Queues};
use super::session::{self, Seed};
use super::store::record::Record;
use super::store::{self, Preferences, Unusable};
use super::{
    Capture, Chat, Engine, FileWatcher, Gateway, Grants, Intents, Launcher, PreferenceStore,
    Problems, Projects, Registry, Settings, Shutdown, Signals, SshAgents, Teams, Turns, Writer,
    config_watch, ssh_agents,
};
use crate::base::ids::SessionId;
use crate::base::tasks;
use crate::config::Paths;

/// Refuses state that a later release has written. Changes nothing.
pub fn check_stored_version(paths: &Paths) -> anyhow::Result<()> {
    match store::read::<Preferences>(&Preferences::path(&paths.state)) {
        Err(newer @ Unusable::Newer { .. }) => Err(newer.into()),
        _ => Ok(()),
    }
}

impl Engine {
    /// Must be called within the runtime, but not by one of its tasks.
    pub fn start(
        paths: Paths,
        keeper: KeeperLink,
        session_json: SessionJson,
    ) -> anyhow::Result<Arc<Engine>> {
        #[cfg(debug_assertions)]
        super::faults::inject_at_start();
        let signals = Signals::default();
        let problems = Problems::new(keeper.clone(), signals.clone());
        // Both are read before the writer begins on what the last server could not save.
        let preferences = read_preferences(&paths, &keeper, &problems);
        let records = read_records(&paths, &keeper, &problems);
        let engine = Engine::assemble(paths, keeper, signals, problems, preferences, &records)?;
        let engine = Arc::new(engine);

        let notifier = Notifier {
            settings: engine.settings.clone(),
            signals: engine.signals.clone(),
            problems: engine.problems.clone(),
            session_json,
        };
        tasks::spawn(notifier.follow(engine.events.listen()));
        engine.events.record(Event::new(EventKind::ServerStarted, None));
        engine.end_lost_programs(&records);
        engine.reopen_team_sockets(&records);
        engine.recover_sessions(records);
        engine.launcher.clean_up_questions();
        engine.settle_intents();
        tasks::spawn(engine.keeper.clone().keep_alive());
        tasks::spawn(engine.capture.clone().follow_outside());
        Ok(engine)
    }

    fn assemble(
        paths: Paths,
        keeper: KeeperLink,
        signals: Signals,
        problems: Problems,
        preferences: Preferences,
        records: &[Record],
    ) -> anyhow::Result<Engine> {
        let paths = Arc::new(paths);
        let shutdown = Shutdown::default();
        let writer = Writer::start(keeper.clone(), problems.clone())?;
        let events = EventLog::open(&paths.state, problems.clone());
        let preferences = PreferenceStore::new(&paths.state, preferences, writer.clone());
        let settings = Settings::load(paths.clone());
        let files = FileWatcher::start(problems.clone());
        let ssh_agents = SshAgents::new(paths.run.clone());

        let sandboxes = records.iter().filter_map(|record| record.spec.sandbox.as_ref());
        let mounts: Vec<_> = sandboxes.map(|sandbox| &sandbox.mounts[..]).collect();
        let exposure = Exposure::load(&paths.state, preferences.clone(), &mounts, &problems);
        let projects =
            Projects::new(&paths.state, exposure, settings.clone(), shutdown.cut_off().clone());
        let teams =
            Teams::load(&paths, projects.clone(), settings.clone(), events.clone(), &problems);
        let grants = Grants::load(&paths.state, writer.clone(), keeper.clone(), &problems);
        let chat = Chat::load(paths.clone(), keeper.clone(), writer.clone(), problems.clone());
        let web = Gateway::load(paths.clone(), keeper.clone(), writer.clone(), problems.clone());
        let intents = Intents::new(&paths.state);
        let launcher = Launcher {
            intents: intents.clone(),
            paths: paths.clone(),
            settings: settings.clone(),
            preferences: preferences.clone(),
            projects: projects.clone(),
            teams: teams.clone(),
            keeper: keeper.clone(),
            ssh_agents: ssh_agents.clone(),
        };
        let capture = Capture {
            paths: paths.clone(),
            settings: settings.clone(),
            preferences: preferences.clone(),
            projects: projects.clone(),
            files: files.clone(),
            problems: problems.clone(),
            answered: Arc::default(),
            captured: Default::default(),
        };
        let turns = Turns {
            launcher: launcher.clone(),
            capture: capture.clone(),
            files: files.clone(),
            writer: writer.clone(),
            problems: problems.clone(),
            shutdown: shutdown.clone(),
        };
        let session_context = Arc::new(session::Context {
            sessions_dir: paths.sessions(),
            keeper: keeper.clone(),
            writer: writer.clone(),
            files: files.clone(),
            events: events.clone(),
            signals: signals.clone(),
            problems: problems.clone(),
        });
        Ok(Engine {
            registry: Registry::new(signals.clone()),
            runs: Default::default(),
            hub: Default::default(),
            config: config_watch::start(paths.config_file(), settings.clone(), &files),
            intents,
            paths,
            keeper,
            shutdown,
            signals,
            problems,
            writer,
            events,
            preferences,
            settings,
            files,
            ssh_agents,
            projects,
            teams,
            grants,
            web,
            chat,
            launcher,
            capture,
            turns,
            queues: Queues::default(),
            session_context,
        })
    }

    /// A program whose keeper has died is about to be listed as stopped, so it must not run on.
    fn end_lost_programs(&self, records: &[Record]) {
        let is_lost = |Record { spec, status }: &&Record| {
            let is_held = |holding: Holding| self.keeper.get(&holding.key(&spec.id)).is_some();
            (status.lifecycle.is_on_pty() && !is_held(Holding::Process))
                || (status.lifecycle.turn().is_some() && !is_held(Holding::Turn))
        };
        let program = |record: &Record| Program { spec: record.spec.clone(), leader: None };
        let lost = records.iter().filter(is_lost).map(program).collect();
        if let Err(error) = processes::end_orphans(lost, &self.settings.catalog()) {
            self.problems.report_loss(format!("a stopped session may still run: {error}"));
        }
    }

    fn reopen_team_sockets(&self, records: &[Record]) {
        let sockets = &self.teams.sockets;
        let mut roots = BTreeSet::new();
        for Record { spec, status } in records.iter().filter(|it| sockets.was_open(&it.spec.id)) {
            let root = self.launcher.team_root(spec);
            if let Err(error) = sockets.open(&spec.id, &root) {
                self.problems
                    .report(format!("`{}` lacks the team's tools: {error:#}", status.name));
            }
            roots.insert(root);
        }
        for root in roots {
            let teams = self.teams.clone();
            let env = Origin::of_server(&self.settings.catalog()).env;
            // So that the next launch or search need not read them. That tells of any fault.
            tasks::start_on_thread(move || {
                _ = teams.open_trusted(&root, &env).and_then(|team| team.in_force());
            });
        }
    }

    fn recover_sessions(self: &Arc<Self>, records: Vec<Record>) {
        let scrollback = self.settings.config().scrollback;
        let colors = self.preferences.get().colors;
        let mut being_stopped = Vec::new();
        for record in records {
            if let Some(socket) = record.spec.env.get(ssh_agents::VARIABLE) {
                self.ssh_agents.add_session(&record.spec.id, Path::new(socket));
            }
            let seed = Seed {
                record: record.clone(),
                project: record.spec.find_project(),
                catalog: self.settings.catalog(),
                scrollback: scrollback.clone(),
                colors: colors.clone(),
                is_stored: true,
            };
            let handle = session::spawn(&self.session_context, seed);
            if record.status.lifecycle.is_stopping() {
                being_stopped.push(handle.clone());
            }
            // The turn that runs goes before those that are queued.
            let is_run = record.spec.run.is_some();
            self.turns.resume(&handle, record);
            self.list(&handle, self.read_queue(&handle.id));
            if is_run {
                self.resume_run(handle);
            }
        }
        self.finish_stops(being_stopped);
    }

    fn read_queue(&self, id: &SessionId) -> Queue {
        let dir = self.session_dir(id);
        Queue::read(&dir).unwrap_or_else(|cause| {
            report_unusable(&self.problems, &Queue::path(&dir), &cause);
            Queue::default()
        })
    }
}

/// A file of a later release is left for that release. Any other is set aside.
pub(super) fn report_unusable(problems: &Problems, path: &Path, cause: &Unusable) {
    match cause {
        Unusable::Missing => {}
        Unusable::Newer { .. } => problems.report(cause.to_string()),
        Unusable::Unreadable(_) | Unusable::Damaged(_) => {
            problems.report_loss(store::set_aside(path, cause));
        }
    }
}

/// Reads a file that the writer saves, and tells the user if it is of no use. Also returns whether
/// it is of a later release, and so must stay as it is.
pub(super) fn read_or_report<T: DeserializeOwned>(
    path: &Path,
    keeper: &KeeperLink,
    problems: &Problems,
) -> (Option<T>, bool) {
    let stored = store::read_latest(path, keeper)
        .inspect_err(|cause| report_unusable(problems, path, cause));
    let is_newer = matches!(stored, Err(Unusable::Newer { .. }));
    (stored.ok(), is_newer)
}

fn read_preferences(paths: &Paths, keeper: &KeeperLink, problems: &Problems) -> Preferences {
    Preferences::read(&paths.state, keeper).unwrap_or_else(|cause| {
        report_unusable(problems, &Preferences::path(&paths.state), &cause);
        Preferences::default()
    })
}

/// The keeper's copy of a record is the newer one, where it has any.
fn read_records(paths: &Paths, keeper: &KeeperLink, problems: &Problems) -> Vec<Record> {
    let folders = fs::read_dir(paths.sessions()).into_iter().flatten().flatten();
    let mut ids: BTreeSet<SessionId> =
        folders.filter_map(|folder| Some(folder.file_name().to_str()?.into())).collect();
    ids.extend(keeper.keys().iter().filter_map(|key| Holding::Record.session_of(key)));

    let mut records = Vec::new();
    for id in ids {
        let path = Record::path(&paths.sessions().join(id.as_str()));
        let stored = store::read::<Record>(&path);
        if let Err(cause) = &stored {
            report_unusable(problems, &path, cause);
        }
        if matches!(stored, Err(Unusable::Newer { .. })) {
            continue;
        }
        let held = keeper.note(&Holding::Record.key(&id));
        let held = held.and_then(|json| store::from_json(json.as_bytes(), &path).ok());
        if let Some(mut record) = held.or(stored.ok()) {
            record.spec.id = id;
            records.push(record);
        }
    }
    records
}
