//! A command line as the steps that it takes, each with its purpose.

use super::programs::{Purpose, is_scratch, purpose};
use super::shell::{self, Joint, Simple};
use crate::conversation::judge::checks::Checks;
use crate::conversation::judge::patterns::{Words, file_name, lazy_pattern};

const KEYWORDS: Words = Words("if then else elif do while until { ! time");
const SHELLS: Words = Words("sh bash zsh dash pwsh powershell powershell.exe");
const MAX_NESTED_SHELLS: usize = 3;
/// No runner hides further back in a command, and the rest would only cost time.
const MAX_WORDS: usize = 40;
const MAX_STEPS: usize = 100;

#[derive(Debug)]
pub struct Step {
    pub words: Vec<String>,
    pub purpose: Purpose,
    /// The file that it writes its output to.
    pub target: Option<String>,
    joint: Joint,
}

impl Step {
    pub fn checks(&self) -> Checks {
        match self.purpose {
            Purpose::Check(checks) => checks,
            _ => Checks::NONE,
        }
    }

    pub fn is_git(&self, verb: &str) -> bool {
        self.words.iter().skip_while(|word| *word != "git").any(|word| word == verb)
    }

    pub fn files_made(&self) -> impl Iterator<Item = &String> {
        let named = match self.words[0].as_str() {
            "touch" | "mkdir" => &self.words[1..],
            "cp" | "mv" => &self.words[self.words.len() - 1..],
            _ => &[],
        };
        named.iter().chain(&self.target)
    }

    /// The checks whose result it may change.
    pub fn disturbs(&self) -> Checks {
        let has = |flags: &'static str| self.words.iter().any(|word| Words(flags).has(word));
        let is_prose = |path: &String| is_scratch(path) || path.ends_with(".md");
        let writes_code = self.target.as_ref().is_some_and(|path| !is_prose(path));
        match self.purpose {
            Purpose::Edit | Purpose::Check(Checks::INSTALL) => Checks::CODE,
            Purpose::View if writes_code && self.words[0] != "tee" => Checks::CODE,
            Purpose::Check(Checks::FORMAT) if !has("--check -l") => Checks::STYLE,
            Purpose::Check(_) if has("--fix --write") => Checks::STYLE,
            _ => Checks::NONE,
        }
    }
}

#[derive(Debug, Default)]
pub struct Script {
    pub steps: Vec<Step>,
    /// It gives an interpreter a program that writes files.
    pub writes_inline: bool,
    has_pipefail: bool,
}

impl Script {
    pub fn parse(line: &str) -> Script {
        lazy_pattern!(WRITING = r"write_text\(|\.write\(|writeFile|Bun\.write|Set-Content");
        let mut script = Script {
            writes_inline: WRITING.is_match(line),
            has_pipefail: line.contains("pipefail"),
            ..Script::default()
        };
        script.add(line, 0);
        script
    }

    fn add(&mut self, line: &str, depth: usize) {
        for Simple { mut words, target, joint } in shell::split(line).into_iter().take(MAX_STEPS) {
            let is_preamble = |word: &&String| KEYWORDS.has(word) || word.contains('=');
            words.drain(..words.iter().take_while(is_preamble).count());
            words.truncate(MAX_WORDS);
            if let Some(inner) = nested_line(&words).filter(|_| depth < MAX_NESTED_SHELLS) {
                self.add(inner, depth + 1);
                if let Some(last) = self.steps.last_mut() {
                    last.joint = joint;
                    last.target = target.or(last.target.take());
                }
            } else if let Some(program) = words.first() {
                let copy = words.last().filter(|_| program == "tee").cloned();
                let purpose = purpose(&words);
                self.steps.push(Step { words, purpose, target: target.or(copy), joint });
            }
        }
    }

    pub fn checks(&self) -> Checks {
        self.steps.iter().map(Step::checks).collect()
    }

    pub fn checked_steps(&self) -> usize {
        self.steps.iter().filter(|step| !step.checks().is_empty()).count()
    }

    /// Whether it runs one command for a check twice.
    pub fn retries(&self, check: Checks) -> bool {
        let steps: Vec<&Step> = self.steps.iter().filter(|it| it.checks().meets(check)).collect();
        steps.windows(2).any(|pair| pair[0].words == pair[1].words)
    }

    pub fn has(&self, purpose: Purpose) -> bool {
        self.steps.iter().any(|step| step.purpose == purpose)
    }

    /// Whether it runs nothing whose failure its output could report.
    pub fn only_views(&self) -> bool {
        self.steps.iter().all(|step| !matches!(step.purpose, Purpose::Check(_) | Purpose::Other))
    }

    /// Whether an exit code of 0 means that this step succeeded.
    pub fn success_covers(&self, step: usize) -> bool {
        let Some((last, before)) = self.steps[step..].split_last() else { return false };
        let is_piped = |step: &Step| step.joint == Joint::Pipe && !self.has_pipefail;
        let goes_on = |step: &Step| matches!(step.joint, Joint::And | Joint::Pipe);
        last.joint != Joint::Background
            && before.iter().all(goes_on)
            && !is_piped(&self.steps[step])
    }

    /// The other checks that must succeed for the first step of `check` to be run.
    pub fn required_for(&self, check: Checks) -> Checks {
        let step = self.steps.iter().position(|step| step.checks().meets(check)).unwrap_or(0);
        let (before, after) = self.steps.split_at(step);
        let required = before.iter().rev().take_while(|step| step.joint == Joint::And);
        required
            .map(Step::checks)
            .collect::<Checks>()
            .without(after.iter().map(Step::checks).collect())
    }

    /// The steps that another exit code may come from.
    pub fn failure_suspects(&self) -> impl Iterator<Item = &Step> {
        let is_silent = |step: &Step| Words("cd echo export tail head tee cat").has(&step.words[0]);
        let indices = (0..self.steps.len()).filter(|index| self.success_covers(*index));
        indices.map(|index| &self.steps[index]).filter(move |step| !is_silent(step))
    }

    /// Whether a filter may have taken out the lines that report a failure.
    pub fn is_filtered(&self) -> bool {
        let is_filter = |step: &Step| Words("grep egrep rg awk wc").has(&step.words[0]);
        self.steps.iter().any(|step| is_filter(step) || step.target.is_some())
    }
}

/// The command line in `bash -lc '…'`, which may follow a launcher.
fn nested_line(words: &[String]) -> Option<&str> {
    let is_flag = |word: &str| Words("-c -lc -ec -ic -Command").has(word);
    let mut triples = words.windows(3);
    let found = triples.find(|three| SHELLS.has(file_name(&three[0])) && is_flag(&three[1]))?;
    Some(&found[2])
}
