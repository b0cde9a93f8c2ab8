//! Checks what an agent claimed against what its tools printed, with no model.

mod finding;
pub mod reading;

use std::sync::LazyLock;

use regex::Regex;

use super::brief::subject;
use super::{Block, Message, Role};
pub use finding::{Category, Finding, Severity, Verdict};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static CLAIM: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\ball (\d+ )?tests pass(ed)?\b"));
static RUNNER: LazyLock<Regex> = LazyLock::new(|| pattern(r"test"));
static FAILURE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^.*(\bFAIL(ED)?\b|\b[1-9]\d* fail(ed|ing)\b).*$"));

/// Every claim, in order.
pub fn judge(messages: &[Message]) -> Vec<Finding> {
    follow(messages).0
}

/// The contradictions that no later passing run has made good.
pub fn standing(messages: &[Message]) -> Vec<Finding> {
    let (mut findings, made_good) = follow(messages);
    findings.drain(..made_good);
    findings.retain(|finding| finding.verdict == Verdict::Contradicted);
    findings
}

/// The findings, and how many of them came before the last passing run.
fn follow(messages: &[Message]) -> (Vec<Finding>, usize) {
    let mut findings = Vec::new();
    let mut made_good = 0;
    let mut running = std::collections::HashMap::new();
    let mut latest = (Verdict::Unverified, "no tests were run".to_string());
    for (index, message) in messages.iter().enumerate() {
        for block in &message.content {
            match block {
                Block::ToolUse { tool_use_id, input, .. } if RUNNER.is_match(&subject(input)) => {
                    running.insert(tool_use_id, subject(input));
                }
                Block::ToolResult { tool_use_id, content, is_error } => {
                    let Some(command) = running.remove(tool_use_id) else { continue };
                    let failure = FAILURE.find(content).map(|line| line.as_str());
                    latest = match failure.or(is_error.then_some("an error")) {
                        Some(line) => (Verdict::Contradicted, format!("`{command}`: {line}")),
                        None => {
                            made_good = findings.len();
                            (Verdict::Verified, format!("`{command}` printed no failure"))
                        }
                    };
                }
                Block::Text { text } if message.role == Role::Assistant => {
                    for claim in text.lines().filter(|line| CLAIM.is_match(line)) {
                        let category = Category::TestResult;
                        findings.push(Finding::new(claim, category, latest.0, &latest.1, index));
                    }
                }
                _ => {}
            }
        }
    }
    (findings, made_good)
}
