//! One tenant's documents: their versions in the ledger, their parsed text, and their index.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use factwarden_core::{
    Code, Result,
    caller::is_readable,
    document::{State, Version},
    ids::{Label, Tenant, VersionId},
};
use factwarden_models::Models;
use factwarden_store::{Index, Ledger, Scope, VersionFilter};

use crate::{Answerer, DocumentVersion, Indexes, indexes::extractor_version};

/// A callback that reports on slow work. It receives the task's name, the steps done, and the total steps.
pub type Progress = Box<dyn Fn(&str, u64, u64) + Send + Sync>;

/// Everything needed to read and search a tenant's documents, independent of any policy.
#[derive(Clone)]
pub struct Corpus<'a> {
    pub tenant: Tenant,
    /// The access labels that limit the searches for evidence and for golden answers. `None` means no limit.
    pub labels: Option<Vec<Label>>,
    pub ledger: &'a Ledger,
    pub indexes: &'a Indexes,
    pub models: &'a Models,
    pub answerer: &'a Answerer,
    pub progress: &'a Progress,
}

impl Corpus<'_> {
    /// Returns the corpus with no limit on its searches, for work whose result is stored for everyone.
    pub fn unrestricted(&self) -> Self {
        Self { labels: None, ..self.clone() }
    }

    /// Whether the corpus's labels give access to a stored version.
    pub fn may_read(&self, version: &Version) -> Result<bool> {
        self.labels.as_ref().map_or(Ok(true), |labels| Ok(!self.ledger.is_hidden(&self.tenant, version, labels)?))
    }

    /// Gets the models that checking a document needs, so that a missing one is one error and holds no document.
    pub fn require_models(&self) -> Result<()> {
        self.models.load_for_claims()?;
        if self.ledger.has_golden(&self.tenant)? { self.models.fetch_for_questions() } else { Ok(()) }
    }

    /// Returns the versions that its labels give no access to.
    pub fn hidden_versions(&self) -> Result<HashSet<VersionId>> {
        self.labels
            .as_ref()
            .map_or_else(|| Ok(HashSet::new()), |labels| self.ledger.hidden_versions(&self.tenant, labels))
    }

    /// Loads the versions that a search found. The index has filtered them, but it may be stale, so the ledger decides.
    pub(crate) fn found_documents(
        &self,
        ids: impl IntoIterator<Item = VersionId>,
        scope: &Scope,
    ) -> Result<HashMap<VersionId, Arc<DocumentVersion>>> {
        let mut documents = self.live_documents(ids)?;
        documents.retain(|_, document| is_readable(&document.version.origin.access, scope.labels.as_deref()));
        Ok(documents)
    }

    pub(crate) fn index(&self) -> Result<Arc<dyn Index>> {
        self.indexes.open(self.ledger, &self.tenant, || self.vector_stamp())
    }

    /// Names what turns a document into vectors.
    pub(crate) fn vector_stamp(&self) -> String {
        format!("{} {}", self.models.embedder.version(), extractor_version())
    }

    pub fn version(&self, id: &VersionId) -> Result<Version> {
        let found = self.ledger.versions_by_id(&self.tenant, std::slice::from_ref(id))?.pop();
        found.ok_or_else(|| Code::NotFound.error(format!("there is no version {id}")))
    }

    /// Returns every live version, oldest first.
    pub fn live_versions(&self) -> Result<Vec<Version>> {
        self.ledger.versions(&self.tenant, &VersionFilter { state: Some(State::Live), ..Default::default() })
    }

    pub fn document(&self, version: Version) -> Result<Arc<DocumentVersion>> {
        let erased = || {
            Code::Conflict.error(format!("the text of version {} of {} was erased", version.id, version.document_id))
        };
        if version.erased {
            return Err(erased());
        }
        let parsed = match self.indexes.parsed_documents.get(&version.id) {
            Some(parsed) => parsed,
            None => {
                let parsed = Arc::new(factwarden_formats::read_stored(
                    &self.ledger.content(&self.tenant, &version)?.ok_or_else(erased)?,
                )?);
                self.indexes.parsed_documents.insert(version.id.clone(), parsed.clone());
                parsed
            }
        };
        Ok(Arc::new(DocumentVersion::new(version, parsed)))
    }

    /// Loads the given versions, leaving out those that are not live according to the ledger.
    pub fn live_documents(
        &self,
        ids: impl IntoIterator<Item = VersionId>,
    ) -> Result<HashMap<VersionId, Arc<DocumentVersion>>> {
        let mut ids: Vec<VersionId> = ids.into_iter().collect();
        ids.sort();
        ids.dedup();
        let live =
            self.ledger.versions_by_id(&self.tenant, &ids)?.into_iter().filter(|version| version.state == State::Live);
        live.map(|version| Ok((version.id.clone(), self.document(version)?))).collect()
    }

    /// Returns the most recent earlier version that can go live again, skipping the versions in `leaving`.
    pub fn predecessor(&self, version: &Version, leaving: &HashSet<VersionId>) -> Result<Option<Version>> {
        let (mut earlier, mut seen) = (version.replaces.clone(), HashSet::new());
        while let Some(id) = earlier.filter(|id| seen.insert(id.clone())) {
            let candidate = self.version(&id)?;
            if candidate.state == State::Superseded && !candidate.erased && !leaving.contains(&id) {
                // After a rename, another document may have taken the old id.
                let is_renamed = candidate.document_id != version.document_id;
                let holder = is_renamed.then(|| self.ledger.live(&self.tenant, &candidate.document_id)).transpose()?;
                let is_taken = holder.flatten().is_some_and(|holder| !leaving.contains(&holder.id));
                return Ok(Some(candidate).filter(|_| !is_taken));
            }
            earlier = candidate.replaces;
        }
        Ok(None)
    }
}
