//! The socket on which a turn's client takes the server's orders, a line for each connection.
//!
//! It is no file or pipe, since an agent that may only write files must not be able to answer a
//! dialog. A newer server may talk to an older client, so the orders only grow.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::platform;

const MAX_ORDER_BYTES: u64 = 4096;
/// How long a caller may take to send its order.
const ORDER_WAIT: Duration = Duration::from_secs(1);
/// How long an agent gets to store its conversation and leave, before it is ended by signals.
const CANCEL_WAIT: Duration = Duration::from_secs(3);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// `choice` is counted from 1.
    Answer {
        dialog: String,
        choice: usize,
    },
    Cancel,
}

impl Order {
    /// Blocks.
    pub fn send(&self, socket: &Path) -> io::Result<UnixStream> {
        let mut stream = platform::connect_to(socket)?;
        stream.write_all((serde_json::to_string(self)? + "\n").as_bytes())?;
        Ok(stream)
    }

    fn receive(stream: &UnixStream) -> io::Result<Order> {
        stream.set_read_timeout(Some(ORDER_WAIT))?;
        let mut line = String::new();
        BufReader::new(stream.take(MAX_ORDER_BYTES)).read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

/// If a client listens, has it cancel its turn, and gives it a moment to end. Blocks.
pub fn cancel(socket: &Path) {
    if let Ok(mut stream) = Order::Cancel.send(socket)
        && stream.set_read_timeout(Some(CANCEL_WAIT)).is_ok()
    {
        // The client never writes, and its end closes the connection.
        _ = stream.read(&mut [0]);
    }
}

/// Passes on each order, from a thread that lasts as long as the process.
pub(super) fn listen(socket: &Path, pass_on: impl Fn(Order) + Send + 'static) -> io::Result<()> {
    let listener = platform::listen_at(socket)?;
    listener.set_nonblocking(false)?;
    std::thread::spawn(move || {
        let mut waiting_for_the_end = Vec::new();
        for stream in listener.incoming().flatten() {
            let Ok(order) = Order::receive(&stream) else { continue };
            if order == Order::Cancel {
                waiting_for_the_end.push(stream);
            }
            pass_on(order);
        }
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_keep_the_form_that_a_running_client_knows() {
        let answer = Order::Answer { dialog: "ab".into(), choice: 2 };
        assert_eq!(
            serde_json::to_string(&[answer, Order::Cancel]).unwrap(),
            r#"[{"answer":{"dialog":"ab","choice":2}},"cancel"]"#
        );
    }
}
