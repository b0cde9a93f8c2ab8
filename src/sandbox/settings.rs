//! Reads an agent's settings for what they depend on: programs, files, variables and hosts.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Run;
use super::home::{entries_in, open_host_file};
use crate::base::{files, settings_file};

const MAX_FILE_BYTES: u64 = 64 << 20;
/// A sandbox can write these.
const MAX_PROJECT_FILE_BYTES: u64 = 256 << 10;
/// The table in which settings give the agent variables.
const ENV_TABLE: &str = "env";

/// The tables of hooks and of MCP servers.
const SERVICE_TABLES: [&str; 4] = ["hooks", "mcp", "mcpServers", "mcp_servers"];
/// How many files in an agent's folders are looked at.
const MAX_EXTENSION_FILES: usize = 20_000;

/// A hook's command, in JSON or in the front matter of a subagent or a skill.
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)(?:^[ \t-]*command|"command"\s*):[ \t]*(.+)$"#).expect("a valid pattern")
});
/// How a file of instructions takes in another.
static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|\s)@(\S+\.md)\b").expect("a valid pattern"));

pub struct SettingsFile {
    /// Where the agent finds it.
    pub path: PathBuf,
    pub real: PathBuf,
    /// No sandbox can have written it.
    pub is_users: bool,
    pub content: Value,
    /// The files that it takes in, as it spells them.
    pub imports: Vec<String>,
}

/// A string in a file, with the nearest key above it.
pub struct Entry<'a> {
    pub key: &'a str,
    pub text: &'a str,
}

impl Run {
    /// Those of the user, of the system and of the project.
    pub(super) fn read_settings(&self) -> Vec<SettingsFile> {
        let mut all = Vec::new();
        for name in self.needs.preferences.iter().chain(&self.needs.system_settings) {
            let path = self.users_path(name);
            let Ok(entries) = path.read_dir() else {
                all.extend(self.read_users(name, &path));
                continue;
            };
            let paths = entries.flatten().map(|entry| entry.path());
            let in_json = paths.filter(|path| path.extension().is_some_and(|end| end == "json"));
            all.extend(in_json.filter_map(|path| self.read_users(name, &path)));
        }
        let root = &self.sandbox.root;
        all.extend(self.needs.project_settings.iter().filter_map(|name| {
            let text =
                read(files::open_beneath(root, name.as_ref()).ok()?, MAX_PROJECT_FILE_BYTES)?;
            Some(SettingsFile::new(root.join(name), root.join(name), false, &text))
        }));
        all
    }

    /// Those of the hooks in plugins, subagents and skills. Anybody may have written them, so they
    /// bring nothing in.
    pub(super) fn commands_of_extensions(&self) -> Vec<String> {
        let folders = self.needs.preferences.iter().filter_map(|name| self.host_path(name));
        let mut commands = Vec::new();
        for entry in folders.flat_map(entries_in).take(MAX_EXTENSION_FILES) {
            let is_definition =
                entry.depth() <= 2 && entry.path().extension() == Some("md".as_ref());
            if (is_definition || entry.file_name() == "hooks.json")
                && let Ok(file) = open_host_file(entry.path())
                && let Some(text) = read(file, MAX_PROJECT_FILE_BYTES)
            {
                let found = COMMAND.captures_iter(&text);
                commands.extend(found.map(|found| found[1].replace(['\\', ',', '}'], " ")));
            }
        }
        commands
    }

    fn read_users(&self, name: &str, path: &Path) -> Option<SettingsFile> {
        let real = self.exposed.resolve(path)?;
        let text = self.for_this_project(name, read(open_host_file(&real).ok()?, MAX_FILE_BYTES)?);
        let is_users = !self.exposed.holds(&real);
        Some(SettingsFile::new(path.into(), real, is_users, &text))
    }

    /// The accounts in the agent's logins, which are their keys. A sandbox can change no key.
    pub(super) fn read_accounts(&self) -> Vec<SettingsFile> {
        let logins = self.needs.logins.iter();
        let mut all: Vec<SettingsFile> =
            logins.filter_map(|name| self.read_users(name, &self.users_path(name))).collect();
        for file in &mut all {
            let accounts = file.content.as_object().into_iter().flat_map(|table| table.keys());
            file.content = accounts.map(|account| (account, Value::Null)).collect();
        }
        all
    }
}

fn read(file: File, limit: u64) -> Option<String> {
    std::io::read_to_string(file.take(limit)).ok()
}

impl SettingsFile {
    fn new(path: PathBuf, real: PathBuf, is_users: bool, text: &str) -> SettingsFile {
        let content = settings_file::parse(&path, text).unwrap_or_default();
        let instructions = if content.is_null() { text } else { "" };
        let imports = IMPORT.captures_iter(instructions).map(|found| found[1].into()).collect();
        SettingsFile { path, real, is_users, content, imports }
    }

    pub fn entries(&self) -> Vec<Entry<'_>> {
        let mut entries = Vec::new();
        collect_entries(&self.content, "", &mut entries);
        entries
    }

    /// Those of its hooks and its MCP servers.
    pub fn service_urls(&self) -> Vec<&str> {
        let mut entries = Vec::new();
        let mut tables = vec![&self.content];
        while let Some(table) = tables.pop() {
            for (key, value) in table.as_object().into_iter().flatten() {
                match SERVICE_TABLES.contains(&key.as_str()) {
                    true => collect_entries(value, key, &mut entries),
                    false => tables.push(value),
                }
            }
        }
        entries.retain(|entry| matches!(entry.key, "url" | "httpUrl"));
        entries.into_iter().map(|entry| entry.text).collect()
    }

    /// The variables that it gives the agent.
    pub fn variables(&self) -> impl Iterator<Item = (&str, String)> {
        let table = self.content.get(ENV_TABLE).and_then(Value::as_object);
        table.into_iter().flatten().map(|(name, value)| {
            (name.as_str(), value.as_str().map_or_else(|| value.to_string(), String::from))
        })
    }

    /// Whether a key or a value outside of its variables is this word, as in `word/model`.
    pub fn mentions(&self, word: &str) -> bool {
        mentions(&self.content, word)
    }
}

fn collect_entries<'a>(value: &'a Value, key: &'a str, all: &mut Vec<Entry<'a>>) {
    match value {
        Value::String(text) => all.push(Entry { key, text }),
        Value::Array(list) => {
            for item in list {
                collect_entries(item, key, all);
            }
        }
        Value::Object(table) => {
            for (key, item) in table {
                collect_entries(item, key, all);
            }
        }
        _ => {}
    }
}

fn mentions(value: &Value, word: &str) -> bool {
    match value {
        Value::String(text) => text.split('/').next() == Some(word),
        Value::Array(list) => list.iter().any(|item| mentions(item, word)),
        Value::Object(table) => table.iter().any(|(key, item)| {
            let is_setting = key != ENV_TABLE && !key.starts_with("disabled");
            key == word || (is_setting && mentions(item, word))
        }),
        _ => false,
    }
}
