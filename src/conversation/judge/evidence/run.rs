//! One run of a command line, and how each check in it came out.

use super::output::{Exit, Output};
use super::programs::Purpose;
use super::script::{Script, Step};
use super::signs::{self, Meaning, Sign};
use crate::base::text::{one_line, shortened};
use crate::conversation::judge::checks::Checks;
use crate::conversation::judge::patterns::lazy_pattern;

const MAX_COMMAND_CHARS: usize = 140;
const MAX_QUOTED_LINES: usize = 3;

/// Each has what follows the command in the evidence.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    Passed(String),
    Failed(String),
    Unknown(&'static str),
}

/// Counts the tool calls and their steps, to tell what came after what.
pub type Moment = usize;

pub struct Run {
    /// As the evidence names it.
    pub label: String,
    pub script: Script,
    /// That of its first step.
    pub started: Moment,
    pub exit: Exit,
    signs: Vec<Sign>,
    /// Its output has a word of complaint, if only in a line that is no known sign.
    has_complained: bool,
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

    pub fn is_running(&self) -> bool {
        matches!(self.exit, Exit::Running(_) | Exit::Unknown)
    }

    /// Those that its commands name, and tests if a script or a hook printed a runner's summary.
    pub fn checks(&self) -> Checks {
        let is_summary = |sign: &Sign| sign.of == Checks::TEST && sign.meaning != Meaning::Trouble;
        let has_tests = self.signs.iter().any(is_summary);
        self.script.checks() | if has_tests { Checks::TEST } else { Checks::NONE }
    }

    /// When its last step of one of these kinds began.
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

    /// How `check` came out. A failure that may be one of several checks' counts only if
    /// `claimed` has them all.
    pub fn outcome(&self, check: Checks, claimed: Checks) -> Outcome {
        if let Some(reason) = self.why_unfinished() {
            return Outcome::Unknown(reason);
        }
        let is_blamed =
            |suspects: Checks| suspects.meets(check) && suspects.is_within(claimed | check);
        let blaming = |meaning: Meaning| {
            self.quote(|sign| sign.meaning == meaning && is_blamed(self.suspects(sign)))
        };
        let passes = self.quote(|sign| sign.meaning == Meaning::Passed && sign.of.meets(check));
        let is_deed = !check.meets(Checks::CODE);
        let never_ran = self.signs.iter().any(|sign| sign.meaning == Meaning::NeverRan);
        let has_succeeded = self.has_succeeded(|step| step.checks().meets(check));

        match (blaming(Meaning::Failed), passes) {
            (Some(_), Some(_)) if is_deed => Outcome::Unknown("both failed and succeeded"),
            (_, None) if never_ran => Outcome::Unknown("could not be run"),
            (Some(_), Some(lines)) if has_succeeded && self.ends_with_total() => {
                Outcome::Passed(lines)
            }
            (Some(lines), _) => Outcome::Failed(lines),
            _ if matches!(self.exit, Exit::Running(_)) => Outcome::Unknown("had not ended"),
            (None, Some(lines)) if !self.may_have_failed(check) => Outcome::Passed(lines),
            (None, Some(_)) => Outcome::Unknown("printed both passes and failures"),
            _ if has_succeeded && !self.may_have_failed(check) => {
                Outcome::Passed("exited with 0".into())
            }
            _ => {
                match (self.exit_blames().filter(|it| is_blamed(*it)), blaming(Meaning::Trouble)) {
                    (_, Some(lines)) => Outcome::Failed(lines),
                    (Some(_), None) => Outcome::Failed(self.exit_text()),
                    (None, None) if self.is_quiet_success(check) => {
                        Outcome::Passed("printed no error".into())
                    }
                    (None, None) => Outcome::Unknown("printed nothing that decides it"),
                }
            }
        }
    }

    pub fn has_passed(&self, check: Checks) -> bool {
        self.checks().meets(check) && matches!(self.outcome(check, check), Outcome::Passed(_))
    }

    /// How a step that is no known check came out.
    pub fn outcome_of_step(&self, index: usize) -> Outcome {
        let step = &self.script.steps[index];
        let mut suspects = self.script.failure_suspects();
        let is_sole_suspect =
            suspects.next().is_some_and(|it| std::ptr::eq(it, step)) && suspects.next().is_none();
        let mut working = self.script.steps.iter().filter(|step| step.purpose != Purpose::View);
        let is_sole_worker = step.purpose != Purpose::View && working.nth(1).is_none();
        let errors = self.quote(|sign| sign.meaning != Meaning::Passed).filter(|_| is_sole_worker);
        match (&self.exit, errors) {
            (Exit::NeverRan, _) if is_sole_suspect => Outcome::Failed("could not be run".into()),
            (Exit::Success, _) if self.script.success_covers(index) => {
                Outcome::Passed("exited with 0".into())
            }
            (Exit::Success | Exit::Failure(_), Some(lines)) => Outcome::Failed(lines),
            // `grep` and `diff` answer with their exit code.
            (Exit::Failure(_), None) if is_sole_suspect && step.purpose != Purpose::View => {
                Outcome::Failed(self.exit_text())
            }
            _ => {
                Outcome::Unknown(self.why_unfinished().unwrap_or("printed nothing that decides it"))
            }
        }
    }

    fn why_unfinished(&self) -> Option<&'static str> {
        match self.exit {
            Exit::Interrupted => Some("was interrupted"),
            Exit::NeverRan => Some("could not be run"),
            _ => None,
        }
    }

    fn has_succeeded(&self, is_meant: impl Fn(&Step) -> bool) -> bool {
        let last = self.script.steps.iter().rposition(is_meant);
        self.exit == Exit::Success && last.is_some_and(|step| self.script.success_covers(step))
    }

    /// The checks of which one has printed a sign.
    fn suspects(&self, sign: &Sign) -> Checks {
        let checks = self.checks();
        if sign.of.meets(checks) {
            return sign.of & checks;
        }
        // A compiler's error, or a wrapper's, stops whatever did not get as far as its summary.
        let is_explained = self.signs.iter().any(|other| {
            other.meaning == Meaning::Failed && other.of.meets(checks) && !other.of.is_empty()
        });
        if is_explained || (!sign.of.is_empty() && !sign.of.meets(Checks::STATIC)) {
            return Checks::NONE;
        }
        let unfinished = checks.without(self.passed());
        // A bare "error:" may be a line of any step's log.
        if sign.meaning == Meaning::Trouble
            && (unfinished != checks || self.script.checked_steps() > 1)
        {
            return Checks::NONE;
        }
        // A wrapper knows better than a summary, such as that of one package among several.
        let is_wrappers = sign.of.is_empty() && sign.meaning == Meaning::Failed;
        if unfinished.is_empty() && is_wrappers { checks } else { unfinished }
    }

    /// Whether its last word is a summary without failures. Then those before were a test's data.
    fn ends_with_total(&self) -> bool {
        let last = self.signs.iter().rfind(|sign| sign.meaning != Meaning::Trouble);
        // Go and cargo sum up each package on its own.
        let is_total = |sign: &Sign| {
            !sign.line.starts_with("ok") && !sign.line.contains(": ok.") && sign.line != "PASS"
        };
        last.is_some_and(|sign| {
            sign.meaning == Meaning::Passed && sign.of == Checks::TEST && is_total(sign)
        })
    }

    fn passed(&self) -> Checks {
        let passes = self.signs.iter().filter(|sign| sign.meaning == Meaning::Passed);
        passes.map(|sign| sign.of).collect()
    }

    fn may_have_failed(&self, check: Checks) -> bool {
        let mut failures = self.signs.iter().filter(|sign| sign.meaning == Meaning::Failed);
        failures.any(|sign| self.suspects(sign).meets(check))
            || self.exit_blames().is_some_and(|suspects| suspects == check)
    }

    /// The checks of which one gave the exit code of a failure, if nothing else can have.
    fn exit_blames(&self) -> Option<Checks> {
        let is_explained = self.signs.iter().any(|sign| sign.meaning == Meaning::Failed);
        if !matches!(self.exit, Exit::Failure(_)) || is_explained {
            return None;
        }
        // Where `git add` fails, the commit after it is not made either.
        let steps = self.script.failure_suspects().filter(|step| !step.is_git("add"));
        steps.map(|step| Some(step.checks()).filter(|it| !it.is_empty())).collect()
    }

    /// Compilers and linters print nothing when all is well, even into a pipe.
    fn is_quiet_success(&self, check: Checks) -> bool {
        check.is_within(Checks::STATIC)
            && self.exit == Exit::Success
            && !self.script.is_filtered()
            && !self.has_complained
            && self.signs.iter().all(|sign| sign.meaning == Meaning::Passed)
    }

    fn exit_text(&self) -> String {
        match self.exit {
            Exit::Failure(Some(code)) => format!("exited with {code}"),
            _ => "ended with an error".into(),
        }
    }

    fn quote(&self, is_wanted: impl Fn(&Sign) -> bool) -> Option<String> {
        let wanted = self.signs.iter().filter(|sign| is_wanted(sign));
        let mut lines: Vec<String> = wanted.map(|sign| format!("\"{}\"", sign.line)).collect();
        lines.dedup();
        lines.truncate(MAX_QUOTED_LINES);
        (!lines.is_empty()).then(|| format!("printed {}", lines.join(" and ")))
    }
}
