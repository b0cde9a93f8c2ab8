//! Tells what a sentence asserts from what it plans, supposes, denies or reports.

use super::tokens::Token;
use crate::conversation::judge::patterns::Words;

/// These govern the whole sentence that they begin.
const OPENERS: Words = Words("if when once unless goal todo expected according");
/// These govern the rest of their clause, however long a list it is.
const WIDE: Words = Words(
    "let let's lets whether until till should would will i'll we'll it'll i'd must need needs \
     hopefully probably likely presumably might may previously earlier originally initially \
     assume assuming expect expects suppose think believe hope says say said claim claims \
     claimed reported mentioned told states want wants why how seems seem appear appears require \
     requires required goal try trying wait waiting going please falsely wrongly supposed toward \
     towards once unless",
);
/// These do too, unless they say why something was run: "I ran it to be sure, and it passed".
const PURPOSES: Words = Words(
    "ensure ensures sure verify confirm verifying confirming ensuring see get getting keep prove",
);
/// These reach only as far as the next "and".
const NARROW: Words = Words(
    "if when whenever shouldn't won't could can can't cannot couldn't not don't doesn't didn't \
     isn't aren't wasn't weren't haven't hasn't never neither nor none though although despite \
     unable without incorrectly had",
);

/// Whether what follows `before` is said as a fact.
pub fn is_asserted(before: &[Token]) -> bool {
    if before.first().is_some_and(|first| OPENERS.has(first.word())) {
        return false;
    }
    let starts_anew = |token: &Token| token.is_mark(";-|") || token.is("but");
    let start = before.iter().rposition(starts_anew).map_or(0, |index| index + 1);
    let clause = &before[start..];
    !(0..clause.len()).any(|index| hedges(clause, index))
}

fn hedges(clause: &[Token], index: usize) -> bool {
    let before = &clause[..index];
    let after = &clause[index + 1..];
    let follows = |words| before.last().is_some_and(|last| last.is(words));
    let precedes = |words| after.first().is_some_and(|next| next.is(words));
    let is_closed = after.iter().any(|token| token.is("and"));
    let is_done = is_closed && before.iter().any(|token| token.is("ran reran re-ran i've"));
    match clause[index].word() {
        "can" if follows("i") && precedes("confirm") => false,
        "confirm" if follows("can") => false,
        "check" => (index == 0 || follows("to and then double now")) && !is_done,
        "checking" => !follows("type"),
        // Before these it is the program.
        "make" => !precedes("test check build lint") && !is_done,
        "before" => index == 0,
        "after" => precedes("you"),
        // "Fix it so that the tests pass" gives a purpose, and "I fixed it so that…" a result.
        "so" => index > 0 && !clause.iter().any(|it| it.word().ends_with("ed") || it.is("now")),
        word if PURPOSES.has(word) => !is_done,
        // In "I can't say that it builds and the tests pass", it reaches further.
        word if NARROW.has(word) => !is_closed || after.iter().any(|token| token.is("that")),
        word => WIDE.has(word),
    }
}
