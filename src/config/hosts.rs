//! The `[[host]]` tables: the other machines whose sessions are shown here too.

use anyhow::{Result, bail};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::file::{Reading, Skipped};
use super::{Config, Paths, Problems};

const MAX_NAME_CHARS: usize = 32;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Host {
    /// In lower case, and safe as a file's name.
    #[serde(deserialize_with = "name")]
    pub name: String,
    /// What `ssh` is to connect to.
    #[serde(deserialize_with = "destination")]
    pub ssh: String,
    /// Whether the user's SSH settings may lend the host this machine's keys.
    #[serde(default)]
    pub forward_agent: bool,
}

impl Host {
    /// The host that `--host` means: a table of that name, else an SSH destination.
    pub fn meant_by(word: &str, paths: &Paths) -> Result<Host> {
        let path = paths.config_file();
        let Reading { text, valid, mistakes } = Reading::<Config>::of_file(&path);
        let mut hosts = valid.into_iter().flat_map(|valid| valid.value.hosts);
        if let Some(host) = hosts.find(|host| host.name.eq_ignore_ascii_case(word)) {
            return Ok(host);
        }
        // As a destination, the name of a table that was skipped may be another machine.
        let lines: Vec<&str> = text.split('\n').collect();
        for mistake in &mistakes {
            let skipped = match &mistake.skipped {
                Skipped::Lines(skipped) => &lines[skipped.clone()],
                Skipped::WholeFile => &lines[..],
            };
            if skipped.iter().any(|line| gives_name(line, word)) {
                bail!("{}; this may concern the host `{word}`", mistake.describe(&path));
            }
        }
        Ok(Host { name: word.into(), ssh: word.into(), forward_agent: true })
    }
}

fn gives_name(line: &str, name: &str) -> bool {
    let value = line.split_once('=').filter(|(key, _)| !key.trim().eq_ignore_ascii_case("ssh"));
    value.is_some_and(|(_, value)| {
        let first_word = value.split([' ', '"', '\'', '#']).find(|word| !word.is_empty());
        first_word.is_some_and(|word| word.eq_ignore_ascii_case(name))
    })
}

/// Keeps the first table of each name.
pub(super) fn drop_namesakes(hosts: &mut Vec<Host>, paths: &Paths, problems: &mut Problems) {
    let mut names = std::collections::HashSet::new();
    hosts.retain(|Host { name, .. }| {
        let is_first = names.insert(name.clone());
        if !is_first {
            let file = paths.config_file();
            problems.push(format!("{}: two hosts are named `{name}`", file.display()));
        }
        is_first
    });
}

fn name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let name = String::deserialize(deserializer)?.trim().to_lowercase();
    let is_valid = name.len() <= MAX_NAME_CHARS
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    if !is_valid {
        return Err(Error::custom(format!(
            "expected a name of up to {MAX_NAME_CHARS} letters, digits, dots and dashes"
        )));
    }
    Ok(name)
}

fn destination<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let destination = String::deserialize(deserializer)?.trim().to_owned();
    let has_gap = destination.contains(|c: char| c.is_whitespace() || c.is_control());
    if destination.is_empty() || destination.starts_with('-') || has_gap {
        return Err(Error::custom(
            "expected one SSH destination, such as me@build.example or ssh://build.example:2222; \
             options go in ~/.ssh/config",
        ));
    }
    Ok(destination)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_config<T>(text: &str, read: impl FnOnce(&Paths) -> T) -> T {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().to_owned();
        let paths = Paths { config: root.clone(), state: root.clone(), run: root };
        std::fs::write(paths.config_file(), text).unwrap();
        read(&paths)
    }

    fn load(text: &str) -> (Vec<String>, Problems) {
        let mut problems = Vec::new();
        let config = with_config(text, |paths| Config::load(paths, &mut problems));
        (config.hosts.into_iter().map(|host| host.name + ":" + &host.ssh).collect(), problems)
    }

    #[test]
    fn a_name_comes_before_a_destination_in_any_letter_case() {
        let text = "\u{feff}[[host]]\r\nname = 'Build'\r\nssh = ' me@far '\r\n";
        let meant = |word| with_config(text, |paths| Host::meant_by(word, paths).unwrap());
        assert_eq!((meant("BUILD").ssh, meant("build").forward_agent), ("me@far".into(), false));
        assert_eq!((meant("other").ssh, meant("other").forward_agent), ("other".into(), true));
    }

    #[test]
    fn the_name_of_a_broken_table_is_not_taken_for_a_destination() {
        for table in ["name = 'build'\nshh = 'far'", "name = build\nssh = 'far'", "name = 'build'"]
        {
            let text = format!("[[host]]\n{table}\n");
            let meant = |word| with_config(&text, |paths| Host::meant_by(word, paths));
            assert!(meant("build").unwrap_err().to_string().contains("config.toml:"), "{table}");
            assert_eq!(meant("other").unwrap().ssh, "other");
        }
    }

    #[test]
    fn a_bad_table_costs_only_itself() {
        let bad_tables = [
            ("name = '../up'\nssh = 'x'", "expected a name"),
            ("name = 'b'\nssh = '-oProxyCommand=x'", "one SSH destination"),
            ("name = 'b'\nssh = 'far -p 22'", "one SSH destination"),
            ("name = 'A'\nssh = 'second'", "two hosts are named `a`"),
        ];
        for (table, problem) in bad_tables {
            let text = format!(
                "[[host]]\nname='a'\nssh='1'\n[[host]]\n{table}\n[[host]]\nname='c'\nssh='3'"
            );
            let (hosts, problems) = load(&text);
            assert_eq!(hosts, ["a:1", "c:3"]);
            assert!(problems[0].contains(problem), "{problems:?}");
        }
    }
}
