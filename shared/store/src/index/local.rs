//! The index in the data folder, with Qdrant running in this process.

use std::{
    collections::HashMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockWriteGuard},
};

use factwarden_core::{
    Code, Result,
    error::Context,
    ids::{Tenant, VersionId},
};
use qdrant_edge::{
    AcornSearchParams, CreateIndex, DEFAULT_VECTOR_NAME, Distance, EdgeConfig, EdgeShard, EdgeSparseVectorParams,
    EdgeVectorParams, FieldIndexOperations, Filter, Modifier, NamedQuery, Payload, PointId, PointInsertOperations,
    PointOperations, PointStructPersisted, QueryEnum, ScrollRequest, SearchParams, SearchRequest, SparseVector,
    UpdateOperation, VectorInternal, VectorPersisted, VectorStructInternal, VectorStructPersisted, WalOptions,
    WithPayloadInterface, WithVector, external::uuid::Uuid,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Cursor, FAILED, FILTERED, Index, Point, Scope, Scored, WORDS, log};

const MEANING: &str = DEFAULT_VECTOR_NAME;
/// A write needs `SPARE_BYTES` of free disk space, plus `POINT_BYTES` for each point.
const SPARE_BYTES: u64 = 32 << 20;
const POINT_BYTES: u64 = 16 << 10;
/// Truncating the log means loading the shard again, so it waits until this much is spent, plus so much for each point.
const SPENT_LOG_BYTES: u64 = 2 << 20;
const SPENT_LOG_POINT_BYTES: u64 = 512;

/// A file that marks the shard as complete. It is removed before each write and put back after the flush, so a missing
/// one reveals a crash.
#[derive(Serialize, Deserialize)]
struct Receipt {
    stamp: String,
    cursor: Cursor,
    points: usize,
}

pub struct LocalIndex {
    folder: PathBuf,
    tenant: Tenant,
    stamp: String,
    /// The shard is created with the first point, whose vector gives the number of dimensions.
    shard: RwLock<Option<Arc<EdgeShard>>>,
    cursor: Mutex<Cursor>,
}

fn parsed<T: DeserializeOwned>(json: Value) -> Result<T> {
    serde_json::from_value(json).context(Code::Internal, "building a Qdrant request")
}

fn load(folder: &Path) -> Result<EdgeShard> {
    log::truncate(folder).context(Code::Storage, folder.display())?;
    EdgeShard::load(folder, None).context(Code::Storage, FAILED)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl LocalIndex {
    /// `stamp` names the embedder and extractor. An index with another stamp, or one that a crash interrupted, is
    /// cleared.
    pub fn open(folder: &Path, tenant: &Tenant, stamp: &str) -> Result<Self> {
        let whole = || {
            let receipt: Receipt = serde_json::from_slice(&fs::read(folder.join("receipt.json")).ok()?).ok()?;
            let shard = (receipt.stamp == stamp).then(|| load(&folder.join("shard")).ok())??;
            (shard.info().points_count == receipt.points).then(|| (Arc::new(shard), receipt.cursor))
        };
        let (shard, cursor) = whole().unzip();
        let empty = shard.is_none();
        let index = Self {
            folder: folder.to_owned(),
            tenant: tenant.clone(),
            stamp: stamp.to_owned(),
            shard: RwLock::new(shard),
            cursor: Mutex::new(cursor.unwrap_or_default()),
        };
        if empty {
            index.clear()?;
        }
        Ok(index)
    }

    fn shard(&self) -> Option<Arc<EdgeShard>> {
        self.shard.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Closes the shard once its searches have finished. No search starts until the result is dropped.
    fn close(&self) -> RwLockWriteGuard<'_, Option<Arc<EdgeShard>>> {
        let mut shard = self.shard.write().unwrap_or_else(PoisonError::into_inner);
        while shard.as_ref().is_some_and(|shard| Arc::strong_count(shard) > 1) {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        *shard = None;
        shard
    }

    fn truncate_log(&self, points: usize) -> Result<()> {
        let folder = self.folder.join("shard");
        let spent = log::spent_bytes(&folder).context(Code::Storage, folder.display())?;
        if spent < SPENT_LOG_BYTES + SPENT_LOG_POINT_BYTES * points as u64 {
            return Ok(());
        }
        let loaded = {
            let mut closed = self.close();
            load(&folder).map(|shard| *closed = Some(Arc::new(shard)))
        };
        // A shard that does not load again is cleared, so that the next request builds it anew.
        loaded.or_else(|error| self.clear().and(Err(error)))
    }

    fn create(&self, size: usize) -> Result<Arc<EdgeShard>> {
        let folder = self.folder.join("shard");
        fs::create_dir_all(&folder).context(Code::Storage, folder.display())?;
        let words = EdgeSparseVectorParams { modifier: Some(Modifier::Idf), ..EdgeSparseVectorParams::default() };
        let config = EdgeConfig {
            vectors: HashMap::from([(MEANING.into(), EdgeVectorParams::builder(size, Distance::Dot).build())]),
            sparse_vectors: HashMap::from([(WORDS.into(), words)]),
            wal_options: Some(WalOptions { segment_capacity: log::SEGMENT_BYTES, ..WalOptions::default() }),
            ..EdgeConfig::default()
        };
        let shard = Arc::new(EdgeShard::new(&folder, config).context(Code::Storage, FAILED)?);
        for field in FILTERED {
            let schema = parsed(json!({"type": "keyword", "enable_hnsw": false}))?;
            let index = FieldIndexOperations::CreateIndex(CreateIndex {
                field_name: parsed(field.into())?,
                field_schema: Some(schema),
            });
            shard.update(UpdateOperation::FieldIndexOperation(index)).context(Code::Storage, FAILED)?;
        }
        *self.shard.write().unwrap_or_else(PoisonError::into_inner) = Some(shard.clone());
        Ok(shard)
    }

    fn persisted(&self, point: &Point) -> Result<PointStructPersisted> {
        let id = Uuid::parse_str(&point.id()).context(Code::Internal, "making a point id")?;
        let vectors = [
            (MEANING.into(), VectorPersisted::Dense(point.vector.to_vec())),
            (WORDS.into(), VectorPersisted::Sparse(sparse(&point.words))),
        ];
        Ok(PointStructPersisted {
            id: PointId::Uuid(id),
            vector: VectorStructPersisted::Named(vectors.into()),
            payload: Some(parsed(point.payload(&self.tenant))?),
        })
    }

    /// Checks for free space first, because Qdrant writes through memory maps, where a full disk kills the process.
    fn require_room(&self, points: usize) -> Result<()> {
        fs::create_dir_all(&self.folder).context(Code::Storage, self.folder.display())?;
        let free = fs4::available_space(&self.folder).context(Code::Storage, self.folder.display())?;
        match SPARE_BYTES + points as u64 * POINT_BYTES {
            needed if free < needed => Err(Code::Storage.error(format!(
                "the disk is nearly full: the index in {} needs {} MiB free",
                self.folder.display(),
                needed.div_ceil(1 << 20)
            ))),
            _ => Ok(()),
        }
    }

    fn forget_receipt(&self) -> Result<()> {
        match fs::remove_file(self.folder.join("receipt.json")) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            removed => removed.and_then(|()| sync_folder(&self.folder)).context(Code::Storage, self.folder.display()),
        }
    }

    fn settle(&self, shard: &EdgeShard, cursor: Cursor) -> Result<()> {
        // Qdrant panics when a flush fails, as on a full disk.
        let flushed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| shard.flush()));
        flushed.map_err(|_| {
            Code::Storage.error(format!("cannot write the index in {}; is the disk full?", self.folder.display()))
        })?;
        self.sign(shard, cursor)
    }

    fn sign(&self, shard: &EdgeShard, cursor: Cursor) -> Result<()> {
        let receipt = Receipt { stamp: self.stamp.clone(), cursor: cursor.clone(), points: shard.info().points_count };
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&serde_json::to_vec(&receipt)?)?;
            file.persist(self.folder.join("receipt.json")).map_err(std::io::Error::from)
        };
        write().context(Code::Storage, self.folder.display())?;
        *lock(&self.cursor) = cursor;
        Ok(())
    }

    fn search(
        &self,
        name: &str,
        query: VectorInternal,
        scope: &Scope,
        limit: usize,
        exact: bool,
    ) -> Result<Vec<Scored>> {
        let Some(shard) = self.shard() else { return Ok(Vec::new()) };
        let acorn = Some(AcornSearchParams { enable: true, max_selectivity: None });
        let request = SearchRequest {
            query: QueryEnum::Nearest(NamedQuery { query, using: Some(name.into()) }),
            filter: filter(scope)?,
            params: Some(SearchParams { exact, acorn, ..SearchParams::default() }),
            limit,
            offset: 0,
            with_payload: Some(WithPayloadInterface::Bool(true)),
            with_vector: Some(WithVector::Selector(vec![MEANING.into()])),
            score_threshold: None,
        };
        let scored = |point: qdrant_edge::ScoredPoint| {
            let (version_id, passage) = locate(point.payload.as_ref())?;
            let vector = match point.vector? {
                VectorStructInternal::Named(mut named) => {
                    named.remove(MEANING).and_then(|vector| vector.try_into().ok())?
                }
                VectorStructInternal::Single(vector) => vector,
                VectorStructInternal::MultiDense(_) => return None,
            };
            Some(Scored { version_id, passage, vector })
        };
        let points = shard.search(request).context(Code::Storage, FAILED)?;
        points.into_iter().map(|point| scored(point).ok_or_else(|| Code::Storage.error(FAILED))).collect()
    }
}

impl Index for LocalIndex {
    fn cursor(&self) -> Result<Cursor> {
        Ok(lock(&self.cursor).clone())
    }

    fn clear(&self) -> Result<()> {
        // A shard flushes when it is dropped, so it must be closed before its files are removed.
        let _closed = self.close();
        *lock(&self.cursor) = Cursor::default();
        self.forget_receipt()?;
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder).context(Code::Storage, self.folder.display())?;
        }
        Ok(())
    }

    fn apply(&self, gone: &[VersionId], points: &[Point], cursor: Cursor) -> Result<()> {
        self.require_room(points.len())?;
        let shard = match (self.shard(), points.first()) {
            (Some(shard), _) => shard,
            (None, Some(first)) => self.create(first.vector.len())?,
            (None, None) => {
                *lock(&self.cursor) = cursor;
                return Ok(());
            }
        };
        self.forget_receipt()?;
        let stale = parsed(json!({"must": [{"key": "version", "match": {"any": gone}}]}))?;
        let update =
            |operation| shard.update(UpdateOperation::PointOperation(operation)).context(Code::Storage, FAILED);
        update(PointOperations::DeletePointsByFilter(stale))?;
        for points in points.chunks(1024) {
            let points = points.iter().map(|point| self.persisted(point)).collect::<Result<_>>()?;
            update(PointOperations::UpsertPoints(PointInsertOperations::PointsList(points)))?;
        }
        self.settle(&shard, cursor)
    }

    fn optimise(&self) -> Result<()> {
        let Some(shard) = self.shard() else { return Ok(()) };
        self.forget_receipt()?;
        if shard.optimize().context(Code::Storage, FAILED)? {
            self.settle(&shard, self.cursor()?)?;
        } else {
            self.sign(&shard, self.cursor()?)?;
        }
        let points = shard.info().points_count;
        drop(shard);
        self.truncate_log(points)
    }

    fn size(&self) -> Result<usize> {
        Ok(self.shard().map_or(0, |shard| shard.info().points_count))
    }

    fn nearest(&self, vector: &[f32], scope: &Scope, limit: usize, exact: bool) -> Result<Vec<Scored>> {
        self.search(MEANING, VectorInternal::Dense(vector.to_vec()), scope, limit, exact)
    }

    fn matching(&self, words: &[(String, f32)], scope: &Scope, limit: usize) -> Result<Vec<Scored>> {
        self.search(WORDS, VectorInternal::Sparse(sparse(words)), scope, limit, false)
    }

    fn census(&self) -> Result<HashMap<VersionId, usize>> {
        let mut counts = HashMap::new();
        let Some(shard) = self.shard() else { return Ok(counts) };
        let mut offset = None;
        loop {
            let with_payload = Some(WithPayloadInterface::Bool(true));
            let request = ScrollRequest {
                offset,
                limit: Some(10_000),
                filter: None,
                with_payload,
                with_vector: false.into(),
                order_by: None,
            };
            let (points, next) = shard.scroll(request).context(Code::Storage, FAILED)?;
            for point in points {
                let (version, _) = locate(point.payload.as_ref()).ok_or_else(|| Code::Storage.error(FAILED))?;
                *counts.entry(version).or_default() += 1;
            }
            offset = next;
            if offset.is_none() {
                return Ok(counts);
            }
        }
    }
}

fn sync_folder(folder: &Path) -> std::io::Result<()> {
    if cfg!(unix) { fs::File::open(folder)?.sync_all() } else { Ok(()) }
}

fn locate(payload: Option<&Payload>) -> Option<(VersionId, usize)> {
    let payload = &payload?.0;
    Some((payload.get("version")?.as_str()?.parse().ok()?, payload.get("passage")?.as_u64()? as usize))
}

fn filter(scope: &Scope) -> Result<Option<Filter>> {
    let mut filter = serde_json::Map::new();
    if !scope.masked.is_empty() {
        filter.insert("must_not".into(), json!([{"key": "version", "match": {"any": scope.masked}}]));
    }
    if let Some(labels) = &scope.labels {
        filter.insert(
            "should".into(),
            json!([{"is_empty": {"key": "access"}}, {"key": "access", "match": {"any": labels}}]),
        );
    }
    (!filter.is_empty()).then(|| parsed(filter.into())).transpose()
}

fn sparse(words: &[(String, f32)]) -> SparseVector {
    let (indices, values) = super::sparse(words);
    SparseVector { indices, values }
}
