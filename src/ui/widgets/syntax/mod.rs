//! Syntax colours: finds the comments, strings, numbers and keywords in lines of code. It needs no
//! whole file, and what it does not understand stays plain.

mod languages;

use std::ops::Range;

use ratatui::style::Style;

use crate::ui::theme::Theme;
use languages::{Enclosure, LANGUAGES, Language};

/// A longer line is generated, and nobody reads its colours.
const MAX_LINE_BYTES: usize = 4000;
/// As in `'\u{10ffff}'`.
const MAX_CHARACTER_BYTES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    Comment,
    String,
    Number,
    Keyword,
}

impl Token {
    /// None is the colour of added or removed lines.
    pub fn style(self, theme: &Theme) -> Style {
        match self {
            Token::Comment => theme.muted,
            Token::String => theme.blocked.not_bold(),
            Token::Number => theme.accent,
            Token::Keyword => theme.code,
        }
    }
}

/// Takes the lines of one text in order.
#[derive(Clone, Copy)]
pub struct Lexer {
    language: &'static Language,
    /// The comment or string that the last line left open.
    open: Option<&'static Enclosure>,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl Lexer {
    /// By a name as after a Markdown fence, or by a file's ending.
    pub fn for_language(name: &str) -> Option<Lexer> {
        let is_named = |language: &&Language| {
            language.names.split(' ').any(|other| other.eq_ignore_ascii_case(name))
        };
        Some(Lexer { language: LANGUAGES.iter().find(is_named)?, open: None })
    }

    pub fn for_path(path: &str) -> Option<Lexer> {
        Lexer::for_language(path.rsplit(['/', '.']).next()?)
    }

    /// The tokens of the next line, in order, each with its bytes.
    pub fn line(&mut self, text: &str) -> Vec<(Range<usize>, Token)> {
        let mut tokens = Vec::new();
        if text.len() > MAX_LINE_BYTES {
            return tokens;
        }
        let mut at = 0;
        while at < text.len() {
            let (length, token) = self.next(&text[..at], &text[at..]);
            tokens.extend(token.map(|token| (at..at + length, token)));
            at += length;
        }
        tokens
    }

    /// The length and kind of what `rest` begins with.
    fn next(&mut self, before: &str, rest: &str) -> (usize, Option<Token>) {
        if let Some(open) = self.open {
            return self.enclosed(open, rest, 0);
        }
        for enclosure in self.language.enclosures {
            if let Some(inside) = rest.strip_prefix(enclosure.start)
                && (enclosure.spans_lines || enclosure.end_in(inside).is_some())
            {
                return self.enclosed(enclosure, rest, enclosure.start.len());
            }
        }
        // A `#` within a word is no comment, as in `$#` or a link.
        let is_apart = !rest.starts_with('#') || !before.ends_with(|c: char| !c.is_whitespace());
        if is_apart && self.language.line_comments.iter().any(|start| rest.starts_with(start)) {
            return (rest.len(), Some(Token::Comment));
        }
        if let Some(length) = character_length(rest).filter(|_| self.language.has_characters) {
            return (length, Some(Token::String));
        }
        if rest.starts_with(|c: char| c.is_ascii_digit()) {
            return (number_length(rest), Some(Token::Number));
        }
        match rest.find(|c| !is_word(c)).unwrap_or(rest.len()) {
            0 => (rest.chars().next().map_or(1, char::len_utf8), None),
            length => {
                (length, self.language.has_keyword(&rest[..length]).then_some(Token::Keyword))
            }
        }
    }

    fn enclosed(
        &mut self,
        enclosure: &'static Enclosure,
        text: &str,
        start: usize,
    ) -> (usize, Option<Token>) {
        let end = enclosure.end_in(&text[start..]);
        self.open = end.is_none().then_some(enclosure);
        (end.map_or(text.len(), |end| start + end), Some(enclosure.token))
    }
}

impl Enclosure {
    /// The position after its end.
    fn end_in(&self, text: &str) -> Option<usize> {
        let mut characters = text.char_indices();
        while let Some((at, c)) = characters.next() {
            if text[at..].starts_with(self.end) {
                return Some(at + self.end.len());
            }
            if c == '\\' && self.has_escapes {
                characters.next();
            }
        }
        None
    }
}

impl Language {
    fn has_keyword(&self, word: &str) -> bool {
        let is_it = |keyword: &str| {
            keyword == word || (self.ignores_case && keyword.eq_ignore_ascii_case(word))
        };
        self.keywords.split(' ').any(is_it)
    }
}

/// Of `'x'` or `'\n'`, but not of a lifetime such as `'a`.
fn character_length(text: &str) -> Option<usize> {
    let inside = text.strip_prefix('\'')?;
    let first = inside.chars().next()?;
    let length = match first {
        '\\' => 2 + inside.get(2..)?.find('\'')?,
        _ => first.len_utf8(),
    };
    (inside[length..].starts_with('\'') && length < MAX_CHARACTER_BYTES).then_some(length + 2)
}

/// A dot belongs to it only before a digit.
fn number_length(text: &str) -> usize {
    let goes_on = |(at, c): &(usize, char)| {
        is_word(*c) || (*c == '.' && text[at + 1..].starts_with(|c: char| c.is_ascii_digit()))
    };
    text.char_indices().find(|place| !goes_on(place)).map_or(text.len(), |(at, _)| at)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each token as the first letter of its kind, and its text.
    fn lex(path: &str, code: &str) -> String {
        let mut lexer = Lexer::for_path(path).unwrap();
        let mut found = Vec::new();
        for line in code.lines() {
            for (range, token) in lexer.line(line) {
                found.push(format!("{}:{}", &format!("{token:?}")[..1], &line[range]));
            }
        }
        found.join(" ")
    }

    #[test]
    fn each_language_has_its_own_comments_strings_and_keywords() {
        let cases = [
            ("a.rs", r#"let x1 = "a\"//b"; // if"#, r#"K:let S:"a\"//b" C:// if"#),
            ("a.rs", r"fn f<'a, 'b>('\'', '", r"K:fn S:'\''"),
            ("a.rs", "0..1.5e3 /* a\nb */ if", "N:0 N:1.5e3 C:/* a C:b */ K:if"),
            ("A.PY", "def f(): '''a\nif''' # b", "K:def S:'''a S:if''' C:# b"),
            ("x/run.sh", "if $# 'a\\' # b", "K:if S:'a\\' C:# b"),
            ("a.ts", "const a = `b\nc` + 'open", "K:const S:`b S:c`"),
            ("q.sql", "Select 1 -- b", "K:Select N:1 C:-- b"),
            ("ci/Dockerfile", "FROM debian", "K:FROM"),
        ];
        for (path, code, tokens) in cases {
            assert_eq!(lex(path, code), tokens);
        }
        assert!(Lexer::for_path("notes.txt").is_none());
    }

    #[test]
    fn any_text_gives_tokens_in_order_and_inside_their_line() {
        let parts =
            ["'", "\"", "\\", "é", "/*", "*/", "#", "--", "`", "1", ".", "if", " ", "r#\"", "<!--"];
        let mut random = fastrand::Rng::with_seed(1);
        for language in LANGUAGES {
            let mut lexer = Lexer { language, open: None };
            for _ in 0..200 {
                let line: String = (0..12).map(|_| random.choice(parts).unwrap()).collect();
                let mut end = 0;
                for (range, _) in lexer.line(&line) {
                    assert!(end <= range.start && line.get(range.clone()).is_some(), "{line}");
                    end = range.end;
                }
            }
        }
    }
}
