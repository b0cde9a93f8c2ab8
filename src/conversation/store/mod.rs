//! The captured conversations: an `.sfs` folder each, and an index for search and for where reading left off.

mod capture;
mod words;

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, params};

use super::{Conversation, Message, Meta, sfs};
use crate::base::files::{private_dir, private_file, remove_tree};
pub use capture::Terms;

const VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS conversations (
        number INTEGER PRIMARY KEY, id TEXT UNIQUE, updated INTEGER, meta TEXT, mark TEXT, forgotten INTEGER DEFAULT 0);
    CREATE TABLE IF NOT EXISTS sources (path TEXT PRIMARY KEY, id TEXT, stamp TEXT, offset INTEGER, problem TEXT);";

/// Writers take turns here. SQLite's own wait is by polling, in which a long sweep would starve the others.
static WRITER: Mutex<()> = Mutex::new(());

pub struct Store {
    dir: PathBuf,
    index: Connection,
    pending: words::Pending,
    /// Held through a transaction. It comes after `index`, so that an unfinished one is undone first.
    writing: Option<MutexGuard<'static, ()>>,
    /// Transactions run on until they have much to index, which spares most of the merging. [`Store::commit`] ends the last.
    pub in_bulk: bool,
}

impl Store {
    pub fn open(dir: &Path) -> Result<Store> {
        private_dir(dir)?;
        let path = dir.join("index.db");
        let index = Connection::open(&path)?;
        let mut store = Store {
            dir: dir.into(),
            index,
            pending: Default::default(),
            writing: None,
            in_bulk: false,
        };
        let version = store.version().with_context(|| {
            format!("{} is damaged; delete it to have it made anew", path.display())
        })?;
        ensure!(
            version <= VERSION,
            "{} has version {version}, from a newer agents",
            path.display()
        );
        store.index.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST")?;
        if version < VERSION {
            store.make_index()?;
        }
        Ok(store)
    }

    fn version(&self) -> Result<u32> {
        Ok(self.index.pragma_query_value(None, "user_version", |row| row.get(0))?)
    }

    /// Of the folders that are there, in one transaction.
    fn make_index(&mut self) -> Result<()> {
        self.writing = Some(WRITER.lock());
        if self.version()? < VERSION {
            self.index.execute_batch(&format!(
                "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {SCHEMA} {} PRAGMA user_version = {VERSION}",
                words::SCHEMA
            ))?;
            for folder in fs::read_dir(&self.dir)?.flatten() {
                if let Ok(conversation) = read_folder(&folder.path()) {
                    self.replace(conversation)?;
                }
                if self.pending.is_full() {
                    self.pending.write(&self.index)?;
                }
            }
        }
        self.commit()
    }

    fn folder(&self, id: &str) -> PathBuf {
        self.dir.join(format!("{id}.sfs"))
    }

    pub fn meta(&self, id: &str) -> Option<Meta> {
        let mut select = self
            .index
            .prepare_cached("SELECT meta FROM conversations WHERE id = ? AND NOT forgotten")
            .ok()?;
        serde_json::from_str(&select.query_row([id], |row| row.get::<_, String>(0)).ok()?).ok()
    }

    pub fn load(&self, meta: Meta) -> Result<Conversation> {
        Ok(Conversation { messages: read_folder(&self.folder(&meta.id))?.messages, meta })
    }

    /// Stores a whole conversation in the place of any with its id, even one that was forgotten.
    pub fn put(&mut self, conversation: Conversation) -> Result<Meta> {
        self.begin()?;
        let meta = self.replace(conversation)?;
        self.end().map(|()| meta)
    }

    fn replace(&mut self, Conversation { meta, messages }: Conversation) -> Result<Meta> {
        let mut meta = Meta { messages: 0, bytes: 0, input_tokens: 0, output_tokens: 0, ..meta };
        self.append(&mut meta, messages)?;
        self.describe(&meta, None).map(|()| meta)
    }

    fn begin(&mut self) -> Result<()> {
        if self.writing.is_none() {
            self.writing = Some(WRITER.lock());
            self.index.execute_batch("BEGIN IMMEDIATE")?;
        }
        Ok(())
    }

    /// Ends a change. One that never ends is undone when the store is dropped.
    fn end(&mut self) -> Result<()> {
        if self.in_bulk && !self.pending.is_full() { Ok(()) } else { self.commit() }
    }

    pub fn commit(&mut self) -> Result<()> {
        if !self.index.is_autocommit() {
            self.pending.write(&self.index)?;
            self.index.execute_batch("COMMIT")?;
        }
        self.writing.take().into_iter().for_each(MutexGuard::unlock_fair);
        Ok(())
    }

    /// Writes messages after those that `meta` counts, in the place of whatever lies there.
    fn append(&mut self, meta: &mut Meta, mut messages: Vec<Message>) -> Result<()> {
        let enter = "INSERT INTO conversations (id) VALUES (?) ON CONFLICT DO UPDATE SET forgotten = 0 RETURNING number";
        let number = self.index.prepare_cached(enter)?.query_row([&meta.id], |row| row.get(0))?;
        let (folder, mut lines) = (self.folder(&meta.id), Vec::new());
        if meta.bytes == 0 && self.meta(&meta.id).is_some() {
            self.pending.remove(&self.index, number)?;
        }
        for message in &mut messages {
            meta.admit(message);
            sfs::write_line(&mut lines, message);
        }
        self.pending.add(number, &messages, &[&meta.title, &meta.dir, &meta.tool]);
        private_dir(&folder)?;
        let file = private_file(&folder.join(sfs::MESSAGES), false)?;
        file.write_all_at(&lines, meta.bytes)?;
        meta.bytes += lines.len() as u64;
        Ok(file.set_len(meta.bytes)?)
    }

    /// Stores all but the messages. `mark` is for the reader of a database.
    fn describe(&self, meta: &Meta, mark: Option<String>) -> Result<()> {
        let folder = self.folder(&meta.id);
        for (name, content) in sfs::describe(meta) {
            fs::write(folder.join("new"), content)
                .and_then(|()| fs::rename(folder.join("new"), folder.join(name)))?;
        }
        let mut update = self.index.prepare_cached(
            "UPDATE conversations SET updated = ?, meta = ?, mark = ? WHERE id = ?",
        )?;
        Ok(update
            .execute(params![meta.updated, serde_json::to_string(meta)?, mark, meta.id])
            .map(drop)?)
    }

    /// Up to `limit` conversations that hold a word beginning with each word of `query` and that `suit`, newest first.
    pub fn search(
        &self,
        query: &str,
        limit: usize,
        suit: impl Fn(&Meta) -> bool,
    ) -> Result<Vec<Meta>> {
        let found = words::find(&self.index, query)?;
        let mut all = self.index.prepare(
            "SELECT number, meta FROM conversations WHERE NOT forgotten ORDER BY updated DESC",
        )?;
        let meta = |row: &rusqlite::Row| {
            let is_found = found
                .as_ref()
                .is_none_or(|found| row.get(0).is_ok_and(|number| found.contains(&number)));
            Ok(if is_found {
                serde_json::from_str::<Meta>(row.get_ref(1)?.as_str()?).ok()
            } else {
                None
            })
        };
        Ok(all.query_map([], meta)?.flatten().flatten().filter(suit).take(limit).collect())
    }

    /// Deletes a conversation for good: it is not captured again.
    pub fn forget(&mut self, id: &str) -> Result<()> {
        self.delete(
            "UPDATE conversations SET forgotten = 1, meta = NULL, mark = NULL WHERE id = ? RETURNING number, id",
            id,
        )
    }

    /// Deletes the conversations that last changed before `cutoff`.
    pub fn expire(&mut self, cutoff: i64) -> Result<()> {
        self.delete(
            "DELETE FROM conversations WHERE updated < ? AND NOT forgotten RETURNING number, id",
            cutoff,
        )
    }

    fn delete(&mut self, statement: &str, which: impl rusqlite::ToSql) -> Result<()> {
        self.begin()?;
        let gone: Vec<(i64, String)> = self
            .index
            .prepare(statement)?
            .query_map([which], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        for (number, id) in gone {
            self.pending.remove(&self.index, number)?;
            remove_tree(&self.folder(&id))?;
        }
        self.end()
    }

    /// Takes the words of what was forgotten out of the index's files too.
    pub fn scrub(&self) -> Result<()> {
        let _writing = WRITER.lock();
        Ok(self
            .index
            .execute_batch("INSERT INTO words (words) VALUES ('optimize'); VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?)
    }

    /// The files that could not be read whole.
    pub fn problems(&self) -> Result<Vec<String>> {
        let mut select = self
            .index
            .prepare("SELECT path || ': ' || problem FROM sources WHERE problem != '' LIMIT 20")?;
        Ok(select.query_map([], |row| row.get(0))?.flatten().collect())
    }
}

fn read_folder(folder: &Path) -> Result<Conversation> {
    let file = |file: fs::DirEntry| {
        Some((file.file_name().into_string().ok()?, fs::read(file.path()).ok()?))
    };
    Ok(sfs::read(&fs::read_dir(folder)?.flatten().filter_map(file).collect())?.0)
}
