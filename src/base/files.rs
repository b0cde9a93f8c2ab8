//! Private files and folders, and files beneath a root that no link can lead out of.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

const MAX_BYTES: u64 = 1 << 20;

/// Makes sure of a folder that only this user can enter.
pub fn private_dir(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("cannot create {}", path.display()))?;
    let (link, folder) = (fs::symlink_metadata(path)?, fs::metadata(path)?);
    ensure!(
        link.uid() == uid() && folder.uid() == uid(),
        "{} belongs to another user; remove it, or set AGENTS_HOME to a folder of your own",
        path.display()
    );
    if folder.mode() & 0o077 != 0 {
        fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// Opens a file that only this user can read, creating it if need be.
pub fn private_file(path: &Path, truncate: bool) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(truncate).mode(0o600).open(path)
}

/// Replaces a leading `~` with `home`.
pub fn expand_home(path: &str, home: &Path) -> PathBuf {
    Path::new(path).strip_prefix("~").map_or_else(|_| path.into(), |rest| home.join(rest))
}

/// The reverse, for showing a path.
pub fn abbreviate_home(path: &str, home: &Path) -> String {
    match Path::new(path).strip_prefix(home) {
        Ok(rest) if home.parent().is_some() => {
            format!("~/{}", rest.display()).trim_end_matches('/').into()
        }
        _ => path.into(),
    }
}

/// Deletes a folder even where parts of it are read-only, as Go's module cache is. No link is followed.
pub fn remove_tree(dir: &Path) -> io::Result<()> {
    let folders =
        walkdir::WalkDir::new(dir).into_iter().flatten().filter(|entry| entry.file_type().is_dir());
    folders.for_each(|folder| {
        _ = fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o700))
    });
    fs::remove_dir_all(dir)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Opens a regular file inside `root`. No `..` or symbolic link may lead outside, even one swapped in meanwhile.
pub fn open_beneath(root: &Path, path: &Path) -> io::Result<File> {
    use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};

    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    let file = match openat2(File::open(root)?, path, flags, Mode::empty(), ResolveFlags::BENEATH) {
        Err(rustix::io::Errno::XDEV) => {
            return Err(io::Error::other("it leads outside the project"));
        }
        opened => File::from(opened?),
    };
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// A file's text, and whether there is more than was read. Nothing outside `root` can be read through a link.
pub fn read_beneath(root: &Path, path: &str) -> io::Result<(String, bool)> {
    let (file, mut bytes) = (open_beneath(root, path.as_ref())?, Vec::new());
    (&file).take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok((
        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned(),
        file.metadata()?.len() > MAX_BYTES,
    ))
}

pub fn uid() -> u32 {
    rustix::process::geteuid().as_raw()
}
