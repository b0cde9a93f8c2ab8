//! How full an agent's context is, and how much of its plan is used, where only a status line is
//! told. Ours is added for one launch, and passes all on to the user's own.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::hooks::set_for_this_session;
use super::own_settings::read_users;
use super::{Agent, Invocation, Surroundings};
use crate::base::{Environment, files};
use crate::conversation::usage::{Limit, percentage};

const KEY: &str = "statusLine";
/// Holds the user's own command, so that it is in no argument.
const OWN_COMMAND: &str = "AGENTS_OWN_STATUS_LINE";

/// The `[meters]` table of an agent's file. The texts are JSON pointers into a hook's payload.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    event: String,
    context_percent: String,
    limits: Vec<LimitSpec>,
    /// After a limit's reset, the agent takes up its last turn by itself within so many seconds.
    pub continues_within: u32,
    status_line: StatusLine,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct LimitSpec {
    minutes: u32,
    percent: String,
    resets_at: String,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StatusLine {
    /// It sends the event, and prints what it has read. Empty for no status line.
    command: String,
    /// Takes settings as JSON. Only the last one counts.
    flag: String,
    /// The user's settings, in the agent's own folder.
    user_file: String,
    project_files: Vec<String>,
}

/// What one event has told.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Meters {
    pub context_percent: Option<u8>,
    pub limits: Vec<Limit>,
}

impl Spec {
    /// `None` for any other event.
    pub fn read(&self, event: &str, payload: &Value) -> Option<Meters> {
        let at = |pointer: &str| payload.pointer(pointer).unwrap_or(&Value::Null);
        let limit = |it: &LimitSpec| Limit::read(it.minutes, at(&it.percent), at(&it.resets_at));
        (event == self.event && !event.is_empty()).then(|| Meters {
            context_percent: at(&self.context_percent).as_f64().map(percentage),
            limits: self.limits.iter().filter_map(limit).collect(),
        })
    }
}

impl Agent {
    /// It is left out wherever it could take the place of one that we cannot pass on to: that of a
    /// project, of a file that the arguments name, or the user's own in a sandbox.
    pub fn add_status_line(
        &self,
        invocation: &mut Invocation,
        around: Surroundings,
        sandboxed: bool,
        env: &mut Environment,
    ) {
        let spec = &self.meters.status_line;
        let in_project = |root: &Path, name: &String| {
            let text = files::read_beneath(root, name).map(|(text, _)| text);
            text.is_ok_and(|text| text.contains(KEY))
        };
        let roots = [around.checkout, around.dir];
        if spec.command.is_empty()
            || roots.iter().any(|root| spec.project_files.iter().any(|it| in_project(root, it)))
        {
            return;
        }
        let Invocation { argv, flags_at, .. } = invocation;
        let Some((place, mut settings)) = given_settings(&spec.flag, argv, *flags_at) else {
            return;
        };
        let path = self.own_folder(around.home).unwrap_or_default().join(&spec.user_file);
        let users = read_users(&path).unwrap_or_default();
        let own = [&settings[KEY], &users[KEY]].into_iter().find(|line| line.is_object());
        settings[KEY] = match own.cloned() {
            None => json!({ "type": "command", "command": format!("{} >/dev/null", spec.command) }),
            Some(_) if sandboxed => return,
            Some(mut line) => {
                let Some(command) = line["command"].as_str() else { return };
                set_for_this_session(env, OWN_COMMAND, command);
                line["command"] = format!("{} | eval \"${OWN_COMMAND}\"", spec.command).into();
                line
            }
        };
        argv.splice(place, [spec.flag.clone(), settings.to_string()]);
    }
}

/// The words of the last `flag` with its value, or else an empty place. `None` if it names a file.
fn given_settings(
    flag: &str,
    argv: &[String],
    flags_at: usize,
) -> Option<(std::ops::Range<usize>, Value)> {
    let flags = super::conversation::before_prompt(&argv[flags_at..]);
    let Some(index) = flags.iter().rposition(|arg| arg.split('=').next() == Some(flag)) else {
        return Some((flags_at..flags_at, json!({})));
    };
    let (text, words) = match flags[index].split_once('=') {
        Some((_, text)) => (text, 1),
        None => (flags.get(index + 1)?.as_str(), 2),
    };
    let settings = serde_json::from_str(text).ok().filter(Value::is_object)?;
    Some((flags_at + index..flags_at + index + words, settings))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conversation::ToolHome;

    /// The arguments after the program, and the user's command.
    fn launch(files: &[(&str, &str)], args: &[&str], sandboxed: bool) -> (String, Option<String>) {
        let dir = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(dir.path().join(name), text).unwrap();
        }
        let agent: Agent = toml::from_str(
            "conversation.home = '~'
            [meters.status_line]
            command = 'tell'
            flag = '-s'
            user_file = 'user.json'
            project_files = ['project.json']",
        )
        .unwrap();
        let mut env = Environment::default();
        env.set("HOME", dir.path());
        let home = ToolHome::User(env.clone());
        let around =
            Surroundings { home: &home, checkout: dir.path(), dir: dir.path(), is_trusted: true };
        let argv = ["agent"].iter().chain(args).map(|arg| arg.to_string()).collect();
        let mut invocation = Invocation { argv, flags_at: 1, prompt_to_send: None, warning: None };
        agent.add_status_line(&mut invocation, around, sandboxed, &mut env);
        (invocation.argv[1..].join(" "), env.get(OWN_COMMAND).map(String::from))
    }

    const OWN: &str = "\u{feff}{\"statusLine\": {\"command\": \"mine 'a b'\", \"padding\": 2}}\r\n";

    #[test]
    fn it_joins_the_settings_that_count_and_passes_on_to_the_users_own() {
        let (args, own) = launch(&[], &["-s={\"a\":1}", "--", "-s"], true);
        assert!(args.starts_with(r#"-s {"a":1,"statusLine":{"#) && args.ends_with("}} -- -s"));
        assert!(args.contains("tell >/dev/null") && own.is_none(), "{args}");
        let (args, own) = launch(&[("user.json", OWN)], &["-x"], false);
        assert!(args.contains("tell | eval") && args.contains(r#""padding":2"#), "{args}");
        assert!(!args.contains("mine") && args.ends_with(" -x"), "{args}");
        assert_eq!(own.as_deref(), Some("mine 'a b'"));
    }

    #[test]
    fn it_never_hides_a_status_line_or_settings_that_it_cannot_pass_on() {
        assert_eq!(launch(&[("project.json", OWN)], &[], false), (String::new(), None));
        assert_eq!(launch(&[("user.json", OWN)], &[], true), (String::new(), None));
        assert_eq!(launch(&[], &["-s", "mine.json"], false), ("-s mine.json".into(), None));
    }
}
