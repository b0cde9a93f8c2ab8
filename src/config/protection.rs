//! Decides which protective settings a mistake in `config.toml` may have cost.
//!
//! The lines in question are not valid TOML, so they are read loosely, for what the user may have
//! meant. A line is harmless only if it clearly belongs to a setting that protects nothing.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::file::{Mistake, Skipped};

/// Work that some settings protect, and that must not go on while those are in doubt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protection {
    /// Starting a session's program: `sandbox.*`, `wrap` and `history.disk`.
    Launch,
    /// Storing conversations: `capture.*` and `history.disk`.
    Capture,
    /// Exports, handoffs and team files: `secrets.*`.
    Secrets,
    /// Hearing anybody in a chat: `[[chat]]`.
    Chat,
}

/// The config has a mistake that may concern a setting of some [`Protection`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{mistake}; {} until this is fixed", protection.consequence())]
pub struct InDoubt {
    /// As `file:line: what was expected`.
    pub mistake: String,
    pub protection: Protection,
}

/// The top-level keys under which nothing protects.
const HARMLESS_SECTIONS: [&str; 9] =
    ["theme", "keymap", "ui", "artifacts", "notify", "worktree", "knowledge", "sleep", "host"];
const ALL: [Protection; 4] =
    [Protection::Launch, Protection::Capture, Protection::Secrets, Protection::Chat];

/// The key of a `[table]` or an `[[array]]`, whose closing bracket may be missing.
static HEADER: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^\s*\[+([\w."' -]*)"#));
/// The key that a line begins with.
static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^\s*([\w."' -]+?)\s*="#));
/// A key anywhere in a line, and the first word of its value.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([\w."'-]+)\s*=\s*["']?(\w*)"#));

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

impl Protection {
    /// Whether a mistake in `text` may have cost one of this protection's settings.
    pub(super) fn is_in_doubt(self, mistake: &Mistake, text: &str) -> bool {
        let Skipped::Lines(skipped) = &mistake.skipped else { return true };
        let mut position = Position::default();
        for (index, line) in text.split('\n').enumerate().take(skipped.end) {
            let setting = position.advance(line);
            if skipped.contains(&index) && self.concerns(line, setting) {
                return true;
            }
        }
        false
    }

    fn concerns(self, line: &str, setting: Setting) -> bool {
        // A lone CR may have been meant to end a line. Without one end of a long string, the
        // string swallows other lines.
        if line.trim_end().contains('\r') || line.contains("'''") || line.contains("\"\"\"") {
            return true;
        }
        match setting {
            Setting::None => false,
            Setting::Unknown => true,
            // A channel has some keys that a sandbox has too.
            Setting::Path(path) if is_channels_own(&path, line) => self == Protection::Chat,
            Setting::Path(path) => self.may_own(&path) || self.is_named_in(line),
        }
    }

    fn may_own(self, path: &[&str]) -> bool {
        match path {
            [] => true,
            ["history", "lines"] => false,
            [section, keys @ ..] => {
                let is_known = HARMLESS_SECTIONS.contains(section)
                    || ALL.iter().any(|protection| protection.sections().contains(section));
                !is_known
                    || self.sections().contains(section)
                    || keys.iter().any(|key| self.has_key(key))
            }
        }
    }

    /// Finds a setting that has strayed into another table, or onto another setting's line.
    fn is_named_in(self, line: &str) -> bool {
        // Where a line break is lost, the next key follows a value with no gap.
        let mut later_keys =
            line.split_inclusive('=').skip(1).filter_map(|it| it.strip_suffix('='));
        let is_own = |text: &str| self.keys().iter().any(|key| text.trim_end().ends_with(key));
        later_keys.any(is_own)
            || ASSIGNMENT.captures_iter(line).any(|found| {
                let (_, [key, value]) = found.extract();
                let is_other_history = key == "history.lines";
                let names_key = split_key(key).iter().any(|part| self.has_key(part));
                (names_key && !is_other_history) || self.values().contains(&value)
            })
    }

    fn has_key(self, key: &str) -> bool {
        self.sections().iter().chain(self.keys()).any(|own| own.eq_ignore_ascii_case(key))
    }

    /// The top-level keys that hold its settings.
    fn sections(self) -> &'static [&'static str] {
        match self {
            Protection::Launch => &["sandbox", "wrap", "history"],
            Protection::Capture => &["capture", "history"],
            Protection::Secrets => &["secrets"],
            Protection::Chat => &["chat"],
        }
    }

    /// The keys in its sections that no harmless table has too.
    fn keys(self) -> &'static [&'static str] {
        match self {
            Protection::Launch => &[
                "default",
                "network",
                "allow",
                "variables",
                "share_home",
                "mount",
                "image",
                "dir",
                "disk",
            ],
            Protection::Capture => &["outside", "skip_tools", "skip_dirs", "max_days", "disk"],
            Protection::Secrets => &["mode", "health"],
            Protection::Chat => &["kind", "owner", "groups"],
        }
    }

    /// Values that tell what a misspelt key was meant to be.
    fn values(self) -> &'static [&'static str] {
        match self {
            Protection::Launch => &["bwrap", "podman", "allowlist"],
            Protection::Capture | Protection::Chat => &[],
            Protection::Secrets => &["block", "redact"],
        }
    }

    fn consequence(self) -> &'static str {
        match self {
            Protection::Launch => "this could affect the sandbox or privacy, so nothing starts",
            Protection::Capture => "this could affect what is captured, so capture is paused",
            Protection::Secrets => "this could affect the secret scan, so nothing is written",
            Protection::Chat => "this could affect who may use a chat, so messages wait",
        }
    }
}

/// The lines of the `[[chat]]` table that a mistake is in, if it is in one.
pub(super) fn chat_table_of(mistake: &Mistake, lines: &[&str]) -> Option<Range<usize>> {
    let Skipped::Lines(skipped) = &mistake.skipped else { return None };
    let is_header = |index: &usize| HEADER.is_match(lines[*index]);
    let start = (0..=skipped.start).rfind(is_header)?;
    let end = (start + 1..lines.len()).find(is_header).unwrap_or(lines.len());
    let is_chat = split_key(HEADER.captures(lines[start])?.get(1)?.as_str()) == ["chat"];
    is_chat.then_some(start..end)
}

fn is_channels_own(path: &[&str], line: &str) -> bool {
    matches!(path, ["chat", key] if super::chat::KEYS.contains(key))
        && ASSIGNMENT.find_iter(line).count() <= 1
}

/// The setting that a line belongs to.
enum Setting<'a> {
    /// The line is blank, or a comment.
    None,
    /// Its whole key, from the top of the file.
    Path(Vec<&'a str>),
    Unknown,
}

/// Where a walk down the file has come to.
#[derive(Default)]
struct Position<'a> {
    table: Vec<&'a str>,
    key: Vec<&'a str>,
    /// The value of that key is a list.
    has_list: bool,
}

impl<'a> Position<'a> {
    fn advance(&mut self, line: &'a str) -> Setting<'a> {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            return Setting::None;
        }
        let key_of = |pattern: &Regex| Some(split_key(pattern.captures(line)?.get(1)?.as_str()));
        let continues_a_list = line.starts_with(['"', '\'', ']']) && self.has_list;
        if let Some(table) = key_of(&HEADER) {
            self.table = table;
            self.key.clear();
            self.has_list = false;
            if line.contains('=') {
                // It may be a key of the table before, behind a stray bracket.
                return Setting::Unknown;
            }
        } else if let Some(key) = key_of(&KEY) {
            self.key = key;
            self.has_list = line.contains('[');
        } else if !continues_a_list {
            return Setting::Unknown;
        }
        Setting::Path([&self.table[..], &self.key].concat())
    }
}

/// The parts of a dotted key, without their quotes.
fn split_key(key: &str) -> Vec<&str> {
    key.split(['.', ' ', '"', '\'']).filter(|part| !part.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::Protection::{Capture, Chat, Launch, Secrets};
    use super::*;
    use crate::config::Config;
    use crate::config::file::Reading;

    const FULL: &str = "\
theme = 'nord'
[ui]
mouse = false
[sandbox]
default = 'bwrap'
network = 'none'
[artifacts]
globs = [
  'docs/*.md',
]
[capture]
skip_dirs = [
  '/srv/private',
]
max_days = 30
[notify]
command = ['true']
[[wrap]]
dir = '/srv'
command = ['env']
[history]
lines = 5
disk = false
[worktree]
setup = '''
make
'''
[secrets]
mode = 'block'
[[chat]]
kind = 'slack'
allow = ['U012AB3CD']
sandbox = 'bwrap'
";

    fn in_doubt(reading: &Reading<Config>) -> Vec<Protection> {
        let is_in_doubt = |protection: &Protection| {
            reading.mistakes.iter().any(|mistake| protection.is_in_doubt(mistake, &reading.text))
        };
        ALL.into_iter().filter(is_in_doubt).collect()
    }

    #[track_caller]
    fn assert_in_doubt(text: &str, expected: &[Protection]) {
        for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let reading = Reading::of_text(&text);
            assert!(!reading.mistakes.is_empty(), "{text:?} has no mistake");
            assert_eq!(in_doubt(&reading), expected, "{text:?}: {:?}", reading.mistakes);
        }
    }

    #[test]
    fn a_mistake_in_a_harmless_setting_concerns_nothing() {
        for text in [
            "theme = default\nsandbox.default = 'bwrap'",
            "keymap = 'a'\nkeymap = 'b'",
            "ui.muose = false",
            "[ui]\ntheme = 'default'",
            "[ui\nmouse = false\n\n# Safety\n  [sandbox]\n  default = 'bwrap'",
            "[notify]\ncommand = 'allow network'",
            "[artifacts]\nglobs = [\n  'a' 'b',\n  'c',\n]\n[sandbox]",
            "[artifacts]\nglobs = [\n  'a[',\n]",
            "history.lines = 2000000",
            "[history]\nlines = many",
        ] {
            assert_in_doubt(text, &[]);
        }
    }

    #[test]
    fn a_mistake_in_a_protective_table_concerns_that_protection() {
        assert_in_doubt("[sandbox]\ndefault = bwrap", &[Launch]);
        assert_in_doubt("[sandbox]\nnetwrok = 'none'", &[Launch]);
        assert_in_doubt("['sandbox'\nnetwork = 'none'", &[Launch]);
        assert_in_doubt("[[wrap]]\ndir = '/srv'", &[Launch]);
        assert_in_doubt("[history]\ndsik = false", &[Launch, Capture]);
        assert_in_doubt("[capture]\nskip_dirs = [\n  '/a'\n  '/b'\n]", &[Capture]);
        assert_in_doubt("secrets.mode = 'Block'", &[Secrets]);
        assert_in_doubt("[[chat]]\nkind = 'irc'\nallow = ['me']\nsandbox = 'bwrap'", &[Chat]);
    }

    #[test]
    fn a_setting_in_the_wrong_place_concerns_its_own_protection() {
        assert_in_doubt("[ui]\nsandbox.network = 'none'", &[Launch]);
        assert_in_doubt("[ui]\n# [sandbox]\ndefualt = 'bwrap'", &[Launch]);
        assert_in_doubt("[[chat]]\nkind = 'slack'\nsandbox.default = 'bwrap'", &[Launch, Chat]);
        assert_in_doubt("[ui.capture]\nskip = ['/srv']", &[Capture]);
        assert_in_doubt("[sandbox]\nsecrets.health = true", &[Launch, Secrets]);
        assert_in_doubt("theme = 'nord' capture.max_days = 1", &[Capture]);
    }

    #[test]
    fn a_mistake_that_belongs_to_no_known_setting_concerns_everything() {
        for text in [
            "[sandbx]\nnetwork = 'none'",
            "default = 'bwrap'",
            "[ui]\nmouse = true\nsandbox]",
            "[ui]\nsandbox: bwrap",
            "[history]\nlines = 5\n]isk = false",
            "# old line ends\r[sandbox]\rdefault = 'bwrap'",
            "worktree.setup = '''\nmake",
            &format!("[ui]\n{}", "mouse = maybe\n".repeat(60)),
        ] {
            assert_in_doubt(text, &ALL);
        }
    }

    fn settings_of(protection: Protection, config: &Config) -> String {
        let disk = config.scrollback.disk;
        match protection {
            Launch => format!("{:?} {:?} {disk}", config.sandbox, config.wrap),
            Capture => format!("{:?} {disk}", config.capture),
            Secrets => format!("{:?}", config.secrets),
            Chat => format!("{:?}", config.chat),
        }
    }

    /// Every slip of the finger: a character is lost, or a wrong one typed.
    fn with_each_typo() -> impl Iterator<Item = String> {
        let typed = ["", "x", "[", "]", "'", "\"", "=", ".", " ", "\n", "\r", "{"];
        let places = (0..FULL.len()).flat_map(|at| [at..at, at..at + 1]);
        places.flat_map(move |place| {
            typed.map(|it| [&FULL[..place.start], it, &FULL[place.end..]].concat())
        })
    }

    #[test]
    fn skipping_lines_never_changes_a_protective_setting_unnoticed() {
        let intended: Config = toml::from_str(FULL).unwrap();
        for text in with_each_typo() {
            let reading = Reading::<Config>::of_text(&text);
            if reading.mistakes.is_empty() {
                continue;
            }
            let in_doubt = in_doubt(&reading);
            let config = reading.valid.map(|valid| valid.value).unwrap_or_default();
            for protection in ALL.into_iter().filter(|protection| !in_doubt.contains(protection)) {
                let expected = settings_of(protection, &intended);
                assert_eq!(settings_of(protection, &config), expected, "{text}");
            }
        }
    }
}
