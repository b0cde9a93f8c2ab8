//! What the bar says of the tabs, and of the panes that a window has no room for.

use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use crate::base::text::printable;
use crate::ui::canvas::Hotspot;
use crate::ui::keys::Action;
use crate::ui::model::Model;

const MAX_NAME: usize = 20;

pub fn labels(model: &Model) -> Vec<(Line<'static>, Hotspot)> {
    let mut labels = tabs(model);
    labels.extend(place_of_pane(model));
    labels
}

/// Where they would take over half of the bar, only the current one shows, with their count.
fn tabs(model: &Model) -> Vec<(Line<'static>, Hotspot)> {
    let theme = model.theme();
    let layout = &model.workspace.layout;
    let count = layout.tabs.len();
    if count == 1 && layout.tab().name.is_empty() {
        return Vec::new();
    }
    let title = |index: usize, number: String| match layout.tabs[index].name.as_str() {
        "" => format!("tab {number}"),
        name => format!("{number} {}", printable(name, MAX_NAME)),
    };
    let titles: Vec<String> = (0..count).map(|at| title(at, (at + 1).to_string())).collect();
    let width: usize = titles.iter().map(|title| title.width() + "[]".len()).sum();
    if count > 1 && width * 2 > usize::from(model.workspace.window.width) {
        let title = title(layout.current, format!("{}/{count}", layout.current + 1));
        let line = Line::styled(format!("[{title}]"), theme.accent);
        return vec![(line, Hotspot::Action(Action::NextTab))];
    }
    let label = |(index, title)| {
        let line = if index == layout.current {
            Line::styled(format!("[{title}]"), theme.accent)
        } else {
            Line::styled(format!(" {title} "), theme.muted)
        };
        (line, Hotspot::Tab(index))
    };
    titles.iter().enumerate().map(label).collect()
}

fn place_of_pane(model: &Model) -> Option<(Line<'static>, Hotspot)> {
    let tab = model.workspace.layout.tab();
    let count = tab.contents().len();
    let has_no_room = !tab.zoomed && model.workspace.geometry.tiling.panes.len() < count;
    let text = format!(" pane {}/{count} ", tab.focus_index() + 1);
    let line = Line::styled(text, model.theme().accent);
    has_no_room.then_some((line, Hotspot::Action(Action::NextPane)))
}
