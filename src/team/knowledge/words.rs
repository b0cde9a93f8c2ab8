//! Compares texts by their words: for a search, and for near duplicates.

use foldhash::HashSet;

/// Two texts are near duplicates if they share this part of all the words that they have.
const NEAR_DUPLICATE: f64 = 0.6;
const MAX_SIMILAR: usize = 3;
const MAX_QUERY_WORDS: usize = 32;

/// Words that must all occur, in any letter case and also within longer words.
pub struct Query(Vec<String>);

impl Query {
    pub fn new(text: &str) -> anyhow::Result<Query> {
        let bare = |word: &str| word.trim_matches(['"', '\'', '`', ',', '?']).to_lowercase();
        let words: Vec<String> = text.split_whitespace().map(bare).collect();
        anyhow::ensure!(words.len() <= MAX_QUERY_WORDS, "give at most {MAX_QUERY_WORDS} words");
        Ok(Query(words))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `text` is in lower case.
    pub fn matches(&self, text: &str) -> bool {
        self.0.iter().all(|word| text.contains(word.as_str()))
    }

    /// The first line that has the most of its words.
    pub fn best_line<'a>(&self, text: &'a str) -> &'a str {
        let count = |line: &&str| {
            let line = line.to_lowercase();
            self.0.iter().filter(|word| line.contains(word.as_str())).count()
        };
        text.lines().rev().max_by_key(count).unwrap_or_default().trim()
    }
}

fn words_of(lowered: &str) -> impl Iterator<Item = &str> {
    lowered.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The few candidates whose texts are near duplicates of `text`, the nearest first.
pub fn most_similar<'a, T>(text: &str, candidates: impl Iterator<Item = (&'a str, T)>) -> Vec<T> {
    let text = text.to_lowercase();
    let own: HashSet<&str> = words_of(&text).collect();
    let overlap = |other: &str| {
        let other = other.to_lowercase();
        let theirs: HashSet<&str> = words_of(&other).collect();
        let shared = own.intersection(&theirs).count();
        shared as f64 / (own.len() + theirs.len() - shared).max(1) as f64
    };
    let scored = candidates.map(|(other, candidate)| (overlap(other), candidate));
    let mut near: Vec<_> = scored.filter(|(overlap, _)| *overlap >= NEAR_DUPLICATE).collect();
    near.sort_by(|one, other| other.0.total_cmp(&one.0));
    near.into_iter().take(MAX_SIMILAR).map(|(_, candidate)| candidate).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rewording_is_near_and_another_fact_on_the_subject_is_not() {
        let known = [
            "The tests need Postgres 16 on port 5433.",
            "Tests need Postgres 16 running on port 5433",
            "The tests need Redis, which make starts.",
        ];
        let found =
            most_similar("tests need postgres 16, on port 5433!", known.into_iter().zip(0..));
        assert_eq!(found, [0, 1]);
    }

    #[test]
    fn a_search_needs_all_of_its_words() {
        let query = Query::new("\"Migrat\" ÉCOLE").unwrap();
        assert!(query.matches("école: the migrations") && !query.matches("the migrations"));
        assert_eq!(query.best_line("migrate\n École migrates\nécole migrated"), "École migrates");
    }
}
