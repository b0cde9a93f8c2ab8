//! Brings along the files that an agent's settings need: what their links lead to, and the
//! programs that their commands run. Any other file of the user's stays outside, and is named.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::exposed::join;
use super::home::PREFERENCES;
use super::mentions::{file_in, is_movable, path_in, words_of};
use super::settings::SettingsFile;
use super::{Mount, Run, bwrap, tools};
use crate::config::SandboxKind;

/// Each names a file or a folder of certificate authorities.
pub const CERTIFICATE_VARIABLES: [&str; 8] = [
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "AWS_CA_BUNDLE",
    "CODEX_CA_CERTIFICATE",
];
const COMMAND_KEYS: [&str; 2] = ["command", "args"];
const SCRIPT_EXTENSIONS: [&str; 12] =
    ["sh", "bash", "zsh", "fish", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php"];
/// A sandbox has its own of these.
const OWN_FOLDERS: [&str; 4] = ["/dev", "/proc", "/sys", "/run"];
/// A link deeper in a folder than this came with a plugin, and was not made by the user.
const MAX_OWN_LINK_DEPTH: usize = 3;
const MAX_LINK_DEPTH: usize = 6;
const MAX_MOUNTS: usize = 200;

/// The work for one start of a sandbox.
pub struct Carrier<'a> {
    run: &'a Run,
    home: PathBuf,
    /// The agent's own folders.
    agents: Vec<Mount>,
    /// What else the sandbox has in any case.
    given: Vec<Mount>,
    /// All are read-only.
    mounts: Vec<Mount>,
    left_out: BTreeSet<PathBuf>,
}

impl<'a> Carrier<'a> {
    pub fn new(run: &'a Run) -> Carrier<'a> {
        let mut given = run.sandbox.mounts.clone();
        if run.sandbox.kind == SandboxKind::Bwrap {
            given.extend(tools::mounts(run));
        }
        Carrier {
            run,
            home: run.job.home(),
            agents: run.home_mounts(),
            given,
            mounts: Vec::new(),
            left_out: BTreeSet::new(),
        }
    }

    /// Whether the sandbox has the host's file at this path, or a copy of it.
    pub fn shows(&self, path: &Path) -> bool {
        let is_mounted = |mount: &Mount| path.starts_with(&mount.target);
        (self.run.sandbox.kind == SandboxKind::Bwrap && bwrap::is_in_system(path))
            || self.all_mounts().any(is_mounted)
            || self.is_preference(path)
    }

    fn all_mounts(&self) -> impl Iterator<Item = &Mount> {
        self.agents.iter().chain(&self.given).chain(&self.mounts)
    }

    fn is_preference(&self, path: &Path) -> bool {
        let needs = &self.run.needs;
        let is_at_usual_place = |name: &&String| self.run.users_path(name) == self.home.join(name);
        let mut names = needs.preferences.iter().chain(&needs.logins).filter(is_at_usual_place);
        !self.run.sandbox.shared_home && names.any(|name| path.starts_with(self.home.join(name)))
    }

    /// Where something would have to be mounted so that the sandbox finds `source` at `inside`.
    /// `None` if it does already, or if the host has no such thing either.
    fn gap(&self, inside: &Path, source: &Path) -> Option<PathBuf> {
        let real = source.canonicalize().ok()?;
        if !self.shows(inside) {
            return Some(inside.into());
        }
        // It may be a link. Those in the agent's folders are followed for their own sake.
        let is_settled = |mount: &Mount| {
            inside.starts_with(&mount.target)
                && (real.starts_with(&mount.source) || mount.target.starts_with(PREFERENCES))
        };
        let is_there =
            self.is_preference(inside) || self.all_mounts().any(is_settled) || self.shows(&real);
        (!is_there).then_some(real)
    }

    /// Mounts `source`, if `chooser`, the real path of the file that names it, has that right.
    fn bring(&mut self, source: &Path, target: PathBuf, chooser: Option<&Path>) -> bool {
        let exposed = &self.run.exposed;
        let real = exposed.resolve(source).filter(|real| {
            let is_chosen_well = chooser.is_none_or(|chooser| exposed.may_name(chooser, real));
            is_chosen_well && self.may_show(real) && self.can_mount(real, &target)
        });
        match real {
            Some(source) => {
                self.mounts.push(Mount { source, target, writable: false });
                true
            }
            None => false,
        }
    }

    /// Not a folder that holds the home or all of the agent's files, and nothing of ours.
    fn may_show(&self, real: &Path) -> bool {
        let real_of = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
        let agents = self.run.needs.folders.iter().map(|name| self.run.users_path(name));
        let mut guarded = agents.chain([self.home.clone()]).chain(self.run.ours.clone());
        (real.is_file() || real.is_dir())
            && !guarded.any(|path| real_of(&path).starts_with(real))
            && !self.run.ours.iter().any(|ours| real.starts_with(real_of(ours)))
    }

    fn can_mount(&self, source: &Path, target: &Path) -> bool {
        let is_spellable = |path: &Path| {
            path.to_str().is_some_and(|text| !self.is_in_image() || !text.contains(':'))
        };
        self.mounts.len() < MAX_MOUNTS && is_spellable(source) && is_spellable(target)
    }

    fn is_in_image(&self) -> bool {
        self.run.sandbox.kind == SandboxKind::Podman
    }

    /// Follows the links in the agent's folders, and names a setting that is a link which may not
    /// be followed.
    pub fn follow_links(&mut self) {
        let needs = &self.run.needs;
        for name in needs.preferences.iter().chain(&needs.logins) {
            let path = self.run.users_path(name);
            let is_shown = path.canonicalize().is_ok_and(|real| self.shows(&real));
            if path.exists() && self.run.host_path(name).is_none() && !is_shown {
                self.left_out.insert(path);
            }
        }
        for folder in self.preference_folders() {
            self.follow_links_in(&folder, true);
        }
        // What the user has linked in may be anybody's work.
        for brought in self.mounts.clone() {
            self.follow_links_in(&brought, false);
        }
    }

    /// Each with the place where the sandbox sees it. A shared folder's other parts are the
    /// agent's own records.
    fn preference_folders(&self) -> Vec<Mount> {
        if !self.run.sandbox.shared_home {
            return self.agents.clone();
        }
        let folder = |name: &String| {
            let source = self.run.host_path(name).filter(|source| source.is_dir())?;
            Some(Mount { source, target: self.home.join(name), writable: true })
        };
        self.run.needs.preferences.iter().filter_map(folder).collect()
    }

    fn follow_links_in(&mut self, folder: &Mount, is_users: bool) {
        let walk = walkdir::WalkDir::new(&folder.source).min_depth(1).max_depth(MAX_LINK_DEPTH);
        let is_of_interest = |entry: &walkdir::DirEntry| {
            entry.file_name() != ".git" && entry.file_name() != "node_modules"
        };
        let entries = walk.into_iter().filter_entry(is_of_interest).flatten();
        for entry in entries.filter(walkdir::DirEntry::path_is_symlink) {
            let link = entry.path();
            let mut between = link.ancestors().skip(1).take(entry.depth() - 1);
            let is_in_clone = between.any(|folder| folder.join(".git").exists());
            let is_own = is_users && entry.depth() <= MAX_OWN_LINK_DEPTH && !is_in_clone;
            let Some(target) = destination(folder, link).and_then(|to| self.gap(&to, link)) else {
                continue;
            };
            // A link that climbs above the root could otherwise cover a folder of ours.
            let is_astray = target.starts_with("/run") && !target.starts_with(PREFERENCES);
            let covers_image = self.is_in_image() && bwrap::is_in_system(&target);
            if !is_own || is_astray || covers_image || !self.bring(link, target, None) {
                self.left_out.insert(link.into());
            }
        }
    }

    /// Brings the programs that a file's commands run, and the instructions that it takes in.
    pub fn follow_settings(&mut self, file: &SettingsFile) {
        let keys = &self.run.needs.command_keys;
        for entry in file.entries() {
            if !COMMAND_KEYS.contains(&entry.key) && !keys.iter().any(|key| key == entry.key) {
                self.name_if_file(file_in(entry.text));
            } else if entry.is_listed {
                self.follow_word(entry.text, file);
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

    pub fn bring_certificates(&mut self, paths: &str) {
        for path in std::env::split_paths(paths).filter(|path| path.is_absolute()) {
            if self.gap(&path, &path).is_some_and(|target| !self.bring(&path, target, None)) {
                self.left_out.insert(path);
            }
        }
    }

    /// The mounts, without those that a later one holds, and what is still missing.
    pub fn finish(mut self) -> (Vec<Mount>, Vec<PathBuf>) {
        let mut left_out = std::mem::take(&mut self.left_out);
        left_out.retain(|path| self.mounts.iter().all(|mount| mount.target != *path));
        self.mounts.sort_by(|one, other| one.target.cmp(&other.target));
        self.mounts.dedup_by(|later, earlier| later.target.starts_with(&earlier.target));
        (self.mounts, left_out.into_iter().collect())
    }
}

/// Where a link in a mounted folder leads, as the sandbox sees it.
fn destination(folder: &Mount, link: &Path) -> Option<PathBuf> {
    let inside = folder.target.join(link.parent()?.strip_prefix(&folder.source).ok()?);
    Some(join(&inside, &link.read_link().ok()?))
}

fn is_program(path: &Path) -> bool {
    let is_script = SCRIPT_EXTENSIONS.iter().any(|end| path.extension() == Some(end.as_ref()));
    let is_executable = |file: &std::fs::Metadata| file.permissions().mode() & 0o111 != 0;
    path.metadata().is_ok_and(|file| file.is_file() && (is_script || is_executable(&file)))
}
