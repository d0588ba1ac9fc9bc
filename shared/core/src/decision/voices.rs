//! Computes the contradiction ratio. Pieces of evidence that are not independent are grouped into one "voice", so that
//! repeating a statement adds no weight.

use super::{Case, Evidence, Stance};
use crate::policy::Policy;

impl Evidence {
    pub fn weight(&self, policy: &Policy) -> f64 {
        self.credentials.as_ref().map_or(self.trust, |known| known.trust(&self.source, policy).score)
    }

    pub fn counts(&self, policy: &Policy) -> bool {
        !self.overridden && self.strength >= policy.min_strength && self.weight(policy) >= policy.trust.floor
    }

    /// Whether this is support from another, unvetted document of the same source, and so not independent confirmation.
    pub fn is_echo(&self, case: &Case) -> bool {
        self.stance == Stance::Supports
            && self.source == case.origin.source
            && self.quote.document_id != case.document_id
            && self.credentials.as_ref().is_some_and(|known| !known.vetted)
    }
}

/// Returns `contradicting / (contradicting + supporting)`, or `None` if no evidence has any weight.
pub fn ratio(evidence: &[&Evidence], policy: &Policy) -> Option<f64> {
    let against = weight(evidence, Stance::Contradicts, policy);
    let total = against + weight(evidence, Stance::Supports, policy);
    (total > 0.0).then(|| against / total)
}

/// Sums the trust of the voices that take one stance. A voice weighs as much as its most trusted member.
fn weight(evidence: &[&Evidence], stance: Stance, policy: &Policy) -> f64 {
    let mut voices: Vec<Vec<&Evidence>> = Vec::new();
    for piece in evidence.iter().copied().filter(|piece| piece.stance == stance) {
        let (joined, apart): (Vec<_>, Vec<_>) =
            voices.into_iter().partition(|voice| voice.iter().any(|member| one_voice(member, piece)));
        voices = apart;
        voices.push(joined.into_iter().flatten().chain([piece]).collect());
    }
    voices.iter().map(|voice| voice.iter().map(|member| member.weight(policy)).fold(0.0, f64::max)).sum()
}

fn one_voice(a: &Evidence, b: &Evidence) -> bool {
    a.wording == b.wording
        || a.quote.document_id == b.quote.document_id
        || a.source == b.source && !a.imported && !b.imported
}
