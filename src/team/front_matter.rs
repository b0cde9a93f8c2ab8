//! The `key: value` lines between two `---` at the top of a Markdown file.
//!
//! People type these, so this takes the part of YAML that they use, and also what YAML would
//! refuse, such as a colon in a bare value. What it writes is valid YAML.

use std::collections::BTreeMap;

use super::files::Mistake;
use crate::base::clock;

const FENCE: &str = "---";

#[derive(Debug, Default)]
pub struct FrontMatter {
    /// By their keys in lower case.
    fields: BTreeMap<String, Field>,
}

#[derive(Debug)]
struct Field {
    line: usize,
    value: String,
    /// The `- item` lines below it.
    items: Vec<String>,
}

/// The front matter, which is empty if there is none, and the text after it.
pub fn split(text: &str) -> Result<(FrontMatter, &str), Mistake> {
    let mut front = FrontMatter::default();
    let mut lines = (1..).zip(text.split_inclusive('\n')).skip_while(|(_, line)| is_blank(line));
    let Some((first, fence)) = lines.next().filter(|(_, line)| line.trim() == FENCE) else {
        return Ok((front, text.trim()));
    };
    let mut rest = &text[text.find(fence).unwrap_or_default() + fence.len()..];
    let mut last_key = String::new();
    for (number, line) in lines {
        rest = &rest[line.len()..];
        if line.trim_end() == FENCE {
            return Ok((front, rest.trim()));
        }
        front.add_line(number, line, &mut last_key)?;
    }
    Err(Mistake::at(first, "the front matter that begins here needs a closing `---`"))
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

impl FrontMatter {
    fn add_line(
        &mut self,
        number: usize,
        line: &str,
        last_key: &mut String,
    ) -> Result<(), Mistake> {
        let content = line.trim();
        if content.is_empty() || content.starts_with('#') {
            return Ok(());
        }
        if let Some(field) = self.fields.get_mut(last_key) {
            if let Some(item) = content.strip_prefix("- ") {
                field.items.push(scalar(item));
                return Ok(());
            }
            if line.starts_with([' ', '\t']) {
                field.value = format!("{} {content}", field.value);
                return Ok(());
            }
        }
        let is_key = |key: &str| key.chars().all(|c| c.is_alphanumeric() || "-_ ".contains(c));
        let Some((key, value)) = content.split_once(':').filter(|(key, _)| is_key(key)) else {
            return Err(Mistake::at(number, "expected `key: value`, or `---` to end those"));
        };
        *last_key = key.trim().to_lowercase();
        // These announce a text on the lines below.
        let value = Some(value.trim()).filter(|value| !["|", "|-", ">", ">-"].contains(value));
        let field = Field { line: number, value: value.unwrap_or("").into(), items: Vec::new() };
        match self.fields.insert(last_key.clone(), field) {
            Some(_) => Err(Mistake::at(number, format!("`{last_key}` is given twice"))),
            None => Ok(()),
        }
    }

    /// Empty if there is no such key.
    pub fn text(&self, key: &str) -> String {
        self.fields.get(key).map(|field| scalar(&field.value)).unwrap_or_default()
    }

    /// Like [`Self::text`], but a `#` in a bare value is part of it, as in `Fix #12`.
    pub fn prose(&self, key: &str) -> String {
        match self.fields.get(key).map(|field| field.value.trim()) {
            Some(value) if !value.starts_with(['"', '\'']) => value.into(),
            _ => self.text(key),
        }
    }

    /// For keys that people expect to have a meaning, which they lack.
    pub fn refuse(&self, keys: &[&str], advice: &str) -> Result<(), Mistake> {
        match keys.iter().find_map(|key| self.fields.get_key_value(*key)) {
            Some((key, field)) => Err(Mistake::at(field.line, format!("`{key}` {advice}"))),
            None => Ok(()),
        }
    }

    /// From `[a, b]`, `a, b` or lines of `- a`.
    pub fn list(&self, key: &str) -> Vec<String> {
        let Some(field) = self.fields.get(key) else { return Vec::new() };
        let mut items = serde_json::from_str(&field.value).unwrap_or_else(|_| {
            let value = field.value.trim();
            let bare = value.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            bare.unwrap_or(value).split(',').map(scalar).collect::<Vec<_>>()
        });
        items.extend(field.items.iter().cloned());
        items.retain(|item| !item.is_empty());
        items
    }

    /// A value that `parse` must understand, if it is there. `expected` says what that takes.
    pub fn parsed<T>(
        &self,
        key: &str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, Mistake> {
        let text = self.text(key);
        let Some(field) = self.fields.get(key).filter(|_| !text.is_empty()) else {
            return Ok(None);
        };
        let mistake = || Mistake::at(field.line, format!("expected {expected} as `{key}`"));
        parse(&text).map(Some).ok_or_else(mistake)
    }

    /// In milliseconds since 1970.
    pub fn time(&self, key: &str) -> Result<Option<i64>, Mistake> {
        self.parsed(key, "a date such as 2026-01-31", clock::parse)
    }
}

fn scalar(value: &str) -> String {
    let value = value.trim();
    // A comment may follow the closing quote.
    let value = match value.rsplit_once(" #") {
        Some((before, _)) if !value.ends_with(['"', '\'']) => before.trim_end(),
        _ => value,
    };
    let between = |quote: char| value.strip_prefix(quote)?.strip_suffix(quote);
    if let Some(inner) = between('"') {
        serde_json::from_str(value).unwrap_or_else(|_| inner.into())
    } else if let Some(inner) = between('\'') {
        inner.replace("''", "'")
    } else {
        value.split(" #").next().unwrap_or_default().trim_end().into()
    }
}

/// Builds a file. Empty values are left out.
#[derive(Default)]
pub struct Writer(String);

impl Writer {
    pub fn text(mut self, key: &str, value: &str) -> Writer {
        let is_bare = value.starts_with(char::is_alphanumeric)
            && value.chars().all(|c| c.is_alphanumeric() || " -_./:".contains(c))
            && !value.contains(": ")
            && !value.ends_with([' ', ':']);
        if is_bare {
            self.0 += &format!("{key}: {value}\n");
        } else if !value.is_empty() {
            self.0 += &format!("{key}: {}\n", serde_json::Value::from(value));
        }
        self
    }

    pub fn list(mut self, key: &str, items: &[String]) -> Writer {
        if !items.is_empty() {
            self.0 += &format!("{key}: {}\n", serde_json::Value::from(items));
        }
        self
    }

    pub fn finish(self, body: &str) -> String {
        format!("{FENCE}\n{}{FENCE}\n{}", self.0, body.trim()).trim_end().to_owned() + "\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_people_type_is_read() {
        let text = "\n--- \nType : 'it''s' # so\n# note\nrole: Reads: all # why\n\
                    long: >\n  one\n  two\n\
                    a: [x, \"y z\"]\nb: x,y\nc:\n  - x\n- y\nday: 1970-01-02\n---\n\nBody\n---\n";
        let (front, body) = split(text).unwrap();
        assert_eq!(
            ["type", "role", "long", "none"].map(|key| front.text(key)),
            ["it's", "Reads: all", "one two", ""]
        );
        assert_eq!(["a", "b", "c"].map(|key| front.list(key).join("|")), ["x|y z", "x|y", "x|y"]);
        assert_eq!(front.time("day"), Ok(Some(86_400_000)));
        assert_eq!(front.time("role").unwrap_err().line, Some(5));
        assert_eq!(body, "Body\n---");
        assert_eq!(split("# Title\n---\n").unwrap().1, "# Title\n---");
    }

    #[test]
    fn a_mistake_has_its_line() {
        let line = |text| split(text).unwrap_err().line;
        assert_eq!(line("\n---\na: b\n"), Some(2));
        assert_eq!(line("---\na: b\nSome text.\n---\n"), Some(3));
        assert_eq!(line("---\na: b\nA: c\n---\n"), Some(3));
    }

    #[test]
    fn whatever_is_written_is_read_back_and_no_text_panics() {
        let mut random = fastrand::Rng::with_seed(14);
        let pieces = ["a", " ", "\n", "---", ": ", " #", "\"", "'", "\\", "[", "]", ",", "- ", "é"];
        let mut text = || (0..random.usize(1..8)).flat_map(|_| random.choice(pieces)).collect();
        for _ in 0..3000 {
            let [value, item, body]: [String; 3] = [text(), text(), text()];
            let items = [item];
            let file = Writer::default().text("a", &value).list("b", &items).finish(&body);
            let (front, read_body) = split(&file).unwrap();
            assert_eq!((front.text("a"), read_body), (value.clone(), body.trim()), "{file}");
            assert_eq!(front.list("b"), items, "{file}");
            _ = split(&format!("---\n{value}\n{body}"));
        }
    }
}
