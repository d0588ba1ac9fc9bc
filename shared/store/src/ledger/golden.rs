//! The golden set.

use factwarden_core::{
    Result,
    golden::Golden,
    ids::{QuestionId, Tenant},
};

use super::{
    Ledger,
    sql::{Columns, Sql, json, sql},
    versions::LIST,
};

pub(super) fn upsert(tenant: &Tenant, golden: &Golden) -> Result<Sql> {
    let vector: Vec<u8> = golden.vector.iter().flat_map(|value| value.to_le_bytes()).collect();
    Ok(sql!(
        "INSERT INTO golden (tenant, id, vector, body) VALUES ($1, $2, $3, $4)
         ON CONFLICT (tenant, id) DO UPDATE SET vector = $3, body = $4",
        tenant,
        golden.id,
        vector,
        json(golden)?,
    ))
}

impl Ledger {
    /// Returns the whole golden set, sorted by id.
    pub fn golden(&self, tenant: &Tenant) -> Result<Vec<Golden>> {
        let mut set = Vec::new();
        for row in self.fetch(sql!("SELECT vector, body FROM golden WHERE tenant = $1", tenant))? {
            let vector =
                row.column::<Vec<u8>>("vector")?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
            set.push(Golden { vector, ..row.json("body")? });
        }
        set.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(set)
    }

    /// Returns the questions with these ids, without their vectors.
    pub(super) fn golden_by_id(&self, tenant: &Tenant, ids: &[&QuestionId]) -> Result<Vec<Golden>> {
        let mut set = Vec::new();
        for ids in ids.chunks(LIST) {
            for row in self.fetch(sql!("SELECT body FROM golden WHERE tenant = $1 AND id IN", tenant).list(ids))? {
                set.push(row.json("body")?);
            }
        }
        Ok(set)
    }
}
