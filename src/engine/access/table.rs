//! The one table of rights: which principal may make which call, on which sessions.

/// Everything that a client can ask of the engine. Its name in snake case is in the event log.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Call {
    GetServer,
    StopServer,
    UpgradeServer,
    CreateSession,
    OpenEditor,
    GetSession,
    ListSessions,
    WatchSessions,
    RenameSession,
    StopSession,
    RestartSession,
    SleepSession,
    WakeSession,
    RemoveSession,
    SendPrompt,
    QueuePrompt,
    GetQueue,
    WatchQueue,
    ChangeQueue,
    Ask,
    SendInput,
    AnswerDialog,
    ReadRows,
    WaitFor,
    Explain,
    Attach,
    GetChoices,
    ListFolders,
    ListBranches,
    WatchArtifacts,
    ReadArtifact,
    AllowHost,
    WatchChanges,
    ReadChange,
    EditReview,
    PrepareResolution,
    Commit,
    Merge,
    Push,
    SearchConversations,
    AnswerCaptureQuestion,
    PreviewConversation,
    ReadConversation,
    WatchConversation,
    GetLastAnswer,
    ForgetConversations,
    ExportConversation,
    ImportConversation,
    GetUsage,
    HandOff,
    ListHandoffs,
    PreviewHandoff,
    CommitHandoff,
    GetTeam,
    WatchTeam,
    InitTeam,
    TrustTeam,
    CommitTeam,
    CompileRules,
    GetContext,
    ListPersonas,
    CreatePersona,
    RemovePersona,
    AddKnowledge,
    SearchKnowledge,
    ReadKnowledge,
    ReviewKnowledge,
    DistilKnowledge,
    ExportWiki,
    ListTickets,
    GetTicket,
    CreateTicket,
    CommentTicket,
    BlockTicket,
    CompleteTicket,
    ApproveTicket,
    StartTicket,
    AcceptTicket,
    /// Any other step.
    ChangeTicket,
    Judge,
    ScanConversation,
    RunPersona,
    ReportFindings,
    ListRuns,
    ReleaseServer,
    Blame,
    Audit,
    StartWeb,
    StopWeb,
    GetWeb,
    ReportWeb,
    PairDevice,
    ShareSession,
    ListGrants,
    RevokeGrant,
    RedeemCode,
    WatchGrant,
    /// A device gives up its own grant.
    Unpair,
    WatchHosts,
    StartChat,
    StopChat,
    GetChat,
    PairChatUser,
    GetChannel,
    ReportChannel,
    WatchAlerts,
    Knock,
    GetChatView,
    PromptFromChat,
    StopFromChat,
    RenewFromChat,
    ReadAlert,
}

/// A kind of principal.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumIter)]
pub enum Role {
    User,
    Agent,
    Channel,
    /// The web gateway itself, and whoever reaches it without a token.
    Gateway,
    Device,
    // The three levels of a link.
    Observe,
    Interact,
    Manage,
    /// The chat gateway itself.
    ChatGateway,
    ChatStranger,
    ChatMember,
    /// A channel's owner, in their private chat.
    ChatOwner,
}

/// The sessions and conversations that a call may touch, and that a stream may show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    Everything,
    /// Every session, and nothing else of the machine: no other folder, and no past conversation.
    AllSessions,
    /// The one that a link was made for.
    SharedSession,
    /// Those that were made for the chat that the caller writes in.
    OwnChat,
    /// No session at all.
    Itself,
    OwnProject,
    /// The same, without the caller's own session.
    OthersInProject,
    /// Those that the caller has started, and theirs. What it starts becomes one.
    OwnHelpers,
}

use Reach::{
    AllSessions, Everything, Itself, OthersInProject, OwnChat, OwnHelpers, OwnProject,
    SharedSession,
};
use Role::{
    Agent, Channel, ChatGateway, ChatMember, ChatOwner, ChatStranger, Device, Gateway, Interact,
    Manage, Observe, User,
};

/// Some principals, each with its reach.
type Rights = &'static [(Role, Reach)];

const USER: Rights = &[(User, Everything)];
const AGENT: Rights = &[(Agent, OwnProject)];
/// Its calls are the team operations.
const CHANNEL: Rights = &[(Channel, OwnProject)];
const GATEWAY: Rights = &[(Gateway, Itself)];
const DEVICE: Rights = &[(Device, AllSessions)];
const EVERY_LINK: Rights =
    &[(Observe, SharedSession), (Interact, SharedSession), (Manage, SharedSession)];
const INTERACTING_LINK: Rights = &[(Interact, SharedSession), (Manage, SharedSession)];
const MANAGING_LINK: Rights = &[(Manage, SharedSession)];
const CHAT_GATEWAY: Rights = &[(ChatGateway, Itself)];
const CHAT_MEMBER: Rights = &[(ChatMember, OwnChat)];
const CHAT_OWNER: Rights = &[(ChatOwner, AllSessions)];

/// Whatever is not here is refused.
const RIGHTS: &[(Call, &[Rights])] = &[
    (Call::GetServer, &[USER]),
    (Call::StopServer, &[USER]),
    (Call::UpgradeServer, &[USER]),
    (Call::CreateSession, &[USER, &[(Agent, OwnHelpers)], DEVICE]),
    (Call::OpenEditor, &[USER]),
    (Call::GetSession, &[USER, AGENT, DEVICE, EVERY_LINK]),
    (Call::ListSessions, &[USER, AGENT, DEVICE]),
    (Call::WatchSessions, &[USER]),
    (Call::RenameSession, &[USER]),
    (Call::StopSession, &[USER, &[(Agent, OwnHelpers)], DEVICE, MANAGING_LINK]),
    (Call::RestartSession, &[USER, DEVICE, MANAGING_LINK]),
    (Call::SleepSession, &[USER]),
    (Call::WakeSession, &[USER, DEVICE, INTERACTING_LINK]),
    (Call::RemoveSession, &[USER]),
    (Call::SendPrompt, &[USER, &[(Agent, OthersInProject)]]),
    (Call::QueuePrompt, &[USER, DEVICE, INTERACTING_LINK]),
    (Call::GetQueue, &[USER]),
    (Call::WatchQueue, &[USER, DEVICE]),
    (Call::ChangeQueue, &[USER, DEVICE]),
    (Call::Ask, &[USER, AGENT]),
    (Call::SendInput, &[USER, DEVICE]),
    (Call::AnswerDialog, &[USER, DEVICE, INTERACTING_LINK, CHAT_OWNER]),
    (Call::ReadRows, &[USER, AGENT, DEVICE]),
    (Call::WaitFor, &[USER, AGENT]),
    (Call::Explain, &[USER, AGENT]),
    (Call::Attach, &[USER, DEVICE, EVERY_LINK]),
    (Call::GetChoices, &[USER, DEVICE]),
    (Call::ListFolders, &[USER]),
    (Call::ListBranches, &[USER]),
    (Call::WatchArtifacts, &[USER]),
    (Call::ReadArtifact, &[USER]),
    (Call::AllowHost, &[USER]),
    (Call::WatchChanges, &[USER, AGENT, DEVICE]),
    (Call::ReadChange, &[USER, DEVICE]),
    (Call::EditReview, &[USER]),
    (Call::PrepareResolution, &[USER]),
    (Call::Commit, &[USER, DEVICE]),
    (Call::Merge, &[USER, DEVICE]),
    (Call::Push, &[USER]),
    (Call::SearchConversations, &[USER, AGENT]),
    (Call::AnswerCaptureQuestion, &[USER]),
    (Call::PreviewConversation, &[USER, AGENT]),
    (Call::ReadConversation, &[USER, DEVICE, EVERY_LINK]),
    (Call::WatchConversation, &[USER, DEVICE, EVERY_LINK]),
    (Call::GetLastAnswer, &[USER, AGENT]),
    (Call::ForgetConversations, &[USER]),
    (Call::ExportConversation, &[USER]),
    (Call::ImportConversation, &[USER]),
    (Call::GetUsage, &[USER]),
    (Call::HandOff, &[USER, AGENT]),
    (Call::ListHandoffs, &[USER]),
    (Call::PreviewHandoff, &[USER]),
    (Call::CommitHandoff, &[USER]),
    (Call::GetTeam, &[USER, AGENT]),
    (Call::WatchTeam, &[USER]),
    (Call::InitTeam, &[USER]),
    (Call::TrustTeam, &[USER]),
    (Call::CommitTeam, &[USER]),
    (Call::CompileRules, &[USER]),
    (Call::GetContext, &[USER]),
    (Call::ListPersonas, &[USER, DEVICE]),
    (Call::CreatePersona, &[USER]),
    (Call::RemovePersona, &[USER]),
    (Call::AddKnowledge, &[USER, AGENT, CHANNEL]),
    (Call::SearchKnowledge, &[USER, AGENT, CHANNEL]),
    (Call::ReadKnowledge, &[USER, AGENT, CHANNEL]),
    (Call::ReviewKnowledge, &[USER]),
    (Call::DistilKnowledge, &[USER]),
    (Call::ExportWiki, &[USER]),
    (Call::ListTickets, &[USER, AGENT, CHANNEL, DEVICE]),
    (Call::GetTicket, &[USER, AGENT, CHANNEL]),
    (Call::CreateTicket, &[USER, AGENT, CHANNEL]),
    (Call::CommentTicket, &[USER, AGENT, CHANNEL]),
    (Call::BlockTicket, &[USER, AGENT, CHANNEL]),
    (Call::CompleteTicket, &[USER, AGENT, CHANNEL]),
    (Call::ApproveTicket, &[USER]),
    (Call::StartTicket, &[USER, DEVICE]),
    (Call::AcceptTicket, &[USER]),
    (Call::ChangeTicket, &[USER]),
    (Call::Judge, &[USER]),
    (Call::ScanConversation, &[USER]),
    (Call::RunPersona, &[USER]),
    (Call::ReportFindings, &[USER, AGENT, CHANNEL]),
    (Call::ListRuns, &[USER]),
    (Call::ReleaseServer, &[USER]),
    (Call::Blame, &[USER]),
    (Call::Audit, &[USER]),
    (Call::StartWeb, &[USER]),
    (Call::StopWeb, &[USER]),
    (Call::GetWeb, &[USER]),
    (Call::PairDevice, &[USER]),
    (Call::ShareSession, &[USER]),
    (Call::ListGrants, &[USER]),
    (Call::RevokeGrant, &[USER]),
    (Call::ReportWeb, &[GATEWAY]),
    (Call::RedeemCode, &[GATEWAY]),
    (Call::WatchGrant, &[DEVICE, EVERY_LINK]),
    (Call::Unpair, &[DEVICE]),
    (Call::WatchHosts, &[DEVICE]),
    (Call::StartChat, &[USER]),
    (Call::StopChat, &[USER]),
    (Call::GetChat, &[USER]),
    (Call::PairChatUser, &[USER]),
    (Call::GetChannel, &[CHAT_GATEWAY]),
    (Call::ReportChannel, &[CHAT_GATEWAY]),
    (Call::WatchAlerts, &[&[(ChatGateway, AllSessions)]]),
    (Call::Knock, &[&[(ChatStranger, Itself)]]),
    (Call::GetChatView, &[CHAT_MEMBER, CHAT_OWNER]),
    (Call::PromptFromChat, &[CHAT_MEMBER, CHAT_OWNER]),
    (Call::StopFromChat, &[CHAT_MEMBER, CHAT_OWNER]),
    (Call::RenewFromChat, &[CHAT_MEMBER, CHAT_OWNER]),
    (Call::ReadAlert, &[CHAT_OWNER]),
];

/// `None` if the call is refused.
pub fn reach(role: Role, call: Call) -> Option<Reach> {
    let (_, rights) = RIGHTS.iter().find(|(listed, _)| *listed == call)?;
    let mut all = rights.iter().copied().flatten();
    all.find(|(granted, _)| *granted == role).map(|(_, reach)| *reach)
}

#[cfg(test)]
mod tests;
