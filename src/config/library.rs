//! Folders of named TOML files, such as themes, where the user's files override the built-in ones.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use include_dir::Dir;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::{Problems, read_file};
use crate::base::text::printable;

const MAX_NAME_CHARS: usize = 64;

/// A folder of named TOML files: the built-in ones, and the user's, which override them by key.
pub struct Library {
    pub built_in: &'static Dir<'static>,
    pub user: PathBuf,
}

impl Library {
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

    /// The layers of `name`, merged.
    pub fn load<T: DeserializeOwned>(&self, name: &str, problems: &mut Problems) -> Option<T> {
        let merged = self.layers::<T>(name, problems).into_iter().reduce(merge)?;
        match merged.try_into() {
            Ok(value) => Some(value),
            Err(error) => {
                problems.push(format!("{name}.toml: {}", error.message()));
                None
            }
        }
    }

    /// Most users have no such folder, which is the same as an empty one.
    fn user_files(&self) -> impl Iterator<Item = PathBuf> {
        std::fs::read_dir(&self.user).into_iter().flatten().flatten().map(|entry| entry.path())
    }
}

/// The name that a file defines, in lower case. Hidden files, as editors leave them, define none.
fn name_of(path: &Path) -> Option<String> {
    let file = path.file_name()?.to_str()?.to_lowercase();
    let name = file.strip_suffix(".toml")?;
    (!name.starts_with('.')).then(|| printable(name, MAX_NAME_CHARS))
}

/// Tables merge key by key. Any other value of `over`, a list too, replaces that of `base`.
pub fn merge(mut base: Table, over: Table) -> Table {
    for (key, value) in over {
        let merged = match (base.remove(&key), value) {
            (Some(Value::Table(base)), Value::Table(over)) => Value::Table(merge(base, over)),
            (_, value) => value,
        };
        base.insert(key, merged);
    }
    base
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_merge_by_key_and_lists_are_replaced() {
        let table = |text: &str| text.parse::<Table>().unwrap();
        let merged = merge(table("a = { b = 1, c = [1, 2] }"), table("a.c = [3]\nd = 4"));
        assert_eq!(merged, table("a = { b = 1, c = [3] }\nd = 4"));
    }

    #[test]
    fn only_visible_toml_files_have_a_name() {
        assert_eq!(name_of("themes/Nord.TOML".as_ref()).unwrap(), "nord");
        assert_eq!(name_of("themes/.#nord.toml".as_ref()), None);
        assert_eq!(name_of("themes/nord.toml~".as_ref()), None);
    }
}
