//! The launch of a session that has run before.

use anyhow::Result;

use super::{Inputs, Launcher, Prepared, Purpose};
use crate::base::files::abbreviate_home;
use crate::engine::store::record::Record;

impl Launcher {
    pub fn prepare_restart(&self, mut record: Record, inputs: &Inputs) -> Result<Prepared> {
        inputs.check_model(&record.spec)?;
        let mut warnings = Vec::from_iter(record.enter_present_dir());
        // A sandbox keeps the account that its home was filled from.
        if record.spec.sandbox.is_none() {
            warnings.extend(self.find_account(&mut record, inputs));
        }
        warnings.extend(self.resume_warning(&record, inputs));
        let mut prepared = self.prepare(&record, inputs, Purpose::Restart)?;
        prepared.warnings.extend(warnings);
        Ok(prepared)
    }

    /// Some agents would begin a new conversation in silence.
    fn resume_warning(&self, Record { spec, status }: &Record, inputs: &Inputs) -> Option<String> {
        let agent = inputs.agent_of(spec).ok()?.filter(|agent| !agent.shell)?;
        let home = spec.tool_home(&self.session_dir(spec));
        let mut conversation = status.conversation.clone();
        agent.confirm(&mut conversation, &home);
        // Clearing a conversation can look like a turn.
        if !conversation.has_turns || (conversation.follows_stored && !conversation.used) {
            return None;
        }
        let name = &status.name;
        let id = &conversation.id;
        let folder = match agent.own_folder(&home) {
            Some(folder) => abbreviate_home(&folder.to_string_lossy(), &spec.env.home()),
            None => "the agent's folder".into(),
        };
        if agent.can_resume(&conversation) {
            let warning = || format!("`{name}` may not resume: {folder} has no conversation {id}");
            return agent.has_lost(id, &home).then(warning);
        }
        let reason = if conversation.is_unconfirmed() {
            format!("{folder} does not have its last one, {id}")
        } else if id.is_empty() {
            "its agent never told which one it was in".into()
        } else {
            "its agent's file has no `conversation.resume`".into()
        };
        Some(format!("`{name}` begins a new conversation: {reason}"))
    }
}
