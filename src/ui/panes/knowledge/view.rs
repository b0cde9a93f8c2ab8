//! Draws the pane: its title, what the user must know of the team files, and the list or a page.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::KnowledgePane;
use crate::ui::canvas::Canvas;
use crate::ui::keys::{Action, Context};
use crate::ui::model::Model;
use crate::ui::panes::team_files;
use crate::ui::widgets::title::Title;

pub fn draw(
    pane: &KnowledgePane,
    canvas: &mut Canvas,
    area: Rect,
    is_focused: bool,
    model: &Model,
) {
    let theme = model.theme();
    let project = pane.team.project_name();
    let mut details = vec![project.to_owned()];
    let room = team_files::draw_notices(canvas, area, &[Context::Knowledge], model);
    let mut position = None;
    match pane.readers.last() {
        _ if team_files::present(model).is_none() => {}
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
