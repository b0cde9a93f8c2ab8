//! Reads users' TOML so that a mistake costs only its own line, and lays their files over the built-in ones.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use include_dir::Dir;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::base::text::printable;

/// Mistakes found in the user's files, each as `file:line: what was expected`.
pub type Problems = Vec<String>;

const MAX_FILE_BYTES: u64 = 1 << 20;
/// A file with more bad lines than this is ignored.
const MAX_MISTAKES: usize = 50;

/// The keys of a file that are valid for `T`; `None` if there is no such file.
pub fn read_file<T: DeserializeOwned>(path: &Path, problems: &mut Problems) -> Option<Table> {
    let mut report = |place: String, cause: &str| {
        problems.push(printable(&format!("{}{place}: {cause}", path.display()), 1000))
    };
    if path.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
        report(String::new(), "expected a file of at most 1 MiB");
        return None;
    }
    let mut text = std::fs::read_to_string(path)
        .inspect_err(|error| {
            if error.kind() != ErrorKind::NotFound {
                report(String::new(), &error.to_string())
            }
        })
        .ok()?;
    let mut previous = None;
    for _ in 0..MAX_MISTAKES {
        let Err(error) = toml::from_str::<T>(&text) else { return text.parse().ok() };
        let at = text
            .floor_char_boundary(error.span().map_or(0, |span| span.start))
            .min(text.trim_end().len());
        let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[..start].matches('\n').count() + 1;
        // Dropping a header takes its keys along, so that they do not land in the table before.
        let header = text[start..].trim_start().starts_with('[');
        let end =
            text[at..].find(if header { "\n[" } else { "\n" }).map_or(text.len(), |end| at + end);
        if previous != Some(line) {
            report(format!(":{line}"), &in_plain_words(error.message()));
        }
        previous = Some(line);
        text.replace_range(start..end, &"\n".repeat(text[start..end].matches('\n').count()));
    }
    None
}

/// A folder of named TOML files: the built-in ones, and the user's, which override them by key.
pub struct Library {
    pub built_in: &'static Dir<'static>,
    pub user: PathBuf,
}

impl Library {
    fn user_files(&self) -> impl Iterator<Item = PathBuf> {
        std::fs::read_dir(&self.user).into_iter().flatten().flatten().map(|entry| entry.path())
    }

    pub fn names(&self) -> BTreeSet<String> {
        let built_in = self.built_in.files().map(|file| file.path().to_owned());
        built_in.chain(self.user_files()).filter_map(|path| name_of(&path)).collect()
    }

    /// The layers of `name`, lowest first. Empty if there is no such file.
    pub fn layers<T: DeserializeOwned>(&self, name: &str, problems: &mut Problems) -> Vec<Table> {
        let is_wanted = |path: &Path| name_of(path) == Some(name.to_lowercase());
        let built_in = self
            .built_in
            .files()
            .find(|file| is_wanted(file.path()))
            .and_then(|file| file.contents_utf8()?.parse().ok());
        let user = self
            .user_files()
            .find(|path| is_wanted(path))
            .and_then(|path| read_file::<T>(&path, problems));
        built_in.into_iter().chain(user).collect()
    }

    pub fn load<T: DeserializeOwned>(&self, name: &str, problems: &mut Problems) -> Option<T> {
        let merged = self.layers::<T>(name, problems).into_iter().reduce(merge)?;
        merged
            .try_into()
            .inspect_err(|error| problems.push(format!("{name}.toml: {}", error.message())))
            .ok()
    }
}

fn name_of(path: &Path) -> Option<String> {
    let file = path.file_name()?.to_str()?.to_lowercase();
    file.strip_suffix(".toml").filter(|name| !name.starts_with('.')).map(|name| printable(name, 64))
}

fn merge(mut base: Table, over: Table) -> Table {
    for (key, value) in over {
        let merged = match (base.remove(&key), value) {
            (Some(Value::Table(base)), Value::Table(over)) => Value::Table(merge(base, over)),
            (_, value) => value,
        };
        base.insert(key, merged);
    }
    base
}

fn in_plain_words(message: &str) -> String {
    if ["invalid float", "invalid boolean", "string values must be quoted"]
        .iter()
        .any(|start| message.starts_with(start))
    {
        return "expected a number, true, false, or text in quotes".into();
    }
    let words = [
        ("expected usize", "expected a whole number"),
        ("expected u16", "expected a number up to 65535"),
        ("a sequence", "a list in [brackets]"),
    ];
    words
        .into_iter()
        .fold(message.into(), |message: String, (theirs, ours)| message.replace(theirs, ours))
}
