//! Searching: an exact, repeatable top-k for questions, and a quick wide net for evidence.

use std::sync::Arc;

use factwarden_core::{
    Code, Result,
    caller::{Permission, Role},
    golden::Hit,
    ids::{DocumentId, Source, VersionId},
};
use factwarden_models::dot;
use factwarden_store::{Scope, Scored};
use serde::{Deserialize, Serialize};

use crate::{Edition, Knowledge, Located, window::Window, words};

/// Of each kind of search for a claim's evidence.
const NEIGHBOURS: usize = 8;
const MAX_SEARCH_HITS: usize = 100;

/// The knowledge base as it would be: some versions masked, and others laid over the index in memory.
#[derive(Default, Clone)]
pub struct Overlay {
    pub masked: Vec<VersionId>,
    pub added: Vec<Arc<Edition>>,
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

impl Knowledge<'_> {
    /// What a retriever gets now, of what the caller may read.
    pub fn search(&self, question: &str, limit: usize) -> Result<Vec<SearchHit>> {
        self.caller.require(Permission::Search)?;
        if question.trim().is_empty() || question.len() > 10_000 || !(1..=MAX_SEARCH_HITS).contains(&limit) {
            return Err(Code::InvalidRequest.error(format!(
                "a search takes a question of 1 to 10000 bytes, and a limit of 1 to {MAX_SEARCH_HITS}"
            )));
        }
        self.catch_up()?;
        let scope =
            Scope { masked: Vec::new(), labels: (self.caller.role != Role::Admin).then(|| self.caller.labels.clone()) };
        let mut hits: Vec<Located> = Vec::new();
        for found in self.exact(&self.models.embedder.embed(&[question.to_owned()])?[0], &scope, 5 * limit)? {
            let shown =
                |hit: &Located| hit.version().id == found.version().id && Window::reach(hit).contains(&found.at());
            if hits.len() < limit && self.caller.may_read(&found.version().origin.access) && !hits.iter().any(shown) {
                hits.push(found);
            }
        }
        let view = |hit: &Located| SearchHit {
            document_id: hit.version().document_id.clone(),
            version_id: hit.version().id.clone(),
            source: hit.version().origin.source.clone(),
            title: hit.reading().title.clone(),
            text: Window::as_written(hit),
            score: hit.score,
        };
        Ok(hits.iter().map(view).collect())
    }

    /// The passages that a question retrieves.
    pub fn top(&self, vector: &[f32], overlay: &Overlay) -> Result<Vec<Located>> {
        let scope = Scope { masked: overlay.masked.clone(), labels: None };
        self.merge(self.exact(vector, &scope, self.engine.answerer.top_k)?, vector, &overlay.added)
    }

    /// The top-k of passages already found and those of more editions.
    pub fn merge(&self, mut hits: Vec<Located>, vector: &[f32], added: &[Arc<Edition>]) -> Result<Vec<Located>> {
        for edition in added {
            let vectors = edition.vectors(self.models)?.iter().enumerate();
            hits.extend(vectors.filter_map(|(at, passage)| Located::new(edition, at, dot(vector, passage))));
        }
        hits.sort_by(Located::order);
        hits.truncate(self.engine.answerer.top_k);
        Ok(hits)
    }

    /// Stored hits as passages again. Those that are no longer live drop out.
    pub fn locate(&self, hits: &[Hit]) -> Result<Vec<Located>> {
        let editions = self.live_editions(hits.iter().map(|hit| hit.version_id.clone()))?;
        Ok(hits.iter().filter_map(|hit| Located::new(editions.get(&hit.version_id)?, hit.passage, hit.score)).collect())
    }

    fn exact(&self, vector: &[f32], scope: &Scope, limit: usize) -> Result<Vec<Located>> {
        let index = self.index()?;
        let mut asked = limit + 4;
        // Qdrant cuts a tie anywhere, and rounds differently, so ask until the last one is clearly out.
        let found = loop {
            let found = index.nearest(vector, scope, asked, true)?;
            let score = |at: usize| found.get(at).map(|point| dot(vector, &point.vector));
            match score(limit - 1).zip(score(asked - 1)) {
                Some((kth, last)) if kth - last < 1e-5 => asked *= 4,
                _ => break found,
            }
        };
        let mut hits = self.checked(vec![(vector, found)])?.concat();
        hits.truncate(limit);
        Ok(hits)
    }

    /// For each passage, the live passages that share its entities or its meaning, nearest first.
    pub fn neighbours(&self, passages: &[Located], masked: &[VersionId]) -> Result<Vec<Vec<Located>>> {
        let (index, vectors) = (self.index()?, self.embed(passages)?);
        let scope = Scope { masked: masked.to_vec(), labels: None };
        let mut searches = Vec::new();
        for (passage, vector) in passages.iter().zip(&vectors) {
            let mut found = index.nearest(vector, &scope, NEIGHBOURS, false)?;
            found.extend(index.matching(&words(passage.reading(), passage.passage()), &scope, NEIGHBOURS)?);
            searches.push((&**vector, found));
        }
        self.checked(searches)
    }

    pub fn embed(&self, passages: &[Located]) -> Result<Vec<Arc<[f32]>>> {
        self.models.embedder.embed(&passages.iter().map(Located::in_context).collect::<Vec<_>>())
    }

    /// Keeps, of each search, what the ledger says is live: once each, best first.
    fn checked(&self, searches: Vec<(&[f32], Vec<Scored>)>) -> Result<Vec<Vec<Located>>> {
        let editions =
            self.live_editions(searches.iter().flat_map(|search| &search.1).map(|point| point.version_id.clone()))?;
        let locate = |(vector, found): (&[f32], Vec<Scored>)| {
            let located = |point: &Scored| {
                Located::new(editions.get(&point.version_id)?, point.passage, dot(vector, &point.vector))
            };
            let mut hits: Vec<Located> = found.iter().filter_map(located).collect();
            hits.sort_by(Located::order);
            hits.dedup_by(|a, b| a.order(b).is_eq());
            hits
        };
        Ok(searches.into_iter().map(locate).collect())
    }
}
