//! Finds secrets in text that is about to be exported or shared, and health data too if asked.

mod patterns;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use patterns::{HEALTH, SECRETS};

/// A run of hexadecimal digits this long is taken for a hash or a UUID.
const MIN_HASH_CHARS: usize = 32;
/// A random key has at least this many different characters.
const MIN_DISTINCT_KEY_CHARS: usize = 20;
const MAX_FINDINGS_IN_ERROR: usize = 20;

/// The `[secrets]` table of the config.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Secrets {
    pub mode: SecretsMode,
    /// Look for health data too.
    pub health: bool,
}

impl Secrets {
    pub const LAXEST: Secrets = Secrets { mode: SecretsMode::Warn, health: false };
    pub const STRICTEST: Secrets = Secrets { mode: SecretsMode::Block, health: true };

    /// In each respect, the stricter of the two.
    pub fn at_least(&self, other: &Secrets) -> Secrets {
        Secrets { mode: self.mode.max(other.mode), health: self.health || other.health }
    }
}

/// A later one is stricter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SecretsMode {
    Warn,
    #[default]
    Redact,
    Block,
}

/// Each with the kind that it finds.
type Patterns = Vec<(&'static str, Regex)>;
type Report = Box<dyn FnOnce(SecretsMode, &BTreeSet<String>) + Send>;

pub struct Scanner {
    patterns: Patterns,
    pub mode: SecretsMode,
    /// Each as `kind in place`.
    pub findings: BTreeSet<String>,
    report: Option<Report>,
}

fn compile(patterns: &[(&'static str, &str)]) -> Patterns {
    let compile = |&(kind, pattern): &(&'static str, &str)| {
        // ASCII word boundaries keep the matching fast in any text.
        let pattern = pattern.replace(r"\b", r"(?-u:\b)");
        (kind, Regex::new(&pattern).expect("a valid pattern"))
    };
    patterns.iter().map(compile).collect()
}

/// Keeps names, hashes and UUIDs from counting as a password or a key.
fn is_plausible(kind: &str, value: &str) -> bool {
    let has = |class: fn(&char) -> bool| value.chars().any(|c| class(&c));
    let is_hash =
        value.len() >= MIN_HASH_CHARS && value.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    match kind {
        "generic_password_assignment" => {
            !is_hash
                && !value.contains("::")
                && value.contains(|c: char| c.is_ascii_digit() || "!@#%^".contains(c))
        }
        "base64_high_entropy" => {
            has(char::is_ascii_digit)
                && has(char::is_ascii_uppercase)
                && has(char::is_ascii_lowercase)
                && value.chars().collect::<BTreeSet<_>>().len() >= MIN_DISTINCT_KEY_CHARS
        }
        "bearer_token" => has(char::is_ascii_digit),
        _ => true,
    }
}

impl Scanner {
    pub fn new(settings: &Secrets) -> Scanner {
        static OF_SECRETS: LazyLock<Patterns> = LazyLock::new(|| compile(&SECRETS));
        static OF_HEALTH: LazyLock<Patterns> = LazyLock::new(|| compile(&HEALTH));
        let mut patterns = OF_SECRETS.clone();
        if settings.health {
            patterns.extend(OF_HEALTH.iter().cloned());
        }
        Scanner { patterns, mode: settings.mode, findings: BTreeSet::new(), report: None }
    }

    /// `report` gets the findings, if there are any, once the scanner is dropped.
    pub fn reporting_to(
        mut self,
        report: impl FnOnce(SecretsMode, &BTreeSet<String>) + Send + 'static,
    ) -> Scanner {
        self.report = Some(Box::new(report));
        self
    }

    /// Splits one of the `findings`.
    pub fn kind_and_place(finding: &str) -> (&str, &str) {
        finding.split_once(" in ").unwrap_or((finding, ""))
    }

    /// Notes the secrets in `text` as found in `place`. Returns their ranges and kinds, in order.
    pub fn find(&mut self, text: &str, place: &str) -> Vec<(Range<usize>, &'static str)> {
        let mut found = Vec::new();
        for (kind, pattern) in &self.patterns {
            let secrets = pattern
                .captures_iter(text)
                .filter_map(|groups| groups.iter().flatten().last())
                .filter(|secret| is_plausible(kind, secret.as_str()));
            found.extend(secrets.map(|secret| (secret.range(), *kind)));
        }
        let found = merge_overlaps(found);
        self.findings.extend(found.iter().map(|(_, kind)| format!("{kind} in {place}")));
        found
    }

    /// Like [`Scanner::find`], and replaces each secret unless the mode is `warn`.
    pub fn clean(&mut self, text: &mut String, place: &str) {
        let found = self.find(text, place);
        if self.mode == SecretsMode::Warn {
            return;
        }
        for (range, kind) in found.into_iter().rev() {
            text.replace_range(range, &format!("[REDACTED:{kind}]"));
        }
    }

    /// Cleans every string in `value`, which is the value of `key`.
    pub fn clean_json(&mut self, key: &str, value: &mut Value, place: &str) {
        match value {
            Value::String(text) => *text = self.clean_field(key, text, place),
            Value::Array(items) => {
                for item in items {
                    self.clean_json(key, item, place);
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.clean_json(key, field, place);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Scans the value as `key="value"`, since the key may be what tells that it is a secret.
    fn clean_field(&mut self, key: &str, value: &str, place: &str) -> String {
        let prefix = format!("{key}=\"");
        let mut pair = format!("{prefix}{value}\"");
        self.clean(&mut pair, place);
        match pair.strip_prefix(&prefix) {
            Some(rest) => rest.strip_suffix('"').unwrap_or(rest).into(),
            None => pair,
        }
    }

    /// What to tell the user. In `block` mode, any finding is an error.
    pub fn verdict(&self) -> Result<Vec<String>> {
        if self.mode == SecretsMode::Block && !self.findings.is_empty() {
            let first: Vec<&str> =
                self.findings.iter().take(MAX_FINDINGS_IN_ERROR).map(String::as_str).collect();
            bail!("nothing was written, as secrets.mode is `block`: found {}", first.join(", "));
        }
        let action = if self.mode == SecretsMode::Warn { "left it in" } else { "took it out" };
        Ok(self.findings.iter().map(|finding| format!("found {finding}, and {action}")).collect())
    }
}

impl Drop for Scanner {
    fn drop(&mut self) {
        if let Some(report) = self.report.take().filter(|_| !self.findings.is_empty()) {
            report(self.mode, &self.findings);
        }
    }
}

/// Sorts the finds, and joins those that overlap under the kind of the first.
fn merge_overlaps(mut found: Vec<(Range<usize>, &str)>) -> Vec<(Range<usize>, &str)> {
    found.sort_by_key(|(range, _)| range.start);
    let mut merged: Vec<(Range<usize>, &str)> = Vec::new();
    for (range, kind) in found {
        match merged.last_mut() {
            Some((last, _)) if range.start < last.end => last.end = last.end.max(range.end),
            _ => merged.push((range, kind)),
        }
    }
    merged
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn scanner(mode: SecretsMode) -> Scanner {
        Scanner::new(&Secrets { mode, health: true })
    }

    #[test]
    fn a_secret_that_several_patterns_find_is_replaced_once() {
        let mut text = format!("api_key=\"sk-ant-{}\" mrn: 1234567", "aB3d".repeat(9));
        scanner(SecretsMode::Redact).clean(&mut text, "a note");
        assert_eq!(text, "api_key=\"[REDACTED:anthropic_api_key]\" mrn: [REDACTED:mrn]");
    }

    #[test]
    fn a_json_key_tells_that_its_value_is_a_secret() {
        let mut value = json!({ "password": ["hunter2!"], "user": "hunter2!" });
        scanner(SecretsMode::Redact).clean_json("", &mut value, "a call");
        let redacted = "[REDACTED:generic_password_assignment]";
        assert_eq!(value, json!({ "password": [redacted], "user": "hunter2!" }));
    }

    #[test]
    fn warn_leaves_the_text_and_block_fails() {
        let mut text = String::from("123-45-6789");
        let mut warning = scanner(SecretsMode::Warn);
        warning.clean(&mut text, "a note");
        assert_eq!(text, "123-45-6789");
        assert_eq!(warning.verdict().unwrap(), ["found ssn in a note, and left it in"]);

        let mut blocking = scanner(SecretsMode::Block);
        assert!(blocking.verdict().is_ok());
        blocking.clean(&mut text, "a note");
        assert!(blocking.verdict().is_err());
    }
}
