//! Gathers a claim's candidate evidence, from a search and from the version that its document replaces.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use factwarden_core::Result;
use factwarden_detect::rules::skip_reason;
use factwarden_models::dot;
use factwarden_retrieval::{Corpus, DocumentVersion, Hit, Query, answer_for_question, sentence};

use crate::{Batch, Subject};

/// A claim is compared with at most this many passages that arrive in the same batch.
const ARRIVING: usize = 10;

/// The version that a document replaces, if there is one.
#[derive(Default)]
pub struct Previous {
    /// The previous version's passages, keyed by the text that the models would be given for them.
    by_input: HashMap<String, Hit>,
    /// The passages that the new version drops, with their vectors.
    dropped: Vec<(Hit, Arc<[f32]>)>,
}

fn input(passage: &Hit) -> String {
    sentence(passage).map(|it| it.input().text).unwrap_or_default()
}

/// Returns the input without the sentence before it, unless the passage needs that to be understood.
fn input_alone(passage: &Hit) -> Option<String> {
    sentence(passage).filter(|it| !it.leans_on_context()).map(|it| it.input_without_context().text)
}

impl Previous {
    pub fn new(corpus: &Corpus<'_>, new: &Arc<DocumentVersion>, old: Option<&Arc<DocumentVersion>>) -> Result<Self> {
        let Some(old) = old else { return Ok(Self::default()) };
        let kept: HashSet<String> = new.passages().map(|passage| input(&passage)).collect();
        let dropped: Vec<Hit> =
            old.passages().filter(|passage| is_evidence(passage) && !kept.contains(&input(passage))).collect();
        let vectors = corpus.embed(&dropped)?;
        Ok(Self {
            by_input: old
                .passages()
                .filter_map(|it| Some((input_alone(&it)?, it)))
                .chain(old.passages().map(|it| (input(&it), it)))
                .collect(),
            dropped: dropped.into_iter().zip(vectors).collect(),
        })
    }

    /// The same sentence in the same section, if the previous version has it. If it leans on the sentence before it, that
    /// must be the same too.
    pub fn unchanged(&self, claim: &Hit) -> Option<Hit> {
        let same = || self.by_input.get(&input(claim)).or_else(|| self.by_input.get(&input_alone(claim)?)).cloned();
        (!self.by_input.is_empty()).then(same).flatten()
    }

    fn nearest_dropped(&self, vector: &[f32]) -> Option<Hit> {
        let scored = self.dropped.iter().filter_map(|(old, its)| Hit::new(&old.document, old.at(), dot(vector, its)));
        scored.min_by(Hit::order)
    }
}

/// Pairs each claim with its candidate evidence, the likeliest first.
/// All the claims come from one version, which is masked so that it cannot be its own evidence.
pub fn search(
    corpus: &Corpus<'_>,
    subject: &Subject<'_>,
    claims: &[Hit],
    previous: &Previous,
) -> Result<Vec<(Hit, Vec<Hit>)>> {
    let own = std::slice::from_ref(&subject.document.version.id);
    let mut hits = corpus.find_evidence(&claims.iter().map(query).collect::<Vec<_>>(), own)?;
    for (claim, hits) in claims.iter().zip(&mut hits) {
        hits.retain(|hit| !(subject.is_ignored)(hit));
        // A section that moved says nothing new to other documents, but it may to the one that it moved into.
        if let Some(original) = subject.batch.and_then(|batch| batch.moved_from(claim)) {
            hits.retain(|hit| subject.replaces(hit));
            hits.insert(0, original.clone());
        }
    }
    // A sentence that the new version drops is the likeliest evidence, whether or not it is still live.
    if !previous.dropped.is_empty() {
        for (hits, vector) in hits.iter_mut().zip(corpus.embed(claims)?) {
            hits.splice(..0, previous.nearest_dropped(&vector));
        }
    }
    Ok(claims.iter().cloned().zip(hits.into_iter().map(usable)).collect())
}

/// Pairs each claim with the nearest passages that the batch's other documents add.
pub fn search_arriving(corpus: &Corpus<'_>, batch: &Batch, claims: &[Hit]) -> Result<Vec<(Hit, Vec<Hit>)>> {
    let vectors =
        corpus.models.embedder.embed(&claims.iter().map(|claim| query(claim).in_context()).collect::<Vec<_>>())?;
    let nearest = |(claim, vector): (&Hit, Arc<[f32]>)| {
        let count = if batch.moved_from(claim).is_some() { 0 } else { ARRIVING };
        (claim.clone(), usable(batch.arriving.nearest(&vector, count, &claim.version().id)))
    };
    Ok(claims.iter().zip(vectors).map(nearest).collect())
}

fn query(claim: &Hit) -> Query<'_> {
    let bare = || Query { claim: claim.passage(), parsed: claim.parsed(), context: None, input: None };
    sentence(claim).map_or_else(bare, |sentence| Query::of(claim.parsed(), sentence))
}

/// Keeps the hits that can serve as evidence, and removes duplicates.
pub fn usable(hits: Vec<Hit>) -> Vec<Hit> {
    let mut seen = HashSet::new();
    hits.into_iter().filter_map(answer_for_question).filter(|hit| is_evidence(hit) && seen.insert(hit.key())).collect()
}

fn is_evidence(passage: &Hit) -> bool {
    sentence(passage).is_some_and(|it| skip_reason(it).is_none() && !it.is_question())
}
