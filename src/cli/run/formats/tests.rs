use clap::ValueEnum;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::Value;

use super::*;
use crate::base::text::is_unsafe;

fn finding(severity: &str, path: &str, line: u32, message: &str) -> api::Finding {
    let [severity, path, message, source] = [severity, path, message, "agent"].map(String::from);
    api::Finding { severity, path, line, message, source, ..Default::default() }
}

fn run_with(findings: Vec<api::Finding>) -> api::Run {
    api::Run {
        id: "k3v9x2ma".into(),
        status: "failed".into(),
        severity: "high".into(),
        fail_on: "high".into(),
        persona: "reviewer".into(),
        agent: "claude".into(),
        summary: "Refunds are not safe yet.".into(),
        findings,
        ..Default::default()
    }
}

fn sample() -> api::Run {
    let contradicted = api::Finding {
        source: "judge".into(),
        category: "test_result".into(),
        cwe: Some(393),
        evidence: "cargo test: 1 failed".into(),
        ..finding("high", "", 0, "All tests pass.")
    };
    run_with(vec![
        finding("critical", "./src/a, b.rs", 12, "100% of {id} goes into [the](query)."),
        contradicted,
        finding("medium", "README.md", 0, "It is out of date.\nSee `refund`."),
        finding("low", "../outside", 3, "A typo."),
    ])
}

fn errored() -> api::Run {
    let error = "it never reported".into();
    api::Run { status: "errored".into(), error, summary: String::new(), ..run_with(Vec::new()) }
}

fn parsed(run: &api::Run, format: Format) -> Value {
    render(run, format).parse().unwrap()
}

#[test]
fn each_format_has_every_finding() {
    for format in [Format::Github, Format::Gitlab, Format::Sarif] {
        let text = render(&sample(), format).replace(env!("CARGO_PKG_VERSION"), "VERSION");
        insta::assert_snapshot!(format!("{format:?}").to_lowercase(), text);
    }
    insta::assert_snapshot!("summary", github::summary(&sample(), usize::MAX));
}

#[test]
fn a_run_that_erred_does_not_look_clean_anywhere() {
    let cause = "The run did not finish: it never reported";
    assert_eq!(
        github::annotations(&errored()),
        format!("::error title=reviewer (error)::{cause}\n")
    );
    assert!(github::summary(&errored(), usize::MAX).contains(cause));
    assert!(render(&errored(), Format::Text).contains("it never reported"));
    let item = &parsed(&errored(), Format::Gitlab)[0];
    assert_eq!([&item["severity"], &item["description"]], ["blocker", cause]);
    let sarif = &parsed(&errored(), Format::Sarif)["runs"][0];
    assert_eq!(sarif["invocations"][0]["executionSuccessful"], false);
    assert_eq!(sarif["results"][0]["message"]["text"], cause);
}

#[test]
fn equal_findings_do_not_collapse_and_a_moved_one_keeps_its_fingerprint() {
    let at =
        |lines: &[u32]| run_with(lines.iter().map(|it| finding("low", "a", *it, "x")).collect());
    let report = parsed(&at(&[5, 5]), Format::Gitlab);
    assert_ne!(report[0]["fingerprint"], report[1]["fingerprint"]);
    assert_eq!(report[0]["fingerprint"], parsed(&at(&[9]), Format::Gitlab)[0]["fingerprint"]);
    let results = &parsed(&at(&[5, 5]), Format::Sarif)["runs"][0]["results"];
    assert_ne!(results[0]["partialFingerprints"], results[1]["partialFingerprints"]);
}

#[test]
fn what_is_beyond_a_limit_is_counted() {
    let many = |count, text: &str| run_with(vec![finding("high", "a", 1, text); count]);
    assert!(!github::annotations(&many(10, "x")).contains("more"));
    let annotations = github::annotations(&many(11, "x"));
    assert_eq!(annotations.lines().count(), 10);
    assert!(annotations.ends_with("::2 more findings; see the summary\n"));

    let results = &parsed(&many(5001, "x"), Format::Sarif)["runs"][0]["results"];
    assert_eq!(results.as_array().unwrap().len(), 5000);
    assert_eq!(results[4999]["message"]["text"], "This report has no room for 2 more findings.");
    let long = many(700, &"𝄞".repeat(4000));
    assert!(sarif::report(&long).to_string().len() < 10_000_000);

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), "earlier\n".repeat(100_000)).unwrap();
    github::append_summary(&many(100, &"x".repeat(4000)), file.path()).unwrap();
    let summary = std::fs::read_to_string(file.path()).unwrap();
    assert!(summary.len() <= 1 << 20 && summary.starts_with("earlier\n"));
    assert!(summary.ends_with(" more findings.\n"));
    assert_eq!(github::summary(&sample(), 100), "");
}

fn hostile_text(random: &mut fastrand::Rng) -> String {
    const PIECES: [&str; 36] = [
        "::",
        ":",
        "::set-env name=EVIL::",
        "#",
        "##",
        "[",
        "##[group]",
        "vso[",
        "\n",
        "\r",
        "\r\n",
        " ",
        "\t",
        "\u{85}",
        "\u{2028}",
        "\u{feff}",
        "\x1b[0K",
        "\u{9b}",
        "\x07",
        "\u{202e}",
        "%0A",
        "%",
        ",",
        "`",
        "```",
        "\\",
        "|",
        "<img src=x>",
        "<!--",
        "[a](http://b)",
        "![a](b)",
        "\n# ",
        "http://b.example",
        "@EVIL",
        "\"",
        "/",
    ];
    (0..random.usize(..8)).map(|_| random.choice(PIECES).unwrap()).collect()
}

fn hostile_run(random: &mut fastrand::Rng) -> api::Run {
    let is_errored = random.bool();
    let mut text = || hostile_text(random);
    let finding = |line| api::Finding {
        severity: text(),
        message: text(),
        path: text(),
        line,
        source: text(),
        category: text(),
        cwe: Some(line),
        evidence: text(),
    };
    let findings = (0..3).map(finding).collect();
    api::Run {
        findings,
        status: if is_errored { text() } else { "failed".into() },
        id: text(),
        severity: text(),
        fail_on: text(),
        summary: text(),
        error: text(),
        persona: text(),
        ticket: text(),
        agent: text(),
        model: text(),
        conversation: text(),
        checked: text(),
        base: text(),
        head: text(),
        by: text(),
        path: text(),
        ..Default::default()
    }
}

/// The workflow commands in a log, as a runner would find them.
fn commands(log: &str) -> Vec<&str> {
    assert!(!log.contains("##[") && !log.contains("##vso["), "{log}");
    assert!(!log.contains(|c| is_unsafe(c) && c != '\n'), "{log:?}");
    let lines = log.lines().map(|line| line.trim_start_matches(|c: char| !c.is_ascii_graphic()));
    lines.filter_map(|line| line.strip_prefix("::")).collect()
}

#[test]
fn no_text_of_a_run_becomes_a_workflow_command_or_an_escape_sequence() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let run = hostile_run(&mut random);
        for format in Format::value_variants() {
            let log = render(&run, *format);
            let expected = if *format == Format::Github { issue::all(&run).len() } else { 0 };
            assert_eq!(commands(&log).len(), expected, "{log}");
            for command in commands(&log) {
                let (properties, _) =
                    command.strip_prefix("error ").unwrap().split_once("::").unwrap();
                let names = properties.split(',').map(|it| it.split_once('=').unwrap().0);
                let names = Vec::from_iter(names).join(" ");
                assert!(["title", "file title", "file line title"].contains(&&*names), "{command}");
                assert!(!command.contains("%0A"), "{command}");
            }
        }
        assert_eq!(parsed(&run, Format::Json), run.to_json());
        assert_eq!(parsed(&run, Format::Gitlab), gitlab::report(&run));
        assert_eq!(parsed(&run, Format::Sarif), sarif::report(&run));
    }
}

#[test]
fn no_text_of_a_run_is_live_in_the_summary() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..1000 {
        let run = hostile_run(&mut random);
        let summary = github::summary(&run, usize::MAX);
        assert!(commands(&summary).is_empty());
        let mut headings_and_items = 0;
        for event in Parser::new_ext(&summary, Options::all()) {
            match event {
                Event::Start(Tag::Heading { .. } | Tag::Item) => headings_and_items += 1,
                Event::Start(Tag::Paragraph | Tag::List(None) | Tag::Strong) => {}
                Event::End(_) | Event::Code(_) => {}
                Event::Text(text) => {
                    assert!(!text.contains("EVIL") && !text.contains("http"), "{summary}");
                }
                other => panic!("{other:?} in {summary}"),
            }
        }
        assert_eq!(headings_and_items, 1 + issue::all(&run).len(), "{summary}");
    }
}
