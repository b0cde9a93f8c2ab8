//! The launcher's lines below the query, and the requests that they come to.

use super::names::NameKind;
use super::query::Launch;
use crate::api;
use crate::base::text::counted;
use crate::ui::widgets::Field;

const MAX_COMPARED: usize = 8;
/// A command with one of these needs a shell.
const SHELL_SYNTAX: &str = "|&;<>()$`*?[~=#";

#[derive(Clone, Copy, PartialEq)]
pub enum FormLine {
    Query,
    /// Only where there are several.
    Host,
    Name,
    Prompt,
    Sandbox,
    Worktree,
    Model,
    Persona,
    Flags,
    Base,
    Branch,
}

pub const USUAL_LINES: [FormLine; 4] =
    [FormLine::Name, FormLine::Prompt, FormLine::Sandbox, FormLine::Worktree];
/// These stay folded until they are used.
pub const MORE_LINES: [FormLine; 5] =
    [FormLine::Model, FormLine::Flags, FormLine::Base, FormLine::Branch, FormLine::Persona];

impl FormLine {
    /// The line that many further on, which wraps around.
    pub fn step(self, step: isize, has_hosts: bool) -> FormLine {
        let mut all = [&[FormLine::Query, FormLine::Host][..], &USUAL_LINES, &MORE_LINES].concat();
        all.retain(|line| has_hosts || *line != FormLine::Host);
        let index = all.iter().position(|line| *line == self).unwrap_or(0);
        all[(index as isize + step).rem_euclid(all.len() as isize) as usize]
    }

    /// What it offers while it is in use.
    pub fn takes(self) -> Option<NameKind> {
        match self {
            FormLine::Base | FormLine::Branch => Some(NameKind::Branch),
            FormLine::Persona => Some(NameKind::Persona),
            _ => None,
        }
    }
}

pub struct Form {
    fields: [(FormLine, Field); 7],
    /// The config's, until the user changes the sandbox.
    pub workplace: api::Workplace,
    has_chosen_sandbox: bool,
}

impl Form {
    pub fn new() -> Form {
        let field = |label, placeholder| Field::new(placeholder).labelled(label);
        let fields = [
            (FormLine::Name, field(" name    ", "optional")),
            (FormLine::Prompt, field(" prompt  ", "optional").multiline()),
            (FormLine::Model, field(" model   ", "its own; or a, b to compare")),
            (FormLine::Flags, field(" flags   ", "added to its command")),
            (FormLine::Base, field(" base    ", "where a new branch begins")),
            (FormLine::Branch, field(" branch  ", "an existing one to work on")),
            (FormLine::Persona, field(" persona ", "one of the project's")),
        ];
        Form { fields, workplace: api::Workplace::default(), has_chosen_sandbox: false }
    }

    /// `None` for a line that takes no text.
    pub fn field(&self, line: FormLine) -> Option<&Field> {
        self.fields.iter().find(|(other, _)| *other == line).map(|(_, field)| field)
    }

    pub fn field_mut(&mut self, line: FormLine) -> Option<&mut Field> {
        self.fields.iter_mut().find(|(other, _)| *other == line).map(|(_, field)| field)
    }

    pub fn set(&mut self, line: FormLine, text: &str) {
        if let Some(field) = self.field_mut(line) {
            field.set(text);
        }
    }

    /// Without blanks at its ends.
    pub fn text(&self, line: FormLine) -> &str {
        self.field(line).map_or("", |field| field.text.trim())
    }

    /// A sandbox that the user has chosen outlasts a change of host.
    pub fn take_default(&mut self, mut workplace: api::Workplace) {
        if self.has_chosen_sandbox {
            workplace.sandbox = std::mem::take(&mut self.workplace.sandbox);
        }
        self.workplace = workplace;
    }

    pub fn change_sandbox(&mut self) {
        self.has_chosen_sandbox = true;
        let next = match &*self.workplace.sandbox {
            "bwrap" => "podman",
            "podman" => "none",
            _ => "bwrap",
        };
        self.workplace.sandbox = next.into();
    }

    /// Never none. An empty one is the agent's own.
    fn models(&self) -> Vec<&str> {
        self.text(FormLine::Model).split(',').map(str::trim).collect()
    }

    /// How many sessions `launch` starts.
    pub fn count(&self, launch: &Launch) -> usize {
        launch.agents.len().max(self.models().len())
    }

    /// Whether it has asked for what only a worktree gives.
    pub fn needs_worktree(&self, launch: Option<&Launch>) -> bool {
        launch.is_some_and(|launch| self.count(launch) > 1)
            || !self.text(FormLine::Base).is_empty()
            || !self.text(FormLine::Branch).is_empty()
    }

    /// One for each session, or what is wrong with the form.
    pub fn requests(
        &self,
        launch: &Launch,
        worktree: bool,
    ) -> Result<Vec<api::CreateRequest>, String> {
        let models = self.models();
        let count = self.count(launch);
        self.check_count(launch, count)?;
        let sandbox = self.workplace.sandbox.clone();
        let shared = api::CreateRequest {
            dir: launch.folder.clone(),
            args: self.args(launch)?,
            prompt: self.field(FormLine::Prompt).map(|it| it.text.clone()).unwrap_or_default(),
            base: self.text(FormLine::Base).into(),
            branch: self.text(FormLine::Branch).into(),
            persona: self.text(FormLine::Persona).into(),
            workplace: Some(api::Workplace { sandbox, network: String::new(), worktree }),
            ..Default::default()
        };
        let mut requests: Vec<api::CreateRequest> = Vec::new();
        for index in 0..count {
            let agent = launch.agents.get(index).or(launch.agents.first());
            let agent = agent.cloned().unwrap_or_default();
            let namesakes = requests.iter().filter(|other| other.agent == agent).count();
            let name = match self.text(FormLine::Name) {
                name if name.is_empty() || count == 1 => name.into(),
                name if namesakes == 0 => format!("{name}-{agent}"),
                name => format!("{name}-{agent}-{}", namesakes + 1),
            };
            let model = models.get(index).unwrap_or(&models[0]).to_string();
            requests.push(api::CreateRequest { agent, model, name, ..shared.clone() });
        }
        Ok(requests)
    }

    fn check_count(&self, launch: &Launch, count: usize) -> Result<(), String> {
        let agents = launch.agents.len();
        let models = self.models().len();
        if agents > 1 && models > 1 && agents != models {
            let given = format!("{} for {}", counted(models, "model"), counted(agents, "agent"));
            return Err(format!("{given}; give one for each, where an empty one is its own"));
        }
        if count > MAX_COMPARED {
            return Err(format!("at most {MAX_COMPARED} sessions start at once"));
        }
        if count > 1 && !self.text(FormLine::Branch).is_empty() {
            return Err("a branch takes one session; to compare, make it the base".into());
        }
        Ok(())
    }

    fn args(&self, launch: &Launch) -> Result<Vec<String>, String> {
        let flags = self.text(FormLine::Flags);
        let split = |text: &str, what: &str| {
            shlex::split(text).ok_or(format!("a quote in the {what} is not closed"))
        };
        match launch.command.as_deref() {
            // A word that begins with `#` would be a comment, and be dropped in silence.
            None => {
                let marked = split(&flags.replace('#', "\0"), "flags")?;
                Ok(marked.iter().map(|word| word.replace('\0', "#")).collect())
            }
            Some("") => Err("type the command after the !".into()),
            Some(command) => {
                let line = format!("{command} {flags}");
                if line.contains(|c| SHELL_SYNTAX.contains(c)) {
                    return Ok(["sh", "-c", line.trim_end()].map(String::from).into());
                }
                split(&line, "command")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agents(names: &[&str]) -> Launch {
        let agents = names.iter().map(|name| name.to_string()).collect();
        Launch { agents, command: None, folder: "~".into() }
    }

    fn form(lines: &[(FormLine, &str)]) -> Form {
        let mut form = Form::new();
        for (line, text) in lines {
            form.set(*line, text);
        }
        form
    }

    #[test]
    fn agents_and_models_pair_up_and_each_session_has_its_own_name() {
        let sessions = |names: &[&str], models| {
            let form = form(&[(FormLine::Name, "fix"), (FormLine::Model, models)]);
            let describe = |it: api::CreateRequest| format!("{}:{}", it.name, it.model);
            let requests = form.requests(&agents(names), true)?;
            Ok::<_, String>(requests.into_iter().map(describe).collect::<Vec<_>>().join(" "))
        };
        assert_eq!(sessions(&["cl"], " big ").unwrap(), "fix:big");
        assert_eq!(sessions(&["cl"], "big, small").unwrap(), "fix-cl:big fix-cl-2:small");
        assert_eq!(sessions(&["cl", "cod"], "").unwrap(), "fix-cl: fix-cod:");
        assert_eq!(sessions(&["cl", "cod"], ", new").unwrap(), "fix-cl: fix-cod:new");
        assert!(sessions(&["cl", "cod"], "a,b,c").unwrap_err().contains("3 models for 2 agents"));
        assert!(sessions(&["cl"], ",,,,,,,,").unwrap_err().contains("at most 8"));
    }

    #[test]
    fn flags_are_words_and_only_a_command_may_get_a_shell() {
        let args = |command: Option<&str>, flags| {
            let launch = Launch { command: command.map(String::from), ..agents(&["cl"]) };
            form(&[(FormLine::Flags, flags)]).args(&launch)
        };
        assert_eq!(args(None, "-a 'b c' $HOME; #7").unwrap(), ["-a", "b c", "$HOME;", "#7"]);
        assert_eq!(args(Some("npm run 'a b'"), "-s").unwrap(), ["npm", "run", "a b", "-s"]);
        assert_eq!(args(Some("make && ./it"), "").unwrap(), ["sh", "-c", "make && ./it"]);
        assert!(args(None, "it's").unwrap_err().contains("not closed"));
        assert!(args(Some(""), "").is_err());
    }
}
