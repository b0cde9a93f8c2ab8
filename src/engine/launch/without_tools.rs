//! Asks an agent one question, with no tools and in an empty folder. It is no session: nothing
//! lists, captures or announces it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio_util::sync::CancellationToken;

use super::command::Step;
use super::{Inputs, Launcher, Purpose};
use crate::agent::Extras;
use crate::base::Environment;
use crate::base::files::{private_dir, remove_tree};
use crate::base::ids::{AgentName, SessionId};
use crate::config::{Network, SandboxKind};
use crate::engine::processes::{self, Program};
use crate::engine::store;
use crate::engine::store::record::{Record, Spec};
use crate::engine::turns::TurnLog;
use crate::keeper::protocol::Exit;
use crate::platform::{self, Bounds, Finished};
use crate::sandbox::{Mount, Sandbox};

const TIME_LIMIT: Duration = Duration::from_secs(5 * 60);
const MAX_OUTPUT: u64 = 16 << 20;

pub struct Question<'a> {
    pub agent: AgentName,
    pub model: Option<String>,
    /// The folder whose wrapper chooses the agent's account.
    pub like: &'a Path,
    pub sandbox: Option<(SandboxKind, Network)>,
    pub prompt: &'a str,
    pub cancel: &'a CancellationToken,
}

impl Launcher {
    /// Returns the agent's reply.
    pub fn ask_without_tools(&self, inputs: &Inputs, question: Question) -> Result<String> {
        let origin = &inputs.origin;
        let (env, withheld) = origin.env.without_credentials();
        let spec = Spec {
            id: SessionId::random(),
            agent: Some(question.agent.clone()),
            model: question.model.clone(),
            dir: question.like.into(),
            env,
            withheld,
            ..Spec::default()
        };
        let mut record = Record { spec, ..Record::default() };
        let folders = self.paths.questions();
        private_dir(&folders)?;
        let dir = folders.canonicalize()?.join(record.spec.id.as_str());
        record.spec.sandbox = question.sandbox.map(|(kind, network)| Sandbox {
            kind,
            network,
            root: dir.clone(),
            mounts: vec![Mount::same(&dir, false)],
            shared_home: false,
        });
        if let Some(doubt) = self.find_account(&mut record, inputs) {
            bail!(doubt);
        }
        record.spec.dir = dir;
        // So that the next server cleans up, if this one dies meanwhile.
        store::replace(&record.spec.dir.with_extension("json"), store::to_json(&record.spec))?;
        let outcome = self.run_question(&record, inputs, &question);
        self.clean_up_question(&record.spec);
        outcome
    }

    fn run_question(
        &self,
        record: &Record,
        inputs: &Inputs,
        question: &Question,
    ) -> Result<String> {
        let spec = &record.spec;
        private_dir(&spec.dir)?;
        let like = self.place_of(&Spec { dir: question.like.into(), ..Spec::default() });
        let purpose = Purpose::WithoutTools { wrapper: inputs.wrapper(spec, &like) };
        let program = self.prepare(record, inputs, purpose)?.launch.program;
        let pairs = program.env.iter().map(|(name, value)| [&name[..], b"=", value].concat());
        let argv: Vec<_> = program.argv.iter().map(|word| String::from_utf8_lossy(word)).collect();
        let (first, rest) = argv.split_first().context("the command is empty")?;
        let mut command = Environment::from_pairs(pairs.collect()).command(first);
        command.args(rest.iter().map(|word| &**word)).current_dir(&spec.dir);

        let headless = inputs.agent_of(spec)?.and_then(|agent| agent.headless.as_ref());
        let format = headless.context("it has no headless mode")?.format;
        let bounds = Bounds { time: TIME_LIMIT, output: MAX_OUTPUT, cancel: Some(question.cancel) };
        let input = format.input(&[], question.prompt);
        let Finished { status, stdout, stderr } =
            platform::run_bounded(&mut command, input.as_bytes(), bounds)?;

        let mut log = TurnLog::default();
        let output = String::from_utf8_lossy(&stdout);
        let records = if format.is_whole() { vec![&*output] } else { output.lines().collect() };
        log.add_all(records.into_iter().flat_map(|record| format.read(record)).collect());
        let exit = Exit { code: status.code(), signal: None };
        log.finish(exit, &String::from_utf8_lossy(&stderr), "");
        ensure!(log.error().is_none(), "{}", log.error().unwrap_or_default());
        Ok(log.reply().unwrap_or_default().into())
    }

    fn clean_up_question(&self, spec: &Spec) {
        let folders = [self.session_dir(spec), spec.dir.clone()];
        let remove_all = || {
            self.remove_workspace(spec)?;
            anyhow::Ok(folders.iter().try_for_each(|folder| remove_tree(folder))?)
        };
        match remove_all() {
            Ok(()) => store::remove(&spec.dir.with_extension("json")),
            Err(error) => tracing::warn!("cannot remove {}: {error:#}", spec.dir.display()),
        }
        self.ssh_agents.remove_session(&spec.id);
    }

    /// Those that an earlier server did not see to their end.
    pub fn clean_up_questions(&self) {
        for file in std::fs::read_dir(self.paths.questions()).into_iter().flatten().flatten() {
            let Ok(spec) = store::read::<Spec>(&file.path()) else { continue };
            let orphan = Program { spec: spec.clone(), leader: None };
            match processes::end_orphans(vec![orphan], &self.settings.catalog()) {
                Ok(()) => self.clean_up_question(&spec),
                Err(error) => tracing::warn!("an agent may still be distilling: {error}"),
            }
        }
    }
}

impl Step<'_> {
    pub(super) fn take_tools_away(&self, env: &mut Environment) -> Result<Extras> {
        let spec = &self.record.spec;
        // A wrapper such as direnv finds nothing to go by in the empty folder.
        if let (Some(account), None) = (&spec.wrapped, &spec.sandbox) {
            env.extend(account);
        }
        let home = spec.users_tool_home();
        let sandboxed = spec.sandbox.is_some();
        self.agent.take_tools_away(self.surroundings(&home), env, self.session_dir, sandboxed)
    }
}
