//! Where the team files lie, how their bytes become text, and how they are written.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt, Permissions, PermissionsExt};

use super::source::{IS_LINK, too_large};
use crate::base::files::{open_root, replace_with};
use crate::base::ids::hex;
use crate::base::text::{plain, printable};

pub const FOLDER: &str = ".agents";
pub const SETTINGS: &str = ".agents/team.toml";
pub const RULES: &str = ".agents/rules.md";
pub const CONTEXT: &str = ".agents/context.md";
pub const PERSONAS: &str = ".agents/personas";
pub const KNOWLEDGE: &str = ".agents/knowledge";
pub const REVIEWS: &str = ".agents/reviews";
pub const WIKI: &str = ".agents/wiki";
pub const TICKETS: &str = ".agents/tickets";
pub const RUNS: &str = ".agents/runs";
/// Other tools' notes, which the wiki reads where they lie. Each has the prefix of its pages.
pub const OTHERS_NOTES: [(&str, &str); 2] =
    [(".serena/memories", "serena/"), (".planning", "gsd/")];

const MAX_NAME_CHARS: usize = 64;
const MAX_PROBLEM_CHARS: usize = 500;

/// What a file is to the team.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Settings,
    Rules,
    Context,
    Persona,
    Entry,
    Review,
    Page,
}

impl Role {
    /// With the name that the file defines, in lower case. `path` is from the top of the checkout.
    pub fn of(path: &str) -> Option<(Role, String)> {
        let path = path.to_lowercase();
        let fixed = [(SETTINGS, Role::Settings), (RULES, Role::Rules), (CONTEXT, Role::Context)];
        if let Some((_, role)) = fixed.into_iter().find(|(known, _)| *known == path) {
            return Some((role, String::new()));
        }
        let name_in = |folder: &str| {
            let name = path.strip_prefix(folder)?.strip_prefix('/')?.strip_suffix(".md")?;
            // Editors leave hidden files.
            name.split('/').all(|part| !part.starts_with('.')).then_some(name)
        };
        let flat = [(PERSONAS, Role::Persona), (KNOWLEDGE, Role::Entry), (REVIEWS, Role::Review)];
        for (folder, role) in flat {
            if let Some(name) = name_in(folder) {
                return (!name.contains('/') && name != "readme").then(|| (role, name.into()));
            }
        }
        let mut pages = [(WIKI, "")].into_iter().chain(OTHERS_NOTES);
        pages.find_map(|(folder, prefix)| {
            Some((Role::Page, format!("{prefix}{}", name_in(folder)?)))
        })
    }

    pub fn max_bytes(self) -> u64 {
        match self {
            Role::Entry | Role::Review | Role::Settings => 16 << 10,
            Role::Persona | Role::Context => 32 << 10,
            Role::Rules | Role::Page => 1 << 20,
        }
    }
}

/// Why a file is left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Mistake {
    /// From 1.
    pub line: Option<usize>,
    pub cause: String,
}

impl Mistake {
    pub fn at(line: usize, cause: impl ToString) -> Mistake {
        Mistake { line: Some(line), cause: cause.to_string() }
    }

    pub fn in_whole_file(cause: impl ToString) -> Mistake {
        Mistake { line: None, cause: cause.to_string() }
    }

    pub fn describe(&self, path: &str) -> String {
        let line = self.line.map(|number| format!(":{number}")).unwrap_or_default();
        printable(&format!("{path}{line}: {}", self.cause), MAX_PROBLEM_CHARS)
    }
}

pub fn utf8(bytes: &[u8]) -> Result<&str, Mistake> {
    str::from_utf8(bytes).map_err(|error| {
        let line = memchr::memchr_iter(b'\n', &bytes[..error.valid_up_to()]).count() + 1;
        Mistake::at(line, "expected UTF-8 text; save the file in that encoding")
    })
}

/// A text as a person sees it, with its lines kept in their places. What a reviewer could not see
/// must not reach a model.
pub fn visible(text: &str) -> String {
    let is_tag = |c| matches!(c, '\u{e0000}'..='\u{e0fff}');
    let has_no_width = |c| matches!(c, '\u{feff}' | '\u{200b}' | '\u{2060}'..='\u{2064}');
    let is_simple = |byte: u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    if text.bytes().all(is_simple) {
        return text.into();
    }
    plain(&text.replace("\r\n", "\n").replace('\r', "\n"))
        .replace(|c| is_tag(c) || has_no_width(c), "")
}

/// A text without the comment at its top, which is for people.
pub fn prose(text: &str) -> &str {
    let text = text.trim();
    let comment = text.strip_prefix("<!--").filter(|rest| !rest.starts_with(" agents:rules"));
    comment.and_then(|rest| rest.split_once("-->")).map_or(text, |(_, rest)| rest.trim())
}

/// Refuses a text in which git has left both sides of a conflict.
pub fn refuse_conflict(text: &str) -> Result<(), Mistake> {
    let start = text.lines().position(|line| line.starts_with("<<<<<<< "));
    match start.filter(|_| text.contains("\n>>>>>>> ")) {
        Some(index) => Err(Mistake::at(index + 1, "a merge has left a conflict here")),
        None => Ok(()),
    }
}

/// SHA-256 in hexadecimal. Editors change the space at the ends of lines, so that does not count.
pub fn hash(text: &str) -> String {
    let mut digest = aws_lc_rs::digest::Context::new(&aws_lc_rs::digest::SHA256);
    for line in text.trim().lines() {
        digest.update(line.trim_end().as_bytes());
        digest.update(b"\n");
    }
    hex(digest.finish().as_ref())
}

/// The name of a persona or an entry becomes part of a path.
pub fn check_name(name: &str) -> Result<(), Mistake> {
    let is_valid = name.starts_with(char::is_alphanumeric)
        && name.chars().count() <= MAX_NAME_CHARS
        && name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c));
    if is_valid {
        return Ok(());
    }
    Err(Mistake::in_whole_file(format!(
        "a name begins with a letter or digit, and has at most {MAX_NAME_CHARS} of those, spaces, \
         `-`, `_` and `.`"
    )))
}

/// Writes a file of a checkout in one step, and makes the folders that lead to it. No link is
/// followed. A new file gets the permissions of the checkout's own folder.
pub fn write(root: &Path, path: &str, text: &str) -> Result<()> {
    let write = || {
        let root = open_root(root)?;
        let folder_mode = root.dir_metadata()?.permissions().mode() & 0o2777;
        make_folders(&root, Path::new(path).parent().unwrap_or("".as_ref()), folder_mode)?;
        let mode = match root.symlink_metadata(path) {
            Ok(old) => {
                ensure!(old.is_file(), "it is not a regular file");
                old.permissions().mode()
            }
            Err(_) => folder_mode & 0o666,
        };
        Ok(replace_with(&root, path.as_ref(), |file| {
            file.write_all(text.as_bytes())?;
            file.set_permissions(std::fs::Permissions::from_mode(mode))?;
            file.sync_all()
        })?)
    };
    write().with_context(|| format!("cannot write {}", printable(path, MAX_PROBLEM_CHARS)))
}

fn make_folders(root: &Dir, folder: &Path, mode: u32) -> Result<()> {
    let Some(parent) = folder.parent() else { return Ok(()) };
    make_folders(root, parent, mode)?;
    match root.create_dir(folder) {
        Ok(()) => root.set_permissions(folder, Permissions::from_mode(mode))?,
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let is_folder = root.symlink_metadata(folder)?.is_dir();
            ensure!(is_folder, "{} is a link or a file, and not a folder", folder.display());
        }
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

/// One of our folders in `.agents/`. `None` if it is not there.
pub fn open_folder(root: &Path, path: &str) -> Result<Option<Dir>> {
    let open = || {
        let root = open_root(root)?;
        for folder in [FOLDER, path] {
            match root.symlink_metadata(folder) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                found => ensure!(!found?.is_symlink(), IS_LINK),
            }
        }
        Ok(Some(root.open_dir(path)?))
    };
    open().with_context(|| format!("cannot read {path}"))
}

/// What a folder holds, in order.
pub fn names_in(dir: &Dir, folder: &str) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in dir.read_dir(folder)? {
        names.extend(entry?.file_name().into_string());
    }
    names.sort_unstable();
    Ok(names)
}

/// A Markdown file's name in lower case, without its ending. Editors leave hidden files.
pub fn markdown_name(name: &str) -> Option<String> {
    let name = name.to_lowercase();
    name.strip_suffix(".md").filter(|stem| !stem.starts_with('.')).map(String::from)
}

/// A file of at most `limit` bytes, as a person sees it.
pub fn read_text(dir: &Dir, path: &str, limit: u64) -> Result<String, Mistake> {
    const USUAL_BYTES: usize = 2048;
    let mut options = OpenOptions::new();
    options.read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    let file = dir.open_with(path, &options).map_err(Mistake::in_whole_file)?;
    let mut bytes = Vec::with_capacity(USUAL_BYTES);
    file.take(limit + 1).read_to_end(&mut bytes).map_err(Mistake::in_whole_file)?;
    if bytes.len() as u64 > limit {
        return Err(too_large(limit));
    }
    Ok(visible(utf8(&bytes)?))
}

/// The real name of a file in `.agents/`, whatever its letter case.
pub fn find(root: &Path, path: &str) -> Option<String> {
    let entries = open_root(root).ok()?.read_dir(FOLDER).ok()?.flatten();
    let mut paths =
        entries.filter_map(|entry| Some(format!("{FOLDER}/{}", entry.file_name().to_str()?)));
    paths.find(|found| found.eq_ignore_ascii_case(path))
}

/// The same, or `path` itself if it is not there.
pub fn spelled(root: &Path, path: &str) -> String {
    find(root, path).unwrap_or(path.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_known_by_its_path_in_any_letter_case() {
        let role = |path| Role::of(path).map(|(role, name)| format!("{role:?} {name}"));
        assert_eq!(role(".agents/RULES.md").unwrap(), "Rules ");
        assert_eq!(role(".agents/Personas/Writer.MD").unwrap(), "Persona writer");
        assert_eq!(role(".agents/wiki/ops/Deploy.md").unwrap(), "Page ops/deploy");
        assert_eq!(role(".planning/STATE.md").unwrap(), "Page gsd/state");
        for other in [
            ".agents/skills/a.md",
            ".agents/rules/a.md",
            ".agents/personas/.#a.md",
            ".agents/personas/a.md~",
            ".agents/knowledge/README.md",
            ".agents/wikipedia.md",
        ] {
            assert_eq!(role(other), None, "{other}");
        }
    }

    #[test]
    fn the_hash_ignores_how_an_editor_saves() {
        let clean = hash("a\n\nb");
        assert_eq!(hash(&visible("\u{feff}\r\na \r\n\r\nb\r\n")), clean);
        assert_eq!(hash(&visible("a\r\rb")), clean);
        assert_ne!(hash("a\nb"), clean);
        assert_eq!(&hash("abc")[..16], "edeaaff3f1774ad2");
    }

    #[test]
    fn what_cannot_be_seen_is_dropped() {
        assert_eq!(visible("a\x1b[8mb\u{e0041}\u{200b}\u{202e}é\r\n"), "abé\n");
    }

    #[test]
    fn no_link_is_written_through() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path();
        write(root, "real/a.md", "old").unwrap();
        std::os::unix::fs::symlink("real", root.join("folder")).unwrap();
        std::os::unix::fs::symlink("real/a.md", root.join("file")).unwrap();
        for path in ["folder/a.md", "file", "../a.md"] {
            assert!(write(root, path, "new").is_err(), "{path}");
        }
        assert_eq!(std::fs::read_to_string(root.join("real/a.md")).unwrap(), "old");
    }
}
