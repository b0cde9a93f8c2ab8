//! Finds the paths and the variables in the text of a setting.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::base::files::expand_home;

/// What a shell sends to a file, which need not be there.
static REDIRECTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#">>?\s*("[^"]*"|[^\s;|&)]+)"#).expect("a valid pattern"));
static WITH_DEFAULT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\$\{\w+:-(.*)\}/").expect("a valid pattern"));
static FILE_REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{file:([^}]+)\}|^file://(.+)").expect("a valid pattern"));
/// `$NAME`, `${NAME}` or `{env:NAME}`, with the `/` that follows if it begins a path.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:\$\{?|\{env:)([A-Z_][A-Z0-9_]*)\}?"?(/)?"#).expect("a valid pattern")
});

/// The words of a shell command, those of a quoted command within it included.
pub fn words_of(command: &str) -> Vec<String> {
    let command = REDIRECTION.replace_all(command, " ");
    let mut words = shlex::split(&command).unwrap_or_default();
    let is_between_words = |c: char| c.is_whitespace() || ";|&()<`".contains(c);
    words.extend(command.replace(['"', '\''], "").split(is_between_words).map(String::from));
    words
}

/// The whole path that a word is, or that it gives to a flag or a variable.
pub fn path_in(word: &str, home: &Path) -> Option<PathBuf> {
    let as_path = |word: &str| {
        let word = WITH_DEFAULT.replace(word, "$1/");
        let word = word.replacen("${HOME}", "~", 1).replacen("$HOME", "~", 1);
        Some(expand_home(&word, home)).filter(|path| path.is_absolute())
    };
    as_path(word).or_else(|| as_path(word.split_once('=')?.1))
}

/// The path in the project that a word may be: relative, or after a variable that holds its folder.
pub fn in_project(word: &str) -> Option<String> {
    let path = if word.starts_with('$') { word.split_once('/')?.1 } else { word };
    let path = path.trim_start_matches("./");
    let is_plain = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    (is_plain && !path.is_empty()).then(|| path.into())
}

/// Whether a word gives a usual place that a variable may move, as `${BOT_HOME:-~/.bot}/a` does.
pub fn is_movable(word: &str) -> bool {
    WITH_DEFAULT.is_match(word)
}

/// The text of a setting that may be a file's path: all of it, or a reference in it.
pub fn file_in(text: &str) -> &str {
    let found = FILE_REFERENCE.captures(text).and_then(|found| found.get(1).or(found.get(2)));
    found.map_or(text, |path| path.as_str())
}

/// The variables that a text refers to, each with whether it begins a path.
pub fn variables_in(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let references = VARIABLE.captures_iter(text);
    references.filter_map(|found| Some((found.get(1)?.as_str(), found.get(2).is_some())))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn paths(command: &str) -> BTreeSet<PathBuf> {
        words_of(command).iter().filter_map(|word| path_in(word, "/h".as_ref())).collect()
    }

    #[test]
    fn a_path_is_found_however_a_shell_command_spells_it() {
        for command in [
            "~/a",
            "sh \"$HOME\"/a",
            "bash -c 'true; ${HOME}/a|cat'",
            "echo $(/h/a) 2>/log >> \"$HOME/log\"",
            "tool --config=~/a it's",
            "${BOT_HOME:-$HOME}/a",
        ] {
            let found = paths(command);
            assert!(found.contains(Path::new("/h/a")), "{command}: {found:?}");
            assert!(!found.iter().any(|path| path.ends_with("log")), "{command}: {found:?}");
        }
        assert!(paths("node '/h/my tools/a.js'").contains(Path::new("/h/my tools/a.js")));
        assert_eq!(paths("./a \"$PROJECT\"/a b/c https://a.example/b"), BTreeSet::new());
    }

    #[test]
    fn any_text_gives_only_whole_paths() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["~", "/", "$HOME", "${A:-", "}", "\"", "'", ">", " ", "=", "é", "\\", "\0"];
        for _ in 0..2000 {
            let text: String = std::iter::from_fn(|| random.choice(pieces)).take(10).collect();
            assert!(paths(&text).iter().all(|path| path.is_absolute()), "{text}");
        }
    }

    #[test]
    fn references_to_files_and_variables_are_found() {
        assert_eq!(file_in("Bearer {file:~/key}"), "~/key");
        assert_eq!(file_in("file:///a/b.js"), "/a/b.js");
        let found: Vec<_> = variables_in("{env:A} ${B}/x \"$C\"/y $D ${E:-z}/").collect();
        assert_eq!(found, [("A", false), ("B", true), ("C", true), ("D", false), ("E", false)]);
    }
}
