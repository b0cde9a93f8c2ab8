//! Reads the launcher's line as words for an agent and a folder, and lists what it could mean.

use crate::api;
use crate::ui::widgets::{Choice, narrow};

const MAX_COMPLETIONS: usize = 200;
/// Between the agent and the folder in a label.
const GAP: &str = "  ";
/// The last parts of a path that name a folder without being among its parent's subfolders.
const SPECIAL_NAMES: [&str; 4] = ["", "~", ".", ".."];

#[derive(Clone)]
pub struct Launch {
    pub agent: String,
    pub folder: String,
}

pub struct Query<'a> {
    pub words: &'a str,
    /// From the first word that begins with `/`, `~` or `.` to the end.
    pub path: Option<&'a str>,
}

impl<'a> Query<'a> {
    pub fn parse(text: &'a str) -> Query<'a> {
        let mut marks = text.match_indices(['/', '~', '.']).map(|(at, _)| at);
        match marks.find(|&at| at == 0 || text[..at].ends_with(' ')) {
            Some(at) => Query { words: &text[..at], path: Some(&text[at..]) },
            None => Query { words: text, path: None },
        }
    }

    /// The folder in which the path is completed.
    pub fn parent(&self) -> Option<&'a str> {
        self.path.map(|path| split_path(path).0)
    }
}

/// Splits after the last slash.
fn split_path(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

fn name_width(agents: &[api::Agent]) -> usize {
    agents.iter().map(|agent| agent.name.len()).max().unwrap_or(0)
}

fn choice(agent: &api::Agent, folder: &str, width: usize) -> Choice<Launch> {
    let label = format!("{:width$}{GAP}{folder}", agent.name);
    let note = if agent.installed { &agent.title } else { "not installed" };
    let launch = Launch { agent: agent.name.clone(), folder: folder.into() };
    Choice { muted: !agent.installed, ..Choice::new(label, note, launch) }
}

/// Whether the letters of `word` are in `text`, in their order.
fn is_scattered_in(word: &str, text: &str) -> bool {
    let mut letters = text.chars().flat_map(char::to_lowercase);
    word.to_lowercase().chars().all(|letter| letters.any(|other| other == letter))
}

/// A word must lie within the agent's name or one part of the path, unless it has a slash. One that
/// is scattered over all of them would start the wrong project.
fn word_fits(word: &str, agent: &str, folder: &str) -> bool {
    is_scattered_in(word, agent)
        || folder.split('/').any(|part| is_scattered_in(word, part))
        || (word.contains('/') && is_scattered_in(word, folder))
}

/// Each agent in each known folder, as far as `words` fit. Agents that are not installed are
/// offered only with the first folder.
pub fn in_known_folders(
    words: &str,
    agents: &[api::Agent],
    folders: &[String],
) -> Vec<Choice<Launch>> {
    let width = name_width(agents);
    let mut choices = Vec::new();
    for (index, folder) in folders.iter().enumerate() {
        for agent in agents.iter().filter(|agent| agent.installed || index == 0) {
            if words.split_whitespace().all(|word| word_fits(word, &agent.name, folder)) {
                choices.push(choice(agent, folder, width));
            }
        }
    }
    narrow(words, choices)
}

/// Each agent that `words` match, with each completion of `path` among its parent's `subfolders`.
pub fn in_typed_folder(
    words: &str,
    path: &str,
    agents: &[api::Agent],
    subfolders: &[String],
) -> Vec<Choice<Launch>> {
    let width = name_width(agents);
    let folders = completions(path, subfolders);
    let named = agents
        .iter()
        .map(|agent| Choice { muted: !agent.installed, ..Choice::new(&agent.name, "", agent) });
    let mut choices = Vec::new();
    for agent in narrow(words, named) {
        for folder in &folders {
            let mut hits = agent.hits.clone();
            hits.extend(folder.hits.iter().map(|hit| hit + (width + GAP.len()) as u32));
            choices.push(Choice { hits, ..choice(agent.value, &folder.label, width) });
        }
    }
    choices
}

/// The path as typed, if it may be a folder, and then the subfolders that its last part matches.
fn completions(path: &str, subfolders: &[String]) -> Vec<Choice<()>> {
    let (parent, partial) = split_path(path);
    let visible =
        subfolders.iter().filter(|name| !name.starts_with('.') || partial.starts_with('.'));
    let matches = narrow(partial, visible.map(|name| Choice::new(name, "", ())));
    let may_be_whole = SPECIAL_NAMES.contains(&partial)
        || matches.is_empty()
        || subfolders.iter().any(|name| name == partial);

    let mut completions = Vec::new();
    if may_be_whole {
        completions.push(Choice::new(path, "", ()));
    }
    let shift = parent.chars().count() as u32;
    for name in matches.iter().filter(|name| name.label != partial).take(MAX_COMPLETIONS) {
        let hits = name.hits.iter().map(|hit| hit + shift).collect();
        completions.push(Choice { hits, ..Choice::new(format!("{parent}{}", name.label), "", ()) });
    }
    completions
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ui::testing::agent;

    fn labels<T>(choices: Vec<Choice<T>>) -> Vec<String> {
        choices.into_iter().map(|choice| choice.label).collect()
    }

    #[test]
    fn a_path_begins_at_a_word_and_may_hold_spaces() {
        let query = Query::parse("cl ~/web shop/sr");
        assert_eq!(query.words, "cl ");
        assert_eq!(query.parent(), Some("~/web shop/"));
        assert_eq!(Query::parse("cl src/api").path, None);
    }

    #[test]
    fn a_word_is_not_scattered_over_a_whole_path() {
        let agents = [agent("claude", true), agent("codex", true)];
        let folders = ["~/a/p/i".into(), "~/src/api".into()];
        assert_eq!(labels(in_known_folders("cod api", &agents, &folders)), ["codex   ~/src/api"]);
    }

    #[test]
    fn hidden_folders_complete_only_after_a_dot() {
        let subfolders = [".git".into(), "gist".into()];
        assert_eq!(labels(completions("./gi", &subfolders)), ["./gist"]);
        assert_eq!(labels(completions("./.g", &subfolders)), ["./.git"]);
        assert_eq!(labels(completions("./", &subfolders)), ["./", "./gist"]);
    }
}
