//! What is particular to the web gateway: it has a port, and an address for links.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

use super::Settings;
use crate::config::web::WebSettings;
use crate::engine::Error;

/// Reserved for documentation. Nothing is sent there: it only picks the default route.
const FAR_AWAY: (Ipv4Addr, u16) = (Ipv4Addr::new(192, 0, 2, 1), 9);

impl Settings for WebSettings {
    const NAME: &str = "web";
    const TITLE: &str = "the web page";
    const IS_OFF: fn() -> Error = || Error::WebIsOff;

    fn port(&self) -> Option<SocketAddr> {
        Some(self.listen)
    }

    fn set_port(&mut self, address: SocketAddr) {
        self.listen = address;
    }
}

/// What links begin with. A listener on every interface is named by this machine's address on its
/// network.
pub fn public_address(settings: &WebSettings) -> String {
    if let Some(url) = &settings.url {
        return url.clone();
    }
    let on_network = || {
        let probe = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).ok()?;
        probe.connect(FAR_AWAY).ok()?;
        Some(SocketAddr::new(probe.local_addr().ok()?.ip(), settings.listen.port()))
    };
    let address = settings.listen.ip().is_unspecified().then(on_network).flatten();
    format!("{}://{}", settings.scheme(), address.unwrap_or(settings.local_address()))
}
