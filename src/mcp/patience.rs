//! Keeps a long call from being given up by its client.
//!
//! opencode gives a call 60 s and Copilot 180 s, counted from the last progress notification.
//! Others have a limit that progress does not extend, so their calls must return before it.

use std::time::{Duration, Instant};

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;

const DEFAULT_TIMEOUT_SECONDS: u64 = 300;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);
/// The default of each fixed limit in seconds, by the name that the client gives.
const FIXED_LIMITS: [(&str, u64); 2] = [("codex-mcp-client", 300), ("gemini-cli-mcp-client", 600)];
/// What a call may need beyond its wait, as to deliver a prompt or to fetch the answer.
const MARGIN_SECONDS: u64 = 30;

pub type Context = RequestContext<RoleServer>;

/// How long one call waits, over all its steps.
#[derive(Clone, Copy)]
pub struct Patience {
    began: Instant,
    limit: Duration,
}

impl Patience {
    pub fn new(timeout_seconds: Option<u64>, context: &Context) -> Patience {
        let client = context.client_info().map(|client| client.name).unwrap_or_default();
        let limit = Duration::from_secs(seconds_to_wait(timeout_seconds, &client));
        Patience { began: Instant::now(), limit }
    }

    pub fn left(self) -> Duration {
        self.limit.saturating_sub(self.began.elapsed())
    }
}

/// A duration as a request's `timeout_ms`.
pub fn timeout_ms(duration: Duration) -> Option<u64> {
    Some(duration.as_millis().try_into().unwrap_or(u64::MAX))
}

fn seconds_to_wait(asked: Option<u64>, client: &str) -> u64 {
    let fixed = FIXED_LIMITS.iter().find(|(name, _)| *name == client);
    let most = fixed.map_or(u64::MAX, |(_, limit)| limit - MARGIN_SECONDS);
    asked.unwrap_or(DEFAULT_TIMEOUT_SECONDS).min(most)
}

/// Tells a client that has asked for progress that the call is alive. Returns once the client has
/// cancelled the call.
pub async fn report_until_cancelled(context: &Context) {
    if let Some(token) = context.meta.get_progress_token() {
        let began = Instant::now();
        while tokio::time::timeout(PROGRESS_INTERVAL, context.ct.cancelled()).await.is_err() {
            let seconds = began.elapsed().as_secs();
            let progress = ProgressNotificationParam::new(token.clone(), seconds as f64);
            let progress = progress.with_message(format!("waiting for {seconds} s"));
            // If the client has gone, the service ends by itself.
            _ = context.peer.notify_progress(progress).await;
        }
    }
    context.ct.cancelled().await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_ends_before_a_limit_that_progress_does_not_extend() {
        assert_eq!(seconds_to_wait(None, "opencode"), 300);
        assert_eq!(seconds_to_wait(Some(9000), "opencode"), 9000);
        assert_eq!(seconds_to_wait(None, "codex-mcp-client"), 270);
        assert_eq!(seconds_to_wait(Some(5), "codex-mcp-client"), 5);
        assert_eq!(seconds_to_wait(Some(9000), "gemini-cli-mcp-client"), 570);
    }
}
