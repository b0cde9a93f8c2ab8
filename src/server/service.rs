//! The gRPC service. Each call finds out who is calling, and hands its request to the engine.

use std::pin::Pin;
use std::sync::Arc;

use tokio::net::UnixStream;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::{ReceiverStream, UnboundedReceiverStream};
use tonic::{Request, Response, Status, Streaming};

use super::attach::Outgoing;
use super::{
    attach, blame, chat, checks, conversations, queue, replies, requests, review, team, tickets,
    upgrade, usage, web,
};
use crate::api::direct::{self, Incoming};
use crate::api::{self, Empty};
use crate::base::tasks;
use crate::config::Paths;
use crate::engine::{self, Caller, Engine, ExportPart, KeeperLink, RemoveRequest, Step, on_worker};
use crate::repo::MergeKind;
use crate::team::knowledge::Verdict;
use crate::team::persona::NewPersona;

#[derive(Clone)]
pub struct Service {
    pub engine: Arc<Engine>,
    pub keeper: KeeperLink,
    pub paths: Arc<Paths>,
    /// This server runs because the program that was to replace it has failed.
    pub upgrade_failed: bool,
    pub socket: Socket,
}

/// The socket that a service answers on decides who is calling.
#[derive(Clone)]
pub enum Socket {
    Main,
    OfSession(engine::Identity),
    Web,
    Chat,
}

type Reply<T> = Result<Response<T>, Status>;
type Stream<T> = Pin<Box<dyn tokio_stream::Stream<Item = Result<T, Status>> + Send>>;

fn reply<T>(message: T) -> Reply<T> {
    Ok(Response::new(message))
}

fn stream<T: 'static, M: 'static>(
    items: impl tokio_stream::Stream<Item = engine::Result<T>> + Send + 'static,
    convert: fn(T) -> M,
) -> Reply<Stream<M>> {
    reply(Box::pin(items.map(move |item| Ok(convert(item?)))))
}

impl Service {
    /// Whoever can connect to the main socket is the user, unless the request's header narrows
    /// that.
    async fn admit<T>(&self, request: Request<T>) -> Result<(Caller, T), Status> {
        let identity = match &self.socket {
            Socket::Main => requests::identity(request.metadata())?,
            Socket::OfSession(identity) => identity.clone(),
            Socket::Chat => engine::Identity::Chat(chat::sender(request.metadata())?),
            Socket::Web => {
                engine::Identity::Gateway(requests::header(request.metadata(), api::TOKEN_HEADER)?)
            }
        };
        Ok((self.engine.caller(identity).await?, request.into_inner()))
    }

    async fn attach_client(&self, caller: &Caller) -> Result<attach::Client, Status> {
        let attachment = caller.attach()?;
        let server = match attachment.is_at_desk() {
            true => Some(self.server_info(caller).await?),
            false => None,
        };
        Ok(attach::Client::new(attachment, server))
    }

    /// Serves a client of the direct channel, which is admitted as a call with no header is.
    pub async fn attach_directly(self, stream: UnixStream) -> anyhow::Result<()> {
        let (mut reader, writer) = direct::open(stream, api::MAX_MESSAGE)?;
        reader.expect_greeting().await?;
        let (caller, ()) = self.admit(Request::new(())).await?;
        let client = self.attach_client(&caller).await?;
        client.serve(Incoming::Direct(reader), Outgoing::Direct(writer)).await;
        Ok(())
    }

    async fn server_info(&self, caller: &Caller) -> Result<api::ServerInfo, Status> {
        let problems = caller.problems()?;
        Ok(api::ServerInfo {
            pid: std::process::id(),
            keeper_pid: self.keeper.pid(),
            socket: self.paths.socket().to_string_lossy().into(),
            version: crate::VERSION.into(),
            outdated: on_worker(|| Ok(upgrade::is_outdated())).await?,
            problems,
            upgrade_failed: self.upgrade_failed,
            has_later_fields: true,
        })
    }
}

#[tonic::async_trait]
impl api::agents_server::Agents for Service {
    type AskStream = Stream<api::Activity>;
    type AttachStream = ReceiverStream<Result<api::Update, Status>>;
    type PromptFromChatStream = Stream<api::ChatProgress>;
    type ReadRowsStream = Stream<api::RowPage>;
    type StreamDiffStream = Stream<api::DiffPart>;
    type StreamExportStream = Stream<api::ExportPart>;
    type WatchAlertsStream = Stream<api::AlertList>;
    type WatchArtifactsStream = Stream<api::ArtifactList>;
    type WatchChangesStream = Stream<api::ChangeList>;
    type WatchConversationStream = Stream<api::ConversationPage>;
    type WatchGrantStream = Stream<api::OwnGrant>;
    type WatchHostsStream = Stream<api::OtherHostList>;
    type WatchQueueStream = Stream<api::Queue>;
    type WatchSessionsStream = Stream<api::SessionEvent>;
    type WatchTeamStream = Stream<api::Team>;

    async fn get_server(&self, request: Request<Empty>) -> Reply<api::ServerInfo> {
        let (caller, _) = self.admit(request).await?;
        reply(self.server_info(&caller).await?)
    }

    async fn stop_server(&self, request: Request<Empty>) -> Reply<Empty> {
        let (caller, _) = self.admit(request).await?;
        caller.stop_server().await?;
        reply(Empty {})
    }

    async fn upgrade_server(&self, request: Request<api::UpgradeRequest>) -> Reply<Empty> {
        let (caller, request) = self.admit(request).await?;
        upgrade::begin(&caller, &self.engine, &self.keeper, requests::given(request.program))
            .await?;
        reply(Empty {})
    }

    async fn create_session(&self, request: Request<api::CreateRequest>) -> Reply<api::Started> {
        let (caller, request) = self.admit(request).await?;
        reply(replies::started(caller.create_session(requests::create(request)?).await?))
    }

    async fn get_session(&self, request: Request<api::SessionRef>) -> Reply<api::Session> {
        let (caller, request) = self.admit(request).await?;
        let info = caller.get_session(&request.session).await?;
        reply(replies::session(&info))
    }

    async fn list_sessions(&self, request: Request<api::ListRequest>) -> Reply<api::SessionList> {
        let (caller, request) = self.admit(request).await?;
        let all = caller.list_sessions(requests::list(request)).await?;
        reply(api::SessionList {
            sessions: all.iter().map(|info| replies::session(info)).collect(),
        })
    }

    async fn watch_sessions(
        &self,
        request: Request<api::WatchRequest>,
    ) -> Reply<Self::WatchSessionsStream> {
        let (caller, request) = self.admit(request).await?;
        let events = caller.watch_sessions(requests::watch(request))?;
        stream(ReceiverStream::new(events), replies::watched)
    }

    async fn rename_session(&self, request: Request<api::RenameRequest>) -> Reply<api::Session> {
        let (caller, request) = self.admit(request).await?;
        let info = caller.rename_session(&request.session, request.name).await?;
        reply(replies::session(&info))
    }

    async fn stop_session(&self, request: Request<api::StopRequest>) -> Reply<api::Session> {
        let (caller, request) = self.admit(request).await?;
        let info = caller.stop_session(&request.session, request.after_turn).await?;
        reply(replies::session(&info))
    }

    async fn restart_session(&self, request: Request<api::RestartRequest>) -> Reply<api::Started> {
        let (caller, request) = self.admit(request).await?;
        let (session, restart) = requests::restart(request);
        reply(replies::started(caller.restart_session(&session, restart).await?))
    }

    async fn sleep_session(&self, request: Request<api::SessionRef>) -> Reply<api::Session> {
        let (caller, request) = self.admit(request).await?;
        reply(replies::session(&*caller.sleep_session(&request.session).await?))
    }

    async fn wake_session(&self, request: Request<api::SessionRef>) -> Reply<Empty> {
        let (caller, request) = self.admit(request).await?;
        caller.wake_session(&request.session).await?;
        reply(Empty {})
    }

    async fn remove_session(&self, request: Request<api::RemoveRequest>) -> Reply<Empty> {
        let (caller, request) = self.admit(request).await?;
        let api::RemoveRequest { session, force, discard } = request;
        caller.remove_session(&session, RemoveRequest { force, discard }).await?;
        reply(Empty {})
    }

    async fn open_editor(&self, request: Request<api::EditorRequest>) -> Reply<api::Started> {
        let (caller, request) = self.admit(request).await?;
        reply(replies::started(caller.open_editor(requests::editor(request)?).await?))
    }

    async fn send_prompt(&self, request: Request<api::PromptRequest>) -> Reply<api::Delivery> {
        let (caller, request) = self.admit(request).await?;
        let (session, prompt) = requests::prompt(request);
        reply(api::Delivery { turn: caller.send_prompt(&session, prompt).await? })
    }

    async fn queue_prompt(&self, request: Request<api::QueueRequest>) -> Reply<api::Queued> {
        let (caller, request) = self.admit(request).await?;
        let (session, prompt) = queue::request(request);
        let (id, status) = caller.queue_prompt(&session, prompt).await?;
        reply(api::Queued { id: id.to_string(), queue: Some(queue::reply(status)) })
    }

    async fn get_queue(&self, request: Request<api::SessionRef>) -> Reply<api::Queue> {
        let (caller, request) = self.admit(request).await?;
        reply(queue::reply(caller.get_queue(&request.session)?))
    }

    async fn watch_queue(
        &self,
        request: Request<api::WatchQueueRequest>,
    ) -> Reply<Self::WatchQueueStream> {
        let (caller, request) = self.admit(request).await?;
        let changes = caller.watch_queue(&request.session, requests::given(request.hold)).await?;
        stream(ReceiverStream::new(changes), queue::reply)
    }

    async fn change_queue(&self, request: Request<api::QueueChange>) -> Reply<api::Queue> {
        let (caller, request) = self.admit(request).await?;
        // A caller without the right hears that, whatever it has asked.
        caller.permit(engine::Call::ChangeQueue)?;
        let change = queue::change(request.kind)?;
        reply(queue::reply(caller.change_queue(&request.session, change).await?))
    }

    async fn ask(&self, request: Request<api::AskRequest>) -> Reply<Self::AskStream> {
        let (caller, request) = self.admit(request).await?;
        let (session, turn) = requests::ask(request)?;
        stream(UnboundedReceiverStream::new(caller.ask(session, turn).await?), replies::activity)
    }

    async fn send_input(&self, request: Request<api::InputRequest>) -> Reply<Empty> {
        let (caller, request) = self.admit(request).await?;
        caller.send_input(&request.session, requests::inputs(request.inputs)?).await?;
        reply(Empty {})
    }

    async fn answer_dialog(&self, request: Request<api::AnswerRequest>) -> Reply<api::Session> {
        let (caller, request) = self.admit(request).await?;
        let session = caller.answer_dialog(&request.session, requests::answer(&request)?).await?;
        reply(replies::session(&session))
    }

    async fn read_rows(&self, request: Request<api::ReadRequest>) -> Reply<Self::ReadRowsStream> {
        let (caller, request) = self.admit(request).await?;
        let pages = caller.read_rows(&request.session, requests::rows(&request)).await?;
        stream(ReceiverStream::new(pages), replies::row_page)
    }

    async fn wait_for(&self, request: Request<api::WaitRequest>) -> Reply<api::Session> {
        let (caller, request) = self.admit(request).await?;
        let (session, wait) = requests::wait(request);
        let info = caller.wait_for(&session, wait).await?;
        reply(replies::session(&info))
    }

    async fn explain(&self, request: Request<api::SessionRef>) -> Reply<api::Explanation> {
        let (caller, request) = self.admit(request).await?;
        let (info, evidence) = caller.explain(&request.session).await?;
        reply(replies::explanation(&info, evidence))
    }

    async fn attach(
        &self,
        request: Request<Streaming<api::ClientMessage>>,
    ) -> Reply<Self::AttachStream> {
        let (caller, incoming) = self.admit(request).await?;
        let client = self.attach_client(&caller).await?;
        let (updates, receiver) = mpsc::channel(1);
        tasks::spawn(client.serve(Incoming::Grpc(incoming.into()), Outgoing::Grpc(updates)));
        reply(receiver.into())
    }

    async fn get_choices(&self, request: Request<api::Caller>) -> Reply<api::Choices> {
        let (caller, request) = self.admit(request).await?;
        reply(replies::choices(caller.choices(requests::client(Some(request))).await?))
    }

    async fn list_folders(&self, request: Request<api::FolderRequest>) -> Reply<api::FolderList> {
        let (caller, request) = self.admit(request).await?;
        reply(api::FolderList { names: caller.list_folders(request.dir.into()).await? })
    }

    async fn list_branches(
        &self,
        request: Request<api::BranchListRequest>,
    ) -> Reply<api::BranchList> {
        let (caller, request) = self.admit(request).await?;
        let client = requests::client(request.caller);
        reply(api::BranchList { names: caller.list_branches(request.dir, client).await? })
    }

    async fn watch_artifacts(
        &self,
        request: Request<api::ArtifactRef>,
    ) -> Reply<Self::WatchArtifactsStream> {
        let (caller, request) = self.admit(request).await?;
        stream(
            ReceiverStream::new(caller.watch_artifacts(request.root.into())?),
            replies::artifacts,
        )
    }

    async fn read_artifact(&self, request: Request<api::ArtifactRef>) -> Reply<api::ArtifactText> {
        let (caller, request) = self.admit(request).await?;
        reply(replies::text(caller.read_artifact(request.root.into(), request.path).await?))
    }

    async fn allow_host(&self, request: Request<api::AllowRequest>) -> Reply<api::Outcome> {
        let (caller, request) = self.admit(request).await?;
        let info = caller.allow_host(&request.session, request.host.clone()).await?;
        reply(api::Outcome { message: format!("{} may now reach {}", info.name, request.host) })
    }

    async fn watch_changes(
        &self,
        request: Request<api::SessionRef>,
    ) -> Reply<Self::WatchChangesStream> {
        let (caller, request) = self.admit(request).await?;
        stream(ReceiverStream::new(caller.watch_changes(&request.session)?), review::changes)
    }

    async fn read_change(&self, request: Request<api::ChangeRef>) -> Reply<api::ArtifactText> {
        let (caller, request) = self.admit(request).await?;
        let old_path = requests::given(request.renamed_from);
        reply(replies::text(caller.read_change(&request.session, request.path, old_path).await?))
    }

    async fn stream_diff(
        &self,
        request: Request<api::SessionRef>,
    ) -> Reply<Self::StreamDiffStream> {
        let (caller, request) = self.admit(request).await?;
        stream(ReceiverStream::new(caller.stream_diff(&request.session)?), review::diff_part)
    }

    async fn edit_review(&self, request: Request<api::ReviewEdit>) -> Reply<api::Review> {
        let (caller, request) = self.admit(request).await?;
        let changes = review::from_api(request.changes.unwrap_or_default());
        reply(review::to_api(caller.edit_review(&request.session, changes).await?))
    }

    async fn squash(&self, request: Request<api::SquashRequest>) -> Reply<api::Outcome> {
        let (caller, request) = self.admit(request).await?;
        let step = Step::Merge(MergeKind::Squash(request.message));
        let client = requests::client(request.caller);
        reply(api::Outcome { message: caller.integrate(&request.session, step, client).await? })
    }

    async fn open_pull_request(&self, request: Request<api::BranchRequest>) -> Reply<api::Outcome> {
        let (caller, request) = self.admit(request).await?;
        let client = requests::client(request.caller);
        let message = caller.integrate(&request.session, Step::PullRequest, client).await?;
        reply(api::Outcome { message })
    }

    async fn prepare_resolution(
        &self,
        request: Request<api::BranchRequest>,
    ) -> Reply<api::Resolution> {
        let (caller, request) = self.admit(request).await?;
        let client = requests::client(request.caller);
        let prompt = caller.integrate(&request.session, Step::PrepareResolution, client).await?;
        reply(api::Resolution { prompt })
    }

    async fn integrate(&self, request: Request<api::IntegrateRequest>) -> Reply<api::Outcome> {
        let (caller, request) = self.admit(request).await?;
        let step = requests::step(&request);
        let client = requests::client(request.caller);
        reply(api::Outcome { message: caller.integrate(&request.session, step, client).await? })
    }

    async fn search_conversations(
        &self,
        request: Request<api::SearchRequest>,
    ) -> Reply<api::ConversationList> {
        let (caller, request) = self.admit(request).await?;
        if let Some(agrees) = request.capture_outside {
            // From anybody but the user the answer counts for nothing, and the search goes on.
            _ = caller.answer_capture_question(agrees);
        }
        reply(replies::conversations(caller.search_conversations(requests::search(request)).await?))
    }

    async fn preview_conversation(
        &self,
        request: Request<api::PreviewRequest>,
    ) -> Reply<api::ArtifactText> {
        let (caller, request) = self.admit(request).await?;
        let (name, preview) = requests::preview(request);
        reply(replies::text(caller.preview_conversation(&name, preview).await?))
    }

    async fn read_conversation(
        &self,
        request: Request<api::PageRequest>,
    ) -> Reply<api::ConversationPage> {
        let (caller, request) = self.admit(request).await?;
        let (name, page) = conversations::page_request(request);
        reply(conversations::page(caller.read_conversation(&name, page).await?))
    }

    async fn watch_conversation(
        &self,
        request: Request<api::ConversationRef>,
    ) -> Reply<Self::WatchConversationStream> {
        let (caller, request) = self.admit(request).await?;
        let pages = caller.watch_conversation(&request.conversation).await?;
        stream(ReceiverStream::new(pages), conversations::page)
    }

    async fn get_last_answer(
        &self,
        request: Request<api::LastAnswerRequest>,
    ) -> Reply<api::ArtifactText> {
        let (caller, request) = self.admit(request).await?;
        let text = caller.last_answer(&request.conversation, request.turn).await?;
        reply(api::ArtifactText { text, truncated: false })
    }

    async fn forget_conversations(&self, request: Request<api::ForgetRequest>) -> Reply<Empty> {
        let (caller, request) = self.admit(request).await?;
        caller.forget_conversations(&request.conversations).await?;
        reply(Empty {})
    }

    async fn export_conversation(&self, request: Request<api::ExportRequest>) -> Reply<api::Files> {
        let (caller, request) = self.admit(request).await?;
        let format = requests::export_format(&request);
        let mut parts = caller.export_conversation(&request.conversation, format).await?;
        let mut whole = api::Files::default();
        while let Some(part) = parts.recv().await {
            match part? {
                ExportPart::Data { file, data } => {
                    whole.files.entry(file).or_default().extend(data)
                }
                ExportPart::End { warnings } => return reply(api::Files { warnings, ..whole }),
            }
        }
        Err(Status::internal("the export ended early"))
    }

    async fn stream_export(
        &self,
        request: Request<api::ExportRequest>,
    ) -> Reply<Self::StreamExportStream> {
        let (caller, request) = self.admit(request).await?;
        let format = requests::export_format(&request);
        let parts = caller.export_conversation(&request.conversation, format).await?;
        stream(ReceiverStream::new(parts), replies::export_part)
    }

    async fn import_conversation(&self, request: Request<api::Files>) -> Reply<api::Imported> {
        let (caller, request) = self.admit(request).await?;
        let engine::Imported { meta, warnings } = caller.import_conversation(request.files).await?;
        reply(api::Imported { conversation: Some(replies::conversation(meta)), warnings })
    }

    async fn get_usage(&self, request: Request<api::UsageRequest>) -> Reply<api::UsageReport> {
        let (caller, request) = self.admit(request).await?;
        reply(usage::report(caller.usage(usage::query(request)?).await?))
    }

    async fn hand_off(&self, request: Request<api::HandoffRequest>) -> Reply<api::Files> {
        let (caller, request) = self.admit(request).await?;
        let (session, handoff) = requests::handoff(request);
        reply(replies::handoff(caller.hand_off(&session, handoff).await?))
    }

    async fn list_handoffs(&self, request: Request<api::HandoffRef>) -> Reply<api::HandoffList> {
        let (caller, request) = self.admit(request).await?;
        reply(replies::handoffs(caller.list_handoffs(requests::handoff_ref(request)).await?))
    }

    async fn preview_handoff(&self, request: Request<api::HandoffRef>) -> Reply<api::ArtifactText> {
        let (caller, request) = self.admit(request).await?;
        reply(replies::text(caller.preview_handoff(requests::handoff_ref(request)).await?))
    }

    async fn commit_handoff(&self, request: Request<api::HandoffRef>) -> Reply<api::Outcome> {
        let (caller, request) = self.admit(request).await?;
        reply(api::Outcome {
            message: caller.commit_handoff(requests::handoff_ref(request)).await?,
        })
    }

    async fn get_team(&self, request: Request<api::TeamRef>) -> Reply<api::Team> {
        let (caller, request) = self.admit(request).await?;
        reply(team::status(caller.get_team(team::wanted(Some(request))).await?))
    }

    async fn watch_team(&self, request: Request<api::TeamRef>) -> Reply<Self::WatchTeamStream> {
        let (caller, request) = self.admit(request).await?;
        let statuses = caller.watch_team(team::wanted(Some(request))).await?;
        stream(ReceiverStream::new(statuses), team::status)
    }

    async fn init_team(&self, request: Request<api::InitTeamRequest>) -> Reply<api::TeamOutcome> {
        let (caller, request) = self.admit(request).await?;
        reply(team::outcome(caller.init_team(team::wanted(request.team), request.adopt).await?))
    }

    async fn trust_team(&self, request: Request<api::TeamRef>) -> Reply<api::TeamOutcome> {
        let (caller, request) = self.admit(request).await?;
        reply(team::outcome(caller.trust_team(team::wanted(Some(request))).await?))
    }

    async fn commit_team(
        &self,
        request: Request<api::CommitTeamRequest>,
    ) -> Reply<api::TeamOutcome> {
        let (caller, request) = self.admit(request).await?;
        let message = requests::given(request.message);
        reply(team::outcome(caller.commit_team(team::wanted(request.team), message).await?))
    }

    async fn compile_rules(&self, request: Request<api::RulesRequest>) -> Reply<api::RulesReport> {
        let (caller, request) = self.admit(request).await?;
        let mode = team::rules_mode(&request);
        reply(team::rules(caller.compile_rules(team::wanted(request.team), mode).await?))
    }

    async fn get_context(&self, request: Request<api::ContextRequest>) -> Reply<api::TeamOutcome> {
        let (caller, request) = self.admit(request).await?;
        let context = engine::ContextRequest {
            agent: requests::given(request.agent),
            persona: requests::given(request.persona),
            ticket: requests::given(request.ticket),
            has_context: !request.no_context,
        };
        reply(team::outcome(caller.get_context(team::wanted(request.team), context).await?))
    }

    async fn list_personas(&self, request: Request<api::PersonaRef>) -> Reply<api::PersonaList> {
        let (caller, request) = self.admit(request).await?;
        let name = requests::given(request.name);
        let list = caller.list_personas(team::wanted(request.team), name, request.all).await?;
        reply(api::PersonaList {
            personas: list.personas.iter().map(|persona| team::persona(persona)).collect(),
            standing: team::standing(list.standing),
            problems: list.problems,
        })
    }

    async fn create_persona(&self, request: Request<api::NewPersona>) -> Reply<api::TeamOutcome> {
        let (caller, request) = self.admit(request).await?;
        let new = NewPersona {
            name: request.name,
            template: requests::given(request.template),
            text: requests::given(request.text),
        };
        reply(team::outcome(caller.create_persona(team::wanted(request.team), new).await?))
    }

    async fn remove_persona(&self, request: Request<api::PersonaRef>) -> Reply<api::TeamOutcome> {
        let (caller, request) = self.admit(request).await?;
        reply(team::outcome(caller.remove_persona(team::wanted(request.team), request.name).await?))
    }

    async fn add_knowledge(&self, request: Request<api::NewEntry>) -> Reply<api::AddedEntry> {
        let (caller, request) = self.admit(request).await?;
        let (wanted, draft) = team::draft(request)?;
        let added = caller.add_knowledge(wanted, draft).await?;
        let entry = Some(team::entry(added.entry));
        reply(api::AddedEntry { entry, new: added.is_new, warnings: added.warnings })
    }

    async fn search_knowledge(
        &self,
        request: Request<api::KnowledgeQuery>,
    ) -> Reply<api::KnowledgeList> {
        let (caller, request) = self.admit(request).await?;
        let (wanted, search) = team::search(request)?;
        reply(team::found(caller.search_knowledge(wanted, search).await?))
    }

    async fn read_knowledge(&self, request: Request<api::KnowledgeRef>) -> Reply<api::WikiPage> {
        let (caller, request) = self.admit(request).await?;
        let name = requests::given(request.name);
        reply(team::document(caller.read_knowledge(team::wanted(request.team), name).await?))
    }

    async fn review_knowledge(
        &self,
        request: Request<api::KnowledgeReview>,
    ) -> Reply<api::KnowledgeEntry> {
        let (caller, request) = self.admit(request).await?;
        let verdict = if request.accept { Verdict::Accepted } else { Verdict::Retired };
        let hash = requests::given(request.hash);
        let wanted = team::wanted(request.team);
        reply(team::entry(caller.review_knowledge(wanted, request.id, verdict, hash).await?))
    }

    async fn distil_knowledge(
        &self,
        request: Request<api::DistilRequest>,
    ) -> Reply<api::Distilled> {
        let (caller, request) = self.admit(request).await?;
        let request = engine::DistilRequest {
            conversation: request.conversation,
            agent: requests::given(request.agent),
            client: requests::client(request.caller),
        };
        let distilled = caller.distil_knowledge(request).await?;
        let proposals = distilled.proposals.into_iter().map(team::entry).collect();
        reply(api::Distilled { proposals, warnings: distilled.warnings })
    }

    async fn export_wiki(&self, request: Request<api::TeamRef>) -> Reply<api::Files> {
        let (caller, request) = self.admit(request).await?;
        let (pages, warnings) = caller.export_wiki(team::wanted(Some(request))).await?;
        let files = pages.into_iter().map(|(name, text)| (name, text.into_bytes())).collect();
        reply(api::Files { files, warnings, ..Default::default() })
    }

    async fn list_tickets(&self, request: Request<api::TicketQuery>) -> Reply<api::TicketList> {
        let (caller, request) = self.admit(request).await?;
        let query = tickets::query(&request)?;
        reply(tickets::list(caller.list_tickets(team::wanted(request.team), query).await?))
    }

    async fn get_ticket(&self, request: Request<api::TicketRef>) -> Reply<api::Ticket> {
        let (caller, request) = self.admit(request).await?;
        reply(tickets::shown(caller.get_ticket(team::wanted(request.team), request.id).await?))
    }

    async fn create_ticket(&self, request: Request<api::NewTicket>) -> Reply<api::TicketOutcome> {
        let (caller, mut request) = self.admit(request).await?;
        let wanted = team::wanted(request.team.take());
        reply(tickets::outcome(caller.create_ticket(wanted, tickets::text(request)?).await?))
    }

    async fn change_ticket(
        &self,
        request: Request<api::TicketChange>,
    ) -> Reply<api::TicketOutcome> {
        let (caller, mut request) = self.admit(request).await?;
        let wanted = team::wanted(request.team.take());
        let id = request.id.clone();
        let version = requests::given(request.version.clone());
        let change = tickets::change(request)?;
        reply(tickets::outcome(caller.change_ticket(wanted, id, change, version).await?))
    }

    async fn start_ticket(&self, request: Request<api::StartTicketRequest>) -> Reply<api::Started> {
        let (caller, request) = self.admit(request).await?;
        let session = requests::create(request.session.unwrap_or_default())?;
        reply(replies::started(caller.start_ticket(request.id, request.take, session).await?))
    }

    async fn judge(&self, request: Request<api::JudgeRequest>) -> Reply<api::Judgement> {
        let (caller, request) = self.admit(request).await?;
        let wanted = engine::JudgeRequest {
            conversation: request.conversation,
            reader: requests::given(request.with_agent.clone()),
            client: requests::client(request.caller),
        };
        reply(checks::judgement(caller.judge(wanted).await?, &request.with_agent))
    }

    async fn scan_conversation(
        &self,
        request: Request<api::ConversationRef>,
    ) -> Reply<api::SecretList> {
        let (caller, request) = self.admit(request).await?;
        reply(checks::secrets(caller.scan_conversation(&request.conversation).await?))
    }

    async fn run_persona(&self, request: Request<api::RunRequest>) -> Reply<api::Run> {
        let (caller, request) = self.admit(request).await?;
        let outcome = caller.run_persona(checks::run_request(request)?).await?;
        reply(api::Run {
            warnings: outcome.warnings,
            denied: outcome.was_denied,
            ..checks::run(outcome.run)
        })
    }

    async fn report_findings(&self, request: Request<api::Report>) -> Reply<api::Outcome> {
        let (caller, request) = self.admit(request).await?;
        reply(api::Outcome {
            message: caller.report_findings(request.summary, request.findings).await?,
        })
    }

    async fn list_runs(&self, request: Request<api::RunQuery>) -> Reply<api::RunList> {
        let (caller, request) = self.admit(request).await?;
        let limit = if request.limit == 0 { usize::MAX } else { request.limit as usize };
        let list = caller
            .list_runs(team::wanted(request.team), requests::given(request.id), limit)
            .await?;
        let runs = list.runs.into_iter().map(checks::run).collect();
        reply(api::RunList { runs, problems: list.problems })
    }

    async fn release_server(&self, request: Request<api::ReleaseRequest>) -> Reply<api::Released> {
        let (caller, request) = self.admit(request).await?;
        reply(api::Released { stopping: caller.release_server(request.started).await? })
    }

    async fn blame(&self, request: Request<api::BlameRequest>) -> Reply<api::Blamed> {
        let (caller, request) = self.admit(request).await?;
        let wanted = team::wanted(request.team);
        reply(blame::blamed(caller.blame(wanted, request.path, request.line).await?))
    }

    async fn audit(&self, request: Request<api::AuditQuery>) -> Reply<api::AuditLog> {
        let (caller, mut request) = self.admit(request).await?;
        let wanted = team::wanted(request.team.take());
        reply(checks::audit(caller.audit(wanted, checks::audit_query(request)?).await?))
    }

    async fn start_web(&self, request: Request<api::StartWebRequest>) -> Reply<api::Web> {
        let (caller, request) = self.admit(request).await?;
        let settings = request.settings.map(web::settings).transpose()?;
        reply(web::status(caller.start_web(settings, requests::client(request.caller)).await?))
    }

    async fn stop_web(&self, request: Request<Empty>) -> Reply<Empty> {
        let (caller, _) = self.admit(request).await?;
        caller.stop_web().await?;
        reply(Empty {})
    }

    async fn get_web(&self, request: Request<Empty>) -> Reply<api::Web> {
        let (caller, _) = self.admit(request).await?;
        reply(web::status(caller.web_status()?))
    }

    async fn pair_device(&self, request: Request<api::PairRequest>) -> Reply<api::Invitation> {
        let (caller, request) = self.admit(request).await?;
        let client = requests::client(request.caller);
        reply(web::invitation(caller.pair_device(request.name, client).await?))
    }

    async fn share_session(&self, request: Request<api::ShareRequest>) -> Reply<api::Invitation> {
        let (caller, request) = self.admit(request).await?;
        let (session, share) = web::share(request)?;
        reply(web::invitation(caller.share_session(&session, share).await?))
    }

    async fn list_grants(&self, request: Request<Empty>) -> Reply<api::GrantList> {
        let (caller, _) = self.admit(request).await?;
        reply(api::GrantList {
            grants: caller.list_grants().await?.into_iter().map(web::holder).collect(),
        })
    }

    async fn revoke_grant(&self, request: Request<api::GrantRef>) -> Reply<api::Grant> {
        let (caller, request) = self.admit(request).await?;
        reply(web::holder(caller.revoke_grant(&request.id).await?))
    }

    async fn report_web(&self, request: Request<api::WebReport>) -> Reply<Empty> {
        let (caller, request) = self.admit(request).await?;
        caller.report_web(web::health(request))?;
        reply(Empty {})
    }

    async fn redeem_code(&self, request: Request<api::RedeemRequest>) -> Reply<api::Redeemed> {
        let (caller, request) = self.admit(request).await?;
        let (listed, token) = caller.redeem_code(&request.code, &request.name).await?;
        reply(api::Redeemed { grant: Some(web::grant(listed)), token })
    }

    async fn watch_grant(&self, request: Request<Empty>) -> Reply<Self::WatchGrantStream> {
        let (caller, _) = self.admit(request).await?;
        stream(ReceiverStream::new(caller.watch_grant()?), web::own_grant)
    }

    async fn unpair(&self, request: Request<Empty>) -> Reply<api::Grant> {
        let (caller, _) = self.admit(request).await?;
        reply(web::grant(caller.unpair().await?))
    }

    async fn watch_hosts(&self, request: Request<Empty>) -> Reply<Self::WatchHostsStream> {
        let (caller, _) = self.admit(request).await?;
        stream(ReceiverStream::new(caller.watch_hosts()?), web::other_hosts)
    }

    async fn start_chat(&self, request: Request<api::Caller>) -> Reply<api::Chat> {
        let (caller, request) = self.admit(request).await?;
        reply(chat::status(caller.start_chat(requests::client(Some(request))).await?))
    }

    async fn stop_chat(&self, request: Request<Empty>) -> Reply<Empty> {
        let (caller, _) = self.admit(request).await?;
        caller.stop_chat().await?;
        reply(Empty {})
    }

    async fn get_chat(&self, request: Request<Empty>) -> Reply<api::Chat> {
        let (caller, _) = self.admit(request).await?;
        reply(chat::status(caller.chat_status().await?))
    }

    async fn pair_chat_user(&self, request: Request<api::ChatPairRequest>) -> Reply<api::Grant> {
        let (caller, request) = self.admit(request).await?;
        let client = requests::client(request.caller);
        reply(chat::user(caller.pair_chat_user(request.code, client).await?))
    }

    async fn get_channel(&self, request: Request<api::ChannelRef>) -> Reply<api::ChannelSettings> {
        let (caller, request) = self.admit(request).await?;
        reply(chat::settings(caller.channel_settings(request.channel).await?))
    }

    async fn report_channel(&self, request: Request<api::ChatChannel>) -> Reply<Empty> {
        let (caller, request) = self.admit(request).await?;
        caller.report_channel(chat::report(request))?;
        reply(Empty {})
    }

    async fn watch_alerts(
        &self,
        request: Request<api::ChannelRef>,
    ) -> Reply<Self::WatchAlertsStream> {
        let (caller, request) = self.admit(request).await?;
        stream(ReceiverStream::new(caller.watch_alerts(request.channel)?), chat::alerts)
    }

    async fn knock(&self, request: Request<Empty>) -> Reply<api::Outcome> {
        let (caller, _) = self.admit(request).await?;
        reply(api::Outcome { message: caller.knock().await? })
    }

    async fn get_chat_view(&self, request: Request<Empty>) -> Reply<api::ChatView> {
        let (caller, _) = self.admit(request).await?;
        reply(chat::view(caller.chat_view().await?))
    }

    async fn prompt_from_chat(
        &self,
        request: Request<api::ChatPrompt>,
    ) -> Reply<Self::PromptFromChatStream> {
        let (caller, request) = self.admit(request).await?;
        stream(ReceiverStream::new(caller.prompt_from_chat(chat::prompt(request))?), chat::progress)
    }

    async fn control_from_chat(&self, request: Request<api::ChatControl>) -> Reply<api::Outcome> {
        let (caller, request) = self.admit(request).await?;
        let message = match request.kind {
            Some(api::chat_control::Kind::Renew(_)) => caller.renew_from_chat().await?,
            Some(api::chat_control::Kind::Stop(session)) if !session.is_empty() => {
                caller.stop_at_desk(&session).await?
            }
            _ => caller.stop_own_turns().await?,
        };
        reply(api::Outcome { message })
    }

    async fn read_alert(&self, request: Request<api::AlertRef>) -> Reply<api::Alert> {
        let (caller, request) = self.admit(request).await?;
        reply(chat::alert(caller.read_alert(&request.session, &request.id).await?))
    }
}
