//! The table again, by principal.

use strum::IntoEnumIterator;

use super::*;

/// A new call or a new role does not compile until it is decided here.
fn expected(role: Role, call: Call) -> Option<Reach> {
    use Call::*;
    match role {
        User => match call {
            ReportWeb | RedeemCode | WatchGrant | Unpair | GetChannel | ReportChannel
            | WatchAlerts | Knock | GetChatView | PromptFromChat | StopFromChat | RenewFromChat
            | ReadAlert | WatchHosts => None,
            _ => Some(Everything),
        },
        ChatGateway => match call {
            GetChannel | ReportChannel => Some(Itself),
            WatchAlerts => Some(AllSessions),
            _ => None,
        },
        ChatStranger => (call == Knock).then_some(Itself),
        ChatMember => matches!(call, GetChatView | PromptFromChat | StopFromChat | RenewFromChat)
            .then_some(OwnChat),
        ChatOwner => match call {
            ReadAlert | AnswerDialog => Some(AllSessions),
            _ => expected(ChatMember, call).and(Some(AllSessions)),
        },
        Gateway => matches!(call, ReportWeb | RedeemCode).then_some(Itself),
        Observe => {
            matches!(call, WatchGrant | Attach | GetSession | ReadConversation | WatchConversation)
                .then_some(SharedSession)
        }
        Interact => match call {
            QueuePrompt | AnswerDialog | WakeSession => Some(SharedSession),
            _ => expected(Observe, call),
        },
        Manage => match call {
            StopSession | RestartSession => Some(SharedSession),
            _ => expected(Interact, call),
        },
        Device => match call {
            ListSessions | CreateSession | GetChoices | ListPersonas | ListTickets
            | StartTicket | SendInput | ReadRows | WatchQueue | ChangeQueue | WatchChanges
            | ReadChange | Commit | Merge | Unpair | WatchHosts => Some(AllSessions),
            _ => expected(Manage, call).and(Some(AllSessions)),
        },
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
            GetTeam | AddKnowledge | SearchKnowledge | ReadKnowledge | ListTickets | GetTicket
            | CreateTicket | CommentTicket | BlockTicket | CompleteTicket | ReportFindings => {
                Some(OwnProject)
            }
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
            | SleepSession
            | WakeSession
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
            | GetUsage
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
            | Audit
            | StartWeb
            | StopWeb
            | GetWeb
            | ReportWeb
            | PairDevice
            | ShareSession
            | ListGrants
            | RevokeGrant
            | RedeemCode
            | WatchGrant
            | Unpair
            | WatchHosts
            | StartChat
            | StopChat
            | GetChat
            | PairChatUser
            | GetChannel
            | ReportChannel
            | WatchAlerts
            | Knock
            | GetChatView
            | PromptFromChat
            | StopFromChat
            | RenewFromChat
            | ReadAlert => None,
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
