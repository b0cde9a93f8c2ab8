//! The web gateway, its devices and its links, as every client shows them.

use serde_json::{Value, json};

use super::json::or_null;
use super::{Grant, Invitation, Session, Web};
use crate::config::web::is_loopback;

impl Web {
    pub fn to_json(&self) -> Value {
        let settings = self.settings.clone().unwrap_or_default();
        json!({
            "on": self.settings.is_some(),
            "serving": self.serving,
            "url": or_null(&self.address),
            "listen": or_null(&settings.listen),
            "tls": !settings.cert.is_empty(),
            "via": or_null(&settings.via),
            "pid": self.pid,
            "problems": self.problems,
        })
    }
}

impl Session {
    /// Who is looking at it from elsewhere, if anybody is.
    pub fn watchers_label(&self) -> Option<String> {
        let names = match &self.watchers[..] {
            [] => return None,
            [one] => one.clone(),
            [first, second] => format!("{first} and {second}"),
            [first, others @ ..] => format!("{first} and {} others", others.len()),
        };
        Some(format!("watched by {names}"))
    }
}

impl Grant {
    /// Its name, and for a chat user also their channel and id.
    pub fn title(&self) -> String {
        if self.channel.is_empty() {
            return self.name.clone();
        }
        format!("{} {} on {}", self.name, self.user, self.channel).trim_start().into()
    }

    /// `device`, what its link allows, or `chat` or `owner`.
    pub fn level(&self) -> &str {
        or_null(&self.access).unwrap_or(&self.kind)
    }

    pub fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "kind": self.kind,
            "name": or_null(&self.name),
            "access": self.level(),
            "session": or_null(&self.session_name),
            "session_id": or_null(&self.session),
            "created": Some(self.created).filter(|time| *time > 0),
            "expires": self.expires,
            "last_used": self.last_used,
            "unclaimed": self.unclaimed,
            "connections": self.connections,
            "channel": or_null(&self.channel),
            "user": or_null(&self.user),
        })
    }
}

impl Invitation {
    pub fn to_json(&self) -> Value {
        let mut fields = self.grant.clone().unwrap_or_default().to_json();
        fields["link"] = self.link.as_str().into();
        fields["code"] = self.code.as_str().into();
        fields
    }

    /// What to tell the user if nobody elsewhere can open its link.
    pub fn local_notice(&self) -> Option<&'static str> {
        is_loopback(&self.link).then_some(
            "this link opens only on this machine; `agents web start --help` shows ways to reach \
             it from others",
        )
    }
}
