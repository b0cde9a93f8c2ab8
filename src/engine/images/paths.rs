//! Recognizes a paste that is nothing but the paths of images, as a terminal writes dropped files.

use std::path::{Path, PathBuf};

use url::Url;

const EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
/// A longer paste is not looked at.
const MAX_PASTE_BYTES: usize = 16 << 10;

/// Each is absolute, or begins with `~`. Empty if the paste holds anything else.
pub fn image_paths(paste: &[u8]) -> Vec<PathBuf> {
    let text = if paste.len() <= MAX_PASTE_BYTES { str::from_utf8(paste).ok() } else { None };
    let lines = text.unwrap_or_default().split(['\r', '\n']).map(str::trim);
    let paths: Option<Vec<_>> = lines.filter(|line| !line.is_empty()).map(paths_in).collect();
    paths.unwrap_or_default().concat()
}

/// Terminals quote or escape each path as for a shell. A copied path is bare, spaces and all.
fn paths_in(line: &str) -> Option<Vec<PathBuf>> {
    // As in a shell, a quoted `~` is a name like any other. That is how the artifacts pane pastes
    // a folder of that name, which a sandbox may have made.
    let path_of = |word: &str| image_path(word, line.starts_with("~/"));
    let is_quoted = line.starts_with(['\'', '"']) || line.contains('\\');
    let words = shell_words(line).filter(|words| is_quoted || words.len() > 1);
    let as_words = words.and_then(|words| words.iter().map(|word| path_of(word)).collect());
    as_words.or_else(|| Some(vec![path_of(line)?]))
}

/// `None` also if a part of the line would be a comment.
fn shell_words(line: &str) -> Option<Vec<String>> {
    let mut words = shlex::split(&format!("{line} end"))?;
    (words.pop()? == "end").then_some(words)
}

fn image_path(word: &str, takes_tilde: bool) -> Option<PathBuf> {
    let path = match word.starts_with("file://") {
        true => Url::parse(word).ok()?.to_file_path().ok()?,
        false => PathBuf::from(word),
    };
    let is_rooted = path.is_absolute() || (takes_tilde && path.starts_with("~"));
    (is_rooted && has_image_extension(&path)).then_some(path)
}

fn has_image_extension(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_come_back_from_every_way_of_writing_them() {
        let escaped = |path: &str| {
            let escape = |c: char| if c.is_alphanumeric() { c.into() } else { format!("\\{c}") };
            path.chars().map(escape).collect::<String>()
        };
        let quoted = |path: &str| shlex::try_quote(path).unwrap().into_owned();
        let as_url = |path: &str| Url::from_file_path(path).unwrap().to_string();
        for seed in 0..500 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let path = |_| {
                let parts =
                    ["shot", " at 1", "it's", "日本", " #2", "(3)", "%20", "\u{202f}PM", "$x"];
                let name: String = (0..3).map(|_| rng.choice(parts).unwrap()).collect();
                format!("/pictures/a{name}.{}", rng.choice(["png", "JPG", "webp"]).unwrap())
            };
            let paths: Vec<String> = (0..1 + seed % 3).map(path).collect();
            let written = |write: &dyn Fn(&str) -> String, gap| {
                paths.iter().map(|path| write(path) + gap).collect::<String>()
            };
            for paste in [
                written(&escaped, " "),
                written(&quoted, " "),
                written(&as_url, "\r\n"),
                written(&str::to_owned, "\r"),
            ] {
                let expected: Vec<PathBuf> = paths.iter().map(PathBuf::from).collect();
                assert_eq!(image_paths(paste.as_bytes()), expected, "{paste:?}");
            }
        }
    }

    #[test]
    fn any_other_paste_is_left_alone() {
        assert_eq!(image_paths(b"~/a b.png"), [Path::new("~/a b.png")]);
        for paste in [
            "",
            "see /a.png",
            "/a.png is wrong",
            "'/a.png' #1",
            "/a.png\n/notes.txt",
            "a.png",
            "'~/a.png' ",
            "'x /a.png' ",
            "file:/a.png",
            "file://elsewhere/a.png",
            "https://example.com/a.png",
        ] {
            assert_eq!(image_paths(paste.as_bytes()), [""; 0].map(PathBuf::from), "{paste:?}");
        }
    }
}
