//! Weighs a sentence's conflict with a golden answer against the support that vetted pages give that sentence.
//!
//! A true statement of a neighbouring fact can look like a wrong answer: "Outages get a reply within three hours",
//! for a question about ordinary tickets. A page that says the same shows which fact the sentence is about.

use factwarden_core::{
    decision::{ClaimSignal, Evidence, Stance},
    text::Span,
};

/// Evidence counts if its probability is at least this high.
const LIKELY: f64 = 0.5;

/// The sentences of one document that vetted pages support and that no page contradicts, each with its best support.
#[derive(Default)]
pub struct Restated(Vec<(Span, f64)>);

impl Restated {
    pub fn among(claims: &[ClaimSignal]) -> Self {
        Self(claims.iter().filter_map(|claim| Some((claim.quote.span, undisputed_support(claim)?))).collect())
    }

    /// Lowers the strength of a sentence's conflict to its share of the conflict and the support together.
    pub fn weighed(&self, sentence: Span, conflict: f64) -> f64 {
        let support = self.0.iter().find(|(span, _)| *span == sentence);
        support.map_or(conflict, |(_, support)| conflict.min(conflict / (conflict + support)))
    }
}

fn undisputed_support(claim: &ClaimSignal) -> Option<f64> {
    let likely = || claim.evidence.iter().filter(|it| it.strength >= LIKELY && !it.overridden);
    if likely().any(|it| it.stance == Stance::Contradicts) {
        return None;
    }
    let is_vetted = |it: &&Evidence| it.credentials.as_ref().is_some_and(|credentials| credentials.vetted);
    likely().filter(is_vetted).map(|it| it.strength).reduce(f64::max)
}
