//! Who wrote the lines of a file. It only reads a checkout, so it needs no trust in the team files.

use anyhow::{Context, ensure};

use super::{Call, Caller, TeamRef};
use crate::engine::Result;
use crate::repo::{Project, names};
use crate::team::trace;
pub use crate::team::trace::Blamed;

impl Caller {
    /// `path` is as the user typed it, and may lead into any checkout.
    pub async fn blame(&self, wanted: TeamRef, path: String, line: Option<u32>) -> Result<Blamed> {
        self.read_team(Call::Blame, wanted, move |engine, place| {
            let file = place.dir.join(&path).canonicalize();
            let file = file.with_context(|| format!("cannot read {path}"))?;
            ensure!(!file.is_dir(), "{path} is a folder; name one file");
            let project = Project::discover(file.parent().unwrap_or(&file));
            ensure!(
                project.git_dir.is_some(),
                "{path} is in no git repository, so it has no traces"
            );
            let git = engine.projects.git(&project.checkout, &place.env);
            let name = names::of_path(file.strip_prefix(&project.checkout)?);
            trace::blame(&git, &name, line.map(|line| line as usize))
        })
        .await
    }
}
