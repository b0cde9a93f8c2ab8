//! An entry as lines.

use ratatui::text::{Line, Span};

use crate::api::KnowledgeEntry;
use crate::base::text::one_line;
use crate::ui::theme::Theme;
use crate::ui::widgets::wrap;

/// Its text, an empty line, and the rest. The text is not rendered as Markdown, which would hide
/// comments and addresses from the person who is to accept it.
pub fn of_entry(entry: &KnowledgeEntry, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let mut lines = wrap(&entry.text, width);
    lines.push(Line::default());
    let mut add = |text: String, style| {
        lines.extend(wrap(&one_line(&text), width).into_iter().map(|line| line.style(style)));
    };
    for caution in entry.cautions() {
        add(format!("! {caution}"), theme.blocked.not_bold());
    }
    add(format!("{} · {} · {}", entry.id, entry.r#type, entry.state_label()), theme.muted);
    for (label, value) in entry.details() {
        add(format!("{label}: {value}"), theme.muted);
    }
    lines
}

/// Nothing for one that is accepted and current.
pub fn state(entry: &KnowledgeEntry, theme: &Theme) -> Span<'static> {
    let style = match entry.state_label() {
        "accepted" => return Span::default(),
        "proposed" => theme.blocked,
        _ if entry.needs_review() => theme.failed,
        _ => theme.muted,
    };
    Span::styled(format!("{} ", entry.state_label()), style)
}
