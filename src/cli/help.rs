//! What `--help` says beyond the doc comments of `args/`: the commands grouped by job, and the
//! words of shared flags where a command gives them another meaning.

use clap::builder::StyledStr;
use clap::{Arg, Command, CommandFactory};

use super::args::Cli;

const GROUPS: [(&str, &[&str]); 12] = [
    ("Start and open", &["new", "attach"]),
    ("Look", &["ls", "read", "explain", "usage"]),
    ("Prompt and answer", &["send", "wait", "queue", "answer", "keys"]),
    ("Review and finish", &["diff", "merge", "push"]),
    ("Manage sessions", &["rename", "allow", "sleep", "stop", "restart", "rm"]),
    ("Conversations", &["history", "resume", "export", "import", "forget"]),
    ("Handoffs", &["handoff", "handoffs", "pickup"]),
    ("Team memory", &["team", "rules", "persona", "knowledge", "wiki", "context"]),
    ("Tickets and checks", &["ticket", "judge", "run", "runs", "blame", "audit"]),
    ("Phone, browser and chat", &["web", "share", "chat", "access"]),
    ("Automate", &["ask", "events", "mcp", "tools", "call"]),
    ("Set up", &["server", "doctor", "completions", "help"]),
];

const EXAMPLES: &str = "  \
  agents                                  open the cockpit
  agents new -n api -a claude --worktree  start an agent on a branch of its own
  agents send api \"fix the test\" --wait   prompt it, and wait for the turn
  agents ls                               see who works, and who needs you
  agents diff api                         review its changes
  agents merge api                        merge its commits
  agents rm api --force                   stop it and remove it";

/// A command, and an argument that it shares with `new` but has no use for.
const UNUSED: [(&str, &str); 2] = [("ticket start", "worktree"), ("pickup", "branch")];

/// A command, one of the arguments that it shares with others, and what that means there.
const OWN_WORDS: [(&str, &str, &str); 15] = [
    ("resume", "name", "The new session's name [default: the agent's]"),
    ("resume", "agent", "The agent that goes on with it [default: the conversation's]"),
    ("resume", "dir", "The folder to go on in [default: the conversation's]"),
    ("resume", "prompt", "The next prompt of the conversation"),
    ("resume", "sandbox", "Go on in a sandbox [default: the conversation's, else the config's]"),
    ("resume", "args", "Added to the agent's command"),
    ("pickup", "agent", "The agent that takes over [default: the first that is installed]"),
    ("pickup", "dir", "A folder of the checkout that has the handoff [default: this one]"),
    ("pickup", "prompt", "What the agent is to do once it has read the handoff"),
    ("pickup", "worktree", "Restore the work into a branch and checkout of its own"),
    ("pickup", "json", "Print the new session as a JSON object"),
    ("pickup", "args", "Added to the agent's command"),
    ("ticket start", "name", "The session's name [default: from the ticket's title]"),
    ("run", "json", "The same as --format json"),
    ("runs show", "json", "The same as --format json"),
];

/// The command line with all of its help. It takes a while to make, so only help needs it.
pub fn command() -> Command {
    let mut cli = Cli::command();
    cli.build();
    for (command, id, words) in OWN_WORDS {
        cli = change_arg(cli, command, id, &|arg| arg.help(words));
    }
    for (command, id) in UNUSED {
        cli = change_arg(cli, command, id, &|arg| arg.hide(true));
    }
    let header = cli.get_styles().get_header();
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{}\
         {header}Arguments:{header:#}\n{{positionals}}\n\n\
         {header}Options:{header:#}\n{{options}}\n\n\
         {header}Examples:{header:#}\n{EXAMPLES}{{after-help}}",
        groups(&cli)
    );
    cli.help_template(StyledStr::from(template))
}

/// The same for `-h`, which only names the commands, so that it fits a small terminal.
pub fn summary() -> Command {
    let cli = command();
    let width = GROUPS.iter().map(|(heading, _)| heading.len()).max().unwrap_or(0);
    let line =
        |(heading, names): (&str, &[&str])| format!("  {heading:width$}  {}\n", names.join(" "));
    let header = cli.get_styles().get_header();
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n\
         {header}Examples:{header:#}\n{EXAMPLES}\n\n{header}Commands:{header:#}\n{}\n\
         `agents --help` describes them all, and `agents COMMAND --help` one.",
        GROUPS.map(line).concat()
    );
    cli.help_template(StyledStr::from(template))
}

/// `path` has the words that lead from `command` to the one with the argument.
fn change_arg(command: Command, path: &str, id: &str, change: &dyn Fn(Arg) -> Arg) -> Command {
    if path.is_empty() {
        return command.mut_args(|arg| if arg.get_id() == id { change(arg) } else { arg });
    }
    let (name, rest) = path.split_once(' ').unwrap_or((path, ""));
    command.mut_subcommand(name, |inner| change_arg(inner, rest, id, change))
}

/// Clap has one heading for all commands, so it lays out each group as a program of its own.
fn groups(cli: &Command) -> String {
    let mut text = String::new();
    for (heading, names) in GROUPS {
        let members = names.iter().filter_map(|name| cli.find_subcommand(name)).cloned();
        let mut group = Command::new("agents")
            .subcommands(members.zip(0..).map(|(member, place)| member.display_order(place)))
            .subcommand_help_heading(heading)
            .disable_help_flag(true)
            .disable_help_subcommand(true)
            .help_template("{all-args}");
        text += &format!("{}\n", group.render_help().ansi());
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(command: &Command) -> impl Iterator<Item = &Command> {
        command.get_subcommands().filter(|command| !command.is_hide_set())
    }

    #[test]
    fn every_command_is_in_one_group() {
        for command in shown(&command()) {
            let name = command.get_name();
            let count = GROUPS.iter().filter(|(_, names)| names.contains(&name)).count();
            assert_eq!(count, 1, "`{name}` needs a place in GROUPS");
        }
    }

    #[test]
    fn every_command_and_argument_is_explained_and_no_two_commands_alike() {
        let cli = command();
        let mut abouts = std::collections::HashSet::new();
        // Clap adds a `help` at every level, which repeats the commands there.
        let is_ours = |command: &&Command| command.get_name() != "help";
        let all = shown(&cli).filter(is_ours).flat_map(|command| shown(command).chain([command]));
        for command in all.filter(is_ours) {
            let name = command.get_name();
            assert!(abouts.insert(command.get_about().expect(name).to_string()), "{name}");
            for arg in command.get_arguments() {
                assert!(arg.get_help().is_some(), "{} of `{name}` has no help", arg.get_id());
            }
        }
    }

    #[test]
    fn own_words_reach_their_arguments() {
        let cli = command();
        let find = |path: &str, id: &str| {
            let command = path.split(' ').fold(&cli, |it, name| it.find_subcommand(name).unwrap());
            command.get_arguments().find(|arg| arg.get_id() == id).expect(id)
        };
        for (command, id, words) in OWN_WORDS {
            assert_eq!(find(command, id).get_help().unwrap().to_string(), words);
        }
        assert!(UNUSED.iter().all(|(command, id)| find(command, id).is_hide_set()));
    }

    #[test]
    fn the_summary_fits_a_small_terminal_and_its_examples_are_commands() {
        let text = summary().term_width(80).render_help().to_string();
        assert!(text.lines().count() < 30 && text.lines().all(|it| it.len() <= 80), "{text}");
        for example in EXAMPLES.lines() {
            let typed = example.trim().split("  ").next().unwrap().replace("\"fix the test\"", "x");
            Cli::command().try_get_matches_from(typed.split(' ')).expect(example);
        }
    }
}
