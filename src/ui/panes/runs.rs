//! The runs pane: the recorded runs of the project that last had the focus, and their findings.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::followed_team::FollowedTeam;
use super::{Focus, Gesture, Pane, team_files, wheel_action};
use crate::api::{self, Run};
use crate::base::clock;
use crate::base::text::counted;
use crate::terminal::input::Mouse;
use crate::ui::canvas::{Canvas, Hotspot, Part};
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::{HostId, Reading, SessionKey};
use crate::ui::keys::{Action, Context, Hint};
use crate::ui::message::{Outcome, Reply};
use crate::ui::model::Model;
use crate::ui::request::TeamCall;
use crate::ui::theme::Theme;
use crate::ui::widgets::title::Title;
use crate::ui::widgets::{Details, age, below, first_shown, padded, vertical_step, wrap};

const CONTEXTS: &[Context] = &[Context::Runs];
/// `agents runs ls` lists the rest.
const MAX_LISTED: u32 = 500;
const NO_RUNS: &str = "No runs yet. `agents run --persona NAME` has a persona review a change.";

#[derive(Default)]
pub struct RunsPane {
    team: FollowedTeam,
    runs: Vec<Run>,
    /// What stands in the place of runs, once the server has answered.
    message: String,
    selected: usize,
    details: Details,
}

impl RunsPane {
    fn query(&self) -> api::RunQuery {
        api::RunQuery { team: self.team.team_ref(), id: String::new(), limit: MAX_LISTED }
    }

    /// The selection follows its run.
    fn take_list(&mut self, list: &Outcome<api::RunList>) {
        let followed = self.runs.get(self.selected).map(|run| run.id.clone());
        self.message = list.as_ref().map_or_else(|it| it.message.clone(), |_| NO_RUNS.into());
        self.runs = list.clone().unwrap_or_default().runs;
        self.selected =
            self.runs.iter().position(|run| Some(&run.id) == followed.as_ref()).unwrap_or(0);
    }

    fn steer(&mut self, action: Action) -> Option<()> {
        if self.details.is_open {
            return self.details.scroll(action);
        }
        let step = vertical_step(action, 1, self.details.list_rows.max(1) as isize)?;
        self.selected =
            self.selected.saturating_add_signed(step).min(self.runs.len().saturating_sub(1));
        Some(())
    }

    fn draw_list(&self, canvas: &mut Canvas, area: Rect, is_focused: bool, model: &Model) {
        let theme = model.theme();
        let first = first_shown(self.selected, self.runs.len(), area.height);
        for (line, (index, run)) in area.rows().zip(self.runs.iter().enumerate().skip(first)) {
            let mark = if index == self.selected { '›' } else { ' ' };
            let style = if run.has_passed() { theme.done } else { theme.failed };
            let left = vec![
                Span::raw(mark.to_string()),
                Span::styled(format!("{:8}", run.status), style),
                Span::styled(format!("{:9}", run.severity), severity_style(&run.severity, theme)),
                Span::raw(format!("{} ", counted(run.findings.len(), "finding"))),
                Span::styled(format!("{} {}", run.persona, run.ticket), theme.muted),
            ];
            let age = age::in_minutes(canvas, model.now, run.ended);
            let style = theme.row(is_focused && index == self.selected);
            canvas.spread(line, left, Span::styled(format!(" {age} "), theme.muted), style, " ");
            canvas.hotspot(line, Hotspot::Part(Part::Item(index)));
        }
    }
}

fn severity_style(severity: &str, theme: &Theme) -> Style {
    match severity {
        "critical" | "high" => theme.failed,
        "medium" => theme.blocked.not_bold(),
        _ => theme.muted,
    }
}

fn lines_of(run: &Run, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    let mut add = |text: &str, style: Style| {
        let wrapped = if text.is_empty() { Vec::new() } else { wrap(text, width) };
        lines.extend(wrapped.into_iter().map(|line| line.style(style)));
    };
    add(&run.error, theme.failed);
    for finding in &run.findings {
        let cwe = finding.cwe.map(|number| format!("CWE-{number}")).unwrap_or_default();
        let heading = format!("{} {}{cwe}", finding.severity, finding.place());
        add(&heading, severity_style(&finding.severity, theme));
        add(&finding.message, Style::new());
        add(&finding.evidence, theme.muted);
    }
    add(&run.summary, Style::new());
    let fails_on = format!("fails on {}", run.fail_on);
    let facts = [&run.id, &run.agent, &run.model, &fails_on, &run.by, &clock::minute(run.ended)];
    let facts = Vec::from_iter(facts.into_iter().filter(|it| !it.is_empty()).map(String::as_str));
    add(&facts.join(" · "), theme.muted);
    lines
}

impl Component for RunsPane {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        CONTEXTS
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        match action {
            Action::Accept => self.details.is_open = !self.details.is_open && !self.runs.is_empty(),
            Action::Close if self.details.is_open => self.details.is_open = false,
            Action::Close => return Some(vec![Effect::Perform(Action::Runs)]),
            Action::Conversation => {
                let Some(run) = self.runs.get(self.selected) else {
                    return Some(vec![Effect::say("there is no run")]);
                };
                let id = run.conversation.clone();
                if id.is_empty() {
                    return Some(vec![Effect::say("its conversation was not captured")]);
                }
                let reading = Reading::Past(SessionKey::new(self.team.host()?, id));
                return Some(vec![Effect::Read(reading, String::new())]);
            }
            Action::Commit => return team_files::offer_to_commit(model),
            Action::Trust => return team_files::offer_to_trust(model),
            _ => self.steer(action)?,
        }
        Some(Vec::new())
    }

    fn on_reply(&mut self, host: &HostId, reply: &Reply, _: &Model) -> Option<Effects> {
        let Reply::Runs(query, list) = reply else { return None };
        let is_ours = self.team.host()? == host && *query == self.query();
        is_ours.then(|| self.take_list(list)).map(|()| Vec::new())
    }
}

impl Pane for RunsPane {
    fn draw(&self, canvas: &mut Canvas, area: Rect, focus: Focus, model: &Model) {
        let theme = model.theme();
        let room = team_files::draw_notices(canvas, area, CONTEXTS, model);
        if self.runs.is_empty() {
            let message = wrap(&self.message, Details::width_in(room));
            canvas.paragraph(padded(below(room, 1)), message, theme.base);
        } else {
            let list = self.details.draw(canvas, room, theme);
            self.draw_list(canvas, list, focus.is_here(), model);
        }
        let project = self.team.project_name();
        let in_list = || {
            (!self.runs.is_empty()).then(|| format!("{}/{}", self.selected + 1, self.runs.len()))
        };
        let position = self.details.position().or_else(in_list);
        let notes =
            Vec::from_iter(position.map(|text| Span::styled(format!(" {text} "), theme.muted)));
        let title = Title { name: "runs".into(), details: vec![project.into()], notes };
        title.draw(canvas, theme, area, focus.is_here());
    }

    /// Keeps the pane on the right project, and reads again when a team file has changed.
    fn refresh(&mut self, area: Rect, model: &Model) -> Effects {
        if let Some(team) = self.team.moved(model) {
            *self = RunsPane { team, ..RunsPane::default() };
        }
        let room = team_files::room_below_notices(area, CONTEXTS, model);
        let run = self.runs.get(self.selected);
        let lines = run.map(|run| lines_of(run, Details::width_in(room), model.theme()));
        self.details.fit(room, self.runs.len(), lines.unwrap_or_default());
        match self.team.take_due(model) {
            Some(_) => self.team.call(TeamCall::ListRuns(self.query())),
            None => Vec::new(),
        }
    }

    fn on_mouse(&mut self, gesture: Gesture, _: Mouse, _: Rect, _: &Model) -> Effects {
        match gesture {
            Gesture::Wheel(notch) => _ = self.steer(wheel_action(notch)),
            Gesture::Press { part: Some(Part::Item(index)), is_double, .. } => {
                self.selected = index;
                self.details.is_open = is_double;
            }
            _ => {}
        }
        Vec::new()
    }

    fn hints_at(&self, action: Action, model: &Model) -> bool {
        team_files::hints_at(action, model)
    }

    fn extra_hint(&self, model: &Model) -> Option<Hint> {
        team_files::hint(CONTEXTS, model)
    }
}
