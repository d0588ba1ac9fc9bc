//! Compares an answer with those that a golden question expects.

use factwarden_core::{
    decision::{Answer, Sameness},
    golden::Golden,
};
use factwarden_retrieval::sameness;

/// Each sentence is judged against each expected answer, so a question with more answers is left to the reader.
pub const MAX_ANSWERS: usize = 8;

pub fn is_equal(golden: &Golden, a: &str, b: &str) -> bool {
    sameness(&golden.question, a, b) == Sameness::Equal
}

/// Whether the answer matches an expected one. If none is expected, any answer counts as right.
pub fn is_right(golden: &Golden, answer: &Answer) -> bool {
    let expected = golden.expected();
    expected.is_empty() || expected.iter().any(|right| is_equal(golden, answer.text.text(), right))
}

pub fn has_right_baseline(golden: &Golden) -> bool {
    golden.baseline.as_ref().is_some_and(|baseline| is_right(golden, baseline))
}
