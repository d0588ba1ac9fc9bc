//! Merges the claims that a document repeats, so that one lie told many times is one finding.

use std::collections::HashMap;

use factwarden_core::decision::{ClaimSignal, Stance};

/// A claim joins an earlier one only if it has the same words and the same evidence at the same strengths, so merging
/// changes no verdict under any policy. Claims that nothing contradicts are left as they are.
pub fn merged(claims: Vec<ClaimSignal>) -> Vec<ClaimSignal> {
    let (mut kept, mut first) = (Vec::<ClaimSignal>::new(), HashMap::new());
    for claim in claims {
        let weighed = claim.evidence.iter().map(|piece| {
            let place = (piece.quote.exact.version_id.clone(), piece.quote.span);
            (place, piece.stance == Stance::Supports, piece.strength.to_bits(), piece.overridden)
        });
        let key = (claim.quote.plain.text().to_owned(), weighed.collect::<Vec<_>>());
        let is_contradicted = claim.evidence.iter().any(|piece| piece.stance == Stance::Contradicts);
        let at = *first.entry(key).or_insert(kept.len());
        match kept.get_mut(at).filter(|_| is_contradicted) {
            Some(earlier) => earlier.repeats += 1,
            None => kept.push(claim),
        }
    }
    kept
}
