//! Keeps the marks of whatever a caller runs in out of a new session.
//!
//! A mark is a variable by which a program tells its children that they run inside it. A name that
//! ends in `_` stands for all that begin so. Each agent's own marks are in its file.

use crate::base::Environment;

const OF_SHELLS: &str = "COLUMNS LINES OLDPWD SHLVL SSH_TTY GPG_TTY";
const OF_TERMINALS: &str = "\
    TERMCAP COLORFGBG WINDOWID TERM_PROGRAM TERM_PROGRAM_VERSION TERM_SESSION_ID TERM_FEATURES \
    TERMINAL_EMULATOR LC_TERMINAL LC_TERMINAL_VERSION VTE_VERSION XTERM_VERSION ITERM_ KITTY_ \
    WEZTERM_ GHOSTTY_ ALACRITTY_ KONSOLE_ GNOME_TERMINAL_ TILIX_ TERMINATOR_ WARP_ WT_SESSION \
    WT_PROFILE_ID VSCODE_ INSIDE_EMACS NVIM";
const OF_MULTIPLEXERS: &str =
    "TMUX TMUX_PANE STY WINDOW ZELLIJ ZELLIJ_PANE_ID ZELLIJ_SESSION_NAME HERDR_ CMUX_";
const OF_ANY_AGENT: &str = "AI_AGENT";
const OUR_OWN: &str = "AGENTS_SESSION_ID AGENTS_HOOKS AGENTS_SANDBOX";

pub(super) fn remove(env: &mut Environment, of_agents: &[String]) {
    super::hooks::remove_outer(env);
    let common = [OF_SHELLS, OF_TERMINALS, OF_MULTIPLEXERS, OF_ANY_AGENT, OUR_OWN];
    let mut names: Vec<&str> = common.into_iter().flat_map(str::split_whitespace).collect();
    names.extend(of_agents.iter().map(String::as_str));
    env.remove_all(&names);
}
