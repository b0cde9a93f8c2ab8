//! Kitty's desktop notifications, OSC 99: `key=value:key=value;payload`, in one or more chunks.
//!
//! Only the title and the body are shown. No click or close is reported, and a program that asks is
//! told so.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;
use serde::{Deserialize, Serialize};

use super::Terminal;
use super::status::field;

const MAX_ID_CHARS: usize = 256;
/// Of a title, and of a body. It holds more characters than are shown.
const MAX_PART_BYTES: usize = 2048;
/// Base 64 comes in groups of this many characters.
const GROUP: usize = 4;
const SUPPORT: &str = "o=always:p=title,body,?,alive";

/// A notification whose last chunk has not come. As in kitty, there is one at a time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    id: String,
    title: Part,
    body: Part,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Part {
    bytes: Vec<u8>,
    /// Less than a group of base 64, as a program may cut its text after encoding it.
    undecoded: Vec<u8>,
}

impl Part {
    fn add(&mut self, payload: &str, is_encoded: bool) {
        if is_encoded {
            for byte in payload.bytes() {
                self.undecoded.push(byte);
                if self.undecoded.len() == GROUP {
                    self.decode();
                }
            }
        } else {
            self.decode();
            self.bytes.extend(payload.bytes());
        }
        self.bytes.truncate(MAX_PART_BYTES);
    }

    /// What is not base 64 is left out.
    fn decode(&mut self) {
        self.bytes.extend(BASE64.decode(&self.undecoded).unwrap_or_default());
        self.undecoded.clear();
    }

    fn into_text(mut self) -> String {
        self.decode();
        String::from_utf8_lossy(&self.bytes).into()
    }
}

impl Terminal {
    pub(super) fn kitty_notification(&mut self, text: &str) {
        let (keys, payload) = text.split_once(';').unwrap_or((text, ""));
        // A reply repeats the id, so nothing in it may act as a key.
        let is_allowed = |c: &char| c.is_ascii_alphanumeric() || "_-+.".contains(*c);
        let id: String = field(keys, "i").chars().filter(is_allowed).take(MAX_ID_CHARS).collect();
        match field(keys, "p") {
            "?" => self.answer_about_notifications(&id, "?", SUPPORT),
            "alive" => self.answer_about_notifications(&id, "alive", ""),
            "close" => {}
            _ => self.add_chunk(id, keys, payload),
        }
    }

    fn answer_about_notifications(&mut self, id: &str, question: &str, answer: &str) {
        let id = if id.is_empty() { "0" } else { id };
        self.reply(format!("\x1b]99;i={id}:p={question};{answer}\x1b\\"));
    }

    fn add_chunk(&mut self, id: String, keys: &str, payload: &str) {
        let begun = self.state.notification.take().filter(|draft| draft.id == id);
        let mut draft = begun.unwrap_or(Draft { id, ..Draft::default() });
        let is_encoded = field(keys, "e") == "1";
        match field(keys, "p") {
            "" | "title" => draft.title.add(payload, is_encoded),
            "body" => draft.body.add(payload, is_encoded),
            _ => {}
        }
        if field(keys, "d") == "0" {
            self.state.notification = Some(draft);
            return;
        }
        let parts = [draft.title, draft.body].map(Part::into_text);
        let parts: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        if !parts.is_empty() {
            self.notify(&parts.join(": "));
        }
    }
}
