//! A trace as it is stored: an Agent Trace 0.1.0 record, with our own facts in its `metadata`.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::lines::ShortHash;
use crate::base::ids::sha256;
use crate::base::text::without_bom;
use crate::team::files::Mistake;

pub const SPECIFICATION: &str = "0.1.0";
/// Of what we add.
pub const VERSION: u32 = 1;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: String,
    pub id: String,
    pub timestamp: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vcs: Option<Vcs>,
    pub tool: Option<Tool>,
    pub files: Vec<File>,
    #[serde(default)]
    pub metadata: Metadata,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Vcs {
    pub r#type: String,
    pub revision: String,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tool {
    pub name: String,
    pub version: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct File {
    pub path: String,
    pub conversations: Vec<Conversation>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    pub contributor: Option<Contributor>,
    pub ranges: Vec<Range>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Contributor {
    pub r#type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_id: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Range {
    pub start_line: u32,
    pub end_line: u32,
    pub content_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contributor: Option<Contributor>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metadata {
    /// `None` in another tool's trace.
    pub agents: Option<Ours>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ours {
    pub version: u32,
    #[serde(flatten)]
    pub author: Author,
    /// The [`super::stamp`] of each commit that the session had made.
    pub commits: Hashes,
    /// By path.
    pub files: BTreeMap<String, Fingerprint>,
}

/// Who wrote some lines. What is not known is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Author {
    pub tool: String,
    pub model: String,
    pub conversation: String,
    pub persona: String,
    pub ticket: String,
    #[serde(rename = "rules_version")]
    pub rules: String,
    pub session: String,
}

/// What finds a file's lines again after they have moved.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Of the whole file.
    pub hash: ShortHash,
    pub ranges: Vec<HashedRange>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct HashedRange {
    pub start_line: u32,
    /// Of the line before the range, of each line in it, and of the line after it.
    pub hashes: Hashes,
}

/// They are stored as one string, with spaces between them.
#[derive(Debug, Default, PartialEq)]
pub struct Hashes(pub Vec<ShortHash>);

impl Serialize for Hashes {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&Vec::from_iter(self.0.iter().map(ShortHash::to_string)).join(" "))
    }
}

impl<'de> Deserialize<'de> for Hashes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Hashes, D::Error> {
        let text = String::deserialize(from)?;
        let hashes: Option<_> = text.split_ascii_whitespace().map(ShortHash::parse).collect();
        hashes.map(Hashes).ok_or_else(|| D::Error::custom("expected hashes of 12 digits"))
    }
}

impl Serialize for ShortHash {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for ShortHash {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<ShortHash, D::Error> {
        let hash = ShortHash::parse(&String::deserialize(from)?);
        hash.ok_or_else(|| D::Error::custom("expected a hash of 12 digits"))
    }
}

impl Record {
    /// A trace whose `metadata.agents` is not of our version is read as another tool's.
    pub fn parse(bytes: &[u8]) -> Result<Record, Mistake> {
        let bytes = without_bom(bytes);
        let is_current = |record: &Record| record.ours().is_none_or(|it| it.version == VERSION);
        let cause = match serde_json::from_slice(bytes) {
            Ok(record) if is_current(&record) => return Ok(record),
            Ok(_) => None,
            Err(error) => Some(error),
        };
        let mut value: Value = serde_json::from_slice(bytes).map_err(mistake)?;
        if value["metadata"]["agents"]["version"] != VERSION
            && let Some(fields) = value.as_object_mut()
        {
            fields.remove("metadata");
        }
        serde_json::from_value(value).map_err(|error| mistake(cause.unwrap_or(error)))
    }

    pub fn ours(&self) -> Option<&Ours> {
        self.metadata.agents.as_ref()
    }

    /// In milliseconds since 1970, or 0.
    pub fn time(&self) -> i64 {
        self.timestamp.parse().map_or(0, jiff::Timestamp::as_millisecond)
    }

    /// With each list's items on lines of their own, since people see it in pull requests.
    pub fn to_text(&self) -> serde_json::Result<String> {
        Ok(layout(&serde_json::to_value(self)?, 0) + "\n")
    }
}

fn mistake(error: serde_json::Error) -> Mistake {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
    let line = Some(error.line()).filter(|line| *line > 0);
    Mistake { line, cause: format!("it is no Agent Trace record: {cause}") }
}

fn layout(value: &Value, depth: usize) -> String {
    /// Down to the files in our metadata.
    const MAX_DEPTH: usize = 4;
    let field = |(key, field): (&String, &Value)| {
        format!("{}: {}", Value::from(key.as_str()), layout(field, depth + 1))
    };
    let (brackets, items): (_, Vec<String>) = match value {
        Value::Object(fields) if depth < MAX_DEPTH => {
            (['{', '}'], fields.iter().map(field).collect())
        }
        Value::Array(items) => (['[', ']'], items.iter().map(Value::to_string).collect()),
        other => return other.to_string(),
    };
    let indent = "  ".repeat(depth);
    let items = items.join(&format!(",\n{indent}  "));
    format!("{}\n{indent}  {items}\n{indent}{}", brackets[0], brackets[1])
}

/// Stands for a trace's path and content, however a formatter has laid it out.
pub fn identity(path: &str, bytes: &[u8]) -> Option<String> {
    let mut value: Value = serde_json::from_slice(without_bom(bytes)).ok()?;
    value.sort_all_objects();
    Some(sha256(format!("{path}\0{value}").as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORED: &str = include_str!("../../../tests/stored/trace-v1/trace.json");

    #[test]
    fn a_trace_of_version_1_opens_and_is_written_as_it_was() {
        let record = Record::parse(STORED.as_bytes()).unwrap();
        let ours = record.ours().unwrap();
        assert_eq!([&ours.author.persona, &ours.author.ticket], ["tester", "k3v9x2ma"]);
        assert_eq!(ours.files["app.txt"].ranges[0].hashes.0[1], ShortHash::of(b"let sum = 0;"));
        assert_eq!(record.to_text().unwrap(), STORED);
    }

    #[test]
    fn a_later_version_is_read_as_another_tools_and_a_broken_one_is_refused() {
        let later = STORED.replace(r#""version": 1"#, r#""version": 2"#);
        for text in [&later, &later.replace("hashes", "sums")] {
            let record = Record::parse(text.as_bytes()).unwrap();
            assert_eq!((record.ours(), record.files.len()), (None, 1));
        }
        let mistake = Record::parse(STORED.replace("hashes", "sums").as_bytes()).unwrap_err();
        assert_eq!(mistake.cause, "it is no Agent Trace record: missing field `hashes`");
        assert!(mistake.line.is_some());
    }

    #[test]
    fn a_formatter_changes_no_identity_but_an_edit_or_a_copy_does() {
        let of = |path, text: &str| identity(path, text.as_bytes()).unwrap();
        let formatted = format!("\u{feff}{:#}\r\n", STORED.parse::<Value>().unwrap());
        assert_eq!(of("a", &formatted), of("a", STORED));
        assert_ne!(of("b", STORED), of("a", STORED));
        assert_ne!(of("a", &STORED.replace("tester", "writer")), of("a", STORED));
    }

    #[test]
    fn a_damaged_trace_is_refused_or_reads_back_as_it_is_written() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut readable = 0;
        for _ in 0..2000 {
            let mut bytes = STORED.as_bytes().to_vec();
            let place = random.usize(..bytes.len());
            match random.choice(b"\"{[]}:,0-e\\\xff\n\0").unwrap() {
                0 => bytes.truncate(place),
                byte => bytes[place] = *byte,
            }
            if let Ok(record) = Record::parse(&bytes) {
                assert_eq!(Record::parse(record.to_text().unwrap().as_bytes()), Ok(record));
                readable += 1;
            }
        }
        assert!((100..1900).contains(&readable), "{readable}");
    }
}
