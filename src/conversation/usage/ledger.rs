//! Adds up the requests of many conversations, each request once.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::RandomState;

use super::prices::Model;
use super::{Days, Prices, Request, Usage};

/// What a row stands for.
pub enum Grouping<'a> {
    Day(&'a Days),
    Model,
    /// The label that each conversation was added with.
    Label,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sum {
    pub requests: u64,
    pub usage: Usage,
    /// In US dollars, of the requests that have a price.
    pub known_cost: f64,
    pub unpriced_requests: u64,
    /// Their models, each with the key that it lacks if it has a row, as in `big (long_price)`.
    pub unpriced: BTreeSet<String>,
}

#[derive(Default)]
pub struct Sums {
    /// By key, which is empty for the requests that have no such thing.
    pub rows: BTreeMap<String, Sum>,
    pub total: Sum,
}

pub struct Ledger<'a> {
    prices: &'a Prices,
    /// The row of each model that has been met.
    rows: HashMap<String, Option<&'a Model>>,
    names: Names,
    hasher: RandomState,
    /// For a hash of each request's tool and id, its place in `charges`.
    places: HashMap<u64, u32>,
    charges: Vec<Charge>,
}

/// A request with its price. A history can hold millions, so it has no text of its own.
struct Charge {
    time: i64,
    label: Name,
    model: Name,
    usage: Usage,
    /// The error is an entry for [`Sum::unpriced`].
    cost: Result<f64, Name>,
}

type Name = u32;

#[derive(Default)]
struct Names {
    numbers: HashMap<String, Name>,
    texts: Vec<String>,
}

impl Names {
    fn number(&mut self, text: &str) -> Name {
        if let Some(number) = self.numbers.get(text) {
            return *number;
        }
        let number = self.texts.len() as Name;
        self.numbers.insert(text.into(), number);
        self.texts.push(text.into());
        number
    }

    fn text(&self, number: Name) -> &str {
        &self.texts[number as usize]
    }
}

impl<'a> Ledger<'a> {
    pub fn new(prices: &'a Prices) -> Ledger<'a> {
        Ledger {
            prices,
            rows: HashMap::default(),
            names: Names::default(),
            hasher: RandomState::default(),
            places: HashMap::default(),
            charges: Vec::new(),
        }
    }

    /// Adds a conversation's requests. One that several hold, as a fork and its parent do, belongs
    /// to the conversation that has it at the earliest time, and of those to the first that is added.
    pub fn add(&mut self, tool: &str, label: &str, requests: &[Request]) {
        let label = self.names.number(label);
        for request in requests {
            let charge = self.charge(request, label);
            match self.places.entry(self.hasher.hash_one((tool, &request.id))) {
                Entry::Occupied(place) => self.charges[*place.get() as usize].merge(charge),
                Entry::Vacant(place) => {
                    place.insert(self.charges.len() as u32);
                    self.charges.push(charge);
                }
            }
        }
    }

    fn charge(&mut self, request: &Request, label: Name) -> Charge {
        let name = &request.model;
        if !self.rows.contains_key(name) {
            self.rows.insert(name.clone(), self.prices.of(name));
        }
        let model = self.names.number(name);
        let cost = match self.rows[name] {
            Some(row) => {
                row.cost(request).map_err(|key| self.names.number(&format!("{name} ({key})")))
            }
            None if name.is_empty() => Err(self.names.number("(no model named)")),
            None => Err(model),
        };
        Charge { time: request.time, label, model, usage: request.usage, cost }
    }

    /// Of the requests from `since` on, in milliseconds since 1970.
    pub fn sums(&self, grouping: &Grouping, since: Option<i64>) -> Sums {
        let mut by_number: HashMap<i64, Sum> = HashMap::default();
        let mut total = Sum::default();
        let is_wanted = |charge: &&Charge| since.is_none_or(|since| charge.time >= since);
        for charge in self.charges.iter().filter(is_wanted) {
            let number = match grouping {
                Grouping::Day(days) => days.number(charge.time),
                Grouping::Model => charge.model.into(),
                Grouping::Label => charge.label.into(),
            };
            by_number.entry(number).or_default().count(charge, &self.names);
            total.count(charge, &self.names);
        }
        let mut rows: BTreeMap<String, Sum> = BTreeMap::new();
        for (number, sum) in by_number {
            let key = match grouping {
                Grouping::Day(_) => Days::date(number),
                Grouping::Model | Grouping::Label => self.names.text(number as Name).into(),
            };
            rows.insert(key, sum);
        }
        Sums { rows, total }
    }
}

impl Charge {
    /// Takes in another copy of the same request. A copy that was made while the reply still came
    /// in counts too little, and an older Codex gives a copy the time of the fork.
    fn merge(&mut self, copy: Charge) {
        if copy.time < self.time {
            self.time = copy.time;
            self.label = copy.label;
        }
        if copy.usage.all_tokens() > self.usage.all_tokens() {
            *self = Charge { time: self.time, label: self.label, ..copy };
        }
    }
}

impl Sum {
    fn count(&mut self, charge: &Charge, names: &Names) {
        self.requests += 1;
        self.usage = self.usage.plus(charge.usage);
        match charge.cost {
            Ok(cost) => self.known_cost += cost,
            Err(lack) => {
                self.unpriced_requests += 1;
                if !self.unpriced.contains(names.text(lack)) {
                    self.unpriced.insert(names.text(lack).into());
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(id: usize, time: i64, output_tokens: u64) -> Request {
        let usage = Usage { output_tokens, ..Usage::default() };
        Request { id: id.to_string(), time, usage, model: "gpt-4o".into(), ..Request::default() }
    }

    fn outputs(sums: &Sums) -> Vec<(&str, u64)> {
        sums.rows.iter().map(|(key, sum)| (key.as_str(), sum.usage.output_tokens)).collect()
    }

    #[test]
    fn a_request_belongs_where_it_came_first_and_only_one_tool_shares_ids() {
        let prices = Prices::default();
        let mut ledger = Ledger::new(&prices);
        ledger.add("codex", "replay", &[request(1, 50, 1), request(2, 60, 10)]);
        ledger.add("codex", "parent", &[request(1, 20, 1), request(3, 30, 7)]);
        ledger.add("codex", "fork", &[request(3, 30, 100)]);
        ledger.add("claude", "other", &[request(1, 20, 1000)]);
        let sums = ledger.sums(&Grouping::Label, None);
        assert_eq!(outputs(&sums), [("other", 1000), ("parent", 101), ("replay", 10)]);
        assert_eq!(outputs(&ledger.sums(&Grouping::Label, Some(40))), [("replay", 10)]);
    }

    #[test]
    fn copies_in_any_order_add_nothing_and_rows_add_up_to_the_total() {
        let mut rng = fastrand::Rng::with_seed(1);
        let prices = Prices::default();
        let days = Days::default();
        for _ in 0..50 {
            let time = |rng: &mut fastrand::Rng| [rng.i64(0..1 << 30), rng.i64(..)][rng.usize(..2)];
            let real: Vec<Request> =
                (0..30).map(|id| request(id, time(&mut rng), rng.u64(1..1000))).collect();
            let mut all = real.clone();
            for original in (0..60).map(|index| &real[index % real.len()]) {
                let output_tokens = rng.u64(..=original.usage.output_tokens);
                let usage = Usage { output_tokens, ..original.usage };
                all.push(Request { usage, ..original.clone() });
            }
            rng.shuffle(&mut all);
            let mut ledger = Ledger::new(&prices);
            for (number, conversation) in all.chunks(7).enumerate() {
                ledger.add("tool", &number.to_string(), conversation);
            }

            let expected: u64 = real.iter().map(|request| request.usage.output_tokens).sum();
            for grouping in [Grouping::Day(&days), Grouping::Model, Grouping::Label] {
                let sums = ledger.sums(&grouping, None);
                assert_eq!((sums.total.requests, sums.total.usage.output_tokens), (30, expected));
                assert_eq!(outputs(&sums).iter().map(|(_, output)| output).sum::<u64>(), expected);
                assert!((sums.total.known_cost - expected as f64 * 1e-5).abs() < 1e-9);
            }
        }
    }
}
