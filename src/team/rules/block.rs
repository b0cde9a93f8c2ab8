//! The marked block in a tool's file, and the user's own text around it.

use crate::team::files::{self, Mistake};

const BEGIN: &str = "<!-- agents:rules begin";
const END: &str = "<!-- agents:rules end";
/// It has no time and no counter, so two branches that compile the same rules write the same.
const ADVICE: &str = "(edit .agents/rules.md, then run `agents rules`)";
const VERSION_DIGITS: usize = 16;
const BOM: &str = "\u{feff}";

/// The start of a text's hash.
pub fn version(text: &str) -> String {
    files::hash(text)[..VERSION_DIGITS].into()
}

/// Such a text cannot be put into a block.
pub fn has_marker(text: &str) -> bool {
    text.lines().any(|line| line.starts_with(BEGIN) || line.starts_with(END))
}

#[derive(Clone, Debug, Default)]
struct Block {
    /// As its marker has it.
    version: String,
    body: String,
}

/// A tool's file, taken apart.
#[derive(Debug, Default)]
pub struct Document {
    has_bom: bool,
    has_crlf: bool,
    /// The user's text, as it is, before and after the first block.
    before: String,
    after: String,
    /// A merge can leave more than one.
    blocks: Vec<Block>,
    /// A merge has left a conflict in a block.
    pub is_conflicted: bool,
}

/// Sorts lines into blocks and the user's text.
#[derive(Default)]
struct Sorter {
    is_inside: bool,
    outside: String,
    blocks: Vec<Block>,
    /// How long `outside` was when the first block began.
    place: Option<usize>,
    /// The line of a marker that has no partner.
    stray: Option<usize>,
}

impl Sorter {
    fn add(&mut self, number: usize, line: &str) {
        if let Some(rest) = line.strip_prefix(BEGIN) {
            let version = rest.split_whitespace().next().unwrap_or_default().into();
            self.blocks.push(Block { version, body: String::new() });
            self.place.get_or_insert(self.outside.len());
            self.is_inside = true;
        } else if line.starts_with(END) {
            self.stray = self.stray.or((!self.is_inside).then_some(number));
            self.is_inside = false;
        } else if !self.is_inside {
            self.outside += line;
        } else if let Some(block) = self.blocks.last_mut() {
            block.body += line;
        }
    }

    /// Takes the blocks out of each side of a conflict. What is left stays a conflict, unless the
    /// sides then agree. Returns whether a block had a part in it.
    fn add_conflict(&mut self, lines: &[(usize, &str)]) -> bool {
        let mut sides = Vec::new();
        for side in sides_of(lines) {
            let mut sorter = Sorter { is_inside: self.is_inside, ..Sorter::default() };
            for &(number, line) in &side[1..] {
                sorter.add(number, line);
            }
            sides.push((side[0].1, sorter));
        }
        let is_of_block = self.is_inside || sides.iter().any(|(_, side)| side.place.is_some());
        let is_version = |marker: &str| marker.starts_with(['<', '=']);
        let versions =
            || sides.iter().filter(|(marker, _)| is_version(marker)).map(|(_, side)| side);
        let first = &sides[0].1.outside;
        if is_of_block && versions().all(|side| side.outside.trim() == first.trim()) {
            self.outside += first;
        } else {
            self.outside.extend(sides.iter().flat_map(|(marker, side)| [*marker, &side.outside]));
        }
        self.is_inside = versions().any(|side| side.is_inside);
        if is_of_block && self.place.is_none() {
            self.place = Some(self.outside.len());
            self.blocks.push(Block::default());
        }
        is_of_block
    }
}

/// Each begins with its marker. The last is only the marker that ends the conflict.
fn sides_of<'a>(lines: &'a [(usize, &'a str)]) -> Vec<&'a [(usize, &'a str)]> {
    // In a block that is whole on its side, a row of equals signs underlines a heading.
    let is_underline = |index: usize| {
        let is_bound = |(_, line): &&(usize, &str)| {
            has_marker(line) || line.starts_with(['<', '|', '>']) && is_conflict_marker(line)
        };
        let before = lines[..index].iter().rfind(is_bound);
        let after = lines[index..].iter().find(is_bound);
        before
            .zip(after)
            .is_some_and(|((_, one), (_, other))| one.starts_with(BEGIN) && other.starts_with(END))
    };
    let mut starts =
        Vec::from_iter((0..lines.len()).filter(|&index| is_conflict_marker(lines[index].1)));
    starts.retain(|&index| !is_underline(index));
    starts.push(lines.len());
    starts.windows(2).map(|pair| &lines[pair[0]..pair[1]]).collect()
}

fn is_conflict_marker(line: &str) -> bool {
    line.trim_end() == "======="
        || ["<<<<<<< ", "||||||| ", ">>>>>>> "].iter().any(|start| line.starts_with(start))
}

impl Document {
    pub fn parse(file: &str) -> Result<Document, Mistake> {
        let text = file.strip_prefix(BOM).unwrap_or(file);
        let lines: Vec<(usize, &str)> = (1..).zip(text.split_inclusive('\n')).collect();
        let mut sorter = Sorter::default();
        let mut is_conflicted = false;
        let mut rest = &lines[..];
        let last_end = lines.iter().rposition(|(_, line)| line.starts_with(">>>>>>> "));
        while let Some(&(number, line)) = rest.first() {
            let mut taken = 1;
            if line.starts_with("<<<<<<< ") && last_end.is_some_and(|last| last >= number) {
                taken += rest.iter().take_while(|(_, line)| !line.starts_with(">>>>>>> ")).count();
                is_conflicted |= sorter.add_conflict(&rest[..taken]);
            } else {
                sorter.add(number, line);
            }
            rest = &rest[taken..];
        }
        let last_begin = || lines.iter().rfind(|(_, line)| line.starts_with(BEGIN));
        let unclosed = sorter.is_inside.then(last_begin).flatten().map(|(number, _)| *number);
        if let Some(line) = sorter.stray.or(unclosed) {
            let cause = "this marker has lost its partner; delete the block, or put that back";
            return Err(Mistake::at(line, cause));
        }
        let after = sorter.outside.split_off(sorter.place.unwrap_or(sorter.outside.len()));
        Ok(Document {
            has_bom: file.starts_with(BOM),
            has_crlf: lines.first().is_some_and(|(_, line)| line.ends_with("\r\n")),
            before: sorter.outside,
            after,
            blocks: sorter.blocks,
            is_conflicted,
        })
    }

    pub fn has_block(&self) -> bool {
        !self.blocks.is_empty()
    }

    /// The user's own text, with plain line ends.
    pub fn own_text(&self) -> String {
        let parts = [self.before.trim(), self.after.trim()];
        files::visible(parts.join("\n\n").trim())
    }

    /// Whether a person's words would be lost if `body` took the place of the block.
    pub fn is_edited(&self, body: &str) -> bool {
        let is_edited = |block: &Block| {
            let actual = version(&files::visible(&block.body));
            actual != block.version && actual != version(body)
        };
        !self.is_conflicted && self.blocks.iter().any(is_edited)
    }

    /// Whether it has one block, which has just this text.
    pub fn holds(&self, body: &str) -> bool {
        let is_same = |block: &Block| {
            block.version == version(body) && version(&files::visible(&block.body)) == block.version
        };
        !self.is_conflicted && matches!(&self.blocks[..], [block] if is_same(block))
    }

    /// Whether a block has a line that is just this.
    pub fn has_line(&self, wanted: &str) -> bool {
        self.blocks.iter().any(|block| block.body.lines().any(|line| line.trim() == wanted))
    }

    pub fn replace_own_text(&mut self, text: &str) {
        self.before = if text.is_empty() { String::new() } else { format!("{text}\n\n") };
        self.after.clear();
    }

    /// The file with this block, or with none.
    pub fn render(&self, body: Option<&str>) -> String {
        let line_end = if self.has_crlf { "\r\n" } else { "\n" };
        let mut text = [if self.has_bom { BOM } else { "" }, &self.before].concat();
        match body {
            Some(body) => {
                if !self.has_block() && !self.before.is_empty() {
                    text += &line_end.repeat(if text.ends_with('\n') { 1 } else { 2 });
                }
                let block =
                    format!("{BEGIN} {} {ADVICE} -->\n\n{body}\n\n{END} -->\n", version(body));
                text += &block.replace('\n', line_end);
            }
            // The blank line before the block was ours too.
            None if self.has_block() && text.ends_with(&line_end.repeat(2)) => {
                text.truncate(text.len() - line_end.len());
            }
            None => {}
        }
        text + &self.after
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(file: &str, body: &str) -> String {
        Document::parse(file).unwrap().render(Some(body))
    }

    fn conflict(ours: &str, theirs: &str) -> String {
        format!("<<<<<<< HEAD\n{ours}||||||| base\n=======\n{theirs}>>>>>>> other\n")
    }

    #[test]
    fn the_text_around_a_block_stays_byte_for_byte() {
        let mut random = fastrand::Rng::with_seed(14);
        let pieces = ["a", " ", "\n", "\r\n", "=======\n", "<<<<<<< x\n", "```\n", "é", "-->"];
        let mut text = || (0..random.usize(0..6)).flat_map(|_| random.choice(pieces)).collect();
        for round in 0..3000 {
            let [before, after]: [String; 2] = [text(), text()];
            let before = [["", BOM][round % 2], &before].concat();
            let first = with(&before, "one") + &after;
            let second = with(&first, "two\n\nlines");
            assert!(second.starts_with(&before) && second.ends_with(&after), "{second:?}");
            let document = Document::parse(&second).unwrap();
            assert!(document.holds("two\n\nlines") && !document.is_edited("three"), "{second:?}");
            assert_eq!(with(&second, "one"), first);
        }
    }

    #[test]
    fn a_block_goes_without_a_trace_and_keeps_the_files_line_ends() {
        for own in ["Mine.\n", "\u{feff}Mine.\r\n", ""] {
            let compiled = with(own, "a\nb");
            assert_eq!(compiled.contains("a\r\nb"), own.contains('\r'));
            assert_eq!(Document::parse(&compiled).unwrap().render(None), own);
        }
    }

    #[test]
    fn an_edit_is_noticed_unless_the_rules_now_say_the_same() {
        let edited = Document::parse(&with("", "one").replace("one", "two")).unwrap();
        assert!(edited.is_edited("one") && !edited.is_edited("two") && !edited.holds("two"));
    }

    #[test]
    fn a_conflict_in_a_block_goes_and_one_in_the_users_text_stays() {
        let [ours, theirs, wanted] = ["one", "two", "three"].map(|body| with("", body));
        let head = |block: &str| block.split_inclusive('\n').take(3).collect::<String>();
        let tail = &ours[head(&ours).len()..];
        let in_block = format!("Mine.\n{}{tail}More.\n", conflict(&head(&ours), &head(&theirs)));
        assert_eq!(with(&in_block, "three"), format!("Mine.\n{wanted}More.\n"));
        assert_eq!(with(&conflict(&ours, &theirs), "three"), wanted);

        let [ours_too, theirs_too] =
            ["one", "two"].map(|end| with("", &format!("A\n=======\n{end}")));
        assert_eq!(with(&conflict(&ours_too, &theirs_too), "three"), wanted);

        let mixed = conflict(&format!("A\n{ours}"), &format!("B\n{theirs}"));
        assert_eq!(with(&mixed, "three"), conflict("A\n", "B\n") + &wanted);
        let apart = Document::parse(&(conflict("A\n", "B\n") + &ours)).unwrap();
        assert!(!apart.is_conflicted && apart.holds("one"));
    }

    #[test]
    fn a_lone_marker_is_named_and_two_blocks_become_one() {
        let block = with("", "one");
        let (begin, end) = block.split_once("one\n").unwrap();
        assert_eq!(Document::parse(&format!("a\n{begin}b\n")).unwrap_err().line, Some(2));
        assert_eq!(Document::parse(&format!("a{end}")).unwrap_err().line, Some(2));
        assert_eq!(with(&format!("{block}a\n{block}"), "one"), format!("{block}a\n"));
    }
}
