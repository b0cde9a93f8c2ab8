//! The only way out of a sandbox: an HTTP proxy on a Unix socket, and its other half on the loopback inside.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use super::allow;

const MAX_HEAD: u64 = 64 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Request {
    /// As it came, and whatever was read beyond it.
    head: String,
    early: Vec<u8>,
    host: String,
    port: u16,
}

impl Request {
    pub fn read(client: impl Read) -> Option<Request> {
        let (mut reader, mut head) = (BufReader::new(client.take(MAX_HEAD)), String::new());
        while !head.ends_with("\r\n\r\n") {
            reader.read_line(&mut head).ok().filter(|&len| len > 0)?;
        }
        let (method, rest) = head.split_once(' ')?;
        let target = rest.split(' ').next()?;
        let (host, port) = allow::split(&if method == "CONNECT" {
            target.into()
        } else {
            allow::host_of(target)?
        })?;
        Some(Request { early: reader.buffer().into(), host, port: port?, head })
    }

    fn is_for_this_machine(&self) -> bool {
        self.host == "localhost"
            || self
                .host
                .parse()
                .is_ok_and(|address: IpAddr| address.is_loopback() || address.is_unspecified())
    }

    fn connect(&self) -> io::Result<TcpStream> {
        // A name that somebody else controls must not lead to this machine or to a cloud's metadata service.
        let is_literal = self.host == "localhost" || self.host.parse::<IpAddr>().is_ok();
        let is_near = |address: &SocketAddr| match address.ip().to_canonical() {
            IpAddr::V4(ip) => ip.is_loopback() || ip.is_link_local() || ip.is_unspecified(),
            IpAddr::V6(ip) => ip.is_loopback() || ip.is_unicast_link_local() || ip.is_unspecified(),
        };
        let mut addresses = (&*self.host, self.port)
            .to_socket_addrs()?
            .filter(|address| is_literal || !is_near(address));
        addresses
            .find_map(|address| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT).ok())
            .ok_or(io::ErrorKind::ConnectionRefused.into())
    }

    fn relay<C: Stream>(self, client: &C, mut server: &TcpStream) -> io::Result<()>
    where
        for<'a> &'a C: Read + Write,
    {
        server.set_nodelay(true)?;
        if self.head.starts_with("CONNECT ") {
            { client }.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
        } else {
            // One request a connection, since the next might be for another host.
            let (first, headers) = self.head.split_once("\r\n").unwrap_or_default();
            let [method, url, version] = first.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                return Ok(());
            };
            let is_kept = |line: &&str| {
                !line.is_empty()
                    && !["proxy-", "connection:"]
                        .iter()
                        .any(|name| line.to_lowercase().starts_with(name))
            };
            let headers: String =
                headers.lines().filter(is_kept).flat_map(|line| [line, "\r\n"]).collect();
            let path = url.splitn(4, '/').nth(3).unwrap_or_default();
            server.write_all(
                format!("{method} /{path} {version}\r\n{headers}Connection: close\r\n\r\n")
                    .as_bytes(),
            )?;
        }
        server.write_all(&self.early)?;
        join::<C, TcpStream>(client, server);
        Ok(())
    }
}

trait Stream: AsFd + Sync {}
impl Stream for TcpStream {}
impl Stream for UnixStream {}

fn join<A: Stream, B: Stream>(mut a: &A, mut b: &B)
where
    for<'a> &'a A: Read + Write,
    for<'a> &'a B: Read + Write,
{
    let close = |stream: &dyn AsFd| _ = rustix::net::shutdown(stream, rustix::net::Shutdown::Write);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            _ = io::copy(&mut a, &mut b);
            close(b);
        });
        _ = io::copy(&mut b, &mut a);
        close(a);
    });
}

/// On the host. `refused` hears of a `host:port` that `entries` lack.
pub fn serve(mut client: &UnixStream, entries: &str, refused: impl FnOnce(&str)) -> io::Result<()> {
    let refuse = |mut client: &UnixStream, status: &str, why: String| {
        write!(
            client,
            "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{why}",
            why.len()
        )
    };
    let Some(request) = Request::read(&mut client) else {
        return refuse(client, "400 Bad Request", "expected a proxy request\n".into());
    };
    let target = if request.host.contains(':') {
        format!("[{}]:{}", request.host, request.port)
    } else {
        format!("{}:{}", request.host, request.port)
    };
    if !allow::permits(entries, &request.host, request.port) {
        refused(&target);
        return refuse(
            client,
            "403 Forbidden",
            format!("the sandbox does not allow {target}; the user can allow it in the cockpit\n"),
        );
    }
    match request.connect() {
        Ok(server) => request.relay::<UnixStream>(client, &server),
        Err(error) => {
            refuse(client, "502 Bad Gateway", format!("cannot reach {target}: {error}\n"))
        }
    }
}

/// Inside. A server on the sandbox's own loopback is reached directly, and all else through the host.
pub fn forward(
    client: &TcpStream,
    outside: impl FnOnce() -> io::Result<UnixStream>,
) -> io::Result<()> {
    client.set_nodelay(true)?;
    let Some(request) = Request::read(client) else { return Ok(()) };
    if request.is_for_this_machine()
        && let Ok(server) = request.connect()
    {
        return request.relay::<TcpStream>(client, &server);
    }
    let mut outside = outside()?;
    outside.write_all(&[request.head.as_bytes(), &request.early].concat())?;
    join::<TcpStream, UnixStream>(client, &outside);
    Ok(())
}
