//! Waits that have a time limit.

use std::fmt::Debug;
use std::io;
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

/// Long enough for a machine that is busy with other work.
pub const PATIENCE: Duration = Duration::from_secs(60);

const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// Waits until `check` passes. Its last complaint is the failure.
#[track_caller]
pub fn eventually<T>(mut check: impl FnMut() -> Result<T, String>) -> T {
    let began = Instant::now();
    loop {
        match check() {
            Ok(value) => return value,
            Err(complaint) if began.elapsed() > PATIENCE => panic!("{complaint}"),
            Err(_) => {}
        }
        let pause = began.elapsed() / 10;
        std::thread::sleep(pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }
}

#[track_caller]
pub fn until_equal<T: PartialEq<U> + Debug, U: Debug>(mut value: impl FnMut() -> T, expected: U) {
    eventually(|| {
        let value = value();
        if value == expected {
            return Ok(());
        }
        let expected = format!("{expected:?}");
        let value = format!("{value:?}");
        Err(format!("expected {expected:.2000}, got {value:.2000}"))
    });
}

/// Waits for a thread's result. `name` says in a failure which thread it was.
#[track_caller]
pub fn join<T>(thread: JoinHandle<T>, name: &str) -> T {
    eventually(|| if thread.is_finished() { Ok(()) } else { Err(format!("{name} never ended")) });
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Waits for the next connection, whose reads and writes have a time limit too.
#[track_caller]
pub fn accept(listener: &TcpListener) -> TcpStream {
    let address = listener.local_addr().unwrap();
    let mut knock = [PollFd::new(listener, PollFlags::IN)];
    assert!(ready_before(&mut knock, Instant::now() + PATIENCE), "nobody connected to {address}");
    let (stream, _) = listener.accept().unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.set_write_timeout(Some(PATIENCE)).unwrap();
    stream
}

/// Waits until one of the descriptors is ready. False if the deadline comes first.
pub fn ready_before(descriptors: &mut [PollFd], deadline: Instant) -> bool {
    loop {
        let left = deadline.saturating_duration_since(Instant::now());
        match poll(descriptors, Some(&Timespec::try_from(left).unwrap())) {
            Ok(ready) => return ready > 0,
            Err(error) => assert_eq!(error, Errno::INTR),
        }
    }
}

/// Writes to a descriptor that does not block. It fails once the reader has taken nothing for
/// [`PATIENCE`].
pub fn write_all(to: impl AsFd, mut bytes: &[u8]) -> io::Result<()> {
    let mut deadline = Instant::now() + PATIENCE;
    while !bytes.is_empty() {
        match rustix::io::write(&to, bytes) {
            Ok(written) => {
                bytes = &bytes[written..];
                deadline = Instant::now() + PATIENCE;
            }
            Err(Errno::AGAIN | Errno::INTR) => {
                // A PTY that nobody holds polls as ready, and yet takes nothing.
                let mut room = [PollFd::new(&to, PollFlags::OUT)];
                if !ready_before(&mut room, deadline) || Instant::now() > deadline {
                    let problem = format!("nobody read the last {} bytes", bytes.len());
                    return Err(io::Error::new(io::ErrorKind::TimedOut, problem));
                }
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
