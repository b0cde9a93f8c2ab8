//! Each tool's counts of tokens, as a [`Usage`]. Each function gives `None` for a count of nothing.

use serde_json::Value;

use super::{first, text};
use crate::conversation::model::parse_timestamp;
use crate::conversation::{Request, Usage};

/// For a tool that counts as we do, whatever it calls the four numbers.
pub fn usage(counts: &Value) -> Option<Usage> {
    let count = |pointers: &[&str]| first(counts, pointers).as_u64().unwrap_or(0);
    let usage = Usage {
        input_tokens: count(&[
            "/input_tokens",
            "/inputTokens",
            "/input",
            "/prompt_tokens",
            "/tokensIn",
        ]),
        output_tokens: count(&[
            "/output_tokens",
            "/outputTokens",
            "/output",
            "/completion_tokens",
            "/tokensOut",
        ]),
        cache_read_tokens: count(&[
            "/cache_read_tokens",
            "/cache_read_input_tokens",
            "/cached_input_tokens",
            "/cacheReadTokens",
            "/cacheReadInputTokens",
            "/cacheRead",
            "/cacheReads",
            "/cached",
            "/cache/read",
        ]),
        cache_write_tokens: count(&[
            "/cache_write_tokens",
            "/cache_creation_input_tokens",
            "/cache_write_input_tokens",
            "/cacheWriteTokens",
            "/cacheCreationInputTokens",
            "/cacheWrite",
            "/cacheWrites",
            "/cache/write",
        ]),
    };
    usage.since(Usage::default())
}

/// For Codex, Copilot and Cline, whose input includes what was cached.
pub fn with_cache_in_input(counts: &Value) -> Option<Usage> {
    usage(counts).map(Usage::without_cached_input)
}

/// Gemini counts thoughts and the prompts of its built-in tools apart.
pub fn gemini(counts: &Value) -> Option<Usage> {
    let count = |key: &str| counts[key].as_u64().unwrap_or(0);
    // The total of a headless turn has the thoughts only within `total_tokens`.
    let named = count("input_tokens").saturating_add(count("output_tokens"));
    let thoughts = count("thoughts").max(count("total_tokens").saturating_sub(named));
    let apart = Usage { input_tokens: count("tool"), output_tokens: thoughts, ..Usage::default() };
    Some(with_cache_in_input(counts)?.plus(apart))
}

/// opencode counts reasoning apart.
pub fn opencode(counts: &Value) -> Option<Usage> {
    let output_tokens = counts["reasoning"].as_u64().unwrap_or(0);
    Some(usage(counts)?.plus(Usage { output_tokens, ..Usage::default() }))
}

/// `time` is in RFC 3339, or in milliseconds since 1970.
pub(super) fn request(id: String, time: &Value, model: &Value, usage: Usage) -> Request {
    let time = time.as_i64().or_else(|| parse_timestamp(time.as_str()?)).unwrap_or(0);
    Request { id, time, model: text(model), usage, ..Request::default() }
}

/// The id for a request that has none, or gets a new one in each copy.
pub(super) fn id_from(origin: &str, usage: Usage) -> String {
    let Usage { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens } = usage;
    format!("{origin}/{input_tokens}-{output_tokens}-{cache_read_tokens}-{cache_write_tokens}")
}

/// For [`Request::tier`].
pub(super) fn tier(name: &Value) -> Option<String> {
    name.as_str().filter(|name| !["standard", "default", "auto"].contains(name)).map(String::from)
}
