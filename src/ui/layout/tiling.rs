//! Where the panes of a tab lie.

use ratatui::layout::{Position, Rect};

use super::{Axis, Content, Side};

/// The least that a split leaves of a pane, with its title row.
const MIN_WIDTH: u16 = 10;
const MIN_HEIGHT: u16 = 3;

#[derive(Clone, Debug)]
pub struct Divider {
    /// The halves to take, from the root, to reach its split.
    pub path: Vec<usize>,
    pub axis: Axis,
    /// A column, or the title row of the lower half.
    pub line: Rect,
    pub parent: Rect,
}

impl Divider {
    /// The coordinate of `point` in the direction in which this moves.
    pub fn coordinate(&self, point: Position) -> u16 {
        match self.axis {
            Axis::Across => point.x,
            Axis::Down => point.y,
        }
    }

    /// The first half's share if this lay at that column or row.
    pub(super) fn share_at(&self, coordinate: u16) -> f32 {
        let room = match self.axis {
            Axis::Across => self.parent.width.saturating_sub(1),
            Axis::Down => self.parent.height,
        };
        let length = coordinate.saturating_sub(self.coordinate(self.parent.as_position()));
        (f32::from(length) / f32::from(room.max(1))).clamp(0.0, 1.0)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tiling {
    /// With their title rows.
    pub panes: Vec<(Content, Rect)>,
    pub dividers: Vec<Divider>,
}

/// A pane without its title row.
pub fn body(pane: Rect) -> Rect {
    if pane.height < 2 { pane } else { Rect { y: pane.y + 1, height: pane.height - 1, ..pane } }
}

/// Returns the two halves of `area`, and the line that divides them.
pub(super) fn cut(area: Rect, axis: Axis, share: f32) -> ([Rect; 2], Rect) {
    let first_length = |room: u16, least: u16| {
        let wanted = (f32::from(room) * share).round() as u16;
        wanted.min(room.saturating_sub(least)).max(least).min(room)
    };
    match axis {
        Axis::Across => {
            let width = first_length(area.width.saturating_sub(1), MIN_WIDTH);
            let line = Rect { x: area.x + width, width: 1, ..area };
            let right = Rect { x: line.x + 1, width: area.width.saturating_sub(width + 1), ..area };
            ([Rect { width, ..area }, right], line)
        }
        Axis::Down => {
            let height = first_length(area.height, MIN_HEIGHT);
            let lower = Rect { y: area.y + height, height: area.height - height, ..area };
            ([Rect { height, ..area }, lower], Rect { height: 1, ..lower })
        }
    }
}

impl Tiling {
    pub fn is_cramped(&self) -> bool {
        self.panes.iter().any(|(_, area)| area.width < MIN_WIDTH || area.height < MIN_HEIGHT)
    }

    pub fn area_of(&self, content: &Content) -> Option<Rect> {
        self.panes.iter().find(|(other, _)| other == content).map(|(_, area)| *area)
    }

    pub fn pane_at(&self, point: Position) -> Option<&(Content, Rect)> {
        self.panes.iter().find(|(_, area)| area.contains(point))
    }

    /// Of the panes that touch that side, the one that shares most of it.
    pub fn neighbour(&self, content: &Content, side: Side) -> Option<&Content> {
        let from = self.area_of(content)?;
        // A column lies between panes that are side by side.
        let beyond = match side {
            Side::Left => Rect { x: from.x.checked_sub(2)?, width: 1, ..from },
            Side::Right => Rect { x: from.right() + 1, width: 1, ..from },
            Side::Up => Rect { y: from.y.checked_sub(1)?, height: 1, ..from },
            Side::Down => Rect { y: from.bottom(), height: 1, ..from },
        };
        let touching = self.panes.iter().rev().filter(|(_, area)| area.intersects(beyond));
        let (content, _) = touching.max_by_key(|(_, area)| area.intersection(beyond).area())?;
        Some(content)
    }
}
