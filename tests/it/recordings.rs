//! Recordings of the agents: their screens, and the states read from them.
//!
//! A recording is an agent's raw output at 120x40, as `tmux pipe-pane` writes it, on the mock
//! model. It is given the prompts `say hello`, `run touch FILE`, which is approved, and `slow N`.
//! Each line of `states.tsv` gives an offset in bytes, the state there, and the moment's name.

use std::sync::Arc;
use std::time::{Duration, Instant};

use agents::agent::{Composer, Progress, ScreenView, State, Tracker};
use agents::terminal::{Terminal, text};

use crate::emulator::terminal;
use crate::harness::fixture;
use crate::real_agents::built_in_agents;

/// A line of `states.tsv`.
struct Moment {
    agent: String,
    /// All that the agent has printed until then.
    output: Vec<u8>,
    /// The true state.
    state: State,
    when: String,
}

fn moments() -> Vec<Moment> {
    let table = std::fs::read_to_string(fixture("recordings/states.tsv")).unwrap();
    let moment = |line: &str| {
        let fields: Vec<&str> = line.split('\t').collect();
        let [agent, bytes, state, when] = fields[..] else { panic!("{line}") };
        let state = match state {
            "blocked" => State::Blocked,
            "working" => State::Working,
            "idle" => State::Idle,
            other => panic!("`{other}` is not a state of states.tsv"),
        };
        let recording = std::fs::read(fixture(&format!("recordings/{agent}.bin"))).unwrap();
        let output = recording[..bytes.parse().unwrap()].into();
        Moment { agent: agent.into(), output, state, when: when.into() }
    };
    table.lines().skip(1).map(moment).collect()
}

/// Removes the OSC sequences whose number matches the regular expression `sequences`.
fn without(sequences: &str, bytes: &[u8]) -> Vec<u8> {
    regex::bytes::Regex::new(&format!(r"\x1b\]({sequences});[^\x07\x1b]*(\x07|\x1b\\)"))
        .unwrap()
        .replace_all(bytes, b"")
        .into()
}

fn tracker(agent: &str) -> Tracker {
    Tracker::new(Arc::new(built_in_agents()), Some(agent.into()))
}

fn judge(agent: &str, terminal: &mut Terminal) -> (Progress, Composer) {
    let mut tracker = tracker(agent);
    let mut progress = Progress::default();
    let frame = terminal.frame();
    // These cut a command with no sign of it, so that only their hooks can tell it.
    if ["qwen", "vibe", "cline"].contains(&agent) {
        tracker.dialogs.hook_told(&format!("touch by-{agent}"), None);
    }
    for wait in [0, 1] {
        tracker.update(
            &ScreenView::new(terminal, &frame),
            &mut progress,
            Instant::now() + Duration::from_secs(wait),
        );
        // A recording comes without a transcript.
        if tracker.dialogs.wants_transcript() {
            tracker.dialogs.transcript_told(&[]);
        }
    }
    (progress, tracker.composer(&frame))
}

#[test]
fn they_replay_to_the_expected_screens() {
    let screen = |moment: &Moment| {
        let frame = terminal(120, 40, &moment.output).frame();
        let text = text::lines(frame.rows.iter().map(|row| &**row), false, false);
        format!("==== {}\n{text}", moment.when)
    };
    for moments in moments().chunk_by(|a, b| a.agent == b.agent) {
        let screens: String = moments.iter().map(screen).collect();
        insta::assert_snapshot!(moments[0].agent.clone(), screens);
    }
}

#[test]
fn their_states_match_with_and_without_reports_and_titles() {
    for Moment { agent, output, state, when } in moments() {
        for removed in ["none", "7501", "7501|0|2"] {
            let (progress, composer) =
                judge(&agent, &mut terminal(120, 40, without(removed, &output)));
            assert_eq!(progress.state, state, "{agent} {when}, without {removed}");
            if state != State::Blocked {
                assert_eq!(composer, Composer::Empty, "{agent} {when}");
                continue;
            }
            assert_eq!(composer, Composer::Hidden, "{agent} {when}");
            assert!(!progress.reason.is_empty(), "{agent}: {progress:?}");
            let dialog = progress.dialog.as_ref().unwrap();
            assert!(dialog.command.starts_with("touch "), "{agent}: {dialog:?}");
            assert!(dialog.can_allow && dialog.can_deny, "{agent}: {dialog:?}");
            if !removed.contains('|') {
                // Vibe's own report names no command.
                let word = if agent == "vibe" && removed == "none" { "command" } else { "touch" };
                assert!(progress.reason.contains(word), "{agent}: {progress:?}");
            }
        }
    }
}

#[test]
fn an_answer_that_quotes_a_dialog_blocks_nothing() {
    let quote = [
        "Do you want to proceed?",
        "❯ 1. Yes",
        "Would you like to run the following command?",
        "Allow execution of it? Permission required",
        "Press enter to confirm or esc to cancel; esc to interrupt",
    ]
    .join("\r\n  ");
    let answered = moments().into_iter().filter(|moment| moment.when == "after slow");
    for Moment { agent, output, .. } in answered {
        let mut terminal = terminal(120, 40, without("7501", &output));
        let row = terminal.frame().rows.iter().rposition(|row| row.text.contains("done")).unwrap();
        terminal.feed(format!("\x1b7\x1b[{};1H  {quote}\x1b8", row - 3).as_bytes());
        assert_eq!(judge(&agent, &mut terminal).0.state, State::Idle, "{agent}");
    }
}

#[test]
fn screens_that_have_misled_others_are_read_right() {
    let rule = "─".repeat(46);
    let with_box = |above: &str, below: &str| {
        format!("{above}\r\n\r\n{rule}\r\n❯ \x1b7\r\n{rule}\r\n{below}\x1b8")
    };
    let status_lines = "  my status line\r\n".repeat(9);
    let pondering = with_box("✻ Pondering… (12s · ↓ 3k tokens)", &status_lines);
    let question =
        with_box("● Shall I delete it? (y/n)\r\n  1. Yes\r\n  2. No", "  ? for shortcuts");
    let menu = " This session is large.\r\n ❯ 1. Resume from summary\r\n   2. Resume in full\r\n\
                \r\n Enter to confirm · Esc to cancel";
    let claude_limit = with_box("  ⎿  You've hit your limit · resets 3pm", "  ? for shortcuts");
    let codex_limit = "■ You’ve hit your usage limit. Try later.\r\n\r\n› \x1b7\r\n\
                       \r\n  ? for shortcuts\x1b8";
    let sign_in = "  Choose how you want to use Codex.\r\n\r\n> 1. Sign in with ChatGPT\r\n\
                   \r\n  Press enter to continue";
    let cancelling =
        format!("╻{0}\r\n┃ \x1b7\r\n╹{1}\r\n ◉ Cancelling\x1b8", "▄".repeat(45), "▀".repeat(45));
    let cases = [
        ("claude", pondering.as_str(), State::Working, ""),
        ("claude", &question, State::Idle, ""),
        ("claude", menu, State::Blocked, "answer its menu"),
        ("claude", &claude_limit, State::Blocked, "usage limit · resets 3pm"),
        ("codex", codex_limit, State::Blocked, "usage limit"),
        ("codex", sign_in, State::Blocked, "Choose how you want to use Codex"),
        ("copilot", &cancelling, State::Working, ""),
        ("claude", "something else entirely", State::Unknown, ""),
    ];
    for (agent, screen, state, reason) in cases {
        let (progress, _) = judge(agent, &mut terminal(47, 24, screen));
        assert_eq!(progress.state, state, "{screen}");
        assert_eq!(progress.reason, reason, "{screen}");
    }
}

#[test]
fn a_turn_ends_only_once_the_screen_has_caught_up_with_its_hook() {
    let mut tracker = tracker("copilot");
    let mut progress = Progress::default();
    let now = Instant::now();
    let mut moments = moments();
    moments.retain(|moment| moment.agent == "copilot");
    let working = moments.iter().find(|moment| moment.state == State::Working).unwrap();
    let idle = moments.iter().find(|moment| moment.when == "after slow").unwrap();
    for (hook, moment, state) in [
        ("userPromptSubmitted", working, State::Working),
        ("agentStop", working, State::Working),
        ("", idle, State::Idle),
    ] {
        let mut terminal = terminal(120, 40, &moment.output);
        let frame = terminal.frame();
        tracker.hook(hook, &serde_json::json!({}), &mut progress, now);
        tracker.update(&ScreenView::new(&terminal, &frame), &mut progress, now);
        assert_eq!(progress.state, state, "after {hook:?}");
    }
}
