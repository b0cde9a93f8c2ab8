//! The versions that the agents' files call tested are those that the tests run.

use regex::Regex;

use super::built_in_agents;
use super::suite::tested_agents;
use crate::harness::*;

#[test]
fn each_file_names_the_version_that_the_checks_install() {
    let script = std::fs::read_to_string(fixture("../.ci/install")).unwrap();
    for (name, agent) in built_in_agents().iter() {
        let is_program_of_others = !agent.install.is_empty();
        assert_eq!(tested_agents().contains(name.as_str()), is_program_of_others, "{name}");
        let package = agent.install.split_whitespace().last().unwrap_or("none");
        let package = regex::escape(package.trim_matches('\'').split('[').next().unwrap());
        let pin = Regex::new(&format!(r"[\s='(]{package}(?:\[.*\])?(?:@|==)([\d.]+)")).unwrap();
        let pins: Vec<String> = pin.captures_iter(&script).map(|pin| pin[1].into()).collect();
        assert_eq!(agent.tested, pins, "{name}");
        assert_eq!(pins.len(), usize::from(is_program_of_others), "{name}");
    }
}

#[test]
#[ignore = "needs the real CLIs, and root for a network namespace"]
fn doctor_finds_each_real_one_tested() {
    let lab = super::Lab::new("claude");
    for name in tested_agents() {
        let report = lab.home.ok(&["doctor", name]);
        assert!(report.starts_with("ok") && report.contains("is a tested version"), "{report}");
    }
}
