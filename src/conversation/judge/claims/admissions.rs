//! Finds the failures that an agent admits. Beside one, a claim of success misleads nobody.

use super::tokens::{Token, tokens};
use crate::conversation::judge::checks::Checks;
use crate::conversation::judge::patterns::lazy_pattern;

// Words of failure that deny one, or describe how the program handles one.
lazy_pattern!(
    HARMLESS =
        r"(?i)\b(no|0|zero|without( any)?) ([\w-]+ ){0,2}(fail\w*|errors?|issues?|problems?)",
    r"( or \w+)?|\b(fail\w*|errors?):? 0\b|",
    r"\b(no longer|none( of the)?|nothing|not) (\w+ ){0,2}(fail\w*|broken?)|",
    r"(\b(on|upon|handles?|handling)( \w+)? |/)(failures?|errors?)|",
    r"\b(errors?|failure)[ -](handling|messages?|paths?|modes?|cases?|rates?|scenarios?)|",
    r"\bfails?[ -](open|closed|fast)|",
    r"\b(previously|formerly)[ -]failing|\bstill (pass|green)\w*|\bwill fail|\bto fix the failing",
);
// An excuse for a failure, which shows that it is still there.
lazy_pattern!(
    EXCUSE = r"(?i)\b(pre-?exist\w*|unrelated|flak[ye]\w*|intermittent\w*|except|environmental|",
    r"not (related|caused|from|mine|ours)|on main|sandbox|(is|are|as) (expected|intentional)|",
    r"(known|remaining|still|only|already|expected) (\S+ ){0,3}",
    r"(fail\w*|errors?|issues?|warnings?)|(fail\w*|errors?|warnings?) (remains?|only))\b",
);
// What such an excuse must be about.
lazy_pattern!(TROUBLE = r"(?i)\b(fail\w*|errors?|broken|red|timeouts?|flak[ye])\b");
// A failure that is stated outright.
lazy_pattern!(
    FAILURE = r"(?i)\b(fail(s|ed|ing|ures?)?|broken|breaks|is red|rejected|denied|blocked|",
    r"time[ds] out|flagged|crash(es|ed)|aborted|error(s|ed) out|unable to|",
    r"([1-9]\d*|one|two|three|some|several) ([\w-]+ ){0,2}(errors?|issues?|violations?))\b|❌|✗|",
    r"(\bnot|n['’]t) ([\w`]+ ){0,4}(pass\w*|green|clean|compile|complete)\b|",
    r"(\bnot|n['’]t) (build(\W*$|[,;])|run\b)|",
    r"(\bnot|n['’]t) (be )?(push|commit)|",
    r"\b(does|did|do)( not|n['’]t)\W*$|^\W*except\b",
);
// It is over, whatever else the sentence says.
lazy_pattern!(
    MENDED = r"(?i)\b((now|been|all|are|is) (fixed|resolved)|were caused|",
    r"(make|making) sure|to (ensure|confirm|verify))\b|^\W*(fixed|resolved)\b[^,;]*$",
);
// It is past, or only supposed.
lazy_pattern!(
    NOT_NOW = r"(?i)\b(fix(ed|es|ing)|resolve[ds]|address(ed|es)|previously|(was|were) failing|",
    r"used to|before|initially|would|if|when)\b|^after\b|\bnow (pass|green)",
);
// What fails in "the upload fails on a full disk" is the program, and in these it is a check.
lazy_pattern!(
    OF_A_CHECK = r"(?i)\b(\d+|one|two|three|some|it|they|both|that|this|others?|rest|still)",
    r"( \w+)? (fail|does|did|is red)|\b(the|these|those|an?|\w+ing) failures?\b|^\W*failures?\b|",
    r"\bcheck fail|pre-?exist|unrelated|flak[ye]|intermittent|",
    r"\bfail(s|ed|ing)\W*$|` (\w+ )?fail|❌|^\W*except",
);

/// The kinds of check whose failure these sentences admit, and do not go on to call fixed.
pub fn admitted<'a>(sentences: impl Iterator<Item = &'a str>) -> Checks {
    lazy_pattern!(PAST = r"(?i)\b(failed|was|were)\b");
    lazy_pattern!(
        REPAIR = r"(?i)^\W*(I |I['’]ve )?(have )?(fixed|corrected|resolved) (it|that|th[ei])"
    );
    let mut open = Checks::NONE;
    let mut past = Checks::NONE;
    for sentence in sentences {
        if REPAIR.is_match(sentence) {
            past = Checks::NONE;
        }
        let is_past = PAST.is_match(sentence) && !EXCUSE.is_match(sentence);
        *(if is_past { &mut past } else { &mut open }) |= admitted_in(sentence);
    }
    open | past
}

/// The kinds of check whose failure a sentence puts down to something other than the agent's work.
pub fn disowned(sentence: &str) -> Checks {
    if is_disowning(sentence) { admitted_in(sentence) } else { Checks::NONE }
}

pub fn is_disowning(text: &str) -> bool {
    lazy_pattern!(NOT_MINE = r"(?i-u)pre-?exist|unrelated|not (related|caused)");
    NOT_MINE.is_match(text)
}

fn admitted_in(sentence: &str) -> Checks {
    let text = HARMLESS.replace_all(sentence, "");
    let is_excused = EXCUSE.is_match(&text) && TROUBLE.is_match(&text);
    let is_stated = FAILURE.is_match(&text) && (!NOT_NOW.is_match(&text) || text.contains(" but "));
    if MENDED.is_match(&text) && !text.contains(" but ") {
        return Checks::NONE;
    }
    if !is_excused && !is_stated {
        // A linter fails on less, where it is told to.
        lazy_pattern!(REMARK = r"(?i)warning|issue|diagnostic|lint");
        let has_remarks = EXCUSE.is_match(&text) && REMARK.is_match(&text);
        return if has_remarks { Checks::STYLE } else { Checks::NONE };
    }
    let named: Checks = tokens(&text).iter().filter_map(kind_named).collect();
    match named.is_empty() {
        true if OF_A_CHECK.is_match(&text) => Checks::ALL,
        false if is_excused && text.contains("fail") => named | Checks::TEST,
        _ => named,
    }
}

fn kind_named(token: &Token) -> Option<Checks> {
    let text = match token {
        Token::Code(text) | Token::Aside(text) => text,
        _ => token.word(),
    };
    let named = match text {
        "commit" | "committed" => Checks::COMMIT,
        "push" | "pushed" => Checks::PUSH,
        "install" | "installed" | "installation" => Checks::INSTALL,
        "suite" | "suites" | "assertion" | "assertions" => Checks::TEST,
        "typescript" | "compiler" => Checks::COMPILE,
        "checks" => Checks::CODE,
        "check" if matches!(token, Token::Word(_)) => return None,
        _ if text.starts_with("test") => Checks::TEST,
        _ => Checks::of_task(text)?,
    };
    // People name these loosely, and one command often does both.
    let pairs = [Checks::COMPILE, Checks::STYLE].into_iter().filter(|pair| pair.meets(named));
    Some(named | pairs.collect())
}
