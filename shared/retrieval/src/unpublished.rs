//! Searches passages that are not in the index yet.

use std::sync::Arc;

use factwarden_core::Result;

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

    /// Returns the passages nearest to `vector`, leaving out those for which `is_masked` is true.
    pub fn nearest(&self, vector: &[f32], count: usize, is_masked: impl Fn(&Hit) -> bool) -> Vec<Hit> {
        let open = self.passages.iter().zip(&self.vectors).filter(|(passage, _)| !is_masked(passage));
        let (passages, vectors): (Vec<&Hit>, Vec<&[f32]>) = open.map(|(passage, it)| (passage, &**it)).unzip();
        let found = nearest(vector, vectors.into_iter(), count).into_iter();
        found.filter_map(|it| Hit::new(&passages[it.at].document, passages[it.at].at(), it.cosine)).collect()
    }
}
