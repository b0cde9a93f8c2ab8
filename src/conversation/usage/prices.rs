//! What models cost, and how much context they hold: a built-in table, and the user's own over it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;
use serde::Deserialize;

use super::Request;
use crate::base::text::printable;
use crate::config;

/// In the config folder.
const USERS_FILE: &str = "prices.toml";
const TOKENS_PER_RATE: f64 = 1e6;
/// Far above any real price. It keeps every sum finite.
const MAX_RATE: f64 = 1e9;
const MAX_QUOTED_CHARS: usize = 200;

static BUILT_IN: LazyLock<Table> = LazyLock::new(|| {
    let table: Table = toml::from_str(include_str!("../../../assets/prices.toml"))
        .expect("a test reads the built-in prices");
    table.checked().expect("a test reads the built-in prices")
});

/// The default has only the built-in table.
#[derive(Default)]
pub struct Prices {
    users: Table,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    date: String,
    models: BTreeMap<String, Model>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    /// In tokens.
    context: Option<u64>,
    /// A request with more input than this, cached or not, is charged whole at the long price.
    long_above: Option<u64>,
    price: Option<Rates>,
    long_price: Option<Rates>,
    tiers: BTreeMap<String, Tier>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tier {
    price: Option<Rates>,
    long_price: Option<Rates>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Rates {
    input: Option<Rate>,
    output: Option<Rate>,
    cache_read: Option<Rate>,
    cache_write: Option<Rate>,
    cache_write_1h: Option<Rate>,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Rate(f64);

impl TryFrom<toml::Value> for Rate {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Rate, Self::Error> {
        match value.as_float().or(value.as_integer().map(|whole| whole as f64)) {
            Some(dollars @ 0.0..=MAX_RATE) => Ok(Rate(dollars)),
            _ => Err("expected the dollars for a million tokens, such as 3 or 0.25"),
        }
    }
}

impl Prices {
    /// Fails if the user's file has any mistake, since a cost without that line would be wrong.
    /// Blocks.
    pub fn load(config_folder: &Path) -> Result<Prices> {
        let path = config_folder.join(USERS_FILE);
        let mut problems = config::Problems::new();
        let valid = config::read_file::<Table>(&path, &mut problems);
        if let Some(problem) = problems.first() {
            bail!("{problem}");
        }
        let table: Table = valid.unwrap_or_default().try_into()?;
        match table.checked() {
            Ok(users) => Ok(Prices { users }),
            Err(mistake) => bail!("{}: {mistake}", path.display()),
        }
    }

    /// When the built-in table was made, as in `2026-01-31`.
    pub fn date() -> &'static str {
        &BUILT_IN.date
    }

    /// The most tokens that a request to a model can hold. `model` is as its transcript names it.
    pub fn context_size(&self, model: &str) -> Option<u64> {
        self.rows_of(model).find_map(|row| row.context)
    }

    /// The row that prices a model's requests.
    pub(super) fn of(&self, model: &str) -> Option<&Model> {
        self.rows_of(model).find(|row| row.price.is_some())
    }

    /// The user's before ours, and in each table the closest name first.
    fn rows_of(&self, model: &str) -> impl Iterator<Item = &Model> {
        let names = names_of(model);
        [&self.users, &*BUILT_IN]
            .into_iter()
            .flat_map(move |table| names.clone().map(|name| table.models.get(&name)))
            .flatten()
    }
}

impl Table {
    /// Also spells its names as they are looked up.
    fn checked(self) -> Result<Table> {
        let mut models = BTreeMap::new();
        for (name, model) in self.models {
            let quoted = printable(&name, MAX_QUOTED_CHARS);
            let has_long_price = model.long_price.is_some()
                || model.tiers.values().any(|tier| tier.long_price.is_some());
            let has_more = has_long_price || model.long_above.is_some() || !model.tiers.is_empty();
            ensure!(
                model.price.is_some() || !has_more,
                "`{quoted}` needs a `price`, since a row replaces all the prices of its model"
            );
            ensure!(
                model.long_above.is_some() || !has_long_price,
                "`{quoted}` has a `long_price`, so it needs `long_above`"
            );
            ensure!(model.context != Some(0), "the `context` of `{quoted}` must be more than 0");
            ensure!(
                models.insert(spelling(&name), model).is_none(),
                "`{quoted}` is there twice: letter case, and `.` for `-`, make no difference"
            );
        }
        Ok(Table { models, ..self })
    }
}

impl Model {
    /// In US dollars. The error is the key that the row lacks for it, as in `price.cache_read`.
    pub(super) fn cost(&self, request: &Request) -> Result<f64, String> {
        let usage = request.usage;
        let all_input = usage.new_input().saturating_add(usage.cache_read_tokens);
        let is_long = self.long_above.is_some_and(|limit| all_input > limit);
        let key = || {
            let length = if is_long { "long_price" } else { "price" };
            match request.tier.as_str() {
                "" => length.into(),
                tier => format!("tiers.{tier}.{length}"),
            }
        };
        let rates = self.rates(&request.tier, is_long).ok_or_else(key)?;

        let for_an_hour = request.cache_write_1h_tokens.min(usage.cache_write_tokens);
        let parts = [
            ("input", usage.input_tokens, rates.input),
            ("output", usage.output_tokens, rates.output),
            ("cache_read", usage.cache_read_tokens, rates.cache_read),
            ("cache_write", usage.cache_write_tokens - for_an_hour, rates.cache_write),
            ("cache_write_1h", for_an_hour, rates.cache_write_1h),
        ];
        let mut cost = 0.0;
        for (kind, tokens, rate) in parts.into_iter().filter(|(_, tokens, _)| *tokens > 0) {
            let Rate(dollars) = rate.ok_or_else(|| format!("{}.{kind}", key()))?;
            cost += tokens as f64 * dollars / TOKENS_PER_RATE;
        }
        Ok(cost)
    }

    fn rates(&self, tier: &str, is_long: bool) -> Option<Rates> {
        if tier.is_empty() {
            return if is_long { self.long_price } else { self.price };
        }
        // Codex calls OpenAI's priority tier `fast`.
        let other_name = || self.tiers.get("priority").filter(|_| tier == "fast");
        let tier = self.tiers.get(tier).or_else(other_name)?;
        if is_long { tier.long_price } else { tier.price }
    }
}

/// Copilot writes `claude-sonnet-4.5` for `claude-sonnet-4-5`.
fn spelling(name: &str) -> String {
    name.trim().to_lowercase().replace('.', "-")
}

/// A model's name; that without what a router or a cloud adds; and that without its date.
fn names_of(model: &str) -> [String; 3] {
    static ADDED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(.*/)?(([a-z]+-){0,2}anthropic-)?|(-v[0-9]:[0-9]|-v1|@default)?(\[1m\])?$")
            .expect("a test uses this pattern")
    });
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[-@][0-9]{4}-?[0-9]{2}-?[0-9]{2}$").expect("a test uses this pattern")
    });
    let whole = spelling(model);
    let bare = ADDED.replace_all(&whole, "").into_owned();
    let undated = DATE.replace(&bare, "").into_owned();
    [whole, bare, undated]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conversation::Usage;

    const TABLE: &str = r#"
        [models."Big-1.5"]
        context = 9000
        long_above = 1000
        price = { input = 1, output = 10, cache_read = 0.5, cache_write = 2, cache_write_1h = 4 }
        long_price = { input = 3, output = 20, cache_read = 1 }
        tiers.priority.price = { input = 7 }"#;

    fn load(text: &str) -> Result<Prices> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(USERS_FILE), text).unwrap();
        Prices::load(folder.path())
    }

    /// In millionths of a dollar.
    fn cost(counts: [u64; 5], tier: &str) -> Result<f64, String> {
        let [input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, hour] = counts;
        let request = Request {
            usage: Usage { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens },
            cache_write_1h_tokens: hour,
            tier: tier.into(),
            ..Request::default()
        };
        let cost = load(TABLE).unwrap().of("big-1.5").unwrap().cost(&request)?;
        Ok((cost * 1e6).round())
    }

    #[test]
    fn a_request_is_charged_by_its_kinds_of_tokens_its_length_and_its_tier() {
        assert_eq!(cost([100, 10, 200, 30, 10], ""), Ok(100.0 + 100.0 + 100.0 + 40.0 + 40.0));
        assert_eq!(cost([0, 0, 0, 5, 99], ""), Ok(20.0));
        assert_eq!(cost([400, 5000, 600, 0, 0], ""), Ok(400.0 + 50_000.0 + 300.0));
        assert_eq!(cost([401, 1, 600, 0, 0], ""), Ok(1203.0 + 20.0 + 600.0));
        assert_eq!(cost([10, 0, 0, 0, 0], "priority"), Ok(70.0));
        assert_eq!(cost([10, 0, 0, 0, 0], "fast"), Ok(70.0));
    }

    #[test]
    fn a_missing_rate_is_named_and_never_guessed() {
        assert_eq!(cost([0, 0, 0, 1001, 0], ""), Err("long_price.cache_write".into()));
        assert_eq!(cost([1, 1, 0, 0, 0], "priority"), Err("tiers.priority.price.output".into()));
        assert_eq!(cost([1001, 0, 0, 0, 0], "priority"), Err("tiers.priority.long_price".into()));
        assert_eq!(cost([1, 0, 0, 0, 0], "flex"), Err("tiers.flex.price".into()));
    }

    #[test]
    fn a_model_is_found_under_the_names_that_tools_and_clouds_give_it() {
        let prices = load("models.claude-x-4-5.context = 7").unwrap();
        for name in [
            "Claude-X-4.5",
            "claude-x-4-5-20250929",
            "claude-x-4-5-2025-09-29",
            "claude-x-4-5@20250929",
            "claude-x-4-5[1m]",
            "openrouter/anthropic/claude-x-4.5",
            "us.anthropic.claude-x-4-5-20250929-v1:0",
            "global.anthropic.claude-x-4-5-v1",
        ] {
            assert_eq!(prices.context_size(name), Some(7), "{name}");
        }
        for name in ["", "claude-x-4", "claude-x-4-5-mini", "claude-x-4-6", "my-claude-x-4-5"] {
            assert_eq!(prices.context_size(name), None, "{name}");
        }
    }

    #[test]
    fn the_users_price_and_context_each_leave_the_other_as_it_is_built_in() {
        let input = |prices: &Prices| prices.of("gpt-4o-2024-05-13")?.price?.input.map(|it| it.0);
        let built_in = Prices::default();
        assert_eq!((input(&built_in), built_in.context_size("gpt-4o")), (Some(5.0), Some(128_000)));
        let own = load("\u{feff}[models.gpt-4o]\r\nprice.input = 1\r\n").unwrap();
        assert_eq!((input(&own), own.context_size("gpt-4o")), (Some(1.0), Some(128_000)));
        let own = load("models.gpt-4o.context = 9").unwrap();
        assert_eq!((input(&own), own.context_size("gpt-4o")), (Some(5.0), Some(9)));
    }

    #[test]
    fn every_built_in_model_has_a_price_for_input_and_output() {
        assert!(Prices::date().parse::<jiff::civil::Date>().is_ok());
        assert!(BUILT_IN.models.len() > 50);
        for (name, model) in &BUILT_IN.models {
            let rates = model.price.expect(name);
            assert!(rates.input.is_some() && rates.output.is_some(), "{name}");
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, cause) in [
            ("[models.a]\nprice.input = -1", "prices.toml:2: expected the dollars"),
            ("[models.a]\nprice.input = nan", "prices.toml:2: expected the dollars"),
            ("[models.a]\nprice.input = '$3'", "prices.toml:2: expected the dollars"),
            ("[models.a]\n\nprice.inptu = 1", "inptu"),
            ("[models.gpt-5.4]\nprice.input = 1", "prices.toml:1"),
            ("[models.a]\nlong_above = 5", "`a` needs a `price`"),
            ("[models.a]\nprice.input = 1\nlong_price.input = 2", "needs `long_above`"),
            ("[models.a]\ncontext = 0", "more than 0"),
            ("[models.a]\n[models.A]", "twice"),
        ] {
            let error = load(text).err().expect(text).to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_gives_finite_costs() {
        let mut rng = fastrand::Rng::with_seed(1);
        let usage = Usage { input_tokens: u64::MAX, output_tokens: u64::MAX, ..Usage::default() };
        let request = Request { usage, ..Request::default() };
        for _ in 0..200 {
            let mut text = TABLE.to_owned();
            let piece = rng.choice(["-", "e300", "\n", "\"", ".", "9", "]", "#"]).unwrap();
            text.insert_str(rng.usize(..text.len()), piece);
            let Ok(prices) = load(&text) else { continue };
            let cost = prices.of("big-1.5").and_then(|model| model.cost(&request).ok());
            assert!(cost.is_none_or(|cost| cost.is_finite() && cost >= 0.0), "{text}");
        }
    }
}
