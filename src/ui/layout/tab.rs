//! One tab: a tree of splits, with a pane at each leaf.

use ratatui::layout::Rect;
use serde::{Deserialize, Serialize};

use super::tiling::{Divider, Tiling, cut};
use super::{Axis, Content};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Node {
    Pane(Content),
    Split { axis: Axis, share: f32, halves: Box<[Node; 2]> },
}

impl Node {
    fn contents(&self) -> Vec<&Content> {
        match self {
            Node::Pane(content) => vec![content],
            Node::Split { halves, .. } => halves.iter().flat_map(Node::contents).collect(),
        }
    }

    fn is_pane(&self, wanted: &Content) -> bool {
        matches!(self, Node::Pane(content) if content == wanted)
    }

    fn find(&mut self, wanted: &Content) -> Option<&mut Node> {
        if self.is_pane(wanted) {
            return Some(self);
        }
        let Node::Split { halves, .. } = self else { return None };
        halves.iter_mut().find_map(|half| half.find(wanted))
    }

    /// Returns a pane of the half that takes the room.
    fn remove(&mut self, gone: &Content) -> Option<Content> {
        let Node::Split { halves, .. } = self else { return None };
        let Some(index) = halves.iter().position(|half| half.is_pane(gone)) else {
            return halves.iter_mut().find_map(|half| half.remove(gone));
        };
        *self = halves[1 - index].clone();
        Some(self.contents()[0].clone())
    }

    fn swap(&mut self, one: &Content, other: &Content) {
        match self {
            Node::Pane(content) if content == one => *content = other.clone(),
            Node::Pane(content) if content == other => *content = one.clone(),
            Node::Pane(_) => {}
            Node::Split { halves, .. } => {
                for half in halves.iter_mut() {
                    half.swap(one, other);
                }
            }
        }
    }

    fn tile(&self, area: Rect, path: &mut Vec<usize>, tiling: &mut Tiling) {
        match self {
            Node::Pane(content) => tiling.panes.push((content.clone(), area)),
            Node::Split { axis, share, halves } => {
                let (areas, line) = cut(area, *axis, *share);
                let divider = Divider { path: path.clone(), axis: *axis, line, parent: area };
                tiling.dividers.push(divider);
                for (index, half) in halves.iter().enumerate() {
                    path.push(index);
                    half.tile(areas[index], path, tiling);
                    path.pop();
                }
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tab {
    root: Node,
    pub focus: Content,
    pub zoomed: bool,
    /// The zoom is the cockpit's own, and ends once the focused session has its answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub zoomed_for_dialog: bool,
    /// Empty until the user gives one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
}

impl Tab {
    pub fn of(content: Content) -> Tab {
        Tab {
            root: Node::Pane(content.clone()),
            focus: content,
            zoomed: false,
            zoomed_for_dialog: false,
            name: String::new(),
        }
    }

    pub fn contents(&self) -> Vec<&Content> {
        self.root.contents()
    }

    pub fn shows(&self, content: &Content) -> bool {
        self.contents().contains(&content)
    }

    pub fn is_split(&self) -> bool {
        matches!(self.root, Node::Split { .. })
    }

    /// The focused pane's place among [`Self::contents`].
    pub fn focus_index(&self) -> usize {
        self.contents().iter().position(|content| **content == self.focus).unwrap_or(0)
    }

    /// The pane that many places after the focused one, which wraps around.
    pub fn pane_after_focus(&self, step: isize) -> Content {
        let contents = self.contents();
        let index = (self.focus_index() as isize + step).rem_euclid(contents.len() as isize);
        contents[index as usize].clone()
    }

    /// Exchanges the places of two panes.
    pub fn swap(&mut self, one: &Content, other: &Content) {
        self.root.swap(one, other);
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
            let halves = Box::new([pane.clone(), Node::Pane(content.clone())]);
            *pane = Node::Split { axis, share, halves };
        }
        self.focus = content;
        self.zoomed = false;
    }

    /// Returns false, and changes nothing, unless that is one pane of several.
    pub fn remove(&mut self, content: &Content) -> bool {
        let Some(neighbour) = self.root.remove(content) else { return false };
        if self.focus == *content {
            self.focus = neighbour;
            self.zoomed = false;
        }
        true
    }

    /// Every pane, however small it comes out.
    pub fn tile_all(&self, area: Rect) -> Tiling {
        let mut tiling = Tiling::default();
        self.root.tile(area, &mut Vec::new(), &mut tiling);
        tiling
    }

    /// A window too small for the splits shows the focused pane alone.
    pub fn tile(&self, area: Rect) -> Tiling {
        let tiling = self.tile_all(area);
        if self.zoomed || tiling.is_cramped() { self.tile_focused(area) } else { tiling }
    }

    pub fn tile_focused(&self, area: Rect) -> Tiling {
        Tiling { panes: vec![(self.focus.clone(), area)], dividers: Vec::new() }
    }

    /// Moves a divider to a column or row of the window.
    pub fn drag(&mut self, divider: &Divider, to: u16) {
        let mut node = &mut self.root;
        for &index in &divider.path {
            let Node::Split { halves, .. } = node else { return };
            node = &mut halves[index];
        }
        if let Node::Split { share, .. } = node {
            *share = divider.share_at(to);
        }
    }
}
