//! Searches passages that are not in the index yet.

use std::sync::Arc;

use factwarden_core::{Result, ids::VersionId};

use crate::{Corpus, Hit, judging::nearest};

/// Passages with their vectors. A search compares the query with each of them.
#[derive(Default)]
pub struct Unpublished {
    passages: Vec<Hit>,
    vectors: Vec<Arc<[f32]>>,
}

impl Unpublished {
    pub fn new(corpus: &Corpus<'_>, passages: Vec<Hit>) -> Result<Self> {
        Ok(Self { vectors: corpus.embed(&passages)?, passages })
    }

    /// Returns the passages nearest to `vector`, leaving out those of one version.
    pub fn nearest(&self, vector: &[f32], count: usize, masked: &VersionId) -> Vec<Hit> {
        let found = nearest(vector, &self.vectors, count, |at| self.passages[at].version().id != *masked).into_iter();
        found.filter_map(|it| Hit::new(&self.passages[it.at].document, self.passages[it.at].at(), it.cosine)).collect()
    }
}
