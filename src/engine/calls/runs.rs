//! The calls on runs: making one, its agent's report, their records, and the server that was started
//! for them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::run_end::RunOutcome;
use super::run_start::{RunRequest, session_name};
use super::{Call, Caller, TeamRef};
use crate::base::text::counted;
use crate::engine::worker::on_worker;
use crate::engine::{Error, Leaving, Result, store};
use crate::team::ids;
use crate::team::runs::{Records, Report, Run};

const LAST: &str = "last";

/// What the engine keeps of all runs.
#[derive(Default)]
pub struct Runs {
    /// Each run under way holds a clone.
    under_way: Arc<()>,
    /// The server was started for a run, and nothing else has used it since.
    is_server_theirs: AtomicBool,
    /// Held while a report is added to.
    reporting: Mutex<()>,
}

pub struct RunList {
    pub runs: Vec<Run>,
    pub problems: Vec<String>,
}

impl Caller {
    pub async fn run_persona(&self, request: RunRequest) -> Result<RunOutcome> {
        let client = request.session.client.clone();
        let dir = request.session.dir.clone().unwrap_or_default();
        let wanted = TeamRef { dir, client: client.clone() };
        let (permit, place) = self.find_team_for_change(Call::RunPersona, wanted).await?;
        request.check()?;
        let caller = self.clone();
        let under_way = self.engine.runs.under_way.clone();
        // It goes on if its client leaves.
        let running = tokio::spawn(async move {
            let _under_way = under_way;
            let earlier = caller.engine.registry.find(&session_name(&request.id)).ok();
            let root = place.root.clone();
            let id = request.id.clone();
            let recorded = on_worker(move || Ok(Records::open(&root)?.find(&id)?));
            if earlier.is_none()
                && let Ok(Some(run)) = recorded.await
            {
                return Ok(RunOutcome::new(run, Vec::new()));
            }
            let conducting = async {
                let (handle, warnings) = match earlier {
                    Some(handle) => (handle, Vec::new()),
                    None => caller.create_run(&permit, place, request).await?,
                };
                let mut outcome = caller.conduct(handle, client).await?;
                outcome.warnings.splice(..0, warnings);
                Ok(outcome)
            };
            let outcome = conducting.await;
            if !matches!(outcome, Err(Error::Leaving)) {
                permit.record(None, &outcome);
            }
            outcome
        });
        running.await.map_err(|_| Error::Internal("the run ended in an internal error".into()))?
    }

    /// Returns what was recorded, in words for the model.
    pub async fn report_findings(&self, summary: String, findings: Vec<String>) -> Result<String> {
        let permit = self.permit(Call::ReportFindings)?;
        let refusal = || Error::failed("only the agent of an `agents run` reports findings");
        let handle = permit.principal().session().and_then(|id| self.engine.registry.get(id));
        let handle = handle.ok_or_else(refusal)?;
        let spec = handle.record().await?.spec;
        spec.run.as_ref().ok_or_else(refusal)?;
        let checkout = handle.info().project.checkout.clone();
        let engine = self.engine.clone();
        let reporting = on_worker(move || {
            let _reporting = engine.runs.reporting.lock();
            let path = engine.report_file(&spec);
            let mut report: Report = store::read(&path).unwrap_or_default();
            report.add(&summary, &findings, &checkout);
            store::replace(&path, store::to_json(&report))?;
            let recorded = format!("the report has {}", counted(report.findings.len(), "finding"));
            match report.refusal {
                Some(cause) => Err(Error::Invalid(format!("{recorded}, but {cause}; call again"))),
                None => Ok(recorded),
            }
        });
        self.carry_out(permit, Some(handle), reporting).await
    }

    /// With an id, just that one.
    pub async fn list_runs(
        &self,
        wanted: TeamRef,
        id: Option<String>,
        limit: usize,
    ) -> Result<RunList> {
        self.read_team(Call::ListRuns, wanted, move |engine, place| {
            let records = Records::open(&place.root)?;
            let Some(id) = id else {
                let (mut runs, problems) = records.all();
                if runs.is_empty() {
                    engine.teams.open(&place.root, &place.env)?;
                }
                runs.truncate(limit);
                return Ok(RunList { runs, problems });
            };
            let found =
                if id.eq_ignore_ascii_case(LAST) { records.last() } else { records.find(&id) };
            let run = found?.ok_or_else(|| Error::NoSuchRun(ids::quoted(&id)))?;
            Ok(RunList { runs: vec![run], problems: Vec::new() })
        })
        .await
    }

    /// For a client whose run is over. Returns whether the server stops.
    pub async fn release_server(&self, has_started_it: bool) -> Result<bool> {
        let permit = self.permit(Call::ReleaseServer)?;
        let engine = &self.engine;
        let Runs { under_way, is_server_theirs, .. } = &engine.runs;
        is_server_theirs.fetch_or(has_started_it, Ordering::SeqCst);
        // No session begins meanwhile.
        let naming = engine.registry.lock_naming().await;
        if Arc::strong_count(under_way) > 1 {
            return Ok(false);
        }
        let is_in_use = engine.signals.has_listeners()
            || engine.web.is_on()
            || engine.chat.gateway.is_on()
            || engine.registry.all().iter().any(|handle| !handle.info().state.has_ended());
        if !is_server_theirs.swap(false, Ordering::SeqCst) || is_in_use {
            return Ok(false);
        }
        permit.record(None, &Ok(()));
        engine.shutdown.begin(Leaving::Stop);
        drop(naming);
        engine.leave(Leaving::Stop).await;
        Ok(true)
    }
}
