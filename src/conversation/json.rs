//! Reads JSON that may be damaged, so that the damage costs only the record that it is in.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Deserializer, Value};

use crate::base::text::without_bom;

/// The search for records ends once it has gone over this many times the bytes that it was given.
const MAX_PASSES: usize = 16;
const MAX_ARRAY_STARTS: usize = 100;
const MESSAGES_KEY: &str = "\"messages\"";

/// The first array of objects in a model's answer. Models put words or a code fence around what they
/// are asked for.
pub fn array_in(answer: &str) -> Option<Vec<Value>> {
    let mut arrays = answer
        .match_indices('[')
        .take(MAX_ARRAY_STARTS)
        .filter_map(|(start, _)| Deserializer::from_str(&answer[start..]).into_iter().next()?.ok());
    arrays.find(|items: &Vec<Value>| items.iter().all(Value::is_object))
}

/// What could be read of some bytes.
pub(super) struct Parsed<T> {
    pub value: T,
    /// Something was left out.
    pub is_damaged: bool,
}

/// The records in a line. Writers that collide or crash leave several on one, whole or not.
pub(super) fn records_in(line: &[u8]) -> Parsed<Vec<Value>> {
    let line = without_bom(line);
    if let Ok(record) = serde_json::from_slice(line) {
        return Parsed { value: vec![record], is_damaged: false };
    }
    // An object that the rest of a list or of another object follows is part of a damaged record.
    objects_in(&as_text(line), |_, rest| !rest.trim_start().starts_with([',', ']', '}']))
}

/// A file that is a list of messages, or an object with one as `messages`. Of a damaged file this
/// gives the messages that are whole, and the fields before them.
pub(super) fn document(bytes: &[u8]) -> Parsed<Value> {
    let bytes = without_bom(bytes);
    if let Ok(value) = serde_json::from_slice(bytes) {
        return Parsed { value, is_damaged: false };
    }
    let text = as_text(bytes);
    if let Ok(value) = serde_json::from_str(&text) {
        return Parsed { value, is_damaged: false };
    }
    let messages =
        objects_in(&text, |object, _| is_message(object) && !holds_message(object)).value;
    let start = text.split_once(MESSAGES_KEY).map_or("", |(start, _)| start);
    let fields = serde_json::from_str(&format!("{start}{MESSAGES_KEY}: []}}"));
    let mut value = Value::Object(fields.unwrap_or_default());
    value["messages"] = messages.into();
    Parsed { value, is_damaged: true }
}

fn is_message(object: &Value) -> bool {
    object["role"].is_string() || (object["timestamp"].is_string() && object["type"].is_string())
}

fn holds_message(object: &Value) -> bool {
    let fields = object.as_object().into_iter().flat_map(|fields| fields.values());
    fields.filter_map(Value::as_array).flatten().any(is_message)
}

/// The outermost objects that are whole, and that `accept` takes, given the text after each.
fn objects_in(text: &str, accept: impl Fn(&Value, &str) -> bool) -> Parsed<Vec<Value>> {
    let mut found = Parsed { value: Vec::new(), is_damaged: false };
    let mut budget = text.len().saturating_mul(MAX_PASSES);
    let mut rest = text.trim_start();
    while let Some(start) = rest.find('{').filter(|_| budget > 0) {
        found.is_damaged |= start > 0;
        rest = &rest[start..];
        let mut unread = rest.as_bytes();
        // From a reader, since the error for a slice costs a search for its line's number.
        let object = Deserializer::from_reader(&mut unread).into_iter::<Value>().next();
        let length = rest.len() - unread.len();
        budget = budget.saturating_sub(length);
        match object {
            Some(Ok(object)) if accept(&object, &rest[length..]) => {
                found.value.push(object);
                rest = rest[length..].trim_start();
            }
            // It may have lost its end, and so have taken in the records after it.
            _ => {
                found.is_damaged = true;
                rest = &rest[1..];
            }
        }
    }
    found.is_damaged |= !rest.is_empty();
    found
}

/// With U+FFFD for what is no character. JavaScript writes half of one where it cuts a string.
fn as_text(bytes: &[u8]) -> String {
    static ESCAPES: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let pair = r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}";
        Regex::new(&format!(r"(?i-u)\\\\|{pair}|(?<half>\\ud[89a-f][0-9a-f]{{2}})")).ok()
    });
    let text = String::from_utf8_lossy(bytes);
    let Some(escapes) = &*ESCAPES else { return text.into() };
    let mend = |escape: &Captures| match escape.name("half") {
        Some(_) => Cow::from("\u{fffd}"),
        None => Cow::from(escape[0].to_owned()),
    };
    escapes.replace_all(&text, mend).into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(line: &[u8]) -> (Value, bool) {
        let parsed = records_in(line);
        (parsed.value.into(), parsed.is_damaged)
    }

    #[test]
    fn every_whole_record_of_a_line_is_read() {
        assert_eq!(read(b"{\"a\":1}{\"b\":2}\r\n"), (json!([{ "a": 1 }, { "b": 2 }]), false));
        assert_eq!(read(b"{\"a\":\"to{\"b\":2}\n"), (json!([{ "b": 2 }]), true));
        assert_eq!(read(b"{\"a\":{\"b\":2}\n"), (json!([{ "b": 2 }]), true));
        assert_eq!(read(b"\0\0{\"b\":2}{\"c\n"), (json!([{ "b": 2 }]), true));
        assert_eq!(read(b" \n"), (json!([]), false));
    }

    #[test]
    fn a_part_of_a_damaged_record_is_no_record() {
        assert_eq!(read(br#"{"a" {"type":"user"},"b":[{"type":"user"}]}"#), (json!([]), true));
    }

    #[test]
    fn what_is_no_character_costs_only_itself() {
        let line = b"{\"a\":\"\xff \\ud83d \\ud83d\\ude00 \\\\ud83d\"}";
        assert_eq!(read(line), (json!([{ "a": "\u{fffd} \u{fffd} \u{1f600} \\ud83d" }]), false));
    }

    #[test]
    fn a_damaged_document_keeps_its_first_fields_and_whole_messages() {
        let parsed =
            document(br#"{"id": 1, "messages": [{"role": "a", "x": [{"y": 1}, {"role": "b"}"#);
        assert_eq!(parsed.value, json!({ "id": 1, "messages": [{ "role": "b" }] }));
        assert!(parsed.is_damaged);
    }
}
