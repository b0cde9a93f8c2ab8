//! The command that `ssh` runs on another machine: our bridge, with the variables that the user has
//! when they log in there.
//!
//! sshd hands the command to the user's shell, which may be bash, zsh, fish or tcsh. All read a
//! word in single quotes alike, as long as it has no newline, backslash or `!`. So that shell only
//! starts `/bin/sh`, which does the rest.

/// Runs `$1` after the login files. A C shell takes `-l` only as its sole argument, so it is left
/// to the next step.
const LOG_IN: &str = r#"
    case $SHELL in *csh) exec /bin/sh -c "$1" ;; esac;
    export AGENTS_NEXT="$1";
    exec "$SHELL" -l -c 'exec /bin/sh -c "$AGENTS_NEXT"'"#;

/// Takes over the variables of an interactive shell, since most `.bashrc` files return at once in
/// any other. Such a file may ask a question, hang or start tmux, so that shell never gets our
/// streams, and has 10 s. Its input is the command again, for a C shell and for a file that ends by
/// running another shell.
const ADOPT_VARIABLES: &str = r#"
    unset AGENTS_NEXT;
    report=' exec /bin/sh -c "echo; echo agents-begin; export -p; echo agents-end"';
    adopt() {
        command eval "$(echo "$report" | timeout -s KILL 10 "$SHELL" "$@" 2>/dev/null |
            sed -n '1,/^agents-begin$/d; /^agents-end$/q; p')";
    };
    case $SHELL in *csh) adopt -l; adopt -i ;; *) adopt -i -c "$report" ;; esac;"#;

/// With `start`, the bridge starts a server if none runs.
pub fn bridge_command(start: bool) -> String {
    let flag = if start { " --start" } else { "" };
    let bridge = format!("{ADOPT_VARIABLES} exec agents server bridge{flag}");
    format!("exec /bin/sh -c {} sh {}", one_word(LOG_IN), one_word(&bridge))
}

fn one_word(script: &str) -> String {
    let line = script.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    format!("'{}'", line.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_has_nothing_that_shells_read_differently() {
        let command = bridge_command(true).replace(r"'\''", "");
        assert!(!command.contains(['\n', '\\', '!']), "{command}");
    }
}
