//! Reads the one request that a client makes of the proxy.

use std::io::{BufRead, BufReader, Read};

use crate::sandbox::allow::Target;

const MAX_HEAD_BYTES: u64 = 64 << 10;

#[derive(Debug, PartialEq)]
pub struct Request {
    pub target: Target,
    pub kind: Kind,
    /// The request line and the headers, as they came.
    pub head: Vec<u8>,
    /// What was read beyond the head.
    pub early: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub enum Kind {
    /// `CONNECT host:port`.
    Tunnel,
    /// Plain HTTP, with the head that the server is to get.
    Plain { head: Vec<u8> },
}

impl Request {
    /// `None` for anything but a whole, well-formed request to a proxy.
    pub fn read(client: impl Read) -> Option<Request> {
        let mut reader = BufReader::new(client.take(MAX_HEAD_BYTES));
        let head = read_head(&mut reader)?;
        let line_count = memchr::memchr_iter(b'\n', &head).count();
        let mut headers = vec![httparse::EMPTY_HEADER; line_count];
        let mut parsed = httparse::Request::new(&mut headers);
        if parsed.parse(&head).ok()?.is_partial() {
            return None;
        }
        let (target, kind) = match parsed.method? {
            "CONNECT" => (Target::parse(parsed.path?)?, Kind::Tunnel),
            _ => (Target::of_url(parsed.path?)?, Kind::Plain { head: head_for_server(&parsed)? }),
        };
        Some(Request { target, kind, early: reader.buffer().into(), head })
    }
}

/// Reads up to the first empty line.
fn read_head(reader: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        if reader.read_until(b'\n', &mut head).ok()? == 0 {
            return None;
        }
    }
    Some(head)
}

/// Leaves out what was meant for the proxy. The connection is to carry only this request, since
/// the client's next one might be for another host.
fn head_for_server(request: &httparse::Request) -> Option<Vec<u8>> {
    let path = path_of(request.path?)?;
    let mut head =
        format!("{} /{path} HTTP/1.{}\r\n", request.method?, request.version?).into_bytes();
    for header in request.headers.iter() {
        let name = header.name.to_ascii_lowercase();
        if name != "connection" && !name.starts_with("proxy-") {
            head.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    head.extend(b"Connection: close\r\n\r\n");
    Some(head)
}

/// The path and query of a URL, without the first slash. They stay as the client spelled them,
/// since a signature may cover them.
fn path_of(url: &str) -> Option<&str> {
    let (_, rest) = url.split_once("://")?;
    let path = rest.find(['/', '?']).map_or("", |start| &rest[start..]);
    Some(path.strip_prefix('/').unwrap_or(path))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::is_target;

    const TUNNEL: &str = "CONNECT API.example:443 HTTP/1.1\r\nHost: other.example\r\n\r\nhello";
    const PLAIN: &str = "\
        POST http://me:pw@a.example:81/x/../y?z='1' HTTP/1.0\r\nHost: a.example\r\n\
        PROXY-Authorization: secret\r\nconnection: keep-alive\r\nAccept: */*\r\n\r\nbody";

    fn read(text: &str) -> Option<Request> {
        Request::read(text.as_bytes())
    }

    fn sent_on(text: &str) -> String {
        let Kind::Plain { head } = read(text).unwrap().kind else { panic!("it is a tunnel") };
        String::from_utf8(head).unwrap()
    }

    #[test]
    fn a_tunnel_goes_where_its_first_line_says() {
        let request = read(TUNNEL).unwrap();
        assert_eq!(request.target.to_string(), "api.example:443");
        assert_eq!(request.kind, Kind::Tunnel);
        assert_eq!(request.early, b"hello");
    }

    #[test]
    fn a_server_gets_the_path_as_spelled_and_nothing_meant_for_the_proxy() {
        assert_eq!(read(PLAIN).unwrap().target.to_string(), "a.example:81");
        assert_eq!(
            sent_on(PLAIN),
            "POST /x/../y?z='1' HTTP/1.0\r\nHost: a.example\r\nAccept: */*\r\n\
             Connection: close\r\n\r\n"
        );
        assert!(sent_on("GET http://a.example HTTP/1.1\n\n").starts_with("GET / HTTP/1.1\r\n"));
        assert!(sent_on("GET http://a.example?b=/c HTTP/1.1\r\n\r\n").starts_with("GET /?b=/c "));
    }

    #[test]
    fn what_is_not_a_whole_proxy_request_is_refused() {
        let padding = "X: y\r\n".repeat(MAX_HEAD_BYTES as usize);
        for text in [
            "",
            "\r\n\r\n",
            "GET / HTTP/1.1\r\nHost: a.example\r\n\r\n",
            "GET ftp://a.example/ HTTP/1.1\r\n\r\n",
            "CONNECT a.example HTTP/1.1\r\n\r\n",
            "CONNECT a.example:443 HTTP/1.1\r\n",
            "GET http://a.example/ HTTP/1.1\r\nX: a\rProxy-Y: b\r\n\r\n",
            &format!("CONNECT a.example:443 HTTP/1.1\r\n{padding}\r\n"),
        ] {
            assert_eq!(read(text), None, "{text:.80?}");
        }
    }

    fn damaged_request(random: &mut fastrand::Rng) -> Vec<u8> {
        let mut bytes = Vec::from(if random.bool() { TUNNEL } else { PLAIN });
        for _ in 0..random.usize(..4) {
            let at = random.usize(..bytes.len());
            let inserted = random.choice(b" \t\r\n\0:/\\@#?%.[]*0x\xff").copied();
            bytes.splice(at..at + random.usize(..2), inserted);
        }
        bytes
    }

    #[test]
    fn a_damaged_request_is_refused_or_read_alike_by_both_halves_of_the_proxy() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..5000 {
            let bytes = damaged_request(&mut random);
            let shown = bytes.escape_ascii();
            let Some(request) = Request::read(&bytes[..]) else { continue };
            accepted += 1;
            assert_eq!([&request.head[..], &request.early].concat(), bytes, "{shown}");

            let (first, second) = bytes.split_at(random.usize(..bytes.len()));
            let in_pieces = Request::read(first.chain(second)).unwrap();
            assert_eq!(in_pieces.target, request.target, "{shown}");
            assert_eq!(in_pieces.kind, request.kind, "{shown}");

            // What the user is asked to allow is just what was refused.
            let entry = request.target.to_string();
            assert!(is_target(&entry), "{shown}");
            assert_eq!(Target::parse(&entry).unwrap(), request.target, "{shown}");

            if let Kind::Plain { head } = request.kind {
                assert_is_one_head(&head);
            }
        }
        assert!(accepted > 1000, "only {accepted} were accepted");
    }

    #[track_caller]
    fn assert_is_one_head(head: &[u8]) {
        let mut headers = [httparse::EMPTY_HEADER; 16];
        let mut parsed = httparse::Request::new(&mut headers);
        assert_eq!(parsed.parse(head), Ok(httparse::Status::Complete(head.len())));
        assert!(parsed.path.unwrap().starts_with('/'));
        assert_eq!(parsed.headers.last().unwrap().value, b"close");
    }
}
