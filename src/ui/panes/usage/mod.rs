//! The usage pane: the tokens and cost of all hosts, as a bar chart.

mod chart;

use std::collections::BTreeMap;

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::{Focus, Pane};
use crate::api::usage_request::By;
use crate::api::{self, State};
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::HostId;
use crate::ui::keys::{Action, Context};
use crate::ui::message::{Outcome, Reply};
use crate::ui::model::Model;
use crate::ui::request::Call;
use crate::ui::widgets::title::Title;
use crate::ui::widgets::{below, padded, vertical_step, wrap};
use chart::Chart;

const DAYS: i64 = 30;
const GROUPINGS: [By; 6] = [By::Day, By::Project, By::Agent, By::Model, By::Session, By::Ticket];
const NOTHING: &str = "No request of these days has been captured.";

#[derive(Default)]
pub struct UsagePane {
    /// Its place in [`GROUPINGS`].
    grouping: usize,
    /// The user's choice. Without one, the bars show the cost if every request has a price.
    shows_tokens: Option<bool>,
    hosts: BTreeMap<HostId, Asked>,
    chart: Chart,
    first_row: usize,
    page: usize,
}

/// What has been asked of one host.
#[derive(Default)]
struct Asked {
    /// Its sessions' turns and tokens when it was asked. An answer is out of date once they differ.
    work: Option<u64>,
    is_under_way: bool,
    answer: Option<Outcome<api::UsageReport>>,
}

impl UsagePane {
    fn by(&self) -> By {
        GROUPINGS[self.grouping]
    }

    fn shows_tokens(&self) -> bool {
        self.shows_tokens.unwrap_or(self.chart.total.cost().is_none())
    }

    fn add_up(&mut self) {
        let answers = (self.hosts.iter())
            .filter_map(|(host, asked)| Some((host, asked.answer.as_ref()?.as_ref().ok()?)));
        self.chart = Chart::new(self.by(), answers);
    }

    /// What the chart leaves out.
    fn notes(&self, model: &Model) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.chart.total.unpriced.is_empty() {
            let models = self.chart.total.unpriced.join(", ");
            notes
                .push(format!("No price for {models}; prices.toml in the config folder adds one."));
        }
        for (host, _) in model.hosts.iter() {
            let answer = self.hosts.get(host).and_then(|asked| asked.answer.as_ref());
            match (answer, model.hosts.refusal(host)) {
                (Some(Ok(report)), _) => {
                    notes.extend(report.warnings.iter().map(|it| host.say(it)))
                }
                (_, Some(why)) => notes.push(format!("Not counted: {why}")),
                (Some(Err(failure)), _) => notes.push(host.say(&failure.message)),
                (None, None) => {}
            }
        }
        notes
    }
}

/// A turn's tokens grow with each request, so they count only once it has ended.
fn work_on(host: &HostId, model: &Model) -> u64 {
    let sessions = model.sessions.iter().filter(|session| session.key.host == *host);
    sessions.fold(0, |sum: u64, session| {
        let tokens = if session.state() == State::Working { 0 } else { session.tokens };
        sum.wrapping_add(session.turns).wrapping_add(tokens)
    })
}

impl Component for UsagePane {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        &[Context::Usage]
    }

    fn on_action(&mut self, action: Action, _: &Model) -> Option<Effects> {
        match action {
            Action::Close => return Some(vec![Effect::Perform(Action::Usage)]),
            Action::ChangeMeasure => self.shows_tokens = Some(!self.shows_tokens()),
            Action::ChangeGrouping => {
                let grouping = (self.grouping + 1) % GROUPINGS.len();
                *self = UsagePane { grouping, shows_tokens: self.shows_tokens, ..<_>::default() };
            }
            _ => {
                let step = vertical_step(action, 1, self.page.max(1) as isize)?;
                self.first_row = self.first_row.saturating_add_signed(step);
            }
        }
        Some(Vec::new())
    }

    fn on_reply(&mut self, host: &HostId, reply: &Reply, _: &Model) -> Option<Effects> {
        match reply {
            Reply::Linked => self.hosts.get_mut(host)?.work = None,
            Reply::Usage(by, answer) if *by == self.by() => {
                let asked = self.hosts.get_mut(host)?;
                asked.is_under_way = false;
                asked.answer = Some(answer.clone());
                self.add_up();
            }
            _ => return None,
        }
        Some(Vec::new())
    }
}

impl Pane for UsagePane {
    fn draw(&self, canvas: &mut Canvas, area: Rect, focus: Focus, model: &Model) {
        let theme = model.theme();
        let inside = padded(below(area, 1));
        let mut lines = Vec::new();
        if self.chart.is_empty() {
            let has_answer = self.hosts.values().any(|asked| matches!(asked.answer, Some(Ok(_))));
            lines.extend(wrap(if has_answer { NOTHING } else { "" }, inside.width.into()));
        } else {
            lines.extend(wrap(&self.chart.summary(), inside.width.into()));
        }
        for note in self.notes(model) {
            let wrapped = wrap(&note, inside.width.into()).into_iter();
            lines.extend(wrapped.map(|line| line.style(theme.muted)));
        }
        // The chart keeps most of a small pane.
        lines.truncate(usize::from(inside.height / 3).max(2));
        let rows = self.chart.lines(self.shows_tokens(), inside.width.into(), theme);
        lines.extend(rows.into_iter().skip(self.first_row));
        canvas.paragraph(inside, lines, theme.base);

        let by = self.by().as_str_name().to_lowercase();
        let measure = if self.shows_tokens() { " bars: tokens " } else { " bars: cost " };
        let title = Title {
            name: "usage".into(),
            details: vec![format!("by {by}"), format!("last {DAYS} days")],
            notes: vec![Span::styled(measure, theme.muted)],
        };
        title.draw(canvas, theme, area, focus.is_here());
    }

    /// Each answer reads all requests, so a host is asked only after its agents have worked.
    fn refresh(&mut self, area: Rect, model: &Model) -> Effects {
        if self.hosts.extract_if(.., |host, _| model.hosts.get(host).is_none()).count() > 0 {
            self.add_up();
        }
        self.page = usize::from(area.height.saturating_sub(1)) * 2 / 3;
        self.first_row = self.first_row.min(self.chart.len().saturating_sub(self.page));
        let by = self.by();
        let mut effects = Vec::new();
        for (host, _) in model.hosts.iter().filter(|(host, _)| model.hosts.is_linked(host)) {
            let asked = self.hosts.entry(host.clone()).or_default();
            let work = Some(work_on(host, model));
            if !asked.is_under_way && asked.work != work {
                asked.work = work;
                asked.is_under_way = true;
                effects.push(Effect::call(host, Call::Usage { by, days: DAYS }));
            }
        }
        effects
    }
}
