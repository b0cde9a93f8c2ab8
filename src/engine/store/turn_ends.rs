//! When a session's latest turns ended. These times tell which messages of its conversation belong
//! to which turn.

use serde::{Deserialize, Serialize};

const KEPT: usize = 8;

/// Each turn's number and time, the oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TurnEnds(Vec<(u64, i64)>);

impl TurnEnds {
    pub fn note(&mut self, turn: u64, time: i64) {
        self.0.push((turn, time));
        self.0.drain(..self.0.len().saturating_sub(KEPT));
    }

    pub fn of(&self, turn: u64) -> Option<i64> {
        self.0.iter().find(|(number, _)| *number == turn).map(|(_, time)| *time)
    }

    /// The last that is known before this turn.
    pub fn before(&self, turn: u64) -> Option<i64> {
        self.0.iter().rfind(|(number, _)| *number < turn).map(|(_, time)| *time)
    }
}
