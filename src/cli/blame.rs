//! `agents blame`.

use anyhow::Result;
use serde_json::{Value, json};

use super::args::Common;
use super::output;
use crate::api::{self, Attribution, BlamedRange, Connection};
use crate::base::clock;
use crate::base::text::printable;

const UNKNOWN: &str = "unknown";
const MAX_FACT_CHARS: usize = 250;

#[derive(clap::Args)]
pub struct BlameArgs {
    /// The file, or one line of it. If its name ends like a line, add a colon
    #[arg(value_name = "FILE[:LINE]")]
    place: String,
    #[command(flatten)]
    common: Common,
}

pub async fn run(Connection { mut client, caller }: Connection, wanted: BlameArgs) -> Result<()> {
    let team = api::TeamRef { dir: wanted.common.dir.unwrap_or_default(), caller: Some(caller) };
    let (path, line) = split_place(&wanted.place);
    let request = api::BlameRequest { team: Some(team), path: path.into(), line };
    let api::Blamed { path, ranges, warnings } = client.blame(request).await?.into_inner();
    output::warn_all(&warnings);
    if wanted.common.json {
        output::json(&ranges.iter().map(|range| to_json(&path, range)).collect())?;
    } else if let (Some(_), [range]) = (line, &ranges[..]) {
        output::print(&one_line(&path, range))?;
    } else {
        output::print(&whole_file(&ranges))?;
    }
    Ok(())
}

fn split_place(place: &str) -> (&str, Option<u32>) {
    match place.rsplit_once(':') {
        Some((path, "")) => (path, None),
        Some((path, digits)) if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
            (path, Some(digits.parse().unwrap_or(u32::MAX)))
        }
        _ => (place, None),
    }
}

/// Those that are empty are not known.
fn facts(by: &Attribution) -> [(&'static str, &String); 8] {
    [
        ("tool", &by.tool),
        ("model", &by.model),
        ("conversation", &by.conversation),
        ("persona", &by.persona),
        ("ticket", &by.ticket),
        ("rules", &by.rules),
        ("session", &by.session),
        ("trace", &by.trace),
    ]
}

fn known_facts(by: &Attribution) -> impl Iterator<Item = [String; 2]> {
    let known = facts(by).into_iter().filter(|(_, fact)| !fact.is_empty());
    known.map(|(name, fact)| [name.into(), printable(fact, MAX_FACT_CHARS)])
}

fn to_json(path: &str, range: &BlamedRange) -> Value {
    let by = range.by.clone().unwrap_or_default();
    let mut json = json!({
        "path": path,
        "start_line": range.start_line,
        "end_line": range.end_line,
        "lines": range.lines,
        "known": range.by.is_some(),
        "time": Some(by.time).filter(|time| *time != 0),
    });
    for (name, fact) in facts(&by) {
        let key = match name {
            "rules" => "rules_version",
            "conversation" => "conversation_id",
            _ => name,
        };
        json[key] = json!(Some(fact).filter(|fact| !fact.is_empty()));
    }
    json
}

/// A line of the file, with its tabs.
fn shown(line: &str) -> String {
    Vec::from_iter(line.split('\t').map(|part| printable(part, usize::MAX))).join("\t")
}

fn one_line(path: &str, range: &BlamedRange) -> String {
    let text = range.lines.concat();
    let head = shown(format!("{path}:{}: {}", range.start_line, text.trim_start()).trim_end());
    let Some(by) = &range.by else {
        return format!("{head}\n{UNKNOWN}: no trace accounts for this line\n");
    };
    let time = (by.time != 0).then(|| ["traced".into(), clock::minute(by.time)]);
    format!("{head}\n{}", output::align(known_facts(by).chain(time)))
}

/// Each range stands below a line that says who wrote it.
fn whole_file(ranges: &[BlamedRange]) -> String {
    let width = ranges.last().map_or(0, |last| last.end_line.to_string().len());
    let mut text = String::new();
    for range in ranges {
        text += &range.by.as_ref().map_or(UNKNOWN.into(), heading);
        text.push('\n');
        for (number, line) in (range.start_line..).zip(&range.lines) {
            text += format!("  {number:width$} | {}", shown(line)).trim_end();
            text.push('\n');
        }
    }
    text
}

fn heading(by: &Attribution) -> String {
    let tool =
        if by.tool.is_empty() { "a model".into() } else { printable(&by.tool, MAX_FACT_CHARS) };
    let others =
        known_facts(by).filter(|[name, _]| !["tool", "session", "trace"].contains(&name.as_str()));
    Vec::from_iter([tool].into_iter().chain(others.map(|fact| fact.join(" ")))).join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_digits_after_the_last_colon_are_a_line() {
        assert_eq!(split_place("a:b:12"), ("a:b", Some(12)));
        assert_eq!(split_place("a:b"), ("a:b", None));
        assert_eq!(split_place("a:12:"), ("a:12", None));
        assert_eq!(split_place("a:+1"), ("a:+1", None));
    }
}
