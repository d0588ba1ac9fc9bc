//! Brings candidates' judged claims up to date with the documents that came or went while they were being checked.
//!
//! The cost follows what changed, and not the candidates' length, so this can run under the writer's lock.

use std::collections::{BTreeSet, HashMap, HashSet};

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::{Signals, SkipReason},
    ids::VersionId,
    text::{Passage, Span},
};
use factwarden_models::dot;
use factwarden_retrieval::{Corpus, DocumentVersion};

use crate::{Subject, examine, examine::EMPTY};

/// A new passage is compared with this many of the candidates' nearest passages by meaning, and as many by keyword.
/// Its own searches would have found as many, had the candidates gone live first.
const NEAREST: usize = 20;
/// It is also compared with every passage that has at least this cosine with it, however many those are.
const ALIKE: f32 = 0.7;

/// Judges again the claims whose evidence is among the `changed` versions, and those at the positions `near`.
pub fn recheck(
    context: &RequestContext<'_>,
    subject: &Subject<'_>,
    changed: &[VersionId],
    near: &BTreeSet<usize>,
    signals: &mut Signals,
) -> Result<()> {
    let (passages, changed_ids) = (&subject.document.parsed.passages, changed.iter().collect::<HashSet<_>>());
    let rests_on_changed = (signals.claims.iter())
        .filter(|claim| claim.evidence.iter().any(|piece| changed_ids.contains(&piece.quote.exact.version_id)));
    let spans: HashSet<Span> =
        near.iter().map(|at| passages[*at].span).chain(rests_on_changed.map(|claim| claim.quote.span)).collect();
    let only: Vec<usize> = (0..passages.len()).filter(|at| spans.contains(&passages[*at].span)).collect();
    if only.is_empty() {
        return Ok(());
    }
    let fresh = examine(context, &Subject { only: Some(&only), ..*subject })?;
    signals.claims.retain(|claim| !spans.contains(&claim.quote.span));
    signals.claims.extend(fresh.claims);
    signals.claims.sort_by_key(|claim| claim.quote.span.start);
    signals.skipped.retain(|skipped| !spans.contains(&skipped.span));
    signals.skipped.extend(fresh.skipped);
    signals.skipped.sort_by_key(|skipped| skipped.span.start);
    signals.llm_judgments.extend(fresh.llm_judgments);
    signals.errors.extend(fresh.errors);
    signals.contradicts_dropped_text |= fresh.contradicts_dropped_text;
    signals.not_checked.retain(|note| note != EMPTY);
    recount(passages, signals);
    Ok(())
}

fn recount(passages: &[Passage], signals: &mut Signals) {
    let unread = signals.skipped.iter().filter(|it| it.reason != SkipReason::NoEvidence).map(|it| it.span);
    let counted: HashSet<Span> = unread.chain(signals.claims.iter().map(|claim| claim.quote.span)).collect();
    signals.claims_without_evidence = passages.iter().filter(|it| it.asserts() && !counted.contains(&it.span)).count();
    signals.judged = passages.len().saturating_sub(signals.skipped.len());
}

/// Returns, for each document, the positions of its passages that are nearest to any passage of the versions that went live.
pub fn near_new_passages(
    corpus: &Corpus<'_>,
    documents: &[&DocumentVersion],
    changed: &[VersionId],
) -> Result<Vec<BTreeSet<usize>>> {
    let arrived = corpus.live_documents(changed.iter().cloned())?;
    let length = |document: &DocumentVersion| document.parsed.passages.len();
    if arrived.values().map(|it| length(it)).sum::<usize>() * NEAREST >= documents.iter().map(|it| length(it)).sum() {
        return Ok(documents.iter().map(|document| (0..length(document)).collect()).collect());
    }
    let (mut pool, mut with_word) = (Vec::new(), HashMap::<&str, BTreeSet<usize>>::new());
    for (number, document) in documents.iter().enumerate() {
        let vectors = document.vectors(corpus.models)?;
        for at in document.searchable().iter().copied() {
            for term in document.parsed.passages[at].statement().content() {
                with_word.entry(&term.key).or_default().insert(pool.len());
            }
            pool.push(Pooled { document: number, at, text: &document.parsed.passages[at].text, vector: &vectors[at] });
        }
    }
    let mut near = vec![BTreeSet::new(); documents.len()];
    for document in arrived.values() {
        for (passage, vector) in document.parsed.passages.iter().zip(document.vectors(corpus.models)?) {
            let cosines: Vec<f32> = pool.iter().map(|own| dot(own.vector, vector)).collect();
            let mut shared = vec![0.0; pool.len()];
            for holders in passage.statement().content().filter_map(|term| with_word.get(term.key.as_str())) {
                let rarity = (1.0 + pool.len() as f32 / holders.len() as f32).ln();
                holders.iter().for_each(|at| shared[*at] += rarity);
            }
            let alike = (0..pool.len()).filter(|at| cosines[*at] >= ALIKE);
            for found in alike.chain(best(&pool, &cosines)).chain(best(&pool, &shared)) {
                near[pool[found].document].insert(pool[found].at);
            }
        }
    }
    Ok(near)
}

/// A passage of one of the documents that are checked together.
struct Pooled<'a> {
    document: usize,
    at: usize,
    text: &'a str,
    vector: &'a [f32],
}

/// The positions in the pool with the highest scores. Repeats of a text count once, so that they cannot fill the list.
fn best(pool: &[Pooled<'_>], scores: &[f32]) -> Vec<usize> {
    let (mut positions, mut texts): (Vec<usize>, _) = ((0..scores.len()).collect(), HashSet::new());
    positions.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
    positions.into_iter().take_while(|at| !texts.insert(pool[*at].text) || texts.len() <= NEAREST).collect()
}
