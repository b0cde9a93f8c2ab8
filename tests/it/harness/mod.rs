//! A scratch home with a server of its own, and terminal windows on it.

mod window;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use agents::platform::{self, Signal};
use serde_json::Value;
pub use window::{Host, PREFIX, Window};

pub const AGENTS: &str = env!("CARGO_BIN_EXE_agents");
const PATIENCE: Duration = Duration::from_secs(60);

/// Waits until `check` passes. Its last complaint is the failure.
#[track_caller]
pub fn eventually<T>(mut check: impl FnMut() -> Result<T, String>) -> T {
    let began = Instant::now();
    loop {
        match check() {
            Ok(value) => return value,
            Err(complaint) if began.elapsed() > PATIENCE => panic!("{complaint}"),
            Err(_) => std::thread::sleep(
                (began.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(100)),
            ),
        }
    }
}

#[track_caller]
pub fn until_equal<T: PartialEq<U> + std::fmt::Debug, U: std::fmt::Debug>(
    mut value: impl FnMut() -> T,
    expected: U,
) {
    eventually(|| match value() {
        value if value == expected => Ok(()),
        value => Err(format!(
            "expected {:.2000}, got {:.2000}",
            format!("{expected:?}"),
            format!("{value:?}")
        )),
    });
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

pub fn is_alive(pid: u32) -> bool {
    // Its descriptors stay open until its last thread has gone.
    let has_threads =
        fs::read_dir(format!("/proc/{pid}/task")).is_ok_and(|threads| threads.count() > 1);
    has_threads
        || fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub fn kill(pid: u32) {
    platform::signal(pid, Signal::KILL);
    until_equal(|| is_alive(pid), false);
}

pub fn pid(value: &Value) -> u32 {
    value.as_u64().expect("a pid") as u32
}

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}

pub struct Home {
    pub root: PathBuf,
    pub env: BTreeMap<String, String>,
    /// The words that run the binary.
    pub program: Vec<String>,
    _dir: tempfile::TempDir,
}

impl Home {
    pub fn new() -> Home {
        let dir = tempfile::Builder::new().prefix("ag").tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let at = |name: &str| root.join(name).to_str().unwrap().to_owned();
        ["home", "project", "bin"].iter().for_each(|name| fs::create_dir(at(name)).unwrap());
        let env = [
            ("HOME", at("home")),
            ("AGENTS_HOME", at("state")),
            ("PATH", format!("{}:/usr/bin:/bin", at("bin"))),
            ("TEST_ROOT", at("")),
            ("SHELL", "/bin/sh".into()),
            ("PS1", "$ ".into()),
            ("LANG", "C.UTF-8".into()),
            ("TERM", "xterm-256color".into()),
            ("COLORTERM", "truecolor".into()),
        ];
        Home {
            env: env.map(|(name, value)| (name.into(), value)).into(),
            program: vec![AGENTS.into()],
            root,
            _dir: dir,
        }
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<Path>) {
        self.env.insert(name.into(), value.as_ref().to_str().unwrap().into());
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    /// Empty if it is not there yet.
    pub fn file(&self, path: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(path)).unwrap_or_default()).into()
    }

    /// Puts a shell script on the PATH.
    pub fn install(&self, name: &str, script: &str) {
        // Written by another process, since a thread that forks meanwhile would keep the file busy.
        self.shell(&format!(
            "printf '#!/bin/sh\\n%s\\n' {} >../bin/{name}",
            shlex::try_quote(script).unwrap()
        ));
        fs::set_permissions(self.path("bin").join(name), fs::Permissions::from_mode(0o755))
            .unwrap();
    }

    pub fn tool(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(self.path("project")).stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        succeeded(self.tool("sh").args(["-ec", script]).output().unwrap())
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.tool(&self.program[0]);
        command.args(&self.program[1..]).args(args);
        command
    }

    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        succeeded(self.command(args).output().unwrap())
    }

    #[track_caller]
    pub fn pipe(&self, args: &[&str], input: &str) -> Output {
        let mut child = self
            .command(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    }

    /// Expects an exit code, and returns what went to stderr.
    #[track_caller]
    pub fn exits(&self, code: i32, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(code), "{args:?}: {errors}");
        errors
    }

    #[track_caller]
    pub fn start(&self, name: &str, script: &str) {
        self.ok(&["new", "-n", name, "--size", "80x24", "--", "sh", "-c", script]);
    }

    /// A session that writes `output`, shows `ready`, and keeps its input in a file of its name.
    pub fn record(&self, name: &str, output: &str) {
        self.write(&format!("project/{name}.out"), output);
        self.start(
            name,
            &format!("stty raw -echo; cat {name}.out; printf ready; exec cat >{name}"),
        );
        self.wait_for(name, "ready");
    }

    #[track_caller]
    pub fn received(&self, name: &str, expected: &str) {
        until_equal(|| self.file(&format!("project/{name}")), expected);
    }

    /// A session that shows whatever [`Self::print`] gives it, and keeps its input like [`Self::record`].
    pub fn puppet(&self, name: &str, agent: Option<&str>) {
        self.shell(&format!("mkfifo {name}.fifo"));
        let script = format!("stty raw -echo; exec 3<&0; cat <&3 >{name} & exec cat <>{name}.fifo");
        match agent {
            None => self.start(name, &script),
            Some(agent) => {
                self.install(agent, &script);
                self.ok(&["new", "-n", name, "-a", agent, "--size", "47x24"]);
            }
        }
    }

    pub fn print(&self, name: &str, output: impl AsRef<[u8]>) {
        fs::write(self.path(&format!("project/{name}.fifo")), output).unwrap();
    }

    #[track_caller]
    pub fn wait_for(&self, name: &str, pattern: &str) {
        self.wait(name, "--text", pattern);
    }

    #[track_caller]
    pub fn wait_until(&self, name: &str, state: &str) {
        self.wait(name, "--state", state);
    }

    #[track_caller]
    fn wait(&self, name: &str, flag: &str, value: &str) {
        let output = self
            .command(&["wait", name, flag, value, "--timeout", &PATIENCE.as_secs().to_string()])
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{name} never had {value:?}: {}\n{}{}",
            String::from_utf8_lossy(&output.stderr),
            self.ok(&["explain", name]),
            self.ok(&["read", name])
        );
    }

    #[track_caller]
    pub fn sessions(&self) -> Vec<Value> {
        serde_json::from_str(&self.ok(&["ls", "--json"])).unwrap()
    }

    /// Null if there is none.
    #[track_caller]
    pub fn session(&self, name: &str) -> Value {
        self.sessions().into_iter().find(|session| session["name"] == name).unwrap_or_default()
    }

    pub fn size(&self, name: &str) -> String {
        let session = self.session(name);
        format!("{}x{}", session["cols"], session["rows"])
    }

    #[track_caller]
    pub fn server(&self) -> Value {
        serde_json::from_str(&self.ok(&["server", "status", "--json"])).unwrap()
    }

    pub fn open(&self, args: &[&str]) -> Window {
        Window::open(self, Host::default(), args)
    }

    pub fn attach(&self, name: &str) -> Window {
        let window = self.open(&["attach", name]);
        window.wait_for(&format!(" {name} "));
        window
    }

    /// Every process that this home has started, known by a variable that only they have.
    pub fn processes(&self) -> Vec<u32> {
        let mark = format!("TEST_ROOT={}\0", self.env["TEST_ROOT"]);
        let pids = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        pids.filter(|pid| {
            fs::read(format!("/proc/{pid}/environ"))
                .is_ok_and(|env| memchr::memmem::find(&env, mark.as_bytes()).is_some())
        })
        .collect()
    }

    /// Ends everything but `spared` at one moment, as a power cut does.
    pub fn cut_power(&self, spared: &[u32]) {
        let victims = || {
            self.processes().into_iter().filter(|pid| !spared.contains(pid)).collect::<Vec<u32>>()
        };
        until_equal(
            || {
                let victims = victims();
                victims.iter().for_each(|&pid| platform::signal(pid, Signal::STOP));
                victims.iter().for_each(|&pid| platform::signal(pid, Signal::KILL));
                victims.iter().for_each(|&pid| kill(pid));
                victims.len()
            },
            0,
        );
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.cut_power(&[]);
    }
}

#[track_caller]
pub fn succeeded(output: Output) -> String {
    assert!(
        output.status.success(),
        "{}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into()
}
