//! Splits a shell's command line into its simple commands. It expands nothing.

use std::iter::Peekable;
use std::str::Chars;

use crate::conversation::judge::patterns::lazy_pattern;

/// What follows a command.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Joint {
    /// `;`, a line break or the end.
    #[default]
    Then,
    And,
    Or,
    Pipe,
    Background,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Simple {
    pub words: Vec<String>,
    /// The file that its output is sent to.
    pub target: Option<String>,
    pub joint: Joint,
}

pub fn split(line: &str) -> Vec<Simple> {
    let line = without_here_documents(line);
    let mut splitter = Splitter::default();
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        splitter.take(c, &mut chars);
    }
    splitter.end_command(Joint::Then);
    splitter.commands
}

fn without_here_documents(script: &str) -> String {
    lazy_pattern!(OPENING = r#"(?:^|[^<])<<-? ?\\?['"]?([A-Za-z_]\w*)"#);
    let mut kept = String::new();
    let mut lines = script.lines();
    while let Some(line) = lines.next() {
        kept.extend([line, "\n"]);
        if let Some(opening) = line.contains("<<").then(|| OPENING.captures(line)).flatten() {
            lines.find(|line| line.trim() == &opening[1]);
        }
    }
    kept
}

#[derive(Default)]
struct Splitter {
    commands: Vec<Simple>,
    command: Simple,
    word: String,
    /// The word is the file of a redirection.
    is_target: bool,
}

impl Splitter {
    fn take(&mut self, c: char, rest: &mut Peekable<Chars>) {
        let mut is_before = |next: char| rest.next_if_eq(&next).is_some();
        match c {
            '&' if is_before('&') => self.end_command(Joint::And),
            '&' if is_before('>') => self.redirect(rest),
            '&' => self.end_command(Joint::Background),
            '|' if is_before('|') => self.end_command(Joint::Or),
            '|' => {
                is_before('&');
                self.end_command(Joint::Pipe);
            }
            '>' => self.redirect(rest),
            ';' | '\n' | '(' | ')' => self.end_command(Joint::Then),
            '#' if self.word.is_empty() => while rest.next_if(|c| *c != '\n').is_some() {},
            '\'' | '"' => self.take_quoted(c, rest),
            '\\' => match rest.next_if(|next| !next.is_alphanumeric()) {
                Some('\n') => {}
                // Before a letter, it is part of a path on Windows.
                escaped => self.word.push(escaped.unwrap_or(c)),
            },
            c if c.is_whitespace() => self.end_word(),
            c => self.word.push(c),
        }
    }

    fn take_quoted(&mut self, quote: char, rest: &mut Peekable<Chars>) {
        while let Some(c) = rest.next().filter(|c| *c != quote) {
            let escaped = rest.next_if(|next| c == '\\' && quote == '"' && "\"\\".contains(*next));
            self.word.push(escaped.unwrap_or(c));
        }
    }

    fn redirect(&mut self, rest: &mut Peekable<Chars>) {
        if self.word == "1" || self.word == "2" {
            self.word.clear();
        }
        self.end_word();
        rest.next_if_eq(&'>');
        if rest.next_if_eq(&'&').is_some() {
            rest.next();
        } else {
            self.is_target = true;
        }
    }

    fn end_word(&mut self) {
        let word = std::mem::take(&mut self.word);
        if word.is_empty() {
            return;
        }
        if !std::mem::take(&mut self.is_target) {
            self.command.words.push(word);
        } else if !word.starts_with("/dev/") {
            self.command.target = Some(word);
        }
    }

    fn end_command(&mut self, joint: Joint) {
        self.end_word();
        let command = std::mem::take(&mut self.command);
        if !command.words.is_empty() {
            self.commands.push(Simple { joint, ..command });
        } else if let Some(last) = self.commands.last_mut().filter(|_| joint != Joint::Then) {
            // It follows a group in parentheses.
            last.joint = joint;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(line: &str) -> Vec<(String, Joint)> {
        split(line).into_iter().map(|simple| (simple.words.join(" "), simple.joint)).collect()
    }

    #[test]
    fn a_chain_is_split_at_its_operators_but_not_within_quotes() {
        let expected = [
            ("cd a b".to_string(), Joint::And),
            ("cargo test".into(), Joint::Pipe),
            ("grep x|y;".into(), Joint::Or),
            ("true".into(), Joint::Then),
        ];
        assert_eq!(shape("(cd 'a b' && cargo test 2>&1) | grep \"x|y;\" || true # no"), expected);
    }

    #[test]
    fn a_here_document_holds_no_commands() {
        let commands = split("cat > run.sh <<'END'\npytest\nEND\nls 2>/dev/null");
        assert_eq!(commands.len(), 2);
        assert_eq!(commands[0].target.as_deref(), Some("run.sh"));
        assert_eq!((&commands[1].words, &commands[1].target), (&vec!["ls".to_string()], &None));
    }

    #[test]
    fn quoted_words_come_back_as_they_were() {
        let mut random = fastrand::Rng::with_seed(1);
        let letters: Vec<char> = "ab &|;>()#\"'\\é".chars().collect();
        for _ in 0..500 {
            let mut word = || (0..6).filter_map(|_| random.choice(&letters)).collect::<String>();
            let words = [word(), word()];
            let quoted = words.each_ref().map(|word| format!("'{}'", word.replace('\'', r"'\''")));
            assert_eq!(split(&quoted.join(" "))[0].words, words);
        }
    }
}
