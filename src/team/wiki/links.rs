//! `[[links]]` in a Markdown text, and Serena's `mem:name`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// Code is matched too, so that what is inside it is no link.
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"`?(?-u:\b)mem:([A-Za-z0-9_/-]+)`?|(?s:```.*?```)|`[^`\n]*`|\[\[([^\[\]\n]+)\]\]";
    Regex::new(pattern).expect("a valid pattern")
});

pub struct Link<'a> {
    pub range: Range<usize>,
    /// As [`key`] gives it.
    pub target: String,
    pub label: &'a str,
}

/// A page's name or title in the form in which links are compared.
pub fn key(name: &str) -> String {
    let name = name.trim().to_lowercase();
    let words = name.trim_end_matches(".md").split([' ', '_', '-']);
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

pub fn find(text: &str) -> Vec<Link<'_>> {
    if !text.contains("[[") && !text.contains("mem:") {
        return Vec::new();
    }
    let mut links = Vec::new();
    for found in LINK.captures_iter(text) {
        let range = found.get_match().range();
        if let Some(memory) = found.get(1).map(|name| name.as_str()) {
            links.push(Link { range, target: key(&format!("serena/{memory}")), label: memory });
        } else if let Some(inner) = found.get(2).map(|inner| inner.as_str()) {
            let (target, label) = inner.split_once('|').unwrap_or((inner, inner));
            let page = target.split('#').next().unwrap_or_default();
            links.push(Link { range, target: key(page), label: label.trim() });
        }
    }
    links
}

/// Each once, in their order.
pub fn targets(text: &str) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let all = find(text).into_iter().map(|link| link.target);
    all.filter(|target| seen.insert(target.clone())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_found_outside_of_code() {
        let text = "[[Release Steps#tag|how]] `[[ -f x ]]` [[release_steps.md]]\n```\n[[a]]\n```\n\
                    see `mem:style`, [[]] [[ab12]]";
        assert_eq!(targets(text), ["release-steps", "serena/style", "ab12"]);
        assert_eq!(find(text)[0].label, "how");
    }
}
