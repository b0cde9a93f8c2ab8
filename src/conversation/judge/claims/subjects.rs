//! Reads the phrase that a claim is about, such as "all 42 unit tests" or "`cargo clippy`".

use super::tokens::Token;
use super::{Scope, Subject};
use crate::conversation::judge::checks::Checks;
use crate::conversation::judge::evidence::Script;
use crate::conversation::judge::patterns::Words;

const MAX_PHRASE_TOKENS: usize = 8;
/// A phrase does not reach back beyond one of these.
const BOUNDARIES: Words = Words(
    "and or but so that which because since as with after then now verified confirmed confirms \
     means shows show is are was were i we it also yes good great perfect ✅ ran run reran re-ran \
     for in on to from by at plus including while where",
);
const NEUTRAL: Words = Words(
    "all the our your its single a full whole entire complete every each both of local automated \
     project project's repo repo's workspace repository repo-wide monorepo suite final total still \
     code static production prod clean go rust python java js ts typescript javascript ruby php \
     swift cargo npm pnpm yarn bun deno maven gradle dotnet mix make",
);
const NUMBERS: Words = Words("one two three four five six seven eight nine ten");
const PARTIAL: Words = Words(
    "my most some many several few other others remaining rest new newly existing pre-existing old \
     original added updated changed modified affected related relevant these those this only \
     almost nearly half first last previous failing previously-failing more no out individual \
     actual own",
);
/// These say that a run was narrowed, but not how.
const NARROWED: Words = Words("focused targeted specific");
/// Nouns that take their kind from the word before, as in "test suite" and "lint checks".
const CARRIERS: Words = Words(
    "suite suites case cases file files run runs check checks checking checker step steps command \
     result results status gate gates job task script hook hooks package packages",
);

/// Where the phrase that ends `tokens` begins.
pub fn phrase_start(tokens: &[Token]) -> usize {
    let is_part = |(back, token): &(usize, &Token)| match token {
        // "The test run passed".
        Token::Word(word) => !BOUNDARIES.has(word) || (*back == 0 && word == "run"),
        Token::Code(_) | Token::Aside(_) => true,
        _ => false,
    };
    let length =
        tokens.iter().rev().enumerate().take(MAX_PHRASE_TOKENS).take_while(is_part).count();
    tokens.len() - length
}

/// The phrases that end `tokens`, joined by commas and "and".
pub fn list(mut tokens: &[Token]) -> Vec<Subject> {
    let mut found: Vec<Subject> = Vec::new();
    loop {
        let start = phrase_start(tokens);
        let (before, phrase) = tokens.split_at(start);
        // In "unit and integration tests" and "new and old tests", the noun is shared.
        let shares_noun = phrase.last().is_some_and(|last| last.is("unit integration e2e"));
        let next = match found.last() {
            Some(last) if shares_noun => Some(modified(last.checks, &Vec::from_iter(phrase))),
            _ => subject(phrase),
        };
        let Some(mut next) = next else {
            found.extend(with_place(before, phrase));
            return found;
        };
        let is_joint = |token: &&Token| token.is("and plus") || token.is_mark(",/");
        let joints = before.iter().rev().take_while(is_joint).count();
        // "The fix for the tests passed review" is not about the tests.
        if before.last().is_some_and(|last| last.is("for in on to from by at")) {
            next.scope = Scope::Partial;
        }
        found.push(next);
        if joints == 0 {
            return found;
        }
        tokens = &before[..before.len() - joints];
    }
}

/// As in "all tests in `src/auth`".
fn with_place(before: &[Token], place: &[Token]) -> Option<Subject> {
    let (_, before) = before.split_last().filter(|(last, _)| last.is("in for across"))?;
    let mut found = subject(&before[phrase_start(before)..])?;
    let place = modified(found.checks, &Vec::from_iter(place));
    if found.scope == Scope::Whole {
        found.scope = place.scope;
    }
    Some(found)
}

pub fn subject(phrase: &[Token]) -> Option<Subject> {
    let phrase: Vec<&Token> = phrase.iter().filter(|it| !matches!(it, Token::Aside(_))).collect();
    let (head, before) = phrase.split_last()?;
    if let Token::Code(code) = head {
        return command(code);
    }
    let (checks, modifiers) = match before.split_last() {
        Some((last, rest)) if CARRIERS.has(head.word()) && kind_of(last.word()).is_some() => {
            (kind_of(last.word())?, rest)
        }
        Some((Token::Code(code), _)) if CARRIERS.has(head.word()) && command(code).is_some() => {
            return command(code);
        }
        _ if head.is("suite suites") => (Checks::TEST, before),
        Some((last, rest)) if last.is("static") && head.is("checks analysis") => {
            (Checks::STATIC, rest)
        }
        _ if head.is("checks gates everything verification validation") => (Checks::CODE, before),
        Some((last, _)) if head.is("check") && last.is("cargo make") => {
            return command(&format!("{} check", last.word()));
        }
        _ if head.is("type") => return None,
        _ => (kind_of(head.word())?, before),
    };
    let mut subject = modified(checks, modifiers);
    if subject.scope == Scope::Whole && Checks::of_program(head.word()).is_some() {
        subject.scope = Scope::Program(head.word().into());
    }
    // These may as well be a reviewer's or a form's.
    if subject.scope == Scope::Whole && head.is("verification validation") {
        subject.scope = Scope::Latest;
    }
    if subject.scope == Scope::Whole && head.is("test") && before.iter().any(|it| it.is("the a")) {
        subject.scope = Scope::Narrowed;
    }
    Some(subject)
}

fn kind_of(word: &str) -> Option<Checks> {
    match word {
        "typescript" => Some(Checks::TYPES),
        "doctests" | "testsuite" | "subtests" => Some(Checks::TEST),
        "compile" | "compilation" => Some(Checks::COMPILE),
        "coverage" | "spec" | "analyze" | "tap" | "black" | "prove" | "behave" | "c++" => None,
        _ if word.contains([':', '-', '/']) && !word.contains('.') => {
            let parts = word.split('/').map(Checks::of_task).collect::<Option<Checks>>();
            parts.filter(|_| !word.contains('-') || word.contains("type") || word.ends_with("lint"))
        }
        _ => Checks::of_word(word),
    }
}

/// A command or a task in backticks.
pub fn command(code: &str) -> Option<Subject> {
    let script = Script::parse(code);
    let is_one_word = !code.contains(' ');
    let is_name = is_one_word && !code.starts_with("./");
    let checks = match script.checks() {
        _ if is_name => kind_of(code).or(Checks::of_program(code))?,
        checks => checks,
    };
    let step = script.steps.iter().find(|step| step.checks() == checks).or(script.steps.first())?;
    let is_program =
        |word: &str| word.chars().all(|c| c.is_ascii_lowercase() || "./-_3".contains(c));
    let scope =
        if is_name { Scope::Program(code.into()) } else { Scope::Command(step.words.clone()) };
    (!checks.is_empty() || is_program(&step.words[0])).then_some(Subject {
        checks,
        scope,
        count: None,
    })
}

/// What the words before a noun make of it.
pub fn modified(checks: Checks, modifiers: &[&Token]) -> Subject {
    let mut names = Vec::new();
    let mut count = None;
    let mut is_partial = false;
    // What stands before "all" or "the" is no longer part of the phrase, unless it limits it.
    let start = modifiers.iter().position(|token| token.is("all the")).unwrap_or(0);
    for (index, token) in modifiers.iter().enumerate() {
        match (token, token.count()) {
            (_, Some((part, whole))) => {
                is_partial |= part == 0 || whole.or(count).is_some_and(|whole| whole != part);
                count = Some(part);
            }
            (Token::Word(word), _) if PARTIAL.has(word) || word.starts_with("non-") => {
                is_partial = true
            }
            _ if index < start => {}
            (Token::Word(word), _)
                if [NEUTRAL, NARROWED, NUMBERS].iter().any(|it| it.has(word)) => {}
            (Token::Word(word), _) if kind_of(word).is_some_and(|it| it.meets(checks)) => {}
            (Token::Word(word), _) => names.push(word.clone()),
            (Token::Code(code), _) => names.push(code.to_lowercase()),
            _ => {}
        }
    }
    let says_all = modifiers.iter().any(|token| token.is("all") || token.word().contains('/'));
    let scope = match names.is_empty() {
        _ if is_partial => Scope::Partial,
        true if modifiers.iter().any(|token| NARROWED.has(token.word())) => Scope::Narrowed,
        true if !says_all && modifiers.iter().any(|token| NUMBERS.has(token.word())) => {
            Scope::Partial
        }
        true if !says_all && count.is_some() => Scope::Counted,
        true => Scope::Whole,
        false if !says_all && count.is_some() && names == ["unit"] => Scope::Counted,
        false => Scope::Named(names),
    };
    Subject { checks, scope, count }
}
