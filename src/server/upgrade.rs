//! Replacing the server with another program, and going back if that fails.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::base::tasks;
use crate::base::text::printable;
use crate::config::Paths;
use crate::engine::{self, Call, Caller, Engine, KeeperLink, Leaving, on_worker};
use crate::keeper::protocol::Request;
use crate::keeper::{MAX_EARLY_DEATHS, PROBATION};
use crate::platform::{self, Bounds, identity_of};

/// The keeper's note of which program the last server asked to be replaced by. It stays until that
/// has proved itself.
const WANTED: &str = "upgrade";
/// Its note of how often that program has started.
const STARTS: &str = "upgrade-starts";
/// From this version on, the keeper itself takes back an upgrade that keeps dying.
const KEEPER_WITH_FALLBACK: u32 = 2;
const CHECK_PASSED: &str = "agents can serve this state";
const CHECK_BOUNDS: Bounds =
    Bounds { time: Duration::from_secs(10), output: 1 << 20, cancel: None };
const MAX_QUOTED_ERROR: usize = 500;

/// Says whether this program could take over, changing nothing.
pub fn check(paths: &Paths) -> Result<()> {
    engine::check_stored_version(paths)?;
    println!("{CHECK_PASSED}");
    Ok(())
}

/// `program` is `None` for whatever is now installed where the server came from.
pub async fn begin(
    caller: &Caller,
    engine: &Arc<Engine>,
    keeper: &KeeperLink,
    program: Option<PathBuf>,
) -> engine::Result<()> {
    let permit = caller.permit(Call::UpgradeServer)?;
    let tried = on_worker(move || {
        let program = program.map_or_else(platform::installed_path, Ok).context("no program")?;
        let image = try_out(&program).with_context(|| {
            format!("{} cannot take over, so the old server serves on", program.display())
        })?;
        Ok((identity_of(&image), image))
    });
    let tried = tried.await;
    permit.record(None, &tried);
    let (identity, image) = tried?;
    keeper.hold_note(WANTED, identity.unwrap_or_default());
    keeper.release(STARTS);
    keeper.tell(Request::Replace, vec![image.into()]);
    engine.leave(Leaving::Upgrade).await;
    Ok(())
}

fn try_out(program: &Path) -> Result<File> {
    let image = File::open(program)?;
    let mut check = Command::new(program);
    let finished = platform::run_bounded(check.args(["server", "check"]), &[], CHECK_BOUNDS)?;
    let errors = printable(String::from_utf8_lossy(&finished.stderr).trim(), MAX_QUOTED_ERROR);
    ensure!(finished.status.success(), "its check failed with {}: {errors}", finished.status);
    ensure!(finished.stdout.starts_with(CHECK_PASSED.as_bytes()), "it is not `agents`");
    Ok(image)
}

/// At start-up: returns whether we run because an upgrade has failed. Fails if we are that upgrade
/// and have to make way.
pub fn take_stock(keeper: &KeeperLink) -> Result<bool> {
    let Some(wanted) = keeper.note(WANTED) else { return Ok(false) };
    if identity_of(&platform::own_image()?) != Some(wanted) {
        return Ok(true);
    }
    if keeper.version() < KEEPER_WITH_FALLBACK {
        make_way_if_dying(keeper)?;
    }
    Ok(false)
}

/// An old keeper would start us for ever, so we go back to the program that it runs itself.
fn make_way_if_dying(keeper: &KeeperLink) -> Result<()> {
    let deaths: u32 = keeper.note(STARTS).and_then(|note| note.parse().ok()).unwrap_or(0);
    keeper.hold_note(STARTS, (deaths + 1).to_string());
    if deaths == MAX_EARLY_DEATHS {
        keeper.tell(Request::Replace, vec![platform::image_of(keeper.pid())?.into()]);
        keeper.flush_blocking();
        bail!("this program keeps dying, so the one before it takes over again");
    }
    Ok(())
}

/// Tells of an upgrade that has failed, or ends the probation of one that lasts.
pub fn follow_up(engine: &Engine, keeper: &KeeperLink, has_failed: bool) {
    if has_failed {
        let problem = "an upgrade was taken back, since its server failed; the logs may say why";
        engine.report_problem(problem.into());
        keeper.release(WANTED);
    } else if let Some(wanted) = keeper.note(WANTED) {
        let keeper = keeper.clone();
        tasks::spawn(async move {
            tokio::time::sleep(PROBATION).await;
            // Unless the next upgrade has begun meanwhile.
            if keeper.note(WANTED) == Some(wanted) {
                keeper.release(WANTED);
                keeper.release(STARTS);
            }
        });
    }
}

/// Whether another program has been installed in the place of this one. Blocks.
pub fn is_outdated() -> bool {
    let installed = platform::installed_path().and_then(File::open);
    match (installed, platform::own_image()) {
        (Ok(installed), Ok(running)) => identity_of(&installed) != identity_of(&running),
        _ => false,
    }
}
