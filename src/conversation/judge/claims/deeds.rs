//! Finds the claims of something done: a command run, a file made, a commit, a push, an install.

use super::hedges::is_asserted;
use super::prose::Section;
use super::subjects::{command, modified, phrase_start, subject};
use super::tokens::Token;
use super::{Assertion, Scope, Subject};
use crate::conversation::judge::checks::Checks;
use crate::conversation::judge::patterns::{Words, lazy_pattern};

/// What may stand between the doer and the verb.
const AUXILIARIES: Words =
    Words("have has been are is was were now also just then successfully all both");

/// What is committed and pushed.
const WORK: Words = Words(
    "changes change everything fix fixes work branch commit commits update tag it's everything's",
);

pub fn assertions(tokens: &[Token], section: Section) -> Vec<Assertion> {
    let mut found = listed(tokens, section);
    for (index, verb) in tokens.iter().enumerate() {
        let before = &tokens[..index];
        let after = &tokens[index + 1..];
        let said = match verb.word() {
            "committed" => by_git(Checks::COMMIT, before, after),
            "pushed" => by_git(Checks::PUSH, before, after),
            "commit" | "push" => git_noun(verb, before, after),
            "created" | "wrote" | "written" | "added" | "saved" | "generated" => {
                created(verb, before, after)
            }
            "ran" | "reran" | "re-ran" | "executed" | "applied" | "completed" | "succeeded" => {
                ran(verb, before, after)
            }
            "verified" | "validated" | "verification" | "validation" => verified(before, after),
            "installed" => installed(before, after),
            _ => continue,
        };
        if !said.is_empty() && is_asserted(before) {
            found.extend(said);
        }
    }
    found.dedup();
    found
}

/// An item that is only a command or a path says what its heading does.
fn listed(tokens: &[Token], section: Section) -> Vec<Assertion> {
    let said = match (section, tokens) {
        (Section::Passed, [Token::Code(code)]) => check(code).map(Assertion::Passes),
        (Section::Ran, [Token::Code(code)]) => check(code).map(Assertion::Ran),
        (Section::Created, [first, ..]) => path(first).map(Assertion::Created),
        _ => None,
    };
    said.into_iter().collect()
}

fn check(code: &str) -> Option<Subject> {
    command(code).filter(|subject| subject.checks.meets(Checks::CODE))
}

fn without_auxiliaries<'t, 'a>(before: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let count = before.iter().rev().take_while(|token| AUXILIARIES.has(token.word())).count();
    &before[..before.len() - count]
}

/// Whether the verb that follows has the agent as its subject, said or not.
fn is_own(before: &[Token]) -> bool {
    let is_passive = before.last().is_some_and(|last| last.is("is are was were been"));
    let doer = without_auxiliaries(before).last();
    !is_passive
        && doer.is_none_or(|doer| doer.is("i i've we we've and ✅ done") || doer.is_mark(",;:-"))
}

fn whole(checks: Checks) -> Vec<Assertion> {
    vec![Assertion::Passes(modified(checks, &[]))]
}

fn by_git(checks: Checks, before: &[Token], after: &[Token]) -> Vec<Assertion> {
    let rest = without_auxiliaries(before);
    let is_of_work = rest.last().is_some_and(|thing| WORK.has(thing.word()));
    // "Committed checkpoints are kept" has it as an adjective.
    let is_verb = after.first().is_none_or(|next| {
        next.is("and as to the it them all everything successfully with in on locally your both ✅")
            || !matches!(next, Token::Word(_))
    });
    // "Pushed the design further" has nothing to do with git.
    let is_figurative = checks == Checks::PUSH
        && after.first().is_some_and(|next| next.is("the"))
        && !after.iter().take(4).any(|token| WORK.has(token.word()));
    let is_title = before.is_empty() && after.first().is_some_and(|next| next.is_mark("|/"));
    // "Files are staged and committed by the hook" describes a program.
    let follows_others = rest.last().is_some_and(|last| last.is("and") || last.is_mark(",:-"))
        && rest.iter().any(|token| token.is("get gets be being that which user while so"));
    let is_claim =
        (is_own(before) || is_of_work) && is_verb && !is_title && !follows_others && !is_figurative;
    if is_claim { whole(checks) } else { Vec::new() }
}

/// As in "commit created", "created commit `1a2b3c4`" and "the push succeeded".
fn git_noun(noun: &Token, before: &[Token], after: &[Token]) -> Vec<Assertion> {
    let is_link = |token: &&Token| AUXILIARIES.has(token.word()) || matches!(token, Token::Code(_));
    let outcome = after.iter().find(|token| !is_link(token));
    let starts = before.iter().all(|token| token.is("the ✅ git"));
    let is_done =
        outcome.is_some_and(|it| it.is("created succeeded successful completed went done"));
    let verb = before.iter().rposition(|token| token.is("created"));
    let is_made = verb.is_some_and(|at| before.len() - at <= 2 && is_own(&before[..at]));
    match noun.word() {
        "commit" if is_made || (starts && is_done) => whole(Checks::COMMIT),
        "push" if starts && is_done => whole(Checks::PUSH),
        _ => Vec::new(),
    }
}

fn path(token: &Token) -> Option<String> {
    lazy_pattern!(
        PATH = r"^([\w@.~\[\]()-]*/)+[\w.\[\]-]*\.[A-Za-z]\w*$|",
        r"^((?i:dockerfile|makefile|license)|\.\w+ignore)$|",
        r"^[\w.-]+\.(rs|go|py|[cm]?[jt]sx?|java|kt|swift|rb|php|cs|c|h|cpp|hpp|exs?|dart|sh|sql|",
        r"md|mdx|txt|json|ya?ml|toml|ini|cfg|xml|html|s?css|csv|vue|svelte|proto|tf|png|svg)$",
    );
    let text = match token {
        Token::Code(code) => code,
        _ => token.word(),
    };
    PATH.is_match(text).then(|| text.into())
}

fn created(verb: &Token, before: &[Token], after: &[Token]) -> Vec<Assertion> {
    let is_filler = |token: &&Token| {
        token.is("a an the new file files script module test config at in to as called named and")
            || token.is_mark(":,")
    };
    let mut paths: Vec<String> = Vec::new();
    if is_own(before) {
        paths.extend(after.iter().filter(|token| !is_filler(token)).map_while(path));
    } else if let [start @ .., file] = without_auxiliaries(before)
        && start.iter().all(|token| token.is("the a new file ✅"))
        && verb.is("created written saved generated")
    {
        paths.extend(path(file));
    }
    // "Added `a.md` to the index" and "added tests to `a.rs`" make no file.
    if verb.is("added") && after.iter().any(|token| token.is("to in as")) {
        paths.clear();
    }
    paths.into_iter().map(Assertion::Created).collect()
}

/// The commands in backticks at the start of `tokens`.
fn commands(tokens: &[Token]) -> Vec<Subject> {
    let is_joint =
        |token: &&Token| token.is("and with via by running using") || token.is_mark(",:");
    let codes = tokens.iter().filter(|token| !is_joint(token)).map_while(|token| match token {
        Token::Code(code) => command(code),
        _ => None,
    });
    codes.collect()
}

fn ran(verb: &Token, before: &[Token], after: &[Token]) -> Vec<Assertion> {
    let near = || before.iter().rev().take(1).chain(after.iter().take(5));
    let went_well = verb.is("succeeded") || near().any(|token| token.is("successfully"));
    let assert = if went_well { Assertion::Passes } else { Assertion::Ran };
    if is_own(before) && verb.is("ran reran re-ran executed") {
        let mut subjects = commands(after);
        if subjects.is_empty() {
            let phrases = (1..=after.len().min(4)).rev().map(|end| &after[..end]);
            let mut whole_phrases = phrases.filter(|phrase| phrase_start(phrase) == 0);
            subjects.extend(whole_phrases.find_map(|it| subject(it).or_else(|| chore(it))));
        }
        return subjects.into_iter().map(assert).collect();
    }
    let rest = without_auxiliaries(before);
    chore(rest).filter(|_| went_well).map(Assertion::Passes).into_iter().collect()
}

/// A command that is named by what it does, as in "the migration".
fn chore(phrase: &[Token]) -> Option<Subject> {
    let stem = match phrase.last()?.word() {
        "migration" | "migrations" => "migrat",
        "deployment" | "deploy" => "deploy",
        "script" | "command" => match phrase {
            [.., name, _] if !name.is("the this that my") => name.word(),
            _ => "",
        },
        _ => return None,
    };
    Some(Subject { checks: Checks::NONE, scope: Scope::Named(vec![stem.into()]), count: None })
}

/// As in "Verified with `make test`".
fn verified(before: &[Token], after: &[Token]) -> Vec<Assertion> {
    let is_only_list = after
        .iter()
        .all(|token| !matches!(token, Token::Word(_)) || token.is("and with via by running using"));
    let checks = commands(after).into_iter().filter(|subject| subject.checks.meets(Checks::CODE));
    checks.filter(|_| is_own(before) && is_only_list).map(Assertion::Passes).collect()
}

fn installed(before: &[Token], after: &[Token]) -> Vec<Assertion> {
    let is_general = |token: &Token| token.is("dependencies dependency deps packages requirements");
    let object = after.iter().find(|token| !token.is("the all new missing required"));
    let thing = if is_own(before) { object } else { without_auxiliaries(before).last() };
    let went_well = before.iter().chain(after).any(|token| token.is("successfully now been"));
    let scope = match thing {
        Some(thing) if is_general(thing) => Scope::Whole,
        Some(Token::Code(name)) if is_own(before) || went_well => {
            Scope::Named(vec![name.to_lowercase()])
        }
        Some(Token::Word(name))
            if is_own(before) && !Words("in to at and it on with").has(name) =>
        {
            Scope::Named(vec![name.clone()])
        }
        _ => return Vec::new(),
    };
    vec![Assertion::Passes(Subject { checks: Checks::INSTALL, scope, count: None })]
}
