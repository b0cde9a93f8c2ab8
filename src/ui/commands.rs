//! Carries out actions.

use std::time::{Duration, Instant};

use super::action::Action;
use super::app::{App, Mode};
use super::dialog::{Dialog, Purpose};
use super::layout::{Axis, Content};
use super::panes::Place;
use crate::api::{self, State, editor_request::Subject, integrate_request::Step};
use crate::terminal::text;

/// Whoever types elsewhere this long after asking for a session keeps their focus when it comes.
const MOVED_ON: Duration = Duration::from_secs(1);

impl App {
    pub fn perform(&mut self, action: Action) {
        let current = self.current().map(|session| session.id.clone());
        let (tabs, focus) = (self.layout.tabs.len(), self.layout.tab().focus.clone());
        match action {
            Action::Launcher => self.open_launcher(Place::Here, None),
            Action::Switcher => self.open_switcher(),
            Action::Palette | Action::Help => self.open_palette(action == Action::Help),
            Action::Session(number) => self.choose_or(
                self.sessions.values().find(|session| session.number == number).cloned(),
                "no session has that number",
            ),
            Action::NextSession => self.step(1),
            Action::PreviousSession => self.step(-1),
            Action::LastSession => {
                let last = self
                    .recent
                    .iter()
                    .filter(|id| Some(id.as_str()) != focus.session())
                    .find_map(|id| self.sessions.get(id));
                self.choose_or(last.cloned(), "no other session has had the focus");
            }
            Action::Attention => self.choose_or(self.next_in_need().cloned(), "nobody needs you"),
            Action::Overview | Action::List => {
                let cursor = current.or(self.listed().first().map(|session| session.id.clone()));
                let mode = cursor.map_or(
                    Mode::Panes,
                    if action == Action::List { Mode::List } else { Mode::Overview },
                );
                self.mode = if mode == self.mode { Mode::Panes } else { mode };
            }
            Action::Shell => self.start_shell(self.beside()),
            Action::SplitRight => self.ask_what_to_show(Place::Split(Axis::Across)),
            Action::SplitBelow => self.ask_what_to_show(Place::Split(Axis::Down)),
            Action::NewTab => self.ask_what_to_show(Place::Tab),
            Action::NextTab => self.go_to_tab((self.layout.current + 1) % tabs),
            Action::PreviousTab => self.go_to_tab((self.layout.current + tabs - 1) % tabs),
            Action::Focus(side) => self.focus_side(side),
            Action::Resize(side) => self.resize(side),
            Action::NextPane => {
                let panes = self.layout.tab().contents();
                let next = panes[panes
                    .iter()
                    .position(|pane| **pane == focus)
                    .map_or(0, |at| (at + 1) % panes.len())]
                .clone();
                self.focus(next);
            }
            Action::Zoom => {
                self.layout.tab_mut().zoomed =
                    !self.layout.tab().zoomed && self.layout.tab().contents().len() > 1
            }
            Action::ClosePane
                if tabs == 1
                    && self.layout.tab().contents().len() == 1
                    && !focus.is_companion() =>
            {
                self.say("this is the only pane")
            }
            Action::ClosePane => self.close_pane(),
            Action::Artifacts => self.toggle(Content::Artifacts),
            Action::Diff => self.toggle(Content::Diff),
            Action::Allow => self.allow(),
            Action::History => self.open_history(),
            Action::Move => current.into_iter().for_each(|resume| {
                self.ask_which_agent(
                    "Continue with",
                    api::CreateRequest { resume, ..Default::default() },
                )
            }),
            Action::Pickup => {
                let dir = self.current().map(|session| session.dir.clone()).unwrap_or_default();
                let shown = self
                    .artifacts
                    .picker
                    .chosen()
                    .filter(|_| focus == Content::Artifacts)
                    .and_then(|file| {
                        file.path.strip_prefix(".agents/handoffs/")?.split('/').next()
                    });
                self.ask_which_agent(
                    if shown.is_some() {
                        "Pick up this handoff with"
                    } else {
                        "Pick up the newest handoff with"
                    },
                    api::CreateRequest {
                        dir,
                        pickup: Some(shown.unwrap_or_default().into()),
                        ..Default::default()
                    },
                );
            }
            Action::FoldList => self.fold_list(),
            Action::Scroll => focus.session().into_iter().for_each(|id| self.enter_scroll(id)),
            Action::EditHistory => self.edit_history(),
            Action::Mark => {
                if let Some(id) = current.filter(|id| !self.marked.remove(id)) {
                    self.marked.insert(id);
                }
                self.move_cursor(1);
            }
            Action::Prompt
                if self.mode == Mode::Panes
                    && self.marked.is_empty()
                    && self.sessions.len() > 1 =>
            {
                self.ask_whom_to_prompt()
            }
            Action::Prompt
            | Action::Rename
            | Action::Stop
            | Action::Restart
            | Action::RestartFresh
            | Action::Remove
            | Action::Merge
            | Action::Push
            | Action::Handoff
            | Action::Interactive => {
                let by_marks = !self.marked.is_empty()
                    && (action == Action::Prompt
                        || (self.mode != Mode::Panes && action != Action::Rename));
                self.act_on(
                    action,
                    if by_marks {
                        self.marked.iter().cloned().collect()
                    } else {
                        current.into_iter().collect()
                    },
                );
            }
            Action::RestartAll => {
                let stopped: Vec<String> = self
                    .listed()
                    .iter()
                    .filter(|session| {
                        session.state() == State::Stopped
                            || (session.state().has_ended() && Some(**session) == self.current())
                    })
                    .map(|session| session.id.clone())
                    .collect();
                self.say(format!("restarting {}", stopped.len()));
                self.carry_out(Action::Restart, stopped);
            }
            Action::Detach => {
                let running =
                    self.sessions.values().filter(|session| !session.state().has_ended()).count();
                self.farewell = Some(Ok(format!(
                    "Detached, with {running} running. `agents` brings you back."
                )));
            }
            Action::None | Action::Discard => {}
        }
    }

    fn toggle(&mut self, companion: Content) {
        match self.layout.tab_of(&companion) {
            Some(_) if self.layout.tab().focus == companion => self.close_pane(),
            Some(_) => self.show(companion, Place::Here),
            None => self.show(companion, self.beside()),
        }
    }

    /// The host that is named on the screen: that of the newest toast about one, else the current session's latest.
    fn allow(&mut self) {
        let toasted =
            self.toasts.iter().rev().filter_map(|toast| self.sessions.get(&toast.session));
        let Some((session, host)) = toasted
            .chain(self.current())
            .find_map(|session| Some((session.id.clone(), session.refused_hosts.last()?.clone())))
        else {
            return self.say("no host was refused");
        };
        self.toasts.retain(|toast| toast.session != session);
        self.call(
            |mut link| async move { link.client.allow_host(api::AllowRequest { session, host }).await },
            App::tell_outcome,
        );
    }

    fn choose_or(&mut self, session: Option<api::Session>, otherwise: &str) {
        match session {
            Some(session) => self.choose(&session.id),
            None => self.say(otherwise),
        }
    }

    fn step(&mut self, by: isize) {
        let listed = self.listed();
        let at = listed.iter().position(|session| Some(*session) == self.current());
        let next = at.map_or(0, |at| (at as isize + by).rem_euclid(listed.len() as isize) as usize);
        self.choose_or(listed.get(next).map(|session| (*session).clone()), "there is no session");
    }

    /// Those that are blocked, longest first, then those that finished unseen. From one of them, the next.
    fn next_in_need(&self) -> Option<&api::Session> {
        let mut waiting: Vec<&api::Session> = self
            .sessions
            .values()
            .filter(|session| session.state() == State::Blocked || session.unseen)
            .collect();
        waiting.sort_by_key(|session| (session.state() != State::Blocked, session.state_since));
        let at = waiting.iter().position(|session| Some(*session) == self.focused());
        waiting.get(at.map_or(0, |at| (at + 1) % waiting.len())).copied()
    }

    pub fn go_to_tab(&mut self, index: usize) {
        self.layout.current = index.min(self.layout.tabs.len() - 1);
        self.focus(self.layout.tab().focus.clone());
    }

    fn close_pane(&mut self) {
        self.layout.close(&self.layout.tab().focus.clone());
        match self
            .current()
            .map(|session| session.id.clone())
            .filter(|_| self.layout.tab().focus == Content::Empty)
        {
            Some(id) => self.choose(&id),
            None => self.go_to_tab(self.layout.current),
        }
    }

    pub fn name(&self, id: &str) -> &str {
        self.sessions.get(id).map_or("", |session| &session.name)
    }

    pub fn names(&self, ids: &[String]) -> String {
        ids.iter()
            .filter_map(|id| Some(self.sessions.get(id)?.name.as_str()))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Asks first wherever work or history would be lost.
    pub fn act_on(&mut self, action: Action, ids: Vec<String>) {
        let Some(first) = ids.first().cloned() else { return self.say("there is no session") };
        let names = self.names(&ids);
        let running = ids
            .iter()
            .filter_map(|id| self.sessions.get(id))
            .any(|session| !session.state().has_ended());
        let confirm = |question| Dialog::Confirm { question, action, ids: ids.clone() };
        self.dialog = Some(match action {
            Action::Prompt => {
                // A refused prompt is offered again only to those who refused it.
                let unsent = self
                    .unsent
                    .get(&first)
                    .filter(|text| ids.iter().all(|id| self.unsent.get(id) == Some(text)))
                    .cloned();
                self.unsent.retain(|id, _| unsent.is_none() || !ids.contains(id));
                Dialog::ask(
                    format!("Prompt {names}"),
                    &unsent.unwrap_or_default(),
                    Purpose::Prompt(ids),
                )
            }
            Action::Rename => {
                Dialog::ask(format!("Rename {names}"), &names, Purpose::Rename(first))
            }
            Action::Remove => confirm(format!(
                "{} {names}, and delete the history?",
                if running { "Stop and remove" } else { "Remove" }
            )),
            Action::RestartFresh => confirm(format!("Restart {names} in a new conversation?")),
            Action::Handoff => Dialog::ask(
                format!("Hand off {names}: a note, if you like"),
                "",
                Purpose::Handoff(first),
            ),
            Action::Merge => {
                confirm(format!("Merge the branch of {names} into the main checkout?"))
            }
            Action::Push => confirm(format!("Push the branch of {names}?")),
            Action::Interactive
                if self.sessions.get(&first).is_some_and(|session| !session.headless) =>
            {
                return self.say("it has its own interface already");
            }
            Action::Interactive
                if self
                    .sessions
                    .get(&first)
                    .is_some_and(|session| session.state() == State::Working) =>
            {
                confirm(format!("End the turn of {names}, and open it?"))
            }
            Action::Stop if running => confirm(format!("Stop {names}?")),
            Action::Restart if running => confirm(format!("Stop and restart {names}?")),
            _ => return self.carry_out(action, ids),
        });
    }

    pub fn carry_out(&mut self, action: Action, ids: Vec<String>) {
        for id in ids {
            self.marked.remove(&id);
            if let Action::Merge | Action::Push = action {
                self.integrate(
                    id,
                    if action == Action::Merge { Step::Merge } else { Step::Push },
                    String::new(),
                );
                continue;
            }
            let session = id.clone();
            let call = |api::Connection { mut client, caller }| async move {
                Ok(match action {
                    Action::Stop => client
                        .stop_session(api::StopRequest { session, after_turn: false })
                        .await
                        .map(|_| Vec::new())?,
                    Action::Remove | Action::Discard => client
                        .remove_session(api::RemoveRequest {
                            session,
                            force: true,
                            discard: action == Action::Discard,
                        })
                        .await
                        .map(|_| Vec::new())?,
                    _ => {
                        client
                            .restart_session(api::RestartRequest {
                                session,
                                caller: Some(caller),
                                fresh: action == Action::RestartFresh,
                                interactive: action == Action::Interactive,
                            })
                            .await?
                            .into_inner()
                            .warnings
                    }
                })
            };
            let verb = match action {
                Action::Stop => "stopping",
                Action::Remove | Action::Discard => "removing",
                _ => "restarting",
            };
            self.slow_call(format!("{verb} {}", self.name(&id)), call, move |app, outcome| {
                for problem in outcome.unwrap_or_else(|problem| vec![problem]) {
                    match problem.split_once("; --discard").filter(|_| app.dialog.is_none()) {
                        Some((work, _)) => {
                            app.dialog = Some(Dialog::Confirm {
                                question: format!("{work}. Delete that work for good?"),
                                action: Action::Discard,
                                ids: vec![id.clone()],
                            })
                        }
                        None => app.complain(problem),
                    }
                }
            });
        }
    }

    pub fn start_shell(&mut self, place: Place) {
        let beside = self.current().map(|session| session.id.clone()).unwrap_or_default();
        self.create(
            api::CreateRequest { agent: "shell".into(), beside, ..Default::default() },
            place,
            App::report,
        );
    }

    pub fn create(
        &mut self,
        request: api::CreateRequest,
        place: Place,
        then: fn(&mut App, Result<(), String>),
    ) {
        let size = self.room_at(place);
        let call = |api::Connection { mut client, caller }| async move {
            client
                .create_session(api::CreateRequest { size, caller: Some(caller), ..request })
                .await
        };
        let moved_on = Instant::now() + MOVED_ON;
        self.slow_call("creating a session".into(), call, move |app, outcome| {
            let place = Some(place).filter(|_| app.typed_at < Some(moved_on));
            let outcome = outcome.map(|started| app.started(started.into_inner(), place));
            then(app, outcome);
        });
    }

    /// With no `place`, it is only announced.
    fn started(&mut self, started: api::Started, place: Option<Place>) {
        started.warnings.into_iter().for_each(|warning| self.complain(warning));
        if let Some(session) = started.session.filter(|session| !self.removed.contains(&session.id))
        {
            let (id, news) = (session.id.clone(), format!("{} has started", session.name));
            self.sessions.entry(id.clone()).or_insert(session);
            match place {
                Some(place) => self.show(Content::Session(id), place),
                None => self.toast(news, super::app::Tone::Attention, ""),
            }
        }
    }

    /// In a tab of its own, so that no session is resized.
    pub fn edit(&mut self, dir: String, subject: Subject) {
        let size = self.room_at(Place::Tab);
        let call = |api::Connection { mut client, caller }| async move {
            client
                .open_editor(api::EditorRequest {
                    dir,
                    subject: Some(subject),
                    size,
                    caller: Some(caller),
                })
                .await
        };
        self.call(call, |app, outcome| {
            let outcome =
                outcome.map(|started| app.started(started.into_inner(), Some(Place::Tab)));
            app.report(outcome);
        });
    }

    fn edit_history(&mut self) {
        let Some((session, dir)) =
            self.current().map(|session| (session.id.clone(), session.dir.clone()))
        else {
            return;
        };
        let call = |mut link: api::Connection| async move {
            api::read_rows(
                &mut link.client,
                api::ReadRequest { session, history: true, before: None },
            )
            .await
        };
        self.call(call, |app, outcome| {
            let outcome = outcome.map(|rows| {
                app.edit(
                    dir,
                    Subject::Text(format!("{}\n", text::lines(&rows, true, false).trim_end())),
                )
            });
            app.report(outcome);
        });
    }
}
