//! Has the server run a job, and shows the typing mark meanwhile.

use std::convert::Infallible;
use std::rc::Rc;

use tokio::sync::watch;
use tonic::Status;

use super::{Action, Job, Part, Target, Task};
use crate::api::chat_control::Kind as Control;
use crate::api::chat_progress::Kind as Progress;
use crate::api::{self, Empty};
use crate::base::markdown::code;
use crate::base::text::counted;
use crate::chat::Channel;
use crate::chat::service::Incoming;

pub async fn run(channel: &Rc<Channel>, task: &Task, job: &Job) {
    let text = match &job.action {
        Action::Prompt(text) => {
            let is_working = watch::Sender::new(false);
            tokio::select! {
                // Whoever has lost their access meanwhile is told nothing.
                reply = prompt(channel, task, job, text, &is_working) => reply.unwrap_or_default(),
                never = show_typing(channel, &job.from, is_working.subscribe()) => match never {},
            }
        }
        Action::Renew => control(channel, job, Control::Renew(Empty {})).await,
        Action::Stop(dropped) => {
            let outcome = control(channel, job, Control::Stop(job.desk_session().into())).await;
            match dropped {
                1.. if !outcome.is_empty() => {
                    format!("{outcome} Dropped {}.", counted(dropped, "waiting message"))
                }
                _ => outcome,
            }
        }
    };
    channel.answer(task, job.reply(text)).await;
}

impl Job {
    /// Empty if it is for the chat's own.
    fn desk_session(&self) -> &str {
        match &self.target {
            Target::Desk { id, .. } => id,
            Target::Agent(_) | Target::Chat => "",
        }
    }

    fn reply(&self, text: String) -> Part {
        match &self.target {
            Target::Desk { id, name } if !text.is_empty() => Part {
                text: format!("{}:\n\n{text}", code(name)),
                owner: Some(self.from.user.clone()),
                session: Some(id.clone()),
            },
            Target::Agent(agent) if self.is_labelled && !text.is_empty() => {
                Part::new(format!("{}:\n\n{text}", code(agent)))
            }
            _ => Part::new(text),
        }
    }
}

async fn prompt(
    channel: &Channel,
    task: &Task,
    job: &Job,
    text: &str,
    is_working: &watch::Sender<bool>,
) -> Result<String, Status> {
    let request = api::ChatPrompt {
        id: task.key.clone(),
        text: text.into(),
        session: job.desk_session().into(),
        agent: if let Target::Agent(agent) = &job.target { agent.clone() } else { String::new() },
    };
    let sender = channel.sender(&job.from);
    channel
        .server
        .insist(async |client| {
            let mut steps = client
                .prompt_from_chat(api::from_chat(request.clone(), &sender))
                .await?
                .into_inner();
            while let Some(step) = steps.message().await? {
                let kind = step.kind();
                is_working
                    .send_if_modified(|is| std::mem::replace(is, kind == Progress::Working) != *is);
                match kind {
                    Progress::Done => return Ok(step.text),
                    Progress::Waiting if !step.text.is_empty() => {
                        let notices = channel.messages(task, job.reply(step.text));
                        channel
                            .ledger
                            .change(|book| {
                                for notice in notices {
                                    if book.is_first(&notice.key) {
                                        book.tasks.push(notice);
                                    }
                                }
                            })
                            .await;
                    }
                    Progress::Waiting | Progress::Working => {}
                }
            }
            Err(Status::unavailable("the stream ended early"))
        })
        .await
}

async fn control(channel: &Channel, job: &Job, kind: Control) -> String {
    let request = api::ChatControl { kind: Some(kind) };
    let sender = channel.sender(&job.from);
    let call = async |client: &mut api::Client| {
        client.control_from_chat(api::from_chat(request.clone(), &sender)).await
    };
    match channel.server.call(call).await {
        Ok(outcome) => outcome.into_inner().message,
        Err(status) if status.code() == tonic::Code::PermissionDenied => String::new(),
        // Its message has not passed the secret scan.
        Err(_) => "**Failed:** that could not be done. Have a look at the desk.".into(),
    }
}

/// The mark only informs, so its failures count for nothing.
async fn show_typing(
    channel: &Rc<Channel>,
    from: &Incoming,
    mut is_working: watch::Receiver<bool>,
) -> Infallible {
    let lasts = channel.service.profile().typing_lasts;
    loop {
        _ = is_working.wait_for(|is| *is).await;
        let _mark = Mark(channel.clone(), from.clone());
        while *is_working.borrow_and_update() {
            _ = channel.service.set_typing(&from.place, &from.id, true).await;
            _ = tokio::time::timeout(lasts, is_working.changed()).await;
        }
    }
}

/// Takes the typing mark away, however its job ends.
struct Mark(Rc<Channel>, Incoming);

impl Drop for Mark {
    fn drop(&mut self) {
        let channel = self.0.clone();
        let from = self.1.clone();
        tokio::task::spawn_local(async move {
            channel.service.set_typing(&from.place, &from.id, false).await
        });
    }
}
