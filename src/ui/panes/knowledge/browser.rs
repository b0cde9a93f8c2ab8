//! The list of entries and of pages that a search has found, above the text of the selected one.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::text;
use crate::api::{self, KnowledgeEntry, WikiPage};
use crate::ui::canvas::{Canvas, Hotspot, Part};
use crate::ui::keys::Action;
use crate::ui::message::Outcome;
use crate::ui::theme::Theme;
use crate::ui::widgets::{below, first_shown, line_at, padded, vertical_step, wrap};

const NO_ENTRIES: &str = "No entries yet. Agents propose them as they work, and \
                          `agents knowledge add` writes your own.";
const NO_MATCH: &str = "Nothing has all of those words.";
/// A narrower pane leaves out the entries' types.
const WIDTH_FOR_TYPES: u16 = 50;

pub enum Row {
    Entry(Box<KnowledgeEntry>),
    Page(Box<WikiPage>),
}

impl Row {
    pub fn name(&self) -> &str {
        match self {
            Row::Entry(entry) => &entry.id,
            Row::Page(page) => &page.name,
        }
    }

    pub fn path(&self) -> &String {
        match self {
            Row::Entry(entry) => &entry.path,
            Row::Page(page) => &page.path,
        }
    }

    pub fn entry(&self) -> Option<&KnowledgeEntry> {
        match self {
            Row::Entry(entry) => Some(entry),
            Row::Page(_) => None,
        }
    }
}

#[derive(Default)]
pub struct Browser {
    pub search: String,
    /// Also those that are rejected, retired or superseded.
    pub shows_all: bool,
    rows: Vec<Row>,
    /// What stands in the place of rows.
    message: String,
    /// How many the server has left out.
    pub more: u64,
    pub selected: usize,
    /// The next list is that of another search.
    starts_over: bool,
    list_rows: u16,
    preview: Vec<Line<'static>>,
    preview_rows: u16,
}

impl Browser {
    pub fn search_for(&mut self, text: &str) {
        self.search = text.into();
        self.starts_over = true;
    }

    /// The selection follows its row, so that a new proposal never takes its place.
    pub fn set_list(&mut self, list: &Outcome<api::KnowledgeList>) {
        let followed = self.chosen().map(|row| row.name().to_owned());
        let found = list.clone().unwrap_or_default();
        self.message = match list {
            Err(failure) => failure.message.clone(),
            Ok(_) if self.search.trim().is_empty() => NO_ENTRIES.into(),
            Ok(_) => NO_MATCH.into(),
        };
        self.more = found.more;
        let entries = found.entries.into_iter().map(|entry| Row::Entry(entry.into()));
        self.rows = entries.chain(found.pages.into_iter().map(|it| Row::Page(it.into()))).collect();
        let place = self.rows.iter().position(|row| Some(row.name()) == followed.as_deref());
        self.selected = place.unwrap_or(self.selected).min(self.rows.len().saturating_sub(1));
        if std::mem::take(&mut self.starts_over) {
            self.selected = 0;
        }
    }

    pub fn chosen(&self) -> Option<&Row> {
        self.rows.get(self.selected)
    }

    pub fn position(&self) -> Option<String> {
        let more = if self.more > 0 { "+" } else { "" };
        self.chosen().map(|_| format!("{}/{}{more}", self.selected + 1, self.rows.len()))
    }

    pub fn go_to_next_proposal(&mut self) {
        let waits = |index: &usize| self.rows[*index].entry().is_some_and(|it| it.is_proposed());
        let mut others = (self.selected + 1..self.rows.len()).chain(0..self.selected);
        self.selected = others.find(waits).unwrap_or(self.selected);
    }

    /// Returns `None` if the action is no move.
    pub fn steer(&mut self, action: Action) -> Option<()> {
        let step = vertical_step(action, 1, self.list_rows.max(1) as isize)?;
        let last = self.rows.len().saturating_sub(1);
        self.selected = self.selected.saturating_add_signed(step).min(last);
        Some(())
    }

    /// Part of the selected entry's own text is out of sight.
    pub fn is_preview_cut(&self) -> bool {
        let own_lines = self.preview.iter().rposition(|line| line.width() == 0);
        own_lines.unwrap_or(self.preview.len()) > usize::from(self.preview_rows)
    }

    pub fn fit(&mut self, area: Rect, theme: &Theme) {
        let width = padded(area).width.into();
        self.preview = match self.chosen() {
            Some(Row::Entry(entry)) => text::of_entry(entry, width, theme),
            Some(Row::Page(page)) => wrap(&format!("{}\n\n{}", page.text, page.path), width),
            None => Vec::new(),
        };
        self.list_rows =
            (area.height / 2).max(1).min(self.rows.len().try_into().unwrap_or(u16::MAX));
        self.preview_rows = area.height.saturating_sub(self.list_rows + 1);
    }

    /// `keys` show above a proposal, since a narrow bar has no room for them.
    pub fn draw(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        is_focused: bool,
        keys: &str,
        theme: &Theme,
    ) {
        if self.rows.is_empty() {
            let message = wrap(&self.message, padded(area).width.into());
            return canvas.paragraph(padded(below(area, 1)), message, theme.base);
        }
        let first = first_shown(self.selected, self.rows.len(), self.list_rows);
        let lines = area.rows().take(self.list_rows.into());
        for (line, (index, row)) in lines.zip(self.rows.iter().enumerate().skip(first)) {
            let (words, kind, state) = match row {
                Row::Entry(it) => (it.one_line(), it.r#type.as_str(), text::state(it, theme)),
                Row::Page(page) => (page.title.clone(), "", Span::styled("page ", theme.muted)),
            };
            let kind = if area.width < WIDTH_FOR_TYPES { "" } else { kind };
            let right = vec![Span::styled(format!(" {kind} "), theme.muted), state];
            let style = theme.row(is_focused && index == self.selected);
            let mark = if index == self.selected { '›' } else { ' ' };
            canvas.spread(line, format!("{mark}{words}"), right, style, " ");
            canvas.hotspot(line, Hotspot::Part(Part::Item(index)));
        }
        let waits = self.chosen().and_then(Row::entry).is_some_and(KnowledgeEntry::is_proposed);
        let keys = if waits { format!(" {} ", keys.trim()) } else { String::new() };
        let rule = theme.base.patch(theme.border);
        canvas.spread(
            line_at(area, self.list_rows),
            "",
            Span::styled(keys, theme.accent),
            rule,
            "╌",
        );
        let preview = padded(below(area, self.list_rows + 1));
        canvas.paragraph(preview, self.preview.iter().cloned(), theme.base);
    }
}
