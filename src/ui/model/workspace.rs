//! The layout in a window of some size: where the list, the panes and the bar lie.

use std::time::Instant;

use ratatui::layout::Rect;

use crate::api;
use crate::terminal::Size;
use crate::ui::ids::{HostId, SessionKey};
use crate::ui::layout::{Axis, Content, Layout, Place, Side, Tab, Tiling, body};

/// The list folds away rather than leave a pane fewer columns than these.
const MIN_SESSION_WIDTH: u16 = 60;
const MIN_COMPANION_WIDTH: u16 = 30;
/// With less than this beside it, the list folds away even against the user's choice.
const MIN_MAIN_WIDTH: u16 = 20;
const MIN_LIST_WIDTH: u16 = 16;
/// A narrower window shows one pane at a time.
const MIN_WIDTH_FOR_SPLITS: u16 = 80;
/// A lower window has no bar.
const MIN_HEIGHT_FOR_BAR: u16 = 4;
/// What a pane must have for another to open beside it, or else below it.
const WIDTH_TO_SHARE: u16 = 120;
const HEIGHT_TO_SHARE: u16 = 16;
/// Neighbours are looked for in a window at least this large, where no pane is squeezed out.
const ROOMY_WINDOW: Rect = Rect::new(0, 0, 200, 60);
const RESIZE_COLUMNS: i16 = 4;
const RESIZE_ROWS: i16 = 2;

#[derive(Default)]
pub struct Geometry {
    pub list: Option<Rect>,
    /// Holds the panes.
    pub main: Rect,
    pub bar: Rect,
    pub tiling: Tiling,
}

pub struct Workspace {
    pub layout: Layout,
    pub window: Rect,
    /// As the config has it.
    pub wanted_list_width: u16,
    /// As of the last [`Self::measure`].
    pub geometry: Geometry,
    /// Until then, input for the focused session is dropped.
    pub guard: Option<Instant>,
}

/// The size of the terminal that fits in a pane.
pub fn room_in(pane: Rect) -> api::Size {
    Size { cols: pane.width, rows: body(pane).height }.clamped().into()
}

impl Workspace {
    pub fn new(wanted_list_width: u16) -> Workspace {
        Workspace {
            layout: Layout::default(),
            window: Rect::ZERO,
            wanted_list_width,
            geometry: Geometry::default(),
            guard: None,
        }
    }

    pub fn measure(&mut self) {
        self.geometry = self.geometry_of(&self.layout);
    }

    /// Whether it shows one pane at a time. The splits are kept for a wider window.
    pub fn is_narrow(&self) -> bool {
        self.window.width < MIN_WIDTH_FOR_SPLITS
    }

    fn tile(&self, tab: &Tab, area: Rect) -> Tiling {
        if self.is_narrow() { tab.tile_focused(area) } else { tab.tile(area) }
    }

    pub fn above_bar(&self) -> Rect {
        let bar_height = u16::from(self.window.height >= MIN_HEIGHT_FOR_BAR);
        Rect { height: self.window.height - bar_height, ..self.window }
    }

    /// Where the list lies whenever it shows.
    pub fn list_area(&self) -> Rect {
        let room = self.window.width;
        let width = self.wanted_list_width.min(room / 2).max(MIN_LIST_WIDTH).min(room);
        Rect { width, ..self.above_bar() }
    }

    fn geometry_of(&self, layout: &Layout) -> Geometry {
        let whole = self.above_bar();
        let list = self.list_area();
        let x = list.right() + 1;
        let beside_list = Rect { x, width: whole.width.saturating_sub(x), ..whole };
        let is_wide_enough = |(content, area): &(Content, Rect)| {
            let least =
                if content.is_companion() { MIN_COMPANION_WIDTH } else { MIN_SESSION_WIDTH };
            area.width >= least
        };
        let leaves_room = || self.tile(layout.tab(), beside_list).panes.iter().all(is_wide_enough);
        let shows_list = beside_list.width >= MIN_MAIN_WIDTH
            && *layout.focus() != Content::Empty
            && layout.list.unwrap_or_else(leaves_room);
        let main = if shows_list { beside_list } else { whole };
        Geometry {
            list: shows_list.then_some(list),
            main,
            bar: Rect { y: whole.height, height: self.window.height - whole.height, ..whole },
            tiling: self.tile(layout.tab(), main),
        }
    }

    /// With its title row. `None` if it is not on show.
    pub fn area_of(&self, content: &Content) -> Option<Rect> {
        self.geometry.tiling.area_of(content)
    }

    pub fn focused_area(&self) -> Rect {
        self.area_of(self.layout.focus()).unwrap_or_default()
    }

    /// The layout as it would be with a new session at `place`, and that session's pane.
    fn with_new_session(&self, place: Place) -> (Layout, Content) {
        let content = Content::Session(SessionKey::new(&HostId::Main, ""));
        let mut layout = self.layout.clone();
        layout.put(content.clone(), place);
        (layout, content)
    }

    /// The size that a new session would have there, so that it starts with it.
    pub fn room_at(&self, place: Place) -> Option<api::Size> {
        let (layout, content) = self.with_new_session(place);
        self.geometry_of(&layout).tiling.area_of(&content).map(room_in)
    }

    /// The size that each of `count` new sessions would have, side by side in a new tab.
    pub fn room_in_columns(&self, count: usize) -> Option<api::Size> {
        let new =
            |index: usize| Content::Session(SessionKey::new(&HostId::Main, index.to_string()));
        let mut layout = self.layout.clone();
        layout.put_in_columns(&(0..count).map(new).collect::<Vec<_>>(), "");
        self.geometry_of(&layout).tiling.area_of(&new(0)).map(room_in)
    }

    pub fn can_split(&self, axis: Axis) -> bool {
        let (layout, _) = self.with_new_session(Place::Split(axis));
        let room = if self.is_narrow() { ROOMY_WINDOW } else { self.geometry_of(&layout).main };
        !layout.tab().tile_all(room).is_cramped()
    }

    /// How the focused pane of a tab makes room for one that is moved there.
    pub fn axis_to_split(&self, tab: usize) -> Axis {
        let area_in = |tab: &Tab| tab.tile_all(self.above_bar()).area_of(&tab.focus);
        let area = self.layout.tabs.get(tab).and_then(area_in).unwrap_or_default();
        let is_low = area.height < HEIGHT_TO_SHARE;
        if self.is_narrow() || is_low || area.width >= WIDTH_TO_SHARE {
            Axis::Across
        } else {
            Axis::Down
        }
    }

    /// Beside the focused pane if that is wide or shows alone anyway, else below it, else in a tab.
    pub fn place_nearby(&self) -> Place {
        let area = self.focused_area();
        // The list would fold away to make room.
        let spans_main = area.width == self.geometry.main.width;
        let width = if spans_main { self.window.width } else { area.width };
        if width >= WIDTH_TO_SHARE || self.is_narrow() {
            Place::Split(Axis::Across)
        } else if area.height >= HEIGHT_TO_SHARE {
            Place::Split(Axis::Down)
        } else {
            Place::Tab
        }
    }

    pub fn neighbour(&self, side: Side) -> Option<Content> {
        let tab = self.layout.tab();
        let tiling = tab.tile_all(self.window.union(ROOMY_WINDOW));
        tiling.neighbour(&tab.focus, side).cloned()
    }

    /// Moves the nearest divider that can go that way.
    pub fn resize(&mut self, side: Side) {
        let (axis, step) = match side {
            Side::Left => (Axis::Across, -RESIZE_COLUMNS),
            Side::Right => (Axis::Across, RESIZE_COLUMNS),
            Side::Up => (Axis::Down, -RESIZE_ROWS),
            Side::Down => (Axis::Down, RESIZE_ROWS),
        };
        let pane = self.focused_area();
        let mut dividers = self.geometry.tiling.dividers.iter();
        let nearest = dividers.rfind(|other| other.axis == axis && other.parent.intersects(pane));
        if let Some(divider) = nearest {
            let from = divider.coordinate(divider.line.as_position());
            self.layout.tab_mut().drag(divider, from.saturating_add_signed(step));
        }
    }

    /// Folds or unfolds the list. The choice is kept only if it differs from what fits.
    pub fn fold_list(&mut self) {
        let was_shown = self.geometry.list.is_some();
        self.layout.list = None;
        if self.geometry_of(&self.layout).list.is_some() == was_shown {
            self.layout.list = Some(!was_shown);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ui::testing::key;

    fn one_session(cols: u16, rows: u16) -> Workspace {
        let mut workspace = Workspace::new(30);
        workspace.window = Rect::new(0, 0, cols, rows);
        workspace.layout.put(Content::Session(key("a")), Place::Here);
        workspace.measure();
        workspace
    }

    #[test]
    fn the_list_folds_rather_than_narrow_a_session_unless_the_user_wants_it() {
        assert!(one_session(91, 30).geometry.list.is_some());
        let mut narrow = one_session(90, 30);
        assert!(narrow.geometry.list.is_none());
        narrow.fold_list();
        narrow.measure();
        assert!(narrow.geometry.list.is_some());
        narrow.fold_list();
        assert_eq!(narrow.layout.list, None);
    }

    #[test]
    fn a_new_pane_goes_beside_then_below_then_in_a_tab() {
        assert_eq!(one_session(120, 30).place_nearby(), Place::Split(Axis::Across));
        assert_eq!(one_session(80, 30).place_nearby(), Place::Split(Axis::Down));
        assert_eq!(one_session(80, 12).place_nearby(), Place::Tab);
    }

    #[test]
    fn a_new_session_is_told_the_size_that_it_will_have() {
        let room = one_session(160, 40).room_at(Place::Split(Axis::Across));
        assert_eq!(room, Some(api::Size { cols: 64, rows: 38 }));
        assert!(!one_session(80, 6).can_split(Axis::Down));
        let whole = Some(api::Size { cols: 50, rows: 18 });
        assert_eq!(one_session(50, 20).room_at(Place::Split(Axis::Across)), whole);
        assert_eq!(one_session(50, 20).room_in_columns(3), whole);
        assert_eq!(one_session(161, 40).room_in_columns(3), Some(api::Size { cols: 53, rows: 38 }));
    }
}
