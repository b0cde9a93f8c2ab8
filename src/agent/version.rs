//! Which version of an agent is installed, and which ones its file was tested with.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::Agent;
use crate::base::Environment;
use crate::base::text::printable;
use crate::platform::{Bounds, run_bounded};

const BOUNDS: Bounds = Bounds { time: Duration::from_secs(60), output: 1 << 20, cancel: None };
const MAX_QUOTED_CHARS: usize = 200;

static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[0-9]+(?:\.[0-9]+)+(?:-[0-9A-Za-z]+(?:[.-][0-9A-Za-z]+)*)?")
        .expect("it is a regular expression")
});

impl Agent {
    /// Runs its command with `--version`. Blocks.
    pub fn installed_version(&self, env: &Environment) -> Result<String> {
        let (program, args) = self.command.split_first().context("it has no command")?;
        let mut env = env.clone();
        self.set_variables(&mut env, false);
        let program = env.find_program(program, ".".as_ref()).context("it is not installed")?;
        let mut command = env.command(&program.to_string_lossy());
        let finished = run_bounded(command.args(args).arg("--version"), &[], BOUNDS)?;
        let quoted = |bytes| printable(String::from_utf8_lossy(bytes).trim(), MAX_QUOTED_CHARS);
        ensure!(finished.status.success(), "`--version` fails: {}", quoted(&finished.stderr));
        version_in(&String::from_utf8_lossy(&finished.stdout))
            .with_context(|| format!("`--version` prints `{}`", quoted(&finished.stdout)))
    }
}

fn version_in(output: &str) -> Option<String> {
    Some(printable(VERSION.find(output)?.as_str(), MAX_QUOTED_CHARS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_dotted_number_is_the_version_and_a_preview_is_another() {
        for (output, version) in [
            ("2.1.358 (Claude Code)\n", Some("2.1.358")),
            ("GitHub Copilot CLI 1.0.102.\r\nRun 'copilot update'", Some("1.0.102")),
            ("Hermes Agent v0.19.0 (2026.7.20)\nPython: 3.12.15", Some("0.19.0")),
            ("codex-cli 0.177.3-alpha.2", Some("0.177.3-alpha.2")),
            ("version 7", None),
        ] {
            assert_eq!(version_in(output).as_deref(), version);
        }
    }
}
