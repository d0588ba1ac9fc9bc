//! Brings a candidate's judged claims up to date with the documents that came or went while it was being checked.
//!
//! The cost follows what changed, and not the candidate's length, so this can run under the writer's lock.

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

/// A new passage is compared with this many of the candidate's nearest passages by meaning, and as many by keyword.
/// Its own searches would have found as many, had the candidate gone live first.
const NEAREST: usize = 20;
/// It is also compared with every passage that has at least this cosine with it, however many those are.
const ALIKE: f32 = 0.7;

/// Judges again the claims whose evidence is among the `changed` versions, or might now be.
pub fn recheck(
    context: &RequestContext<'_>,
    subject: &Subject<'_>,
    changed: &[VersionId],
    signals: &mut Signals,
) -> Result<()> {
    let (passages, changed_ids) = (&subject.document.parsed.passages, changed.iter().collect::<HashSet<_>>());
    let near = near_new_passages(&context.corpus, subject.document, changed)?;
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

/// Returns the positions of the candidate's passages that are nearest to any passage of the versions that went live.
fn near_new_passages(
    corpus: &Corpus<'_>,
    candidate: &DocumentVersion,
    changed: &[VersionId],
) -> Result<BTreeSet<usize>> {
    let (own, arrived) = (&candidate.parsed.passages, corpus.live_documents(changed.iter().cloned())?);
    if arrived.values().map(|document| document.parsed.passages.len()).sum::<usize>() * NEAREST >= own.len() {
        return Ok((0..own.len()).collect());
    }
    let mut with_word: HashMap<&str, BTreeSet<usize>> = HashMap::new();
    for at in candidate.searchable() {
        for term in own[*at].statement().content() {
            with_word.entry(&term.key).or_default().insert(*at);
        }
    }
    let (own_vectors, mut near) = (candidate.vectors(corpus.models)?, BTreeSet::new());
    for document in arrived.values() {
        for (passage, vector) in document.parsed.passages.iter().zip(document.vectors(corpus.models)?) {
            let cosines: Vec<f32> = own_vectors.iter().map(|own| dot(own, vector)).collect();
            near.extend(candidate.searchable().iter().filter(|at| cosines[**at] >= ALIKE));
            near.extend(best(candidate, &cosines));
            let mut shared = vec![0.0; own.len()];
            for holders in passage.statement().content().filter_map(|term| with_word.get(term.key.as_str())) {
                let rarity = (1.0 + own.len() as f32 / holders.len() as f32).ln();
                holders.iter().for_each(|at| shared[*at] += rarity);
            }
            near.extend(best(candidate, &shared));
        }
    }
    Ok(near)
}

/// The positions of the passages with the highest scores. Repeats are left out, so that they cannot fill the list.
fn best(candidate: &DocumentVersion, scores: &[f32]) -> Vec<usize> {
    let mut positions = candidate.searchable().to_vec();
    positions.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
    positions.truncate(NEAREST);
    positions
}
