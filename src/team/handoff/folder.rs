//! Finds the folders of a checkout's handoffs, and reads their files. Anyone may have written them.

use std::cmp::Reverse;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::{HANDOFFS, MAX_PATH_CHARS, POSITION_FILE, Position, TEXT_FILE};
use crate::base::files;
use crate::base::text::{is_unsafe, printable, without_bom};

/// Of a file that we write as a few lines of JSON.
pub(super) const MAX_JSON_BYTES: u64 = 64 << 10;
/// How many handoffs an error names.
const MAX_SUGGESTIONS: usize = 5;
const DATE_PREFIX_LEN: usize = "YYYY-MM-DD-".len();

/// One handoff's folder in a checkout.
pub(super) struct Folder<'a> {
    pub root: &'a Path,
    pub name: String,
    pub position: Position,
}

impl Folder<'_> {
    /// From the top of the checkout.
    pub fn path(&self, file: &str) -> String {
        format!("{HANDOFFS}/{}/{file}", self.name)
    }

    /// At most `limit` bytes of a file.
    pub fn read(&self, file: &str, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let opened = files::open_beneath(self.root, self.path(file).as_ref())?;
        opened.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn read_position(&self) -> io::Result<Position> {
        Ok(parse_json(&self.read(POSITION_FILE, MAX_JSON_BYTES)?)?)
    }
}

/// An editor may have put a byte order mark before it.
pub(super) fn parse_json<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(without_bom(bytes))
}

#[derive(Default)]
pub(super) struct Found<'a> {
    /// Newest first.
    pub folders: Vec<Folder<'a>>,
    /// A line on each handoff that cannot be read.
    pub problems: Vec<String>,
}

pub(super) fn find_all(root: &Path) -> Found<'_> {
    let mut found = Found::default();
    let entries = files::open_root(root).and_then(|root| root.read_dir(HANDOFFS));
    for entry in entries.into_iter().flatten().flatten() {
        let Ok(name) = entry.file_name().into_string() else { continue };
        let shown = printable(&name, MAX_PATH_CHARS);
        let folder = Folder { root, name, position: Position::default() };
        match folder.read_position() {
            Ok(_) if folder.name.contains(is_unsafe) => {
                let problem = format!("the handoff {shown} has a control character in its name");
                found.problems.push(problem);
            }
            Ok(position) => found.folders.push(Folder { position, ..folder }),
            Err(error) => {
                if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) {
                    let cause = printable(&error.to_string(), MAX_PATH_CHARS);
                    found.problems.push(format!("cannot read {shown}/{POSITION_FILE}: {cause}"));
                }
            }
        }
    }
    found.folders.sort_by_cached_key(|it| Reverse((it.position.created, it.name.clone())));
    found
}

/// The handoff of this name or path, or with none the newest. The date may be left out.
pub(super) fn find<'a>(root: &'a Path, written: &str) -> Result<Folder<'a>> {
    let wanted = written.trim_end_matches(TEXT_FILE).trim_end_matches('/');
    let wanted = wanted.rsplit('/').next().unwrap_or_default();
    let Found { mut folders, problems } = find_all(root);
    let problem = problems.first().map_or("pull first?", String::as_str);
    ensure!(
        !folders.is_empty(),
        "there is no handoff in {}; {problem}",
        root.join(HANDOFFS).display()
    );
    let names = || folders.iter().map(|folder| folder.name.as_str());
    let index = (names().position(|name| name == written))
        .or_else(|| names().position(|name| name == wanted))
        .or_else(|| wanted.is_empty().then_some(0))
        .or_else(|| names().position(|name| name.get(DATE_PREFIX_LEN..) == Some(wanted)));
    let Some(index) = index else {
        let newest: Vec<&str> = names().take(MAX_SUGGESTIONS).collect();
        let wanted = printable(wanted, MAX_PATH_CHARS);
        let verb = if newest.len() == 1 { "only one is" } else { "newest are" };
        bail!("there is no handoff {wanted}; the {verb} {}", newest.join(", "));
    };
    Ok(folders.swap_remove(index))
}
