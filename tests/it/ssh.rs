//! A real sshd on loopback, in a namespace of its own.

use crate::harness::*;

struct Machines {
    local: Home,
    remote: Home,
    _sshd: Background,
}

/// Lets the key of `local` log in to `remote`.
pub fn start_sshd(local: &Home, remote: &Home, shell: &str) -> Background {
    let near = local.root.display();
    let far = remote.root.display();
    remote.shell(&format!(
        "ssh-keygen -q -t ed25519 -N '' -f ../host; ssh-keygen -q -t ed25519 -N '' -f {near}/id
         ln -s {AGENTS} ../bin/agents"
    ));
    let profile = format!("echo Welcome; export PATH={far}/bin:$PATH WHERE=remote\n");
    remote.write("home/.profile", profile);
    let config = format!(
        "ListenAddress 127.0.0.1:22
         HostKey {far}/host
         AuthorizedKeysFile {near}/id.pub
         PidFile none
         StrictModes no
         UsePAM no
         PasswordAuthentication no
         PermitUserRC no
         SetEnv HOME={far}/home AGENTS_HOME={far}/state TEST_ROOT={far}/ LANG=C.UTF-8\n"
    );
    remote.write("sshd_config", config);
    // The login is one of this namespace alone, and has the scratch home.
    let users = format!("root:x:0:0::{far}/home:{shell}\nsshd:x:100:65534::/run/sshd:/bin/false\n");
    remote.write("passwd", users);
    remote.write("shadow", "root:*:1::::::\n");
    let script = format!(
        "ip link set lo up
         mount -n -t tmpfs -o mode=755 t /run; mount -n -t tmpfs t /var/log; mkdir /run/sshd
         mount -n --bind {far}/passwd /etc/passwd; mount -n --bind {far}/shadow /etc/shadow
         exec /usr/sbin/sshd -D -E {far}/log -f {far}/sshd_config"
    );
    let mut unshare = remote.tool("unshare");
    unshare.env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    unshare.args(["-mn", "--propagation", "private", "sh", "-ec", &script]);
    let sshd = Background::start(&mut unshare);
    until_equal(|| remote.file("log").contains("listening"), true);
    sshd
}

/// Gives `local` an `ssh` that reaches `remote` as `box`, unless the file `down` exists.
pub fn install_ssh(local: &Home, remote: &Home, sshd: &Background) {
    let near = local.root.display();
    local.write("known", format!("127.0.0.1 {}", remote.file("host.pub")));
    let config = format!(
        "Host box
         HostName 127.0.0.1
         IdentityFile {near}/id
         IdentitiesOnly yes
         UserKnownHostsFile {near}/known
         ForwardAgent yes
         EscapeChar none\n"
    );
    local.write("ssh_config", config);
    let script = format!(
        r#"[ -e {near}/down ] && exit 255; echo $$ >{near}/ssh.pid
           exec nsenter -t {} -n /usr/bin/ssh -F {near}/ssh_config "$@""#,
        sshd.id()
    );
    local.install("ssh", &script);
}

impl Machines {
    fn new() -> Machines {
        Machines::with_shell("/bin/sh")
    }

    fn with_shell(shell: &str) -> Machines {
        let mut local = Home::new();
        let remote = Home::new();
        let sshd = start_sshd(&local, &remote, shell);
        install_ssh(&local, &remote, &sshd);
        local.set("WHERE", "local");
        Machines { local, remote, _sshd: sshd }
    }

    fn drop_link(&self) {
        kill(self.local.file("ssh.pid").trim().parse().unwrap());
    }

    /// Starts an SSH agent that holds one key with this comment.
    fn use_agent(&mut self, name: &str) {
        self.local.set("SSH_AUTH_SOCK", self.local.path(&format!("{name}.sock")));
        self.local.shell(&format!(
            "ssh-keygen -q -t ed25519 -N '' -C {name} -f {name}
             ssh-agent -a $SSH_AUTH_SOCK >/dev/null; ssh-add -q {name}"
        ));
    }
}

#[test]
#[ignore = "needs sshd and root"]
fn a_session_outlives_the_link_and_uses_the_next_logins_agent() {
    let mut machines = Machines::new();
    let log_in = |machines: &Machines| {
        let mut ssh = machines.local.tool("ssh");
        ssh.args(["-t", "box", AGENTS]);
        Window::run(ssh, Host::default())
    };
    machines.use_agent("monday");
    let window = log_in(&machines);
    window
        .wait_for("start a session")
        .send("\r")
        .wait_for("Your shell")
        .send("\r")
        .wait_focus("1 shell")
        .send("ssh-add -l\r")
        .wait_for("monday");
    let before = machines.remote.session("shell")["pid"].clone();
    machines.drop_link();
    machines.use_agent("tuesday");
    let mut window = log_in(&machines);
    window.wait_for("monday").send("ssh-add -l\r").wait_for("tuesday").prefix("d");
    assert_eq!(window.exit_code(), Some(0));
    assert_eq!(machines.remote.session("shell")["pid"], before);
}

#[test]
#[ignore = "needs sshd and root"]
fn host_runs_here_against_the_server_there() {
    let machines = Machines::new();
    let local = &machines.local;
    let remote = &machines.remote;
    local.write("state/config.toml", "keymap = 'tmux'");
    let script = "stty raw -echo; echo on $WHERE; exec tee typed";
    local.ok(&["--host", "box", "new", "-n", "far", "--", "sh", "-c", script]);
    let window = local.open(&["--host", "box"]);
    window.wait_for("on remote").wait_for("ctrl-b").send("before").wait_for("before");

    local.write("down", "");
    machines.drop_link();
    window.wait_for("Link to box lost").send("gap\x02?").wait_for("Keys ·").send("\x03");
    std::fs::remove_file(local.path("down")).unwrap();
    window.wait_gone("Link to box lost").send("after");
    until_equal(|| remote.file("home/typed"), "beforeafter");
    assert!(!local.path("state/lock").exists());

    std::fs::remove_file(remote.path("bin/agents")).unwrap();
    assert_has(&local.exits(1, &["--host", "box", "ls"]), "not installed on box");
}

/// A login with this shell and these files, in which `BIN` stands for the only folder that has
/// `agents` and the agent. Returns what the agent finds in `$LOGIN` and `$RC`.
fn variables_of_a_login(shell: &str, files: &[(&str, &str)]) -> String {
    let machines = Machines::with_shell(shell);
    let Machines { local, remote, .. } = &machines;
    std::fs::remove_file(remote.path("home/.profile")).unwrap();
    for (name, content) in files {
        let content = content.replace("BIN", remote.path("bin").to_str().unwrap());
        remote.write(&format!("home/{name}"), content + "\n");
    }
    remote.install("bot", r#"echo "$LOGIN,$RC""#);
    remote.write("state/agents/bot.toml", "command = ['bot']\nheadless.format = 'text'");
    let reply = local.ok(&["--host", "box", "ask", "-n", "it", "-a", "bot", "hi"]);
    reply.trim_end().into()
}

#[test]
#[ignore = "needs sshd and root"]
fn the_path_may_be_set_in_bashrc() {
    let bashrc = "case $- in *i*) ;; *) return ;; esac
        printf Hello; read -p 'Update? ' answer; sleep 999 &
        export PATH=BIN:$PATH RC=\"it's\n\\$(two) lines\"";
    let files = [(".profile", "export LOGIN=yes"), (".bashrc", bashrc)];
    assert_eq!(variables_of_a_login("/bin/bash", &files), "yes,it's\n$(two) lines");
}

#[test]
#[ignore = "needs sshd and root"]
fn a_bashrc_that_never_returns_does_not_keep_us_out() {
    for (ending, expected) in [("exit", "yes,"), ("sleep 999", "yes,"), ("exec sh", "yes,set")] {
        let bashrc = format!("[[ $- = *i* ]] || return; export RC=set; {ending}");
        let files = [(".profile", "export PATH=BIN:$PATH LOGIN=yes"), (".bashrc", &bashrc)];
        assert_eq!(variables_of_a_login("/bin/bash", &files), expected, "{ending}");
    }
}

#[test]
#[ignore = "needs sshd, tcsh and root"]
fn the_shell_may_be_tcsh() {
    let login = (".login", "echo Welcome; setenv LOGIN yes; set path = (BIN $path)");
    let tcshrc = (".tcshrc", "if ($?prompt) setenv RC yes");
    assert_eq!(variables_of_a_login("/usr/bin/tcsh", &[login, tcshrc]), "yes,yes");
}

#[test]
#[ignore = "needs sshd, zsh, fish and root"]
fn the_shell_may_be_zsh_or_fish() {
    let files = [(".zprofile", "export LOGIN=yes"), (".zshrc", "export PATH=BIN:$PATH RC=yes")];
    assert_eq!(variables_of_a_login("/usr/bin/zsh", &files), "yes,yes");
    let config = "status is-login; and set -gx LOGIN yes
        if status is-interactive; set -gx RC yes; set -gx PATH BIN $PATH; end";
    let files = [(".config/fish/config.fish", config)];
    assert_eq!(variables_of_a_login("/usr/bin/fish", &files), "yes,yes");
}
