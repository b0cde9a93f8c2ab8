//! The pipe into which an agent's hooks write, a line each: the event's name, a space, and its JSON.
//!
//! It is a named pipe in the session's own folder. So it speaks for that session alone, needs no program of ours
//! inside a sandbox, leaves no prompt on the disk, and makes a hook wait out a restart of the server.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::{CWD, Mode};
use tokio::io::Interest;

use super::Session;
use crate::sandbox::hook_pipe;

/// A longer line is dropped.
const MAX_LINE: usize = 4 << 20;

const MAX_REFUSALS: usize = 20;

pub struct HookPipe {
    pipe: File,
    watched: crate::platform::Watched,
    partial: Vec<u8>,
}

impl HookPipe {
    pub fn open(session_dir: &Path) -> Option<HookPipe> {
        let path = hook_pipe(session_dir);
        _ = crate::base::files::private_dir(&crate::sandbox::channel(session_dir));
        _ = rustix::fs::mkfifoat(CWD, &path, Mode::from_raw_mode(0o600));
        // Open for writing too, so that the last hook to close it does not end it.
        let file = File::options()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW)
            .open(path)
            .ok()?;
        file.metadata().ok().filter(|file| file.file_type().is_fifo())?;
        let watched = crate::platform::watched(
            std::os::fd::OwnedFd::from(file.try_clone().ok()?),
            Interest::READABLE,
        )
        .ok()?;
        Some(HookPipe { pipe: file, watched, partial: Vec::new() })
    }

    pub async fn readable(&self) -> Option<()> {
        self.watched.readable().await.ok().map(drop)
    }

    fn lines(&mut self) -> Vec<u8> {
        let mut read = || (&self.pipe).take(MAX_LINE as u64).read_to_end(&mut self.partial);
        // `try_io` reads only after the event loop has seen data, which is too late at an exit or an upgrade.
        _ = read();
        _ = self.watched.try_io(Interest::READABLE, |_| read());
        let end =
            self.partial.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
        let rest = if self.partial.len() - end > MAX_LINE {
            Vec::new()
        } else {
            self.partial[end..].to_vec()
        };
        self.partial.truncate(end);
        std::mem::replace(&mut self.partial, rest)
    }
}

impl Session {
    fn note_refusal(&mut self, target: &str) {
        let refused = &mut self.record.refused_hosts;
        if self.record.sandbox.is_some()
            && crate::sandbox::is_target(target)
            && !refused.iter().any(|other| other == target)
        {
            refused.push(target.into());
            refused.drain(..refused.len().saturating_sub(MAX_REFUSALS));
            self.remember();
        }
    }

    pub fn allow(&mut self, host: &str) -> anyhow::Result<String> {
        let (name, network) =
            (&self.record.name, self.record.sandbox.as_ref().map(|sandbox| sandbox.network));
        anyhow::ensure!(
            network == Some(crate::config::Network::Allowlist),
            "`{name}` has no allowlist"
        );
        anyhow::ensure!(
            crate::sandbox::is_target(host.trim_start_matches("*.")),
            "expected host, host:port or *.domain"
        );
        let file = crate::sandbox::allowed_file(&self.server.session_dir(&self.record.id));
        std::io::Write::write_all(
            &mut File::options().create(true).append(true).open(file)?,
            format!("{host}\n").as_bytes(),
        )?;
        let message = format!("{name} may now reach {host}");
        self.record.refused_hosts.retain(|refused| {
            refused != host && refused.rsplit_once(':').is_none_or(|(name, _)| name != host)
        });
        self.save();
        Ok(message)
    }

    pub(super) fn read_hooks(&mut self) {
        let lines = self.hooks.as_mut().map(HookPipe::lines).unwrap_or_default();
        for (event, json) in
            String::from_utf8_lossy(&lines).lines().filter_map(|line| line.split_once(' '))
        {
            let Ok(payload) = serde_json::from_str::<serde_json::Value>(json) else { continue };
            if let Some(target) =
                payload.as_str().filter(|_| event == crate::sandbox::REFUSED_EVENT)
            {
                self.note_refusal(target);
            }
            if let Some(id) = self.tracker.hook(
                event,
                &payload,
                &mut self.record.progress,
                std::time::Instant::now(),
            ) {
                self.enter_conversation(&id);
            }
            self.observe();
        }
    }
}
