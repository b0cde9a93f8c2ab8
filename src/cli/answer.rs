//! `agents answer`.

use anyhow::{Result, bail};
use clap::builder::NonEmptyStringValueParser;

use super::link::Link;
use super::output;
use crate::api::{self, answer_request::Answer};
use crate::base::text::printable;

#[derive(clap::Args)]
pub struct Args {
    /// The session that asks
    name: String,
    /// Allow it this once, deny it, or pick the choice of that number
    #[arg(value_name = "allow|deny|N", value_parser = parse_answer)]
    answer: Answer,
    /// Fail unless the dialog still has this id, which `ls --json` gives
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    dialog: Option<String>,
}

fn parse_answer(word: &str) -> Result<Answer, &'static str> {
    match (word.to_lowercase().as_str(), word.parse()) {
        ("allow", _) => Ok(Answer::Allow(api::Empty {})),
        ("deny", _) => Ok(Answer::Deny(api::Empty {})),
        (_, Ok(number @ 1..)) => Ok(Answer::Choice(number)),
        _ => Err("expected allow, deny, or the number of a choice"),
    }
}

/// It is never sent again, since the second answer might reach the next dialog.
pub async fn run(link: &mut Link, args: Args) -> Result<()> {
    let request = api::AnswerRequest {
        session: args.name,
        dialog: args.dialog.unwrap_or_default(),
        answer: Some(args.answer),
        from_session: std::env::var(crate::SESSION_VARIABLE).unwrap_or_default(),
    };
    match link.client().answer_dialog(request).await {
        Err(status) if api::is_link_failure(&status) => {
            bail!(
                "the server went away, so the answer may not have arrived; look with `agents read`"
            )
        }
        outcome => Ok(output::line(args.answer.report(&outcome?.into_inner().name))?),
    }
}

/// A dialog for a person to read before they answer it.
pub fn describe(dialog: &api::Dialog) -> String {
    let cut = if dialog.whole { "" } else { ", of which a part may be hidden" };
    let mut text = format!("\ndialog {}{cut}:\n", dialog.id);
    let choices = (1..).zip(&dialog.choices).map(|(number, label)| format!("{number}. {label}"));
    for line in dialog.question.lines().map(String::from).chain(choices) {
        text += &format!("  {}\n", printable(&line, usize::MAX));
    }
    text + "\n"
}
