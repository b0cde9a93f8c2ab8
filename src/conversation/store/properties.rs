//! Seeded properties of the readers, through the store.

use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

use super::*;
use crate::conversation::readers::Reader;
use crate::conversation::{Source, ToolHome};

const CASES: u64 = 60;
const RECORDS: usize = 8;
const ALL: CaptureFilter = CaptureFilter { admit: &|_| true, revision: 0 };

/// Writes the record with this number and text. Those with an even number are the user's.
type Format = fn(usize, &str) -> Value;

fn role(number: usize) -> &'static str {
    ["user", "assistant"][number % 2]
}

fn id(number: usize) -> String {
    uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_OID, &number.to_be_bytes()).to_string()
}

fn anthropic(number: usize, text: &str) -> Value {
    json!({ "role": role(number), "content": [{ "type": "text", "text": text }] })
}

fn claude(number: usize, text: &str) -> Value {
    let parent = number.checked_sub(1).map(id);
    let mut message = anthropic(number, text);
    message["usage"] = json!({ "output_tokens": 1 << number });
    json!({ "type": role(number), "uuid": id(number), "parentUuid": parent, "message": message })
}

fn codex(number: usize, text: &str) -> Value {
    let mut item = anthropic(number, text);
    item["type"] = "message".into();
    json!({ "type": "response_item", "payload": item })
}

fn gemini(number: usize, text: &str) -> Value {
    let kind = ["user", "gemini"][number % 2];
    json!({ "id": id(number), "timestamp": "", "type": kind, "content": [{ "text": text }] })
}

fn copilot(number: usize, text: &str) -> Value {
    json!({ "type": format!("{}.message", role(number)), "data": { "content": text } })
}

fn cursor(number: usize, text: &str) -> Value {
    json!({ "role": role(number), "message": anthropic(number, text) })
}

/// With all that could mislead a search for the next record.
fn text_of(number: usize) -> String {
    format!("word{number} \"日本\" {{\"role\": \"user\", \"type\": \"user\"}} }}{{ \\")
}

/// Changes only bytes within `record`.
fn damage(bytes: &mut Vec<u8>, record: Range<usize>, random: &mut Rng) {
    let start = random.usize(record.clone());
    let end = random.usize(start..=record.end);
    let junk = [&b"\0\0\0"[..], b"\"", b"{", b"}", b"[", b"\\", b"\n", b"\xff", b"{\"a\":"];
    let (gone, put) = match random.u8(..4) {
        0 => (start..record.end, &[][..]),
        1 => (start..end, &[][..]),
        2 => (start..start, junk[random.usize(..junk.len())]),
        _ => (start..end, junk[random.usize(..junk.len())]),
    };
    bytes.splice(gone, put.iter().copied());
}

struct Bench {
    root: tempfile::TempDir,
    store: Store,
    reader: Reader,
}

impl Bench {
    fn new(reader: Reader) -> Bench {
        let root = tempfile::tempdir().unwrap();
        let store = Store::open(&root.path().join("history")).unwrap();
        Bench { root, store, reader }
    }

    /// Writes the file of a case, and returns what is then captured of it.
    fn capture(&mut self, case: u64, ending: &str, bytes: &[u8]) -> Conversation {
        let folder = self.root.path().join(format!("home/{case}"));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{case}.{ending}")), bytes).unwrap();
        let home = ToolHome::Private(self.root.path().join("home"));
        let pattern = String::from("*").try_into().unwrap();
        let source = Source::new("tool", self.reader, &home, folder, pattern);
        self.store.capture(&source.walk().files[0], &ALL).unwrap();
        let meta = self.store.meta(&Meta::id_of("tool", &case.to_string()));
        let meta = meta.unwrap_or_else(|| panic!("none of {}", String::from_utf8_lossy(bytes)));
        self.store.load(meta).unwrap()
    }
}

fn texts(conversation: &Conversation) -> Vec<String> {
    conversation.messages.iter().map(Message::text).collect()
}

/// `frame` is what comes before the records, after each but the last, and after the last.
fn damage_costs_one_record(reader: Reader, format: Format, ending: &str, frame: [&str; 3]) {
    let mut bench = Bench::new(reader);
    for case in 0..CASES {
        let mut random = Rng::with_seed(case);
        let victim = random.usize(..RECORDS);
        let mut bytes = frame[0].as_bytes().to_vec();
        for number in 0..RECORDS {
            let start = bytes.len();
            bytes.extend(format(number, &text_of(number)).to_string().bytes());
            let is_last = number + 1 == RECORDS;
            bytes.extend(frame[if is_last { 2 } else { 1 }].bytes());
            if number == victim {
                let end = bytes.len();
                damage(&mut bytes, start..end, &mut random);
            }
        }

        let mut read = texts(&bench.capture(case, ending, &bytes));
        let context = format!("{reader:?} in case {case}: {}", String::from_utf8_lossy(&bytes));
        if read.len() == RECORDS {
            read.remove(victim);
        }
        let others: Vec<String> = (0..RECORDS).filter(|n| *n != victim).map(text_of).collect();
        assert_eq!(read, others, "{context}");
    }
}

#[test]
fn damage_anywhere_in_json_lines_costs_only_its_record() {
    let formats: [(Reader, Format); 5] = [
        (Reader::Claude, claude),
        (Reader::Codex, codex),
        (Reader::Gemini, gemini),
        (Reader::Copilot, copilot),
        (Reader::CursorLines, cursor),
    ];
    for (reader, format) in formats {
        damage_costs_one_record(reader, format, "jsonl", ["", "\n", "\n"]);
    }
}

#[test]
fn damage_anywhere_in_a_document_costs_only_its_record() {
    let object = ["{\"version\": 1, \"messages\": [", ",\n", "]}"];
    damage_costs_one_record(Reader::Amp, anthropic, "json", object);
    damage_costs_one_record(Reader::Cline, anthropic, "messages.json", object);
    damage_costs_one_record(Reader::Gemini, gemini, "json", object);
    damage_costs_one_record(Reader::EditorTask, anthropic, "json", ["[", ",", "]"]);
}

#[test]
fn damage_anywhere_in_a_row_of_a_database_costs_only_that_row() {
    let mut bench = Bench::new(Reader::Opencode);
    for case in 0..CASES / 3 {
        let mut random = Rng::with_seed(case);
        let victim = random.usize(..RECORDS);
        let path = bench.root.path().join(format!("{case}.db"));
        let database = Connection::open(&path).unwrap();
        let tables = format!(
            "PRAGMA synchronous = OFF;
             CREATE TABLE session (id, parent_id, directory, title, time_updated);
             CREATE TABLE message (id, session_id, time_created, time_updated, data);
             CREATE TABLE part (id, message_id, data);
             INSERT INTO session VALUES ('{case}', NULL, '/srv', '', 5)"
        );
        database.execute_batch(&tables).unwrap();
        for number in 0..RECORDS {
            let part = json!({ "type": "text", "text": text_of(number) });
            let mut rows =
                [json!({ "role": role(number) }), part].map(|row| row.to_string().into_bytes());
            if number == victim {
                let row = &mut rows[random.usize(..2)];
                damage(row, 0..row.len(), &mut random);
            }
            let message = params![number.to_string(), case.to_string(), rows[0]];
            database.execute("INSERT INTO message VALUES (?1, ?2, ?1, 1, ?3)", message).unwrap();
            let part = params![number.to_string(), rows[1]];
            database.execute("INSERT INTO part VALUES (?1, ?1, ?2)", part).unwrap();
        }
        let mut read = texts(&bench.capture(case, "db", &fs::read(path).unwrap()));
        if read.len() == RECORDS {
            read.remove(victim);
        }
        let others: Vec<String> = (0..RECORDS).filter(|n| *n != victim).map(text_of).collect();
        assert_eq!(read, others, "case {case}");
    }
}

#[test]
fn after_any_rewinds_claudes_capture_is_the_chain_that_it_would_resume() {
    let mut bench = Bench::new(Reader::Claude);
    for case in 0..CASES / 3 {
        let mut random = Rng::with_seed(case);
        let mut transcript = String::new();
        let mut chain: Vec<usize> = Vec::new();
        for number in 0..20 {
            if role(number) == "user" && random.u8(..3) == 0 {
                chain.truncate(2 * random.usize(..=chain.len() / 2));
            }
            let mut record = claude(number, &text_of(number));
            record["parentUuid"] = json!(chain.last().copied().map(id));
            chain.push(number);
            transcript += &format!("{record}\n");
            if random.bool() {
                continue;
            }
            let conversation = bench.capture(case, "jsonl", transcript.as_bytes());
            let expected: Vec<String> = chain.iter().copied().map(text_of).collect();
            assert_eq!(texts(&conversation), expected, "case {case}");
            let replies = chain.iter().filter(|number| role(**number) == "assistant");
            assert_eq!(conversation.meta.tokens(), replies.map(|number| 1 << number).sum::<u64>());
            let requests = bench.store.requests(&conversation.meta.id).unwrap();
            assert_eq!(requests.len(), number.div_ceil(2), "case {case}");
        }
    }
}
