//! The direct channel: the messages of `Attach` on the main socket, without HTTP/2 around them.
//!
//! The client sends [`GREETING`], and the server answers with the same. Then each message is its
//! length, as four bytes in big-endian order, and its protobuf encoding.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::sync::Arc;

use parking_lot::Mutex;
use prost::Message;
use prost::bytes::{Buf, BytesMut};
use rustix::net::{RecvFlags, Shutdown};
use tokio::io::Interest;
use tokio::net::UnixStream;
use tokio::task::JoinHandle;
use tonic::Streaming;

use crate::base::tasks;
use crate::platform::{self, Watched};

/// Its first byte is not that of HTTP/2.
const GREETING: &[u8] = b"agents-attach 1\n";
const READ_BYTES: usize = 16 << 10;

/// Whether a new client wants the direct channel. It takes nothing from the stream.
pub async fn is_wanted(stream: &UnixStream) -> bool {
    let mut first = [0];
    let peek = || Ok(rustix::net::recv(stream, &mut first, RecvFlags::PEEK)?);
    stream.async_io(Interest::READABLE, peek).await.is_ok() && first[0] == GREETING[0]
}

/// Opens the channel from either end. A message to be read may have `max_message` bytes.
pub fn open(stream: UnixStream, max_message: usize) -> io::Result<(Reader, Writer)> {
    let socket = Arc::new(OwnedFd::from(stream.into_std()?));
    let reader = Reader {
        socket: platform::watched(socket.clone(), Interest::READABLE)?,
        received: Vec::new(),
        taken: 0,
        max_message,
    };
    let outbox = Outbox { socket, unsent: Mutex::default() };
    let mut writer = Writer { outbox: Arc::new(outbox), backlog: None };
    writer.write(|unsent| unsent.extend_from_slice(GREETING));
    Ok((reader, writer))
}

pub struct Reader {
    socket: Watched,
    received: Vec<u8>,
    /// How much of `received` has been used.
    taken: usize,
    max_message: usize,
}

impl Reader {
    /// Fails unless the other end speaks this version of the channel.
    pub async fn expect_greeting(&mut self) -> io::Result<()> {
        while self.received.len() < GREETING.len() && GREETING.starts_with(&self.received) {
            self.read().await?;
        }
        self.taken = GREETING.len();
        self.received.starts_with(GREETING).then_some(()).ok_or(ErrorKind::InvalidData.into())
    }

    /// Safe to cancel.
    pub async fn next<M: Message + Default>(&mut self) -> io::Result<M> {
        loop {
            if let Some((header, rest)) = self.received[self.taken..].split_first_chunk() {
                let len = u32::from_be_bytes(*header) as usize;
                if len > self.max_message {
                    return Err(ErrorKind::InvalidData.into());
                }
                if let Some(message) = rest.get(..len) {
                    self.taken += header.len() + len;
                    return Ok(M::decode(message)?);
                }
            }
            self.read().await?;
        }
    }

    async fn read(&mut self) -> io::Result<()> {
        self.received.drain(..std::mem::take(&mut self.taken));
        if self.received.is_empty() {
            self.received.shrink_to(READ_BYTES);
        }
        // A peer that never pauses must not keep the event loop to itself.
        tokio::task::consume_budget().await;
        let mut readiness = self.socket.readable().await?;
        self.received.reserve(READ_BYTES);
        let room = self.received.capacity() - self.received.len();
        match rustix::io::read(&self.socket, rustix::buffer::spare_capacity(&mut self.received)) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(len) if len == room => {}
            // A short read has emptied the socket, which spares the read that would find that out.
            Ok(_) | Err(rustix::io::Errno::AGAIN) => readiness.clear_ready(),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}

/// Writes each message at once. What the socket does not take follows from a task, even after the
/// writer is dropped. Then the other end sees the end of the stream.
pub struct Writer {
    outbox: Arc<Outbox>,
    backlog: Option<JoinHandle<()>>,
}

impl Writer {
    pub fn send(&mut self, message: &impl Message) {
        self.write(|unsent| {
            let len = message.encoded_len();
            unsent.reserve(size_of::<u32>() + len);
            unsent.extend_from_slice(&(len as u32).to_be_bytes());
            // The buffer grows as it must, so this cannot fail.
            _ = message.encode(unsent);
        });
    }

    fn write(&mut self, append: impl FnOnce(&mut BytesMut)) {
        let mut unsent = self.outbox.unsent.lock();
        let has_backlog = !unsent.is_empty();
        append(&mut unsent);
        drop(unsent);
        if !has_backlog && !self.outbox.flush() {
            let outbox = self.outbox.clone();
            self.backlog = Some(tasks::spawn(async move {
                while !outbox.flush() {
                    platform::room_in(&outbox.socket).await;
                }
            }));
        }
    }

    /// Returns once the socket has taken all that was sent. Safe to cancel.
    pub async fn flushed(&mut self) {
        if let Some(backlog) = &mut self.backlog {
            _ = backlog.await;
            self.backlog = None;
        }
    }
}

struct Outbox {
    socket: Arc<OwnedFd>,
    unsent: Mutex<BytesMut>,
}

impl Outbox {
    /// Returns whether nothing is left.
    fn flush(&self) -> bool {
        let mut unsent = self.unsent.lock();
        while !unsent.is_empty() {
            match rustix::io::write(&self.socket, &unsent) {
                Ok(written) => unsent.advance(written),
                Err(rustix::io::Errno::AGAIN) => return false,
                // The other end is gone, which the reader reports.
                Err(_) => break,
            }
        }
        *unsent = BytesMut::new();
        true
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        _ = rustix::net::shutdown(&self.socket, Shutdown::Write);
    }
}

/// What one end of an attachment hears, by either way.
pub enum Incoming<M> {
    Grpc(Box<Streaming<M>>),
    Direct(Reader),
}

impl<M: Message + Default> Incoming<M> {
    /// `None` whether the stream has ended or broken. Safe to cancel.
    pub async fn next(&mut self) -> Option<M> {
        match self {
            Incoming::Grpc(stream) => stream.message().await.ok()?,
            Incoming::Direct(reader) => reader.next().await.ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn messages_of_any_size_arrive_whole_and_in_order_after_their_writer_is_gone() {
        let (near, far) = UnixStream::pair().unwrap();
        let (_near_reader, mut writer) = open(near, 0).unwrap();
        assert!(is_wanted(&far).await);
        let (mut reader, _far_writer) = open(far, 1 << 20).unwrap();
        let mut random = fastrand::Rng::with_seed(19);
        let mut message = || {
            let longest = 1 << random.u32(..20);
            vec![random.u8(..); random.usize(..longest)]
        };
        let messages: Vec<Vec<u8>> = std::iter::repeat_with(&mut message).take(200).collect();
        for message in &messages {
            writer.send(message);
        }
        drop(writer);
        reader.expect_greeting().await.unwrap();
        for message in messages {
            assert!(reader.next::<Vec<u8>>().await.unwrap() == message);
        }
        assert_eq!(reader.next::<Vec<u8>>().await.unwrap_err().kind(), ErrorKind::UnexpectedEof);
    }

    async fn after(bytes: &[u8]) -> io::Result<Vec<u8>> {
        let (mut near, far) = UnixStream::pair().unwrap();
        near.write_all(bytes).await.unwrap();
        let (mut reader, _writer) = open(far, 100).unwrap();
        reader.expect_greeting().await?;
        reader.next().await
    }

    #[tokio::test]
    async fn another_protocol_or_too_long_a_message_is_refused_without_waiting_for_more() {
        assert_eq!(after(b"agents-attach 1\n\0\0\0\0").await.unwrap(), b"");
        for bytes in [&b"\0\0"[..], b"agents-attach 2\n", b"agents-attach 1\n\0\0\0\x65"] {
            assert_eq!(after(bytes).await.unwrap_err().kind(), ErrorKind::InvalidData);
        }
    }
}
