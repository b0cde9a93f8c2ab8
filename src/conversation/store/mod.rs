//! The captured conversations: an `.sfs` folder each, and an index for search and for where
//! reading left off. The index can be deleted, since all else is in files: see [`local`].

mod answers;
mod bookmark;
mod capture;
mod export;
mod lines;
mod local;
mod mark;
mod messages;
mod outdated;
mod pages;
mod pass;
#[cfg(test)]
mod properties;
mod records;
mod requests;
mod secrets;
mod snippets;
#[cfg(test)]
mod tests;
mod trial;
mod words;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, params};

use super::{Conversation, Message, Meta, sfs};
use crate::base::files::{private_dir, private_file, remove_tree};
pub use answers::{Answer, Gist};
pub use capture::{CaptureFilter, SessionCapture, SessionFacts};
pub use export::{ExportFormat, MARKDOWN_FILE};
pub use messages::{Direction, MessageFile};
pub use pages::{Page, Phrase};
pub use secrets::FoundSecret;
pub use snippets::{Snippet, SnippetFinder};

const INDEX_FILE: &str = "index.db";
const INDEX_VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS conversations (
        number INTEGER PRIMARY KEY, id TEXT UNIQUE, updated INTEGER, meta TEXT, mark TEXT,
        forgotten INTEGER DEFAULT 0);
    CREATE TABLE IF NOT EXISTS sources (
        path TEXT PRIMARY KEY, id TEXT, stamp TEXT, offset INTEGER, problem TEXT);";

/// Writers take turns here. SQLite's own wait is by polling, in which a long sweep would starve the
/// others. Whoever holds it does nothing that a sandbox could make wait.
static WRITER: Mutex<()> = Mutex::new(());

pub struct Store {
    dir: PathBuf,
    index: Connection,
    pending_words: words::Pending,
    /// Held through a transaction. It comes after `index`, so that an unfinished one is undone
    /// before it is released.
    writing: Option<MutexGuard<'static, ()>>,
    /// Transactions run on until they have much to index, which spares most of the merging.
    /// [`Store::commit`] ends the last.
    pub in_bulk: bool,
}

impl Store {
    pub fn open(dir: &Path) -> Result<Store> {
        private_dir(dir)?;
        let path = dir.join(INDEX_FILE);
        let mut store = Store {
            dir: dir.into(),
            index: Connection::open(&path)?,
            pending_words: words::Pending::default(),
            writing: None,
            in_bulk: false,
        };
        let path = path.display();
        let version = store
            .version()
            .with_context(|| format!("{path} is damaged; delete it to have it made anew"))?;
        ensure!(version <= INDEX_VERSION, "{path} has version {version}, from a newer agents");
        store.index.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST")?;
        if version < INDEX_VERSION {
            store.build_index()?;
        }
        // The next open tries again, and a full disk should not keep anyone from searching.
        if let Err(error) = store.save_what_only_the_index_has() {
            tracing::warn!("cannot copy facts out of {path}: {error:#}");
        }
        Ok(store)
    }

    /// `None` if nothing was ever captured.
    pub fn open_if_there(dir: &Path) -> Result<Option<Store>> {
        dir.join(INDEX_FILE).exists().then(|| Store::open(dir)).transpose()
    }

    fn version(&self) -> Result<u32> {
        Ok(self.index.pragma_query_value(None, "user_version", |row| row.get(0))?)
    }

    /// Indexes the files that are there, in one transaction.
    fn build_index(&mut self) -> Result<()> {
        self.writing = Some(WRITER.lock());
        if self.version()? == INDEX_VERSION {
            return self.commit();
        }
        self.index.execute_batch("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE")?;
        self.index.execute_batch(SCHEMA)?;
        self.index.execute_batch(words::SCHEMA)?;
        self.index.pragma_update(None, "user_version", INDEX_VERSION)?;
        for id in self.forgotten_ids()? {
            self.index.execute("INSERT INTO conversations (id, forgotten) VALUES (?, 1)", [&id])?;
            // A crash may have come between the mark and the deletion.
            remove_tree(&self.folder(&id))?;
        }
        for entry in fs::read_dir(&self.dir)? {
            self.index_folder(&entry?.path())?;
        }
        self.commit()
    }

    fn index_folder(&mut self, folder: &Path) -> Result<()> {
        if folder.extension().is_none_or(|extension| extension != "sfs") {
            return Ok(());
        }
        match read_folder(folder) {
            Ok(mut conversation) if !self.is_forgotten(&conversation.meta.id) => {
                self.restore_local_facts(&mut conversation.meta);
                self.replace(conversation)?;
            }
            Ok(_) => {}
            Err(error) => tracing::warn!("cannot index {}: {error:#}", folder.display()),
        }
        if self.pending_words.is_full() {
            self.pending_words.write(&self.index)?;
        }
        Ok(())
    }

    fn folder(&self, id: &str) -> PathBuf {
        self.dir.join(format!("{id}.sfs"))
    }

    pub fn meta(&self, id: &str) -> Option<Meta> {
        let query = "SELECT meta FROM conversations WHERE id = ? AND NOT forgotten";
        self.select_json(query, id)
    }

    fn select_json<T: serde::de::DeserializeOwned>(&self, query: &str, id: &str) -> Option<T> {
        let mut select = self.index.prepare_cached(query).ok()?;
        let json: String = select.query_row([id], |row| row.get(0)).ok()?;
        serde_json::from_str(&json).ok()
    }

    fn is_forgotten(&self, id: &str) -> bool {
        let query = "SELECT forgotten FROM conversations WHERE id = ?";
        self.index.query_row(query, [id], |row| row.get(0)) == Ok(true)
    }

    /// Whether all that `meta` counts is there, as it may not be after a power cut.
    fn has_files_of(&self, meta: &Meta) -> bool {
        let length =
            |name| self.folder(&meta.id).join(name).metadata().map_or(0, |file| file.len());
        length(sfs::MESSAGES) >= meta.bytes && length(requests::REQUESTS_FILE) >= meta.request_bytes
    }

    pub fn load(&self, meta: Meta) -> Result<Conversation> {
        let mut messages = Vec::new();
        self.read_messages(&meta, |message| {
            messages.push(message);
            Ok(())
        })?;
        Ok(Conversation { meta, messages })
    }

    /// Hands over the messages one at a time. A damaged line is skipped.
    fn read_messages(
        &self,
        meta: &Meta,
        mut take: impl FnMut(Message) -> Result<()>,
    ) -> Result<()> {
        let path = self.folder(&meta.id).join(sfs::MESSAGES);
        let file = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut numbering = Meta { created: meta.created, ..Meta::default() };
        for line in BufReader::new(file).split(b'\n') {
            let messages = sfs::read_line(&String::from_utf8_lossy(&line?));
            for mut message in messages.unwrap_or_default() {
                numbering.add_message(&mut message);
                take(message)?;
            }
        }
        Ok(())
    }

    /// Stores a whole conversation in the place of any with its id, even one that was forgotten.
    pub fn put(&mut self, conversation: Conversation) -> Result<Meta> {
        self.begin()?;
        self.unmark_forgotten(&conversation.meta.id)?;
        let meta = self.replace(conversation)?;
        self.end()?;
        Ok(meta)
    }

    fn replace(&mut self, Conversation { meta, messages }: Conversation) -> Result<Meta> {
        let usage = meta.usage.clone();
        let mut meta = Meta { messages: 0, bytes: 0, ..meta };
        self.append(&mut meta, messages)?;
        meta.set_usage(usage);
        self.save_meta(&meta, None)?;
        Ok(meta)
    }

    /// Begins a change, unless one is under way.
    fn begin(&mut self) -> Result<()> {
        if self.writing.is_none() {
            self.writing = Some(WRITER.lock());
            self.index.execute_batch("BEGIN IMMEDIATE")?;
        }
        Ok(())
    }

    /// Ends a change. One that never ends is undone when the store is dropped.
    fn end(&mut self) -> Result<()> {
        if self.in_bulk && !self.pending_words.is_full() { Ok(()) } else { self.commit() }
    }

    pub fn commit(&mut self) -> Result<()> {
        if !self.index.is_autocommit() {
            self.pending_words.write(&self.index)?;
            self.index.execute_batch("COMMIT")?;
        }
        if let Some(guard) = self.writing.take() {
            MutexGuard::unlock_fair(guard);
        }
        Ok(())
    }

    /// Writes messages after those that `meta` counts, in the place of whatever lies there.
    fn append(&mut self, meta: &mut Meta, mut messages: Vec<Message>) -> Result<()> {
        let enter = "
            INSERT INTO conversations (id) VALUES (?)
            ON CONFLICT DO UPDATE SET forgotten = 0 RETURNING number";
        let number = self.index.prepare_cached(enter)?.query_row([&meta.id], |row| row.get(0))?;
        let starts_over = meta.bytes == 0 && self.meta(&meta.id).is_some();
        if starts_over {
            self.pending_words.remove(&self.index, number)?;
        }
        let mut lines = Vec::new();
        for message in &mut messages {
            meta.add_message(message);
            sfs::write_line(&mut lines, message);
        }
        self.pending_words.add(number, &messages, &[&meta.title, &meta.dir, &meta.tool]);

        let folder = self.folder(&meta.id);
        private_dir(&folder)?;
        let file = private_file(&folder.join(sfs::MESSAGES), false)?;
        file.write_all_at(&lines, meta.bytes)?;
        meta.bytes += lines.len() as u64;
        Ok(file.set_len(meta.bytes)?)
    }

    /// Stores all but the messages. An imported conversation has no `mark`.
    fn save_meta(&self, meta: &Meta, mark: Option<&mark::Mark>) -> Result<()> {
        self.describe(meta)?;
        self.save_mark(&meta.id, mark)
    }

    /// Records that a run has checked a conversation.
    pub fn note_run(&mut self, id: &str, run: &str) -> Result<()> {
        self.begin()?;
        if let Some(meta) = self.meta(id) {
            self.describe(&Meta { run: run.into(), ..meta })?;
        }
        self.end()
    }

    fn describe(&self, meta: &Meta) -> Result<()> {
        // First, so that a folder with a manifest never lacks its sandbox.
        self.save_local_facts(meta)?;
        let folder = self.folder(&meta.id);
        let unfinished = folder.join("new");
        for (name, content) in sfs::describe(meta) {
            fs::write(&unfinished, content)?;
            fs::rename(&unfinished, folder.join(name))?;
        }
        let update = "UPDATE conversations SET updated = ?, meta = ? WHERE id = ?";
        let values = params![meta.updated, serde_json::to_string(meta)?, meta.id];
        self.index.prepare_cached(update)?.execute(values)?;
        Ok(())
    }

    /// Up to `limit` conversations, newest first, that pass `filter` and hold a word beginning with
    /// each word of `query`.
    pub fn search(
        &self,
        query: &str,
        limit: usize,
        filter: impl Fn(&Meta) -> bool,
    ) -> Result<Vec<Meta>> {
        let with_words = words::find(&self.index, query)?;
        let all =
            "SELECT number, meta FROM conversations WHERE NOT forgotten ORDER BY updated DESC";
        let mut select = self.index.prepare(all)?;
        let mut rows = select.query([])?;
        let mut found = Vec::new();
        while found.len() < limit
            && let Some(row) = rows.next()?
        {
            let number = row.get(0)?;
            if with_words.as_ref().is_some_and(|numbers| !numbers.contains(&number)) {
                continue;
            }
            let json = row.get_ref(1)?.as_str().unwrap_or_default();
            found.extend(serde_json::from_str(json).ok().filter(&filter));
        }
        Ok(found)
    }

    /// Deletes a conversation for good: it is not captured again.
    pub fn forget(&mut self, id: &str) -> Result<()> {
        self.begin()?;
        self.mark_forgotten(id)?;
        let statement = "
            UPDATE conversations SET forgotten = 1, meta = NULL, mark = NULL
            WHERE id = ? RETURNING number, id";
        self.delete(statement, id)
    }

    /// Deletes the conversations that last changed before `cutoff`.
    pub fn expire(&mut self, cutoff: i64) -> Result<()> {
        let statement =
            "DELETE FROM conversations WHERE updated < ? AND NOT forgotten RETURNING number, id";
        self.delete(statement, cutoff)
    }

    /// Runs a statement, and deletes the words and folders of the conversations that it returns.
    fn delete(&mut self, statement: &str, parameter: impl rusqlite::ToSql) -> Result<()> {
        self.begin()?;
        let gone: Vec<(i64, String)> = self
            .index
            .prepare(statement)?
            .query_map([parameter], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        for (number, id) in gone {
            self.pending_words.remove(&self.index, number)?;
            remove_tree(&self.folder(&id))?;
        }
        self.end()
    }

    /// Takes the words of what was forgotten out of the index's files too.
    pub fn scrub(&self) -> Result<()> {
        let _writing = WRITER.lock();
        self.index.execute_batch(
            "INSERT INTO words (words) VALUES ('optimize');
             VACUUM;
             PRAGMA wal_checkpoint(TRUNCATE)",
        )?;
        Ok(())
    }
}

fn read_folder(folder: &Path) -> Result<Conversation> {
    let mut files = sfs::Files::new();
    for name in sfs::FILE_NAMES {
        // `sfs::read` names one that is needed and missing.
        if let Ok(content) = fs::read(folder.join(name)) {
            files.insert(name.into(), content);
        }
    }
    let (conversation, _damaged_lines) = sfs::read(&files)?;
    Ok(conversation)
}
