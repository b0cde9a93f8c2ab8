//! Draws the board: as many columns of cards as fit, above the text of the selected ticket.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::columns::Column;
use super::{Board, CONTEXTS};
use crate::api::{Ticket, team::Standing};
use crate::ui::canvas::{Canvas, Hotspot, Part};
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::panes::team_files;
use crate::ui::theme::Theme;
use crate::ui::widgets::title::Title;
use crate::ui::widgets::{Details, below, first_shown, line_at, padded, wrap};

const MIN_COLUMN_WIDTH: u16 = 20;
const MAX_COLUMN_WIDTH: u16 = 44;
const HEADING_ROWS: u16 = 1;
const CARD_ROWS: u16 = 2;

pub fn cards_in(rows: u16) -> usize {
    (rows.saturating_sub(HEADING_ROWS) / CARD_ROWS).into()
}

pub fn is_trusted(model: &Model) -> bool {
    team_files::present(model).is_some_and(|team| team.standing() == Standing::On)
}

pub fn fit(board: &mut Board, area: Rect, model: &Model) {
    let room = team_files::room_below_notices(area, CONTEXTS, model);
    let width = Details::width_in(room);
    let (lines, own_lines) = match (&board.whole, board.shown()) {
        (Some(Err(failure)), Some(_)) => (wrap(&failure.message, width), 0),
        (_, Some(ticket)) => lines_of(ticket, width, model.theme()),
        (_, None) => Default::default(),
    };
    board.own_lines = own_lines;
    board.details.is_open &= !lines.is_empty();
    let list_rows = usize::from(HEADING_ROWS) + usize::from(CARD_ROWS) * board.columns.longest();
    board.details.fit(room, list_rows, lines);
}

/// Also returns how many come before its history. The text is not rendered as Markdown, which would
/// hide comments and addresses from the person who is to approve it.
fn lines_of(ticket: &Ticket, width: usize, theme: &Theme) -> (Vec<Line<'static>>, usize) {
    let mut lines = Vec::new();
    let mut add = |text: &str, style: Style| {
        let wrapped = if text.is_empty() { Vec::new() } else { wrap(text, width) };
        lines.extend(wrapped.into_iter().map(|line| line.style(style)));
        lines.len()
    };
    add(&ticket.title, Style::new().bold());
    let facts = ticket.facts().into_iter().map(|(label, value)| format!(" · {label}: {value}"));
    add(&format!("{}{}", ticket.id, facts.collect::<String>()), theme.muted);
    for caution in &ticket.cautions {
        add(&format!("! {caution}"), theme.blocked.not_bold());
    }
    let [own, history] = ticket.body();
    let own_lines = add(&own, Style::new());
    add(&history, Style::new());
    (lines, own_lines)
}

pub fn draw(board: &Board, canvas: &mut Canvas, area: Rect, is_focused: bool, model: &Model) {
    let theme = model.theme();
    let room = team_files::draw_notices(canvas, area, CONTEXTS, model);
    let columns = &board.columns;
    if team_files::present(model).is_none() {
        // The notice says why.
    } else if columns.all.is_empty() {
        let key = model.keymap().key(CONTEXTS, Action::NewTicket).unwrap_or_default();
        let message = match columns.tickets.is_empty() {
            true => board.message.replace("{key}", &key),
            false => "No ticket has all of those words.".into(),
        };
        canvas.paragraph(
            padded(below(room, 1)),
            wrap(&message, Details::width_in(room)),
            theme.base,
        );
    } else {
        let list = board.details.draw(canvas, room, theme);
        draw_columns(board, canvas, list, is_focused, model);
    }

    let project = board.team.project_name();
    let mut details = vec![project.to_owned()];
    details.extend((!columns.filter.is_empty()).then(|| format!("/{}", columns.filter)));
    let in_column =
        || Some(format!("{}/{}", columns.row + 1, columns.all.get(columns.column)?.cards.len()));
    let position = board.details.position().or_else(in_column);
    let notes = position.map(|text| Span::styled(format!(" {text} "), theme.muted));
    Title { name: "tickets".into(), details, notes: Vec::from_iter(notes) }
        .draw(canvas, theme, area, is_focused);
}

fn draw_columns(board: &Board, canvas: &mut Canvas, area: Rect, is_focused: bool, model: &Model) {
    let theme = model.theme();
    let columns = &board.columns;
    let count = (area.width / MIN_COLUMN_WIDTH).clamp(1, columns.all.len() as u16);
    let width = (area.width / count).min(if count > 1 { MAX_COLUMN_WIDTH } else { u16::MAX });
    let first = first_shown(columns.column, columns.all.len(), count);
    let last = first + usize::from(count) - 1;
    for (index, x) in (first..=last).zip((area.x..).step_by(width.max(1).into())) {
        let Column { state, cards } = &columns.all[index];
        let place = Rect { x, width, ..area };
        let is_current = index == columns.column;
        let before = if index == first && first > 0 { '‹' } else { ' ' };
        let after = if index == last && last + 1 < columns.all.len() { "› " } else { "" };
        let heading = format!("{before}{} {}", state.replace('_', " "), cards.len());
        let heading = Span::styled(
            heading,
            if is_current { theme.accent.bold() } else { theme.muted.bold() },
        );
        canvas.spread(
            line_at(place, 0),
            heading,
            Span::styled(after, theme.muted),
            theme.base,
            " ",
        );

        let room = cards_in(area.height);
        let top = if is_current { first_shown(columns.row, cards.len(), room as u16) } else { 0 };
        for (offset, (row, &card)) in cards.iter().enumerate().skip(top).take(room).enumerate() {
            let y = place.y + HEADING_ROWS + CARD_ROWS * offset as u16;
            let place = Rect { y, height: CARD_ROWS, ..place };
            let is_selected = is_current && row == columns.row;
            let style = theme.row(is_selected && is_focused);
            let ticket = &columns.tickets[card];
            let mark = if is_selected { '›' } else { ' ' };
            canvas.spread(line_at(place, 0), format!("{mark}{}", ticket.title), " ", style, " ");
            canvas.spread(line_at(place, 1), second_row(board, ticket, model), " ", style, " ");
            canvas.hotspot(place, Hotspot::Part(Part::Item(card)));
        }
    }
}

/// Its session's live state where it has one here, else what it waits for or who has it.
fn second_row(board: &Board, ticket: &Ticket, model: &Model) -> Vec<Span<'static>> {
    let theme = model.theme();
    let mut spans = vec![Span::raw(" ")];
    let mut add = |text: String, style| spans.push(Span::styled(format!(" {text}"), style));
    if ["high", "critical"].contains(&ticket.priority.as_str()) && !ticket.is_finished() {
        add(ticket.priority.clone(), theme.accent);
    }
    let session = board.session_of(ticket, model).filter(|_| !ticket.holder.is_empty());
    match session {
        Some(session) => {
            let (shape, style) = theme.badge(session);
            add(format!("{shape} {}", session.state_label()), style);
            if session.contradicted > 0 {
                add("contradicted".into(), theme.failed);
            }
            match ticket.cautions.is_empty() {
                true => add(session.name.clone(), theme.muted),
                false => add(ticket.remark(), theme.blocked.not_bold()),
            }
        }
        None if !ticket.cautions.is_empty() => add(ticket.remark(), theme.blocked.not_bold()),
        None => {
            let parts = [ticket.remark(), ticket.persona.clone(), ticket.id.clone()];
            for part in parts.into_iter().filter(|part| !part.is_empty()) {
                add(part, theme.muted);
            }
        }
    }
    spans
}
