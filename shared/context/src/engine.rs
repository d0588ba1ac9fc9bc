//! The parts that a process opens once, and that all its requests share.

use std::{path::PathBuf, sync::Arc};

use factwarden_core::{Result, decision::ModelVersions, guard::GuardPolicy, ids::Tenant, policy::Policy};
use factwarden_models::{
    ModelSettings, Models,
    llm::{Llm, LlmSettings},
};
use factwarden_retrieval::{Answerer, AnswererSettings, Corpus, Indexes, Progress, extractor_version};
use factwarden_store::{DataFolder, Ledger, Qdrant, QdrantSettings};

use crate::{Activity, CollectionSettings, Collections};

#[derive(Default)]
pub struct EngineSettings {
    pub data: PathBuf,
    pub database_url: Option<String>,
    pub qdrant: QdrantSettings,
    pub collection: CollectionSettings,
    pub models: ModelSettings,
    pub answerer: AnswererSettings,
    pub llm: LlmSettings,
    pub policy: Policy,
    pub guard: GuardPolicy,
    pub public_url: Option<String>,
}

pub struct Engine {
    pub ledger: Arc<Ledger>,
    pub models: Models,
    pub llm: Option<Llm>,
    pub policy: Policy,
    pub guard: GuardPolicy,
    pub collections: Collections,
    /// The address at which people reach the server, if the settings give it.
    pub public_url: Option<String>,
    /// The Qdrant server that holds the index, if there is one.
    pub qdrant: Option<Arc<Qdrant>>,
    pub answerer: Answerer,
    pub activity: Activity,
    progress: Progress,
    /// This field comes last so that it is dropped last, because it holds the lock on the data folder.
    indexes: Indexes,
}

impl Engine {
    pub fn open(settings: EngineSettings, progress: Progress) -> Result<Self> {
        let models = Models::new(&settings.models)?;
        Self::with_models(settings, models, progress)
    }

    /// Opens the engine with models that are already loaded.
    pub fn with_models(settings: EngineSettings, models: Models, progress: Progress) -> Result<Self> {
        settings.policy.validate()?;
        let (answerer, llm) = (Answerer::new(settings.answerer)?, Llm::new(settings.llm)?);
        let qdrant = Qdrant::new(&settings.qdrant)?.map(Arc::new);
        let collections = Collections::new(settings.collection, &settings.qdrant, qdrant.clone())?;
        let folder = DataFolder::open(&settings.data)?;
        let ledger = Ledger::open(&settings.database_url.unwrap_or_else(|| folder.ledger_url()))?;
        Ok(Self {
            ledger: Arc::new(ledger),
            models,
            llm,
            policy: settings.policy,
            guard: settings.guard,
            collections,
            public_url: settings.public_url,
            indexes: Indexes::new(folder, qdrant.clone()),
            qdrant,
            answerer,
            activity: Activity::default(),
            progress,
        })
    }

    pub fn corpus(&self, tenant: Tenant) -> Corpus<'_> {
        let Self { ledger, indexes, models, answerer, progress, .. } = self;
        Corpus { tenant, labels: None, ledger, indexes, models, answerer, progress }
    }

    pub fn versions(&self) -> ModelVersions {
        ModelVersions {
            embedder: self.models.embedder.version().to_owned(),
            nli: self.models.nli.version().to_owned(),
            reader: self.models.reader.version().to_owned(),
            answerer: self.answerer.name(),
            extractor: extractor_version(),
            classifier: Some(self.models.injection_classifier.version().to_owned()),
            judge: Some(self.models.judge.version().to_owned()),
            ranker: Some(self.models.ranker.version().to_owned()),
            llm: self.llm.as_ref().map(|llm| llm.chat.name()),
            backend: None,
        }
    }
}
