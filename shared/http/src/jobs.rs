//! Requests that survive a crash: those under an `Idempotency-Key`, and those sent with `Prefer: respond-async`.

use std::{
    collections::HashSet,
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use factwarden_core::{
    Code, Error, Result,
    caller::Caller,
    ids::{JobId, digest},
    work::Work,
};
use factwarden_store::{Job, Lease, Ledger};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Endpoint, Problem, Repeat};

/// A process that has not renewed its lease for this long is presumed dead.
const LEASE: SignedDuration = SignedDuration::from_secs(15);
const KEPT: SignedDuration = SignedDuration::from_hours(7 * 24);
const MAX_ATTEMPTS: u64 = 8;
const MAX_WAITING: u64 = 10_000;
const MAX_KEY_BYTES: usize = 255;

pub struct Reply {
    pub status: u16,
    pub json: String,
    /// The job's id, if it was queued to run in the background.
    pub queued: Option<JobId>,
}

impl Reply {
    pub fn done(json: String) -> Self {
        Self { status: 200, json, queued: None }
    }

    fn failed(error: Error) -> Self {
        Self { status: error.code.status(), json: json!(Problem::from(error)).to_string(), queued: None }
    }
}

pub struct Request<'a> {
    pub caller: Caller,
    pub query: &'a str,
    pub body: &'a [u8],
    pub key_hash: String,
    pub idempotency_key: Option<String>,
    pub background: bool,
}

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Waiting,
    Running,
    Done,
    Failed,
}

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct JobView {
    pub id: JobId,
    pub state: JobState,
    /// Once it is done or has failed: the status and body that the request itself would have got.
    pub status: Option<u16>,
    #[schema(value_type = Option<Value>)]
    pub reply: Option<Value>,
}

impl From<Job> for JobView {
    fn from(job: Job) -> Self {
        let state = match &job.reply {
            Some((200, _)) => JobState::Done,
            Some(_) => JobState::Failed,
            None if job.busy_until > Timestamp::now() => JobState::Running,
            None => JobState::Waiting,
        };
        let (status, reply) = job.reply.unzip();
        Self { id: job.id, state, status, reply: reply.and_then(|reply| serde_json::from_str(&reply).ok()) }
    }
}

pub struct Jobs {
    ledger: Arc<Ledger>,
    /// The leases of the jobs that this process is at work on.
    leases: Mutex<HashSet<Lease>>,
}

impl Jobs {
    pub fn new(ledger: Arc<Ledger>) -> Self {
        Self { ledger, leases: Mutex::default() }
    }

    fn leases(&self) -> MutexGuard<'_, HashSet<Lease>> {
        self.leases.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Queues the request, runs it, or returns the stored reply if it has already run.
    pub fn accept(&self, endpoint: &Endpoint, request: Request<'_>, work: &Work) -> Result<Reply> {
        let (Request { caller, query, body, key_hash, idempotency_key, background }, ledger) = (request, &self.ledger);
        if idempotency_key.as_ref().is_some_and(|key| !(1..=MAX_KEY_BYTES).contains(&key.len())) {
            return Err(Code::InvalidRequest.error(format!("an Idempotency-Key has 1 to {MAX_KEY_BYTES} bytes")));
        }
        if background {
            (endpoint.validate)(query, body)?;
            if ledger.jobs_waiting(&caller.tenant)? >= MAX_WAITING {
                return Err(Code::Busy.error(format!("{MAX_WAITING} jobs are already waiting; try again later")));
            }
        }
        let new = Job {
            id: JobId::generate(),
            tenant: caller.tenant.clone(),
            actor: caller.name.clone(),
            key_hash,
            idempotency_key,
            request_hash: digest(&[endpoint.route.path.as_bytes(), query.as_bytes(), body, &[background.into()]]),
            route: endpoint.route.path.to_owned(),
            query: query.to_owned(),
            background,
            created_at: Timestamp::now(),
            attempts: 0,
            busy_until: Timestamp::default(),
            reply: None,
        };
        // Only a background job needs its body stored. A caller who waits sends the body again with each retry.
        let job = ledger.add_job(&new, if background { body.to_vec() } else { Vec::new() })?;
        if job.request_hash != new.request_hash {
            return Err(Code::Conflict.error("this Idempotency-Key was used for another request"));
        }
        if background {
            let queued = Some(job.id.clone());
            return Ok(Reply { status: 202, json: json!(JobView::from(job)).to_string(), queued });
        }
        let reply = match job.reply.clone() {
            Some((status, json)) => Some(Reply { status, json, queued: None }),
            None => self.attempt(&job, endpoint, work, || (endpoint.call)(caller, query, body))?,
        };
        let busy =
            || Code::Busy.error("the first request with this Idempotency-Key is still running; try again shortly");
        reply.ok_or_else(busy)
    }

    /// Runs a job under a lease. Returns none if another process has the job.
    pub fn attempt(
        &self,
        job: &Job,
        endpoint: &Endpoint,
        work: &Work,
        call: impl FnOnce() -> Result<String>,
    ) -> Result<Option<Reply>> {
        let (ledger, now) = (&self.ledger, Timestamp::now());
        let Some(lease) = ledger.lease_job(job, now, now + LEASE)? else { return Ok(None) };
        let limit = match endpoint.route.repeat {
            Repeat::Harmless if job.background => MAX_ATTEMPTS,
            Repeat::Harmless => u64::MAX,
            _ => 1,
        };
        self.leases().insert(lease.clone());
        let result = match lease.attempt <= limit {
            true => std::panic::catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| Err(Code::Internal.error("the request failed"))),
            false => Err(Code::Conflict.error(
                "it was interrupted, and may have taken effect; look at the decisions before you send it under a new key",
            )),
        };
        self.leases().remove(&lease);
        let reply = result.map_or_else(Reply::failed, Reply::done);
        let recorded = match reply.status >= 500 && lease.attempt < limit {
            _ if work.was_dropped() => ledger.return_lease(&lease),
            true if job.background => {
                ledger.extend_lease(&lease, Timestamp::now() + SignedDuration::from_secs(1 << lease.attempt))
            }
            true => ledger.extend_lease(&lease, now),
            false => ledger.finish_job(&lease, reply.status, &reply.json),
        };
        if let Err(error) = recorded {
            tracing::error!(job = %job.id, error = error.message, causes = ?error.causes(), "a job's end was not recorded");
        }
        Ok(Some(reply))
    }

    /// Renews this process's leases and removes old jobs. It must be called several times within the length of a lease.
    pub fn renew_leases(&self) -> Result<()> {
        let (leases, now) = (self.leases().clone(), Timestamp::now());
        leases.iter().try_for_each(|lease| self.ledger.extend_lease(lease, now + LEASE))?;
        self.ledger.forget_jobs(now - KEPT)
    }
}
