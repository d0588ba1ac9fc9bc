//! Requests that survive a crash: those under an `Idempotency-Key`, and those sent with `Prefer: respond-async`.

use std::{
    collections::HashSet,
    panic::AssertUnwindSafe,
    sync::{Mutex, MutexGuard, PoisonError},
};

use factwarden_answer::{Engine, Knowledge};
use factwarden_core::{
    Code, Error, Result,
    caller::{Caller, Permission, Role},
    ids::{JobId, digest},
};
use factwarden_store::{Claim, Job};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Endpoint, Nothing, Operation, Problem, Repeat, Route};

/// A process that has not renewed its claim for this long is taken for dead.
const CLAIM: SignedDuration = SignedDuration::from_secs(15);
const KEPT: SignedDuration = SignedDuration::from_hours(7 * 24);
const MAX_ATTEMPTS: u64 = 8;
const MAX_WAITING: u64 = 10_000;
const MAX_KEY_BYTES: usize = 255;

/// An HTTP status, and a JSON body.
pub type Reply = (u16, String);

pub struct Request<'a> {
    pub endpoint: Endpoint,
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

#[derive(Serialize, Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Path)]
pub struct ByJob {
    #[param(value_type = String)]
    pub id: JobId,
}

pub struct ShowJob;

impl Operation for ShowJob {
    type Query = ByJob;
    type Body = Nothing;
    type Reply = JobView;
    const ROUTE: Route =
        Route::get("/v1/jobs/{id}", Permission::Follow, "A request that was sent with `Prefer: respond-async`.");

    fn run(knowledge: &Knowledge<'_>, ByJob { id }: ByJob, _: Nothing) -> Result<JobView> {
        let own = |job: &Job| job.actor == knowledge.caller.name || knowledge.caller.role == Role::Admin;
        let job = knowledge.ledger.job(&knowledge.tenant, &id)?.filter(own);
        job.map(JobView::from).ok_or_else(|| Code::NotFound.error(format!("this key has no job {id}")))
    }
}

fn refusal(error: Error) -> Reply {
    (error.code.status(), json!(Problem::from(error)).to_string())
}

/// The jobs that this process is at work on.
#[derive(Default)]
pub struct Jobs(Mutex<HashSet<Claim>>);

impl Jobs {
    fn claims(&self) -> MutexGuard<'_, HashSet<Claim>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Queues the request, runs it, or gives the reply that it got before. A queued job comes with its id.
    pub fn accept(&self, knowledge: &Knowledge<'_>, request: Request<'_>) -> Result<(Reply, Option<JobId>)> {
        let (Request { endpoint, query, body, key_hash, idempotency_key, background }, ledger) =
            (request, knowledge.ledger);
        if idempotency_key.as_ref().is_some_and(|key| !(1..=MAX_KEY_BYTES).contains(&key.len())) {
            return Err(Code::InvalidRequest.error(format!("an Idempotency-Key has 1 to {MAX_KEY_BYTES} bytes")));
        }
        if background {
            (endpoint.check)(query, body)?;
            if ledger.jobs_waiting(&knowledge.tenant)? >= MAX_WAITING {
                return Err(Code::Busy.error(format!("{MAX_WAITING} jobs are already waiting; try again later")));
            }
        }
        let new = Job {
            id: JobId::generate(),
            tenant: knowledge.tenant.clone(),
            actor: knowledge.caller.name.clone(),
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
        // A caller who waits brings the body again with each attempt.
        let job = ledger.add_job(&new, if background { body.to_vec() } else { Vec::new() })?;
        if job.request_hash != new.request_hash {
            return Err(Code::Conflict.error("this Idempotency-Key was used for another request"));
        }
        if background {
            let id = job.id.clone();
            return Ok(((202, json!(JobView::from(job)).to_string()), Some(id)));
        }
        let reply = match job.reply.clone() {
            Some(reply) => Some(reply),
            None => self.attempt(knowledge.engine, &job, endpoint, || (endpoint.call)(knowledge, query, body))?,
        };
        let busy =
            || Code::Busy.error("the first request with this Idempotency-Key is still running; try again shortly");
        Ok((reply.ok_or_else(busy)?, None))
    }

    /// None if another process has it.
    fn attempt(
        &self,
        engine: &Engine,
        job: &Job,
        endpoint: Endpoint,
        call: impl FnOnce() -> Result<String>,
    ) -> Result<Option<Reply>> {
        let (ledger, now) = (&engine.ledger, Timestamp::now());
        let Some(claim) = ledger.claim_job(job, now, now + CLAIM)? else { return Ok(None) };
        let limit = match endpoint.route.repeat {
            Repeat::Harmless if job.background => MAX_ATTEMPTS,
            Repeat::Harmless => u64::MAX,
            _ => 1,
        };
        self.claims().insert(claim.clone());
        let result = match claim.attempt <= limit {
            true => std::panic::catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| Err(Code::Internal.error("the request failed"))),
            false => Err(Code::Conflict.error(
                "it was interrupted, and may have taken effect; look at the decisions before you send it under a new key",
            )),
        };
        self.claims().remove(&claim);
        let reply = result.map_or_else(refusal, |reply| (200, reply));
        let recorded = match reply.0 >= 500 && claim.attempt < limit {
            true if job.background => {
                ledger.hold_job(&claim, Timestamp::now() + SignedDuration::from_secs(1 << claim.attempt))
            }
            true => ledger.hold_job(&claim, now),
            false => ledger.finish_job(&claim, reply.0, &reply.1),
        };
        if let Err(error) = recorded {
            tracing::error!(job = %job.id, error = error.message, "a job's end was not recorded");
        }
        Ok(Some(reply))
    }

    /// Runs the queued jobs that are due, of the routes that this process serves. False if there was none.
    pub fn work(
        &self,
        engine: &Engine,
        endpoints: &[Endpoint],
        caller: impl Fn(&String) -> Result<Caller>,
    ) -> Result<bool> {
        let mut worked = false;
        for job in engine.ledger.jobs_due(Timestamp::now())? {
            let Some(endpoint) = endpoints.iter().find(|it| it.route.post && it.route.path == job.route) else {
                continue;
            };
            let call = || {
                (endpoint.call)(
                    &engine.knowledge(caller(&job.key_hash)?),
                    &job.query,
                    &engine.ledger.job_body(&job.id)?,
                )
            };
            worked |= self.attempt(engine, &job, *endpoint, call)?.is_some();
        }
        Ok(worked)
    }

    /// Must be called several times within the length of a claim.
    pub fn keep(&self, engine: &Engine) -> Result<()> {
        let (claims, now) = (self.claims().clone(), Timestamp::now());
        claims.iter().try_for_each(|claim| engine.ledger.hold_job(claim, now + CLAIM))?;
        engine.ledger.forget_jobs(now - KEPT)
    }
}
