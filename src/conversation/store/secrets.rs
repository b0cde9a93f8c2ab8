//! Which kinds of secrets a stored conversation holds. The answer is kept beside it until it
//! changes, since an audit asks for every conversation.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::base::files::replace_beneath;
use crate::base::secrets::{Scanner, Secrets};
use crate::conversation::Meta;

/// It may be deleted at any time.
const FILE: &str = "secrets.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FoundSecret {
    pub kind: String,
    /// The first message that has one, from 0, and its time.
    pub message: usize,
    pub time: i64,
    /// How many messages have one.
    pub count: usize,
}

#[derive(Serialize, Deserialize)]
struct Scan {
    /// All that the answer depends on.
    key: String,
    secrets: Vec<FoundSecret>,
}

impl Store {
    /// In the order of their messages. With `health`, health data counts too.
    pub fn secrets(&self, meta: &Meta, health: bool) -> Result<Vec<FoundSecret>> {
        let folder = self.folder(&meta.id);
        let key = format!("{} {} {} {health}", crate::VERSION, meta.bytes, meta.updated);
        let kept = std::fs::read(folder.join(FILE)).unwrap_or_default();
        if let Some(scan) = serde_json::from_slice::<Scan>(&kept).ok().filter(|it| it.key == key) {
            return Ok(scan.secrets);
        }

        let mut scanner = Scanner::new(&Secrets { health, ..Secrets::LAXEST });
        let mut by_kind = BTreeMap::<String, FoundSecret>::new();
        let mut index = 0;
        self.read_messages(meta, |mut message| {
            message.redact(index + 1, &mut scanner);
            for finding in std::mem::take(&mut scanner.findings) {
                let (kind, _) = Scanner::kind_and_place(&finding);
                let first = FoundSecret {
                    kind: kind.into(),
                    message: index,
                    time: message.time(),
                    count: 0,
                };
                by_kind.entry(kind.into()).or_insert(first).count += 1;
            }
            index += 1;
            Ok(())
        })?;
        let mut scan = Scan { key, secrets: by_kind.into_values().collect() };
        scan.secrets.sort_by_key(|secret| secret.message);
        if let Err(error) = replace_beneath(&folder, FILE.as_ref(), &serde_json::to_vec(&scan)?) {
            tracing::warn!("cannot keep the scan of {}: {error}", meta.id);
        }
        Ok(scan.secrets)
    }
}
