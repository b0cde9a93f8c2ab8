//! A run of the scrollback's rows, which is compressed while nobody needs it.

use std::io::{Read, Write};
use std::sync::Arc;

use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use serde::{Deserialize, Serialize};

use super::Row;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rows {
    /// The rows one after another, each encoded with postcard.
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    /// Where each row ends in `bytes`.
    ends: Vec<u32>,
}

impl Rows {
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    pub fn encoded(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start as usize..self.ends[index] as usize]
    }

    pub fn get(&self, index: usize) -> Row {
        postcard::from_bytes(self.encoded(index)).unwrap_or_default()
    }

    /// Returns how many bytes it takes.
    pub fn push(&mut self, row: &Row) -> usize {
        let before = self.bytes.len();
        self.bytes = postcard::to_extend(row, std::mem::take(&mut self.bytes))
            .expect("a vector takes any plain data");
        self.ends.push(self.bytes.len() as u32);
        self.bytes.len() - before
    }

    pub fn pop(&mut self) {
        self.ends.pop();
        self.bytes.truncate(self.ends.last().map_or(0, |&end| end as usize));
    }

    pub fn shrink(&mut self) {
        self.bytes.shrink_to_fit();
    }
}

/// Copies share their rows. A snapshot holds them plain.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Arc<Rows>", into = "Arc<Rows>")]
pub enum Block {
    Plain(Arc<Rows>),
    Packed(Arc<[u8]>),
}

impl From<Arc<Rows>> for Block {
    fn from(rows: Arc<Rows>) -> Block {
        Block::Plain(rows)
    }
}

impl From<Block> for Arc<Rows> {
    fn from(block: Block) -> Arc<Rows> {
        block.rows()
    }
}

impl Block {
    pub fn rows(&self) -> Arc<Rows> {
        match self {
            Block::Plain(rows) => rows.clone(),
            Block::Packed(packed) => Arc::new(inflate(packed).expect("we packed it ourselves")),
        }
    }

    /// Its rows, which it keeps plain from now on.
    pub fn unpack(&mut self) -> &mut Arc<Rows> {
        match self {
            Block::Plain(rows) => rows,
            Block::Packed(_) => {
                *self = Block::Plain(self.rows());
                self.unpack()
            }
        }
    }

    pub fn pack(&mut self) {
        if let Block::Plain(rows) = self
            && let Some(packed) = deflate(rows)
        {
            *self = Block::Packed(packed.into());
        }
    }
}

fn deflate(rows: &Rows) -> Option<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&postcard::to_stdvec(rows).ok()?).ok()?;
    encoder.finish().ok()
}

fn inflate(packed: &[u8]) -> Option<Rows> {
    let mut bytes = Vec::new();
    DeflateDecoder::new(packed).read_to_end(&mut bytes).ok()?;
    postcard::from_bytes(&bytes).ok()
}
