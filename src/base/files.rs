//! Private files and folders, and files beneath a root that no link can lead out of.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt as _};

/// How much of a file [`read_beneath`] reads.
const MAX_READ_BYTES: u64 = 1 << 20;
const PRIVATE_DIR_MODE: u32 = 0o700;
const PRIVATE_FILE_MODE: u32 = 0o600;
const GROUP_AND_OTHERS: u32 = 0o077;

/// Makes sure of a folder that only this user can enter.
pub fn private_dir(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(PRIVATE_DIR_MODE)
        .create(path)
        .with_context(|| format!("cannot create {}", path.display()))?;
    let link = fs::symlink_metadata(path)?;
    let folder = fs::metadata(path)?;
    ensure!(
        link.uid() == uid() && folder.uid() == uid(),
        "{} belongs to another user; remove it, or set AGENTS_HOME to a folder of your own",
        path.display()
    );
    if folder.mode() & GROUP_AND_OTHERS != 0 {
        fs::set_permissions(path, fs::Permissions::from_mode(PRIVATE_DIR_MODE))?;
    }
    Ok(())
}

/// Opens a file that only this user can read, creating it if need be.
pub fn private_file(path: &Path, truncate: bool) -> io::Result<File> {
    File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(truncate)
        .mode(PRIVATE_FILE_MODE)
        .open(path)
}

/// Leaves either the old content or the new, even after a power cut.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let draft = path.with_added_extension("new");
    let write = || {
        let mut file = private_file(&draft, true)?;
        file.write_all(content.as_ref())?;
        file.sync_all()?;
        fs::rename(&draft, path)?;
        path.parent().map_or(Ok(()), |dir| File::open(dir)?.sync_all())
    };
    let outcome = write();
    if outcome.is_err() {
        // The first error is the one to report.
        _ = fs::remove_file(&draft);
    }
    outcome.with_context(|| format!("cannot save {}", path.display()))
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

/// Deletes a folder even where parts of it are read-only, as Go's module cache is. No link is
/// followed, and a folder that is not there is no error.
pub fn remove_tree(dir: &Path) -> io::Result<()> {
    match fs::remove_dir_all(dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == ErrorKind::PermissionDenied && !dir.is_symlink() => {
            make_folders_writable(dir)?;
            fs::remove_dir_all(dir)
        }
        outcome => outcome,
    }
}

fn make_folders_writable(root: &Path) -> io::Result<()> {
    let writable = fs::Permissions::from_mode(PRIVATE_DIR_MODE);
    fs::set_permissions(root, writable.clone())?;
    let root = open_root(root)?;
    let mut pending = vec![PathBuf::from(".")];
    while let Some(folder) = pending.pop() {
        for entry in root.read_dir(&folder)? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            if entry.metadata()?.is_dir() {
                // Another user's folder stays as it is. Deleting it works if it is empty.
                let permissions = cap_std::fs::Permissions::from_std(writable.clone());
                if root.set_permissions(&path, permissions).is_ok() {
                    pending.push(path);
                }
            }
        }
    }
    Ok(())
}

/// A handle on a folder, through which no `..` or link leads outside, even one that is swapped in
/// meanwhile. It fails at once on anything but a folder.
pub fn open_root(root: &Path) -> io::Result<Dir> {
    Dir::open_ambient_dir(root, cap_std::ambient_authority())
}

/// Opens a regular file inside `root`, to read it. A FIFO is refused without waiting.
pub fn open_beneath(root: &Path, path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    let file = open_root(root)?.open_with(path, &options).map_err(explain_escape)?.into_std();
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(file)
}

/// The text of a regular file inside `root`, and whether there is more than was read.
pub fn read_beneath(root: &Path, path: impl AsRef<Path>) -> io::Result<(String, bool)> {
    let file = open_beneath(root, path.as_ref())?;
    let is_truncated = file.metadata()?.len() > MAX_READ_BYTES;
    let mut bytes = Vec::new();
    file.take(MAX_READ_BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned();
    Ok((text, is_truncated))
}

/// Makes a folder inside `root`, and the folders that lead to it.
pub fn create_dir_beneath(root: &Path, path: &Path) -> io::Result<()> {
    open_root(root)?.create_dir_all(path).map_err(explain_escape)
}

/// Creates a new file inside `root`, and the folders that lead to it. It fails if anything has that
/// name already, a link included.
pub fn create_beneath(root: &Path, path: &Path, mode: u32) -> io::Result<File> {
    create_new(&open_root(root)?, path, mode)
}

/// Puts a file that only this user can read inside `root`, in one step. Whatever had that name is
/// replaced, and never written through.
pub fn replace_beneath(root: &Path, path: &Path, content: &[u8]) -> io::Result<()> {
    replace_with(&open_root(root)?, path, |file| file.write_all(content))
}

/// The same, with a file that `fill` writes. It is private unless that says otherwise.
pub fn replace_with(
    root: &Dir,
    path: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    replace_with_mode(root, path, PRIVATE_FILE_MODE, fill)
}

/// The same, with what the umask leaves of `mode`.
pub fn replace_with_mode(
    root: &Dir,
    path: &Path,
    mode: u32,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let temporary = path.with_file_name(format!(".agents-new-{:016x}", fastrand::u64(..)));
    let mut file = create_new(root, &temporary, mode)?;
    let outcome = fill(&mut file).and_then(|()| root.rename(&temporary, root, path));
    if outcome.is_err() {
        // The first error is the one to report.
        _ = root.remove_file(&temporary);
    }
    outcome.map_err(explain_escape)
}

fn create_new(root: &Dir, path: &Path, mode: u32) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        root.create_dir_all(folder).map_err(explain_escape)?;
    }
    let mut options = OpenOptions::new();
    options.write(true).create_new(true).mode(mode);
    Ok(root.open_with(path, &options).map_err(explain_escape)?.into_std())
}

/// cap-std reports an escape as a denial that has no error number.
fn explain_escape(error: io::Error) -> io::Error {
    if error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none() {
        return io::Error::other("it leads outside its folder");
    }
    error
}

pub fn uid() -> u32 {
    rustix::process::geteuid().as_raw()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use rustix::fs::{CWD, Mode, mkfifoat};

    use super::*;

    /// A folder `root` with links that lead out of it, to `outside/secret`.
    struct Scene {
        root: PathBuf,
        outside: PathBuf,
        _dir: tempfile::TempDir,
    }

    impl Scene {
        fn new() -> Scene {
            let dir = tempfile::tempdir().unwrap();
            let root = dir.path().join("root");
            let outside = dir.path().join("outside");
            fs::create_dir(&root).unwrap();
            fs::create_dir(&outside).unwrap();
            fs::write(outside.join("secret"), "secret").unwrap();
            symlink("../outside", root.join("folder-link")).unwrap();
            symlink(outside.join("secret"), root.join("file-link")).unwrap();
            mkfifoat(CWD, root.join("fifo"), Mode::RWXU).unwrap();
            Scene { root, outside, _dir: dir }
        }

        #[track_caller]
        fn assert_outside_is_untouched(&self) {
            assert_eq!(fs::read_dir(&self.outside).unwrap().count(), 1);
            assert_eq!(fs::read_to_string(self.outside.join("secret")).unwrap(), "secret");
        }
    }

    #[test]
    fn a_file_is_read_through_a_link_that_stays_inside() {
        let scene = Scene::new();
        fs::write(scene.root.join("notes"), "\u{feff}text").unwrap();
        symlink("notes", scene.root.join("alias")).unwrap();
        assert_eq!(read_beneath(&scene.root, "alias").unwrap(), ("text".into(), false));
        assert_eq!(read_beneath(&scene.root, "gone").unwrap_err().kind(), ErrorKind::NotFound);
    }

    #[test]
    fn a_long_file_is_cut_and_that_is_told() {
        let scene = Scene::new();
        fs::write(scene.root.join("long"), "x".repeat(MAX_READ_BYTES as usize + 1)).unwrap();
        let (text, is_truncated) = read_beneath(&scene.root, "long").unwrap();
        assert_eq!(text.len() as u64, MAX_READ_BYTES);
        assert!(is_truncated);
    }

    #[test]
    fn nothing_outside_is_read() {
        let scene = Scene::new();
        let absolute = scene.outside.join("secret").display().to_string();
        for path in ["../outside/secret", "folder-link/secret", "file-link", &absolute] {
            let error = read_beneath(&scene.root, path).unwrap_err();
            assert_eq!(error.to_string(), "it leads outside its folder", "{path}");
        }
    }

    #[test]
    fn a_fifo_is_refused_as_the_file_as_a_folder_and_as_the_root() {
        let scene = Scene::new();
        for path in ["fifo", "."] {
            let error = read_beneath(&scene.root, path).unwrap_err();
            assert_eq!(error.to_string(), "it is not a regular file");
        }
        for (root, path) in [(scene.root.clone(), "fifo/file"), (scene.root.join("fifo"), "file")] {
            assert_eq!(read_beneath(&root, path).unwrap_err().kind(), ErrorKind::NotADirectory);
            assert!(create_beneath(&root, path.as_ref(), PRIVATE_FILE_MODE).is_err());
        }
    }

    #[test]
    fn a_new_file_gets_its_folders_and_its_mode() {
        let scene = Scene::new();
        create_beneath(&scene.root, "a/b/script".as_ref(), 0o700).unwrap();
        assert_eq!(scene.root.join("a/b/script").metadata().unwrap().mode() & 0o777, 0o700);
    }

    #[test]
    fn nothing_outside_is_created() {
        let scene = Scene::new();
        for path in ["../outside/new", "folder-link/new", "folder-link/a/b", "file-link", "fifo"] {
            let path = Path::new(path);
            assert!(create_beneath(&scene.root, path, PRIVATE_FILE_MODE).is_err(), "{path:?}");
            assert!(create_dir_beneath(&scene.root, path).is_err(), "{path:?}");
        }
        assert!(replace_beneath(&scene.root, "folder-link/secret".as_ref(), b"new").is_err());
        scene.assert_outside_is_untouched();
    }

    #[test]
    fn replacing_takes_the_place_of_a_link_or_a_fifo() {
        let scene = Scene::new();
        for path in ["file-link", "fifo"] {
            replace_beneath(&scene.root, path.as_ref(), b"new").unwrap();
            assert_eq!(read_beneath(&scene.root, path).unwrap().0, "new");
        }
        scene.assert_outside_is_untouched();
    }

    #[test]
    fn a_tree_goes_with_its_closed_folders_but_not_with_what_its_links_lead_to() {
        let scene = Scene::new();
        fs::create_dir_all(scene.root.join("a/b/c")).unwrap();
        for folder in ["a/b", "a"] {
            fs::set_permissions(scene.root.join(folder), fs::Permissions::from_mode(0o0)).unwrap();
        }
        remove_tree(&scene.root).unwrap();
        assert!(!scene.root.exists());
        remove_tree(&scene.root).unwrap();
        scene.assert_outside_is_untouched();
    }

    #[test]
    fn the_home_is_written_as_a_tilde_and_back() {
        let home = Path::new("/home/user");
        assert_eq!(expand_home("~/src", home), Path::new("/home/user/src"));
        assert_eq!(expand_home("~sam/src", home), Path::new("~sam/src"));
        assert_eq!(abbreviate_home("/home/user", home), "~");
        assert_eq!(abbreviate_home("/home/user-2", home), "/home/user-2");
        assert_eq!(abbreviate_home("/src", "/".as_ref()), "/src");
    }
}
