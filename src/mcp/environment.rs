//! Takes back the variables that a client has withheld from us.
//!
//! Codex gives its MCP servers little more than `HOME` and `PATH`. With those alone we would start
//! a second server in the default place, and helpers would lack the user's settings.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};

use crate::base::Environment;
use crate::platform;

/// A process that has one of these knows which server is meant.
const SIGNPOSTS: [&str; 3] = [crate::SESSION_VARIABLE, "AGENTS_HOME", "XDG_STATE_HOME"];

/// Runs this program again with its client's variables, or returns if there is no need.
pub fn restore() -> Result<()> {
    let of_ancestor = |pid| Environment::from_pairs(platform::environment_of(pid));
    let ancestors = platform::ancestors().into_iter().map(of_ancestor);
    let Some(restored) = restored(&Environment::current(), ancestors) else { return Ok(()) };
    let mut again = Command::new(platform::installed_path()?);
    again.args(std::env::args_os().skip(1)).envs(restored.to_text());
    Err(again.exec()).context("cannot run again with the client's variables")
}

/// What to add to `own`. Credentials stay as the client has decided.
fn restored(
    own: &Environment,
    ancestors: impl Iterator<Item = Environment>,
) -> Option<Environment> {
    let has_signpost = |env: &Environment| SIGNPOSTS.iter().any(|name| env.contains(name));
    if has_signpost(own) {
        return None;
    }
    // Whoever has given us another home means to keep us apart.
    let client =
        ancestors.take_while(|env| env.get("HOME") == own.get("HOME")).find(has_signpost)?;
    let (mut added, _) = client.without_credentials();
    added.extend(&client.only(&SIGNPOSTS));
    for name in own.to_text().keys() {
        added.remove(name);
    }
    Some(added)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn env(pairs: &str) -> Environment {
        Environment::from_pairs(pairs.split(' ').map(Into::into).collect())
    }

    #[test]
    fn the_nearest_client_that_knows_the_server_fills_the_gaps() {
        let client = "HOME=/h PATH=/its AGENTS_SESSION_ID=7 AGENTS_HOME=/a COLOUR=red API_KEY=k";
        let ancestors = ["HOME=/h", client, "HOME=/h AGENTS_HOME=/outer"].map(env);
        let added = |own| restored(&env(own), ancestors.iter().cloned());
        let expected = env("AGENTS_SESSION_ID=7 AGENTS_HOME=/a COLOUR=red");
        assert_eq!(added("HOME=/h PATH=/ours"), Some(expected));
        assert_eq!(added("HOME=/h AGENTS_HOME=/chosen"), None);
        assert_eq!(added("HOME=/scratch"), None);
    }
}
