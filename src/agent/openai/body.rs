//! Cuts a response into JSON values: the data of each server-sent event, or else the whole body.
//!
//! The body itself says which it is, since servers label both wrongly.

use std::io::{self, BufRead, BufReader, Read};
use std::time::Duration;

use serde_json::{Value, json};

/// The most that one event, or a body that is no stream, may hold.
const MAX_CHUNK_BYTES: usize = 16 << 20;
const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the endpoint sent nothing for {} s", .0.as_secs_f64())]
    Stalled(Duration),
    #[error("the stream ended before the reply was complete: {0}")]
    Broken(io::Error),
    #[error("the endpoint sent more than {} MiB in one piece", MAX_CHUNK_BYTES >> 20)]
    TooLarge,
    #[error("the endpoint sent an event that is not JSON: {0}")]
    Malformed(String),
    #[error("the endpoint's answer is no chat completion, so check OPENAI_BASE_URL: {0}")]
    Foreign(String),
}

pub struct Chunks<R> {
    reader: BufReader<R>,
    idle_timeout: Duration,
    /// A `data` line has come.
    is_stream: bool,
    is_complete: bool,
    /// The last line ended in CR, so an LF now would belong to it.
    follows_return: bool,
}

impl<R: Read> Chunks<R> {
    /// `idle_timeout` is that of `reader`, and only for the message.
    pub fn new(reader: R, idle_timeout: Duration) -> Chunks<R> {
        Chunks {
            reader: BufReader::new(reader),
            idle_timeout,
            is_stream: false,
            is_complete: false,
            follows_return: false,
        }
    }

    /// Whether the end was one that the endpoint meant.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// `None` at the end. An event named `error` comes as `{"error": …}`.
    pub fn next_chunk(&mut self) -> Result<Option<Value>, Error> {
        let mut data = String::new();
        let mut other_lines = String::new();
        let mut is_error = false;
        while !self.is_complete
            && let Some(line) = self.next_line()?
        {
            let (field, value) = line.split_once(':').unwrap_or((&line, ""));
            match (field, value.trim()) {
                ("data", "[DONE]") => self.is_complete = true,
                ("data", value) => {
                    self.is_stream = true;
                    data += value;
                    // Some servers leave out the blank line that ends an event.
                    if value.ends_with('}')
                        && let Ok(chunk) = serde_json::from_str::<Value>(&data)
                    {
                        let needs_label = is_error && chunk["error"].is_null();
                        return Ok(Some(if needs_label {
                            json!({ "error": chunk })
                        } else {
                            chunk
                        }));
                    }
                }
                ("event", name) => is_error = name == "error",
                _ if line.is_empty() && !data.is_empty() => {
                    return match is_error {
                        true => Ok(Some(json!({ "error": data }))),
                        false => Err(Error::Malformed(data)),
                    };
                }
                // A blank line, or a comment that keeps the connection open.
                ("", _) => {}
                _ if self.is_stream => {}
                _ => other_lines += &line,
            }
            if data.len() + other_lines.len() > MAX_CHUNK_BYTES {
                return Err(Error::TooLarge);
            }
        }
        if self.is_complete && !data.is_empty() {
            return Err(Error::Malformed(data));
        }
        if self.is_stream || self.is_complete || other_lines.is_empty() {
            return Ok(None);
        }
        self.is_complete = true;
        whole_body(other_lines).map(Some)
    }

    /// A line ends in LF, CRLF or CR.
    fn next_line(&mut self) -> Result<Option<String>, Error> {
        let mut line = Vec::new();
        loop {
            let bytes = match self.reader.fill_buf() {
                Ok([]) if line.is_empty() => return Ok(None),
                Ok([]) => break,
                Ok(bytes) => bytes,
                Err(error) => return Err(self.explain(error)),
            };
            if std::mem::take(&mut self.follows_return) && bytes[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\r', b'\n', bytes);
            let len = end.unwrap_or(bytes.len());
            line.extend(&bytes[..len]);
            self.follows_return = bytes.get(len) == Some(&b'\r');
            self.reader.consume(len + usize::from(end.is_some()));
            if line.len() > MAX_CHUNK_BYTES {
                return Err(Error::TooLarge);
            }
            if end.is_some() {
                break;
            }
        }
        Ok(Some(String::from_utf8_lossy(&line).trim_start_matches(BYTE_ORDER_MARK).into()))
    }

    fn explain(&self, error: io::Error) -> Error {
        match ureq::Error::from(error) {
            ureq::Error::Timeout(_) => Error::Stalled(self.idle_timeout),
            error => Error::Broken(error.into_io()),
        }
    }
}

/// JSON without choices is taken for an error, whatever its shape.
fn whole_body(text: String) -> Result<Value, Error> {
    match serde_json::from_str::<Value>(&text) {
        Ok(body) if body["choices"].is_array() || !body["error"].is_null() => Ok(body),
        Ok(body) => Err(Error::Foreign(super::complaint(&body))),
        Err(_) => Err(Error::Foreign(text)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives its bytes a few at a time.
    struct Trickle<'a>(&'a [u8], fastrand::Rng);

    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(&mut buffer[..self.1.usize(1..9)])
        }
    }

    fn all_chunks(reader: impl Read) -> Result<Vec<Value>, Error> {
        let mut chunks = Chunks::new(reader, Duration::ZERO);
        std::iter::from_fn(|| chunks.next_chunk().transpose()).collect()
    }

    #[test]
    fn a_stream_means_the_same_however_it_is_spelled_and_cut() {
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let end = rng.choice(["\n", "\r\n", "\r"]).unwrap();
            let field = rng.choice(["data:", "data: "]).unwrap();
            let mut stream = String::from(rng.choice(["", "\u{feff}"]).unwrap());
            let mut sent = Vec::new();
            for _ in 0..rng.usize(..6) {
                let text = rng.choice(["日本 ", " a\r\n", "data: }", "[DONE]"]).unwrap();
                let chunk = json!({ "delta": { "content": text } });
                let data = if rng.bool() { format!("{chunk:#}") } else { chunk.to_string() };
                stream.extend(data.lines().map(|line| format!("{field}{line}{end}")));
                let gap = rng.choice(["", "\n", "\n: ping\n\n", "id: 1\n\ndata:\n\n"]).unwrap();
                stream += &gap.replace('\n', end);
                sent.push(chunk);
            }
            stream += &format!("{field}[DONE]{end}{end}data: {{}}{end}");
            let read = all_chunks(Trickle(stream.as_bytes(), rng));
            assert_eq!(read.unwrap(), sent, "{stream:?}");
        }
    }

    #[test]
    fn a_line_without_an_end_is_refused_at_the_limit() {
        assert!(matches!(all_chunks(io::repeat(b'x')), Err(Error::TooLarge)));
    }
}
