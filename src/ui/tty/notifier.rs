//! Spells a notification for the user's terminal, or for the one around their tmux.

use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::task::JoinSet;

use super::BELL;
use crate::base::text::printable;
use crate::config::Alert;

const MAX_CHARACTERS: usize = 200;
const TMUX_TIMEOUT: Duration = Duration::from_secs(2);
const KNOWN_TERMINALS: [(&str, Alert); 5] = [
    ("kitty", Alert::Osc99),
    ("ghostty", Alert::Osc777),
    ("wezterm", Alert::Osc777),
    ("foot", Alert::Osc777),
    ("iterm", Alert::Osc9),
];

#[derive(Default)]
pub struct Notifier {
    /// What the terminal calls itself, in lower case.
    terminal: String,
    /// Notifications that wait for tmux to say which terminal it is in.
    delayed: JoinSet<String>,
}

impl Notifier {
    pub fn set_terminal(&mut self, version: &str) {
        self.terminal = version.to_lowercase();
    }

    /// Returns the bytes to write, or `None` if [`Self::next_delayed`] will.
    pub fn notify(&mut self, message: &str, alert: Alert) -> Option<String> {
        let message = printable(message, MAX_CHARACTERS);
        let in_tmux = self.terminal.starts_with("tmux");
        match alert {
            // tmux is asked each time, since it can be attached from another terminal.
            Alert::Auto if in_tmux => {
                self.delayed.spawn(async move {
                    let terminal = terminal_around_tmux().await.unwrap_or_default();
                    sequence(&message, alert_for(&terminal), true)
                });
                None
            }
            Alert::Auto => Some(sequence(&message, alert_for(&self.terminal), false)),
            chosen => Some(sequence(&message, chosen, in_tmux)),
        }
    }

    /// Returns `None` at once if none is waiting. Safe to cancel.
    pub async fn next_delayed(&mut self) -> Option<String> {
        self.delayed.join_next().await?.ok()
    }
}

fn alert_for(terminal: &str) -> Alert {
    let known = KNOWN_TERMINALS.into_iter().find(|(name, _)| terminal.contains(name));
    known.map_or(Alert::Bell, |(_, alert)| alert)
}

fn sequence(message: &str, alert: Alert, in_tmux: bool) -> String {
    let sequence = match alert {
        // The prefix keeps a message that begins with a number from being read as a command.
        Alert::Osc9 => format!("\x1b]9;agents: {message}\x07"),
        Alert::Osc99 => format!("\x1b]99;;{message}\x1b\\"),
        Alert::Osc777 => format!("\x1b]777;notify;agents;{}\x07", message.replace(';', ",")),
        Alert::Auto | Alert::Bell => return BELL.into(),
        Alert::Off => return String::new(),
    };
    if !in_tmux {
        return sequence;
    }
    // The bell marks the tmux window, and is all that is left where passthrough is off.
    format!("\x1bPtmux;{}\x1b\\{BELL}", sequence.replace('\x1b', "\x1b\x1b"))
}

async fn terminal_around_tmux() -> Option<String> {
    let mut command = Command::new("tmux");
    command.args(["display-message", "-p", "#{client_termtype}"]);
    command.stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(TMUX_TIMEOUT, command.output()).await.ok()?.ok()?;
    Some(String::from_utf8_lossy(&output.stdout).to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notification(terminal: &str, alert: Alert) -> String {
        let mut notifier = Notifier::default();
        notifier.set_terminal(terminal);
        notifier.notify("a;b", alert).unwrap()
    }

    #[test]
    fn each_terminal_gets_the_sequence_that_it_knows() {
        assert_eq!(notification("WezTerm 2024", Alert::Auto), "\x1b]777;notify;agents;a,b\x07");
        assert_eq!(notification("XTerm(390)", Alert::Auto), "\x07");
        assert_eq!(notification("kitty", Alert::Off), "");
        let passed_through = "\x1bPtmux;\x1b\x1b]9;agents: a;b\x07\x1b\\\x07";
        assert_eq!(notification("tmux 3.4", Alert::Osc9), passed_through);
    }
}
