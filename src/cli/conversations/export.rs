//! Receives an export part by part. It is written under another name, and takes its place only
//! once it is whole.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use flate2::write::GzEncoder;
use tokio::signal::unix::{SignalKind, signal};

use crate::api::{self, Client};
use crate::base::files::{private_dir, private_file, remove_tree};
use crate::cli::output;
use crate::conversation::sfs;
use crate::conversation::store::MARKDOWN_FILE;

/// A name that ends so is surely not meant for a folder.
const OTHER_FORMATS: [&str; 6] = [".zip", ".tar", ".json", ".jsonl", ".txt", ".html"];
const ARCHIVE_FILE: &str = "archive.tar.gz";
const MEMBER_MODE: u32 = 0o600;

/// What a path asks for.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Folder,
    Archive,
    Markdown,
}

impl Kind {
    fn of(path: &Path) -> Result<Kind> {
        let name = path.to_string_lossy().to_lowercase();
        ensure!(
            !OTHER_FORMATS.iter().any(|ending| name.ends_with(ending)),
            "cannot export as {}: expected a folder, a .tar.gz, an .md, or - for Markdown on \
             standard output",
            path.display()
        );
        Ok(if name.ends_with(".md") {
            Kind::Markdown
        } else if name.ends_with(".tar.gz") || name.ends_with(".tgz") {
            Kind::Archive
        } else {
            Kind::Folder
        })
    }
}

/// Returns the server's warnings.
pub async fn run(client: &mut Client, conversation: String, path: &Path) -> Result<Vec<String>> {
    if path == Path::new("-") {
        let request = api::ExportRequest { conversation, markdown: true };
        let warnings =
            receive(client, request, |_, data| Ok(io::stdout().write_all(data)?)).await?;
        io::stdout().flush()?;
        return Ok(warnings);
    }
    let kind = Kind::of(path)?;
    let request = api::ExportRequest { conversation, markdown: kind == Kind::Markdown };
    let cannot_write = || format!("cannot write {}", path.display());
    // These would otherwise end the program before the unfinished files are deleted.
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut unfinished = Unfinished::begin(path, kind).with_context(cannot_write)?;
    let write = |name: &str, data: &[u8]| unfinished.write(name, data).with_context(cannot_write);
    let warnings = tokio::select! {
        received = receive(client, request, write) => received?,
        _ = interrupt.recv() => bail!("interrupted, so nothing was written"),
        _ = terminate.recv() => bail!("terminated, so nothing was written"),
    };
    unfinished.finish().with_context(cannot_write)?;
    Ok(warnings)
}

/// Hands each part to `take`, with its file's name. Returns the warnings.
async fn receive(
    client: &mut Client,
    request: api::ExportRequest,
    mut take: impl FnMut(&str, &[u8]) -> Result<()>,
) -> Result<Vec<String>> {
    let mut parts = match client.stream_export(request.clone()).await {
        // A server of an earlier release sends it all at once.
        Err(status) if status.code() == tonic::Code::Unimplemented => {
            let whole = client.export_conversation(request).await?.into_inner();
            for (name, content) in &whole.files {
                take(name, content)?;
            }
            return Ok(whole.warnings);
        }
        response => response?.into_inner(),
    };
    loop {
        let part = parts.message().await?.context("the export ended before it was complete")?;
        if part.last {
            return Ok(part.warnings);
        }
        take(&part.file, &part.data)?;
    }
}

/// The files of an export, in a hidden folder on the disk of their target. Dropping it deletes all
/// that has not been put in place.
struct Unfinished {
    target: PathBuf,
    kind: Kind,
    scratch: PathBuf,
    files: BTreeMap<String, File>,
    /// The target is a folder that we made, and that is still empty.
    owns_target: bool,
}

impl Unfinished {
    fn begin(path: &Path, kind: Kind) -> Result<Unfinished> {
        // A link is written through, and not replaced.
        let target = path.canonicalize().unwrap_or(path.into());
        let name = format!(".agents-export-{:016x}", fastrand::u64(..));
        let owns_target = kind == Kind::Folder && !target.exists();
        let scratch = if kind == Kind::Folder {
            fs::create_dir_all(&target)?;
            ensure!(target.read_dir()?.next().is_none(), "the folder is not empty");
            target.join(name)
        } else {
            target.with_file_name(name)
        };
        let unfinished = Unfinished { target, kind, scratch, files: BTreeMap::new(), owns_target };
        fs::create_dir(&unfinished.scratch)?;
        private_dir(&unfinished.scratch)?;
        Ok(unfinished)
    }

    fn write(&mut self, name: &str, data: &[u8]) -> Result<()> {
        // The server may be another machine's, so it does not choose what is written here.
        let is_expected = match self.kind {
            Kind::Markdown => name == MARKDOWN_FILE,
            Kind::Folder | Kind::Archive => sfs::FILE_NAMES.contains(&name),
        };
        if !is_expected {
            return Ok(());
        }
        let file = match self.files.entry(name.into()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(private_file(&self.scratch.join(name), true)?),
        };
        Ok(file.write_all(data)?)
    }

    fn finish(mut self) -> Result<()> {
        match self.kind {
            Kind::Markdown => fs::rename(self.scratch.join(MARKDOWN_FILE), &self.target)?,
            Kind::Archive => {
                let archive = self.scratch.join(ARCHIVE_FILE);
                self.pack(&archive)?;
                fs::rename(archive, &self.target)?;
            }
            Kind::Folder => {
                for name in self.files.keys() {
                    fs::rename(self.scratch.join(name), self.target.join(name))?;
                    self.owns_target = false;
                }
            }
        }
        Ok(())
    }

    /// An archive gives each file's size before its content, so it can be made only at the end.
    fn pack(&mut self, path: &Path) -> Result<()> {
        let compressed = GzEncoder::new(private_file(path, true)?, Default::default());
        let mut archive = tar::Builder::new(compressed);
        for (name, file) in &mut self.files {
            let mut header = tar::Header::new_gnu();
            header.set_size(file.metadata()?.len());
            header.set_mode(MEMBER_MODE);
            file.rewind()?;
            archive.append_data(&mut header, name, file)?;
        }
        archive.into_inner()?.finish()?;
        Ok(())
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        let mut removed = remove_tree(&self.scratch);
        if self.owns_target {
            removed = removed.and_then(|()| fs::remove_dir(&self.target));
        }
        if let Err(error) = removed {
            output::warn(&format!("cannot delete {}: {error}", self.scratch.display()));
        }
    }
}
