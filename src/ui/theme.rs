//! The looks of the cockpit's own parts. What is inside a pane keeps the terminal's colours.

use ratatui::style::{Color, Modifier, Style};
use serde::{Deserialize, Deserializer};

use crate::api::{self, State};

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Theme {
    /// The list, the bar, titles and dialogs. The others are laid over it.
    #[serde(deserialize_with = "style")]
    pub base: Style,
    #[serde(deserialize_with = "style")]
    pub muted: Style,
    #[serde(deserialize_with = "style")]
    pub accent: Style,
    #[serde(deserialize_with = "style")]
    pub border: Style,
    #[serde(deserialize_with = "style")]
    pub selected: Style,
    #[serde(deserialize_with = "style")]
    pub matched: Style,
    #[serde(deserialize_with = "style")]
    pub code: Style,
    #[serde(deserialize_with = "style")]
    pub working: Style,
    #[serde(deserialize_with = "style")]
    pub blocked: Style,
    #[serde(deserialize_with = "style")]
    pub done: Style,
    #[serde(deserialize_with = "style")]
    pub failed: Style,
}

impl Theme {
    /// A state's shape and style.
    pub fn badge(&self, session: &api::Session) -> (&'static str, Style) {
        match session.state() {
            _ if session.has_failed_turn() => ("✗", self.failed),
            State::Blocked => ("!", self.blocked),
            State::Working => ("◐", self.working),
            State::Background => ("◔", self.working),
            State::Idle if session.unseen => ("✓", self.done),
            State::Idle if session.asleep => ("z", self.muted),
            State::Idle => ("○", self.muted),
            State::Starting => ("◌", self.muted),
            State::Unknown => ("·", self.muted),
            State::Exited if session.exit_code != Some(0) => ("✗", self.failed),
            State::Exited | State::Stopped => ("■", self.muted),
        }
    }

    /// For the count of a session's queued prompts.
    pub fn queue(&self, session: &api::Session) -> Style {
        if session.queue_paused.is_empty() { self.accent } else { self.blocked }
    }

    /// For how much of a context or a plan is used.
    pub fn fill(&self, percent: u32) -> Style {
        const NEARLY_FULL: u32 = 80;
        if percent >= NEARLY_FULL { self.blocked.not_bold() } else { self.muted }
    }

    /// For the lines between panes, and within them.
    pub fn rule(&self) -> Style {
        self.base.patch(self.border)
    }

    /// For a row of a list.
    pub fn row(&self, is_selected: bool) -> Style {
        if is_selected { self.base.patch(self.selected) } else { self.base }
    }
}

fn style<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Style, D::Error> {
    parse_style(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

/// A style is written as words: `bold yellow on #282828`.
fn parse_style(text: &str) -> Result<Style, String> {
    let text = text.to_lowercase();
    let mut words = text.split_whitespace();
    let mut style = Style::new();
    while let Some(word) = words.next() {
        style = match word {
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underline" => style.add_modifier(Modifier::UNDERLINED),
            "reverse" => style.add_modifier(Modifier::REVERSED),
            "on" => style.bg(parse_color(words.next().unwrap_or(word))?),
            _ => style.fg(parse_color(word)?),
        };
    }
    Ok(style)
}

fn parse_color(word: &str) -> Result<Color, String> {
    if word == "default" {
        return Ok(Color::Reset);
    }
    word.parse().map_err(|_| {
        format!(
            "`{word}` is not a colour; expected a name, 0 to 255 or #rrggbb, `on` a colour, or \
             bold, dim, italic, underline, reverse"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_style_is_words_in_any_order_and_case() {
        let expected = Style::new().bold().fg(Color::Yellow).bg(Color::Rgb(0x28, 0x28, 0x28));
        assert_eq!(parse_style("bold yellow on #282828"), Ok(expected));
        assert_eq!(parse_style("ON #282828 Yellow bold"), Ok(expected));
        assert!(parse_style("red on").unwrap_err().contains("`on` is not a colour"));
    }
}
