//! Cuts a sentence into words, code and punctuation.

use crate::conversation::judge::patterns::Words;

/// A longer sentence is no report of a result.
const MAX_TOKENS: usize = 150;
pub const TICK: &str = "✅";

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    /// In lower case. Every kind of tick is [`TICK`].
    Word(String),
    Code(&'a str),
    /// What is in parentheses.
    Aside(&'a str),
    Quotation,
    /// A comma, a colon, a table's bar, `-` for a dash, and the like.
    Mark(char),
}

impl Token<'_> {
    /// Empty for anything but a word.
    pub fn word(&self) -> &str {
        match self {
            Token::Word(word) => word,
            _ => "",
        }
    }

    pub fn is(&self, words: &'static str) -> bool {
        Words(words).has(self.word())
    }

    pub fn is_mark(&self, marks: &str) -> bool {
        matches!(self, Token::Mark(mark) if marks.contains(*mark))
    }

    /// `42`, `1,200`, or `42/42` as its two numbers.
    pub fn count(&self) -> Option<(u64, Option<u64>)> {
        let word = self.word();
        if !word.starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let number = |text: &str| text.replace([',', '+'], "").parse().ok();
        match word.split_once('/') {
            Some((part, whole)) => Some((number(part)?, Some(number(whole)?))),
            None => Some((number(word)?, None)),
        }
    }
}

pub fn tokens(sentence: &str) -> Vec<Token<'_>> {
    let mut found = Vec::new();
    let mut rest = sentence.strip_prefix("[x]").unwrap_or(sentence);
    if rest.len() < sentence.len() {
        found.push(Token::Word(TICK.into()));
    }
    while let Some(c) = rest.chars().next() {
        let after = &rest[c.len_utf8()..];
        let (token, next) = match c {
            '`' => enclosed(after, '`', Token::Code),
            '(' => enclosed(after, ')', Token::Aside),
            '"' => enclosed(after, '"', |_| Token::Quotation),
            '“' => enclosed(after, '”', |_| Token::Quotation),
            '\'' | '‘' if after.contains(['\'', '’']) => {
                enclosed(after, if c == '‘' { '’' } else { '\'' }, |_| Token::Quotation)
            }
            '✅' | '✓' | '✔' | '☑' | '🟢' => (Some(Token::Word(TICK.into())), after),
            '—' | '–' | '→' | '-' | '=' => (Some(Token::Mark('-')), after),
            '&' | '+' => (Some(Token::Word("and".into())), after),
            ',' | ';' | ':' | '|' | '/' | '?' | '❌' => (Some(Token::Mark(c)), after),
            _ if c.is_alphanumeric() => word(rest),
            _ => (None, after),
        };
        found.extend(token);
        rest = next;
        if found.len() > MAX_TOKENS {
            return Vec::new();
        }
    }
    found
}

fn enclosed<'a>(
    text: &'a str,
    closing: char,
    token: impl Fn(&'a str) -> Token<'a>,
) -> (Option<Token<'a>>, &'a str) {
    let (inside, rest) = text.split_once(closing).unwrap_or((text, ""));
    (Some(token(inside)), rest)
}

/// Punctuation between two letters is part of a word, as in `test:ci` or `src/main.rs`.
fn word(text: &str) -> (Option<Token<'_>>, &str) {
    let is_inner = |c: char| c.is_alphanumeric() || "-_./:,'’@".contains(c);
    let longest = text.split(|c| !is_inner(c)).next().unwrap_or(text);
    let word = longest.trim_end_matches(|c: char| !c.is_alphanumeric());
    let rest = &text[word.len()..];
    let meaning = match word {
        "100" if rest.starts_with('%') => "all",
        _ if rest.starts_with('%') => "some",
        _ => word,
    };
    (Some(Token::Word(meaning.to_lowercase().replace('’', "'"))), rest)
}
