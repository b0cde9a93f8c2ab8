use super::super::draft::fingerprint;
use super::*;
use crate::repo::blame::Birth;

const BEFORE: usize = 0;
const AGENT: usize = 1;
const AFTER: usize = 2;

/// A file with a made-up history: a person's lines, then an agent's, then a person's again.
#[derive(Clone, Default)]
struct File(Vec<(String, Birth)>);

impl File {
    /// Each line begins with `+` if the agent wrote it.
    fn traced(lines: &[&str]) -> File {
        let line = |(line, text): (usize, &&str)| match text.strip_prefix('+') {
            Some(text) => (text.into(), Birth { origin: AGENT, line }),
            None => (text.to_string(), Birth { origin: BEFORE, line }),
        };
        File((1..).zip(lines).map(line).collect())
    }

    fn lines(&self) -> Vec<&[u8]> {
        self.0.iter().map(|(text, _)| text.as_bytes()).collect()
    }

    fn is_agents(&self) -> Vec<bool> {
        self.0.iter().map(|(_, birth)| birth.origin == AGENT).collect()
    }

    fn fingerprint(&self) -> Fingerprint {
        fingerprint(&self.lines(), &self.is_agents())
    }

    /// A person replaces some lines, counted from 0.
    fn edited(&self, old: std::ops::Range<usize>, new: &[&str]) -> File {
        let mut file = self.clone();
        let birth = Birth { origin: AFTER, line: 0 };
        file.0.splice(old, new.iter().map(|text| (text.to_string(), birth)));
        for (line, (_, birth)) in (1..).zip(&mut file.0) {
            if birth.origin == AFTER {
                birth.line = line;
            }
        }
        file
    }

    fn text(&self) -> Text {
        Text::new(&self.lines(), &Vec::from_iter(self.0.iter().map(|(_, birth)| *birth)))
    }

    fn shallow_text(&self) -> Text {
        let births = (1..=self.0.len()).map(|line| Birth { origin: 0, line });
        Text::new(&self.lines(), &Vec::from_iter(births))
    }
}

fn with_history<'a>(fingerprint: &'a Fingerprint, author: &'a Author) -> Claim<'a> {
    let kinship = |origin: usize| [None, Some(Kinship::Own), Some(Kinship::Later)][origin];
    Claim { fingerprint, author, kinship: Box::new(kinship) }
}

/// A `+` for each line that is given to the agent, and a dot for the others.
fn marks(owners: Vec<Option<usize>>) -> String {
    owners.iter().map(|owner| if owner.is_some() { '+' } else { '.' }).collect()
}

fn blame(traced: &File, now: &File) -> String {
    marks(assign(&now.text(), &[with_history(&traced.fingerprint(), &Author::default())]))
}

fn blame_without_history(traced: &File, now: &File) -> String {
    let kinship = Box::new(|_| Some(Kinship::ShallowEnd));
    let claim = Claim { fingerprint: &traced.fingerprint(), author: &Author::default(), kinship };
    marks(assign(&now.shallow_text(), &[claim]))
}

fn function() -> File {
    let lines = ["fn main() {", "}", "+", "+fn total(items: &[u32]) {", "+    add_up(items)", "+}"];
    File::traced(&lines)
}

#[test]
fn an_edit_costs_only_its_own_line() {
    let traced = function();
    let now = traced.edited(4..5, &["    0"]).edited(0..0, &["// Sums."]);
    assert_eq!(blame(&traced, &now), "...++.+");
    assert_eq!(blame_without_history(&traced, &now), "...++.+");
}

#[test]
fn a_persons_braces_and_blank_lines_stay_theirs_when_the_agents_are_gone() {
    let traced = function();
    let now = traced.edited(2..6, &["", "fn other() {", "    nothing()", "}"]);
    assert_eq!(blame(&traced, &now), "......");
    assert_eq!(blame_without_history(&traced, &now), "......");
}

#[test]
fn a_block_that_is_moved_stays_the_agents_and_a_copy_does_not_become_so() {
    let traced = function();
    let block = ["fn total(items: &[u32]) {", "    add_up(items)", "}"];
    assert_eq!(blame(&traced, &traced.edited(2..6, &[]).edited(0..0, &block)), "+++..");
    assert_eq!(blame(&traced, &traced.edited(0..0, &block)), ".....++++");
}

#[test]
fn a_brace_that_either_side_of_an_insertion_could_own_is_unknown_without_history() {
    let traced =
        File::traced(&["+call_the_first_function() {", "+}", "+call_the_second_one_as_well()"]);
    let now = traced.edited(2..2, &["mine() {", "}"]);
    assert_eq!(blame(&traced, &now), "++..+");
    assert_eq!(blame_without_history(&traced, &now), "+...+");
}

#[test]
fn a_line_that_two_authors_claim_equally_is_unknown() {
    let traced = function();
    let fingerprint = traced.fingerprint();
    let [one, other] = ["a", "b"].map(|name| Author { session: name.into(), ..Author::default() });
    for now in [traced.clone(), traced.edited(0..0, &["// Sums."])] {
        let claims = |authors: [_; 2]| authors.map(|author| with_history(&fingerprint, author));
        assert!(!marks(assign(&now.text(), &claims([&one, &other]))).contains('+'));
        assert_eq!(assign(&now.text(), &claims([&one, &one])).last(), Some(&Some(0)));
    }
}

#[test]
fn a_file_of_equal_lines_takes_no_quadratic_time() {
    let traced = File::traced(&["+0,"; 50_000]);
    let now = traced.edited(0..0, &["["]);
    assert_eq!(blame(&traced, &now).matches('+').count(), 50_000);
}

/// A third of its lines are common ones.
fn random_line(random: &mut fastrand::Rng) -> String {
    match random.usize(..9) {
        common @ 0..3 => ["", "}", "    return None;"][common].into(),
        _ => format!("let value_{} = compute(input);", random.u32(..)),
    }
}

/// A file as it was traced, and after some edits.
fn random_history(random: &mut fastrand::Rng) -> (File, File) {
    let mut lines = Vec::new();
    for mark in ["", "+"].repeat(4) {
        for _ in 0..random.usize(..12) {
            lines.push(format!("{mark}{}", random_line(random)));
        }
    }
    let traced = File::traced(&Vec::from_iter(lines.iter().map(String::as_str)));
    let mut now = traced.clone();
    for _ in 0..4 {
        let start = random.usize(..=now.0.len());
        let end = now.0.len().min(start + random.usize(..4));
        let new: Vec<String> = (0..random.usize(..4)).map(|_| random_line(random)).collect();
        now = now.edited(start..end, &Vec::from_iter(new.iter().map(String::as_str)));
    }
    (traced, now)
}

/// The shares of the agent's lines that are found, and of a person's that are given to it.
fn accuracy(blame: fn(&File, &File) -> String) -> (f64, f64) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut counts = [[0.0; 2]; 2];
    for _ in 0..1000 {
        let (traced, now) = random_history(&mut random);
        for (is_agents, mark) in now.is_agents().into_iter().zip(blame(&traced, &now).chars()) {
            counts[usize::from(is_agents)][usize::from(mark == '+')] += 1.0;
        }
    }
    let [wrong, found] = counts.map(|[unknown, given]| given / (unknown + given));
    println!("found {found}, wrong {wrong}");
    (found, wrong)
}

#[test]
fn after_any_edits_the_agent_has_its_lines_and_none_of_a_persons() {
    assert_eq!(accuracy(blame), (1.0, 0.0));
}

#[test]
fn without_history_nearly_all_lines_are_still_told_apart() {
    let (found, wrong) = accuracy(blame_without_history);
    assert!(found > 0.97 && wrong < 0.01, "found {found}, wrong {wrong}");
}
