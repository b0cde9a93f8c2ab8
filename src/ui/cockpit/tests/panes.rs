//! What keys do in each pane.

use crate::api;
use crate::terminal::input::Input;
use crate::ui::ids::HostId;
use crate::ui::message::{Reply, ScrollbackPage};
use crate::ui::request::{Call, Request, Watch};
use crate::ui::testing::*;

fn one_session() -> Rig {
    Rig::new(vec![session(1, "api")])
}

/// Those of the panes. The bar's is always there too.
fn watches(rig: &mut Rig) -> Vec<(HostId, Watch)> {
    let mut newest_first = rig.cockpit.take_requests().into_iter().rev();
    let wanted = newest_first.find_map(|request| match request {
        Request::Watch(wanted) => Some(wanted),
        _ => None,
    });
    let mut wanted = wanted.expect("a list of watches");
    assert_eq!(wanted.pop(), Some((HostId::Main, Watch::Team(session(1, "api").project))));
    wanted
}

/// `lines` come newest first.
pub fn page(offset: usize, lines: &[&str]) -> Reply {
    let rows = lines.iter().map(|line| row(line).into()).collect();
    Reply::Scrollback(ScrollbackPage { session: key("api"), end: 0, offset, rows })
}

#[test]
fn the_scrollback_is_read_once_and_can_be_searched_and_copied() {
    let mut rig = one_session();
    rig.print("api", "on screen").prefix("c");
    let wanted = Watch::Scrollback { session: "api".into(), end: 0 };
    assert_eq!(watches(&mut rig), [(HostId::Main, wanted)]);
    rig.reply(page(0, &["after", "a Needle here"])).reply(page(0, &["twice"])).reply(page(2, &[]));
    assert_eq!(watches(rig.shows("scrollback 0/2")), []);

    rig.type_text("/needle").shows(" search needle").press("enter n").shows("no match");
    assert_eq!(rig.press("v j y").requests(), [Request::Copy(b"Needle here\naft".to_vec())]);
    rig.lacks("scrollback");
}

#[test]
fn keys_that_come_before_the_scrollback_neither_stop_short_nor_deny_a_match() {
    let mut rig = one_session();
    rig.print("api", "on screen").prefix("c");
    rig.type_text("/needle").press("enter").shows("no match yet");
    rig.press("g").reply(page(0, &["second"])).reply(page(1, &["needle"])).shows("scrollback 2/2");
    rig.press("j").reply(page(2, &["older"])).shows("scrollback 2/3");
}

#[test]
fn the_diff_follows_its_session_and_keeps_comments_that_were_refused() {
    let mut rig = one_session();
    assert_eq!(watches(rig.prefix("g")), [(HostId::Main, Watch::Changes("api".into()))]);
    let change = api::Change { path: "a.rs".into(), ..Default::default() };
    let list = api::ChangeList { changes: vec![change.clone()], files: 1, added: 1, removed: 0 };
    let calls = rig.reply(Reply::Changes(key("api"), Ok(list))).calls();
    let read_review = Call::EditReview { session: "api".into(), changes: api::Review::default() };
    let read_patch = Call::ReadChange { session: "api".into(), change: change.clone() };
    assert_eq!(calls, [read_review, read_patch]);
    let patch = api::ArtifactText { text: "@@ -0,0 +7 @@\n+new".into(), truncated: false };
    rig.reply(Reply::Patch(key("api"), change, Ok(patch))).press("c").shows("move to a line");

    rig.press("j c").type_text("why?").press("enter").shows("1 to send");
    let Some(Call::Prompt { text, .. }) = rig.press("s").lacks("1 to send").calls().pop() else {
        panic!("expected a prompt");
    };
    assert!(text.ends_with("a.rs:7\n> new\nwhy?"), "{text}");
    let outcome = Err(failure("it is busy"));
    rig.reply(Reply::Prompted { session: key("api"), text, keep_if_refused: false, outcome });
    assert_eq!(watches(rig.shows("1 to send").press("q")), []);
}

#[test]
fn artifacts_are_filtered_mentioned_and_picked_up() {
    let paths = ["AGENTS.md", ".agents/handoffs/monday/HANDOFF.md"];
    let artifacts = paths.map(|path| api::Artifact { path: path.into(), ..Default::default() });
    let list = api::ArtifactList { artifacts: artifacts.into(), plan: None };
    let mut rig = one_session();
    rig.prefix("a").reply(Reply::Artifacts { root: PROJECT.into(), list }).lacks("pick up");
    rig.type_text("mond").lacks("AGENTS.md").shows("u pick up");
    rig.prefix("u").shows("Pick up this handoff").press("esc esc").shows("AGENTS.md").requests();
    let mention = Request::Input(key("api"), Input::Paste(b"AGENTS.md ".to_vec()));
    assert_eq!(rig.press("tab").shows("━ 1 api").requests(), [mention]);
}

#[test]
fn the_list_acts_on_marked_sessions_and_the_overview_moves_by_rows() {
    let mut rig = Rig::new((1..=4).map(|number| session(number, &format!("s{number}"))).collect());
    rig.prefix("e j space space s").shows("Stop s2, s3?");
    assert_eq!(rig.press("y").calls(), [Call::Stop("s2".into()), Call::Stop("s3".into())]);
    rig.press("g o j").shows("━ 3 s3").press("l enter").lacks("overview").shows("━ 4 s4");
}
