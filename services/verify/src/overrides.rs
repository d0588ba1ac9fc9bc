//! Sets aside the evidence that analysts have already ruled on.

use factwarden_core::{
    Result,
    conflict::{StoredConflict, sentence_hash},
    decision::{ClaimSignal, Evidence, Quote, Stance},
    ids::digest,
    policy::Policy,
};
use factwarden_retrieval::{Corpus, Hit};

use crate::LiveConflict;

/// Identifies a difference between a claim and its evidence, so that its approval survives a typo fix elsewhere.
pub fn override_key(evidence: &Evidence, claim: &ClaimSignal) -> String {
    let found = evidence.found.as_ref().unwrap_or(&claim.quote.plain);
    let parts = [claim.quote.document_id.as_str(), found.text(), evidence.quote.plain.text()];
    digest(&parts.map(str::as_bytes))
}

pub fn mark_overridden(corpus: &Corpus<'_>, policy: &Policy, claims: &mut [ClaimSignal]) -> Result<()> {
    let keys: Vec<String> =
        claims.iter().flat_map(|claim| claim.evidence.iter().map(|piece| override_key(piece, claim))).collect();
    let approved = corpus.ledger.overridden(&corpus.tenant, &keys)?;
    for (piece, key) in claims.iter_mut().flat_map(|claim| &mut claim.evidence).zip(&keys) {
        piece.overridden = piece.stance == Stance::Contradicts && approved.contains(key);
    }
    let disputed = claims.iter().filter(|claim| claim.evidence.iter().any(|piece| piece.stance == Stance::Contradicts));
    let documents = disputed.flat_map(|claim| &claim.evidence).map(|piece| &piece.quote.document_id);
    for stored in corpus.ledger.conflicts_in(&corpus.tenant, documents.collect())? {
        claims.iter_mut().for_each(|claim| uphold_ruling(claim, &stored));
        if stored.is_dismissed() {
            for ClaimSignal { quote, evidence, .. } in claims.iter_mut() {
                let is_pair =
                    |piece: &&mut Evidence| stored.sides.iter().all(|side| side.is(quote) || side.is(&piece.quote));
                evidence.iter_mut().filter(is_pair).for_each(|piece| piece.overridden = true);
            }
        } else if let Some(conflict) = LiveConflict::of(corpus, policy, &stored)? {
            let Some((right, outdated)) = conflict.right_and_outdated() else { continue };
            claims.iter_mut().for_each(|claim| set_aside_outdated(policy, claim, right, outdated));
        }
    }
    Ok(())
}

/// An earlier approval of a sentence no longer counts once a ruling has gone against that sentence.
fn uphold_ruling(claim: &mut ClaimSignal, conflict: &StoredConflict) {
    let Some(kept) = conflict.standing_ruling().and_then(|ruling| ruling.kept) else { return };
    if conflict.sides[1 - kept].is(&claim.quote) {
        let is_right =
            |piece: &&mut Evidence| sentence_hash(piece.quote.plain.text()) == conflict.sides[kept].sentence_hash;
        claim.evidence.iter_mut().filter(is_right).for_each(|piece| piece.overridden = false);
    }
}

fn is_quoted(sentence: &Hit, quote: &Quote) -> bool {
    sentence.version().id == quote.exact.version_id && sentence.passage().span == quote.span
}

/// An outdated sentence does not count where the right one takes the other stance. So it cannot stop its own correction,
/// and it cannot outvote the right sentence in favour of the old fact.
fn set_aside_outdated(policy: &Policy, claim: &mut ClaimSignal, right: &Hit, outdated: &Hit) {
    let of_right = claim.evidence.iter().filter(|piece| piece.counts(policy) && is_quoted(right, &piece.quote));
    let stances: Vec<Stance> = of_right.map(|piece| piece.stance).collect();
    for piece in claim.evidence.iter_mut().filter(|piece| is_quoted(outdated, &piece.quote)) {
        piece.overridden |= stances.iter().any(|stance| *stance != piece.stance);
    }
}
