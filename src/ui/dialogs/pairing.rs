//! Pairs a phone or a browser: its link as a QR code, and its code to type.

use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};

use super::{Confirm, Dialog, menu};
use crate::api::{self, error_detail::Kind};
use crate::base::qr;
use crate::base::text::printable;
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::HostId;
use crate::ui::keys::{Action, Context};
use crate::ui::message::Outcome;
use crate::ui::model::Model;
use crate::ui::request::Call;
use crate::ui::widgets::{boxes, padded, wrap};

/// White on black in any theme, since a QR code's ink is its light part.
const QR_STYLE: Style = Style::new().fg(Color::Indexed(231)).bg(Color::Indexed(16));
const MAX_CHARS: usize = 400;

/// What follows from asking for a pairing link.
pub fn next_step(host: &HostId, outcome: Outcome<Box<api::Invitation>>) -> Effect {
    match outcome {
        Ok(invitation) => Effect::open(Pairing { invitation: *invitation }),
        Err(failure) if matches!(failure.detail, Some(Kind::WebIsOff(_))) => {
            let question = "The web page is off. Turn it on, for this machine alone? `agents web \
                            start --help` shows the ways to reach it from a phone.";
            let start = Effect::slow_call(host, Call::Pair { starts_web: true }, "starting");
            Effect::open(Confirm::new(question.into(), vec![start]).titled("Pair a device"))
        }
        Err(failure) => Effect::complain(failure.message),
    }
}

struct Pairing {
    invitation: api::Invitation,
}

impl Pairing {
    /// Where the room is short, the advice gives way first, and then the QR code.
    fn lines(&self, model: &Model) -> Vec<Line<'static>> {
        let width = boxes::dialog_text_width(model);
        let room = boxes::max_dialog_rows(model);
        let styled = |text: &str, style: Style| {
            Vec::from_iter(
                wrap(&printable(text, MAX_CHARS), width).into_iter().map(|it| it.style(style)),
            )
        };
        let api::Invitation { link, code, .. } = &self.invitation;
        let mut lines = styled(link, model.theme().accent);
        lines.extend(styled(
            &format!("Open it once, within ten minutes, or type {code}."),
            Style::new(),
        ));

        let picture = qr::lines(link).unwrap_or_default();
        let fits = picture.iter().all(|line| line.chars().count() <= width);
        if fits && picture.len() + lines.len() <= room {
            let row = |line| Line::from(Span::styled(line, QR_STYLE));
            lines.splice(..0, picture.into_iter().map(row));
        } else {
            lines.extend(styled("A larger window shows its QR code.", model.theme().muted));
        }
        if let Some(notice) = self.invitation.local_notice() {
            lines.extend(styled(&format!("For now {notice}."), model.theme().muted));
        }
        lines
    }
}

impl Component for Pairing {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        menu::CONTEXTS
    }

    fn on_action(&mut self, action: Action, _: &Model) -> Option<Effects> {
        (action == Action::Accept).then(|| vec![Effect::CloseDialog])
    }
}

impl Dialog for Pairing {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        let lines = self.lines(model);
        let footer = model.keymap().footer(menu::CONTEXTS, &[(Action::Close, "close")]);
        let inside = boxes::dialog(canvas, model, "Pair a device", &footer, lines.len());
        canvas.paragraph(padded(inside), lines, model.theme().base);
    }
}
