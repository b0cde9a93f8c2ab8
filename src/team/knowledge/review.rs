//! A review: a person's verdict on an entry. Each is a file of its own, so branches never conflict.

use std::path::Path;

use anyhow::Result;

use crate::base::ids::short_id;
use crate::base::text::printable;
use crate::conversation::timestamp;
use crate::team::files::{self, Mistake, REVIEWS};
use crate::team::front_matter::{self, Writer};

const MAX_NAME_CHARS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Verdict {
    Accepted,
    /// For a proposal, this is its rejection.
    Retired,
}

#[derive(Debug)]
pub struct Review {
    pub path: String,
    /// The entry's id.
    pub entry: String,
    pub verdict: Verdict,
    /// Of the entry as the person saw it.
    pub hash: String,
    pub by: String,
    pub time: i64,
}

impl Review {
    pub(in crate::team) fn parse(path: &str, file: &str) -> Result<Review, Mistake> {
        let (front, _) = front_matter::split(file)?;
        let missing = |key: &str| Mistake::at(1, format!("expected `{key}` in the front matter"));
        let required = |key| Some(front.text(key).to_lowercase()).filter(|text| !text.is_empty());
        let verdict = front.parsed("verdict", "accepted or retired", |word| word.parse().ok())?;
        Ok(Review {
            path: path.into(),
            entry: required("entry").ok_or_else(|| missing("entry"))?,
            verdict: verdict.ok_or_else(|| missing("verdict"))?,
            hash: required("hash").ok_or_else(|| missing("hash"))?,
            by: printable(&front.text("by"), MAX_NAME_CHARS),
            time: front.time("time")?.ok_or_else(|| missing("time"))?,
        })
    }

    pub fn accepts(&self) -> bool {
        self.verdict == Verdict::Accepted
    }

    /// Gives it a new file.
    pub fn write(&self, root: &Path) -> Result<()> {
        let file = Writer::default()
            .text("entry", &self.entry)
            .text("verdict", self.verdict.into())
            .text("hash", &self.hash)
            .text("by", &self.by)
            .text("time", &timestamp(self.time))
            .finish("");
        let folder = files::spelled(root, REVIEWS);
        files::write(root, &format!("{folder}/{}-{}.md", self.entry, short_id()), &file)
    }
}
