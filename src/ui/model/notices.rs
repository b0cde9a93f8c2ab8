//! Toasts, and the work that the bar says is under way.

use std::time::{Duration, Instant};

use crate::ui::ids::SessionKey;

const MAX_TOASTS: usize = 3;

/// In order of importance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Plain,
    Attention,
    Problem,
}

impl Tone {
    fn lifetime(self) -> Duration {
        Duration::from_secs(match self {
            Tone::Plain => 2,
            Tone::Attention => 6,
            Tone::Problem => 12,
        })
    }
}

pub struct Toast {
    pub text: String,
    pub tone: Tone,
    /// The session that it is about. Each has at most one toast.
    pub session: Option<SessionKey>,
}

impl Toast {
    pub fn plain(text: impl Into<String>) -> Toast {
        Toast { text: text.into(), tone: Tone::Plain, session: None }
    }

    pub fn attention(text: impl Into<String>) -> Toast {
        Toast { tone: Tone::Attention, ..Toast::plain(text) }
    }

    pub fn problem(text: impl Into<String>) -> Toast {
        Toast { tone: Tone::Problem, ..Toast::plain(text) }
    }

    pub fn about(self, session: &SessionKey) -> Toast {
        Toast { session: Some(session.clone()), ..self }
    }
}

#[derive(Default)]
pub struct Notices {
    /// Oldest first, each with the time when it goes.
    toasts: Vec<(Toast, Instant)>,
    under_way: Vec<String>,
}

impl Notices {
    /// Newest first.
    pub fn toasts(&self) -> impl Iterator<Item = &Toast> {
        self.toasts.iter().rev().map(|(toast, _)| toast)
    }

    pub fn add(&mut self, toast: Toast, now: Instant) {
        self.dismiss(|other| other.text == toast.text);
        if let Some(session) = &toast.session {
            self.dismiss_about(session);
        }
        if self.toasts.len() == MAX_TOASTS {
            let least_important = (0..MAX_TOASTS).min_by_key(|index| self.toasts[*index].0.tone);
            self.toasts.remove(least_important.unwrap_or_default());
        }
        let until = now + toast.tone.lifetime();
        self.toasts.push((toast, until));
    }

    pub fn dismiss(&mut self, is_outdated: impl Fn(&Toast) -> bool) {
        self.toasts.retain(|(toast, _)| !is_outdated(toast));
    }

    pub fn dismiss_about(&mut self, session: &SessionKey) {
        self.dismiss(|toast| toast.session.as_ref() == Some(session));
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.toasts.iter().map(|(_, until)| *until).min()
    }

    pub fn expire(&mut self, now: Instant) {
        self.toasts.retain(|(_, until)| *until > now);
    }

    /// The latest work that a server is doing for us, in words for the bar.
    pub fn under_way(&self) -> Option<&str> {
        self.under_way.last().map(String::as_str)
    }

    pub fn begin_work(&mut self, doing: &str) {
        self.under_way.push(doing.into());
    }

    pub fn end_work(&mut self, doing: &str) {
        if let Some(index) = self.under_way.iter().position(|other| other == doing) {
            self.under_way.remove(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ui::testing::key;

    fn texts(notices: &Notices) -> Vec<&str> {
        notices.toasts().map(|toast| &*toast.text).collect()
    }

    #[test]
    fn a_problem_outlasts_plainer_toasts() {
        let now = Instant::now();
        let mut notices = Notices::default();
        notices.add(Toast::problem("failed"), now);
        for text in ["one", "two", "three"] {
            notices.add(Toast::plain(text), now);
        }
        assert_eq!(texts(&notices), ["three", "two", "failed"]);
        notices.expire(notices.deadline().unwrap());
        assert_eq!(texts(&notices), ["failed"]);
    }

    #[test]
    fn a_session_has_one_toast() {
        let mut notices = Notices::default();
        for text in ["sending", "sent"] {
            notices.add(Toast::plain(text).about(&key("api")), Instant::now());
        }
        assert_eq!(texts(&notices), ["sent"]);
    }
}
