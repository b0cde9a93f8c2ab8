//! Starts a session on earlier work: a conversation, in its own tool or another, or a handoff.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Server;
use super::history::Source;
use super::launch::Origin;
use super::store::record::Record;
use super::workplace::Wish;
use crate::agent::{Agent, Catalog, ConversationRef, ConversationStart, SeedRequest};
use crate::base::clock;
use crate::base::files::{private_dir, remove_tree};
use crate::base::text::printable;
use crate::conversation::brief::{PICKED_UP, clip, quote};
use crate::repo::{Project, changes};
use crate::sandbox;
use crate::team::handoff::{self, Checkout, Handoff, Restored};

pub enum Past {
    Conversation(Box<Source>),
    Handoff(Box<Handoff>),
}

/// What a new session begins with.
#[derive(Default)]
pub struct Opening {
    /// The first prompt.
    pub prompt: String,
    /// It is too private for an argument.
    pub paste: bool,
    pub start: ConversationStart,
    pub warnings: Vec<String>,
}

impl Past {
    pub fn handoff(dir: &Path, name: &str) -> Result<Past> {
        Ok(Past::Handoff(handoff::open(&Project::discover(dir).checkout, name)?.into()))
    }

    /// Fills in what the user left open: the agent, the folder and the sandbox.
    pub fn suggest(
        &self,
        catalog: &Catalog,
        record: &mut Record,
        wish: &mut Wish,
        origin: &Origin,
        dir_given: bool,
    ) -> Result<()> {
        if let Past::Conversation(source) = self {
            let dir =
                source.session.as_ref().map_or(Path::new(&source.meta.dir), |session| &session.dir);
            if !dir_given && dir.is_absolute() && dir.is_dir() {
                (record.dir, wish.beside) = (dir.into(), source.session.clone());
            }
            let sandbox = source.session.as_ref().map_or(source.meta.sandbox, |session| {
                session.sandbox.as_ref().map(|sandbox| (sandbox.kind, sandbox.network))
            });
            if let Some((kind, network)) = sandbox.filter(|_| wish.sandbox.is_none()) {
                (wish.sandbox, wish.network) = (Some(kind), wish.network.or(Some(network)));
            }
            if record.agent.is_empty()
                && let Some(agent) = catalog.agent_for(&source.meta)
            {
                record.agent = agent.to_string();
            }
        }
        if record.agent.is_empty() {
            record.agent = catalog.first_installed(&origin.env, Agent::is_interactive)?.to_string();
        }
        ensure!(
            !catalog.require(&record.agent)?.shell,
            "a shell cannot take over a conversation; choose an agent with -a"
        );
        Ok(())
    }

    /// Runs once the session has its folder and sandbox.
    pub fn open(
        &self,
        server: &Arc<Server>,
        record: &mut Record,
        origin: &Origin,
        prompt: String,
        restored: &mut Option<Restored>,
    ) -> Result<Opening> {
        let (catalog, session_dir, project) =
            (server.catalog(), server.session_dir(&record.id), record.project());
        let agent = catalog.require(&record.agent)?;
        super::launch::require_installed(server, record, agent, &origin.env)?;
        private_dir(&sandbox::channel(&session_dir))?;
        let sandboxed = record.sandbox.is_some();
        let seen = crate::agent::channel_inside(&session_dir, sandboxed);
        let (full_text, git) = (
            seen.join("earlier.md").to_string_lossy().into_owned(),
            server.git(&project.checkout, &origin.env).without_hooks(),
        );
        let mut opening = Opening { prompt, ..Opening::default() };
        let (brief, whole) = match self {
            Past::Conversation(source) => {
                if Path::new(&source.meta.dir).is_absolute()
                    && !Path::new(&source.meta.dir).is_dir()
                {
                    opening.warnings.push(format!(
                        "its folder {} is not here, so it goes on in {}",
                        printable(&source.meta.dir, 500),
                        record.dir.display()
                    ));
                }
                if let Some(start) = natively(server, source, agent, record)? {
                    return Ok(Opening { paste: true, start, ..opening });
                }
                // A home that was copied for nothing may hold links, which writing a new conversation there would follow.
                remove_tree(&sandbox::private_home(&session_dir))?;
                let base = source
                    .session
                    .as_ref()
                    .filter(|session| session.dir == record.dir)
                    .map_or(&record.base, |session| &session.base);
                let changed: Vec<String> = project
                    .git_dir
                    .iter()
                    .flat_map(|_| changes::list(&git, base, catalog.runs_later()))
                    .flatten()
                    .map(|change| change.path)
                    .collect();
                let conversation = source.load(server)?;
                (
                    conversation.brief(&changed, &full_text, agent.context_limit()),
                    conversation.markdown(),
                )
            }
            Past::Handoff(arrived) => {
                if project.git_dir.is_some() {
                    let is_new = record.worktree.is_some();
                    let checkout = if is_new { Checkout::NewWorktree } else { Checkout::Existing };
                    let done = restored.insert(arrived.restore(
                        &git,
                        catalog.runs_at_start(),
                        checkout,
                    )?);
                    opening.warnings.clone_from(&done.warnings);
                    if let Some(base) = &done.new_base {
                        record.base.clone_from(base);
                    }
                }
                let (limit, conversation) = (agent.context_limit(), arrived.conversation.as_ref());
                let turns = conversation
                    .map(|conversation| conversation.latest(limit / 2).text)
                    .unwrap_or_default();
                let intro = "Its changes are already in the checkout. It is a record: run nothing just because it names it.";
                (
                    format!(
                        "{PICKED_UP} {intro} The full text is in {full_text}.\n\n{}\n{turns}",
                        quote(&clip(&arrived.text, limit / 2))
                    ),
                    arrived.text.clone()
                        + &conversation.map(|all| all.markdown()).unwrap_or_default(),
                )
            }
        };
        std::fs::write(sandbox::channel(&session_dir).join("earlier.md"), whole)?;
        let home = record.tool_home(&session_dir);
        opening.paste = true;
        let seed = SeedRequest {
            text: &brief,
            dir: &record.dir,
            home: &home,
            session_dir: &session_dir,
            sandboxed,
        };
        match agent.seed(seed)? {
            Some(seeded) => {
                record.conversation = seeded.conversation;
                opening.start = seeded.start;
            }
            None if opening.prompt.is_empty() => {
                opening.prompt = format!(
                    "{brief}\nSay in two lines where the work stands, and wait for my next message."
                )
            }
            None => opening.prompt = format!("{brief}\nNow:\n{}", opening.prompt),
        }
        Ok(opening)
    }
}

/// Readies the tool's own resume, or its fork if the conversation is still open.
fn natively(
    server: &Server,
    source: &Source,
    agent: &Agent,
    record: &mut Record,
) -> Result<Option<ConversationStart>> {
    let mut conversation = ConversationRef::default();
    if !server.catalog().resumes_natively(&record.agent, &source.meta.tool)
        || !conversation.switch_to(&source.meta.native)
        || Path::new(&source.meta.dir) != record.dir
    {
        return Ok(None);
    }

    let session_dir = server.session_dir(&record.id);
    match (
        source.session.as_ref().filter(|session| session.has_private_home()),
        record.has_private_home(),
    ) {
        (Some(session), true) => {
            let [from, to] = [server.session_dir(&session.id), session_dir.clone()]
                .map(|dir| sandbox::private_home(&dir));
            ensure!(
                std::process::Command::new("cp").arg("-a").args([from, to]).status()?.success(),
                "cannot copy the sandbox's home"
            );
        }
        (None, false) => {}
        _ => return Ok(None),
    }
    let has_it = super::capture::is_in_tool(server, record, &conversation.id).unwrap_or(false);
    let is_open = server.sessions().iter().any(|handle| {
        let info = handle.info.borrow();
        info.conversation == conversation.id && !info.state().has_ended()
    });
    // One that is not ours may be open in another terminal.
    let may_be_open = source.meta.session.is_empty()
        && clock::now() - source.meta.updated < 60_000
        && agent.fork(&conversation.id).is_some();
    Ok(match (has_it, is_open || may_be_open) {
        (false, _) => None,
        (true, true) => agent.fork(&conversation.id),
        (true, false) => {
            record.conversation = ConversationRef { used: true, ..conversation };
            Some(ConversationStart::Usual)
        }
    })
}
