//! Compares claims with the evidence that a search found for them.
//!
//! A ranker picks the few candidates that are about the same fact, and a judge reads those. The rules in [`rules`] do what
//! code does better than a model. This crate knows no ledger, index, policy or HTTP. A claim's result depends on the
//! claim, its context, its candidates and the names that its document spells out, and on nothing else in that document.

mod alignment;
pub mod changes;
mod compare;
mod comparison;
mod diff;
mod marks;
mod models;
pub mod rules;
mod sentence;

pub use compare::compare;
pub use comparison::{Claim, Compared, Difference, JudgeCall};
pub use marks::clashing_values;
pub use models::{Judge, Judgment, Neighbour, Pair, Ranker, Similarity};
pub use sentence::{Input, Sentence};
