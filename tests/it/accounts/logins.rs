//! A refresh token can be spent once, so every copy of a login follows each refresh.

use serde_json::json;

use super::*;
use crate::sandbox::{hand_over, users_home};

fn a_refresh_anywhere_reaches_the_host_and_every_sandbox(kind: &str) {
    let home = users_home(kind);
    let login = |token: &str| json!({ "account": { "refreshToken": token } }).to_string();
    home.write("home/.bot/login.json", login("first"));
    home.write(
        "state/agents/bot.toml",
        r#"command = ['sh', '-c', """
            while :; do
                [ ! -e $0 ] || { cat $0 >~/.bot/login.json; rm -f $0; }
                printf '\\r%s ' "$(cat ~/.bot/login.json)"; sleep 0.1
            done"""]
        sandbox.logins = ['.bot/login.json']"#,
    );
    hand_over(&home, kind);
    let all_have = |token: &str| {
        for name in ["one", "two"] {
            home.wait_for(name, &format!(r#""refreshToken":"{token}""#));
        }
        until_equal(|| home.file("home/.bot/login.json"), login(token));
    };
    let refresh_in = |name: &str, token: &str| {
        home.write("project/next", login(token));
        home.shell(&format!("mv next {name}"));
    };
    for name in ["one", "two"] {
        home.ok(&["new", "-n", name, "-a", "bot", "--", name]);
    }
    all_have("first");
    refresh_in("one", "second");
    all_have("second");
    home.write("home/.bot/login.json", login("third"));
    all_have("third");
    refresh_in("two", "fourth");
    all_have("fourth");
    home.ok(&["stop", "one"]);
    refresh_in("two", "fifth");
    until_equal(|| home.file("home/.bot/login.json"), login("fifth"));
    home.ok(&["restart", "one"]);
    all_have("fifth");
    home.ok(&["rm", "-f", "one", "two"]);
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_refresh_anywhere_reaches_the_host_and_every_bubblewrap_sandbox() {
    a_refresh_anywhere_reaches_the_host_and_every_sandbox("bwrap");
}

#[test]
#[ignore = "needs Podman and root"]
fn a_refresh_anywhere_reaches_the_host_and_every_podman_sandbox() {
    a_refresh_anywhere_reaches_the_host_and_every_sandbox("podman");
}
