//! The variables and hosts that an agent needs for the way in which it reaches its model.

use std::collections::BTreeSet;

use super::allow::{host_of, is_target};
use super::needs::Provider;
use super::settings::SettingsFile;
use crate::base::Environment;

/// How people switch off what a variable switches on.
const OFF: [&str; 5] = ["", "0", "false", "no", "off"];

/// What tells how an agent is set up.
pub struct Signs<'a> {
    files: Vec<&'a SettingsFile>,
    /// With those that the files set.
    pub env: Environment,
}

/// What the providers that are in use need.
#[derive(Default)]
pub struct Grants {
    pub variables: BTreeSet<String>,
    pub hosts: BTreeSet<String>,
    /// Hosts with a part that no variable gives.
    pub unknown_hosts: BTreeSet<String>,
}

impl<'a> Signs<'a> {
    pub fn new(files: impl Iterator<Item = &'a SettingsFile>, env: &Environment) -> Signs<'a> {
        let mut signs = Signs { files: files.collect(), env: env.clone() };
        for (name, value) in signs.files.iter().flat_map(|file| file.variables()) {
            signs.env.set(name, value);
        }
        signs
    }

    pub fn has(&self, sign: &str) -> bool {
        self.env.get(sign).is_some_and(|value| !OFF.contains(&&*value.to_lowercase()))
            || self.files.iter().any(|file| file.mentions(sign))
    }

    pub fn uses(&self, provider: &Provider) -> bool {
        provider.when.is_empty() || provider.when.iter().any(|sign| self.has(sign))
    }

    pub fn grants<'p>(&self, providers: impl Iterator<Item = &'p Provider>) -> Grants {
        let mut grants = Grants::default();
        for provider in providers.filter(|provider| self.uses(provider)) {
            grants.variables.extend(provider.variables.clone());
            for template in &provider.hosts {
                match fill(template, &self.env) {
                    Some(host) => grants.hosts.insert(host),
                    None => grants.unknown_hosts.insert(template.clone()),
                };
            }
        }
        let entries = self.files.iter().flat_map(|file| file.entries());
        let endpoints = entries.filter(|entry| names_endpoint(entry.key));
        grants.hosts.extend(endpoints.filter_map(|entry| host_of(entry.text)));
        grants
    }
}

/// As `base_url`, `baseURL`, `ANTHROPIC_BASE_URL` and `api_base` do.
fn names_endpoint(key: &str) -> bool {
    key == "api_base" || key.to_lowercase().replace('_', "").ends_with("baseurl")
}

/// A host with the value of a variable in it. `None` if that is not set, or makes no host.
fn fill(template: &str, env: &Environment) -> Option<String> {
    let Some((start, rest)) = template.split_once('{') else { return Some(template.into()) };
    let (names, end) = rest.split_once('}')?;
    let value =
        names.split('|').find_map(|name| env.get(name).filter(|value| !value.is_empty()))?;
    Some(format!("{start}{value}{end}")).filter(|host| is_target(host))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_takes_the_first_variable_that_is_set_and_stays_one_host() {
        let filled = |value: &str| {
            let mut env = Environment::default();
            env.set("A", "");
            env.set("B", value);
            fill("api.{A|B}.example:443", &env)
        };
        assert_eq!(filled("eu-1").unwrap(), "api.eu-1.example:443");
        for value in ["", "a *", "a.example:1 b", "a/b"] {
            assert_eq!(filled(value), None, "{value}");
        }
    }
}
