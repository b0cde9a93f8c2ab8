//! Turns each call into a call of the API, and its response into a reply.

use tonic::{Response, Status};

use crate::api::{self, Connection, editor_request::Subject};
use crate::base::ids::SessionId;
use crate::terminal::text;
use crate::ui::ids::{HostId, SessionKey};
use crate::ui::message::{Outcome, Reply};
use crate::ui::operations::EDITOR_PLACEMENT;
use crate::ui::request::Call;

fn outcome<T>(response: Result<Response<T>, Status>) -> Outcome<T> {
    Ok(response?.into_inner())
}

pub async fn make(call: Call, host: &HostId, connection: Connection) -> Reply {
    let mut client = connection.client;
    let caller = Some(connection.caller.clone());
    let key = |session: SessionId| SessionKey::new(host, session);
    match call {
        Call::Create(request, placement) => {
            let request = api::CreateRequest { caller, ..*request };
            Reply::Started(placement, outcome(client.create_session(request).await).map(Box::new))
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
        Call::Restart { session, fresh, interactive } => {
            let session = session.to_string();
            let request = api::RestartRequest { session, caller, fresh, interactive };
            let started = outcome(client.restart_session(request).await);
            Reply::Finished(started.map(|started| started.warnings))
        }
        Call::Remove { session, discard } => {
            let request = api::RemoveRequest { session: session.to_string(), force: true, discard };
            Reply::Removed(key(session), outcome(client.remove_session(request).await).map(drop))
        }
        Call::Rename { session, name } => {
            let request = api::RenameRequest { session: session.to_string(), name: name.clone() };
            let outcome = outcome(client.rename_session(request).await).map(drop);
            Reply::Renamed { session: key(session), name, outcome }
        }
        Call::Prompt { session, text, keep_if_refused } => {
            let request = api::PromptRequest {
                session: session.to_string(),
                text: text.clone(),
                caller,
                ..Default::default()
            };
            let outcome = outcome(client.send_prompt(request).await).map(drop);
            Reply::Prompted { session: key(session), text, keep_if_refused, outcome }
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
        Call::PreviewHandoff(asked) => {
            let request = api::HandoffRequest { preview: true, caller, ..asked.clone() };
            Reply::HandoffPreview(asked, outcome(client.hand_off(request).await))
        }
        Call::WriteHandoff(request) => {
            let verb = if request.commit { "committed" } else { "wrote" };
            let files = outcome(client.hand_off(api::HandoffRequest { caller, ..request }).await);
            Reply::Reported(None, files.map(|files| format!("{verb} {}", files.dir)))
        }
        Call::GetChoices => Reply::Choices(outcome(client.get_choices(connection.caller).await)),
        Call::ListFolders(dir) => {
            let list = outcome(client.list_folders(api::FolderRequest { dir: dir.clone() }).await);
            Reply::Folders(dir, list.map(|list| list.names))
        }
        Call::ReadChange { session, change } => {
            let path = change.path.clone();
            let request = api::ChangeRef { session: session.to_string(), path };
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
        Call::PreviewConversation(request) => {
            let preview = outcome(client.preview_conversation(request.clone()).await);
            Reply::ConversationPreview(request, preview)
        }
    }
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
