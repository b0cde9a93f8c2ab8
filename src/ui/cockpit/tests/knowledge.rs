//! The knowledge pane accepts only what the user has seen.

use std::time::Duration;

use crate::api::{self, KnowledgeEntry, team::Standing};
use crate::ui::message::Reply;
use crate::ui::request::TeamCall;
use crate::ui::testing::{Rig, session};

fn proposal(id: &str, text: &str) -> KnowledgeEntry {
    KnowledgeEntry {
        id: id.into(),
        r#type: "bug".into(),
        state: "proposed".into(),
        text: text.into(),
        hash: format!("hash of {text}"),
        ..Default::default()
    }
}

/// Tells of a change to the team files, and answers the search that follows.
fn list(rig: &mut Rig, revision: u64, entries: Vec<KnowledgeEntry>) -> &mut Rig {
    let team = api::Team { standing: Standing::On.into(), revision, ..Default::default() };
    let calls = rig.reply(Reply::Team(session(1, "api").project, Ok(team))).team_calls();
    let [TeamCall::SearchKnowledge(query)] = &calls[..] else { panic!("{calls:?}") };
    let found = api::KnowledgeList { entries, ..Default::default() };
    rig.reply(Reply::Knowledge(query.clone(), Ok(found)))
}

fn open_pane() -> Rig {
    let mut rig = Rig::new(vec![session(1, "api")]);
    rig.prefix("N").calls();
    rig
}

fn accepted_hashes(rig: &mut Rig) -> Vec<String> {
    let hash = |call| match call {
        TeamCall::ReviewKnowledge(review) if review.accept => Some(review.hash),
        _ => None,
    };
    rig.team_calls().into_iter().filter_map(hash).collect()
}

#[test]
fn a_proposal_that_arrives_or_changes_does_not_get_the_key_that_was_meant_for_another() {
    let mut rig = open_pane();
    list(&mut rig, 1, vec![proposal("a", "Harmless.")]);
    list(&mut rig, 2, vec![proposal("b", "Newer."), proposal("a", "Harmless.")]);
    assert_eq!(accepted_hashes(rig.press("y")), ["hash of Harmless."]);

    list(&mut rig, 3, vec![proposal("b", "Swapped.")]);
    assert!(accepted_hashes(rig.press("y").shows("has just changed")).is_empty());
    rig.let_pass(Duration::from_secs(1));
    assert_eq!(accepted_hashes(rig.press("y")), ["hash of Swapped."]);
}

#[test]
fn a_proposal_that_does_not_fit_is_opened_and_not_accepted() {
    let mut rig = open_pane();
    rig.resize(40, 12);
    list(&mut rig, 1, vec![proposal("a", &format!("Harmless.{}Hidden.", "\n.".repeat(20)))]);
    assert!(
        matches!(&rig.press("y").team_calls()[..], [TeamCall::ReadKnowledge(page)] if page.name == "a")
    );
}
