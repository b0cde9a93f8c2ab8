//! The calls on the server itself, and the engine's part in leaving.

use std::sync::Arc;

use tokio::task::JoinSet;

use super::{Call, Caller};
use crate::base::tasks;
use crate::engine::session::Command;
use crate::engine::{Engine, Error, Leaving, Result};

impl Caller {
    pub fn problems(&self) -> Result<Vec<String>> {
        self.permit(Call::GetServer)?;
        Ok(self.engine.problems.messages())
    }

    pub async fn stop_server(&self) -> Result<()> {
        let permit = self.permit(Call::StopServer)?;
        permit.record(None, &Ok(()));
        self.engine.leave(Leaving::Stop).await;
        match self.engine.leaving().await {
            Leaving::Stop => Ok(()),
            Leaving::Upgrade => Err(Error::failed("the server was just being replaced; try again")),
        }
    }
}

impl Engine {
    /// Returns once clients have been told. It goes on even if whoever called has left.
    pub async fn leave(self: &Arc<Self>, reason: Leaving) {
        if self.shutdown.reason().is_some() {
            return;
        }
        self.shutdown.begin(reason);
        let engine = self.clone();
        tasks::spawn(async move {
            // Meanwhile clients can still look and type.
            engine.shutdown.finish_operations().await;
            if reason == Leaving::Stop
                && let Err(error) = engine.stop_sessions(&engine.registry.all()).await
            {
                tracing::error!("a session could not be stopped: {error}");
            }
            engine.events.flush().await;
            engine.shutdown.announce(reason);
        });
        self.shutdown.announced().await;
    }

    /// Returns once the engine has begun to leave, with the reason.
    pub async fn leaving(&self) -> Leaving {
        self.shutdown.announced().await;
        self.shutdown.reason().unwrap_or(Leaving::Upgrade)
    }

    /// Returns once the operations that began before the announcement have ended.
    pub async fn finish_operations(&self) {
        self.shutdown.finish_operations().await;
    }

    /// Ends every session's task, with all stored for the next server.
    pub async fn close(&self) {
        if self.shutdown.reason() == Some(Leaving::Stop) {
            tokio::join!(self.web.leave(), self.chat.gateway.leave());
        }
        let mut closing = JoinSet::new();
        for handle in self.registry.all() {
            closing.spawn(async move { handle.ask(Command::Close).await });
        }
        // One that fails has been removed.
        closing.join_all().await;
        self.events.flush().await;
        self.flush().await;
    }
}
