//! The launcher's further options, and several sessions from one form.

use crate::api;
use crate::ui::message::Reply;
use crate::ui::request::Call;
use crate::ui::testing::*;

fn launcher() -> Rig {
    let agents = vec![agent("claude", true), agent("codex", true)];
    let mut rig = Rig::new(vec![session(1, "api")]);
    rig.prefix("n").reply(Reply::Choices(Ok(api::Choices { agents, ..Default::default() })));
    rig.requests();
    rig
}

#[test]
fn the_further_lines_unfold_and_each_can_be_used_in_the_smallest_window() {
    let mut rig = launcher();
    rig.resize(40, 12).lacks(" flags  ").press("ctrl-o").type_text("big").shows("model   big");
    rig.press("tab").type_text("--fast 'a b'").shows("flags   --fast");
    assert_eq!(rig.press("tab").calls(), [Call::ListBranches("~/src/shop".into())]);
    let names = ["main", "release/2", "origin/fix"].map(String::from).into();
    rig.reply(Reply::Branches("~/src/shop".into(), Ok(names))).type_text("rel").press("tab");
    rig.shows("base    release/2").press("tab down down down").shows("branch  origin/fix");
    let Some(Call::Create(request, _)) = rig.press("enter").calls().pop() else { panic!() };
    assert_eq!([request.model, request.base, request.branch], ["big", "release/2", "origin/fix"]);
    assert_eq!(request.args, ["--fast", "a b"]);
}

#[test]
fn a_comparison_keeps_its_form_unless_some_of_it_has_started() {
    let mut rig = launcher();
    rig.type_text("cl+cod").shows("2 worktrees").press("tab tab").type_text("fix it");
    let mut outcome = |started: Vec<api::Started>| {
        let Some(Call::CreateSeveral(requests, comparison)) = rig.press("enter").calls().pop()
        else {
            panic!("expected several creations");
        };
        for request in requests {
            assert!(request.prompt == "fix it" && request.workplace.unwrap().worktree);
        }
        let failures = vec!["codex did not start".into()];
        rig.reply(Reply::StartedSeveral { comparison, started, failures });
        rig.shows("codex did not start").screen()
    };
    assert!(outcome(Vec::new()).contains("prompt  fix it"));
    let screen = outcome(vec![api::Started { session: Some(session(2, "one")), warnings: vec![] }]);
    assert!(screen.contains("[2 compare]") && !screen.contains("New session"), "{screen}");
}
