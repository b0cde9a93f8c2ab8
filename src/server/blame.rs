//! Translates the answer of a blame.

use crate::team::trace::{Attribution, Author, BlamedRange};
use crate::{api, engine};

pub fn blamed(engine::Blamed { path, ranges, warnings }: engine::Blamed) -> api::Blamed {
    api::Blamed { path, ranges: ranges.into_iter().map(range).collect(), warnings }
}

fn range(BlamedRange { start_line, lines, by }: BlamedRange) -> api::BlamedRange {
    let end_line = start_line + lines.len() - 1;
    api::BlamedRange {
        start_line: start_line as u32,
        end_line: end_line as u32,
        lines,
        by: by.map(attribution),
    }
}

fn attribution(Attribution { author, trace, time }: Attribution) -> api::Attribution {
    let Author { tool, model, conversation, persona, ticket, rules, session } = author;
    api::Attribution { tool, model, conversation, persona, ticket, rules, session, trace, time }
}
