//! `agents usage`: its rows, its days and its prices.

mod copies;

use serde_json::{Value, json};

use super::formats::every_format;
use super::transcripts::claude::{agent, user};
use super::transcripts::lines;
use crate::harness::*;
use crate::team::with_team;
use crate::tickets::new_ticket;

const PROJECT: &str = "home/.claude/projects/p";
const NOON: &str = "2026-03-01T12:00:00Z";
/// New York's rules, which need no database of zones.
const NEW_YORK: &str = "EST5EDT,M3.2.0,M11.1.0";

fn capturing() -> Home {
    let home = Home::new();
    home.write("state/config.toml", "capture.outside = true\n");
    home
}

/// A record of Claude Code's. `id` is that of its request.
fn reply(id: &str, time: &str, model: &str, usage: Value) -> Value {
    let mut record = agent(&format!(">{id}"), id, 0);
    record["timestamp"] = time.into();
    record["message"]["model"] = model.into();
    record["message"]["usage"] = usage;
    record
}

fn output(tokens: u64) -> Value {
    json!({ "input_tokens": 0, "output_tokens": tokens })
}

/// The prompt `title`, and then each record as the child of the one before.
fn transcript(title: &str, replies: &[Value]) -> String {
    let mut records = vec![user(">0", title)];
    for (index, reply) in replies.iter().enumerate() {
        let mut reply = reply.clone();
        reply["parentUuid"] = index.to_string().into();
        reply["uuid"] = (index + 1).to_string().into();
        records.push(reply);
    }
    lines(&records)
}

fn write_chat(home: &Home, title: &str, replies: &[Value]) {
    home.write(&format!("{PROJECT}/{title}.jsonl"), transcript(title, replies));
}

#[track_caller]
fn rows(home: &Home, flags: &[&str]) -> Vec<Value> {
    serde_json::from_str(&home.ok(&[&["usage", "--json"], flags].concat())).unwrap()
}

/// For each row, the values of these fields.
#[track_caller]
fn table(home: &Home, flags: &[&str], fields: &[&str]) -> Vec<String> {
    let line = |row: &Value| {
        let values = fields.iter().map(|field| row[field].to_string().replace('"', ""));
        values.collect::<Vec<_>>().join(" ")
    };
    rows(home, flags).iter().map(line).collect()
}

#[track_caller]
fn outputs(home: &Home, flags: &[&str]) -> Vec<String> {
    table(home, flags, &["key", "output"])
}

#[test]
fn days_are_the_clients_own_across_a_change_of_its_clocks() {
    let mut home = capturing();
    home.set("TZ", "JST-9");
    let times = [
        ("2026-03-08T04:59:59Z", 1),
        ("2026-03-08T05:00:00Z", 10),
        ("2026-03-09T03:59:59Z", 100),
        ("2026-03-09T04:00:00Z", 1000),
    ];
    write_chat(&home, "a", &times.map(|(time, tokens)| reply(time, time, "m", output(tokens))));
    assert_eq!(outputs(&home, &[]), ["2026-03-08 11", "2026-03-09 1100"]);

    // The server stays in Japan.
    home.set("TZ", NEW_YORK);
    assert_eq!(outputs(&home, &[]), ["2026-03-07 1", "2026-03-08 110", "2026-03-09 1000"]);
    for (since, expected) in [
        ("2026-03-08", "m 1110"),
        ("2026-03-09", "m 1000"),
        ("2026-03-08 23:30", "m 1100"),
        ("2026-03-08T00:00:00Z", "m 1111"),
        ("9999w", "m 1111"),
    ] {
        assert_eq!(outputs(&home, &["--by", "Model", "--since", since]), [expected], "{since}");
    }
    assert!(rows(&home, &["--since", "2026-03-10"]).is_empty());
    assert_has(&home.exits(2, &["usage", "--since", "2026-02-30"]), "expected a date");
    assert_has(&home.exits(2, &["usage", "--by", "week"]), "day, project, agent");
}

#[test]
fn an_unknown_price_shows_as_unknown_until_the_user_gives_it() {
    let mut home = capturing();
    home.set("TZ", "UTC0");
    let cached = json!({
        "input_tokens": 1000,
        "output_tokens": 2000,
        "cache_read_input_tokens": 1_000_000,
        "cache_creation_input_tokens": 30_000,
        "cache_creation": { "ephemeral_1h_input_tokens": 10_000 },
    });
    let fast = json!({ "output_tokens": 500, "speed": "fast" });
    let replies = [
        reply("a", NOON, "claude-opus-4-5-20251101", cached),
        reply("b", NOON, "mine", output(100_000)),
        reply("c", "2026-03-02T12:00:00Z", "mine", fast),
    ];
    write_chat(&home, "a", &replies);
    assert_eq!(
        home.ok(&["usage"]),
        "DAY         INPUT   OUTPUT  CACHE READ  CACHE WRITE  COST AT API PRICES\n\
         2026-03-01  1,000  102,000   1,000,000       30,000  $0.78 + unknown\n\
         2026-03-02      0      500           0            0  unknown\n\
         total       1,000  102,500   1,000,000       30,000  $0.78 + unknown\n"
    );
    assert_has(&home.exits(0, &["usage"]), "have none for mine; add your own to prices.toml");
    let costs = || table(&home, &[], &["cost", "known_cost", "unpriced"]);
    assert_eq!(costs(), ["null 0.78 [mine]", "null 0.0 [mine]"]);

    let own = "[models.mine]\nprice.output = 10\n";
    home.write("state/prices.toml", own);
    assert_eq!(costs(), ["1.78 1.78 []", "null 0.0 [mine (tiers.fast.price)]"]);
    let free = "{ input = 0, output = 0, cache_read = 0, cache_write = 0, cache_write_1h = 0 }";
    let more = format!("tiers.fast.price.output = 60\n[models.claude-opus-4-5]\nprice = {free}");
    home.write("state/prices.toml", format!("{own}{more}"));
    assert_eq!(costs(), ["1.0 1.0 []", "0.03 0.03 []"]);

    home.write("state/prices.toml", "[models.mine]\nprice.output = '$10'\n");
    assert_has(&home.exits(1, &["usage"]), "prices.toml:2: expected the dollars for a million");
}

#[test]
fn an_advisor_and_a_compaction_are_charged_beside_their_reply() {
    let home = capturing();
    let step = |kind: &str, model: Option<&str>, tokens: u64| json!({ "type": kind, "model": model, "output_tokens": tokens });
    let steps = [
        step("compaction", None, 4000),
        step("message", None, 100),
        step("advisor_message", Some("claude-opus-4-5"), 2000),
        step("message", None, 900),
    ];
    let usage = json!({ "output_tokens": 1000, "iterations": steps });
    let block = reply("a", NOON, "claude-haiku-4-5", usage);
    write_chat(&home, "a", &[block.clone(), block]);
    assert_eq!(
        table(&home, &["--by", "model"], &["key", "output", "cost"]),
        ["claude-opus-4-5 2000 0.05", "claude-haiku-4-5 5000 0.025"]
    );
}

#[test]
fn every_tool_counts_as_many_tokens_as_its_conversations_have() {
    let home = every_format();
    let mut expected = std::collections::BTreeMap::new();
    for found in super::search(&home, "").iter().filter(|found| found["tokens"] != 0) {
        *expected.entry(found["tool"].to_string()).or_default() +=
            found["tokens"].as_u64().unwrap();
    }
    let tokens = |row: &Value| {
        let counts = ["input", "output", "cache_write"].map(|kind| row[kind].as_u64().unwrap());
        (row["key"].to_string(), counts.iter().sum::<u64>())
    };
    assert!(expected.len() >= 6, "{expected:?}");
    assert_eq!(expected, rows(&home, &["--by", "agent"]).iter().map(tokens).collect());
}

#[test]
fn rows_are_by_project_agent_session_and_ticket_and_outlast_their_session() {
    let home = with_team();
    home.write("state/config.toml", "capture.outside = true\n");
    home.write("transcript", transcript("ours", &[reply("a", NOON, "gpt-4o", output(100))]));
    let script = "mkdir -p ~/.own/p; cat $TEST_ROOT/transcript >~/.own/p/$1.jsonl; echo READY; cat";
    home.install("own", script);
    let definition = r#"
        command = ["own"]
        reader = "claude"
        transcripts = [{ folder = ".", files = "*/*.jsonl" }]
        conversation = { new = ["{id}"], resume = ["{id}"], home = "~/.own" }
        prompt = ["{prompt}"]
        rules = [{ state = "idle", screen = "READY" }]"#;
    home.write("state/agents/own.toml", definition);
    let ticket = new_ticket(&home, "Count", &[]);
    home.ok(&["ticket", "start", &ticket, "-n", "it", "-a", "own"]);
    home.wait_for("it", "READY");
    let project = home.path("project").display().to_string();
    home.shell("mkdir -p deep/down");
    let inside = transcript("inside", &[reply("b", NOON, "gpt-4o", output(20))]);
    let inside = inside.replace("/srv/app", &format!("{project}/deep/down"));
    home.write(&format!("{PROJECT}/inside.jsonl"), inside);
    write_chat(&home, "far", &[reply("c", NOON, "gpt-4o", output(3))]);

    let by = |what| outputs(&home, &["--by", what]);
    until_equal(|| by("ticket"), [format!("{ticket} 100"), "null 23".into()]);
    assert_eq!(by("project"), [format!("{project} 120"), "/srv/app 3".into()]);
    assert_eq!(by("agent"), ["own 100", "claude 23"]);
    let id = |title| super::search(&home, title)[0]["id"].as_str().unwrap().to_owned();
    let sessions = || table(&home, &["--by", "session"], &["key", "title"]);
    assert_eq!(sessions()[..2], ["it ours".into(), format!("{} inside", id("inside"))]);
    assert_has(&home.ok(&["usage", "--by", "ticket"]), "\n(none) ");

    home.ok(&["rm", "it", "--force", "--discard"]);
    assert_eq!(sessions()[0], format!("{} ours", id("ours")));
    assert_eq!(by("ticket")[0], format!("{ticket} 100"));
}

#[test]
fn what_is_not_counted_is_named() {
    let home = capturing();
    assert_eq!(home.ok(&["usage", "--json"]), "[]\n");
    write_chat(&home, "a", &[reply("a", NOON, "gpt-4o", output(1))]);
    assert_eq!(home.exits(0, &["usage"]), "");

    let id = rows(&home, &["--by", "session"])[0]["key"].as_str().unwrap().to_owned();
    home.ok(&["export", &id, "-o", "out"]);
    home.ok(&["import", "out"]);
    home.write("state/agents/plain.toml", "command = ['cat']\nheadless.format = 'text'");
    home.ok(&["ask", "-n", "asked", "-a", "plain", "hello"]);
    home.write("home/.local/share/amp/threads/T-1.json", "{broken");
    assert_eq!(outputs(&home, &["--by", "agent"]), ["claude 1"]);
    let warnings = home.exits(0, &["usage", "--json"]);
    for part in ["1 conversation that came by import", "a transcript: asked", "1 transcript could"]
    {
        assert_has(&warnings, part);
    }

    home.write(&format!("state/history/{id}.sfs/requests.jsonl"), "{\"version\": 99}\n");
    assert_has(&home.exits(0, &["usage"]), &format!("{id} is not counted"));
}
