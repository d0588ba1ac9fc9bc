//! **A conflict is discounted if the two sentences may not be about the same fact.**
//!
//! A search returns look-alikes for nearly every sentence of a page, and the judge now and then finds a conflict in one.
//! So where the ranker doubts the pair, the judge's probability is lowered in proportion. What code has settled stands.

use factwarden_core::decision::Method;

use crate::Compared;

/// At this relevance or above, the judge's probability counts in full.
const RELEVANT: f64 = 0.4;

/// Apply this only to evidence that a search found, and not to evidence that a person chose.
pub fn apply(compared: &mut Compared<'_>) {
    if let Some(asked) = compared.judge_call.as_ref().filter(|_| compared.method == Method::Inference) {
        compared.conflict *= (asked.relevance / RELEVANT).min(1.0);
    }
}
