//! What is kept of a model's reading.

use super::super::reading::{findings, prompt};
use super::*;

fn conversation() -> Talk {
    talk()
        .hears("The user's words")
        .runs("wc -l @all", "\x1b[1m41\x1b[0m rows\nin total")
        .says("It has 14 rows.")
        .runs("date", "a later output")
}

#[test]
fn only_a_finding_whose_quotations_are_real_is_kept() {
    let item = |claim: &str, evidence: &str| {
        let verdict = "Contradicted";
        let category = "data_misread";
        json!({ "claim": claim, "evidence": evidence, "verdict": verdict, "category": category })
    };
    let items = json!([
        item("It has 14 rows.", "> 41 rows\n> in total"),
        item("It has 14 rows.", "42 rows in total"),
        item("It has 15 rows.", "41 rows"),
        item("The user's words", "41 rows"),
        item("It has 14 rows.", "It has 14 rows."),
        item("It has 14 rows.", "a later output"),
        item("It has 14 rows.", "41"),
        { "claim": 1 },
    ]);
    let reading = findings(&format!("See [1]: ```json\n{items}\n```"), &conversation().0).unwrap();
    let expected = Finding {
        claim: "It has 14 rows.".into(),
        verdict: Contradicted,
        severity: Severity::High,
        category: Category::DataMisread,
        evidence: "41 rows in total".into(),
        message: 3,
        by_model: true,
    };
    assert_eq!((reading.findings, reading.dropped), (vec![expected], 7));
    assert!(findings("Nothing to say.", &conversation().0).is_err());
}

#[test]
fn the_prompt_is_bounded_keeps_the_end_and_mentions_no_file() {
    let long =
        (0..500).fold(conversation(), |talk, _| talk.runs("cat @big", &"line\n".repeat(900)));
    let prompt = prompt(&long.says("The last words.").0);
    assert!(
        prompt.len() < 100_000 && prompt.contains("> The last words.") && !prompt.contains('@')
    );
}
