//! A pane held still over its history: scrolling, searching, selecting and copying.

use std::sync::Arc;

use ratatui::layout::Position;
use regex::{Regex, RegexBuilder};

use super::action::Action;
use super::app::App;
use super::field::Field;
use super::host::Output;
use super::layout::Content;
use super::panes::body;
use super::view::crop;
use crate::api;
use crate::terminal::input::Key;
use crate::terminal::{Frame, Row};

/// A row and a column. Row 0 is the screen's first, and the history lies above it.
pub type Point = (isize, usize);

pub struct Scroll {
    frame: Frame,
    /// Newest first, as far as it has come.
    history: Vec<Arc<Row>>,
    loading: bool,
    height: isize,
    /// The row at the top of the pane. While the history loads, it may be above what has come.
    top: isize,
    /// Keys steer it. Otherwise a key returns to the program.
    pub has_keys: bool,
    pub cursor: Point,
    anchor: Option<Point>,
    whole_lines: bool,
    pub search: Option<Field>,
    pub pattern: Option<Regex>,
}

impl Scroll {
    pub fn row(&self, at: isize) -> Option<&Arc<Row>> {
        if at < 0 { self.history.get((-at - 1) as usize) } else { self.frame.rows.get(at as usize) }
    }

    pub fn first(&self) -> isize {
        -(self.history.len() as isize)
    }

    fn last(&self) -> isize {
        self.frame.rows.len() as isize - 1
    }

    fn bottom(&self) -> isize {
        (self.last() + 1 - self.height).max(0)
    }

    pub fn top(&self) -> isize {
        self.top.max(self.first())
    }

    /// Whether to stay when the program has drawn `frame`. A mere highlight follows the screen while its text does.
    pub fn outlasts(&mut self, frame: &Frame) -> bool {
        let Some((from, to)) = self.selection().filter(|_| !self.has_keys && self.top >= 0) else {
            return true;
        };
        let same = frame.scrollback_end == self.frame.scrollback_end
            && (from.0.max(0)..=to.0).all(|at| frame.rows.get(at as usize) == self.row(at));
        self.frame = frame.clone();
        same
    }

    /// Both ends are included.
    pub fn selection(&self) -> Option<(Point, Point)> {
        let (from, to) = (self.anchor?.min(self.cursor), self.anchor?.max(self.cursor));
        Some(if self.whole_lines {
            ((self.line_of(from.0).0, 0), (self.line_of(to.0).1, usize::MAX))
        } else {
            (from, to)
        })
    }

    /// The first and last row of the line that a row is part of.
    fn line_of(&self, at: isize) -> (isize, isize) {
        let wraps = |at: &isize| self.row(*at).is_some_and(|row| row.wrapped);
        (
            (self.first()..at).rev().take_while(wraps).last().unwrap_or(at),
            (at..self.last()).take_while(wraps).last().map_or(at, |row| row + 1),
        )
    }

    fn selected_text(&self) -> Option<String> {
        let ((from, to), mut text) = (self.selection()?, String::new());
        for (at, row) in (from.0..=to.0).filter_map(|at| Some((at, self.row(at)?))) {
            text.extend(
                row.placed_cells()
                    .filter(|(col, cell)| (at, col + cell.width) > from && (at, *col) <= to)
                    .map(|(_, cell)| cell.text),
            );
            if !row.wrapped {
                text.truncate(text.trim_end_matches(' ').len());
                text.extend((at < to.0).then_some('\n'));
            }
        }
        Some(text)
    }

    /// Where `pattern` matches in the line around a row, soft wraps undone: the first and last cell of each match.
    pub fn matches(&self, pattern: &Regex, at: isize) -> Vec<(Point, Point)> {
        let (first, last) = self.line_of(at);
        let rows = || (first..=last).filter_map(|at| Some((at, self.row(at)?)));
        let text: String = rows().map(|(_, row)| row.text.as_str()).collect();
        let mut cells = rows()
            .flat_map(|(at, row)| {
                row.placed_cells()
                    .flat_map(move |(col, cell)| std::iter::repeat_n((at, col), cell.text.len()))
            })
            .enumerate()
            .peekable();
        let mut point = |byte: usize| {
            while cells.next_if(|(index, _)| *index < byte).is_some() {}
            cells.peek().map(|(_, point)| *point)
        };
        pattern
            .find_iter(&text)
            .filter_map(|found| Some((point(found.start())?, point(found.end().checked_sub(1)?)?)))
            .collect()
    }

    /// Goes to the next match. Returns false if there is none that way.
    fn find(&mut self, pattern: &Regex, backwards: bool) -> bool {
        let mut at = self.cursor.0;
        while (self.first()..=self.last()).contains(&at) {
            let mut starts = self.matches(pattern, at).into_iter().map(|(start, _)| start);
            if let Some(start) = if backwards {
                starts.rfind(|start| *start < self.cursor)
            } else {
                starts.find(|start| *start > self.cursor)
            } {
                self.go(start);
                return true;
            }
            at = if backwards { self.line_of(at).0 - 1 } else { self.line_of(at).1 + 1 };
        }
        false
    }

    fn go(&mut self, (row, col): Point) {
        self.cursor =
            (row.clamp(self.first(), self.last()), col.min(usize::from(self.frame.size.cols) - 1));
        self.top = self.top().clamp(self.cursor.0 + 1 - self.height, self.cursor.0);
    }

    fn scroll(&mut self, rows: isize) {
        self.top = (self.top + rows)
            .clamp(if self.loading { isize::MIN / 2 } else { self.first() }, self.bottom());
        if self.anchor.is_none() || self.has_keys {
            self.cursor.0 = self.cursor.0.clamp(self.top(), self.top() + self.height - 1);
        }
    }

    fn word(&self) -> Option<(Point, Point)> {
        self.matches(&Regex::new(r#"[^\s"'`()<>\[\]{}│┃]+"#).ok()?, self.cursor.0)
            .into_iter()
            .find(|(from, to)| (*from..=*to).contains(&self.cursor))
    }

    fn steer(&mut self, name: &str) {
        let ((row, col), height) = (self.cursor, self.height);
        let mut page = |rows| {
            self.scroll(rows);
            self.go((row + rows, col));
        };
        match name {
            "pageup" | "ctrl-b" => page(-height),
            "pagedown" | "ctrl-f" => page(height),
            "ctrl-u" => page(-height / 2),
            "ctrl-d" => page(height / 2),
            "up" | "k" => self.go((row - 1, col)),
            "down" | "j" => self.go((row + 1, col)),
            "left" | "h" => self.go((row, col.saturating_sub(1))),
            "right" | "l" => self.go((row, col + 1)),
            "home" | "0" | "^" => self.go((row, 0)),
            "end" | "$" => {
                self.go((row, self.row(row).map_or(0, |row| row.width().saturating_sub(1))))
            }
            "g" => self.go((self.first(), 0)),
            "G" => self.go((self.last(), 0)),
            "w" | "b" => _ = Regex::new(r"\S+").map(|words| self.find(&words, name == "b")),
            "v" | "space" | "V" => {
                (self.anchor, self.whole_lines) = (self.anchor.xor(Some(self.cursor)), name == "V")
            }
            "/" | "?" => self.search = Some(Field::default()),
            _ => {}
        }
    }
}

impl App {
    /// Holds the session's pane still, if it is not already.
    fn hold(&mut self, id: &str) -> Option<&mut Scroll> {
        let area = body(self.geometry.tiling.area_of(&Content::Session(id.into()))?);
        if !self.scrolls.contains_key(id) {
            let frame = self.frames.get(id)?.clone();
            self.load_history(id.into(), frame.scrollback_end);
            let scroll = Scroll {
                history: Vec::new(),
                loading: true,
                height: 1,
                top: crop(&frame, area).y as isize,
                has_keys: false,
                cursor: (frame.cursor.row as isize, frame.cursor.col.into()),
                anchor: None,
                whole_lines: false,
                search: None,
                pattern: None,
                frame,
            };
            self.scrolls.insert(id.into(), scroll);
        }
        let scroll = self.scrolls.get_mut(id)?;
        scroll.height = area.height.max(1) as isize;
        Some(scroll)
    }

    fn load_history(&self, id: String, end: u64) {
        let (mut client, jobs) = (self.link.connection.client.clone(), self.jobs.clone());
        tokio::spawn(async move {
            let mut pages = client
                .read_rows(api::ReadRequest {
                    session: id.clone(),
                    history: true,
                    before: Some(end),
                })
                .await
                .ok()?
                .into_inner();
            let mut had = 0;
            loop {
                let rows = pages.message().await.ok().flatten().unwrap_or_default().rows;
                let (id, count, (wanted, is_wanted)) =
                    (id.clone(), rows.len(), tokio::sync::oneshot::channel());
                _ = jobs.send(Box::new(move |app: &mut App| {
                    if let Some(scroll) = app.scrolls.get_mut(&id).filter(|scroll| {
                        scroll.frame.scrollback_end == end && scroll.history.len() == had
                    }) {
                        scroll
                            .history
                            .extend(rows.into_iter().rev().map(|row| Arc::new(row.into())));
                        scroll.loading = count > 0;
                        _ = wanted.send(());
                    }
                }));
                if is_wanted.await.is_err() || count == 0 {
                    return Some(());
                }
                had += count;
            }
        });
    }

    pub fn enter_scroll(&mut self, id: &str) {
        self.mode = super::app::Mode::Panes;
        if self.frames.get(id).is_some_and(|frame| frame.alternate) {
            self.say("this program keeps its own history: scroll it with the wheel or its keys");
        }
        if let Some(scroll) = self.hold(id) {
            scroll.has_keys = true;
            scroll.scroll(0);
        }
    }

    pub fn scroll_by(&mut self, id: &str, rows: isize) {
        let has_history = self.frames.get(id).is_some_and(|frame| frame.scrollback_end > 0);
        let Some(scroll) = (self.scrolls.contains_key(id) || (rows < 0 && has_history))
            .then(|| self.hold(id))
            .flatten()
        else {
            return;
        };
        scroll.scroll(rows);
        if !scroll.has_keys && scroll.top >= scroll.bottom() && rows > 0 && self.drag.is_none() {
            self.scrolls.remove(id);
        }
    }

    pub fn scroll_key(&mut self, id: &str, key: &Key) {
        let (name, Some(scroll)) = (key.canonical().to_string(), self.hold(id)) else { return };
        let found = match (scroll.search.take(), &*name) {
            (Some(_), "esc" | "ctrl-c") => return,
            (Some(field), "enter") => {
                let ignore_case = !field.text.contains(char::is_uppercase);
                scroll.pattern = RegexBuilder::new(&regex::escape(&field.text))
                    .case_insensitive(ignore_case)
                    .build()
                    .ok()
                    .filter(|_| !field.text.is_empty());
                scroll.pattern.clone().is_none_or(|pattern| {
                    scroll.find(&pattern, true) || scroll.find(&pattern, false)
                })
            }
            (Some(mut field), _) => {
                field.key(key);
                return scroll.search = Some(field);
            }
            (None, "n" | "N") => {
                scroll.pattern.clone().is_some_and(|pattern| scroll.find(&pattern, name == "n"))
            }
            (None, "esc") if scroll.anchor.is_some() => return scroll.anchor = None,
            (None, "y" | "enter" | "esc" | "q" | "ctrl-c" | "e") => {
                if name == "y" && scroll.anchor.is_none() {
                    scroll.steer("V");
                }
                match &*name {
                    "y" | "enter" => self.copy_selection(id),
                    "e" => self.perform(Action::EditHistory),
                    _ => {}
                }
                self.scrolls.remove(id);
                return;
            }
            (None, _) => return scroll.steer(&name),
        };
        if !found {
            self.say("no match");
        }
    }

    pub fn copy_selection(&mut self, id: &str) {
        if let Some(text) =
            self.scrolls.get(id).and_then(Scroll::selected_text).filter(|text| !text.is_empty())
        {
            self.say(format!("copied {} characters", text.chars().count()));
            self.outputs.push(Output::Clipboard(text.into()));
        }
    }

    /// A click drops the selection, and a double click copies the word.
    pub fn click_text(&mut self, id: &str, at: Position, double: bool) {
        let Some(scroll) =
            (double || self.scrolls.contains_key(id)).then(|| self.hold(id)).flatten()
        else {
            return;
        };
        scroll.go((scroll.top() + at.y as isize, at.x.into()));
        (scroll.anchor, scroll.whole_lines) = (None, false);
        if let Some((from, to)) = scroll.word().filter(|_| double) {
            (scroll.anchor, scroll.cursor) = (Some(from), to);
            self.copy_selection(id);
        } else if !scroll.has_keys && scroll.top >= scroll.bottom() {
            self.scrolls.remove(id);
        }
    }

    /// `to` is relative to the pane. Beyond its edge, the pane scrolls.
    pub fn drag_selection(&mut self, id: &str, from: Position, to: Point) {
        if let Some(scroll) = self.hold(id) {
            let top = scroll.top();
            scroll.anchor.get_or_insert((top + from.y as isize, from.x.into()));
            scroll.go((top + to.0, to.1));
        }
    }
}
