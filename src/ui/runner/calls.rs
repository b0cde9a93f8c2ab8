//! Turns each call into a call of the API, and its response into a reply.

use tonic::{Response, Status};

use crate::api::{self, Connection, editor_request::Subject, integrate_request::Step};
use crate::base::ids::SessionId;
use crate::terminal::text;
use crate::ui::ids::{HostId, SessionKey};
use crate::ui::merging::Attempt;
use crate::ui::message::{Outcome, Reply};
use crate::ui::operations::EDITOR_PLACEMENT;
use crate::ui::request::Call;

pub(super) fn outcome<T>(response: Result<Response<T>, Status>) -> Outcome<T> {
    Ok(response?.into_inner())
}

pub async fn make(call: Call, host: &HostId, connection: Connection) -> Reply {
    let mut client = connection.client;
    let caller = Some(connection.caller.clone());
    let key = |session: SessionId| SessionKey::new(host, session);
    match call {
        Call::Create(request, placement) => {
            let request = api::CreateRequest { caller, ..*request };
            let started = api::create_session(&mut client, request).await;
            Reply::Started(placement, started.map(Box::new).map_err(Into::into))
        }
        Call::CreateSeveral(requests, comparison) => {
            let mut started = Vec::new();
            let mut failures = Vec::new();
            // One after another, so that their numbers are in the order of their panes.
            for request in requests {
                let agent = format!("{} {}", request.agent, request.model);
                let request = api::CreateRequest { caller: caller.clone(), ..request };
                match api::create_session(&mut client, request).await {
                    Ok(session) => started.push(session),
                    Err(status) => {
                        let cause = api::explain_failure(&status);
                        failures.push(format!("{} did not start: {cause}", agent.trim()));
                    }
                }
            }
            Reply::StartedSeveral { comparison, started, failures }
        }
        Call::Edit { dir, subject, size } => {
            let request = api::EditorRequest { dir, subject: Some(subject), size, caller };
            let started = outcome(client.open_editor(request).await);
            Reply::Started(EDITOR_PLACEMENT, started.map(Box::new))
        }
        Call::EditScrollback { session, dir, size } => {
            let request = api::EditorRequest { dir, subject: None, size, caller };
            let started = edit_scrollback(&mut client, &session, request).await;
            Reply::Started(EDITOR_PLACEMENT, started.map(Box::new))
        }
        Call::Stop(session) => {
            let request = api::StopRequest { session: session.to_string(), after_turn: false };
            Reply::Finished(outcome(client.stop_session(request).await).map(|_| Vec::new()))
        }
        Call::Sleep(session) => {
            let asleep =
                outcome(client.sleep_session(api::SessionRef::from(session.as_str())).await);
            Reply::Finished(asleep.map(|_| Vec::new()))
        }
        Call::Restart { session, fresh, interactive } => {
            let session = session.to_string();
            let request = api::RestartRequest { session, caller, fresh, interactive };
            let started = outcome(client.restart_session(request).await);
            Reply::Finished(started.map(|started| started.warnings))
        }
        Call::Remove { session, discard, releases } => {
            let request = api::RemoveRequest { session: session.to_string(), force: true, discard };
            let removed = api::remove_session(&mut client, caller, request, releases).await;
            Reply::Removed(key(session), removed.map_err(Into::into))
        }
        Call::Rename { session, name } => {
            let request = api::RenameRequest { session: session.to_string(), name: name.clone() };
            let outcome = outcome(client.rename_session(request).await).map(drop);
            Reply::Renamed { session: key(session), name, outcome }
        }
        Call::Prompt { session, text, keep_if_refused, is_raw: raw } => {
            let request =
                api::QueueRequest { session: session.to_string(), text: text.clone(), raw, caller };
            let outcome = prompt(&mut client, request).await;
            Reply::Prompted { session: key(session), text, keep_if_refused, outcome }
        }
        Call::Answer(request) => {
            let session = key(request.session.as_str().into());
            let answer = request.answer;
            let answered = outcome(client.answer_dialog(request).await);
            let report = |info: api::Session| answer.map(|answer| answer.report(&info.name));
            Reply::Answered(session, answered.map(|info| report(info).unwrap_or_default()))
        }
        Call::ChangeQueue(session, kind) => {
            let change =
                api::QueueChange { session: session.to_string(), kind: Some(kind.clone()) };
            let outcome = outcome(client.change_queue(change).await).map(drop);
            Reply::QueueChanged(key(session), kind, outcome)
        }
        Call::Allow { session, address } => {
            let request = api::AllowRequest { session: session.to_string(), host: address };
            let done = outcome(client.allow_host(request).await);
            Reply::Reported(None, done.map(|done| done.message))
        }
        Call::Integrate { session, step, message } => {
            let step = step.into();
            let request =
                api::IntegrateRequest { session: session.to_string(), step, message, caller };
            let done = outcome(client.integrate(request).await);
            Reply::Reported(Some(key(session)), done.map(|done| done.message))
        }
        Call::Merge { session, attempt } => {
            let outcome = merge(&mut client, &session, &attempt, caller).await;
            let held = api::held_ticket(&mut client, None, session.as_str()).await;
            let ticket = held.map(|(_, ticket)| ticket.into());
            Reply::Merged { session: key(session), attempt, outcome, ticket }
        }
        Call::Pair { starts_web } => Reply::Pairing(pair(&mut client, starts_web, caller).await),
        Call::OpenPullRequest(session) => {
            let request = api::BranchRequest { session: session.to_string(), caller };
            let done = outcome(client.open_pull_request(request).await);
            Reply::Reported(Some(key(session)), done.map(|done| done.message))
        }
        Call::PrepareResolution(session) => {
            let request = api::BranchRequest { session: session.to_string(), caller };
            let prepared = outcome(client.prepare_resolution(request).await);
            Reply::Resolution(key(session), prepared.map(|prepared| prepared.prompt))
        }
        Call::EditReview { session, changes } => {
            let edit =
                api::ReviewEdit { session: session.to_string(), changes: Some(changes.clone()) };
            let outcome = outcome(client.edit_review(edit).await);
            Reply::Review { session: key(session), changes, outcome }
        }
        Call::PreviewHandoff(asked) => {
            let request = api::HandoffRequest { preview: true, caller, ..asked.clone() };
            Reply::HandoffPreview(asked, outcome(client.hand_off(request).await))
        }
        Call::WriteHandoff(request) => {
            let verb = if request.commit { "committed" } else { "wrote" };
            let files = outcome(client.hand_off(api::HandoffRequest { caller, ..request }).await);
            Reply::Reported(None, files.map(|files| format!("{verb} {}", files.dir)))
        }
        Call::ListHandoffs { dirs } => {
            Reply::Handoffs(list_handoffs(&mut client, dirs, caller).await)
        }
        Call::PreviewPickup(asked) => {
            let request = api::HandoffRef { caller, ..asked.clone() };
            Reply::PickupPreview(asked, outcome(client.preview_handoff(request).await))
        }
        Call::CommitHandoff(handoff) => {
            let done = outcome(client.commit_handoff(api::HandoffRef { caller, ..handoff }).await);
            Reply::Reported(None, done.map(|done| done.message))
        }
        Call::GetChoices => Reply::Choices(outcome(client.get_choices(connection.caller).await)),
        Call::ListFolders(dir) => {
            let list = outcome(client.list_folders(api::FolderRequest { dir: dir.clone() }).await);
            Reply::Folders(dir, list.map(|list| list.names))
        }
        Call::ListBranches(dir) => {
            let request = api::BranchListRequest { dir: dir.clone(), caller };
            Reply::Branches(dir, outcome(client.list_branches(request).await).map(|it| it.names))
        }
        Call::ReadChange { session, change } => {
            let path = change.path.clone();
            let renamed_from = change.renamed_from.clone();
            let request = api::ChangeRef { session: session.to_string(), path, renamed_from };
            Reply::Patch(key(session), change, outcome(client.read_change(request).await))
        }
        Call::ReadArtifact(file) => {
            Reply::Artifact(file.clone(), outcome(client.read_artifact(file).await))
        }
        Call::SearchConversations(request) => {
            let query = request.query.clone();
            let outcome = outcome(client.search_conversations(request).await);
            Reply::Conversations { query, outcome }
        }
        Call::ReadConversation(request) => {
            Reply::Page(request.clone(), outcome(client.read_conversation(request).await))
        }
        Call::PreviewConversation(request) => {
            let preview = outcome(client.preview_conversation(request.clone()).await);
            Reply::ConversationPreview(request, preview)
        }
        Call::Judge(session) => {
            let request = api::JudgeRequest { conversation: session.to_string(), ..<_>::default() };
            Reply::Judged(key(session), outcome(client.judge(request).await))
        }
        Call::ScanConversation(id) => {
            let wanted = api::ConversationRef { conversation: id.clone() };
            Reply::Secrets(id, outcome(client.scan_conversation(wanted).await))
        }
        Call::Usage { by, days } => {
            Reply::Usage(by, outcome(client.get_usage(api::UsageRequest::of_last(by, days)).await))
        }
        Call::Team(call) => super::team_calls::make(*call, client, caller).await,
    }
}

/// A server that has no queues is sent the prompt, and answers once the agent has taken it.
async fn prompt(client: &mut api::Client, request: api::QueueRequest) -> Outcome<()> {
    match client.queue_prompt(request.clone()).await {
        Err(status) if status.code() == tonic::Code::Unimplemented => {
            let api::QueueRequest { session, text, caller, .. } = request;
            let request = api::PromptRequest { session, text, caller, ..Default::default() };
            outcome(client.send_prompt(request).await).map(drop)
        }
        queued => outcome(queued).map(drop),
    }
}

/// One list for each checkout. A folder that has gone is an error only if all have.
async fn list_handoffs(
    client: &mut api::Client,
    dirs: Vec<String>,
    caller: Option<api::Caller>,
) -> Outcome<Vec<api::HandoffList>> {
    let mut lists: Vec<api::HandoffList> = Vec::new();
    let mut last_failure = None;
    for dir in dirs {
        let request = api::HandoffRef { dir, handoff: String::new(), caller: caller.clone() };
        match outcome(client.list_handoffs(request).await) {
            Ok(list) if lists.iter().any(|other| other.checkout == list.checkout) => {}
            Ok(list) => lists.push(list),
            Err(failure) => last_failure = Some(failure),
        }
    }
    last_failure.filter(|_| lists.is_empty()).map_or(Ok(lists), Err)
}

/// Returns what was done.
async fn merge(
    client: &mut api::Client,
    session: &SessionId,
    attempt: &Attempt,
    caller: Option<api::Caller>,
) -> Outcome<String> {
    let request = |step: Step, message: String| api::IntegrateRequest {
        session: session.to_string(),
        step: step.into(),
        message,
        caller: caller.clone(),
    };
    if let Some(message) = attempt.commit.clone() {
        client.integrate(request(Step::Commit, message)).await?;
    }
    let done = match attempt.squash.clone() {
        None => client.integrate(request(Step::Merge, String::new())).await,
        Some(message) => {
            client
                .squash(api::SquashRequest { session: session.to_string(), message, caller })
                .await
        }
    };
    Ok(outcome(done)?.message)
}

async fn edit_scrollback(
    client: &mut api::Client,
    session: &SessionId,
    editor: api::EditorRequest,
) -> Outcome<api::Started> {
    let request = api::ReadRequest { session: session.to_string(), history: true, before: None };
    let rows = api::read_rows(client, request).await?;
    let text = format!("{}\n", text::lines(&rows, true, false).trim_end());
    let request = api::EditorRequest { subject: Some(Subject::Text(text)), ..editor };
    outcome(client.open_editor(request).await)
}

async fn pair(
    client: &mut api::Client,
    starts_web: bool,
    caller: Option<api::Caller>,
) -> Outcome<Box<api::Invitation>> {
    if starts_web {
        client.start_web(api::StartWebRequest { settings: None, caller: caller.clone() }).await?;
    }
    let request = api::PairRequest { name: String::new(), caller };
    outcome(client.pair_device(request).await).map(Box::new)
}
