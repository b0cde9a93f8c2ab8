//! Says who wrote the lines of a file, by the traces in its checkout.

use super::{Call, Caller, TeamRef};
use crate::engine::Result;

pub struct Blamed;

impl Caller {
    pub async fn blame(
        &self,
        wanted: TeamRef,
        _path: String,
        _line: Option<u32>,
    ) -> Result<Blamed> {
        self.read_team(Call::Blame, wanted, |_, _| anyhow::bail!("no traces are written yet")).await
    }
}
