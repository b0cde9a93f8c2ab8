//! A project's artifacts, followed as agents write them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Call, Caller, Excerpt, Stream};
use crate::base::{clock, files};
use crate::engine::file_watch::Watch;
use crate::engine::launch::Origin;
use crate::engine::worker::{lend_to_worker, on_worker};
use crate::engine::{Engine, Error, Result};
use crate::repo::{Project, artifacts, gsd};

/// Writes come in bursts, and each look runs git.
const SETTLE: Duration = Duration::from_millis(150);

#[derive(Clone, PartialEq)]
pub struct ArtifactList {
    /// Newest first.
    pub artifacts: Vec<Artifact>,
    pub plan: Option<gsd::Plan>,
}

#[derive(Clone, PartialEq)]
pub struct Artifact {
    pub path: String,
    pub modified: i64,
    pub is_committed: bool,
}

impl Caller {
    pub fn watch_artifacts(&self, root: PathBuf) -> Result<Stream<ArtifactList>> {
        self.permit(Call::WatchArtifacts)?;
        let engine = self.engine.clone();
        Ok(self.stream(async move |lists| {
            let mut watch = engine.files.watch();
            let mut sent = None;
            loop {
                let engine = engine.clone();
                let root = root.clone();
                let (returned, list) =
                    lend_to_worker(watch, move |watch| survey(&engine, &root, watch)).await?;
                watch = returned;
                lists.send_if_new(list, &mut sent).await?;
                watch.changed().await;
                tokio::time::sleep(SETTLE).await;
            }
        }))
    }

    pub async fn read_artifact(&self, root: PathBuf, path: String) -> Result<Excerpt> {
        self.permit(Call::ReadArtifact)?;
        on_worker(move || match files::read_beneath(&root, &path) {
            Ok((text, is_truncated)) => Ok(Excerpt { text, is_truncated }),
            Err(cause) => Err(Error::NoSuchFile { path, cause }),
        })
        .await
    }
}

fn survey(engine: &Engine, root: &Path, watch: &mut Watch) -> ArtifactList {
    let project = Project::discover(root);
    let globs = engine.settings.config().artifacts.globs;
    let mut found = artifacts::find(root, &globs);
    let mut watched = found.dirs.clone();
    watched.extend(project.git_dir.clone());
    watched.insert(engine.paths.config.clone());
    if watch.set(watched) {
        // A file may have come between the look and the watch.
        found = artifacts::find(root, &globs);
    }
    let mut committed = HashSet::new();
    if project.git_dir.is_some() && project.checkout == root {
        let paths: Vec<&str> = found.files.iter().map(|(path, _)| path.as_str()).collect();
        let git = engine.projects.git(root, &Origin::of_server(&engine.settings.catalog()).env);
        // It fails in a repository that has no commit yet.
        committed = git.committed(&paths).unwrap_or_default();
    }
    let artifact = |(path, modified): (String, _)| Artifact {
        is_committed: committed.contains(&path),
        modified: clock::millis(modified),
        path,
    };
    ArtifactList {
        artifacts: found.files.into_iter().map(artifact).collect(),
        plan: gsd::read(root),
    }
}
