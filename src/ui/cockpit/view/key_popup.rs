//! The keys at hand that may follow the prefix, shown after a pause.

use ratatui::layout::Rect;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use crate::ui::at_hand::is_at_hand;
use crate::ui::canvas::Canvas;
use crate::ui::keys::{Action, Context, HINT_GAP, Keymap};
use crate::ui::layout::Side;
use crate::ui::model::Model;
use crate::ui::widgets::boxes::{self, BORDERS, Labels, PADDED_BORDERS};
use crate::ui::widgets::padded;

/// More columns than these are used only to make up for a low window.
const USUAL_COLUMNS: usize = 4;
const COLUMN_GAP: usize = 2;
const CONTEXTS: &[Context] = &[Context::Global];
const SIDES: [Side; 4] = [Side::Left, Side::Down, Side::Up, Side::Right];
const ARROWS: [&str; 4] = ["left", "down", "up", "right"];

#[derive(Clone)]
struct Item {
    key: String,
    about: &'static str,
}

/// Actions that make one item if their keys follow a pattern.
struct Family {
    members: Vec<Action>,
    about: &'static str,
    /// How the members' keys end, and what stands for all of those endings.
    patterns: Vec<(Vec<String>, &'static str)>,
}

struct Column<'a> {
    items: &'a [Item],
    key_width: usize,
    width: usize,
}

pub fn draw(canvas: &mut Canvas, model: &Model) {
    let theme = model.theme();
    let keymap = model.keymap();
    let items = items(model);
    let room = model.workspace.above_bar();
    let room_width = usize::from(room.width.saturating_sub(PADDED_BORDERS));
    let columns = fit(&items, room_width, room.height.saturating_sub(BORDERS).into());

    let footer = footer(keymap, items.len() - count(&columns));
    let footer = boxes::fitted_footer(&footer, room_width);
    let width = width_of(&columns).max(footer.width()).min(room_width) as u16 + PADDED_BORDERS;
    let rows = columns.first().map_or(0, |column| column.items.len());
    let height = (rows as u16 + BORDERS).min(room.height);
    let area = Rect::new(0, room.height - height, width.min(room.width), height);
    let labels = Labels { title: &keymap.prefix.to_string(), footer: &footer };
    let inside = padded(boxes::draw(canvas, theme, area, labels, theme.accent));

    let mut x = inside.x;
    for column in columns {
        let area = Rect { x, width: column.width as u16, ..inside }.intersection(inside);
        for (row, Item { key, about }) in area.rows().zip(column.items) {
            // Keys line up only as far as that cuts no description.
            let spare = usize::from(area.width).saturating_sub(key.width() + 1 + about.width());
            let indent = " ".repeat((column.key_width - key.width()).min(spare));
            let key = Span::styled(format!("{indent}{key} "), theme.accent.bold());
            canvas.text(row, vec![key, Span::raw(*about)], theme.base);
        }
        x += (column.width + COLUMN_GAP) as u16;
    }
}

fn footer(keymap: &Keymap, left_out: usize) -> String {
    let mut hints = Vec::from_iter((left_out > 0).then(|| format!("{left_out} more")));
    hints.extend(keymap.key(CONTEXTS, Action::Help).map(|key| format!("{key} all keys")));
    // Any key that is bound to nothing closes it.
    hints.push("esc close".into());
    hints.join(HINT_GAP)
}

/// The columns that show most of `items`. Only a single one may be too wide.
fn fit(items: &[Item], width: usize, height: usize) -> Vec<Column<'_>> {
    let mut best = Vec::new();
    for wanted in 1..=items.len() {
        let rows = items.len().div_ceil(wanted).min(height).max(1);
        let columns: Vec<Column> = items.chunks(rows).take(wanted).map(Column::of).collect();
        let has_enough = wanted > USUAL_COLUMNS && count(&best) == items.len();
        if wanted > 1 && (has_enough || width_of(&columns) > width) {
            break;
        }
        best = columns;
    }
    best
}

impl Column<'_> {
    fn of(items: &[Item]) -> Column<'_> {
        let key_width = items.iter().map(|item| item.key.width()).max().unwrap_or(0);
        let about_width = items.iter().map(|item| item.about.width()).max().unwrap_or(0);
        Column { items, key_width, width: key_width + 1 + about_width }
    }
}

fn count(columns: &[Column]) -> usize {
    columns.iter().map(|column| column.items.len()).sum()
}

fn width_of(columns: &[Column]) -> usize {
    let with_gaps: usize = columns.iter().map(|column| column.width + COLUMN_GAP).sum();
    with_gaps.saturating_sub(COLUMN_GAP)
}

/// In the order of the action table. A family takes the place of its first member.
fn items(model: &Model) -> Vec<Item> {
    let keymap = model.keymap();
    let families = families();
    let joined: Vec<(&Family, String)> =
        families.iter().filter_map(|family| Some((family, family.key(keymap)?))).collect();
    let mut items = Vec::new();
    let entries = Context::Global.section().entries.iter();
    for entry in entries.filter(|entry| is_at_hand(entry.action, model)) {
        items.extend(match joined.iter().find(|(it, _)| it.members.contains(&entry.action)) {
            Some((family, _)) if family.members[0] != entry.action => None,
            Some((family, key)) => Some(Item { key: key.clone(), about: family.about }),
            None => keymap.key(CONTEXTS, entry.action).map(|key| Item { key, about: entry.about }),
        });
    }
    items
}

fn families() -> [Family; 3] {
    let letters = |all: &str| all.chars().map(String::from).collect::<Vec<_>>();
    let for_each_side = |action: fn(Side) -> Action, about| Family {
        members: SIDES.map(action).into(),
        about,
        patterns: vec![
            (letters("hjkl"), "hjkl"),
            (letters("HJKL"), "HJKL"),
            (ARROWS.map(String::from).into(), "arrows"),
        ],
    };
    let sessions = Family {
        members: (1..=9).map(Action::Session).collect(),
        about: "session 1 to 9",
        patterns: vec![(letters("123456789"), "1…9")],
    };
    let focus = for_each_side(Action::Focus, "focus a pane");
    [focus, for_each_side(Action::Resize, "resize the pane"), sessions]
}

impl Family {
    /// One name for keys of all the members, such as `ctrl-arrows`.
    fn key(&self, keymap: &Keymap) -> Option<String> {
        let keys_of = |member: &Action| keymap.keys(Context::Global, *member);
        keys_of(&self.members[0]).find_map(|first| {
            self.patterns.iter().find_map(|(endings, name)| {
                let modifiers = first.strip_suffix(&endings[0])?;
                let is_bound = |(member, ending)| {
                    keys_of(member).any(|key| key == format!("{modifiers}{ending}"))
                };
                let all_are_bound = self.members.iter().zip(endings).all(is_bound);
                all_are_bound.then(|| format!("{modifiers}{name}"))
            })
        })
    }
}
