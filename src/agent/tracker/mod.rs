//! Follows a session's state. Each [`Tracker::update`] takes four steps:
//!
//! 1. It weighs the [`evidence`]: the program's own report, then hooks, then the screen.
//! 2. It counts what an agent shows during its start-up as `starting`.
//! 3. It holds a new state back until that has lasted long enough to be real.
//! 4. It adopts the state, and counts turns in the [`Progress`]. That also gets the dialog of a
//!    blocked agent, and the [`failure`] of a turn.
//!
//! It reads no clock and no file, so it can run on the event loop and be tested without waiting.

mod asking;
mod evidence;
mod failure;
mod progress;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::dialog::DialogWatch;
use super::hooks::{raw_text_at, text_at};
use super::{Agent, Catalog, Composer, ScreenView, State, is_usage_limit};
use crate::base::ids::AgentName;
use crate::base::text::printable;
use crate::terminal::Frame;
pub use evidence::Evidence;
use evidence::{Finding, HOOK_TRUST, HookFinding, Source};
pub use progress::Progress;

/// A screen that is being redrawn can look idle for a moment.
const IDLE_HOLD: Duration = Duration::from_millis(300);
/// Agents show their input box just before a trust dialog, and lose what is typed then.
const FIRST_IDLE_HOLD: Duration = Duration::from_millis(900);
/// A screen that no rule knows keeps the last state for this long.
const UNKNOWN_HOLD: Duration = Duration::from_millis(800);
/// Codex reports that it is blocked a second before it draws the dialog, if keys were just pressed.
const DIALOG_HOLD: Duration = Duration::from_millis(2000);
/// A hook that says when the agent is ready is not waited for longer, since it may not have loaded.
const READY_LIMIT: Duration = Duration::from_secs(15);
/// No start-up lasts longer.
const START_LIMIT: Duration = Duration::from_secs(30);

const MAX_ACTIVITY_CHARS: usize = 200;
const MAX_ERROR_CHARS: usize = 4000;
/// The reason for a block whose evidence gives none.
const DEFAULT_REASON: &str = "answer its dialog";
/// The program that one of these runs is its first argument that is not a flag.
const INTERPRETERS: [&str; 5] = ["node", "bun", "sh", "bash", "python3"];

/// The state that the evidence points to, which may not have been adopted yet.
#[derive(Clone, Copy)]
struct Candidate {
    state: State,
    since: Instant,
}

#[derive(Default)]
pub struct Tracker {
    catalog: Arc<Catalog>,
    /// `None` for a plain program.
    launched: Option<AgentName>,
    /// An agent that was started by hand, in the launched program's foreground.
    detected: Option<AgentName>,
    /// The foreground's command line, as last seen.
    foreground: Vec<String>,
    first_update: Option<Instant>,
    hook: Option<HookFinding>,
    /// What the user last asked for.
    last_prompt: String,
    candidate: Option<Candidate>,
    has_reported_a_turn: bool,
    /// A hook has said that the agent is ready.
    said_ready: bool,
    /// An error of the present turn, as a hook has told it.
    hook_failure: Option<String>,
    pub dialogs: DialogWatch,
}

impl Tracker {
    pub fn new(catalog: Arc<Catalog>, agent: Option<AgentName>) -> Tracker {
        Tracker { catalog, launched: agent, ..Tracker::default() }
    }

    /// The agent whose screen this is.
    pub fn agent(&self) -> Option<&Agent> {
        self.catalog.get(self.detected.as_ref().or(self.launched.as_ref())?.as_str())
    }

    fn launched_agent(&self) -> Option<&Agent> {
        self.catalog.get(self.launched.as_ref()?.as_str())
    }

    pub fn has_rules(&self) -> bool {
        self.agent().is_some_and(Agent::has_rules)
    }

    /// As against a shell or a plain program, in which a person gives the commands.
    pub fn runs_agent(&self) -> bool {
        self.agent().is_some_and(|agent| !agent.shell)
    }

    pub fn detected_agent(&self) -> Option<&AgentName> {
        self.detected.as_ref()
    }

    pub fn composer(&self, frame: &Frame) -> Composer {
        match self.agent().and_then(|agent| agent.composer.as_ref()) {
            Some(input_box) => input_box.read(frame),
            None => Composer::NotDescribed,
        }
    }

    /// The id of the conversation, or its start, for an agent that shows it in its title.
    pub fn conversation_in_title(&self, view: &ScreenView) -> Option<String> {
        let pattern = self.launched_agent()?.conversation.title.as_ref()?;
        pattern.first_group(view.title).map(String::from)
    }

    /// Looks for an agent in a shell's foreground. Returns whether the reports on hand are of a
    /// program that has gone.
    pub fn follow_foreground(&mut self, command_line: impl FnOnce() -> Vec<String>) -> bool {
        let is_launched_agent = self.detected.is_none() && self.has_rules();
        if is_launched_agent {
            return false;
        }
        let foreground = command_line();
        if foreground == self.foreground {
            return false;
        }
        let detected = program_in(&foreground).and_then(|path| self.catalog.recognize(path));
        let was_busy = self
            .candidate
            .is_some_and(|candidate| matches!(candidate.state, State::Working | State::Blocked));
        let shell_was_busy = was_busy && self.launched_agent().is_some_and(|agent| agent.shell);
        let has_gone = detected.is_none() && (self.detected.is_some() || shell_was_busy);
        self.detected = detected.cloned();
        self.foreground = foreground;
        has_gone
    }

    /// Takes in a hook's event. Returns the id of the conversation that it names.
    pub fn hook(
        &mut self,
        name: &str,
        payload: &serde_json::Value,
        progress: &mut Progress,
        now: Instant,
    ) -> Option<String> {
        let agent = self.catalog.get(self.launched.as_ref()?.as_str())?;
        let event = agent.hooks.events.get(name)?;
        self.said_ready |= event.ready;
        if let Some(prompt) = text_at(payload, &event.activity) {
            self.last_prompt = prompt;
        }
        if let Some(command) = raw_text_at(payload, &event.command) {
            self.dialogs.hook_told(command, progress.dialog.as_ref());
        }
        if event.answered {
            self.dialogs.hook_saw_answer();
        }
        let failure = raw_text_at(payload, &event.failure).filter(|_| progress.is_in_turn());
        if failure.is_some() || event.state.is_some() {
            self.hook_failure = failure.map(|error| printable(error, MAX_ERROR_CHARS));
        }
        if let Some(state) = event.state {
            let message = text_at(payload, &event.reason).unwrap_or_default();
            let finding = Finding { source: Source::Hook, state, message };
            self.hook = Some(HookFinding {
                finding,
                at: now,
                awaits_screen: event.screen_lags,
                repeats: event.repeats,
            });
            if state == State::Working {
                progress.begin_turn();
            }
        }
        text_at(payload, &event.id)
    }

    /// Brings `progress` up to date. Returns when to look again even if nothing happens.
    pub fn update(
        &mut self,
        view: &ScreenView,
        progress: &mut Progress,
        now: Instant,
    ) -> Option<Duration> {
        if let (None, Some(dialog)) = (self.first_update, &progress.dialog) {
            self.dialogs.recover(dialog);
        }
        let age = now.saturating_duration_since(*self.first_update.get_or_insert(now));
        let busy_by_habit =
            progress.launching && self.agent().is_some_and(|agent| agent.busy_at_start);
        self.count_reported_turns(view, progress, busy_by_habit);

        let screen = self.read_screen(view).map(|(_, finding)| finding);
        if let (Some(hook), Some(screen)) = (&mut self.hook, &screen) {
            hook.awaits_screen &= screen.state == State::Idle;
        }
        let finding = self.weigh(view, screen.as_ref(), now);
        let found = finding.as_ref().map_or(State::Unknown, |finding| finding.state);
        let start_left = self.start_up_limit(found, progress, busy_by_habit).saturating_sub(age);
        let state = if start_left.is_zero() { found } else { State::Starting };

        let message = finding.as_ref().map_or("", |finding| &finding.message);
        let is_asking = state == State::Blocked && !is_usage_limit(message);
        let reading = is_asking.then(|| self.read_dialog(view));

        let lasted = self.propose(state, now);
        let hold = self.hold(state, finding.as_ref(), screen.as_ref(), view, progress);
        let hold = hold.max(self.hold_for_dialog(reading.as_ref(), view, progress));
        let hold_left = hold.saturating_sub(lasted);
        if hold_left.is_zero() {
            self.adopt(state, view, progress);
            self.describe(message, view, progress);
        }
        let closing_left = self.follow_dialog(reading, view, progress, now);

        let trust_left = self.hook.as_ref().map_or(Duration::ZERO, |hook| hook.trust_left(now));
        let waits = [start_left, hold_left, closing_left, trust_left];
        waits.into_iter().filter(|wait| !wait.is_zero()).min()
    }

    /// A whole turn can pass between two updates, and then only the count tells of it.
    fn count_reported_turns(
        &mut self,
        view: &ScreenView,
        progress: &mut Progress,
        busy_by_habit: bool,
    ) {
        let has_new_turn = progress.reported_turns < view.status.turns;
        progress.reported_turns = view.status.turns;
        self.has_reported_a_turn |= has_new_turn;
        if has_new_turn && (progress.prompted || !busy_by_habit) {
            progress.begin_turn();
        }
    }

    /// Until what age a finding of this state is taken for part of the agent's start-up.
    /// `busy_by_habit` says that it is launching, and looks busy whenever it is.
    fn start_up_limit(&self, found: State, progress: &Progress, busy_by_habit: bool) -> Duration {
        match found {
            State::Starting => START_LIMIT,
            State::Unknown if progress.launching => START_LIMIT,
            State::Working | State::Background if busy_by_habit => START_LIMIT,
            // It has yet to begin on its first prompt.
            State::Idle if progress.prompted => START_LIMIT,
            State::Idle if progress.launching && self.awaits_ready_hook() => READY_LIMIT,
            _ => Duration::ZERO,
        }
    }

    fn awaits_ready_hook(&self) -> bool {
        let has_one = |agent: &Agent| agent.hooks.events.values().any(|event| event.ready);
        !self.said_ready && self.agent().is_some_and(has_one)
    }

    /// Makes a state the candidate. Returns how long it has been that.
    fn propose(&mut self, state: State, now: Instant) -> Duration {
        let since = match self.candidate {
            Some(candidate) if candidate.state == state => candidate.since,
            _ => now,
        };
        self.candidate = Some(Candidate { state, since });
        now.saturating_duration_since(since)
    }

    /// How long a state must last before it is adopted.
    fn hold(
        &self,
        state: State,
        finding: Option<&Finding>,
        screen: Option<&Finding>,
        view: &ScreenView,
        progress: &Progress,
    ) -> Duration {
        if state == progress.state || !self.has_rules() {
            return Duration::ZERO;
        }
        let screen_lags = screen.is_some_and(|screen| screen.state == State::Working);
        let may_flicker = finding.is_some_and(|finding| match finding.source {
            Source::Report => !self.has_reported_a_turn,
            Source::Hook => false,
            Source::Screen => true,
        });
        let lacks_reason = finding.is_some_and(|finding| finding.message.is_empty());
        match state {
            State::Idle if progress.launching => FIRST_IDLE_HOLD,
            // Whoever waits for the turn reads the screen next, so that gets a moment to show the
            // end of the answer.
            State::Idle | State::Background if screen_lags => HOOK_TRUST,
            State::Idle | State::Background if may_flicker => IDLE_HOLD,
            State::Unknown => UNKNOWN_HOLD,
            // The dialog, once it is drawn, will give the reason.
            State::Blocked if lacks_reason && self.composer(view.frame).is_showing() => DIALOG_HOLD,
            State::Blocked if lacks_reason => IDLE_HOLD,
            _ => Duration::ZERO,
        }
    }

    fn adopt(&mut self, state: State, view: &ScreenView, progress: &mut Progress) {
        match state {
            State::Working => progress.begin_turn(),
            State::Idle | State::Background if progress.is_in_turn() => {
                progress.failure = self.take_failure(view);
                progress.end_turn();
                self.dialogs.end_turn();
            }
            State::Idle | State::Background => progress.end_turn(),
            // The program has gone, and its turn with it.
            State::Unknown if !self.has_rules() => progress.drop_turn(),
            State::Unknown | State::Starting | State::Blocked => {}
        }
        // A hook's question has been answered, and must not be taken for the next dialog's.
        if progress.state == State::Blocked && state != State::Blocked {
            self.hook.take_if(|hook| hook.finding.state == State::Blocked);
            self.dialogs.unblock();
        }
        progress.state = state;
    }

    /// Sets the reason and the activity. `message` is that of the evidence for the state.
    fn describe(&self, message: &str, view: &ScreenView, progress: &mut Progress) {
        let is_blocked = progress.state == State::Blocked;
        let is_at_rest = matches!(progress.state, State::Idle | State::Background);
        let failure = progress.failure.clone().filter(|_| is_at_rest);
        let own_words = if is_blocked || failure.is_some() { "" } else { message };
        let mut texts = [own_words, &self.last_prompt, self.topic(view)].into_iter();
        match texts.find(|text| !text.is_empty()) {
            Some(text) => progress.activity = printable(text.trim(), MAX_ACTIVITY_CHARS),
            // An agent keeps the line that it had, which may be from before the server restarted.
            None if self.has_rules() => {}
            None => progress.activity.clear(),
        }
        progress.reason = match message {
            _ if !is_blocked => failure.unwrap_or_default(),
            "" => DEFAULT_REASON.into(),
            reason => reason.into(),
        };
    }

    /// What the title says that the conversation is about. For a plain program, that is all of it.
    fn topic<'a>(&self, view: &ScreenView<'a>) -> &'a str {
        let Some(agent) = self.agent().filter(|agent| agent.has_rules()) else { return view.title };
        agent.topic.as_ref().and_then(|topic| topic.first_group(view.title)).unwrap_or_default()
    }
}

/// The path of the program or script that a command line runs.
fn program_in(command_line: &[String]) -> Option<&str> {
    let name = command_line.first()?.rsplit('/').next()?;
    let words = if INTERPRETERS.contains(&name) { &command_line[1..] } else { command_line };
    words.iter().map(String::as_str).find(|word| !word.starts_with('-'))
}
