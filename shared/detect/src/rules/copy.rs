//! **A copy** is supported by its original, and no model is asked.
//!
//! It has the same terms in the same order; spelling, inflection and units may differ. A sentence that leans on its
//! context, such as "It opened in 1932.", "Yes." or an item of a list, is a copy only if that context is one too.

use factwarden_core::{
    decision::Method,
    text::{PassageKind, Statement, Term},
};

use super::{moved_link, swapped_link};
use crate::{Claim, Compared, Sentence};

/// Returns a comparison for each candidate that the claim is a copy of.
pub fn settle<'a>(claim: &Claim<'a>) -> Vec<Compared<'a>> {
    let originals = claim.candidates.iter().enumerate().filter(|(_, evidence)| applies(claim.sentence, **evidence));
    let compared = |(candidate, evidence): (usize, &Sentence<'a>)| {
        let mut compared = Compared {
            candidate,
            evidence: *evidence,
            method: Method::Alignment,
            support: 1.0,
            conflict: 0.0,
            difference: None,
            judge_call: None,
        };
        swapped_link::apply(claim.sentence, &mut compared);
        compared
    };
    originals.map(compared).collect()
}

fn applies(claim: Sentence<'_>, evidence: Sentence<'_>) -> bool {
    let same_context = || match (claim.context(), evidence.context()) {
        (Some(ours), Some(theirs)) => has_same_terms(ours, theirs),
        (None, None) => claim.passage().headings.last() == evidence.passage().headings.last(),
        _ => false,
    };
    let needs_context = claim.leans_on_context() || evidence.leans_on_context() || is_fragment(claim);
    let is_same = |ours: &Term, theirs: &Term| ours.agrees_with(theirs) || moved_link::applies(ours, theirs);
    terms_match(claim.statement(), evidence.statement(), is_same) && (!needs_context || same_context())
}

/// An item of a list, such as "Glass bottles", gets its meaning from the heading above it.
fn is_fragment(sentence: Sentence<'_>) -> bool {
    sentence.passage().kind == PassageKind::Sentence && sentence.text().ends_with(char::is_alphanumeric)
}

pub fn has_same_terms(claim: Sentence<'_>, evidence: Sentence<'_>) -> bool {
    terms_match(claim.statement(), evidence.statement(), Term::agrees_with)
}

pub fn terms_match(claim: &Statement, evidence: &Statement, is_same: fn(&Term, &Term) -> bool) -> bool {
    let (ours, theirs) = (&claim.terms, &evidence.terms);
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| is_same(ours, theirs))
}
