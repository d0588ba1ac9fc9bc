//! The traits through which the detector calls its models.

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

pub trait Similarity {
    /// For each text of `from`, the `count` texts of `among` that are nearest in meaning, the nearest first.
    fn nearest(&self, from: &[&str], among: &[&str], count: usize) -> Result<Vec<Vec<Neighbour>>>;
}

#[derive(Debug, Clone, Copy)]
pub struct Neighbour {
    /// Its position among the texts that were searched.
    pub at: usize,
    pub cosine: f32,
}

pub trait Judge {
    fn judge(&self, pairs: &[Pair]) -> Result<Vec<Judgment>>;
    /// Judges like `judge`, but more accurately. It is used for the few pairs that can change a verdict.
    fn judge_closely(&self, pairs: &[Pair]) -> Result<Vec<Judgment>> {
        self.judge(pairs)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Judgment {
    /// `support` and `conflict` are probabilities. The remainder is the probability that the two are unrelated.
    pub support: f64,
    pub conflict: f64,
    /// Each token's span in its side of the pair, with the logit that it is one of the conflicting words.
    /// A model that marks no words leaves these empty.
    pub evidence_marks: Vec<(Span, f32)>,
    pub claim_marks: Vec<(Span, f32)>,
}
