use serde_json::json;

use super::*;
use crate::agent::catalog::tests::catalog_with;
use crate::agent::rules::tests::terminal_showing;
use crate::terminal::Terminal;

const BOT: &str = r#"
command = ["bot"]
recognize = 'bot$'
topic = '^bot: (.+)'
composer = { empty = '^> ‸$', showing = '^> ' }
rules = [
    { state = "blocked", screen = 'Run (.+)\?', says = "approve $1" },
    { state = "working", screen = 'thinking' },
    { state = "idle", composer = true },
]
hooks.events.prompt = { state = "working", id = "/id", activity = "/text" }
hooks.events.slow = { state = "working", screen_lags = true }
hooks.events.beat = { state = "working", repeats = true }
hooks.events.ask = { state = "blocked", reason = "/text" }
"#;
const PROMPT: &str = "> ";
const MOMENT: Duration = Duration::from_millis(1);

/// A tracked program, on a clock that moves only when told to.
struct Tracked {
    tracker: Tracker,
    progress: Progress,
    terminal: Terminal,
    now: Instant,
    /// When the tracker last asked to look again.
    next_look: Option<Duration>,
}

impl Tracked {
    /// `more` is added to the bot's file.
    fn launch(agent: Option<&str>, more: &str, prompted: bool) -> Tracked {
        let catalog = catalog_with(&[("bot", &format!("{BOT}{more}"))]);
        assert_eq!(catalog.problems, [""; 0]);
        let tracker = Tracker::new(Arc::new(catalog), agent.map(AgentName::from));
        let progress = Progress::at_launch(&Progress::default(), tracker.has_rules(), prompted);
        let terminal = terminal_showing("");
        Tracked { tracker, progress, terminal, now: Instant::now(), next_look: None }
    }

    fn idle_bot() -> Tracked {
        let mut bot = Tracked::launch(Some("bot"), "", false);
        bot.show(PROMPT);
        assert_eq!(bot.after(FIRST_IDLE_HOLD), State::Idle);
        bot
    }

    fn after(&mut self, time: Duration) -> State {
        self.now += time;
        let frame = self.terminal.frame();
        let view = ScreenView::new(&self.terminal, &frame);
        self.next_look = self.tracker.update(&view, &mut self.progress, self.now);
        self.progress.state
    }

    fn print(&mut self, output: &str) -> State {
        self.terminal.feed(output.as_bytes());
        self.after(Duration::ZERO)
    }

    fn show(&mut self, screen: &str) -> State {
        self.print(&format!("\x1b[H\x1b[2J{screen}"))
    }

    fn report(&mut self, state: &str) -> State {
        self.print(&format!("\x1b]7501;state={state}\x1b\\"))
    }

    fn hook(&mut self, name: &str, text: &str) -> State {
        self.tracker.hook(name, &json!({ "text": text }), &mut self.progress, self.now);
        self.after(Duration::ZERO)
    }

    fn foreground(&mut self, command_line: &str) -> bool {
        self.tracker.follow_foreground(|| command_line.split(' ').map(String::from).collect())
    }

    fn turns(&self) -> (u64, u64) {
        (self.progress.turns_begun, self.progress.turns_ended)
    }
}

#[test]
fn an_input_box_just_before_a_trust_dialog_is_not_idle() {
    let mut bot = Tracked::launch(Some("bot"), "", false);
    assert_eq!(bot.show(PROMPT), State::Starting);
    assert_eq!(bot.next_look, Some(FIRST_IDLE_HOLD));
    assert_eq!(bot.after(FIRST_IDLE_HOLD - MOMENT), State::Starting);
    assert_eq!(bot.show("Run hooks?"), State::Blocked);
    assert_eq!(bot.progress.reason, "approve hooks");
}

#[test]
fn a_start_up_that_no_rule_knows_becomes_unknown() {
    let mut bot = Tracked::launch(Some("bot"), "", false);
    assert_eq!(bot.show("a logo"), State::Starting);
    assert_eq!(bot.next_look, Some(START_LIMIT));
    assert_eq!(bot.after(START_LIMIT), State::Starting);
    assert_eq!(bot.after(UNKNOWN_HOLD), State::Unknown);
    assert_eq!(bot.next_look, None);
}

#[test]
fn a_redraw_that_looks_idle_or_unknown_does_not_end_a_turn() {
    let mut bot = Tracked::idle_bot();
    assert_eq!(bot.show("thinking"), State::Working);
    for (flicker, hold) in [(PROMPT, IDLE_HOLD), ("", UNKNOWN_HOLD)] {
        bot.show(flicker);
        assert_eq!(bot.after(hold - MOMENT), State::Working);
        bot.show("thinking");
    }
    assert_eq!(bot.turns(), (1, 0));
    bot.show(PROMPT);
    assert_eq!(bot.after(IDLE_HOLD), State::Idle);
    assert_eq!(bot.turns(), (1, 1));
}

#[test]
fn the_screen_corrects_a_hook_that_has_grown_old() {
    let mut bot = Tracked::idle_bot();
    assert_eq!(bot.hook("prompt", "fix it"), State::Working);
    assert_eq!(bot.progress.activity, "fix it");
    assert_eq!(bot.next_look, Some(HOOK_TRUST));
    assert_eq!(bot.after(HOOK_TRUST), State::Working);
    assert_eq!(bot.after(IDLE_HOLD), State::Idle);
}

#[test]
fn a_hooks_reason_lasts_as_long_as_its_dialog_and_no_longer() {
    let mut bot = Tracked::idle_bot();
    bot.show("Run a?");
    bot.hook("ask", "the whole command");
    bot.after(HOOK_TRUST * 10);
    assert_eq!(bot.progress.reason, "the whole command");
    bot.show("thinking");
    assert_eq!(bot.progress.reason, "");
    bot.show("Run b?");
    assert_eq!(bot.progress.reason, "approve b");
}

#[test]
fn a_report_outranks_the_screen_but_for_a_menu() {
    let mut bot = Tracked::idle_bot();
    assert_eq!(bot.report("working"), State::Working);
    assert_eq!(bot.report("idle"), State::Idle);
    assert_eq!(bot.show("Run menu?"), State::Blocked);

    let frame = bot.terminal.frame();
    let evidence = bot.tracker.explain(&ScreenView::new(&bot.terminal, &frame), bot.now);
    let decisive: Vec<_> = evidence.iter().filter(|evidence| evidence.decisive).collect();
    let finding = "blocked approve menu, by rule 1".into();
    assert_eq!(decisive, [&Evidence { source: "screen", finding, decisive: true }]);
}

#[test]
fn a_block_with_no_reason_waits_for_its_dialog() {
    let mut bot = Tracked::idle_bot();
    assert_eq!(bot.report("blocked"), State::Idle);
    assert_eq!(bot.after(DIALOG_HOLD - MOMENT), State::Idle);
    assert_eq!(bot.after(MOMENT), State::Blocked);
    assert_eq!(bot.progress.reason, DEFAULT_REASON);
}

#[test]
fn a_whole_turn_between_two_looks_is_counted() {
    let mut bot = Tracked::idle_bot();
    bot.print("\x1b]7501;state=working\x1b\\\x1b]7501;state=idle\x1b\\");
    assert_eq!(bot.turns(), (1, 1));
}

#[test]
fn an_agent_with_a_first_prompt_is_not_idle_before_its_turn() {
    let mut bot = Tracked::launch(Some("bot"), "", true);
    bot.show(PROMPT);
    assert_eq!(bot.after(FIRST_IDLE_HOLD * 5), State::Starting);
    assert_eq!(bot.show("thinking"), State::Working);
}

#[test]
fn a_busy_looking_start_is_no_turn() {
    let mut bot = Tracked::launch(Some("bot"), "busy_at_start = true", false);
    assert_eq!(bot.show("thinking"), State::Starting);
    bot.show(PROMPT);
    assert_eq!(bot.after(FIRST_IDLE_HOLD), State::Idle);
    assert_eq!(bot.turns(), (0, 0));
}

#[test]
fn the_hook_that_says_ready_is_waited_for_but_not_for_ever() {
    for hook_comes in [true, false] {
        let mut bot = Tracked::launch(Some("bot"), "hooks.events.up.ready = true", false);
        bot.show(PROMPT);
        assert_eq!(bot.after(FIRST_IDLE_HOLD), State::Starting);
        if hook_comes {
            bot.hook("up", "");
        } else {
            bot.after(READY_LIMIT);
        }
        assert_eq!(bot.after(FIRST_IDLE_HOLD), State::Idle);
    }
}

#[test]
fn a_plain_program_is_followed_by_its_reports_and_its_title() {
    let mut program = Tracked::launch(None, "", false);
    assert_eq!(program.show("\x1b]2;make all\x07thinking"), State::Unknown);
    assert_eq!(program.progress.activity, "make all");
    assert_eq!(program.hook("prompt", "not its own"), State::Unknown);
    assert_eq!(program.report("working"), State::Working);
}

#[test]
fn an_agent_typed_into_a_shell_is_followed_until_it_goes() {
    let mut shell = Tracked::launch(Some("shell"), "", false);
    assert!(!shell.foreground("vim bot"));
    assert_eq!(shell.tracker.detected_agent(), None);
    assert!(!shell.foreground("/usr/bin/node --no-warnings /opt/bot"));
    assert_eq!(shell.show("\x1b]2;bot: the login\x07thinking"), State::Working);
    assert_eq!(shell.progress.activity, "the login");
    assert!(shell.foreground("sh"));
    assert_eq!(shell.after(Duration::ZERO), State::Unknown);
    assert_eq!(shell.turns(), (0, 0));
}

#[test]
fn a_screen_that_lags_ends_no_turn_before_it_has_shown_it() {
    let mut bot = Tracked::idle_bot();
    bot.hook("slow", "");
    bot.after(HOOK_TRUST);
    assert_eq!(bot.after(IDLE_HOLD), State::Working);
    bot.show("thinking");
    bot.show(PROMPT);
    assert_eq!((bot.after(IDLE_HOLD), bot.progress.turns_ended), (State::Idle, 1));

    bot.hook("slow", "");
    bot.after(evidence::SCREEN_LAG);
    assert_eq!((bot.after(IDLE_HOLD), bot.progress.turns_ended), (State::Idle, 2));
}

#[test]
fn a_hook_that_repeats_outranks_an_idle_screen_but_no_dialog() {
    let mut bot = Tracked::idle_bot();
    bot.hook("beat", "");
    bot.show("thinking");
    bot.show(PROMPT);
    bot.after(HOOK_TRUST);
    assert_eq!(bot.after(IDLE_HOLD), State::Working);
    bot.show("Run it?");
    bot.hook("beat", "");
    assert_eq!(bot.after(MOMENT), State::Blocked);

    bot.show(PROMPT);
    bot.after(evidence::SCREEN_LAG);
    assert_eq!((bot.after(IDLE_HOLD), bot.progress.turns_ended), (State::Idle, 1));
}
