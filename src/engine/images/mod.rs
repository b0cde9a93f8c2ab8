//! Takes an image that the user pastes or drops into a sandbox, which cannot see the original.
//!
//! The copy goes into the session's channel, which the sandbox can only read, and the program is
//! pasted that path. Only a paste in a pane does this. A prompt never does, as agents can send
//! those.

mod paths;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::store::record::Spec;
use crate::base::files;
use crate::base::text::printable;
use crate::platform;
use crate::sandbox::{self, Exposed};
use crate::terminal::input::Input;
pub use paths::image_paths;

const MAX_IMAGES: usize = 10;
const MAX_IMAGE_BYTES: u64 = 32 << 20;
const MAX_NAME_CHARS: usize = 80;
const MAX_SHOWN_CHARS: usize = 200;
/// How PNG, JPEG and GIF begin.
const SIGNATURES: [&[u8]; 3] = [b"\x89PNG", b"\xff\xd8\xff", b"GIF8"];

pub struct Importer {
    pub spec: Spec,
    pub session_dir: PathBuf,
    /// Where a sandbox may have planted a link.
    pub exposed: Exposed,
    /// What a program last put on the user's clipboard.
    pub programs_clipboard: Arc<[u8]>,
}

#[derive(Default)]
pub struct Imported {
    /// One for each path, in place of the user's paste. Empty if nothing was copied.
    pub pastes: Vec<Input>,
    pub problems: Vec<String>,
}

impl Importer {
    /// `paths` are the [`image_paths`] of `paste`. Blocks.
    pub fn import(&self, paste: &[u8], paths: &[PathBuf]) -> Result<Imported> {
        let hidden = paths.iter().filter(|path| !self.is_in_sight(&self.expanded(path))).count();
        ensure!(hidden == 0 || paths.len() <= MAX_IMAGES, "drop at most {MAX_IMAGES} at once");
        let is_planted = could_come_from(paste, &self.programs_clipboard);
        let mut imported = Imported::default();
        let mut has_copied = false;
        for path in paths {
            let mut path = self.expanded(path);
            if !self.is_in_sight(&path) {
                match self.copy_in(&path, is_planted) {
                    Ok(copy) => {
                        path = copy;
                        has_copied = true;
                    }
                    Err(error) => {
                        let shown = printable(&path.to_string_lossy(), MAX_SHOWN_CHARS);
                        let problem = format!("{shown} was not copied into the sandbox: {error:#}");
                        imported.problems.push(problem);
                    }
                }
            }
            let word = shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
            imported.pastes.push(Input::Paste(format!("{word} ").into()));
        }
        if !has_copied {
            imported.pastes.clear();
        }
        Ok(imported)
    }

    fn expanded(&self, path: &Path) -> PathBuf {
        path.strip_prefix("~").map_or(path.into(), |rest| self.spec.env.home().join(rest))
    }

    fn is_in_sight(&self, path: &Path) -> bool {
        let mounts = self.spec.sandbox.iter().flat_map(|sandbox| &sandbox.mounts);
        let mut folders = mounts.map(|mount| mount.target.as_path());
        folders.any(|folder| path.starts_with(folder)) || path.starts_with(sandbox::CHANNEL)
    }

    /// Returns the copy's path inside the sandbox.
    fn copy_in(&self, path: &Path, is_planted: bool) -> Result<PathBuf> {
        ensure!(!is_planted, "a session's program put that path on your clipboard");
        ensure!(path.try_exists()?, "the server's machine has no such file");
        let real = self.exposed.resolve(path).context("a sandbox could have made a link to it")?;
        let image = read_image(&real)?;
        let copy = Path::new("images").join(format!("{:08x}", fastrand::u32(..)));
        let copy = copy.join(plain_name(path));
        files::replace_beneath(&sandbox::channel(&self.session_dir), &copy, &image)?;
        Ok(Path::new(sandbox::CHANNEL).join(copy))
    }
}

/// No part of `real` is a link, and one that is swapped in meanwhile is not followed.
fn read_image(real: &Path) -> Result<Vec<u8>> {
    let file = platform::open_without_links(real)?;
    ensure!(file.metadata()?.is_file(), "it is not a regular file");
    let mut bytes = Vec::new();
    file.take(MAX_IMAGE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_IMAGE_BYTES, "it is over {} MiB", MAX_IMAGE_BYTES >> 20);
    let is_webp = bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WEBP");
    let is_image = is_webp || SIGNATURES.iter().any(|signature| bytes.starts_with(signature));
    ensure!(is_image, "it is not a PNG, JPEG, GIF or WebP image");
    Ok(bytes)
}

/// A name that needs no quotes, which each agent reads in its own way.
fn plain_name(path: &Path) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let stem: String = stem.chars().take(MAX_NAME_CHARS).map(plain).collect();
    format!("{stem}.{}", path.extension().unwrap_or_default().to_ascii_lowercase().display())
}

/// Whether a terminal could make this paste of that clipboard. Terminals change white space, and
/// drop control characters, some with the sequences that those begin.
fn could_come_from(paste: &[u8], clipboard: &[u8]) -> bool {
    let letters = |text: &[u8]| -> Vec<u8> {
        text.iter().copied().filter(u8::is_ascii_alphanumeric).collect()
    };
    let is_control = |c: char| c.is_control() && !c.is_ascii_whitespace();
    if String::from_utf8_lossy(clipboard).contains(is_control) {
        let mut rest = clipboard.iter();
        return letters(paste).iter().all(|letter| rest.any(|other| other == letter));
    }
    memchr::memmem::find(&letters(clipboard), &letters(paste)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_planted_path_is_known_whatever_the_terminal_strips() {
        let paste = b"/pictures/a.png\r";
        for planted in ["/pictures/a.png\n", "/pic\x1b[201~tures/a.png", "/pictures/a.png\0more"] {
            assert!(could_come_from(paste, planted.as_bytes()), "{planted:?}");
        }
        for other in ["", "/pictures/b.png", "the pictures are in\na folder, as png"] {
            assert!(!could_come_from(paste, other.as_bytes()), "{other:?}");
        }
    }

    #[test]
    fn a_link_that_was_swapped_in_is_not_followed() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        std::fs::write(root.join("a.gif"), "GIF89a").unwrap();
        std::os::unix::fs::symlink(".", root.join("link")).unwrap();
        assert!(read_image(&root.join("a.gif")).is_ok());
        assert!(read_image(&root.join("link/a.gif")).is_err());
    }
}
