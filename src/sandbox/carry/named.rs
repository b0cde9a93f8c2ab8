//! The files that an agent's settings name.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Carrier;
use crate::sandbox::bwrap;
use crate::sandbox::exposed::join;
use crate::sandbox::home::open_host_file;
use crate::sandbox::mentions::{file_in, is_movable, path_in, words_of};
use crate::sandbox::settings::SettingsFile;

const SCRIPT_EXTENSIONS: [&str; 12] =
    ["sh", "bash", "zsh", "fish", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php"];
/// A sandbox has its own of these.
const OWN_FOLDERS: [&str; 4] = ["/dev", "/proc", "/sys", "/run"];

impl Carrier<'_> {
    /// Brings the programs that a file's commands run, and the instructions that it takes in.
    pub fn follow_settings(&mut self, file: &SettingsFile) {
        for entry in file.entries() {
            if !self.run.needs.is_command(entry.key) {
                self.name_if_file(file_in(entry.text));
            } else {
                for word in words_of(entry.text).iter().map(String::as_str).chain([entry.text]) {
                    self.follow_word(word, file);
                }
            }
        }
        for import in &file.imports {
            let folder = file.path.parent().unwrap_or(&self.home);
            let source = join(folder, &path_in(import, &self.home).unwrap_or(import.into()));
            let inside = if import.starts_with(['~', '/']) {
                source.clone()
            } else {
                self.beside_copy(file, import)
            };
            self.bring_or_name(&source, &inside, source.is_file().then_some(file));
        }
    }

    /// What a relative path in a file means in the sandbox, where the file is at its usual place.
    fn beside_copy(&self, file: &SettingsFile, path: &str) -> PathBuf {
        let mut names = self.run.needs.preferences.iter();
        let usual = names.find(|name| self.run.users_path(name) == file.path);
        let copy = usual.map_or(file.path.clone(), |name| self.home.join(name));
        join(&copy, &Path::new("..").join(path))
    }

    fn follow_word(&mut self, word: &str, file: &SettingsFile) {
        let Some(inside) = self.users_path_in(word) else { return };
        let usual = inside.strip_prefix(&self.home).ok().and_then(Path::to_str);
        let source = match usual.filter(|_| is_movable(word)) {
            Some(name) => self.run.users_path(name),
            None => inside.clone(),
        };
        self.bring_or_name(&source, &inside, is_program(&source).then_some(file));
    }

    /// It is brought only if a settings file is given as its chooser.
    fn bring_or_name(&mut self, source: &Path, inside: &Path, chooser: Option<&SettingsFile>) {
        let Some(target) = self.gap(inside, source) else { return };
        // Nothing that a project holds decides what is mounted.
        let chooser = chooser.filter(|file| !file.path.starts_with(&self.run.sandbox.root));
        if !chooser.is_some_and(|file| self.bring(source, target, Some(&file.real))) {
            self.left_out.insert(source.into());
        }
    }

    /// The path in a word, unless the sandbox has something of its own there.
    fn users_path_in(&self, word: &str) -> Option<PathBuf> {
        let path = join("/".as_ref(), &path_in(word, &self.home)?);
        let is_sandboxes_own = self.home.starts_with(&path)
            || ["/tmp", "/var/tmp"].iter().any(|folder| path == Path::new(folder))
            || OWN_FOLDERS.iter().any(|folder| path.starts_with(folder))
            || (self.is_in_image() && bwrap::is_in_system(&path));
        (!is_sandboxes_own).then_some(path)
    }

    /// For an argument of the agent's.
    pub fn name_if_missing(&mut self, word: &str) {
        if let Some(path) = self.users_path_in(word) {
            self.bring_or_name(&path, &path, None);
        }
    }

    /// For a value that may be anything. Many name a folder that the agent does not need.
    pub fn name_if_file(&mut self, text: &str) {
        if self.users_path_in(text).is_some_and(|path| path.is_file()) {
            self.name_if_missing(text);
        }
    }
}

fn is_program(path: &Path) -> bool {
    let is_script = SCRIPT_EXTENSIONS.iter().any(|end| path.extension() == Some(end.as_ref()));
    let is_executable = |file: &std::fs::Metadata| file.permissions().mode() & 0o111 != 0;
    // On some disks every file is executable, one with keys too.
    let begins_as_program = || {
        let mut start = [0; 4];
        let file = path.canonicalize().and_then(|real| open_host_file(&real));
        file.and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && (start.starts_with(b"#!") || start == *b"\x7fELF")
    };
    let is_it = |file| is_script || (is_executable(&file) && begins_as_program());
    path.is_file() && path.metadata().is_ok_and(is_it)
}
