//! Where a project planned with GSD stands. Models write these files, so they are read loosely.

use std::path::Path;

use crate::base::files;
use crate::base::text::printable;

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    pub phase: String,
    pub percent: Option<u32>,
    pub next_action: String,
}

pub fn read(root: &Path) -> Option<Plan> {
    let text = |name: &str| {
        files::read_beneath(root, &format!(".planning/{name}"))
            .map(|(text, _)| text)
            .unwrap_or_default()
    };
    let (state, roadmap) = (text("STATE.md"), text("ROADMAP.md"));
    let handoff: serde_json::Value =
        serde_json::from_str(&text("HANDOFF.json")).unwrap_or_default();
    let note = text(".continue-here.md");

    let phases: Vec<(bool, String)> = roadmap.lines().filter_map(phase_checkbox).collect();
    let first_open = phases.iter().find(|(done, _)| !done).map(|(_, title)| title.clone());
    let phase = field(&state, &["phase", "current phase"])
        .map(|phase| format!("Phase {phase}"))
        .or(first_open);
    let stated = field(&state, &["percent"])
        .or(field(&state, &["progress"]).and_then(|bar| Some(bar.split_once('%')?.0.to_owned())));
    let stated = stated.and_then(|text| {
        text.rsplit(|c: char| !c.is_ascii_digit() && c != '.').next()?.parse::<f32>().ok()
    });
    let counted = (100 * phases.iter().filter(|(done, _)| *done).count()).checked_div(phases.len());
    let noted = note
        .split_once("<next_action>")
        .and_then(|(_, rest)| rest.split_once("</next_action>"))
        .map(|(action, _)| action.trim());
    let next = handoff["next_action"]
        .as_str()
        .or(noted)
        .map(String::from)
        .or(field(&state, &["next action", "next", "stopped at", "status"]));

    let plan = Plan {
        phase: printable(&phase.unwrap_or_default(), 200),
        percent: stated
            .map(|percent| percent as u32)
            .or(counted.map(|percent| percent as u32))
            .map(|percent| percent.min(100)),
        next_action: printable(&next.unwrap_or_default(), 300),
    };
    (plan != Plan::default()).then_some(plan)
}

/// The value of the first of `names` that appears as `Name: value`. The body outranks the front matter before it.
fn field(text: &str, names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| {
        text.lines().rev().find_map(|line| {
            let line = line.replace("**", "");
            let (key, value) = line.trim_start_matches([' ', '\t', '-', '*']).split_once(':')?;
            let value = value.trim().trim_matches(['"', '\'']);
            (key.trim().replace('_', " ").eq_ignore_ascii_case(name) && !value.is_empty())
                .then(|| value.to_owned())
        })
    })
}

/// Reads `- [x] **Phase 2: Name** - goal`.
fn phase_checkbox(line: &str) -> Option<(bool, String)> {
    let (mark, rest) = line
        .trim_start()
        .strip_prefix(['-', '*'])?
        .trim_start()
        .strip_prefix('[')?
        .split_once(']')?;
    let title = rest.trim().trim_start_matches('*').split("**").next()?;
    title
        .to_lowercase()
        .starts_with("phase")
        .then(|| (mark.eq_ignore_ascii_case("x"), title.to_owned()))
}
