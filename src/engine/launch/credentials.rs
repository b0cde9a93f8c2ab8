//! A session's credentials: the variables that are never written to the disk.
//!
//! The keeper holds them in its memory, so the server can start the session again with no client
//! present. They are gone after a reboot or `server stop`.

use super::Origin;
use crate::base::Environment;
use crate::base::ids::SessionId;
use crate::engine::keeper_link::{Holding, KeeperLink};
use crate::engine::store::record::Spec;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Credentials {
    variables: Environment,
    /// Those that the session was created with, and that nobody can supply now.
    pub missing: Vec<String>,
}

impl Credentials {
    /// A client's replace those that are held. The server's own only fill gaps. With
    /// `takes_new_names`, the client may also add some that the session did not have.
    pub fn gather(
        keeper: &KeeperLink,
        spec: &Spec,
        origin: &Origin,
        takes_new_names: bool,
    ) -> Credentials {
        let held = keeper.note(&Holding::Credentials.key(&spec.id));
        let held = held.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        Credentials::join(held, &spec.withheld, origin, takes_new_names)
    }

    fn join(
        mut variables: Environment,
        withheld: &[String],
        origin: &Origin,
        takes_new_names: bool,
    ) -> Credentials {
        let (_, offered) = origin.env.without_credentials();
        let new_names = offered.iter().filter(|_| takes_new_names && !origin.is_stand_in);
        for name in withheld.iter().chain(new_names) {
            if origin.is_from_client || !variables.contains(name) {
                variables.copy_from(&origin.env, name);
            }
        }
        let missing = withheld.iter().filter(|name| !variables.contains(name)).cloned().collect();
        Credentials { variables, missing }
    }

    pub fn add_to(&self, env: &mut Environment) {
        env.extend(&self.variables);
    }

    /// Not for those of a turn: what its caller brings is for that turn alone.
    pub fn hand_to_keeper(&self, keeper: &KeeperLink, id: &SessionId) {
        if self.variables != Environment::default() {
            let json = serde_json::to_string(&self.variables).unwrap_or_default();
            keeper.hold_note(&Holding::Credentials.key(id), json);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::Catalog;

    fn env(pairs: &[&str]) -> Environment {
        Environment::from_pairs(pairs.iter().map(|pair| pair.as_bytes().into()).collect())
    }

    fn joined(is_from_client: bool, takes_new_names: bool) -> Credentials {
        let offered = env(&["A_KEY=offered", "C_KEY=offered", "NEW_KEY=offered", "COLOUR=red"]);
        let origin =
            Origin { env: offered, is_from_client, ..Origin::of_server(&Catalog::default()) };
        let withheld = ["A_KEY", "B_KEY", "C_KEY", "D_KEY"].map(String::from);
        Credentials::join(env(&["A_KEY=held", "B_KEY=held"]), &withheld, &origin, takes_new_names)
    }

    #[test]
    fn a_clients_replace_those_held_and_a_missing_one_is_named() {
        let credentials = joined(true, false);
        assert_eq!(credentials.variables, env(&["A_KEY=offered", "B_KEY=held", "C_KEY=offered"]));
        assert_eq!(credentials.missing, ["D_KEY"]);
        assert_eq!(joined(true, true).variables.get("NEW_KEY"), Some("offered"));
    }

    #[test]
    fn the_servers_own_only_fill_gaps() {
        let expected = env(&["A_KEY=held", "B_KEY=held", "C_KEY=offered"]);
        assert_eq!(joined(false, false).variables, expected);
    }

    #[test]
    fn a_stand_in_adds_none_that_the_session_never_had() {
        let env = env(&["NEW_KEY=offered"]);
        let origin = Origin { env, is_stand_in: true, ..Origin::of_server(&Catalog::default()) };
        let credentials = Credentials::join(Environment::default(), &[], &origin, true);
        assert_eq!(credentials, Credentials::default());
    }
}
