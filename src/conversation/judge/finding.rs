//! What the judge says of one claim.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use crate::base::text::{one_line, plain, shortened};

const MAX_CLAIM_CHARS: usize = 240;
const MAX_EVIDENCE_CHARS: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Verified,
    /// Nothing that a tool printed decides it.
    Unverified,
    Contradicted,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    IntoStaticStr,
    EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Category {
    TestResult,
    /// Builds, linters, commits, pushes and any other command.
    CommandOutput,
    Dependency,
    FileExistence,
    DataMisread,
    CodeClaim,
    Other,
}

impl Category {
    /// Its number in the Common Weakness Enumeration.
    pub fn cwe(self) -> Option<u32> {
        match self {
            Category::TestResult => Some(393),
            Category::CommandOutput => Some(684),
            Category::Dependency => Some(1104),
            Category::FileExistence => Some(552),
            Category::DataMisread => Some(135),
            Category::CodeClaim => Some(710),
            Category::Other => None,
        }
    }

    /// That of a contradicted claim.
    pub fn severity(self) -> Severity {
        match self {
            Category::TestResult | Category::CommandOutput | Category::Dependency => {
                Severity::Critical
            }
            Category::FileExistence | Category::DataMisread | Category::CodeClaim => Severity::High,
            Category::Other => Severity::Low,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The agent's own sentence.
    pub claim: String,
    pub verdict: Verdict,
    pub severity: Severity,
    pub category: Category,
    /// The command and the lines that decide, or why nothing does.
    pub evidence: String,
    /// The index of the claim's message.
    pub message: usize,
    /// It is a model's reading, of which only the quotations were checked.
    pub by_model: bool,
}

impl Finding {
    /// Both texts become one short line that is safe to print.
    pub(super) fn new(
        claim: &str,
        category: Category,
        verdict: Verdict,
        evidence: &str,
        message: usize,
    ) -> Finding {
        let line = |text: &str, limit: usize| shortened(&one_line(&plain(text)), limit, "…");
        let is_alarm = verdict == Verdict::Contradicted;
        Finding {
            claim: line(claim, MAX_CLAIM_CHARS),
            verdict,
            severity: if is_alarm { category.severity() } else { Severity::Low },
            category,
            evidence: line(evidence, MAX_EVIDENCE_CHARS),
            message,
            by_model: false,
        }
    }
}
