//! The three kinds of evidence for a state, and which of them to believe.

use std::time::{Duration, Instant};

use super::Tracker;
use crate::agent::{ScreenView, State};
use crate::terminal::{Report, ReportState, Status};

/// A hook outranks the screen for this long. After that the screen corrects it, since hooks do not
/// fire on Esc or on an approval.
pub(super) const HOOK_TRUST: Duration = Duration::from_millis(650);
/// Gemini draws a long prompt for seconds before it shows that it is working.
pub(super) const SCREEN_LAG: Duration = Duration::from_secs(5);

/// From the strongest to the weakest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Source {
    /// The program's own OSC 7501 reports.
    Report,
    Hook,
    /// The rules on the title and the screen.
    Screen,
}

/// What one source says.
#[derive(Clone, Debug)]
pub(super) struct Finding {
    pub source: Source,
    pub state: State,
    /// The reason or activity. It may be empty.
    pub message: String,
}

impl Finding {
    fn describe(&self) -> String {
        let state = format!("{:?}", self.state).to_lowercase();
        format!("{state} {}", self.message).trim().into()
    }
}

/// The last hook that gave a state.
pub(super) struct HookFinding {
    pub finding: Finding,
    pub at: Instant,
    /// The screen has yet to show the turn that it told of, and may be slow to.
    pub awaits_screen: bool,
    /// It will come again soon if its state still holds.
    pub repeats: bool,
}

impl HookFinding {
    pub fn trust_left(&self, now: Instant) -> Duration {
        let trust = if self.awaits_screen || self.repeats { SCREEN_LAG } else { HOOK_TRUST };
        (self.at + trust).saturating_duration_since(now)
    }
}

/// One line of `agents explain`.
#[derive(Debug, PartialEq)]
pub struct Evidence {
    pub source: &'static str,
    pub finding: String,
    /// The state rests on it.
    pub decisive: bool,
}

impl Tracker {
    /// What the first rule that holds says, and that rule's index.
    pub(super) fn read_screen(&self, view: &ScreenView) -> Option<(usize, Finding)> {
        let rules = &self.agent()?.rules;
        let composer = self.composer(view.frame);
        rules.iter().enumerate().find_map(|(index, rule)| {
            let message = rule.apply(view, composer)?;
            Some((index, Finding { source: Source::Screen, state: rule.state, message }))
        })
    }

    /// The strongest finding that can be believed. `screen` is that of [`Self::read_screen`].
    pub(super) fn weigh(
        &self,
        view: &ScreenView,
        screen: Option<&Finding>,
        now: Instant,
    ) -> Option<Finding> {
        let screen_state = screen.map(|screen| screen.state);
        let report = read_reports(view.status);
        let report = report.filter(|report| self.believes_report(report, screen_state));
        let hook = self.hook.as_ref().filter(|hook| self.believes_hook(hook, screen_state, now));
        let mut strongest =
            report.or_else(|| hook.map(|hook| &hook.finding).or(screen).cloned())?;
        if let Some(screen) = screen
            && screen.state == strongest.state
            && strongest.message.is_empty()
        {
            strongest.message.clone_from(&screen.message);
        }
        Some(strongest)
    }

    /// A program calls itself idle in its own menus too, and while it starts on a first prompt.
    fn believes_report(&self, report: &Finding, screen: Option<State>) -> bool {
        match (report.state, screen) {
            (State::Idle, Some(State::Blocked)) => false,
            (State::Idle, Some(State::Working)) => self.has_reported_a_turn,
            _ => true,
        }
    }

    fn believes_hook(&self, hook: &HookFinding, screen: Option<State>, now: Instant) -> bool {
        let misses_dialog = hook.repeats && screen == Some(State::Blocked);
        let is_fresh = !hook.trust_left(now).is_zero() && !misses_dialog;
        let has_only_hooks = self.agent().is_some_and(|agent| agent.rules.is_empty());
        // While its dialog shows, the hook's words for it are better than a rule's.
        let is_still_asking = hook.finding.state == State::Blocked
            && screen == Some(State::Blocked)
            && !hook.finding.message.is_empty();
        is_fresh || has_only_hooks || is_still_asking
    }

    /// What each source says, from the strongest to the weakest.
    pub fn explain(&self, view: &ScreenView, now: Instant) -> Vec<Evidence> {
        let screen = self.read_screen(view);
        let strongest = self.weigh(view, screen.as_ref().map(|(_, finding)| finding), now);
        let report = read_reports(view.status).map(|report| report.describe());
        let hook = self.hook.as_ref().map(|hook| {
            format!("{}, {} s ago", hook.finding.describe(), (now - hook.at).as_secs())
        });
        let screen = match screen {
            Some((index, finding)) => format!("{}, by rule {}", finding.describe(), index + 1),
            None if self.has_rules() => "no rule matches".into(),
            None => "this program has no rules".into(),
        };
        let evidence = |source, name, finding: Option<String>| Evidence {
            source: name,
            finding: finding.unwrap_or("none".into()),
            decisive: strongest.as_ref().is_some_and(|strongest| strongest.source == source),
        };
        vec![
            evidence(Source::Report, "report", report),
            evidence(Source::Hook, "hook", hook),
            evidence(Source::Screen, "screen", Some(screen)),
        ]
    }
}

/// The program's reports as one: any that is blocked, else its own, with the tasks that outlast
/// its turn.
fn read_reports(status: &Status) -> Option<Finding> {
    let latest = |state| status.reports.iter().rfind(|report| report.state == state);
    let finding = |state, report: &Report| {
        Some(Finding { source: Source::Report, state, message: report.message.clone() })
    };
    if let Some(blocked) = latest(ReportState::Blocked) {
        return finding(State::Blocked, blocked);
    }
    match (status.root(), latest(ReportState::Working)) {
        (Some(own), _) if own.state == ReportState::Working => finding(State::Working, own),
        (Some(_), Some(task)) => finding(State::Background, task),
        (None, Some(task)) => finding(State::Working, task),
        (Some(own), None) => finding(State::Idle, own),
        (None, None) => None,
    }
}
