//! An idle agent's process is ended, and comes back when its session is wanted.

mod real;
mod sandbox;

use serde_json::{Value, json};

use crate::harness::*;
use crate::web::client::Web;

/// An agent with a full-screen input box. It logs each start and each line, asks about a line that
/// holds `risky`, and leaves a task behind for `serve`. It starts only once there is no file `gate`,
/// asks first if there is one named `update`, and takes its time to end if there is a `linger`.
const DOZER: &str = r#"
exec bash -c '
echo "start $* [$MY_KEY]" >>log
trap "printf \"\033[?1049l\033[2Jgoodbye\"; while [ -e linger ]; do sleep 0.05; done; exit" TERM HUP
stty raw -echo; printf "\033[?1049h"; text= last=
show() { printf "\033[H\033[2J%s" "$1"; }
ask() { show "ASK $1"; read -rn1 key; echo "answered $key" >>log; }
while [ -e gate ]; do sleep 0.05; done
[ -e update ] && ask update
while show "said $last READY> ${text:+[draft]}"; IFS= read -rn1 -d "" key; do
  case $key in
    $'"'\r'|$'\n'"') echo "$text" >>log; show BUSY; touch "$HOME/$2.talk"; sleep 0.4
      [[ $text = *risky* ]] && ask risky
      if [[ $text = serve ]]; then setsid sleep 999 & echo $! >task; fi
      last=$text text= ;;
    *) text+=$key ;;
  esac
done' dozer "$@"
"#;

const DEFINITION: &str = r#"
    command = ["dozer"]
    conversation = { new = ["new", "{id}"], resume = ["resume", "{id}"], transcript = "{id}.talk" }
    composer = { empty = 'READY> ‸', showing = 'READY>' }
    rules = [
        { state = "blocked", screen = 'ASK (\w+)', says = "approve $1" },
        { state = "working", screen = "BUSY" },
        { state = "idle", composer = true },
    ]
"#;

/// The session `it`, which has had the prompt `hello`.
fn dozer() -> Home {
    let home = unprompted();
    home.ok(&["send", "it", "hello", "--wait"]);
    home
}

fn unprompted() -> Home {
    let mut home = Home::new();
    home.install("dozer", DOZER);
    home.write("state/agents/dozer.toml", DEFINITION);
    // The server must not have the key to fall back on.
    home.ok(&["ls"]);
    home.set("MY_KEY", "secret");
    home.ok(&["new", "-n", "it", "-a", "dozer", "--size", "80x24"]);
    home.env.remove("MY_KEY");
    home.wait_until("it", "idle");
    home
}

/// What it has logged since `hello`, with `resumed` for a start that has its id and its key.
#[track_caller]
fn assert_since_hello(home: &Home, expected: &[&str]) {
    let id = home.session("it")["conversation"].clone();
    let start = format!("start resume {} [secret]", id.as_str().unwrap());
    let lines = || {
        let log = home.file("project/log").replace(&start, "resumed");
        Vec::from_iter(log.lines().skip(2).map(String::from))
    };
    until_equal(lines, expected);
}

fn standing(home: &Home) -> Value {
    let it = home.session("it");
    json!([it["state"], it["asleep"], it["pid"].is_null()])
}

#[track_caller]
fn assert_sleeps(home: &Home) {
    until_equal(|| standing(home), json!(["idle", true, true]));
}

#[test]
fn it_keeps_its_screen_through_a_kill_and_a_prompt_wakes_it_with_its_credentials() {
    let home = dozer();
    let agent = pid(&home.session("it")["pid"]);
    let screen = home.ok(&["read", "it"]);
    let waiter = home.spawn(&["wait", "it"]);
    home.ok(&["sleep", "it"]);
    assert!(!is_alive(agent));
    home.ok(&["sleep", "it"]);
    kill(pid(&home.server()["pid"]));
    assert_sleeps(&home);
    assert_eq!(home.ok(&["read", "it"]), screen);
    assert_has(&home.ok(&["ls"]), "asleep");
    assert_has(&home.exits(1, &["ask", "-n", "it", "hi"]), "its own interface");

    home.ok(&["send", "it", "again", "--wait"]);
    assert_eq!(standing(&home), json!(["idle", false, false]));
    home.ok(&["sleep", "it"]);
    home.ok(&["send", "it", "queued", "--queue"]);
    assert_since_hello(&home, &["resumed", "again", "resumed", "queued"]);
    home.wait_until("it", "idle");
    home.ok(&["sleep", "it"]);
    assert!(is_alive(waiter.id()));
    home.ok(&["stop", "it"]);
    succeeded(waiter.finish());
    assert_eq!(standing(&home), json!(["stopped", false, true]));
}

#[test]
fn a_draft_a_dialog_a_queue_or_a_task_keeps_it_awake() {
    let home = unprompted();
    let refuses = |name, why| assert_has(&home.exits(1, &["sleep", name]), why);
    refuses("it", "no stored conversation");
    home.ok(&["new", "-n", "sh", "-a", "shell"]);
    refuses("sh", "not launched as an agent");

    home.exits(3, &["send", "it", "risky", "--wait"]);
    refuses("it", "waiting for an answer");
    home.ok(&["send", "it", "later", "--queue"]);
    home.ok(&["queue", "it", "--pause"]);
    home.ok(&["keys", "it", "y"]);
    home.wait_until("it", "idle");
    refuses("it", "prompts in its queue");
    home.ok(&["queue", "it", "--resume"]);
    home.wait_for("it", "said later");
    home.wait_until("it", "idle");

    home.ok(&["keys", "it", "s", "e", "r", "v", "e"]);
    refuses("it", "unsent text");
    home.ok(&["keys", "it", "enter"]);
    home.wait_for("it", "said serve");
    home.wait_until("it", "idle");
    refuses("it", "a background task, `sleep`");
    kill(home.file("project/task").trim().parse().unwrap());
    home.ok(&["sleep", "it"]);
}

#[test]
fn the_focus_wakes_it_and_what_is_typed_meanwhile_never_lands_in_a_dialog() {
    let home = dozer();
    home.record("other", "");
    home.ok(&["sleep", "it"]);
    let window = home.open(&["attach", "other"]);
    window.wait_for("dozer z").prefix("o").wait_for("said hello").send("q").wait_focus("2 other");
    assert_sleeps(&home);

    home.write("project/gate", "");
    home.write("project/update", "");
    window.prefix("1").wait_for("starting").send("risky\ry\r");
    // Input and this come in order.
    window.prefix("2").send("typed");
    home.received("other", "typed");
    kill(pid(&home.server()["pid"]));
    std::fs::remove_file(home.path("project/gate")).unwrap();
    for (question, answer) in [("approve update", "u"), ("approve risky", "r")] {
        until_equal(|| home.session("it")["reason"].clone(), question);
        // A key passes what is held only once its dialog has shown for a second.
        let since = home.session("it")["state_since"].as_i64().unwrap();
        until_equal(|| agents::base::clock::now() > since + 1100, true);
        home.ok(&["keys", "it", answer]);
    }
    assert_since_hello(&home, &["resumed", "answered u", "risky", "answered r", "y"]);
    assert!(!home.walk("cat ../state/sessions/*/session.json").contains("typeahead"));
}

#[test]
fn one_that_is_put_to_sleep_under_the_focus_sleeps_until_a_key() {
    let home = dozer();
    let window = home.attach("it");
    window.wait_for("said hello").prefix("e").send("Z").wait_for("z asleep");
    assert_sleeps(&home);
    window.wait_for("said hello").send("\x03").wait_focus("1 it").send("more\r");
    assert_since_hello(&home, &["resumed", "more"]);
}

#[test]
fn the_timer_spares_what_is_on_show() {
    let home = dozer();
    home.record("other", "");
    home.ok(&["new", "-n", "hidden", "-a", "dozer", "--prompt", "hi"]);
    home.wait_for("hidden", "said hi");
    let mut window = home.open(&["attach", "other", "it"]);
    window.wait_for("said hello");
    home.write("state/config.toml", "\u{feff}[sleep]\r\nafter = '1S'\r\n");
    until_equal(|| home.session("hidden")["asleep"].clone(), true);
    assert_eq!(home.session("it")["asleep"], false);
    window.prefix("d");
    assert_eq!(window.exit_code(), Some(0));
    assert_sleeps(&home);
}

#[test]
fn the_timer_begins_anew_under_a_new_server() {
    let home = dozer();
    let window = home.attach("it");
    window.wait_for("said hello");
    let agent = home.session("it")["pid"].clone();
    let since = home.session("it")["state_since"].as_i64().unwrap();
    home.write("state/config.toml", "sleep.after = '8s'");
    until_equal(|| agents::base::clock::now() > since + 8500, true);
    kill(pid(&home.server()["pid"]));
    assert_eq!(home.session("it")["pid"], agent);
    home.ok(&["send", "it", "still here", "--wait"]);
    assert_since_hello(&home, &["still here"]);
}

#[test]
fn it_wakes_without_the_ssh_agent_of_whoever_started_the_server() {
    let mut home = Home::new();
    let socket = home.path("ssh-agent");
    let _agent = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    home.install("dozer", &DOZER.replace("[$MY_KEY]", "[${SSH_AUTH_SOCK-secret}]"));
    home.write("state/agents/dozer.toml", DEFINITION);
    home.set("SSH_AUTH_SOCK", socket.to_str().unwrap());
    home.ok(&["ls"]);
    home.env.remove("SSH_AUTH_SOCK");
    home.ok(&["new", "-n", "it", "-a", "dozer"]);
    home.ok(&["send", "it", "hello", "--wait"]);
    home.ok(&["sleep", "it"]);
    home.ok(&["send", "it", "again", "--wait"]);
    assert_since_hello(&home, &["resumed", "again"]);
}

#[test]
fn a_server_that_dies_halfway_leaves_it_asleep_and_a_reboot_leaves_it_stopped() {
    let home = dozer();
    let agent = pid(&home.session("it")["pid"]);
    home.write("project/linger", "");
    let sleeping = home.spawn(&["sleep", "it"]);
    until_equal(|| home.session("it")["asleep"].clone(), true);
    kill(pid(&home.server()["pid"]));
    succeeded(sleeping.finish());
    assert_sleeps(&home);
    assert!(!is_alive(agent));
    assert_has(&home.ok(&["read", "it"]), "said hello");
    home.cut_power(&[]);
    assert_eq!(standing(&home), json!(["stopped", false, true]));
}

#[test]
fn one_that_cannot_wake_is_stopped_and_says_why() {
    let home = dozer();
    home.ok(&["sleep", "it"]);
    home.write("state/config.toml", "sandbox.default = 'bwarp'");
    assert_has(&home.exits(1, &["send", "it", "hi"]), "has ended");
    assert_has(&home.exits(0, &["ls"]), "`it` has stopped, as it cannot wake");
}

#[test]
fn an_observer_does_not_wake_it_and_a_device_does() {
    let home = dozer();
    home.ok(&["sleep", "it"]);
    let web = Web::start(&home);
    let mut observer = web.guest("it", "observe");
    observer.ok(json!({ "type": "subscribe", "session": "it", "topics": ["screen"] }));
    observer.next("screen", "said hello");
    assert_eq!(observer.ask(json!({ "type": "wake", "session": "it" }))["code"], "denied");
    assert_sleeps(&home);
    web.device().ok(json!({ "type": "wake", "session": "it" }));
    assert_since_hello(&home, &["resumed"]);
}

#[test]
fn the_stored_sample_of_a_sleeping_session_opens() {
    let home = Home::new();
    let sample = std::fs::read_to_string(fixture("stored/fleet-v1/session.json")).unwrap();
    let id = sample.parse::<Value>().unwrap()["id"].as_str().unwrap().to_owned();
    let sample = sample.replace("/scratch/", &home.env["TEST_ROOT"]);
    home.write(&format!("state/sessions/{id}/session.json"), sample);
    assert_eq!(standing(&home), json!(["stopped", false, true]));
    assert_eq!(home.session("it")["limits"][0]["percent"], 42);
}
