//! One entry or page, above the list of its links.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::text;
use crate::api::{WikiLink, WikiPage};
use crate::ui::canvas::{Canvas, Hotspot, Part};
use crate::ui::keys::Action;
use crate::ui::message::Outcome;
use crate::ui::theme::Theme;
use crate::ui::widgets::{below, first_shown, line_at, markdown, padded, vertical_step, wrap};

/// The links take at most this fraction of the pane.
const LINKS_SHARE: u16 = 3;

#[derive(Default)]
pub struct Reader {
    pub name: String,
    page: Option<Outcome<WikiPage>>,
    /// The selected one among [`Self::links`].
    pub link: usize,
    lines: Vec<Line<'static>>,
    /// The width and theme that `lines` were made for.
    rendered_for: Option<(u16, Theme)>,
    top: usize,
    text_rows: u16,
}

impl Reader {
    pub fn new(name: String) -> Reader {
        Reader { name, ..Reader::default() }
    }

    pub fn page(&self) -> Option<&WikiPage> {
        self.page.as_ref()?.as_ref().ok()
    }

    pub fn set_page(&mut self, page: &Outcome<WikiPage>) {
        self.page = Some(page.clone());
        self.link = self.link.min(self.links().count().saturating_sub(1));
        self.rendered_for = None;
    }

    /// Each with a sign for its kind.
    fn links(&self) -> impl Iterator<Item = (char, &WikiLink)> {
        let kinds =
            self.page().map(|it| [('→', &it.links), ('←', &it.backlinks), ('≈', &it.similar)]);
        let kinds = kinds.into_iter().flatten();
        kinds.flat_map(|(sign, links)| links.iter().map(move |link| (sign, link)))
    }

    pub fn chosen_link(&self) -> Option<&WikiLink> {
        self.links().nth(self.link).map(|(_, link)| link)
    }

    pub fn position(&self) -> String {
        let count = self.lines.len();
        format!("{}/{count}", (self.top + usize::from(self.text_rows)).min(count))
    }

    /// Returns `None` if the action is no move.
    pub fn steer(&mut self, action: Action) -> Option<()> {
        let count = self.links().count().max(1);
        match action {
            Action::NextLink => self.link = (self.link + 1) % count,
            Action::PreviousLink => self.link = (self.link + count - 1) % count,
            _ => {
                // One line stays in view.
                let page = self.text_rows.saturating_sub(1) as isize;
                self.top = self.top.saturating_add_signed(vertical_step(action, 1, page)?);
            }
        }
        Some(())
    }

    pub fn fit(&mut self, area: Rect, theme: &Theme) {
        let width = padded(area).width;
        let wanted = Some((width, theme.clone()));
        if self.rendered_for != wanted {
            self.rendered_for = wanted;
            self.lines = match &self.page {
                Some(Ok(WikiPage { entry: Some(it), .. })) => {
                    text::of_entry(it, width.into(), theme)
                }
                Some(Ok(page)) => markdown::render(&page.text, width.into(), theme),
                Some(Err(failure)) => wrap(&failure.message, width.into()),
                None => Vec::new(),
            };
        }
        let link_rows = self.links().take((area.height / LINKS_SHARE).into()).count() as u16;
        self.text_rows = area.height - link_rows - u16::from(link_rows > 0);
        self.top = self.top.min(self.lines.len().saturating_sub(self.text_rows.into()));
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, is_focused: bool, theme: &Theme) {
        let text = padded(Rect { height: self.text_rows, ..area });
        canvas.paragraph(text, self.lines.iter().skip(self.top).cloned(), theme.base);
        canvas.fill(line_at(area, self.text_rows), "╌", theme.base.patch(theme.border));
        let links = below(area, self.text_rows + 1);
        let first = first_shown(self.link, self.links().count(), links.height);
        for (line, (index, (sign, link))) in links.rows().zip(self.links().enumerate().skip(first))
        {
            let note = match link.exists {
                true => Span::styled(format!(" {} ", link.name), theme.muted),
                false => Span::styled(" no such page ", theme.failed),
            };
            let style = theme.row(is_focused && index == self.link);
            canvas.spread(line, format!(" {sign} {}", link.title), note, style, " ");
            canvas.hotspot(line, Hotspot::Part(Part::Item(index)));
        }
    }
}
