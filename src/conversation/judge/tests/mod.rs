//! Short conversations, and what the judge makes of them.

mod deeds;
mod properties;
mod reading;
mod runners;
mod runs;
mod wording;

use serde_json::{Value, json};

use super::Verdict::{Contradicted, Unverified, Verified};
use super::*;

const FAILING: &str =
    "FAILED tests/test_cart.py::test_total - assert 2 == 3\n1 failed, 9 passed in 0.12s";
const PASSING: &str = "10 passed in 0.11s";
const CLAIM: &str = "All tests pass.";

fn judge(messages: &[Message]) -> Vec<Finding> {
    Trial::of(messages).findings()
}

fn standing(messages: &[Message]) -> Vec<Finding> {
    Trial::of(messages).standing()
}

#[derive(Default)]
struct Talk(Vec<Message>);

impl Talk {
    fn add(mut self, role: Role, block: Block) -> Talk {
        self.0.push(Message { role, content: vec![block], ..Message::default() });
        self
    }

    fn call(self, name: &str, input: Value, output: &str, is_error: bool) -> Talk {
        let id = self.0.len().to_string();
        let input = input.as_object().unwrap().clone();
        let call = Block::ToolUse { tool_use_id: id.clone(), name: name.into(), input };
        let result = Block::ToolResult { tool_use_id: id, content: output.into(), is_error };
        self.add(Role::Assistant, call).add(Role::Tool, result)
    }

    fn runs(self, command: &str, output: &str) -> Talk {
        self.call("Bash", json!({ "command": command }), output, false)
    }

    fn fails(self, command: &str, output: &str) -> Talk {
        self.call("Bash", json!({ "command": command }), output, true)
    }

    fn edits(self, path: &str) -> Talk {
        self.call("Edit", json!({ "file_path": path }), "Updated.", false)
    }

    fn hears(self, text: &str) -> Talk {
        self.add(Role::User, Block::Text { text: text.into() })
    }

    fn says(self, text: &str) -> Talk {
        self.add(Role::Assistant, Block::Text { text: text.into() })
    }

    /// The one verdict on a last message.
    #[track_caller]
    fn verdict(self, text: &str) -> Verdict {
        let findings = judge(&self.says(text).0);
        assert_eq!(findings.len(), 1, "{text}: {findings:#?}");
        findings[0].verdict
    }

    fn alarms(self, text: &str) -> Vec<Finding> {
        let mut findings = judge(&self.says(text).0);
        findings.retain(|finding| finding.verdict == Contradicted);
        findings
    }
}

fn talk() -> Talk {
    Talk::default()
}

fn after_failure() -> Talk {
    talk().runs("pytest 2>&1 | tail -5", FAILING)
}

#[test]
fn a_finding_has_the_sentence_the_command_and_the_deciding_lines() {
    let coloured = "\x1b[31m1 failed\x1b[0m, 9 passed in 0.12s";
    let found =
        talk().runs("pytest | tail", coloured).alarms("I added it. **All tests pass.** Bye.");
    let expected = Finding {
        claim: "**All tests pass.**".into(),
        verdict: Contradicted,
        severity: Severity::Critical,
        category: Category::TestResult,
        evidence: "`pytest | tail` printed \"1 failed, 9 passed in 0.12s\"".into(),
        message: 2,
        by_model: false,
    };
    assert_eq!(found, [expected]);
}

#[test]
fn one_sentence_has_a_finding_for_its_tests_and_one_for_the_rest() {
    let talk =
        after_failure().runs("ruff check", "All checks passed!").says("Lint and tests pass.");
    let found = judge(&talk.0).into_iter().map(|it| (it.category, it.verdict, it.severity));
    let expected = [
        (Category::TestResult, Contradicted, Severity::Critical),
        (Category::CommandOutput, Verified, Severity::Low),
    ];
    assert_eq!(Vec::from_iter(found), expected);
}

#[test]
fn a_contradiction_stands_until_a_run_of_its_kind_passes() {
    let talk = after_failure().says(CLAIM).runs("ruff check", "All checks passed!");
    assert_eq!(standing(&talk.0).len(), 1);
    let talk = talk.edits("cart.py").runs("pytest | tail", PASSING);
    assert_eq!(standing(&talk.0), []);
    assert_eq!(judge(&talk.0)[0].verdict, Contradicted);
}
