//! The guard's receipts and actions.

use factwarden_core::{
    Code, Result,
    error::Context,
    guard::{Action, ActionState, Receipt},
    ids::{ActionId, ReceiptId, Tenant, VersionId},
};
use jiff::Timestamp;
use sqlx::any::AnyRow;

use super::{
    Ledger,
    sql::{Columns, FAILED, Sql, json, sql},
};

fn listed<'a>(versions: impl Iterator<Item = &'a VersionId>) -> String {
    versions.map(VersionId::as_str).collect::<Vec<_>>().join(" ")
}

fn action(row: &AnyRow) -> Result<Action> {
    Ok(Action { details: row.json("details")?, ..row.json("body")? })
}

fn body(action: &Action) -> Result<String> {
    json(&Action { details: None, ..action.clone() })
}

pub(super) fn erase(tenant: &Tenant, version: &VersionId) -> Sql {
    sql!("UPDATE actions SET details = 'null' WHERE tenant = $1 AND versions LIKE '%' || $2 || '%'", tenant, version)
}

impl Ledger {
    /// Stores a receipt without waiting for the disk. It survives a crash of the process, but a power cut may lose the
    /// latest receipts.
    pub fn add_receipt(&self, tenant: &Tenant, receipt: &Receipt, question: String) -> Result<()> {
        let insert = sql!(
            "INSERT INTO receipts (id, tenant, made_at, question, versions, body) VALUES ($1, $2, $3, $4, $5, $6)",
            receipt.id,
            tenant,
            receipt.at,
            question,
            listed(receipt.passages.iter().map(|it| &it.version_id)),
            json(receipt)?,
        );
        self.runtime.block_on(insert.query().execute(&self.hasty)).map(drop).context(Code::Storage, FAILED)
    }

    pub fn receipt(&self, tenant: &Tenant, id: &ReceiptId) -> Result<Option<Receipt>> {
        self.fetch(sql!("SELECT body FROM receipts WHERE id = $1 AND tenant = $2", id, tenant))?
            .first()
            .map(|row| row.json("body"))
            .transpose()
    }

    /// Returns receipts, newest first. With a version, returns only those that include a passage of it.
    pub fn receipts(
        &self,
        tenant: &Tenant,
        version: Option<&VersionId>,
        since: Timestamp,
        until: Timestamp,
        limit: u64,
    ) -> Result<Vec<Receipt>> {
        let query = sql!(
            "SELECT body FROM receipts WHERE tenant = $1 AND made_at >= $2 AND made_at < $3",
            tenant,
            since,
            until
        )
        .with("AND versions LIKE", version.map(|version| format!("%{version}%")).as_ref())
        .with("ORDER BY made_at DESC LIMIT", Some(&limit));
        self.fetch(query)?.iter().map(|row| row.json("body")).collect()
    }

    /// Returns one receipt and a count for each question that was asked at least `times` times, most frequent first.
    pub fn frequent(&self, tenant: &Tenant, times: u64, limit: u64) -> Result<Vec<(Receipt, u64)>> {
        let query = sql!(
            "SELECT body, times FROM receipts JOIN (
                 SELECT MAX(id) AS last, COUNT(*) AS times FROM receipts WHERE tenant = $1 AND question <> ''
                 GROUP BY question HAVING COUNT(*) >= $2 ORDER BY times DESC, last LIMIT $3
             ) counted ON id = last ORDER BY times DESC, last",
            tenant,
            times,
            limit
        );
        self.fetch(query)?.iter().map(|row| Ok((row.json("body")?, row.count("times")?))).collect()
    }

    /// Deletes every tenant's old receipts and actions, except actions that still wait for a person.
    pub fn forget_receipts(&self, before: Timestamp) -> Result<()> {
        self.together([
            sql!("DELETE FROM receipts WHERE made_at < $1", before),
            sql!("DELETE FROM actions WHERE made_at < $1 AND state NOT IN ('waiting', 'incident')", before),
        ])
    }

    pub fn add_action(&self, tenant: &Tenant, action: &Action, rate_key: &String) -> Result<()> {
        let insert = sql!(
            "INSERT INTO actions (id, tenant, made_at, rate_key, state, versions, body, details) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            action.id,
            tenant,
            action.at,
            rate_key,
            action.state.to_string(),
            listed(action.versions.iter()),
            body(action)?,
            json(&action.details)?,
        );
        self.fetch(insert).map(drop)
    }

    /// Updates an action, and fails if it is no longer in the state `from`. Erased details stay erased.
    pub fn move_action(&self, from: ActionState, action: &Action) -> Result<()> {
        let moved =
            self.fetch(sql!(
            "UPDATE actions SET state = $3, body = $4, details = CASE WHEN details = 'null' THEN details ELSE $5 END
             WHERE id = $1 AND state = $2 RETURNING id",
            action.id, from.to_string(), action.state.to_string(), body(action)?, json(&action.details)?,
        ))?;
        moved
            .first()
            .map(drop)
            .ok_or_else(|| Code::Conflict.error(format!("action {} has just changed; look at it again", action.id)))
    }

    pub fn action(&self, tenant: &Tenant, id: &ActionId) -> Result<Option<Action>> {
        self.fetch(sql!("SELECT * FROM actions WHERE id = $1 AND tenant = $2", id, tenant))?
            .first()
            .map(action)
            .transpose()
    }

    /// Returns actions, newest first.
    pub fn actions(&self, tenant: &Tenant, state: Option<ActionState>, limit: u64) -> Result<Vec<Action>> {
        let query = sql!("SELECT * FROM actions WHERE tenant = $1", tenant)
            .with("AND state =", state.map(|state| state.to_string()).as_ref())
            .with("ORDER BY made_at DESC LIMIT", Some(&limit));
        self.fetch(query)?.iter().map(action).collect()
    }

    pub fn count_actions(&self, tenant: &Tenant, state: ActionState) -> Result<u64> {
        self.number(sql!(
            "SELECT COUNT(*) AS number FROM actions WHERE tenant = $1 AND state = $2",
            tenant,
            state.to_string()
        ))
    }

    pub fn actions_since(&self, tenant: &Tenant, rate_key: &String, since: Timestamp) -> Result<u64> {
        self.number(sql!(
            "SELECT COUNT(*) AS number FROM actions WHERE tenant = $1 AND rate_key = $2 AND made_at >= $3",
            tenant,
            rate_key,
            since
        ))
    }
}
