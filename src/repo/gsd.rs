//! Where a project planned with GSD stands. Models write these files, so they are read loosely.

use std::path::Path;

use crate::base::files;
use crate::base::text::printable;

const MAX_PHASE_CHARS: usize = 200;
const MAX_ACTION_CHARS: usize = 300;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub phase: String,
    pub percent: Option<u32>,
    pub next_action: String,
}

/// A line of the roadmap.
struct Phase {
    title: String,
    done: bool,
}

pub fn read(root: &Path) -> Option<Plan> {
    let text = |name: &str| {
        let (text, _) = files::read_beneath(root, format!(".planning/{name}")).unwrap_or_default();
        text
    };
    let state = text("STATE.md");
    let phases: Vec<Phase> = text("ROADMAP.md").lines().filter_map(phase_checkbox).collect();

    let stated_phase =
        field(&state, &["phase", "current phase"]).map(|phase| format!("Phase {phase}"));
    let first_open = phases.iter().find(|phase| !phase.done).map(|phase| phase.title.clone());
    let percent = stated_percent(&state).or_else(|| counted_percent(&phases));
    let next_action = handed_off_action(&text("HANDOFF.json"))
        .or_else(|| noted_action(&text(".continue-here.md")))
        .or_else(|| field(&state, &["next action", "next", "stopped at", "status"]));
    let plan = Plan {
        phase: printable(&stated_phase.or(first_open).unwrap_or_default(), MAX_PHASE_CHARS),
        percent: percent.map(|percent| percent.min(100)),
        next_action: printable(&next_action.unwrap_or_default(), MAX_ACTION_CHARS),
    };
    (plan != Plan::default()).then_some(plan)
}

/// Reads `percent: 40` or `Progress: [████░░] 40%`.
fn stated_percent(state: &str) -> Option<u32> {
    let before_sign = || Some(field(state, &["progress"])?.split_once('%')?.0.to_owned());
    let text = field(state, &["percent"]).or_else(before_sign)?;
    let number = text.rsplit(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    number.parse::<f32>().ok().map(|percent| percent as u32)
}

fn counted_percent(phases: &[Phase]) -> Option<u32> {
    let done = phases.iter().filter(|phase| phase.done).count();
    (100 * done).checked_div(phases.len()).map(|percent| percent as u32)
}

fn handed_off_action(json: &str) -> Option<String> {
    let handoff: serde_json::Value = serde_json::from_str(json).ok()?;
    handoff["next_action"].as_str().map(String::from)
}

fn noted_action(note: &str) -> Option<String> {
    let (_, rest) = note.split_once("<next_action>")?;
    let (action, _) = rest.split_once("</next_action>")?;
    Some(action.trim().into())
}

/// The value of the first of `names` that appears as `Name: value`. The body outranks the front
/// matter before it.
fn field(text: &str, names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| text.lines().rev().find_map(|line| value_of(line, name)))
}

fn value_of(line: &str, name: &str) -> Option<String> {
    let line = line.replace("**", "");
    let (key, value) = line.trim_start_matches([' ', '\t', '-', '*']).split_once(':')?;
    let value = value.trim().trim_matches(['"', '\'']);
    let is_named = key.trim().replace('_', " ").eq_ignore_ascii_case(name);
    (is_named && !value.is_empty()).then(|| value.to_owned())
}

/// Reads `- [x] **Phase 2: Name** - goal`.
fn phase_checkbox(line: &str) -> Option<Phase> {
    let item = line.trim_start().strip_prefix(['-', '*'])?.trim_start();
    let (mark, rest) = item.strip_prefix('[')?.split_once(']')?;
    let title = rest.trim().trim_start_matches('*').split("**").next()?;
    let phase = Phase { title: title.to_owned(), done: mark.eq_ignore_ascii_case("x") };
    title.to_lowercase().starts_with("phase").then_some(phase)
}
