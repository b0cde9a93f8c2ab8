//! A ticket's states, and the steps between them.

use strum::{EnumIter, EnumString, IntoEnumIterator, IntoStaticStr};

/// In the order of a list: what waits for a person comes first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumIter, EnumString, IntoStaticStr,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum State {
    Review,
    Blocked,
    Suggested,
    #[strum(to_string = "in_progress", serialize = "in-progress")]
    InProgress,
    Open,
    Done,
    #[strum(to_string = "cancelled", serialize = "canceled")]
    Cancelled,
}

impl State {
    pub const CHOICES: &str = "suggested, open, in_progress, blocked, review, done or cancelled";

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_finished(self) -> bool {
        matches!(self, State::Done | State::Cancelled)
    }

    /// Whether whoever started it still has its claim.
    pub fn is_held(self) -> bool {
        matches!(self, State::InProgress | State::Blocked | State::Review)
    }

    /// The steps that lead from here to another state or holder.
    pub fn steps(self) -> impl Iterator<Item = Step> {
        Step::iter().filter(move |step| step.target().is_some() && step.is_allowed_in(self))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Step {
    Approve,
    Start,
    Block,
    Unblock,
    Complete,
    Accept,
    Reopen,
    Release,
    /// A start of a ticket that somebody else has.
    Take,
    Dismiss,
    Cancel,
    Comment,
    /// Of its priority, persona or dependencies.
    Edit,
}

impl Step {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// As it follows `agents ticket`.
    pub fn command(self) -> &'static str {
        if self == Step::Take { "start --take" } else { self.name() }
    }

    pub fn is_allowed_in(self, state: State) -> bool {
        use State::*;
        match self {
            Step::Approve => state == Suggested,
            Step::Dismiss => matches!(state, Suggested | Open),
            Step::Start => state == Open,
            Step::Block | Step::Complete => state == InProgress,
            Step::Unblock => state == Blocked,
            Step::Release | Step::Take => matches!(state, InProgress | Blocked),
            Step::Accept | Step::Reopen => state == Review,
            Step::Cancel | Step::Edit => !state.is_finished(),
            Step::Comment => true,
        }
    }

    /// A takeover also replaces a claim whose start has not been pulled.
    pub fn fits(self, state: State) -> bool {
        self.is_allowed_in(state) || (self, state) == (Step::Take, State::Open)
    }

    /// `None` if it leaves the state as it is.
    pub fn target(self) -> Option<State> {
        Some(match self {
            Step::Approve | Step::Reopen | Step::Release => State::Open,
            Step::Start | Step::Take | Step::Unblock => State::InProgress,
            Step::Block => State::Blocked,
            Step::Complete => State::Review,
            Step::Accept => State::Done,
            Step::Dismiss | Step::Cancel => State::Cancelled,
            Step::Comment | Step::Edit => return None,
        })
    }

    pub fn starts(self) -> bool {
        matches!(self, Step::Start | Step::Take)
    }

    /// It is about the work of one session, and means nothing once another has the ticket.
    pub fn concerns_holder(self) -> bool {
        matches!(self, Step::Block | Step::Unblock | Step::Complete | Step::Release | Step::Reopen)
    }

    pub fn is_open_to_agents(self) -> bool {
        matches!(self, Step::Comment | Step::Block | Step::Complete)
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Priority {
    Low,
    #[default]
    Medium,
    High,
    Critical,
}

impl Priority {
    pub const CHOICES: &str = "low, medium, high or critical";

    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_state_has_just_these_steps() {
        let describe = |state: State| {
            let steps =
                state.steps().map(|it| format!("{}>{}", it.name(), it.target().unwrap().name()));
            format!("{}: {}", state.name(), steps.collect::<Vec<_>>().join(" "))
        };
        let expected = [
            "review: accept>done reopen>open cancel>cancelled",
            "blocked: unblock>in_progress release>open take>in_progress cancel>cancelled",
            "suggested: approve>open dismiss>cancelled cancel>cancelled",
            "in_progress: block>blocked complete>review release>open take>in_progress \
             cancel>cancelled",
            "open: start>in_progress dismiss>cancelled cancel>cancelled",
            "done: ",
            "cancelled: ",
        ];
        assert_eq!(Vec::from_iter(State::iter().map(describe)), expected);
    }
}
