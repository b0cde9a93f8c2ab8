//! Which of an agent's own conversations a session is in, and the arguments that return to it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Pattern;
use crate::base::Environment;
use crate::base::files::expand_home;

const UUID_LEN: usize = 36;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    pub id: String,
    /// The agent is known to have stored it.
    pub used: bool,
    /// The input and output tokens that the agent last gave as its total.
    pub total: (u64, u64),
}

impl Conversation {
    /// Follows the agent to another conversation, or with an empty id to none yet. Returns whether that is a change.
    pub fn switch_to(&mut self, id: &str) -> bool {
        // The id becomes an argument and part of a file name.
        let is_safe = id.len() <= 128
            && !id.starts_with('-')
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let is_same = if id.is_empty() { self.id.is_empty() } else { self.id.starts_with(id) };
        if is_safe && !is_same {
            *self = Conversation { id: id.into(), ..Conversation::default() };
        }
        is_safe && !is_same
    }
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// Arguments that begin a conversation with an id of our choosing.
    pub new: Vec<String>,
    pub resume: Vec<String>,
    /// Arguments that begin a copy of a conversation that is still open.
    pub fork: Vec<String>,
    pub seed: Option<Seed>,
    /// How many bytes of an earlier conversation it is given.
    pub context_limit: Option<usize>,
    /// The user's own ways to choose a conversation. `--resume ID` takes a value if one follows.
    flags: Vec<String>,
    /// Its first group, in the terminal's title, is the id or the start of it.
    pub title: Option<Pattern>,
    /// The agent's folder, and the variable that moves it.
    pub home: String,
    pub home_variable: String,
    /// A glob under `home` for the file that the agent needs in order to resume.
    transcript: String,
}

/// A conversation in the agent's own format, that holds one message of context.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Seed {
    /// Under `home`, from where it is resumed. If empty, it is a `{file}` for `args` or `import`.
    path: String,
    /// Arguments that open the file.
    args: Vec<String>,
    /// Arguments of a run before the launch, which stores the file as the conversation `id`.
    import: Vec<String>,
    id: Option<String>,
    content: String,
}

/// How a launch reaches a conversation that was written for it.
#[derive(Default)]
pub struct Seeded {
    pub conversation: Conversation,
    /// In the place of the arguments that begin or resume a conversation.
    pub args: Option<Vec<String>>,
    pub import: Vec<String>,
}

impl super::Agent {
    pub fn context_limit(&self) -> usize {
        self.conversation.context_limit.unwrap_or(100_000)
    }

    pub fn fork(&self, id: &str) -> Option<Vec<String>> {
        Some(self.conversation.fork.iter().map(|arg| arg.replace("{id}", id)).collect())
            .filter(|args: &Vec<String>| !args.is_empty())
    }

    /// Writes a conversation that holds `text`. `None` if the agent takes none.
    pub fn seed(
        &self,
        text: &str,
        dir: &Path,
        env: &Environment,
        session_dir: &Path,
        seen: &Path,
    ) -> std::io::Result<Option<Seeded>> {
        let (spec, Some(seed)) = (&self.conversation, &self.conversation.seed) else {
            return Ok(None);
        };
        let (id, now, dir) =
            (uuid::Uuid::new_v4().to_string(), jiff::Timestamp::now(), dir.to_string_lossy());
        let json = |text: &str| serde_json::Value::from(text).to_string();
        let values = [
            ("id", id.clone()),
            ("id2", uuid::Uuid::new_v4().to_string()),
            ("id3", uuid::Uuid::new_v4().to_string()),
            ("time", format!("{now:.3}")),
            ("millis", now.as_millisecond().to_string()),
            ("day", now.strftime("%Y/%m/%d").to_string()),
            ("second", now.strftime("%Y-%m-%dT%H-%M-%S").to_string()),
            ("dashed", dir.replace(|c: char| !c.is_ascii_alphanumeric(), "-")),
            ("dir", json(&dir)),
            ("text", json(text)),
            (
                "title",
                json(&crate::base::text::printable(
                    &crate::conversation::brief::title_of(text),
                    200,
                )),
            ),
            ("file", seen.join("seed.jsonl").to_string_lossy().into()),
        ];
        // In one pass, so that nothing in a value is taken for a placeholder.
        let placeholder = regex::Regex::new(r"\{(\w+)\}").map_err(std::io::Error::other)?;
        let fill = |template: &str| {
            placeholder
                .replace_all(template, |found: &regex::Captures| {
                    values
                        .iter()
                        .find(|(name, _)| *name == &found[1])
                        .map_or(found[0].into(), |(_, value)| value.clone())
                })
                .into_owned()
        };
        let path = if seed.path.is_empty() {
            crate::sandbox::channel(session_dir).join("seed.jsonl")
        } else {
            spec.folder(env).join(fill(&seed.path))
        };
        std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
        std::fs::write(path, fill(&seed.content))?;
        let filled = |args: &[String]| args.iter().map(|arg| fill(arg)).collect();
        Ok(Some(if seed.args.is_empty() {
            let conversation = Conversation {
                id: seed.id.as_deref().map_or(id, fill),
                used: true,
                ..Conversation::default()
            };
            Seeded { conversation, args: None, import: filled(&seed.import) }
        } else {
            Seeded { args: Some(filled(&seed.args)), ..Seeded::default() }
        }))
    }
}

impl Spec {
    /// Checks that the agent has stored the conversation, and completes an id of which only the start is known.
    pub fn confirm(&self, conversation: &mut Conversation, env: &Environment) {
        if conversation.used || conversation.id.is_empty() {
            return;
        }
        let transcript = self.find_transcript(&conversation.id, env);
        conversation.used = self.transcript.is_empty() || transcript.is_some();
        let whole = transcript.as_ref().and_then(|path| {
            let name = path.file_name()?.to_str()?;
            name[name.find(&conversation.id)?..]
                .get(..UUID_LEN)
                .filter(|id| uuid::Uuid::parse_str(id).is_ok())
        });
        if let Some(id) = whole {
            conversation.id = id.into();
        }
    }

    fn folder(&self, env: &Environment) -> PathBuf {
        expand_home(env.get(&self.home_variable).unwrap_or(&self.home), &env.home())
    }

    fn find_transcript(&self, id: &str, env: &Environment) -> Option<PathBuf> {
        let home = self.folder(env);
        let pattern =
            Some(self.transcript.replace("{id}", id)).filter(|pattern| !pattern.is_empty())?;
        let mut found = vec![home];
        for part in pattern.split('/') {
            if part.contains('*') {
                let glob = globset::Glob::new(part).ok()?.compile_matcher();
                let entries = found.iter().flat_map(std::fs::read_dir).flatten().flatten();
                found = entries
                    .filter(|entry| glob.is_match(entry.file_name()))
                    .map(|entry| entry.path())
                    .collect();
            } else {
                found.iter_mut().for_each(|path| path.push(part));
            }
        }
        found.into_iter().find(|path| path.exists())
    }

    /// `args` without the flags that choose a conversation.
    pub fn without_flags(&self, args: &[String]) -> Vec<String> {
        let (mut kept, mut args) = (Vec::new(), args.iter().peekable());
        while let Some(arg) = args.next() {
            let name = arg.split('=').next();
            match self.flags.iter().find(|flag| flag.split(' ').next() == name) {
                Some(flag) if flag.contains(' ') && !arg.contains('=') => {
                    _ = args.next_if(|value| !value.starts_with('-'))
                }
                Some(_) => {}
                None => kept.push(arg.clone()),
            }
        }
        kept
    }
}
