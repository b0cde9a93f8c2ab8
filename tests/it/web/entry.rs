//! Who gets in: codes, tokens, hosts and origins, and the limits on all of them.

use serde_json::{Value, json};

use super::client::Web;
use super::{NO_ACCESS, assert_logged};
use crate::harness::*;
use crate::team::json;

const UPGRADE: &str = "GET /ws HTTP/1.1\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\
                       Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
const REDEEM: &str = "POST /redeem HTTP/1.1\r\nContent-Type: application/json";

fn code_of(invitation: &Value) -> &str {
    invitation["code"].as_str().unwrap()
}

#[test]
fn a_code_pairs_one_device_and_no_secret_is_stored_or_leaves_the_fragment() {
    let home = Home::new();
    home.start("job", "exec cat");
    let web = Web::start(&home);
    let pairing = json(&home, &["web", "pair", "--name", "phone"]);
    let code = code_of(&pairing);
    assert_eq!(pairing["link"], format!("http://{}/#pair={code}", web.host));
    assert_eq!(web.greet(code).closing_code(), NO_ACCESS);
    kill(pid(&home.server()["pid"]));
    home.ok(&["ls"]);

    let typed = code.to_uppercase().replace('-', " ");
    let attempts: Vec<Value> = std::thread::scope(|scope| {
        let attempt = || {
            eventually(|| match web.redeem(&typed) {
                reply if reply["code"] == "unavailable" => Err(reply.to_string()),
                reply => Ok(reply),
            })
        };
        let threads = [(); 4].map(|()| scope.spawn(attempt));
        threads.map(|thread| thread.join().unwrap()).into()
    });
    let tokens = Vec::from_iter(attempts.iter().filter_map(|reply| reply["token"].as_str()));
    assert_eq!(tokens.len(), 1, "{attempts:?}");
    assert_eq!(web.connect(tokens[0]).welcome["grant"]["name"], "phone");
    assert_logged(&home, "phone redeem_code done -");
    assert_logged(&home, "web redeem_code denied -");

    let link = json(&home, &["share", "job"]);
    assert!(link["link"].as_str().unwrap().starts_with(&format!("http://{}/#", web.host)));
    for secret in [code, &code.replace('-', ""), tokens[0], code_of(&link)] {
        assert_eq!(home.walk(&format!("grep -rlF -e {secret} ../state || true")), "");
        assert!(!home.ok(&["access", "ls", "--json"]).contains(secret));
    }
}

#[test]
fn a_link_that_observes_is_for_many_and_one_that_acts_for_the_first() {
    let home = Home::new();
    home.start("job", "exec cat");
    let web = Web::start(&home);
    let observing = json(&home, &["share", "job"]);
    assert_eq!(observing["access"], "observe");
    let lasts = observing["expires"].as_i64().unwrap() - observing["created"].as_i64().unwrap();
    assert!((3_600_000..3_601_000).contains(&lasts), "{lasts}");
    for _ in 0..2 {
        web.connect(web.redeem(code_of(&observing))["token"].as_str().unwrap());
    }
    for level in ["interact", "Manage"] {
        assert_has(&home.exits(1, &["share", "job", "--access", level]), "--unsandboxed");
        let acting = json(&home, &["share", "job", "--access", level, "--unsandboxed"]);
        assert!(web.redeem(code_of(&acting))["token"].is_string());
        assert_eq!(web.redeem(code_of(&acting))["code"], "no_access");
        assert_eq!(web.greet(code_of(&acting)).closing_code(), NO_ACCESS);
    }
    for (flags, cause) in [(["--expires", "31d"], "30 days"), (["--expires", "soon"], "30m")] {
        assert_has(&home.exits(2, &[&["share", "job"], &flags[..]].concat()), cause);
    }
}

#[test]
fn access_ends_at_once_when_it_is_revoked_or_expires_or_its_session_goes() {
    let home = Home::new();
    home.start("job", "exec cat");
    home.start("other", "exec cat");
    let web = Web::start(&home);
    let token = web.token(&["web", "pair"]);
    let mut devices = [web.connect(&token), web.connect(&token)];
    let mut leaving = web.device();
    let mut guest = web.guest("job", "observe");
    let mut bystander = web.guest("other", "observe");
    let id = devices[0].welcome["grant"]["id"].as_str().unwrap().to_owned();
    assert_has(&home.ok(&["access", "ls"]), "2 connected");

    let revoked = home.run(&["access", "revoke", "zzzzzzzzz", &id[..7].to_uppercase()]);
    assert_eq!(revoked.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&revoked.stdout), &id);
    home.ok(&["rm", "-f", "job"]);
    leaving.send(json!({ "type": "unpair" }));
    let mut brief = web.connect(&web.token(&["share", "other", "--expires", "5s"]));
    for socket in devices.iter_mut().chain([&mut guest, &mut leaving, &mut brief]) {
        assert_eq!(socket.closing_code(), NO_ACCESS);
    }
    bystander.ok(json!({ "type": "ping" }));
    home.cut_power(&[]);
    assert_eq!(json(&home, &["access", "ls"]).as_array().unwrap().len(), 1);
    until_equal(|| json(&home, &["web", "status"])["serving"].clone(), true);
    assert_eq!(web.greet(&token).closing_code(), NO_ACCESS);
}

#[test]
fn a_viewer_that_reads_nothing_is_revoked_too_and_holds_up_no_other() {
    let home = Home::new();
    home.start("flood", "while :; do seq 1000000; done");
    let web = Web::start(&home);
    let subscribe = json!({ "type": "subscribe", "session": "flood", "topics": ["screen"] });
    let mut stalled = web.guest("flood", "observe");
    stalled.send(subscribe.clone());
    let mut reader = web.guest("flood", "observe");
    reader.ok(subscribe);
    for _ in 0..20 {
        reader.next("screen", r#""ack":true"#);
        reader.send(json!({ "type": "ack" }));
    }
    home.ok(&["access", "revoke", stalled.welcome["grant"]["id"].as_str().unwrap()]);
    until_equal(|| home.session("flood")["watchers"].as_array().unwrap().len(), 1);
    assert_eq!(stalled.closing_code(), NO_ACCESS);
    assert!(stalled.all().matches(r#""ack":true"#).count() <= 2, "it got a backlog");
}

#[test]
fn every_route_refuses_another_host_or_origin_and_sends_the_policy_but_no_cookie() {
    let home = Home::new();
    let web = Web::start(&home);
    let routes = ["GET / HTTP/1.1", "GET /main.js HTTP/1.1", "GET /x HTTP/1.1", REDEEM, UPGRADE];
    let own = format!("Origin: http://{}", web.host);
    let strangers = ["Host: evil.example", "Origin: null", "Origin: http://127.0.0.1:1"];
    for route in routes {
        for header in strangers.into_iter().chain([own.as_str()]) {
            // An upgrade that succeeds would stay open.
            if route == UPGRADE && header == own {
                continue;
            }
            let response = web.http(&format!("{route}\r\n{header}"), "").to_lowercase();
            assert_eq!(response.starts_with("http/1.1 403"), header != own, "{route} {header}");
            for part in ["default-src 'none'", "frame-ancestors 'none'", "nosniff", "no-referrer"] {
                assert_has(&response, part);
            }
            let head = response.split("\r\n\r\n").next().unwrap();
            assert!(!head.contains("set-cookie") && !head.contains("access-control-"), "{head}");
        }
    }
    for path in ["/../Cargo.toml", "/types.d.ts", "//etc/passwd"] {
        assert!(web.http(&format!("GET {path} HTTP/1.1"), "").starts_with("HTTP/1.1 404"));
    }
}

#[test]
fn guesses_sizes_and_connections_have_limits() {
    let home = Home::new();
    home.start("job", "exec cat");
    let web = Web::start(&home);
    let token = web.token(&["share", "job"]);
    let pairing = json(&home, &["web", "pair"]);
    until_equal(|| web.redeem("aaaa-aaaa-aaaa-aaaa")["code"].clone(), "limit");
    assert_eq!(web.redeem(code_of(&pairing))["code"], "limit");
    assert_eq!(web.redeem(&token)["token"], token, "guessers have locked out a link");
    let denials = super::logged_calls(&home).into_iter().filter(|it| it.starts_with("web "));
    assert!(denials.count() <= 4, "guessers can flood the log");

    assert!(web.http(REDEEM, &" ".repeat(2000)).starts_with("HTTP/1.1 413"));
    let mut wordy = web.connect(&token);
    wordy.send(json!({ "type": "send", "session": "job", "text": "x".repeat(300 << 10) }));
    assert!([4400, 0].contains(&wordy.closing_code()));
    for first in
        [json!({ "type": "list" }), json!({ "type": "hello", "version": 2, "token": token })]
    {
        let mut stranger = web.open();
        stranger.send(first);
        assert_eq!(stranger.closing_code(), 4400);
    }

    let crowd = Vec::from_iter((0..64).map(|_| web.connect(&token)));
    assert_has(&web.greet(&token).next("error", "limit").to_string(), "at most 64");
    drop(crowd);
    web.connect(&token);
}

#[test]
fn an_agent_lets_nobody_in() {
    let mut home = crate::answers::home_with_asker();
    crate::answers::ask(&home, "job", &["ls"]);
    Web::start(&home);
    let id = home.session("job")["id"].as_str().unwrap().to_owned();
    home.set("AGENTS_SESSION_ID", id);
    for command in [&["web", "pair"][..], &["web", "start"], &["share", "job"]] {
        assert_has(&home.exits(1, command), "only the user");
    }
}

#[test]
#[ignore = "needs openssl and curl"]
fn a_certificate_serves_https() {
    let home = Home::new();
    let make = |name: &str| {
        home.shell(&format!(
            "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout {name}.key \
             -addext subjectAltName=DNS:agents.test -out {name}.pem 2>/dev/null"
        ))
    };
    make("one");
    make("two");
    home.shell("sed -i 's/$/\\r/' one.pem one.key; sed -i '1s/^/\\xef\\xbb\\xbf/' one.pem one.key");
    let start =
        ["web", "start", "--listen", "0", "--url", "https://agents.test", "--cert", "one.pem"];
    assert_has(&home.exits(1, &[&start[..], &["--key", "two.key"]].concat()), "is no key for");
    let listen = json(&home, &[&start[..], &["--key", "one.key"]].concat())["listen"].clone();
    let listen = listen.as_str().unwrap();
    let get = format!("curl -s --connect-to ::{listen} --cacert one.pem https://agents.test/");
    assert_has(&home.shell(&get), "<title>agents</title>");
    assert_eq!(home.shell(&format!("curl -s http://{listen}/ | grep -c title || true")), "0\n");
}
