//! The bots' tokens. They are read when the gateway is turned on, and are then only in the memory
//! of the keeper. After a reboot they are read again.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;

use crate::base::Environment;
use crate::base::files::{expand_home, read_beneath};
use crate::config::chat::{Channel, CommandLine, ServiceKind};
use crate::engine::keeper_link::KeeperLink;
use crate::platform::{Bounds, run_bounded};

const KEY: &str = "chat/tokens";
const COMMAND_BOUNDS: Bounds =
    Bounds { time: Duration::from_secs(60), output: 64 << 10, cancel: None };
/// A shorter one would be found in any text.
const MIN_TOKEN_CHARS: usize = 8;

/// For each channel its tokens, or why it has none.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Reading(BTreeMap<String, Result<Vec<String>, String>>);

#[derive(Clone)]
pub struct Tokens {
    keeper: KeeperLink,
    /// Taken by workers only.
    changing: Arc<Mutex<()>>,
}

impl Reading {
    /// One channel's failure is its own. Blocks.
    pub fn of(channels: &[Channel], env: &Environment) -> Reading {
        let mut all = Reading::default();
        for channel in channels {
            all.add(channel, read(channel, env));
        }
        all
    }

    fn add(&mut self, channel: &Channel, tokens: Result<Vec<String>>) {
        let checked = tokens.and_then(|tokens| {
            let is_taken = tokens.iter().any(|token| self.all().any(|other| other == token));
            ensure!(!is_taken, "another [[chat]] has its token, and they would share its messages");
            Ok(tokens)
        });
        self.0.insert(channel.name(), checked.map_err(|error| format!("{error:#}")));
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.0.values().flatten().flatten()
    }
}

impl Tokens {
    pub fn new(keeper: KeeperLink) -> Tokens {
        Tokens { keeper, changing: Arc::default() }
    }

    pub fn held(&self) -> Reading {
        serde_json::from_str(&self.keeper.note(KEY).unwrap_or_default()).unwrap_or_default()
    }

    pub fn hold(&self, reading: &Reading) {
        self.keeper.hold_note(KEY, serde_json::to_string(reading).unwrap_or_default());
    }

    pub fn forget(&self) {
        self.keeper.release(KEY);
    }

    /// Reads them only if none are held. Blocks.
    pub fn of(&self, channel: &Channel, env: &Environment) -> Result<Vec<String>> {
        if let Some(held) = self.held().0.remove(&channel.name()) {
            return held.map_err(anyhow::Error::msg);
        }
        let tokens = read(channel, env);
        let _turn = self.changing.lock();
        let mut held = self.held();
        held.0.remove(&channel.name());
        held.add(channel, tokens);
        self.hold(&held);
        held.0[&channel.name()].clone().map_err(anyhow::Error::msg)
    }
}

/// No error quotes a setting or an output, since either could be the token.
fn read(channel: &Channel, env: &Environment) -> Result<Vec<String>> {
    let text = match (&channel.token_file, &channel.token_command) {
        (Some(file), _) => read_file(file, channel, &env.home())?,
        (None, Some(command)) => run(command, env)?,
        (None, None) => return Ok(Vec::new()),
    };
    let mut words = text.trim_start_matches('\u{feff}').split_whitespace();
    let tokens: Vec<&str> = match channel.kind {
        ServiceKind::Slack => {
            let with = |start: &str| words.clone().find(|word| word.starts_with(start));
            let needs = "Slack needs two tokens, each on a line: xoxb-… and xapp-…";
            vec![with("xoxb-").context(needs)?, with("xapp-").context(needs)?]
        }
        // A password manager may print more lines.
        _ => vec![words.next().context("its token is empty")?],
    };
    let is_token =
        |word: &&str| word.len() >= MIN_TOKEN_CHARS && word.chars().all(|c| c.is_ascii_graphic());
    ensure!(tokens.iter().all(is_token), "its token must come first, and be saved as plain text");
    Ok(tokens.into_iter().map(String::from).collect())
}

fn read_file(file: &str, channel: &Channel, home: &Path) -> Result<String> {
    let real = |path: &str| home.join(expand_home(path, home)).canonicalize();
    let file = real(file).context("cannot read its token_file")?;
    if channel.dir.as_deref().is_some_and(|dir| real(dir).is_ok_and(|dir| file.starts_with(dir))) {
        bail!("its token_file is in its `dir`, where its agents could read it");
    }
    let name = file.strip_prefix("/")?;
    Ok(read_beneath("/".as_ref(), name).context("cannot read its token_file")?.0)
}

fn run(line: &CommandLine, env: &Environment) -> Result<String> {
    let words = line.words();
    let (program, args) = words.split_first().context("its token_command is empty")?;
    let mut command = env.command(&expand_home(program, &env.home()).to_string_lossy());
    let finished = run_bounded(command.args(args).current_dir(env.home()), &[], COMMAND_BOUNDS);
    let finished = finished.context("cannot run its token_command")?;
    ensure!(finished.status.success(), "its token_command failed with {}", finished.status);
    Ok(String::from_utf8_lossy(&finished.stdout).into())
}
