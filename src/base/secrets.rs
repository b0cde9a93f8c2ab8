//! Finds secrets, and by a setting health data, in what is about to leave.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Result, ensure};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

/// Where a pattern has a group, only that is the secret. The more particular kinds come first.
const SECRETS: [(&str, &str); 19] = [
    (
        "private_key_pem",
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?s:.){0,8000}?-----END [A-Z ]*-----|[\sA-Za-z0-9+/=\\]*)",
    ),
    ("gcp_service_account", r#""private_key_id"\s*:\s*"([0-9a-f]{40})"|\b(AIza[0-9A-Za-z_-]{35})"#),
    ("aws_access_key_id", r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b"),
    (
        "aws_secret_access_key",
        r#"(?i)(?:aws[a-z_ .-]{0,12}secret|secret[_ -]?access[_ -]?key)[a-z_]{0,12}["']?\s*[=:]\s*["']?([A-Za-z0-9/+]{40})"#,
    ),
    ("azure_storage_key", r"(?i)AccountKey=([A-Za-z0-9+/]{40,}={0,2})"),
    ("anthropic_api_key", r"\bsk-ant-[A-Za-z0-9_-]{20,}"),
    ("openai_api_key", r"\bsk-(?:(?:proj|svcacct|admin|or)-[A-Za-z0-9_-]{20,}|[A-Za-z0-9]{20,})"),
    ("github_token", r"\bgh[pousr]_[A-Za-z0-9]{30,}"),
    ("github_fine_grained", r"\bgithub_pat_[A-Za-z0-9_]{22,}"),
    ("stripe_secret_key", r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),
    ("slack_token", r"\bxox[abprs]-[A-Za-z0-9-]{10,}"),
    ("slack_webhook", r"https://hooks\.slack\.com/[a-z]+/[A-Za-z0-9/_-]{20,}"),
    ("sendgrid_api_key", r"\bSG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}"),
    ("twilio_api_key", r"\bSK[0-9a-fA-F]{32}\b"),
    ("jwt_token", r"\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}"),
    ("database_url", r"\b[a-z][a-z0-9+]{1,20}://[^\s:/@]*:([^\s/@$<{*][^\s/]{2,})@"),
    ("bearer_token", r"(?i)\bbearer\s+([A-Za-z0-9._~+/-]{20,}=*)"),
    (
        "generic_password_assignment",
        r#"(?im)(?:password|passwd|secret|api_?key|token)["']?\s*(?::=|=>|[=:])\s*["']([^\s"'$<{\[][^\s"']{5,})["']|(?:password|passwd|secret|secret_key|api_key|token)(?:=|: )([^\s"'$<{\[(][^\s"'(\[<;,]{5,})(?:\s|$)"#,
    ),
    (
        "base64_high_entropy",
        r#"(?i)(?:key|secret|token|credential|auth)[a-z_]{0,12}["']?\s*[=:]\s*["']?([A-Za-z0-9+/_-]{32,}={0,2})"#,
    ),
];

const HEALTH: [(&str, &str); 14] = [
    ("ssn", r"\b[0-9]{3}-[0-9]{2}-[0-9]{4}\b"),
    ("mrn", r"(?i)\b(?:mrn|medical record (?:number|no\.?|#))[\s:=#]+([a-z]{0,3}-?[0-9]{5,12})"),
    (
        "dob",
        r"(?i)\b(?:dob|date of birth|birth ?date)[\s:=]+([0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4})",
    ),
    (
        "npi_dea_license",
        r"(?i)\b(?:npi|dea|medical licen[sc]e)(?: number)?[\s:=#]+([a-z]{0,2}[0-9]{6,10})",
    ),
    (
        "health_plan_id",
        r"(?i)\b(?:health plan|member|policy|insurance|beneficiary)[ _](?:id|number)[\s:=#]+([a-z]{0,4}-?[0-9][a-z0-9-]{5,})",
    ),
    (
        "patient_name",
        r#"(?i:\bpatient(?:[ _]name)?)"?\s*[:=]\s*"?([A-Z][a-z]+(?: [A-Z][a-z.]*){1,2})"#,
    ),
    (
        "patient_phone",
        r"(?i)\bpatient[^\n]{0,30}?(?:phone|tel|mobile)[\s:=#]+([+(0-9][0-9 ().-]{7,}[0-9])",
    ),
    ("fax_number", r"(?i)\bfax(?: number)?[\s:=#]+([+(0-9][0-9 ().-]{7,}[0-9])"),
    ("vin", r"(?i:\bvin)[\s:=#]+([A-HJ-NPR-Z0-9]{17})\b"),
    (
        "device_id",
        r"(?i)\b(?:udi|(?:device|implant|pacemaker)[ _](?:id|serial)(?: number)?)[\s:=#]+([a-z-]{0,6}[0-9][a-z0-9-]{4,})",
    ),
    (
        "biometric_id",
        r"(?i)\b(?:biometric|fingerprint|retina|iris|voiceprint)[ _](?:id|scan|template)[\s:=#]+([a-z-]{0,6}[0-9][a-z0-9-]{4,})",
    ),
    ("phi_url", r"(?i)https?://[^\s]*\b(?:patients?|mrn)[/=][a-z-]{0,4}[0-9][^\s]*"),
    ("medical_email", r"(?i)\bpatient[^\n]{0,30}?\b([a-z0-9._+-]+@[a-z0-9.-]+\.[a-z]{2,})"),
    (
        "medical_age_90_plus",
        r"(?i)\b(?:patient[^\n]{0,30}?\baged?[\s:=]+(9[0-9]|1[01][0-9])\b|(9[0-9]|1[01][0-9])[ -]years?[ -]old)",
    ),
];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Secrets {
    pub mode: SecretsMode,
    /// Look for health data too.
    pub health: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SecretsMode {
    #[default]
    Redact,
    Block,
    Warn,
}

pub struct Scanner {
    patterns: Vec<(&'static str, Regex)>,
    pub mode: SecretsMode,
    /// Each as `kind in place`.
    pub findings: BTreeSet<String>,
}

/// Keeps names, hashes and UUIDs from counting as a password or a key.
fn is_plausible(kind: &str, value: &str) -> bool {
    let has = |class: fn(&char) -> bool| value.chars().any(|c| class(&c));
    let is_hash = value.len() >= 32 && value.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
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
                && value.chars().collect::<BTreeSet<_>>().len() >= 20
        }
        "bearer_token" => has(char::is_ascii_digit),
        _ => true,
    }
}

impl Scanner {
    pub fn new(settings: &Secrets) -> Scanner {
        let kinds = SECRETS.iter().chain(HEALTH.iter().filter(|_| settings.health));
        // ASCII word boundaries keep the matching fast in any text.
        let patterns = kinds
            .map(|(kind, pattern)| {
                (*kind, Regex::new(&pattern.replace(r"\b", r"(?-u:\b)")).expect("a valid pattern"))
            })
            .collect();
        Scanner { patterns, mode: settings.mode, findings: BTreeSet::new() }
    }

    /// Notes what `text` holds, and returns where.
    pub fn find(&mut self, text: &str, place: &str) -> Vec<(Range<usize>, &'static str)> {
        let mut found: Vec<(Range<usize>, &str)> = Vec::new();
        for (kind, pattern) in &self.patterns {
            let secrets = pattern
                .captures_iter(text)
                .filter_map(|groups| groups.iter().flatten().last())
                .filter(|secret| is_plausible(kind, secret.as_str()));
            found.extend(secrets.map(|secret| (secret.range(), *kind)));
        }
        found.sort_by_key(|(range, _)| range.start);
        found.dedup_by(|(next, _), (kept, _)| {
            next.start < kept.end && {
                kept.end = kept.end.max(next.end);
                true
            }
        });
        self.findings.extend(found.iter().map(|(_, kind)| format!("{kind} in {place}")));
        found
    }

    pub fn clean(&mut self, text: &mut String, place: &str) {
        for (range, kind) in
            self.find(text, place).into_iter().rev().filter(|_| self.mode != SecretsMode::Warn)
        {
            text.replace_range(range, &format!("[REDACTED:{kind}]"));
        }
    }

    pub fn clean_json(&mut self, key: &str, value: &mut Value, place: &str) {
        match value {
            // The key may be what tells that the value is a secret.
            Value::String(text) => {
                let mut pair = format!("{key}=\"{text}\"");
                self.clean(&mut pair, place);
                *text = pair
                    .strip_prefix(&format!("{key}=\""))
                    .map_or(&*pair, |rest| rest.strip_suffix('"').unwrap_or(rest))
                    .into();
            }
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.clean_json(key, item, place))
            }
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(key, field)| self.clean_json(key, field, place))
            }
            _ => {}
        }
    }

    /// What to tell the user. In `block` mode, any finding is an error.
    pub fn verdict(&self) -> Result<Vec<String>> {
        let all: Vec<&str> = self.findings.iter().map(String::as_str).collect();
        ensure!(
            self.mode != SecretsMode::Block || all.is_empty(),
            "nothing was written, as secrets.mode is `block`: found {}",
            all[..all.len().min(20)].join(", ")
        );
        Ok(all
            .iter()
            .map(|finding| {
                format!(
                    "found {finding}{}",
                    if self.mode == SecretsMode::Warn {
                        ", and left it in"
                    } else {
                        ", and took it out"
                    }
                )
            })
            .collect())
    }
}
