//! What the panes on a project's team files share: the notices above them, and the offers to commit
//! and to trust those files.

use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::api::{self, team::Standing};
use crate::base::text::counted;
use crate::ui::canvas::Canvas;
use crate::ui::dialogs::Confirm;
use crate::ui::effect::{Effect, Effects};
use crate::ui::keys::{Action, Context, Hint};
use crate::ui::layout::body;
use crate::ui::model::Model;
use crate::ui::request::TeamCall;
use crate::ui::widgets::{below, padded, wrap};

/// The notices take at most this fraction of a pane that has more to show.
const NOTICES_SHARE: usize = 3;
const MAX_NAMED_FILES: usize = 8;

/// `None` until the host has told, and for a project that has no team files.
pub fn present(model: &Model) -> Option<&api::Team> {
    model.team()?.as_ref().ok().filter(|team| team.standing() != Standing::Off)
}

/// `contexts` are the pane's.
fn notices(area: Rect, contexts: &[Context], model: &Model) -> Vec<Line<'static>> {
    let theme = model.theme();
    let key = model.keymap().key(contexts, Action::Trust).unwrap_or_default();
    let mut notices = Vec::new();
    match model.team() {
        None => {}
        Some(Err(failure)) => notices.push((failure.message.clone(), theme.failed)),
        Some(Ok(team)) if team.standing() == Standing::Off => {
            let text = format!(
                "This project has no team files. They hold rules, personas, knowledge and tickets \
                 for every agent, in git. {key} sets them up."
            );
            notices.push((text, theme.base));
        }
        Some(Ok(team)) => {
            if team.standing() == Standing::Untrusted {
                let text = format!("No agent gets these files until you trust them with {key}.");
                notices.push((text, theme.blocked));
            }
            if let [first, rest @ ..] = &team.problems[..] {
                let lead = if rest.is_empty() { "" } else { "`agents team status` has more: " };
                notices.push((format!("{lead}{first}"), theme.failed));
            }
        }
    }
    let inside = padded(body(area));
    let styled = |(text, style): (String, _)| {
        wrap(&text, inside.width.into()).into_iter().map(move |line| line.style(style))
    };
    let share = if present(model).is_some() { NOTICES_SHARE } else { 1 };
    notices.into_iter().flat_map(styled).take(usize::from(inside.height) / share).collect()
}

pub fn room_below_notices(area: Rect, contexts: &[Context], model: &Model) -> Rect {
    below(body(area), notices(area, contexts, model).len() as u16)
}

/// Clears the pane, and returns the room below them.
pub fn draw_notices(canvas: &mut Canvas, area: Rect, contexts: &[Context], model: &Model) -> Rect {
    let base = model.theme().base;
    canvas.fill(body(area), " ", base);
    canvas.paragraph(padded(body(area)), notices(area, contexts, model), base);
    room_below_notices(area, contexts, model)
}

/// The key for what the team files need next.
pub fn hint(contexts: &[Context], model: &Model) -> Option<Hint> {
    let team = model.team()?.as_ref().ok()?;
    let (action, word) = match team.standing() {
        Standing::Off => (Action::Trust, "set up"),
        Standing::Untrusted => (Action::Trust, "trust"),
        Standing::On if team.proposals == 0 && !team.uncommitted.is_empty() => {
            (Action::Commit, "commit")
        }
        Standing::On => return None,
    };
    Some(Hint { key: model.keymap().key(contexts, action)?, word, action })
}

/// With no team files, a pane's own keys have nothing to act on.
pub fn hints_at(action: Action, model: &Model) -> bool {
    action == Action::Close || present(model).is_some()
}

pub fn offer_to_commit(model: &Model) -> Option<Effects> {
    let mut paths = model.team()?.as_ref().ok()?.uncommitted.clone();
    if paths.is_empty() {
        return Some(vec![Effect::say("no team file to commit")]);
    }
    // These have been reviewed, or are records. The others reach agents as they are, so they are named.
    let folders = ["/knowledge/", "/reviews/", "/tickets/", "/runs/"];
    paths.sort_by_key(|path| folders.iter().any(|folder| path.contains(folder)));
    let mut question = format!("Commit {}?", counted(paths.len(), "team file"));
    question.extend(paths.iter().take(MAX_NAMED_FILES).map(|path| format!("\n{path}")));
    if paths.len() > MAX_NAMED_FILES {
        question += "\n…";
    }
    let project = model.latest_project();
    let request = api::CommitTeamRequest { team: Some(project.team_ref()), message: String::new() };
    let commit = Effect::slow_call(&project.host, TeamCall::CommitTeam(request), "committing");
    Some(vec![Effect::open(Confirm::new(question, vec![commit]))])
}

pub fn offer_to_trust(model: &Model) -> Option<Effects> {
    let team = model.team()?.as_ref().ok()?;
    let project = model.latest_project();
    let root = &team.root;
    let (question, call) = match team.standing() {
        Standing::Off => (
            format!("Set up team files in {root}? This writes three files under .agents/."),
            TeamCall::InitTeam(api::InitTeamRequest {
                team: Some(project.team_ref()),
                adopt: false,
            }),
        ),
        Standing::Untrusted => (
            format!("Give the rules, personas and knowledge of {root} to the agents there?"),
            TeamCall::TrustTeam(project.team_ref()),
        ),
        Standing::On if team.as_committed => (
            "Confirm every acceptance and ticket that is committed, even one that a sandbox wrote?"
                .into(),
            TeamCall::TrustTeam(project.team_ref()),
        ),
        Standing::On => return Some(vec![Effect::say("you trust these team files already")]),
    };
    Some(vec![Effect::open(Confirm::new(question, vec![Effect::call(&project.host, call)]))])
}
