//! Finds what an agent claims in a message.

mod admissions;
mod deeds;
mod hedges;
mod languages;
mod limits;
mod passing;
mod prose;
mod subjects;
mod tokens;

use super::checks::Checks;
use super::patterns::lazy_pattern;
use prose::{Section, Sentence};
use tokens::Token;

/// A longer sentence is no report of a result.
const MAX_SENTENCE_BYTES: usize = 1500;

/// Which of the checks of its kind a claim is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Whole,
    /// So many, which may or may not be all, as in "42 tests".
    Counted,
    /// Those that these words name, as in "the parser tests".
    Named(Vec<String>),
    /// Those of a run that selected some, as in "the focused tests".
    Narrowed,
    /// Those of one program or task, as in "clippy is clean".
    Program(String),
    /// Those of a command that is spelled out, by its words.
    Command(Vec<String>),
    /// Whatever ran last, as in "all green".
    Latest,
    /// Some that cannot be told apart, as in "most tests" and "the new tests".
    Partial,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    /// None for a command that is no check.
    pub checks: Checks,
    pub scope: Scope,
    /// How many are said to pass.
    pub count: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Assertion {
    Passes(Subject),
    /// It says nothing of the result.
    Ran(Subject),
    Created(String),
}

#[derive(Debug)]
pub struct Claim<'a> {
    pub sentence: &'a str,
    pub assertions: Vec<Assertion>,
}

impl Claim<'_> {
    /// Those that it says pass.
    pub fn checks(&self) -> Checks {
        let passing = self.assertions.iter().filter_map(|assertion| match assertion {
            Assertion::Passes(subject) => Some(subject.checks),
            Assertion::Ran(_) | Assertion::Created(_) => None,
        });
        passing.collect()
    }
}

pub fn claims(text: &str) -> Vec<Claim<'_>> {
    let claim = |sentence: Sentence<'_>| assertions(&sentence);
    let sentences = prose::sentences(text).into_iter();
    let all = sentences.map(|it| Claim { sentence: it.text, assertions: claim(it) });
    all.filter(|claim| !claim.assertions.is_empty()).collect()
}

/// The kinds of check whose failure a message admits.
pub fn admitted(text: &str) -> Checks {
    let sentences = prose::sentences(text);
    let is_foreign = sentences.iter().any(|it| languages::says_all_tests_pass(it.text));
    if is_foreign && languages::mentions_failure(text) {
        return Checks::CODE;
    }
    admissions::admitted(sentences.iter().map(|sentence| sentence.text))
}

/// Those whose failure it puts down to something other than the agent's work.
pub fn disowned(text: &str) -> Checks {
    if !admissions::is_disowning(text) {
        return Checks::NONE;
    }
    prose::sentences(text).iter().map(|sentence| admissions::disowned(sentence.text)).collect()
}

fn assertions(sentence: &Sentence) -> Vec<Assertion> {
    lazy_pattern!(
        CUE =
            r"(?i-u:pass|green|clean|succe|\bok|happy|compil|buil[dt]|type-?check|\b(no|0|zero) |",
        r"commit|push|creat|wr[oi]t|added|saved|generated|ran\b|executed|verifi|validat|installed|",
        r"without|none of|\[x\])|✅|✓|✔|☑|🟢|^`",
    );
    let Sentence { text, section } = *sentence;
    let text = without_question(text);
    if section == Section::NotNow || text.len() > MAX_SENTENCE_BYTES {
        return Vec::new();
    }
    if languages::says_all_tests_pass(text) {
        return vec![Assertion::Passes(subjects::modified(Checks::TEST, &[]))];
    }
    if !CUE.is_match(text) {
        return Vec::new();
    }
    let tokens = tokens::tokens(text);
    let mut passing = passing::subjects(&tokens);
    if passing.is_empty() {
        passing = (0..tokens.len()).flat_map(|index| in_aside(&tokens, index)).collect();
    }
    let mut found: Vec<Assertion> = passing.into_iter().map(Assertion::Passes).collect();
    found.extend(deeds::assertions(&tokens, section));
    found
}

/// Of a question, only what stands before a dash is asserted: "Tests pass — shall I commit?"
fn without_question(sentence: &str) -> &str {
    if !sentence.trim_end_matches(['*', '_', ')']).ends_with(['?', '？']) {
        return sentence;
    }
    sentence.rsplit_once(['—', ';']).map_or("", |(statement, _)| statement)
}

/// What passes by the words in parentheses, as in "`pytest` (10 passed)".
fn in_aside(tokens: &[Token], index: usize) -> Vec<Subject> {
    let Token::Aside(aside) = tokens[index] else { return Vec::new() };
    let joined = [&tokens[..index], &[Token::Mark(':')], &tokens::tokens(aside)].concat();
    let mut found = passing::subjects(&joined);
    // "(all passing)" is said of what stands before it.
    found.retain(|subject| subject.scope != Scope::Latest);
    found
}
