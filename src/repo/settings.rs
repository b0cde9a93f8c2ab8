//! The user's git settings, for a git that cannot see the user's files.
//!
//! Only those settings travel that decide which files git sees, what it stores of them, and what a
//! commit or merge looks like. Others may hold credentials.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Git, names};
use crate::base::Environment;
use crate::base::files::{expand_home, private_dir, remove_tree};

pub const IDENTITY_VARIABLES: [&str; 4] =
    ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
/// In lower case, as git lists them. One that ends in a dot stands for all that begin so.
const CARRIED_KEYS: &str = "\
    user.name user.email author. committer. safe.directory filter. core.autocrlf core.eol \
    core.safecrlf core.whitespace core.commentchar init.defaultbranch merge.conflictstyle merge.ff \
    merge.renormalize pull.ff pull.rebase rebase.autosquash rebase.autostash rerere.enabled";
pub(super) const IGNORE_KEY: &str = "core.excludesfile";
pub(super) const ATTRIBUTES_KEY: &str = "core.attributesfile";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Setting {
    pub key: String,
    pub value: String,
    /// It comes from the repository, and not from the user's or the system's files.
    pub is_local: bool,
}

impl Setting {
    pub fn new(key: impl Into<String>, value: impl Into<String>) -> Setting {
        Setting { key: key.into(), value: value.into(), is_local: false }
    }

    pub fn is_carried(&self) -> bool {
        let matches =
            |key: &str| self.key == key || key.ends_with('.') && self.key.starts_with(key);
        CARRIED_KEYS.split_whitespace().any(matches)
    }

    /// The name of the filter that it belongs to, and its own.
    pub fn filter(&self) -> Option<(&str, &str)> {
        self.key.strip_prefix("filter.")?.rsplit_once('.')
    }

    /// The file that it names, unless that is one of the checkout's.
    pub fn outside_file(&self, home: &Path) -> Option<PathBuf> {
        Some(expand_home(&self.value, home)).filter(|path| path.is_absolute())
    }
}

/// All that git reads in a repository, in its order: a later value overrules an earlier one.
pub(super) fn list(git: &Git) -> Result<Vec<Setting>> {
    let fields = git.paths(&["config", "--list", "--show-scope", "-z"])?;
    let parse = |[scope, entry]: &[String; 2]| {
        let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
        Setting { is_local: scope == "local" || scope == "worktree", ..Setting::new(key, value) }
    };
    Ok(fields.as_chunks().0.iter().map(parse).collect())
}

pub(super) fn last<'a>(settings: &'a [Setting], key: &str) -> Option<&'a Setting> {
    settings.iter().rfind(|setting| setting.key == key)
}

/// As a file of git's.
pub(super) fn to_config(settings: &[Setting]) -> Vec<u8> {
    let quote = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
    let mut config = String::new();
    for Setting { key, value, .. } in settings {
        let Some((place, name)) = key.rsplit_once('.') else { continue };
        config += &match place.split_once('.') {
            Some((section, subsection)) => format!("[{section} \"{}\"]\n", quote(subsection)),
            None => format!("[{place}]\n"),
        };
        config += &format!("\t{name} = \"{}\"\n", quote(value).replace('\n', "\\n"));
    }
    names::to_os(&config).into_encoded_bytes()
}

/// The content of a `~/.config/git` that stands for the user's and the system's files.
pub struct UserSettings {
    config: Vec<u8>,
    pub(super) ignore: Vec<u8>,
    attributes: Vec<u8>,
}

impl UserSettings {
    /// As they hold in `dir`. Reading settings runs nothing of the repository's, so this is done on
    /// the host. A sandbox may have written the repository's own, so they give only the identity.
    pub fn read(dir: &Path, env: &Environment) -> Result<UserSettings> {
        let mut all = list(&Git::new(dir, env)).context("cannot read your git settings")?;
        all.retain(|setting| !setting.is_local || setting.key.starts_with("user."));

        // Git has no committer without these, as a sandbox's host name makes no address.
        let fallbacks = [
            ("user.name", "GIT_AUTHOR_NAME"),
            ("user.email", "GIT_AUTHOR_EMAIL"),
            ("user.email", "EMAIL"),
        ];
        let fallback = |(key, variable)| Some(Setting::new(key, env.get(variable)?));
        let mut carried: Vec<Setting> = fallbacks.into_iter().filter_map(fallback).collect();
        carried.extend(all.iter().filter(|setting| setting.is_carried()).cloned());

        let config_home = env.get("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
        let usual_folder =
            config_home.map_or(env.home().join(".config"), PathBuf::from).join("git");
        let mut read = |key: &str, usual_name: &str| {
            let Some(setting) = last(&all, key) else {
                return read_if_there(&usual_folder.join(usual_name));
            };
            let Some(file) = setting.outside_file(&env.home()) else {
                carried.push(setting.clone());
                return Ok(Vec::new());
            };
            read_if_there(&file)
        };
        let ignore = read(IGNORE_KEY, "ignore")?;
        let attributes = read(ATTRIBUTES_KEY, "attributes")?;
        Ok(UserSettings { config: to_config(&carried), ignore, attributes })
    }

    /// Returns a folder in `store` that holds them. It is named after its content, so it is written
    /// once, and never changes under a sandbox.
    pub fn store(&self, store: &Path) -> Result<PathBuf> {
        let files =
            [("config", &self.config), ("ignore", &self.ignore), ("attributes", &self.attributes)];
        let name = uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_OID, format!("{files:?}").as_bytes());
        let folder = store.join(name.to_string());
        // After a power cut the files may be empty.
        let is_whole = || {
            let has = |name, content| fs::read(folder.join(name)).is_ok_and(|has| &has == content);
            files.into_iter().all(|(name, content)| has(name, content))
        };
        if !is_whole() {
            let unfinished = store.join(format!("new-{:016x}", fastrand::u64(..)));
            private_dir(&unfinished)?;
            private_dir(&folder)?;
            let written = files.into_iter().try_for_each(|(name, content)| {
                fs::write(unfinished.join(name), content)?;
                fs::rename(unfinished.join(name), folder.join(name))
            });
            remove_tree(&unfinished)?;
            written.context("cannot copy your git settings")?;
        }
        Ok(folder.canonicalize()?)
    }
}

/// One that cannot be read must not pass for one without rules.
fn read_if_there(file: &Path) -> Result<Vec<u8>> {
    match fs::read(file) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        content => content.with_context(|| format!("cannot read {}", file.display())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn home_with(config: &[u8]) -> (tempfile::TempDir, Environment) {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join(".gitconfig"), config).unwrap();
        let mut env = Environment::current().only(&["PATH"]);
        env.set("HOME", home.path());
        env.set("GIT_CONFIG_NOSYSTEM", "1");
        (home, env)
    }

    #[test]
    fn git_reads_any_setting_back_as_it_was_written() {
        let pieces = ["a", " ", "\"", "\\", "#", ";", ".", "]", "=", "\t", "é"];
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = || (0..6).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
        let mut setting =
            |_| Setting::new(format!("filter.{}.clean", text()), format!("{}\n{}", text(), text()));
        let settings: Vec<Setting> = (0..200).map(&mut setting).collect();
        let (home, env) = home_with(&to_config(&settings));
        let mut read = list(&Git::new(home.path(), &env)).unwrap();
        // The rest are those that we give on the command line.
        read.retain(|setting| setting.filter().is_some());
        assert_eq!(read, settings);
    }

    #[test]
    fn what_may_hold_a_credential_stays_behind() {
        let (home, env) = home_with(
            b"[user]\nname = Pat\nsigningKey = secret\n[http]\nextraHeader = secret\n\
              [url \"https://secret@example.com\"]\ninsteadOf = x\n[alias]\nup = !echo secret\n",
        );
        let settings = UserSettings::read(home.path(), &env).unwrap();
        assert_eq!(settings.config, b"[user]\n\tname = \"Pat\"\n");
    }
}
