//! One of the files that agents read their instructions from, wherever its name leads.

use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::block::Document;
use super::{OPTIONAL_TARGETS, SHARED};
use crate::base::files::{open_beneath, open_root};
use crate::team::files::{self, Role};

const MAX_LINKS: usize = 8;
const MAX_BYTES: u64 = 4 << 20;

pub struct ToolFile {
    /// Where it really is, from the top of the checkout.
    pub path: String,
    /// `None` if it is not there.
    pub text: Option<String>,
    pub document: Document,
    /// Its device and inode, if it has a second name by a hard link.
    shared_inode: Option<(u64, u64)>,
}

impl ToolFile {
    /// `root` has no link in it.
    pub fn open(root: &Path, name: &str) -> Result<ToolFile> {
        let path = resolve(root, name)?;
        let file = match open_beneath(root, path.as_ref()) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let document = Document::default();
                return Ok(ToolFile { path, text: None, document, shared_inode: None });
            }
            file => file.with_context(|| format!("cannot read {name}"))?,
        };
        let about = file.metadata()?;
        ensure!(about.len() <= MAX_BYTES, "{name} has more than {} MiB", MAX_BYTES >> 20);
        let mut bytes = Vec::new();
        file.take(MAX_BYTES).read_to_end(&mut bytes)?;
        let broken = |mistake: files::Mistake| anyhow!(mistake.describe(&path));
        let text = files::utf8(&bytes).map_err(broken)?;
        Ok(ToolFile {
            document: Document::parse(text).map_err(broken)?,
            text: Some(text.into()),
            shared_inode: (about.nlink() > 1).then(|| (about.dev(), about.ino())),
            path,
        })
    }

    pub fn exists(&self) -> bool {
        self.text.is_some()
    }

    pub fn is_same(&self, other: &ToolFile) -> bool {
        self.path == other.path
            || (self.shared_inode.is_some() && self.shared_inode == other.shared_inode)
    }

    pub fn is_hard_linked(&self) -> bool {
        self.shared_inode.is_some()
    }

    /// Its name is a link to the rules themselves.
    pub fn is_source(&self) -> bool {
        matches!(Role::of(&self.path), Some((Role::Rules, _)))
    }

    /// Whether the user's own text has the shared file read with it.
    pub fn imports_shared(&self) -> bool {
        self.document.own_text().split_whitespace().any(is_import_of_shared)
    }

    /// A file that would be empty is deleted.
    pub fn save(&self, root: &Path, text: &str) -> Result<()> {
        let path = &self.path;
        if self.is_hard_linked() {
            // A new file in its place would part it from its other name.
            let copy = format!("{path}.agents-new");
            files::write(root, &copy, text)?;
            let root = open_root(root)?;
            let written = root.create(path).and_then(|mut file| file.write_all(text.as_bytes()));
            written.with_context(|| format!("cannot write {path}; its text is in {copy}"))?;
            Ok(root.remove_file(copy)?)
        } else if text.trim_start_matches('\u{feff}').trim().is_empty() {
            open_root(root)?.remove_file(path).with_context(|| format!("cannot delete {path}"))
        } else {
            files::write(root, path, text)
        }
    }
}

pub fn is_import_of_shared(word: &str) -> bool {
    let path = word.strip_prefix('@').unwrap_or_default();
    path.trim_start_matches(['.', '/']).trim_end_matches(['.', ',']) == SHARED
}

/// A repository chooses its links, so they may lead only to its own Markdown.
fn resolve(root: &Path, name: &str) -> Result<String> {
    let mut path = root.join(name);
    for _ in 0..MAX_LINKS {
        path = with_real_folder(&path)?;
        if let Ok(target) = path.read_link() {
            path = path.with_file_name("").join(target);
            continue;
        }
        let inside = path.strip_prefix(root).ok().and_then(Path::to_str);
        let inside = inside.with_context(|| format!("{name} is a link out of the checkout"))?;
        let is_text = inside.to_lowercase().ends_with(".md") || OPTIONAL_TARGETS.contains(&inside);
        let is_gits = inside.split('/').any(|part| part.eq_ignore_ascii_case(".git"));
        ensure!(is_text && !is_gits, "{name} is a link to something other than a Markdown file");
        return Ok(inside.into());
    }
    bail!("{name} is a link that leads in a circle")
}

fn with_real_folder(path: &Path) -> Result<PathBuf> {
    let existing = path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(path);
    Ok(existing.canonicalize()?.join(path.strip_prefix(existing)?))
}
