//! Exports a conversation part by part, so that its size does not decide the memory needed.

use anyhow::Result;

use super::Store;
use crate::base::secrets::{Scanner, SecretsMode};
use crate::conversation::{Meta, brief, sfs};

/// The name under which Markdown is exported.
pub const MARKDOWN_FILE: &str = "conversation.md";
const PART_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExportFormat {
    /// The files of an `.sfs` folder.
    Sfs,
    Markdown,
}

/// Takes a file's name and its next bytes. An error ends the export.
type TakePart<'a> = &'a mut dyn FnMut(&str, &[u8]) -> Result<()>;

impl Store {
    /// Hands over each file in order, in one part or more, with its secrets treated as the scanner
    /// says. Returns warnings. In `block` mode no part is handed over if there is a secret.
    pub fn export(
        &self,
        meta: &Meta,
        format: ExportFormat,
        scanner: &mut Scanner,
        take: TakePart,
    ) -> Result<Vec<String>> {
        if scanner.mode == SecretsMode::Block {
            self.export_parts(meta, format, scanner, &mut |_, _| Ok(()))?;
            scanner.verdict()?;
        }
        self.export_parts(meta, format, scanner, take)?;
        let mut warnings = scanner.verdict()?;
        for problem in self.select_problems(Some(&meta.id))? {
            warnings.push(format!("the conversation may be incomplete: {problem}"));
        }
        Ok(warnings)
    }

    fn export_parts(
        &self,
        meta: &Meta,
        format: ExportFormat,
        scanner: &mut Scanner,
        take: TakePart,
    ) -> Result<()> {
        let mut meta = meta.clone();
        meta.redact(scanner);
        let mut buffer = Vec::new();
        let file = match format {
            ExportFormat::Sfs => {
                for (name, content) in sfs::describe(&meta) {
                    take(&name, &content)?;
                }
                sfs::MESSAGES
            }
            ExportFormat::Markdown => {
                buffer.extend(brief::markdown_heading(&meta).as_bytes());
                MARKDOWN_FILE
            }
        };
        let mut number = 0;
        self.read_messages(&meta, |mut message| {
            number += 1;
            message.redact(number, scanner);
            match format {
                ExportFormat::Sfs => sfs::write_line(&mut buffer, &message),
                ExportFormat::Markdown => buffer.extend(brief::markdown_of(&message).as_bytes()),
            }
            let full_parts = buffer.len() - buffer.len() % PART_BYTES;
            for part in buffer[..full_parts].chunks(PART_BYTES) {
                take(file, part)?;
            }
            buffer.drain(..full_parts);
            Ok(())
        })?;
        // Even if it is empty, so that a file with no content exists.
        take(file, &buffer)
    }
}
