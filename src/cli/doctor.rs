//! `agents doctor`: checks the set-up, and says how to mend what is amiss.

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::Result;

use super::output;
use crate::api::{self, Target};
use crate::base::files;
use crate::{platform, ui};

#[derive(Default)]
struct Findings(Vec<(Grade, String)>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Grade {
    Ok,
    Note,
    Warn,
    Fail,
}

impl Findings {
    fn add(&mut self, grade: Grade, finding: impl Into<String>) {
        let finding = (grade, finding.into());
        if !self.0.contains(&finding) {
            self.0.push(finding);
        }
    }
}

pub async fn run(target: &Target) -> Result<ExitCode> {
    let mut findings = Findings::default();
    let mistakes = ui::mistakes(&target.paths);
    if mistakes.is_empty() {
        findings.add(
            Grade::Ok,
            format!("config, theme and keymap, from {}", target.paths.config.display()),
        );
    }
    mistakes.into_iter().for_each(|mistake| findings.add(Grade::Fail, mistake));
    if let Err(error) = server(target, &mut findings).await {
        findings.add(Grade::Fail, format!("{error:#}"));
    }
    terminal(&mut findings);
    if std::env::var_os("TMUX").is_some() {
        tmux(&mut findings);
    }
    let failed = findings.0.iter().any(|(grade, _)| *grade == Grade::Fail);
    output::table(
        findings
            .0
            .into_iter()
            .map(|(grade, finding)| [format!("{grade:?}").to_lowercase(), finding]),
    )?;
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn server(target: &Target, findings: &mut Findings) -> Result<()> {
    let mut connection = target.connect().await?;
    let server = connection.client.get_server(api::Empty {}).await?.into_inner();
    findings.add(
        Grade::Ok,
        format!("server {}, pid {}, on {}", server.version, server.pid, server.socket),
    );
    server
        .problems
        .iter()
        .chain(&server.upgrade_notice())
        .for_each(|problem| findings.add(Grade::Warn, problem));
    if target.host.is_none() {
        for (what, dir) in [
            ("sessions", target.paths.sessions()),
            ("captured conversations", target.paths.conversations()),
        ] {
            let files = walkdir::WalkDir::new(&dir)
                .into_iter()
                .flatten()
                .flat_map(|entry| entry.metadata());
            findings.add(
                Grade::Ok,
                format!(
                    "{what} take {:.1} MB in {}",
                    files.map(|file| file.len()).sum::<u64>() as f64 / 1e6,
                    dir.display()
                ),
            );
        }
        for (program, package) in [("bwrap", "bubblewrap"), ("podman", "podman")] {
            match answer(program, &["--version"]) {
                Some(version) => findings.add(Grade::Ok, format!("{version}, for sandboxes")),
                None => findings
                    .add(Grade::Note, format!("--sandbox {program} needs the package {package}")),
            }
        }
        logout(server.keeper_pid, findings);
    }
    match connection
        .client
        .search_conversations(api::SearchRequest { limit: 1, ..Default::default() })
        .await
    {
        Ok(found) => found
            .into_inner()
            .problems
            .into_iter()
            .for_each(|problem| findings.add(Grade::Warn, format!("capture: {problem}"))),
        Err(status) => findings.add(Grade::Fail, api::explain_failure(&status)),
    }
    let choices = connection.client.get_choices(connection.caller).await?.into_inner();
    choices.problems.into_iter().for_each(|problem| findings.add(Grade::Fail, problem));
    for agent in choices.agents {
        match (agent.installed, agent.install.is_empty()) {
            (true, _) => findings.add(Grade::Ok, format!("{} is installed", agent.name)),
            (false, true) => findings.add(Grade::Note, format!("{} is not installed", agent.name)),
            (false, false) => findings
                .add(Grade::Note, format!("{} is not installed: {}", agent.name, agent.install)),
        }
    }
    Ok(())
}

fn answer(program: &str, args: &[&str]) -> Option<String> {
    let output = Command::new(program)
        .args(args)
        .stdin(Stdio::null())
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}

fn logout(keeper: u32, findings: &mut Findings) {
    let manager = "org.freedesktop.login1";
    let kills = answer(
        "busctl",
        &[
            "get-property",
            manager,
            "/org/freedesktop/login1",
            &format!("{manager}.Manager"),
            "KillUserProcesses",
        ],
    );
    let lingers = answer(
        "loginctl",
        &["show-user", &files::uid().to_string(), "--property=Linger", "--value"],
    )
    .is_some_and(|linger| linger == "yes");
    let group = platform::control_group(keeper);
    let in_login = Path::new(group.trim())
        .file_name()
        .is_some_and(|scope| scope.to_string_lossy().starts_with("session-"));
    match kills.is_some_and(|kills| kills.ends_with("true")) {
        true if in_login => findings.add(
            Grade::Warn,
            "logout would end the server: run `loginctl enable-linger`, then `agents server stop` and start it again",
        ),
        true if !lingers => {
            findings.add(Grade::Warn, "your last logout would end the server: run `loginctl enable-linger`")
        }
        _ => findings.add(Grade::Ok, "the server outlives a logout"),
    }
}

fn terminal(findings: &mut Findings) {
    let set = |name: &&str| std::env::var(name).ok().filter(|value| !value.is_empty());
    if !["LC_ALL", "LC_CTYPE", "LANG"]
        .iter()
        .find_map(set)
        .is_some_and(|locale| locale.to_lowercase().replace('-', "").contains("utf8"))
    {
        findings.add(
            Grade::Warn,
            "the locale is not UTF-8, so programs may draw badly: set LANG=C.UTF-8",
        );
    }
    if ui::Depth::of_terminal() != ui::Depth::True {
        findings.add(
            Grade::Note,
            "colours are reduced; if your terminal has true colour, set COLORTERM=truecolor",
        );
    }
}

fn tmux(findings: &mut Findings) {
    let wanted: [(&str, &[&str], &str, &str); 6] = [
        ("extended-keys", &["on", "always"], "set -s extended-keys on", "Shift+Enter"),
        (
            "terminal-features",
            &["extkeys"],
            "set -as terminal-features ',*:extkeys'",
            "Shift+Enter",
        ),
        ("set-clipboard", &["on"], "set -s set-clipboard on", "copying"),
        ("allow-passthrough", &["on", "all"], "set -g allow-passthrough all", "notifications"),
        ("focus-events", &["on"], "set -s focus-events on", "knowing when you look away"),
        ("mouse", &["on"], "set -g mouse on", "the mouse"),
    ];
    for (option, good, line, purpose) in wanted {
        let Some(value) = answer("tmux", &["show-options", "-gv", option]) else { continue };
        match value.split([':', '\n']).any(|word| good.contains(&word)) {
            true => findings.add(Grade::Ok, format!("tmux has {option}")),
            false => findings.add(Grade::Warn, format!("for {purpose}, add to tmux.conf: {line}")),
        }
    }
}
