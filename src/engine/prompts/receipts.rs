//! Receipts outlast the prompts that came from a chat. So a message is never queued twice, and gets
//! the answer of its own turn.

use serde::{Deserialize, Serialize};

use crate::base::ids::PromptId;
use crate::engine::session::Readiness;

const KEPT: usize = 100;

/// What has become of a prompt.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// If it is no longer in the queue, it was cancelled.
    Queued,
    /// It has arrived, and began no turn.
    Typed,
    InTurn(u64),
    Ended(u64),
    /// Its turn will never end, and a later one gets that number.
    Dropped,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    /// The gateway's id for the message.
    pub message: String,
    pub prompt: PromptId,
    pub fate: Fate,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Receipts(Vec<Receipt>);

impl Receipts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, message: String, prompt: PromptId) {
        self.0.push(Receipt { message, prompt, fate: Fate::Queued });
        self.0.drain(..self.0.len().saturating_sub(KEPT));
    }

    pub fn of(&self, message: &str) -> Option<&Receipt> {
        self.0.iter().find(|receipt| receipt.message == message)
    }

    pub fn is_for(&self, prompt: &PromptId) -> bool {
        self.0.iter().any(|receipt| receipt.prompt == *prompt)
    }

    pub fn has(&self, fate: Fate) -> bool {
        self.0.iter().any(|receipt| receipt.fate == fate)
    }

    pub fn has_open_turn(&self) -> bool {
        self.0.iter().any(|receipt| matches!(receipt.fate, Fate::InTurn(_)))
    }

    pub fn note_delivery(&mut self, prompt: &PromptId, turn: Option<u64>) {
        if let Some(receipt) = self.0.iter_mut().find(|receipt| receipt.prompt == *prompt) {
            receipt.fate = turn.map_or(Fate::Typed, Fate::InTurn);
        }
    }

    /// Notes the turns that are over. Returns whether there were any.
    pub fn settle(&mut self, now: &Readiness) -> bool {
        let mut has_changed = false;
        for receipt in &mut self.0 {
            receipt.fate = match receipt.fate {
                Fate::InTurn(turn) if now.session.turns >= turn => Fate::Ended(turn),
                Fate::InTurn(turn) if now.turns_begun < turn || now.is_at_limit() => Fate::Dropped,
                _ => continue,
            };
            has_changed = true;
        }
        has_changed
    }
}
