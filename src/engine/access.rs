//! The one place where a call's caller is checked. The user may do anything; an agent, through MCP, only this.
//!
//! An agent names itself, and one on the host could as well run `agents`, so these are guard rails. A sandbox has no
//! way to the server at all.

use std::path::{Path, PathBuf};

use tonic::{Request, Status};

use super::Server;
use crate::api;
use crate::repo::Project;

const MAX_HELPERS: usize = 8;
const MAX_DEPTH: usize = 2;

/// An agent that calls.
pub(super) struct Scope {
    /// Its session's id; empty if it runs in none of ours.
    pub session: String,
    project: PathBuf,
}

pub(super) trait Guarded {
    /// Refuses the request, or narrows it to what the agent may do.
    fn limit(&mut self, _: &Scope, _: &Server) -> Result<(), Status> {
        Err(Status::permission_denied("only the user may do this"))
    }
}

impl Server {
    /// The request as it may be carried out.
    pub(super) fn admit<T: Guarded>(
        self: &std::sync::Arc<Self>,
        request: Request<T>,
    ) -> Result<(std::sync::Arc<Server>, T), Status> {
        let named = request
            .metadata()
            .get_bin(api::AGENT_HEADER)
            .map(|value| value.to_bytes().unwrap_or_default());
        let mut request = request.into_inner();
        let Some(named) = named.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()) else {
            return Ok((self.clone(), request));
        };
        let scope = match Path::new(&named).is_absolute() {
            true => {
                Scope { session: String::new(), project: Project::discover(Path::new(&named)).root }
            }
            false => self.find(&named).map(|handle| Scope {
                project: handle.info.borrow().project.clone().into(),
                session: handle.id.clone(),
            })?,
        };
        request.limit(&scope, self).map(|()| (self.clone(), request))
    }

    /// Whether `parent` may have one more helper. It is asked as a session is listed, so that two cannot both take the last place.
    pub(super) fn check_room_under(&self, parent: &str) -> Result<(), Status> {
        if parent.is_empty() {
            return Ok(());
        }
        let line = [vec![parent.to_owned()], self.ancestors(parent)].concat();
        let is_helper = |handle: &&super::Handle| {
            !handle.info.borrow().state().has_ended()
                && self.ancestors(&handle.id).last() == line.last()
        };
        if line.len() > MAX_DEPTH {
            Err(Status::resource_exhausted(format!("helpers go at most {MAX_DEPTH} levels deep")))
        } else if self.sessions().iter().filter(is_helper).count() >= MAX_HELPERS {
            Err(Status::resource_exhausted(format!(
                "a lead has at most {MAX_HELPERS} helpers at once; stop one first"
            )))
        } else {
            Ok(())
        }
    }

    /// The sessions above one, nearest first.
    fn ancestors(&self, id: &str) -> Vec<String> {
        let parent = |id: &String| {
            Some(self.find(id).ok()?.info.borrow().parent.clone())
                .filter(|parent| !parent.is_empty())
        };
        std::iter::successors(parent(&id.into()), parent).take(100).collect()
    }
}

impl Scope {
    fn reach(&self, name: &str, server: &Server) -> Result<api::Session, Status> {
        let session = server.find(name)?.info.borrow().clone();
        if Path::new(&session.project) == self.project {
            Ok(session)
        } else {
            Err(Status::permission_denied(format!("`{}` is in another project", session.name)))
        }
    }

    /// The mark of the helpers that it starts.
    fn as_parent(&self) -> &str {
        if self.session.is_empty() { OUTSIDER } else { &self.session }
    }
}

/// The parent of helpers whose lead runs in none of our sessions.
const OUTSIDER: &str = "mcp";

impl Guarded for api::CreateRequest {
    fn limit(&mut self, scope: &Scope, server: &Server) -> Result<(), Status> {
        let refuse = |why: &str| Err(Status::permission_denied(why));
        let dir = server.origin(self.caller.clone()).folder(&self.dir).map_err(super::refusal)?;
        let lead = server
            .find(&scope.session)
            .ok()
            .map(|handle| PathBuf::from(&handle.info.borrow().checkout));
        if Project::discover(&dir).root != scope.project
            && lead.is_none_or(|checkout| !dir.starts_with(checkout))
        {
            return refuse("a helper works in its lead's project");
        } else if !self.args.is_empty()
            || !self.resume.is_empty()
            || self.pickup.is_some()
            || !self.beside.is_empty()
            || server.catalog().get(&self.agent).is_none_or(|agent| agent.shell)
        {
            return refuse("a helper is one of the agents, with no arguments of its own");
        }
        // Whether it gets a sandbox, and so full permissions, is the user's choice.
        self.workplace = Some(api::Workplace {
            worktree: self.workplace.as_ref().is_some_and(|place| place.worktree),
            ..Default::default()
        });
        self.parent = scope.as_parent().into();
        Ok(())
    }
}

impl Guarded for api::AskRequest {
    fn limit(&mut self, scope: &Scope, server: &Server) -> Result<(), Status> {
        let wish = self.session.get_or_insert_default();
        if server.find(&wish.name).is_ok() {
            scope.reach(&wish.name, server).map(drop)
        } else {
            wish.limit(scope, server)
        }
    }
}

impl Guarded for api::PromptRequest {
    /// A prompt never lands in a dialog, but text for a program with no rules could.
    fn limit(&mut self, scope: &Scope, server: &Server) -> Result<(), Status> {
        self.needs_turn = true;
        if scope.reach(&self.session, server)?.id == scope.session {
            Err(Status::permission_denied("an agent cannot prompt itself"))
        } else {
            Ok(())
        }
    }
}

impl Guarded for api::StopRequest {
    fn limit(&mut self, scope: &Scope, server: &Server) -> Result<(), Status> {
        let is_own = server
            .ancestors(&scope.reach(&self.session, server)?.id)
            .iter()
            .any(|id| id == scope.as_parent());
        if is_own {
            Ok(())
        } else {
            Err(Status::permission_denied("an agent stops only its own helpers"))
        }
    }
}

impl Guarded for api::ListRequest {
    fn limit(&mut self, scope: &Scope, _: &Server) -> Result<(), Status> {
        self.project = scope.project.to_string_lossy().into();
        Ok(())
    }
}

impl Guarded for api::SearchRequest {
    fn limit(&mut self, scope: &Scope, _: &Server) -> Result<(), Status> {
        (self.project, self.capture_outside) = (scope.project.to_string_lossy().into(), None);
        Ok(())
    }
}

impl Guarded for api::PreviewRequest {
    fn limit(&mut self, scope: &Scope, server: &Server) -> Result<(), Status> {
        let captured = server.conversations().map_err(super::refusal)?.meta(&self.conversation);
        match captured {
            Some(meta) if meta.is_within(&scope.project) => Ok(()),
            Some(_) => Err(Status::permission_denied("that conversation is of another project")),
            None => scope.reach(&self.conversation, server).map(drop),
        }
    }
}

macro_rules! within_the_project {
    ($($request:ident),*) => {$(
        impl Guarded for api::$request {
            fn limit(&mut self, scope: &Scope, server: &Server) -> Result<(), Status> {
                scope.reach(&self.session, server).map(drop)
            }
        }
    )*};
}

within_the_project!(SessionRef, ReadRequest, WaitRequest, HandoffRequest);

macro_rules! for_the_user_alone {
    ($($request:ty),*) => {$(impl Guarded for $request {})*};
}

for_the_user_alone!(
    api::Empty,
    api::UpgradeRequest,
    api::RenameRequest,
    api::RestartRequest,
    api::RemoveRequest,
    api::EditorRequest,
    api::InputRequest,
    api::WatchRequest,
    api::Caller,
    api::FolderRequest,
    api::ArtifactRef,
    api::AllowRequest,
    api::ChangeRef,
    api::IntegrateRequest,
    api::ForgetRequest,
    api::ExportRequest,
    api::Files,
    tonic::Streaming<api::ClientMessage>
);
