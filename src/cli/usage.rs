//! Reads the command line, with the rules that clap cannot express, and names what is wrong in it.

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Command, CommandFactory, Parser};

use super::args::Cli;
use super::help;

/// Our commands, each with what other tools call it.
const OTHER_NAMES: [(&str, &[&str]); 13] = [
    ("stop", &["kill", "kill-session", "end", "quit", "terminate"]),
    ("ls", &["list", "list-sessions", "ps", "sessions", "status"]),
    ("rm", &["remove", "delete", "del", "destroy"]),
    ("new", &["start", "create", "spawn", "launch", "new-session"]),
    ("attach", &["a", "open", "attach-session"]),
    ("read", &["logs", "cat", "show", "tail", "capture-pane"]),
    ("send", &["prompt", "tell", "say"]),
    ("keys", &["send-keys", "press"]),
    ("rename", &["mv"]),
    ("history", &["search"]),
    ("ticket ls", &["tickets", "tasks", "issues", "board"]),
    ("server stop", &["kill-server", "shutdown"]),
    ("server upgrade", &["upgrade", "update"]),
];

pub fn parse() -> Result<Cli, clap::Error> {
    let cli = Cli::try_parse().map_err(explain)?;
    if cli.command.is_some() && cli.name.is_some() {
        let advice = "-n goes after the command, as in `agents new -n NAME`";
        return Err(Cli::command().error(ErrorKind::ArgumentConflict, advice));
    }
    if let (None, Some(word)) = (&cli.name, &cli.path) {
        return Err(not_a_command(word));
    }
    Ok(cli)
}

/// Clap takes an unknown command for the PATH of `agents -n NAME PATH`, and blames what follows.
/// Its errors also carry the help.
fn explain(error: clap::Error) -> clap::Error {
    if let Some(word) = unknown_first_word() {
        return not_a_command(&word);
    }
    let wants_summary = std::env::args_os().any(|word| word == "-h");
    let cli = if wants_summary { help::summary() } else { help::command() };
    cli.try_get_matches().err().unwrap_or(error)
}

/// The word in the place of the command, if it is neither one nor a PATH.
fn unknown_first_word() -> Option<String> {
    let cli = Cli::command();
    let flags = cli.get_opts().cloned();
    let lenient = Command::new("agents").args(flags).allow_external_subcommands(true);
    let matches = lenient.try_get_matches().ok()?;
    let word = matches.subcommand_name().filter(|_| !matches.contains_id("name"))?;
    (word != "help" && cli.find_subcommand(word).is_none()).then(|| word.into())
}

fn not_a_command(word: &str) -> clap::Error {
    let advice = if word.contains('/') || word.starts_with('.') {
        "`agents -n NAME PATH` opens a session in a folder".into()
    } else if let Some(command) = suggestion(&word.to_lowercase()) {
        format!("did you mean `agents {command}`?")
    } else {
        "`agents --help` lists them".into()
    };
    let problem = format!("`{}` is not a command; {advice}", word.escape_debug());
    Cli::command().error(ErrorKind::InvalidSubcommand, problem)
}

/// The command that has this name elsewhere, or else is spelled most like it.
fn suggestion(word: &str) -> Option<String> {
    let ours = |name: &str| {
        let found = OTHER_NAMES.iter().find(|(_, others)| others.contains(&name));
        found.map_or(name, |(command, _)| command).to_owned()
    };
    let cli = Cli::command();
    let shown = cli.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    // A name of one or two letters is like too many words.
    let others = OTHER_NAMES.iter().flat_map(|(_, others)| *others);
    let others = others.filter(|name| name.len() > 2 || **name == word).map(Command::new);
    let names = Command::new("agents").subcommands(shown).subcommands(others);
    let Err(error) = names.try_get_matches_from(["agents", word]) else { return Some(ours(word)) };
    match error.get(ContextKind::SuggestedSubcommand) {
        // The most alike comes last.
        Some(ContextValue::Strings(alike)) => alike.last().map(|name| ours(name)),
        _ => (error.kind() != ErrorKind::InvalidSubcommand).then(|| ours(word)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suggestion_follows_meaning_and_then_spelling() {
        let cases = [("kill", "stop"), ("kil", "stop"), ("restrat", "restart"), ("stop", "stop")];
        for (word, command) in cases {
            assert_eq!(suggestion(word).as_deref(), Some(command), "{word}");
        }
        assert_eq!(suggestion("xyzzy"), None);
        assert_ne!(suggestion("keepr").as_deref(), Some("keeper"));
    }

    #[test]
    fn another_name_leads_to_a_command_and_is_none_itself() {
        let cli = Cli::command();
        for (command, others) in OTHER_NAMES {
            assert!(cli.find_subcommand(command.split(' ').next().unwrap()).is_some(), "{command}");
            assert!(others.iter().all(|name| cli.find_subcommand(name).is_none()), "{command}");
        }
    }
}
