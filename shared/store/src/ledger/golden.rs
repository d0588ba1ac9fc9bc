//! The golden set.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Mutex, MutexGuard, PoisonError},
};

use factwarden_core::{
    Result,
    golden::Golden,
    ids::{QuestionId, Tenant},
};

use super::{
    Ledger,
    sql::{Columns, Sql, json, sql},
    vectors::{from_bytes, to_bytes},
    versions::LIST,
};

/// Each tenant's golden set as this process last read or wrote it. Every ingest needs the whole set.
#[derive(Default)]
pub(super) struct ParsedSets(Mutex<HashMap<Tenant, ParsedSet>>);

struct ParsedSet {
    /// The tenant's [`super::Head::golden_writes`] for which it is current.
    writes: u64,
    questions: BTreeMap<QuestionId, Golden>,
}

impl ParsedSets {
    fn sets(&self) -> MutexGuard<'_, HashMap<Tenant, ParsedSet>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Applies a committed write, which followed `earlier_writes` others.
    pub fn apply(&self, tenant: &Tenant, earlier_writes: u64, written: Vec<Golden>, removed: &[QuestionId]) {
        let mut sets = self.sets();
        if let Some(mut set) = sets.remove(tenant).filter(|set| set.writes == earlier_writes) {
            set.questions.extend(written.into_iter().map(|golden| (golden.id.clone(), golden)));
            removed.iter().for_each(|id| drop(set.questions.remove(id)));
            sets.insert(tenant.clone(), ParsedSet { writes: earlier_writes + 1, ..set });
        }
    }
}

pub(super) fn upsert(tenant: &Tenant, golden: &Golden) -> Result<Sql> {
    let vector: Vec<u8> = to_bytes(&golden.vector);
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
    pub fn has_golden(&self, tenant: &Tenant) -> Result<bool> {
        Ok(!self.fetch(sql!("SELECT id FROM golden WHERE tenant = $1 LIMIT 1", tenant))?.is_empty())
    }

    /// Returns the whole golden set, sorted by id.
    pub fn golden(&self, tenant: &Tenant) -> Result<Vec<Golden>> {
        let writes = self.head(tenant)?.golden_writes;
        if let Some(set) = self.golden_sets.sets().get(tenant).filter(|set| set.writes == writes) {
            return Ok(set.questions.values().cloned().collect());
        }
        let mut questions = BTreeMap::new();
        for row in self.fetch(sql!("SELECT vector, body FROM golden WHERE tenant = $1", tenant))? {
            let golden = Golden { vector: from_bytes(&row.column::<Vec<u8>>("vector")?), ..row.json("body")? };
            questions.insert(golden.id.clone(), golden);
        }
        let set = questions.values().cloned().collect();
        self.golden_sets.sets().insert(tenant.clone(), ParsedSet { writes, questions });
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
