//! Recordings of the five agents: their screens, and the states read from them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use agents::agent::{Catalog, Composer, Progress, ScreenView, State, Tracker};
use agents::config::Paths;
use agents::terminal::{Terminal, text};

use crate::emulator::terminal;
use crate::harness::fixture;

/// Each moment of `states.tsv`: the agent, its output until then, the true state, and a description.
fn moments() -> Vec<(String, Vec<u8>, State, String)> {
    let table = std::fs::read_to_string(fixture("recordings/states.tsv")).unwrap();
    let moment = |line: &str| {
        let [agent, bytes, state, when] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let state = match state {
            "waiting" => State::Blocked,
            "working" => State::Working,
            _ => State::Idle,
        };
        (
            agent.into(),
            std::fs::read(fixture(&format!("recordings/{agent}.bin"))).unwrap()
                [..bytes.parse().unwrap()]
                .into(),
            state,
            when.into(),
        )
    };
    table.lines().skip(1).map(moment).collect()
}

fn without(sequences: &str, bytes: &[u8]) -> Vec<u8> {
    regex::bytes::Regex::new(&format!(r"\x1b\]({sequences});[^\x07\x1b]*(\x07|\x1b\\)"))
        .unwrap()
        .replace_all(bytes, b"")
        .into()
}

fn tracker(agent: &str) -> Tracker {
    let nowhere = fixture("nowhere");
    Tracker::new(
        Arc::new(Catalog::load(&Paths {
            config: nowhere.clone(),
            state: nowhere.clone(),
            run: nowhere,
        })),
        Some(agent.into()),
    )
}

fn judge(agent: &str, terminal: &mut Terminal) -> (Progress, Composer) {
    let (mut tracker, mut progress, frame) =
        (tracker(agent), Progress::default(), terminal.frame());
    for wait in [0, 1] {
        tracker.update(
            &ScreenView::new(terminal, &frame),
            &mut progress,
            Instant::now() + Duration::from_secs(wait),
        );
    }
    (progress, tracker.composer(&frame))
}

#[test]
fn they_replay_to_the_expected_screens() {
    for moments in moments().chunk_by(|a, b| a.0 == b.0) {
        let screen = |bytes| {
            text::lines(
                terminal(120, 40, bytes).frame().rows.iter().map(|row| &**row),
                false,
                false,
            )
        };
        let screens: String = moments
            .iter()
            .map(|(_, bytes, _, when)| format!("==== {when}\n{}", screen(bytes)))
            .collect();
        insta::assert_snapshot!(moments[0].0.clone(), screens);
    }
}

#[test]
fn their_states_match_with_and_without_reports_and_titles() {
    for (agent, bytes, state, when) in moments() {
        for removed in ["none", "7501", "7501|0|2"] {
            let (progress, composer) =
                judge(&agent, &mut terminal(120, 40, without(removed, &bytes)));
            assert_eq!(progress.state, state, "{agent} {when}, without {removed}");
            match state {
                State::Blocked => assert!(
                    !progress.reason.is_empty() && composer == Composer::Hidden,
                    "{agent}: {progress:?} {composer:?}"
                ),
                _ => assert_eq!(composer, Composer::Empty, "{agent} {when}"),
            }
            assert!(
                state != State::Blocked
                    || removed.contains('|')
                    || progress.reason.contains("touch"),
                "{agent}: {}",
                progress.reason
            );
        }
    }
}

#[test]
fn an_answer_that_quotes_a_dialog_blocks_nothing() {
    let quote = "Do you want to proceed?\r\n  ❯ 1. Yes\r\n  Would you like to run the following command?\r\n  Allow execution of it? Permission required\r\n  Press enter to confirm or esc to cancel; esc to interrupt";
    for (agent, bytes, _, _) in moments().into_iter().filter(|(.., when)| when == "after slow") {
        let mut terminal = terminal(120, 40, without("7501", &bytes));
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
    let cases = [
        ("claude", with_box("✻ Pondering… (12s · ↓ 3k tokens)", &"  my status line\r\n".repeat(9)), State::Working, ""),
        ("claude", with_box("● Shall I delete it? (y/n)\r\n  1. Yes\r\n  2. No", "  ? for shortcuts"), State::Idle, ""),
        ("claude", " This session is large.\r\n ❯ 1. Resume from summary\r\n   2. Resume in full\r\n\r\n Enter to confirm · Esc to cancel".into(), State::Blocked, "answer its menu"),
        ("claude", with_box("  ⎿  You've hit your limit · resets 3pm", "  ? for shortcuts"), State::Blocked, "usage limit · resets 3pm"),
        ("codex", "■ You’ve hit your usage limit. Try later.\r\n\r\n› \x1b7\r\n\r\n  ? for shortcuts\x1b8".into(), State::Blocked, "usage limit"),
        ("codex", "  Choose how you want to use Codex.\r\n\r\n> 1. Sign in with ChatGPT\r\n\r\n  Press enter to continue".into(), State::Blocked, "Choose how you want to use Codex"),
        ("copilot", format!("╻{0}\r\n┃ \x1b7\r\n╹{1}\r\n ◉ Cancelling\x1b8", "▄".repeat(45), "▀".repeat(45)), State::Working, ""),
        ("claude", "something else entirely".into(), State::Unknown, ""),
    ];
    for (agent, screen, state, reason) in cases {
        let (progress, _) = judge(agent, &mut terminal(47, 24, &screen));
        assert_eq!((progress.state, progress.reason.as_str()), (state, reason), "{screen}");
    }
}

#[test]
fn a_turn_ends_only_once_the_screen_has_caught_up_with_its_hook() {
    let (mut tracker, mut progress, now) =
        (tracker("copilot"), Progress::default(), Instant::now());
    let (_, working, ..) = moments()
        .into_iter()
        .find(|(agent, _, state, _)| agent == "copilot" && *state == State::Working)
        .unwrap();
    let (_, idle, ..) = moments()
        .into_iter()
        .find(|(agent, .., when)| agent == "copilot" && when == "after slow")
        .unwrap();
    for (hook, output, state) in [
        ("userPromptSubmitted", &working, State::Working),
        ("agentStop", &working, State::Working),
        ("", &idle, State::Idle),
    ] {
        let mut terminal = terminal(120, 40, output);
        let frame = terminal.frame();
        tracker.hook(hook, &serde_json::json!({}), &mut progress, now);
        tracker.update(&ScreenView::new(&terminal, &frame), &mut progress, now);
        assert_eq!(progress.state, state, "after {hook:?}");
    }
}
