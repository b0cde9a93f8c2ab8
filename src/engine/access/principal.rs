//! Who is calling, and whether a session lies within their reach.

use std::path::{Path, PathBuf};

use super::table::{Reach, Role};
use crate::base::ids::SessionId;
use crate::engine::chat::{Member, Stranger};
use crate::engine::grants::{Level, Pass, Scope};
use crate::engine::{Error, Result};

/// The lead of helpers whose agent runs in none of our sessions.
const OUTSIDE_LEAD: &str = "mcp";
/// It names nothing, so a link learns neither a session's name nor whether there is one.
pub const NOT_SHARED: &str = "this link is for another session";

#[derive(Clone)]
pub enum Principal {
    User,
    /// An agent on the host. It names itself and could as well run `agents`, so its limits are
    /// guard rails.
    Agent {
        /// `None` if it runs in none of our sessions.
        session: Option<SessionId>,
        project: PathBuf,
    },
    /// Whoever has a session's own socket. That is a sandbox's only way to the server.
    Channel {
        session: SessionId,
        project: PathBuf,
    },
    /// Whoever has the web gateway's socket, and no token.
    Gateway,
    /// A paired device, or somebody with a link.
    Granted(Pass),
    /// Whoever has the chat gateway's socket, and names nobody.
    ChatGateway,
    ChatStranger(Stranger),
    ChatMember(Member),
}

/// What access to a session depends on.
pub struct Target<'a> {
    pub id: &'a SessionId,
    pub name: &'a str,
    pub project: &'a Path,
    /// The mark of the chat whose own it is.
    pub chat: Option<&'a str>,
}

impl Principal {
    pub fn role(&self) -> Role {
        match self {
            Principal::User => Role::User,
            Principal::Agent { .. } => Role::Agent,
            Principal::Channel { .. } => Role::Channel,
            Principal::Gateway => Role::Gateway,
            Principal::ChatGateway => Role::ChatGateway,
            Principal::ChatStranger(_) => Role::ChatStranger,
            Principal::ChatMember(member) if member.is_owner => Role::ChatOwner,
            Principal::ChatMember(_) => Role::ChatMember,
            Principal::Granted(pass) => match pass.grant.scope {
                Scope::Device => Role::Device,
                Scope::Link { level: Level::Observe, .. } => Role::Observe,
                Scope::Link { level: Level::Interact, .. } => Role::Interact,
                Scope::Link { level: Level::Manage, .. } => Role::Manage,
            },
        }
    }

    /// How the event log names it.
    pub fn label(&self) -> String {
        match self {
            Principal::User => "user".into(),
            Principal::Agent { session: Some(id), .. } | Principal::Channel { session: id, .. } => {
                format!("agent:{id}")
            }
            Principal::Agent { session: None, .. } => "agent".into(),
            Principal::Gateway => "web".into(),
            Principal::Granted(pass) => pass.grant.label(),
            // Strangers share one, so that many of them cannot flood the log.
            Principal::ChatGateway | Principal::ChatStranger(_) => "chat".into(),
            Principal::ChatMember(member) => member.label(),
        }
    }

    /// Where it is, in words that follow a deed.
    pub fn whence(&self) -> String {
        match self {
            Principal::Granted(pass) => format!("by {}", pass.grant.title()),
            Principal::ChatMember(member) => format!("from {}", member.sender.channel),
            _ => "at the desk".into(),
        }
    }

    /// Whether its calls come from the network.
    pub fn is_remote(&self) -> bool {
        !matches!(self, Principal::User | Principal::Agent { .. } | Principal::Channel { .. })
    }

    pub fn chat_member(&self) -> Option<&Member> {
        match self {
            Principal::ChatMember(member) => Some(member),
            _ => None,
        }
    }

    pub fn pass(&self) -> Option<&Pass> {
        match self {
            Principal::Granted(pass) => Some(pass),
            _ => None,
        }
    }

    /// For a link, the one session that it reaches.
    pub fn shared_session(&self) -> Option<&SessionId> {
        self.pass()?.grant.session()
    }

    /// Returns once its grant is over, and so for most principals never.
    pub async fn lost_access(&self) -> Error {
        match self {
            Principal::Granted(pass) => pass.ended().await,
            Principal::ChatMember(member) => member.revoked().await,
            _ => std::future::pending().await,
        }
        Error::NoAccess
    }

    pub fn session(&self) -> Option<&SessionId> {
        match self {
            Principal::Agent { session, .. } => session.as_ref(),
            Principal::Channel { session, .. } => Some(session),
            _ => None,
        }
    }

    pub fn project(&self) -> Option<&Path> {
        match self {
            Principal::Agent { project, .. } | Principal::Channel { project, .. } => Some(project),
            _ => None,
        }
    }

    /// The parent of the helpers that it starts.
    pub fn as_lead(&self) -> SessionId {
        self.session().cloned().unwrap_or_else(|| OUTSIDE_LEAD.into())
    }

    /// `leads` gives the sessions above the target, and is called only if they matter.
    pub fn check(
        &self,
        reach: Reach,
        target: &Target,
        leads: impl FnOnce() -> Vec<SessionId>,
    ) -> Result<()> {
        let refusal = match reach {
            Reach::Everything | Reach::AllSessions => return Ok(()),
            Reach::SharedSession if self.shared_session() == Some(target.id) => return Ok(()),
            Reach::SharedSession | Reach::Itself => NOT_SHARED.into(),
            Reach::OwnChat
                if self.chat_member().is_some_and(|it| target.chat == Some(&it.place)) =>
            {
                return Ok(());
            }
            Reach::OwnChat => "only the owner reaches the sessions at the desk".into(),
            _ if self.project() != Some(target.project) => {
                format!("`{}` is in another project", target.name)
            }
            Reach::OthersInProject if self.session() == Some(target.id) => {
                "an agent cannot prompt itself".into()
            }
            Reach::OwnHelpers if !leads().contains(&self.as_lead()) => {
                "an agent stops only its own helpers".into()
            }
            Reach::OwnProject | Reach::OthersInProject | Reach::OwnHelpers => return Ok(()),
        };
        Err(Error::Denied(refusal))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is an id, a project and the leads above it.
    const SESSIONS: [(&str, &str, &[&str]); 6] = [
        ("me", "/api", &[]),
        ("peer", "/api", &[]),
        ("helper", "/api", &["me"]),
        ("helpers-helper", "/api", &["helper", "me"]),
        ("outsiders-helper", "/api", &[OUTSIDE_LEAD]),
        ("far", "/api/nested", &["me"]),
    ];

    fn reached(principal: &Principal, reach: Reach) -> Vec<&'static str> {
        let is_reached = |&(id, project, leads): &(&str, &str, &[&str])| {
            let target = Target { id: &id.into(), name: id, project: project.as_ref(), chat: None };
            let leads = || leads.iter().map(|&lead| lead.into()).collect();
            principal.check(reach, &target, leads).is_ok()
        };
        SESSIONS.into_iter().filter(is_reached).map(|(id, ..)| id).collect()
    }

    #[test]
    fn an_agent_reaches_its_project_or_just_its_helpers() {
        let me = Principal::Agent { session: Some("me".into()), project: "/api".into() };
        let others = ["peer", "helper", "helpers-helper", "outsiders-helper"];
        assert_eq!(reached(&me, Reach::OwnProject), [&["me"], &others[..]].concat());
        assert_eq!(reached(&me, Reach::OthersInProject), others);
        assert_eq!(reached(&me, Reach::OwnHelpers), ["helper", "helpers-helper"]);
    }

    #[test]
    fn an_agent_from_outside_has_only_the_helpers_of_outsiders() {
        let outsider = Principal::Agent { session: None, project: "/api".into() };
        assert_eq!(reached(&outsider, Reach::OwnHelpers), ["outsiders-helper"]);
    }

    #[test]
    fn a_principal_with_no_project_reaches_nothing_by_project() {
        assert_eq!(reached(&Principal::User, Reach::Everything).len(), SESSIONS.len());
        assert_eq!(reached(&Principal::User, Reach::OwnProject), [""; 0]);
    }
}
