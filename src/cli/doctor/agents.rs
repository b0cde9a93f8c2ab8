//! Which agents are installed, and whether one's version has been tested.

use std::path::Path;

use anyhow::Result;

use super::{Findings, Grade};
use crate::agent::{Agent, Catalog};
use crate::api;
use crate::base::Environment;

/// A few lines, however many agents there are. `offered` are the server's, which may be elsewhere.
pub(super) fn check_all(offered: &[api::Agent], catalog: &Catalog, findings: &mut Findings) {
    let is_known_as =
        |agent: &api::Agent, test: fn(&Agent) -> bool| catalog.get(&agent.name).is_some_and(test);
    let (shells, agents): (Vec<_>, Vec<_>) =
        offered.iter().partition(|agent| is_known_as(agent, |known| known.shell));
    let (installed, mut missing): (Vec<_>, Vec<_>) =
        agents.into_iter().partition(|agent| agent.installed);
    for shell in shells {
        let (grade, not) = if shell.installed { (Grade::Ok, "") } else { (Grade::Note, "not ") };
        findings.add(grade, format!("{} is {not}installed", shell.name));
    }
    if installed.is_empty() {
        // Whoever has no agent yet is told how to get the usual ones.
        let is_usual = |agent: &mut &api::Agent| {
            is_known_as(agent, |known| !known.fallback) && !agent.install.is_empty()
        };
        for agent in missing.extract_if(.., is_usual) {
            findings.add(Grade::Note, not_installed(&agent.name, &agent.install));
        }
    } else {
        findings.add(Grade::Ok, format!("installed: {}", names(&installed)));
    }
    if !missing.is_empty() {
        findings.add(Grade::Note, format!("not installed: {}", names(&missing)));
    }
    findings.add(Grade::Note, "`agents doctor AGENT` checks one's version, or tells how to get it");
}

fn names(agents: &[&api::Agent]) -> String {
    agents.iter().map(|agent| agent.name.as_str()).collect::<Vec<_>>().join(", ")
}

fn not_installed(name: &str, install: &str) -> String {
    let advice = if install.is_empty() { String::new() } else { format!(": {install}") };
    format!("{name} is not installed{advice}")
}

pub(super) fn check_one(catalog: &Catalog, name: &str, findings: &mut Findings) -> Result<()> {
    let agent = catalog.require(name)?;
    if let Some(mistake) = &agent.mistake {
        findings.add(Grade::Fail, mistake);
    }
    let env = catalog.without_marks(Environment::current());
    let tested = agent.tested.join(", ");
    let (grade, finding) = if !agent.is_installed(&env, Path::new(".")) {
        (Grade::Fail, not_installed(name, &agent.install))
    } else if tested.is_empty() {
        (Grade::Ok, format!("{name} is installed; its file names no tested version"))
    } else {
        match agent.installed_version(&env) {
            Ok(version) if agent.tested.contains(&version) => {
                (Grade::Ok, format!("{name} {version} is a tested version"))
            }
            Ok(version) => {
                let advice = "if its state is misread, `agents explain SESSION` shows why";
                (Grade::Warn, format!("{name} {version} is not tested, only {tested}; {advice}"))
            }
            Err(error) => (Grade::Fail, format!("cannot tell the version of {name}: {error:#}")),
        }
    };
    findings.add(grade, finding);
    Ok(())
}
