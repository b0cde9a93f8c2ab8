//! Before a sandbox starts: gives it what its agent's settings depend on, and names the rest.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Run;
use super::allow::{Target, host_of};
use super::carry::Carrier;
use super::mentions::{in_project, variables_in, words_of};
use super::providers::Signs;
use super::proxy::Upstream;
use super::settings::SettingsFile;
use crate::base::Environment;
use crate::base::files::{abbreviate_home, expand_home};
use crate::base::text::printable;
use crate::config::Network;

/// Each names a file or a folder of certificate authorities.
const CERTIFICATE_VARIABLES: [&str; 8] = [
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "AWS_CA_BUNDLE",
    "CODEX_CA_CERTIFICATE",
];
const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"];
const MAX_LISTED: usize = 8;
const MAX_ITEM_CHARS: usize = 200;

impl Run {
    /// Adds variables, hosts and mounts, and returns warnings. `host_env` is the user's. Blocks.
    pub fn survey(&mut self, host_env: &Environment) -> Vec<String> {
        let mut files = self.read_settings();
        files.extend(self.read_accounts());
        self.pass_in(host_env, &CERTIFICATE_VARIABLES);
        let mut warnings = self.serve_providers(&files, host_env);
        warnings.extend(self.keep_proxy(&files, host_env));

        let mut carrier = self.carry(&files);
        warnings.extend(self.missing_logins(&files, host_env, &carrier));
        warnings.extend(self.missing_variables(&files, host_env));
        warnings.extend(self.missing_project_settings());
        warnings.extend(self.missing_project_scripts(&files));
        warnings.extend(self.refused_services(&files));
        if !self.job.agent.is_empty() {
            for word in &self.job.argv {
                carrier.name_if_missing(word);
            }
        }
        let (mounts, left_out) = carrier.finish();
        warnings.extend(list(left_out.iter().map(|path| self.shown(path))).map(|paths| {
            format!(
                "the sandbox lacks {paths}, which the agent's settings or arguments name or link \
                 to; add what it needs to `sandbox.mount`"
            )
        }));
        self.carried = mounts;
        warnings
    }

    fn shown(&self, path: &Path) -> String {
        abbreviate_home(&path.to_string_lossy(), &self.job.home())
    }

    fn pass_in(&mut self, host_env: &Environment, names: &[&str]) {
        for (name, value) in host_env.only(names).to_text() {
            self.job.env.entry(name).or_insert(value);
        }
    }

    fn inner_env(&self) -> Environment {
        let mut env = Environment::default();
        for (name, value) in &self.job.env {
            env.set(name, value);
        }
        env
    }

    /// What the agent would have outside, with what its own file sets.
    fn outer_env(&self, host_env: &Environment) -> Environment {
        let mut env = host_env.clone();
        env.extend(&self.inner_env());
        env
    }

    /// Settings that a sandbox could have written get nothing for themselves.
    fn serve_providers(&mut self, files: &[SettingsFile], host_env: &Environment) -> Vec<String> {
        let env = self.outer_env(host_env);
        let providers = || self.needs.providers.values();
        let granted =
            Signs::new(files.iter().filter(|file| file.is_users), &env).grants(providers());
        let wanted = Signs::new(files.iter(), &env).grants(providers());

        self.pass_in(host_env, &Vec::from_iter(granted.variables.iter().map(String::as_str)));
        self.needs.hosts.extend(granted.hosts);
        let is_endpoint = |name: &str| name.ends_with("_URL") || name.contains("_ENDPOINT_URL_");
        let endpoints = self.job.env.iter().filter(|(name, _)| is_endpoint(name));
        self.needs.hosts.extend(endpoints.filter_map(|(_, url)| host_of(url)));

        let mut warnings = Vec::new();
        let names = Vec::from_iter(wanted.variables.iter().map(String::as_str));
        let kept_out = host_env.only(&names).to_text().into_keys();
        let kept_out = kept_out.filter(|name| !self.job.env.contains_key(name));
        warnings.extend(list(kept_out).map(|names| {
            format!("settings that a sandbox can write need {names}; add to `sandbox.variables`")
        }));
        if self.sandbox.network == Network::Allowlist {
            let refused = wanted.hosts.into_iter().filter(|host| !self.allows(host));
            warnings.extend(list(refused).map(|hosts| {
                format!("settings that a sandbox can write need {hosts}; add to `sandbox.allow`")
            }));
            warnings.extend(list(wanted.unknown_hosts.into_iter()).map(|hosts| {
                format!("the sandbox cannot allow {hosts} until you set the variable in braces")
            }));
        }
        warnings
    }

    fn allows(&self, host: &str) -> bool {
        let entries = &self.needs.hosts;
        entries.iter().any(|entry| entry == host)
            || Target::parse(host).is_some_and(|to| to.is_allowed(&entries.join(" ")))
    }

    /// The user's proxy is used by ours, or by the agent itself on an open network.
    fn keep_proxy(&mut self, files: &[SettingsFile], host_env: &Environment) -> Vec<String> {
        if self.sandbox.network == Network::Open {
            let lower = PROXY_VARIABLES.map(str::to_lowercase);
            self.pass_in(host_env, &PROXY_VARIABLES);
            self.pass_in(host_env, &lower.each_ref().map(String::as_str));
        }
        if self.sandbox.network != Network::Allowlist {
            return Vec::new();
        }
        let mut warnings = Vec::from_iter(Upstream::of(host_env).unusable.map(|name| {
            format!(
                "the sandbox does not use the proxy in {name}, which is not an http:// one; with \
                 `--network open` the agent uses it itself"
            )
        }));
        for file in files {
            let is_proxy = |name: &&str| PROXY_VARIABLES[..2].contains(&&*name.to_uppercase());
            if let Some(name) = file.variables().map(|(name, _)| name).find(is_proxy) {
                warnings.push(format!(
                    "{} sets {name}, so the agent goes around the sandbox's proxy and reaches \
                     nothing; set it in your shell instead, or use `--network open`",
                    self.shown(&file.path)
                ));
            }
        }
        warnings
    }

    fn carry(&self, files: &[SettingsFile]) -> Carrier<'_> {
        let mut carrier = Carrier::new(self);
        carrier.follow_links();
        let env = Signs::new(files.iter().filter(|file| file.is_users), &self.inner_env()).env;
        let certificates = CERTIFICATE_VARIABLES.iter().filter_map(|name| env.get(name));
        let of_system = self.needs.system_settings.iter().map(PathBuf::from);
        for path in certificates.flat_map(std::env::split_paths).chain(of_system) {
            if path.is_absolute() {
                carrier.bring_to_own_path(&path);
            }
        }
        for file in files {
            carrier.follow_settings(file);
        }
        for command in self.commands_of_extensions() {
            for word in words_of(&command) {
                carrier.name_if_file(&word);
            }
        }
        for value in self.job.env.values() {
            carrier.name_if_file(value);
        }
        carrier
    }

    fn missing_logins(
        &self,
        files: &[SettingsFile],
        host_env: &Environment,
        carrier: &Carrier,
    ) -> Vec<String> {
        let outside = Signs::new(files.iter(), &self.outer_env(host_env));
        let inside = Signs::new(files.iter(), &self.inner_env());
        let is_inside = |sign: &String| {
            let path = expand_home(sign, &self.job.home());
            if path.is_absolute() {
                path.exists() && carrier.shows(&path)
            } else {
                inside.has(sign)
            }
        };
        let providers = self.needs.providers.values();
        providers
            .filter(|provider| outside.uses(provider) && !provider.advice.is_empty())
            .filter(|provider| !provider.login.iter().any(is_inside))
            .map(|provider| format!("the agent has no login in the sandbox: {}", provider.advice))
            .collect()
    }

    /// The credentials that the settings name, and the variables that begin a path there.
    fn missing_variables(&self, files: &[SettingsFile], host_env: &Environment) -> Vec<String> {
        let (_, credentials) = host_env.without_credentials();
        let is_credential = |name: &str| credentials.iter().any(|other| other == name);
        let mut names = BTreeSet::new();
        for entry in files.iter().flat_map(SettingsFile::entries) {
            let references = variables_in(entry.text).chain([(entry.text, false)]);
            let needed = references.filter(|(name, in_path)| *in_path || is_credential(name));
            names.extend(needed.map(|(name, _)| name));
        }
        let inside = Signs::new(files.iter(), &self.inner_env()).env;
        names.retain(|name| host_env.contains(name) && !inside.contains(name));
        let mut warnings = Vec::new();
        // Passed in, such a variable would lead the agent away from its settings and its login.
        names.retain(|name| {
            let usual = host_env.get(name).and_then(|to| self.moved.usual_of(to.as_ref()));
            let Some(usual) = usual else { return true };
            warnings.push(format!(
                "{name} is not set in a sandbox; in the agent's settings, write \
                 ${{{name}:-$HOME/{usual}}}"
            ));
            false
        });
        warnings.extend(list(names.into_iter().map(String::from)).map(|names| {
            format!(
                "the sandbox lacks {names}, which the agent's settings use; add what it needs to \
                 `sandbox.variables`"
            )
        }));
        warnings
    }

    /// The files of the project that its commands run, and that git has not brought to a worktree.
    fn missing_project_scripts(&self, files: &[SettingsFile]) -> Option<String> {
        let entries = files.iter().flat_map(SettingsFile::entries);
        let commands = entries.filter(|entry| self.needs.is_command(entry.key));
        let words = commands.flat_map(|entry| words_of(entry.text));
        let mut names: BTreeSet<String> = words.filter_map(|word| in_project(&word)).collect();
        names.retain(|name| {
            self.source.join(name).is_file() && !self.sandbox.root.join(name).exists()
        });
        let names = list(names.into_iter())?;
        Some(format!(
            "the worktree lacks {names}, which the agent's settings run; add to `worktree.copy`"
        ))
    }

    /// The MCP servers and the hooks that are reached over the network.
    fn refused_services(&self, files: &[SettingsFile]) -> Option<String> {
        let urls = files.iter().flat_map(SettingsFile::service_urls);
        let mut hosts: BTreeSet<String> = urls.filter_map(host_of).collect();
        hosts.retain(|host| self.sandbox.network == Network::Allowlist && !self.allows(host));
        let hosts = list(hosts.into_iter())?;
        Some(format!("the agent's hooks or MCP servers need {hosts}; add to `sandbox.allow`"))
    }

    /// Those that git neither tracks nor ignores.
    fn missing_project_settings(&self) -> Option<String> {
        let is_missing = |name: &&String| {
            self.source.join(name).exists() && !self.sandbox.root.join(name).exists()
        };
        let names = list(self.needs.project_settings.iter().filter(is_missing).cloned())?;
        Some(format!("the worktree lacks the agent's {names}; commit it, or have git ignore it"))
    }
}

/// `None` if there are no items.
fn list(items: impl Iterator<Item = String>) -> Option<String> {
    let items: Vec<String> = items.map(|item| printable(&item, MAX_ITEM_CHARS)).collect();
    let (listed, more) = items.split_at(items.len().min(MAX_LISTED));
    match (listed, more.len()) {
        ([], _) => None,
        (_, 0) => Some(listed.join(", ")),
        (_, more) => Some(format!("{} and {more} more", listed.join(", "))),
    }
}
