//! The matching words of a search result, for a client to pick out.

use super::Snippet;

impl Snippet {
    /// Its text in order, each part with whether it matches.
    pub fn parts(&self) -> Vec<(&str, bool)> {
        let mut parts = Vec::new();
        let mut done = 0;
        for found in &self.matches {
            let start = found.start as usize;
            let end = found.end as usize;
            if let Some(before) = self.text.get(done..start)
                && let Some(word) = self.text.get(start..end)
            {
                parts.extend([(before, false), (word, true)]);
                done = end;
            }
        }
        parts.push((&self.text[done..], false));
        parts
    }
}
