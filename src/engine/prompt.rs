//! Delivers prompts: when the agent can take one, exactly once, and never into a dialog or a draft.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use tonic::Status;

use super::session::{Handle, Session};
use super::{Server, detached};
use crate::agent::Composer;
use crate::api::{self, State};
use crate::terminal::input::{Input, Key, code};

const MAX_PROMPT: usize = 1 << 20;
/// Sooner after a paste, agents take Enter for a part of it.
const PASTE_PAUSE: Duration = Duration::from_millis(150);
/// How long an agent may take to show a paste, to react to Enter, or to show an input box that we know.
const PATIENCE: Duration = Duration::from_secs(5);
/// A command, such as `/clear`, that has left the input box and begun no turn in this time is not going to.
const COMMAND_PAUSE: Duration = Duration::from_millis(1500);

#[derive(Clone)]
struct Look {
    session: api::Session,
    composer: Composer,
    has_turns: bool,
    turns_begun: u64,
}

impl Look {
    /// A usage limit is no dialog: once it is over, the next prompt is the way on.
    fn is_at_limit(&self) -> bool {
        self.session.reason.starts_with("usage limit")
            && matches!(self.composer, Composer::Empty | Composer::Draft)
    }

    fn is_in_dialog(&self) -> bool {
        self.session.state() == State::Blocked && !self.is_at_limit()
    }
}

async fn look(handle: &Handle) -> Result<Look, Status> {
    let look = handle
        .ask(|session| {
            session.observe_quietly();
            Look {
                session: session.describe(),
                composer: session.composer(),
                has_turns: session.has_turns(),
                turns_begun: session.record.progress.turns_begun,
            }
        })
        .await?;
    if look.session.state().has_ended() {
        return Err(Status::failed_precondition(format!(
            "`{}` has ended; `agents restart` starts it again",
            look.session.name
        )));
    }
    Ok(look)
}

/// Looks again after each change, until `holds` or the time is over. Returns the last look.
async fn until(
    handle: &Handle,
    limit: Duration,
    holds: impl Fn(&Look) -> bool,
) -> Result<Look, Status> {
    let (deadline, mut observed) = (Instant::now() + limit, handle.observed.clone());
    loop {
        observed.mark_unchanged();
        let look = look(handle).await?;
        if holds(&look) || timeout_at(deadline, observed.changed()).await.is_err() {
            return Ok(look);
        }
    }
}

pub async fn send(
    server: Arc<Server>,
    request: api::PromptRequest,
) -> Result<api::Delivery, Status> {
    let handle = server.find(&request.session)?;
    if handle.current().await?.headless {
        return super::headless::send(server, handle, request).await;
    }
    let text = clean(&request.text)?;
    let turn = server
        .bounded(request.timeout_ms, async {
            let turn = handle.prompts.clone().lock_owned().await;
            let look = ready(&handle, false).await?;
            if request.needs_turn && !look.has_turns {
                let name = look.session.name;
                return Err(Status::invalid_argument(format!(
                    "`{name}` has no state rules, so its turns cannot be waited for; use `agents wait --text`"
                )));
            }
            Ok(turn)
        })
        .await?;
    detached(async move {
        let _turn = turn;
        let _lifecycle = handle.lifecycle.lock().await;
        deliver(&handle, text).await
    })
    .await
}

/// Sends a session's first prompt, waiting for the user to answer any dialog at its start.
pub fn send_first(server: Arc<Server>, handle: Handle, text: String) {
    let turn = handle.prompts.clone().try_lock_owned();
    tokio::spawn(async move {
        let _turn = turn;
        let sent = async {
            ready(&handle, true).await?;
            deliver(&handle, clean(&text)?).await
        };
        if let Err(status) = sent.await {
            server.problem(format!("a first prompt was not delivered: {}", status.message()));
        }
    });
}

/// Text stays text: no control character in it can act as a key.
pub fn clean(text: &str) -> Result<String, Status> {
    if text.len() > MAX_PROMPT {
        return Err(Status::invalid_argument(
            "a prompt has at most 1 MiB; put the text in a file and name that",
        ));
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    Ok(text
        .trim_end_matches('\n')
        .replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}"))
}

async fn ready(handle: &Handle, through_dialogs: bool) -> Result<Look, Status> {
    let at_rest = |look: &Look| {
        matches!(look.session.state(), State::Idle | State::Background) || look.is_at_limit()
    };
    let can_take = |look: &Look| {
        !look.has_turns
            || (at_rest(look) && matches!(look.composer, Composer::Empty | Composer::NotDescribed))
    };
    let is_dialog = Look::is_in_dialog;
    let is_busy = |look: &Look| {
        matches!(look.session.state(), State::Working | State::Starting)
            || (through_dialogs && is_dialog(look))
    };
    loop {
        let first = until(handle, Duration::from_secs(3600), |look| !is_busy(look)).await?;
        // A screen that is just being redrawn may look like a draft, or like nothing that we know.
        let grace =
            if first.composer == Composer::Draft { Duration::from_millis(500) } else { PATIENCE };
        let look =
            until(handle, grace, |look| can_take(look) || is_dialog(look) || is_busy(look)).await?;
        let why = match look.session.state() {
            _ if can_take(&look) => return Ok(look),
            _ if is_busy(&look) => continue,
            State::Blocked => format!("is waiting for an answer ({}); answer it first", look.session.reason),
            _ if look.composer == Composer::Draft => {
                "has unsent text in its input box; submit or clear that first".into()
            }
            _ => "shows no input box that its rules know; look with `agents read`, or type with `agents keys`".into(),
        };
        return Err(Status::failed_precondition(format!(
            "the prompt was not sent: `{}` {why}",
            look.session.name
        )));
    }
}

async fn deliver(handle: &Handle, text: String) -> Result<api::Delivery, Status> {
    handle.tell(|session| session.hold_typing(true));
    let outcome = paste_and_submit(handle, text).await;
    handle.tell(|session| session.hold_typing(false));
    outcome
}

async fn paste_and_submit(handle: &Handle, text: String) -> Result<api::Delivery, Status> {
    let enter = |session: &mut Session| _ = session.send(&[Input::Key(Key::new(code::ENTER, 0))]);
    let before = look(handle).await?;
    let failure = |what: &str| {
        Err(Status::aborted(format!("`{}` {what}; look with `agents read`", before.session.name)))
    };
    let pause =
        if text.trim_start().starts_with(['/', '!']) { COMMAND_PAUSE } else { PATIENCE * 3 };
    if before.has_turns && text.trim().is_empty() {
        return Err(Status::invalid_argument("the prompt is empty"));
    }
    if !handle
        .ask(move |session| text.is_empty() || session.send(&[Input::Paste(text.into())]))
        .await?
    {
        return failure("is not reading its input");
    }
    if !before.has_turns {
        handle.ask(enter).await?;
        return Ok(api::Delivery { turn: None });
    }
    let described = before.composer != Composer::NotDescribed;
    if described
        && until(handle, PATIENCE * 3, |look| look.composer == Composer::Draft).await?.composer
            != Composer::Draft
    {
        return failure("did not show the prompt in its input box, so it was not submitted");
    }
    let began = |look: &Look| look.turns_begun > before.turns_begun;
    for _ in 0..3 {
        sleep(PASTE_PAUSE).await;
        if look(handle).await?.is_in_dialog() {
            return failure("opened a dialog, so the prompt stays in its input box");
        }
        handle.ask(enter).await?;
        let mut look = until(handle, if described { PATIENCE } else { PATIENCE * 3 }, |look| {
            began(look) || (described && look.composer != Composer::Draft)
        })
        .await?;
        if look.composer != Composer::Draft {
            look = until(handle, pause, began).await?;
        }
        match look.composer {
            _ if began(&look) => return Ok(api::Delivery { turn: Some(before.session.turns + 1) }),
            // Enter again is safe only while the text is still in the box.
            Composer::Draft => {}
            Composer::NotDescribed => break,
            _ => return Ok(api::Delivery { turn: None }),
        }
    }
    failure("did not take the prompt")
}

/// Keys and pastes, at once.
pub async fn type_in(server: &Server, request: api::InputRequest) -> Result<api::Empty, Status> {
    let inputs = request
        .inputs
        .into_iter()
        .map(Input::try_from)
        .collect::<Result<_, _>>()
        .map_err(Status::invalid_argument)?;
    let (session, taken) = server
        .find(&request.session)?
        .ask(|session| (session.describe(), session.type_in(inputs)))
        .await?;
    match (session.state().has_ended(), taken) {
        (true, _) => Err(Status::failed_precondition(format!(
            "`{}` has ended; `agents restart` starts it again",
            session.name
        ))),
        _ if session.headless => Err(Status::failed_precondition(format!(
            "`{}` is headless, so it takes no keys",
            session.name
        ))),
        (_, false) => {
            Err(Status::resource_exhausted(format!("`{}` is not reading its input", session.name)))
        }
        _ => Ok(api::Empty {}),
    }
}
