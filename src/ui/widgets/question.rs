//! What a session asks, with the keys that answer it. The inbox and the list both show it.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::line_at;
use crate::api::{self, answer_request::Answer};
use crate::base::text::printable;
use crate::ui::canvas::{Canvas, Hotspot};
use crate::ui::keys::{Action, Context};
use crate::ui::model::{Model, Session};

/// The keys that follow the prefix work in the list without it. A key that the user has bound in
/// the list keeps its meaning there.
const AT_REST: &[Context] = &[Context::List, Context::Global];
const AT_DIALOG: &[Context] = &[Context::List, Context::Answer, Context::Global];
const AT_CHOICES: &[Context] = &[Context::List, Context::Answer, Context::Choice, Context::Global];

/// Begins a row that goes on from the one above, so that a command's own line breaks can be told.
const CONTINUED: &str = "↪ ";
const KEY_ROWS: usize = 1;
/// Of a screen whose dialog no rule knows, this many rows stand in for the question.
const SCREEN_ROWS: usize = 6;

/// The sections of the keymap for the list and the overview, with the cursor where it is.
pub fn contexts(model: &Model) -> &'static [Context] {
    match model.current().and_then(|session| session.dialog.as_ref()) {
        Some(dialog) if takes_number(dialog) => AT_CHOICES,
        Some(_) => AT_DIALOG,
        None => AT_REST,
    }
}

/// A permission has no numbers here, since one of its choices would allow for good.
fn takes_number(dialog: &api::Dialog) -> bool {
    !dialog.permission && !dialog.choices.is_empty()
}

pub fn answer_of(action: Action) -> Option<Answer> {
    match action {
        Action::AllowOnce => Some(Answer::Allow(api::Empty {})),
        Action::Deny => Some(Answer::Deny(api::Empty {})),
        Action::Choice(number) => Some(Answer::Choice(number)),
        _ => None,
    }
}

/// A session's question, laid out for a certain room.
pub struct Question {
    lines: Vec<Line<'static>>,
    dialog: api::Dialog,
    /// All of it is among `lines`.
    is_whole: bool,
}

impl Question {
    /// For a session that is blocked or has failed. It takes at most `rows`.
    pub fn new(session: &Session, model: &Model, width: u16, rows: u16) -> Question {
        let dialog = session.dialog.clone().unwrap_or_default();
        let mut lines = lines_of(session, &dialog, model, width.into());
        let room = usize::from(rows).saturating_sub(KEY_ROWS);
        let is_whole = dialog.whole && lines.len() <= room;
        let warning = if lines.len() > room {
            Some("… there is more than fits here")
        } else {
            (!dialog.whole && !dialog.choices.is_empty()).then_some("… a part may be hidden")
        };
        if let Some(warning) = warning {
            lines.truncate(room.saturating_sub(1));
            lines.push(Line::styled(warning, model.theme().blocked));
        }
        Question { lines, dialog, is_whole }
    }

    pub fn height(&self) -> u16 {
        (self.lines.len() + KEY_ROWS) as u16
    }

    /// Why it does not take this answer from here. `None` if it does.
    pub fn refusal(&self, answer: Answer) -> Option<&'static str> {
        let dialog = &self.dialog;
        match answer {
            Answer::Deny(_) if dialog.can_deny => None,
            _ if dialog.choices.is_empty() && !dialog.permission => Some("is answered in its pane"),
            _ if !self.is_whole => Some("asks more than shows here; read it in its pane"),
            Answer::Allow(_) if dialog.can_allow => None,
            _ if !takes_number(dialog) => Some("takes that answer only in its pane"),
            Answer::Choice(number) if dialog.manual.contains(&number) => {
                Some("needs more than a key for that choice; pick it in its pane")
            }
            Answer::Choice(number) if number as usize <= dialog.choices.len() => None,
            _ => Some("takes the number of a choice"),
        }
    }

    /// Only the one that `has_keys` shows them.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, has_keys: bool, model: &Model) {
        let theme = model.theme();
        canvas.paragraph(area, self.lines.clone(), theme.base);
        if !has_keys {
            return;
        }
        let mut place = line_at(area, self.lines.len() as u16);
        for (key, word, action) in self.keys(model) {
            let key = Span::styled(key, theme.accent.bold());
            let line = Line::from(vec![key, Span::styled(format!(" {word}  "), theme.muted)]);
            let width = (line.width() as u16).min(place.width);
            canvas.text(place, line, theme.base);
            if let Some(action) = action {
                canvas.hotspot(Rect { width, ..place }, Hotspot::Action(action));
            }
            place = Rect { x: place.x + width, width: place.width - width, ..place };
        }
    }

    /// The keys on offer, each with its word, and with the action of a click on it.
    fn keys(&self, model: &Model) -> Vec<(String, &'static str, Option<Action>)> {
        let key = |action| model.keymap().key(AT_CHOICES, action);
        let is_offered = |action| answer_of(action).is_none_or(|it| self.refusal(it).is_none());
        let mut keys = Vec::new();
        let choices = (1..=self.dialog.choices.len() as u32).map(Action::Choice);
        let numbers: Vec<String> = choices.filter(|it| is_offered(*it)).map_while(key).collect();
        if let (Some(first), Some(last)) = (numbers.first(), numbers.last()) {
            keys.push((format!("{first}-{last}"), "pick", None));
        }
        for (action, word) in [
            (Action::AllowOnce, "allow once"),
            (Action::Deny, "deny"),
            (Action::Accept, "go there"),
        ] {
            keys.extend(
                key(action).filter(|_| is_offered(action)).map(|it| (it, word, Some(action))),
            );
        }
        keys
    }
}

fn lines_of(
    session: &Session,
    dialog: &api::Dialog,
    model: &Model,
    width: usize,
) -> Vec<Line<'static>> {
    let theme = model.theme();
    if !dialog.whole && dialog.choices.is_empty() {
        let style = if session.is_blocked() { theme.blocked.not_bold() } else { theme.failed };
        let mut lines = folded(&session.reason, width, style, theme.muted);
        if session.dialog.is_some() {
            lines.extend(end_of_screen(session, model));
        }
        return lines;
    }
    let mut lines = Vec::new();
    for line in dialog.question.lines() {
        let is_command = dialog.command.lines().any(|other| other == line);
        let style = if is_command { theme.code.bold() } else { Style::new() };
        lines.extend(folded(line, width, style, theme.muted));
    }
    if takes_number(dialog) {
        for (number, label) in (1..).zip(&dialog.choices) {
            lines.extend(folded(&format!("{number}. {label}"), width, theme.accent, theme.muted));
        }
    }
    lines
}

fn end_of_screen(session: &Session, model: &Model) -> Vec<Line<'static>> {
    let rows = model.sessions.frames.get(&session.key).into_iter().flat_map(|frame| &frame.rows);
    let wordy: Vec<_> = rows.filter(|row| row.text.contains(char::is_alphanumeric)).collect();
    let newest = &wordy[wordy.len().saturating_sub(SCREEN_ROWS)..];
    let line =
        |text: &str| Line::styled(printable(text.trim_end(), usize::MAX), model.theme().muted);
    newest.iter().map(|row| line(&row.text)).collect()
}

/// One line in as many rows as it needs. Unlike wrapped prose it loses nothing, not even a blank.
fn folded(line: &str, width: usize, style: Style, mark: Style) -> Vec<Line<'static>> {
    let mut rows = Vec::new();
    let mut row = String::new();
    let mut room = width;
    let next_room = width.saturating_sub(CONTINUED.width());
    for word in printable(&line.replace('\t', "    "), usize::MAX).split_inclusive(' ') {
        let mut breaks = word.width() > room && word.width() <= next_room;
        for grapheme in word.graphemes(true) {
            if std::mem::take(&mut breaks) || grapheme.width() > room {
                rows.push(std::mem::take(&mut row));
                room = next_room;
            }
            row += grapheme;
            room = room.saturating_sub(grapheme.width());
        }
    }
    rows.push(row);
    let with_mark = |(index, row)| {
        let margin = Span::styled(if index == 0 { "" } else { CONTINUED }, mark);
        Line::from(vec![margin, Span::styled(row, style)])
    };
    rows.into_iter().enumerate().map(with_mark).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folded_line_fits_its_width_and_keeps_every_character() {
        let mut random = fastrand::Rng::with_seed(13);
        let pieces = ["rm", " ", "   ", "-rf", "日本語", "a-very-long-word-without-a-break", "é"];
        for _ in 0..500 {
            let line: String =
                (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let width = random.usize(6..50);
            let rows = folded(&line, width, Style::new(), Style::new());
            assert!(rows.iter().all(|row| row.width() <= width), "{line:?} in {width}");
            assert_eq!(rows.iter().map(|row| &*row.spans[1].content).collect::<String>(), line);
        }
    }
}
