//! Keeps the user's comments and viewed marks for a session's diff, so that they outlast a client.

use std::path::Path;

use tokio::sync::Mutex;

use super::{Call, Caller};
use crate::engine::startup::report_unusable;
use crate::engine::store::review::Review;
use crate::engine::store::{self, Unusable};
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Error, Result};

const MAX_REVIEW_BYTES: usize = 8 << 20;
/// Edits are stored in the order in which they came. No other lock is taken under it.
static TURN: Mutex<()> = Mutex::const_new(());

impl Caller {
    /// Returns the whole review, once `changes` are on the disk.
    pub async fn edit_review(&self, session: &str, changes: Review) -> Result<Review> {
        let handle = self.permit(Call::EditReview)?.session(session)?;
        let engine = self.engine.clone();
        let path = Review::path(&engine.session_dir(&handle.id));
        let edit = async move {
            let _turn = TURN.lock().await;
            on_worker(move || edit(&engine, &path, changes)).await
        };
        self.engine.shutdown.see_through(edit).await
    }
}

fn edit(engine: &Engine, path: &Path, changes: Review) -> Result<Review> {
    let before: Review = match store::read(path) {
        Ok(review) => review,
        Err(cause @ (Unusable::Missing | Unusable::Damaged(_))) => {
            report_unusable(&engine.problems, path, &cause);
            Review::default()
        }
        Err(cause) => return Err(Error::failed(format!("cannot read the comments: {cause}"))),
    };
    let mut review = before.clone();
    review.apply(changes);
    if review != before {
        let json = store::to_json(&review);
        if json.len() > MAX_REVIEW_BYTES {
            let limit = MAX_REVIEW_BYTES >> 20;
            return Err(Error::Limit(format!("a session's comments have at most {limit} MiB")));
        }
        store::replace(path, json)?;
    }
    Ok(review)
}
