//! The API's requests as the engine's. In the API, an empty string stands for none.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use tonic::Status;
use tonic::metadata::MetadataMap;

use crate::agent::dialog::Answer;
use crate::api::{self, editor_request::Subject};
use crate::base::Environment;
use crate::config::UnknownChoice;
use crate::engine::{self, ClientProcess, Identity, RowsWanted, State, Step, WorkspaceRequest};
use crate::terminal::input::Input;

pub fn given<T: From<String>>(text: String) -> Option<T> {
    (!text.is_empty()).then(|| text.into())
}

/// A header says who is calling, so one that cannot be read is refused.
pub fn header(metadata: &MetadataMap, name: &str) -> Result<Option<String>, Status> {
    let Some(header) = metadata.get_bin(name) else { return Ok(None) };
    let bytes = header.to_bytes().map_err(|_| Status::invalid_argument("a damaged header"))?;
    Ok(Some(String::from_utf8_lossy(&bytes).into()))
}

/// Of whoever calls on the main socket.
pub fn identity(metadata: &MetadataMap) -> Result<Identity, Status> {
    let Some(named) = header(metadata, api::AGENT_HEADER)? else { return Ok(Identity::User) };
    Ok(if Path::new(&named).is_absolute() {
        Identity::AgentInFolder(named.into())
    } else {
        Identity::AgentInSession(named)
    })
}

pub fn client(caller: Option<api::Caller>) -> ClientProcess {
    let api::Caller { env, dir, umask, file_limit } = caller.unwrap_or_default();
    let env = (!env.is_empty()).then(|| Environment::from_pairs(env));
    ClientProcess { env, dir: given(dir), umask, file_limit, is_stand_in: false }
}

fn limit(timeout_ms: Option<u64>) -> Option<Duration> {
    timeout_ms.map(Duration::from_millis)
}

fn states(states: impl Iterator<Item = api::State>) -> Vec<State> {
    let state = |state| match state {
        api::State::Unknown => State::Unknown,
        api::State::Starting => State::Starting,
        api::State::Working => State::Working,
        api::State::Background => State::Background,
        api::State::Blocked => State::Blocked,
        api::State::Idle => State::Idle,
        api::State::Exited => State::Exited,
        api::State::Stopped => State::Stopped,
    };
    states.map(state).collect()
}

fn choice<T: FromStr<Err = UnknownChoice>>(word: &str) -> Result<Option<T>, Status> {
    let parsed = (!word.is_empty()).then(|| word.parse()).transpose();
    parsed.map_err(|error: UnknownChoice| Status::invalid_argument(error.to_string()))
}

pub fn create(request: api::CreateRequest) -> Result<engine::CreateRequest, Status> {
    let place = request.workplace.unwrap_or_default();
    let start = engine::StartRequest { base: given(request.base), branch: given(request.branch) };
    let workspace = WorkspaceRequest {
        sandbox: choice(&place.sandbox)?,
        network: choice(&place.network)?,
        worktree: place.worktree || !start.is_empty(),
        start,
        is_untrusted: false,
    };
    Ok(engine::CreateRequest {
        name: given(request.name),
        agent: given(request.agent),
        dir: given(request.dir),
        args: request.args,
        model: given(request.model),
        persona: given(request.persona),
        no_context: request.no_context,
        prompt: request.prompt,
        size: request.size.map(Into::into),
        client: client(request.caller),
        workspace,
        beside: given(request.beside),
        resume: given(request.resume),
        pickup: request.pickup,
        headless: request.headless,
        parent: given(request.parent),
    })
}

pub fn editor(request: api::EditorRequest) -> Result<engine::EditorRequest, Status> {
    let subject = match request.subject {
        Some(Subject::Path(path)) => engine::EditorSubject::Path(path),
        Some(Subject::Text(text)) => engine::EditorSubject::Text(text),
        None => return Err(Status::invalid_argument("give a path or a text to edit")),
    };
    Ok(engine::EditorRequest {
        dir: request.dir,
        subject,
        size: request.size.map(Into::into),
        client: client(request.caller),
    })
}

pub fn list(request: api::ListRequest) -> engine::ListFilter {
    engine::ListFilter {
        states: states(request.states()),
        agent: given(request.agent),
        project: given(request.project),
    }
}

pub fn watch(request: api::WatchRequest) -> engine::WatchRequest {
    let api::WatchRequest { session, all, after } = request;
    engine::WatchRequest { session: given(session), all_kinds: all, after }
}

pub fn restart(request: api::RestartRequest) -> (String, engine::RestartRequest) {
    let api::RestartRequest { session, caller, fresh, interactive } = request;
    (session, engine::RestartRequest { client: client(caller), fresh, interactive })
}

pub fn prompt(request: api::PromptRequest) -> (String, engine::PromptRequest) {
    let api::PromptRequest { session, text, timeout_ms, needs_turn, caller, raw } = request;
    let limit = limit(timeout_ms);
    (
        session,
        engine::PromptRequest { text, limit, needs_turn, is_raw: raw, client: client(caller) },
    )
}

pub fn ask(
    request: api::AskRequest,
) -> Result<(engine::CreateRequest, engine::AskRequest), Status> {
    let turn = engine::AskRequest {
        text: request.text,
        turn_id: given(request.turn_id),
        limit: limit(request.timeout_ms),
        max_tokens: request.max_tokens,
    };
    Ok((create(request.session.unwrap_or_default())?, turn))
}

pub fn answer(request: &api::AnswerRequest) -> Result<engine::AnswerRequest, Status> {
    use api::answer_request::Answer::{Allow, Choice, Deny};
    let answer = match request.answer {
        Some(Allow(_)) => Answer::Allow,
        Some(Deny(_)) => Answer::Deny,
        Some(Choice(number)) => Answer::Choice(number as usize),
        None => return Err(Status::invalid_argument("the request has no answer")),
    };
    let dialog_id = given(request.dialog.clone());
    Ok(engine::AnswerRequest {
        answer,
        dialog_id,
        from_session: given(request.from_session.clone()),
    })
}

pub fn inputs(inputs: Vec<api::Input>) -> Result<Vec<Input>, Status> {
    let parsed: Result<_, String> = inputs.into_iter().map(Input::try_from).collect();
    parsed.map_err(Status::invalid_argument)
}

pub fn rows(request: &api::ReadRequest) -> RowsWanted {
    match request.before {
        Some(position) => RowsWanted::ScrollbackBefore(position),
        None if request.history => RowsWanted::ScreenAndScrollback,
        None => RowsWanted::Screen,
    }
}

pub fn wait(request: api::WaitRequest) -> (String, engine::WaitRequest) {
    let wait = engine::WaitRequest {
        states: states(request.states()),
        pattern: given(request.text),
        turn: request.turn,
        after_prompts: request.after_prompts,
        limit: limit(request.timeout_ms),
    };
    (request.session, wait)
}

pub fn views(views: api::Views) -> engine::Views {
    let view =
        |view: api::View| engine::View { session: view.session, room: view.size.map(Into::into) };
    engine::Views {
        views: views.views.into_iter().map(view).collect(),
        focused: given(views.focused),
        claim: views.claim,
        is_away: views.away,
    }
}

pub fn step(request: &api::IntegrateRequest) -> Step {
    match request.step() {
        api::integrate_request::Step::Commit => Step::Commit(request.message.clone()),
        api::integrate_request::Step::Merge => Step::Merge(crate::repo::MergeKind::Plain),
        api::integrate_request::Step::Push => Step::Push,
    }
}

pub fn search(request: api::SearchRequest) -> engine::Search {
    engine::Search {
        query: request.query,
        limit: (request.limit > 0).then_some(request.limit as usize),
        project: given::<PathBuf>(request.project),
        persona: given(request.persona),
        ticket: given(request.ticket),
        wait: request.wait,
        with_snippets: request.snippets,
    }
}

pub fn preview(request: api::PreviewRequest) -> (String, engine::Preview) {
    let preview = match request.last_reply {
        true => engine::Preview::LastReply,
        false => engine::Preview::Around(request.query),
    };
    (request.conversation, preview)
}

pub fn export_format(request: &api::ExportRequest) -> engine::ExportFormat {
    if request.markdown { engine::ExportFormat::Markdown } else { engine::ExportFormat::Sfs }
}

pub fn handoff(request: api::HandoffRequest) -> (String, engine::HandoffRequest) {
    let api::HandoffRequest { session, note, transcript, commit, preview, caller } = request;
    (session, engine::HandoffRequest { note, transcript, commit, preview, client: client(caller) })
}

pub fn handoff_ref(
    api::HandoffRef { dir, handoff, caller }: api::HandoffRef,
) -> engine::HandoffRef {
    engine::HandoffRef { dir, handoff, client: client(caller) }
}
