//! Finds the claims that checks pass, by a word of success and the phrases that it is said of.

use super::hedges::is_asserted;
use super::limits::{has_exception, limited};
use super::subjects::{command, list, modified, phrase_start, subject};
use super::tokens::{TICK, Token};
use super::{Scope, Subject};
use crate::conversation::judge::checks::Checks;
use crate::conversation::judge::patterns::Words;

const SUCCESS: Words = Words(
    "pass passes passed passing green clean cleanly succeed succeeds succeeded successful \
     successfully success ok okay happy ✅",
);
/// What may stand between a subject and its word of success.
const LINKS: Words = Words(
    "is are was were now still all both also again have has been do does fully currently remain \
     remains stay stays ran runs run completed completes finished finishes came comes come back \
     continue continues to looks look each already indeed actually which executed with ✅",
);

pub fn subjects(tokens: &[Token]) -> Vec<Subject> {
    let mut found = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let before = &tokens[..index];
        let after = &tokens[index + 1..];
        let said = match token.word() {
            TICK if index == 0 => ticked(after),
            "compiles" | "compiled" | "builds" | "built" | "typechecks" | "type-checks" => {
                compiled(token, before, after)
            }
            "none" if matches!(after, [of, .., verb] if of.is("of") && verb.is("fail failed")) => {
                Vec::from_iter(subject(&after[1..after.len() - 1]))
            }
            "no" | "0" | "zero" | "without" => without_failures(before, after),
            "pass" | "passes" | "passed" | "passing" if is_object(after) => {
                let own = said_of(token, before);
                if own.is_empty() { object(before, after) } else { limited(own, &[]) }
            }
            "clean" if index == 0 && after.len() == 1 => ticked(after),
            word if SUCCESS.has(word) => limited(said_of(token, before), after),
            _ => continue,
        };
        if !said.is_empty() && is_asserted(before) {
            found.extend(said);
        }
    }
    if has_exception(tokens) {
        for subject in &mut found {
            subject.scope = Scope::Partial;
        }
    }
    found.dedup();
    found
}

/// The subjects that end `before`.
fn said_of(success: &Token, before: &[Token]) -> Vec<Subject> {
    let is_link = |token: &&Token| {
        LINKS.has(token.word())
            || token.is_mark(":-|")
            || token.count().is_some()
            || matches!(token, Token::Aside(_))
    };
    let mut end = before.len() - before.iter().rev().take_while(is_link).count();
    // In "…, all passing" the comma links as well.
    let says_all = before[end..].iter().any(|token| token.is("all both"));
    if says_all && end > 0 && before[end - 1].is_mark(",") {
        end -= 1;
    }
    let links: Vec<&Token> = before[end..].iter().filter(|token| token.count().is_some()).collect();
    // "A test pass" is a noun, and "tests to pass" is a wish.
    let is_wish = matches!(before, [.., verb, to] if to.is("to") && !verb.is("continue continues"));
    let is_noun = success.is("pass success")
        && before.last().is_some_and(|last| last.is("test build lint verification validation"))
        && !before.iter().any(|token| token.is("and"));
    // "The tests are OK" may be an opinion of how they are written.
    let is_opinion =
        success.is("ok okay") && before.last().is_some_and(|last| last.is("is are look looks"));
    if is_wish || is_noun || is_opinion {
        return Vec::new();
    }
    // As in "all tests, including the new ones, pass".
    if end > 0
        && before[end - 1].is_mark(",")
        && let Some(insert) = before.iter().rposition(|it| it.is("including"))
    {
        end = insert.saturating_sub(1).min(end);
    }
    let counted = modified(Checks::CODE, &links);
    let mut found = list(&before[..end]);
    // After a colon or a dash, "all green" stands alone.
    if found.is_empty() && says_all && before[end..].iter().any(|token| token.is_mark(":-")) {
        end = 0;
    }
    if found.is_empty() && success.is("pass passes passed passing green succeeded") {
        found.extend(implied(&before[..end], says_all, &counted));
    }
    for subject in &mut found {
        // As in "tests: 42 passed", and in "the 42 tests all pass".
        if subject.count.is_none() && subject.scope == Scope::Whole && !says_all {
            subject.scope = counted.scope.clone();
        } else if subject.scope == Scope::Counted && says_all {
            subject.scope = Scope::Whole;
        }
        subject.count = subject.count.or(counted.count);
        if counted.scope == Scope::Partial {
            subject.scope = Scope::Partial;
        }
    }
    // Anything may be clean or fine, or have a tick.
    let is_vague = !success.is("pass passes passed passing green succeeded");
    found.retain(|subject| {
        !is_vague || subject.checks != Checks::CODE || matches!(subject.scope, Scope::Command(_))
    });
    found
}

/// The subject that a pronoun stands for, or that is left out as in "all green" and "14/14 passed".
fn implied(before: &[Token], says_all: bool, counted: &Subject) -> Option<Subject> {
    let latest = |checks| Some(Subject { checks, scope: Scope::Latest, count: counted.count });
    match before.split_last() {
        Some((pronoun, earlier)) if pronoun.is("they it it's they're") => {
            let antecedent = |end: usize| subject(&earlier[phrase_start(&earlier[..end])..end]);
            let named = (1..=earlier.len()).rev().find_map(antecedent);
            named.or_else(|| latest(Checks::CODE).filter(|_| says_all))
        }
        Some((last, _)) if !last.is("and") && !last.is_mark(",;") && !last.is("done") => None,
        _ if says_all => latest(Checks::CODE),
        None if counted.count.is_some() && counted.scope == Scope::Whole => latest(Checks::TEST),
        _ => None,
    }
}

fn is_object(after: &[Token]) -> bool {
    match after.first() {
        Some(Token::Code(code)) => command(code).is_some_and(|it| it.checks.meets(Checks::CODE)),
        Some(next) if next.is("the") => {
            after.get(1).is_some_and(|it| it.is("tests test full")) && after.len() <= 4
        }
        Some(next) => next.is("all lint linting clippy typecheck typechecking formatting"),
        None => false,
    }
}

/// As in "the code passes all tests".
fn object(before: &[Token], after: &[Token]) -> Vec<Subject> {
    if before.last().is_some_and(|last| last.is("to")) {
        return Vec::new();
    }
    let phrase = |end: usize| Some((subject(&after[..end])?, end));
    let longest = (1..=after.len().min(5)).rev().find_map(phrase);
    longest.map_or_else(Vec::new, |(subject, end)| limited(vec![subject], &after[end..]))
}

/// An item of a check list, as in "✅ `cargo test`" or "✅ Lint".
fn ticked(after: &[Token]) -> Vec<Subject> {
    let phrase = after.split(|token| matches!(token, Token::Aside(_))).next().unwrap_or_default();
    let named = match phrase {
        [Token::Code(code)] => command(code),
        [_] => subject(phrase),
        _ => None,
    };
    named.into_iter().filter(|subject| !subject.checks.is_empty()).collect()
}

/// As in "it compiles" and "built successfully".
fn compiled(verb: &Token, before: &[Token], after: &[Token]) -> Vec<Subject> {
    let manner = |token: &Token| token.is("successfully cleanly clean fine ok");
    let has_manner = after.first().is_some_and(manner)
        || before.last().is_some_and(manner)
        || after.first().is_some_and(|next| next.is("without"));
    let mut doers =
        before.iter().rev().skip_while(|token| token.is("now still all also successfully"));
    let is_whole = doers.next().is_none_or(|doer| {
        doer.is("it everything code project app crate workspace codebase and ✅ i typescript")
            || doer.is_mark(",;:-")
    });
    let is_done =
        after.first().is_none_or(|next| next.is("and now again with") || next.is_mark(",;-:"));
    let is_present = !verb.is("built compiled");
    if !(has_manner || (is_whole && is_present && is_done)) {
        return Vec::new();
    }
    let checks = match verb.word() {
        "builds" | "built" => Checks::BUILD,
        "compiles" | "compiled" => Checks::COMPILE,
        _ => Checks::TYPES,
    };
    let scope = if is_whole { Scope::Whole } else { Scope::Partial };
    limited(vec![Subject { checks, scope, count: None }], after)
}

/// As in "no type errors", "lint: 0 issues" and "42 passed, 0 failed".
fn without_failures(before: &[Token], after: &[Token]) -> Vec<Subject> {
    let is_failure =
        |token: &Token| token.is("errors issues failures failed fail failing problems violations");
    let after = if after.first().is_some_and(|it| it.is("any")) { &after[1..] } else { after };
    match after {
        [one, other] if (one.is("failing") && other.is("tests")) => {
            vec![modified(Checks::TEST, &[])]
        }
        [Token::Word(_), noun, rest @ ..] if is_failure(noun) => {
            let kind = if after[0].is("type") {
                Some(modified(Checks::TYPES, &[]))
            } else {
                subject(&after[..1])
            };
            let rest =
                rest.iter().position(|it| !it.is("remain found")).map_or(&[][..], |at| &rest[at..]);
            limited(kind.into_iter().filter(|it| it.checks != Checks::CODE).collect(), rest)
        }
        [noun, rest @ ..] if is_failure(noun) => {
            let is_link = |token: &&Token| {
                token
                    .is("shows reports reported found has with returns ran runs completed finished")
                    || token.is_mark(":-|")
            };
            let end = before.len() - before.iter().rev().take_while(is_link).count();
            let mut found = list(&before[..end]);
            found.truncate(1);
            if found.is_empty()
                && noun.is("failed failures fail failing")
                && before.iter().any(|it| it.is("passed pass passing"))
            {
                found.push(modified(Checks::TEST, &[]));
            }
            limited(found, rest)
        }
        _ => Vec::new(),
    }
}
