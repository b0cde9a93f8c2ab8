//! The workflows in `assets/ci/`: their syntax, and their commands with a real CLI on the mock.

use std::process::Output;

use serde_json::{Value, json};

use super::*;
use crate::real_agents::Lab;

const FINDINGS: [&str; 3] = [
    "high app.txt:2: The sum overflows.\n::error::planted ##[group]",
    "low app.txt: A typo.",
    "medium: No test covers it.",
];

fn shipped(name: &str) -> String {
    format!("{}/assets/ci/{name}.yml", env!("CARGO_MANIFEST_DIR"))
}

fn parsed(home: &Home, name: &str) -> Value {
    let script = "import json, sys, ruamel.yaml as y; \
                  print(json.dumps(y.YAML(typ='safe').load(open(sys.argv[1]))))";
    validator(home, "python", &["-c", script, &shipped(name)]).parse().unwrap()
}

fn github_step(home: &Home, name: &str) -> String {
    let steps = parsed(home, "github")["jobs"]["review"]["steps"].take();
    let step = steps.as_array().unwrap().iter().find(|step| step["name"] == name);
    step.unwrap()["run"].as_str().unwrap().into()
}

fn gitlab_commands(home: &Home, key: &str) -> String {
    let commands = parsed(home, "gitlab")["agents-review"][key].take();
    serde_json::from_value::<Vec<String>>(commands).unwrap().join("\n")
}

#[test]
#[ignore = "needs actionlint, check-jsonschema and shellcheck"]
fn the_workflows_pass_their_linters() {
    let mut home = Home::new();
    home.set("PATH", std::env::var("PATH").unwrap());
    succeeded(home.tool("actionlint").arg(shipped("github")).finish());
    for (schema, name) in [("vendor.github-workflows", "github"), ("vendor.gitlab-ci", "gitlab")] {
        validator(&home, "check-jsonschema", &["--builtin-schema", schema, &shipped(name)]);
    }
    let script = ["before_script", "script"].map(|key| gitlab_commands(&home, key));
    home.write("project/job.sh", format!("#!/bin/bash\nset -e\n{}", script.join("\n")));
    succeeded(home.tool("shellcheck").arg("job.sh").finish());
}

#[test]
#[ignore = "needs Python with a reader of YAML"]
fn the_named_commit_is_built_outside_of_the_checkout() {
    let mut home = Home::new();
    crate::review::repository(&home);
    home.set("AGENTS_COMMIT", home.shell("git rev-parse HEAD").trim());
    home.shell("git clone -q . ../source; git -C ../source commit -q --allow-empty -m later");
    home.set("AGENTS_REPOSITORY", home.path("source"));
    home.set("TMPDIR", home.path("home"));
    home.install("cargo", r#"echo "$* at $(git log -1 --format=%s) in ${PWD%/*}""#);
    for unused in ["apt-get", "npm"] {
        home.install(unused, "true");
    }
    let expected = format!("install --locked --path . at first in {}\n", home.env["TMPDIR"]);
    assert_eq!(home.shell(&github_step(&home, "Install agents")), expected);
    assert_eq!(home.shell(&gitlab_commands(&home, "before_script")), expected);
}

/// A job's checkout of a pull request that deletes its reviewer, on a machine where neither
/// `agents` nor Claude Code has ever run.
struct Job {
    lab: Lab,
}

impl Job {
    fn new() -> Job {
        let mut lab = Lab::new("claude");
        let home = &mut lab.home;
        crate::review::repository(home);
        home.ok(&["team", "init"]);
        home.ok(&["persona", "new", "reviewer"]);
        home.ok(&["team", "commit"]);
        home.ok(&["server", "stop"]);
        let base = home.shell("git rev-parse HEAD");
        home.shell(
            "sed -i s/old_sum/new_sum/ app.txt; git rm -q .agents/personas/reviewer.md
             ln -s $TEST_ROOT/victim gl-code-quality-report.json; git add -A; git commit -qm change
             git clone -q . ../job; git -C ../job switch -q --detach; mkdir ../temp
             rm -r ../state ../home/.gitconfig ../home/.claude ../home/.claude.json",
        );
        home.install("agents", &format!("exec {AGENTS} \"$@\""));
        home.set("PATH", format!("{}:{}", home.path("bin").display(), home.env["PATH"]));
        for name in ["BASE_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA"] {
            home.set(name, base.trim());
        }
        home.set("CI", "true");
        home.set("CI_PROJECT_DIR", home.path("job"));
        home.set("RUNNER_TEMP", home.path("temp"));
        home.set("GITHUB_STEP_SUMMARY", home.path("temp/summary.md"));
        Job { lab }
    }

    /// With `findings`, the mock reports them. Without, it only answers.
    fn run(&self, script: &str, findings: Option<&[&str]>) -> (Option<i32>, String) {
        let home = &self.lab.home;
        let mut command = home.tool("nsenter");
        command.args(["-t", &self.lab.model.id().to_string(), "-n", "bash", "-eo", "pipefail"]);
        if let Some(findings) = findings {
            let report = json!({ "summary": "I read it.", "findings": findings });
            command.env("AGENTS_TASK", format!("tool mcp__agents-team__report_findings {report}"));
        }
        let Output { status, stdout, stderr } =
            command.args(["-c", script]).current_dir(home.path("job")).finish();
        until_equal(|| home.processes(), [self.lab.model.id()]);
        let log = String::from_utf8([stdout, stderr].concat()).unwrap();
        assert!(!log.contains("##[") && !log.contains("\n::error::"), "{log}");
        (status.code(), log)
    }

    /// After it has passed the official schema.
    fn sarif(&self) -> Value {
        let home = &self.lab.home;
        let (code, log) = self.run(&github_step(home, "Write SARIF"), None);
        assert_eq!(code, Some(0), "{log}");
        let schema = format!("{}/validators/sarif.json", tools());
        // One of its patterns is not valid in JavaScript's Unicode mode, which is the default.
        let args = ["--regex-variant=python", "--schemafile", &schema, "../temp/agents.sarif"];
        validator(home, "check-jsonschema", &args);
        home.file("temp/agents.sarif").parse::<Value>().unwrap()["runs"][0].take()
    }
}

#[test]
#[ignore = "needs the real CLI, check-jsonschema, and root for a network namespace"]
fn the_steps_for_github_annotate_a_pull_request() {
    let job = Job::new();
    let review = github_step(&job.lab.home, "Review");
    let (code, log) = job.run(&review, Some(&FINDINGS));
    assert_eq!(code, Some(1), "{log}");
    assert_has(&log, "::error file=app.txt,line=2,title=reviewer (high)::The sum overflows.");
    assert_has(&log, "::warning title=reviewer (medium)::No test covers it.");
    assert_has(&job.lab.home.file("temp/summary.md"), "- **low** in `app.txt`: `A typo.`");
    assert_has(&job.lab.home.file("requests"), "+let total = new_sum");
    assert_eq!(job.sarif()["results"].as_array().unwrap().len(), 3);

    let (code, log) = job.run(&review, Some(&[]));
    assert_eq!(code, Some(0), "{log}");
    assert_eq!(job.sarif()["results"], json!([]));

    let (code, log) = job.run(&review, None);
    assert_eq!(code, Some(1), "{log}");
    assert_has(&log, "::error title=reviewer (error)::The run did not finish");
    assert_eq!(job.sarif()["invocations"][0]["executionSuccessful"], false);
}

#[test]
#[ignore = "needs the real CLI, and root for a network namespace"]
fn the_job_for_gitlab_leaves_a_report_whether_it_passes_or_not() {
    let job = Job::new();
    let home = &job.lab.home;
    let script = gitlab_commands(home, "script");
    for (findings, expected_code, severities) in [
        (Some(&FINDINGS[..]), 1, &["critical", "major", "minor"][..]),
        (Some(&FINDINGS[1..]), 0, &["major", "minor"]),
        (None, 1, &["blocker"]),
    ] {
        let (code, log) = job.run(&script, findings);
        assert_eq!(code, Some(expected_code), "{log}");
        let report: Vec<Value> =
            serde_json::from_str(&home.file("job/gl-code-quality-report.json")).unwrap();
        assert_eq!(Vec::from_iter(report.iter().map(|item| &item["severity"])), severities);
    }
    assert!(!home.path("victim").exists());
}
