//! The cockpit. An event changes the plain state in [`App`]; drawing only reads it.

mod action;
mod app;
mod artifacts;
mod canvas;
mod commands;
mod dialog;
mod diff;
mod field;
mod fuzzy;
mod history;
mod host;
mod keymap;
mod keys;
mod launcher;
mod layout;
mod link;
mod markdown;
mod mouse;
mod paint;
mod panes;
mod scroll;
mod settings;
mod theme;
mod updates;
mod view;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use crate::api::{self, Connection, Target};
use app::App;
use host::Host;
pub use paint::Depth;
pub use settings::mistakes;

/// What the cockpit opens with.
pub enum Start {
    AsLeft,
    Named { name: String, dir: Option<String> },
    SideBySide(Vec<String>),
}

pub async fn run(target: Target, start: Start) -> Result<()> {
    Host::check()?;
    let mut connection = target.connect().await?;
    let (start, warnings) = prepare(&mut connection, start).await?;
    let (jobs, queue) = mpsc::unbounded_channel();
    let mut app = App::new(&target, connection.clone(), jobs.clone(), start);
    warnings.into_iter().for_each(|warning| app.complain(warning));
    tokio::spawn(link::keep(target, connection, jobs));
    let mut host = Host::enter()?;
    let outcome = serve(&mut app, &mut host, queue).await;
    host.leave().await;
    app.link.finish().await;
    if let Some(farewell) = outcome? {
        _ = std::io::Write::write_all(&mut std::io::stderr(), format!("{farewell}\n").as_bytes());
    }
    Ok(())
}

/// Whatever can be refused is refused before the screen is taken.
async fn prepare(connection: &mut Connection, start: Start) -> Result<(Start, Vec<String>)> {
    let client = &mut connection.client;
    if let Ok(own) = std::env::var(crate::SESSION_VARIABLE) {
        let nested = client.get_session(api::SessionRef { session: own }).await.is_ok();
        ensure!(
            !nested,
            "this is already a session of this cockpit; `agents new` starts another beside it"
        );
    }
    Ok(match start {
        Start::SideBySide(names) => {
            let mut ids = Vec::new();
            for session in names {
                ids.push(client.get_session(api::SessionRef { session }).await?.into_inner().id);
            }
            (Start::SideBySide(ids), Vec::new())
        }
        Start::Named { name, dir } => match client
            .get_session(api::SessionRef::from(&*name))
            .await
            .map(tonic::Response::into_inner)
        {
            Ok(session) if session.state().has_ended() => {
                let request = api::RestartRequest {
                    session: name,
                    caller: Some(connection.caller.clone()),
                    fresh: false,
                    interactive: false,
                };
                (
                    Start::Named { name: session.id, dir },
                    client.restart_session(request).await?.into_inner().warnings,
                )
            }
            Ok(session) => (Start::Named { name: session.id, dir }, Vec::new()),
            Err(status) if status.code() == tonic::Code::NotFound => {
                (Start::Named { name, dir }, Vec::new())
            }
            Err(status) => return Err(status.into()),
        },
        Start::AsLeft => (start, Vec::new()),
    })
}

/// How much of the picture is out of date.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stale {
    Nothing,
    /// Only what programs have printed, so an echo costs no layout and no list.
    Screens,
    All,
}

/// Returns the words to leave on the terminal, if it is still there.
async fn serve(
    app: &mut App,
    host: &mut Host,
    mut queue: mpsc::UnboundedReceiver<app::Job>,
) -> Result<Option<String>> {
    let [resized, hung_up, terminated, interrupted] = [
        SignalKind::window_change(),
        SignalKind::hangup(),
        SignalKind::terminate(),
        SignalKind::interrupt(),
    ]
    .map(signal);
    let (mut resized, mut hung_up, mut terminated, mut interrupted) =
        (resized?, hung_up?, terminated?, interrupted?);
    let (mut canvas, mut stale, mut redraw_at) = (canvas::Canvas::default(), Stale::All, None);
    app.area = host.area();
    loop {
        let mut changed = true;
        let deadline = [redraw_at, app.deadline(), host.deadline()].into_iter().flatten().min();
        tokio::select! {
            biased;
            ready = host.ready() => {
                let Some(events) = ready.ok().and_then(|()| host.exchange(Duration::from_millis(app.settings.config.ui.escape_ms.into()))) else { return Ok(None) };
                changed = app.take_events(events);
            }
            Some(job) = queue.recv() => {
                (changed, stale) = (false, stale.max(Stale::Screens));
                for job in std::iter::successors(Some(job), |_| queue.try_recv().ok()) {
                    job(app);
                    changed |= !std::mem::take(&mut app.only_screens_changed);
                }
            }
            _ = resized.recv() => app.area = host.resized(),
            () = sleep_until(deadline) => {
                app.take_events(host.expire());
                app.expire();
            }
            _ = hung_up.recv() => return Ok(None),
            _ = terminated.recv() => return Ok(None),
            _ = interrupted.recv() => return Ok(None),
        }
        if let Some(colors) = host.take_colors() {
            app.link.set_colors(&colors);
        }
        if changed {
            app.arrange();
            stale = Stale::All;
        }
        app.outputs
            .drain(..)
            .for_each(|output| host.emit(output, app.settings.config.notify.terminal));
        if let Some(farewell) = app.farewell.take() {
            return farewell.map(Some);
        }
        // Before the question whether to paint: once these bytes are gone, nothing else would wake this loop.
        host.flush();
        if stale != Stale::Nothing && app.start.is_none() && host.can_paint() {
            if std::mem::replace(&mut stale, Stale::Nothing) == Stale::Screens {
                view::draw_screens(app, &mut canvas);
            } else {
                canvas = view::draw(app);
                redraw_at = canvas.valid_for.map(|span| Instant::now() + span);
                app.hotspots.clone_from(&canvas.hotspots);
            }
            host.paint(&canvas);
            host.flush();
            app.link.acknowledge();
        } else {
            redraw_at.take_if(|at| stale == Stale::All && *at <= Instant::now());
        }
    }
}

async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
        None => std::future::pending().await,
    }
}
