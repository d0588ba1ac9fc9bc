//! The contradiction ratio, over independent voices.

use super::{Evidence, Stance};

/// `contradicting / (contradicting + supporting)`, or none without a voice.
pub fn ratio(evidence: &[&Evidence]) -> Option<f64> {
    let against = weight(evidence, Stance::Contradicts);
    let total = against + weight(evidence, Stance::Supports);
    (total > 0.0).then(|| against / total)
}

/// The summed trust of one side's voices. A voice weighs as much as its most trusted member.
fn weight(evidence: &[&Evidence], stance: Stance) -> f64 {
    let mut voices: Vec<Vec<&Evidence>> = Vec::new();
    for piece in evidence.iter().copied().filter(|piece| piece.stance == stance) {
        let (joined, apart): (Vec<_>, Vec<_>) =
            voices.into_iter().partition(|voice| voice.iter().any(|member| one_voice(member, piece)));
        voices = apart;
        voices.push(joined.into_iter().flatten().chain([piece]).collect());
    }
    voices.iter().map(|voice| voice.iter().map(|member| member.trust).fold(0.0, f64::max)).sum()
}

fn one_voice(a: &Evidence, b: &Evidence) -> bool {
    a.wording == b.wording
        || a.quote.document_id == b.quote.document_id
        || a.source == b.source && !a.imported && !b.imported
}
