//! Reads those of an agent's own settings that one of our flags would replace or must name.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::Agent;
use crate::base::{files, settings_file};
use crate::conversation::ToolHome;

/// The `[own_settings]` table of an agent's file.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// From its own folder, the weakest first. `{profile}` is the value of one of `profile_flags`.
    files: Vec<String>,
    profile_flags: Vec<String>,
    /// It is looked for in each folder from the top of the checkout down to the session's.
    project_file: String,
    /// The key of the user's own text for the model.
    text: String,
    /// The key of the table of MCP servers.
    servers: String,
}

/// Where one launch finds its settings.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    /// The user's own, outside of any sandbox.
    pub home: &'a ToolHome,
    pub checkout: &'a Path,
    pub dir: &'a Path,
    /// The agent reads the project's settings only then.
    pub is_trusted: bool,
}

impl Agent {
    /// The weakest first.
    fn own_layers(&self, around: Surroundings, args: &[String]) -> Vec<Value> {
        let spec = &self.own_settings;
        let folder = self.own_folder(around.home).unwrap_or_default();
        let profile = spec.profile_flags.iter().find_map(|flag| value_of(flag, args));
        let mut layers = Vec::new();
        for name in &spec.files {
            let path = folder.join(name.replace("{profile}", profile.unwrap_or_default()));
            layers.extend(read_users(&path));
        }
        let way_down = around.dir.strip_prefix(around.checkout).unwrap_or("".as_ref());
        for dir in
            Vec::from_iter(way_down.ancestors().filter(|_| around.is_trusted)).into_iter().rev()
        {
            let path = dir.join(&spec.project_file);
            let text = files::read_beneath(around.checkout, &path).ok();
            layers.extend(text.and_then(|(text, _)| settings_file::parse(&path, &text)));
        }
        layers
    }

    /// As its arguments give it with `KEY=VALUE`, or else its files.
    pub(super) fn own_text(&self, around: Surroundings, args: &[String]) -> Option<String> {
        let key = Some(&self.own_settings.text).filter(|key| !key.is_empty())?;
        let assigned = |arg: &String| {
            let value = arg.trim_start_matches("--config=").strip_prefix(key)?.strip_prefix('=')?;
            let parsed = value.trim().parse::<toml::Value>().ok();
            Some(parsed.as_ref().and_then(toml::Value::as_str).unwrap_or(value).to_owned())
        };
        args.iter().rev().find_map(assigned).or_else(|| {
            let layers = self.own_layers(around, args);
            layers.iter().rev().find_map(|layer| layer[key].as_str()).map(String::from)
        })
    }

    pub(super) fn own_servers(&self, around: Surroundings, args: &[String]) -> Vec<String> {
        let layers = self.own_layers(around, args);
        let tables =
            layers.iter().filter_map(|layer| layer[&self.own_settings.servers].as_object());
        let names: std::collections::BTreeSet<_> = tables.flat_map(|table| table.keys()).collect();
        names.into_iter().cloned().collect()
    }
}

/// The user's own files may be links into their dotfiles.
pub(super) fn read_users(path: &Path) -> Option<Value> {
    let real = path.canonicalize().ok()?;
    let (text, _) = files::read_beneath(&real.with_file_name(""), real.file_name()?).ok()?;
    settings_file::parse(path, &text)
}

fn value_of<'a>(flag: &str, args: &'a [String]) -> Option<&'a str> {
    let joined = args.iter().find_map(|arg| arg.strip_prefix(flag)?.strip_prefix('='));
    joined.or_else(|| Some(args.iter().skip_while(|arg| *arg != flag).nth(1)?.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Environment;

    #[test]
    fn the_strongest_place_gives_the_text_and_all_give_servers() {
        let dir = tempfile::tempdir().unwrap();
        let agent: Agent = toml::from_str(
            "conversation.home = '~'
            [own_settings]
            files = ['a.toml', '{profile}.a.toml']
            profile_flags = ['-p']
            project_file = 'p.toml'
            text = 'text'
            servers = 'mcp'",
        )
        .unwrap();
        let mut env = Environment::default();
        env.set("HOME", dir.path());
        let home = ToolHome::User(env);
        let around =
            Surroundings { home: &home, checkout: dir.path(), dir: dir.path(), is_trusted: true };
        let write = |name, text| std::fs::write(dir.path().join(name), text).unwrap();
        let text = |args: &str| {
            agent.own_text(around, &Vec::from_iter(args.split(' ').map(String::from))).unwrap()
        };
        write("a.toml", "text = 'user'\nmcp.one = {}");
        write("work.a.toml", "text = 'profile'");
        assert_eq!(["", "-p work"].map(text), ["user", "profile"]);
        write("p.toml", "text = 'project'\nmcp.two = {}");
        assert_eq!(["-p=work", "-c text='a'", "-c text=b"].map(text), ["project", "a", "b"]);
        let untrusted = Surroundings { is_trusted: false, ..around };
        assert_eq!(agent.own_text(untrusted, &[]).unwrap(), "user");
        assert_eq!(agent.own_servers(around, &[]), ["one", "two"]);
    }
}
