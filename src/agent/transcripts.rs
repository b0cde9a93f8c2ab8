//! Where a tool keeps its transcripts.

use serde::Deserialize;

use super::Agent;
use crate::conversation::readers::Reader;
use crate::conversation::{FilePattern, Source, ToolHome};

/// One `[[transcripts]]` table.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Place {
    /// The folder that `folder` is in, and the variable that moves it. Without `home`, both are
    /// those of the `[conversation]` table.
    home: Option<String>,
    #[serde(default)]
    pub home_variable: String,
    #[serde(default)]
    folder: String,
    files: FilePattern,
    /// For a tool that has several formats.
    pub reader: Option<Reader>,
}

impl Agent {
    /// The folders of its transcripts in this home.
    pub(super) fn sources(&self, home: &ToolHome) -> Vec<Source> {
        let Some(tool) = &self.tool else { return Vec::new() };
        let home = self.as_it_sees(home);
        let source = |place: &Place| {
            let reader = place.reader.or(self.reader)?;
            let base = match &place.home {
                Some(usual) => home.folder(usual, &place.home_variable),
                None => self.conversation.folder(&home),
            };
            Some(Source::new(tool, reader, &home, base.join(&place.folder), place.files.clone()))
        };
        self.transcripts.iter().filter_map(source).collect()
    }
}
