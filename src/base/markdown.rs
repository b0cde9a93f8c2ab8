//! Puts any text into Markdown so that it stays text.

/// More backticks than any run of them in `text`, and at least `least`.
fn fence_for(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// For one line of text.
pub fn code(text: &str) -> String {
    let fence = fence_for(text, 1);
    let pad = if text.contains('`') { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

pub fn code_block(language: &str, text: &str) -> String {
    let fence = fence_for(text, 3);
    format!("{fence}{language}\n{}\n{fence}", text.strip_suffix('\n').unwrap_or(text))
}
