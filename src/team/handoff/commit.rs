//! Commits a handoff's folder, and nothing else.

use anyhow::Result;

use super::{HANDOFFS, POSITION_FILE, folder};
use crate::repo::Git;

/// `folder` is from the top of the checkout.
pub fn commit(git: &Git, folder: &str, message: &str) -> Result<()> {
    git.run(&["add", "--force", "--sparse", "--", folder])?;
    let only = format!(":(literal){folder}");
    git.run(&["commit", "--quiet", "-m", message, "--only", "--", &only])?;
    Ok(())
}

/// Commits a handoff that is only written, or the record of its pickup. Returns what was done.
pub fn commit_news(git: &Git, wanted: &str) -> Result<String> {
    let folder = folder::find(&git.dir, wanted)?;
    let name = &folder.name;
    let position = folder.path(POSITION_FILE);
    let pickups = folder.pickups();
    let paths: Vec<&str> =
        pickups.iter().map(|(path, _)| path.as_str()).chain([&*position]).collect();
    let committed = git.committed(&paths)?;
    if committed.len() == paths.len() {
        return Ok(format!("{name} is committed already"));
    }
    let verb = if committed.contains(&position) { "Pick up" } else { "Hand off" };
    commit(git, &format!("{HANDOFFS}/{name}"), &format!("{verb} {name}"))?;
    Ok(format!("committed {name}; a push tells your team"))
}
