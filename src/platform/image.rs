//! The files of running programs, which stay reachable after they are replaced on disk.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

const OWN_IMAGE: &str = "/proc/self/exe";

/// The running program, even after its file has been replaced.
pub fn own_image() -> io::Result<File> {
    File::open(OWN_IMAGE)
}

/// The same for another of the user's processes.
pub fn image_of(pid: u32) -> io::Result<File> {
    File::open(format!("/proc/{pid}/exe"))
}

/// By this path another process can run this program, for as long as this process lives.
pub fn own_image_path() -> PathBuf {
    format!("/proc/{}/exe", std::process::id()).into()
}

/// Tells a file from any other, by whatever path it was opened. An upgrade hands it to the next
/// server, so its form must stay.
pub fn identity_of(image: &File) -> Option<String> {
    image.metadata().ok().map(|file| format!("{}:{}", file.dev(), file.ino()))
}

/// Whether a process runs the very file that this one does.
pub fn runs_own_image(pid: u32) -> bool {
    let identity = |image: io::Result<File>| identity_of(&image.ok()?);
    identity(image_of(pid)).is_some_and(|theirs| identity(own_image()) == Some(theirs))
}

/// A command that runs an open program file.
pub fn command_from(image: &File) -> Command {
    let mut command = Command::new(format!("/proc/self/fd/{}", image.as_raw_fd()));
    command.arg0("agents");
    command
}

/// Where the running program is installed.
pub fn installed_path() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    let replaced = path.to_str().and_then(|text| text.strip_suffix(" (deleted)"));
    Ok(replaced.map_or(path.clone(), PathBuf::from))
}

/// This program and the libraries that it runs with, each with a name for its copy. The dynamic
/// loader is `loader`.
pub fn own_files() -> io::Result<Vec<(PathBuf, String)>> {
    let mut files = vec![(OWN_IMAGE.into(), "agents".into())];
    for path in loaded_libraries().into_iter().filter(|path| path.is_absolute()) {
        let name = match path.file_name().and_then(|name| name.to_str()) {
            Some(name) if name.starts_with("ld-") => "loader".to_owned(),
            Some(name) => name.to_owned(),
            None => continue,
        };
        files.push((path, name));
    }
    Ok(files)
}

fn loaded_libraries() -> Vec<PathBuf> {
    unsafe extern "C" fn add(
        library: *mut libc::dl_phdr_info,
        _size: usize,
        found: *mut libc::c_void,
    ) -> libc::c_int {
        // SAFETY: the loader passes a valid entry, and `found` is the vector below.
        unsafe {
            let path = CStr::from_ptr((*library).dlpi_name).to_string_lossy();
            (*found.cast::<Vec<PathBuf>>()).push(path.as_ref().into());
        }
        0
    }
    let mut libraries: Vec<PathBuf> = Vec::new();
    // SAFETY: the callback uses the pointer only during this call.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut libraries).cast()) };
    libraries
}
