//! `agents queue`, and `agents send --queue`.

use anyhow::{Result, bail};
use clap::Args;
use tonic::Status;

use super::args::Prompt;
use super::link::Link;
use super::output;
use super::send::prompt_text;
use crate::api::{self, queue_change::Kind};
use crate::base::clock;
use crate::base::text::printable;

const HEADER: [&str; 5] = ["#", "ID", "STATE", "FOR", "PROMPT"];
const MAX_PROMPT_CHARS: usize = 100;

#[derive(Args)]
pub struct Options {
    /// The session whose queue is meant
    name: String,
    #[command(flatten)]
    change: Change,
    /// Print a JSON array, with each prompt's whole text
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
#[group(multiple = false)]
struct Change {
    /// Take a prompt out of the queue
    #[arg(long, value_name = "ID")]
    cancel: Option<String>,
    /// Replace a prompt's text; - reads it from standard input
    #[arg(long, num_args = 2, value_names = ["ID", "TEXT"], allow_hyphen_values = true)]
    #[arg(action = clap::ArgAction::Set)]
    edit: Option<Vec<String>>,
    /// Give a prompt another place; 1 is the next
    #[arg(long = "move", num_args = 2, value_names = ["ID", "POSITION"])]
    #[arg(action = clap::ArgAction::Set)]
    move_to: Option<Vec<String>>,
    /// Deliver nothing until it is resumed
    #[arg(long)]
    pause: bool,
    /// Go on after a pause
    #[arg(long)]
    resume: bool,
}

impl Change {
    fn kind(self) -> Result<Option<Kind>> {
        Ok(Some(if let Some(id) = self.cancel {
            Kind::Cancel(id)
        } else if let Some([id, text]) = self.edit.as_deref() {
            Kind::Edit(api::PromptEdit { id: id.clone(), text: prompt_text(text.clone())? })
        } else if let Some([id, position]) = self.move_to.as_deref() {
            let mistake = |_| Status::invalid_argument("POSITION is a number; 1 is the next");
            let position = position.parse().map_err(mistake)?;
            Kind::Move(api::PromptMove { id: id.clone(), position })
        } else if self.pause || self.resume {
            Kind::Paused(self.pause)
        } else {
            return Ok(None);
        }))
    }
}

pub async fn run(link: &mut Link, Options { name, change, json }: Options) -> Result<()> {
    let kind = change.kind()?;
    let is_listing = kind.is_none();
    let queue = if is_listing {
        link.insist(async |client| client.get_queue(api::SessionRef::from(&*name)).await).await?
    } else {
        let change = api::QueueChange { session: name.clone(), kind };
        once(link, async |client| client.change_queue(change.clone()).await).await?
    };
    warn_of_standstill(&name, &queue);
    if json {
        output::json(&queue.to_json())?;
    } else if is_listing && queue.prompts.is_empty() {
        output::warn(&format!("nothing is queued for `{name}`"));
    } else if is_listing {
        let rows = (1..).zip(&queue.prompts).map(|(place, prompt)| row(place, prompt, &queue));
        output::table([HEADER.map(String::from)].into_iter().chain(rows))?;
    }
    Ok(())
}

/// Prints the prompt's id.
pub async fn add(link: &mut Link, prompt: Prompt) -> Result<()> {
    let request = api::QueueRequest {
        session: prompt.name,
        text: prompt_text(prompt.text)?,
        raw: prompt.raw,
        caller: link.caller(),
    };
    let queued = once(link, async |client| client.queue_prompt(request.clone()).await).await?;
    warn_of_standstill(&request.session, &queued.queue.unwrap_or_default());
    Ok(output::line(queued.id)?)
}

async fn once<T>(
    link: &mut Link,
    call: impl AsyncFn(&mut api::Client) -> Result<tonic::Response<T>, Status>,
) -> Result<T> {
    match link.at_most_once(call).await? {
        Some(reply) => Ok(reply),
        None => bail!("the server went away, so this may not be done; look with `agents queue`"),
    }
}

fn warn_of_standstill(name: &str, queue: &api::Queue) {
    if !queue.paused.is_empty() {
        let advice = format!("`agents queue {name} --resume` goes on");
        output::warn(&format!("the queue of `{name}` is paused: {}; {advice}", queue.paused));
    } else if !queue.obstacle.is_empty() {
        output::warn(&format!("the queue of `{name}` waits: {}", queue.obstacle));
    }
}

fn row(place: usize, prompt: &api::QueuedPrompt, queue: &api::Queue) -> [String; HEADER.len()] {
    let (age, _) = api::age(prompt.created, clock::now());
    let mut text = printable(&prompt.text.replace('\n', "↵"), MAX_PROMPT_CHARS);
    if prompt.text.chars().nth(MAX_PROMPT_CHARS).is_some() {
        text.push('…');
    }
    [place.to_string(), prompt.id.clone(), queue.state_of(prompt).into(), age, text]
}
