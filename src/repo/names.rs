//! File names as text. Git's are bytes, so each byte that is not UTF-8 stands as a private-use
//! character, and becomes that byte again on its way back.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

/// Byte N stands as this character plus N.
const FIRST_STAND_IN: u32 = 0x10_FF00;

fn stand_in(byte: u8) -> char {
    char::from_u32(FIRST_STAND_IN + u32::from(byte)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

fn byte_behind(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(FIRST_STAND_IN)?).ok().filter(|byte| !byte.is_ascii())
}

pub fn to_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match byte_behind(c) {
                Some(_) => text.extend(c.to_string().bytes().map(stand_in)),
                None => text.push(c),
            }
        }
        text.extend(chunk.invalid().iter().copied().map(stand_in));
    }
    text
}

pub fn of_path(path: &Path) -> String {
    to_text(path.as_os_str().as_encoded_bytes())
}

pub fn to_os(text: &str) -> OsString {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match byte_behind(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    OsString::from_vec(bytes)
}

/// A list for a command that reads names with `-z`.
pub fn to_list<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<u8> {
    names.into_iter().flat_map(|name| to_os(&format!("{name}\0")).into_vec()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_comes_back_as_it_was_and_utf8_stays_readable() {
        assert_eq!(to_text("src/日本 é".as_bytes()), "src/日本 é");
        let pieces: [&[u8]; 6] =
            [b"a", b"\xe9", b"\xff", b"\xe6\x97", "é".as_bytes(), "\u{10ffe9}".as_bytes()];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let name: Vec<u8> =
                (0..5).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect();
            assert_eq!(to_os(&to_text(&name)).into_vec(), name);
        }
    }
}
