//! The only way out of a sandbox: an HTTP proxy on a Unix socket of the host, and its other half on
//! the loopback inside.

mod request;
mod upstream;

use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use url::Host;

use super::allow::Target;
use request::{Kind, Request};
use upstream::Proxy;
pub use upstream::Upstream;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Answers a client on the host. `on_refusal` hears of a target that `entries` do not allow.
pub fn serve(
    client: &UnixStream,
    entries: &str,
    upstream: &Upstream,
    on_refusal: impl FnOnce(&Target),
) -> io::Result<()> {
    let Some(request) = Request::read(client) else {
        return refuse(client, "400 Bad Request", "expected a proxy request");
    };
    let target = &request.target;
    if !target.is_allowed(entries) {
        on_refusal(target);
        let why =
            format!("the sandbox does not allow {target}; the user can allow it in the cockpit");
        return refuse(client, "403 Forbidden", &why);
    }
    let is_near = names_loopback(target) || target.address().is_some_and(is_local);
    if let Some(proxy) = upstream.proxy_for(&request).filter(|_| !is_near) {
        return pass_on(&request, client, proxy);
    }
    match connect(target) {
        Ok(server) => relay(&request, client, &server),
        Err(error) => refuse(client, "502 Bad Gateway", &format!("cannot reach {target}: {error}")),
    }
}

/// The client gets the answer of the user's proxy, whatever that is.
fn pass_on(request: &Request, client: &UnixStream, proxy: &Proxy) -> io::Result<()> {
    // The user has chosen this name, so it may lead to this machine.
    let mut server = match connect_where(&proxy.target, |_| true) {
        Ok(server) => server,
        Err(error) => {
            let why = format!("cannot reach your proxy {}: {error}", proxy.target);
            return refuse(client, "502 Bad Gateway", &why);
        }
    };
    server.set_nodelay(true)?;
    server.write_all(&[&proxy.head_for(request), &request.early[..]].concat())?;
    join(client, &server);
    Ok(())
}

/// Answers a client inside. A server on the sandbox's own loopback is reached directly, and all
/// else through the host.
pub fn forward(
    client: &TcpStream,
    connect_to_host: impl FnOnce() -> io::Result<UnixStream>,
) -> io::Result<()> {
    client.set_nodelay(true)?;
    let Some(request) = Request::read(client) else { return Ok(()) };
    if names_loopback(&request.target)
        && let Ok(server) = connect(&request.target)
    {
        return relay(&request, client, &server);
    }
    let mut host = connect_to_host()?;
    host.write_all(&[request.head, request.early].concat())?;
    join(client, &host);
    Ok(())
}

fn refuse(mut client: &UnixStream, status: &str, why: &str) -> io::Result<()> {
    let body = format!("{why}\n");
    let length = body.len();
    let headers = format!("Connection: close\r\nContent-Length: {length}\r\n");
    client.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n{body}").as_bytes())
}

fn names_loopback(target: &Target) -> bool {
    match target.address() {
        Some(address) => address.is_loopback() || address.is_unspecified(),
        None => target.host == Host::Domain("localhost"),
    }
}

/// This machine, or its link, where a cloud has its metadata service.
fn is_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(ip) => ip.is_loopback() || ip.is_link_local() || ip.is_unspecified(),
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unicast_link_local() || ip.is_unspecified(),
    }
}

/// A name that somebody else controls must not lead to a local address.
fn may_lead_to(target: &Target, address: IpAddr) -> bool {
    target.address().is_some() || names_loopback(target) || !is_local(address)
}

fn connect(target: &Target) -> io::Result<TcpStream> {
    connect_where(target, |address| may_lead_to(target, address))
}

fn connect_where(target: &Target, is_allowed: impl Fn(IpAddr) -> bool) -> io::Result<TcpStream> {
    let addresses: Vec<SocketAddr> = target.to_string().to_socket_addrs()?.collect();
    addresses
        .iter()
        .filter(|address| is_allowed(address.ip()))
        .find_map(|address| TcpStream::connect_timeout(address, CONNECT_TIMEOUT).ok())
        .ok_or(io::ErrorKind::ConnectionRefused.into())
}

/// A shared reference to a TCP or Unix socket, through which two threads read and write at once.
trait Socket: Read + Write + AsFd + Copy + Send {}

impl Socket for &TcpStream {}
impl Socket for &UnixStream {}

fn relay(request: &Request, mut client: impl Socket, mut server: &TcpStream) -> io::Result<()> {
    server.set_nodelay(true)?;
    match &request.kind {
        Kind::Tunnel => client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?,
        Kind::Plain { head } => server.write_all(head)?,
    }
    server.write_all(&request.early)?;
    join(client, server);
    Ok(())
}

/// Copies both ways until both have ended.
fn join(one: impl Socket, other: impl Socket) {
    std::thread::scope(|scope| {
        scope.spawn(move || pump(one, other));
        pump(other, one);
    });
}

fn pump(mut from: impl Socket, mut to: impl Socket) {
    // A connection that breaks ends like one that is closed, and its peer sees that.
    _ = io::copy(&mut from, &mut to);
    _ = rustix::net::shutdown(to, rustix::net::Shutdown::Write);
}

#[cfg(test)]
mod tests {
    use std::net::{Shutdown, TcpListener};

    use super::*;

    const PATIENCE: Option<Duration> = Some(Duration::from_secs(60));

    /// A server on the loopback that answers one client with what that client has sent.
    fn echo_server() -> SocketAddr {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        std::thread::spawn(move || {
            let (client, _) = listener.accept().unwrap();
            client.set_read_timeout(PATIENCE).unwrap();
            pump(&client, &client);
        });
        address
    }

    /// The proxy's answer, and the target that it refused.
    fn ask(request: &str, entries: &str) -> (String, Option<String>) {
        let (mut client, proxy) = UnixStream::pair().unwrap();
        client.write_all(request.as_bytes()).unwrap();
        client.shutdown(Shutdown::Write).unwrap();
        let mut refused = None;
        serve(&proxy, entries, &Upstream::default(), |target| refused = Some(target.to_string()))
            .unwrap();
        drop(proxy);
        (io::read_to_string(client).unwrap(), refused)
    }

    #[test]
    fn a_tunnel_opens_only_once_its_target_is_allowed() {
        let server = echo_server().to_string();
        let request = format!("CONNECT {server} HTTP/1.1\r\n\r\nhello");

        let (answer, refused) = ask(&request, "");
        assert!(answer.starts_with("HTTP/1.1 403 "), "{answer}");
        assert_eq!(refused.as_ref(), Some(&server));

        let (answer, refused) = ask(&request, &server);
        assert_eq!(answer, "HTTP/1.1 200 Connection established\r\n\r\nhello");
        assert_eq!(refused, None);
    }

    #[test]
    fn a_plain_request_reaches_its_server_with_its_body() {
        let server = echo_server().to_string();
        let (echo, _) = ask(&format!("PUT http://{server}/a HTTP/1.1\r\n\r\nbody"), &server);
        assert_eq!(echo, "PUT /a HTTP/1.1\r\nConnection: close\r\n\r\nbody");
    }

    #[test]
    fn nonsense_is_answered_and_names_no_target() {
        let (answer, refused) = ask("hello\r\n\r\n", "");
        assert!(answer.starts_with("HTTP/1.1 400 "), "{answer}");
        assert_eq!(refused, None);
    }

    #[test]
    fn only_a_target_that_says_so_leads_to_a_local_address() {
        let leads = |target: &str, address: &str| {
            may_lead_to(&Target::parse(target).unwrap(), address.parse().unwrap())
        };
        for local in ["127.0.0.2", "0.0.0.0", "169.254.0.1", "::1", "fe80::1", "::ffff:127.0.0.1"] {
            assert!(!leads("a.example:80", local), "{local}");
        }
        assert!(leads("a.example:80", "192.0.2.1"));
        assert!(leads("localhost:80", "::1"));
        assert!(leads("127.0.0.1:80", "127.0.0.1"));
    }
}
