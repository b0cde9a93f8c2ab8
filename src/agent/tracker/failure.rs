//! Tells whether a turn has ended in an error, and why.

use serde_json::Value;

use super::Tracker;
use crate::agent::ScreenView;
use crate::agent::rules::one_line;

/// For an error whose evidence gives no words.
const DEFAULT_FAILURE: &str = "its turn ended in an error";

impl Tracker {
    /// Why the turn that is just ending has failed. A program that reports its state is believed on
    /// whether it has, since its screen may only quote an error.
    pub(super) fn take_failure(&mut self, view: &ScreenView) -> Option<String> {
        let from_hook = self.hook_failure.take();
        let pattern = self.agent().and_then(|agent| agent.failure.as_ref());
        let on_screen = pattern.and_then(|pattern| pattern.first_group(view.text()));
        let reported = view.status.failure.as_deref();
        if view.status.root().is_some() && reported.is_none() {
            return None;
        }
        let errors = [reported, from_hook.as_deref(), on_screen];
        let words = errors.into_iter().flatten().find(|words| !words.trim().is_empty());
        let has_failed = errors.iter().any(Option::is_some);
        has_failed.then(|| words.map_or(DEFAULT_FAILURE.into(), readable))
    }
}

/// Agents pass on a model's error as it came, and its message is all that a person wants of that.
fn readable(error: &str) -> String {
    one_line(&message_in(&error.replace('\n', " ")).unwrap_or_else(|| error.into()))
}

fn message_in(error: &str) -> Option<String> {
    let json = error.get(error.find('{')?..=error.rfind('}')?)?;
    let body: Value = serde_json::from_str(json).ok()?;
    let message = body.pointer("/error/message").or(body.get("message"))?.as_str()?;
    (!message.trim().is_empty()).then(|| message.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_in_json_gives_its_message_and_any_other_stays_as_it_is() {
        let wrapped = "[API Error: {\"error\":{\"code\":400,\"message\":\"too\n  long\"}}]";
        assert_eq!(readable(wrapped), "too long");
        assert_eq!(readable(r#"{"message":"no \u001b[2J key"}"#), "no \u{fffd}[2J key");
        assert_eq!(readable("} 400 {"), "} 400 {");
        assert_eq!(readable(r#"{"message":""}"#), r#"{"message":""}"#);
    }
}
