//! A program's input: keys from people and scripts, and the two steps of a prompt.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Session, Timer};
use crate::agent::{Composer, InputRules};
use crate::engine::info::{SessionInfo, State};
use crate::engine::signals::ClientId;
use crate::engine::store::typeahead::is_typing;
use crate::engine::{Error, Result};
use crate::terminal::input::{self, Input, Key, MAX_PASTE, Phase, mods};

/// A program may take a while to suspend itself after Ctrl-Z, so it is continued at each of these.
const CONTINUE_AFTER: [Duration; 3] =
    [Duration::from_millis(150), Duration::from_millis(600), Duration::from_secs(2)];

/// How ready a session is for a prompt, at one moment.
#[derive(Clone)]
pub struct Readiness {
    pub session: Arc<SessionInfo>,
    pub composer: Composer,
    /// There is some evidence to follow this program's turns by.
    pub has_turns: bool,
    pub turns_begun: u64,
    pub input_rules: Arc<InputRules>,
    /// Some of a paste has yet to be written to the program.
    pub has_unread_input: bool,
    /// As in its agent's `[meters]`.
    pub continues_within: u32,
    /// It sleeps, or has yet to be given what was typed while it did.
    is_waking: bool,
    typed_at: Option<Instant>,
}

impl Readiness {
    /// A usage limit is no dialog: once it is over, the next prompt is the way on.
    pub fn is_at_limit(&self) -> bool {
        self.session.is_at_usage_limit()
            && matches!(self.composer, Composer::Empty | Composer::Draft)
    }

    pub fn is_in_dialog(&self) -> bool {
        self.session.state == State::Blocked && !self.is_at_limit()
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.session.state, State::Working | State::Starting)
            || (self.is_waking && self.is_at_rest())
    }

    pub fn is_at_rest(&self) -> bool {
        matches!(self.session.state, State::Idle | State::Background) || self.is_at_limit()
    }

    pub fn can_take_prompt(&self) -> bool {
        let is_box_free = matches!(self.composer, Composer::Empty | Composer::NotDescribed);
        !self.is_waking && (!self.has_turns || (self.is_at_rest() && is_box_free))
    }

    /// If somebody has typed within this span, how much of it is left.
    pub fn typed_within(&self, span: Duration) -> Option<Duration> {
        span.checked_sub(self.typed_at?.elapsed())
    }

    /// Why it cannot take a prompt.
    pub fn refusal(&self) -> Error {
        if self.session.state == State::Blocked {
            return self.session.refusal_at_dialog();
        }
        let why = if self.composer == Composer::Draft {
            "has unsent text in its input box; submit or clear that first".into()
        } else if self.is_busy() {
            "has just begun other work; send it again".into()
        } else {
            "shows no input box that its rules know; look with `agents read`, or type with \
             `agents keys`"
                .into()
        };
        Error::PromptRefused { name: self.session.name.clone(), why }
    }
}

impl Session {
    /// Encodes input for the program. Returns false if it has not been reading, and this would be
    /// too much.
    pub(super) fn send(&mut self, inputs: &[Input]) -> bool {
        let mut bytes = Vec::new();
        for input in inputs {
            input::encode(input, self.screen.terminal(), &mut bytes);
        }
        match self.pty() {
            Some(pty) if pty.unread() > MAX_PASTE => return false,
            Some(pty) => pty.write(&bytes),
            None => return true,
        }
        if !bytes.is_empty() {
            self.viewers.expect_echo();
        }
        self.note_input_to_dialog(inputs);
        if inputs.iter().any(is_ctrl_z) {
            self.timers.cancel(Timer::Continue);
            for delay in CONTINUE_AFTER {
                self.timers.add(Timer::Continue, delay);
            }
        }
        true
    }

    /// Like [`Self::send`], but it never lands in the middle of a prompt that is being delivered.
    fn send_or_hold(&mut self, inputs: Vec<Input>) -> bool {
        if self.must_hold(&inputs) {
            return self.hold_until_awake(inputs);
        }
        self.note_typing(&inputs);
        match self.running().and_then(|running| running.held_input.as_mut()) {
            Some(held) => {
                held.extend(inputs);
                true
            }
            None => self.send(&inputs),
        }
    }

    pub(super) fn note_typing(&mut self, inputs: &[Input]) {
        let Some(last) = inputs.iter().rfind(|input| is_typing(input)) else { return };
        if let Some(running) = self.running() {
            running.typed_at = Some(Instant::now());
            running.has_loose_keys = !matches!(last, Input::Key(key) if key.is_plain_enter());
        }
    }

    pub(super) fn type_from_pane(&mut self, client: ClientId, inputs: Vec<Input>, claim: bool) {
        if claim {
            self.claim(client);
        }
        if !self.send_or_hold(inputs) {
            self.report_dropped_input();
        }
    }

    fn report_dropped_input(&self) {
        let name = &self.record.status.name;
        let problem = format!("`{name}` is not reading its input, so some was dropped");
        self.context.problems.report(problem);
    }

    pub(super) fn press(&mut self, inputs: Vec<Input>) -> Result<()> {
        let name = self.record.status.name.clone();
        let lifecycle = &self.record.status.lifecycle;
        if lifecycle.ending().is_some() {
            Err(Error::Ended(name))
        } else if lifecycle.is_headless() {
            Err(Error::failed(format!("`{name}` is headless, so it takes no keys")))
        } else if self.send_or_hold(inputs) {
            Ok(())
        } else {
            Err(Error::Limit(format!("`{name}` is not reading its input")))
        }
    }

    pub(super) fn hold_typing(&mut self, hold: bool) {
        let Some(running) = self.running() else { return };
        let held = std::mem::replace(&mut running.held_input, hold.then(Vec::new));
        if let Some(inputs) = held.filter(|inputs| !inputs.is_empty())
            && !self.send(&inputs)
        {
            self.report_dropped_input();
        }
    }

    pub(super) fn readiness(&mut self) -> Readiness {
        // Whoever asks waits for the next observation, and must not be woken by their own.
        self.update_state();
        let frame = self.screen.frame();
        let input_rules = self.tracker.agent().map(|agent| agent.input.clone()).unwrap_or_default();
        Readiness {
            session: self.announce(),
            composer: self.tracker.composer(&frame),
            has_turns: self.tracker.has_rules() || self.screen.terminal().status().root().is_some(),
            turns_begun: self.record.status.progress.turns_begun,
            input_rules,
            has_unread_input: self.pty().is_some_and(|pty| pty.unread() > 0),
            continues_within: match self.tracker.agent().filter(|_| self.has_pty()) {
                Some(agent) => agent.meters.continues_within,
                None => 0,
            },
            is_waking: self.is_asleep() || self.record.status.typeahead.is_some(),
            typed_at: self.running().and_then(|running| running.typed_at),
        }
    }

    /// The check and the paste are one step, so nothing can come between them.
    pub(super) fn paste_prompt(&mut self, parts: Vec<Input>) -> Result<()> {
        let readiness = self.readiness();
        if !self.has_pty() {
            Err(Error::Ended(readiness.session.name.clone()))
        } else if !readiness.can_take_prompt() {
            Err(readiness.refusal())
        } else if self.send(&parts) {
            Ok(())
        } else {
            Err(self.interrupted("is not reading its input"))
        }
    }

    pub(super) fn press_in_box(&mut self, key: Key) -> Result<()> {
        if !self.has_pty() {
            Err(Error::Ended(self.record.status.name.clone()))
        } else if self.readiness().is_in_dialog() {
            Err(self.interrupted("opened a dialog, so the prompt stays in its input box"))
        } else if self.send(&[Input::Key(key)]) {
            if let Some(running) = self.running() {
                running.has_loose_keys = false;
            }
            Ok(())
        } else {
            Err(self.interrupted("is not reading its input"))
        }
    }

    fn interrupted(&self, what: &str) -> Error {
        Error::PromptInterrupted { name: self.record.status.name.clone(), what: what.into() }
    }
}

fn is_ctrl_z(input: &Input) -> bool {
    let Input::Key(key) = input else { return false };
    key.phase == Phase::Press && key.placed().canonical() == Key::new('z', mods::CTRL)
}
