//! A folder's wrapper, and the account that it chooses for an agent.
//!
//! A wrapper may set a variable such as `CLAUDE_CONFIG_DIR`. Capture, resuming, trust and the
//! sandbox all need to know that before the agent starts.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::place::Place;
use super::{Credentials, Inputs, Launcher};
use crate::base::Environment;
use crate::base::files::expand_home;
use crate::base::text::printable;
use crate::config::Wrap;
use crate::engine::store::WrapperAnswer;
use crate::engine::store::record::{Record, Spec};
use crate::platform::{Bounds, run_bounded};

/// The first byte sets the variables apart from whatever the wrapper itself prints.
const PRINT_VARIABLES: &str = r"printf '\0'; exec env -0";
const PROBE_BOUNDS: Bounds =
    Bounds { time: Duration::from_secs(10), output: 16 << 20, cancel: None };
const MAX_COMPLAINT_CHARS: usize = 200;

/// direnv colours its errors even without a terminal.
static COLOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("a valid pattern"));

impl Inputs {
    /// That of the deepest folder that holds the session's.
    fn wrap_of(&self, spec: &Spec, place: &Place) -> Option<&Wrap> {
        let with_depth = self.config.wrap.iter().filter_map(|wrap| {
            let dir = expand_home(&wrap.dir, &spec.env.home()).canonicalize().ok()?;
            place.source_dir.starts_with(&dir).then(|| (dir.components().count(), wrap))
        });
        with_depth.max_by_key(|(depth, _)| *depth).map(|(_, wrap)| wrap)
    }

    /// The words to put before the session's command.
    pub(super) fn wrapper(&self, spec: &Spec, place: &Place) -> &[String] {
        // A wrapper such as direnv runs the project's files, which a sandbox can write.
        let wrap = self.wrap_of(spec, place).filter(|_| spec.sandbox.is_none());
        wrap.map_or(&[], |wrap| &wrap.command)
    }
}

impl Launcher {
    /// Notes in the record where the session's wrapper moves its agent's folders. Returns a
    /// warning if that cannot be found out.
    pub fn find_account(&self, record: &mut Record, inputs: &Inputs) -> Option<String> {
        match self.wrapped_variables(record, inputs) {
            Ok(variables) => {
                record.spec.wrapped = variables;
                None
            }
            Err(error) => Some(format!(
                "cannot tell whether `wrap` gives the agent another account: {error:#}. If it \
                 does, choose that in an agent file; if not, add `probe = false` to the `[[wrap]]`"
            )),
        }
    }

    /// `None` if it changes none of them.
    fn wrapped_variables(&self, record: &Record, inputs: &Inputs) -> Result<Option<Environment>> {
        let spec = &record.spec;
        // A launch goes on to refuse an unknown agent.
        let Ok(Some(agent)) = inputs.agent_of(spec) else { return Ok(None) };
        let names = agent.folder_variables();
        if names.is_empty() || inputs.config.wrap.is_empty() {
            return Ok(None);
        }
        let place = self.place_of(spec);
        let Some(wrap) = inputs.wrap_of(spec, &place).filter(|wrap| wrap.probe != Some(false))
        else {
            return Ok(None);
        };
        let mut env = spec.env.for_session(spec.id.as_str(), &spec.dir);
        Credentials::gather(&self.keeper, spec, &inputs.origin, false).add_to(&mut env);
        agent.set_variables(&mut env, false);
        let changed = match assignments(&wrap.command) {
            Some(assigned) => changes(&names, &env, &with(&env, &assigned), &spec.dir),
            None => self.ask_or_recall(record, &place, wrap, &names, &env)?,
        };
        Ok((changed != Environment::default()).then(|| with(&env.only(&names), &changed)))
    }

    /// Runs the wrapper, unless that could run files on the host that are meant for a sandbox.
    /// Then its last answer for this checkout counts.
    fn ask_or_recall(
        &self,
        Record { spec, status }: &Record,
        place: &Place,
        wrap: &Wrap,
        names: &[&str],
        env: &Environment,
    ) -> Result<Environment> {
        let mut answer = WrapperAnswer {
            agent: spec.agent.clone(),
            checkout: place.source.clone(),
            wrap: crc32fast::hash(wrap.command.join("\0").as_bytes()),
            changed: Environment::default(),
        };
        // A worktree may be ready for its wrapper only once it is set up.
        let runs_anyway = spec.sandbox.is_none() && status.set_up.is_empty();
        let is_unasked = spec.sandbox.is_some() && wrap.probe.is_none();
        if is_unasked || (!runs_anyway && self.was_exposed(&place.source)) {
            let known = self.preferences.get().wrapper_answers;
            let Some(last) = known.into_iter().find(|last| last.has_question_of(&answer)) else {
                ensure!(!is_unasked, "for a sandbox it is run only with `probe = true`");
                bail!("it is not run, since a sandbox could write {}", place.source.display());
            };
            return Ok(last.changed);
        }
        let dir = if runs_anyway { &spec.dir } else { &place.source_dir };
        answer.changed = changes(names, env, &probe(&wrap.command, env, dir)?, dir);
        let changed = answer.changed.clone();
        if !runs_anyway || !place.is_our_worktree() {
            self.preferences.update(|all| all.add_wrapper_answer(answer));
        }
        Ok(changed)
    }
}

fn with(env: &Environment, more: &Environment) -> Environment {
    let mut env = env.clone();
    env.extend(more);
    env
}

/// What a wrapper of the form `env NAME=VALUE…` sets. That is known without running it.
fn assignments(wrapper: &[String]) -> Option<Environment> {
    let Some((program, words)) = wrapper.split_first() else { return Some(Environment::default()) };
    let is_assignment = |word: &String| word.contains('=') && !word.starts_with('-');
    (Path::new(program).ends_with("env") && words.iter().all(is_assignment))
        .then(|| Environment::from_pairs(words.iter().map(|word| word.clone().into()).collect()))
}

/// The variables that a command gets from a wrapper.
fn probe(wrapper: &[String], env: &Environment, dir: &Path) -> Result<Environment> {
    let (name, args) = wrapper.split_first().context("its command is empty")?;
    let program = env.find_program(name, dir).context("its program is not on your PATH")?;
    let mut command = env.command(&program.to_string_lossy());
    command.args(args).args(["sh", "-c", PRINT_VARIABLES]).current_dir(dir).env("PWD", dir);
    let finished = run_bounded(&mut command, &[], PROBE_BOUNDS)?;
    let errors = String::from_utf8_lossy(&finished.stderr);
    let errors = COLOUR.replace_all(&errors, "");
    let complaint =
        printable(errors.trim().lines().last().unwrap_or("no output"), MAX_COMPLAINT_CHARS);
    let pairs: Vec<Vec<u8>> =
        finished.stdout.split(|byte| *byte == 0).skip(1).map(Vec::from).collect();
    ensure!(finished.status.success() && !pairs.is_empty(), "a trial run failed ({complaint})");
    Ok(Environment::from_pairs(pairs))
}

/// The folders among `names` that differ, as whole paths. One that is no longer set is empty.
fn changes(names: &[&str], before: &Environment, after: &Environment, dir: &Path) -> Environment {
    let mut changed = Environment::default();
    for name in names.iter().filter(|name| before.get(name) != after.get(name)) {
        let value = after.get(name).unwrap_or_default();
        let folder = dir.join(expand_home(value, &after.home()));
        // A wrapper that enters a container has a home that is not on this machine.
        if *name == "HOME" && (value.is_empty() || !folder.is_dir()) {
            continue;
        }
        changed.set(name, if value.is_empty() { Path::new("") } else { &folder });
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[test]
    fn only_env_with_nothing_but_assignments_is_known_without_a_run() {
        assert_eq!(assignments(&words("/usr/bin/env A=b=c")).unwrap().get("A"), Some("b=c"));
        for line in ["env A=b direnv exec .", "env --chdir=x", "direnv A=b"] {
            assert_eq!(assignments(&words(line)), None, "{line}");
        }
    }

    #[test]
    fn a_change_is_a_whole_path_and_a_home_that_is_not_here_is_none() {
        let env = |line: &str| assignments(&words(&format!("env {line}"))).unwrap();
        let before = env("HOME=/ A=/same B=/gone");
        let after = env("HOME=/not/here A=/same C=.bot OTHER=1");
        let changed = changes(&["HOME", "A", "B", "C"], &before, &after, "/src".as_ref());
        assert_eq!(changed, env("B= C=/src/.bot"));
    }
}
