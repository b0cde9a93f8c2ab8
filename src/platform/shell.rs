//! Finds the interactive shell of a terminal, and the folder that it is in. Everything here blocks.

use std::fs;
use std::path::{Path, PathBuf};

use super::process::{Stat, command_line, environment_of};
use super::tree::living_processes;

const SHELLS: &str = "sh ash bash dash zsh fish ksh mksh csh tcsh nu elvish pwsh";
/// Between a shell and the program that has its terminal.
const MAX_GENERATIONS: usize = 16;

/// Whether a command starts a shell that has no script or command to run.
pub fn is_interactive_shell(argv: &[String]) -> bool {
    let Some((program, args)) = argv.split_first() else { return false };
    // A login shell has a dash before its name.
    let program = Path::new(program.trim_start_matches('-'));
    SHELLS.split(' ').any(|shell| program.ends_with(shell))
        && args.iter().all(|arg| arg.starts_with('-'))
}

/// The oldest shell that has this `NAME=value` in its environment. It looks at every process.
pub fn marked_shell(mark: &str) -> Option<u32> {
    let is_wanted = |pid: u32| {
        is_interactive_shell(&command_line(pid))
            && environment_of(pid).iter().any(|pair| pair == mark.as_bytes())
    };
    let shells = living_processes().filter(|(pid, stat)| stat.foreground > 0 && is_wanted(*pid));
    shells.min_by_key(|(_, stat)| stat.started).map(|(pid, _)| pid)
}

/// The folder of a shell, or of the innermost one that was started in it. The path is the one that
/// the shell sees, which in a sandbox may not be ours.
pub fn shell_folder(shell: u32) -> Option<PathBuf> {
    let foreground = u32::try_from(Stat::of(shell)?.foreground).ok();
    let line = std::iter::successors(foreground, |pid| Some(Stat::of(*pid)?.parent));
    let mut within = line.take(MAX_GENERATIONS).take_while(|pid| *pid != shell);
    let innermost = within.find(|pid| is_interactive_shell(&command_line(*pid))).unwrap_or(shell);
    fs::read_link(format!("/proc/{innermost}/cwd")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_with_a_script_or_a_command_is_not_interactive() {
        let check = |line: &str| {
            is_interactive_shell(&line.split_whitespace().map(String::from).collect::<Vec<_>>())
        };
        assert_eq!(["/bin/bash", "-zsh", "fish -l"].map(check), [true; 3]);
        assert_eq!(["sh -c make", "bash build.sh", "ssh", ""].map(check), [false; 4]);
    }
}
