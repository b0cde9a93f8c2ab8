//! Listing, writing and removing personas.

use std::sync::Arc;

use super::team::TeamOutcome;
use super::{Call, Caller, TeamRef};
use crate::base::text::counted;
use crate::engine::Result;
use crate::engine::launch::AS_COMMITTED;
use crate::engine::teams::{Standing, Team};
use crate::repo::name_some;
use crate::team::files::Role;
use crate::team::persona::{self, NewPersona, Persona};

#[derive(Default)]
pub struct PersonaList {
    pub personas: Vec<Arc<Persona>>,
    pub standing: Standing,
    pub problems: Vec<String>,
}

impl Caller {
    /// With a name, just that one, even if it was removed. A project with no team files has none.
    pub async fn list_personas(
        &self,
        wanted: TeamRef,
        name: Option<String>,
        with_removed: bool,
    ) -> Result<PersonaList> {
        self.read_team(Call::ListPersonas, wanted, move |engine, place| {
            let standing = engine.teams.standing(&place.root);
            if standing == Standing::Off && name.is_none() {
                return Ok(PersonaList::default());
            }
            let files = engine.teams.open(&place.root, &place.env)?.on_disk()?;
            let wanted = name.map(|name| files.persona(&name)).transpose()?;
            let is_listed = |persona: &&Arc<Persona>| match wanted {
                Some(wanted) => wanted.name == persona.name,
                None => with_removed || !persona.is_removed,
            };
            let problems = files.problems.iter().filter(|problem| problem.role == Role::Persona);
            Ok(PersonaList {
                personas: files.personas.values().filter(is_listed).cloned().collect(),
                standing,
                problems: problems.map(|problem| problem.message.clone()).collect(),
            })
        })
        .await
    }

    /// The outcome's message is the file's path.
    pub async fn create_persona(&self, wanted: TeamRef, new: NewPersona) -> Result<TeamOutcome> {
        self.change_team(Call::CreatePersona, wanted, move |engine, place| {
            let team = engine.teams.open(&place.root, &place.env)?;
            let mut scanner = team.scanner()?;
            let _writing = team.lock();
            let path = new.write(&team.root, &*team.on_disk()?, &mut scanner)?;
            let message = team.root.join(path).to_string_lossy().into();
            Ok(TeamOutcome {
                message,
                warnings: [scanner.verdict()?, commit_advice(&team)].concat(),
            })
        })
        .await
    }

    pub async fn remove_persona(&self, wanted: TeamRef, name: String) -> Result<TeamOutcome> {
        self.change_team(Call::RemovePersona, wanted, move |engine, place| {
            let team = engine.teams.open(&place.root, &place.env)?;
            let _writing = team.lock();
            let files = team.on_disk()?;
            let found = files.persona(&name)?;
            if !found.is_removed {
                check_has_no_tickets(&team, &found.name)?;
                persona::remove(&team.root, found)?;
            }
            let message =
                format!("marked {} as removed; old records can still show it", found.path);
            Ok(TeamOutcome { message, warnings: commit_advice(&team) })
        })
        .await
    }
}

fn check_has_no_tickets(team: &Team, persona: &str) -> anyhow::Result<()> {
    let tickets = team.tickets()?;
    let own = tickets.all().filter(|it| it.persona == persona && !it.state.is_finished());
    let ids: Vec<&String> = own.map(|ticket| &ticket.id).collect();
    anyhow::ensure!(
        ids.is_empty(),
        "`{persona}` has {}: {}; finish or cancel them, or give them another persona with `agents \
         ticket edit`",
        counted(ids.len(), "unfinished ticket"),
        name_some(ids)
    );
    Ok(())
}

fn commit_advice(team: &Team) -> Vec<String> {
    Vec::from_iter(team.is_exposed().then(|| format!("{AS_COMMITTED}; run `agents team commit`")))
}
