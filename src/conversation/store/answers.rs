//! Finds what an agent has answered, by reading its conversation from the end.
//!
//! A turn's *answer* is what the agent said after its last tool call.

use std::io;

use pulldown_cmark::{Event, Parser, TagEnd};

use super::messages::{Direction, MessageFile};
use crate::base::text::{one_line, plain, printable};
use crate::conversation::brief::title_of;
use crate::conversation::{Block, Message, Meta, Role};

const MAX_GIST_CHARS: usize = 200;
/// Enough Markdown for that many characters.
const GIST_SOURCE_BYTES: usize = 2000;
/// The latest prompt is looked for this far from the end.
const MAX_TASK_DISTANCE: u64 = 256 << 10;

#[derive(Debug, PartialEq)]
pub struct Answer {
    /// Markdown that is safe to print.
    pub text: String,
    /// Of its last message.
    pub time: i64,
}

/// What a conversation is about, for the list of sessions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gist {
    /// The conversation's id.
    pub id: String,
    /// The first line of the latest prompt, else the title.
    pub task: String,
    /// The start of the answer to that, as one line.
    pub answer: String,
    /// The claims that its tools contradict, as of its last turn's end. The latest is last.
    pub contradicted: Vec<String>,
}

impl MessageFile {
    /// The answer of the last turn, if that has one. With `before`, the turns whose prompts came
    /// after that time are left out.
    pub fn answer(&self, before: Option<i64>) -> io::Result<Option<Answer>> {
        let end = match before {
            Some(time) => self.end_of_turns_begun_by(time)?,
            None => self.end,
        };
        self.words_before(end, false)
    }

    /// What the agent last said, in whichever turn.
    pub fn last_words(&self) -> io::Result<Option<Answer>> {
        self.words_before(self.end, true)
    }

    fn end_of_turns_begun_by(&self, time: i64) -> io::Result<u64> {
        let mut end = self.end;
        for line in self.lines(self.end, Direction::Older) {
            let line = line?;
            match line.messages().iter().find(|message| message.is_prompt()) {
                Some(prompt) if prompt.time() > time => end = line.span.start,
                Some(_) => break,
                None => {}
            }
        }
        Ok(end)
    }

    /// The agent's texts that follow one another. Unless it `goes_back`, they must be the last
    /// thing before `end`.
    fn words_before(&self, end: u64, goes_back: bool) -> io::Result<Option<Answer>> {
        let mut texts = Vec::new();
        let mut time = None;
        'messages: for message in self.messages_before(end) {
            let message = message?;
            if !message.is_on_main_line() {
                // What the tool says in the user's place, as when a task ends, begins a turn too.
                if message.role == Role::User && !message.is_sidechain && !texts.is_empty() {
                    break;
                }
                continue;
            }
            for block in message.content.iter().rev() {
                match block {
                    Block::Thinking { .. } | Block::Summary { .. } => {}
                    Block::Text { text } if text.trim().is_empty() => {}
                    Block::Text { text } if message.role == Role::Assistant => {
                        time.get_or_insert(message.time());
                        texts.push(plain(text).trim_matches('\n').trim_end().to_owned());
                    }
                    _ if goes_back && texts.is_empty() => {}
                    _ => break 'messages,
                }
            }
        }
        texts.reverse();
        Ok(time.map(|time| Answer { text: texts.join("\n\n"), time }))
    }

    pub fn gist(&self, meta: &Meta) -> io::Result<Gist> {
        let task = self.latest_prompt()?.map_or(meta.title.clone(), |it| title_of(&it.text()));
        let answer = self.answer(None)?.map(|answer| gist_of(&answer.text));
        Ok(Gist {
            id: meta.id.clone(),
            task: printable(&task, MAX_GIST_CHARS),
            answer: answer.unwrap_or_default(),
            contradicted: Vec::new(),
        })
    }

    fn latest_prompt(&self) -> io::Result<Option<Message>> {
        for line in self.lines(self.end, Direction::Older) {
            let line = line?;
            if self.end - line.span.end > MAX_TASK_DISTANCE {
                break;
            }
            let is_typed = |message: &Message| message.is_prompt() && !message.text().is_empty();
            if let Some(prompt) = line.messages().into_iter().find(is_typed) {
                return Ok(Some(prompt));
            }
        }
        Ok(None)
    }
}

/// The first words of a text, without its Markdown.
fn gist_of(markdown: &str) -> String {
    let mut text = String::new();
    for event in Parser::new(&markdown[..markdown.floor_char_boundary(GIST_SOURCE_BYTES)]) {
        match event {
            Event::Text(part) | Event::Code(part) | Event::Html(part) | Event::InlineHtml(part) => {
                text += &part;
            }
            Event::End(TagEnd::Strong | TagEnd::Emphasis | TagEnd::Link) => {}
            Event::End(_) | Event::SoftBreak | Event::HardBreak => text.push(' '),
            _ => {}
        }
    }
    printable(&one_line(&text), MAX_GIST_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conversation::timestamp;

    /// A message for each word, a millisecond apart. `>` begins a prompt, `!` is a tool call, `~`
    /// is what the tool put in, and `^` begins a subagent's words.
    fn file(story: &str) -> MessageFile {
        let message = |(time, word): (i64, &str)| {
            let block = match word {
                "!" => Block::ToolUse {
                    tool_use_id: "t".into(),
                    name: "Bash".into(),
                    input: Default::default(),
                },
                _ => Block::Text { text: word.trim_start_matches('>').into() },
            };
            Message {
                timestamp: timestamp(time),
                role: if word.starts_with(['>', '~']) { Role::User } else { Role::Assistant },
                content: vec![block],
                is_meta: word == "~",
                is_sidechain: word.starts_with('^'),
                ..Message::default()
            }
        };
        MessageFile::of(&(1..).zip(story.split(' ')).map(message).collect::<Vec<_>>())
    }

    fn answer(story: &str, before: Option<i64>) -> Option<String> {
        file(story).answer(before).unwrap().map(|answer| answer.text)
    }

    #[test]
    fn an_answer_is_what_follows_the_last_tool_call_of_the_last_turn() {
        assert_eq!(answer(">ask looking ! one two ^aside ~", None).unwrap(), "one\n\ntwo");
        assert_eq!(answer(">ask started ~ finished", None).unwrap(), "finished");
        assert_eq!(answer(">ask old >again", None), None);
        assert_eq!(answer(">ask old >again looking !", None), None);
    }

    #[test]
    fn later_turns_can_be_left_out() {
        assert_eq!(answer(">a one >b two >c !", Some(2)).unwrap(), "one");
        assert_eq!(answer(">a one >b two >c !", Some(4)).unwrap(), "two");
    }

    #[test]
    fn the_last_words_may_be_of_any_turn() {
        let words = file(">ask old >again !").last_words().unwrap();
        assert_eq!(words, Some(Answer { text: "old".into(), time: 2 }));
    }

    #[test]
    fn a_gist_has_the_latest_task_and_its_answer_without_markup() {
        let gist = file(">a one >b **Done**:\n-\t`x`\x1b[2J\n-\ty").gist(&Meta::default()).unwrap();
        assert_eq!([gist.task, gist.answer], ["b", "Done: x y"]);
    }
}
