//! The lines of a file, and the hashes by which a trace knows them.

use std::fmt;

use aws_lc_rs::digest::{SHA256, digest};

use crate::base::text::without_bom;

/// Git looks this far for a zero byte, to tell a binary file.
const SNIFFED_BYTES: usize = 8000;
const SHORT_BYTES: usize = 6;

/// The first 48 bits of a SHA-256.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ShortHash(u64);

impl ShortHash {
    /// Stands for the place before a file's first line, and after its last.
    pub const EDGE: ShortHash = ShortHash(0);

    pub fn of(bytes: &[u8]) -> ShortHash {
        let whole = digest(&SHA256, bytes);
        let start = whole.as_ref().iter().take(SHORT_BYTES);
        ShortHash(start.fold(0, |value, byte| value << 8 | u64::from(*byte)))
    }

    pub fn parse(digits: &str) -> Option<ShortHash> {
        let value = u64::from_str_radix(digits, 16).ok()?;
        (digits.len() == SHORT_BYTES * 2).then_some(ShortHash(value))
    }
}

impl fmt::Display for ShortHash {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        write!(to, "{:012x}", self.0)
    }
}

pub fn is_binary(content: &[u8]) -> bool {
    content.iter().take(SNIFFED_BYTES).any(|byte| *byte == 0)
}

/// The lines as git counts them. Editors and checkouts change a BOM and the space at a line's end,
/// so those are left out.
pub fn split(content: &[u8]) -> Vec<&[u8]> {
    let lines = content.split_inclusive(|byte| *byte == b'\n');
    lines.map(|line| without_bom(line).trim_ascii_end()).collect()
}

/// The hash of each line at the index of its number, between two [`ShortHash::EDGE`].
pub fn hashes(lines: &[&[u8]]) -> Vec<ShortHash> {
    let inner = lines.iter().map(|line| ShortHash::of(line));
    [ShortHash::EDGE].into_iter().chain(inner).chain([ShortHash::EDGE]).collect()
}

/// How many letters and digits it has. Any byte beyond ASCII counts as one.
pub fn letters(line: &[u8]) -> usize {
    line.iter().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()).count()
}

pub fn hash_of_whole(lines: &[&[u8]]) -> ShortHash {
    ShortHash::of(&lines.join(&b'\n'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::ids::sha256;

    #[test]
    fn how_a_file_was_saved_changes_no_line() {
        assert_eq!(split(b"\xef\xbb\xbfa \r\n\r\n\tb"), split(b"a\n\n\tb\n"));
        assert_eq!(split(b"a\rb\n").len(), 1);
        assert!(split(b"").is_empty());
    }

    #[test]
    fn a_hash_is_the_start_of_a_sha256_and_reads_back() {
        let hash = ShortHash::of(b"abc");
        assert_eq!(hash.to_string(), "ba7816bf8f01");
        assert!(sha256(b"abc").starts_with("ba7816bf8f01"));
        assert_eq!(ShortHash::parse("ba7816bf8f01"), Some(hash));
        assert_eq!(ShortHash::parse("ba7816"), None);
    }
}
