//! What shows where there is no session.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{Focus, Pane};
use crate::ui::canvas::{Canvas, Hotspot};
use crate::ui::component::Component;
use crate::ui::effect::Effects;
use crate::ui::keys::{Action, Context};
use crate::ui::model::Model;
use crate::ui::widgets::{below, padded, wrap};

const WIDTH: u16 = 56;
const ABOUT: &str = "Runs your coding agents side by side, shows who needs you, and keeps them \
                     going when you leave.";
const OFFERS: [(Action, &str); 3] = [
    (Action::Launcher, "start a session"),
    (Action::Help, "all the keys"),
    (Action::Detach, "detach; sessions run on"),
];

pub struct Welcome;

impl Component for Welcome {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        &[Context::Welcome]
    }

    fn on_action(&mut self, _: Action, _: &Model) -> Option<Effects> {
        None
    }
}

impl Pane for Welcome {
    fn draw(&self, canvas: &mut Canvas, area: Rect, _: Focus, model: &Model) {
        let theme = model.theme();
        let keymap = model.keymap();
        let width = padded(area).width.min(WIDTH);

        let mut lines = vec![Line::styled("agents", theme.accent.bold())];
        lines.extend(wrap(ABOUT, width.into()));
        lines.push(Line::default());
        let news = model.handoffs.news(|_| true);
        if let Some(news) = &news {
            let rows = wrap(news, width.into());
            lines.extend(rows.into_iter().map(|row| row.style(theme.blocked)));
        }
        let pickup = news.map(|_| (Action::Pickup, "look, and pick up"));
        for (action, about) in pickup.into_iter().chain(OFFERS) {
            if let Some(key) = keymap.key(self.contexts(model), action) {
                let key = Span::styled(format!("{key:8}"), theme.accent);
                lines.push(Line::from(vec![key, Span::raw(about)]));
            }
        }
        lines.push(Line::default());
        let prefix = &keymap.prefix;
        let advice = format!("In a session, keys are the agent's. Press {prefix} first for ours.");
        lines.extend(wrap(&advice, width.into()).into_iter().map(|line| line.style(theme.muted)));

        let column = Rect { x: area.x + (area.width - width) / 2, width, ..area };
        let top_margin = area.height.saturating_sub(lines.len() as u16) / 2;
        canvas.fill(area, " ", theme.base);
        canvas.paragraph(below(column, top_margin), lines, theme.base);
        canvas.hotspot(area, Hotspot::Action(Action::Launcher));
    }
}
