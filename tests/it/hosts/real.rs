//! Three hosts with a real sshd each, in a network namespace of its own.

use super::Hub;
use crate::harness::*;
use crate::real_agents::Lab;
use crate::ssh::start_sshd;

struct Server {
    sshd: Background,
    _keys: Home,
}

impl Server {
    /// `ssh` is set to lend its agent, as many a user's is.
    fn join(hub: &Hub, name: &str, far: &Home) -> Server {
        let keys = Home::new();
        let sshd = start_sshd(&keys, far, "/bin/sh");
        let near = keys.root.display();
        keys.write("known", format!("127.0.0.1 {}", far.file("host.pub")));
        let config = format!(
            "HostName 127.0.0.1\nIdentityFile {near}/id\nIdentitiesOnly yes
             UserKnownHostsFile {near}/known\nForwardAgent yes\n"
        );
        keys.write("ssh_config", config);
        let ssh = format!("/usr/bin/ssh -F {near}/ssh_config ${{flags%% -- *}}");
        hub.add_table(name, &format!(r#"exec nsenter -t {} -n {ssh} "$@""#, sshd.id()));
        Server { sshd, _keys: keys }
    }

    /// While it is `down`, packets are lost and nobody is told.
    fn set_network(&self, hub: &Hub, state: &str) {
        let ip = "PATH=$PATH:/usr/sbin ip";
        let script = format!("{ip} link set lo {state}");
        hub.home.shell(&format!("nsenter -t {} -n sh -c '{script}'", self.sshd.id()));
    }
}

#[test]
#[ignore = "needs sshd, the real Claude and root"]
fn one_host_is_cut_off_while_another_is_typed_to_and_a_third_is_answered() {
    let mut hub = Hub::new();
    hub.home.set("SSH_AUTH_SOCK", hub.home.path("agent.sock"));
    hub.home.shell("ssh-agent -a $SSH_AUTH_SOCK >/dev/null");
    let (flaky, steady, lab) = (Home::new(), Home::new(), Lab::new("claude"));
    let flaky_server = Server::join(&hub, "flaky", &flaky);
    let _servers = [Server::join(&hub, "steady", &steady), Server::join(&hub, "lab", &lab.home)];
    flaky.record("cut", "over there ");
    steady.record("typed", "");
    lab.start("claude", &[]);
    let variables = "echo [$WHERE,$SSH_AUTH_SOCK]; cat";
    hub.home.ok(&["--host", "steady", "new", "-n", "env", "--", "sh", "-c", variables]);
    steady.wait_for("env", r"\[remote,\]");
    steady.ok(&["rm", "-f", "env"]);

    let window = hub.home.open(&[]);
    for host in ["flaky", "steady", "lab"] {
        window.wait_for(&format!("{host}:project"));
    }
    window.prefix("/").send("flaky\r").wait_for("over there");
    window.prefix("v").send("steady\r").wait_for("steady:typed").send("before ");
    flaky_server.set_network(&hub, "down");
    // The loss has not been noticed yet.
    window.send("during ");
    steady.received("typed", "before during ");
    assert!(!window.screen().contains("unreachable"));
    window.wait_for("flaky unreachable").wait_for("flaky:cut").send("after");
    steady.received("typed", "before during after");

    lab.send("claude", "run touch approved", 3);
    window.wait_for("1 needs you").prefix("o").wait_for("lab:claude").wait_for("touch approved");
    // A key does nothing just after a question has come up.
    until_equal(|| window.send("y").screen().contains("allowed once"), true);
    until_equal(|| lab.home.path("project/approved").exists(), true);

    flaky_server.set_network(&hub, "up");
    window.wait_gone("unreachable").prefix("/").send("flaky\r").wait_for("━ ").send("back");
    flaky.received("cut", "back");
}
