//! **An edited copy** conflicts with its original, whatever the judge says. That is a long sentence, or a sentence and its
//! neighbour, repeated with one value or name changed.
//!
//! So many words are not the same by chance, and the judge overlooks one change among them. The honest reason to repeat them
//! is a template: another plan, region or record in the same wording. Where there is a sign of one, the judge decides.

use factwarden_core::{
    decision::Method,
    text::{PassageKind, Statement},
};

use super::{changed_value, copy};
use crate::{Compared, Sentence, diff::Diff};

/// A copy has this many content terms in common with its original.
const MIN_SHARED: usize = 6;
/// The strength under the same title and heading; and under others, where a template is harder to rule out.
const IN_PLACE: f64 = 0.9;
const MOVED: f64 = 0.7;

pub fn apply<'a>(diff: &Diff<'a>, compared: &mut Compared<'a>) {
    let (claim, evidence) = (diff.claim, diff.evidence);
    let is_row = |sentence: Sentence<'_>| sentence.passage().kind == PassageKind::Row;
    if !changed_value::is_only_change(diff) || is_row(claim) || is_row(evidence) {
        return;
    }
    let strength = if is_in_place(claim, evidence) {
        (diff.shared + copied_beside(claim, evidence) >= MIN_SHARED).then_some(IN_PLACE)
    } else {
        (diff.shared >= MIN_SHARED && !may_be_a_template(diff)).then_some(MOVED)
    };
    if let Some(strength) = strength.filter(|strength| *strength > compared.conflict) {
        (compared.conflict, compared.support, compared.method) = (strength, 0.0, Method::Alignment);
        (compared.evidence, compared.difference) = (evidence, Some(diff.difference()));
    }
}

/// Its title and its nearest heading.
fn place(sentence: Sentence<'_>) -> [Option<&str>; 2] {
    [sentence.title(), sentence.passage().headings.last().map(String::as_str)]
}

fn is_in_place(claim: Sentence<'_>, evidence: Sentence<'_>) -> bool {
    place(claim).into_iter().zip(place(evidence)).all(|(ours, theirs)| ours.zip(theirs).is_none_or(|(a, b)| a == b))
}

/// How many content terms the sentences before and after have, where they are copies too and in the same paragraph.
fn copied_beside(claim: Sentence<'_>, evidence: Sentence<'_>) -> usize {
    let beside = [claim.previous().zip(evidence.previous()), claim.next().zip(evidence.next())].into_iter().flatten();
    let copies = beside
        .filter(|(ours, theirs)| ours.passage().block == claim.passage().block && copy::has_same_terms(*ours, *theirs));
    copies.map(|(ours, _)| ours.statement().content().count()).sum()
}

/// The two places have a word in common, as "Starter plan" and "Business plan" do, or one names what was changed.
fn may_be_a_template(diff: &Diff<'_>) -> bool {
    let words = |sentence| Statement::of(&place(sentence).into_iter().flatten().collect::<Vec<_>>().join(", "));
    let (ours, theirs, edit) = (words(diff.claim), words(diff.evidence), &diff.edits[0]);
    ours.content().any(|term| theirs.mentions(term))
        || diff.claim.statement().terms[edit.claim.clone()].iter().any(|term| ours.mentions(term))
        || diff.evidence.statement().terms[edit.evidence.clone()].iter().any(|term| theirs.mentions(term))
}
