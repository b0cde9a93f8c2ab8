//! A session's second row in the list: what it is about, and other facts where there is room.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::api::State;
use crate::ui::model::Session;
use crate::ui::theme::Theme;
use crate::ui::widgets::{brief_count, line_counts};

const SEPARATOR: &str = " · ";

pub struct Summary {
    pub words: Span<'static>,
    /// At the right.
    pub counts: Line<'static>,
}

/// `branch` is empty if it is the project's own. `folder` is where a shell has gone, which is
/// what a shell is about unless it tells more.
pub fn summary(
    session: &Session,
    branch: &str,
    folder: &str,
    room: usize,
    theme: &Theme,
) -> Summary {
    let (about, style) = about(session, theme);
    let folder = end_of(folder, room);
    let about = if about.is_empty() { &folder } else { about };
    if session.is_blocked() {
        return Summary { words: Span::styled(about.to_owned(), style), counts: Line::default() };
    }
    if session.contradicted > 0 && session.state() != State::Working && !session.has_failed_turn() {
        let words = Span::styled(format!("contradicted: {}", session.contradiction), theme.failed);
        return Summary { words, counts: Line::default() };
    }
    let state = session.known_state();
    let tokens = tokens(session.tokens);
    let counts = Line::from(line_counts(theme, session.lines_added, session.lines_removed));
    let full = joined(&[&state, &tokens, branch, about]);
    if about.is_empty() || full.width() + counts.width() <= room {
        return Summary { words: Span::styled(full, style), counts };
    }
    // The shape tells the state, but not how a program has ended.
    let ending = if session.has_ended() || session.asleep || session.absence.is_some() {
        state.as_str()
    } else {
        ""
    };
    let shorter = [joined(&[&state, branch, about]), joined(&[&state, about])];
    let words = shorter.into_iter().find(|words| words.width() <= room);
    let words = words.unwrap_or_else(|| joined(&[ending, about]));
    Summary { words: Span::styled(words, style), counts: Line::default() }
}

/// Its question, its activity, else its last answer or task.
fn about<'a>(session: &'a Session, theme: &Theme) -> (&'a str, Style) {
    let texts: &[&String] = match session.state() {
        State::Blocked => return (question(session), theme.blocked.not_bold()),
        State::Idle if session.has_failed_turn() => return (&session.reason, theme.failed),
        State::Working => &[&session.activity, &session.task],
        _ => &[&session.last_answer, &session.activity, &session.task],
    };
    (texts.iter().copied().find(|text| !text.is_empty()).map_or("", String::as_str), theme.muted)
}

/// Of several questions in a row, the agent's own reason tells only the first.
fn question(session: &Session) -> &str {
    let dialog = session.dialog.as_ref().filter(|dialog| !dialog.permission);
    let mut lines = dialog.into_iter().flat_map(|dialog| dialog.question.lines());
    lines.find(|line| line.ends_with('?')).map_or(&session.reason, str::trim)
}

/// The last parts of a path say the most, so the first ones go.
fn end_of(path: &str, room: usize) -> String {
    let mut shown = path.to_owned();
    for (slash, _) in path.match_indices('/') {
        if shown.width() > room {
            shown = format!("…{}", &path[slash..]);
        }
    }
    shown
}

fn tokens(count: u64) -> String {
    if count == 0 { String::new() } else { format!("{} tok", brief_count(count)) }
}

fn joined(parts: &[&str]) -> String {
    let parts: Vec<&str> = parts.iter().copied().filter(|part| !part.is_empty()).collect();
    parts.join(SEPARATOR)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api;
    use crate::ui::ids::HostId;
    use crate::ui::testing::session;

    fn row(info: &api::Session, room: usize) -> String {
        let session = Session::new(&HostId::Main, info.clone());
        let Summary { words, counts } = summary(&session, "fix", "", room, &Theme::default());
        format!("{words}{counts}")
    }

    #[test]
    fn it_says_the_question_else_the_activity_else_the_answer_else_the_task() {
        let mut info = api::Session { task: "task".into(), ..session(1, "it") };
        assert_eq!(row(&info, 6), "task");
        info.activity = "doing".into();
        info.last_answer = "answer".into();
        assert_eq!(row(&info, 6), "answer");
        info.set_state(State::Working);
        assert_eq!(row(&info, 6), "doing");
        info.set_state(State::Blocked);
        info.reason = "may I?".into();
        assert_eq!(row(&info, 80), "may I?");
        let question = "Ask · Size\nWhich size?".into();
        info.dialog = Some(api::Dialog { question, ..Default::default() });
        assert_eq!(row(&info, 80), "Which size?");
    }

    #[test]
    fn a_long_folder_keeps_its_end() {
        let shown = [20, 12, 3].map(|room| end_of("crates/core/src/io", room));
        assert_eq!(shown, ["crates/core/src/io", "…/src/io", "…/io"]);
    }

    #[test]
    fn counts_give_way_first() {
        let info = api::Session {
            last_answer: "All pass.".into(),
            tokens: 48_000,
            lines_added: 2,
            ..session(1, "it")
        };
        assert_eq!(row(&info, 40), "idle · 48k tok · fix · All pass. +2 -0 ");
        assert_eq!(row(&info, 30), "idle · fix · All pass.");
        assert_eq!(row(&info, 20), "idle · All pass.");
        assert_eq!(row(&info, 10), "All pass.");
    }
}
