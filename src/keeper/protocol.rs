//! Messages between the server and its keeper: a length, then JSON, with descriptors attached.
//!
//! An old keeper serves newer servers for as long as its agents run, so requests and fields are
//! only ever added.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::io::retry_on_intr;
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Version 2 has the messages of version 1. Its keeper also takes back an upgrade that keeps dying.
pub const VERSION: u32 = 2;
const FD_SPACE: usize = rustix::cmsg_space!(ScmRights(8));

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Hello,
    /// The server is serving. Its program is now the one to start after a crash.
    Ready,
    /// Starts a program and holds it as `key`. Answered like `Get`.
    Spawn {
        key: String,
        program: Program,
    },
    /// Holds the entry and the attached descriptors as `key`.
    Hold {
        key: String,
        entry: Entry,
    },
    /// Returns an entry and its descriptors, having collected its exit status if it has ended.
    Get {
        key: String,
    },
    Release {
        key: String,
    },
    /// Signals a child's process group.
    Signal {
        key: String,
        signal: i32,
    },
    /// The next server is to run the attached program. If that never becomes ready, or keeps dying
    /// soon after, the present one is run again.
    Replace,
    /// Ends the keeper when this server ends.
    Finish,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Done,
    Hello { version: u32, pid: u32, keys: Vec<String> },
    Entry(Entry),
    Error(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub pid: Option<u32>,
    /// Known only for the keeper's own children.
    pub exit: Option<Exit>,
    /// Whatever the server wants its successor to know.
    pub note: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exit {
    pub code: Option<i32>,
    pub signal: Option<i32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Program {
    pub argv: Vec<Vec<u8>>,
    pub env: Vec<(Vec<u8>, Vec<u8>)>,
    pub dir: PathBuf,
    pub umask: u32,
    pub file_limit: Option<u64>,
    pub io: Io,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Io {
    Pty {
        cols: u16,
        rows: u16,
    },
    /// Standard input, output and error are attached to the request.
    Files,
}

pub fn send(mut link: &UnixStream, message: &impl Serialize, fds: &[BorrowedFd]) -> io::Result<()> {
    let body = serde_json::to_vec(message)?;
    let bytes = [&(body.len() as u32).to_le_bytes()[..], &body].concat();
    let mut space = [MaybeUninit::uninit(); FD_SPACE];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(fds));
    let sent = retry_on_intr(|| {
        net::sendmsg(link, &[IoSlice::new(&bytes)], &mut attached, SendFlags::NOSIGNAL)
    })?;
    link.write_all(&bytes[sent..])
}

/// The outer error is a lost link; the inner one, a message that this version does not know.
pub fn receive<T: DeserializeOwned>(
    mut link: &UnixStream,
) -> io::Result<(serde_json::Result<T>, Vec<OwnedFd>)> {
    let mut length = [0; size_of::<u32>()];
    let mut space = [MaybeUninit::uninit(); FD_SPACE];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let got = retry_on_intr(|| {
        net::recvmsg(
            link,
            &mut [IoSliceMut::new(&mut length)],
            &mut attached,
            RecvFlags::CMSG_CLOEXEC,
        )
    })?;
    let mut fds = Vec::new();
    for message in attached.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            fds.extend(rights);
        }
    }
    link.read_exact(&mut length[got.bytes..])?;
    let mut body = vec![0; u32::from_le_bytes(length) as usize];
    link.read_exact(&mut body)?;
    Ok((serde_json::from_slice(&body), fds))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_read_and_written_alike<T: Serialize + DeserializeOwned>(sample: &str) {
        for line in sample.lines() {
            let message: T = serde_json::from_str(line).unwrap();
            assert_eq!(serde_json::to_string(&message).unwrap(), line);
        }
    }

    #[test]
    fn the_stored_samples_of_messages_are_still_read_and_written() {
        let requests = include_str!("../../tests/stored/keeper-v2/requests.jsonl");
        assert_read_and_written_alike::<Request>(requests);
        let replies = include_str!("../../tests/stored/keeper-v2/replies.jsonl");
        assert_read_and_written_alike::<Reply>(replies);
    }
}
