//! Cuts an agent's Markdown into the sentences in which it speaks for itself, and of the present.

use crate::conversation::judge::patterns::lazy_pattern;

/// What the heading or the lead-in above a list makes of its items.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Section {
    #[default]
    Plain,
    /// Things to do, criteria, or how things were.
    NotNow,
    /// Checks that passed, as in "Verified with:".
    Passed,
    /// Commands that were run.
    Ran,
    /// Files that were made.
    Created,
}

#[derive(Debug, PartialEq)]
pub struct Sentence<'a> {
    pub text: &'a str,
    pub section: Section,
}

pub fn sentences(text: &str) -> Vec<Sentence<'_>> {
    lazy_pattern!(ITEM = r"^([-*+•]|\d+[.)]) +");
    let mut found = Vec::new();
    let mut is_fenced = false;
    let mut is_under_heading = false;
    let mut section = Section::Plain;
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let is_fence = line.starts_with("```") || line.starts_with("~~~");
        is_fenced ^= is_fence;
        if is_fenced || is_fence || line.starts_with('>') {
            continue;
        }
        let item = ITEM.find(line).map(|mark| &line[mark.end()..]);
        let is_item = item.is_some() || line.starts_with('|');
        let body = item.unwrap_or(line);
        let own = match section {
            _ if body.starts_with("[ ]") => Section::NotNow,
            Section::NotNow if body.starts_with("[x]") => Section::Plain,
            _ if is_item => section,
            Section::NotNow if is_under_heading && !line.starts_with('#') => Section::NotNow,
            _ => Section::Plain,
        };
        found.extend(split(body).map(|text| Sentence { text, section: own }));
        if !is_item {
            section = section_under(line);
            is_under_heading = line.starts_with('#');
        }
    }
    found
}

fn section_under(line: &str) -> Section {
    lazy_pattern!(
        NOT_NOW = r"(?i)\b(plan|criteria|next steps?|to ?do|should|will|would|must|need(s|ed)? to|",
        r"ensure|make sure|done when|goals?|expected|before|example|suggest\w*|recommend\w*|",
        r"to (verify|test|check|confirm|run)|you can|not run|if|says?|said|claims?)\b|'ll |’ll ",
    );
    lazy_pattern!(
        PASSED = r"(?i)\b(verified|verification|validated|validation|pass(ed|es|ing)?)\b"
    );
    lazy_pattern!(RAN = r"(?i)\b(ran|(tests|commands|checks)( i)? run|testing|tests)\b");
    lazy_pattern!(
        CREATED = r"(?i)\b(files? (created|added)|(created|new) files?)\W*$|^\W*created\W*$"
    );
    let is_title = line.starts_with('#') || line.ends_with([':', '*']) || line.len() < 30;
    let lead_in = split(line).last().unwrap_or_default();
    match lead_in {
        _ if !is_title => Section::Plain,
        _ if NOT_NOW.is_match(lead_in) => Section::NotNow,
        _ if PASSED.is_match(lead_in) => Section::Passed,
        _ if CREATED.is_match(lead_in) => Section::Created,
        _ if RAN.is_match(lead_in) => Section::Ran,
        _ => Section::Plain,
    }
}

/// At each full stop that a space follows, outside code and parentheses.
fn split(line: &str) -> impl Iterator<Item = &str> {
    let mut is_code = false;
    let mut depth = 0_usize;
    let mut previous = ' ';
    let is_end = move |c: char| {
        is_code ^= c == '`';
        match c {
            '(' if !is_code => depth += 1,
            ')' if !is_code => depth = depth.saturating_sub(1),
            _ => {}
        }
        let follows_stop = matches!(previous, '.' | '!' | '?');
        if c != '*' {
            previous = c;
        }
        !is_code && depth == 0 && ((c == ' ' && follows_stop) || matches!(c, '。' | '！' | '？'))
    };
    line.split_inclusive(is_end).map(str::trim).filter(|sentence| !sentence.is_empty())
}
