//! The step of a launch that gives it the team's text and tools. It fails no launch but a run's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::command::Step;
use super::{Inputs, Launcher, Purpose};
use crate::agent::headless::acp;
use crate::agent::{self, Agent, ConversationStart, Extras, TeamRequest};
use crate::base::files::read_beneath;
use crate::base::text::counted;
use crate::base::{Environment, clock};
use crate::engine::store::record::Spec;
use crate::engine::teams::{self, Standing, Team, View};
use crate::team::context::{END, HEADING, LaunchText};
use crate::team::files::{self, Role};
use crate::team::tickets::Tickets;
use crate::team::{Snapshot, commit, rules};
use crate::{platform, sandbox};

const UPDATE: &str = "The team files have changed since this conversation began.";

#[derive(Default)]
pub struct TeamLaunch {
    pub extras: Extras,
    /// The version of the rules. Empty if there are none.
    pub rules: String,
    /// What has to go in as a prompt, since the conversation takes no new text from a launch.
    pub update: Option<String>,
    /// In the place of `extras`, for a turn of an ACP agent.
    pub for_acp: Option<acp::Team>,
    pub warnings: Vec<String>,
}

/// What the text for a launch depends on.
pub struct Audience<'a> {
    pub reader: rules::Reader<'a>,
    pub persona: Option<&'a str>,
    /// A ticket's id, and all the tickets.
    pub ticket: Option<(&'a str, &'a Tickets)>,
    pub has_context: bool,
    /// The blocks in the checkout count as refreshed, though they are not yet.
    pub is_preview: bool,
}

impl Team {
    /// Also returns warnings.
    pub fn launch_text(&self, view: &View, audience: &Audience) -> (LaunchText, Vec<String>) {
        let View { files, knowledge } = view;
        let mut text = LaunchText::default();
        let mut warnings = files.warnings();
        match audience.persona.map(|name| files.persona(name)) {
            Some(Ok(persona)) => text.add_persona(persona),
            Some(Err(error)) => warnings.push(format!("it runs without its persona: {error}")),
            None => {}
        }
        if let Some((id, tickets)) = audience.ticket {
            match tickets.get(id) {
                Some(ticket) if !ticket.is_unconfirmed => {
                    text.add_ticket(id, tickets.briefing(ticket))
                }
                Some(_) => warnings.push(format!(
                    "it runs without the text of its ticket, which a sandbox could have written; \
                     `agents ticket approve {id}` confirms that"
                )),
                None => warnings.push(format!("it runs without its ticket, as there is no {id}")),
            }
        }
        if !files.rules.is_empty() {
            let Audience { reader, is_preview, .. } = audience;
            let as_if_refreshed = *is_preview && self.refreshes(reader.checkout, files);
            let copy = rules::copy_for(reader, &files.rules, as_if_refreshed);
            text.add_rules(&files.rules, copy);
        }
        if audience.has_context {
            text.add_context(&files.context);
            text.add_index(knowledge, &self.root, clock::now());
        }
        warnings.extend(self.exposure_warnings(files));
        (text, warnings)
    }

    /// Rules that are edited and not committed may have been compiled, and that must not be undone.
    fn refreshes(&self, checkout: &Path, in_force: &Snapshot) -> bool {
        checkout == self.root && !self.has_uncommitted(files::RULES, &in_force.rules)
    }

    fn has_uncommitted(&self, path: &str, in_force: &str) -> bool {
        let differs = |path: String| {
            let (text, _) = read_beneath(&self.root, path).unwrap_or_default();
            files::prose(&files::visible(&text)) != in_force
        };
        self.is_exposed() && files::find(&self.root, path).is_some_and(differs)
    }

    pub fn doubt_warning(&self, in_force: &Snapshot) -> Option<String> {
        let doubted = Some(self.count_doubted(in_force)).filter(|count| *count > 0)?;
        Some(format!(
            "left out {} that a sandbox could have committed; look with `agents knowledge ls`, and \
             confirm with `agents team trust`",
            counted(doubted, "acceptance")
        ))
    }

    /// For the first sandbox that can write the checkout. It still gets what is not committed.
    fn first_sandbox_warning(&self, spec: &Spec, files: &Snapshot) -> Option<String> {
        let sandbox = spec.sandbox.as_ref().filter(|_| !self.is_exposed())?;
        let is_all_committed =
            || commit::uncommitted(&self.git, files).is_ok_and(|it| it.paths.is_empty());
        (teams::can_write(&sandbox.mounts, &self.root) && !is_all_committed())
            .then(|| format!("from now on {AS_COMMITTED}; run `agents team commit`"))
    }

    fn exposure_warnings(&self, in_force: &Snapshot) -> Vec<String> {
        let mut warnings = Vec::new();
        let texts = [(files::RULES, &in_force.rules), (files::CONTEXT, &in_force.context)];
        if in_force.settings.is_none()
            || texts.iter().any(|(path, text)| self.has_uncommitted(path, text))
        {
            warnings.push(format!("{AS_COMMITTED}; `agents team commit` commits them"));
        }
        warnings.extend(self.doubt_warning(in_force));
        warnings
    }
}

pub const AS_COMMITTED: &str =
    "a sandbox can write this checkout, so agents get the team files only as they are committed";

impl Launcher {
    /// The main checkout of a session's project, as far as no sandbox can have chosen it.
    pub fn team_root(&self, spec: &Spec) -> PathBuf {
        self.place_of(spec).known_root(spec).into()
    }

    /// For a persona that the user has asked for by name.
    pub fn check_persona(&self, spec: &Spec, inputs: &Inputs) -> Result<()> {
        let Some(name) = &spec.persona else { return Ok(()) };
        match (&spec.agent, inputs.agent_of(spec)?) {
            (_, Some(Agent { team: Some(_), .. })) => {}
            (Some(agent), _) => bail!("{agent} takes no persona: its file has no `[team]`"),
            (None, _) => bail!("a plain command takes no persona; choose an agent"),
        }
        let root = self.team_root(spec);
        let env = &inputs.origin.env;
        let team = match &spec.run {
            Some(run) => self.teams.open_for_run(&root, run.base(), env)?,
            None => self.teams.open_trusted(&root, env)?,
        };
        team.require_persona(&*team.in_force()?, name)
    }

    /// `env` is what the agent will have.
    pub(super) fn team_launch(
        &self,
        step: &Step,
        purpose: Purpose,
        env: &Environment,
    ) -> Result<TeamLaunch> {
        let mut launch = TeamLaunch::default();
        let spec = &step.record.spec;
        if spec.agent.is_none() || step.agent.shell {
            return Ok(launch);
        }
        let root = step.place.known_root(spec);
        if let Some(run) = &spec.run {
            let team = self.teams.open_for_run(root, run.base(), &step.inputs.origin.env)?;
            self.add_team(&mut launch, &team, step, purpose, env)?;
            return Ok(launch);
        }
        match self.teams.standing(root) {
            Standing::Off if spec.persona.is_none() => {}
            Standing::Off => launch.warnings.push(format!(
                "it runs without its persona, since {} has no team files",
                root.display()
            )),
            Standing::Untrusted => launch.warnings.push(teams::untrusted(root)),
            Standing::On => {
                let team = self.teams.at(root, &step.inputs.origin.env);
                if let Err(error) = self.add_team(&mut launch, &team, step, purpose, env) {
                    launch.warnings.push(format!("it runs without the team files: {error:#}"));
                }
            }
        }
        Ok(launch)
    }

    /// For a run with a base, those of the base, unless its ticket is newer than that.
    fn tickets_for(&self, team: &Team, step: &Step, id: &str) -> Result<Arc<Tickets>> {
        if step.record.spec.run.as_ref().is_some_and(|run| run.base().is_some()) {
            let of_base = self.teams.tickets_of_copy(&step.place.checkout)?;
            if of_base.get(id).is_some() {
                return Ok(of_base);
            }
            if let Some(problem) = of_base.problem_of(id) {
                anyhow::bail!("the base's ticket cannot be read: {problem}");
            }
        }
        team.tickets()
    }

    fn add_team(
        &self,
        launch: &mut TeamLaunch,
        team: &Team,
        step: &Step,
        purpose: Purpose,
        env: &Environment,
    ) -> Result<()> {
        let Step { record, agent, place, session_dir, .. } = *step;
        let spec = &record.spec;
        let view = team.for_agents()?;
        if spec.run.is_none() && team.refreshes(&place.checkout, &view.files) {
            let _writing = team.lock();
            let scan = || {
                let mut scanner = team.scanner()?;
                scanner.find(&view.files.rules, files::RULES);
                scanner.verdict().map(drop)
            };
            launch.warnings.extend(rules::refresh(&team.root, &view.files, scan));
        }
        launch.warnings.extend(team.first_sandbox_warning(spec, &view.files));
        if !view.files.rules.is_empty() {
            launch.rules = rules::version(&view.files.rules);
        }
        let Some(agents_spec) = &agent.team else { return Ok(()) };
        let users_home = spec.env.home();
        let ticket = spec.ticket.as_deref();
        let tickets = ticket.map(|id| self.tickets_for(team, step, id)).transpose()?;
        let audience = Audience {
            reader: rules::Reader {
                reads: &agents_spec.rules,
                checkout: &place.checkout,
                dir: &spec.dir,
                home: spec.sandbox.is_none().then_some(&users_home),
            },
            persona: spec.persona.as_deref(),
            ticket: ticket.zip(tickets.as_deref()),
            has_context: !spec.no_context,
            is_preview: false,
        };
        let (mut text, warnings) = team.launch_text(&view, &audience);
        launch.warnings.extend(warnings);

        self.teams.sockets.open(&spec.id, &team.root)?;
        let tools_command = tools_command(session_dir, spec.sandbox.is_some())?;
        if agent.speaks_acp() && matches!(purpose, Purpose::Turn { .. }) {
            launch.for_acp = Some(step.acp_team(&text.render(), tools_command)?);
            return Ok(());
        }
        let continued = step.continued_conversation(purpose);
        launch.extras = agent.attach_team(TeamRequest {
            text: &text.render(),
            tools_command: &tools_command,
            args: &spec.args,
            env,
            around: step.surroundings(&spec.users_tool_home()),
            session_dir,
            sandboxed: spec.sandbox.is_some(),
            resumes: continued.is_some(),
        })?;
        let home = spec.tool_home(session_dir);
        if let Some(given) = continued.and_then(|id| agent.fixed_texts(&id, &home, HEADING)) {
            text.leave_out_given(&given);
            let news = Some(text.render()).filter(|news| !news.is_empty());
            launch.update = news.map(|news| format!("{UPDATE}\n\n{news}{END}"));
        }
        Ok(())
    }
}

impl Team {
    pub fn require_persona(&self, in_force: &Snapshot, name: &str) -> Result<()> {
        let is_missing = in_force.persona(name).is_err()
            && in_force.problem_of(Role::Persona, &name.to_lowercase()).is_none();
        if is_missing && self.is_exposed() && self.on_disk()?.persona(name).is_ok() {
            bail!("that persona is not committed, and {AS_COMMITTED}; run `agents team commit`");
        }
        let persona = in_force.persona(name)?;
        ensure!(!persona.is_removed, "the persona `{}` was removed", persona.name);
        Ok(())
    }
}

impl Step<'_> {
    /// The id of the conversation that the launch goes on with, or with a copy of.
    fn continued_conversation(&self, purpose: Purpose) -> Option<String> {
        if let Purpose::Interface { start: ConversationStart::Fork(id), .. } = purpose {
            return Some(id.clone());
        }
        let mut conversation = self.record.status.conversation.clone();
        self.agent.confirm(&mut conversation, &self.record.spec.tool_home(self.session_dir));
        self.agent.can_resume(&conversation).then_some(conversation.id)
    }
}

/// Starts our MCP server for the session's own socket, where the session's agent runs.
fn tools_command(session_dir: &Path, sandboxed: bool) -> Result<Vec<String>> {
    let text = |path: PathBuf| path.to_string_lossy().into_owned();
    let channel = agent::channel_inside(session_dir, sandboxed);
    let mut command = if sandboxed {
        vec!["/bin/sh".into(), text(channel.join(sandbox::OWN_PROGRAM))]
    } else {
        vec![text(platform::installed_path().context("cannot find this program")?)]
    };
    command.extend(["team-tools".into(), text(channel.join(sandbox::TEAM_SOCKET))]);
    Ok(command)
}

/// The first prompt of a conversation that has an `update` to hear.
pub fn with_update(update: &str, prompt: Option<&str>) -> String {
    match prompt {
        Some(prompt) => format!("{update}\nNow:\n{prompt}"),
        None => format!("{update}\nKeep this in mind. Do nothing now, and answer only: Noted."),
    }
}
