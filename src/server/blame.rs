//! Translates the answer of a blame.

use crate::{api, engine};

pub fn blamed(_: engine::Blamed) -> api::Blamed {
    api::Blamed::default()
}
