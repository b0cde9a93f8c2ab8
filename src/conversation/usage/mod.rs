//! The tokens that a model's requests used, in the same terms for every tool, and their cost.

mod days;
mod ledger;
mod limits;
mod prices;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use days::{Days, UtcOffset};
pub use ledger::{Grouping, Ledger, Sum, Sums};
pub use limits::{Limit, percentage};
pub use prices::Prices;

/// Each token is in exactly one of the four.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Neither read from a cache nor written to one.
    pub input_tokens: u64,
    /// With the model's reasoning.
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
}

pub type UsageByModel = BTreeMap<String, Usage>;

impl Usage {
    /// For a tool whose count of input includes what was cached.
    pub fn without_cached_input(self) -> Usage {
        let cached = self.cache_read_tokens.saturating_add(self.cache_write_tokens);
        Usage { input_tokens: self.input_tokens.saturating_sub(cached), ..self }
    }

    /// All input but the cache reads.
    pub fn new_input(self) -> u64 {
        self.input_tokens.saturating_add(self.cache_write_tokens)
    }

    pub fn all_tokens(self) -> u64 {
        self.new_input().saturating_add(self.cache_read_tokens).saturating_add(self.output_tokens)
    }

    pub fn plus(self, other: Usage) -> Usage {
        self.combine(other, u64::saturating_add)
    }

    /// What has been added since an earlier count. `None` if nothing has.
    pub fn since(self, earlier: Usage) -> Option<Usage> {
        Some(self.combine(earlier, u64::saturating_sub)).filter(|more| *more != Usage::default())
    }

    fn combine(self, other: Usage, operation: fn(u64, u64) -> u64) -> Usage {
        Usage {
            input_tokens: operation(self.input_tokens, other.input_tokens),
            output_tokens: operation(self.output_tokens, other.output_tokens),
            cache_read_tokens: operation(self.cache_read_tokens, other.cache_read_tokens),
            cache_write_tokens: operation(self.cache_write_tokens, other.cache_write_tokens),
        }
    }
}

/// One request to a model, with all that decides its price.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The same in every conversation of one tool that holds a copy of it, as a fork does.
    pub id: String,
    /// In milliseconds since 1970.
    pub time: i64,
    pub model: String,
    pub usage: Usage,
    /// The part of the cache writes that is kept for an hour.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache_write_1h_tokens: u64,
    /// Such as `fast` or `priority`. Empty for the usual service.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tier: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_subagent: bool,
    /// It was paid for, but is no longer part of the conversation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_undone: bool,
    /// Those that the provider made on the way to its reply, such as to an advisor, and that `usage`
    /// leaves out. The store keeps each as a request of its own.
    #[serde(skip)]
    pub side_requests: Vec<Request>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
