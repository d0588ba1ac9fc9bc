//! Retrieves a question's passages. A golden question's search is always exact, so that its replay is repeatable.

use std::sync::Arc;

use factwarden_core::{
    Code, Result,
    golden::StoredHit,
    ids::{DocumentId, Label, Source, VersionId},
};
use factwarden_models::dot;
use factwarden_store::Scope;
use serde::{Deserialize, Serialize};

use crate::{Corpus, DocumentVersion, Hit};

const MAX_SEARCH_HITS: usize = 100;
/// A search that meets a tie is widened to at most this many points. Which of so many equal passages it returns may vary.
const MAX_TIED: usize = 1024;
/// In a larger index, a user's search follows Qdrant's graph. An exact one would take time in proportion to the size.
const MAX_EXACT_POINTS: usize = 200_000;

/// A hypothetical change to the knowledge base: some versions are masked, and others are added in memory.
#[derive(Default, Clone)]
pub struct Overlay {
    pub masked: Vec<VersionId>,
    pub added: Vec<Arc<DocumentVersion>>,
}

#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct SearchHit {
    pub document_id: DocumentId,
    pub version_id: VersionId,
    pub source: Source,
    pub title: Option<String>,
    /// The passage that matched, with its neighbours.
    pub text: String,
    pub score: f32,
}

impl Corpus<'_> {
    /// Searches the live documents that `labels` give access to, or all of them if `labels` is `None`.
    pub fn search(&self, question: &str, labels: Option<&[Label]>, limit: usize) -> Result<Vec<SearchHit>> {
        if !(1..=MAX_SEARCH_HITS).contains(&limit) {
            return Err(Code::InvalidRequest.error(format!("a search takes a limit of 1 to {MAX_SEARCH_HITS}")));
        }
        let hits = self.distinct_windows(&self.embed_question(question)?, labels, &[], limit)?;
        let view = |hit: &Hit| SearchHit {
            document_id: hit.version().document_id.clone(),
            version_id: hit.version().id.clone(),
            source: hit.version().origin.source.clone(),
            title: hit.parsed().title.clone(),
            text: hit.as_written(),
            score: hit.score,
        };
        Ok(hits.iter().map(view).collect())
    }

    /// Embeds a question, and brings the index up to date for the search that follows.
    pub fn embed_question(&self, question: &str) -> Result<Arc<[f32]>> {
        if question.trim().is_empty() || question.len() > 10_000 {
            return Err(Code::InvalidRequest.error("a search takes a question of 1 to 10000 bytes"));
        }
        self.catch_up()?;
        Ok(self.models.embedder.embed(&[question.to_owned()])?.remove(0))
    }

    /// Returns the best hits, skipping any that lies in a better hit's window, or repeats it in the same document.
    /// If `labels` is given, only documents with no access label or with one of those labels are searched.
    pub fn distinct_windows(
        &self,
        vector: &[f32],
        labels: Option<&[Label]>,
        masked: &[VersionId],
        limit: usize,
    ) -> Result<Vec<Hit>> {
        let scope = Scope { masked: masked.to_vec(), labels: labels.map(<[Label]>::to_vec) };
        let exact = self.is_small_enough_for_exact_search()?;
        let among = |best: usize| {
            let mut hits: Vec<Hit> = Vec::new();
            for found in self.nearest(vector, &scope, best, exact)? {
                let repeats = |hit: &Hit| hit.version().id == found.version().id && hit.window() == found.window();
                if hits.len() < limit && !hits.iter().any(|hit| hit.shows(&found) || repeats(hit)) {
                    hits.push(found);
                }
            }
            Ok(hits)
        };
        // Few passages of one window rank high together, so twice the limit is usually enough to fill the list.
        among(2 * limit).and_then(|hits| if hits.len() < limit { among(5 * limit) } else { Ok(hits) })
    }

    /// Searches the index without checking the ledger. `bench` uses it as the baseline for the guard's overhead.
    pub fn bare_search(&self, question: &str, limit: usize) -> Result<usize> {
        let vector = self.models.embedder.embed(&[question.to_owned()])?.remove(0);
        let exact = self.is_small_enough_for_exact_search()?;
        Ok(self.index()?.nearest(&vector, &Scope::default(), limit, exact)?.len())
    }

    fn is_small_enough_for_exact_search(&self) -> Result<bool> {
        Ok(self.index()?.size()? <= MAX_EXACT_POINTS)
    }

    /// The passages that a question retrieves.
    pub fn top_k(&self, vector: &[f32], overlay: &Overlay) -> Result<Vec<Hit>> {
        let scope = Scope { masked: overlay.masked.clone(), labels: self.labels.clone() };
        self.merge(self.nearest(vector, &scope, self.answerer.top_k, true)?, vector, &overlay.added)
    }

    /// Returns the top-k of `hits` and the passages of the `added` versions together.
    pub fn merge(&self, mut hits: Vec<Hit>, vector: &[f32], added: &[Arc<DocumentVersion>]) -> Result<Vec<Hit>> {
        for document in added {
            let (vectors, positions) = (document.vectors(self.models)?, document.searchable().iter().copied());
            hits.extend(positions.filter_map(|at| Hit::new(document, at, dot(vector, &vectors[at]))));
        }
        hits.sort_by(Hit::order);
        hits.truncate(self.answerer.top_k);
        Ok(hits)
    }

    /// Loads the passages of stored hits, leaving out those whose version is no longer live.
    pub fn load_hits(&self, hits: &[StoredHit]) -> Result<Vec<Hit>> {
        let documents = self.live_documents(hits.iter().map(|hit| hit.version_id.clone()))?;
        Ok(hits.iter().filter_map(|hit| Hit::new(documents.get(&hit.version_id)?, hit.passage, hit.score)).collect())
    }

    /// Whether or not the search is `exact`, its hits are scored again from their own vectors.
    fn nearest(&self, vector: &[f32], scope: &Scope, limit: usize, exact: bool) -> Result<Vec<Hit>> {
        let index = self.index()?;
        let mut asked = limit + 4;
        // Qdrant breaks ties arbitrarily and rounds scores differently, so fetch more points
        // until the last one scores clearly below the k-th.
        let found = loop {
            let found = index.nearest(vector, scope, asked, exact)?;
            let score = |at: usize| found.get(at).map(|point| dot(vector, &point.vector));
            match score(limit - 1).zip(score(asked - 1)) {
                Some((kth, last)) if kth - last < 1e-5 && asked < MAX_TIED => asked = MAX_TIED.min(4 * asked),
                _ => break found,
            }
        };
        let documents = self.found_documents(found.iter().map(|point| point.version_id.clone()), scope)?;
        let live = found
            .iter()
            .filter_map(|point| Hit::new(documents.get(&point.version_id)?, point.passage, dot(vector, &point.vector)));
        let mut hits: Vec<Hit> = live.collect();
        hits.sort_by(Hit::order);
        hits.dedup_by(|a, b| a.order(b).is_eq());
        hits.truncate(limit);
        Ok(hits)
    }

    pub fn embed(&self, passages: &[Hit]) -> Result<Vec<Arc<[f32]>>> {
        self.models.embedder.embed(&passages.iter().map(Hit::in_context).collect::<Vec<_>>())
    }
}
