//! Weighs the evidence for a session's state: the program's own report, then hooks, then its title and screen.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::hooks::text_at;
use super::{Agent, Catalog, Composer, Conversation, Sight, State};
use crate::base::Environment;
use crate::terminal::{Frame, Report, ReportState};

/// A hook outranks the screen for this long. After that the screen corrects it, since hooks miss Esc and approvals.
const HOOK_TRUST: Duration = Duration::from_millis(650);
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
const START_LIMIT: Duration = Duration::from_secs(30);

/// The part of the tracking that is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub state: State,
    pub reason: String,
    pub activity: String,
    pub turns_begun: u64,
    pub turns_ended: u64,
    /// The count of turns in the program's own reports, as last seen.
    reported_turns: u64,
    /// It has not yet been ready for input.
    launching: bool,
    /// It was given a first prompt that it has not begun on.
    prompted: bool,
}

impl Progress {
    pub fn at_launch(before: &Progress, has_rules: bool, prompted: bool) -> Progress {
        Progress {
            state: if has_rules { State::Starting } else { State::Unknown },
            turns_begun: before.turns_ended,
            turns_ended: before.turns_ended,
            reported_turns: before.reported_turns,
            launching: has_rules,
            prompted: prompted && has_rules,
            ..Progress::default()
        }
    }

    pub fn differs_beyond_activity(&self, other: &Progress) -> bool {
        *self != Progress { activity: self.activity.clone(), ..other.clone() }
    }

    fn begin_turn(&mut self) {
        (self.turns_begun, self.launching, self.prompted) = (self.turns_ended + 1, false, false);
    }
}

#[derive(Clone, Debug)]
struct Verdict {
    source: &'static str,
    state: State,
    says: String,
}

#[derive(Default)]
pub struct Tracker {
    catalog: Arc<Catalog>,
    launched: String,
    /// An agent that was started by hand.
    guest: String,
    foreground: Vec<String>,
    began: Option<Instant>,
    hook: Option<(Instant, Verdict)>,
    /// What the user last asked for.
    task: String,
    /// The state that the evidence points to, and since when.
    leaning: Option<(State, Instant)>,
    /// The program has reported a turn.
    reports_turns: bool,
    said_ready: bool,
}

impl Tracker {
    pub fn new(catalog: Arc<Catalog>, agent: &str) -> Tracker {
        Tracker { catalog, launched: agent.into(), ..Tracker::default() }
    }

    fn agent(&self) -> Option<&Agent> {
        self.catalog.get(if self.guest.is_empty() { &self.launched } else { &self.guest })
    }

    pub fn has_rules(&self) -> bool {
        self.agent().is_some_and(Agent::has_rules)
    }

    pub fn guest(&self) -> &str {
        &self.guest
    }

    /// Looks for an agent in a shell's foreground. Returns whether the reports on hand are of a program that has gone.
    pub fn follow_foreground(&mut self, command_line: impl FnOnce() -> Vec<String>) -> bool {
        if self.guest.is_empty() && self.has_rules() {
            return false;
        }
        let now = command_line();
        if now == self.foreground {
            return false;
        }
        // An interpreter's script is its first argument that is not a flag.
        let interpreted = now.first().is_some_and(|program| {
            ["node", "bun", "sh", "bash", "python3"]
                .contains(&program.rsplit('/').next().unwrap_or_default())
        });
        let program = now.iter().skip(usize::from(interpreted)).find(|arg| !arg.starts_with('-'));
        let is_running = |agent: &Agent| {
            agent
                .recognize
                .as_ref()
                .zip(program)
                .is_some_and(|(pattern, program)| pattern.is_match(program))
        };
        let guest =
            self.catalog.iter().find(|(_, agent)| is_running(agent)).map_or("", |(name, _)| name);
        let was_busy = matches!(self.leaning, Some((State::Working | State::Blocked, _)))
            && self.catalog.get(&self.launched).is_some_and(|agent| agent.shell);
        let has_gone = guest.is_empty() && (!self.guest.is_empty() || was_busy);
        (self.guest, self.foreground) = (guest.into(), now);
        has_gone
    }

    /// Takes in a hook's event. Returns the conversation that it names.
    pub fn hook(
        &mut self,
        name: &str,
        payload: &serde_json::Value,
        progress: &mut Progress,
    ) -> Option<String> {
        let catalog = self.catalog.clone();
        let event = catalog.get(&self.launched)?.hooks.events.get(name)?;
        self.said_ready |= event.ready;
        if let Some(task) = text_at(payload, &event.activity) {
            self.task = task;
        }
        if let Some(state) = event.state {
            self.hook = Some((
                Instant::now(),
                Verdict {
                    source: "hook",
                    state,
                    says: text_at(payload, &event.reason).unwrap_or_default(),
                },
            ));
            if state == State::Working {
                progress.begin_turn();
            }
        }
        text_at(payload, &event.id)
    }

    fn screen(&self, sight: &Sight) -> Option<(usize, Verdict)> {
        let (rules, composer) = (&self.agent()?.rules, self.composer(sight.frame));
        rules.iter().enumerate().find_map(|(index, rule)| {
            Some((
                index,
                Verdict { source: "screen", state: rule.state, says: rule.apply(sight, composer)? },
            ))
        })
    }

    fn weigh(&self, sight: &Sight, now: Instant) -> Option<Verdict> {
        let screen = self.screen(sight).map(|(_, verdict)| verdict);
        let dialog = screen.as_ref().filter(|screen| screen.state == State::Blocked);
        // A program calls itself idle in its own menus too, and while it starts on a first prompt.
        let still_busy = !self.reports_turns
            && screen.as_ref().is_some_and(|screen| screen.state == State::Working);
        let report = report(sight)
            .filter(|report| report.state != State::Idle || (dialog.is_none() && !still_busy));
        let only_hooks = self.agent().is_some_and(|agent| agent.rules.is_empty());
        let still_asking = |hook: &Verdict| {
            hook.state == State::Blocked && dialog.is_some() && !hook.says.is_empty()
        };
        let hook = self
            .hook
            .as_ref()
            .filter(|(at, hook)| now < *at + HOOK_TRUST || only_hooks || still_asking(hook));
        let mut verdict = report.or(hook.map(|(_, hook)| hook.clone())).or(screen.clone())?;
        if let Some(screen) =
            screen.filter(|screen| screen.state == verdict.state && verdict.says.is_empty())
        {
            verdict.says = screen.says;
        }
        Some(verdict)
    }

    /// Brings `progress` up to date. Returns when to look again even if nothing happens.
    pub fn update(
        &mut self,
        sight: &Sight,
        progress: &mut Progress,
        now: Instant,
    ) -> Option<Duration> {
        self.reports_turns |= progress.reported_turns < sight.status.turns;
        let verdict = self.weigh(sight, now);
        let mut state = verdict.as_ref().map_or(State::Unknown, |verdict| verdict.state);
        let start_left =
            (*self.began.get_or_insert(now) + START_LIMIT).saturating_duration_since(now);
        let noisy_start =
            progress.launching && self.agent().is_some_and(|agent| agent.busy_at_start);
        if std::mem::replace(&mut progress.reported_turns, sight.status.turns) < sight.status.turns
            && (progress.prompted || !noisy_start)
        {
            progress.begin_turn();
        }
        let awaits_hook = progress.launching
            && !self.said_ready
            && self
                .agent()
                .is_some_and(|agent| agent.hooks.events.values().any(|event| event.ready));
        let start_left = if awaits_hook && !progress.prompted && state == State::Idle {
            start_left.saturating_sub(START_LIMIT - READY_LIMIT)
        } else {
            start_left
        };
        let is_start_up = match state {
            State::Unknown => progress.launching,
            State::Working | State::Background => noisy_start,
            State::Idle => progress.prompted || awaits_hook,
            State::Starting | State::Blocked => false,
        };
        if is_start_up && !start_left.is_zero() {
            state = State::Starting;
        }

        let since =
            self.leaning.filter(|(before, _)| *before == state).map_or(now, |(_, since)| since);
        self.leaning = Some((state, since));
        let hold = match state {
            _ if state == progress.state || !self.has_rules() => Duration::ZERO,
            State::Idle if progress.launching => FIRST_IDLE_HOLD,
            // Whoever waits for the turn reads the screen next, so that gets a moment to show the end of the answer.
            State::Idle | State::Background
                if self.screen(sight).is_some_and(|(_, screen)| screen.state == State::Working) =>
            {
                HOOK_TRUST
            }
            State::Idle | State::Background
                if verdict.as_ref().is_some_and(|verdict| {
                    verdict.source == "screen"
                        || (verdict.source == "report" && !self.reports_turns)
                }) =>
            {
                IDLE_HOLD
            }
            State::Unknown => UNKNOWN_HOLD,
            State::Blocked if verdict.as_ref().is_some_and(|verdict| verdict.says.is_empty()) => {
                if matches!(self.composer(sight.frame), Composer::Empty | Composer::Draft) {
                    DIALOG_HOLD
                } else {
                    IDLE_HOLD
                }
            }
            _ => Duration::ZERO,
        };
        let hold_left = (since + hold).saturating_duration_since(now);
        if hold_left.is_zero() {
            self.adopt(
                state,
                verdict.map(|verdict| verdict.says).unwrap_or_default(),
                sight,
                progress,
            );
        }
        let trust_left = self
            .hook
            .as_ref()
            .map_or(Duration::ZERO, |(at, _)| (*at + HOOK_TRUST).saturating_duration_since(now));
        [hold_left, trust_left, if state == State::Starting { start_left } else { Duration::ZERO }]
            .into_iter()
            .filter(|wait| !wait.is_zero())
            .min()
    }

    fn adopt(&mut self, state: State, says: String, sight: &Sight, progress: &mut Progress) {
        match state {
            State::Working => progress.begin_turn(),
            State::Idle | State::Background => {
                (progress.turns_ended, progress.launching, progress.prompted) =
                    (progress.turns_begun, false, false)
            }
            // The program has gone, and its turn with it.
            State::Unknown if !self.has_rules() => progress.turns_begun = progress.turns_ended,
            _ => {}
        }
        if progress.state == State::Blocked && state != State::Blocked {
            self.hook.take_if(|(_, hook)| hook.state == State::Blocked);
        }
        progress.state = state;
        let topic = match self.agent().filter(|agent| agent.has_rules()) {
            Some(agent) => agent
                .topic
                .as_ref()
                .and_then(|topic| topic.first_group(sight.title))
                .unwrap_or_default(),
            None => sight.title,
        };
        let blocked = state == State::Blocked;
        let doing = [if blocked { "" } else { &says }, &self.task, topic]
            .into_iter()
            .find(|text| !text.is_empty());
        // With nothing new to say, an agent keeps the line that it had, which may be from before a restart of the server.
        if doing.is_some() || !self.has_rules() {
            progress.activity = crate::base::text::printable(doing.unwrap_or_default().trim(), 200);
        }
        progress.reason = if !blocked {
            String::new()
        } else if says.is_empty() {
            "answer its dialog".into()
        } else {
            says
        };
    }

    pub fn conversation_in_title(&self, sight: &Sight) -> Option<String> {
        Some(
            self.catalog
                .get(&self.launched)?
                .conversation
                .title
                .as_ref()?
                .first_group(sight.title)?
                .into(),
        )
    }

    pub fn confirm_conversation(&self, conversation: &mut Conversation, env: &Environment) {
        if let Some(agent) = self.catalog.get(&self.launched) {
            agent.confirm(conversation, env);
        }
    }

    pub fn composer(&self, frame: &Frame) -> Composer {
        self.agent()
            .and_then(|agent| agent.composer.as_ref())
            .map_or(Composer::NotDescribed, |input| input.read(frame))
    }

    /// Each source with its finding, and whether the state rests on it.
    pub fn explain(&self, sight: &Sight, now: Instant) -> Vec<(&'static str, String, bool)> {
        let words = |verdict: &Verdict| {
            format!("{} {}", format!("{:?}", verdict.state).to_lowercase(), verdict.says)
                .trim()
                .to_owned()
        };
        let hook = self
            .hook
            .as_ref()
            .map(|(at, hook)| format!("{}, {} s ago", words(hook), (now - *at).as_secs()));
        let screen = match self.screen(sight) {
            Some((index, verdict)) => format!("{}, by rule {}", words(&verdict), index + 1),
            None if self.has_rules() => "no rule matches".into(),
            None => "this program has no rules".into(),
        };
        let decisive = self.weigh(sight, now).map(|verdict| verdict.source);
        let findings = [
            ("report", report(sight).as_ref().map(words)),
            ("hook", hook),
            ("screen", Some(screen)),
        ];
        findings
            .into_iter()
            .map(|(source, finding)| {
                (source, finding.unwrap_or("none".into()), decisive == Some(source))
            })
            .collect()
    }
}

/// The program's reports as one: any that is blocked, else its own, with the tasks that outlast its turn.
fn report(sight: &Sight) -> Option<Verdict> {
    let reports = &sight.status.reports;
    let latest = |state| reports.iter().rfind(|report| report.state == state);
    let verdict =
        |state, report: &Report| Verdict { source: "report", state, says: report.message.clone() };
    if let Some(blocked) = latest(ReportState::Blocked) {
        return Some(verdict(State::Blocked, blocked));
    }
    Some(match (sight.status.root(), latest(ReportState::Working)) {
        (Some(root), _) if root.state == ReportState::Working => verdict(State::Working, root),
        (Some(_), Some(task)) => verdict(State::Background, task),
        (None, Some(task)) => verdict(State::Working, task),
        (root, None) => verdict(State::Idle, root?),
    })
}
