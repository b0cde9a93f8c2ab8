//! Splits a reply into messages: only at the limit, between paragraphs if it can, and never within
//! a code block that fits one message.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::{Dialect, longest_start, render};
use crate::base::markdown::code_block;

const MAX_MESSAGES: usize = 40;
const MAX_LANGUAGE_BYTES: usize = 40;
const TOO_LONG: &str = "*The rest is too long for a chat. The session at the desk has it.*";

/// What stays together if it can.
struct Piece<'a> {
    source: &'a str,
    /// Of a code block: its language, and the code.
    code: Option<(String, String)>,
}

/// Each is Markdown. A text with nothing to show gives none.
pub fn split(text: &str, dialect: Dialect) -> Vec<String> {
    let fits = |text: &str| dialect.fits(text, dialect.limit());
    let mut messages = vec![String::new()];
    if fits(text) {
        messages[0] = text.into();
    } else {
        for piece in pieces(text) {
            add(&mut messages, &piece, &fits);
            if messages.len() > MAX_MESSAGES {
                messages.truncate(MAX_MESSAGES);
                messages.push(TOO_LONG.into());
                break;
            }
        }
    }
    messages.retain(|message| !render(message, Dialect::Plain).trim().is_empty());
    messages
}

fn add(messages: &mut Vec<String>, piece: &Piece, fits: &impl Fn(&str) -> bool) {
    if let Some(last) = messages.last_mut().filter(|last| !last.is_empty())
        && fits(&format!("{last}{}", piece.source))
    {
        return last.push_str(piece.source);
    }
    // At the start of a message, what was indented for its list would count as code.
    let (language, mut rest) = match &piece.code {
        Some((language, code)) => (Some(language), code.as_str()),
        None => (None, piece.source.trim_start()),
    };
    let wrapped =
        |part: &str| language.map_or(part.into(), |language| code_block(language, part) + "\n");
    messages.retain(|message| !message.is_empty());
    while !rest.is_empty() && messages.len() <= MAX_MESSAGES {
        let part = longest_start(rest, |part| fits(&wrapped(part)));
        messages.push(wrapped(part));
        rest = &rest[part.len()..];
    }
}

/// Together they are the whole text.
fn pieces(text: &str) -> Vec<Piece<'_>> {
    let paragraphs =
        |prose| str::split_inclusive(prose, "\n\n").map(|source| Piece { source, code: None });
    let mut pieces = Vec::new();
    let mut done = 0;
    let mut block = None;
    for (event, range) in Parser::new(text).into_offset_iter() {
        match (event, &mut block) {
            (Event::Start(Tag::CodeBlock(kind)), _) => {
                let language = match kind {
                    CodeBlockKind::Fenced(name)
                        if name.len() <= MAX_LANGUAGE_BYTES && !name.contains('`') =>
                    {
                        name.into_string()
                    }
                    _ => String::new(),
                };
                block = Some((language, String::new()));
            }
            (Event::Text(line), Some((_, code))) => code.push_str(&line),
            (Event::End(TagEnd::CodeBlock), _) => {
                let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1).max(done);
                pieces.extend(paragraphs(&text[done..start]));
                pieces.push(Piece { source: &text[start..range.end], code: block.take() });
                done = range.end;
            }
            _ => {}
        }
    }
    pieces.extend(paragraphs(&text[done..]));
    pieces
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn a_text_is_split_only_beyond_the_limit() {
        assert_eq!(split(&"é".repeat(2000), Dialect::Discord).len(), 1);
        assert_eq!(split(&"é".repeat(2001), Dialect::Discord).len(), 2);
        assert_eq!(split(&"😀".repeat(2049), Dialect::Telegram).len(), 2);
        assert_eq!(split(&format!("**{}**", "<".repeat(4096)), Dialect::Telegram).len(), 1);
        assert_eq!(split(" \n", Dialect::Slack), [""; 0]);
    }

    #[test]
    fn a_block_that_is_too_long_is_opened_again() {
        let code = "let a = 1;\n".repeat(300);
        let messages = split(
            &format!("See:\n\n- ```rust\n{}  ```", code.replace("let", "  let")),
            Dialect::Discord,
        );
        assert_eq!(messages.len(), 3);
        let inner = |message: &String| {
            message.strip_prefix("```rust\n")?.strip_suffix("```\n").map(String::from)
        };
        assert_eq!(messages[1..].iter().map(inner).collect::<Option<String>>(), Some(code));
    }

    #[test]
    fn a_huge_text_ends_with_a_notice() {
        let messages = split(&"word ".repeat(1 << 20), Dialect::Discord);
        assert_eq!(messages.len(), MAX_MESSAGES + 1);
        assert_eq!(messages[MAX_MESSAGES], TOO_LONG);
    }

    #[test]
    fn every_message_fits_and_no_word_is_lost_and_no_small_block_is_cut() {
        let mut random = fastrand::Rng::with_seed(1);
        for dialect in
            Dialect::iter().filter(|dialect| *dialect != Dialect::Matrix).cycle().take(20)
        {
            let mut numbers = 0..;
            let mut text = String::new();
            let mut blocks = Vec::new();
            for _ in 0..14 {
                let gap = random.choice([" ", "\n", " <&_ ", " 日本 "]).unwrap();
                let words: String = numbers
                    .by_ref()
                    .take(random.usize(1..120))
                    .map(|n| format!("w{n}x{gap}"))
                    .collect();
                if random.bool() {
                    blocks.push(format!("{words}\n\nend"));
                    text += &format!("```sh\n{words}\n\nend\n```\n\n");
                } else {
                    text += &format!("{}\n\n", words.repeat(random.usize(1..5)));
                }
            }
            let messages = split(&text, dialect);
            assert!(messages.iter().all(|message| dialect.size(message) <= dialect.limit()));
            let words = |text: &str| Vec::from_iter(text.split_whitespace().map(String::from));
            assert_eq!(words(&messages.join("\n")), words(&text));
            for block in blocks {
                assert!(messages.iter().any(|message| message.contains(&block)), "{block}");
            }
        }
    }
}
