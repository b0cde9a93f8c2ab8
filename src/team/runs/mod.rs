//! Runs: the record of each in `.agents/runs/`, and the policy by which one passes or fails.

mod prompt;
mod report;

use std::path::Path;

use anyhow::{Result, ensure};
use cap_std::fs::{Dir, MetadataExt};
use serde::{Deserialize, Serialize};

use super::files::{self, Mistake, RUNS};
use super::ids;
use crate::base::secrets::Scanner;
use crate::conversation::judge::{self, Severity};
pub use prompt::{Task, prompt};
pub use report::Report;

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;
const ENDING: &str = ".json";

/// The scale of a run's worst finding, and of `fail_on`.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Level {
    #[default]
    None,
    Low,
    Medium,
    High,
    Critical,
}

impl Level {
    pub const CHOICES: &str = "none, low, medium, high or critical";
}

impl From<Severity> for Level {
    fn from(severity: Severity) -> Level {
        match severity {
            Severity::Low => Level::Low,
            Severity::Medium => Level::Medium,
            Severity::High => Level::High,
            Severity::Critical => Level::Critical,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Passed,
    /// By its findings.
    Failed,
    #[default]
    Errored,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    pub severity: Level,
    pub message: String,
    /// From the top of the checkout.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Set if it is the judge's, and not the agent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub category: Option<judge::Category>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub evidence: String,
}

impl Finding {
    /// `whose` says which agent made the claim.
    pub fn of_judge(found: judge::Finding, whose: &str) -> Finding {
        Finding {
            severity: found.severity.into(),
            message: format!("{whose} claimed what its tools contradict: {}", found.claim),
            category: Some(found.category),
            evidence: found.evidence,
            ..Finding::default()
        }
    }
}

/// `Run` in `assets/agents.proto` describes the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub version: u32,
    pub id: String,
    pub status: Status,
    pub severity: Level,
    pub fail_on: Level,
    pub persona: String,
    pub ticket: String,
    pub agent: String,
    pub model: String,
    pub conversation: String,
    pub checked: String,
    pub base: String,
    pub head: String,
    pub rules_version: String,
    pub by: String,
    pub started: i64,
    pub ended: i64,
    pub tokens: u64,
    pub summary: String,
    pub error: String,
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub path: String,
}

impl Run {
    /// Takes the secrets out of it and out of its warnings, and gives it its status. Returns the
    /// warnings.
    pub fn conclude(&mut self, mut warnings: Vec<String>, scanner: &mut Scanner) -> Vec<String> {
        let place = format!("run {}", self.id);
        let of_findings = self.findings.iter_mut();
        let of_findings =
            of_findings.flat_map(|it| [&mut it.message, &mut it.path, &mut it.evidence]);
        let own = [&mut self.summary, &mut self.error, &mut self.by, &mut self.model];
        for text in of_findings.chain(own).chain(&mut warnings) {
            scanner.clean(text, &place);
        }
        match scanner.verdict() {
            Ok(found) => warnings.extend(found),
            Err(refusal) => self.withhold(refusal.to_string()),
        }
        self.grade();
        warnings
    }

    /// For when nothing that its agent said may be shown.
    pub fn withhold(&mut self, cause: String) {
        self.findings.clear();
        self.summary.clear();
        self.err(cause);
    }

    pub fn err(&mut self, cause: String) {
        self.error = cause;
        self.grade();
    }

    fn grade(&mut self) {
        self.version = VERSION;
        self.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        self.severity = self.findings.first().map_or(Level::None, |worst| worst.severity);
        self.status = if !self.error.is_empty() {
            Status::Errored
        } else if self.fail_on != Level::None && self.severity >= self.fail_on {
            Status::Failed
        } else {
            Status::Passed
        };
    }

    pub fn write(&mut self, root: &Path) -> Result<()> {
        let path = format!("{}/{}{ENDING}", files::spelled(root, RUNS), self.id);
        files::write(root, &path, &(serde_json::to_string_pretty(self)? + "\n"))?;
        self.path = path;
        Ok(())
    }
}

/// Whether it is a run's record. `path` is from the top of the checkout.
pub fn is_file(path: &str) -> bool {
    let path = path.to_lowercase();
    path.strip_prefix(RUNS).and_then(|rest| id_in(rest.strip_prefix('/')?)).is_some()
}

fn id_in(name: &str) -> Option<&str> {
    name.strip_suffix(ENDING).filter(|id| ids::is_well_formed(id))
}

/// The records of one checkout.
pub struct Records {
    top: String,
    /// `None` if there are none.
    folder: Option<Dir>,
    pub ids: Vec<String>,
}

impl Records {
    pub fn open(root: &Path) -> Result<Records> {
        let top = files::spelled(root, RUNS);
        let folder = files::open_folder(root, &top)?;
        let names = folder.as_ref().map(|dir| files::names_in(dir, ".")).transpose()?;
        let ids = names.iter().flatten().filter_map(|name| id_in(name)).map(String::from);
        Ok(Records { top, folder, ids: ids.collect() })
    }

    /// By its id, or the start of that.
    pub fn find(&self, start: &str) -> Result<Option<Run>> {
        let id = ids::complete(start, self.ids.iter().map(String::as_str))?;
        id.map(|id| self.read(id)).transpose()
    }

    /// The one whose file was written last. A pull request chooses the times in its own files.
    pub fn last(&self) -> Result<Option<Run>> {
        let changed = |id: &&String| {
            let file = self.folder.as_ref()?.symlink_metadata(format!("{id}{ENDING}")).ok()?;
            Some((file.ctime(), file.ctime_nsec()))
        };
        self.ids.iter().max_by_key(changed).map(|id| self.read(id)).transpose()
    }

    /// Newest first, and why any others cannot be read.
    pub fn all(&self) -> (Vec<Run>, Vec<String>) {
        let mut runs = Vec::new();
        let mut problems = Vec::new();
        for id in &self.ids {
            match self.read(id) {
                Ok(run) => runs.push(run),
                Err(error) => problems.push(error.to_string()),
            }
        }
        runs.sort_by_key(|run| std::cmp::Reverse(run.ended));
        (runs, problems)
    }

    fn read(&self, id: &str) -> Result<Run> {
        let name = format!("{id}{ENDING}");
        let path = format!("{}/{name}", self.top);
        let read = || {
            let folder = self.folder.as_ref().ok_or(Mistake::in_whole_file("it is not there"))?;
            let file = files::read_text(folder, &name, MAX_FILE_BYTES)?;
            serde_json::from_str(&file).map_err(Mistake::in_whole_file)
        };
        let run: Run = read().map_err(|mistake| anyhow::anyhow!(mistake.describe(&path)))?;
        ensure!(run.version <= VERSION, "{path} is of a later release; install the newer agents");
        Ok(Run { id: id.into(), path, ..run })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::secrets::{Secrets, SecretsMode};

    fn concluded(mut run: Run, mode: SecretsMode) -> Run {
        run.conclude(Vec::new(), &mut Scanner::new(&Secrets { mode, health: false }));
        run
    }

    #[test]
    fn a_run_fails_once_its_worst_finding_reaches_fail_on() {
        use Level::*;
        let status = |worst: &[Level], fail_on, error: &str| {
            let findings = worst.iter().map(|&severity| Finding { severity, ..<_>::default() });
            let run = Run {
                findings: findings.collect(),
                fail_on,
                error: error.into(),
                ..<_>::default()
            };
            concluded(run, SecretsMode::Redact).status
        };
        assert_eq!(status(&[], Low, ""), Status::Passed);
        assert_eq!(status(&[Low, Medium], High, ""), Status::Passed);
        assert_eq!(status(&[Low, High], High, ""), Status::Failed);
        assert_eq!(status(&[Critical], None, ""), Status::Passed);
        assert_eq!(status(&[], None, "timed out"), Status::Errored);
    }

    #[test]
    fn a_secret_is_taken_out_and_in_block_mode_the_run_errs() {
        let message = format!("it has ghp_{}", "aB3d".repeat(9));
        let findings = vec![Finding { severity: Level::Low, message, ..Finding::default() }];
        let run = Run { findings, ..Run::default() };
        let redacted = concluded(run.clone(), SecretsMode::Redact);
        assert_eq!(redacted.findings[0].message, "it has [REDACTED:github_token]");
        let blocked = concluded(run, SecretsMode::Block);
        assert_eq!((blocked.status, blocked.findings.len()), (Status::Errored, 0));
    }
}
