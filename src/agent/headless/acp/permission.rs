//! An agent's request for permission, as a dialog.
//!
//! Its choices are the options that allow this once, and last the one that denies. An option that
//! lasts is left out, since the agent might write it into its settings.

use serde_json::Value;

use super::calls::Call;
use crate::agent::dialog::{Answer, Dialog, Refusal};
use crate::base::text::{printable, printable_lines};
use crate::conversation::brief;
use crate::conversation::readers::{items, text};

/// A longer question is cut, and can then only be denied.
const MAX_QUESTION_BYTES: usize = 100_000;
const MAX_CHOICES: usize = 20;
const MAX_CHOICE_CHARS: usize = 200;
const ID_DIGITS: usize = 12;
/// They take no room, and so could hide what a command does.
const INVISIBLE: [char; 4] = ['\u{ad}', '\u{200b}', '\u{2060}', '\u{feff}'];

pub struct Request {
    /// The id to respond to.
    pub id: Value,
    pub call_id: String,
    pub dialog: Dialog,
    /// The ids of the options that allow.
    allowing: Vec<Value>,
    denying: Option<Value>,
}

impl Request {
    pub fn new(id: Value, call: &Call, options: &Value) -> Request {
        let of_kind = |kind| items(options).filter(move |option| option["kind"] == kind);
        let allowing: Vec<&Value> = of_kind("allow_once").take(MAX_CHOICES).collect();
        let denying = of_kind("reject_once").next();
        let label = |option: &Value| printable(&text(&option["name"]), MAX_CHOICE_CHARS);
        let mut choices: Vec<String> = allowing.iter().copied().map(label).collect();
        choices.push(denying.map_or("Deny".into(), label));

        let question = visible(&question_about(call));
        let is_whole = question.len() <= MAX_QUESTION_BYTES;
        let dialog_id = uuid::Uuid::new_v4().simple().to_string()[..ID_DIGITS].to_owned();
        let dialog = Dialog {
            first_id: dialog_id.clone(),
            id: dialog_id,
            question: brief::clip(&question, MAX_QUESTION_BYTES),
            command: brief::clip(&visible(&call.command().unwrap_or_default()), MAX_QUESTION_BYTES),
            choices,
            manual: Vec::new(),
            is_whole,
            // Agents put their other questions in the same way.
            is_permission: allowing.len() <= 1,
            can_allow: is_whole && allowing.len() == 1,
            can_deny: true,
        };
        Request {
            id,
            call_id: call.id.clone(),
            dialog,
            allowing: allowing.iter().map(|option| option["optionId"].clone()).collect(),
            denying: denying.map(|option| option["optionId"].clone()),
        }
    }

    pub fn has_one_way_to_allow(&self) -> bool {
        self.allowing.len() == 1
    }

    /// A choice is counted from 1.
    pub fn allows(&self, choice: usize) -> bool {
        (1..=self.allowing.len()).contains(&choice)
    }

    /// `None` to deny, where the agent has no option for that.
    pub fn option(&self, choice: usize) -> Option<&Value> {
        if self.allows(choice) { self.allowing.get(choice - 1) } else { self.denying.as_ref() }
    }
}

/// The number of the choice that gives this answer.
pub fn choice_for(dialog: &Dialog, answer: Answer) -> Result<usize, Refusal> {
    let last = dialog.choices.len();
    match answer {
        Answer::Deny => Ok(last),
        Answer::Choice(number) if number == last => Ok(last),
        _ if !dialog.is_whole => Err(Refusal::Cut),
        Answer::Allow if dialog.can_allow => Ok(1),
        Answer::Allow if dialog.is_permission => Err(Refusal::NotOnce),
        Answer::Choice(number) if (1..last).contains(&number) => Ok(number),
        Answer::Allow | Answer::Choice(_) => Err(Refusal::TakesNumber(last)),
    }
}

fn visible(text: &str) -> String {
    printable_lines(&text.replace('\r', "\u{fffd}")).replace(INVISIBLE, "\u{fffd}")
}

/// Its title, and then the most exact account of it that there is.
fn question_about(call: &Call) -> String {
    let command = call.command();
    let diffs: Vec<String> =
        call.content.iter().filter(|part| part["type"] == "diff").map(changed_lines).collect();
    let mut parts = vec![call.title.clone()];
    if let Some(command) = &command {
        parts.retain(|title| !title.contains(command));
        parts.push(command.clone());
    }
    if command.is_some() || diffs.is_empty() {
        let others = call.input.iter().filter(|(key, _)| *key != "command" || command.is_none());
        parts.extend(others.map(|(key, value)| match value {
            Value::String(text) => format!("{key}: {text}"),
            other => format!("{key}: {other}"),
        }));
    }
    parts.extend(diffs);
    if command.is_none() {
        parts.extend(call.texts());
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// Without the lines at its two ends that stay, since an agent may give the whole file twice.
fn changed_lines(diff: &Value) -> String {
    let lines = |key: &str| diff[key].as_str().unwrap_or_default().lines().collect::<Vec<_>>();
    let mut old = lines("oldText");
    let mut new = lines("newText");
    while !old.is_empty() && old.last() == new.last() {
        old.pop();
        new.pop();
    }
    let same = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let removed = old[same..].iter().map(|line| format!("\n-{line}"));
    let added = new[same..].iter().map(|line| format!("\n+{line}"));
    text(&diff["path"]) + &removed.chain(added).collect::<String>()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn request(update: Value, kinds: &[&str]) -> Request {
        let mut call = Call::default();
        call.update(&update);
        let option = |(n, kind)| json!({ "optionId": n, "kind": kind, "name": format!("{kind}") });
        Request::new(Value::Null, &call, &kinds.iter().enumerate().map(option).collect())
    }

    #[test]
    fn no_answer_picks_an_option_that_lasts() {
        let all = ["allow_always", "reject_always", "reject_once", "allow_once"];
        let picked = |kinds: &[&str], answer| {
            let request = request(json!({}), kinds);
            choice_for(&request.dialog, answer).map(|choice| request.option(choice).cloned())
        };
        assert_eq!(picked(&all, Answer::Allow), Ok(Some(json!(3))));
        assert_eq!(picked(&all, Answer::Deny), Ok(Some(json!(2))));
        assert_eq!(picked(&all, Answer::Choice(3)), Err(Refusal::TakesNumber(2)));
        assert_eq!(picked(&all[..2], Answer::Allow), Err(Refusal::NotOnce));
        assert_eq!(picked(&all[..2], Answer::Choice(1)), Ok(None));
        let question = ["allow_once", "allow_once"];
        assert_eq!(picked(&question, Answer::Allow), Err(Refusal::TakesNumber(3)));
        assert_eq!(picked(&question, Answer::Choice(2)), Ok(Some(json!(1))));
    }

    #[test]
    fn a_question_has_the_exact_command_or_the_changed_lines() {
        let question = |update| request(update, &[]).dialog.question;
        let input = json!({ "command": ["sh", "-c", "a b"], "cwd": "/x" });
        assert_eq!(
            question(json!({ "title": "Run", "rawInput": input })),
            "Run\nsh -c 'a b'\ncwd: /x"
        );
        let diff =
            json!({ "type": "diff", "path": "f", "oldText": "a\nb\nc", "newText": "a\nB\nc" });
        assert_eq!(question(json!({ "title": "Edit", "content": [diff] })), "Edit\nf\n-b\n+B");
    }

    #[test]
    fn a_question_that_is_cut_can_only_be_denied() {
        let input = json!({ "command": "x".repeat(MAX_QUESTION_BYTES + 1) });
        let dialog = request(json!({ "rawInput": input }), &["allow_once"]).dialog;
        assert_eq!(choice_for(&dialog, Answer::Allow), Err(Refusal::Cut));
        assert_eq!(choice_for(&dialog, Answer::Choice(1)), Err(Refusal::Cut));
        assert_eq!(choice_for(&dialog, Answer::Deny), Ok(2));
    }
}
