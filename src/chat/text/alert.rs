//! An alert as one message, and the buttons that it may have.

use super::longest_start;
use crate::api;
use crate::base::markdown::{code, code_block};
use crate::base::text::shortened;
use crate::chat::service::{Button, Profile};

/// What a block of Slack's holds, and as much as anybody wants in an alert.
const MAX_SIZE: usize = 3000;
/// Is kept free for a hint, or for the outcome that takes its place.
const LAST_LINE: usize = 250;
const MAX_LABEL_CHARS: usize = 30;
/// Each has a digit to react with.
const MAX_CHOICES: usize = 9;

pub struct Notice {
    pub text: String,
    pub buttons: Vec<Button>,
    /// What holds only while its dialog is open.
    hint: String,
}

impl Button {
    /// What stands for it where there are no buttons.
    pub fn reaction(&self) -> String {
        match self.id.as_str() {
            "allow" => "✅".into(),
            "deny" => "❌".into(),
            digit => format!("{digit}\u{fe0f}\u{20e3}"),
        }
    }

    /// The id of the button that a reaction stands for.
    pub fn of_reaction(reaction: &str) -> Option<String> {
        match reaction.replace('\u{fe0f}', "").as_str() {
            "✅" => Some("allow".into()),
            "❌" => Some("deny".into()),
            other => other.strip_suffix('\u{20e3}').map(String::from),
        }
    }
}

impl Notice {
    pub fn of(alert: &api::Alert, profile: Profile) -> Notice {
        let dialect = profile.dialect;
        // An edit in Matrix holds its text four times, and its limit is in bytes.
        let limit = if dialect == super::Dialect::Matrix {
            4 * MAX_SIZE
        } else {
            dialect.limit().min(MAX_SIZE)
        };
        let title = format!("{} **{}**", code(&alert.name), alert.news);
        let whole = alert.dialog.as_ref().map_or(alert.text.clone(), wording);
        let compose = |part: &str| {
            let is_cut = part.len() < whole.len();
            match &alert.dialog {
                Some(_) => format!(
                    "{title}\n\n{}",
                    code_block("", &format!("{part}{}", if is_cut { "…" } else { "" }))
                ),
                None => format!("{title}\n\n{part}{}", if is_cut { "…" } else { "" }),
            }
        };
        let fits = |part: &str| dialect.fits(&compose(part), limit - LAST_LINE);
        let shown = if fits(&whole) { &whole } else { longest_start(&whole, fits) };
        let text = compose(shown).trim_end().into();
        let Some(dialog) = &alert.dialog else {
            return Notice { text, buttons: Vec::new(), hint: String::new() };
        };

        let is_whole = dialog.whole && shown.len() == whole.len();
        let buttons = buttons(dialog, is_whole);
        let mut hints = Vec::new();
        if buttons.is_empty() {
            hints.push("This is answered at the desk.".into());
        } else if !is_whole {
            hints
                .push("Not all of it can be shown here, so it is allowed only at the desk.".into());
        }
        if profile.has_reactions && !buttons.is_empty() {
            let named = |button: &Button| match button.id.as_str() {
                "allow" | "deny" => format!("{} to {}", button.reaction(), button.id),
                _ => button.reaction(),
            };
            hints.push(format!(
                "React with {}.",
                Vec::from_iter(buttons.iter().map(named)).join(", ")
            ));
        }
        Notice { text, buttons, hint: hints.join(" ") }
    }

    pub fn text_with_hint(&self) -> String {
        format!("{}\n\n{}", self.text, self.hint).trim_end().into()
    }

    pub fn with_outcome(text: &str, outcome: &str) -> String {
        format!("{text}\n\n**{outcome}**")
    }
}

/// A permission has just its two buttons, so its choices would only confuse.
fn wording(dialog: &api::Dialog) -> String {
    let choices = dialog.choices.iter().zip(1..).filter(|_| !dialog.permission);
    let choices: String = choices.map(|(choice, number)| format!("\n{number}. {choice}")).collect();
    format!("{}\n{choices}", dialog.question).trim_end().into()
}

/// What was not shown whole can only be denied.
fn buttons(dialog: &api::Dialog, is_whole: bool) -> Vec<Button> {
    let button = |id: &str, label: &str| Button { id: id.into(), label: label.into() };
    let mut buttons = Vec::new();
    if is_whole && dialog.can_allow {
        buttons.push(button("allow", "Allow"));
    } else if is_whole && !dialog.permission {
        let numbered = dialog.choices.iter().zip(1..).take(MAX_CHOICES);
        for (choice, number) in numbered.filter(|(_, number)| !dialog.manual.contains(number)) {
            let label = format!("{number}. {}", shortened(choice, MAX_LABEL_CHARS, "…"));
            buttons.push(button(&number.to_string(), &label));
        }
    }
    if dialog.can_deny {
        buttons.push(button("deny", "Deny"));
    }
    buttons
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::chat::text::Dialect;

    fn notice(dialog: api::Dialog, dialect: Dialect) -> Notice {
        let alert = api::Alert {
            name: "api".into(),
            news: "needs you".into(),
            dialog: Some(dialog),
            ..Default::default()
        };
        Notice::of(
            &alert,
            Profile { dialect, prefix: '/', typing_lasts: Duration::MAX, has_reactions: true },
        )
    }

    fn ids(notice: &Notice) -> Vec<&str> {
        notice.buttons.iter().map(|button| button.id.as_str()).collect()
    }

    #[test]
    fn allow_is_offered_only_with_all_of_the_question() {
        let mut seen = [false; 2];
        for length in (1..4000).step_by(97) {
            let question = format!("{} && rm -rf .", "<".repeat(length));
            let dialog = api::Dialog {
                question: question.clone(),
                whole: true,
                permission: true,
                can_allow: true,
                can_deny: true,
                ..Default::default()
            };
            for dialect in [Dialect::Slack, Dialect::Discord, Dialect::Telegram, Dialect::Matrix] {
                let notice = notice(dialog.clone(), dialect);
                let is_whole = notice.text.contains(&question);
                assert_eq!(ids(&notice), &["allow", "deny"][usize::from(!is_whole)..]);
                let limit = if dialect == Dialect::Slack { MAX_SIZE } else { dialect.limit() };
                assert!(dialect.fits(&notice.text_with_hint(), limit));
                seen[usize::from(is_whole)] = true;
            }
        }
        assert_eq!(seen, [true; 2]);
    }

    #[test]
    fn a_question_has_a_button_for_each_choice_that_needs_no_typing() {
        let choices = ["Red", "Type something", "Blue"].map(String::from).into();
        let dialog = api::Dialog {
            question: "Which?".into(),
            choices,
            manual: vec![2],
            whole: true,
            ..Default::default()
        };
        let notice = notice(dialog, Dialect::Matrix);
        assert_eq!(ids(&notice), ["1", "3"]);
        assert!(notice.text.contains("Which?\n\n1. Red\n2. Type something\n3. Blue"));
        for button in &notice.buttons {
            assert_eq!(Button::of_reaction(&button.reaction()).as_ref(), Some(&button.id));
        }
    }
}
