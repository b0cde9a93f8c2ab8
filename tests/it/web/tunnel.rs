//! `--via`, with a real sshd on a machine that has no other way to the gateway.

use crate::harness::*;
use crate::ssh::{install_ssh, start_sshd};
use crate::team::json;

/// Runs on the far machine. It opens a link, and prints the first screen that has a word.
const VISITOR: &str = r#"
    const link = new URL(process.argv[1]);
    const body = JSON.stringify({ code: link.hash.split(".")[1] });
    const headers = { "content-type": "application/json" };
    const reply = await fetch(new URL("/redeem", link), { method: "POST", headers, body });
    const { token } = await reply.json();
    const socket = new WebSocket(`ws://${link.host}/ws`);
    const send = (message) => socket.send(JSON.stringify(message));
    socket.onopen = () => {
        send({ type: "hello", version: 1, token });
        send({ type: "subscribe", session: "job", topics: ["screen"] });
    };
    socket.onmessage = ({ data }) => {
        if (!data.includes("far and near")) return;
        console.log(data);
        process.exit(0);
    };"#;

/// `ssh` runs on the near machine, and its `ProxyCommand` alone crosses over.
fn install_crossing_ssh(local: &Home, remote: &Home, sshd: &Background) {
    install_ssh(local, remote, sshd);
    let near = local.root.display();
    let relay = format!(
        "exec nsenter -t {} -n bash -c 'exec 3<>/dev/tcp/127.0.0.1/22; cat <&3 & cat >&3; kill $!'",
        sshd.id()
    );
    local.install("relay", &relay);
    let script = format!(
        r#"echo $$ >{near}/ssh.pid
           exec /usr/bin/ssh -F {near}/ssh_config -o ProxyCommand=relay "$@""#
    );
    local.install("ssh", &script);
}

#[test]
#[ignore = "needs sshd, node and root"]
fn a_link_works_through_a_tunnel_that_mends_itself() {
    let local = Home::new();
    let mut remote = Home::new();
    let sshd = start_sshd(&local, &remote, "/bin/sh");
    install_crossing_ssh(&local, &remote, &sshd);
    remote.set("PATH", std::env::var("PATH").unwrap());
    local.start("job", "echo far and near; exec cat");
    let start = |port: &'static str| {
        let url = "http://localhost:8080";
        ["web", "start", "--listen", "0", "--via", "box", "--via-port", port, "--url", url]
    };
    assert_has(&local.exits(1, &start("22")), "will not listen on port 22");
    local.shell("mv ../known ../hidden");
    assert_has(&local.exits(1, &start("8080")), "Host key verification failed");
    local.shell("mv ../hidden ../known");
    assert_has(&local.ok(&start("8080")), "tunnel from 127.0.0.1:8080 on box");

    let link = local.ok(&["share", "job"]);
    let on_far_machine = |program: &[&str]| {
        let mut command = remote.tool("nsenter");
        command.args(["-t", &sshd.id().to_string(), "-n"]).args(program).finish()
    };
    let visit = || {
        eventually(|| {
            let output =
                on_far_machine(&["node", "--input-type=module", "-e", VISITOR, link.trim()]);
            let has_seen = String::from_utf8_lossy(&output.stdout).contains("far and near");
            has_seen.then_some(()).ok_or(format!("{output:?}"))
        })
    };
    visit();
    let listening = || succeeded(on_far_machine(&["ss", "-Hltn", "sport", "=", ":8080"]));
    assert_has(&listening(), "127.0.0.1:8080");

    local.shell("mv ../id ../hidden");
    kill(local.file("ssh.pid").trim().parse().unwrap());
    until_equal(|| local.exits(0, &["web", "status"]).contains("Permission denied"), true);
    assert_has(&local.exits(0, &["ls"]), "tunnel is down");
    local.shell("mv ../hidden ../id");
    visit();
    until_equal(|| local.exits(0, &["ls"]), "");
    kill(pid(&json(&local, &["web", "status"])["pid"]));
    visit();
    local.ok(&["web", "stop"]);
    until_equal(listening, "");
}
