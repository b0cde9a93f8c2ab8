//! Finds the captures of our sessions that an earlier release made, so that they can be read again.

use std::path::PathBuf;

use anyhow::Result;

use super::Store;
use super::mark::READERS_VERSION;
use crate::conversation::Meta;

impl Store {
    pub fn outdated_of_sessions(&self) -> Result<Vec<Meta>> {
        let query = "
            SELECT meta FROM conversations
            WHERE meta ->> 'session' != '' AND coalesce(mark ->> 'version', 0) < ?";
        let mut select = self.index.prepare(query)?;
        let metas = select.query_map([READERS_VERSION], |row| row.get::<_, String>(0))?;
        Ok(metas.flatten().flat_map(|json| serde_json::from_str(&json)).collect())
    }

    /// The files that a tool's conversations were read from.
    pub fn files_read_of(&self, tool: &str) -> Result<Vec<PathBuf>> {
        let query =
            "SELECT path FROM sources JOIN conversations USING (id) WHERE meta ->> 'tool' = ?";
        let mut select = self.index.prepare(query)?;
        let paths = select.query_map([tool], |row| row.get::<_, String>(0))?;
        Ok(paths.flatten().map(PathBuf::from).collect())
    }
}
