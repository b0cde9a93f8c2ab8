//! The usage pane.

use crate::api::usage_request::By;
use crate::api::{self, State};
use crate::ui::message::{Message, Reply};
use crate::ui::request::Call;
use crate::ui::testing::*;

/// A cost of less than nothing stands for a model with no price.
pub fn report(rows: &[(&str, u64, f64)]) -> Reply {
    let row = |&(key, input, cost): &(&str, u64, f64)| api::UsageRow {
        key: key.into(),
        input,
        requests: 1,
        known_cost: cost.max(0.0),
        unpriced_requests: (cost < 0.0).into(),
        unpriced: Vec::from_iter((cost < 0.0).then(|| "my-model".into())),
        ..Default::default()
    };
    let rows = rows.iter().map(row).collect();
    Reply::Usage(By::Day, Ok(api::UsageReport { rows, ..Default::default() }))
}

#[test]
fn the_hosts_add_up_and_an_unknown_price_is_never_shown_as_nothing() {
    let mut rig = Rig::new(vec![session(1, "api")]);
    assert_eq!(rig.join(Vec::new()).prefix("$").calls().len(), 2);
    rig.reply(report(&[("2027-01-01", 1000, 2.0), ("2027-01-03", 3000, 1.0)]));
    rig.shows("$3.00 at API prices · 4k tokens").shows("Sat 01-02").shows("bars: cost");
    let reply = report(&[("2027-01-03", 5000, -1.0)]).into();
    rig.message(Message::Reply { host: Rig::other_host(), reply, doing: None });
    rig.shows("$3.00 + unknown at API prices").shows("8k  $1.00 + unknown").shows("bars: tokens");
    rig.shows("No price for my-model").press("t").shows("bars: cost");
}

#[test]
fn a_host_is_asked_again_only_once_a_turn_has_ended() {
    let mut rig = Rig::new(vec![session(1, "api")]);
    let working =
        |tokens| api::Session { state: State::Working.into(), tokens, ..session(1, "api") };
    assert_eq!(rig.change(working(0)).prefix("$").calls(), [Call::Usage { by: By::Day, days: 30 }]);
    assert_eq!(rig.reply(report(&[])).shows("No request").change(working(500)).calls(), []);
    assert_eq!(rig.change(api::Session { turns: 1, ..session(1, "api") }).calls().len(), 1);
    assert_eq!(rig.press("tab").calls(), [Call::Usage { by: By::Project, days: 30 }]);
    rig.reply(report(&[("2027-01-01", 1000, 2.0)])).lacks("$2.00");
}

#[test]
fn the_title_has_the_context_and_the_bar_the_fullest_limit_until_its_reset() {
    let limit = |minutes, percent, left| api::PlanLimit { minutes, percent, resets_at: NOW + left };
    let limits = vec![limit(300, 42, 90 * MINUTE), limit(10_080, 7, 5000 * MINUTE)];
    let mut rig =
        Rig::new(vec![api::Session { context_percent: Some(61), limits, ..session(1, "api") }]);
    rig.shows("context 61%").shows("5h limit 42% · resets in 90m");
    rig.let_pass(std::time::Duration::from_secs(90 * 60)).shows("7d limit 7% · resets in 4d");
    rig.resize(40, 12).lacks("context").shows("1 api · claude");
}
