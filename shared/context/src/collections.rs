//! Access to users' own collections, and the embedder that may be used for them.

use std::{collections::BTreeMap, sync::Arc};

use factwarden_core::{Code, Result, ids::Tenant};
use factwarden_models::{
    Embedder,
    endpoint::{Connection, Endpoint},
    remote_embedder::RemoteEmbedder,
};
use factwarden_store::{Collection, CollectionServer, Postgres, Qdrant, QdrantSettings};
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CollectionSettings {
    /// The Qdrant server or the PostgreSQL database that has the collection. By default, it is the index's Qdrant server.
    pub url: Option<String>,
    pub key: Option<String>,
    /// The time between syncs. With 0, the collection is synced only before each drift run.
    pub sync_minutes: f64,
    /// An OpenAI-compatible endpoint, in place of the built-in embedder.
    pub embedder_url: Option<String>,
    pub embedder_model: String,
    pub embedder_key: Option<String>,
    pub embedder_headers: BTreeMap<String, String>,
    /// The only tenant that may adopt a collection. Otherwise a tenant could adopt one that belongs to someone else.
    #[serde(skip)]
    pub tenant: Tenant,
}

impl Default for CollectionSettings {
    fn default() -> Self {
        let (url, key, embedder_url, embedder_model, embedder_key, embedder_headers, tenant) = Default::default();
        Self { url, key, sync_minutes: 10.0, embedder_url, embedder_model, embedder_key, embedder_headers, tenant }
    }
}

pub struct Collections {
    pub settings: CollectionSettings,
    pub embedder: Option<Arc<dyn Embedder>>,
    server: Option<CollectionServer>,
}

impl Collections {
    pub(crate) fn new(
        settings: CollectionSettings,
        index: &QdrantSettings,
        shared: Option<Arc<Qdrant>>,
    ) -> Result<Self> {
        if !(0.0..=1e6).contains(&settings.sync_minutes) {
            return Err(Code::InvalidSetting.error("collection.sync_minutes must be from 0 to 1000000"));
        }
        let url = settings.url.clone().or_else(|| settings.key.as_ref().and(index.url.clone()));
        let server = match Postgres::new(url.as_deref().unwrap_or_default())? {
            Some(postgres) => Some(CollectionServer::Postgres(Arc::new(postgres))),
            None => {
                let own = Qdrant::new(&QdrantSettings { url, key: settings.key.clone(), ..index.clone() })?;
                own.map(Arc::new).or(shared).map(CollectionServer::Qdrant)
            }
        };
        let embedder = |url: &String| {
            let (key, headers) = (settings.embedder_key.clone(), settings.embedder_headers.clone());
            let connection = Connection { url: url.clone(), key, headers, timeout_seconds: 120 };
            let endpoint = Endpoint::new("collection.embedder_url", connection)?;
            Ok(Arc::new(RemoteEmbedder::new(endpoint, &settings.embedder_model)) as _)
        };
        let embedder = settings.embedder_url.as_ref().map(embedder).transpose()?;
        Ok(Self { embedder, server, settings })
    }

    pub fn open(&self, name: &str) -> Result<Box<dyn Collection>> {
        let unset = || {
            Code::Conflict
                .error("set FACTWARDEN_QDRANT_URL, or collection.url, to the Qdrant server or PostgreSQL that has the collection")
        };
        self.server.as_ref().ok_or_else(unset)?.open(name)
    }
}
