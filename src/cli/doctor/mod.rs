//! `agents doctor`: checks the set-up, and says how to mend what is amiss.

mod agents;

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Result, ensure};
use serde_json::json;

use super::{exit, output};
use crate::agent::Catalog;
use crate::api::chat_channel::State as ChannelState;
use crate::api::{self, Client, Target};
use crate::base::{Environment, files};
use crate::config::Paths;
use crate::sandbox::requirements::{self, NotOffered};
use crate::{platform, ui};

const BYTES_PER_MB: f64 = 1e6;

#[derive(Clone, Copy, PartialEq)]
enum Grade {
    Ok,
    Note,
    Warn,
    /// Only this grade makes the command fail.
    Fail,
}

impl Grade {
    fn name(self) -> &'static str {
        match self {
            Grade::Ok => "ok",
            Grade::Note => "note",
            Grade::Warn => "warn",
            Grade::Fail => "fail",
        }
    }
}

#[derive(Default)]
struct Findings(Vec<(Grade, String)>);

impl Findings {
    /// A mistake that both this process and the server have found is listed once.
    fn add(&mut self, grade: Grade, finding: impl Into<String>) {
        let finding = (grade, finding.into());
        if !self.0.contains(&finding) {
            self.0.push(finding);
        }
    }

    fn print(self, json: bool) -> Result<ExitCode> {
        let failed = self.0.iter().any(|(grade, _)| *grade == Grade::Fail);
        let rows = self.0.into_iter().map(|(grade, finding)| [grade.name().into(), finding]);
        if json {
            let to_json =
                |[grade, message]: [String; 2]| json!({ "grade": grade, "message": message });
            output::json_array(rows.map(to_json))?;
        } else {
            output::table(rows)?;
        }
        Ok(if failed { exit::FAILURE } else { exit::SUCCESS }.into())
    }
}

pub async fn run(target: &Target, json: bool) -> Result<ExitCode> {
    let mut findings = Findings::default();
    check_settings(&target.paths, &mut findings);
    if let Err(error) = check_server(target, &mut findings).await {
        findings.add(Grade::Fail, format!("{error:#}"));
    }
    check_terminal(&mut findings);
    if std::env::var_os("TMUX").is_some() {
        check_tmux(&mut findings);
    }
    findings.print(json)
}

/// `agents doctor AGENT`. It needs no server.
pub fn run_for_agent(target: &Target, name: &str, json: bool) -> Result<ExitCode> {
    ensure!(target.host.is_none(), "this checks only this machine; run it on that host itself");
    let mut findings = Findings::default();
    agents::check_one(&Catalog::load(&target.paths), &name.to_lowercase(), &mut findings)?;
    findings.print(json)
}

fn check_settings(paths: &Paths, findings: &mut Findings) {
    let mistakes = ui::mistakes(paths);
    if mistakes.is_empty() {
        let folder = paths.config.display();
        findings.add(Grade::Ok, format!("config, theme and keymap, from {folder}"));
    }
    for mistake in mistakes {
        findings.add(Grade::Fail, mistake);
    }
}

async fn check_server(target: &Target, findings: &mut Findings) -> Result<()> {
    let mut connection = target.connect().await?;
    let server = connection.client.get_server(api::Empty {}).await?.into_inner();
    let api::ServerInfo { version, pid, socket, .. } = &server;
    findings.add(Grade::Ok, format!("server {version}, pid {pid}, on {socket}"));
    for warning in super::server::warnings(&server) {
        findings.add(Grade::Warn, warning);
    }
    if target.host.is_none() {
        check_disk_use(&target.paths, findings);
        check_sandboxes(findings);
        check_logout(server.keeper_pid, findings);
    }
    check_capture(&mut connection.client, findings).await;
    check_chat(&mut connection.client, findings).await;
    let choices = connection.client.get_choices(connection.caller).await?.into_inner();
    for problem in choices.problems {
        findings.add(Grade::Fail, problem);
    }
    agents::check_all(&choices.agents, &Catalog::load(&target.paths), findings);
    Ok(())
}

fn check_disk_use(paths: &Paths, findings: &mut Findings) {
    let folders =
        [("sessions", paths.sessions()), ("captured conversations", paths.conversations())];
    for (what, dir) in folders {
        let entries = walkdir::WalkDir::new(&dir).into_iter().flatten();
        let bytes: u64 = entries.flat_map(|entry| entry.metadata()).map(|file| file.len()).sum();
        let megabytes = bytes as f64 / BYTES_PER_MB;
        findings.add(Grade::Ok, format!("{what} take {megabytes:.1} MB in {}", dir.display()));
    }
}

fn check_sandboxes(findings: &mut Findings) {
    let env = Environment::current();
    for trial in [requirements::try_bwrap(&env), requirements::try_podman(&env)] {
        match trial {
            Ok(version) => findings.add(Grade::Ok, format!("{version}, for sandboxes")),
            Err(error) if error.is::<NotOffered>() => findings.add(Grade::Note, error.to_string()),
            Err(error) => findings.add(Grade::Warn, format!("{error:#}")),
        }
    }
}

/// systemd can be set to end a user's processes when they log out.
fn check_logout(keeper_pid: u32, findings: &mut Findings) {
    let query = [
        "get-property",
        "org.freedesktop.login1",
        "/org/freedesktop/login1",
        "org.freedesktop.login1.Manager",
        "KillUserProcesses",
    ];
    let logout_kills = output_of("busctl", &query).is_some_and(|value| value.ends_with("true"));
    let uid = files::uid().to_string();
    let linger = output_of("loginctl", &["show-user", &uid, "--property=Linger", "--value"]);
    let group = platform::control_group(keeper_pid);
    let scope = Path::new(group.trim()).file_name().unwrap_or_default();
    let keeper_is_in_login = scope.to_string_lossy().starts_with("session-");

    if logout_kills && keeper_is_in_login {
        let advice = "logout would end the server: run `loginctl enable-linger`, \
                      then `agents server stop` and start it again";
        findings.add(Grade::Warn, advice);
    } else if logout_kills && linger.as_deref() != Some("yes") {
        let advice = "your last logout would end the server: run `loginctl enable-linger`";
        findings.add(Grade::Warn, advice);
    } else {
        findings.add(Grade::Ok, "the server outlives a logout");
    }
}

async fn check_capture(client: &mut Client, findings: &mut Findings) {
    let request = api::SearchRequest { limit: 1, ..Default::default() };
    match client.search_conversations(request).await {
        Ok(found) => {
            for problem in found.into_inner().problems {
                findings.add(Grade::Warn, format!("capture: {problem}"));
            }
        }
        Err(status) => findings.add(Grade::Fail, api::explain_failure(&status)),
    }
}

/// Says nothing while it is off, as with a server that is too old for it.
async fn check_chat(client: &mut Client, findings: &mut Findings) {
    let chat =
        client.get_chat(api::Empty {}).await.map(|chat| chat.into_inner()).unwrap_or_default();
    for problem in chat.problems {
        findings.add(Grade::Warn, format!("chat: {problem}"));
    }
    for channel in chat.channels {
        let grade = match channel.state() {
            ChannelState::Connected => Grade::Ok,
            ChannelState::Connecting | ChannelState::Retrying => Grade::Warn,
            ChannelState::Failed => Grade::Fail,
        };
        findings.add(grade, format!("chat {}: {}", channel.name, channel.state_name()));
        for problem in channel.named_problems() {
            findings.add(
                if grade == Grade::Ok { Grade::Warn } else { grade },
                format!("chat {problem}"),
            );
        }
    }
}

fn check_terminal(findings: &mut Findings) {
    let value_of = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(value_of).unwrap_or_default();
    if !locale.to_lowercase().replace('-', "").contains("utf8") {
        let advice = "the locale is not UTF-8, so programs may draw badly: set LANG=C.UTF-8";
        findings.add(Grade::Warn, advice);
    }
    if ui::Depth::of_terminal() != ui::Depth::True {
        let advice =
            "colours are reduced; if your terminal has true colour, set COLORTERM=truecolor";
        findings.add(Grade::Note, advice);
    }
}

struct TmuxOption {
    name: &'static str,
    good_values: &'static [&'static str],
    /// The line of `tmux.conf` that sets it.
    line: &'static str,
    purpose: &'static str,
}

const TMUX_OPTIONS: [TmuxOption; 6] = [
    TmuxOption {
        name: "extended-keys",
        good_values: &["on", "always"],
        line: "set -s extended-keys on",
        purpose: "Shift+Enter",
    },
    TmuxOption {
        name: "terminal-features",
        good_values: &["extkeys"],
        line: "set -as terminal-features ',*:extkeys'",
        purpose: "Shift+Enter",
    },
    TmuxOption {
        name: "set-clipboard",
        good_values: &["on"],
        line: "set -s set-clipboard on",
        purpose: "copying",
    },
    TmuxOption {
        name: "allow-passthrough",
        good_values: &["on", "all"],
        line: "set -g allow-passthrough all",
        purpose: "notifications",
    },
    TmuxOption {
        name: "focus-events",
        good_values: &["on"],
        line: "set -s focus-events on",
        purpose: "knowing when you look away",
    },
    TmuxOption {
        name: "mouse",
        good_values: &["on"],
        line: "set -g mouse on",
        purpose: "the mouse",
    },
];

fn check_tmux(findings: &mut Findings) {
    for TmuxOption { name, good_values, line, purpose } in TMUX_OPTIONS {
        let Some(value) = output_of("tmux", &["show-options", "-gv", name]) else { continue };
        if value.split([':', '\n']).any(|word| good_values.contains(&word)) {
            findings.add(Grade::Ok, format!("tmux has {name}"));
        } else {
            findings.add(Grade::Warn, format!("for {purpose}, add to tmux.conf: {line}"));
        }
    }
}

/// `None` if the program is missing or fails.
fn output_of(program: &str, args: &[&str]) -> Option<String> {
    let output = Command::new(program).args(args).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}
