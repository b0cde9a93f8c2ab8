//! What is typed to a session while it sleeps or wakes, and when each part of that may be given to
//! its agent: only while the input box shows, so that no key can answer a dialog.
//!
//! The keeper holds it with the session's record. It never reaches the disk.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::agent::{Composer, State};
use crate::terminal::input::{Input, Key, Phase, code, mods};

const MAX_BYTES: usize = 1 << 20;
const MAX_INPUTS: usize = 10_000;
/// Sooner after text, agents take Enter for a part of it.
const PAUSE: Duration = Duration::from_millis(200);
/// For text to show in the box, and for Enter to begin a turn.
const PATIENCE: Duration = Duration::from_secs(3);
/// Whoever stops typing for this long in front of a dialog has seen it.
const TIME_TO_NOTICE: Duration = Duration::from_secs(1);
/// A screen that no rule knows may be a part of the start-up for this long.
const TIME_TO_START: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Typeahead {
    inputs: VecDeque<Held>,
    #[serde(skip)]
    typed_at: Option<Instant>,
    #[serde(skip)]
    last_sent: Option<Sent>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Held {
    Key(Key),
    Paste(String),
}

#[derive(Clone, Debug)]
struct Sent {
    at: Instant,
    awaits: Reaction,
}

/// What the agent is expected to do with an input.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Reaction {
    /// Show it in the box.
    Draft,
    /// Begin one more turn than these.
    Turn(u64),
    /// Nothing that can be told.
    None,
}

/// The agent, at one moment.
pub struct Look {
    pub state: State,
    /// How long it has been in that state.
    pub age: Duration,
    pub composer: Composer,
    pub turns_begun: u64,
    pub submit_key: Key,
}

impl Look {
    fn has_box(&self) -> bool {
        self.composer != Composer::Hidden
    }
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Send(Vec<Input>),
    /// Until the agent changes, or for this long.
    Wait(Option<Duration>),
    /// From now on keys go straight to the agent.
    Done,
}

/// A key's press or a paste. The mouse has no meaning on a screen that is about to be drawn anew.
pub fn is_typing(input: &Input) -> bool {
    match input {
        Input::Key(key) => key.phase != Phase::Release && !key.is_modifier(),
        Input::Paste(_) => true,
        Input::Mouse(_) | Input::Focus(_) => false,
    }
}

impl Held {
    fn is_text(&self) -> bool {
        match self {
            Held::Key(key) => key.typed().is_some() || key.code == code::BACKSPACE,
            Held::Paste(_) => false,
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Held::Key(key) => key.text.len(),
            Held::Paste(text) => text.len(),
        }
    }
}

impl From<Held> for Input {
    fn from(held: Held) -> Input {
        match held {
            Held::Key(key) => Input::Key(key),
            Held::Paste(text) => Input::Paste(text.into()),
        }
    }
}

impl Typeahead {
    pub fn is_empty(&self) -> bool {
        self.inputs.is_empty()
    }

    /// Returns false, and holds none of them, if that would be too much.
    pub fn hold(&mut self, inputs: Vec<Input>, now: Instant) -> bool {
        let held = |input| match input {
            Input::Key(key) => Some(Held::Key(key)),
            Input::Paste(bytes) => Some(Held::Paste(String::from_utf8_lossy(&bytes).into())),
            Input::Mouse(_) | Input::Focus(_) => None,
        };
        let new: Vec<Held> = inputs.into_iter().filter(is_typing).filter_map(held).collect();
        let bytes: usize = self.inputs.iter().chain(&new).map(Held::bytes).sum();
        if bytes > MAX_BYTES || self.inputs.len() + new.len() > MAX_INPUTS {
            return false;
        }
        self.typed_at = Some(now);
        self.inputs.extend(new);
        true
    }

    /// Whether new input is meant for what the screen shows now, and so passes what is held.
    pub fn is_overtaken_by(&self, inputs: &[Input], look: &Look, now: Instant) -> bool {
        let quiet = self.typed_at.map_or(Duration::MAX, |time| now.saturating_duration_since(time));
        let stops_turn = |input: &Input| {
            let Input::Key(key) = input else { return false };
            [Key::new(code::ESC, 0), Key::new('c', mods::CTRL)].contains(&key.canonical())
        };
        match look.state {
            State::Blocked => look.age.min(quiet) >= TIME_TO_NOTICE,
            State::Working => inputs.iter().all(stops_turn),
            State::Starting => false,
            State::Idle | State::Background if look.has_box() => false,
            // Such as a viewer, which a held key has opened and only a key can close.
            State::Idle | State::Background | State::Unknown => {
                let has_started = self.last_sent.is_some() || look.age >= TIME_TO_START;
                has_started && quiet >= TIME_TO_NOTICE
            }
        }
    }

    pub fn next_step(&mut self, look: &Look, now: Instant) -> Step {
        if let Some(wait) = self.wait_after_last(look, now) {
            return Step::Wait(Some(wait));
        }
        let is_ready = look.has_box() && matches!(look.state, State::Idle | State::Background);
        let Some(first) = self.inputs.front() else {
            let has_started = is_ready || self.last_sent.is_some() || look.state == State::Working;
            return if has_started { Step::Done } else { Step::Wait(None) };
        };
        if !is_ready {
            return Step::Wait(None);
        }
        let awaits = self.reaction_to(first, look);
        let count = match (first, awaits) {
            _ if first.is_text() => self.inputs.iter().take_while(|held| held.is_text()).count(),
            (_, Reaction::None) => self.inputs.iter().take_while(|held| *held == first).count(),
            _ => 1,
        };
        self.last_sent = Some(Sent { at: now, awaits });
        Step::Send(self.inputs.drain(..count).map(Input::from).collect())
    }

    fn reaction_to(&self, next: &Held, look: &Look) -> Reaction {
        let Held::Key(key) = next else { return Reaction::Draft };
        let canonical = key.canonical();
        let submits = canonical == look.submit_key.canonical() || canonical.code == code::ENTER;
        let follows_text = self.last_sent.as_ref().is_some_and(|it| it.awaits == Reaction::Draft);
        if submits && (follows_text || look.composer != Composer::Empty) {
            Reaction::Turn(look.turns_begun)
        } else if next.is_text() {
            Reaction::Draft
        } else {
            Reaction::None
        }
    }

    /// How much longer the agent gets to show what it was last given.
    fn wait_after_last(&self, look: &Look, now: Instant) -> Option<Duration> {
        let Sent { at, awaits } = self.last_sent.as_ref()?;
        let has_reacted = match awaits {
            _ if self.inputs.is_empty() => true,
            Reaction::Turn(turns) => look.turns_begun > *turns,
            Reaction::Draft => look.composer != Composer::Empty,
            Reaction::None => true,
        };
        let limit = if has_reacted { PAUSE } else { PATIENCE };
        Some(limit.saturating_sub(now.saturating_duration_since(*at))).filter(|it| !it.is_zero())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(text: &str) -> Vec<Input> {
        let key = |c| if c == '\r' { Key::new(code::ENTER, 0) } else { Key::typing(c) };
        text.chars().map(|c| Input::Key(key(c))).collect()
    }

    fn look(state: State, composer: Composer, turns_begun: u64) -> Look {
        let submit_key = Key::new(code::ENTER, 0);
        Look { state, age: Duration::from_secs(5), composer, turns_begun, submit_key }
    }

    fn holding(text: &str, now: Instant) -> Typeahead {
        let mut typeahead = Typeahead::default();
        assert!(typeahead.hold(keys(text), now));
        typeahead
    }

    #[test]
    fn text_shows_before_enter_and_what_follows_waits_out_the_turn_and_its_dialog() {
        let start = Instant::now();
        let mut typeahead = holding("go\ry\r", start);
        let mut step = |millis, state, composer, turns| {
            typeahead
                .next_step(&look(state, composer, turns), start + Duration::from_millis(millis))
        };
        let wait = |millis| Step::Wait(Some(Duration::from_millis(millis)));
        assert_eq!(step(0, State::Starting, Composer::Empty, 1), Step::Wait(None));
        assert_eq!(step(0, State::Idle, Composer::Empty, 1), Step::Send(keys("go")));
        assert_eq!(step(500, State::Idle, Composer::Empty, 1), wait(2500));
        assert_eq!(step(500, State::Idle, Composer::Draft, 1), Step::Send(keys("\r")));
        assert_eq!(step(1000, State::Idle, Composer::Empty, 1), wait(2500));
        assert_eq!(step(1000, State::Working, Composer::Empty, 2), Step::Wait(None));
        assert_eq!(step(9000, State::Blocked, Composer::Empty, 2), Step::Wait(None));
        assert_eq!(step(9000, State::Idle, Composer::Empty, 2), Step::Send(keys("y")));
        assert_eq!(step(9200, State::Idle, Composer::Draft, 2), Step::Send(keys("\r")));
        assert_eq!(step(9400, State::Blocked, Composer::Empty, 3), Step::Done);
    }

    #[test]
    fn a_dialog_gets_keys_only_after_a_pause_in_front_of_it() {
        let start = Instant::now();
        let typeahead = holding("still typ", start);
        let overtakes = |state, age, quiet| {
            let look = Look { age, ..look(state, Composer::NotDescribed, 0) };
            typeahead.is_overtaken_by(&keys("y"), &look, start + quiet)
        };
        assert!(overtakes(State::Blocked, TIME_TO_NOTICE, TIME_TO_NOTICE));
        assert!(!overtakes(State::Blocked, TIME_TO_START, PAUSE));
        assert!(!overtakes(State::Blocked, PAUSE, TIME_TO_START));
        assert!(!overtakes(State::Starting, TIME_TO_START, TIME_TO_START));
        assert!(!overtakes(State::Working, TIME_TO_START, TIME_TO_START));
    }

    #[test]
    fn keys_that_only_woke_it_do_not_hold_up_the_prompt() {
        let start = Instant::now();
        let mut typeahead = holding("\r\r\rgo", start);
        let idle = look(State::Idle, Composer::Empty, 1);
        assert_eq!(typeahead.next_step(&idle, start), Step::Send(keys("\r\r\r")));
        assert_eq!(typeahead.next_step(&idle, start + PAUSE), Step::Send(keys("go")));
    }

    #[test]
    fn a_screen_that_a_held_key_has_opened_can_be_closed() {
        let start = Instant::now();
        let mut typeahead = Typeahead::default();
        let opens_viewer = vec![Input::Key(Key::new('o', mods::CTRL))];
        assert!(typeahead.hold([opens_viewer.clone(), keys("x")].concat(), start));
        let (idle, viewer) =
            (look(State::Idle, Composer::Empty, 1), look(State::Idle, Composer::Hidden, 1));
        let later = start + TIME_TO_NOTICE;
        assert!(!typeahead.is_overtaken_by(&keys("q"), &viewer, later));
        assert_eq!(typeahead.next_step(&idle, start), Step::Send(opens_viewer));
        assert_eq!(typeahead.next_step(&viewer, later), Step::Wait(None));
        assert!(typeahead.is_overtaken_by(&keys("q"), &viewer, later));
        assert!(!typeahead.is_overtaken_by(&keys("q"), &idle, later));
    }

    #[test]
    fn whatever_the_agent_does_every_key_comes_once_in_order_and_only_at_rest() {
        let states = [State::Starting, State::Working, State::Blocked, State::Idle, State::Unknown];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let text: String = (0..8).map(|_| ['a', 'é', '\r'][random.usize(..3)]).collect();
            let mut now = Instant::now();
            let mut typeahead = holding(&text, now);
            let mut sent = Vec::new();
            loop {
                now += Duration::from_millis(random.u64(..900));
                let state = states[random.usize(..states.len())];
                match typeahead.next_step(&look(state, Composer::Draft, random.u64(..3)), now) {
                    Step::Send(inputs) if state == State::Idle => sent.extend(inputs),
                    Step::Send(_) => panic!("sent while {state:?}"),
                    Step::Wait(_) => {}
                    Step::Done => break,
                }
                if random.bool() {
                    let stored = serde_json::to_string(&typeahead).unwrap();
                    typeahead = serde_json::from_str(&stored).unwrap();
                }
            }
            assert_eq!(sent, keys(&text));
        }
    }

    #[test]
    fn too_much_is_refused_whole() {
        let mut typeahead = Typeahead::default();
        let paste = Input::Paste(vec![b'x'; MAX_BYTES + 1]);
        assert!(!typeahead.hold([keys("a"), vec![paste]].concat(), Instant::now()));
        assert!(typeahead.is_empty());
    }
}
