//! Who gets a key or an event, and what that costs.

use std::time::Duration;

use crate::api::{self, State, event::Kind};
use crate::terminal::input::{Input, Key};
use crate::ui::cockpit::Stale;
use crate::ui::ids::{HostId, SessionKey};
use crate::ui::request::{Call, Request};
use crate::ui::testing::*;

fn two_sessions() -> Rig {
    Rig::new(vec![session(1, "api"), session(2, "web")])
}

fn typed(session: SessionKey, name: &str) -> Request {
    Request::Input(session, Input::Key(name.parse::<Key>().unwrap()))
}

#[test]
fn an_echo_costs_one_request_and_no_layout() {
    let mut rig = two_sessions();
    rig.print("api", "$").requests();
    assert_eq!(rig.press("x").stale, Stale::Nothing);
    assert_eq!(rig.cockpit.take_requests(), [typed(key("api"), "x")]);
    assert_eq!(rig.print("api", "$ x").stale, Stale::Screens);
    assert_eq!(rig.cockpit.take_requests(), []);
    assert_eq!(rig.cockpit.deadline(), None);
}

#[test]
fn redrawing_only_the_screens_gives_the_same_picture() {
    for keys in ["esc", "n", "o", "e", "c"] {
        let mut rig = two_sessions();
        let mut canvas = rig.print("api", "old").prefix(keys).cockpit.draw();
        rig.event("web", Kind::Bell(api::Empty {})).cockpit.draw_screens(&mut canvas);
        assert!(canvas.lines == rig.cockpit.draw().lines, "{keys}");
        if rig.print("api", "new").stale == Stale::Screens {
            rig.cockpit.draw_screens(&mut canvas);
            assert!(canvas.lines == rig.cockpit.draw().lines, "{keys}");
        }
    }
}

#[test]
fn the_prefix_twice_goes_to_the_program_and_a_pause_shows_the_keys() {
    let mut rig = two_sessions();
    assert_eq!(rig.prefix("ctrl-\\").requests(), [typed(key("api"), "ctrl-\\")]);
    rig.press("ctrl-\\").lacks("split right").let_pass(Duration::from_secs(1));
    rig.shows("v split right").press("esc").lacks("split right");
    assert_eq!(rig.requests(), []);
}

#[test]
fn keys_wait_after_the_focus_comes_to_a_question_or_the_program_ends() {
    let mut rig = two_sessions();
    rig.change(api::Session { state: State::Blocked.into(), ..session(2, "web") });
    assert_eq!(rig.prefix("enter y").requests(), []);
    rig.let_pass(Duration::from_secs(1));
    assert_eq!(rig.press("n").requests(), [typed(key("web"), "n")]);

    let state_since = NOW + 1000;
    rig.change(api::Session { state: State::Exited.into(), state_since, ..session(2, "web") });
    assert_eq!(rig.press("enter").calls(), []);
    let calls = rig.let_pass(Duration::from_secs(1)).press("enter").calls();
    assert_eq!(calls, [Call::Restart { session: "web".into(), fresh: false, interactive: false }]);
}

#[test]
fn only_the_pane_with_the_focus_writes_the_clipboard() {
    let mut rig = two_sessions();
    let copy = || Kind::Clipboard(b"text".to_vec());
    rig.prefix("v").type_text("web").press("enter");
    assert_eq!(rig.event("api", copy()).requests(), []);
    assert_eq!(rig.event("web", copy()).requests(), [Request::Copy(b"text".to_vec())]);
    assert_eq!(rig.prefix("o").event("web", copy()).requests(), []);
}

#[test]
fn a_storm_of_notifications_costs_no_layout_and_ends_with_its_last() {
    let mut rig = two_sessions();
    for number in 0..100 {
        rig.event("web", Kind::Attention(format!("step {number}")));
    }
    assert_eq!(rig.stale, Stale::Screens);
    assert_eq!(rig.shows("web: step 0").requests().len(), 1);
    assert_eq!(rig.let_pass(Duration::from_secs(2)).shows("web: step 99").requests().len(), 1);
}

#[test]
fn two_hosts_may_use_the_same_id() {
    let mut rig = two_sessions();
    let namesake = api::Session { name: "far".into(), ..session(7, "api") };
    rig.join(vec![namesake]);
    rig.prefix("v").type_text("far").press("enter").shows("─ 1 api").shows("━ 3 build:far");

    let viewed = |request| match request {
        Request::Views(host, views) => Some((host, views.views.len(), views.focused)),
        _ => None,
    };
    let views: Vec<_> = rig.cockpit.take_requests().into_iter().filter_map(viewed).collect();
    let latest = [(HostId::Main, 1, String::new()), (Rig::other_host(), 1, "api".into())];
    assert!(views.ends_with(&latest), "{views:?}");

    let far = SessionKey::new(&Rig::other_host(), "api");
    assert_eq!(rig.press("x").requests(), [typed(far, "x")]);
    assert_eq!(rig.event("api", Kind::Clipboard(Vec::new())).requests(), []);
    let requests = rig.prefix("e s y").requests();
    assert!(matches!(&requests[..], [Request::Call { host, .. }] if *host == Rig::other_host()));
    rig.update(api::Update { removed: vec!["api".into()], ..Default::default() });
    rig.lacks("1 api").shows("3 build:far");
}

#[test]
fn a_keymap_reaches_into_panes_and_dialogs_and_their_hints() {
    let keymap = "[diff]\nf2 = 'commit'\nC = 'none'\n[dialog]\nctrl-g = 'close'\nesc = 'none'";
    let mut rig = Rig::with_keymap(vec![session(1, "api")], keymap);
    rig.prefix("g").shows("f2 commit").press("C").lacks("Commit all");
    rig.press("f2").shows("ctrl-g close").press("esc").shows("Commit all");
    rig.press("ctrl-g").lacks("Commit all");
}

#[test]
fn the_palette_runs_the_focused_panes_actions_and_help_lists_the_others() {
    let mut rig = two_sessions();
    rig.prefix("?").type_text("commit all").shows("[diff] commit").press("enter");
    rig.shows("works only in [diff]").prefix("g");
    rig.prefix(":").type_text("commit all").press("enter").shows("Commit all changes as");
}

#[test]
fn any_keys_at_any_size_can_be_drawn() {
    let keys = "ctrl-\\ ctrl-\\ ctrl-\\ ctrl-\\ enter enter esc tab space up down a b c e g G \
                j l n o p r s v w x y z H L / ? : 1 2 . { } ! T W < > ' P ctrl-o";
    let keys: Vec<&str> = keys.split(' ').collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut rig = two_sessions();
    for _ in 0..1500 {
        rig.press(random.choice(&keys).unwrap()).print("api", "some\ntext");
        if random.u8(..10) == 0 {
            rig.resize(random.u16(1..130), random.u16(1..30));
        }
        let rows = rig.screen().lines().count();
        assert_eq!(rows, usize::from(rig.cockpit.model.workspace.window.height));
    }
}
