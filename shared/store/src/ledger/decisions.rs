//! Writes and reads decisions.

use std::collections::{BTreeMap, HashMap};

use factwarden_core::{
    Code, Result,
    decision::{Record, Sealed},
    ids::{DecisionId, Tenant},
};
use sqlx::any::AnyRow;

use super::{
    Ledger,
    sql::{Columns, Sql, json, sql},
};

const PAGE: u64 = 200;

pub(super) fn insert(record: &Record, sealed: &Sealed, position: u64) -> Result<Vec<Sql>> {
    let mut statements = vec![sql!(
        "INSERT INTO decisions (id, tenant, place, document_id, version_id, action, verdict, made_at, body, previous, hash)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
        record.id,
        record.tenant,
        position,
        record.case.document_id,
        record.case.version_id,
        record.case.action.to_string(),
        record.outcome.verdict.to_string(),
        record.at,
        sealed.body,
        sealed.previous,
        sealed.hash,
    )];
    for (version, texts) in &sealed.texts {
        // A text that was erased while this decision was being made stays erased.
        statements.push(sql!(
            "INSERT INTO decision_texts (decision_id, version_id, tenant, texts) SELECT $1, $2, $3, $4
             WHERE NOT EXISTS (SELECT 1 FROM versions WHERE id = $2 AND erased = 1)",
            record.id,
            version,
            record.tenant,
            json(texts)?,
        ));
    }
    Ok(statements)
}

impl Ledger {
    pub(super) fn sealed_rows(&self, rows: &[AnyRow]) -> Result<Vec<Sealed>> {
        let ids = rows.iter().map(|row| row.column("id")).collect::<Result<Vec<String>>>()?;
        let mut texts: HashMap<String, BTreeMap<_, _>> = HashMap::new();
        for ids in ids.chunks(PAGE as usize) {
            for row in self.fetch(sql!("SELECT * FROM decision_texts WHERE decision_id IN").list(ids))? {
                texts
                    .entry(row.column("decision_id")?)
                    .or_default()
                    .insert(row.parsed("version_id")?, row.json("texts")?);
            }
        }
        let sealed = |(row, id): (&AnyRow, &String)| {
            let texts = texts.remove(id).unwrap_or_default();
            Ok(Sealed {
                body: row.column("body")?,
                previous: row.column("previous")?,
                hash: row.column("hash")?,
                texts,
            })
        };
        rows.iter().zip(&ids).map(sealed).collect()
    }

    pub fn sealed(&self, tenant: &Tenant, id: &DecisionId) -> Result<Sealed> {
        let rows = self.fetch(sql!("SELECT * FROM decisions WHERE id = $1 AND tenant = $2", id, tenant))?;
        self.sealed_rows(&rows)?.pop().ok_or_else(|| Code::NotFound.error(format!("there is no decision {id}")))
    }

    pub fn record(&self, tenant: &Tenant, id: &DecisionId) -> Result<Record> {
        self.sealed(tenant, id)?.open().map_err(|error| error.at(format!("decision {id}")))
    }

    /// Returns one page of the decisions after a position in the chain, each with its own position.
    pub fn records_after(&self, tenant: &Tenant, position: u64) -> Result<Vec<(u64, Record)>> {
        let rows = self.page(tenant, position)?;
        rows.iter()
            .zip(self.sealed_rows(&rows)?)
            .map(|(row, sealed)| Ok((row.count("place")?, sealed.open()?)))
            .collect()
    }

    pub(super) fn page(&self, tenant: &Tenant, after: u64) -> Result<Vec<AnyRow>> {
        self.fetch(sql!(
            "SELECT * FROM decisions WHERE tenant = $1 AND place > $2 ORDER BY place LIMIT $3",
            tenant,
            after,
            PAGE
        ))
    }
}
