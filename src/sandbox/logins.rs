//! Brings the tokens that a sandboxed agent has refreshed back to the user's own login file.

use std::io::{self, BufReader};
use std::path::Path;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::Value;

use super::home::{folder_and_name, open_host_file};
use super::{Run, private_home};
use crate::base::files;

/// A key with one of these in it names a value that a refresh changes.
const TOKEN_WORDS: [&str; 4] = ["token", "access", "refresh", "expir"];
/// Unless it has one of these too: a sandbox must not choose where the host sends its tokens.
const ADDRESS_WORDS: [&str; 3] = ["url", "uri", "endpoint"];

impl Run {
    /// Tries every login, and gives the first error.
    pub(super) fn return_logins(&self) -> Result<()> {
        // The warden's timer and its last call may coincide.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        let mut outcome = Ok(());
        for path in &self.needs.logins {
            let returned = self.return_login(path);
            outcome = outcome.and(returned.with_context(|| format!("cannot update ~/{path}")));
        }
        outcome
    }

    /// Does nothing if the host's login has changed since it was copied, or if a file is not JSON.
    fn return_login(&self, path: &str) -> io::Result<()> {
        let Some(seeded) = read_json(&self.seed_dir(), path) else { return Ok(()) };
        let Some(inside) = read_json(&private_home(&self.session_dir), path) else { return Ok(()) };
        let mut refreshed = seeded.clone();
        take_tokens(&mut refreshed, &inside);
        if refreshed == seeded {
            return Ok(());
        }
        let Some(host_path) = self.host_path(path) else { return Ok(()) };
        let on_host = serde_json::from_reader(BufReader::new(open_host_file(&host_path)?));
        if on_host.ok() != Some(seeded) {
            return Ok(());
        }
        let content = refreshed.to_string();
        let (folder, name) = folder_and_name(&host_path)?;
        files::replace_beneath(folder, name, content.as_bytes())?;
        files::replace_beneath(&self.seed_dir(), path.as_ref(), content.as_bytes())
    }
}

fn read_json(root: &Path, path: &str) -> Option<Value> {
    let (text, _) = files::read_beneath(root, path).ok()?;
    serde_json::from_str(&text).ok()
}

/// Takes only the values that a refresh changes, and only in places that exist. A login file can
/// also name servers and commands.
fn take_tokens(ours: &mut Value, theirs: &Value) {
    let Some(fields) = ours.as_object_mut() else { return };
    for (key, value) in fields {
        let new = &theirs[key];
        let is_same_type =
            (value.is_string() && new.is_string()) || (value.is_number() && new.is_number());
        if value.is_object() {
            take_tokens(value, new);
        } else if is_same_type && names_token(key) {
            *value = new.clone();
        }
    }
}

fn names_token(key: &str) -> bool {
    let key = key.to_lowercase();
    let has_any = |words: &[&str]| words.iter().any(|word| key.contains(word));
    has_any(&TOKEN_WORDS) && !has_any(&ADDRESS_WORDS)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sandbox::tests::Scene;

    const OLD: &str = r#"{"token":"old"}"#;
    const NEW: &str = r#"{"token":"new"}"#;

    fn started() -> Scene {
        let mut scene = Scene::new("logins = ['login.json']");
        scene.write("home/login.json", OLD);
        scene.run.prepare_home().unwrap();
        scene
    }

    #[test]
    fn only_tokens_that_the_host_already_has_are_taken() {
        let mut ours = json!({ "a": { "accessToken": "1", "expires": 1, "token_url": "ours" } });
        let theirs = json!({
            "a": { "accessToken": "2", "expires": {}, "token_url": "theirs", "refresh": "2" },
        });
        take_tokens(&mut ours, &theirs);
        assert_eq!(ours, json!({ "a": { "accessToken": "2", "expires": 1, "token_url": "ours" } }));
    }

    #[test]
    fn each_refresh_comes_back_until_the_host_logs_in_anew() {
        let scene = started();
        for login in [NEW, r#"{"token":"newer"}"#] {
            scene.write("session/home/login.json", login);
            scene.run.return_logins().unwrap();
            assert_eq!(scene.read("home/login.json"), login);
        }
        scene.write("home/login.json", OLD);
        scene.write("session/home/login.json", NEW);
        scene.run.return_logins().unwrap();
        assert_eq!(scene.read("home/login.json"), OLD);
    }

    #[test]
    fn a_link_or_a_fifo_in_the_private_home_gives_nothing() {
        let linked = started();
        linked.write("elsewhere.json", NEW);
        linked.link("session/home/login.json", "elsewhere.json");
        let piped = started();
        piped.fifo("session/home/login.json");
        for scene in [linked, piped] {
            scene.run.return_logins().unwrap();
            assert_eq!(scene.read("home/login.json"), OLD);
        }
    }
}
