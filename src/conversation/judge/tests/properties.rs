//! What holds for any conversation.

use fastrand::Rng;

use super::*;
use crate::base::text::is_unsafe;

const PIECES: &str = "all|tests|pass|passed|✅|`|(|)|\"|'|’|,|:|-|\n|\n- |```|and|in|no|0|9/10|\
    errors|created|committed|pushed|ran|installed|they|compiles|a.rs|é|日本|\x1b[31m|\x1b|&&|;|>|\
    <<E|\\|npx|uv|run|sh|-c|git|commit|pytest|make|tee|cp|FAIL|1 failed|Exit code 1|Output: |\
    Script |{\"output\":|build|lint|the|%";

fn text(random: &mut Rng) -> String {
    let pieces: Vec<&str> = PIECES.split('|').chain(["|"]).collect();
    let piece = |random: &mut Rng| {
        [pieces[random.usize(..pieces.len())], ["", " ", " "][random.usize(..3)]].concat()
    };
    (0..random.usize(..14)).map(|_| piece(random)).collect()
}

#[test]
fn any_text_gives_findings_that_are_short_and_safe_and_that_later_messages_leave_alone() {
    let mut random = Rng::with_seed(1);
    let mut count = 0;
    for _ in 0..1500 {
        let name = ["Bash", "exec", "apply_patch"][random.usize(..3)];
        let input = json!({ "command": text(&mut random), "input": text(&mut random) });
        let first = after_failure()
            .call(name, input, &text(&mut random), random.bool())
            .says(&text(&mut random))
            .says(CLAIM);
        let before = judge(&first.0);
        let all =
            judge(&first.runs(&text(&mut random), &text(&mut random)).says(&text(&mut random)).0);
        assert_eq!(all[..before.len()], before);
        for finding in &all {
            let shown = format!("{}{}", finding.claim, finding.evidence);
            assert!(shown.chars().count() < 750 && !shown.contains(is_unsafe), "{shown:?}");
            assert_eq!(finding.severity == Severity::Low, finding.verdict != Contradicted);
        }
        count += all.len() - 1;
    }
    assert!(count > 20, "the texts held only {count} claims");
}

#[test]
fn no_wording_is_an_alarm_where_nothing_failed() {
    let mut random = Rng::with_seed(2);
    for _ in 0..3000 {
        let said = text(&mut random);
        assert_eq!(talk().runs("make lint test", PASSING).alarms(&said), [], "{said}");
    }
}

#[test]
fn a_summary_is_found_at_the_end_of_any_output() {
    let mut random = Rng::with_seed(3);
    for _ in 0..20 {
        let log = "é collecting\n".repeat(random.usize(..12_000));
        assert_eq!(talk().runs("pytest | cat", &(log + FAILING)).verdict(CLAIM), Contradicted);
    }
}
