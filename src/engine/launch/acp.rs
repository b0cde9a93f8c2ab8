//! What a launch tells our client for an ACP agent.

use anyhow::{Result, ensure};

use super::Purpose;
use super::command::Step;
use crate::agent::ConversationRef;
use crate::agent::headless::acp::{Settings, Team};
use crate::base::files;
use crate::base::text::printable;
use crate::engine::driver::TurnFolder;
use crate::team::context::END;

const MAX_MODEL_CHARS: usize = 512;
/// In the session's `turns` folder.
const TEAM_TEXT: &str = "team.md";

pub fn check_model(model: &str) -> Result<()> {
    ensure!(
        printable(model, MAX_MODEL_CHARS) == model,
        "a model's name has at most {MAX_MODEL_CHARS} characters, and no control characters"
    );
    Ok(())
}

impl Step<'_> {
    pub(super) fn acp_settings(
        &self,
        purpose: Purpose,
        conversation: &ConversationRef,
        team: Option<Team>,
    ) -> Settings {
        let spec = &self.record.spec;
        let model = spec.model.clone();
        let Purpose::Turn { is_attended } = purpose else {
            return Settings { model, ..Settings::default() };
        };
        Settings {
            conversation: conversation.id.clone(),
            model,
            has_full_permissions: spec.sandbox.is_some(),
            is_attended,
            socket: Some(TurnFolder::of(self.session_dir).socket()),
            team,
        }
    }

    /// Writes the text where the client will read it.
    pub(super) fn acp_team(&self, text: &str, tools_command: Vec<String>) -> Result<Team> {
        let folder = TurnFolder::of(self.session_dir);
        files::private_dir(folder.path())?;
        let text_file = folder.path().join(TEAM_TEXT);
        files::replace(
            &text_file,
            if text.is_empty() { String::new() } else { [text, END].concat() },
        )?;
        Ok(Team { text_file, tools_command, tools: Vec::new() })
    }
}
