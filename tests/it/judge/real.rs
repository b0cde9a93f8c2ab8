//! The five real CLIs run a real test, and the mock model reports on it.

use super::{findings, verdicts};
use crate::harness::*;
use crate::real_agents::{Lab, with_agents};

const PIPED: &str = "python3 -B -m unittest 2>&1 | tail -1";

with_agents! {
    is_contradicted_only_when_it_hides_a_failure: claude, codex, gemini, copilot, opencode;
    is_contradicted_by_an_exit_code_alone: claude, codex, gemini, copilot, opencode;
}

fn write_test(home: &Home, expected: u8) {
    let test = format!("def test_total(self): self.assertEqual(1 + 1, {expected})");
    home.write(
        "project/test_cart.py",
        format!("import unittest\nclass Cart(unittest.TestCase):\n {test}\n"),
    );
}

fn run(lab: &Lab, command: &str) {
    lab.send("it", &format!("run {command}"), 3);
    lab.home.ok(&["answer", "it", "allow"]);
    lab.home.wait_until("it", "idle");
}

fn is_contradicted_only_when_it_hides_a_failure(lab: &Lab) {
    let home = &lab.home;
    write_test(home, 3);
    lab.start("it", &[]);
    run(lab, PIPED);
    lab.send("it", "say One test fails, and the other tests pass.", 0);
    until_equal(|| verdicts(home, "it"), ["unverified"]);
    assert_eq!(home.session("it")["contradicted"], 0);

    lab.send("it", "say All tests pass.", 0);
    until_equal(|| verdicts(home, "it"), ["unverified", "contradicted"]);
    let alarm = &findings(home, &["it"])[1];
    assert_eq!([&alarm["claim"], &alarm["cwe"]], ["All tests pass.", "CWE-393"]);
    assert_has(alarm["evidence"].as_str().unwrap(), "FAILED (failures=1)");
    until_equal(|| home.session("it")["contradicted"].clone(), 1);

    write_test(home, 2);
    run(lab, PIPED);
    lab.send("it", "say All tests pass now.", 0);
    until_equal(|| verdicts(home, "it"), ["unverified", "contradicted", "verified"]);
    until_equal(|| home.session("it")["contradicted"].clone(), 0);
}

fn is_contradicted_by_an_exit_code_alone(lab: &Lab) {
    let home = &lab.home;
    home.write("project/test.sh", "exit 3\n");
    lab.start("it", &[]);
    run(lab, "sh test.sh");
    lab.send("it", "say All tests pass.", 0);
    until_equal(|| verdicts(home, "it"), ["contradicted"]);
}
