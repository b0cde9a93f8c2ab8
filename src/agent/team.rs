//! How an agent is given the team's text and tools for one launch.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::extras::{Extras, Given, Values, Way, quoted};
use super::{Agent, Surroundings, channel_inside};
use crate::base::{Environment, files};
use crate::conversation::ToolHome;
use crate::sandbox::channel;

/// In the session's channel, which a sandbox can only read.
const FOLDER: &str = "team";
/// Copilot reads only a file with this ending.
const TEXT_FILE: &str = "team.instructions.md";
/// Linux refuses a longer argument.
const MAX_ARGUMENT_BYTES: usize = (128 << 10) - 1;
const MAX_TRANSCRIPT_BYTES: u64 = 256 << 20;

/// The `[team]` table of an agent's file.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    pub rules: RulesFiles,
    launch: Vec<Way>,
    /// Added when it goes on with a conversation.
    resume_args: Vec<String>,
    /// Once its transcript holds this, the conversation takes no other text, except as a prompt.
    fixed_after: String,
    /// Written under `{folder}`.
    files: BTreeMap<String, String>,
}

/// The instruction files that an agent reads at the top of a checkout.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RulesFiles {
    /// It reads the first group of which any file is there.
    pub files: Vec<Vec<String>>,
    /// A group counts as there even if only a folder above the session's has one of its files.
    pub from_any_folder: bool,
    /// It follows `@AGENTS.md` in those.
    pub imports: bool,
}

pub struct TeamRequest<'a> {
    pub text: &'a str,
    /// Starts the MCP server, where the agent runs.
    pub tools_command: &'a [String],
    /// The user's own arguments.
    pub args: &'a [String],
    /// What the agent will have.
    pub env: &'a Environment,
    pub around: Surroundings<'a>,
    pub session_dir: &'a Path,
    pub sandboxed: bool,
    pub resumes: bool,
}

impl Agent {
    /// Writes the files that the launch needs.
    pub fn attach_team(&self, request: TeamRequest) -> Result<Extras> {
        let spec = self.team.as_ref().context("its file has no `[team]`")?;
        let args = [&self.args, request.args].concat();
        let text = match self.own_text(request.around, &args) {
            Some(own) => format!("{own}\n\n{}", request.text),
            None => request.text.into(),
        };
        let (program, arguments) = request.tools_command.split_first().context("no command")?;
        let inside = channel_inside(request.session_dir, request.sandboxed).join(FOLDER);
        let mut values = Values::default();
        values.set("folder", inside.display());
        values.set("quoted_file", quoted(inside.join(TEXT_FILE).to_string_lossy()));
        values.set("text", &text);
        values.set("quoted_text", quoted(text));
        values.set("program", quoted(program.as_str()));
        values.set("arguments", quoted(arguments));
        values.set("command", quoted(request.tools_command));

        let channel = channel(request.session_dir);
        let text_file = Path::new(FOLDER).join(TEXT_FILE);
        files::replace_beneath(&channel, &text_file, request.text.as_bytes())?;
        let mut env = request.env.clone();
        self.set_variables(&mut env, request.sandboxed);
        let given = Given { args: &args, env: &env };
        let folder = channel.join(FOLDER);
        let mut extras = Extras::install(&spec.launch, &spec.files, &folder, given, &values)?;
        let fits = |arg: &String| arg.len() <= MAX_ARGUMENT_BYTES && !arg.contains('\0');
        ensure!(extras.args.iter().all(fits), "the text is too long for an argument");
        let users_resume = self.conversation.without_flags(request.args) != request.args;
        if request.resumes || users_resume {
            extras.args.extend_from_slice(&spec.resume_args);
        }
        Ok(extras)
    }

    /// `None` if a conversation still takes text from a launch. Otherwise the texts with `heading`
    /// that it has had, the latest last. This reads its transcript.
    pub fn fixed_texts(&self, id: &str, home: &ToolHome, heading: &str) -> Option<Vec<String>> {
        let sign = Some(&self.team.as_ref()?.fixed_after).filter(|sign| !sign.is_empty())?;
        let home = self.as_it_sees(home);
        let Some(path) = self.conversation.find_transcript(id, &home) else {
            return Some(Vec::new());
        };
        let root = match &home {
            ToolHome::Private(root) => root.clone(),
            ToolHome::User(_) | ToolHome::Wrapped(_) => path.with_file_name(""),
        };
        let file = files::open_beneath(&root, path.strip_prefix(&root).ok()?).ok()?;
        let mut is_fixed = false;
        let mut texts = Vec::new();
        for line in BufReader::new(file.take(MAX_TRANSCRIPT_BYTES)).lines().map_while(Result::ok) {
            is_fixed |= line.contains(sign.as_str());
            if line.contains(heading) {
                let record = line.parse().unwrap_or_default();
                let was_given = |text: &&str| text.contains(heading);
                texts.extend(given_in(&record).into_iter().filter(was_given).map(String::from));
            }
        }
        is_fixed.then_some(texts)
    }
}

/// The texts of the messages in a record that the user or the launch has given.
fn given_in(value: &Value) -> Vec<&str> {
    match value {
        Value::Object(_) if value["role"] == "user" || value["role"] == "developer" => {
            let blocks = value["content"].as_array().into_iter().flatten();
            blocks.filter_map(|block| block["text"].as_str()).collect()
        }
        Value::Object(fields) => fields.values().flat_map(given_in).collect(),
        _ => Vec::new(),
    }
}
