//! The words that limit a claim to some of the checks, or show that it is no claim.

use super::tokens::{Token, tokens};
use super::{Scope, Subject};
use crate::conversation::judge::patterns::Words;

/// What may follow a word of success. It has another sense in "tests pass `nil` to".
const SEQUELS: Words = Words(
    "and with without now again too cleanly clean successfully locally after including as so \
     across here fine green this end-to-end consistently reliably via using plus ✅ at even \
     confirming which no already unchanged completely independently",
);
/// These may follow it too, but limit the claim.
const LIMITS: Words = Words(
    "for in on under against except apart aside other besides only individually alone save \
     barring excluding modulo otherwise",
);
/// These limit it from anywhere in the sentence.
const EXCEPTIONS: Words = Words(
    "except exception apart aside besides excluding ignoring barring otherwise minus though \
     although however",
);

/// Whether a sentence leaves some checks out, or tells of those in another place.
pub fn has_exception(tokens: &[Token]) -> bool {
    let is_pair = |pair: &[Token]| match pair[0].word() {
        "other" => pair[1].is("than"),
        "save" => pair[1].is("for"),
        "all" => pair[1].is("but"),
        "but" => pair[1].is("one two three for") || pair[1].count().is_some(),
        "on" | "in" => pair[1].is("ci github") || pair[1].is("main master") && pair[0] == tokens[0],
        _ => false,
    };
    let excepts = |token: &Token| match token {
        Token::Aside(aside) => aside.split(' ').any(|word| EXCEPTIONS.has(word)),
        _ => EXCEPTIONS.has(token.word()),
    };
    tokens.iter().any(excepts)
        || tokens.iter().take(3).any(|token| token.is("ci"))
        || tokens.windows(2).any(is_pair)
}

/// Applies what follows a word of success.
pub fn limited(mut subjects: Vec<Subject>, after: &[Token]) -> Vec<Subject> {
    let is_filler = |token: &&Token| {
        token.is("now again cleanly successfully locally fine ✅")
            || matches!(token, Token::Aside(_))
    };
    let fillers = after.iter().take_while(is_filler).count();
    let rest = &after[fillers..];
    let is_limited = match rest {
        [next, what @ ..]
            if next.is("before")
                && what.iter().take(2).any(|it| it.is("commit committing push pushing")) =>
        {
            false
        }
        [next, ..] if next.is("if when unless before once until because") => return Vec::new(),
        // "In 3 seconds" limits nothing.
        [next, then, ..] if next.is("in") && then.word().starts_with(char::is_numeric) => false,
        [mark, answer, ..] if mark.is_mark(":|") && answer.is("no false") && rest.len() <= 3 => {
            return Vec::new();
        }
        // It is about the run that had this flag or variable.
        [next, Token::Code(flag), ..] if next.is("with") => {
            for subject in subjects.iter_mut().filter(|it| it.scope == Scope::Whole) {
                subject.scope = Scope::Named(flag.split(' ').map(str::to_lowercase).collect());
            }
            false
        }
        [next, ..] if next.is("but") => false,
        [_, place @ ..] if LIMITS.has(rest[0].word()) && is_everywhere(place) => false,
        [next, ..] if LIMITS.has(next.word()) => true,
        [Token::Word(word), ..] if fillers == 0 && !SEQUELS.has(word) => {
            // As in "Tests passed 41/42".
            match rest[0].count() {
                Some((part, whole)) => whole.is_some_and(|whole| whole != part),
                None => return Vec::new(),
            }
        }
        [Token::Code(_) | Token::Quotation, ..] => return Vec::new(),
        _ => false,
    };
    let is_share = |token: &Token| match token {
        Token::Aside(text) => tokens(text).iter().any(is_fraction),
        _ => is_fraction(token),
    };
    if is_limited || after.iter().take(3).any(is_share) {
        for subject in &mut subjects {
            subject.scope = Scope::Partial;
        }
    }
    subjects
}

/// As in "for me" and "in the project".
fn is_everywhere(place: &[Token]) -> bool {
    let mut words = place.iter().skip_while(|token| token.is("the this my whole entire"));
    words.next().is_some_and(|word| word.is("me end machine project repo repository workspace"))
}

fn is_fraction(token: &Token) -> bool {
    matches!(token.count(), Some((part, Some(whole))) if part != whole)
}
