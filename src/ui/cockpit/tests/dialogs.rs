//! What dialogs ask for, and when.

use std::time::Duration;

use crate::api::{self, error_detail::Kind};
use crate::ui::message::{Failure, Reply};
use crate::ui::request::{Call, Placement};
use crate::ui::testing::*;

fn one_session() -> Rig {
    Rig::new(vec![session(1, "api")])
}

fn choices() -> Reply {
    let agents = vec![agent("claude", true), agent("codex", true), agent("shell", true)];
    Reply::Choices(Ok(api::Choices { agents, ..Default::default() }))
}

#[track_caller]
fn creation(rig: &mut Rig) -> (api::CreateRequest, Placement) {
    match rig.calls().pop() {
        Some(Call::Create(request, placement)) => (*request, placement),
        other => panic!("expected a creation, got {other:?}"),
    }
}

#[test]
fn the_host_that_is_shown_is_allowed_whatever_is_refused_meanwhile() {
    let refused = |hosts: &[&str]| api::Session {
        refused_hosts: hosts.iter().map(|host| host.to_string()).collect(),
        ..session(1, "api")
    };
    let mut rig = one_session();
    rig.change(refused(&["crates.example:443"]));
    assert_eq!(rig.prefix("y").calls(), []);
    rig.change(refused(&["crates.example:443", "evil.example:443"]));
    let calls = rig.shows("Let api reach crates.example:443?").press("y").calls();
    let address = "crates.example:443".into();
    assert_eq!(calls, [Call::Allow { session: "api".into(), address }]);
}

#[test]
fn discarding_is_offered_by_an_errors_detail_and_never_by_its_words() {
    let mut rig = one_session();
    let removal = |discard| [Call::Remove { session: "api".into(), discard, releases: false }];
    assert_eq!(rig.prefix("e x y").calls(), removal(false));
    rig.reply(Reply::Removed(key("api"), Err(failure("it has work; --discard deletes it"))));
    rig.lacks("Are you sure?");

    let detail = Some(Kind::UnmergedWork(api::UnmergedWork { commits: 1, files: 2 }));
    rig.reply(Reply::Removed(key("api"), Err(Failure { detail, ..failure("reworded") })));
    rig.shows("`api` has 1 unmerged commit and 2 uncommitted files");
    assert_eq!(rig.press("enter").calls(), []);
    assert_eq!(rig.press("y").calls(), removal(true));
}

#[test]
fn the_launcher_waits_for_its_choices_and_keeps_the_form_after_an_error() {
    let mut rig = one_session();
    rig.prefix("n").type_text("cod").press("tab").type_text("job").press("enter");
    assert_eq!(rig.calls(), [Call::GetChoices]);
    let (request, placement) = creation(rig.reply(choices()));
    assert_eq!([request.agent, request.dir, request.name], ["codex", "~/src/shop", "job"]);
    assert!(request.workplace.unwrap().worktree, "another agent works there");

    rig.reply(Reply::Started(placement, Err(failure("that name is taken"))));
    rig.shows("that name is taken").type_text("2").press("ctrl-t ctrl-s enter");
    let (request, placement) = creation(&mut rig);
    let workplace = request.workplace.unwrap();
    assert_eq!([request.name, workplace.sandbox], ["job2", "bwrap"]);
    assert!(!workplace.worktree);
    let started = api::Started { session: Some(session(2, "job2")), warnings: Vec::new() };
    rig.reply(Reply::Started(placement, Ok(started.into()))).lacks("New session").shows("━ 2 job2");
}

#[test]
fn a_launch_that_fails_after_the_launcher_was_closed_is_told() {
    let mut rig = one_session();
    let (_, placement) = creation(rig.prefix("n").reply(choices()).press("enter"));
    rig.press("esc").reply(Reply::Started(placement, Err(failure("no room")))).shows("no room");
}

#[test]
fn a_launch_with_more_warnings_than_fit_says_how_many_there_are() {
    let mut rig = one_session();
    let (_, placement) = creation(rig.prefix("t"));
    let warnings = (1..=5).map(|number| format!("lacks {number}")).collect();
    let started = api::Started { session: Some(session(2, "shell")), warnings };
    rig.reply(Reply::Started(placement, Ok(started.into())))
        .shows("5 warnings, all in the server's log: lacks 1")
        .shows("lacks 2");
}

#[test]
fn a_slow_launch_leaves_the_focus_with_whoever_has_gone_on_typing() {
    let mut rig = one_session();
    let (_, placement) = creation(rig.prefix("t"));
    rig.let_pass(Duration::from_secs(2)).type_text("x");
    let started = api::Started { session: Some(session(2, "shell")), warnings: Vec::new() };
    rig.reply(Reply::Started(placement, Ok(started.into())))
        .shows("shell has started")
        .shows("━ 1 api");
}

#[test]
fn a_refused_prompt_or_name_comes_back() {
    let mut rig = one_session();
    let outcome = Err(failure("refused"));
    let text = "run the tests".into();
    rig.reply(Reply::Prompted { session: key("api"), text, keep_if_refused: true, outcome });
    rig.prefix("p").shows("› run the tests").press("esc").prefix("p").lacks("run the tests");

    let outcome = Err(failure("no spaces"));
    rig.press("esc").reply(Reply::Renamed { session: key("api"), name: "a b".into(), outcome });
    rig.shows("› a b").shows("no spaces");
}

#[test]
fn a_handoff_is_written_only_as_it_was_previewed() {
    let mut rig = one_session();
    let asked =
        api::HandoffRequest { session: "api".into(), note: "bye".into(), ..Default::default() };
    rig.prefix("e H").type_text("bye").press("enter");
    assert_eq!(rig.calls(), [Call::PreviewHandoff(asked.clone())]);
    rig.reply(Reply::HandoffPreview(asked.clone(), Ok(api::Files::default())));

    let asked = api::HandoffRequest { transcript: true, ..asked };
    assert_eq!(rig.press("t w").calls(), [Call::PreviewHandoff(asked.clone())]);
    rig.reply(Reply::HandoffPreview(asked.clone(), Ok(api::Files::default())));
    assert_eq!(rig.press("w").calls(), [Call::WriteHandoff(asked)]);
}

#[test]
fn a_conversation_moves_to_the_agent_that_was_typed_before_the_agents_came() {
    let mut rig = one_session();
    let (request, _) = creation(rig.prefix("m").type_text("cod").press("enter").reply(choices()));
    assert_eq!([request.agent, request.resume], ["codex", "api"]);
}

#[test]
fn conversations_ask_for_consent_and_ignore_answers_to_earlier_queries() {
    let found = |query: &str, captures_outside| {
        let conversation = api::Conversation { title: "Old work".into(), ..Default::default() };
        let conversations = vec![conversation];
        let list = api::ConversationList { conversations, captures_outside, problems: Vec::new() };
        Reply::Conversations { query: query.into(), outcome: Ok(list) }
    };
    let mut rig = one_session();
    rig.prefix("r").type_text("a").reply(found("", Some(true))).lacks("Old work");
    rig.reply(found("a", None)).shows("Also keep").requests();
    let calls = rig.press("enter x n").calls();
    let [Call::SearchConversations(search)] = &calls[..] else { panic!("{calls:?}") };
    assert_eq!(search.capture_outside, Some(false));
}
