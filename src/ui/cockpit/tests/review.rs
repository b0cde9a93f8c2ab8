//! The diff and the merge, where replies come late or fail.

use std::time::Duration;

use crate::api;
use crate::ui::message::Reply;
use crate::ui::request::Call;
use crate::ui::testing::*;

fn in_worktree(number: u32, name: &str) -> api::Session {
    let place = api::Workplace { sandbox: "none".into(), worktree: true, ..Default::default() };
    api::Session { workplace: Some(place), ..session(number, name) }
}

#[test]
fn a_slow_merge_asks_nothing_of_someone_who_has_gone_on_typing() {
    let mut rig = Rig::new(vec![in_worktree(1, "api")]);
    let Some(Call::Merge { attempt, .. }) = rig.prefix("e M y q").calls().pop() else {
        panic!("expected a merge");
    };
    rig.let_pass(Duration::from_secs(1)).type_text("wh");
    rig.reply(Reply::Merged {
        session: key("api"),
        attempt,
        outcome: Ok("merged it".into()),
        ticket: None,
    });
    assert_eq!(rig.shows("merged it").lacks("remove api").type_text("y").calls(), []);
}

#[test]
fn from_the_list_the_diff_is_of_the_session_under_the_cursor() {
    let mut rig = Rig::new(vec![in_worktree(1, "api"), in_worktree(2, "web")]);
    rig.prefix("e j").prefix("g").shows("━ diff · web");
    rig.prefix("e k").prefix("g").shows("━ diff · api");
}

#[test]
fn a_mark_that_could_not_be_saved_stays_and_is_sent_again() {
    let mut rig = Rig::new(vec![in_worktree(1, "api")]);
    let file = api::Change { path: "a.rs".into(), version: "1".into(), ..Default::default() };
    let list = || {
        let list = api::ChangeList { changes: vec![file.clone()], ..Default::default() };
        Reply::Changes(key("api"), Ok(list))
    };
    let Some(Call::EditReview { changes, .. }) =
        rig.prefix("g").reply(list()).press("v").calls().pop()
    else {
        panic!("expected a save");
    };
    let outcome = Err(failure("the disk is full"));
    rig.reply(Reply::Review { session: key("api"), changes: changes.clone(), outcome });
    rig.shows("a detach would lose that: the disk is full").shows("✓ a.rs");
    assert_eq!(rig.reply(list()).calls(), [Call::EditReview { session: "api".into(), changes }]);
}

#[test]
fn a_narrow_list_keeps_names_and_conflicts_before_counts() {
    let mark = api::standing::Mark::Conflicting.into();
    let standing = Some(api::Standing { mark, ..Default::default() });
    let changed =
        |number| api::Session { lines_added: 173, ..session(number, &format!("job{number}")) };
    let mut sessions = vec![api::Session { standing, ..session(1, "fix-cart") }];
    sessions.extend((2..10).map(changed));
    let mut rig = Rig::new(sessions);
    rig.resize(50, 20).prefix("e").shows("fix-cart").shows("≠");
    rig.resize(40, 12).shows("≠").shows("job6");
}
