//! Reads the launcher's line as words for what to run and where, and lists what it could mean.

use super::offer::Offer;
use crate::api;
use crate::ui::widgets::{Choice, narrow};

const MAX_COMPLETIONS: usize = 200;
/// While nothing is typed, the list is filled up to this many agents with some to install.
const AGENTS_WORTH_SHOWING: usize = 5;
/// And of the installed ones, each folder but the first is offered with no more than these.
const PROGRAMS_IN_OTHER_FOLDERS: usize = 3;
/// Between the agent and the folder in a label.
const GAP: &str = "  ";
/// The last parts of a path that name a folder without being among its parent's subfolders.
const SPECIAL_NAMES: [&str; 4] = ["", "~", ".", ".."];

#[derive(Clone, Default)]
pub struct Launch {
    /// Several are compared. There is none for a command.
    pub agents: Vec<String>,
    pub command: Option<String>,
    pub folder: String,
}

pub struct Query<'a> {
    words: &'a str,
    /// From the first word that begins with `/`, `~` or `.` to the command or the end.
    path: Option<&'a str>,
    /// What follows the first `!` that begins a word.
    command: Option<&'a str>,
}

/// What can be run in any folder: an agent, several, or a command.
struct Program {
    name: String,
    note: String,
    is_installed: bool,
    /// Without a folder.
    launch: Launch,
}

/// Where the first word is that begins with one of `marks`.
fn word_starting_with(text: &str, marks: &[char]) -> Option<usize> {
    text.match_indices(marks).map(|(at, _)| at).find(|&at| at == 0 || text[..at].ends_with(' '))
}

impl<'a> Query<'a> {
    pub fn parse(text: &'a str) -> Query<'a> {
        let (text, command) = match word_starting_with(text, &['!']) {
            Some(at) => (text[..at].trim_end(), Some(text[at + 1..].trim())),
            None => (text, None),
        };
        match word_starting_with(text, &['/', '~', '.']) {
            Some(at) => Query { words: &text[..at], path: Some(&text[at..]), command },
            None => Query { words: text, path: None, command },
        }
    }

    /// The folder in which the path is completed.
    pub fn parent(&self) -> Option<&'a str> {
        self.path.map(|path| split_path(path).0)
    }

    /// The line with its path completed to `folder`, if there is anything to complete.
    pub fn completed(&self, folder: &str) -> Option<String> {
        let path = self.path?;
        let is_complete = folder == path && path.ends_with('/');
        (!is_complete && self.command.is_none()).then(|| format!("{}{folder}/", self.words))
    }

    pub fn choices(&self, offer: &Offer) -> Vec<Choice<Launch>> {
        let (programs, words) = self.programs(&offer.agents);
        match self.path {
            Some(path) => in_typed_folder(&words, path, &programs, offer.subfolders()),
            None => in_known_folders(&words, &programs, offer),
        }
    }

    /// Also returns the words that are left to choose among them, and among the folders.
    fn programs(&self, agents: &[api::Agent]) -> (Vec<Program>, String) {
        if let Some(command) = self.command {
            return (vec![Program::command(command)], self.words.into());
        }
        let mut words: Vec<&str> = self.words.split_whitespace().collect();
        let team_at = |(index, word): (usize, &&str)| Some((index, team(word, agents)?));
        match words.iter().enumerate().find_map(team_at) {
            Some((index, team)) => {
                words.remove(index);
                (vec![Program::of(&team)], words.join(" "))
            }
            None => (agents.iter().map(|agent| Program::of(&[agent])).collect(), self.words.into()),
        }
    }
}

impl Program {
    fn of(agents: &[&api::Agent]) -> Program {
        let names: Vec<String> = agents.iter().map(|agent| agent.name.clone()).collect();
        let is_installed = agents.iter().all(|agent| agent.installed);
        let note = match agents {
            _ if !is_installed => "not installed",
            [only] => &only.title,
            _ => "side by side",
        };
        let name = names.join("+");
        let launch = Launch { agents: names, ..Launch::default() };
        Program { name, note: note.into(), is_installed, launch }
    }

    /// Its name has no letters, so that words choose only its folder.
    fn command(command: &str) -> Program {
        let launch = Launch { command: Some(command.into()), ..Launch::default() };
        Program { name: "!".into(), note: "your command".into(), is_installed: true, launch }
    }

    fn choice(&self, folder: &str, width: usize) -> Choice<Launch> {
        let label = format!("{:width$}{GAP}{folder}", self.name);
        let launch = Launch { folder: folder.into(), ..self.launch.clone() };
        Choice { muted: !self.is_installed, ..Choice::new(label, &self.note, launch) }
    }
}

/// The agents of a word such as `cl+cod`. `None` unless each part names one.
fn team<'a>(word: &str, agents: &'a [api::Agent]) -> Option<Vec<&'a api::Agent>> {
    if !word.contains('+') || agents.iter().any(|agent| agent.name.contains(word)) {
        return None;
    }
    let best_match = |part: &str| {
        let named = agents
            .iter()
            .map(|it| Choice { muted: !it.installed, ..Choice::new(&it.name, "", it) });
        narrow(part, named).first().map(|best| best.value).filter(|_| !part.is_empty())
    };
    // The next name may not be typed yet.
    word.strip_suffix('+').unwrap_or(word).split('+').map(best_match).collect()
}

/// Splits after the last slash.
fn split_path(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

fn name_width(programs: &[Program]) -> usize {
    programs.iter().map(|program| program.name.len()).max().unwrap_or(0)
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

/// What is offered with a folder. One that is not installed comes only with the first folder, and
/// until `is_searched` the list is kept short.
fn offered(programs: &[Program], is_first_folder: bool, is_searched: bool) -> Vec<&Program> {
    let (installed, missing): (Vec<_>, Vec<_>) = programs.iter().partition(|it| it.is_installed);
    let (most_installed, most_missing) = match (is_first_folder, is_searched) {
        (true, true) => (usize::MAX, usize::MAX),
        (true, false) => (usize::MAX, AGENTS_WORTH_SHOWING.saturating_sub(installed.len())),
        (false, true) => (usize::MAX, 0),
        (false, false) => (PROGRAMS_IN_OTHER_FOLDERS, 0),
    };
    let installed = installed.into_iter().take(most_installed);
    installed.chain(missing.into_iter().take(most_missing)).collect()
}

/// Each program in each known folder, as far as `words` fit.
fn in_known_folders(words: &str, programs: &[Program], offer: &Offer) -> Vec<Choice<Launch>> {
    let is_searched = !words.trim().is_empty();
    let widest = offered(programs, true, is_searched).into_iter().map(|it| it.name.len()).max();
    let width = widest.unwrap_or(0);
    let fitting = |folders: &[String]| {
        let mut choices = Vec::new();
        for folder in folders {
            let is_first = Some(folder) == offer.folders.first();
            for program in offered(programs, is_first, is_searched) {
                if words.split_whitespace().all(|word| word_fits(word, &program.name, folder)) {
                    choices.push(program.choice(folder, width));
                }
            }
        }
        choices
    };
    let known = fitting(&offer.folders);
    let nearby = fitting(&offer.nearby);
    let names_a_program = |word| programs.iter().any(|it| is_scattered_in(word, &it.name));
    if words.split_whitespace().all(names_a_program) {
        // A repository that was only found must not take the place of the usual folder.
        [narrow(words, known), narrow(words, nearby)].concat()
    } else {
        narrow(words, [known, nearby].concat())
    }
}

/// Each program that `words` match, with each completion of `path` among its parent's `subfolders`.
fn in_typed_folder(
    words: &str,
    path: &str,
    programs: &[Program],
    subfolders: &[String],
) -> Vec<Choice<Launch>> {
    let width = name_width(programs);
    let folders = completions(path, subfolders);
    let named = programs
        .iter()
        .map(|it| Choice { muted: !it.is_installed, ..Choice::new(&it.name, "", it) });
    let mut choices = Vec::new();
    for program in narrow(words, named) {
        for folder in &folders {
            let mut hits = program.hits.clone();
            hits.extend(folder.hits.iter().map(|hit| hit + (width + GAP.len()) as u32));
            choices.push(Choice { hits, ..program.value.choice(&folder.label, width) });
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

    fn choices(query: &str) -> Vec<Choice<Launch>> {
        let mut offer = Offer::default();
        offer.agents = vec![agent("claude", true), agent("codex", true)];
        offer.folders = vec!["~/a/p/i".into(), "~/src/api".into()];
        offer.nearby = vec!["~/src/cx".into(), "~/src/c++".into(), "~/src/web".into()];
        Query::parse(query).choices(&offer)
    }

    #[test]
    fn the_list_is_short_until_something_is_typed() {
        let listed = |installed: usize, query: &str| {
            let mut offer = Offer::default();
            let names = ["a", "b", "c", "d", "e", "f", "g", "h"].into_iter().enumerate();
            offer.agents = names.map(|(index, name)| agent(name, index < installed)).collect();
            offer.folders = vec!["1".into(), "2".into()];
            labels(Query::parse(query).choices(&offer)).join(",").replace(' ', "")
        };
        assert_eq!(listed(1, ""), "a1,a2,b1,c1,d1,e1");
        assert_eq!(listed(6, ""), "a1,b1,c1,d1,e1,f1,a2,b2,c2");
        assert_eq!(listed(6, "f"), "f1,f2");
        assert_eq!(listed(6, "h"), "h1");
    }

    #[test]
    fn a_word_is_not_scattered_over_a_whole_path() {
        assert_eq!(labels(choices("cod api")), ["codex   ~/src/api"]);
    }

    #[test]
    fn a_repository_that_was_found_comes_first_only_if_it_is_asked_for() {
        assert_eq!(choices("cx")[0].label, "codex   ~/a/p/i");
        assert_eq!(choices("cl web")[0].label, "claude  ~/src/web");
    }

    #[test]
    fn a_plus_joins_agents_unless_it_belongs_to_a_folder() {
        assert_eq!(labels(choices("web cl+cod+cl")), ["claude+codex+claude  ~/src/web"]);
        assert_eq!(labels(choices("cl+cod /tmp")), ["claude+codex  /tmp"]);
        assert_eq!(choices("cod+")[0].value.agents, ["codex"]);
        assert_eq!(labels(choices("cl c++")), ["claude  ~/src/c++"]);
        assert!(choices("cl+nobody").is_empty());
    }

    #[test]
    fn a_command_follows_its_folder_and_may_hold_paths() {
        for (query, folder) in [("", "~/a/p/i"), ("web ", "~/src/web"), ("/my tmp ", "/my tmp")] {
            let launch = choices(&format!("{query}!./run ~/x !y")).remove(0).value;
            assert_eq!([launch.command.unwrap(), launch.folder], ["./run ~/x !y", folder]);
        }
    }

    #[test]
    fn any_line_gives_choices_that_have_something_to_run() {
        let pieces = ["cl", "+", "!", " ", "/", "~", ".", "é", "web"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let query: String = (0..5).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for Choice { value, .. } in choices(&query) {
                assert_eq!(value.agents.is_empty(), value.command.is_some(), "{query}");
            }
        }
    }

    #[test]
    fn hidden_folders_complete_only_after_a_dot() {
        let subfolders = [".git".into(), "gist".into()];
        assert_eq!(labels(completions("./gi", &subfolders)), ["./gist"]);
        assert_eq!(labels(completions("./.g", &subfolders)), ["./.git"]);
        assert_eq!(labels(completions("./", &subfolders)), ["./", "./gist"]);
    }
}
