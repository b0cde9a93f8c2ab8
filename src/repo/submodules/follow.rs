//! Moves submodules to their pointers.

use anyhow::{Result, ensure};

use super::open;
use crate::repo::Git;
use crate::repo::raw::{self, Difference};

/// After a checkout has gone from one commit to another, moves its submodules along, as
/// `git submodule update` would. Returns a line on each that could not follow.
pub fn follow(git: &Git, from: &str, to: &str) -> Vec<String> {
    let mut notes = Vec::new();
    if let Err(error) = follow_each(git, from, to, "", &mut notes) {
        notes.push(format!("run `git submodule update` ({error:#})"));
    }
    notes
}

fn follow_each(git: &Git, from: &str, to: &str, top: &str, notes: &mut Vec<String>) -> Result<()> {
    for Difference { path, old, new } in raw::between(git, from, to)? {
        let name = format!("{top}{path}");
        let Some(pointer) = new.pointer() else {
            if old.pointer().is_some() && open(git, &path).is_some() {
                notes.push(format!("{name} is no submodule any more, and git leaves its folder"));
            }
            continue;
        };
        match (open(git, &path), old.pointer()) {
            (Some(submodule), Some(old)) => match move_to(&submodule, old, pointer) {
                Ok(()) => follow_each(&submodule, old, pointer, &format!("{name}/"), notes)?,
                Err(error) => {
                    notes.push(format!("the submodule {name} stays where it was ({error:#})"));
                }
            },
            (None, None) => {
                notes.push(format!(
                    "the submodule {name} is new; run `git submodule update --init`"
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

fn move_to(submodule: &Git, old: &str, new: &str) -> Result<()> {
    let head = submodule.head()?;
    if head == new {
        return Ok(());
    }
    ensure!(head == old, "you have it at another commit");
    check_out(submodule, new)
}

/// Changes that are not committed come along, or it fails.
pub fn check_out(submodule: &Git, new: &str) -> Result<()> {
    if submodule.commit(new)?.is_none() {
        submodule.run(&["fetch", "--quiet", "--no-recurse-submodules"])?;
    }
    submodule.run(&["checkout", "--quiet", "--detach", "--no-overwrite-ignore", new, "--"])?;
    Ok(())
}
