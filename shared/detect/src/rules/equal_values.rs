//! **Equal values** do not conflict, however they are written: "48 hours" is "two days".
//!
//! Models misjudge units. If the words that the judge marks are just such values, its conflict is counted as support.
//! A bound that only covers the value is left to the judge: "more than 40 staff" agrees with 43, but "orders over $50
//! ship free" conflicts with a minimum of $100.

use factwarden_core::{
    text::{Statement, Term},
    values::{Bound, Value},
};

use crate::{Compared, Sentence};

pub fn apply(claim: Sentence<'_>, compared: &mut Compared<'_>) {
    // If the very same words are marked, the conflict lies somewhere else.
    let Some(difference) = compared.difference.as_ref().filter(|it| it.found != it.expected) else { return };
    let (found, expected) = (Statement::of(&difference.found), Statement::of(&difference.expected));
    let are_equal = match (found.terms.as_slice(), expected.terms.as_slice()) {
        ([found], [expected]) => {
            found.value().is_some() && found.agrees_with(expected) && !only_covers(found, expected)
        }
        _ => false,
    };
    if are_equal && claim.statement().negations() == compared.evidence.statement().negations() {
        (compared.support, compared.conflict) = (compared.support + compared.conflict, 0.0);
    }
}

fn only_covers(found: &Term, expected: &Term) -> bool {
    let is_bound =
        matches!(found.value(), Some(Value::Quantity(it)) if !matches!(it.bound, Bound::Exact | Bound::About));
    is_bound && !expected.agrees_with(found)
}
