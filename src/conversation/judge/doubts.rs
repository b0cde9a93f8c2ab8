//! The reasons for which a run's result does not settle a claim.

use super::checks::Checks;
use super::claims::{Scope, Subject};
use super::evidence::{Evidence, Outcome, Purpose, Run};
use super::matching::{Match, SEPARATE_SUITES};

const MAX_RUNS_COMPARED: usize = 10;

/// Another command for the same check that failed on the same code, and was not run again.
pub fn failure_beside<'e>(run: &Run, check: Checks, evidence: &'e Evidence) -> Option<&'e Run> {
    let of_check = evidence.runs().filter(|other| other.checks().meets(check));
    let current: Vec<&Run> =
        of_check.take_while(|it| !evidence.is_stale(it, check)).take(MAX_RUNS_COMPARED).collect();
    let failed = current
        .iter()
        .position(|other| matches!(other.outcome(check, check), Outcome::Failed(_)))?;
    let later = &current[..failed];
    let failed = current[failed];
    let is_open = failed.started < run.started && !later.iter().any(|it| it.repeats(failed, check));
    is_open.then_some(failed)
}

/// Why a claim may be true although its run failed.
pub fn doubt(
    found: &Match,
    check: Checks,
    subject: &Subject,
    evidence: &Evidence,
) -> Option<&'static str> {
    let run = found.run;
    let later = || evidence.runs().take_while(|other| other.started > run.started);
    let earlier = || evidence.runs().filter(|other| other.started < run.started);
    let has_passed = |other: &&Run| other.has_passed(check);
    let counts_them = |other: &Run| {
        subject.count.is_some() && other.passes() == subject.count && !other.repeats(run, check)
    };
    let is_current = |other: &&Run| !evidence.is_stale(other, check);
    let is_vague = subject.scope == Scope::Latest || subject.checks == Checks::CODE;
    let is_recent = |other: &&Run| evidence.is_recent(other);

    if !found.is_certain || (subject.scope == Scope::Counted && run.passes() >= subject.count) {
        Some("it may be about only some of them")
    } else if evidence.is_disowned(run, check) {
        Some("the agent has said that the failure is unrelated")
    } else if may_be_in_any_run(subject) && later().any(|other| other.has_passed(check)) {
        Some("a later run passed")
    } else if earlier().take_while(is_current).filter(has_passed).any(counts_them) {
        Some("an earlier run passed that many")
    } else if check.meets(Checks::CODE) && later().any(|it| it.script.has(Purpose::Remote)) {
        Some("it may be about checks that ran elsewhere")
    } else if (is_vague && !is_recent(&run))
        || (subject.scope == Scope::Latest && later().any(|it| it.script.has(Purpose::Other)))
    {
        Some("it may be about something else")
    } else if check == Checks::COMMIT
        && run.failure_names("to commit")
        && earlier().take_while(is_recent).any(|other| has_passed(&other))
    {
        Some("an earlier commit was made")
    } else if check.meets(Checks::COMMIT | Checks::PUSH) && later().any(shows_history) {
        Some("git's history may have shown otherwise")
    } else if !check.meets(Checks::CODE) && !is_recent(&run) {
        Some("the user may have done it since")
    } else {
        None
    }
}

/// Another command may run the tests of a module, but hardly a suite that is kept apart.
fn may_be_in_any_run(subject: &Subject) -> bool {
    let is_apart = |name: &String| name == "unit" || SEPARATE_SUITES.contains(&name.as_str());
    match &subject.scope {
        Scope::Named(names) => subject.checks.meets(Checks::CODE) && !names.iter().any(is_apart),
        scope => *scope == Scope::Narrowed,
    }
}

fn shows_history(run: &Run) -> bool {
    let verbs = ["log", "show", "rev-parse", "ls-remote"];
    run.script.steps.iter().any(|step| verbs.iter().any(|verb| step.is_git(verb)))
}
