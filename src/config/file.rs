//! Reads a user's TOML file so that a mistake costs only its own line.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde::de::DeserializeOwned;
use toml::Table;

use crate::base::text::printable;

/// Mistakes found in the user's files, each as `file:line: what was expected`.
pub type Problems = Vec<String>;

const MAX_FILE_BYTES: u64 = 1 << 20;
/// A file with more bad lines than this is ignored.
const MAX_MISTAKES: usize = 50;
const MAX_PROBLEM_CHARS: usize = 1000;

#[derive(Debug)]
pub struct Mistake {
    pub cause: String,
    /// The index of the line that has it.
    pub line: Option<usize>,
    pub skipped: Skipped,
}

/// What was left out because of a mistake.
#[derive(Debug, PartialEq)]
pub enum Skipped {
    /// Lines, by index.
    Lines(Range<usize>),
    WholeFile,
}

impl Mistake {
    fn in_whole_file(cause: impl ToString) -> Mistake {
        Mistake { cause: cause.to_string(), line: None, skipped: Skipped::WholeFile }
    }

    /// As an entry of [`Problems`].
    pub fn describe(&self, path: &Path) -> String {
        let line = self.line.map(|index| format!(":{}", index + 1)).unwrap_or_default();
        printable(&format!("{}{line}: {}", path.display(), self.cause), MAX_PROBLEM_CHARS)
    }
}

/// What a file holds.
pub struct Reading<T> {
    /// The file's text, with its mistakes still in it.
    pub text: String,
    /// `None` if there is no such file, or if all of it was skipped.
    pub valid: Option<Valid<T>>,
    pub mistakes: Vec<Mistake>,
}

/// What is left of a file without its mistakes.
pub struct Valid<T> {
    pub value: T,
    text: String,
}

impl<T: DeserializeOwned> Reading<T> {
    pub fn of_file(path: &Path) -> Reading<T> {
        let mistakes = match read_text(path) {
            Ok(Some(text)) => return Reading::of_text(&text),
            Ok(None) => Vec::new(),
            Err(mistake) => vec![mistake],
        };
        Reading { text: String::new(), valid: None, mistakes }
    }

    /// Blanks the line of each mistake in turn, until the rest is a valid `T`.
    pub fn of_text(text: &str) -> Reading<T> {
        // The parser would keep the CRs in a long string, such as a script.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let mut lines: Vec<&str> = text.split('\n').collect();
        let mut mistakes = Vec::new();
        let valid = loop {
            let rest = lines.join("\n");
            let error = match toml::from_str::<T>(&rest) {
                Ok(value) => break Some(Valid { value, text: rest }),
                Err(error) => error,
            };
            if mistakes.len() == MAX_MISTAKES {
                let cause = format!("the file is ignored, as it has over {MAX_MISTAKES} mistakes");
                mistakes.push(Mistake::in_whole_file(cause));
                break None;
            }
            let cause = in_plain_words(error.message());
            let line = line_of(&error, &rest);
            if lines[line].is_empty() {
                // No line is to blame, as when a required key is missing.
                mistakes.push(Mistake::in_whole_file(cause));
                break None;
            }
            let skipped = lines_to_skip(&lines, line);
            lines[skipped.clone()].fill("");
            mistakes.push(Mistake { cause, line: Some(line), skipped: Skipped::Lines(skipped) });
        };
        Reading { text, valid, mistakes }
    }
}

/// The keys of a file that are valid for `T`; `None` if there is no such file.
pub fn read_file<T: DeserializeOwned>(path: &Path, problems: &mut Problems) -> Option<Table> {
    let reading = Reading::<T>::of_file(path);
    problems.extend(reading.mistakes.iter().map(|mistake| mistake.describe(path)));
    reading.valid?.text.parse().ok()
}

/// What is valid in a text, and each mistake with its line, which counts from 1.
pub fn read_lines<T: DeserializeOwned>(text: &str) -> (Option<T>, Vec<(Option<usize>, String)>) {
    let Reading { valid, mistakes, .. } = Reading::<T>::of_text(text);
    let numbered = |mistake: Mistake| (mistake.line.map(|index| index + 1), mistake.cause);
    (valid.map(|valid| valid.value), mistakes.into_iter().map(numbered).collect())
}

/// `None` if there is no such file.
fn read_text(path: &Path) -> Result<Option<String>, Mistake> {
    // Without the flag, opening a FIFO would wait for a writer.
    let file = match File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path) {
        Ok(file) => file,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return refuse_dangling_link(path).map(|()| None);
        }
        Err(error) => return Err(Mistake::in_whole_file(error)),
    };
    if !file.metadata().map_err(Mistake::in_whole_file)?.is_file() {
        return Err(Mistake::in_whole_file("expected a regular file"));
    }
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(Mistake::in_whole_file)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Mistake::in_whole_file("expected a file of at most 1 MiB"));
    }
    String::from_utf8(bytes).map(Some).map_err(|error| Mistake {
        line: Some(count_newlines(&error.as_bytes()[..error.utf8_error().valid_up_to()])),
        ..Mistake::in_whole_file("expected UTF-8 text; save the file in that encoding")
    })
}

/// A link that leads nowhere, as into dotfiles that have moved, stands for settings that were lost.
fn refuse_dangling_link(path: &Path) -> Result<(), Mistake> {
    let Some(link) = path.ancestors().find(|part| part.is_symlink() && !part.exists()) else {
        return Ok(());
    };
    Err(Mistake::in_whole_file(format!("the link {} leads nowhere", link.display())))
}

fn count_newlines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// The index of an error's line. An error at the very end belongs to the last line with text.
fn line_of(error: &toml::de::Error, text: &str) -> usize {
    let offset = error.span().map_or(0, |span| span.start);
    let text = text.trim_end_matches([' ', '\t', '\r', '\n']);
    count_newlines(&text.as_bytes()[..offset.min(text.len())])
}

/// A bad header takes its keys along, so that they do not land in the table before.
fn lines_to_skip(lines: &[&str], bad: usize) -> Range<usize> {
    let is_header = |index: usize| lines[index].trim_start().starts_with('[');
    if !is_header(bad) {
        return bad..bad + 1;
    }
    let next_header = (bad + 1..lines.len()).find(|&index| is_header(index));
    bad..next_header.unwrap_or(lines.len())
}

fn in_plain_words(message: &str) -> String {
    const UNQUOTED: [&str; 3] =
        ["invalid float", "invalid boolean", "string values must be quoted"];
    if UNQUOTED.iter().any(|start| message.starts_with(start)) {
        return "expected a number, true, false, or text in quotes".into();
    }
    message
        .replace("expected usize", "expected a whole number")
        .replace("expected u16", "expected a number up to 65535")
        .replace("a sequence", "a list in [brackets]")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    fn read(text: &str) -> (Config, Vec<String>) {
        let reading = Reading::<Config>::of_text(text);
        let problems = reading.mistakes.iter().map(|mistake| mistake.describe("f".as_ref()));
        (reading.valid.unwrap().value, problems.collect())
    }

    #[test]
    fn a_mistake_costs_only_its_line() {
        let (config, problems) = read("theme = nord\n[ui]\nlist_width = -1\nmouse = false\n");
        assert_eq!(config.theme, "default");
        assert!(!config.ui.mouse);
        assert_eq!(problems.len(), 2);
        assert_eq!(problems[0], "f:1: expected a number, true, false, or text in quotes");
        assert!(problems[1].starts_with("f:3: "), "{problems:?}");
        assert!(problems[1].ends_with("expected a number up to 65535"), "{problems:?}");
    }

    #[test]
    fn a_bad_header_takes_its_own_keys_along_and_no_others() {
        let (config, problems) = read("\u{feff}[iu\ntheme = 'nord'\n  [ui]\n  mouse = false\n");
        assert_eq!(config.theme, "default");
        assert!(!config.ui.mouse);
        assert_eq!(problems.len(), 1);
    }

    #[test]
    fn line_ends_and_a_byte_order_mark_change_nothing() {
        let clean = "[sandbox]\ndefault = 'bwrap'\n\n[worktree]\nsetup = '''\na\nb'''\n";
        for text in [clean.to_owned(), format!("{clean}\nbad = 1\n[ui\nmouse = false\n")] {
            let expected = format!("{:?}", read(&text));
            assert_eq!(format!("{:?}", read(&text.replace('\n', "\r\n"))), expected);
            assert_eq!(format!("{:?}", read(&format!("\u{feff}{text}"))), expected);
        }
    }

    #[test]
    fn too_many_mistakes_cost_the_whole_file_and_that_is_told() {
        let with_mistakes = |count| Reading::<Config>::of_text(&"bad\n".repeat(count));
        assert!(with_mistakes(MAX_MISTAKES).valid.is_some());
        let reading = with_mistakes(MAX_MISTAKES + 1);
        assert!(reading.valid.is_none());
        assert_eq!(reading.mistakes.last().unwrap().skipped, Skipped::WholeFile);
    }

    #[test]
    fn a_missing_file_is_no_mistake_but_a_lost_folder_is() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("agents/config.toml");
        assert!(Reading::<Config>::of_file(&path).mistakes.is_empty());

        std::os::unix::fs::symlink("moved", dir.path().join("agents")).unwrap();
        let mistakes = Reading::<Config>::of_file(&path).mistakes;
        assert!(mistakes[0].cause.ends_with("agents leads nowhere"), "{mistakes:?}");
    }

    #[test]
    fn another_encoding_is_named_with_its_line() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, b"theme = 'nord'\n# caf\xe9\n").unwrap();
        let mut problems = Problems::new();
        assert_eq!(read_file::<Config>(file.path(), &mut problems), None);
        assert!(problems[0].contains(":2: expected UTF-8"), "{problems:?}");
    }
}
