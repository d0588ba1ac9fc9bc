//! Stores the runs of `drift`, and the progress of mail and webhook deliveries.

use factwarden_core::{
    Result,
    golden::Run,
    ids::{QuestionId, Tenant},
};
use jiff::Timestamp;

use super::{
    Ledger,
    sql::{Columns, Sql, json, sql},
};

#[derive(Debug, Clone, Copy)]
pub enum Channel {
    Mail,
    Webhook,
    /// The webhook's messages about points that are to be withdrawn.
    Withdrawals,
}

impl Channel {
    fn name(self) -> String {
        match self {
            Self::Mail => "mail".to_owned(),
            Self::Webhook => "webhook".to_owned(),
            Self::Withdrawals => "withdrawals".to_owned(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Delivery {
    /// For mail, the last scheduled time that was handled, in seconds. For the webhook, a position in the hash chain.
    pub done: u64,
    pub sent_at: Option<Timestamp>,
    /// The number of consecutive failures. `error` holds the cause of the last one.
    pub failures: u64,
    pub error: String,
    /// No delivery starts before this time, either to back off after a failure or because a process is sending.
    pub next_try: Timestamp,
}

impl Ledger {
    pub fn record_run(&self, tenant: &Tenant, run: &Run) -> Result<()> {
        self.fetch(sql!(
            "INSERT INTO drift_runs (tenant, ran_at, body) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            tenant,
            run.at,
            json(run)?
        ))
        .map(drop)
    }

    /// Returns the latest runs, newest first.
    pub fn runs(&self, tenant: &Tenant, limit: u64) -> Result<Vec<Run>> {
        self.fetch(sql!("SELECT body FROM drift_runs WHERE tenant = $1 ORDER BY ran_at DESC LIMIT $2", tenant, limit))?
            .iter()
            .map(|row| row.json("body"))
            .collect()
    }

    /// Builds the SQL that takes the text of these questions out of the stored runs.
    pub(super) fn erase_from_runs(&self, tenant: &Tenant, ids: &[QuestionId]) -> Result<Vec<Sql>> {
        let mut statements = Vec::new();
        for mut run in if ids.is_empty() { Vec::new() } else { self.runs(tenant, u64::MAX)? } {
            let remarks = run.unexplained.iter_mut().chain(&mut run.notices).chain(&mut run.not_measured);
            let erased: Vec<_> = remarks.filter(|remark| ids.contains(&remark.question_id)).collect();
            if !erased.is_empty() {
                erased.into_iter().for_each(|remark| remark.question.clear());
                let body = json(&run)?;
                statements.push(sql!(
                    "UPDATE drift_runs SET body = $3 WHERE tenant = $1 AND ran_at = $2",
                    tenant,
                    run.at,
                    body
                ));
            }
        }
        Ok(statements)
    }

    pub fn delivery(&self, tenant: &Tenant, channel: Channel) -> Result<Option<Delivery>> {
        let rows =
            self.fetch(sql!("SELECT * FROM deliveries WHERE tenant = $1 AND channel = $2", tenant, channel.name()))?;
        let Some(row) = rows.first() else { return Ok(None) };
        let (done, failures, next_try) =
            (row.count("done")?, row.count("failures")?, row.time("next_try")?.unwrap_or_default());
        Ok(Some(Delivery { done, sent_at: row.time("sent_at")?, failures, error: row.json("error")?, next_try }))
    }

    /// Moves the delivery from `from` to `to`. Returns false if another process has already moved it.
    pub fn advance(&self, tenant: &Tenant, channel: Channel, from: &Delivery, to: &Delivery) -> Result<bool> {
        let moved = self.fetch(sql!(
            "INSERT INTO deliveries (tenant, channel, done, sent_at, failures, next_try, error) VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (tenant, channel) DO UPDATE SET done = $3, sent_at = $4, failures = $5, next_try = $6, error = $7
             WHERE deliveries.done = $8 AND deliveries.next_try = $9 RETURNING done",
            tenant, channel.name(), to.done, to.sent_at, to.failures, to.next_try, json(&to.error)?, from.done, from.next_try,
        ))?;
        Ok(!moved.is_empty())
    }
}
