//! Keeps the index in step with the ledger, by applying the changes that are pending.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use factwarden_core::{
    Result,
    document::State,
    ids::VersionId,
    text::{ParsedDocument, Passage, Role, Statement},
};
use factwarden_store::{Cursor, Index, Lock, LockGuard, Point, Vectors};

use crate::{Corpus, DocumentVersion};

/// One write to the index applies at most `CHANGES_A_WRITE` changes, and ends early at `POINTS_A_WRITE` points.
const CHANGES_A_WRITE: u64 = 2000;
const POINTS_A_WRITE: usize = 8000;
/// Progress is shown after every so many passages that are embedded.
const TEXTS_A_STEP: usize = 1024;
/// The keyword-search weight of a word from a passage's context. An ordinary word of the passage itself weighs 1.
pub(crate) const CONTEXT_WEIGHT: f32 = 0.6;

/// Returns a passage's weighted keywords. Names weigh most, then its other words, then its title and heading.
fn words(parsed: &ParsedDocument, passage: &Passage) -> Vec<(String, f32)> {
    let own = weighted(passage.statement());
    let context = Statement::of(&parsed.context(passage));
    own.chain(context.content().map(|term| (term.key.clone(), CONTEXT_WEIGHT))).collect()
}

pub(crate) fn weighted(statement: &Statement) -> impl Iterator<Item = (String, f32)> {
    statement.content().map(|term| (term.key.clone(), if term.role == Role::Name { 1.25 } else { 1.0 }))
}

impl Corpus<'_> {
    /// Applies the ledger's pending changes to the index. Call it before searching.
    pub fn catch_up(&self) -> Result<()> {
        let index = self.index()?;
        if self.is_current(&index.cursor()?)? {
            return Ok(());
        }
        self.bring_up(&*index, &self.ledger.lock(&self.tenant, Lock::Index)?)
    }

    fn bring_up(&self, index: &dyn Index, lock: &LockGuard<'_>) -> Result<()> {
        if !self.knows(&index.cursor()?)? {
            index.clear()?;
        }
        let (first, last) = (index.cursor()?.position, self.ledger.head(&self.tenant)?.change_count);
        let mut position = first;
        while position < last {
            (self.progress)("Indexing", position - first, last - first);
            position = self.apply_some(index, position, lock)?;
        }
        (self.progress)("Indexing", last.saturating_sub(first), last.saturating_sub(first));
        index.optimise()
    }

    fn is_current(&self, cursor: &Cursor) -> Result<bool> {
        Ok(match self.ledger.index_changes(&self.tenant, cursor.position, 2)?.as_slice() {
            [] => cursor.position == 0,
            [last] => last.decision_id.as_str() == cursor.decision,
            _ => false,
        })
    }

    /// Whether the cursor matches this ledger's history. If it does not, the index must be rebuilt.
    fn knows(&self, cursor: &Cursor) -> Result<bool> {
        let changes = self.ledger.index_changes(&self.tenant, cursor.position, 1)?;
        Ok(cursor.position == 0 || changes.first().is_some_and(|change| change.decision_id.as_str() == cursor.decision))
    }

    /// Embeds the searchable passages of the documents together.
    pub fn embed_documents(&self, documents: &[&DocumentVersion]) -> Result<Vec<Vectors>> {
        let searchable: Vec<&[usize]> = documents.iter().map(|document| document.searchable()).collect();
        let texts = documents.iter().zip(&searchable).flat_map(|(DocumentVersion { parsed, .. }, positions)| {
            positions.iter().map(|at| &parsed.passages[*at]).map(|passage| parsed.in_context(passage, &passage.text))
        });
        let (texts, mut vectors) = (texts.collect::<Vec<_>>(), Vec::new());
        for some in texts.chunks(TEXTS_A_STEP) {
            vectors.extend(self.models.embedder.embed(some)?);
            if texts.len() > TEXTS_A_STEP {
                (self.progress)("Embedding", vectors.len() as u64, texts.len() as u64);
            }
        }
        let mut vectors = vectors.into_iter();
        let of_document = |(document, positions): (&&DocumentVersion, &&[usize])| Vectors {
            version_id: document.version.id.clone(),
            stamp: self.vector_stamp(),
            of_passages: vectors.by_ref().take(positions.len()).collect(),
        };
        Ok(documents.iter().zip(&searchable).map(of_document).collect())
    }

    /// Finds a document's keywords and keeps its parsed text, so that indexing it has less to do.
    pub fn prepare_for_index(&self, document: &DocumentVersion) {
        document.parsed.passages.iter().for_each(|passage| _ = passage.statement());
        self.indexes.parsed_documents.insert(document.version.id.clone(), document.parsed.clone());
    }

    /// Returns each version's vectors end to end. Those that the ledger lacks are embedded and stored.
    fn stored_vectors(&self, documents: &[Arc<DocumentVersion>]) -> Result<HashMap<VersionId, Vec<f32>>> {
        let ids: Vec<VersionId> = documents.iter().map(|document| document.version.id.clone()).collect();
        let mut stored = self.ledger.vectors(&ids, &self.vector_stamp())?;
        let missing = documents.iter().map(|it| &**it).filter(|it| !stored.contains_key(&it.version.id));
        let fresh = self.embed_documents(&missing.collect::<Vec<_>>())?;
        self.ledger.store_vectors(&fresh)?;
        stored.extend(fresh.into_iter().map(|it| (it.version_id, it.of_passages.concat())));
        Ok(stored)
    }

    /// Applies one batch of the changes after `position`, and returns the position of the last one applied.
    fn apply_some(&self, index: &dyn Index, position: u64, lock: &LockGuard<'_>) -> Result<u64> {
        let changes = self.ledger.index_changes(&self.tenant, position + 1, CHANGES_A_WRITE)?;
        let ids: Vec<VersionId> = changes.iter().map(|change| change.version_id.clone()).collect();
        let versions = self.ledger.versions_by_id(&self.tenant, &ids)?;
        let mut live: HashMap<_, _> = versions
            .into_iter()
            .filter(|version| version.state == State::Live)
            .map(|version| (version.id.clone(), version))
            .collect();
        let (mut documents, mut passages, mut taken) = (Vec::new(), 0, 0);
        while taken < ids.len() && passages < POINTS_A_WRITE {
            if let Some(version) = live.remove(&ids[taken]) {
                let document = self.document(version)?;
                passages += document.parsed.passages.len();
                documents.push(document);
            }
            taken += 1;
        }
        let (mut vectors, mut points) = (self.stored_vectors(&documents)?, Vec::new());
        for document in &documents {
            let (positions, values) = (document.searchable(), vectors.remove(&document.version.id).unwrap_or_default());
            let dimensions = values.len().checked_div(positions.len()).unwrap_or_default().max(1);
            for (at, vector) in positions.iter().copied().zip(values.chunks_exact(dimensions).map(Arc::from)) {
                let mut words = words(&document.parsed, &document.parsed.passages[at]);
                // As in BM25, a long passage does not win merely by having more words.
                let damping = 1.0 / (0.7 + 0.02 * words.len() as f32);
                words.iter_mut().for_each(|(_, weight)| *weight *= damping);
                let (version_id, access) = (document.version.id.clone(), document.version.origin.access.clone());
                points.push(Point { version_id, passage: at, access, vector, words });
            }
        }
        let Some(last) = changes[..taken].last() else {
            return Err(factwarden_core::Code::Storage.error("the ledger counts index changes that it does not have"));
        };
        let added: HashSet<&VersionId> = documents.iter().map(|document| &document.version.id).collect();
        let gone: Vec<VersionId> = ids[..taken].iter().filter(|id| !added.contains(id)).cloned().collect();
        lock.confirm()?;
        index.apply(&gone, &points, Cursor { position: last.position, decision: last.decision_id.to_string() })?;
        Ok(last.position)
    }

    /// Embeds the live documents again, builds the index anew, and returns its number of passages.
    pub fn reindex(&self) -> Result<usize> {
        let (index, writing) = (self.index()?, self.ledger.lock(&self.tenant, Lock::Index)?);
        self.ledger.forget_vectors(&self.tenant)?;
        index.clear()?;
        self.bring_up(&*index, &writing)?;
        Ok(index.census()?.values().sum())
    }

    /// Compares every live version's bytes with their hash, and its passages with the index.
    /// Returns the problems, and the numbers of live documents and passages.
    pub fn audit_index(&self) -> Result<(Vec<String>, usize, usize)> {
        let live = self.live_versions()?;
        let mut problems = Vec::new();
        if let Err(error) = self.catch_up() {
            problems.push(format!("the index cannot be brought up to date: {error}"));
        }
        let census = self.index()?.census()?;
        for version in &live {
            let name = &version.document_id;
            let Some(document) = self
                .ledger
                .content(&self.tenant, version)?
                .filter(|document| document.content_hash() == version.content_hash)
            else {
                problems.push(format!("{name}: the stored text is missing, or does not match its hash"));
                continue;
            };
            let document = DocumentVersion::new(version.clone(), Arc::new(factwarden_formats::read_stored(&document)?));
            let (passages, points) =
                (document.searchable().len(), census.get(&version.id).copied().unwrap_or_default());
            // An index that an earlier release built has the repeated passages too.
            if points != passages && points != document.parsed.passages.len() {
                problems.push(format!(
                    "{name}: the index has {points} of its {passages} passages; run `factwarden reindex`"
                ));
            }
        }
        let ids: HashSet<&VersionId> = live.iter().map(|version| &version.id).collect();
        let strays = census.keys().filter(|id| !ids.contains(id));
        problems
            .extend(strays.map(|id| format!("version {id} is in the index but not live; run `factwarden reindex`")));
        Ok((problems, live.len(), census.values().sum()))
    }
}
