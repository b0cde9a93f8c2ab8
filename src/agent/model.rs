//! How an agent is told which model to use.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::Agent;
use super::conversation::{before_prompt, without_flags};
use crate::base::text::{is_unsafe, printable};

const MAX_NAME_BYTES: usize = 512;
const MAX_QUOTED: usize = 100;

/// The `model` table of an agent's file.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// The arguments that carry a `{model}`.
    args: Vec<String>,
    /// Its own ways to choose one. `--model NAME` takes a value.
    flags: Vec<String>,
}

impl Agent {
    /// Fails unless the agent, which is called `name`, can be given `model` beside `users_args`.
    pub fn check_model(&self, name: &str, model: &str, users_args: &[String]) -> Result<()> {
        ensure!(
            model.len() <= MAX_NAME_BYTES && !model.starts_with('-') && !model.contains(is_unsafe),
            "`{}` cannot be a model: its name has at most {MAX_NAME_BYTES} bytes, no control \
             characters and no leading dash",
            printable(model, MAX_QUOTED)
        );
        ensure!(!self.model.args.is_empty(), "{name} takes no model: its file has no `model.args`");
        let flags = before_prompt(users_args);
        ensure!(
            without_flags(&self.model.flags, flags) == flags,
            "the model is given twice: as the model, and among the flags for {name}"
        );
        Ok(())
    }

    /// The arguments of its file. A session's own model takes the place of one that they choose,
    /// since some agents refuse a second.
    pub(super) fn own_args(&self, model: Option<&str>) -> Vec<String> {
        let Some(model) = model else { return self.args.clone() };
        let mut args = without_flags(&self.model.flags, &self.args);
        args.extend(self.model.args.iter().map(|arg| arg.replace("{model}", model)));
        args
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agent() -> Agent {
        let file = "args = ['-m', 'old', '--fast', '--model=older']
            model = { args = ['--model={model}'], flags = ['--model NAME', '-m NAME'] }";
        toml::from_str(file).unwrap()
    }

    #[test]
    fn a_sessions_model_replaces_that_of_the_file() {
        assert_eq!(agent().own_args(Some("a b[1m]")), ["--fast", "--model=a b[1m]"]);
        assert_eq!(agent().own_args(None).len(), 4);
    }

    #[test]
    fn a_model_is_never_a_flag_and_is_given_once() {
        let check = |model: &str, args: &[&str]| {
            let args: Vec<String> = args.iter().map(|arg| arg.to_string()).collect();
            agent().check_model("bot", model, &args)
        };
        assert!(check("vendor/new:free", &["--fast", "--", "-m"]).is_ok());
        for model in ["--yolo", "-", "a\nb", "a\0", &"a".repeat(MAX_NAME_BYTES + 1)] {
            assert!(check(model, &[]).is_err(), "{model}");
        }
        assert!(check("new", &["-m", "other"]).is_err());
        assert!(Agent::default().check_model("bot", "new", &[]).is_err());
    }
}
