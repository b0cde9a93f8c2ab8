//! A patch as git writes it without renames, cut into its files and its commits' messages.

use crate::repo::lfs::Pointer;
use crate::repo::names;

const FILE_HEADER: &[u8] = b"diff --git ";
/// Ends the first line of each mail, which begins with `From` and a hash.
const MAIL_DATE: &[u8] = b" Mon Sep 17 00:00:00 2001\n";
const OCTAL_DIGITS: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Section<'a>(pub &'a [u8]);

pub(super) fn sections(patch: &[u8]) -> Vec<Section<'_>> {
    let mut sections = Vec::new();
    let (mut start, mut end) = (0, 0);
    for line in patch.split_inclusive(|byte| *byte == b'\n') {
        let begins_mail = line.starts_with(b"From ") && line.ends_with(MAIL_DATE);
        if end > 0 && (begins_mail || line.starts_with(FILE_HEADER)) {
            sections.push(Section(&patch[start..end]));
            start = end;
        }
        end += line.len();
    }
    sections.push(Section(&patch[start..]));
    sections
}

/// The patch with only the sections that pass.
pub(super) fn filter(patch: &[u8], passes: impl FnMut(&Section) -> bool) -> Vec<u8> {
    sections(patch).into_iter().filter(passes).flat_map(|section| section.0).copied().collect()
}

impl Section<'_> {
    /// The file that it changes. `None` for a commit's message.
    pub fn path(&self) -> Option<String> {
        let header = self.0.strip_prefix(FILE_HEADER)?.split(|byte| *byte == b'\n').next()?;
        // The path stands twice, so no space within it can mislead.
        let first = &header[..header.len() / 2];
        let path = match first.strip_prefix(b"\"") {
            Some(quoted) => unquote(quoted.strip_suffix(b"\"")?)?,
            None => first.into(),
        };
        Some(names::to_text(path.strip_prefix(b"a/")?))
    }

    pub fn is_binary(&self) -> bool {
        memchr::memmem::find(self.0, b"\nGIT binary patch\n").is_some()
    }

    /// What the file was, if that is a pointer of Git LFS.
    pub fn old_lfs_pointer(&self) -> Option<Pointer> {
        self.lfs_pointer('-')
    }

    pub fn new_lfs_pointer(&self) -> Option<Pointer> {
        self.lfs_pointer('+')
    }

    /// One hunk holds a whole pointer.
    fn lfs_pointer(&self, sign: char) -> Option<Pointer> {
        let (_, hunk) =
            str::from_utf8(self.0).ok().filter(|_| self.path().is_some())?.split_once("\n@@")?;
        let lines = hunk.lines().skip(1).filter_map(|line| line.strip_prefix([' ', sign]));
        Pointer::parse(&lines.collect::<Vec<_>>().join("\n"))
    }
}

/// Reads the escapes of a C string.
fn unquote(mut quoted: &[u8]) -> Option<Vec<u8>> {
    let mut path = Vec::new();
    while let [byte, rest @ ..] = quoted {
        let (byte, length) = match (byte, rest.first()) {
            (b'\\', Some(b'0'..=b'3')) => {
                let digits = str::from_utf8(rest.get(..OCTAL_DIGITS)?).ok()?;
                (u8::from_str_radix(digits, 8).ok()?, 1 + OCTAL_DIGITS)
            }
            (b'\\', letter) => {
                let index = b"abtnvfr\"\\".iter().position(|known| Some(known) == letter)?;
                (b"\x07\x08\t\n\x0b\x0c\r\"\\"[index], 2)
            }
            _ => (*byte, 1),
        };
        path.push(byte);
        quoted = &quoted[length..];
    }
    Some(path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Environment;
    use crate::repo::{Git, changes};

    #[test]
    fn the_path_of_any_file_is_read_from_gits_own_patch() {
        let dir = tempfile::tempdir().unwrap();
        let mut env = Environment::current().only(&["PATH"]);
        env.set("HOME", dir.path().join("none"));
        let git = Git::new(dir.path(), &env);
        git.run(&["init", "--quiet"]).unwrap();
        let pieces: [&[u8]; 11] =
            [b"a", b" ", b" b", b"\"", b"\\", b"\n", b"\t", b"\x1b", b"\xe9", b"\xc3\xa9", b"-"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let name = (0..4).flat_map(|_| pieces[random.usize(..pieces.len())]).copied();
            let path = git.path(&names::to_text(&name.collect::<Vec<u8>>()));
            std::fs::write(path, "diff --git a/x b/x\n").unwrap();
        }
        let paths = changes::untracked(&git).unwrap();
        let patch = changes::patch_of_new_files(&git, &paths, &[], 1 << 20).unwrap();
        let read: Vec<String> = sections(&patch).iter().filter_map(Section::path).collect();
        assert!(paths.len() > 100);
        assert_eq!(read, paths);
        assert_eq!(filter(&patch, |_| true), patch);
    }

    #[test]
    fn a_commits_message_is_no_part_of_the_file_before_it() {
        let mail = "From 1 Mon Sep 17 00:00:00 2001\nSubject: x\ndiff --git a/f b/f\n+line\n";
        let series = mail.repeat(2);
        let paths: Vec<_> = sections(series.as_bytes()).iter().map(Section::path).collect();
        assert_eq!(paths, [None, Some("f".into()), None, Some("f".into())]);
    }
}
