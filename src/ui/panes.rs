//! Which pane shows what, where it lies, and which has the focus.

use std::time::{Duration, Instant};

use ratatui::layout::Rect;

use super::app::{App, Mode};
use super::layout::{Axis, Content, Layout, Side, Tab, Tiling};
use crate::api::{self, State};
use crate::terminal::Size;

/// The list folds away rather than leave a session fewer columns.
const MIN_SESSION_WIDTH: u16 = 60;
/// A smaller pane may hide part of a dialog.
const DIALOG_ROOM: (u16, u16) = (80, 22);
const GUARD: Duration = Duration::from_millis(500);
const CARD: (u16, u16) = (40, 9);

/// Where something new is to show.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Here,
    Split(Axis),
    Tab,
}

#[derive(Default)]
pub struct Geometry {
    pub list: Option<Rect>,
    /// Holds the panes.
    pub main: Rect,
    pub bar: Rect,
    pub tiling: Tiling,
    /// The overview's page.
    pub cards: Vec<(String, Rect)>,
    pub cards_across: usize,
}

/// A pane without its title row.
pub fn body(pane: Rect) -> Rect {
    if pane.height < 2 { pane } else { Rect { y: pane.y + 1, height: pane.height - 1, ..pane } }
}

fn room(pane: Rect) -> api::Size {
    Size { cols: pane.width, rows: body(pane).height }.clamped().into()
}

impl App {
    pub fn list_width(&self) -> u16 {
        self.settings.config.ui.list_width.min(self.area.width / 2).max(16).min(self.area.width)
    }

    fn measure(&self, layout: &Layout) -> Geometry {
        let bar_height = u16::from(self.area.height > 3);
        let whole = Rect { height: self.area.height - bar_height, ..self.area };
        let width = self.list_width();
        let beside = Rect { x: width + 1, width: whole.width.saturating_sub(width + 1), ..whole };
        let leaves_room = || {
            layout.tab().tile(beside).panes.iter().all(|(content, area)| {
                area.width >= if content.is_companion() { 30 } else { MIN_SESSION_WIDTH }
            })
        };
        let shown = beside.width >= 20
            && layout.tab().focus != Content::Empty
            && layout.list.unwrap_or_else(leaves_room);
        let main = if shown { beside } else { whole };
        let bar = Rect { y: whole.height, height: bar_height, ..whole };
        Geometry {
            list: shown.then_some(Rect { width, ..whole }),
            main,
            bar,
            tiling: layout.tab().tile(main),
            ..Geometry::default()
        }
    }

    fn deal_cards(&mut self, cursor: &str) {
        let (sessions, area) = (self.listed(), Rect { height: self.geometry.bar.y, ..self.area });
        let count = sessions.len().max(1);
        let across = usize::from(area.width / CARD.0)
            .clamp(1, count.isqrt() + usize::from(count.isqrt().pow(2) < count));
        let down = usize::from(area.height / (CARD.1 - 1)).clamp(1, count.div_ceil(across));
        let page =
            sessions.iter().position(|session| session.id == cursor).unwrap_or(0) / (across * down);
        let edge =
            |length: u16, index: usize, parts: usize| (usize::from(length) * index / parts) as u16;
        let card = |(index, session): (usize, &&api::Session)| {
            let (x, y) =
                (edge(area.width, index % across, across), edge(area.height, index / across, down));
            let (right, bottom) = (
                edge(area.width, index % across + 1, across),
                edge(area.height, index / across + 1, down),
            );
            (session.id.clone(), Rect::new(x, y, right - x, bottom - y))
        };
        self.geometry.cards = sessions
            .iter()
            .skip(page * across * down)
            .take(across * down)
            .enumerate()
            .map(card)
            .collect();
        self.geometry.cards_across = across;
    }

    /// Works out the geometry, and tells the server what is on show.
    pub fn arrange(&mut self) {
        if self.start.is_some() {
            return;
        }
        self.geometry = self.measure(&self.layout);
        if let Mode::Overview(cursor) = self.mode.clone() {
            self.deal_cards(&cursor);
        }
        if let Some(id) =
            self.focused().map(|session| session.id.clone()).filter(|id| *id != self.recent[0])
        {
            self.toasts.retain(|toast| toast.session != id);
            self.recent = [id, std::mem::take(&mut self.recent[0])];
        }
        let panes = self.geometry.tiling.panes.iter().filter_map(|(content, area)| {
            Some(api::View { session: content.session()?.into(), size: Some(room(*area)) })
        });
        let mut views: Vec<api::View> = panes.collect();
        for (id, _) in &self.geometry.cards {
            if views.iter().all(|view| view.session != *id) {
                views.push(api::View { session: id.clone(), size: None });
            }
        }
        self.frames.retain(|id, _| views.iter().any(|view| view.session == *id));
        self.scrolls.retain(|id, _| self.frames.contains_key(id));
        let focused = self.layout.tab().focus.session().unwrap_or_default().into();
        let away = self.away || matches!(self.mode, Mode::Overview(_));
        self.link.set_views(api::Views {
            views,
            focused,
            claim: std::mem::take(&mut self.claim),
            away,
        });
        self.link.set_layout(serde_json::to_string(&self.layout).unwrap_or_default());
        self.follow_artifacts();
        self.follow_diff();
    }

    /// The user has moved the focus.
    pub fn focus(&mut self, content: Content) {
        let tab = self.layout.tab_mut();
        tab.zoomed &= tab.focus == content;
        tab.focus = content;
        (self.mode, self.claim) = (Mode::Panes, true);
        // Dialogs preselect Yes, and a key that was meant for the last pane may still be on its way.
        self.guard = self
            .focused()
            .filter(|session| session.state() == State::Blocked)
            .map(|_| Instant::now() + GUARD);
    }

    /// Jumps to a session: to its pane in whichever tab, else into the focused one.
    pub fn choose(&mut self, id: &str) {
        let content = Content::Session(id.into());
        self.show(content.clone(), Place::Here);
        let area = self.measure(&self.layout).tiling.area_of(&content).unwrap_or_default();
        if self.guard.is_some() && (area.width < DIALOG_ROOM.0 || area.height < DIALOG_ROOM.1) {
            self.layout.tab_mut().zoomed = self.layout.tab().contents().len() > 1;
        }
    }

    pub fn show(&mut self, content: Content, place: Place) {
        put(&mut self.layout, content.clone(), place);
        self.focus(content);
    }

    /// The size that a new session would have there, so that it starts with it.
    pub fn room_at(&self, place: Place) -> Option<api::Size> {
        let (mut layout, content) = (self.layout.clone(), Content::Session(String::new()));
        put(&mut layout, content.clone(), place);
        self.measure(&layout).tiling.area_of(&content).map(room)
    }

    pub fn can_split(&self, axis: Axis) -> bool {
        let mut layout = self.layout.clone();
        put(&mut layout, Content::Session(String::new()), Place::Split(axis));
        !layout.tab().tile_all(self.measure(&layout).main).is_cramped()
    }

    /// Beside the focused pane if that is wide, else below it, else in a tab.
    pub fn beside(&self) -> Place {
        let area = self.geometry.tiling.area_of(&self.layout.tab().focus).unwrap_or_default();
        let width =
            if area.width == self.geometry.main.width { self.area.width } else { area.width };
        if width >= 120 {
            Place::Split(Axis::Across)
        } else if area.height >= 16 {
            Place::Split(Axis::Down)
        } else {
            Place::Tab
        }
    }

    pub fn focus_side(&mut self, side: Side) {
        let tab = self.layout.tab();
        let tiling =
            tab.tile_all(Rect::new(0, 0, self.area.width.max(200), self.area.height.max(60)));
        if let Some(content) = tiling.neighbour(&tab.focus, side) {
            self.focus(content.clone());
        }
    }

    /// Moves the nearest divider that can go that way.
    pub fn resize(&mut self, side: Side) {
        let (axis, step) = match side {
            Side::Left => (Axis::Across, -4),
            Side::Right => (Axis::Across, 4),
            Side::Up => (Axis::Down, -2),
            Side::Down => (Axis::Down, 2),
        };
        let pane = self.geometry.tiling.area_of(&self.layout.tab().focus).unwrap_or_default();
        if let Some(divider) = self
            .geometry
            .tiling
            .dividers
            .iter()
            .rfind(|divider| divider.axis == axis && divider.parent.intersects(pane))
        {
            self.layout.tab_mut().drag(
                divider,
                if axis == Axis::Across { divider.line.x } else { divider.line.y }
                    .saturating_add_signed(step),
            );
        }
    }

    pub fn fold_list(&mut self) {
        let was_shown = self.geometry.list.is_some();
        self.layout.list = None;
        if self.measure(&self.layout).list.is_some() == was_shown {
            self.layout.list = Some(!was_shown);
        }
    }
}

fn put(layout: &mut Layout, content: Content, place: Place) {
    let place = if layout.tab().focus == Content::Empty { Place::Here } else { place };
    match (layout.tab_of(&content), place) {
        (Some(tab), Place::Here) => layout.current = tab,
        (Some(_), Place::Split(_)) if layout.tab().focus == content => {}
        (None, Place::Here) => layout.tab_mut().replace_focused(content),
        (_, Place::Split(axis)) => {
            layout.close(&content);
            layout.tab_mut().split(
                axis,
                if content == Content::Artifacts { 0.62 } else { 0.5 },
                content,
            );
        }
        (_, Place::Tab) => {
            if content.session().is_some() {
                layout.close(&content);
            }
            layout.current += usize::from(layout.tab().focus != Content::Empty);
            layout.tabs.insert(layout.current, Tab::of(content));
            layout.tabs.retain(|tab| tab.focus != Content::Empty);
        }
    }
}
