//! The command line that starts an agent, or takes it back to its conversation.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Agent, Conversation};
use crate::base::Environment;
use crate::base::text::printable;

/// Stands for this program in an agent's command.
pub const OWN_PROGRAM: &str = "{agents}";
/// A longer first prompt is pasted, since the system limits the length of an argument.
const MAX_PROMPT_ARGUMENT: usize = 32 << 10;

pub struct Invocation {
    pub argv: Vec<String>,
    pub prompt_to_send: Option<String>,
    pub warning: Option<String>,
}

/// How a launch begins, besides in its conversation.
#[derive(Clone, Copy, Default)]
pub struct Beginning<'a> {
    pub prompt: &'a str,
    /// The prompt must not be an argument.
    pub paste: bool,
    /// Arguments in the place of those that begin or resume a conversation.
    pub instead: Option<&'a [String]>,
    /// Arguments of a run of the agent that must succeed first.
    pub import: &'a [String],
}

impl Agent {
    pub fn program(&self, env: &Environment) -> Option<String> {
        let shell = self.shell.then(|| {
            env.get("SHELL").filter(|shell| !shell.is_empty()).unwrap_or("/bin/sh").to_owned()
        });
        self.command.first().cloned().or(shell)
    }

    /// For a session in `dir`.
    pub fn is_installed(&self, env: &Environment, dir: &Path) -> bool {
        self.program(env).is_some_and(|program| {
            program == OWN_PROGRAM || env.find_program(&program, dir).is_some()
        })
    }

    pub fn invoke(
        &self,
        args: &[String],
        Beginning { prompt, paste, instead, import }: Beginning,
        conversation: &mut Conversation,
        env: &mut Environment,
        session_dir: &Path,
        sandboxed: bool,
    ) -> Result<Invocation> {
        let program = self.program(env);

        let mut argv: Vec<String> =
            program.into_iter().chain(self.command.iter().skip(1).cloned()).collect();
        if !import.is_empty() {
            let first = shlex::try_join(argv.iter().chain(import).map(String::as_str))?;
            argv.splice(
                ..0,
                ["sh", "-c", &format!("{first} </dev/null >/dev/null && exec \"$@\""), "sh"]
                    .map(String::from),
            );
        }
        self.env.iter().for_each(|(name, value)| env.set(name, value));
        let hooks = self.hooks.install(env, session_dir, sandboxed);
        let warning = hooks
            .as_ref()
            .err()
            .map(|error| format!("the session runs without its hooks: {error:#}"));
        argv.extend(hooks.unwrap_or_default().into_iter().chain(self.args.clone()));

        argv.extend(
            self.sandbox
                .args
                .iter()
                .filter(|arg| sandboxed && !args.contains(arg) && !self.args.contains(arg))
                .cloned(),
        );

        let spec = &self.conversation;
        // What follows `--` is the user's own first prompt.
        let (flags, rest) =
            args.split_at(args.iter().position(|arg| arg == "--").unwrap_or(args.len()));
        let with_id = |args: &[String], id: &str| {
            args.iter().map(|arg| arg.replace("{id}", id)).collect::<Vec<_>>()
        };
        if let Some(instead) = instead {
            argv.extend(spec.without_flags(flags).into_iter().chain(instead.iter().cloned()));
        } else if conversation.used && !spec.resume.is_empty() {
            argv.extend(
                spec.without_flags(flags)
                    .into_iter()
                    .chain(with_id(&spec.resume, &conversation.id)),
            );
        } else {
            let ours = !spec.new.is_empty() && spec.without_flags(flags) == flags;
            *conversation = Conversation {
                id: if ours { uuid::Uuid::new_v4().to_string() } else { String::new() },
                ..Conversation::default()
            };
            argv.extend(
                with_id(if ours { &spec.new } else { &[] }, &conversation.id)
                    .into_iter()
                    .chain(args.iter().cloned()),
            );
        }

        let as_argument = !paste
            && !self.prompt.is_empty()
            && rest.is_empty()
            && prompt.len() <= MAX_PROMPT_ARGUMENT
            && !prompt.contains('\0');
        if as_argument && !prompt.is_empty() {
            // One word by itself could be taken for a subcommand.
            let prompt = if prompt.contains(char::is_whitespace) {
                prompt.into()
            } else {
                format!("{prompt} ")
            };
            argv.extend(self.prompt.iter().map(|arg| arg.replace("{prompt}", &prompt)));
        }
        Ok(Invocation {
            argv,
            prompt_to_send: (!as_argument && !prompt.is_empty()).then(|| prompt.into()),
            warning,
        })
    }
}

/// The system would say that the script itself does not exist.
pub fn check_interpreter(program: &Path) -> Result<()> {
    let mut head = Vec::new();
    _ = std::fs::File::open(program).and_then(|file| file.take(256).read_to_end(&mut head));
    let head = String::from_utf8_lossy(&head);
    let Some(line) = head.strip_prefix("#!").and_then(|rest| rest.split('\n').next()) else {
        return Ok(());
    };
    ensure!(
        !line.ends_with('\r'),
        "{} has Windows line endings, so its first line names no interpreter",
        program.display()
    );
    let interpreter = line.split_whitespace().next().unwrap_or("/");
    std::fs::metadata(interpreter).map(drop).with_context(|| {
        format!("{} needs the interpreter {}", program.display(), printable(interpreter, 256))
    })
}
