//! The gRPC service: each call, checked and handed to the module that does its work.

use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_stream::wrappers::{ReceiverStream, UnboundedReceiverStream};
use tonic::{Request, Response, Status, Streaming};

use super::session::Session;
use super::{
    Server, artifacts, attach, blocking, choices, create, detached, headless, history, lifecycle,
    prompt, reading, refusal, review, startup, watching,
};
use crate::api::{self, Empty};

pub struct Service(pub(super) Arc<Server>);

type Reply<T> = Result<Response<T>, Status>;
type Stream<T> = ReceiverStream<Result<T, Status>>;

#[tonic::async_trait]
impl api::agents_server::Agents for Service {
    type AskStream = UnboundedReceiverStream<Result<api::Activity, Status>>;
    type AttachStream = Stream<api::Update>;
    type ReadRowsStream = Stream<api::RowPage>;
    type StreamExportStream = Stream<api::ExportPart>;
    type WatchArtifactsStream = Stream<api::ArtifactList>;
    type WatchChangesStream = Stream<api::ChangeList>;
    type WatchSessionsStream = Stream<api::SessionEvent>;

    async fn get_server(&self, request: Request<Empty>) -> Reply<api::ServerInfo> {
        let (server, _) = self.0.admit(request)?;
        Ok(server.info().into())
    }

    async fn stop_server(&self, request: Request<Empty>) -> Reply<Empty> {
        let (server, _) = self.0.admit(request)?;
        detached(async move {
            startup::stop(&server).await;
            Ok(Empty {}.into())
        })
        .await
    }

    async fn upgrade_server(&self, request: Request<api::UpgradeRequest>) -> Reply<Empty> {
        let (server, request) = self.0.admit(request)?;
        startup::upgrade(&server, &request.program).await.map_err(refusal)?;
        Ok(Empty {}.into())
    }

    async fn create_session(&self, request: Request<api::CreateRequest>) -> Reply<api::Started> {
        let (server, request) = self.0.admit(request)?;
        Ok(detached(create::create(server, request)).await?.into())
    }

    async fn get_session(&self, request: Request<api::SessionRef>) -> Reply<api::Session> {
        let (server, request) = self.0.admit(request)?;
        Ok(server.find(&request.session)?.current().await?.into())
    }

    async fn list_sessions(&self, request: Request<api::ListRequest>) -> Reply<api::SessionList> {
        let (server, request) = self.0.admit(request)?;
        Ok(watching::list(&server, &request).await.into())
    }

    async fn watch_sessions(
        &self,
        request: Request<api::WatchRequest>,
    ) -> Reply<Self::WatchSessionsStream> {
        let (server, request) = self.0.admit(request)?;
        Ok(Response::new(watching::watch(server, request)?.into()))
    }

    async fn rename_session(&self, request: Request<api::RenameRequest>) -> Reply<api::Session> {
        let (server, request) = self.0.admit(request)?;
        Ok(detached(lifecycle::rename(server, request)).await?.into())
    }

    async fn stop_session(&self, request: Request<api::StopRequest>) -> Reply<api::Session> {
        let (server, request) = self.0.admit(request)?;
        Ok(lifecycle::stop_as_asked(server, request).await?.into())
    }

    async fn restart_session(&self, request: Request<api::RestartRequest>) -> Reply<api::Started> {
        let (server, request) = self.0.admit(request)?;
        Ok(detached(lifecycle::restart(server, request)).await?.into())
    }

    async fn remove_session(&self, request: Request<api::RemoveRequest>) -> Reply<Empty> {
        let (server, request) = self.0.admit(request)?;
        Ok(detached(lifecycle::remove(server, request)).await?.into())
    }

    async fn open_editor(&self, request: Request<api::EditorRequest>) -> Reply<api::Started> {
        let (server, request) = self.0.admit(request)?;
        Ok(detached(create::open_editor(server, request)).await?.into())
    }

    async fn send_prompt(&self, request: Request<api::PromptRequest>) -> Reply<api::Delivery> {
        let (server, request) = self.0.admit(request)?;
        Ok(prompt::send(server, request).await?.into())
    }

    async fn ask(&self, request: Request<api::AskRequest>) -> Reply<Self::AskStream> {
        let (server, request) = self.0.admit(request)?;
        Ok(Response::new(detached(headless::ask(server, request)).await?.into()))
    }

    async fn send_input(&self, request: Request<api::InputRequest>) -> Reply<Empty> {
        let (server, request) = self.0.admit(request)?;
        Ok(prompt::type_in(&server, request).await?.into())
    }

    async fn read_rows(&self, request: Request<api::ReadRequest>) -> Reply<Self::ReadRowsStream> {
        let (server, request) = self.0.admit(request)?;
        Ok(Response::new(reading::rows(&server, request).await?.into()))
    }

    async fn wait_for(&self, request: Request<api::WaitRequest>) -> Reply<api::Session> {
        let (server, request) = self.0.admit(request)?;
        Ok(reading::wait(server, request).await?.into())
    }

    async fn explain(&self, request: Request<api::SessionRef>) -> Reply<api::Explanation> {
        let (server, request) = self.0.admit(request)?;
        Ok(server.find(&request.session)?.ask(Session::explain).await?.into())
    }

    async fn attach(
        &self,
        request: Request<Streaming<api::ClientMessage>>,
    ) -> Reply<Self::AttachStream> {
        let (server, request) = self.0.admit(request)?;
        let (updates, receiver) = mpsc::channel(1);
        tokio::spawn(attach::serve(server, request, updates));
        Ok(Response::new(receiver.into()))
    }

    async fn get_choices(&self, request: Request<api::Caller>) -> Reply<api::Choices> {
        let (server, request) = self.0.admit(request)?;
        blocking(move || Ok(choices::choices(&server, request).into())).await
    }

    async fn list_folders(&self, request: Request<api::FolderRequest>) -> Reply<api::FolderList> {
        let (_, request) = self.0.admit(request)?;
        blocking(move || Ok(choices::folders(&request.dir).into())).await
    }

    async fn watch_artifacts(
        &self,
        request: Request<api::ArtifactRef>,
    ) -> Reply<Self::WatchArtifactsStream> {
        let (server, request) = self.0.admit(request)?;
        Ok(Response::new(artifacts::watch(server, request.root.into()).into()))
    }

    async fn read_artifact(&self, request: Request<api::ArtifactRef>) -> Reply<api::ArtifactText> {
        let (_, request) = self.0.admit(request)?;
        blocking(move || Ok(artifacts::read(&request)?.into())).await
    }

    async fn allow_host(&self, request: Request<api::AllowRequest>) -> Reply<api::Outcome> {
        let (server, request) = self.0.admit(request)?;
        let message = server
            .find(&request.session)?
            .ask(move |session| session.allow(&request.host))
            .await?
            .map_err(refusal)?;
        Ok(api::Outcome { message }.into())
    }

    async fn watch_changes(
        &self,
        request: Request<api::SessionRef>,
    ) -> Reply<Self::WatchChangesStream> {
        let (server, request) = self.0.admit(request)?;
        Ok(Response::new(review::watch(server.clone(), server.find(&request.session)?).into()))
    }

    async fn read_change(&self, request: Request<api::ChangeRef>) -> Reply<api::ArtifactText> {
        let (server, request) = self.0.admit(request)?;
        Ok(review::read(server, request).await?.into())
    }

    async fn integrate(&self, request: Request<api::IntegrateRequest>) -> Reply<api::Outcome> {
        let (server, request) = self.0.admit(request)?;
        Ok(detached(review::integrate(server, request)).await?.into())
    }

    async fn search_conversations(
        &self,
        request: Request<api::SearchRequest>,
    ) -> Reply<api::ConversationList> {
        let (server, request) = self.0.admit(request)?;
        Ok(history::search(server, request).await?.into())
    }

    async fn preview_conversation(
        &self,
        request: Request<api::PreviewRequest>,
    ) -> Reply<api::ArtifactText> {
        let (server, request) = self.0.admit(request)?;
        Ok(history::preview(server, request).await?.into())
    }

    async fn forget_conversations(&self, request: Request<api::ForgetRequest>) -> Reply<Empty> {
        let (server, request) = self.0.admit(request)?;
        Ok(history::forget(server, request).await?.into())
    }

    async fn export_conversation(&self, request: Request<api::ExportRequest>) -> Reply<api::Files> {
        let (server, request) = self.0.admit(request)?;
        Ok(history::export(server, request).await?.into())
    }

    async fn stream_export(
        &self,
        request: Request<api::ExportRequest>,
    ) -> Reply<Self::StreamExportStream> {
        let (server, request) = self.0.admit(request)?;
        Ok(Response::new(history::stream_export(server, request).await?.into()))
    }

    async fn import_conversation(&self, request: Request<api::Files>) -> Reply<api::Imported> {
        let (server, request) = self.0.admit(request)?;
        Ok(history::import(server, request).await?.into())
    }

    async fn hand_off(&self, request: Request<api::HandoffRequest>) -> Reply<api::Files> {
        let (server, request) = self.0.admit(request)?;
        Ok(history::hand_off(server, request).await?.into())
    }
}
