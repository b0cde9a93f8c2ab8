//! What the desk sees of devices and links, and what they leave alone there.

use serde_json::json;

use super::client::Web;
use crate::harness::*;
use crate::team::json;

#[test]
fn looking_and_typing_neither_resize_a_pane_nor_silence_it_and_the_desk_sees_who_looks() {
    let home = Home::new();
    home.puppet("job", None);
    home.start("other", "exec cat");
    let window = home.attach("other");
    let web = Web::start(&home);
    let mut phone = web.connect(&web.token(&["web", "pair", "--name", "phone"]));
    phone.ok(json!({ "type": "subscribe", "session": "job", "topics": ["screen"] }));
    phone.ok(json!({ "type": "keys", "session": "job", "keys": [{ "text": "x" }] }));
    home.received("job", "x");
    let mut events = home.spawn(&["events", "--all", "job"]);
    events.next_line();
    home.print("job", "\x1b]7501;state=working\x07");
    home.wait_until("job", "working");
    home.print("job", "\x1b]52;c;c2VjcmV0\x07\x1b]7501;state=done\x07finished");
    while !events.next_line().contains(r#""event":"attention""#) {}
    phone.next("screen", "finished");
    assert_eq!(home.session("job")["unseen"], true);
    assert_eq!(home.size("job"), "80x24");
    assert_eq!(home.session("job")["watchers"], json!(["phone"]));
    assert!(!phone.all().contains("c2VjcmV0") && !phone.all().contains("secret"));

    let guest = web.connect(&web.token(&["share", "other", "--for", "the reviewer"]));
    window.wait_for("watched by the reviewer");
    drop(guest);
    window.wait_gone("watched by");
    phone.ok(json!({ "type": "unsubscribe", "session": "job" }));
    until_equal(|| home.session("job")["watchers"].clone(), json!([]));
}

#[test]
fn a_key_pairs_a_device_and_offers_to_turn_the_page_on() {
    let home = Home::new();
    home.start("job", "exec cat");
    let window = Window::open(&home, Host::sized(100, 30), &["attach", "job"]);
    window.wait_for(" job ").prefix("A").wait_for("The web page is off").send("n");
    window.wait_gone("The web page is off");
    assert_eq!(json(&home, &["web", "status"])["on"], false);

    let web = Web::start(&home);
    window.prefix("A").wait_for("█ ▄▄▄▄▄ █").wait_for("ten minutes");
    let screen = window.screen();
    let code = &screen.split("#pair=").nth(1).unwrap()[..19];
    window.resize(40, 12).wait_for("A larger window").wait_for(code);
    assert_eq!(web.redeem(code)["grant"]["access"], "device");
}
