//! A session's terminal: its live screen, or its scrollback while that is held still.

use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use super::scrollback::{Scrollback, Verdict};
use super::{Focus, Gesture, Pane, position};
use crate::terminal::input::{Input, Key, Mouse, MouseAction, mods};
use crate::terminal::{Frame, MouseMode};
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::dialogs::switcher;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::{HostId, SessionKey};
use crate::ui::keys::{Action, Context};
use crate::ui::layout::{Content, body};
use crate::ui::message::Reply;
use crate::ui::model::Model;
use crate::ui::operations;
use crate::ui::request::{Request, Watch};
use crate::ui::widgets::title::Title;
use crate::ui::widgets::{Field, padded, screen, wrap};

const WHEEL_ROWS: isize = 3;
/// Keys this soon after a program has ended were meant for the program.
const ENDED_GUARD_MILLIS: i64 = 500;

pub struct SessionPane {
    key: SessionKey,
    scrollback: Option<Scrollback>,
    drag: Option<Drag>,
}

/// What the button that is down began.
#[derive(Clone, Copy)]
enum Drag {
    Program,
    /// It selects from this place in the pane, once it moves.
    Selection(Position),
}

impl SessionPane {
    pub fn new(key: SessionKey) -> SessionPane {
        SessionPane { key, scrollback: None, drag: None }
    }

    fn frame<'a>(&self, model: &'a Model) -> Option<&'a Frame> {
        model.sessions.frames.get(&self.key)
    }

    pub fn shows_scrollback(&self) -> bool {
        self.scrollback.is_some()
    }

    /// The scrollback, if keys steer it.
    fn steered(&self) -> Option<&Scrollback> {
        self.scrollback.as_ref().filter(|scrollback| scrollback.has_keys)
    }

    pub fn scrollback_has_keys(&self) -> bool {
        self.steered().is_some()
    }

    /// Whether keys go straight to the program.
    pub fn passes_keys(&self, model: &Model) -> bool {
        let session = model.sessions.get(&self.key);
        let is_live = session.is_some_and(|session| !session.has_ended() && !session.headless);
        is_live && !self.scrollback_has_keys()
    }

    /// Whether its program ended so recently that a key cannot be meant for the cockpit.
    pub fn has_just_ended(&self, model: &Model) -> bool {
        let Some(session) = model.sessions.get(&self.key) else { return false };
        let is_recent = (0..ENDED_GUARD_MILLIS).contains(&(model.now.millis - session.state_since));
        session.has_ended() && is_recent && !session.headless && !self.scrollback_has_keys()
    }

    /// Returns to the live screen. Returns whether the pane showed anything else.
    pub fn leave_scrollback(&mut self) -> bool {
        self.scrollback.take().is_some()
    }

    pub fn enter_scrollback(&mut self, model: &Model) -> Effects {
        if let Some(scrollback) = self.hold(model) {
            scrollback.take_keys();
        }
        if self.frame(model).is_some_and(|frame| frame.alternate) {
            let advice = "this program keeps its own scrollback: use the wheel or its keys";
            return vec![Effect::say(advice)];
        }
        Vec::new()
    }

    /// The program has drawn `frame`.
    pub fn on_frame(&mut self, frame: &Frame) {
        if self.drag.is_none() {
            self.scrollback.take_if(|scrollback| !scrollback.outlasts(frame));
        }
    }

    /// Forgets a press whose release never came.
    pub fn end_drag(&mut self) {
        self.drag = None;
    }

    /// Holds the pane still, if it is not already.
    fn hold(&mut self, model: &Model) -> Option<&mut Scrollback> {
        if self.scrollback.is_none() {
            let area = model.workspace.area_of(&Content::Session(self.key.clone()))?;
            self.scrollback = Some(Scrollback::new(self.frame(model)?, body(area)));
        }
        self.scrollback.as_mut()
    }

    /// With Shift or Alt the mouse is ours even where the program wants it.
    fn program_takes(&self, mouse: Mouse, model: &Model) -> bool {
        let wants = self.frame(model).is_some_and(|frame| {
            frame.mouse != MouseMode::Off || (frame.alternate && mouse.wheel().is_some())
        });
        let runs = model.sessions.get(&self.key).is_some_and(|it| !it.has_ended() && !it.asleep);
        wants && runs && self.scrollback.is_none() && mouse.mods & (mods::SHIFT | mods::ALT) == 0
    }

    fn forward(&self, mouse: Mouse, inside: Rect, model: &Model) -> Effects {
        let Some(frame) = self.frame(model) else { return Vec::new() };
        let offset = screen::crop(frame, inside);
        let col = (mouse.col.saturating_sub(inside.x) + offset.x).min(frame.size.cols - 1);
        let row = (mouse.row.saturating_sub(inside.y) + offset.y).min(frame.size.rows - 1);
        let input = Input::Mouse(Mouse { col, row, ..mouse });
        vec![Effect::Request(Request::Input(self.key.clone(), input))]
    }

    fn scroll(&mut self, rows: isize, model: &Model) {
        if rows < 0 && self.frame(model).is_some_and(|frame| frame.scrollback_end > 0) {
            self.hold(model);
        }
        let Some(scrollback) = &mut self.scrollback else { return };
        scrollback.scroll(rows);
        if rows > 0 && scrollback.rests_at_bottom() && self.drag.is_none() {
            self.scrollback = None;
        }
    }

    fn press_title(&self, mouse: Mouse, is_double: bool, model: &Model) -> Effects {
        if mouse.button == Mouse::RIGHT {
            vec![Effect::open(switcher::session_menu(model, &self.key))]
        } else if is_double {
            vec![Effect::Perform(Action::Zoom)]
        } else {
            Vec::new()
        }
    }

    /// A click drops the selection, and a double click copies the word.
    fn press_text(&mut self, at: Position, is_double: bool, model: &Model) -> Effects {
        if is_double {
            self.hold(model);
        } else {
            self.drag = Some(Drag::Selection(at));
        }
        let Some(scrollback) = &mut self.scrollback else { return Vec::new() };
        scrollback.click(at);
        if is_double && scrollback.select_word() {
            return scrollback.copy_selection();
        }
        if scrollback.rests_at_bottom() {
            self.scrollback = None;
        }
        Vec::new()
    }

    fn go_on_dragging(&mut self, mouse: Mouse, inside: Rect, model: &Model) -> Effects {
        let is_released = mouse.action == MouseAction::Release;
        let drag = if is_released { self.drag.take() } else { self.drag };
        match drag {
            Some(Drag::Program) => self.forward(mouse, inside, model),
            Some(Drag::Selection(_)) if is_released => {
                self.scrollback.as_ref().map(Scrollback::copy_selection).unwrap_or_default()
            }
            Some(Drag::Selection(from)) => {
                let row = mouse.row as isize - inside.y as isize;
                let col = mouse.col.saturating_sub(inside.x).into();
                if let Some(scrollback) = self.hold(model) {
                    scrollback.drag(from, row, col);
                }
                Vec::new()
            }
            None => Vec::new(),
        }
    }

    /// In the place of a screen that its host has not sent.
    fn draw_absence(&self, canvas: &mut Canvas, area: Rect, model: &Model) {
        if let Some(why) = model.hosts.refusal(&self.key.host) {
            let area = padded(area);
            let style = model.theme().base.patch(model.theme().muted);
            canvas.paragraph(area, wrap(&why, area.width.into()), style);
        }
    }

    fn notes(&self, inside: Rect, focus: Focus, model: &Model) -> Vec<Span<'static>> {
        let theme = model.theme();
        let mut notes = Vec::new();
        if model.workspace.layout.tab().zoomed {
            notes.push(Span::styled(" zoomed ", theme.accent));
        }
        if let Some(Frame { size, .. }) = self.frame(model)
            && (size.cols > inside.width || size.rows > inside.height)
        {
            notes.push(Span::styled(format!(" crop of {}x{} ", size.cols, size.rows), theme.muted));
        }
        if let Some(label) = self.scrollback.as_ref().and_then(Scrollback::label) {
            notes.push(Span::styled(label, theme.accent.reversed()));
        }
        if focus.is_here() && model.workspace.guard.is_some() {
            notes.push(Span::styled(" keys wait… ", theme.blocked.reversed()));
        }
        notes
    }
}

impl Component for SessionPane {
    fn contexts(&self, model: &Model) -> &'static [Context] {
        if let Some(scrollback) = self.steered() {
            return scrollback.contexts();
        }
        match model.sessions.get(&self.key) {
            Some(session) if session.headless => &[Context::Headless],
            Some(session) if session.has_ended() => &[Context::Ended],
            _ => &[],
        }
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        if action == Action::Ask {
            return Some(operations::act_on(model, Action::Prompt, vec![self.key.clone()]));
        }
        let scrollback = self.scrollback.as_mut().filter(|scrollback| scrollback.has_keys)?;
        match scrollback.on_action(action)? {
            Verdict::Stay(effects) => Some(effects),
            Verdict::Leave(effects) => {
                self.scrollback = None;
                Some(effects)
            }
        }
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        if let Some(scrollback) = &mut self.scrollback {
            scrollback.on_text(key);
        }
        Vec::new()
    }

    fn on_reply(&mut self, _: &HostId, reply: &Reply, _: &Model) -> Option<Effects> {
        match reply {
            Reply::Scrollback(page) if page.session == self.key => {
                self.scrollback.as_mut()?.add_page(page);
                Some(Vec::new())
            }
            _ => None,
        }
    }
}

impl Pane for SessionPane {
    fn draw(&self, canvas: &mut Canvas, area: Rect, focus: Focus, model: &Model) {
        let inside = body(area);
        let Some(session) = model.sessions.get(&self.key) else {
            return self.draw_absence(canvas, area, model);
        };
        if inside != area {
            let notes = self.notes(inside, focus, model);
            let title = Title::of_session(canvas, model, session, area.width, notes);
            title.draw(canvas, model.theme(), area, focus.is_here());
        }
        let Some(frame) = self.frame(model) else {
            return self.draw_absence(canvas, inside, model);
        };
        let has_keys = focus == Focus::Keys;
        match &self.scrollback {
            Some(scrollback) => scrollback.draw(canvas, frame, inside, has_keys),
            None => screen::draw(canvas, frame, inside, has_keys && self.passes_keys(model)),
        }
    }

    fn refresh(&mut self, area: Rect, _: &Model) -> Effects {
        if let Some(scrollback) = &mut self.scrollback {
            scrollback.fit(body(area));
        }
        Vec::new()
    }

    fn watch(&self) -> Option<(HostId, Watch)> {
        let end = self.scrollback.as_ref()?.end_to_load()?;
        Some((self.key.host.clone(), Watch::Scrollback { session: self.key.id.clone(), end }))
    }

    fn on_mouse(&mut self, gesture: Gesture, mouse: Mouse, area: Rect, model: &Model) -> Effects {
        let inside = body(area);
        let is_programs = self.program_takes(mouse, model);
        match gesture {
            Gesture::Other => self.forward(mouse, inside, model),
            Gesture::Drag => self.go_on_dragging(mouse, inside, model),
            Gesture::Wheel(_) if is_programs => self.forward(mouse, inside, model),
            Gesture::Wheel(notch) => {
                self.scroll(notch * WHEEL_ROWS, model);
                Vec::new()
            }
            Gesture::Press { is_double, .. } if !inside.contains(position(mouse)) => {
                self.press_title(mouse, is_double, model)
            }
            // The click that moves the focus is not passed on: it could land on a dialog's Yes.
            Gesture::Press { had_focus: true, .. } if is_programs => {
                if model.workspace.guard.is_some() {
                    return Vec::new();
                }
                self.drag = Some(Drag::Program);
                self.forward(mouse, inside, model)
            }
            Gesture::Press { is_double, .. } if mouse.button == Mouse::LEFT => {
                let at = Position::new(mouse.col - inside.x, mouse.row - inside.y);
                self.press_text(at, is_double, model)
            }
            Gesture::Press { .. } => Vec::new(),
        }
    }

    fn bar_field(&self) -> Option<&Field> {
        self.scrollback.as_ref()?.search.as_ref()
    }
}
