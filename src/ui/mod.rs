//! The cockpit. Keys and messages change the plain state in [`cockpit::Cockpit`], which answers
//! with requests. [`runner::Runner`] carries those out, and drawing only reads the state.

mod at_hand;
mod canvas;
mod cockpit;
mod component;
mod dialogs;
mod effect;
mod event_loop;
mod ids;
mod keys;
mod layout;
mod merging;
mod message;
mod model;
mod operations;
mod panes;
mod request;
mod runner;
mod settings;
#[cfg(test)]
mod testing;
mod theme;
mod tty;
mod widgets;

use std::io::Write;

use anyhow::{Result, ensure};

use crate::api::{self, Connection, Target};
use cockpit::{Cockpit, Opening};
use ids::{HostId, SessionKey};
use model::{Host, Model, Now, Toast};
use runner::Runner;
use settings::Settings;
pub use settings::mistakes;
pub use tty::Depth;
use tty::Tty;

/// What the cockpit opens with.
pub enum Start {
    AsLeft,
    Named { name: String, dir: Option<String> },
    SideBySide(Vec<String>),
}

pub async fn run(target: Target, start: Start) -> Result<()> {
    // Whatever can be refused is refused before the screen is taken.
    Tty::check()?;
    crate::platform::answer_promptly();
    let direct = target.open_direct(true).await?;
    let mut connection = target.connect().await?;
    refuse_nesting(&mut connection).await?;
    let mut warnings = Vec::new();
    let opening = resolve(&mut connection, start, &mut warnings).await?;

    let mut model = Model::new(Settings::load(&target.paths), Now::read());
    model.hosts.insert(HostId::Main, Host::new(target.host.clone(), &connection.caller));
    for warning in warnings {
        model.toast(Toast::problem(warning));
    }
    let mut cockpit = Cockpit::new(model, opening);

    let mut runner = Runner::start(target, connection, direct);

    let mut tty = Tty::enter()?;
    let outcome = event_loop::run(&mut cockpit, &mut runner, &mut tty).await;
    tty.leave().await;
    for loss in runner.finish().await {
        _ = writeln!(std::io::stderr(), "{loss}");
    }
    if let Some(farewell) = outcome? {
        // The terminal may be gone by now.
        _ = writeln!(std::io::stderr(), "{farewell}");
    }
    Ok(())
}

async fn refuse_nesting(connection: &mut Connection) -> Result<()> {
    let Ok(session) = std::env::var(crate::SESSION_VARIABLE) else { return Ok(()) };
    let own_session = connection.client.get_session(api::SessionRef { session }).await;
    ensure!(
        own_session.is_err(),
        "this is already a session of this cockpit; `agents new` starts another beside it"
    );
    Ok(())
}

/// Looks up the sessions that `start` names, and restarts the one that `agents -n` asks for.
async fn resolve(
    connection: &mut Connection,
    start: Start,
    warnings: &mut Vec<String>,
) -> Result<Opening> {
    let client = &mut connection.client;
    match start {
        Start::AsLeft => Ok(Opening::AsLeft),
        Start::SideBySide(names) => {
            let mut sessions = Vec::new();
            for session in names {
                let session = client.get_session(api::SessionRef { session }).await?.into_inner();
                let key = SessionKey::new(&HostId::Main, session.id);
                if !sessions.contains(&key) {
                    sessions.push(key);
                }
            }
            Ok(Opening::SideBySide(sessions))
        }
        Start::Named { name, dir } => {
            let session = match client.get_session(api::SessionRef::from(&*name)).await {
                Ok(session) => session.into_inner(),
                Err(status) if status.code() == tonic::Code::NotFound => {
                    return Ok(Opening::Launcher { name, dir });
                }
                Err(status) => return Err(status.into()),
            };
            if session.state().has_ended() {
                let request = api::RestartRequest {
                    session: name,
                    caller: Some(connection.caller.clone()),
                    ..Default::default()
                };
                warnings.extend(client.restart_session(request).await?.into_inner().warnings);
            }
            Ok(Opening::Session(SessionKey::new(&HostId::Main, session.id)))
        }
    }
}
