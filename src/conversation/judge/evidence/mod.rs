//! Follows an agent's tool calls, and keeps what they show: runs, edits and files.

mod calls;
mod files;
mod outcome;
mod output;
mod programs;
mod run;
mod runners;
mod script;
mod shell;
mod signs;

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::checks::Checks;
use super::patterns::{file_name, lazy_pattern};
use calls::{Call, patched_files};
use files::Files;
pub use files::State;
pub use outcome::Outcome;
pub use output::Exit;
use output::Output;
pub use programs::Purpose;
pub use run::{Moment, Run};
pub use script::{Script, Step};

/// A claim is checked against so many of the latest commands, which keeps the work linear.
const RUNS_IN_SIGHT: usize = 300;
const PROSE_ENDINGS: [&str; 3] = [".md", ".mdx", ".rst"];

/// A call that has no result yet.
enum Awaited {
    Run(usize),
    Poll(String),
    Read(String),
    Write(Vec<String>, Moment),
}

#[derive(Default)]
pub struct Evidence<'a> {
    pub files: Files,
    runs: Vec<Run>,
    now: Moment,
    awaited: HashMap<&'a str, Awaited>,
    /// The runs whose output can still be read, by their handle or by the name of their log.
    readable: HashMap<String, usize>,
    /// For each kind of check, when something last happened that may have changed its result.
    disturbed: HashMap<Checks, Moment>,
    /// For each kind, when the agent last told the user that its failure has another cause.
    disowned: HashMap<Checks, Moment>,
    /// An edit of documentation changes the result of few checks.
    prose_edited: Moment,
    /// When something last ran that may have made files of which we know nothing.
    pub last_unseen_work: Moment,
    /// When the turn before this one began, and this one.
    turns_started: [Moment; 2],
}

impl<'a> Evidence<'a> {
    /// The latest first.
    pub fn runs(&self) -> impl Iterator<Item = &Run> + Clone {
        self.runs.iter().rev().take(RUNS_IN_SIGHT)
    }

    /// When each kind of check last passed.
    pub fn last_passes(&self) -> Vec<(Checks, Moment)> {
        let last_pass = |check: Checks| {
            let run = self.runs.iter().rfind(|run| run.has_passed(check))?;
            Some((check, run.started))
        };
        Checks::ALL.each().filter_map(last_pass).collect()
    }

    pub fn now(&self) -> Moment {
        self.now
    }

    /// Whether it ran in this turn or the one before.
    pub fn is_recent(&self, run: &Run) -> bool {
        run.started > self.turns_started[0]
    }

    /// Whether the result of a check in `run` may have changed since.
    pub fn is_stale(&self, run: &Run, check: Checks) -> bool {
        let started = run.moment_of(check);
        let reads_prose = || {
            check == Checks::FORMAT || run.label.contains("markdown") || run.failure_names(".md")
        };
        self.disturbed.get(&check).is_some_and(|at| *at > started)
            || (self.prose_edited > started && reads_prose())
    }

    /// Whether the user has been told, since `run`, that its failure has another cause.
    pub fn is_disowned(&self, run: &Run, check: Checks) -> bool {
        self.disowned.get(&check).is_some_and(|at| *at > run.started)
    }

    pub fn note_disowned(&mut self, checks: Checks) {
        self.disowned.extend((checks & Checks::CODE).each().map(|check| (check, self.now)));
    }

    pub fn note_call(&mut self, id: &'a str, name: &str, input: &Map<String, Value>) {
        self.now += 1;
        let awaited = match Call::of(name, input) {
            Call::Shell(line) => self.start_run(&line),
            Call::Poll(handle) => Awaited::Poll(handle),
            Call::Read(path) => Awaited::Read(path),
            Call::Write(paths) => Awaited::Write(paths, self.now),
            Call::Delegate => return self.note_unseen_work(),
            Call::Other => return,
        };
        self.awaited.insert(id, awaited);
    }

    pub fn note_result(&mut self, id: &str, content: &str, is_error: bool) {
        match self.awaited.remove(id) {
            Some(Awaited::Run(index)) => self.end_run(index, content, is_error),
            Some(Awaited::Poll(handle)) => self.note_poll(&handle, content, is_error),
            Some(Awaited::Read(path)) if is_error => {
                self.files.note_complaints(&[&path], content, self.now);
            }
            Some(Awaited::Read(path)) => self.read_log(&path, content),
            Some(Awaited::Write(paths, at)) => self.end_write(&paths, at, content, is_error),
            None => {}
        }
    }

    /// Takes a prompt, or a notice that a tool has put in the place of one.
    pub fn note_user_text(&mut self, text: &str, is_prompt: bool) {
        lazy_pattern!(NOTICE = r"^\s*<(?:task-notification>\s*<task-id>([\w-]+)|\w*agent.notif)");
        lazy_pattern!(
            OWN_WORK =
                r"(?i)^(\w+[,.!] )*(I|I['’]ve|I have|we) (just )?(fixed|changed|updated|ran|",
            r"reran|pushed|committed|merged|installed|created)\b",
        );
        self.now += 1;
        if let Some(notice) = NOTICE.captures(text) {
            self.note_poll(notice.get(1).map_or("", |handle| handle.as_str()), text, false);
        } else if is_prompt {
            self.turns_started = [self.turns_started[1], self.now];
            if OWN_WORK.is_match(text) {
                self.note_unseen_work();
            }
        }
    }

    fn note_unseen_work(&mut self) {
        self.last_unseen_work = self.now;
        self.disturb(Checks::ALL, self.now);
    }

    fn disturb(&mut self, checks: Checks, at: Moment) {
        for check in checks.each() {
            let latest = self.disturbed.entry(check).or_default();
            *latest = at.max(*latest);
        }
    }

    fn start_run(&mut self, line: &str) -> Awaited {
        let run = Run::new(line, self.now);
        if run.script.writes_inline {
            self.disturb(Checks::CODE, self.now);
        }
        if !run.script.only_views() || run.script.has(Purpose::Edit) {
            self.last_unseen_work = self.now;
        }
        for step in &run.script.steps {
            self.disturb(step.disturbs(), self.now);
            if let Some(log) = step.target.as_ref().filter(|_| !run.script.only_views()) {
                self.readable.insert(file_name(log).into(), self.runs.len());
            }
            self.now += 1;
        }
        if line.contains("*** Begin Patch") {
            for path in patched_files(line) {
                self.files.note(&path, State::Written, self.now);
            }
        }
        self.runs.push(run);
        Awaited::Run(self.runs.len() - 1)
    }

    fn end_run(&mut self, index: usize, content: &str, is_error: bool) {
        let output = Output::of(content, is_error);
        let script = &self.runs[index].script;
        let operands = script.steps.iter().flat_map(|step| step.words[1..].iter());
        let targets = script.steps.iter().filter_map(|step| step.target.as_ref());
        let is_path = |word: &&String| word.contains(['.', '/']);
        let paths: Vec<&str> =
            operands.chain(targets).filter(is_path).map(String::as_str).collect();
        if script.only_views() {
            self.files.note_complaints(&paths, &output.text, self.now);
        }
        for path in script.steps.iter().flat_map(Step::files_made) {
            let is_refused = output.text.contains(&format!("{path}: "));
            if output.exit == Exit::Success && !is_refused {
                self.files.note(path, State::Written, self.now);
            }
        }
        let log = paths.iter().find(|path| script.only_views() && self.log_of(path).is_some());
        if let Some(log) = log.map(|path| path.to_string()) {
            self.read_log(&log, &output.text);
        }
        self.feed(index, output);
    }

    fn feed(&mut self, index: usize, output: Output) {
        if let Exit::Running(handle) = &output.exit {
            self.readable.insert(handle.clone(), index);
            self.readable.insert(format!("{handle}.output"), index);
        }
        self.runs[index].read(output);
    }

    fn note_poll(&mut self, handle: &str, content: &str, is_error: bool) {
        match self.readable.get(handle).filter(|_| !handle.is_empty()) {
            Some(&index) => {
                let mut output = Output::of(content, is_error);
                // The mark says how the asking went, not the command.
                if output.exit == Exit::Failure(None) {
                    output.exit = Exit::Unknown;
                }
                self.feed(index, output);
            }
            // What it asks for is a subagent's work, or a shell that it types into.
            None => self.note_unseen_work(),
        }
    }

    fn log_of(&self, path: &str) -> Option<usize> {
        self.readable.get(file_name(path)).copied()
    }

    fn read_log(&mut self, path: &str, content: &str) {
        if let Some(index) = self.log_of(path) {
            self.runs[index].read(Output { text: content.into(), exit: Exit::Unknown });
        }
    }

    fn end_write(&mut self, paths: &[String], at: Moment, content: &str, is_error: bool) {
        // Codex does not mark a patch that it could not apply.
        let is_rejected = ["apply_patch verification failed", "patch rejected"]
            .iter()
            .any(|start| content.starts_with(start));
        if is_error || is_rejected {
            for path in paths {
                self.files.note_failed_write(path, content, self.now);
            }
            return;
        }
        let is_prose = |path: &String| PROSE_ENDINGS.iter().any(|end| path.ends_with(end));
        let only_prose = !paths.is_empty() && paths.iter().all(is_prose);
        if only_prose {
            self.prose_edited = at;
        } else {
            self.disturb(Checks::CODE, at);
        }
        for path in paths {
            self.files.note(path, State::Written, at);
        }
    }
}
