//! Draws the pane: its title, what the user must know of the team files, and the list or a page.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::KnowledgePane;
use crate::api::team::Standing;
use crate::ui::canvas::Canvas;
use crate::ui::keys::{Action, Context};
use crate::ui::layout::body;
use crate::ui::model::Model;
use crate::ui::widgets::title::Title;
use crate::ui::widgets::{below, last_part, padded, wrap};

/// The notices take at most this fraction of a pane that has more to show.
const NOTICES_SHARE: usize = 3;

fn has_files(model: &Model) -> bool {
    matches!(model.team(), Some(Ok(team)) if team.standing() != Standing::Off)
}

fn notices(area: Rect, model: &Model) -> Vec<Line<'static>> {
    let theme = model.theme();
    let key = model.keymap().key(&[Context::Knowledge], Action::Trust).unwrap_or_default();
    let mut notices = Vec::new();
    match model.team() {
        None => {}
        Some(Err(failure)) => notices.push((failure.message.clone(), theme.failed)),
        Some(Ok(team)) if team.standing() == Standing::Off => {
            let text = format!(
                "This project has no team files. They hold rules, personas and knowledge that \
                 every agent gets, in git. {key} sets them up."
            );
            notices.push((text, theme.base));
        }
        Some(Ok(team)) => {
            if team.standing() == Standing::Untrusted {
                let text = format!("No agent gets these files until you trust them with {key}.");
                notices.push((text, theme.blocked));
            }
            if let [first, rest @ ..] = &team.problems[..] {
                let lead = if rest.is_empty() { "" } else { "`agents team status` has more: " };
                notices.push((format!("{lead}{first}"), theme.failed));
            }
        }
    }
    let inside = padded(body(area));
    let styled = |(text, style): (String, _)| {
        wrap(&text, inside.width.into()).into_iter().map(move |line| line.style(style))
    };
    let room = usize::from(inside.height) / if has_files(model) { NOTICES_SHARE } else { 1 };
    notices.into_iter().flat_map(styled).take(room).collect()
}

pub fn room_below_notices(area: Rect, model: &Model) -> Rect {
    below(body(area), notices(area, model).len() as u16)
}

pub fn draw(
    pane: &KnowledgePane,
    canvas: &mut Canvas,
    area: Rect,
    is_focused: bool,
    model: &Model,
) {
    let theme = model.theme();
    canvas.fill(body(area), " ", theme.base);
    canvas.paragraph(padded(body(area)), notices(area, model), theme.base);
    let project = pane.project.as_ref().map_or("", |project| last_part(&project.dir));
    let mut details = vec![project.to_owned()];
    let room = room_below_notices(area, model);
    let mut position = None;
    match pane.readers.last() {
        _ if !has_files(model) => {}
        Some(reader) => {
            details.extend(reader.page().map(|page| page.name.clone()));
            position = Some(reader.position());
            reader.draw(canvas, room, is_focused, theme);
        }
        None => {
            let browser = &pane.browser;
            details.extend((!browser.search.is_empty()).then(|| format!("/{}", browser.search)));
            details.extend(browser.shows_all.then(|| "all states".into()));
            position = browser.position();
            let words = [(Action::AcceptEntry, "accept"), (Action::RetireEntry, "reject")];
            let keys = model.keymap().footer(&[Context::Knowledge], &words);
            browser.draw(canvas, room, is_focused, &keys, theme);
        }
    }
    let notes = position.map(|text| Span::styled(format!(" {text} "), theme.muted));
    let title = Title { name: "knowledge".into(), details, notes: Vec::from_iter(notes) };
    title.draw(canvas, theme, area, is_focused);
}
