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

use crate::expected::has_right_baseline;

/// This many of the fused search's best passages become anchors, unless the best hits of the top-k show them already.
const ANCHORS: usize = 2;

/// Whether the question has neither anchors nor a right baseline, so that a search can only help it.
pub fn are_missing(golden: &Golden) -> bool {
    golden.anchors.is_empty() && golden.support.is_none() && !has_right_baseline(golden)
}

/// Gives the questions new anchors. A pinned statement needs none, since its vector finds its own words.
pub fn search<'a>(corpus: &Corpus<'_>, questions: impl Iterator<Item = &'a mut Golden>) -> Result<()> {
    let questions: Vec<_> = questions.filter(|golden| Pinned::of(&golden.question).is_none()).collect();
    let total = questions.len() as u64;
    for (golden, done) in questions.into_iter().zip(1..) {
        let mut nearest = corpus.top_k(&golden.vector, &Overlay::default())?;
        // A sentence or two on the topic would push out a passage in the second half, so that one is anchored as well.
        nearest.truncate(corpus.answerer.top_k.div_ceil(2));
        golden.anchors =
            corpus.find_for_question(&golden.question, &nearest, ANCHORS)?.iter().map(Hit::stored).collect();
        (corpus.progress)("Searching for golden questions", done, total);
    }
    Ok(())
}

/// Returns the passages that the question retrieves with the overlay applied.
pub fn retrieve(corpus: &Corpus<'_>, golden: &Golden, overlay: &Overlay) -> Result<Vec<Hit>> {
    extend(corpus, golden, corpus.top_k(&golden.vector, overlay)?, overlay)
}

/// Adds the anchors' passages to a question's top-k.
pub fn extend(corpus: &Corpus<'_>, golden: &Golden, mut hits: Vec<Hit>, overlay: &Overlay) -> Result<Vec<Hit>> {
    let mut anchored = load(corpus, &golden.anchors)?;
    if anchored.len() < golden.anchors.len() {
        // An anchor's text was erased, so the passages that the anchors added to the last hits take over.
        anchored = load(corpus, golden.hits.get(corpus.answerer.top_k..).unwrap_or_default())?;
    }
    for anchor in anchored {
        if !corpus.may_read(anchor.version())? {
            continue;
        }
        let passage = match anchor.version().state == State::Live && !overlay.masked.contains(&anchor.version().id) {
            true => Some(anchor),
            false => corpus.top_k(&vector(corpus, &anchor)?, overlay)?.into_iter().next(),
        };
        if let Some(mut passage) = passage.filter(|passage| !hits.iter().any(|hit| hit.is(passage))) {
            passage.score = dot(&golden.vector, &vector(corpus, &passage)?);
            hits.push(passage);
        }
    }
    Ok(hits)
}

/// Loads passages whatever the state of their versions, leaving out those whose text was erased.
fn load(corpus: &Corpus<'_>, stored: &[StoredHit]) -> Result<Vec<Hit>> {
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
