//! A press of a button answers the dialog of that very message, or nothing.

use tonic::Code;

use super::{Part, Task};
use crate::api::answer_request::Answer;
use crate::api::{self, Empty, error_detail};
use crate::chat::Channel;
use crate::chat::ledger::Question;
use crate::chat::service::Incoming;

const STALE: &str = "Nothing was answered: that dialog is no longer open.";

pub async fn press(channel: &Channel, task: &Task, event: &Incoming, message: &str, button: &str) {
    let book = channel.ledger.read();
    let is_meant =
        |question: &&Question| question.chat == event.place.chat && question.message == message;
    let mut questions =
        book.alerts.iter().map(|alert| (alert, alert.question.as_ref().filter(is_meant)));
    let reply = match questions.find_map(|(alert, question)| Some((alert, question?))) {
        // A reaction can be put on any message.
        None if channel.service.profile().has_reactions => "",
        None => STALE,
        Some((alert, _)) if alert.is_over => STALE,
        Some((_, question)) if question.buttons.iter().all(|offered| offered.id != button) => {
            "Nothing was answered: that alert does not offer this."
        }
        Some((alert, question)) => {
            answer(channel, event, &alert.session, &question.dialog, button).await
        }
    };
    channel.answer(task, Part::new(reply)).await;
}

/// Returns what to say. If it has worked, the alert itself comes to show that.
async fn answer(
    channel: &Channel,
    event: &Incoming,
    session: &str,
    dialog: &str,
    button: &str,
) -> &'static str {
    let answer = match (button, button.parse()) {
        ("allow", _) => Answer::Allow(Empty {}),
        (_, Ok(number)) => Answer::Choice(number),
        _ => Answer::Deny(Empty {}),
    };
    let request = api::AnswerRequest {
        session: session.into(),
        dialog: dialog.into(),
        answer: Some(answer),
        ..Default::default()
    };
    let sender = channel.sender(event);
    let call = async |client: &mut api::Client| {
        client.answer_dialog(api::from_chat(request.clone(), &sender)).await
    };
    let Err(status) = channel.server.call(call).await else { return "" };
    // Its message has not passed the secret scan.
    match (status.code(), api::detail_of(&status)) {
        (_, Some(error_detail::Kind::DialogGone(_))) | (Code::NotFound, _) => STALE,
        (Code::PermissionDenied, _) => "Nothing was answered: that is not allowed from here.",
        (Code::Aborted, _) => "The dialog did not react. Have a look at the desk.",
        _ => "Nothing was answered. Try again, or answer at the desk.",
    }
}
