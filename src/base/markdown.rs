//! Puts any text into Markdown so that it stays text, and takes it out again.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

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

/// All that a reader gets to see or to follow, without any formatting.
pub fn as_shown(markdown: &str) -> String {
    let mut shown = String::new();
    let mut links = String::new();
    for event in Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => {
                shown += &text
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                links += &format!("{dest_url}\n")
            }
            Event::SoftBreak
            | Event::HardBreak
            | Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item) => shown.push('\n'),
            Event::Start(Tag::List(_) | Tag::CodeBlock(_)) if !shown.ends_with('\n') => {
                shown.push('\n')
            }
            _ => {}
        }
    }
    shown + &links
}
