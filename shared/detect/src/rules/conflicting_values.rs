//! **Rival values**: two sentences are the same but for one value. It needs no model, so retrieval can afford it.
//!
//! Without the judge, the subject has to be plain from the words. The value must not come right after the first word,
//! where it would say which thing is meant ("Locker 9"); and between pages of different titles, only a longer sentence
//! counts.

use crate::{
    Sentence,
    diff::{Diff, EditKind},
};

const DISTINCTIVE_TERMS: usize = 6;

pub fn applies(claim: Sentence<'_>, evidence: Sentence<'_>) -> bool {
    let Some(diff) = Diff::of(claim, evidence) else { return false };
    let [edit] = diff.edits.as_slice() else { return false };
    let before = &claim.statement().terms[..edit.claim.start];
    let names_the_subject = before.iter().filter(|term| term.is_content()).count() == 1;
    let other_title = claim.has_another_title_than(evidence);
    let stands_alone = diff.shared >= DISTINCTIVE_TERMS && !claim.leans_on_context() && !evidence.leans_on_context();
    edit.kind == EditKind::Value && diff.added <= 1 && !names_the_subject && (!other_title || stands_alone)
}
