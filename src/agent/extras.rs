//! What one launch adds to an agent, with no change to the agent's own settings: files in the
//! session's folder, and the arguments and variables that lead to them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::hooks::{set_for_this_session, write_files};
use crate::base::Environment;

/// One way to reach the agent. A file may have several, since the user may have taken the flag or
/// the variable that one needs.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Way {
    /// Flags and variables. If the user has given one, the next way is tried.
    unless: Vec<String>,
    args: Vec<String>,
    /// `{before}` in a value is what the variable held.
    env: BTreeMap<String, String>,
}

/// The text for each `{name}`.
#[derive(Default)]
pub struct Values(BTreeMap<&'static str, String>);

impl Values {
    pub fn set(&mut self, name: &'static str, text: impl ToString) {
        self.0.insert(name, text.to_string());
    }

    /// What is put in is not looked at again, so it stays text.
    pub fn fill(&self, template: &str) -> String {
        let mut pieces = template.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            match piece.split_once('}').and_then(|(name, rest)| Some((self.0.get(name)?, rest))) {
                Some((text, rest)) => filled.extend([text, rest]),
                None => filled.extend(["{", piece]),
            }
        }
        filled
    }
}

/// As JSON, which TOML reads too.
pub fn quoted(text: impl Into<serde_json::Value>) -> String {
    text.into().to_string()
}

#[derive(Default)]
pub struct Extras {
    pub args: Vec<String>,
    env: BTreeMap<String, String>,
}

/// What the user has given an agent for one launch.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    /// Those of its file, and then those of the session.
    pub args: &'a [String],
    pub env: &'a Environment,
}

impl Given<'_> {
    fn has(self, name: &str) -> bool {
        self.env.get(name).is_some_and(|value| !value.is_empty())
            || self.args.iter().any(|arg| arg.split('=').next() == Some(name))
    }
}

impl Extras {
    /// Writes the files into `folder`, and takes the first way that is free.
    pub(super) fn install(
        ways: &[Way],
        files: &BTreeMap<String, String>,
        folder: &Path,
        given: Given,
        values: &Values,
    ) -> Result<Extras> {
        let is_free = |way: &&Way| !way.unless.iter().any(|name| given.has(name));
        let way = ways.iter().find(is_free).with_context(|| {
            let taken: Vec<&str> =
                ways.iter().flat_map(|way| &way.unless).map(|it| &**it).collect();
            format!("it needs one of {}, and you have set each", taken.join(", "))
        })?;
        let fill_all = |all: &BTreeMap<String, String>| {
            all.iter().map(|(name, template)| (name.clone(), values.fill(template))).collect()
        };
        write_files(&fill_all(files), folder)?;
        let args = way.args.iter().map(|arg| values.fill(arg)).collect();
        Ok(Extras { args, env: fill_all(&way.env) })
    }

    /// Our arguments come last among the flags, since for a flag that is given twice the last
    /// holds.
    pub fn after(&self, users: &[String]) -> Vec<String> {
        let (flags, prompt) = users.split_at(super::conversation::before_prompt(users).len());
        [flags, &self.args, prompt].concat()
    }

    pub fn set_variables(&self, env: &mut Environment) {
        for (name, template) in &self.env {
            let value = template.replacen("{before}", env.get(name).unwrap_or_default(), 1);
            set_for_this_session(env, name, value.trim_start_matches([' ', ',']));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_looks_like_a_placeholder_stays_text() {
        let mut values = Values::default();
        values.set("text", "{folder}");
        values.set("folder", "/a");
        assert_eq!(values.fill("x={{text}={b}},{folder}{"), "x={{folder}={b}},/a{");
    }

    #[test]
    fn a_way_whose_flag_or_variable_is_taken_gives_place_to_the_next() {
        let way = |text| toml::from_str::<Way>(text).unwrap();
        let ways = [
            way("unless = ['--a']\nargs = ['--a=1']"),
            way("unless = ['B']\nenv.C = '{before},c'"),
        ];
        let install = |args: &[String], env: &Environment| {
            let given = Given { args, env };
            Extras::install(&ways, &BTreeMap::new(), "".as_ref(), given, &Values::default())
        };
        let mut env = Environment::default();
        let users = ["-x", "--", "hi"].map(String::from);
        assert_eq!(install(&users, &env).unwrap().after(&users), ["-x", "--a=1", "--", "hi"]);
        let taken = ["--a=mine".to_owned()];
        install(&taken, &env).unwrap().set_variables(&mut env);
        install(&taken, &env).unwrap().set_variables(&mut env);
        assert_eq!(env.get("C"), Some("c,c"));
        env.set("B", "mine");
        assert!(install(&taken, &env).is_err());
    }
}
