//! What the detector asks of its two models.

use factwarden_core::{Result, text::Span};

/// Two sentences as the models read them: see [`crate::Input`].
#[derive(Debug, Clone, PartialEq)]
pub struct Pair {
    pub evidence: String,
    pub claim: String,
}

pub trait Ranker {
    /// For each pair, the probability that its two sides are about the same fact.
    fn rank(&self, pairs: &[Pair]) -> Result<Vec<f64>>;
}

pub trait Judge {
    fn judge(&self, pairs: &[Pair]) -> Result<Vec<Judgment>>;
    /// The same with more care, for the few pairs on which a verdict turns.
    fn judge_closely(&self, pairs: &[Pair]) -> Result<Vec<Judgment>> {
        self.judge(pairs)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Judgment {
    /// Two probabilities. The rest is that the claim is about something else.
    pub support: f64,
    pub conflict: f64,
    /// Each token's place in its side of the pair, and the logit of its being one of the conflicting words.
    /// A model that marks no words leaves these empty.
    pub evidence_marks: Vec<(Span, f32)>,
    pub claim_marks: Vec<(Span, f32)>,
}
