//! One artifact, open for reading.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::api;
use crate::ui::canvas::Canvas;
use crate::ui::keys::Action;
use crate::ui::layout::body;
use crate::ui::message::Outcome;
use crate::ui::theme::Theme;
use crate::ui::widgets::title::Title;
use crate::ui::widgets::{markdown, padded, vertical_step, wrap};

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Default)]
pub struct Reader {
    pub path: String,
    text: String,
    lines: Vec<Line<'static>>,
    /// The width and theme that `lines` were made for.
    rendered_for: Option<(u16, Theme)>,
    top: usize,
    height: u16,
}

impl Reader {
    pub fn new(path: String) -> Reader {
        Reader { path, ..Reader::default() }
    }

    pub fn set_text(&mut self, outcome: &Outcome<api::ArtifactText>) {
        self.text = match outcome {
            Ok(file) if file.truncated => format!("{}\n\n(The first 1 MiB is shown.)", file.text),
            Ok(file) => file.text.clone(),
            Err(failure) => failure.message.clone(),
        };
        self.rendered_for = None;
    }

    /// Returns `None` if the action is no move.
    pub fn steer(&mut self, action: Action) -> Option<()> {
        // One line stays in view.
        let page = self.height.saturating_sub(1) as isize;
        self.top = self.top.saturating_add_signed(vertical_step(action, 1, page)?);
        Some(())
    }

    pub fn fit(&mut self, area: Rect, theme: &Theme) {
        let inside = padded(body(area));
        let wanted = Some((inside.width, theme.clone()));
        if self.rendered_for != wanted {
            self.rendered_for = wanted;
            let text = self.text.trim_start_matches(BYTE_ORDER_MARK);
            self.lines = if self.path.to_lowercase().ends_with(".md") {
                markdown::render(text, inside.width.into(), theme)
            } else {
                wrap(text, inside.width.into())
            };
        }
        self.height = inside.height;
        self.top = self.top.min(self.lines.len().saturating_sub(self.height.into()));
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, focused: bool, theme: &Theme) {
        let count = self.lines.len();
        let last_shown = (self.top + usize::from(self.height)).min(count);
        let notes = vec![Span::styled(format!(" {last_shown}/{count} "), theme.muted)];
        let title = Title { name: self.path.clone(), details: Vec::new(), notes };
        title.draw(canvas, theme, area, focused);
        canvas.paragraph(padded(body(area)), self.lines.iter().skip(self.top).cloned(), theme.base);
    }
}
