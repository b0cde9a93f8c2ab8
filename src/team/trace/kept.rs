//! Finds the lines that a branch has only moved, or deleted and put back. `git blame` gives those
//! to the branch's commits, though they were there before.

use foldhash::HashMap;

use super::lines::{self, ShortHash};
use super::rank::TELLING_WEIGHT;

/// Where each hash is. `None` for one that occurs more than once.
fn places(hashes: &[ShortHash]) -> HashMap<ShortHash, Option<usize>> {
    let mut places = HashMap::default();
    for (place, hash) in hashes.iter().enumerate() {
        places.entry(*hash).and_modify(|known| *known = None).or_insert(Some(place));
    }
    places
}

/// Takes the mark off such lines. `old` is the file before the branch, as [`lines::hashes`].
pub fn unmark(old: &[ShortHash], lines: &[&[u8]], marks: &mut [bool]) {
    let new = lines::hashes(lines);
    let [in_old, in_new] = [old, &new].map(places);
    let mut line = 1;
    while line <= lines.len() {
        let is_unique = marks[line - 1] && in_new[&new[line]].is_some();
        let Some(was) = in_old.get(&new[line]).copied().flatten().filter(|_| is_unique) else {
            line += 1;
            continue;
        };
        let is_as_before = |other: usize| {
            (was + other).checked_sub(line).and_then(|place| old.get(place)) == Some(&new[other])
        };
        let belongs = |other: &usize| marks[other - 1] && is_as_before(*other);
        let first = (1..=line).rev().take_while(belongs).last().unwrap_or(line);
        let last = (line..=lines.len()).take_while(belongs).last().unwrap_or(line);
        let weight: usize = lines[first - 1..last].iter().map(|it| lines::letters(it)).sum();
        if weight >= TELLING_WEIGHT || (is_as_before(first - 1) && is_as_before(last + 1)) {
            marks[first - 1..last].fill(false);
        }
        line = last + 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "a\nb\nfn total(items: &[u32]) {\n    add_up(items)\n}\nOk(())\nc";

    /// `marks` has a `+` for each line that git gives to the branch.
    fn unmarked(new: &str, marks: &str) -> String {
        let mut marks: Vec<bool> = marks.chars().map(|mark| mark == '+').collect();
        let old = lines::hashes(&lines::split(OLD.as_bytes()));
        unmark(&old, &lines::split(new.as_bytes()), &mut marks);
        marks.iter().map(|is_marked| if *is_marked { '+' } else { '.' }).collect()
    }

    #[test]
    fn what_was_put_back_or_moved_is_not_new() {
        assert_eq!(unmarked(OLD, ".+....+"), ".......");
        assert_eq!(unmarked(&format!("{OLD}\nnew"), "++++++++"), ".......+");
        let moved = "fn total(items: &[u32]) {\n    add_up(items)\n}\nfn new() {\n}\na\nb";
        assert_eq!(unmarked(moved, "+++++.."), "...++..");
    }

    #[test]
    fn a_copy_and_a_short_line_in_new_company_are() {
        assert_eq!(unmarked("fn new() {\nOk(())\nend\nc", "+++."), "+++.");
        let copied = format!("{OLD}\nfn total(items: &[u32]) {{\n    add_up(items)");
        assert_eq!(unmarked(&copied, ".......++"), ".......++");
    }
}
