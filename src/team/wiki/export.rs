//! The wiki as plain Markdown files, with ordinary links.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use strum::IntoEnumIterator;

use super::{INDEX, Page, Target, Wiki, links};
use crate::team::knowledge::Kind;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.');

impl Wiki<'_> {
    /// By file name. Other tools' notes stay where they lie.
    pub fn export(&self) -> BTreeMap<String, String> {
        let own = self.notes.iter().filter(|note| note.is_ours()).map(|note| note.name.as_str());
        let mut names = Vec::from_iter(Kind::iter().map(Kind::plural).chain([INDEX]));
        names.extend(own);
        let pages = names.into_iter().filter_map(|name| self.page(name));
        pages.map(|page| (format!("{}.md", page.name), self.as_markdown(&page))).collect()
    }

    fn as_markdown(&self, page: &Page) -> String {
        let mut text = page.text.clone();
        if !page.backlinks.is_empty() {
            text += "\n\n## Linked from\n";
            text.extend(page.backlinks.iter().map(|link| format!("\n- [[{}]]", link.name)));
        }
        let to_top = "../".repeat(page.name.matches('/').count());
        let mut converted = String::new();
        let mut done = 0;
        for link in links::find(&text) {
            converted += &text[done..link.range.start];
            converted += &match self.address(&link.target) {
                Some(address) => format!("[{}]({to_top}{address})", link.label),
                None => link.label.into(),
            };
            done = link.range.end;
        }
        converted + &text[done..] + "\n"
    }

    fn address(&self, key: &str) -> Option<String> {
        let escaped = |name| utf8_percent_encode(name, ESCAPED);
        match self.targets.get(key)? {
            Target::Entry(entry) => Some(format!("{}.md#{}", entry.kind.plural(), escaped(key))),
            Target::Note(note) if !note.is_ours() => None,
            page => Some(format!("{}.md", escaped(page.name()))),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::team::wiki::tests::with_wiki;

    #[test]
    fn links_become_relative_ones_and_backlinks_a_section() {
        with_wiki(|wiki| {
            assert_eq!(
                wiki.export()["ops/deploy.md"],
                "# How we release\nBy [the rule](../decisions.md#k1), k2, [Bugs](../bugs.md).\n\n\
                 ## Linked from\n\n- [k1](../decisions.md#k1)\n"
            );
        });
    }
}
