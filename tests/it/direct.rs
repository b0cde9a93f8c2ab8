//! The direct channel, spoken as docs/automation.md describes it.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use agents::api::{self, client_message::Kind};
use agents::terminal::input::{Input, Key};
use prost::Message;

use crate::harness::*;
use crate::web::client::Web;

const GREETING: &[u8; 16] = b"agents-attach 1\n";

struct Channel(UnixStream);

impl Channel {
    /// `None` if the socket does not answer the greeting.
    fn open(socket: &Path) -> Option<Channel> {
        let mut stream = agents::platform::connect_to(socket).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(GREETING).unwrap();
        let mut answer = [0; GREETING.len()];
        stream.read_exact(&mut answer).ok()?;
        (answer == *GREETING).then_some(Channel(stream))
    }

    fn to_main_socket(home: &Home) -> Channel {
        Channel::open(home.server()["socket"].as_str().unwrap().as_ref()).unwrap()
    }

    fn send(&mut self, kind: Kind) {
        let bytes = api::ClientMessage { kind: Some(kind) }.encode_to_vec();
        self.0.write_all(&[&(bytes.len() as u32).to_be_bytes(), &bytes[..]].concat()).unwrap();
    }

    fn next(&mut self) -> api::Update {
        let mut len = [0; 4];
        self.0.read_exact(&mut len).unwrap();
        let mut bytes = vec![0; u32::from_be_bytes(len) as usize];
        self.0.read_exact(&mut bytes).unwrap();
        let update = api::Update::decode(&bytes[..]).unwrap();
        if update.wants_ack {
            self.send(Kind::Ack(api::Empty {}));
        }
        update
    }

    fn wait_for_row(&mut self, text: &str) {
        let shows_it = |frame: &api::Frame| frame.rows.values().any(|row| row.text == text);
        while !self.next().frames.iter().any(shows_it) {}
    }
}

#[test]
fn a_script_types_and_sees_rows_and_is_on_record_as_over_grpc() {
    let home = Home::new();
    home.start("cat", "stty raw -echo; printf '>'; exec cat");
    let mut channel = Channel::to_main_socket(&home);
    let first = channel.next();
    assert!(first.welcome.is_some());
    let session = first.sessions[0].id.clone();
    let views = vec![api::View { session: session.clone(), size: None }];
    channel.send(Kind::Views(api::Views { views, ..Default::default() }));
    channel.wait_for_row(">");
    let inputs = vec![Input::Key(Key { text: "x".into(), ..Key::new('x', 0) }).into()];
    channel.send(Kind::Input(api::InputRequest { session, inputs }));
    channel.wait_for_row(">x");
    until_equal(|| home.ok(&["audit", "--all"]).to_lowercase().contains("attach"), true);
}

#[test]
fn a_message_that_is_too_long_or_no_message_ends_only_that_channel() {
    let home = Home::new();
    home.start("cat", "exec cat");
    let server = home.server()["pid"].clone();
    for bytes in [&b"\xff\xff\xff\xff"[..], b"\0\0\0\x01\xff"] {
        let mut channel = Channel::to_main_socket(&home);
        channel.0.write_all(bytes).unwrap();
        channel.0.read_to_end(&mut Vec::new()).unwrap();
    }
    assert_eq!(Channel::to_main_socket(&home).next().sessions.len(), 1);
    assert_eq!(home.server()["pid"], server);
}

#[test]
fn neither_a_sessions_socket_nor_a_gateways_has_it() {
    let home = crate::team::with_team();
    crate::team::launch(&home, "me", &[]);
    let _web = Web::start(&home);
    for socket in [crate::team::socket_of(&home, "me"), home.path("state/run/web.sock")] {
        assert!(Channel::open(&socket).is_none(), "{}", socket.display());
    }
}
