//! Lets tests of a debug build crash the server from a session's output, which no known output does.

/// With `AGENTS_FAULTS` set, output that holds `FAULT:panic` panics and output that holds `FAULT:abort` aborts.
pub fn inject(output: &[u8]) {
    static ENABLED: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(|| std::env::var_os("AGENTS_FAULTS").is_some());
    let asks = |word: &[u8]| *ENABLED && memchr::memmem::find(output, word).is_some();
    assert!(!asks(b"FAULT:panic"), "injected fault");
    if asks(b"FAULT:abort") {
        std::process::abort();
    }
}
