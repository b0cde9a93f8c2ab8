//! Serves a project's memory files, and follows them as agents write.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tonic::Status;

use super::file_watch::Watch;
use super::{Server, blocking};
use crate::api;
use crate::base::clock;
use crate::base::files;
use crate::repo::{Project, artifacts, gsd};

/// Writes come in bursts, and each look runs git.
const SETTLE: Duration = Duration::from_millis(150);

pub fn watch(
    server: Arc<Server>,
    root: PathBuf,
) -> mpsc::Receiver<Result<api::ArtifactList, Status>> {
    let (lists, receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        let follow = async {
            let (mut watch, mut sent) = (server.files.watch(), None);
            loop {
                let (server, root) = (server.clone(), root.clone());
                let list;
                (list, watch) =
                    blocking(move || Ok((survey(&server, &root, &mut watch), watch))).await?;
                if sent.as_ref() != Some(&list) {
                    _ = lists.send(Ok(sent.insert(list).clone())).await;
                }
                tokio::select! {
                    () = watch.changed() => tokio::time::sleep(SETTLE).await,
                    () = lists.closed() => return Ok(()),
                }
            }
        };
        server.bounded(None, follow).await
    });
    receiver
}

fn survey(server: &Server, root: &Path, watch: &mut Watch) -> api::ArtifactList {
    let (project, globs) = (Project::discover(root), server.config().artifacts.globs);
    let mut found = artifacts::find(root, &globs);
    let also = project.git_dir.iter().chain([&server.paths.config]).cloned();
    if watch.set(found.dirs.iter().cloned().chain(also).collect()) {
        // A file may have come between the look and the watch.
        found = artifacts::find(root, &globs);
    }
    let paths: Vec<&str> = found.files.iter().map(|(path, _)| path.as_str()).collect();
    let committed = if project.checkout == root {
        server.git(root, &server.origin(None).env).committed(&paths).unwrap_or_default()
    } else {
        Default::default()
    };
    let artifact = |(path, modified): &(String, _)| api::Artifact {
        path: path.clone(),
        modified: clock::millis(*modified),
        uncommitted: !committed.contains(path),
    };
    api::ArtifactList {
        artifacts: found.files.iter().map(artifact).collect(),
        plan: gsd::read(root).map(|plan| api::Plan {
            phase: plan.phase,
            percent: plan.percent,
            next_action: plan.next_action,
        }),
    }
}

pub fn read(request: &api::ArtifactRef) -> Result<api::ArtifactText, Status> {
    let (text, truncated) = files::read_beneath(request.root.as_ref(), &request.path)
        .map_err(|error| Status::not_found(format!("cannot read {}: {error}", request.path)))?;
    Ok(api::ArtifactText { text, truncated })
}
