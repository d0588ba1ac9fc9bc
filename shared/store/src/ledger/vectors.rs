//! The vectors of the live versions, from which the index can be built without the models.

use std::{collections::HashMap, sync::Arc};

use factwarden_core::{
    Result,
    ids::{Tenant, VersionId},
};

use super::{
    Ledger,
    sql::{Columns, Sql, sql},
    versions::LIST,
};

pub struct Vectors {
    pub version_id: VersionId,
    /// Names the embedder and the parser that made them.
    pub stamp: String,
    pub of_passages: Vec<Arc<[f32]>>,
}

pub(super) fn to_bytes<'a>(values: impl IntoIterator<Item = &'a f32>) -> Vec<u8> {
    values.into_iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub(super) fn from_bytes(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}

impl Ledger {
    /// The statement does nothing unless the version is live, so no vector outlasts an erased text.
    pub(super) fn insert_vectors(&self, vectors: &Vectors) -> Sql {
        let insert = sql!(
            "INSERT INTO vectors (version_id, tenant, stamp, body)
             SELECT id, tenant, $2, $3 FROM versions WHERE id = $1 AND state = 'live'",
            vectors.version_id,
            vectors.stamp,
            to_bytes(vectors.of_passages.iter().flat_map(|vector| vector.iter())),
        );
        let insert = insert.then(if self.postgres { "FOR SHARE" } else { "" });
        insert.then("ON CONFLICT (version_id) DO UPDATE SET stamp = excluded.stamp, body = excluded.body")
    }

    pub fn store_vectors(&self, all: &[Vectors]) -> Result<()> {
        // On PostgreSQL, a transaction that locks several versions could deadlock with a commit.
        let at_once = if self.postgres { 1 } else { LIST };
        all.chunks(at_once).try_for_each(|some| self.together(some.iter().map(|it| self.insert_vectors(it))))
    }

    /// Returns each version's vectors end to end, if they were stored with this stamp.
    pub fn vectors(&self, versions: &[VersionId], stamp: &String) -> Result<HashMap<VersionId, Vec<f32>>> {
        let mut found = HashMap::new();
        for versions in versions.chunks(LIST) {
            let query = sql!("SELECT version_id, body FROM vectors WHERE stamp = $1 AND version_id IN", stamp);
            for row in self.fetch(query.list(versions))? {
                found.insert(row.parsed("version_id")?, from_bytes(&row.column::<Vec<u8>>("body")?));
            }
        }
        Ok(found)
    }

    pub fn forget_vectors(&self, tenant: &Tenant) -> Result<()> {
        self.fetch(sql!("DELETE FROM vectors WHERE tenant = $1", tenant)).map(drop)
    }
}
