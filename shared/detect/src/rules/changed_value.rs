//! **A changed value** or name in a long near-copy is a conflict, unless the judge finds the claim to be about something else.
//!
//! Models overlook one changed digit or name among many words, and code does not. But code cannot tell "The fee is 9
//! euros" from "Locker 9 is on the left": whether the two have one subject is left to the judge. So the judge's
//! probability of support is counted as conflict. Short sentences and headings share their words by chance, and there
//! the judge's scores stand, except for exact values such as links and account numbers, which it cannot compare.

use factwarden_core::{decision::Method, text::Term, values::Value};

use crate::{
    Compared,
    diff::{Diff, EditKind, LONG},
};

/// The claim must share at least this many terms with the evidence for each term that it adds.
const SHARED_FOR_EACH_ADDED: usize = 4;

pub fn apply(diff: &Diff<'_>, compared: &mut Compared<'_>) {
    let changed = &diff.claim.statement().terms[diff.edits[0].claim.clone()];
    let is_unreadable = changed.iter().any(|term| matches!(term.value(), Some(Value::Exact(..))));
    if diff.edits.len() == 1 && (diff.shared >= LONG || is_unreadable) && is_only_change(diff) {
        (compared.conflict, compared.support) = (compared.conflict + compared.support, 0.0);
        compared.method = Method::Alignment;
    }
}

/// Whether the claim changes one value or name, and adds little. It may leave words out.
pub fn is_only_change(diff: &Diff<'_>) -> bool {
    let [edit, others @ ..] = diff.edits.as_slice() else { return false };
    let found = &diff.claim.statement().terms[edit.claim.clone()];
    let expected = &diff.evidence.statement().terms[edit.evidence.clone()];
    let is_changed = match edit.kind {
        EditKind::Value => true,
        EditKind::Name => !may_stand_for(found, expected) && !may_stand_for(expected, found),
        EditKind::Negation | EditKind::Wording => false,
    };
    is_changed && others.iter().all(|other| other.claim.is_empty()) && diff.added * SHARED_FOR_EACH_ADDED <= diff.shared
}

/// Whether `short` may abbreviate `long`: it starts with the same letter, and its letters occur in `long` in order.
fn may_stand_for(short: &[Term], long: &[Term]) -> bool {
    let letters = |terms: &[Term]| terms.iter().flat_map(|term| term.key.chars()).collect::<Vec<_>>();
    let (short, long) = (letters(short), letters(long));
    let mut rest = long.iter();
    short.first() == long.first() && short.iter().all(|letter| rest.any(|other| other == letter))
}
