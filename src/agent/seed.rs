//! Seeds: a conversation that we write in an agent's own format, so that it starts with a record
//! of earlier work and has answered nothing yet.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;

use super::{Agent, ConversationRef, ConversationStart, channel_inside};
use crate::base::files::replace_beneath;
use crate::base::text::printable;
use crate::conversation::ToolHome;
use crate::conversation::brief::{MAX_TITLE_CHARS, title_of};
use crate::sandbox;

/// In the session's channel, for a seed that has no place in the agent's folder.
const SEED_FILE: &str = "seed.jsonl";

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{(\w+)\}").expect("a valid pattern"));

/// The `conversation.seed` table of an agent's file.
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

pub struct SeedRequest<'a> {
    /// The conversation's first message.
    pub text: &'a str,
    /// The session's working folder.
    pub dir: &'a Path,
    pub home: &'a ToolHome,
    pub session_dir: &'a Path,
    pub sandboxed: bool,
}

/// How a launch reaches a conversation that was written for it.
pub struct Seeded {
    pub conversation: ConversationRef,
    pub start: ConversationStart,
}

/// The values of a seed's placeholders.
struct Placeholders(HashMap<&'static str, String>);

impl Placeholders {
    fn new(request: &SeedRequest) -> Placeholders {
        let now = jiff::Timestamp::now();
        let dir = request.dir.to_string_lossy();
        let file = channel_inside(request.session_dir, request.sandboxed).join(SEED_FILE);
        let random_id = || uuid::Uuid::new_v4().to_string();
        let json = |text: &str| serde_json::Value::from(text).to_string();
        Placeholders(HashMap::from([
            ("id", random_id()),
            ("id2", random_id()),
            ("id3", random_id()),
            ("time", format!("{now:.3}")),
            ("millis", now.as_millisecond().to_string()),
            ("day", now.strftime("%Y/%m/%d").to_string()),
            ("second", now.strftime("%Y-%m-%dT%H-%M-%S").to_string()),
            ("dashed", dir.replace(|c: char| !c.is_ascii_alphanumeric(), "-")),
            ("dir", json(&dir)),
            ("text", json(request.text)),
            ("title", json(&printable(&title_of(request.text), MAX_TITLE_CHARS))),
            ("file", file.to_string_lossy().into()),
        ]))
    }

    /// In one pass, so that nothing in a value is taken for a placeholder.
    fn fill(&self, template: &str) -> String {
        let value = |found: &Captures| match self.0.get(&found[1]) {
            Some(value) => value.clone(),
            None => found[0].to_owned(),
        };
        PLACEHOLDER.replace_all(template, value).into_owned()
    }

    fn fill_all(&self, templates: &[String]) -> Vec<String> {
        templates.iter().map(|template| self.fill(template)).collect()
    }
}

impl Agent {
    /// Writes a conversation that holds the text. `None` if the agent takes none.
    pub fn seed(&self, request: SeedRequest) -> io::Result<Option<Seeded>> {
        let Some(seed) = &self.conversation.seed else { return Ok(None) };
        let values = Placeholders::new(&request);
        let content = values.fill(&seed.content);
        if seed.path.is_empty() {
            // A sandbox can only read its channel.
            write(&sandbox::channel(request.session_dir).join(SEED_FILE), &content)?;
        } else {
            let folder = self.conversation.folder(&self.as_it_sees(request.home));
            let path = folder.join(values.fill(&seed.path));
            match request.home {
                ToolHome::Private(home) => write_beneath(home, &path, &content)?,
                _ if request.sandboxed => write_beneath(&folder, &path, &content)?,
                _ => write(&path, &content)?,
            }
        }

        if !seed.args.is_empty() {
            let start = ConversationStart::Args(values.fill_all(&seed.args));
            return Ok(Some(Seeded { conversation: ConversationRef::default(), start }));
        }
        let id = values.fill(seed.id.as_deref().unwrap_or("{id}"));
        let conversation = ConversationRef { id, used: true, ..ConversationRef::default() };
        let start = if seed.import.is_empty() {
            ConversationStart::Usual
        } else {
            ConversationStart::Import(values.fill_all(&seed.import))
        };
        Ok(Some(Seeded { conversation, start }))
    }
}

fn write(path: &Path, content: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::write(path, content)
}

/// For a `root` that a sandbox can write: no link leads out of it, and no FIFO is opened.
fn write_beneath(root: &Path, path: &Path, content: &str) -> io::Result<()> {
    let outside = |_| io::Error::other("the seed's path is outside the sandbox's home");
    let path = path.strip_prefix(root).map_err(outside)?;
    fs::create_dir_all(root)?;
    replace_beneath(root, path, content.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seed_in(root: &Path, text: &str) -> io::Result<Option<Seeded>> {
        let definition = "
            [conversation]
            home = '~/.bot'
            seed = { path = 'chats/{id}.jsonl', content = '{text} {unknown}' }";
        toml::from_str::<Agent>(definition).unwrap().seed(SeedRequest {
            text,
            dir: Path::new("/srv/app"),
            home: &ToolHome::Private(root.join("home")),
            session_dir: root,
            sandboxed: true,
        })
    }

    #[test]
    fn a_placeholder_in_the_text_stays_as_it_is() {
        let root = tempfile::tempdir().unwrap();
        let id = seed_in(root.path(), "keep {dir}").unwrap().unwrap().conversation.id;
        let written = fs::read_to_string(root.path().join(format!("home/.bot/chats/{id}.jsonl")));
        assert_eq!(written.unwrap(), r#""keep {dir}" {unknown}"#);
    }

    #[test]
    fn a_link_in_a_sandboxs_home_does_not_lead_the_seed_out() {
        let root = tempfile::tempdir().unwrap();
        let outside = root.path().join("outside");
        fs::create_dir(&outside).unwrap();
        fs::create_dir(root.path().join("home")).unwrap();
        std::os::unix::fs::symlink(&outside, root.path().join("home/.bot")).unwrap();
        assert!(seed_in(root.path(), "text").is_err());
        assert_eq!(outside.read_dir().unwrap().count(), 0);
    }
}
