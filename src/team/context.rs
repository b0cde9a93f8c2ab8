//! The text that a launch is given: a persona, a ticket, the rules if its files lack them,
//! `context.md`, and an index of what the team knows.

use std::path::Path;

use super::knowledge::{Fact, Knowledge};
use super::persona::Persona;
use super::rules::Copy;
use crate::base::text::counted;

/// Every such text has it, so a transcript can be searched for what it was given.
pub const HEADING: &str = "# From the team files in .agents/";
/// Follows such a text in a prompt.
pub const END: &str = "\nThat is all from the team files.\n";
/// How the heading of each section begins.
const ROLE: &str = "Your role:";
const TICKET: &str = "Ticket";
const RULES: &str = "Rules";
const ABOUT: &str = "About this project";
const KNOWN: &str = "What the team knows";
const ADDING: &str = "Adding to it";
const MAX_INDEX_BYTES: usize = 8 << 10;
/// So many may have lost their files before the rest are not even looked at.
const MAX_INDEX_CANDIDATES: usize = 1000;
const TOOLS: &str = "Before you work something out, look it up with the tool `search_knowledge`. \
                     When you learn something that the next session would need, and that the code \
                     does not show, add it with `propose_knowledge`.";

#[derive(Debug, Default)]
pub struct LaunchText {
    sections: Vec<Section>,
}

#[derive(Debug)]
struct Section {
    title: &'static str,
    /// The rest of its heading, with any words that introduce the parts.
    preamble: String,
    /// Each is given whole or not at all.
    parts: Vec<String>,
}

impl LaunchText {
    fn add(&mut self, title: &'static str, preamble: &str, mut parts: Vec<String>) {
        parts.retain(|part| !part.is_empty());
        if !parts.is_empty() {
            self.sections.push(Section { title, preamble: preamble.into(), parts });
        }
    }

    pub fn add_persona(&mut self, persona: &Persona) {
        self.add(ROLE, &format!(" {}", persona.name), vec![persona.text.clone()]);
    }

    pub fn add_ticket(&mut self, id: &str, briefing: String) {
        self.add(TICKET, &format!(" {id}"), vec![briefing]);
    }

    pub fn add_rules(&mut self, rules: &str, in_checkout: Copy) {
        let preamble = match in_checkout {
            Copy::Current => return,
            Copy::Different => "\n\nThese take the place of the marked copy in this checkout.",
            Copy::Missing => "",
        };
        self.add(RULES, preamble, vec![rules.into()]);
    }

    pub fn add_context(&mut self, context: &str) {
        self.add(ABOUT, "", vec![context.into()]);
    }

    /// The newest entries that are current, as many as fit. `root` is the main checkout.
    pub fn add_index(&mut self, knowledge: &Knowledge, root: &Path, now: i64) {
        let accepted = || knowledge.facts.iter().filter(|fact| fact.is_accepted());
        let current =
            accepted().take(MAX_INDEX_CANDIDATES).filter(|fact| fact.is_current(root, now));
        let mut bytes = 0;
        let fits = |line: &String| {
            bytes += line.len() + 1;
            bytes <= MAX_INDEX_BYTES
        };
        let lines: Vec<String> = current.map(index_line).take_while(fits).collect();
        let mut preamble = String::from(
            "\n\nA person has accepted each of these. The tool `read_knowledge` \
             gives one whole, by its id.",
        );
        match accepted().count() - lines.len() {
            0 => {}
            rest => preamble += &format!(" A search also covers {}.", counted(rest, "older one")),
        }
        self.add(KNOWN, &preamble, lines);
        self.add(ADDING, "", vec![TOOLS.into()]);
    }

    /// Leaves only what is news to a conversation that has had these texts, the latest last.
    pub fn leave_out_given(&mut self, given: &[String]) {
        for section in &mut self.sections {
            if section.title == KNOWN {
                let is_given =
                    |line: &String| given.iter().any(|it| it.contains(&format!("\n{line}\n")));
                section.parts.retain(|line| !is_given(line));
            } else if section.is_latest_in(given) {
                section.parts.clear();
            }
        }
        self.sections.retain(|section| !section.parts.is_empty());
    }

    /// Empty if there is nothing to say.
    pub fn render(&self) -> String {
        match self.sections.iter().map(Section::render).collect::<String>() {
            sections if sections.is_empty() => sections,
            sections => format!("{HEADING}\n{sections}"),
        }
    }
}

fn start_of(title: &str) -> String {
    format!("\n## {title}")
}

impl Section {
    fn render(&self) -> String {
        format!("{}{}\n\n{}\n", start_of(self.title), self.preamble, self.parts.join("\n"))
    }

    /// Whether the last of these texts to have such a section has just this one.
    fn is_latest_in(&self, given: &[String]) -> bool {
        let latest = given.iter().rfind(|text| text.contains(&start_of(self.title)));
        let Some((_, rest)) = latest.and_then(|text| text.split_once(&self.render())) else {
            return false;
        };
        let mut others = [TICKET, RULES, ABOUT, KNOWN, ADDING].into_iter().map(start_of);
        rest.is_empty() || rest.starts_with(END) || others.any(|start| rest.starts_with(&start))
    }
}

fn index_line(fact: &Fact) -> String {
    format!("- {} ({}): {}", fact.entry.id, fact.entry.kind.name(), fact.entry.summary())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::team::Snapshot;
    use crate::team::knowledge::tests::review;

    #[test]
    fn a_text_that_is_cut_or_changed_back_is_news_and_the_same_text_is_not() {
        let text_of = |context: &str| {
            let mut text = LaunchText::default();
            text.add_rules("Obey.", Copy::Missing);
            text.add_context(context);
            text
        };
        let news = |context, earlier: &[&str]| {
            let mut text = text_of(context);
            text.leave_out_given(&Vec::from_iter(
                earlier.iter().map(|it| text_of(it).render() + END),
            ));
            text.render()
        };
        let only_context = format!("{HEADING}\n\n## {ABOUT}\n\na\n");
        assert_eq!(news("a", &["b", "a"]), "");
        for earlier in [&["a\nb"][..], &["a\n\n## More\n\nb"], &["a", "b"]] {
            assert_eq!(news("a", earlier), only_context);
        }
    }

    #[test]
    fn the_index_has_only_what_is_accepted_and_current_and_stays_under_its_cap() {
        let mut named = Vec::new();
        let mut add = |id: &str, text: String, is_accepted: bool| {
            if is_accepted {
                named.push((format!("reviews/{id}.md"), review(id, &text, "accepted", 1)));
            }
            named.push((format!("knowledge/{id}.md"), text));
        };
        add("a1", "Only proposed.".into(), false);
        add("a2", "---\ntype: bug\n---\nStale by now.".into(), true);
        add("a3", "---\nfiles: gone.rs\n---\nIts file has gone.".into(), true);
        for number in 100..300 {
            add(&format!("b{number}"), "word\n".repeat(100), true);
        }
        let named: Vec<_> = named.iter().map(|(path, text)| (&**path, &**text)).collect();
        let knowledge = Knowledge::of(&Snapshot::of(&named), |_| true);
        let root = tempfile::tempdir().unwrap();
        let mut text = LaunchText::default();
        text.add_index(&knowledge, root.path(), 40 * 86_400_000);
        let text = text.render();
        let listed: Vec<&str> = text.lines().filter(|line| line.starts_with("- ")).collect();
        assert!(listed.iter().all(|line| line.starts_with("- b") && line.ends_with('…')));
        assert!(listed.len() > 30 && listed.join("\n").len() <= MAX_INDEX_BYTES);
        assert!(text.contains(&format!("covers {} older ones", 202 - listed.len())), "{text}");
    }
}
