//! What goes into a comparison, and what comes out of it.

use factwarden_core::decision::Method;

use crate::{Pair, Sentence};

pub struct Claim<'a> {
    pub sentence: Sentence<'a>,
    /// What the search found, the best first.
    pub candidates: Vec<Sentence<'a>>,
}

/// A claim against one piece of evidence.
#[derive(Debug, Clone)]
pub struct Compared<'a> {
    /// The number of the candidate that was read.
    pub candidate: usize,
    /// The candidate, or its context if the conflicting words are there.
    pub evidence: Sentence<'a>,
    pub method: Method,
    /// Two probabilities. The rest is that the claim is about something else.
    pub support: f64,
    pub conflict: f64,
    pub difference: Option<Difference>,
    /// None if no model was needed.
    pub judge_call: Option<JudgeCall>,
}

/// What the claim says, and what the evidence says in its place.
#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    pub found: String,
    pub expected: String,
}

/// What the models were given, and what they said before any rule was applied.
#[derive(Debug, Clone)]
pub struct JudgeCall {
    pub pair: Pair,
    pub relevance: f64,
    pub support: f64,
    pub conflict: f64,
}
