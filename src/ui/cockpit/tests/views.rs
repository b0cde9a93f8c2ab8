//! The main views as text, in a large window and a small one.

use super::inbox::asking;
use super::panes::page;
use crate::api::{self, State};
use crate::ui::message::Reply;
use crate::ui::testing::*;

const SIZES: [(u16, u16); 2] = [(160, 40), (50, 20)];

/// Five sessions in two projects, with the first in the only pane.
fn at_work(cols: u16, rows: u16) -> Rig {
    let api = api::Session {
        state: State::Working.into(),
        state_since: NOW - 42_000,
        activity: "Editing cart.rs".into(),
        lines_added: 12,
        lines_removed: 3,
        ..session(1, "api")
    };
    let workplace = api::Workplace { sandbox: "bwrap".into(), ..Default::default() };
    let tests = api::Session {
        agent: "codex".into(),
        state: State::Blocked.into(),
        reason: "Run cargo test?".into(),
        workplace: Some(workplace),
        ..session(2, "tests")
    };
    let helper = api::Session { parent: "api".into(), tokens: 48_000, ..session(3, "review") };
    let in_blog = |session| api::Session {
        dir: "/home/user/blog".into(),
        project: "/home/user/blog".into(),
        checkout: "/home/user/blog".into(),
        branch: "drafts".into(),
        ..session
    };
    let post = in_blog(api::Session { unseen: true, ..session(4, "post") });
    let build = in_blog(api::Session {
        agent: "command".into(),
        state: State::Exited.into(),
        exit_code: Some(1),
        ..session(5, "build")
    });
    let mut rig = Rig::new(vec![api, tests, helper, post, build]);
    rig.resize(cols, rows).print("api", "> Add a discount to the cart\n\n* Editing cart.rs");
    rig
}

fn check(name: &str, arrange: impl Fn(&mut Rig)) {
    for (cols, rows) in SIZES {
        let mut rig = at_work(cols, rows);
        arrange(&mut rig);
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(format!("{name}_{cols}x{rows}"), rig.screen());
        });
    }
}

fn text(text: &str) -> api::ArtifactText {
    api::ArtifactText { text: text.into(), truncated: false }
}

#[test]
fn usage() {
    let days = [("2027-01-11", 28_000_000, 28.22), ("2027-01-12", 9_000_000, 15.97)];
    check("usage", |rig| {
        rig.prefix("$").reply(super::usage::report(&[
            days[0],
            days[1],
            ("2027-01-14", 900, 0.001),
        ]));
    });
}

#[test]
fn panes_with_the_list() {
    check("panes", |rig| {
        rig.prefix("s").type_text("tests").press("enter");
        rig.print("tests", "Run cargo test?\n> 1. Yes\n  2. No").prefix("e");
    });
}

#[test]
fn overview() {
    check("overview", |rig| {
        rig.prefix("o").print("tests", "Run cargo test?\n\n-----\n> 1. Yes\n  2. No");
    });
}

#[test]
fn inbox() {
    check("inbox", |rig| {
        let failed = api::Session {
            failed: true,
            unseen: true,
            reason: "Your credit is used up".into(),
            ..session(7, "docs")
        };
        let command = "cargo test --workspace --all-features -- --include-ignored\ngit status";
        rig.change(asking(6, "fix", command)).change(failed).prefix("o");
    });
}

#[test]
fn launcher() {
    check("launcher", |rig| {
        let agents = vec![agent("claude", true), agent("shell", true), agent("gemini", false)];
        let recent_dirs = vec!["/home/user/blog".into()];
        let choices = api::Choices { agents, recent_dirs, ..Default::default() };
        rig.prefix("n").reply(Reply::Choices(Ok(choices)));
    });
}

#[test]
fn help() {
    check("help", |rig| {
        rig.prefix("?");
    });
}

#[test]
fn diff() {
    check("diff", |rig| {
        let cart =
            api::Change { path: "src/cart.rs".into(), added: 2, removed: 1, ..Default::default() };
        let settings = api::Change {
            path: ".mcp.json".into(),
            added: 10,
            untracked: true,
            runs_later: true,
            ..Default::default()
        };
        let changes = vec![settings, cart.clone()];
        let list = api::ChangeList { changes, files: 2, added: 12, removed: 1 };
        let patch =
            "@@ -8,3 +8,4 @@\n fn total() {\n-    sum\n+    let off = 5;\n+    sum - off\n }";
        rig.prefix("g").reply(Reply::Changes(key("api"), Ok(list))).press("tab");
        rig.reply(Reply::Patch(key("api"), cart, Ok(text(patch))));
        rig.press("j j j c").type_text("why 5?").press("enter");
    });
}

#[test]
fn artifacts() {
    check("artifacts", |rig| {
        let file = |path: &str, minutes, uncommitted| api::Artifact {
            path: path.into(),
            modified: NOW - minutes * MINUTE,
            uncommitted,
        };
        let artifacts = vec![file(".planning/STATE.md", 3, true), file("AGENTS.md", 3000, false)];
        let phase = "Phase 3 of 5 (Cart)".into();
        let plan = api::Plan { phase, percent: Some(60), next_action: "write the tests".into() };
        let list = api::ArtifactList { artifacts, plan: Some(plan) };
        rig.prefix("a").reply(Reply::Artifacts { root: PROJECT.into(), list });
    });
}

#[test]
fn conversations() {
    check("conversations", |rig| {
        let found = |title: &str, tool: &str, minutes| api::Conversation {
            id: tool.into(),
            tool: tool.into(),
            title: title.into(),
            dir: PROJECT.into(),
            updated: NOW - minutes * MINUTE,
            ..Default::default()
        };
        let list = api::ConversationList {
            conversations: vec![
                found("Empty the cart", "claude", 90),
                found("Carts", "codex", 2000),
            ],
            captures_outside: Some(true),
            problems: Vec::new(),
        };
        let query = String::from("cart");
        rig.prefix("r").type_text(&query);
        rig.reply(Reply::Conversations { query: query.clone(), outcome: Ok(list) });
        let asked = api::PreviewRequest { conversation: "claude".into(), query, last_reply: false };
        let preview = text("## User\n\nEmpty the **cart** after checkout.\n\n- one\n- two");
        rig.reply(Reply::ConversationPreview(asked, Ok(preview)));
    });
}

#[test]
fn scrollback() {
    check("scrollback", |rig| {
        rig.prefix("c").reply(page(0, &["third", "second", "first"])).reply(page(3, &[]));
        rig.press("k k");
    });
}

#[test]
fn confirm() {
    check("confirm", |rig| {
        rig.prefix("e x");
    });
}
