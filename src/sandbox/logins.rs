//! Keeps a sandbox's copy of a login the same as the user's own. A refresh token can often be
//! spent only once, so a copy that misses a refresh is logged out.
//!
//! All that the user changes flows in. Only tokens flow out. One sandbox's refresh reaches the
//! others through the user's file.

use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use uuid::Uuid;

use super::home::{folder_and_name, open_host_file};
use super::{Run, private_home};
use crate::base::files;

/// A key with one of these in it names a value that a refresh changes.
const TOKEN_WORDS: [&str; 4] = ["token", "access", "refresh", "expir"];
/// Unless it has one of these too: a sandbox must not choose where the host sends its tokens.
const ADDRESS_WORDS: [&str; 3] = ["url", "uri", "endpoint"];
/// In the session's folder, where the sandbox does not see it: a hash of each agreed login.
const MARKS: &str = "logins";
/// A key with one of these, and none of the first, says whose login it is.
const OWNER_WORDS: [&str; 3] = ["account", "email", "user"];
const MAX_LOGIN_BYTES: u64 = 1 << 20;

/// The logins of one running sandbox.
pub struct Logins(Vec<Login>);

struct Login {
    name: String,
    /// The user's file as it was when the two were last made the same. Null if there was none.
    agreed: Value,
}

impl Logins {
    /// Puts the user's logins into the private home, unless that has the same ones already.
    pub fn copy_in(run: &Run) -> Result<Logins> {
        let mut logins = Vec::new();
        for name in run.needs.logins.iter().filter(|_| !run.sandbox.shared_home) {
            let agreed = copy_in(run, name).with_context(|| format!("cannot copy ~/{name}"))?;
            logins.push(Login { name: name.clone(), agreed });
        }
        Ok(Logins(logins))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Tries every login, and gives the first error.
    pub fn exchange(&mut self, run: &Run) -> Result<()> {
        let mut outcome = Ok(());
        for login in &mut self.0 {
            let exchanged = login.exchange(run);
            outcome =
                outcome.and(exchanged.with_context(|| format!("cannot update ~/{}", login.name)));
        }
        outcome
    }
}

/// Returns the user's login.
fn copy_in(run: &Run, name: &str) -> io::Result<Value> {
    let Some(path) = run.host_path(name).filter(|path| path.is_file()) else {
        return Ok(Value::Null);
    };
    let mut content = Vec::new();
    open_host_file(&path)?.read_to_end(&mut content)?;
    let login = serde_json::from_slice(&content).unwrap_or_default();
    let home = private_home(&run.session_dir);
    let (last_mark, _) = files::read_beneath(&run.session_dir, mark_path(name)).unwrap_or_default();
    // An earlier run may have been killed before its last refresh had come out.
    if last_mark != mark_of(&login) || read_json(&home, name.as_ref()).is_none() {
        files::replace_beneath(&home, name.as_ref(), &content)?;
        write_mark(run, name, &login)?;
    }
    Ok(login)
}

fn mark_path(name: &str) -> String {
    format!("{MARKS}/{name}")
}

fn mark_of(login: &Value) -> String {
    Uuid::new_v5(&Uuid::nil(), login.to_string().as_bytes()).to_string()
}

fn write_mark(run: &Run, name: &str, login: &Value) -> io::Result<()> {
    files::replace_beneath(&run.session_dir, mark_path(name).as_ref(), mark_of(login).as_bytes())
}

impl Login {
    /// A file that is not JSON is being written, so its side waits for the next time.
    fn exchange(&mut self, run: &Run) -> io::Result<()> {
        let Some(path) = run.host_path(&self.name) else { return Ok(()) };
        let (folder, file_name) = folder_and_name(&path)?;
        let Some(on_host) = read_json(folder, file_name) else { return Ok(()) };
        let home = private_home(&run.session_dir);
        let inside = read_json(&home, self.name.as_ref()).unwrap_or_default();

        let mut merged = on_host.clone();
        take_tokens(&mut merged, &self.agreed, &inside);
        if merged != on_host {
            files::replace_beneath(folder, file_name, merged.to_string().as_bytes())?;
        }
        if on_host != self.agreed {
            let copy = with_own_accounts(merged.clone(), &self.agreed, &inside);
            files::replace_beneath(&home, self.name.as_ref(), copy.to_string().as_bytes())?;
        }
        if merged == self.agreed {
            return Ok(());
        }
        self.agreed = merged;
        write_mark(run, &self.name, &self.agreed)
    }
}

fn read_json(root: &Path, path: &Path) -> Option<Value> {
    let file = files::open_beneath(root, path).ok()?;
    serde_json::from_str(&io::read_to_string(file.take(MAX_LOGIN_BYTES)).ok()?).ok()
}

/// Takes only the values that a refresh changes, and only in places that exist: a login file can
/// also name servers and commands. Each table is one account, which the host keeps if it has
/// changed that too.
fn take_tokens(host: &mut Value, agreed: &Value, inside: &Value) {
    let Some(fields) = host.as_object_mut() else { return };
    let takes = is_unchanged(fields, agreed)
        && !is_logged_out(fields, inside)
        && !is_other_account(fields, inside);
    for (key, value) in fields {
        let new = &inside[key];
        let is_same_type =
            (value.is_string() && new.is_string()) || (value.is_number() && new.is_number());
        if value.is_object() {
            take_tokens(value, &agreed[key], new);
        } else if takes && is_same_type && names_token(key) {
            *value = new.clone();
        }
    }
}

fn is_unchanged(account: &Map<String, Value>, agreed: &Value) -> bool {
    account.iter().all(|(key, value)| value.is_object() || *value == agreed[key])
}

/// An agent may blank its tokens when a refresh fails. That must not log the user out.
fn is_logged_out(account: &Map<String, Value>, inside: &Value) -> bool {
    account.iter().any(|(key, value)| names_token(key) && *value != "" && inside[key] == "")
}

/// A login to another account inside must not take the place of the user's.
fn is_other_account(account: &Map<String, Value>, inside: &Value) -> bool {
    account.iter().any(|(key, value)| {
        let names_owner = OWNER_WORDS.iter().any(|word| key.to_lowercase().contains(word));
        names_owner
            && !names_token(key)
            && value.is_string()
            && inside[key].is_string()
            && *value != inside[key]
    })
}

fn names_token(key: &str) -> bool {
    let key = key.to_lowercase();
    let has_any = |words: &[&str]| words.iter().any(|word| key.contains(word));
    has_any(&TOKEN_WORDS) && !has_any(&ADDRESS_WORDS)
}

/// Adds the accounts that were logged in to only inside.
fn with_own_accounts(mut login: Value, agreed: &Value, inside: &Value) -> Value {
    if let (Some(fields), Some(own)) = (login.as_object_mut(), inside.as_object()) {
        for (key, account) in own.iter().filter(|(_, account)| account.is_object()) {
            match fields.get_mut(key) {
                Some(ours) => *ours = with_own_accounts(ours.take(), &agreed[key], account),
                None if agreed.get(key).is_none() => {
                    _ = fields.insert(key.clone(), account.clone())
                }
                None => {}
            }
        }
    }
    login
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sandbox::tests::Scene;

    const OLD: &str = r#"{"token":"old"}"#;
    const NEW: &str = r#"{"token":"new"}"#;
    const HOST: &str = "home/login.json";
    const INSIDE: &str = "session/home/login.json";

    #[test]
    fn the_stored_sample_of_a_mark_still_stands_for_its_login() {
        let stored = include_str!("../../tests/stored/under-way-v1/login-mark");
        assert_eq!(mark_of(&serde_json::from_str(OLD).unwrap()), stored);
    }

    fn start(scene: &mut Scene) -> Logins {
        scene.run.prepare_home().unwrap();
        Logins::copy_in(&scene.run).unwrap()
    }

    fn started(login: &str) -> (Scene, Logins) {
        let mut scene = Scene::new("logins = ['login.json']");
        scene.write(HOST, login);
        let logins = start(&mut scene);
        (scene, logins)
    }

    /// The two files after each side has changed the agreed one.
    fn exchanged(agreed: Value, on_host: Value, inside: Value) -> [Value; 2] {
        let (scene, mut logins) = started(&agreed.to_string());
        scene.write(HOST, &on_host.to_string());
        scene.write(INSIDE, &inside.to_string());
        logins.exchange(&scene.run).unwrap();
        [HOST, INSIDE].map(|path| scene.read(path).parse().unwrap())
    }

    #[test]
    fn only_tokens_that_the_host_already_has_are_taken() {
        let ours = json!({ "a": { "accessToken": "1", "expires": 1, "token_url": "ours" } });
        let theirs = json!({
            "a": { "accessToken": "2", "expires": {}, "token_url": "theirs", "refresh": "2" },
        });
        let [on_host, _] = exchanged(ours.clone(), ours, theirs);
        assert_eq!(
            on_host,
            json!({ "a": { "accessToken": "2", "expires": 1, "token_url": "ours" } })
        );
    }

    #[test]
    fn each_refresh_comes_back_and_a_new_login_of_the_hosts_goes_in() {
        let (scene, mut logins) = started(OLD);
        for login in [NEW, r#"{"token":"newer"}"#] {
            scene.write(INSIDE, login);
            logins.exchange(&scene.run).unwrap();
            assert_eq!(scene.read(HOST), login);
        }
        scene.write(HOST, OLD);
        scene.write(INSIDE, NEW);
        logins.exchange(&scene.run).unwrap();
        assert_eq!([scene.read(HOST), scene.read(INSIDE)], [OLD, OLD]);
    }

    #[test]
    fn each_account_takes_the_side_that_has_refreshed_it() {
        let token = |token: u8| json!({ "token": token });
        let [on_host, inside] = exchanged(
            json!({ "a": token(1), "b": token(1), "gone": token(1) }),
            json!({ "a": token(2), "b": token(1) }),
            json!({ "a": token(1), "b": token(3), "gone": token(1), "own": token(4) }),
        );
        assert_eq!(on_host, json!({ "a": token(2), "b": token(3) }));
        assert_eq!(inside, json!({ "a": token(2), "b": token(3), "own": token(4) }));
    }

    #[test]
    fn a_login_to_another_account_inside_stays_there() {
        let login = |name: &str| json!({ "tokens": { "account_id": name, "refresh": name } });
        assert_eq!(exchanged(login("a"), login("a"), login("b")), [login("a"), login("b")]);
    }

    #[test]
    fn a_failed_refresh_inside_does_not_log_the_user_out() {
        let login = json!({ "refresh": "1", "expires": 9 });
        let blank = json!({ "refresh": "", "expires": 0 });
        assert_eq!(exchanged(login.clone(), login.clone(), blank)[0], login);
    }

    #[test]
    fn a_half_written_file_waits_and_a_first_login_goes_in() {
        let (scene, mut logins) = started("{\"tok");
        logins.exchange(&scene.run).unwrap();
        scene.write(HOST, NEW);
        logins.exchange(&scene.run).unwrap();
        assert_eq!(scene.read(INSIDE), NEW);
    }

    #[test]
    fn a_refresh_outlasts_a_kill_unless_the_users_login_has_changed() {
        let other = r#"{"token":"of another account"}"#;
        for (on_host, expected) in [(OLD, NEW), (other, other)] {
            let (mut scene, _) = started(OLD);
            scene.write(HOST, on_host);
            scene.write(INSIDE, NEW);
            start(&mut scene).exchange(&scene.run).unwrap();
            assert_eq!([scene.read(HOST), scene.read(INSIDE)], [expected, expected]);
        }
    }

    #[test]
    fn a_link_or_a_fifo_in_the_private_home_gives_nothing_and_takes_nothing() {
        for is_link in [true, false] {
            let (scene, mut logins) = started(OLD);
            std::fs::remove_file(scene.path(INSIDE)).unwrap();
            scene.write("elsewhere.json", NEW);
            if is_link {
                scene.link(INSIDE, "elsewhere.json")
            } else {
                scene.fifo(INSIDE)
            }
            logins.exchange(&scene.run).unwrap();
            assert_eq!(scene.read(HOST), OLD);
            scene.write(HOST, "{}");
            logins.exchange(&scene.run).unwrap();
            assert_eq!([scene.read("elsewhere.json"), scene.read(INSIDE)], [NEW, "{}"]);
        }
    }
}
