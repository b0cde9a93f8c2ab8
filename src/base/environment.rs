//! The variables that a session gets, and those of them that may be stored.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use rustix::fs::Access;
use serde::{Deserialize, Serialize};

use crate::base::files::expand_home;

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(KEYS?|TOKEN|AUTH|AUTHORIZATION|PASS|_PWD|_PW|_PAT|DSN|JWT|_SESSION)(_|[0-9]|$)";
    Regex::new(&format!(
        "(?i-u){words}|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|BEARER|HEADERS|WEBHOOK|CONNECTION_STRING"
    ))
    .expect("a valid pattern")
});
static SECRET_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?-u)://[\w.%+-]*:[!-.0-~]+@|https?://[\w.%+-]+@|\b(sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ)[\w-]{12}|PRIVATE KEY|(?i:api_?key|password|token|secret)"?\s*[=:]"#;
    Regex::new(pattern).expect("a valid pattern")
});
/// Named like credentials, but holding none.
const HARMLESS: [&str; 7] = [
    "SSH_AUTH_SOCK",
    "SSH_ASKPASS",
    "GIT_ASKPASS",
    "SUDO_ASKPASS",
    "DBUS_SESSION_BUS_ADDRESS",
    "DESKTOP_SESSION",
    "XDG_SESSION_",
];

fn is_among<'a>(name: &str, mut names: impl Iterator<Item = &'a str>) -> bool {
    names.any(|other| name == other || (other.ends_with('_') && name.starts_with(other)))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Value {
    Text(String),
    Bytes(Vec<u8>),
}

impl Value {
    fn new(bytes: &[u8]) -> Value {
        str::from_utf8(bytes)
            .map_or_else(|_| Value::Bytes(bytes.into()), |text| Value::Text(text.into()))
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Value::Text(text) => text.as_bytes(),
            Value::Bytes(bytes) => bytes,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Environment(BTreeMap<String, Value>);

impl Environment {
    /// This process's own variables.
    pub fn current() -> Environment {
        let mut env = Environment::default();
        for (name, value) in std::env::vars_os() {
            if let Some(name) = name.to_str() {
                env.set(name, value);
            }
        }
        env
    }

    /// From `NAME=value` pairs.
    pub fn from_pairs(pairs: Vec<Vec<u8>>) -> Environment {
        let split = |pair: &Vec<u8>| {
            let at = memchr::memchr(b'=', pair)?;
            Some((str::from_utf8(&pair[..at]).ok()?.to_owned(), Value::new(&pair[at + 1..])))
        };
        Environment(pairs.iter().filter_map(split).collect())
    }

    /// Removes those of these names. One that ends in `_` stands for all that begin so.
    pub fn remove_all(&mut self, names: &[&str]) {
        self.0.retain(|name, _| !is_among(name, names.iter().copied()));
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.0.get(name)?.bytes()).ok()
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.0.insert(name.into(), Value::new(value.as_ref().as_bytes()));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// Returns whether `other` has it.
    pub fn copy_from(&mut self, other: &Environment, name: &str) -> bool {
        other.0.get(name).map(|value| self.0.insert(name.into(), value.clone())).is_some()
    }

    pub fn home(&self) -> PathBuf {
        self.get("HOME").map(PathBuf::from).or_else(std::env::home_dir).unwrap_or("/".into())
    }

    /// Those of these names. One that ends in `_` stands for all that begin so.
    pub fn only(&self, names: &[&str]) -> Environment {
        Environment(
            self.0
                .clone()
                .into_iter()
                .filter(|(name, _)| is_among(name, names.iter().copied()))
                .collect(),
        )
    }

    /// For a system that may lack the user's locale.
    pub fn without_locale(mut self) -> Environment {
        self.0.retain(|name, _| !name.starts_with("LC_"));
        self.set("LANG", "C.UTF-8");
        self
    }

    pub fn to_text(&self) -> BTreeMap<String, String> {
        self.0
            .iter()
            .map(|(name, value)| (name.clone(), String::from_utf8_lossy(value.bytes()).into()))
            .collect()
    }

    /// A command that runs with just these variables.
    pub fn command(&self, program: &str) -> std::process::Command {
        let mut command = std::process::Command::new(program);
        command
            .env_clear()
            .envs(self.0.iter().map(|(name, value)| (name, OsStr::from_bytes(value.bytes()))));
        command
    }

    /// What may be stored, and the names of the rest.
    pub fn without_credentials(&self) -> (Environment, Vec<String>) {
        let is_secret = |(name, value): &(String, Value)| {
            (SECRET_NAME.is_match(name) && !is_among(name, HARMLESS.into_iter()))
                || SECRET_VALUE.is_match(&String::from_utf8_lossy(value.bytes()))
        };
        let (secret, plain): (BTreeMap<_, _>, _) = self.0.clone().into_iter().partition(is_secret);
        (Environment(plain), secret.into_keys().collect())
    }

    /// With the variables that describe our terminal and this session.
    pub fn for_session(&self, id: &str, dir: &Path) -> Environment {
        let mut env = self.clone();
        let ours = [
            ("TERM", "xterm-256color"),
            ("COLORTERM", "truecolor"),
            ("TERM_PROGRAM", "agents"),
            ("TERM_PROGRAM_VERSION", crate::VERSION),
            (crate::SESSION_VARIABLE, id),
        ];
        ours.into_iter().for_each(|(name, value)| env.set(name, value));
        env.set("PWD", dir);
        env
    }

    pub fn find_program(&self, name: &str, dir: &Path) -> Option<PathBuf> {
        let runs =
            |path: &PathBuf| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok();
        if name.contains('/') {
            return Some(dir.join(expand_home(name, &self.home()))).filter(runs);
        }
        let path = self.0.get("PATH").map_or(&b"/usr/local/bin:/usr/bin:/bin"[..], Value::bytes);
        std::env::split_paths(OsStr::from_bytes(path))
            .map(|folder| dir.join(folder).join(name))
            .find(runs)
    }

    pub fn to_bytes(&self) -> Vec<(Vec<u8>, Vec<u8>)> {
        self.0.iter().map(|(name, value)| (name.as_bytes().into(), value.bytes().into())).collect()
    }
}
