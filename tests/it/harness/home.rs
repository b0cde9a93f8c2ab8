//! A scratch home: its files, the commands that run in it, and the sessions of its server.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;

use super::wait::{self, PATIENCE, eventually, until_equal};
use super::{AGENTS, Background, Finish, Host, Window, processes, succeeded};

/// Every process of a home has this variable, which holds the home's root.
const ROOT_VARIABLE: &str = "TEST_ROOT";

/// Under its root are `home`, `state`, `bin`, which is on the PATH, and `project`, where commands
/// run. Dropping it ends all its processes.
pub struct Home {
    pub root: PathBuf,
    pub env: BTreeMap<String, String>,
    /// The words that run the binary.
    pub program: Vec<String>,
    _dir: tempfile::TempDir,
}

/// Files and variables. Paths are relative to the root.
impl Home {
    pub fn new() -> Home {
        let dir = tempfile::Builder::new().prefix("ag").tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let at = |name: &str| root.join(name).to_str().unwrap().to_owned();
        for name in ["home", "project", "bin"] {
            fs::create_dir(at(name)).unwrap();
        }
        let env = [
            ("HOME", at("home")),
            ("AGENTS_HOME", at("state")),
            ("PATH", format!("{}:/usr/bin:/bin", at("bin"))),
            (ROOT_VARIABLE, at("")),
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

    /// Makes the folders above it too. If it is a FIFO, this waits for a reader.
    #[track_caller]
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        let mut options = File::options();
        options.write(true).create(true).truncate(true).custom_flags(libc::O_NONBLOCK);
        let opened = eventually(|| match options.open(self.path(path)) {
            Err(error) if error.raw_os_error() == Some(libc::ENXIO) => {
                Err(format!("nobody opened {path} to read it"))
            }
            opened => Ok(opened),
        });
        if let Err(error) = opened.and_then(|file| wait::write_all(file, content.as_ref())) {
            panic!("cannot write {path}: {error}");
        }
    }

    /// Empty if it is not there yet.
    pub fn file(&self, path: &str) -> String {
        let opened =
            File::options().read(true).custom_flags(libc::O_NONBLOCK).open(self.path(path));
        let mut bytes = Vec::new();
        match opened.and_then(|mut file| file.read_to_end(&mut bytes)) {
            Ok(_) => String::from_utf8_lossy(&bytes).into(),
            Err(_) => String::new(),
        }
    }

    /// Puts a shell script on the PATH.
    pub fn install(&self, name: &str, script: &str) {
        // Another process writes it, since a thread that forks meanwhile would keep the file busy.
        let script = shlex::try_quote(script).unwrap();
        self.shell(&format!("printf '#!/bin/sh\\n%s\\n' {script} >../bin/{name}"));
        let executable = fs::Permissions::from_mode(0o755);
        fs::set_permissions(self.path("bin").join(name), executable).unwrap();
    }
}

/// Commands. Where no program is named, it is `agents`.
impl Home {
    pub fn tool(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(self.path("project")).stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        succeeded(self.tool("sh").args(["-ec", script]).finish())
    }

    /// Runs a script that walks folders which live programs change. A file that vanishes under it
    /// makes it fail, so it is repeated until it has seen them whole.
    #[track_caller]
    pub fn walk(&self, script: &str) -> String {
        eventually(|| {
            let output = self.tool("sh").args(["-ec", script]).finish();
            if output.status.success() { Ok(succeeded(output)) } else { Err(format!("{output:?}")) }
        })
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.tool(&self.program[0]);
        command.args(&self.program[1..]).args(args);
        command
    }

    #[track_caller]
    pub fn spawn(&self, args: &[&str]) -> Background {
        Background::start(&mut self.command(args))
    }

    /// Runs a command to its end, whatever its exit code.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Output {
        self.spawn(args).finish()
    }

    /// Expects success, and returns what went to stdout.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        succeeded(self.run(args))
    }

    #[track_caller]
    pub fn pipe(&self, args: &[&str], input: &str) -> Output {
        let mut command = Background::with_input(&mut self.command(args));
        command.send(input);
        command.finish()
    }

    /// Expects an exit code, and returns what went to stderr.
    #[track_caller]
    pub fn exits(&self, code: i32, args: &[&str]) -> String {
        let output = self.run(args);
        let errors = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(code), "{args:?}: {errors}");
        errors
    }

    pub fn open(&self, args: &[&str]) -> Window {
        Window::open(self, Host::default(), args)
    }

    #[track_caller]
    pub fn attach(&self, name: &str) -> Window {
        let window = self.open(&["attach", name]);
        window.wait_for(&format!(" {name} "));
        window
    }
}

/// Sessions.
impl Home {
    #[track_caller]
    pub fn start(&self, name: &str, script: &str) {
        self.ok(&["new", "-n", name, "--size", "80x24", "--", "sh", "-c", script]);
    }

    /// A session that writes `output`, shows `ready`, and keeps its input in a file of its name.
    #[track_caller]
    pub fn record(&self, name: &str, output: &str) {
        self.write(&format!("project/{name}.out"), output);
        let script = format!("stty raw -echo; cat {name}.out; printf ready; exec cat >{name}");
        self.start(name, &script);
        self.wait_for(name, "ready");
    }

    /// Waits until this is all the input of a session from [`Self::record`] or [`Self::puppet`].
    #[track_caller]
    pub fn received(&self, name: &str, expected: &str) {
        until_equal(|| self.file(&format!("project/{name}")), expected);
    }

    /// A session that shows whatever [`Self::print`] gives it, and keeps its input in a file of
    /// its name. With `agent`, it stands in for that agent's program.
    #[track_caller]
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

    #[track_caller]
    pub fn print(&self, name: &str, output: impl AsRef<[u8]>) {
        self.write(&format!("project/{name}.fifo"), output);
    }

    /// Waits until the server knows that a window shows a puppet. The title is drawn before that.
    #[track_caller]
    pub fn wait_shown(&self, name: &str, window: &Window) {
        self.print(name, "on show\r\n");
        window.wait_for("on show");
    }

    /// Waits until a regular expression matches the session's screen.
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
        let seconds = PATIENCE.as_secs().to_string();
        let output = self.run(&["wait", name, flag, value, "--timeout", &seconds]);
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

    #[track_caller]
    pub fn size(&self, name: &str) -> String {
        let session = self.session(name);
        format!("{}x{}", session["cols"], session["rows"])
    }
}

/// Processes.
impl Home {
    #[track_caller]
    pub fn server(&self) -> Value {
        serde_json::from_str(&self.ok(&["server", "status", "--json"])).unwrap()
    }

    /// Every process that this home has started.
    pub fn processes(&self) -> Vec<u32> {
        processes::with_variable(ROOT_VARIABLE, &self.env[ROOT_VARIABLE])
    }

    /// Ends everything but `spared` at one moment, as a power cut does.
    #[track_caller]
    pub fn cut_power(&self, spared: &[u32]) {
        eventually(|| {
            let mut victims = self.processes();
            victims.retain(|pid| !spared.contains(pid));
            if victims.is_empty() {
                return Ok(());
            }
            processes::kill_together(&victims);
            Err(format!("processes keep appearing, lastly {victims:?}"))
        });
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.cut_power(&[]);
    }
}
