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

const DEFAULT_PATH: &[u8] = b"/usr/local/bin:/usr/bin:/bin";

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix-u)
        # These count only at the end of a word, which keeps KEYBOARD and AUTHOR out.
        (KEYS?|TOKEN|AUTH|AUTHORIZATION|PASS|_PWD|_PW|_PAT|DSN|JWT|_SESSION) (_|[0-9]|$)
        | SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|BEARER|HEADERS|WEBHOOK|CONNECTION_STRING";
    Regex::new(pattern).expect("a valid pattern")
});
static SECRET_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x-u)
        # A URL with a password, or with a token as its user.
        ://[\w.%+-]*:[!-.0-~]+@ | https?://[\w.%+-]+@
        # The prefixes of well-known keys.
        | \b(sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ)[\w-]{12}
        | PRIVATE\ KEY
        # A credential among other settings.
        | (?i:api_?key|password|token|secret)"?\s*[=:]"#;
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

/// A name of `names` that ends in `_` stands for all that begin so.
fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|&other| name == other || (other.ends_with('_') && name.starts_with(other)))
}

fn is_credential(name: &str, value: &Value) -> bool {
    let has_secret_name = SECRET_NAME.is_match(name) && !is_among(name, &HARMLESS);
    has_secret_name || SECRET_VALUE.is_match(&String::from_utf8_lossy(value.bytes()))
}

/// Stored as text where it is UTF-8, so that people can read the file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Value {
    Text(String),
    Bytes(Vec<u8>),
}

impl Value {
    fn new(bytes: &[u8]) -> Value {
        match str::from_utf8(bytes) {
            Ok(text) => Value::Text(text.into()),
            Err(_) => Value::Bytes(bytes.into()),
        }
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
            let name = str::from_utf8(&pair[..at]).ok()?;
            Some((name.to_owned(), Value::new(&pair[at + 1..])))
        };
        Environment(pairs.iter().filter_map(split).collect())
    }

    /// Removes the variables of these names. A name that ends in `_` stands for all that begin so.
    pub fn remove_all(&mut self, names: &[&str]) {
        self.0.retain(|name, _| !is_among(name, names));
    }

    /// Removes the variables whose values hold this text.
    pub fn remove_holding(&mut self, text: &str) {
        self.0.retain(|_, value| memchr::memmem::find(value.bytes(), text.as_bytes()).is_none());
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn extend(&mut self, other: &Environment) {
        self.0.extend(other.0.clone());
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

    /// Copies one variable. Returns whether `other` has it.
    pub fn copy_from(&mut self, other: &Environment, name: &str) -> bool {
        let Some(value) = other.0.get(name) else { return false };
        self.0.insert(name.into(), value.clone());
        true
    }

    pub fn home(&self) -> PathBuf {
        self.get("HOME").map(PathBuf::from).or_else(std::env::home_dir).unwrap_or("/".into())
    }

    /// Only the variables of these names. A name that ends in `_` stands for all that begin so.
    pub fn only(&self, names: &[&str]) -> Environment {
        let mut kept = self.clone();
        kept.0.retain(|name, _| is_among(name, names));
        kept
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
        command.env_clear();
        for (name, value) in &self.0 {
            command.env(name, OsStr::from_bytes(value.bytes()));
        }
        command
    }

    /// What may be stored, and the names of the rest.
    pub fn without_credentials(&self) -> (Environment, Vec<String>) {
        let (secret, plain): (BTreeMap<_, _>, _) =
            self.0.clone().into_iter().partition(|(name, value)| is_credential(name, value));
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
        for (name, value) in ours {
            env.set(name, value);
        }
        env.set("PWD", dir);
        env
    }

    /// Looks a program up as a shell in `dir` would.
    pub fn find_program(&self, name: &str, dir: &Path) -> Option<PathBuf> {
        let is_executable =
            |path: &PathBuf| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok();
        if name.contains('/') {
            return Some(dir.join(expand_home(name, &self.home()))).filter(is_executable);
        }
        let path = self.0.get("PATH").map_or(DEFAULT_PATH, Value::bytes);
        std::env::split_paths(OsStr::from_bytes(path))
            .map(|folder| dir.join(folder).join(name))
            .find(is_executable)
    }

    pub fn to_bytes(&self) -> Vec<(Vec<u8>, Vec<u8>)> {
        self.0.iter().map(|(name, value)| (name.as_bytes().into(), value.bytes().into())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment(pairs: &[&str]) -> Environment {
        Environment::from_pairs(pairs.iter().map(|pair| pair.as_bytes().into()).collect())
    }

    #[test]
    fn a_credential_is_known_by_its_name_or_its_value() {
        for pair in [
            "ANTHROPIC_API_KEY=x",
            "npm_config_token=x",
            "API_KEY2=x",
            "MYSQL_PWD=x",
            "PGPASSWORD=x",
            "OP_SESSION_work=x",
            "DATABASE_URL=postgres://app:hunter2@db/app",
            "REMOTE=https://abcdef@example.com/repo",
            "A=ghp_0123456789abcdef",
            "B=-----BEGIN PRIVATE KEY-----",
            r#"SETTINGS={"apiKey": "x"}"#,
            "GIT_ASKPASS=echo password=x",
        ] {
            let (stored, withheld) = environment(&[pair]).without_credentials();
            assert_eq!(stored, Environment::default(), "{pair}");
            assert_eq!(withheld, [pair.split('=').next().unwrap()]);
        }
    }

    #[test]
    fn what_only_looks_like_a_credential_is_stored() {
        let env = environment(&[
            "PWD=/src/task-runner-for-everyone",
            "KEYBOARD=de",
            "GIT_AUTHOR_NAME=Pat",
            "SSH_AUTH_SOCK=/tmp/agent",
            "XDG_SESSION_TYPE=tty",
            "REMOTE=ssh://git@example.com/repo",
            "BASE_URL=http://localhost:8080/@me",
        ]);
        assert_eq!(env.without_credentials(), (env, Vec::new()));
    }

    #[test]
    fn only_a_name_that_ends_in_an_underscore_is_a_prefix() {
        let mut env = environment(&["LC_ALL=C", "TERM=xterm", "TERMINFO=/x"]);
        assert_eq!(env.only(&["LC_", "TERM"]), environment(&["LC_ALL=C", "TERM=xterm"]));
        env.remove_all(&["LC_", "TERM"]);
        assert_eq!(env, environment(&["TERMINFO=/x"]));
    }

    #[test]
    fn a_value_that_is_not_text_is_stored_whole() {
        let env = Environment::from_pairs(vec![b"A=\xff=".to_vec(), b"B=b".to_vec()]);
        let stored = serde_json::to_string(&env).unwrap();
        assert_eq!(stored, r#"{"A":[255,61],"B":"b"}"#);
        assert_eq!(serde_json::from_str::<Environment>(&stored).unwrap(), env);
    }
}
