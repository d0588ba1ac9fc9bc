//! Retrieves a golden question's passages: the exact top-k of its vector, and those that the fused search anchored.
//!
//! The fused search cannot be repeated, or run with a candidate laid over the index, since its keyword scores depend on
//! every other document. So it runs once, and its best passages are stored. From then on each of these anchors stands
//! for its own passage or, when that has left, for the nearest live one, which an exact search finds.

use std::sync::Arc;

use factwarden_core::{
    Result,
    document::State,
    golden::{Golden, StoredHit},
    pinned::Pinned,
};
use factwarden_models::dot;
use factwarden_retrieval::{Corpus, Hit, Overlay};

/// This many of the fused search's best passages become anchors, unless the best hits of the top-k show them already.
const ANCHORS: usize = 2;
/// A passage stands in for an anchor from the first of these similarities on. From the second on it is much the same
/// sentence, and becomes the anchor.
const STANDS_IN: f32 = 0.6;
const TAKES_OVER: f32 = 0.9;

pub struct Retrieved {
    /// The top-k, and then the anchors' passages that are not among them.
    pub hits: Vec<Hit>,
    /// The anchors, after any takeover and without those whose text was erased.
    pub anchors: Vec<StoredHit>,
}

impl Retrieved {
    pub fn store(&self, golden: &mut Golden) {
        (golden.hits, golden.anchors) = (self.hits.iter().map(Hit::stored).collect(), self.anchors.clone());
    }
}

/// Gives the questions new anchors. A pinned statement needs none, since its vector finds its own words.
pub fn search<'a>(corpus: &Corpus<'_>, questions: impl Iterator<Item = &'a mut Golden>) -> Result<()> {
    let questions: Vec<_> = questions.filter(|golden| Pinned::of(&golden.question).is_none()).collect();
    let total = questions.len() as u64;
    for (golden, done) in questions.into_iter().zip(1..) {
        let mut nearest = corpus.top_k(&golden.vector, &Overlay::default())?;
        // A sentence or two on the topic would push out a passage in the second half, so that one is anchored as well.
        nearest.truncate(corpus.answerer.top_k.div_ceil(2));
        let found = corpus.find_for_question(&golden.question, &nearest, ANCHORS)?;
        golden.anchors = found.iter().map(Hit::stored).collect();
        (corpus.progress)("Searching for golden questions", done, total);
    }
    Ok(())
}

/// Retrieves the question's passages with the overlay applied.
pub fn retrieve(corpus: &Corpus<'_>, golden: &Golden, overlay: &Overlay) -> Result<Retrieved> {
    extend(corpus, golden, corpus.top_k(&golden.vector, overlay)?, overlay)
}

/// Adds the anchors' passages to a question's top-k.
pub fn extend(corpus: &Corpus<'_>, golden: &Golden, top_k: Vec<Hit>, overlay: &Overlay) -> Result<Retrieved> {
    let mut retrieved = Retrieved { hits: top_k, anchors: Vec::new() };
    for anchor in load(corpus, golden.anchors.iter())? {
        let is_live = anchor.version().state == State::Live && !overlay.masked.contains(&anchor.version().id);
        let stand_in = if is_live { None } else { stand_in(corpus, &anchor, overlay)? };
        retrieved.anchors.push(stand_in.as_ref().filter(|it| it.score >= TAKES_OVER).unwrap_or(&anchor).stored());
        let Some(mut passage) = stand_in.or(is_live.then_some(anchor)) else { continue };
        if !retrieved.hits.iter().any(|hit| hit.is(&passage)) && corpus.may_read(passage.version())? {
            passage.score = dot(&golden.vector, &vector(corpus, &passage)?);
            retrieved.hits.push(passage);
        }
    }
    Ok(retrieved)
}

/// Whether a passage with one of these vectors could stand in for an anchor whose own passage has left.
pub fn could_stand_in(corpus: &Corpus<'_>, golden: &Golden, vectors: &[Arc<[f32]>]) -> Result<bool> {
    let has_left = |anchor: &&StoredHit| {
        !golden.hits.iter().any(|hit| hit.version_id == anchor.version_id && hit.passage == anchor.passage)
    };
    for anchor in load(corpus, golden.anchors.iter().filter(has_left))? {
        let anchor = vector(corpus, &anchor)?;
        if vectors.iter().any(|vector| dot(&anchor, vector) >= STANDS_IN) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Anchors are stored for everyone, so the caller's access labels have no say in what stands in for one.
fn stand_in(corpus: &Corpus<'_>, anchor: &Hit, overlay: &Overlay) -> Result<Option<Hit>> {
    let nearest = corpus.unrestricted().top_k(&vector(corpus, anchor)?, overlay)?;
    Ok(nearest.into_iter().next().filter(|nearest| nearest.score >= STANDS_IN))
}

/// Loads passages whatever the state of their versions, leaving out those whose text was erased.
fn load<'a>(corpus: &Corpus<'_>, stored: impl Iterator<Item = &'a StoredHit>) -> Result<Vec<Hit>> {
    let mut passages = Vec::new();
    for hit in stored {
        let version = corpus.version(&hit.version_id)?;
        if !version.erased {
            passages.extend(Hit::new(&corpus.document(version)?, hit.passage, hit.score));
        }
    }
    Ok(passages)
}

fn vector(corpus: &Corpus<'_>, passage: &Hit) -> Result<Arc<[f32]>> {
    Ok(corpus.embed(std::slice::from_ref(passage))?.remove(0))
}
