//! The command line that starts an agent, or takes it back to its conversation.

use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::conversation::{before_prompt, with_id};
use super::{Agent, ConversationRef, ConversationStart};
use crate::base::Environment;
use crate::base::text::printable;

/// Stands for this program in an agent's command.
pub const OWN_PROGRAM: &str = "{agents}";
const DEFAULT_SHELL: &str = "/bin/sh";
/// A longer first prompt is pasted, since the system limits the length of an argument.
const MAX_PROMPT_ARGUMENT: usize = 32 << 10;
/// The system reads no more of a script's first line.
const MAX_SHEBANG_BYTES: usize = 256;

/// One start of an agent on a terminal.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The user's own arguments.
    pub args: &'a [String],
    pub model: Option<&'a str>,
    pub session_dir: &'a Path,
    pub sandboxed: bool,
    pub prompt: FirstPrompt<'a>,
    pub start: &'a ConversationStart,
}

/// An empty text is no prompt.
#[derive(Clone, Copy, Debug, Default)]
pub enum FirstPrompt<'a> {
    #[default]
    None,
    /// It may be an argument, which every user of the machine can see.
    Public(&'a str),
    /// It is pasted.
    Private(&'a str),
}

impl<'a> FirstPrompt<'a> {
    pub fn text(self) -> Option<&'a str> {
        match self {
            FirstPrompt::None | FirstPrompt::Public("") | FirstPrompt::Private("") => None,
            FirstPrompt::Public(text) | FirstPrompt::Private(text) => Some(text),
        }
    }
}

pub struct Invocation {
    pub argv: Vec<String>,
    /// Where the words of its `command` end, and flags may follow.
    pub(super) flags_at: usize,
    /// A first prompt that is not among the arguments.
    pub prompt_to_send: Option<String>,
    pub warning: Option<String>,
}

impl Agent {
    pub fn program(&self, env: &Environment) -> Option<String> {
        match self.command.first() {
            Some(program) => Some(program.clone()),
            None if self.shell => {
                let shell = env.get("SHELL").filter(|shell| !shell.is_empty());
                Some(shell.unwrap_or(DEFAULT_SHELL).into())
            }
            None => None,
        }
    }

    /// For a session in `dir`.
    pub fn is_installed(&self, env: &Environment, dir: &Path) -> bool {
        self.program(env).is_some_and(|program| {
            program == OWN_PROGRAM || env.find_program(&program, dir).is_some()
        })
    }

    /// Makes the command, writes the hooks' files, and sets the agent's variables in `env`. If the
    /// launch begins a conversation, `conversation` is made to point to it.
    pub fn launch_command(
        &self,
        launch: Launch,
        conversation: &mut ConversationRef,
        env: &mut Environment,
    ) -> Result<Invocation> {
        let mut argv = Vec::from_iter(self.program(env));
        argv.extend(self.command.iter().skip(1).cloned());
        if let ConversationStart::Import(args) = launch.start {
            argv = after_import(argv, args)?;
        }
        let flags_at = argv.len();
        self.set_variables(env, launch.sandboxed);
        let mut warning = None;
        match self.hooks.install(env, launch.session_dir, launch.sandboxed) {
            Ok(args) => argv.extend(args),
            Err(error) => warning = Some(format!("the session runs without its hooks: {error:#}")),
        }
        argv.extend(self.own_args(launch.model));
        if launch.sandboxed {
            argv.extend(self.sandbox_args(launch.args));
        }
        argv.extend(self.conversation_args(launch, conversation));

        let mut prompt_to_send = None;
        match self.prompt_args(launch) {
            Some(args) => argv.extend(args),
            None => prompt_to_send = launch.prompt.text().map(String::from),
        }
        Ok(Invocation { argv, flags_at, prompt_to_send, warning })
    }

    /// Its full-permission flags with their values, less those that it is given anyway.
    fn sandbox_args(&self, users: &[String]) -> Vec<String> {
        let with_values = self.sandbox.args.chunk_by(|_, next| !next.starts_with('-'));
        let is_given = |flag: &[String]| {
            [users, &self.args].iter().any(|args| args.windows(flag.len()).any(|own| own == flag))
        };
        with_values.filter(|flag| !is_given(flag)).flatten().cloned().collect()
    }

    /// The user's arguments, with those that begin or resume the conversation.
    fn conversation_args(&self, launch: Launch, conversation: &mut ConversationRef) -> Vec<String> {
        let spec = &self.conversation;
        // Only a new conversation gets the user's own first prompt.
        let flags = before_prompt(launch.args);
        let other_flags = spec.without_flags(flags);
        match launch.start {
            ConversationStart::Args(args) => return [other_flags, args.clone()].concat(),
            ConversationStart::Fork(id) => return [other_flags, with_id(&spec.fork, id)].concat(),
            ConversationStart::Usual | ConversationStart::Import(_) => {}
        }
        if self.can_resume(conversation) {
            return [other_flags, with_id(&spec.resume, &conversation.id)].concat();
        }
        *conversation = ConversationRef::default();
        let user_chose_one = other_flags != flags;
        let agent_chooses = spec.worktree.chooses_id && self.makes_worktree(launch.args);
        if spec.new.is_empty() || user_chose_one || agent_chooses {
            return launch.args.to_vec();
        }
        conversation.id = uuid::Uuid::new_v4().to_string();
        [with_id(&spec.new, &conversation.id), launch.args.to_vec()].concat()
    }

    /// The arguments that carry the first prompt, if there is one and it can be an argument.
    fn prompt_args(&self, launch: Launch) -> Option<Vec<String>> {
        let FirstPrompt::Public(text) = launch.prompt else { return None };
        let fits = (1..=MAX_PROMPT_ARGUMENT).contains(&text.len()) && !text.contains('\0');
        let user_gave_one = launch.args.iter().any(|arg| arg == "--");
        if !fits || user_gave_one || self.prompt.is_empty() {
            return None;
        }
        // One word by itself could be taken for a subcommand.
        let text = if text.contains(char::is_whitespace) { text } else { &format!("{text} ") };
        Some(self.prompt.iter().map(|arg| arg.replace("{prompt}", text)).collect())
    }
}

/// A command that first runs `program` with the arguments `import`. If that succeeds, it becomes
/// `program` with whatever arguments are added.
fn after_import(program: Vec<String>, import: &[String]) -> Result<Vec<String>> {
    let first = shlex::try_join(program.iter().chain(import).map(String::as_str))?;
    let script = format!("{first} </dev/null >/dev/null && exec \"$@\"");
    Ok([vec!["sh".into(), "-c".into(), script, "sh".into()], program].concat())
}

/// Fails if a script's interpreter is missing. The system would say that the script itself is.
pub fn check_interpreter(program: &Path) -> Result<()> {
    // A program may be executable and yet not readable.
    let head = read_head(program).unwrap_or_default();
    let head = String::from_utf8_lossy(&head);
    let Some(line) = head.strip_prefix("#!").and_then(|rest| rest.split('\n').next()) else {
        return Ok(());
    };
    let program = program.display();
    ensure!(
        !line.ends_with('\r'),
        "{program} has Windows line endings, so its first line names no interpreter"
    );
    let Some(interpreter) = line.split_whitespace().next() else { return Ok(()) };
    std::fs::metadata(interpreter).with_context(|| {
        format!("{program} needs the interpreter {}", printable(interpreter, MAX_SHEBANG_BYTES))
    })?;
    Ok(())
}

/// Never waits, even if a sandbox has put a FIFO in the program's place.
fn read_head(program: &Path) -> io::Result<Vec<u8>> {
    let file = std::fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(program)?;
    let mut head = Vec::new();
    file.take(MAX_SHEBANG_BYTES as u64).read_to_end(&mut head)?;
    Ok(head)
}
