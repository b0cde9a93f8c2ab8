//! What `--help` says beyond the doc comments of `args/`: the commands grouped by job, and the
//! words of shared flags where a command gives them another meaning.

use clap::builder::StyledStr;
use clap::{Arg, Command, CommandFactory};

use super::args::Cli;

const GROUPS: [(&str, &[&str]); 11] = [
    ("Start and open", &["new", "attach"]),
    ("Look", &["ls", "read", "explain", "usage"]),
    ("Prompt and answer", &["send", "queue", "answer", "keys", "allow"]),
    ("Review and finish", &["diff", "merge", "push"]),
    ("Manage sessions", &["rename", "sleep", "stop", "restart", "rm"]),
    (
        "Conversations and handoffs",
        &["history", "resume", "export", "import", "forget", "handoff", "pickup"],
    ),
    ("Team memory", &["team", "rules", "persona", "knowledge", "wiki", "context"]),
    ("Tickets and checks", &["ticket", "judge", "run", "runs", "blame", "audit"]),
    ("Phone, browser and chat", &["web", "share", "chat", "access"]),
    ("Automate", &["wait", "ask", "events", "mcp", "tools", "call"]),
    ("Set up", &["server", "doctor", "completions", "help"]),
];

/// A command, one of the arguments that it shares with `new`, and what that means there.
const OWN_WORDS: [(&str, &str, &str); 12] = [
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
    ("pickup", "json", "Print the new session as a JSON object, or with --list an array"),
    ("pickup", "args", "Added to the agent's command"),
];

/// The command line with all of its help. It takes a while to make, so only help needs it.
pub fn command() -> Command {
    let mut cli = Cli::command();
    cli.build();
    for (command, id, words) in OWN_WORDS {
        let reword = |arg: Arg| if arg.get_id() == id { arg.help(words) } else { arg };
        cli = cli.mut_subcommand(command, |command| command.mut_args(reword));
    }
    let header = cli.get_styles().get_header();
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{}\
         {header}Arguments:{header:#}\n{{positionals}}\n\n\
         {header}Options:{header:#}\n{{options}}{{after-help}}",
        groups(&cli)
    );
    cli.help_template(StyledStr::from(template))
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
        for command in shown(&cli).flat_map(|command| shown(command).chain([command])) {
            let name = command.get_name();
            assert!(abouts.insert(command.get_about().expect(name).to_string()), "{name}");
            for arg in command.get_arguments() {
                assert!(arg.get_help().is_some(), "{} of `{name}` has no help", arg.get_id());
            }
        }
    }

    #[test]
    fn own_words_reach_their_arguments() {
        let mut cli = command();
        for (command, id, words) in OWN_WORDS {
            let mut args = cli.find_subcommand_mut(command).unwrap().get_arguments();
            let arg = args.find(|arg| arg.get_id() == id).expect(id);
            assert_eq!(arg.get_help().unwrap().to_string(), words);
        }
    }
}
