//! An agent asks before it works in a folder that the user has not trusted, and keeps the answers
//! by path. A worktree has a path of its own, so the agent must be told what its project's was.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::hooks::set_for_this_session;
use crate::base::{Environment, settings_file};
use crate::sandbox::{self, MovedFolders};

/// The `[trust]` table of an agent's file.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// The file in the home that has the answers.
    file: String,
    /// A JSON pointer to a list of trusted folders, or to a table of answers by folder.
    folders: String,
    /// A JSON pointer to the answer, in an entry of that table.
    answer: String,
    yes: Option<Value>,
    no: Option<Value>,
    /// The answer that trusts the folder above the one that it is kept for.
    yes_for_parent: Option<Value>,
    /// An answer for a folder also holds for the repositories in it.
    covers_repositories: bool,
    /// An answer for a repository also holds for its linked worktrees.
    pub follows_worktrees: bool,
    /// These make it trust `{dir}` for one launch.
    args: Vec<String>,
    env: BTreeMap<String, String>,
    /// They give it more than trust, so they are not used outside a sandbox.
    pub sandbox_only: bool,
    /// It starts anew once a person has answered, and so takes a prompt in its arguments twice.
    pub restarts: bool,
}

/// What the user has told one agent: folders, and whether each is trusted.
pub struct Answers {
    folders: Vec<(PathBuf, bool)>,
    covers_repositories: bool,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// With the folder in the checkout that the trust is for.
    Trusted(PathBuf),
    Refused,
    Unasked,
}

impl Spec {
    /// There are none if its file cannot be read. Blocks.
    pub fn read_answers(&self, home: &Path, moved: &MovedFolders) -> Answers {
        let path = moved.locate(home, &self.file);
        let text =
            sandbox::open_users_file(&path).and_then(std::io::read_to_string).unwrap_or_default();
        self.answers_in(&settings_file::parse(&path, &text).unwrap_or_default())
    }

    fn answers_in(&self, settings: &Value) -> Answers {
        let mut folders: Vec<(PathBuf, bool)> = match settings.pointer(&self.folders) {
            Some(Value::Array(list)) => {
                list.iter().filter_map(Value::as_str).map(|path| (path.into(), true)).collect()
            }
            Some(Value::Object(table)) => {
                table.iter().filter_map(|(path, entry)| self.answer(path.as_ref(), entry)).collect()
            }
            _ => Vec::new(),
        };
        folders.retain(|(path, _)| path.is_absolute());
        Answers { folders, covers_repositories: self.covers_repositories }
    }

    fn answer(&self, folder: &Path, entry: &Value) -> Option<(PathBuf, bool)> {
        let answer = Some(entry.pointer(&self.answer)?);
        let (folder, is_trusted) = if answer == self.yes.as_ref() {
            (folder, true)
        } else if answer == self.yes_for_parent.as_ref() {
            (folder.parent()?, true)
        } else if answer == self.no.as_ref() {
            (folder, false)
        } else {
            return None;
        };
        Some((folder.into(), is_trusted))
    }

    /// Sets the variables that make the agent trust a folder, and returns the arguments.
    pub fn grant(&self, folder: &Path, env: &mut Environment) -> Vec<String> {
        for (name, value) in &self.env {
            if !env.contains(name) {
                set_for_this_session(env, name, value);
            }
        }
        let quoted = Value::from(folder.to_string_lossy()).to_string();
        self.args.iter().map(|arg| arg.replace("{dir}", &quoted)).collect()
    }
}

impl Answers {
    /// Without the trust in a path where a sandbox could have put a link to another folder.
    pub fn without_planted(mut self, exposed: &sandbox::Exposed) -> Answers {
        self.folders.retain(|(path, is_trusted)| !is_trusted || exposed.resolve(path).is_some());
        self
    }

    /// The nearest answer decides, and of two for one folder a refusal does. Blocks.
    pub fn about(&self, checkout: &Path, dir: &Path) -> Verdict {
        let real = |(path, is_trusted): &(PathBuf, bool)| {
            (path.canonicalize().unwrap_or_else(|_| path.clone()), *is_trusted)
        };
        let nearest = (self.folders.iter().map(real))
            .filter(|(folder, _)| dir.starts_with(folder))
            .filter(|(folder, _)| self.covers_repositories || folder.starts_with(checkout))
            .max_by_key(|(folder, is_trusted)| (folder.components().count(), !is_trusted));
        match nearest {
            None => Verdict::Unasked,
            Some((_, false)) => Verdict::Refused,
            Some((folder, true)) if folder.starts_with(checkout) => Verdict::Trusted(folder),
            Some((_, true)) => Verdict::Trusted(checkout.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn trusted(spec: &str, settings: Value) -> Verdict {
        let spec: Spec = toml::from_str(spec).unwrap();
        spec.answers_in(&settings).about("/src/api".as_ref(), "/src/api/sub".as_ref())
    }

    #[test]
    fn trust_does_not_follow_a_link_that_a_sandbox_could_have_made() {
        let dir = tempfile::tempdir().unwrap();
        let [project, other] = ["project", "other"].map(|name| {
            std::fs::create_dir(dir.path().join(name)).unwrap();
            dir.path().join(name).canonicalize().unwrap()
        });
        std::os::unix::fs::symlink(&other, project.join("sub")).unwrap();
        let is_trusted = |exposed: Vec<PathBuf>| {
            let answers = Spec::default().answers_in(&json!([project.join("sub")]));
            let answers = answers.without_planted(&sandbox::Exposed(exposed));
            matches!(answers.about(&other, &other), Verdict::Trusted(_))
        };
        assert!(is_trusted(Vec::new()) && !is_trusted(vec![project.clone()]));
    }

    #[test]
    fn the_nearest_answer_decides() {
        let spec = "answer = '/ok'\nyes = true\nno = 'never'";
        let with = |root: Value, sub: Value| {
            trusted(spec, json!({ "/src/api": { "ok": root }, "/src/api/sub": { "ok": sub } }))
        };
        assert_eq!(with(true.into(), false.into()), Verdict::Trusted("/src/api".into()));
        assert_eq!(with("never".into(), true.into()), Verdict::Trusted("/src/api/sub".into()));
        assert_eq!(with(true.into(), "never".into()), Verdict::Refused);
        assert_eq!(with(false.into(), Value::Null), Verdict::Unasked);
    }

    #[test]
    fn a_folder_above_the_repository_counts_only_for_some_agents() {
        assert_eq!(trusted("", json!(["/src"])), Verdict::Unasked);
        let covers = "covers_repositories = true";
        assert_eq!(trusted(covers, json!(["/src"])), Verdict::Trusted("/src/api".into()));
        assert_eq!(trusted(covers, json!(["/src/ap", "", ".", 1])), Verdict::Unasked);
    }
}
