//! `agents persona`.

use anyhow::{Result, ensure};

use super::{Project, print_lines};
use crate::api::{self, team::Standing};
use crate::cli::args::Persona;
use crate::cli::output;
use crate::cli::send::prompt_text;

impl Project {
    pub(super) async fn persona(mut self, command: Persona) -> Result<()> {
        let team = self.team.clone();
        let (name, outcome) = match command {
            Persona::Ls { all } => return self.list_personas(all).await,
            Persona::Show { name } => return self.show_persona(name).await,
            Persona::Rm { name } => {
                let wanted = api::PersonaRef { team, name: name.clone(), all: false };
                (name, self.client.remove_persona(wanted).await?)
            }
            Persona::New { name, text, template } => {
                let text = text.map(prompt_text).transpose()?;
                ensure!(text.as_ref().is_none_or(|text| !text.is_empty()), "the text is empty");
                let new = api::NewPersona {
                    team,
                    name: name.clone(),
                    template: template.unwrap_or_default(),
                    text: text.unwrap_or_default(),
                };
                (name, self.client.create_persona(new).await?)
            }
        };
        if self.json {
            output::warn_all(&outcome.get_ref().warnings);
            return self.show_persona(name).await;
        }
        self.tell(outcome.into_inner())
    }

    async fn list_personas(mut self, all: bool) -> Result<()> {
        let wanted = api::PersonaRef { team: self.team, name: String::new(), all };
        let list = self.client.list_personas(wanted).await?.into_inner();
        let is_on = list.standing() != Standing::Off;
        ensure!(is_on, "this project has no team files; `agents team init` sets them up");
        output::warn_all(&list.problems);
        if self.json {
            output::json(&list.personas.iter().map(api::Persona::to_json).collect())?;
        } else if list.personas.is_empty() {
            output::warn("no personas; `agents persona new reviewer` writes one from a template");
        } else {
            let rows = list.personas.into_iter().map(|persona| {
                let mark = if persona.removed { "(removed) " } else { "" };
                [persona.name, format!("{mark}{}", persona.role)]
            });
            output::table([["NAME", "ROLE"].map(String::from)].into_iter().chain(rows))?;
        }
        Ok(())
    }

    async fn show_persona(mut self, name: String) -> Result<()> {
        let wanted = api::PersonaRef { team: self.team, name, all: true };
        let mut list = self.client.list_personas(wanted).await?;
        let persona = list.get_mut().personas.pop().unwrap_or_default();
        if self.json {
            return Ok(output::json(&persona.to_json())?);
        }
        if persona.removed {
            output::warn(&format!("`{}` was removed, so no new session gets it", persona.name));
        }
        print_lines(&persona.text)
    }
}
