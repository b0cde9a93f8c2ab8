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
}

/// A kind of principal.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumIter)]
pub enum Role {
    User,
    Agent,
    Channel,
}

/// The sessions and conversations that a call may touch, and that a stream may show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    Everything,
    OwnProject,
    /// The same, without the caller's own session.
    OthersInProject,
    /// Those that the caller has started, and theirs. What it starts becomes one.
    OwnHelpers,
}

use Reach::{Everything, OthersInProject, OwnHelpers, OwnProject};
use Role::{Agent, Channel, User};

/// What the team operations are made of.
const TEAM_OPERATION: &[(Role, Reach)] =
    &[(User, Everything), (Agent, OwnProject), (Channel, OwnProject)];

/// Whatever is not here is refused.
const RIGHTS: &[(Call, &[(Role, Reach)])] = &[
    (Call::GetServer, &[(User, Everything)]),
    (Call::StopServer, &[(User, Everything)]),
    (Call::UpgradeServer, &[(User, Everything)]),
    (Call::CreateSession, &[(User, Everything), (Agent, OwnHelpers)]),
    (Call::OpenEditor, &[(User, Everything)]),
    (Call::GetSession, &[(User, Everything), (Agent, OwnProject)]),
    (Call::ListSessions, &[(User, Everything), (Agent, OwnProject)]),
    (Call::WatchSessions, &[(User, Everything)]),
    (Call::RenameSession, &[(User, Everything)]),
    (Call::StopSession, &[(User, Everything), (Agent, OwnHelpers)]),
    (Call::RestartSession, &[(User, Everything)]),
    (Call::RemoveSession, &[(User, Everything)]),
    (Call::SendPrompt, &[(User, Everything), (Agent, OthersInProject)]),
    (Call::QueuePrompt, &[(User, Everything)]),
    (Call::GetQueue, &[(User, Everything)]),
    (Call::WatchQueue, &[(User, Everything)]),
    (Call::ChangeQueue, &[(User, Everything)]),
    (Call::Ask, &[(User, Everything), (Agent, OwnProject)]),
    (Call::SendInput, &[(User, Everything)]),
    (Call::AnswerDialog, &[(User, Everything)]),
    (Call::ReadRows, &[(User, Everything), (Agent, OwnProject)]),
    (Call::WaitFor, &[(User, Everything), (Agent, OwnProject)]),
    (Call::Explain, &[(User, Everything), (Agent, OwnProject)]),
    (Call::Attach, &[(User, Everything)]),
    (Call::GetChoices, &[(User, Everything)]),
    (Call::ListFolders, &[(User, Everything)]),
    (Call::ListBranches, &[(User, Everything)]),
    (Call::WatchArtifacts, &[(User, Everything)]),
    (Call::ReadArtifact, &[(User, Everything)]),
    (Call::AllowHost, &[(User, Everything)]),
    (Call::WatchChanges, &[(User, Everything), (Agent, OwnProject)]),
    (Call::ReadChange, &[(User, Everything)]),
    (Call::EditReview, &[(User, Everything)]),
    (Call::PrepareResolution, &[(User, Everything)]),
    (Call::Commit, &[(User, Everything)]),
    (Call::Merge, &[(User, Everything)]),
    (Call::Push, &[(User, Everything)]),
    (Call::SearchConversations, &[(User, Everything), (Agent, OwnProject)]),
    (Call::AnswerCaptureQuestion, &[(User, Everything)]),
    (Call::PreviewConversation, &[(User, Everything), (Agent, OwnProject)]),
    (Call::ReadConversation, &[(User, Everything)]),
    (Call::WatchConversation, &[(User, Everything)]),
    (Call::GetLastAnswer, &[(User, Everything), (Agent, OwnProject)]),
    (Call::ForgetConversations, &[(User, Everything)]),
    (Call::ExportConversation, &[(User, Everything)]),
    (Call::ImportConversation, &[(User, Everything)]),
    (Call::HandOff, &[(User, Everything), (Agent, OwnProject)]),
    (Call::ListHandoffs, &[(User, Everything)]),
    (Call::PreviewHandoff, &[(User, Everything)]),
    (Call::CommitHandoff, &[(User, Everything)]),
    (Call::GetTeam, &[(User, Everything), (Agent, OwnProject)]),
    (Call::WatchTeam, &[(User, Everything)]),
    (Call::InitTeam, &[(User, Everything)]),
    (Call::TrustTeam, &[(User, Everything)]),
    (Call::CommitTeam, &[(User, Everything)]),
    (Call::CompileRules, &[(User, Everything)]),
    (Call::GetContext, &[(User, Everything)]),
    (Call::ListPersonas, &[(User, Everything)]),
    (Call::CreatePersona, &[(User, Everything)]),
    (Call::RemovePersona, &[(User, Everything)]),
    (Call::AddKnowledge, TEAM_OPERATION),
    (Call::SearchKnowledge, TEAM_OPERATION),
    (Call::ReadKnowledge, TEAM_OPERATION),
    (Call::ReviewKnowledge, &[(User, Everything)]),
    (Call::DistilKnowledge, &[(User, Everything)]),
    (Call::ExportWiki, &[(User, Everything)]),
    (Call::ListTickets, TEAM_OPERATION),
    (Call::GetTicket, TEAM_OPERATION),
    (Call::CreateTicket, TEAM_OPERATION),
    (Call::CommentTicket, TEAM_OPERATION),
    (Call::BlockTicket, TEAM_OPERATION),
    (Call::CompleteTicket, TEAM_OPERATION),
    (Call::ApproveTicket, &[(User, Everything)]),
    (Call::StartTicket, &[(User, Everything)]),
    (Call::AcceptTicket, &[(User, Everything)]),
    (Call::ChangeTicket, &[(User, Everything)]),
    (Call::Judge, &[(User, Everything)]),
    (Call::ScanConversation, &[(User, Everything)]),
    (Call::RunPersona, &[(User, Everything)]),
    (Call::ReportFindings, TEAM_OPERATION),
    (Call::ListRuns, &[(User, Everything)]),
    (Call::ReleaseServer, &[(User, Everything)]),
    (Call::Blame, &[(User, Everything)]),
    (Call::Audit, &[(User, Everything)]),
];

/// `None` if the call is refused.
pub fn reach(role: Role, call: Call) -> Option<Reach> {
    let (_, grants) = RIGHTS.iter().find(|(listed, _)| *listed == call)?;
    grants.iter().find(|(granted, _)| *granted == role).map(|(_, reach)| *reach)
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    /// Has no catch-all, so a new call or a new role does not compile until it is decided here.
    fn expected(role: Role, call: Call) -> Option<Reach> {
        use Call::*;
        match role {
            User => Some(Everything),
            Channel => matches!(
                call,
                AddKnowledge
                    | SearchKnowledge
                    | ReadKnowledge
                    | ListTickets
                    | GetTicket
                    | CreateTicket
                    | CommentTicket
                    | BlockTicket
                    | CompleteTicket
                    | ReportFindings
            )
            .then_some(OwnProject),
            Agent => match call {
                GetTeam | AddKnowledge | SearchKnowledge | ReadKnowledge | ListTickets
                | GetTicket | CreateTicket | CommentTicket | BlockTicket | CompleteTicket
                | ReportFindings => Some(OwnProject),
                CreateSession | StopSession => Some(OwnHelpers),
                SendPrompt => Some(OthersInProject),
                GetSession | ListSessions | Ask | ReadRows | WaitFor | Explain | WatchChanges
                | SearchConversations | PreviewConversation | GetLastAnswer | HandOff => {
                    Some(OwnProject)
                }
                GetServer
                | StopServer
                | UpgradeServer
                | OpenEditor
                | WatchSessions
                | RenameSession
                | RestartSession
                | RemoveSession
                | QueuePrompt
                | GetQueue
                | WatchQueue
                | ChangeQueue
                | SendInput
                | AnswerDialog
                | Attach
                | GetChoices
                | ListFolders
                | ListBranches
                | WatchArtifacts
                | ReadArtifact
                | AllowHost
                | ReadChange
                | EditReview
                | PrepareResolution
                | Commit
                | Merge
                | Push
                | AnswerCaptureQuestion
                | ReadConversation
                | WatchConversation
                | ForgetConversations
                | ListHandoffs
                | PreviewHandoff
                | CommitHandoff
                | ExportConversation
                | ImportConversation
                | WatchTeam
                | InitTeam
                | TrustTeam
                | CommitTeam
                | CompileRules
                | GetContext
                | ListPersonas
                | CreatePersona
                | RemovePersona
                | ReviewKnowledge
                | DistilKnowledge
                | ExportWiki
                | ApproveTicket
                | StartTicket
                | AcceptTicket
                | ChangeTicket
                | Judge
                | ScanConversation
                | RunPersona
                | ListRuns
                | ReleaseServer
                | Blame
                | Audit => None,
            },
        }
    }

    #[test]
    fn every_principal_has_just_its_rights_to_every_call() {
        for call in Call::iter() {
            let rows = RIGHTS.iter().filter(|(listed, _)| *listed == call).count();
            assert_eq!(rows, 1, "{call:?} needs one row");
            for role in Role::iter() {
                assert_eq!(reach(role, call), expected(role, call), "{role:?} {call:?}");
            }
        }
    }
}
