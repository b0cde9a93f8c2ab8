//! One run of a command line, and what it printed.

use super::output::{Exit, Output};
use super::programs::Purpose;
use super::script::Script;
use super::signs::{self, Meaning, Sign};
use crate::base::text::{one_line, shortened};
use crate::conversation::judge::checks::Checks;
use crate::conversation::judge::patterns::lazy_pattern;

const MAX_COMMAND_CHARS: usize = 140;

/// Counts the tool calls and their steps, to tell what came after what.
pub type Moment = usize;

pub struct Run {
    /// As the evidence names it.
    pub label: String,
    pub script: Script,
    /// That of its first step.
    pub started: Moment,
    pub exit: Exit,
    pub(super) signs: Vec<Sign>,
    /// Its output has a word of complaint, if only in a line that is no known sign.
    pub(super) has_complained: bool,
}

impl Run {
    pub fn new(line: &str, started: Moment) -> Run {
        let start = &line[..line.floor_char_boundary(MAX_COMMAND_CHARS * 4)];
        Run {
            label: format!("`{}`", shortened(&one_line(start), MAX_COMMAND_CHARS, "…")),
            script: Script::parse(line),
            started,
            exit: Exit::Running(String::new()),
            signs: Vec::new(),
            has_complained: false,
        }
    }

    /// Takes its output, or more of it.
    pub fn read(&mut self, output: Output) {
        lazy_pattern!(COMPLAINT = r"(?i-u)error|problem|fail|note: |backtrace");
        if !self.script.only_views() {
            self.has_complained |=
                self.script.checks().meets(Checks::STATIC) && COMPLAINT.is_match(&output.text);
            signs::collect(&output.text, &mut self.signs);
        }
        // `git status` says that there is nothing to commit, and most of all after a commit.
        if self.script.steps.iter().any(|step| step.is_git("status"))
            && !matches!(output.exit, Exit::Failure(_))
        {
            self.signs.retain(|sign| !sign.line.contains(" to commit"));
        }
        if self.is_running() {
            self.exit = output.exit;
        }
    }

    fn is_running(&self) -> bool {
        matches!(self.exit, Exit::Running(_) | Exit::Unknown)
    }

    /// Those that its commands name, and tests if a script or a hook printed a runner's summary.
    pub fn checks(&self) -> Checks {
        let is_summary = |sign: &Sign| sign.of == Checks::TEST && sign.meaning != Meaning::Trouble;
        let has_tests = self.signs.iter().any(is_summary);
        self.script.checks() | if has_tests { Checks::TEST } else { Checks::NONE }
    }

    /// When its first step of one of these kinds began.
    pub fn moment_of(&self, checks: Checks) -> Moment {
        let steps = &self.script.steps;
        // Where a check is done twice, the output does not tell whose failure it shows.
        let first = steps.iter().position(|step| step.checks().meets(checks));
        let unnamed = || steps.iter().position(|step| step.purpose != Purpose::View);
        self.started + first.or_else(unnamed).unwrap_or(0)
    }

    /// Whether a line that reports a failure has this word, which is in lower case.
    pub fn failure_names(&self, word: &str) -> bool {
        let mut failures = self.signs.iter().filter(|sign| sign.meaning != Meaning::Passed);
        failures.any(|sign| sign.line.to_lowercase().contains(word))
    }

    /// How many tests its summary counts as passed.
    pub fn passes(&self) -> Option<u64> {
        lazy_pattern!(COUNT = r"(\d+) (?:tests? )?pass");
        self.signs.iter().filter_map(|sign| COUNT.captures(&sign.line)?[1].parse().ok()).max()
    }

    /// Whether both ran the same commands for a check.
    pub fn repeats(&self, other: &Run, check: Checks) -> bool {
        let [own, others] = [self, other].map(|run| {
            let steps = run.script.steps.iter().filter(move |step| step.checks().meets(check));
            steps.map(|step| &step.words)
        });
        own.eq(others)
    }
}
