//! The index on a Qdrant server: a collection for each tenant, which any number of processes share.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use factwarden_core::{
    Code, Result,
    error::Context,
    ids::{Tenant, VersionId, digest},
};
use qdrant_client::{
    Payload,
    qdrant::{
        AcornSearchParams, Condition, CountPointsBuilder, CreateCollection, CreateFieldIndexCollectionBuilder,
        Distance, FieldType, Filter, GetPointsBuilder, KeywordIndexParamsBuilder, Modifier, NamedVectors, PointId,
        PointStruct, Query, QueryPoints, ScoredPoint, SearchParams, SparseVectorParamsBuilder,
        SparseVectorsConfigBuilder, Value, Vector, VectorInput, VectorParamsBuilder, VectorsConfigBuilder,
        VectorsSelector, vector_output, with_vectors_selector::SelectorOptions,
    },
};
use serde_json::json;

use super::{Cursor, FAILED, FILTERED, Index, Point, Scope, Scored, WORDS, sparse};
use crate::Qdrant;

const MEANING: &str = "meaning";
/// The id of the point that stores the cursor. Keeping the cursor in the collection means that the two are always lost
/// or restored together.
const CURSOR: u64 = 0;

pub struct ServerIndex {
    qdrant: Arc<Qdrant>,
    tenant: Tenant,
    /// The prefix that the names of this ledger's collections share.
    family: String,
    name: String,
    /// Holds the cursor while the collection does not exist yet, because no index change has added a point.
    unmade: Mutex<Option<Cursor>>,
}

impl ServerIndex {
    /// The collection's name includes the ledger and a hash of `stamp`, which names the embedder and extractor, so that
    /// different ledgers or models never overwrite each other's points.
    pub fn new(qdrant: Arc<Qdrant>, ledger: &str, tenant: &Tenant, stamp: &str) -> Self {
        let family = format!("factwarden-{ledger:.12}-");
        let name = format!("{family}{:.8}-{tenant}", digest(&[stamp.as_bytes()]));
        Self { qdrant, tenant: tenant.clone(), family, name, unmade: Mutex::default() }
    }

    fn unmade(&self) -> MutexGuard<'_, Option<Cursor>> {
        self.unmade.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns `None` if there is no collection, or if its creation was interrupted.
    fn stored_cursor(&self) -> Result<Option<Cursor>> {
        let request = GetPointsBuilder::new(&self.name, [PointId::from(CURSOR)]).with_payload(true).build();
        match self.qdrant.call(|| self.qdrant.client.get_points(request.clone())) {
            Err(error) if error.code == Code::NotFound => Ok(None),
            found => {
                let read = |payload| Payload::from(payload).deserialize().context(Code::Storage, FAILED);
                found?.result.pop().map(|point| read(point.payload)).transpose()
            }
        }
    }

    fn drop_collection(&self, name: &str) -> Result<()> {
        self.qdrant.call(|| self.qdrant.client.delete_collection(name)).map(drop)
    }

    fn create(&self, size: usize) -> Result<()> {
        let Qdrant { client, settings, .. } = &*self.qdrant;
        self.qdrant.require_version()?;
        self.drop_collection(&self.name)?;
        let (mut dense, mut words) = (VectorsConfigBuilder::default(), SparseVectorsConfigBuilder::default());
        dense.add_named_vector_params(MEANING, VectorParamsBuilder::new(size as u64, Distance::Dot));
        words.add_named_vector_params(WORDS, SparseVectorParamsBuilder::default().modifier(Modifier::Idf));
        self.qdrant.once(client.create_collection(CreateCollection {
            collection_name: self.name.clone(),
            vectors_config: Some(dense.into()),
            sparse_vectors_config: Some(words.into()),
            shard_number: settings.shards,
            replication_factor: settings.replicas,
            // Any replica may answer a search, so every one must have a write before it counts as done.
            write_consistency_factor: settings.replicas,
            ..Default::default()
        }))?;
        for field in FILTERED {
            let request = CreateFieldIndexCollectionBuilder::new(&self.name, field, FieldType::Keyword)
                .field_index_params(KeywordIndexParamsBuilder::default().enable_hnsw(false))
                .wait(true)
                .build();
            self.qdrant.completed(self.qdrant.call(|| client.create_field_index(request.clone()))?)?;
        }
        self.store(&Cursor::default())
    }

    fn store(&self, cursor: &Cursor) -> Result<()> {
        let payload = Payload::try_from(json!(cursor)).context(Code::Internal, "writing the cursor")?;
        self.qdrant.upsert(&self.name, [PointStruct::new(CURSOR, NamedVectors::default(), payload)])?;
        *self.unmade() = None;
        Ok(())
    }

    fn search(&self, using: &str, query: VectorInput, scope: &Scope, limit: usize, exact: bool) -> Result<Vec<Scored>> {
        if self.unmade().is_some() {
            return Ok(Vec::new());
        }
        let acorn = Some(AcornSearchParams { enable: Some(true), max_selectivity: None });
        let request = QueryPoints {
            collection_name: self.name.clone(),
            query: Some(Query::new_nearest(query)),
            using: Some(using.to_owned()),
            filter: Some(filter(scope)),
            params: Some(SearchParams { exact: Some(exact), acorn, ..Default::default() }),
            limit: Some(limit as u64),
            with_payload: Some(true.into()),
            with_vectors: Some(SelectorOptions::Include(VectorsSelector::new([MEANING.to_owned()])).into()),
            ..Default::default()
        };
        let scored = |point: ScoredPoint| {
            let (version_id, passage) = locate(&point.payload)?;
            match point.vectors?.get_vector_by_name(MEANING)? {
                vector_output::Vector::Dense(dense) => Some(Scored { version_id, passage, vector: dense.data }),
                _ => None,
            }
        };
        let found = self.qdrant.call(|| self.qdrant.client.query(request.clone())).map_err(rebuilding)?;
        found.result.into_iter().map(|point| scored(point).ok_or_else(|| Code::Storage.error(FAILED))).collect()
    }
}

impl Index for ServerIndex {
    fn cursor(&self) -> Result<Cursor> {
        let made = self.unmade().is_none();
        if made && let Some(cursor) = self.stored_cursor()? {
            return Ok(cursor);
        }
        // The lock is held during the read, so that a collection that is just being created is not marked missing.
        let mut unmade = self.unmade();
        let stored = self.stored_cursor()?;
        unmade.take_if(|_| stored.is_some());
        Ok(stored.unwrap_or_else(|| unmade.get_or_insert_default().clone()))
    }

    /// Also drops this tenant's collections that were built with other embedders or extractors.
    fn clear(&self) -> Result<()> {
        let ours = |name: &str| {
            let rest = name.strip_prefix(&self.family).and_then(|rest| rest.split_once('-'));
            rest.is_some_and(|(_stamp, tenant)| tenant == self.tenant.as_str())
        };
        let all = self.qdrant.call(|| self.qdrant.client.list_collections())?.collections;
        all.iter().filter(|one| ours(&one.name)).try_for_each(|one| self.drop_collection(&one.name))?;
        self.unmade().take();
        Ok(())
    }

    fn apply(&self, gone: &[VersionId], points: &[Point], cursor: Cursor) -> Result<()> {
        match (self.stored_cursor()?, points.first()) {
            (Some(_), _) => {}
            (None, _) if self.unmade().is_none() => return Err(rebuilding(Code::NotFound.error(&self.name))),
            (None, Some(first)) => self.create(first.vector.len())?,
            (None, None) => {
                *self.unmade() = Some(cursor);
                return Ok(());
            }
        }
        if !gone.is_empty() {
            self.qdrant.delete(&self.name, Filter::must([any("version", gone)]).into())?;
        }
        let stored = |point: &Point| {
            let (indices, values) = sparse(&point.words);
            let vectors = NamedVectors::default()
                .add_vector(MEANING, Vector::new_dense(point.vector.to_vec()))
                .add_vector(WORDS, Vector::new_sparse(indices, values));
            PointStruct::new(point.id(), vectors, Payload::try_from(point.payload(&self.tenant)).unwrap_or_default())
        };
        self.qdrant.upsert(&self.name, points.iter().map(stored))?;
        self.store(&cursor)
    }

    fn size(&self) -> Result<usize> {
        if self.unmade().is_some() {
            return Ok(0);
        }
        let request = CountPointsBuilder::new(&self.name).exact(false).build();
        let counted = self.qdrant.call(|| self.qdrant.client.count(request.clone())).map_err(rebuilding)?;
        Ok(counted.result.map_or(0, |it| it.count as usize))
    }

    fn nearest(&self, vector: &[f32], scope: &Scope, limit: usize, exact: bool) -> Result<Vec<Scored>> {
        self.search(MEANING, VectorInput::new_dense(vector), scope, limit, exact)
    }

    fn matching(&self, words: &[(String, f32)], scope: &Scope, limit: usize) -> Result<Vec<Scored>> {
        let (indices, values) = sparse(words);
        self.search(WORDS, VectorInput::new_sparse(indices, values), scope, limit, false)
    }

    fn census(&self) -> Result<HashMap<VersionId, usize>> {
        let mut counts = HashMap::new();
        if self.stored_cursor()?.is_some() {
            self.qdrant.scroll(&self.name, |point| {
                if point.id != Some(CURSOR.into()) {
                    let (version, _) = locate(&point.payload).ok_or_else(|| Code::Storage.error(FAILED))?;
                    *counts.entry(version).or_default() += 1;
                }
                Ok(())
            })?;
        }
        Ok(counts)
    }
}

/// Turns "not found" into an error to retry, so that a collection dropped during a request is not treated as empty.
fn rebuilding(error: factwarden_core::Error) -> factwarden_core::Error {
    match error.code {
        Code::NotFound => Code::Unreachable.error(format!("the index is being rebuilt; try again ({error})")),
        _ => error,
    }
}

fn locate(payload: &HashMap<String, Value>) -> Option<(VersionId, usize)> {
    Some((payload.get("version")?.as_str()?.parse().ok()?, payload.get("passage")?.as_integer()?.try_into().ok()?))
}

fn any(field: &str, values: &[impl ToString]) -> Condition {
    Condition::matches(field, values.iter().map(ToString::to_string).collect::<Vec<_>>())
}

fn filter(scope: &Scope) -> Filter {
    let mut filter = Filter::must_not((!scope.masked.is_empty()).then(|| any("version", &scope.masked)));
    if let Some(labels) = &scope.labels {
        filter.should.push(Condition::is_empty("access"));
        filter.should.extend((!labels.is_empty()).then(|| any("access", labels)));
    }
    filter
}
