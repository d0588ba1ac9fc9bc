//! Stores API keys, as hashes only. A key is 256 random bits, so even a fast, unsalted hash cannot be brute-forced.

use factwarden_core::{
    Code, Result,
    caller::{Caller, Role},
    ids::{KeyName, Label, Source, Tenant, digest},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::any::AnyRow;

use super::{
    Ledger, random_hex,
    sql::{Columns, json, sql},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Key {
    pub name: KeyName,
    pub role: Role,
    /// The sources that it may speak for. Empty means any.
    #[serde(default)]
    pub sources: Vec<Source>,
    /// The access labels that it holds.
    #[serde(default)]
    pub labels: Vec<Label>,
    #[serde(default)]
    pub revoked: bool,
    /// Given once, when the key is made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

fn key(row: &AnyRow) -> Result<Key> {
    let (sources, labels, revoked) = (row.json("sources")?, row.json("labels")?, row.time("revoked_at")?.is_some());
    Ok(Key { name: row.parsed("name")?, role: row.parsed("role")?, sources, labels, revoked, secret: None })
}

impl Ledger {
    pub fn create_key(&self, tenant: &Tenant, key: Key) -> Result<Key> {
        let secret = format!("fw_{}", random_hex()?);
        let inserted = self.fetch(sql!(
            "INSERT INTO api_keys (hash, tenant, name, role, sources, labels, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT DO NOTHING RETURNING name",
            digest(&[secret.as_bytes()]),
            tenant,
            key.name,
            key.role.to_string(),
            json(&key.sources)?,
            json(&key.labels)?,
            Timestamp::now(),
        ))?;
        if inserted.is_empty() {
            return Err(Code::Conflict.error(format!(
                "the key name {} is taken; decisions name their key, so a name is never used twice",
                key.name
            )));
        }
        Ok(Key { revoked: false, secret: Some(secret), ..key })
    }

    pub fn keys(&self, tenant: &Tenant) -> Result<Vec<Key>> {
        self.fetch(sql!("SELECT * FROM api_keys WHERE tenant = $1 ORDER BY created_at", tenant))?
            .iter()
            .map(key)
            .collect()
    }

    pub fn revoke_key(&self, tenant: &Tenant, name: &KeyName) -> Result<Key> {
        let query = sql!(
            "UPDATE api_keys SET revoked_at = COALESCE(revoked_at, $3) WHERE tenant = $1 AND name = $2 RETURNING *",
            tenant,
            name,
            Timestamp::now()
        );
        self.fetch(query)?
            .first()
            .map(key)
            .ok_or_else(|| Code::NotFound.error(format!("there is no key named {name}")))?
    }

    /// Returns the caller whose key has this hash, or `None` if the key is unknown or revoked.
    pub fn caller(&self, hash: &String) -> Result<Option<Caller>> {
        let rows = self.fetch(sql!("SELECT * FROM api_keys WHERE hash = $1 AND revoked_at IS NULL", hash))?;
        let caller = |row: &AnyRow| {
            let Key { name, role, sources, labels, .. } = key(row)?;
            Ok(Caller { name: name.to_string(), tenant: row.parsed("tenant")?, role, sources, labels })
        };
        rows.first().map(caller).transpose()
    }
}
