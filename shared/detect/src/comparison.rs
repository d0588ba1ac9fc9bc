//! What goes into a comparison, and what comes out of it.

use factwarden_core::decision::Method;

use crate::{Pair, Sentence};

pub struct Claim<'a> {
    pub sentence: Sentence<'a>,
    /// The passages that the search found, the best first.
    pub candidates: Vec<Sentence<'a>>,
}

/// The result of comparing a claim with one piece of evidence.
#[derive(Debug, Clone)]
pub struct Compared<'a> {
    /// The index of the candidate in [`Claim::candidates`].
    pub candidate: usize,
    /// The candidate, or its context if the conflicting words are there.
    pub evidence: Sentence<'a>,
    pub method: Method,
    /// `support` and `conflict` are probabilities. The remainder is the probability that the two are unrelated.
    pub support: f64,
    pub conflict: f64,
    pub difference: Option<Difference>,
    /// This is `None` if the comparison was settled without a model.
    pub judge_call: Option<JudgeCall>,
}

/// The words in which the two differ: `found` is from the claim, and `expected` is from the evidence.
#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    pub found: String,
    pub expected: String,
}

/// The models' input, and their scores before any rule was applied.
#[derive(Debug, Clone)]
pub struct JudgeCall {
    pub pair: Pair,
    pub relevance: f64,
    pub support: f64,
    pub conflict: f64,
}
