//! A session and its state, in the words that every client shows.

use super::answer_request::Answer;
use super::{Session, SessionRef, State};

impl State {
    pub const ALL: [State; 8] = [
        State::Starting,
        State::Working,
        State::Background,
        State::Blocked,
        State::Idle,
        State::Unknown,
        State::Exited,
        State::Stopped,
    ];

    pub fn name(self) -> &'static str {
        match self {
            State::Unknown => "unknown",
            State::Starting => "starting",
            State::Working => "working",
            State::Background => "background",
            State::Blocked => "blocked",
            State::Idle => "idle",
            State::Exited => "exited",
            State::Stopped => "stopped",
        }
    }

    pub fn has_ended(self) -> bool {
        matches!(self, State::Exited | State::Stopped)
    }
}

impl Session {
    /// The agent that is running, even if it was typed into a shell.
    pub fn shown_agent(&self) -> &str {
        if self.detected_agent.is_empty() { &self.agent } else { &self.detected_agent }
    }

    /// A prompt would be run as commands. An older server tells only by the name.
    pub fn is_shell(&self) -> bool {
        self.shell || self.shown_agent() == "shell"
    }

    /// As against a shell or a plain program, in which a person gives the commands.
    pub fn runs_agent(&self) -> bool {
        !self.is_shell() && self.shown_agent() != "command"
    }

    /// The state in the words that people read: `needs you`, `done`, `exited 1`.
    pub fn state_label(&self) -> String {
        match (self.state(), self.exit_code, self.signal) {
            (State::Blocked, ..) => "needs you".into(),
            _ if self.has_failed_turn() => "failed".into(),
            (State::Idle, ..) if self.unseen => "done".into(),
            (State::Idle, ..) if self.asleep => "asleep".into(),
            (State::Exited, Some(code), _) => format!("exited {code}"),
            (State::Exited, _, Some(signal)) => {
                format!("killed by {}", crate::platform::signal_name(signal))
            }
            (state, ..) => state.name().into(),
        }
    }

    pub fn has_failed_turn(&self) -> bool {
        // An older server gives only the reason.
        self.failed || (self.headless && self.state() == State::Idle && !self.reason.is_empty())
    }

    /// The kind of its sandbox, if it has one.
    pub fn sandbox(&self) -> Option<&str> {
        let kind = self.workplace.as_ref()?.sandbox.as_str();
        (kind != "none").then_some(kind)
    }

    /// The folder to show for it. Only `dir` is one to start another session in.
    pub fn shown_dir(&self) -> &str {
        if self.present_dir.is_empty() { &self.dir } else { &self.present_dir }
    }

    /// What it is asking, else what it is doing.
    pub fn summary(&self) -> &str {
        if self.reason.is_empty() { &self.activity } else { &self.reason }
    }
}

impl super::Update {
    /// Whether it tells of the list of sessions, and not only of their screens.
    pub fn changes_list(&self) -> bool {
        self.welcome.is_some() || !self.sessions.is_empty() || !self.removed.is_empty()
    }
}

impl Answer {
    /// Says that the session of this name has taken the answer.
    pub fn report(self, name: &str) -> String {
        match self {
            Answer::Allow(_) => format!("{name}: allowed once"),
            Answer::Deny(_) => format!("{name}: denied"),
            Answer::Choice(number) => format!("{name}: picked choice {number}"),
        }
    }
}

impl From<&str> for SessionRef {
    fn from(session: &str) -> SessionRef {
        SessionRef { session: session.into() }
    }
}

/// How long ago, in the largest unit that fits, and the milliseconds until that text changes.
pub fn age(since: i64, now: i64) -> (String, i64) {
    const SECOND: i64 = 1000;
    const MINUTE: i64 = 60 * SECOND;
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;

    let elapsed = (now - since).max(0);
    let (unit, letter) = match elapsed {
        DAY.. => (DAY, 'd'),
        HOUR.. => (HOUR, 'h'),
        MINUTE.. => (MINUTE, 'm'),
        _ => (SECOND, 's'),
    };
    (format!("{}{letter}", elapsed / unit), unit - elapsed % unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_takes_the_largest_unit_and_says_when_it_changes() {
        assert_eq!(age(0, 59_999), ("59s".into(), 1));
        assert_eq!(age(0, 60_000), ("1m".into(), 60_000));
        assert_eq!(age(0, 5_400_000), ("1h".into(), 1_800_000));
        assert_eq!(age(0, 86_400_000), ("1d".into(), 86_400_000));
        assert_eq!(age(5000, 0), ("0s".into(), 1000));
    }
}
