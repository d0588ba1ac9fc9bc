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

/// The sentences of one document that other pages support, and that no page contradicts.
pub struct Restated(Vec<Sentence>);

struct Sentence {
    span: Span,
    /// The best support from an imported or approved page, or zero.
    vetted_support: f64,
}

impl Restated {
    pub fn among(claims: &[ClaimSignal]) -> Self {
        Self(claims.iter().filter_map(undisputed).collect())
    }

    pub fn has(&self, sentence: Span) -> bool {
        self.0.iter().any(|it| it.span == sentence)
    }

    /// Lowers the strength of a sentence's conflict to its share of the conflict and the vetted support together.
    pub fn weighed(&self, sentence: Span, conflict: f64) -> f64 {
        let supported = self.0.iter().find(|it| it.span == sentence && it.vetted_support > 0.0);
        supported.map_or(conflict, |it| conflict.min(conflict / (conflict + it.vetted_support)))
    }
}

fn undisputed(claim: &ClaimSignal) -> Option<Sentence> {
    let likely: Vec<&Evidence> = claim.evidence.iter().filter(|it| it.strength >= LIKELY && !it.overridden).collect();
    let vetted = likely.iter().filter(|it| it.credentials.as_ref().is_some_and(|credentials| credentials.vetted));
    let vetted_support = vetted.map(|it| it.strength).fold(0.0, f64::max);
    let is_undisputed = !likely.is_empty() && likely.iter().all(|it| it.stance == Stance::Supports);
    is_undisputed.then_some(Sentence { span: claim.quote.span, vetted_support })
}
