//! The parts that every service shares, and one tenant's view of them.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use factwarden_core::{
    Code, Result,
    caller::{Caller, Role},
    decision::{Case, Decision, ModelVersions, Record, Verdict},
    document::{State, Version},
    guard::GuardPolicy,
    ids::{Tenant, VersionId},
    policy::Policy,
    text::{EXTRACTOR, Reading},
};
use factwarden_formats::PARSER;
use factwarden_models::{ModelSettings, Models};
use factwarden_store::{DataFolder, Index, Ledger, LocalIndex, Qdrant, QdrantSettings, ServerIndex};
use jiff::Timestamp;
use moka::sync::Cache;

use crate::{Answerer, AnswererSettings, CollectionSettings, Collections, Edition, Llm, LlmSettings};

/// Of source text. Its passages and terms take several times as much.
const CACHED_TEXT_BYTES: u64 = 24 << 20;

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
}

/// Told of slow work: what it is, how much is done, and of how much.
pub type Progress = Box<dyn Fn(&str, u64, u64) + Send + Sync>;

pub struct Engine {
    pub ledger: Ledger,
    pub models: Models,
    pub answerer: Answerer,
    pub llm: Option<Llm>,
    pub policy: Policy,
    pub guard: GuardPolicy,
    pub progress: Progress,
    pub collections: Collections,
    /// Without a server, the index is in the data folder.
    pub qdrant: Option<Arc<Qdrant>>,
    indexes: Mutex<HashMap<Tenant, Arc<dyn Index>>>,
    readings: Cache<VersionId, Arc<Reading>>,
    /// Last, so that the lock outlives everything that writes there.
    folder: DataFolder,
}

impl Engine {
    pub fn open(settings: EngineSettings, progress: Progress) -> Result<Self> {
        let models = Models::new(&settings.models)?;
        Self::with_models(settings, models, progress)
    }

    /// Shares models that are already loaded.
    pub fn with_models(settings: EngineSettings, models: Models, progress: Progress) -> Result<Self> {
        settings.policy.validate()?;
        let (answerer, llm) = (Answerer::new(settings.answerer)?, Llm::new(settings.llm)?);
        let qdrant = Qdrant::new(&settings.qdrant)?.map(Arc::new);
        let collections = Collections::new(settings.collection, &settings.qdrant, qdrant.clone())?;
        let folder = DataFolder::open(&settings.data)?;
        let ledger = Ledger::open(&settings.database_url.unwrap_or_else(|| folder.ledger_url()))?;
        let readings = Cache::builder()
            .max_capacity(CACHED_TEXT_BYTES)
            .weigher(|_, reading: &Arc<Reading>| reading.text.len() as u32 + 256)
            .build();
        Ok(Self {
            ledger,
            models,
            answerer,
            llm,
            policy: settings.policy,
            guard: settings.guard,
            progress,
            collections,
            qdrant,
            indexes: Mutex::default(),
            readings,
            folder,
        })
    }

    pub fn knowledge(&self, caller: Caller) -> Knowledge<'_> {
        Knowledge {
            engine: self,
            ledger: &self.ledger,
            models: &self.models,
            policy: &self.policy,
            tenant: caller.tenant.clone(),
            caller,
        }
    }

    pub fn versions(&self) -> ModelVersions {
        ModelVersions {
            embedder: self.models.embedder.version().to_owned(),
            nli: self.models.nli.version().to_owned(),
            reader: self.models.reader.version().to_owned(),
            answerer: self.answerer.name(),
            extractor: format!("{PARSER}.{EXTRACTOR}"),
            classifier: self.models.screen.as_ref().map(|screen| screen.version().to_owned()),
            judge: Some(self.models.judge.version().to_owned()),
            ranker: Some(self.models.ranker.version().to_owned()),
            llm: self.llm.as_ref().map(|llm| llm.chat.name()),
        }
    }
}

/// A tenant's knowledge base, in the hands of one caller.
pub struct Knowledge<'a> {
    pub engine: &'a Engine,
    pub ledger: &'a Ledger,
    pub models: &'a Models,
    pub policy: &'a Policy,
    pub tenant: Tenant,
    pub caller: Caller,
}

impl Knowledge<'_> {
    pub(crate) fn index(&self) -> Result<Arc<dyn Index>> {
        let mut indexes = self.engine.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = indexes.get(&self.tenant) {
            return Ok(index.clone());
        }
        let ModelVersions { embedder, extractor, .. } = self.engine.versions();
        let (tenant, stamp) = (&self.tenant, format!("{embedder} {extractor}"));
        let index: Arc<dyn Index> = match &self.engine.qdrant {
            Some(qdrant) => Arc::new(ServerIndex::new(qdrant.clone(), &self.ledger.name()?, tenant, &stamp)),
            None => Arc::new(LocalIndex::open(&self.engine.folder.index(tenant), tenant, &stamp)?),
        };
        indexes.insert(self.tenant.clone(), index.clone());
        Ok(index)
    }

    pub fn version(&self, id: &VersionId) -> Result<Version> {
        let found = self.ledger.versions_by_id(&self.tenant, std::slice::from_ref(id))?.pop();
        found.ok_or_else(|| Code::NotFound.error(format!("there is no version {id}")))
    }

    pub fn edition(&self, version: Version) -> Result<Arc<Edition>> {
        let erased = || {
            Code::Conflict.error(format!("the text of version {} of {} was erased", version.id, version.document_id))
        };
        if version.erased {
            return Err(erased());
        }
        let reading = match self.engine.readings.get(&version.id) {
            Some(reading) => reading,
            None => {
                let reading = Arc::new(factwarden_formats::read(
                    &self.ledger.content(&self.tenant, &version)?.ok_or_else(erased)?,
                )?);
                self.engine.readings.insert(version.id.clone(), reading.clone());
                reading
            }
        };
        Ok(Arc::new(Edition::new(version, reading)))
    }

    /// Those of the versions that the ledger says are live.
    pub fn live_editions(&self, ids: impl IntoIterator<Item = VersionId>) -> Result<HashMap<VersionId, Arc<Edition>>> {
        let mut ids: Vec<VersionId> = ids.into_iter().collect();
        ids.sort();
        ids.dedup();
        let live =
            self.ledger.versions_by_id(&self.tenant, &ids)?.into_iter().filter(|version| version.state == State::Live);
        live.map(|version| Ok((version.id.clone(), self.edition(version)?))).collect()
    }

    /// Decides a case now, in the caller's name.
    pub fn decide(&self, case: Case) -> Record {
        Record::new(case, self.policy, &self.tenant, &self.caller.name, self.engine.versions(), Timestamp::now())
    }

    /// The versions quoted in a record that the caller may not read.
    pub fn withheld(&self, record: &Record) -> Result<Vec<VersionId>> {
        if self.caller.role == Role::Admin {
            return Ok(Vec::new());
        }
        let quoted: Vec<VersionId> = record.quoted()?.into_iter().map(|(version, _)| version).collect();
        let versions = self.ledger.versions_by_id(&self.tenant, &quoted)?.into_iter();
        Ok(versions.filter(|version| !self.caller.may_read(&version.origin.access)).map(|version| version.id).collect())
    }

    /// A decision as the caller may see it.
    pub fn view(&self, record: &Record) -> Result<Decision> {
        let decision = match self.withheld(record)?.as_slice() {
            [] => Decision::of(record),
            withheld => Decision::of(&record.without(withheld)?),
        };
        Ok(Decision { withdrawal_pending: self.withdrawal_pending(&decision)?, ..decision })
    }

    pub fn withdrawal_pending(&self, decision: &Decision) -> Result<Vec<String>> {
        if decision.verdict == Verdict::Allow {
            return Ok(Vec::new());
        }
        Ok(self
            .ledger
            .withdrawals(&self.tenant, Some(&decision.version_id))?
            .pop()
            .map_or_else(Vec::new, |it| it.points))
    }
}
