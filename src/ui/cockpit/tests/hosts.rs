//! Other hosts beside the main one.

use super::inbox::asking;
use crate::api;
use crate::ui::ids::HostId;
use crate::ui::message::{Message, Reply};
use crate::ui::request::{Call, Request};
use crate::ui::testing::*;

fn lose(rig: &mut Rig) -> &mut Rig {
    rig.message(Message::LinkLost(Rig::other_host(), "no route".into()))
}

fn reply(rig: &mut Rig, reply: Reply) -> &mut Rig {
    rig.message(Message::Reply { host: Rig::other_host(), reply: reply.into(), doing: None })
}

fn called_hosts(rig: &mut Rig) -> Vec<HostId> {
    let host = |request| match request {
        Request::Call { host, .. } => Some(host),
        _ => None,
    };
    rig.requests().into_iter().filter_map(host).collect()
}

#[test]
fn every_session_has_a_number_of_its_own_and_keeps_it() {
    let mut rig = Rig::new(vec![session(1, "api")]);
    rig.join(vec![session(1, "far"), session(2, "further")]).change(session(2, "web"));
    let is_as_before = |rig: &mut Rig| {
        rig.prefix("2").shows("━ 2 build:far").prefix("3").shows("━ 3 build:further");
        rig.prefix("4").shows("━ 4 web");
    };
    is_as_before(&mut rig);
    is_as_before(lose(&mut rig).reach(vec![session(2, "further"), session(1, "far")]));
}

#[test]
fn a_lost_hosts_question_leaves_the_inbox_and_comes_back_with_it() {
    let mut rig = Rig::new(vec![session(1, "api")]);
    let asks = || vec![asking(1, "far", "make")];
    rig.join(asks()).shows("1 needs you");
    lose(&mut rig).lacks("needs you").shows("build unreachable").shows("far").lacks("Link to");
    assert_eq!(rig.prefix("2").shows("Link to build lost").requests().len(), 1);
    rig.reach(asks()).lacks("unreachable").prefix("o").shows("build:far").shows("make");
}

#[test]
fn a_mistake_in_the_config_costs_no_host_until_it_is_mended() {
    let mut rig = Rig::new(vec![session(1, "api")]);
    rig.join(vec![session(1, "far")]).prefix("2");
    assert_eq!(rig.configure("", &["a mistake"]).shows("build:far").requests(), []);
    let requests = rig.configure("", &[]).lacks("build").requests();
    assert_eq!(requests, [Request::Hosts(Vec::new())]);
    rig.reach(vec![session(1, "late")]).lacks("late");
}

#[test]
fn a_search_lists_each_hosts_answer_as_it_comes_and_keeps_the_selection() {
    let found = |titles: &[(&str, i64)]| {
        let conversation = |(title, minutes): &(&str, i64)| api::Conversation {
            id: title.to_string(),
            title: title.to_string(),
            dir: PROJECT.into(),
            updated: NOW - minutes * MINUTE,
            ..Default::default()
        };
        let conversations = titles.iter().map(conversation).collect();
        let list =
            api::ConversationList { conversations, captures_outside: Some(true), ..<_>::default() };
        Reply::Conversations { query: String::new(), outcome: Ok(list) }
    };
    let mut rig = Rig::new(vec![session(1, "api")]);
    assert_eq!(called_hosts(rig.join(Vec::new()).prefix("r")), [HostId::Main, Rig::other_host()]);
    rig.reply(found(&[("near one", 5)])).shows("near one");
    let screen = reply(&mut rig, found(&[("far one", 1)])).shows("build:shop").screen();
    assert!(screen.find("far one") < screen.find("near one"), "{screen}");
    assert_eq!(called_hosts(&mut rig), [HostId::Main]);
    assert_eq!(called_hosts(rig.press("up enter")), [Rig::other_host(), Rig::other_host()]);

    assert_eq!(called_hosts(lose(&mut rig).prefix("r").shows("without build")), [HostId::Main]);
}

#[test]
fn the_launcher_waits_for_a_host_and_keeps_the_sandbox_that_was_chosen() {
    let choices = || {
        Reply::Choices(Ok(api::Choices { agents: vec![agent("claude", true)], ..<_>::default() }))
    };
    let mut rig = Rig::new(vec![session(1, "api")]);
    lose(rig.join(Vec::new())).prefix("n").reply(choices()).press("ctrl-s ctrl-r enter");
    rig.shows("New session on build").shows("build is unreachable: no route").calls();
    assert_eq!(rig.reach(Vec::new()).lacks("unreachable").calls(), [Call::GetChoices]);
    assert_eq!(reply(&mut rig, choices()).calls(), []);
    let requests = rig.press("enter").requests();
    let [Request::Call { host, call: Call::Create(request, _), .. }] = &requests[..] else {
        panic!("{requests:?}");
    };
    assert_eq!(*host, Rig::other_host());
    assert_eq!(request.workplace.as_ref().unwrap().sandbox, "bwrap");
}
