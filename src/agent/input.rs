//! How a prompt must be typed for an agent to pass it on as written, and which texts it never
//! would.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer};

use super::Pattern;
use crate::terminal::input::{Input, Key, code};

/// The `[input]` table of an agent's file.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InputRules {
    submit: Option<KeyName>,
    /// Empties an input box that holds text.
    clear: Option<KeyName>,
    /// A text that matches gets a space at its end, so that no completion is open there.
    pad: Option<Pattern>,
    /// A new paste begins after each match of any of these, or after its first group.
    breaks: Vec<Pattern>,
    /// The characters that are typed as keys, since the agent changes them in a paste.
    typed: String,
    /// A mode in which the input box does not take text, as vim's normal mode.
    other_mode: Option<Mode>,
    /// A text that matches is meant as one of the agent's own commands, and need begin no turn.
    command: Option<Pattern>,
    /// Its first group, on the screen, is a command that the agent has just said it does not know.
    unknown_command: Option<Pattern>,
    /// Its first group is a word that the agent replaces by the files whose names contain it.
    mention: Option<Pattern>,
    /// The agent passes on only a shorter text.
    max_bytes: Option<usize>,
    refuse: Vec<Refusal>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Refusal {
    text: Pattern,
    /// What the agent would do. It follows the session's name.
    why: String,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Mode {
    screen: Pattern,
    leave: KeyName,
}

#[derive(Debug, PartialEq)]
struct KeyName(Key);

impl<'de> Deserialize<'de> for KeyName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<KeyName, D::Error> {
        String::deserialize(deserializer)?.parse().map(KeyName).map_err(serde::de::Error::custom)
    }
}

/// A word in a prompt that the agent would look up among the project's files.
#[derive(Debug, PartialEq)]
pub struct Mention {
    pub word: String,
    /// It begins the prompt, or follows a word and one space.
    pub stands_alone: bool,
}

impl InputRules {
    pub fn submit_key(&self) -> Key {
        self.submit.as_ref().map_or(Key::new(code::ENTER, 0), |name| name.0.clone())
    }

    /// For a text that the submit key has left in the box. A list of completions takes Enter,
    /// whichever key submits.
    pub fn key_to_submit_again(&self, text: &str) -> Key {
        if self.is_bare_command(text) { Key::new(code::ENTER, 0) } else { self.submit_key() }
    }

    pub fn clear_key(&self) -> Option<Key> {
        self.clear.as_ref().map(|name| name.0.clone())
    }

    /// The key to press before any text, if the screen shows a mode that takes none.
    pub fn key_to_leave_mode(&self, screen: &str) -> Option<Key> {
        let mode = self.other_mode.as_ref().filter(|mode| mode.screen.is_match(screen))?;
        Some(mode.leave.0.clone())
    }

    /// Whether the file tells commands from prompts. If so, all else must begin a turn.
    pub fn knows_commands(&self) -> bool {
        self.command.is_some()
    }

    pub fn is_command(&self, text: &str) -> bool {
        self.command.as_ref().is_some_and(|pattern| pattern.is_match(text))
    }

    /// Some agents run such a command only from their list of completions.
    fn is_bare_command(&self, text: &str) -> bool {
        self.is_command(text) && !text.contains(char::is_whitespace)
    }

    /// Whether the screen says that the agent does not know the command with which `text` begins.
    pub fn rejects_command(&self, text: &str, screen: &str) -> bool {
        let complaints = self.unknown_command.iter().flat_map(|it| it.all_captures(screen));
        let named = complaints.last().and_then(|groups| groups.get(1));
        named.is_some_and(|named| Some(named.as_str()) == text.split_whitespace().next())
    }

    /// What the agent would do to this text, if not pass it on.
    pub fn objection(&self, text: &str) -> Option<String> {
        if let Some(limit) = self.max_bytes.filter(|limit| text.len() >= *limit) {
            return Some(format!("would not pass on a text of {limit} bytes or more"));
        }
        self.refuse.iter().find(|rule| rule.text.is_match(text)).map(|rule| rule.why.clone())
    }

    pub fn mentions(&self, text: &str) -> Vec<Mention> {
        let matches = self.mention.iter().flat_map(|pattern| pattern.all_captures(text));
        let mention = |groups: regex::Captures| {
            let before = &text[..groups.get(0)?.start()];
            let follows_word = before.strip_suffix(' ').is_some_and(|rest| rest == rest.trim_end());
            let word = groups.get(1)?.as_str().into();
            Some(Mention { word, stands_alone: before.is_empty() || follows_word })
        };
        matches.filter_map(mention).collect()
    }

    /// The pastes and keys that put the text into the input box.
    pub fn inputs(&self, text: &str) -> Vec<Input> {
        let matches = self.breaks.iter().flat_map(|pattern| pattern.all_captures(text));
        let end_of = |groups: regex::Captures| Some(groups.get(1).or(groups.get(0))?.end());
        let mut ends: BTreeSet<usize> = matches.filter_map(end_of).collect();
        for (start, key) in text.match_indices(|c| self.typed.contains(c)) {
            ends.extend([start, start + key.len()]);
        }
        ends.insert(text.len());
        ends.remove(&0);

        let starts = [0].into_iter().chain(ends.iter().copied());
        let input = |(start, end): (usize, &usize)| match text[start..*end].parse::<char>() {
            Ok(c) if self.typed.contains(c) => Input::Key(Key::typing(c)),
            _ => Input::Paste(text[start..*end].into()),
        };
        let mut inputs: Vec<Input> = starts.zip(&ends).map(input).collect();
        match inputs.last_mut().filter(|_| self.needs_space(text)) {
            Some(Input::Paste(last)) => last.push(b' '),
            Some(_) => inputs.push(Input::Key(Key::typing(' '))),
            None => {}
        }
        inputs
    }

    fn needs_space(&self, text: &str) -> bool {
        !self.is_bare_command(text)
            && self.pad.as_ref().is_some_and(|pattern| pattern.is_match(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(table: &str) -> InputRules {
        toml::from_str(table).unwrap()
    }

    /// The text of each input.
    fn parts(rules: &InputRules, text: &str) -> Vec<String> {
        let text_of = |input| match input {
            Input::Paste(bytes) => String::from_utf8(bytes).unwrap(),
            Input::Key(key) => key.text,
            other => panic!("{other:?}"),
        };
        rules.inputs(text).into_iter().map(text_of).collect()
    }

    #[test]
    fn the_inputs_add_up_to_the_text_and_at_most_a_space() {
        let rules = rules("pad = '@\\S*\\z'\nbreaks = ['\\n', '(.).{2}', 'x*']\ntyped = '@'");
        let alphabet = ['a', 'x', '@', ' ', '\n', '日', '\u{301}'];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let text: String = (0..rng.usize(..20)).filter_map(|_| rng.choice(alphabet)).collect();
            let parts = parts(&rules, &text);
            let is_sound = |part: &String| part == "@" || !(part.is_empty() || part.contains('@'));
            assert!(parts.iter().all(is_sound), "{parts:?}");
            let last_word = text.rsplit(char::is_whitespace).next().unwrap();
            let space = if last_word.contains('@') { " " } else { "" };
            assert_eq!(parts.concat(), format!("{text}{space}"));
        }
    }

    #[test]
    fn a_bare_command_gets_no_space() {
        let rules = rules("pad = '[/@]\\S*\\z'\ncommand = '\\A/\\w+(\\s|\\z)'");
        assert_eq!(parts(&rules, "/clear"), ["/clear"]);
        assert_eq!(parts(&rules, "/review @bob"), ["/review @bob "]);
        assert_eq!(parts(&rules, "/etc/hosts"), ["/etc/hosts "]);
    }

    #[test]
    fn an_earlier_complaint_about_another_command_does_not_count() {
        let rules = rules("unknown_command = 'Unknown: (\\S+)'");
        assert!(rules.rejects_command("/tmp is full", "Unknown: /x\nUnknown: /tmp"));
        assert!(!rules.rejects_command("/clear", "Unknown: /tmp"));
    }

    #[test]
    fn a_submit_key_must_be_a_key() {
        assert_eq!(rules("submit = 'Ctrl-S'").submit_key().to_string(), "ctrl-s");
        let error = toml::from_str::<InputRules>("submit = 'ctrl+s'").unwrap_err();
        assert!(error.message().contains("is not a key"));
    }
}
