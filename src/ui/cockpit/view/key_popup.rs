//! The keys that may follow the prefix, shown after a pause.

use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::ui::canvas::Canvas;
use crate::ui::keys::{Action, Context, Entry, Keymap};
use crate::ui::layout::Side;
use crate::ui::model::Model;
use crate::ui::widgets::boxes::{self, BORDERS, Labels};

const COLUMN_WIDTH: u16 = 29;
const MAX_COLUMNS: u16 = 4;
const CONTEXTS: &[Context] = &[Context::Global];
const SIDES: [Side; 4] = [Side::Left, Side::Down, Side::Up, Side::Right];

pub fn draw(canvas: &mut Canvas, model: &Model) {
    let theme = model.theme();
    let keymap = model.keymap();
    let entries = Context::Global.section().entries.iter();
    let items: Vec<(String, &str)> = entries.filter_map(|entry| item(keymap, entry)).collect();

    let room = model.workspace.above_bar();
    let columns = (room.width.saturating_sub(BORDERS) / COLUMN_WIDTH).clamp(1, MAX_COLUMNS);
    let height = ((items.len() as u16).div_ceil(columns) + BORDERS).min(room.height);
    let width = (columns * COLUMN_WIDTH + BORDERS).min(room.width);
    let area = Rect::new(0, room.height - height, width, height);
    // Any key that is bound to nothing closes it.
    let footer = keymap.footer(CONTEXTS, &[(Action::Help, "lists all")]) + " · esc close";
    let labels = Labels { title: &keymap.prefix.to_string(), footer: &footer };
    let inside = boxes::draw(canvas, theme, area, labels, theme.accent);

    let places = (0..columns).flat_map(|column| {
        let x = inside.x + column * COLUMN_WIDTH;
        Rect { x, width: COLUMN_WIDTH, ..inside }.intersection(inside).rows()
    });
    for (place, (key, about)) in places.zip(items) {
        let key = Span::styled(format!("{key:>6} "), theme.accent.bold());
        canvas.text(place, vec![key, Span::raw(about)], theme.base);
    }
}

/// An action's key and description. A family of actions makes one item, in the place of its first.
fn item(keymap: &Keymap, entry: &Entry) -> Option<(String, &'static str)> {
    let key = |action| keymap.key(CONTEXTS, action);
    let for_each_side = |action: fn(Side) -> Action| {
        SIDES.into_iter().filter_map(|side| key(action(side))).collect::<String>()
    };
    match entry.action {
        Action::Focus(Side::Left) => Some((for_each_side(Action::Focus), "focus a pane")),
        Action::Resize(Side::Left) => Some((for_each_side(Action::Resize), "resize the pane")),
        Action::Session(1) => {
            let range = format!("{}…{}", key(Action::Session(1))?, key(Action::Session(9))?);
            Some((range, "session by number"))
        }
        Action::Focus(_) | Action::Resize(_) | Action::Session(_) => None,
        action => Some((key(action)?, entry.about)),
    }
}
