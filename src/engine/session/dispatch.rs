//! What a session does for each command and each timer, and on which thread.

use std::time::Duration;

use super::command::Reply;
use super::{Command, PROJECT_PAUSE, Session, Timer, Wake};
use crate::platform;

impl Session {
    /// Whether handling it can block or grows with the scrollback, and so needs a worker.
    pub(super) fn is_slow(&self, wake: &Wake) -> bool {
        match wake {
            Wake::Command(command) => self.is_slow_command(command),
            Wake::Timer(timer) => self.is_slow_timer(*timer),
            Wake::Exit => true,
            Wake::Writable | Wake::Hook | Wake::Foreground(_) | Wake::Project => false,
        }
    }

    fn is_slow_command(&self, command: &Command) -> bool {
        match command {
            Command::AllowHost(..)
            | Command::FollowFolder
            | Command::Start(..)
            | Command::AwaitTurns { .. }
            | Command::FallAsleep { .. }
            | Command::Close(_)
            | Command::BeginTurn { .. }
            | Command::ShowActivities { .. } => true,
            Command::ShowDialog(dialog) => dialog.is_some(),
            Command::AnswerDialog(..) => self.record.status.lifecycle.is_headless(),
            Command::ReadScreen { scrollback_after, .. } => {
                self.screen.terminal().scrollback().end() > *scrollback_after
            }
            Command::Show { viewer, .. } => self.would_resize(viewer.room),
            Command::Type { client, claim, .. } => {
                *claim && self.would_resize(self.viewers.room_of(*client))
            }
            Command::Detach(_) => self.would_resize(self.viewers.owners_room()),
            Command::Describe(_)
            | Command::GetRecord(_)
            | Command::RunsAgent(_)
            | Command::Explain(_)
            | Command::SetCaptured(_)
            | Command::SetLines { .. }
            | Command::SetStanding(_)
            | Command::Rename(_)
            | Command::BeginStop(_)
            | Command::Wake
            | Command::Delete(_)
            | Command::Hide(_)
            | Command::AddWatcher(_)
            | Command::RemoveWatcher(_)
            | Command::SetColors(..)
            | Command::Press(..)
            | Command::CheckReadiness(_)
            | Command::HoldTyping(_)
            | Command::Paste(..)
            | Command::PressInBox(..)
            | Command::SetQueue(_)
            | Command::CallForAttention(_)
            | Command::EndTurn(..) => false,
        }
    }

    fn is_slow_timer(&self, timer: Timer) -> bool {
        match timer {
            Timer::Project | Timer::Folder | Timer::Confirm | Timer::OpenCommands | Timer::Trim => {
                true
            }
            Timer::Resize => self.would_resize(self.viewers.owners_room()),
            Timer::Quiet => self.screen.is_untidy(!self.viewers.is_empty()),
            Timer::Frame => !self.screen.terminal().is_light(&[]),
            Timer::Settle => self.screen.is_displaced(),
            Timer::Typeahead => self.record.status.typeahead.is_some(),
            Timer::Publish | Timer::Observe | Timer::Continue | Timer::Notification => false,
        }
    }

    pub(super) fn handle(&mut self, wake: Wake) {
        match wake {
            Wake::Command(command) => self.carry_out(command),
            Wake::Timer(timer) => self.on_timer(timer),
            Wake::Writable => {
                if let Some(pty) = self.pty() {
                    pty.flush();
                }
            }
            Wake::Exit => self.program_ended(),
            Wake::Hook => self.read_hooks(),
            Wake::Foreground(command_line) => self.foreground_found(command_line),
            Wake::Project => self.timers.start(Timer::Project, PROJECT_PAUSE),
        }
    }

    fn carry_out(&mut self, command: Command) {
        match command {
            Command::Describe(reply) => answer(reply, self.announce()),
            Command::GetRecord(reply) => answer(reply, self.record.clone()),
            Command::RunsAgent(reply) => answer(reply, self.tracker.runs_agent()),
            Command::Explain(reply) => answer(reply, self.explain()),
            Command::ReadScreen { scrollback_after, reply } => {
                answer(reply, self.screen.read(scrollback_after))
            }
            Command::SetCaptured(captured) => self.set_captured(captured),
            Command::SetLines { added, removed } => self.set_lines(added, removed),
            Command::SetStanding(standing) => self.set_standing(standing),
            Command::Rename(name) => self.rename(name),
            Command::FollowFolder => self.follow_folder(),
            Command::AllowHost(host, reply) => answer(reply, self.allow_host(&host)),

            Command::Start(launch, reply) => answer(reply, self.start(*launch)),
            Command::AwaitTurns { scrollback, fresh, reply } => {
                self.await_turns(scrollback, fresh);
                answer(reply, ());
            }
            Command::BeginStop(reply) => {
                self.begin_stop();
                self.cancel_turn(reply);
            }
            Command::FallAsleep { unused_for, reply } => {
                answer(reply, self.fall_asleep(unused_for))
            }
            Command::Wake => self.ask_to_wake(),
            Command::Close(reply) => {
                self.close();
                answer(reply, ());
            }
            Command::Delete(reply) => {
                self.delete();
                answer(reply, ());
            }

            Command::Show { client, viewer, claim } => self.show(client, viewer, claim),
            Command::Hide(client) => self.hide(client),
            Command::AddWatcher(name) => self.add_watcher(name),
            Command::RemoveWatcher(name) => self.remove_watcher(&name),
            Command::Detach(client) => self.detach(client),
            Command::SetColors(client, colors) => self.set_colors(client, &colors),
            Command::Type { client, inputs, claim } => self.type_from_pane(client, inputs, claim),
            Command::Press(inputs, reply) => answer(reply, self.press(inputs)),
            Command::AnswerDialog(attempt, reply) => answer(reply, self.answer_dialog(attempt)),

            Command::CheckReadiness(reply) => answer(reply, self.readiness()),
            Command::HoldTyping(hold) => self.hold_typing(hold),
            Command::Paste(parts, reply) => answer(reply, self.paste_prompt(parts)),
            Command::PressInBox(key, reply) => answer(reply, self.press_in_box(key)),
            Command::SetQueue(queue) => self.set_queue(queue),
            Command::CallForAttention(message) => self.call_for_attention(message),

            Command::BeginTurn { turn, prompt, scrollback, rules, reply } => {
                self.record.status.rules = rules;
                answer(reply, self.begin_turn(turn, &prompt, scrollback))
            }
            Command::ShowActivities { first, activities, pid } => {
                self.show_activities(first, &activities, pid)
            }
            Command::ShowDialog(dialog) => self.show_dialog(dialog),
            Command::EndTurn(end, reply) => {
                self.end_turn(end);
                answer(reply, ());
            }
        }
    }

    fn on_timer(&mut self, timer: Timer) {
        const RETRY_DISK_AFTER: Duration = Duration::from_secs(5);
        // Output has its turn meanwhile.
        const NEXT_PACKING: Duration = Duration::from_millis(1);
        match timer {
            Timer::Publish => self.publish(),
            Timer::Observe => self.observe_after_probe(),
            Timer::Frame => self.end_frame(),
            Timer::Notification => self.pass_on_notification(),
            Timer::Resize => self.fit(),
            Timer::Typeahead => self.pass_on_typeahead(),
            Timer::Continue => {
                if let Some(pty) = self.pty() {
                    pty.undo_suspend();
                }
            }
            Timer::Settle => {
                self.screen.settle();
                if self.screen.is_displaced() {
                    self.timers.start(Timer::Settle, RETRY_DISK_AFTER);
                }
            }
            Timer::Quiet => {
                if self.screen.tidy(!self.viewers.is_empty()) {
                    self.timers.start(Timer::Quiet, NEXT_PACKING);
                }
            }
            Timer::Trim => platform::release_memory(),
            Timer::Project => self.follow_project(),
            Timer::Folder => self.follow_folder(),
            Timer::Confirm => self.confirm_conversation(),
            Timer::OpenCommands => self.read_open_commands(),
        }
    }
}

/// Whoever asked may have stopped waiting.
fn answer<T>(reply: Reply<T>, value: T) {
    _ = reply.send(value);
}
