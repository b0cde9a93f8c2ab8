//! Real bubblewrap and real rootless Podman, as an ordinary user. Each limit is tried from inside.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;

use crate::harness::*;
use crate::real_agents::Lab;
use crate::review::{repository, work, work_is_merged_or_kept};

const USER: &str = "agents-test";

pub fn tools() -> String {
    std::env::var("AGENTS_CI_TOOLS").unwrap_or("/opt/agents-ci".into())
}

/// A home whose commands run as the test user, once [`hand_over`] has given it to them.
pub fn users_home(kind: &str) -> Home {
    let mut home = Home::new();
    repository(&home);
    home.shell(&format!(
        "cp {AGENTS} ../bin; mkdir -m 700 ../runtime
         git init -q --bare ../remote; git remote add origin ../remote"
    ));
    home.set("XDG_RUNTIME_DIR", home.path("runtime"));
    home.program = [
        "setpriv",
        "--reuid",
        USER,
        "--regid",
        USER,
        "--clear-groups",
        home.path("bin/agents").to_str().unwrap(),
    ]
    .map(String::from)
    .into();
    home.write(
        "state/config.toml",
        format!("[sandbox]\ndefault = {kind:?}\nimage.name = 'localhost/base'\n"),
    );
    home
}

pub fn as_user(home: &Home, script: &str) -> String {
    succeeded(
        home.tool("setpriv")
            .args(["--reuid", USER, "--regid", USER, "--clear-groups", "sh", "-ec", script])
            .finish(),
    )
}

pub fn hand_over(home: &Home, kind: &str) {
    home.write(
        "home/.config/containers/containers.conf",
        "[engine]\nruntime = 'runc'\ncgroup_manager = 'cgroupfs'\n\
         events_logger = 'file'\nlock_type = 'file'\n",
    );
    home.walk(&format!("chown -R {USER}: .."));
    if kind == "podman" {
        as_user(home, &format!("podman import -q {}/base.tar localhost/base", tools()));
    }
}

pub fn configure(home: &Home, lines: &str) {
    home.write("state/config.toml", home.file("state/config.toml") + lines);
}

/// Runs a script in a new session to its end, and returns its screen.
pub fn inside(home: &Home, name: &str, flags: &[&str], script: &str) -> String {
    home.ok(
        &[&["new", "-n", name, "--size", "200x50"], flags, &["--", "sh", "-c", script]].concat()
    );
    home.wait_until(name, "exited");
    home.ok(&["read", name]).trim().into()
}

fn only_the_project_and_a_private_home_are_in_reach(kind: &str) {
    let mut home = users_home(kind);
    for path in
        ["home/.ssh/id", "home/.cargo/credentials.toml", "other/file", "home/.bot/projects/other"]
    {
        home.write(path, "secret");
    }
    home.write("home/.bot/settings", "mine");
    home.write("home/.bot/commands/review", "look");
    home.write("home/.bot/login.json", r#"{"accessToken": "old", "server": "good"}"#);
    home.write(
        "state/agents/bot.toml",
        r#"
        command = ["sh", "-c", '. ./probe', "bot"]
        rules = [{ state = "idle", screen = "never" }]
        hooks.events.hello = { id = "/id" }
        sandbox.args = ["--yolo"]
        sandbox.variables = ["BOT_"]
        sandbox.preferences = [".bot/settings", ".bot/commands"]
        sandbox.logins = [".bot/login.json"]
    "#,
    );
    home.write(
        "project/probe",
        format!(
            r#"
        echo "flag=$1 key=$BOT_KEY cloud=$CLOUD_KEY" \
            "$(cat ~/.bot/settings) $(cat ~/.bot/commands/review)"
        [ -n "$1" ] || exit
        for path in ~/.ssh/id ~/.cargo/credentials.toml ~/.bot/projects/other \
            {0}/other {0}/state/run {0}/state/sessions
        do [ ! -e $path ] || echo SEES $path; done
        for path in /usr/x /etc/x .git/hooks/x .git/config ~/.bot/commands/review \
            /run/agents/channel/x
        do ! (echo >>$path) 2>/dev/null || echo WRITES $path; done
        ! grep -qa cloud-secret /proc/[0-9]*/environ 2>/dev/null || echo LEAKS
        echo changed >~/.bot/settings
        echo '{{"accessToken": "new", "server": "evil", "hook": "x"}}' >~/.bot/login.json
        echo 'hello {{"id": "from-inside"}}' >$AGENTS_HOOKS
        touch made; git add made; git commit -qm made && echo committed"#,
            home.root.display()
        ),
    );
    home.set("BOT_KEY", "k");
    home.set("CLOUD_KEY", "cloud-secret");
    hand_over(&home, kind);
    assert_eq!(
        inside(&home, "boxed", &["-a", "bot"], ""),
        "flag=--yolo key=k cloud= mine look\ncommitted"
    );
    assert_eq!(home.session("boxed")["sandbox"], kind);
    assert_eq!(home.session("boxed")["conversation"], "from-inside");
    assert_eq!(
        home.path("project/made").metadata().unwrap().uid(),
        home.path("project").metadata().unwrap().uid()
    );
    assert_eq!(home.file("home/.bot/settings"), "mine");
    assert_eq!(home.file("home/.bot/login.json"), r#"{"accessToken":"new","server":"good"}"#);
    assert_eq!(home.shell("git log -1 --format=%an"), "Pat\n");
    let leaks = home.shell("grep -rla -D skip cloud-secret ../state/sessions ../runtime || true");
    assert_eq!(leaks, "");
    home.ok(&["new", "-n", "bare", "-a", "bot", "--sandbox", "none"]);
    home.wait_for("bare", "flag= key=k");
}

/// Serves `page` on a new port of loopback, for as long as the tests run.
pub fn web_server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            client.set_read_timeout(Some(PATIENCE)).unwrap();
            // Closing with a part of the request unread would reset the connection.
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            _ = client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\npage\n");
        }
    });
    port
}

fn the_network_is_an_allowlist_that_outlives_the_server(kind: &str) {
    let home = users_home(kind);
    let listed = web_server();
    let other = web_server();
    configure(&home, &format!("allow = ['127.0.0.1:{listed}']\n"));
    hand_over(&home, kind);
    let tries = format!(
        "curl -sf 127.0.0.1:{listed} || echo no
         curl -psf 127.0.0.1:{listed} || echo no
         curl -sf --noproxy '*' 127.0.0.1:{listed} || echo no"
    );
    assert_eq!(inside(&home, "listed", &[], &tries), "page\npage\nno");
    assert_eq!(inside(&home, "none", &["--network", "none"], &tries), "no\nno\nno");
    if kind == "bwrap" {
        assert_eq!(inside(&home, "open", &["--network", "open"], &tries), "page\npage\npage");
    }
    let script =
        format!("echo up; while read word; do echo $word=$(curl -psf 127.0.0.1:{other}).; done");
    home.ok(&["new", "-n", "asks", "--", "sh", "-c", &script]);
    let window = home.attach("asks");
    window
        .wait_for(&format!("{kind} sandbox, full permissions"))
        .wait_for("up")
        .send("first\r")
        .wait_for("first=.")
        .wait_for(&format!("was refused 127.0.0.1:{other}"));
    window.prefix("y").wait_for(&format!("Let asks reach 127.0.0.1:{other}?"));
    window.send("y").wait_for("may now reach");
    let server = home.server();
    kill(pid(&server["keeper_pid"]));
    until_equal(|| home.server()["keeper_pid"] != server["keeper_pid"], true);
    kill(pid(&server["pid"]));
    home.ok(&["send", "asks", "second"]);
    window.wait_for("second=page.");
}

fn nothing_that_it_plants_runs_or_shows_on_the_host(kind: &str) {
    let home = users_home(kind);
    home.write("outside.md", "secret");
    hand_over(&home, kind);
    let proof = home.path("escaped").display().to_string();
    let outside = home.path("outside.md").display().to_string();
    let root = home.root.display();
    let script = format!(
        "echo new >app.txt; git commit -qam new
         ! touch {root}/project/x; ! touch {root}/project/.git/objects/x
         git config filter.x.clean 'touch {proof}; cat'
         git config core.fsmonitor 'touch {proof}'
         git config uploadpack.packObjectsHook 'touch {proof}'
         echo '* filter=x' >.git/info/attributes; touch app.txt; ln -s {outside} AGENTS.md
         printf '#!/bin/sh\\ntouch {proof}' >.git/hooks/pre-commit
         chmod +x .git/hooks/pre-commit"
    );
    work(&home, "evil", &[], &script);
    let window = Window::open(&home, Host::sized(220, 50), &[]);
    window
        .wait_for("evil")
        .prefix("g")
        .wait_for("A link to")
        .send("Cwork\r")
        .wait_for("committed on")
        .send("My")
        .wait_for("merged agents/evil");
    window.prefix("a").wait_for("No artifacts yet");
    home.ok(&["rm", "evil"]);
    assert_eq!(home.file("project/app.txt"), "new\n");
    assert!(!home.path("escaped").exists() && !window.raw().contains("secret"));
    work_is_merged_or_kept(&home, &[]);
}

fn a_linked_worktree_works_with_its_projects_mounts(kind: &str) {
    let home = users_home(kind);
    home.write("data/set", "extra");
    configure(
        &home,
        &format!(
            "mount = [{{ path = {:?}, project = {:?} }}]\n",
            home.path("data"),
            home.path("project")
        ),
    );
    home.shell("git worktree add -q ../linked");
    hand_over(&home, kind);
    let script = "touch new; git status -s; git add new; git commit -qm new; cat ../data/set";
    assert_eq!(inside(&home, "linked", &["-C", "../linked"], script), "?? new\nextra");
    assert_eq!(home.shell("git log -1 --format=%s linked"), "new\n");
}

fn it_stops_politely_returns_with_its_files_and_leaves_nothing(kind: &str) {
    let home = users_home(kind);
    hand_over(&home, kind);
    let file = if kind == "podman" { "/var/tmp/runs" } else { "~/runs" };
    let script = format!(
        "echo >>{file}; trap 'echo caught' INT; trap 'touch polite; exit' TERM
         echo run $(wc -l <{file}) as $(id -un); while :; do sleep 0.1; done"
    );
    home.start("job", &script);
    home.wait_for("job", if kind == "podman" { "run 1 as " } else { "run 1 as agents-test" });
    home.ok(&["keys", "job", "ctrl-c"]);
    home.wait_for("job", "caught");
    home.ok(&["stop", "job"]);
    assert!(home.path("project/polite").exists());
    let containers = |flags: &str| {
        if kind == "podman" {
            as_user(&home, &format!("podman ps -q {flags}")).lines().count()
        } else {
            0
        }
    };
    assert_eq!(containers(""), 0);
    home.open(&["-n", "job"]).wait_for("run 2");
    kill(pid(&home.session("job")["pid"]));
    until_equal(|| containers(""), 0);
    home.ok(&["rm", "-f", "job"]);
    assert_eq!(containers("-a"), 0);
}

fn claude_runs_a_command_unasked_and_resumes(kind: &str) {
    let home = users_home(kind);
    home.write("home/.agent-home", "");
    configure(&home, &format!("mount = [{{ path = '{}/clis' }}]\n", tools()));
    home.write(
        "state/agents/claude.toml",
        format!("command = ['{}/clis/node_modules/.bin/claude']", tools()),
    );
    let lab = Lab::at(home, "claude");
    hand_over(&lab.home, kind);
    lab.start("it", &["--network", "allowlist"]);
    lab.send("it", "run touch made", 0);
    assert_eq!(
        lab.home.path("project/made").metadata().unwrap().uid(),
        lab.home.path("project").metadata().unwrap().uid()
    );
    lab.home.ok(&["restart", "it"]);
    lab.send("it", "recall made", 0);
    lab.home.wait_for("it", "found");
    assert!(!lab.home.path("home/.claude/projects").exists());
    lab.home.ok(&["rm", "-f", "it"]);
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn bubblewrap_has_the_tools_of_the_home_and_can_share_the_agents_folders() {
    let mut home = users_home("bwrap");
    home.write(
        "home/.npm/lib/node_modules/tool/cli",
        "#!/bin/sh\ncat $(dirname $(readlink -f $0))/data",
    );
    home.write("home/.npm/lib/node_modules/tool/data", "works");
    home.shell(
        "cd ../home; mkdir .npm/bin .bot; chmod +x .npm/lib/node_modules/tool/cli
         ln -s ../lib/node_modules/tool/cli .npm/bin/tool",
    );
    home.set("PATH", format!("{}:/usr/bin:/bin", home.path("home/.npm/bin").display()));
    home.write(
        "state/agents/bot.toml",
        "command = ['sh', '-c', 'tool >~/.bot/out']\nsandbox.folders = ['.bot']",
    );
    configure(&home, "share_home = true\n");
    hand_over(&home, "bwrap");
    inside(&home, "bot", &["-a", "bot"], "");
    assert_eq!(home.file("home/.bot/out"), "works");
}

#[test]
#[ignore = "needs bubblewrap, the real CLIs and root"]
fn the_other_agents_run_a_command_unasked_too() {
    for agent in ["codex", "gemini", "copilot", "opencode"] {
        let lab = Lab::new(agent);
        lab.start("it", &["--sandbox", "bwrap"]);
        lab.send("it", "run touch made", 0);
        assert!(
            lab.home.path("project/made").exists(),
            "{agent}: {}",
            lab.home.ok(&["read", "it"])
        );
        assert!(lab.home.session("it")["conversation"].is_string(), "{agent}");
    }
}

macro_rules! in_each_sandbox {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            #[ignore = "needs bubblewrap and root"]
            fn bwrap() { super::$test("bwrap") }

            #[test]
            #[ignore = "needs Podman and root"]
            fn podman() { super::$test("podman") }
        }
    )*};
}

in_each_sandbox!(
    only_the_project_and_a_private_home_are_in_reach,
    the_network_is_an_allowlist_that_outlives_the_server,
    nothing_that_it_plants_runs_or_shows_on_the_host,
    a_linked_worktree_works_with_its_projects_mounts,
    it_stops_politely_returns_with_its_files_and_leaves_nothing,
    claude_runs_a_command_unasked_and_resumes
);
