//! Stores jobs, which are requests that outlive their connection, and the leases that give each to one process.

use factwarden_core::{
    Code, Result,
    ids::{JobId, Tenant, VersionId},
};
use jiff::Timestamp;
use sqlx::any::AnyRow;

use super::{
    Ledger,
    sql::{Columns, Sql, sql},
};

/// Every column except the request body, which may be large.
const COLUMNS: &str = "id, tenant, actor, key_hash, idempotency_key, request_hash, route, query, background, created_at, \
    attempts, busy_until, status, reply";

#[derive(Debug, Clone)]
pub struct Job {
    pub id: JobId,
    pub tenant: Tenant,
    pub actor: String,
    /// The hash of the API key that sent the request. The key must still be valid when the job runs.
    pub key_hash: String,
    pub idempotency_key: Option<String>,
    pub request_hash: String,
    pub route: String,
    pub query: String,
    /// Whether a background worker runs the job, rather than the request's own handler.
    pub background: bool,
    pub created_at: Timestamp,
    pub attempts: u64,
    pub busy_until: Timestamp,
    /// The HTTP status and body, once it is done.
    pub reply: Option<(u16, String)>,
}

/// The right to run one attempt at a job. The lease becomes void when a later attempt starts.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Lease {
    pub id: JobId,
    pub attempt: u64,
}

fn job(row: &AnyRow) -> Result<Job> {
    let status = row.column::<Option<i64>>("status")?.and_then(|status| status.try_into().ok());
    Ok(Job {
        id: row.parsed("id")?,
        tenant: row.parsed("tenant")?,
        actor: row.column("actor")?,
        key_hash: row.column("key_hash")?,
        idempotency_key: row.column("idempotency_key")?,
        request_hash: row.column("request_hash")?,
        route: row.column("route")?,
        query: row.column("query")?,
        background: row.flag("background")?,
        created_at: row.time("created_at")?.unwrap_or_default(),
        attempts: row.count("attempts")?,
        busy_until: row.time("busy_until")?.unwrap_or_default(),
        reply: status.zip(row.column("reply")?),
    })
}

/// Overwrites the stored replies that name an erased version, since they may quote it. The job itself is kept, so that
/// a retry does not run the request again.
pub(super) fn erase(tenant: &Tenant, version: &VersionId) -> Sql {
    let gone = r#"{"type":"about:blank","title":"Conflict","status":409,"code":"conflict","detail":"it was done, but its reply quoted a text that was erased since"}"#;
    sql!(
        "UPDATE jobs SET status = 409, reply = $3 WHERE tenant = $1 AND reply LIKE '%' || $2 || '%'",
        tenant,
        version,
        gone.to_owned()
    )
}

impl Ledger {
    fn jobs(&self, condition: Sql) -> Result<Vec<Job>> {
        let text = format!("SELECT {COLUMNS} FROM jobs WHERE {}", condition.text);
        self.fetch(Sql { text, ..condition })?.iter().map(job).collect()
    }

    /// Stores the job and returns it. If another job already has its idempotency key, returns that one instead.
    pub fn add_job(&self, job: &Job, body: Vec<u8>) -> Result<Job> {
        self.fetch(sql!(
            "INSERT INTO jobs (id, tenant, actor, key_hash, idempotency_key, request_hash, route, query, body, background,
                 created_at, attempts, busy_until)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, 0, 0) ON CONFLICT DO NOTHING",
            job.id, job.tenant, job.actor, job.key_hash, job.idempotency_key, job.request_hash, job.route, job.query, body,
            job.background, job.created_at,
        ))?;
        let same = sql!(
            "id = $1 OR tenant = $2 AND actor = $3 AND idempotency_key = $4",
            job.id,
            job.tenant,
            job.actor,
            job.idempotency_key
        );
        self.jobs(same)?.pop().ok_or_else(|| Code::Busy.error("the job was just removed; send it again"))
    }

    pub fn job(&self, tenant: &Tenant, id: &JobId) -> Result<Option<Job>> {
        Ok(self.jobs(sql!("id = $1 AND tenant = $2", id, tenant))?.pop())
    }

    pub fn job_body(&self, id: &JobId) -> Result<Vec<u8>> {
        self.fetch(sql!("SELECT body FROM jobs WHERE id = $1", id))?
            .first()
            .map_or(Ok(Vec::new()), |row| row.column("body"))
    }

    pub fn jobs_waiting(&self, tenant: &Tenant) -> Result<u64> {
        self.number(sql!(
            "SELECT COUNT(*) AS number FROM jobs WHERE tenant = $1 AND status IS NULL AND background = 1",
            tenant
        ))
    }

    /// Returns the oldest unfinished background job of each tenant and route, the oldest first.
    pub fn first_jobs(&self) -> Result<Vec<Job>> {
        self.jobs(sql!(
            "status IS NULL AND background = 1 AND NOT EXISTS (
                 SELECT 1 FROM jobs earlier WHERE earlier.status IS NULL AND earlier.background = 1
                 AND earlier.tenant = jobs.tenant AND earlier.route = jobs.route AND earlier.created_at < jobs.created_at)
             ORDER BY created_at"
        ))
    }

    /// Takes a lease on the job. Returns `None` if another process took it first.
    pub fn lease_job(&self, job: &Job, now: Timestamp, until: Timestamp) -> Result<Option<Lease>> {
        let leased = self.fetch(sql!(
            "UPDATE jobs SET attempts = attempts + 1, busy_until = $4
             WHERE id = $1 AND attempts = $2 AND busy_until <= $3 AND status IS NULL RETURNING id",
            job.id,
            job.attempts,
            now,
            until
        ))?;
        Ok((!leased.is_empty()).then(|| Lease { id: job.id.clone(), attempt: job.attempts + 1 }))
    }

    pub fn extend_lease(&self, lease: &Lease, until: Timestamp) -> Result<()> {
        self.fetch(sql!(
            "UPDATE jobs SET busy_until = $3 WHERE id = $1 AND attempts = $2",
            lease.id,
            lease.attempt,
            until
        ))
        .map(drop)
    }

    /// Gives a lease back without counting the attempt. It is for an attempt that changed nothing.
    pub fn return_lease(&self, lease: &Lease) -> Result<()> {
        let update = sql!(
            "UPDATE jobs SET attempts = attempts - 1, busy_until = 0 WHERE id = $1 AND attempts = $2",
            lease.id,
            lease.attempt
        );
        self.fetch(update).map(drop)
    }

    pub fn finish_job(&self, lease: &Lease, status: u16, reply: &String) -> Result<()> {
        let update = sql!(
            "UPDATE jobs SET status = $3, reply = $4, body = $5 WHERE id = $1 AND attempts = $2",
            lease.id,
            lease.attempt,
            u64::from(status),
            reply,
            Vec::new()
        );
        self.fetch(update).map(drop)
    }

    /// Deletes the jobs created before this time, except those that still wait for a worker.
    pub fn forget_jobs(&self, before: Timestamp) -> Result<()> {
        self.fetch(sql!("DELETE FROM jobs WHERE created_at < $1 AND (status IS NOT NULL OR background = 0)", before))
            .map(drop)
    }
}
