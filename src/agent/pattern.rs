//! The regular expressions in agents' files.

use std::sync::OnceLock;

use regex::{Captures, Regex, RegexBuilder};
use serde::Deserialize;

/// It is checked when read, and compiled only when an agent that uses it runs.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    source: String,
    compiled: OnceLock<Option<Regex>>,
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Pattern, String> {
        match regex_syntax::ast::parse::Parser::new().parse(&source) {
            Ok(_) => Ok(Pattern { source, compiled: OnceLock::new() }),
            Err(error) => Err(format!("expected a regular expression: {}", error.kind())),
        }
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Pattern) -> bool {
        self.source == other.source
    }
}

impl Pattern {
    /// One that parses and yet cannot be compiled matches nothing.
    fn compile(&self) -> Option<Regex> {
        match RegexBuilder::new(&self.source).multi_line(true).build() {
            Ok(regex) => Some(regex),
            Err(error) => {
                tracing::warn!("a pattern in an agent's file is ignored: {error}");
                None
            }
        }
    }

    fn regex(&self) -> Option<&Regex> {
        self.compiled.get_or_init(|| self.compile()).as_ref()
    }

    pub fn captures<'t>(&self, text: &'t str) -> Option<Captures<'t>> {
        self.regex()?.captures(text)
    }

    pub fn all_captures<'t>(&self, text: &'t str) -> Vec<Captures<'t>> {
        self.regex().map(|regex| regex.captures_iter(text).collect()).unwrap_or_default()
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.captures(text).is_some()
    }

    pub fn first_group<'t>(&self, text: &'t str) -> Option<&'t str> {
        Some(self.captures(text)?.get(1)?.as_str())
    }
}
