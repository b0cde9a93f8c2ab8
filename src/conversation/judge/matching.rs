//! Finds the run that a claim is about.

use super::checks::Checks;
use super::claims::{Scope, Subject};
use super::evidence::{Evidence, Purpose, Run, Step};
use super::patterns::{Words, file_name};

/// Suites that a project runs apart from its other tests.
const SEPARATE_SUITES: [&str; 4] = ["integration", "e2e", "playwright", "cypress"];
/// Words of a command that say nothing of what it checks.
const INCIDENTAL: Words = Words("run exec npx bunx uv python python3 -m -- -v -q");
const SELECTING_FLAGS: Words = Words("-run -k -t -p --test --tests --grep --filter --lib -g");

/// A run, and whether the claim is surely about all of it, so that its failure is the claim's.
pub struct Match<'e> {
    pub run: &'e Run,
    pub is_certain: bool,
}

/// The latest run of `check`, which is one of the subject's.
pub fn run_of<'e>(evidence: &'e Evidence, subject: &Subject, check: Checks) -> Option<Match<'e>> {
    let mut runs = evidence.runs().filter(|run| run.checks().meets(check));
    let latest = runs.clone().next()?;
    let certain = |run| Match { run, is_certain: true };
    let unsure = Match { run: latest, is_certain: false };
    let has_step = |run: &Run, fits: &dyn Fn(&Step) -> bool| {
        run.script.steps.iter().any(|step| step.checks().meets(check) && fits(step))
    };
    Some(match &subject.scope {
        Scope::Whole | Scope::Counted | Scope::Latest => certain(latest),
        Scope::Partial => unsure,
        Scope::Narrowed => runs.find(|run| has_step(run, &is_narrowed)).map_or(unsure, certain),
        Scope::Command(words) => certain(runs.find(|run| has_step(run, &|it| spells(it, words)))?),
        Scope::Program(name) => {
            let is_named = |step: &Step| step.words.iter().any(|word| file_name(word) == name);
            // A task such as `make lint` may run it, or another program.
            let is_task =
                |step: &Step| !step.words.iter().any(|it| Checks::of_program(it).is_some());
            let run = runs.find(|run| has_step(run, &is_named) || has_step(run, &is_task))?;
            certain(run)
        }
        Scope::Named(names) if names == &["unit"] => {
            let is_apart = |step: &Step| SEPARATE_SUITES.iter().any(|name| mentions(step, name));
            runs.find(|run| !has_step(run, &is_apart)).map_or(unsure, certain)
        }
        Scope::Named(names) => {
            let is_meant = |step: &Step| names.iter().all(|name| mentions(step, name));
            let names_failure = names.iter().all(|name| latest.failure_names(name));
            match runs.find(|run| has_step(run, &is_meant)) {
                _ if names_failure => certain(latest),
                // A later run of everything has run them too.
                Some(run) if std::ptr::eq(run, latest) || !evidence.is_stale(run, check) => {
                    certain(run)
                }
                _ if check == Checks::INSTALL => return None,
                _ => unsure,
            }
        }
    })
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
    let has = |word: &String| {
        step.words.iter().any(|own| own == word || file_name(own) == file_name(word))
    };
    words.iter().filter(|word| !INCIDENTAL.has(word) && *word != "...").all(has)
}

fn mentions(step: &Step, name: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let name = letters(name.trim_end_matches("-related"));
    step.words.iter().any(|word| letters(word).contains(&name))
}

fn is_narrowed(step: &Step) -> bool {
    let selects =
        |word: &String| SELECTING_FLAGS.has(word) || (word.contains(['/', '.']) && word != "./...");
    step.words[1..].iter().any(selects)
}
