//! Diffs, comments and branches, between the engine's types and the API's messages.

use crate::api::{self, standing::Mark};
use crate::engine::{self, DiffPart};
use crate::repo::{BranchMark, Standing};

fn change(file: engine::ChangedFile) -> api::Change {
    let change = file.change;
    api::Change {
        path: change.path,
        renamed_from: change.renamed_from.unwrap_or_default(),
        added: change.added,
        removed: change.removed,
        binary: change.binary,
        untracked: change.untracked,
        created: change.created,
        deleted: change.deleted,
        conflict: change.conflict,
        version: format!("{:08x}", change.version),
        runs_later: file.runs_later,
        instructs: file.instructs,
        modified: file.modified,
    }
}

pub fn changes(list: engine::ChangeList) -> api::ChangeList {
    api::ChangeList {
        changes: list.files.into_iter().map(change).collect(),
        files: list.count as u32,
        added: list.added,
        removed: list.removed,
    }
}

pub fn diff_part(part: DiffPart) -> api::DiffPart {
    match part {
        DiffPart::File(file, patch) => api::DiffPart { change: Some(change(file)), patch },
        DiffPart::End => api::DiffPart::default(),
    }
}

pub fn standing(standing: &Standing) -> api::Standing {
    let mark = match standing.mark {
        None => Mark::None,
        Some(BranchMark::Merged) => Mark::Merged,
        Some(BranchMark::Behind) => Mark::Behind,
        Some(BranchMark::Conflicting) => Mark::Conflicting,
    };
    api::Standing {
        mark: mark.into(),
        target: standing.target.clone(),
        ahead: standing.ahead as u32,
        behind: standing.behind as u32,
        conflicts: standing.conflicts.clone(),
        title: standing.title.clone(),
    }
}

pub fn from_api(review: api::Review) -> engine::Review {
    let comment = |api::Comment { path, line, removed, quote, text }| engine::Comment {
        path,
        line,
        removed,
        quote,
        text,
    };
    engine::Review {
        comments: review.comments.into_iter().map(comment).collect(),
        viewed: review.viewed.into_iter().collect(),
    }
}

pub fn to_api(review: engine::Review) -> api::Review {
    let comment = |engine::Comment { path, line, removed, quote, text }| api::Comment {
        path,
        line,
        removed,
        quote,
        text,
    };
    api::Review {
        comments: review.comments.into_iter().map(comment).collect(),
        viewed: review.viewed.into_iter().collect(),
    }
}
