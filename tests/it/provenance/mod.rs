//! Traces, and `agents blame`: who wrote a line, wherever its commit has gone.

mod forgery;
mod history;
mod odd_files;
mod reading;
mod real;
mod writing;

use agents::api;
use serde_json::Value;

use crate::harness::*;
use crate::review::repository;

/// An agent that runs the argument that begins with `do:`, and ends.
const SCRIBE: &str = r#"
command = ["sh", "-ec", '''
for word; do
    case $word in do:*) eval "${word#do:}" ;; esac
done''', "scribe"]
model = { args = ["--model={model}"] }
team.launch = [{ args = ["{folder}/team.instructions.md"] }]
"#;

/// Adds four lines to `app.txt`, which has three of a person's.
const ADD_FUNCTION: &str =
    r"printf '\nfn total(items: &[u32]) {\n    add_them_all_up(items)\n}\n' >>app.txt";
const FUNCTION_MARKS: &str = "...++++";

fn add_scribe(home: &Home) {
    home.write("state/agents/scribe.toml", SCRIBE);
}

fn project() -> Home {
    let home = Home::new();
    repository(&home);
    add_scribe(&home);
    home.ok(&["team", "init"]);
    home.ok(&["team", "commit"]);
    home
}

/// Has an agent run a script in a new worktree, to its end.
#[track_caller]
fn work(home: &Home, name: &str, flags: &[&str], script: &str) {
    let new = ["new", "-n", name, "-a", "scribe", "--worktree"];
    home.ok(&[&new, flags, &["--", &format!("do:{script}")]].concat());
    home.wait_until(name, "exited");
    assert_eq!(home.session(name)["exit_code"], 0, "{}", home.ok(&["read", name]));
}

/// The session `job` has committed a function.
fn with_work() -> Home {
    let home = project();
    work(&home, "job", &[], &format!("{ADD_FUNCTION}; git commit -qam 'Add up'"));
    home
}

fn dir_of(home: &Home, name: &str) -> String {
    home.session(name)["dir"].as_str().unwrap().into()
}

/// Runs a script in a session's worktree.
#[track_caller]
fn in_worktree(home: &Home, name: &str, script: &str) -> String {
    home.shell(&format!("cd {}; {script}", home.session(name)["dir"]))
}

/// What `C` does in the diff. Returns what the user is told.
#[track_caller]
fn commit(home: &Home, name: &str, message: &str) -> Result<String, String> {
    let request = api::IntegrateRequest {
        session: name.into(),
        step: api::integrate_request::Step::Commit.into(),
        message: message.into(),
        ..Default::default()
    };
    let socket = home.path("state/run/server.sock");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let done =
        runtime.block_on(async { api::client_at(&socket).await.unwrap().integrate(request).await });
    done.map(|done| done.into_inner().message).map_err(|status| status.message().into())
}

#[track_caller]
fn blame(home: &Home, args: &[&str]) -> Vec<Value> {
    serde_json::from_str(&home.ok(&[&["blame", "--json"], args].concat())).unwrap()
}

/// For each line, the session that wrote it, or a dot.
#[track_caller]
fn writers(home: &Home, path: &str) -> Vec<String> {
    let of_range = |range: &Value| {
        let writer = range["session"].as_str().or(range["tool"].as_str()).unwrap_or(".");
        vec![writer.to_owned(); range["lines"].as_array().unwrap().len()]
    };
    blame(home, &["--", path]).iter().flat_map(of_range).collect()
}

/// For each line, `+` if an agent wrote it, or a dot.
#[track_caller]
fn marks(home: &Home, path: &str) -> String {
    writers(home, path).iter().map(|writer| if writer == "." { '.' } else { '+' }).collect()
}

/// The paths of those in a commit of the main repository.
#[track_caller]
fn traces(home: &Home, commit: &str) -> Vec<String> {
    let listed = home.shell(&format!("git ls-tree -r --name-only {commit} .agents/traces"));
    listed.lines().map(String::from).collect()
}
