use std::time::{Duration, Instant};

use super::commands::{Command, Commands};
use super::*;
use crate::agent::catalog::tests::catalog_with;
use crate::agent::rules::tests::terminal_showing;
use crate::agent::{Catalog, ScreenView};
use crate::terminal::Terminal;

const BOT: &str = r#"
command = ["bot"]

[[dialogs]]
screen = '(?<heading>^Run\n)?(?<command>(?:^  .*\n)+)Go\?\n(?<choices>(?:.+\n?)+)\z'
cut = '\A[^R]'
allow.choice = '^Yes$'
deny = { choice = '^No$', keys = ["esc"] }

[[dialogs]]
screen = '(?<question>^Which\?\n)(?<choices>(?:.+\n?)+)\z'
manual = '^Other'
"#;
const YES_OR_NO: &str = "Go?\n> 1. Yes\n  2. No";
const LATER: Duration = Duration::from_secs(1);

struct Watched {
    catalog: Catalog,
    watch: DialogWatch,
    dialog: Option<Dialog>,
    terminal: Terminal,
    now: Instant,
}

impl Watched {
    fn showing(screen: &str) -> Watched {
        let catalog = catalog_with(&[("bot", BOT)]);
        assert_eq!(catalog.problems, [""; 0]);
        let watch = DialogWatch::default();
        let terminal = terminal_showing("");
        let mut watched = Watched { catalog, watch, dialog: None, terminal, now: Instant::now() };
        watched.show(screen);
        watched
    }

    fn show(&mut self, screen: &str) -> Dialog {
        self.print(&format!("\x1b[H\x1b[J{screen}"))
    }

    fn print(&mut self, output: &str) -> Dialog {
        self.terminal.feed(output.replace('\n', "\r\n").as_bytes());
        let frame = self.terminal.frame();
        let view = ScreenView::new(&self.terminal, &frame);
        let reading = self.watch.read(self.catalog.get("bot").unwrap(), &view);
        self.watch.follow(&mut self.dialog, reading, "a reason", &view, self.now);
        self.dialog.clone().unwrap_or_default()
    }

    fn step(&mut self, answer: Answer, after: Duration) -> Result<Step, Refusal> {
        let frame = self.terminal.frame();
        let view = ScreenView::new(&self.terminal, &frame);
        let agent = self.catalog.get("bot").unwrap();
        let dialog = self.dialog.as_ref().unwrap();
        self.watch.step(agent, &view, dialog, answer, self.now + after)
    }
}

fn press(key: &str) -> Result<Step, Refusal> {
    Ok(Step::Press(vec![key.parse().unwrap()]))
}

fn completed(told: &[&str], shown: &str, is_cut: bool) -> (String, bool) {
    let mut commands = Commands::default();
    for command in told {
        commands.add(command);
    }
    let Command { text, is_whole } = commands.complete(shown, is_cut);
    (text, is_whole)
}

#[test]
fn a_command_is_whole_only_if_one_that_was_told_fits_the_screen() {
    let whole = |text: &str| (text.to_owned(), true);
    let doubtful = |text: &str| (text.to_owned(), false);
    assert_eq!(completed(&["rm  -r a", "ls"], "rm -r\na", false), whole("rm  -r a"));
    assert_eq!(completed(&["cd /; rm a"], "rm a", true), whole("cd /; rm a"));
    assert_eq!(completed(&[], "ls", false), whole("ls"));
    assert_eq!(completed(&[], "ls", true), doubtful("ls"));
    // The screen shows less than was told, and does not say that it is cut.
    assert_eq!(completed(&["ls; rm a"], "ls", false), doubtful("ls"));
    // Blanks tell these two apart, and the screen does not keep those.
    assert_eq!(completed(&["rm a b", "rm ab"], "rm a\nb", false), doubtful("rm a\nb"));
    assert_eq!(completed(&["ls\u{202e}a"], "lsa", false), doubtful("lsa"));
    assert!(!completed(&[&"x".repeat(20_000)], "xxx", true).1);
}

#[test]
fn the_id_holds_through_a_redraw_and_a_moved_selection() {
    let mut bot = Watched::showing("");
    let first = bot.show(&format!("Run\n  make all\n{YES_OR_NO}"));
    assert_eq!(first.question, "Run\nmake all");
    assert_eq!(bot.show("Run\n  make\n  all\nGo?\n  1. Yes\n> 2. No").id, first.id);
}

#[test]
fn a_report_just_after_the_drawing_is_of_the_same_dialog() {
    let mut bot = Watched::showing("");
    let first = bot.show(&format!("Run\n  make\n{YES_OR_NO}"));
    assert_eq!(bot.print("\x1b]7501;state=blocked\x07").id, first.id);
    bot.now += LATER;
    assert_eq!(bot.print("").id, first.id);
}

#[test]
fn each_sign_of_another_dialog_gives_another_id() {
    let asks = format!("Run\n  make\n{YES_OR_NO}");
    let signs: [fn(&mut Watched); 5] = [
        |bot| _ = bot.show(&format!("Run\n  rm\n{YES_OR_NO}")),
        |bot| _ = bot.show("running"),
        |bot| _ = bot.print("\x1b]7501;state=working\x07\x1b]7501;state=blocked\x07"),
        |bot| bot.watch.hook_saw_answer(),
        |bot| bot.watch.touch(bot.dialog.as_mut().unwrap()),
    ];
    for (index, sign) in signs.into_iter().enumerate() {
        let mut bot = Watched::showing(&asks);
        let first = bot.show(&asks);
        bot.now += LATER;
        sign(&mut bot);
        assert_ne!(bot.show(&asks).id, first.id, "sign {index}");
    }
}

#[test]
fn enter_comes_only_on_the_right_choice_and_after_the_dialog_has_settled() {
    let mut bot = Watched::showing("Run\n  make\nGo?\n  1. Yes\n> 2. No");
    assert!(matches!(bot.step(Answer::Allow, Duration::ZERO), Ok(Step::Wait(_))));
    let up = Step::Move { key: "up".parse().unwrap(), from: 1 };
    assert_eq!(bot.step(Answer::Allow, LATER), Ok(up));
    bot.show(&format!("Run\n  make\n{YES_OR_NO}"));
    assert_eq!(bot.step(Answer::Allow, LATER), press("enter"));
    assert_eq!(bot.step(Answer::Choice(2), LATER), press("esc"));
    bot.show("Run\n  make\nGo?\n> 1. Yes\n> 2. No");
    assert_eq!(bot.step(Answer::Allow, LATER), Err(Refusal::Unknown));
}

#[test]
fn allow_never_takes_a_lasting_choice_or_a_question_without_its_top() {
    let mut bot = Watched::showing("Run\n  make\nGo?\n> 1. Yes, always\n  2. No");
    assert_eq!(bot.step(Answer::Allow, LATER), Err(Refusal::NotOnce));
    assert_eq!(bot.step(Answer::Choice(1), LATER), Err(Refusal::Lasting));
    assert!(!bot.show(&format!("  make\n{YES_OR_NO}")).can_allow);
    assert_eq!(bot.step(Answer::Choice(1), LATER), Err(Refusal::Cut));
    assert_eq!(bot.step(Answer::Deny, LATER), press("esc"));
}

#[test]
fn a_question_takes_only_numbers_that_a_key_can_pick() {
    let mut bot = Watched::showing("");
    let dialog = bot.show("Which?\n> 1. Red\n     Warm\n  2. Other");
    assert_eq!(dialog.choices, ["Red · Warm", "Other"]);
    assert_eq!(dialog.manual, [2]);
    assert_eq!(bot.step(Answer::Allow, LATER), Err(Refusal::TakesNumber(2)));
    assert_eq!(bot.step(Answer::Choice(2), LATER), Err(Refusal::Manual));
    assert_eq!(bot.step(Answer::Choice(1), LATER), press("enter"));
    assert_eq!(bot.show("Which?\n> 1. Red\n  3. Blue").choices, [""; 0]);
}

#[test]
fn a_command_survives_any_wrapping_exactly() {
    let mut random = fastrand::Rng::with_seed(5);
    let pieces = ["rm", " ", "  ", "-rf", "日本", "'a'", ";", "\t"];
    for _ in 0..200 {
        let tail: String = (0..random.usize(..8)).map(|_| pieces[random.usize(..8)]).collect();
        let command = format!("x{tail}");
        let characters: Vec<char> = command.chars().filter(|c| *c != '\t').collect();
        // The form above has no blank rows.
        let rows =
            characters.chunks(random.usize(4..15)).filter(|row| row.iter().any(|c| *c != ' '));
        let shown: String = rows.map(|row| format!("  {}\n", String::from_iter(row))).collect();
        let mut bot = Watched::showing("");
        bot.watch.hook_told(&command, None);
        let dialog = bot.show(&format!("Run\n{shown}{YES_OR_NO}"));
        assert_eq!((dialog.command, dialog.can_allow), (command, true), "{shown}");
    }
}

#[test]
fn only_the_calls_after_the_last_result_are_open() {
    let calls: OpenCalls = toml::from_str("command = ['/args', '/cmd']\nresult = '/out'").unwrap();
    let transcript = r#"torn"}
        {"args": "{\"cmd\": \"old\"}"}
        {"out": "done"}
        {"args": "{\"cmd\": \"new\"}"}
        {"args": "not JSON"}"#;
    assert_eq!(calls.commands_in(transcript), ["new"]);
}
