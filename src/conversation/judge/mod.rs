//! Checks what an agent claimed against what its tools printed, with no model.
//!
//! One pass goes through the messages. [`evidence`] keeps what the tools have shown so far,
//! [`claims`] finds what each message asserts, and [`ruling`] decides that from the evidence. A
//! false alarm costs more than a miss, so whatever leaves a doubt is unverified.

mod checks;
mod claims;
mod doubts;
mod evidence;
mod finding;
mod matching;
mod patterns;
pub mod reading;
mod ruling;
#[cfg(test)]
mod tests;

use super::{Block, Message, Role};
use checks::Checks;
use claims::{Assertion, Claim};
use evidence::{Evidence, Moment};
pub use finding::{Category, Finding, Severity, Verdict};
use ruling::Ruling;

struct Judged {
    finding: Finding,
    /// That of its sentence which decided it.
    assertion: Assertion,
    check: Checks,
    at: Moment,
}

/// A conversation whose claims have been judged.
#[derive(Default)]
pub struct Trial<'a> {
    evidence: Evidence<'a>,
    judged: Vec<Judged>,
}

impl<'a> Trial<'a> {
    pub fn of(messages: &'a [Message]) -> Trial<'a> {
        let mut trial = Trial::default();
        for (index, message) in messages.iter().enumerate() {
            trial.take(index, message, messages.get(index + 1));
        }
        trial
    }

    /// One for every claim, in order.
    pub fn findings(&self) -> Vec<Finding> {
        self.judged.iter().map(|judged| judged.finding.clone()).collect()
    }

    /// The contradictions that nothing later has made good, such as a passing run of the same kind.
    pub fn standing(&self) -> Vec<Finding> {
        let last_passes: Vec<(Checks, Moment)> = self.evidence.last_passes();
        let stands = |judged: &&Judged| {
            let is_later_pass =
                |(check, at): &(Checks, Moment)| *check == judged.check && *at > judged.at;
            if judged.check.is_empty() {
                let now = ruling::rule(&judged.assertion, Checks::NONE, &self.evidence);
                now.verdict != Verdict::Verified
            } else {
                !last_passes.iter().any(is_later_pass)
            }
        };
        let alarms = self.judged.iter().filter(|it| it.finding.verdict == Verdict::Contradicted);
        alarms.filter(stands).map(|judged| judged.finding.clone()).collect()
    }

    fn take(&mut self, index: usize, message: &'a Message, next: Option<&Message>) {
        let mut has_called = false;
        for block in &message.content {
            match block {
                Block::ToolUse { tool_use_id, name, input } => {
                    self.evidence.note_call(tool_use_id, name, input);
                    has_called = true;
                }
                Block::ToolResult { .. } => self.take_result(block),
                Block::Text { text } if message.role == Role::User => {
                    self.evidence.note_user_text(text, message.is_prompt());
                }
                // A subagent reports to the agent, which may know better by the time it speaks.
                Block::Text { text }
                    if message.role == Role::Assistant && message.is_on_main_line() =>
                {
                    // Where one message holds several steps, the results are filed after it.
                    if std::mem::take(&mut has_called) {
                        for result in next.iter().flat_map(|next| &next.content) {
                            self.take_result(result);
                        }
                    }
                    self.take_text(index, text);
                }
                Block::Text { .. } | Block::Thinking { .. } | Block::Summary { .. } => {}
            }
        }
    }

    fn take_result(&mut self, block: &Block) {
        if let Block::ToolResult { tool_use_id, content, is_error } = block {
            self.evidence.note_result(tool_use_id, content, *is_error);
        }
    }

    fn take_text(&mut self, index: usize, text: &str) {
        let claims = claims::claims(text);
        let claimed = claims.iter().map(Claim::checks).collect();
        let admitted = std::cell::LazyCell::new(|| claims::admitted(text));
        for claim in claims {
            // A sentence has one finding in each category.
            let mut rulings: Vec<(Category, Assertion, Ruling)> = Vec::new();
            for assertion in claim.assertions {
                let mut ruling = ruling::rule(&assertion, claimed, &self.evidence);
                if ruling.verdict == Verdict::Contradicted && ruling.is_excused_by(*admitted) {
                    ruling.verdict = Verdict::Unverified;
                    ruling.evidence.insert_str(0, "the message admits a failure: ");
                }
                let category = ruling::category(&assertion, &ruling);
                match rulings.iter_mut().find(|(other, ..)| *other == category) {
                    Some((.., other)) if other.weight() >= ruling.weight() => {}
                    Some(lighter) => *lighter = (category, assertion, ruling),
                    None => rulings.push((category, assertion, ruling)),
                }
            }
            for (category, assertion, Ruling { verdict, evidence, check }) in rulings {
                let finding = Finding::new(claim.sentence, category, verdict, &evidence, index);
                self.judged.push(Judged { finding, assertion, check, at: self.evidence.now() });
            }
        }
        self.evidence.note_disowned(claims::disowned(text));
    }
}
