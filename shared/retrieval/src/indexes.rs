//! What a process keeps open for all its tenants: their indexes, and the documents that it has parsed.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use factwarden_core::{
    Result,
    ids::{Tenant, VersionId},
    text::{EXTRACTOR, ParsedDocument},
};
use factwarden_formats::PARSER;
use factwarden_store::{DataFolder, Index, Ledger, LocalIndex, Qdrant, ServerIndex};
use moka::sync::Cache;

/// The cache holds this much source text. The passages and terms of that text take several times as much memory.
const CACHED_TEXT_BYTES: u64 = 24 << 20;

/// Returns the version of the code that turns a document's bytes into passages and terms.
pub fn extractor_version() -> String {
    format!("{PARSER}.{EXTRACTOR}")
}

pub struct Indexes {
    /// Without a Qdrant server, the indexes are in the data folder.
    qdrant: Option<Arc<Qdrant>>,
    by_tenant: Mutex<HashMap<Tenant, Arc<dyn Index>>>,
    pub(crate) parsed_documents: Cache<VersionId, Arc<ParsedDocument>>,
    /// This field is dropped last, so that the folder stays locked until the indexes are closed.
    folder: DataFolder,
}

impl Indexes {
    pub fn new(folder: DataFolder, qdrant: Option<Arc<Qdrant>>) -> Self {
        let parsed_documents = Cache::builder()
            .max_capacity(CACHED_TEXT_BYTES)
            .weigher(|_, parsed: &Arc<ParsedDocument>| parsed.text.len() as u32 + 256)
            .build();
        Self { qdrant, by_tenant: Mutex::default(), parsed_documents, folder }
    }

    /// `stamp` identifies the embedder and the extractor in use. An index built with another stamp opens empty.
    pub(crate) fn open(&self, ledger: &Ledger, tenant: &Tenant, stamp: impl Fn() -> String) -> Result<Arc<dyn Index>> {
        let mut by_tenant = self.by_tenant.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = by_tenant.get(tenant) {
            return Ok(index.clone());
        }
        let index: Arc<dyn Index> = match &self.qdrant {
            Some(qdrant) => Arc::new(ServerIndex::new(qdrant.clone(), &ledger.name()?, tenant, &stamp())),
            None => Arc::new(LocalIndex::open(&self.folder.index(tenant), tenant, &stamp())?),
        };
        by_tenant.insert(tenant.clone(), index.clone());
        Ok(index)
    }
}
