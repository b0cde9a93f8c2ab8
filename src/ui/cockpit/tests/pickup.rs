//! The list of handoffs.

use crate::api::{self, handoff::Stage};
use crate::ui::message::Reply;
use crate::ui::request::Call;
use crate::ui::testing::*;

fn handoff(name: &str, minutes_ago: i64, stage: Stage) -> api::Handoff {
    api::Handoff {
        name: name.into(),
        created: NOW - minutes_ago * MINUTE,
        author: "Pat".into(),
        note: "The retry test still fails on the second attempt".into(),
        stage: stage.into(),
        ..Default::default()
    }
}

fn lists() -> Reply {
    let pickups = vec![api::Pickup { by: "Sam".into(), time: NOW, stage: Stage::Written.into() }];
    let handoffs = vec![
        api::Handoff { pickups, ..handoff("2027-01-15-cart", 5, Stage::Pushed) },
        handoff("2027-01-15-login", 90, Stage::Pushed),
        handoff("2027-01-12-docs", 4400, Stage::Written),
    ];
    let list = api::HandoffList { checkout: PROJECT.into(), handoffs, ..Default::default() };
    Reply::Handoffs(Ok(vec![list]))
}

fn preview(name: &str, text: &str) -> Reply {
    let asked = api::HandoffRef { dir: PROJECT.into(), handoff: name.into(), caller: None };
    Reply::PickupPreview(asked, Ok(api::ArtifactText { text: text.into(), truncated: false }))
}

#[test]
fn it_opens_on_the_newest_that_waits_at_every_size() {
    for (cols, rows) in [(160, 40), (40, 12)] {
        let mut rig = Rig::new(Vec::new());
        rig.resize(cols, rows).reply(lists()).shows("2 handoffs are waiting");
        let text = "Its patches change 1 file: `login.rs`\n\n# Handoff: login\n\n> one\n\n> two";
        rig.press("u").reply(lists()).reply(preview("2027-01-15-login", text));
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(format!("pickup_{cols}x{rows}"), rig.screen());
        });
    }
}

#[test]
fn a_late_preview_is_dropped_and_the_selected_handoff_is_the_one_picked_up() {
    let mut rig = Rig::new(vec![session(1, "api")]);
    rig.prefix("u").press("enter").shows("Looking").reply(lists()).press("down");
    rig.reply(preview("2027-01-15-login", "too late")).lacks("too late");
    assert!(!rig.calls().iter().any(|call| matches!(call, Call::Create(..))));
    let choices = api::Choices { agents: vec![agent("codex", true)], ..Default::default() };
    rig.press("enter").reply(Reply::Choices(Ok(choices))).press("enter");
    let Some(Call::Create(request, _)) = rig.calls().pop() else { panic!("nothing was started") };
    assert_eq!(request.pickup.as_deref(), Some("2027-01-12-docs"));
}
