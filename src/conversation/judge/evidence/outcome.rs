//! How each check in a run came out, from the lines that it printed and from its exit code.

use super::output::Exit;
use super::programs::Purpose;
use super::run::Run;
use super::signs::{Meaning, Sign};
use crate::conversation::judge::checks::Checks;

const MAX_QUOTED_LINES: usize = 3;
const UNDECIDED: &str = "printed nothing that decides it";

/// Each has what follows the command in the evidence.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    Passed(String),
    Failed(String),
    Unknown(&'static str),
}

impl Run {
    /// How `check` came out. A failure that may be any of several checks' counts only if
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
        let never_ran = self.signs.iter().any(|sign| sign.meaning == Meaning::NeverRan);
        let has_succeeded = self.has_succeeded(check);

        match (blaming(Meaning::Failed), passes) {
            // A hook may push another branch, with another result.
            (Some(_), Some(_)) if !check.meets(Checks::CODE) => {
                Outcome::Unknown("both failed and succeeded")
            }
            (_, None) if never_ran && !has_succeeded => Outcome::Unknown("could not be run"),
            (Some(_), Some(lines)) if has_succeeded && self.ends_with_total() => {
                Outcome::Passed(lines)
            }
            (Some(_), Some(_)) if self.script.retries(check) => {
                Outcome::Unknown("both failed and succeeded")
            }
            (Some(lines), _) => Outcome::Failed(lines),
            (None, _) if matches!(self.exit, Exit::Running(_)) => Outcome::Unknown("had not ended"),
            (None, Some(_)) if self.may_have_failed(check) => {
                Outcome::Unknown("printed both passes and failures")
            }
            (None, Some(lines)) => Outcome::Passed(lines),
            (None, None) if has_succeeded && !self.may_have_failed(check) => {
                Outcome::Passed("exited with 0".into())
            }
            (None, None) => match blaming(Meaning::Trouble) {
                Some(lines) => Outcome::Failed(lines),
                None if self.exit_blames().is_some_and(is_blamed) => {
                    Outcome::Failed(self.exit_text())
                }
                None if self.is_quiet_success(check) => Outcome::Passed("printed no error".into()),
                None => Outcome::Unknown(UNDECIDED),
            },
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
            _ => Outcome::Unknown(self.why_unfinished().unwrap_or(UNDECIDED)),
        }
    }

    fn why_unfinished(&self) -> Option<&'static str> {
        match self.exit {
            Exit::Interrupted => Some("was interrupted"),
            Exit::NeverRan => Some("could not be run"),
            _ => None,
        }
    }

    fn has_succeeded(&self, check: Checks) -> bool {
        let last = self.script.steps.iter().rposition(|step| step.checks().meets(check));
        let has_exited_well =
            self.exit == Exit::Success && last.is_some_and(|step| self.script.success_covers(step));
        has_exited_well || self.got_past().meets(check)
    }

    /// The checks that must have succeeded, since the tests after their `&&` have reported.
    fn got_past(&self) -> Checks {
        let has_tested = self
            .signs
            .iter()
            .any(|sign| sign.of == Checks::TEST && sign.meaning != Meaning::Trouble);
        if has_tested { self.script.required_for(Checks::TEST) } else { Checks::NONE }
    }

    /// The checks of which one has printed a sign.
    fn suspects(&self, sign: &Sign) -> Checks {
        let checks = self.checks().without(self.got_past());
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
