//! Weakens a document's own answer where its sentence only restates a vetted page.

use factwarden_core::{
    decision::{Answer, Comparison},
    golden::Golden,
};
use factwarden_retrieval::strength::rounded;
use factwarden_verify::Restated;

use crate::{expected::has_right_baseline, support};

/// If no page backs the question's expected answer, the pages may be what is wrong, so repeating them excuses nothing.
pub fn for_question<'a>(golden: &Golden, restated: &'a Restated) -> Option<&'a Restated> {
    (has_right_baseline(golden) || support::as_baseline(golden).is_some()).then_some(restated)
}

pub fn weigh(restated: Option<&Restated>, own: &Answer, compared: &mut Comparison) {
    if let Some((restated, quote)) = restated.zip(own.quote.as_ref()) {
        compared.strength = rounded(restated.weighed(quote.span, compared.strength));
    }
}
