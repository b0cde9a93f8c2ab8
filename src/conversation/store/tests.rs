//! The store against a sandbox's home, which here is only a folder that the test changes.

use std::os::unix::fs::symlink;

use rustix::fs::{CWD, Mode, mkfifoat};
use serde_json::json;

use super::*;
use crate::base::secrets::{Scanner, Secrets, SecretsMode};
use crate::config::{Network, SandboxKind};
use crate::conversation::readers::Reader;
use crate::conversation::{Source, ToolHome, files_of};

const NATIVE: &str = "chat";
const TRANSCRIPT: &str = "home/tool/p/chats/chat.jsonl";
const DATABASE: &str = "home/tool/p/chats/all.db";
const SANDBOX: Option<(SandboxKind, Network)> = Some((SandboxKind::Podman, Network::None));
const ALL: CaptureFilter = CaptureFilter { admit: &|_| true, revision: 0 };
const OPENCODE_TABLES: &str = r#"
    PRAGMA journal_mode = WAL;
    CREATE TABLE session (id, parent_id, directory, title, time_updated);
    CREATE TABLE message (id, session_id, time_created, time_updated, data);
    CREATE TABLE part (id, message_id, data);
    INSERT INTO session VALUES ('chat', NULL, '/srv', 'in the log', 5);
    INSERT INTO message VALUES ('m', 'chat', 1, 1, '{"role": "user"}');
    INSERT INTO part VALUES ('p', 'm', '{"type": "text", "text": "hello"}');"#;

/// A file's name, and some of its bytes.
type Part = (String, Vec<u8>);
/// Puts something else in the transcript's place.
type Swap = fn(&Scene);

struct Scene(tempfile::TempDir);

impl Scene {
    fn new() -> Scene {
        let scene = Scene(tempfile::tempdir().unwrap());
        fs::create_dir_all(scene.path("home/tool/p/chats")).unwrap();
        fs::create_dir_all(scene.path("outside/chats")).unwrap();
        scene
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn store(&self) -> Store {
        Store::open(&self.path("history")).unwrap()
    }

    fn delete_index(&self) {
        fs::remove_file(self.path("history/index.db")).unwrap();
    }

    fn fifo(&self, path: &str) {
        mkfifoat(CWD, self.path(path), Mode::RWXU).unwrap();
    }

    fn write_prompts(&self, path: &str, texts: &[&str]) {
        let line =
            |text| format!("{}\n", json!({ "type": "user", "message": { "content": text } }));
        fs::write(self.path(path), texts.iter().map(line).collect::<String>()).unwrap();
    }

    fn source(&self, reader: Reader) -> Source {
        let pattern = String::from("*/chats/*.{jsonl,db}").try_into().unwrap();
        let home = ToolHome::Private(self.path("home"));
        Source::new("tool", reader, &home, self.path("home/tool"), pattern)
    }

    fn capture(&self, reader: Reader) -> Option<Meta> {
        self.capture_files(&files_of(&[self.source(reader)], NATIVE))
    }

    fn capture_files(&self, files: &[crate::conversation::TranscriptFile]) -> Option<Meta> {
        let facts = || SessionFacts {
            session: "session".into(),
            agent: Some("preset".into()),
            project: "/srv/project".into(),
            sandbox: SANDBOX,
            ..SessionFacts::default()
        };
        let session = SessionCapture { tool: "tool", native: NATIVE, facts: &facts };
        self.store().capture_session(files, &ALL, &session).unwrap()
    }

    /// A scene whose transcript of one prompt has been captured.
    fn captured() -> (Scene, Meta) {
        let scene = Scene::new();
        scene.write_prompts(TRANSCRIPT, &["hello"]);
        let meta = scene.capture(Reader::Claude).unwrap();
        (scene, meta)
    }

    #[track_caller]
    fn assert_problem(&self, part: &str) {
        let problems = self.store().problems().unwrap();
        assert!(problems.len() == 1 && problems[0].contains(part), "{problems:?}");
    }

    /// The parts that were handed over, and the outcome.
    fn export(&self, meta: &Meta, mode: SecretsMode) -> (Vec<Part>, Result<Vec<String>>) {
        let mut parts = Vec::new();
        let mut scanner = Scanner::new(&Secrets { mode, health: false });
        let outcome =
            self.store().export(meta, ExportFormat::Sfs, &mut scanner, &mut |name, data| {
                parts.push((name.into(), data.into()));
                Ok(())
            });
        (parts, outcome)
    }
}

#[test]
fn a_transcript_that_arrives_in_any_pieces_is_stored_as_if_it_had_come_whole() {
    let mut random = fastrand::Rng::with_seed(1);
    for (name, reader) in [
        ("claude", Reader::Claude),
        ("codex", Reader::Codex),
        ("gemini", Reader::Gemini),
        ("copilot", Reader::Copilot),
    ] {
        let recorded = format!("{}/tests/transcripts/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
        let transcript = fs::read(recorded).unwrap();
        let stored_after = |ends: &[usize]| {
            let scene = Scene::new();
            for &end in ends {
                fs::write(scene.path(TRANSCRIPT), &transcript[..end]).unwrap();
                scene.store().capture(&scene.source(reader).walk().files[0], &ALL).unwrap();
            }
            let meta = scene.store().search("", 1, |_| true).unwrap().remove(0);
            sfs::write(&scene.store().load(meta).unwrap())
        };
        let mut ends: Vec<usize> = (0..12).map(|_| random.usize(..transcript.len())).collect();
        ends.push(transcript.len());
        ends.sort();
        assert!(stored_after(&ends) == stored_after(&[transcript.len()]), "{name} at {ends:?}");
    }
}

#[test]
fn a_swapped_transcript_fails_alone_and_keeps_what_was_captured() {
    let swaps: [(Swap, &str); 4] = [
        (|scene| scene.fifo(TRANSCRIPT), "not a regular file"),
        (|scene| symlink("/dev/zero", scene.path(TRANSCRIPT)).unwrap(), "leads outside"),
        (
            |scene| {
                symlink("../../../../outside/chats/chat.jsonl", scene.path(TRANSCRIPT)).unwrap()
            },
            "leads outside",
        ),
        (|scene| File::create(scene.path(TRANSCRIPT)).unwrap().set_len(3 << 30).unwrap(), "2 GiB"),
    ];
    for (swap, problem) in swaps {
        let (scene, before) = Scene::captured();
        scene.write_prompts("outside/chats/chat.jsonl", &["the user's own", "files"]);
        fs::remove_file(scene.path(TRANSCRIPT)).unwrap();
        swap(&scene);
        assert_eq!(scene.capture(Reader::Claude).as_ref(), Some(&before));
        scene.assert_problem(problem);
        let (_, warnings) = scene.export(&before, SecretsMode::Redact);
        assert!(warnings.unwrap()[0].contains(problem));

        fs::remove_file(scene.path(TRANSCRIPT)).unwrap();
        scene.write_prompts(TRANSCRIPT, &["hello", "again"]);
        assert_eq!(scene.capture(Reader::Claude).unwrap().messages, 2);
        assert_eq!(scene.store().problems().unwrap(), [""; 0]);
    }
}

#[test]
fn a_folder_swapped_for_a_link_after_the_walk_leads_nowhere() {
    let scene = Scene::new();
    scene.write_prompts(TRANSCRIPT, &["hello"]);
    scene.write_prompts("outside/chats/chat.jsonl", &["the user's own"]);
    let files = files_of(&[scene.source(Reader::Claude)], NATIVE);
    fs::remove_dir_all(scene.path("home/tool/p")).unwrap();
    symlink(scene.path("outside"), scene.path("home/tool/p")).unwrap();
    assert_eq!(scene.capture_files(&files), None);
    scene.assert_problem("leads outside");
}

#[test]
fn a_fifo_for_geminis_project_file_costs_nothing() {
    let scene = Scene::new();
    let prompt = json!({ "id": "1", "type": "user", "content": "hello" });
    fs::write(scene.path(TRANSCRIPT), format!("{prompt}\n")).unwrap();
    scene.fifo("home/tool/p/.project_root");
    assert_eq!(scene.capture(Reader::Gemini).unwrap().messages, 1);
}

#[test]
fn a_sandboxs_database_is_read_with_its_log_and_no_other_side_file() {
    let scene = Scene::new();
    let database = Connection::open(scene.path(DATABASE)).unwrap();
    database.execute_batch(OPENCODE_TABLES).unwrap();
    scene.fifo(&format!("{DATABASE}-journal"));
    assert_eq!(scene.capture(Reader::Opencode).unwrap().title, "in the log");
    let mut beside_home: Vec<_> =
        scene.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    beside_home.sort();
    assert_eq!(beside_home, ["history", "home", "outside"]);

    fs::remove_file(scene.path(&format!("{DATABASE}-wal"))).unwrap();
    scene.fifo(&format!("{DATABASE}-wal"));
    assert_eq!(scene.capture(Reader::Opencode).unwrap().messages, 1);
    scene.assert_problem("its -wal file: it is not a regular file");
}

#[test]
fn a_view_that_never_ends_is_not_run() {
    let scene = Scene::new();
    let endless = "
        CREATE TABLE message (id, session_id, time_created, time_updated, data);
        CREATE VIEW session AS WITH RECURSIVE numbers(n) AS
            (SELECT 1 UNION ALL SELECT n + 1 FROM numbers)
        SELECT n AS id, n AS parent_id, n AS directory, n AS title, n AS time_updated FROM numbers";
    let database = Connection::open(scene.path(DATABASE)).unwrap();
    database.execute_batch(endless).unwrap();
    assert_eq!(database.query_row("SELECT id FROM session LIMIT 1", [], |row| row.get(0)), Ok(1));
    assert_eq!(scene.capture(Reader::Opencode), None);
    scene.assert_problem("all.db: ");
}

#[test]
fn a_sessions_facts_are_gathered_while_others_can_write() {
    let scene = Scene::new();
    scene.write_prompts(TRANSCRIPT, &["hello"]);
    let files = files_of(&[scene.source(Reader::Claude)], NATIVE);
    // With the lock held, this other capture of the same file would never return.
    let facts = || {
        scene.capture_files(&files);
        SessionFacts::default()
    };
    let session = SessionCapture { tool: "tool", native: NATIVE, facts: &facts };
    let meta = scene.store().capture_session(&files, &ALL, &session).unwrap();
    assert_eq!(meta.unwrap().messages, 1);
}

#[test]
fn the_sandbox_outlives_the_index_and_a_capture_from_outside() {
    let (scene, before) = Scene::captured();
    let local = |meta: Meta| (meta.session, meta.agent, meta.project, meta.sandbox);
    scene.delete_index();
    assert_eq!(local(scene.store().meta(&before.id).unwrap()), local(before.clone()));
    scene.write_prompts(TRANSCRIPT, &["hello", "again"]);
    scene.store().capture(&scene.source(Reader::Claude).walk().files[0], &ALL).unwrap();
    let after = scene.store().meta(&before.id).unwrap();
    assert_eq!(after.messages, 2);
    assert_eq!(local(after), local(before));
}

#[test]
fn a_sandbox_in_doubt_is_still_a_sandbox() {
    let (scene, meta) = Scene::captured();
    fs::write(scene.path(&format!("history/{}.sfs/local.json", meta.id)), "").unwrap();
    scene.delete_index();
    assert_eq!(scene.store().meta(&meta.id).unwrap().sandbox.unwrap().0, SandboxKind::Bwrap);
}

#[test]
fn what_the_last_release_kept_only_in_its_index_is_copied_out() {
    let (scene, kept) = Scene::captured();
    let forgotten = Meta::id_of("tool", "other");
    let mark = "INSERT INTO conversations (id, forgotten) VALUES (?, 1)";
    scene.store().index.execute(mark, [&forgotten]).unwrap();
    fs::remove_file(scene.path(&format!("history/{}.sfs/local.json", kept.id))).unwrap();
    fs::remove_file(scene.path("history/migrated")).unwrap();

    Store::open_if_there(&scene.path("history")).unwrap();
    scene.delete_index();
    assert_eq!(scene.store().meta(&kept.id).unwrap().sandbox, SANDBOX);
    assert!(scene.store().is_forgotten(&forgotten));
}

#[test]
fn a_forgotten_conversation_returns_only_by_an_import_and_without_its_sandbox() {
    let (scene, meta) = Scene::captured();
    let (parts, _) = scene.export(&meta, SecretsMode::Redact);
    scene.store().forget(&meta.id).unwrap();
    scene.delete_index();
    assert_eq!(scene.capture(Reader::Claude), None);

    let (imported, _) = sfs::read(&parts.into_iter().collect()).unwrap();
    scene.store().put(imported).unwrap();
    scene.delete_index();
    assert_eq!(scene.store().meta(&meta.id).unwrap().sandbox, None);
}

#[test]
fn an_export_comes_in_small_parts_and_block_mode_hands_over_none() {
    let scene = Scene::new();
    let long = "word ".repeat(120_000);
    let key = format!("ghp_{}", "aB3d".repeat(9));
    scene.write_prompts(TRANSCRIPT, &["title", &long, &key]);
    let meta = scene.capture(Reader::Claude).unwrap();

    let (parts, warnings) = scene.export(&meta, SecretsMode::Warn);
    assert_eq!(warnings.unwrap().len(), 1);
    assert!(parts.iter().all(|(_, data)| data.len() < long.len() / 2));
    let mut files = sfs::Files::new();
    for (name, data) in parts {
        files.entry(name).or_default().extend(data);
    }
    assert!(files == sfs::write(&scene.store().load(meta.clone()).unwrap()));

    let (parts, outcome) = scene.export(&meta, SecretsMode::Block);
    assert!(outcome.unwrap_err().to_string().contains("github_token in message 3"));
    assert_eq!(parts.len(), 0);
}
