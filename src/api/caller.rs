//! What a new process inherits from the client that asks for it.

use std::ffi::OsString;

use super::Caller;
use crate::platform;

impl Caller {
    /// This process.
    pub fn current() -> Caller {
        let pair = |(name, value): (OsString, OsString)| {
            // A session may work in another folder, and must still find this server.
            let is_home = name == "AGENTS_HOME";
            let absolute = is_home.then(|| std::path::absolute(&value).ok()).flatten();
            let value = absolute.map_or(value, OsString::from);
            [name.as_encoded_bytes(), b"=", value.as_encoded_bytes()].concat()
        };
        // The folder may have been deleted, which matters only to a launch that names no other.
        let dir = std::env::current_dir().unwrap_or_default();
        Caller {
            env: std::env::vars_os().map(pair).collect(),
            dir: dir.to_string_lossy().into(),
            umask: Some(platform::umask()),
            file_limit: platform::file_limit(),
        }
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        let mut pairs = self.env.iter().filter_map(|pair| str::from_utf8(pair).ok());
        pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}
