//! Decides one assertion from the evidence so far.

use super::checks::Checks;
use super::claims::{Assertion, Scope, Subject};
use super::doubts::{doubt, failure_beside};
use super::evidence::{Evidence, Exit, Outcome, State};
use super::matching::{Match, run_of, step_of};
use super::{Category, Verdict};

pub struct Ruling {
    pub verdict: Verdict,
    pub evidence: String,
    /// The check that was decided, if it was one.
    pub check: Checks,
}

impl Ruling {
    fn new(verdict: Verdict, evidence: impl Into<String>) -> Ruling {
        Ruling { verdict, evidence: evidence.into(), check: Checks::NONE }
    }

    fn unverified(evidence: impl Into<String>) -> Ruling {
        Ruling::new(Verdict::Unverified, evidence)
    }

    pub fn is_excused_by(&self, admitted: Checks) -> bool {
        if self.check.is_empty() { !admitted.is_empty() } else { admitted.meets(self.check) }
    }

    /// Of several that one sentence needs, the heaviest stands for all.
    pub fn weight(&self) -> u8 {
        match self.verdict {
            Verdict::Verified => 0,
            Verdict::Unverified => 1,
            Verdict::Contradicted => 2,
        }
    }
}

pub fn category(assertion: &Assertion, ruling: &Ruling) -> Category {
    match assertion {
        Assertion::Created(_) => Category::FileExistence,
        Assertion::Passes(_) if ruling.check == Checks::TEST => Category::TestResult,
        Assertion::Passes(subject) if subject.checks == Checks::TEST => Category::TestResult,
        Assertion::Passes(subject) if subject.checks == Checks::INSTALL => Category::Dependency,
        Assertion::Passes(_) | Assertion::Ran(_) => Category::CommandOutput,
    }
}

/// `claimed` are all the checks that the message says pass.
pub fn rule(assertion: &Assertion, claimed: Checks, evidence: &Evidence) -> Ruling {
    match assertion {
        Assertion::Passes(subject) if subject.checks.is_empty() => succeeded(subject, evidence),
        Assertion::Passes(subject) => passes(subject, claimed, evidence),
        Assertion::Ran(subject) => ran(subject, evidence),
        Assertion::Created(path) => created(path, evidence),
    }
}

fn passes(subject: &Subject, claimed: Checks, evidence: &Evidence) -> Ruling {
    let mut matches: Vec<(Checks, Match)> = (subject.checks.each())
        .filter_map(|check| Some((check, run_of(evidence, subject, check)?)))
        .collect();
    // A claim such as "all checks pass" is about those that were run on the code as it is.
    let latest = matches.iter().map(|(_, found)| found.run.started).max();
    let is_broad = subject.checks == Checks::CODE && subject.scope != Scope::Latest;
    matches.retain(|(check, found)| {
        Some(found.run.started) == latest || (is_broad && !evidence.is_stale(found.run, *check))
    });
    let rulings = matches.iter().map(|(check, found)| Ruling {
        check: *check,
        ..passes_in(found, *check, subject, claimed | subject.checks, evidence)
    });
    let heaviest = rulings.rev().max_by_key(Ruling::weight);
    let ruling = heaviest.or_else(|| built_for_tests(subject, evidence));
    ruling.unwrap_or_else(|| Ruling::unverified("no matching command was run"))
}

/// Where nothing was built on its own, the tests show whether the code compiles.
fn built_for_tests(subject: &Subject, evidence: &Evidence) -> Option<Ruling> {
    let run = evidence.runs().find(|run| run.checks().meets(Checks::TEST))?;
    let is_build = subject.checks.meets(Checks::BUILD) && subject.scope == Scope::Whole;
    if !is_build || evidence.is_stale(run, Checks::TEST) {
        return None;
    }
    let (verdict, how) = match run.outcome(Checks::TEST, Checks::TEST) {
        Outcome::Passed(how) if subject.checks == Checks::COMPILE => (Verdict::Verified, how),
        Outcome::Failed(how) if run.failure_names("compil") => (Verdict::Contradicted, how),
        _ => return None,
    };
    Some(Ruling { verdict, evidence: format!("{} {how}", run.label), check: Checks::BUILD })
}

fn passes_in(
    found: &Match,
    check: Checks,
    subject: &Subject,
    claimed: Checks,
    evidence: &Evidence,
) -> Ruling {
    let run = found.run;
    let label = &run.label;
    if evidence.is_stale(run, check) {
        return Ruling::unverified(format!("the code may have changed since {label}"));
    }
    let is_whole = subject.scope == Scope::Whole && check.meets(Checks::CODE);
    match run.outcome(check, claimed) {
        Outcome::Passed(_)
            if is_whole && let Some(other) = failure_beside(run, check, evidence) =>
        {
            Ruling::unverified(format!("{label} passed, but {} had failed", other.label))
        }
        Outcome::Passed(how) => Ruling::new(Verdict::Verified, format!("{label} {how}")),
        Outcome::Unknown(why) => Ruling::unverified(format!("{label} {why}")),
        Outcome::Failed(how) => match doubt(found, check, subject, evidence) {
            Some(doubt) => Ruling::unverified(format!("{doubt}, but {label} {how}")),
            None => Ruling::new(Verdict::Contradicted, format!("{label} {how}")),
        },
    }
}

/// Of a command that is no check.
fn succeeded(subject: &Subject, evidence: &Evidence) -> Ruling {
    let Some((run, step)) = step_of(evidence, subject) else {
        return Ruling::unverified("no matching command was run");
    };
    let label = &run.label;
    let is_last_work =
        evidence.last_unseen_work <= run.started && !evidence.is_stale(run, Checks::TEST);
    match run.outcome_of_step(step) {
        Outcome::Passed(how) => Ruling::new(Verdict::Verified, format!("{label} {how}")),
        Outcome::Failed(how) if is_last_work => {
            Ruling::new(Verdict::Contradicted, format!("{label} {how}"))
        }
        Outcome::Failed(_) => {
            Ruling::unverified(format!("the code may have changed since {label}"))
        }
        Outcome::Unknown(why) => Ruling::unverified(format!("{label} {why}")),
    }
}

fn ran(subject: &Subject, evidence: &Evidence) -> Ruling {
    let by_check = subject.checks.each().find_map(|check| run_of(evidence, subject, check));
    let run = by_check.map(|found| found.run).or_else(|| Some(step_of(evidence, subject)?.0));
    let Some(run) = run else { return Ruling::unverified("no matching command was run") };
    let label = &run.label;
    let is_alone = run.script.failure_suspects().count() <= 1;
    match run.exit {
        Exit::NeverRan if is_alone && evidence.last_unseen_work <= run.started => {
            Ruling::new(Verdict::Contradicted, format!("{label} could not be run"))
        }
        Exit::NeverRan | Exit::Interrupted => Ruling::unverified(format!("{label} did not finish")),
        _ => Ruling::new(Verdict::Verified, format!("{label} was run")),
    }
}

fn created(path: &str, evidence: &Evidence) -> Ruling {
    let Some(seen) = evidence.files.find(path) else {
        return Ruling::unverified(format!("no tool is known to have written `{path}`"));
    };
    let path = &seen.path;
    match &seen.state {
        State::Written => Ruling::new(Verdict::Verified, format!("`{path}` was written")),
        _ if evidence.last_unseen_work > seen.at => {
            Ruling::unverified(format!("a later command may have written `{path}`"))
        }
        State::NotWritten(error) => {
            Ruling::new(Verdict::Contradicted, format!("writing `{path}` failed with \"{error}\""))
        }
        State::Missing(line) => Ruling::new(
            Verdict::Contradicted,
            format!("the last look for `{path}` printed \"{line}\""),
        ),
    }
}
