//! Lets tests of a debug build make the server fail in ways that no known input does. All of it is
//! off unless `AGENTS_FAULTS` is set.

use std::sync::LazyLock;
use std::time::Duration;

static SETTING: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("AGENTS_FAULTS").ok());

/// Output that holds `FAULT:panic` panics, and output that holds `FAULT:abort` aborts. At
/// `FAULT:stall`, the server creates the file `stalled` and waits while the file `stall` exists,
/// both in the folder that the variable names.
pub fn inject_from_output(output: &[u8]) {
    let Some(folder) = SETTING.as_deref().map(std::path::Path::new) else { return };
    let asks_for = |word: &[u8]| memchr::memmem::find(output, word).is_some();
    assert!(!asks_for(b"FAULT:panic"), "injected fault");
    if asks_for(b"FAULT:abort") {
        std::process::abort();
    }
    if asks_for(b"FAULT:stall") && folder.join("stall").exists() {
        std::fs::write(folder.join("stalled"), "").expect("the folder can be written");
        while folder.join("stall").exists() {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

/// A program whose file is named `dying` aborts, just after it has reported ready.
pub fn inject_at_start() {
    if SETTING.is_some() && std::env::current_exe().is_ok_and(|path| path.ends_with("dying")) {
        std::process::abort();
    }
}
