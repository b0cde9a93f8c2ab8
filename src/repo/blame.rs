//! Where each line of a file was written, as `git blame` sees it, and the facts of those commits.

use std::collections::HashMap;

use anyhow::Result;

use super::{Git, is_hash, names, submodules};

/// The user's settings must not move a line to another commit, or convert the file.
const BLAME: [&str; 4] = ["blame", "--incremental", "--no-textconv", "--no-ignore-revs-file"];
/// For `git rev-list`. [`Commit::parse`] reads it.
pub(super) const COMMIT_FORMAT: [&str; 2] = ["--no-commit-header", "--format=%H %at %ct %P%x00%s"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Commit {
    pub hash: String,
    /// In seconds since 1970. A rebase keeps the first.
    pub authored: i64,
    pub committed: i64,
    pub parents: Vec<String>,
    pub subject: String,
}

impl Commit {
    pub(super) fn parse(line: &str) -> Option<Commit> {
        let (facts, subject) = line.split_once('\0')?;
        let mut facts = facts.split(' ');
        Some(Commit {
            hash: facts.next()?.into(),
            authored: facts.next()?.parse().unwrap_or(0),
            committed: facts.next()?.parse().unwrap_or(0),
            parents: facts.filter(|hash| is_hash(hash)).map(String::from).collect(),
            subject: subject.into(),
        })
    }
}

/// A version of a file in which some lines were new.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    /// `None` for lines that are not committed.
    pub commit: Option<String>,
    /// What the file was called then.
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Birth {
    /// An index into [`Blame::origins`].
    pub origin: usize,
    /// The line's number in that version, from 1.
    pub line: usize,
}

#[derive(Debug, PartialEq)]
pub struct Blame {
    pub origins: Vec<Origin>,
    /// One for each line.
    pub births: Vec<Birth>,
}

impl Blame {
    /// Of a file of `count` lines in a commit. The search ends at the commits of `stops`.
    pub fn in_commit(
        git: &Git,
        commit: &str,
        stops: &[String],
        path: &str,
        count: usize,
    ) -> Result<Blame> {
        let stops: Vec<String> = stops.iter().map(|hash| format!("^{hash}")).collect();
        let stops = stops.iter().map(String::as_str);
        let args: Vec<&str> = BLAME.into_iter().chain(stops).chain([commit, "--", path]).collect();
        Ok(Blame::parse(&git.run(&args)?, path, count))
    }

    /// Of a file of the checkout, which was read as `content`.
    pub fn in_checkout(git: &Git, path: &str, content: &[u8], count: usize) -> Result<Blame> {
        if git.commit("HEAD")?.is_none() || git.paths(&["ls-files", "-z", "--", path])?.is_empty() {
            return Ok(Blame::parse("", path, count));
        }
        let args = [&BLAME[..], &["--contents=-", "--", path]].concat();
        Ok(Blame::parse(&git.feed(&args, content)?, path, count))
    }

    /// A line that the output does not name counts as not committed.
    fn parse(output: &str, path: &str, count: usize) -> Blame {
        let uncommitted = Origin { commit: None, path: path.into() };
        let mut indexes = HashMap::from([(uncommitted.clone(), 0)]);
        let mut origins = vec![uncommitted];
        let mut births: Vec<Birth> = (1..=count).map(|line| Birth { origin: 0, line }).collect();
        let mut lines = output.split('\n');
        // An entry begins with its numbers, and ends with the file's name.
        while let Some((hash, [then, now, length])) = lines.next().and_then(parse_numbers)
            && let Some(name) = lines.find_map(|line| line.strip_prefix("filename "))
        {
            let commit = hash.contains(|digit| digit != '0').then(|| hash.into());
            let origin = *indexes.entry(Origin { commit, path: unquote(name) }).or_insert_with_key(
                |origin| {
                    origins.push(origin.clone());
                    origins.len() - 1
                },
            );
            let named = births.iter_mut().skip(now.saturating_sub(1)).take(length);
            for (offset, birth) in named.enumerate() {
                *birth = Birth { origin, line: then + offset };
            }
        }
        Blame { origins, births }
    }

    pub fn commits(&self) -> impl Iterator<Item = &String> {
        self.origins.iter().filter_map(|origin| origin.commit.as_ref())
    }
}

fn parse_numbers(line: &str) -> Option<(&str, [usize; 3])> {
    let mut words = line.split(' ');
    let hash = words.next().filter(|hash| is_hash(hash))?;
    let mut number = || Some(words.next()?.parse::<u32>().ok()? as usize);
    Some((hash, [number()?, number()?, number()?]))
}

/// Git writes a name with a control character, a quote or a backslash as a string of C.
fn unquote(name: &str) -> String {
    const ESCAPES: [(u8, u8); 7] =
        [(b'a', 7), (b'b', 8), (b't', 9), (b'n', 10), (b'v', 11), (b'f', 12), (b'r', 13)];
    let Some(inner) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return name.into();
    };
    let mut quoted = names::to_os(inner).into_encoded_bytes().into_iter();
    let mut bytes = Vec::new();
    while let Some(byte) = quoted.next() {
        bytes.push(match (byte == b'\\').then(|| quoted.next()).flatten() {
            None => byte,
            Some(first @ b'0'..=b'3') => {
                let digits = quoted.by_ref().take(2);
                digits.fold(first - b'0', |value, digit| value << 3 | digit & 7)
            }
            Some(sign) => ESCAPES.iter().find(|(it, _)| *it == sign).map_or(sign, |(_, it)| *it),
        });
    }
    names::to_text(&bytes)
}

/// What is known of a commit that wrote some lines.
#[derive(Debug, Default)]
pub struct Birthplace {
    pub commit: Commit,
    /// The files that it added to the folder that was asked about.
    pub added: Vec<String>,
    /// A shallow clone's history ends here, so it seems to have written all that it holds.
    pub is_shallow_end: bool,
}

/// By their hashes.
pub fn birthplaces<'a>(
    git: &Git,
    hashes: impl Iterator<Item = &'a String>,
    folder: &str,
) -> Result<HashMap<String, Birthplace>> {
    let input: String = hashes.map(|hash| format!("{hash}\n")).collect();
    let mut found = HashMap::new();
    if input.is_empty() {
        return Ok(found);
    }
    let ends = submodules::shallow_ends(git)?;
    let list = [&["rev-list", "--stdin", "--no-walk=unsorted"], &COMMIT_FORMAT[..]].concat();
    for commit in git.feed(&list, input.as_bytes())?.split('\n').filter_map(Commit::parse) {
        let is_shallow_end = ends.contains(&commit.hash);
        found.insert(commit.hash.clone(), Birthplace { commit, is_shallow_end, added: Vec::new() });
    }

    let additions = "diff-tree --stdin -r --root --no-renames --diff-filter=A --name-only -z --";
    let additions: Vec<&str> = additions.split(' ').chain([folder]).collect();
    let printed = git.feed(&additions, input.as_bytes())?;
    let mut current = "";
    for field in printed.split_terminator('\0') {
        if is_hash(field) {
            current = field;
        } else if let Some(place) = found.get_mut(current) {
            place.added.push(field.into());
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_gets_its_commit_its_old_name_and_its_old_number() {
        let old = "a".repeat(40);
        let none = "0".repeat(40);
        let output = format!(
            "{none} 2 2 1\nsummary filename x\nfilename new\n\
             {old} 7 3 2\nboundary\nfilename \"o\\tld\\001\\\\é\"\n{old} 1 1 1\nfilename other"
        );
        let Blame { origins, births } = Blame::parse(&output, "new", 5);
        let described = births.iter().map(|birth| {
            let Origin { commit, path } = &origins[birth.origin];
            (commit.is_some(), path.as_str(), birth.line)
        });
        let odd = "o\tld\u{1}\\é";
        assert_eq!(
            Vec::from_iter(described),
            [
                (true, "other", 1),
                (false, "new", 2),
                (true, odd, 7),
                (true, odd, 8),
                (false, "new", 5)
            ]
        );
    }

    #[test]
    fn any_output_gives_one_birth_for_each_line() {
        let hash = format!("\n{}", "b".repeat(40));
        let pieces = [&hash, " 0", " 3", " 4294967295", "\nfilename ", "\"", "\\", "37", "é", "\n"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let tail: String = (0..12).map(|_| random.choice(pieces).unwrap()).collect();
            let length = random.choice([" 0", " 2", " 99"]).unwrap();
            let output = format!("{} 1 2{length}\nfilename {tail}", hash.trim_start());
            let blame = Blame::parse(&output, "a", 4);
            assert_eq!(blame.births.len(), 4);
            assert!(blame.births.iter().all(|birth| birth.origin < blame.origins.len()));
        }
    }
}
