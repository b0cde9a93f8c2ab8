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
    /// One `{a,b}` in it stands for a folder with each.
    #[serde(default)]
    folder: String,
    files: FilePattern,
    /// The tool does not resume these conversations.
    #[serde(default)]
    archive: bool,
    /// For a tool that has several formats.
    pub reader: Option<Reader>,
}

impl Place {
    fn folders(&self) -> Vec<String> {
        let alternatives = || {
            let (start, rest) = self.folder.split_once('{')?;
            let (names, end) = rest.split_once('}')?;
            Some(names.split(',').map(|name| format!("{start}{name}{end}")).collect())
        };
        alternatives().unwrap_or_else(|| vec![self.folder.clone()])
    }
}

impl Agent {
    /// The folders of the transcripts that it can resume in this home.
    pub(super) fn sources(&self, home: &ToolHome) -> Vec<Source> {
        let places = self.transcripts.iter().filter(|place| !place.archive);
        places.flat_map(|place| self.sources_in(place, home)).collect()
    }

    pub(super) fn sources_with_archives(&self, home: &ToolHome) -> Vec<Source> {
        self.transcripts.iter().flat_map(|place| self.sources_in(place, home)).collect()
    }

    fn sources_in(&self, place: &Place, home: &ToolHome) -> Vec<Source> {
        let (Some(tool), Some(reader)) = (&self.tool, place.reader.or(self.reader)) else {
            return Vec::new();
        };
        let home = self.as_it_sees(home);
        let base = match &place.home {
            Some(usual) => home.folder(usual, &place.home_variable),
            None => self.conversation.folder(&home),
        };
        let source =
            |folder| Source::new(tool, reader, &home, base.join(folder), place.files.clone());
        place.folders().into_iter().map(source).collect()
    }
}
