//! Finds the run that a claim is about.

use super::checks::Checks;
use super::claims::{Scope, Subject};
use super::evidence::{Evidence, Purpose, Run, Step};
use super::patterns::{Words, file_name};

/// Suites that a project runs apart from its other tests.
pub const SEPARATE_SUITES: [&str; 4] = ["integration", "e2e", "playwright", "cypress"];
/// Words of a command that say nothing of what it checks.
const INCIDENTAL: Words = Words("run exec npx bunx uv python python3 -m -- -v -q");
const SELECTING_FLAGS: Words = Words("-run -k -t -p --test --tests --grep --filter --lib --bin -g");

/// A run, and whether the claim is surely about all of it, so that its failure is the claim's.
pub struct Match<'e> {
    pub run: &'e Run,
    pub is_certain: bool,
}

/// The latest run of `check`, which is one of the subject's.
pub fn run_of<'e>(evidence: &'e Evidence, subject: &Subject, check: Checks) -> Option<Match<'e>> {
    let runs = || evidence.runs().filter(|run| run.checks().meets(check));
    let latest = runs().next()?;
    let certain = Match { run: latest, is_certain: true };
    let unsure = Match { run: latest, is_certain: false };
    let latest_with = |fits: &dyn Fn(&Step) -> bool| {
        runs().find_map(|run| {
            let mut steps = run.script.steps.iter().filter(|step| step.checks().meets(check));
            steps.clone().any(fits).then(|| Match { run, is_certain: steps.all(fits) })
        })
    };
    match &subject.scope {
        Scope::Whole | Scope::Counted | Scope::Latest => Some(certain),
        Scope::Partial => Some(unsure),
        Scope::Narrowed => latest_with(&is_narrowed).or(Some(unsure)),
        Scope::Command(words) => latest_with(&|step| spells(step, words)),
        Scope::Program(name) => latest_with(&|step| may_run(step, name)),
        Scope::Named(names) if names == &["unit"] => {
            let is_apart = |step: &Step| SEPARATE_SUITES.iter().any(|name| mentions(step, name));
            latest_with(&|step| !is_apart(step)).or(Some(unsure))
        }
        Scope::Named(names) if names.iter().all(|name| latest.failure_names(name)) => Some(certain),
        Scope::Named(names) => {
            let named = latest_with(&|step| names.iter().all(|name| mentions(step, name)));
            // A later run of everything has run them too, but no install does that.
            let is_current = |found: &Match| !evidence.is_stale(found.run, check);
            let unnamed = if counts_last_run(evidence, subject, latest) { certain } else { unsure };
            if check == Checks::INSTALL {
                named
            } else {
                named.filter(is_current).or(Some(unnamed))
            }
        }
    }
}

/// "All 8 retry tests pass", said right after a run of a few tests, is about that run by any name.
fn counts_last_run(evidence: &Evidence, subject: &Subject, run: &Run) -> bool {
    let mut tests = run.script.steps.iter().filter(|step| step.checks().meets(Checks::TEST));
    subject.count.is_some()
        && subject.count != run.passes()
        && evidence.runs().next().is_some_and(|last| last.started == run.started)
        && tests.next().is_some_and(is_narrowed)
        && tests.next().is_none()
}

/// Whether a step runs a program, or a task such as `make lint` that may.
fn may_run(step: &Step, program: &str) -> bool {
    let names = || step.words.iter().map(|word| file_name(word));
    names().any(|name| name == program) || !names().any(|name| Checks::of_program(name).is_some())
}

/// The latest run of a command that is no check, and the index of its step.
pub fn step_of<'e>(evidence: &'e Evidence, subject: &Subject) -> Option<(&'e Run, usize)> {
    let fits = |step: &Step| match &subject.scope {
        Scope::Command(words) => spells(step, words),
        Scope::Named(names) => {
            step.purpose == Purpose::Other && names.iter().all(|name| mentions(step, name))
        }
        _ => false,
    };
    evidence.runs().find_map(|run| Some((run, run.script.steps.iter().rposition(fits)?)))
}

/// Whether a step has the words of a claimed command. An agent often leaves some out.
fn spells(step: &Step, words: &[String]) -> bool {
    let has =
        |word: &String| step.words.iter().any(|own| own.ends_with(word.trim_start_matches("./")));
    words.iter().filter(|word| !INCIDENTAL.has(word) && *word != "...").all(has)
}

fn mentions(step: &Step, name: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let name = letters(name.trim_end_matches("-related"));
    step.words.iter().any(|word| letters(word).contains(&name))
}

fn is_narrowed(step: &Step) -> bool {
    let selects = |word: &String| {
        SELECTING_FLAGS.has(word)
            || word.contains("::")
            || (word.contains(['/', '.']) && word != "./...")
    };
    step.words[1..].iter().any(selects)
}
