//! Personas: a role that a session is given, as a Markdown file.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use include_dir::{Dir, include_dir};

use super::Snapshot;
use super::files::{self, Mistake, PERSONAS, Role};
use super::front_matter::{self, Writer};
use crate::base::clock;
use crate::base::files::read_beneath;
use crate::base::secrets::Scanner;
use crate::base::text::printable;
use crate::conversation::timestamp;

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/personas");
const MAX_ROLE_CHARS: usize = 200;
const MAX_QUOTED_NAME: usize = 80;

#[derive(Debug)]
pub struct Persona {
    pub name: String,
    pub path: String,
    /// One line on what it is for.
    pub role: String,
    /// What the agent is given.
    pub text: String,
    /// No new session gets it. Its file stays, for the records that name it.
    pub is_removed: bool,
}

impl Persona {
    pub(super) fn parse(name: &str, path: &str, file: &str) -> Result<Persona, Mistake> {
        files::check_name(name)?;
        let (front, body) = front_matter::split(file)?;
        let first_line = body.lines().next().unwrap_or_default().trim_start_matches('#').trim();
        let roles = [front.text("role"), front.text("description"), first_line.into()];
        let role = roles.into_iter().find(|role| !role.is_empty());
        let role = role.ok_or_else(|| Mistake::at(1, "expected a text that describes the role"))?;
        let removed = front.text("removed").to_lowercase();
        Ok(Persona {
            name: name.into(),
            path: path.into(),
            text: if body.is_empty() { role.clone() } else { body.into() },
            role: printable(&role, MAX_ROLE_CHARS),
            is_removed: !["", "false", "no"].contains(&removed.as_str()),
        })
    }
}

impl Snapshot {
    /// One that was removed is found too.
    pub fn persona(&self, name: &str) -> Result<&Persona> {
        let name = name.to_lowercase();
        if let Some(persona) = self.personas.get(&name) {
            return Ok(persona);
        }
        match self.problem_of(Role::Persona, &name) {
            Some(problem) => bail!("{problem}"),
            None => bail!(
                "no persona is named `{}`; `agents persona ls` lists them",
                printable(&name, MAX_QUOTED_NAME)
            ),
        }
    }
}

pub fn templates() -> impl Iterator<Item = (&'static str, &'static str)> {
    let named = |file: &'static include_dir::File| {
        Some((file.path().file_stem()?.to_str()?, file.contents_utf8()?))
    };
    TEMPLATES.files().filter_map(named)
}

pub struct NewPersona {
    pub name: String,
    /// If neither is given, the template of its own name, or else a line to go on from.
    pub template: Option<String>,
    pub text: Option<String>,
}

impl NewPersona {
    /// Returns the file's path.
    pub fn write(self, root: &Path, existing: &Snapshot, scanner: &mut Scanner) -> Result<String> {
        let name = self.name.to_lowercase();
        files::check_name(&name).map_err(|mistake| anyhow!(mistake.cause))?;
        let path = format!("{}/{name}.md", files::spelled(root, PERSONAS));
        ensure!(Role::of(&path).is_some(), "`{name}` cannot be the name of a persona");
        match existing.personas.get(&name) {
            Some(old) if old.is_removed => {
                bail!("`{name}` was removed; delete `removed:` in {} to have it back", old.path)
            }
            Some(old) => bail!("there is a persona `{name}` already, in {}", old.path),
            None if existing.problem_of(Role::Persona, &name).is_some() => {
                bail!("{path} is there already")
            }
            None => {}
        }
        let mut text = files::visible(&self.first_text(&name)?).trim().to_owned() + "\n";
        let limit = Role::Persona.max_bytes();
        ensure!(text.len() as u64 <= limit, "a persona has at most {} KiB", limit >> 10);
        Persona::parse(&name, &path, &text).map_err(|mistake| anyhow!(mistake.describe(&path)))?;
        scanner.clean(&mut text, &path);
        scanner.verdict()?;
        files::write(root, &path, &text)?;
        Ok(path)
    }

    fn first_text(self, name: &str) -> Result<String> {
        let template = |wanted: &str| {
            let found = templates().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            found.map(|(_, text)| text.to_owned())
        };
        match (self.text, self.template) {
            (Some(text), _) => Ok(text),
            (None, Some(wanted)) => template(&wanted).with_context(|| {
                let names: Vec<&str> = templates().map(|(name, _)| name).collect();
                format!("there is no such template; choose one of {}", names.join(", "))
            }),
            (None, None) => {
                Ok(template(name).unwrap_or_else(|| format!("You are this project's {name}.")))
            }
        }
    }
}

/// Marks it in its front matter, and keeps all else as it was typed.
pub fn remove(root: &Path, persona: &Persona) -> Result<()> {
    let (old, _) = read_beneath(root, &persona.path)?;
    let day = &timestamp(clock::now())[.."2026-01-31".len()];
    files::write(root, &persona.path, &marked_as_removed(&old, day))
}

fn marked_as_removed(file: &str, day: &str) -> String {
    let mut lines = file.trim_start().split_inclusive('\n').peekable();
    let Some(fence) = lines.next_if(|line| line.trim() == "---") else {
        return Writer::default().text("removed", day).finish(file);
    };
    let line_end = &fence[fence.trim_end().len()..];
    let mut marked = format!("{fence}removed: {day}{line_end}");
    while let Some(line) = lines.next_if(|line| line.trim() != "---") {
        if !line.split(':').next().is_some_and(|key| key.trim_end().eq_ignore_ascii_case("removed"))
        {
            marked += line;
        }
    }
    marked.extend(lines);
    marked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_template_has_a_role_and_a_text() {
        assert!(templates().count() >= 3);
        for (name, text) in templates() {
            let persona = Persona::parse(name, "", text).unwrap();
            assert!(persona.text.len() > persona.role.len() && !persona.is_removed, "{name}");
        }
    }

    #[test]
    fn a_removed_persona_keeps_its_text() {
        for file in ["# Kind\nBe kind.", "---\r\nRemoved: no\r\nrole: Kind\r\n---\r\nBe kind.\r\n"]
        {
            let parse = |file: &str| Persona::parse("a", "", &files::visible(file)).unwrap();
            let before = parse(file);
            let after = parse(&marked_as_removed(file, "2026-01-31"));
            assert!(
                marked_as_removed("---\nremoved_tools: a\n---\n", "").contains("removed_tools")
            );
            assert!(after.is_removed && !before.is_removed);
            assert_eq!((after.role.as_str(), after.text), ("Kind", before.text));
        }
    }
}
