//! `agents tools`, and the dispatcher of `docs/model-apis.md`.

use agents::api::operations::OPERATIONS;
use serde_json::{Value, json};

use super::*;
use crate::real_agents::Lab;

/// Each with the JSON pointers to its list of functions, and from one of those to its name.
const FORMATS: [(&str, &str, &str); 5] = [
    ("bedrock", "/functionSchema/functions", "/name"),
    ("converse", "/tools", "/toolSpec/name"),
    ("agentcore", "", "/name"),
    ("vertex", "/functionDeclarations", "/name"),
    ("openai", "", "/function/name"),
];

#[test]
fn every_format_has_every_operation_and_needs_no_server() {
    let home = Home::new();
    for (format, list, name) in FORMATS {
        let schemas: Value = home.ok(&["tools", format]).parse().unwrap();
        let functions = schemas.pointer(list).unwrap().as_array().unwrap();
        let names = functions.iter().map(|it| it.pointer(name).unwrap().as_str().unwrap());
        assert_eq!(Vec::from_iter(names), Vec::from_iter(OPERATIONS.iter().map(|it| it.name)));
    }
    assert_has(&home.exits(2, &["tools", "azure"]), "agentcore");
    assert!(home.processes().is_empty());
}

#[test]
#[ignore = "needs botocore and google-genai"]
fn the_providers_libraries_take_the_schemas() {
    let home = Home::new();
    for (format, ..) in FORMATS {
        home.write(&format!("project/{format}.json"), home.ok(&["tools", format]));
    }
    let script = fixture("it/hosted/check_schemas.py");
    let counts = validator(&home, "python", &["-B", script.to_str().unwrap()]);
    assert_eq!(counts.trim(), vec![OPERATIONS.len().to_string(); FORMATS.len()].join(" "));
}

#[test]
#[ignore = "needs Python, and root for a network namespace"]
fn the_dispatcher_of_the_guide_gives_a_model_an_agents_rights() {
    let mut lab = Lab::new("none");
    let guide = include_str!("../../../docs/model-apis.md");
    let dispatcher = guide.split("```python\n").nth(1).unwrap().split("```").next().unwrap();
    let home = &mut lab.home;
    home.write("dispatch.py", dispatcher);
    home.install("agents", &format!("exec {AGENTS} \"$@\""));
    home.set("PATH", format!("{}:{}", home.path("bin").display(), home.env["PATH"]));
    home.set("OPENAI_BASE_URL", "http://127.0.0.1:8099/v1");
    home.set("OPENAI_API_KEY", "mock-key");
    home.ok(&["team", "init"]);
    home.ok(&["knowledge", "add", "decision", "Prices are whole cents."]);
    let ask = |operation: &str, arguments: Value| {
        let mut command = home.tool("nsenter");
        command.args([
            "-t",
            &lab.model.id().to_string(),
            "-n",
            "python3",
            "../dispatch.py",
            "mock",
        ]);
        succeeded(command.arg(format!("tool {operation} {arguments}")).finish())
    };

    assert_has(&ask("search_knowledge", json!({ "query": "prices" })), "whole cents");
    let ticket = json!({
        "title": "Round refunds; $(true)",
        "description": "A refund of a third loses a cent.",
        "criteria": ["No cent is lost."],
    });
    assert_has(&ask("suggest_ticket", ticket), "suggested");
    assert_has(&home.ok(&["ticket", "ls"]), "Round refunds; $(true)");
    assert_has(&ask("read_ticket", json!({})), "expected a string as `id`");
    assert_has(&ask("--help", json!({})), "the operations are");
}
