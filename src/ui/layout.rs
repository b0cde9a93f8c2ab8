//! Tabs, each a tree of splits, and the rectangles that they come to.

use ratatui::layout::Rect;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
/// The least that a split leaves of a pane, with its title row.
pub const MIN_PANE: (u16, u16) = (10, 3);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Left,
    Down,
    Up,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    /// Side by side.
    Across,
    Down,
}

/// What a pane shows. A tab shows each at most once, so this also names the pane.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Content {
    #[default]
    Empty,
    Session(String),
    Artifacts,
    Diff,
}

impl Content {
    /// It shows something about the session that last had the focus.
    pub fn is_companion(&self) -> bool {
        matches!(self, Content::Artifacts | Content::Diff)
    }

    pub fn session(&self) -> Option<&str> {
        if let Content::Session(id) = self { Some(id) } else { None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Node {
    Pane(Content),
    Split { axis: Axis, share: f32, halves: Box<[Node; 2]> },
}

#[derive(Clone, Debug)]
pub struct Divider {
    /// The halves to take, from the root, to reach its split.
    pub path: Vec<usize>,
    pub axis: Axis,
    /// A column, or the title row of the lower half.
    pub line: Rect,
    pub parent: Rect,
}

#[derive(Clone, Debug, Default)]
pub struct Tiling {
    /// With their title rows.
    pub panes: Vec<(Content, Rect)>,
    pub dividers: Vec<Divider>,
}

impl Node {
    fn contents(&self) -> Vec<&Content> {
        match self {
            Node::Pane(content) => vec![content],
            Node::Split { halves, .. } => halves.iter().flat_map(Node::contents).collect(),
        }
    }

    fn find(&mut self, wanted: &Content) -> Option<&mut Node> {
        match self {
            Node::Pane(content) if content != wanted => None,
            Node::Pane(_) => Some(self),
            Node::Split { halves, .. } => halves.iter_mut().find_map(|half| half.find(wanted)),
        }
    }

    /// Returns a pane of the half that takes the room.
    fn remove(&mut self, gone: &Content) -> Option<Content> {
        let Node::Split { halves, .. } = self else { return None };
        let Some(index) =
            halves.iter().position(|half| matches!(half, Node::Pane(content) if content == gone))
        else {
            return halves.iter_mut().find_map(|half| half.remove(gone));
        };
        *self = halves[1 - index].clone();
        Some(self.contents()[0].clone())
    }

    fn tile(&self, area: Rect, path: Vec<usize>, tiling: &mut Tiling) {
        let (axis, share, halves) = match self {
            Node::Pane(content) => return tiling.panes.push((content.clone(), area)),
            Node::Split { axis, share, halves } => (*axis, share, halves),
        };
        let cut = |room: u16, least: u16| {
            ((f32::from(room) * share).round() as u16)
                .min(room.saturating_sub(least))
                .max(least)
                .min(room)
        };
        let (first, line, second) = if axis == Axis::Across {
            let width = cut(area.width.saturating_sub(1), MIN_PANE.0);
            let rest =
                Rect { x: area.x + width + 1, width: area.width.saturating_sub(width + 1), ..area };
            (Rect { width, ..area }, Rect { x: area.x + width, width: 1, ..area }, rest)
        } else {
            let height = cut(area.height, MIN_PANE.1);
            let rest = Rect { y: area.y + height, height: area.height - height, ..area };
            (Rect { height, ..area }, Rect { height: 1, ..rest }, rest)
        };
        tiling.dividers.push(Divider { path: path.clone(), axis, line, parent: area });
        for (index, area) in [first, second].into_iter().enumerate() {
            halves[index].tile(area, [&path[..], &[index]].concat(), tiling);
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tab {
    root: Node,
    pub focus: Content,
    pub zoomed: bool,
}

impl Tab {
    pub fn of(content: Content) -> Tab {
        Tab { root: Node::Pane(content.clone()), focus: content, zoomed: false }
    }

    pub fn contents(&self) -> Vec<&Content> {
        self.root.contents()
    }

    pub fn replace_focused(&mut self, content: Content) {
        if let Some(pane) = self.root.find(&self.focus) {
            *pane = Node::Pane(content.clone());
        }
        self.focus = content;
    }

    /// The focused pane keeps `share` of its room, and the new one takes the focus.
    pub fn split(&mut self, axis: Axis, share: f32, content: Content) {
        if let Some(pane) = self.root.find(&self.focus) {
            *pane = Node::Split {
                axis,
                share,
                halves: Box::new([pane.clone(), Node::Pane(content.clone())]),
            };
        }
        (self.focus, self.zoomed) = (content, false);
    }

    pub fn tile_all(&self, area: Rect) -> Tiling {
        let mut tiling = Tiling::default();
        self.root.tile(area, Vec::new(), &mut tiling);
        tiling
    }

    /// A window too small for the splits shows the focused pane alone.
    pub fn tile(&self, area: Rect) -> Tiling {
        let tiling = self.tile_all(area);
        if self.zoomed || tiling.is_cramped() {
            Tiling { panes: vec![(self.focus.clone(), area)], dividers: Vec::new() }
        } else {
            tiling
        }
    }

    /// Moves a divider to a column or row of the window.
    pub fn drag(&mut self, divider: &Divider, to: u16) {
        let node = divider.path.iter().try_fold(&mut self.root, |node, &half| {
            if let Node::Split { halves, .. } = node { Some(&mut halves[half]) } else { None }
        });
        let Rect { x, y, width, height } = divider.parent;
        let (start, room) =
            if divider.axis == Axis::Across { (x, width.saturating_sub(1)) } else { (y, height) };
        if let Some(Node::Split { share, .. }) = node {
            *share = (f32::from(to.saturating_sub(start)) / f32::from(room.max(1))).clamp(0.0, 1.0);
        }
    }
}

impl Tiling {
    pub fn is_cramped(&self) -> bool {
        self.panes.iter().any(|(_, area)| area.width < MIN_PANE.0 || area.height < MIN_PANE.1)
    }

    pub fn area_of(&self, content: &Content) -> Option<Rect> {
        self.panes.iter().find(|(other, _)| other == content).map(|(_, area)| *area)
    }

    /// Of the panes that touch that side, the one that shares most of it.
    pub fn neighbour(&self, content: &Content, side: Side) -> Option<&Content> {
        let from = self.area_of(content)?;
        let beyond = match side {
            Side::Left => Rect { x: from.x.checked_sub(2)?, width: 1, ..from },
            Side::Right => Rect { x: from.right() + 1, width: 1, ..from },
            Side::Up => Rect { y: from.y.checked_sub(1)?, height: 1, ..from },
            Side::Down => Rect { y: from.bottom(), height: 1, ..from },
        };
        self.panes
            .iter()
            .rev()
            .filter(|(_, area)| area.intersects(beyond))
            .max_by_key(|(_, area)| area.intersection(beyond).area())
            .map(|(content, _)| content)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    version: u32,
    pub tabs: Vec<Tab>,
    pub current: usize,
    /// The user's choice. Without one, the list shows where it leaves the panes room.
    pub list: Option<bool>,
}

impl Default for Layout {
    fn default() -> Layout {
        Layout { version: VERSION, tabs: vec![Tab::of(Content::Empty)], current: 0, list: None }
    }
}

impl Layout {
    /// A layout as the server keeps it for clients.
    pub fn parse(json: &str) -> Option<Layout> {
        let is_whole = |layout: &Layout| {
            layout.current < layout.tabs.len()
                && layout.tabs.iter().all(|tab| tab.contents().contains(&&tab.focus))
        };
        serde_json::from_str(json)
            .ok()
            .filter(|layout: &Layout| layout.version == VERSION && is_whole(layout))
    }

    pub fn tab(&self) -> &Tab {
        &self.tabs[self.current]
    }

    pub fn tab_mut(&mut self) -> &mut Tab {
        &mut self.tabs[self.current]
    }

    /// The tab that shows `content`. Companions can show in each, so only the current one counts for them.
    pub fn tab_of(&self, content: &Content) -> Option<usize> {
        (0..self.tabs.len()).find(|&index| {
            (content.session().is_some() || index == self.current)
                && self.tabs[index].contents().contains(&content)
        })
    }

    /// Closes the pane, and its tab if it was the last one there.
    pub fn close(&mut self, content: &Content) {
        let Some(index) = self.tab_of(content) else { return };
        let tab = &mut self.tabs[index];
        match tab.root.remove(content) {
            Some(heir) if tab.focus == *content => (tab.focus, tab.zoomed) = (heir, false),
            Some(_) => {}
            None if self.tabs.len() == 1 => self.tabs[0] = Tab::of(Content::Empty),
            None => {
                self.tabs.remove(index);
                self.current -= usize::from(index <= self.current && self.current > 0);
            }
        }
    }
}
