//! Keeps the calls that change queues and comments in the order of their keys, and sees them
//! through a detach.

use std::collections::HashMap;
use std::time::Duration;

use tokio::sync::oneshot;

use crate::api::{self, queue_change::Kind};
use crate::base::text::printable;
use crate::ui::ids::HostId;
use crate::ui::message::Reply;
use crate::ui::request::Call;

const FINISH_TIMEOUT: Duration = Duration::from_secs(10);
const UNCONFIRMED: &str =
    "The server did not confirm your last prompt or comment; see `agents queue` or the diff.";

/// For each host, what closes when its latest such call has ended.
#[derive(Default)]
pub struct OrderedCalls(HashMap<HostId, oneshot::Receiver<()>>);

/// A call's place in the line. The next call waits until this is dropped.
#[derive(Default)]
pub struct Place {
    ahead: Option<oneshot::Receiver<()>>,
    _own: Option<oneshot::Sender<()>>,
}

impl Place {
    pub async fn reached(mut self) -> Place {
        if let Some(ahead) = self.ahead.take() {
            _ = ahead.await;
        }
        self
    }
}

impl OrderedCalls {
    /// Any other call waits for nothing.
    pub fn place_for(&mut self, host: &HostId, call: &Call) -> Place {
        if !is_ordered(call) {
            return Place::default();
        }
        let (own, ended) = oneshot::channel();
        Place { ahead: self.0.insert(host.clone(), ended), _own: Some(own) }
    }

    /// Returns what to tell the user if some call has not ended in time.
    pub async fn finish(self) -> Option<String> {
        let all_ended = async {
            for ended in self.0.into_values() {
                _ = ended.await;
            }
        };
        tokio::time::timeout(FINISH_TIMEOUT, all_ended).await.err()?;
        Some(UNCONFIRMED.into())
    }
}

fn is_ordered(call: &Call) -> bool {
    match call {
        Call::Prompt { .. } | Call::ChangeQueue(..) => true,
        // Without changes it only reads.
        Call::EditReview { changes, .. } => *changes != api::Review::default(),
        _ => false,
    }
}

/// A refusal that the cockpit can no longer show, with the text that would be lost.
pub fn loss_in(reply: &Reply) -> Option<String> {
    let (texts, failure) = match reply {
        Reply::Prompted { text, outcome: Err(failure), .. } => (vec![text], failure),
        Reply::QueueChanged(_, Kind::Edit(edit), Err(failure)) => (vec![&edit.text], failure),
        Reply::QueueChanged(_, _, Err(failure)) => (Vec::new(), failure),
        Reply::Review { changes, outcome: Err(failure), .. } if !changes.comments.is_empty() => {
            (changes.comments.iter().map(|comment| &comment.text).collect(), failure)
        }
        _ => return None,
    };
    let lost = texts.into_iter().flat_map(|text| text.lines());
    let lines = [failure.message.as_str()].into_iter().chain(lost);
    Some(lines.map(|line| printable(line, usize::MAX)).collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ui::testing::{failure, key};

    fn one_comment() -> api::Review {
        let comment = api::Comment { text: "why?".into(), ..Default::default() };
        api::Review { comments: vec![comment], ..Default::default() }
    }

    #[test]
    fn a_detach_waits_for_a_comment_but_not_for_reading_them() {
        for (changes, is_awaited) in [(one_comment(), true), (api::Review::default(), false)] {
            let mut calls = OrderedCalls::default();
            calls.place_for(&HostId::Main, &Call::EditReview { session: key("job").id, changes });
            assert_eq!(calls.0.contains_key(&HostId::Main), is_awaited);
        }
    }

    #[test]
    fn a_comment_that_was_not_stored_is_given_back() {
        let outcome = Err(failure("the disk is full"));
        let reply = Reply::Review { session: key("job"), changes: one_comment(), outcome };
        assert_eq!(loss_in(&reply).unwrap(), "the disk is full\nwhy?");
    }
}
