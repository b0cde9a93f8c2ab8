//! Ends all that belongs to sessions: their programs, whatever those have started, and their
//! containers. Everything here blocks.

use super::store::record::Spec;
use super::{Error, Result};
use crate::agent::Catalog;
use crate::base::text::printable;
use crate::platform::{self, Signal, Tree};
use crate::{keeper, sandbox};

const MAX_NAME_CHARS: usize = 16;

pub struct Program {
    pub spec: Spec,
    /// The process that we started, if it is known.
    pub leader: Option<u32>,
}

impl Program {
    /// The name of a process that the agent has left running since `ready_at`, when its start-up
    /// ended. Agents give each command a process group, while their own helpers stay in theirs.
    pub fn background_task(&self, catalog: &Catalog, ready_at: u64) -> Option<String> {
        let name = platform::newest_detached(&self.tree(catalog), ready_at)?;
        Some(printable(&name, MAX_NAME_CHARS))
    }

    fn tree(&self, catalog: &Catalog) -> Tree {
        let agent = self.spec.agent.as_ref().and_then(|name| catalog.get(name.as_str()));
        // An interactive shell ignores SIGTERM.
        let is_shell = agent.is_some_and(|agent| agent.shell);
        Tree {
            leader: self.leader,
            mark: format!("{}={}", crate::SESSION_VARIABLE, self.spec.id),
            first_signal: if is_shell { Signal::HUP } else { Signal::TERM },
        }
    }
}

/// Ends them all together, so that the time does not grow with their number. One failure does not
/// keep the others running.
pub fn end(programs: &[Program], catalog: &Catalog) -> Result<()> {
    let trees: Vec<Tree> = programs.iter().map(|program| program.tree(catalog)).collect();
    let mut outcome = if platform::end_trees(&trees) { Ok(()) } else { Err(still_running()) };
    for Program { spec, .. } in programs {
        if let Some(sandbox) = &spec.sandbox
            && let Err(error) = sandbox::release(sandbox, spec.id.as_str(), false, &spec.env)
        {
            outcome = Err(error.into());
        }
    }
    outcome
}

pub fn still_running() -> Error {
    let message = "the program did not end even after SIGKILL; it may be stuck on a disk or mount";
    Error::Internal(message.into())
}

/// Ends what still runs of programs whose keeper has died.
pub fn end_orphans(programs: Vec<Program>, catalog: &Catalog) -> Result<()> {
    if programs.is_empty() {
        return Ok(());
    }
    let trees: Vec<Tree> = programs.iter().map(|program| program.tree(catalog)).collect();
    // A copy of a state folder has the same ids, and must leave the original's programs alone.
    let parents = platform::parent_names(&trees);
    let is_orphan = |parents: &Vec<String>| {
        !parents.is_empty()
            && !parents.iter().any(|name| name.as_bytes() == keeper::PROCESS_NAME.to_bytes())
    };
    let with_parents = programs.into_iter().zip(parents);
    let orphans: Vec<Program> = with_parents
        .filter(|(_, parents)| is_orphan(parents))
        .map(|(program, _)| program)
        .collect();
    end(&orphans, catalog)
}
