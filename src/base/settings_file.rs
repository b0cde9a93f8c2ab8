//! Reads another program's settings, to look things up in them.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

/// Each has a string as its first group, so that what is inside one stays.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"("(?:[^"\\]|\\.)*")|//[^\n]*|/\*(?s:.*?)\*/"#).expect("a valid pattern")
});
static TRAILING_COMMA: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"("(?:[^"\\]|\\.)*")|,(\s*[}\]])"#).expect("a valid pattern"));

/// The content of a TOML file, of a `.env` file as a table `env`, or of JSON that may have
/// comments. `None` if it is none of these.
pub fn parse(path: &Path, text: &str) -> Option<Value> {
    let text = text.trim_start_matches('\u{feff}');
    if path.extension().is_some_and(|extension| extension == "toml") {
        return toml::from_str(text).ok();
    }
    if path.ends_with(".env") {
        return Some(json!({ "env": text.lines().filter_map(assignment).collect::<Value>() }));
    }
    serde_json::from_str(text).ok().or_else(|| {
        let bare = COMMENT.replace_all(text, "$1");
        serde_json::from_str(&TRAILING_COMMA.replace_all(&bare, "$1$2")).ok()
    })
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    (!name.starts_with('#')).then(|| (name.trim(), value.trim().trim_matches(['"', '\''])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_is_known_by_its_name() {
        let expected = Some(json!({ "env": { "A": "b c" } }));
        for (name, text) in [
            ("a.toml", "\u{feff}[env]\r\nA = 'b c'\r\n"),
            (".env", "# B=c\r\n\r\nexport A=\"b c\"\r\n"),
            ("a.json", "\u{feff}// one\r\n{\"env\": /* two\n */ {\"A\": \"b c\", // three\n},}"),
        ] {
            assert_eq!(parse(name.as_ref(), text), expected, "{name}");
        }
        assert_eq!(parse("a.md".as_ref(), "# Rules"), None);
    }

    #[test]
    fn a_string_is_never_taken_for_a_comment() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let piece = || random.choice(["//", "/*", "*/", "\"", "\\", ",]", "\n", "é"]);
            let value = json!([std::iter::from_fn(piece).take(6).collect::<String>()]);
            let text = format!("/* \" */ {value} // \"");
            assert_eq!(parse("a.json".as_ref(), &text), Some(value), "{text}");
        }
    }
}
