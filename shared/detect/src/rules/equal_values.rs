//! **Equal values** do not conflict, however they are written: "48 hours" is "two days", and "more than 40" agrees with 43.
//!
//! Models misjudge units and bounds. If the words that the judge marks are just such values, its conflict is counted as
//! support.

use factwarden_core::text::Statement;

use crate::{Compared, Sentence};

pub fn apply(claim: Sentence<'_>, compared: &mut Compared<'_>) {
    // If the very same words are marked, the conflict lies somewhere else.
    let Some(difference) = compared.difference.as_ref().filter(|it| it.found != it.expected) else { return };
    let (found, expected) = (Statement::of(&difference.found), Statement::of(&difference.expected));
    let are_equal = match (found.terms.as_slice(), expected.terms.as_slice()) {
        ([found], [expected]) => found.value().is_some() && found.agrees_with(expected),
        _ => false,
    };
    if are_equal && claim.statement().negations() == compared.evidence.statement().negations() {
        (compared.support, compared.conflict) = (compared.support + compared.conflict, 0.0);
    }
}
