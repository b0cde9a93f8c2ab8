//! The list of the other hosts' sessions, which is all that a device gets of those hosts.

use super::{Call, Caller, Stream};
use crate::engine::launch::Origin;
use crate::engine::{OtherHost, Result};

impl Caller {
    pub fn watch_hosts(&self) -> Result<Stream<Vec<OtherHost>>> {
        self.permit(Call::WatchHosts)?;
        let engine = &self.engine;
        let origin = Origin::of(engine.web.client()?, &engine.settings.catalog());
        let feed = engine.hub.feed(origin.env, engine.config.clone(), engine.problems.clone());
        Ok(self.stream(async move |sink| {
            let mut changes = feed.hosts.clone();
            let mut last = None;
            loop {
                let hosts = changes.borrow_and_update().clone();
                sink.send_if_new(hosts, &mut last).await?;
                if changes.changed().await.is_err() {
                    return Ok(());
                }
            }
        }))
    }
}
