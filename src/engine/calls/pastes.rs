//! Passes on what the user types in the pane of a sandboxed session, with pasted images copied in.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::engine::images::{Imported, Importer, image_paths};
use crate::engine::session::{Command, Handle};
use crate::engine::signals::ClientId;
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Error, Result, Signal};
use crate::sandbox;
use crate::terminal::input::Input;

/// The client's later keys wait for the copy, so a disk that hangs is given up.
const COPY_TIME: Duration = Duration::from_secs(10);
/// Codex and Copilot attach only a paste that is a single path, and join pastes that come together.
/// So each is given this long to show, and then a pause.
const TIME_TO_SHOW: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(200);

pub async fn type_in_sandbox(
    engine: &Arc<Engine>,
    handle: &Handle,
    client: ClientId,
    inputs: Vec<Input>,
    claim: bool,
) {
    let type_in = |input| handle.tell(Command::Type { client, inputs: vec![input], claim });
    for input in inputs {
        let Imported { mut pastes, problems } = import_from(engine, handle, &input).await;
        for problem in problems {
            engine.signals.send(Some(client), Signal::Problem(problem));
        }
        let last = pastes.pop().unwrap_or(input);
        for paste in pastes {
            let mut frames = handle.frames.clone();
            frames.mark_unchanged();
            type_in(paste);
            _ = timeout(TIME_TO_SHOW, frames.changed()).await;
            sleep(PAUSE).await;
        }
        type_in(last);
    }
}

async fn import_from(engine: &Arc<Engine>, handle: &Handle, input: &Input) -> Imported {
    let Input::Paste(paste) = input else { return Imported::default() };
    let paths = image_paths(paste);
    if paths.is_empty() {
        return Imported::default();
    }
    let outcome = timeout(COPY_TIME, import(engine.clone(), handle, paste.clone(), paths)).await;
    outcome.unwrap_or(Err(Error::TimedOut)).unwrap_or_else(|error| Imported {
        pastes: Vec::new(),
        problems: vec![format!("no image was copied into the sandbox: {error}")],
    })
}

async fn import(
    engine: Arc<Engine>,
    handle: &Handle,
    paste: Vec<u8>,
    paths: Vec<PathBuf>,
) -> Result<Imported> {
    let spec = handle.record().await?.spec;
    on_worker(move || {
        let mut exposed = engine.projects.exposure.folders();
        for other in engine.registry.all() {
            let home = sandbox::private_home(&engine.session_dir(&other.id));
            exposed.0.extend(home.canonicalize());
        }
        let importer = Importer {
            session_dir: engine.session_dir(&spec.id),
            programs_clipboard: engine.signals.last_clipboard(),
            spec,
            exposed,
        };
        Ok(importer.import(&paste, &paths)?)
    })
    .await
}
