//! Ages in words. Each tells the canvas when it will change, which is all that wakes an idle
//! cockpit.

use crate::api::{self, State};
use crate::ui::canvas::Canvas;
use crate::ui::model::Now;

const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
/// Stands for an age under a minute.
pub const JUST_NOW: &str = "now";

/// How long a session has been in its state. Seconds count only while it is busy.
pub fn of_state(canvas: &mut Canvas, now: Now, session: &api::Session) -> String {
    if matches!(session.state(), State::Working | State::Blocked) {
        let (text, valid_for) = api::age(session.state_since, now.millis);
        redraw_after(canvas, now, valid_for);
        text
    } else {
        in_minutes(canvas, now, session.state_since)
    }
}

pub fn in_minutes(canvas: &mut Canvas, now: Now, time: i64) -> String {
    let elapsed = now.millis - time;
    let (text, valid_for) = if elapsed < MINUTE {
        (JUST_NOW.into(), MINUTE - elapsed)
    } else {
        api::age(time, now.millis)
    };
    redraw_after(canvas, now, valid_for);
    text
}

/// The time left, as in `45m`, `3h` or `2d`. It is rounded up, so nothing is promised too soon.
pub fn until(canvas: &mut Canvas, now: Now, time: i64) -> String {
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;
    let left = time.saturating_sub(now.millis).max(1);
    let (unit, letter) = match left {
        _ if left <= 2 * HOUR => (MINUTE, 'm'),
        _ if left <= 2 * DAY => (HOUR, 'h'),
        _ => (DAY, 'd'),
    };
    redraw_after(canvas, now, (left - 1) % unit + 1);
    format!("{}{letter}", (left - 1) / unit + 1)
}

/// Rounds up to a whole second of the clock, so that many ages make one wake-up.
fn redraw_after(canvas: &mut Canvas, now: Now, millis: i64) {
    let to_whole_second = (-(now.millis + millis)).rem_euclid(SECOND);
    canvas.changes_in(millis + to_whole_second);
}
