//! What the judge says of the session's claims, above its files.

use ratatui::style::Style;
use ratatui::text::Line;

use crate::api::{self, Claim, State};
use crate::ui::dialogs::TextDialog;
use crate::ui::effect::{Effect, Effects};
use crate::ui::model::Session;
use crate::ui::request::Call;
use crate::ui::theme::Theme;

#[derive(Default)]
pub struct Claims {
    /// What the session's conversation was at when the judge was last asked.
    asked_at: Option<(String, u64, u64)>,
    pub judgement: api::Judgement,
}

impl Claims {
    /// Asks the judge again once a turn has ended.
    pub fn follow(&mut self, session: &Session) -> Effects {
        let now = Some((session.conversation_id.clone(), session.turns, session.tokens));
        let waits = session.state() == State::Working && self.asked_at.is_some();
        if session.conversation_id.is_empty() || waits || self.asked_at == now {
            return Vec::new();
        }
        self.asked_at = now;
        vec![Effect::call(&session.key.host, Call::Judge(session.key.id.clone()))]
    }

    /// At most `room` lines: the tally with `key`, which lists all, and the latest that stand
    /// contradicted. None if there are no claims.
    pub fn lines(&self, room: usize, key: &str, theme: &Theme) -> Vec<Line<'static>> {
        if self.judgement.claims.is_empty() {
            return Vec::new();
        }
        let mut lines = Vec::new();
        for claim in self.judgement.claims.iter().rev().filter(|claim| claim.stands) {
            lines.push(Line::styled(format!(" contradicted: {}", claim.claim), theme.failed));
            lines.push(Line::styled(format!("   {}", claim.evidence), theme.muted));
        }
        lines.truncate(room.saturating_sub(1).max(1));
        lines.push(Line::styled(
            format!(" {} · {key} lists them", self.judgement.tally()),
            theme.muted,
        ));
        lines.truncate(room);
        lines
    }

    /// All of them, the latest first.
    pub fn dialog(&self, theme: &Theme) -> TextDialog {
        let parts = |claim: &Claim| {
            let style = match claim.verdict.as_str() {
                "contradicted" => theme.failed,
                "verified" => theme.done,
                _ => theme.blocked.not_bold(),
            };
            [
                (claim.label(), style),
                (claim.claim.clone(), Style::new()),
                (claim.evidence.clone(), theme.muted),
            ]
        };
        let mut all = vec![(self.judgement.tally(), Style::new().bold())];
        all.extend(self.judgement.claims.iter().rev().flat_map(parts));
        TextDialog::new("The judge", all)
    }
}
