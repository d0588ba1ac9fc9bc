//! Runs the background jobs: each tenant's one after another, in the order in which they came, and tenants side by side.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    thread::JoinHandle,
    time::{Duration, Instant},
};

use factwarden_core::{Result, ids::Tenant, work::Work};
use factwarden_store::Job;
use jiff::Timestamp;

use crate::{Endpoint, Method, state::State};

const MAX_WORKERS: usize = 8;
/// A worker takes no further job after this long, so that more tenants than workers get their turns.
const SHIFT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Workers(HashMap<Tenant, JoinHandle<()>>);

impl Workers {
    /// Starts a worker for each tenant that has a job due, and no worker yet.
    pub fn start_due(&mut self, state: &Arc<State>) -> Result<()> {
        self.0.retain(|_, worker| !worker.is_finished());
        for (job, _) in due(state)? {
            if self.0.len() < MAX_WORKERS && !self.0.contains_key(&job.tenant) {
                let (state, tenant) = (state.clone(), job.tenant.clone());
                self.0.insert(job.tenant, std::thread::spawn(move || log_failure(work_for(&state, &tenant))));
            }
        }
        Ok(())
    }
}

pub fn log_failure(outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::error!(error = error.message, causes = ?error.causes(), "jobs cannot be worked on");
    }
}

/// Returns each tenant's oldest job among all the routes that this process serves, unless it is leased. So a deletion
/// cannot overtake the ingest that was sent before it.
fn due(state: &State) -> Result<Vec<(Job, &Endpoint)>> {
    if state.shutdown.has_begun() {
        return Ok(Vec::new());
    }
    let served = state.application.ledger.first_jobs()?.into_iter().filter_map(|job| {
        let endpoint = state
            .application
            .endpoints
            .iter()
            .find(|it| it.route.method != Method::Get && it.route.path == job.route)?;
        Some((job, endpoint))
    });
    let (mut tenants, now) = (HashSet::new(), Timestamp::now());
    Ok(served.filter(|(job, _)| tenants.insert(job.tenant.clone()) && job.busy_until <= now).collect())
}

fn work_for(state: &State, tenant: &Tenant) -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < SHIFT
        && let Some((job, endpoint)) = due(state)?.into_iter().find(|(job, _)| job.tenant == *tenant)
    {
        let work = Work::new(state.shutdown.clone(), None);
        let call =
            || (endpoint.call)(state.caller(&job.key_hash)?, &job.query, &state.application.ledger.job_body(&job.id)?);
        work.run(|| state.jobs.attempt(&job, endpoint, &work, call))?;
    }
    Ok(())
}
