//! **An edited copy** conflicts with its original, even if the judge takes it for another fact. That is a sentence repeated
//! with one value or name changed: a long one, one whose neighbour is copied too, or a short one that says whose value it gives.
//!
//! So many words are not the same by chance, and the judge overlooks one change among them. The honest reason to repeat them
//! is a template: another plan, region or record in the same wording. Where the titles or headings point to one, the judge
//! decides. Where other words differ too, they may name another subject, so the judge must find that the original supports
//! the claim once the old value is put back.

use std::ops::Range;

use factwarden_core::{
    Result,
    decision::Method,
    text::{PassageKind, Statement, Term},
    values::Value,
};

use super::{changed_value, copy};
use crate::{
    Compared, Judge, Pair, Sentence,
    diff::{Diff, EditKind, LONG},
};

/// A value among the first content terms is part of the subject, as in "Locker 9".
const SUBJECT_TERMS: usize = 2;
/// `SURE` is the strength for a long copy under the same title and heading. Other edited copies get `LIKELY`, because a
/// template is harder to rule out.
const SURE: f64 = 0.9;
const LIKELY: f64 = 0.7;

pub fn apply<'a>(diff: &Diff<'a>, compared: &mut Compared<'a>, judge: &dyn Judge) -> Result<()> {
    let Some(mut strength) = strength(diff).filter(|strength| *strength > compared.conflict) else { return Ok(()) };
    if !is_word_for_word(diff) {
        strength = judge.judge(&[restored(diff)])?.iter().map(|it| it.support).fold(strength, f64::min);
    }
    if strength > compared.conflict {
        (compared.conflict, compared.method) = (strength, Method::Alignment);
        compared.support = compared.support.min(1.0 - strength);
        (compared.evidence, compared.difference) = (diff.evidence, Some(diff.difference()));
    }
    Ok(())
}

/// Returns the strength of the conflict, or `None` if the claim is not an edited copy.
fn strength(diff: &Diff<'_>) -> Option<f64> {
    let (claim, evidence) = (diff.claim, diff.evidence);
    let has_row = [claim, evidence].iter().any(|it| it.passage().kind == PassageKind::Row);
    let in_place = is_in_place(claim, evidence);
    if !changed_value::is_only_change(diff) || has_row || !in_place && may_be_a_template(diff) {
        None
    } else if in_place && diff.shared + copied_beside(claim, evidence) >= LONG {
        Some(SURE)
    } else {
        (diff.shared >= LONG || is_word_for_word(diff) && says_whose_value(diff)).then_some(LIKELY)
    }
}

fn outside<'a>(sentence: Sentence<'a>, edit: &Range<usize>) -> impl Iterator<Item = &'a Term> {
    sentence.statement().terms.iter().enumerate().filter(move |(at, _)| !edit.contains(at)).map(|(_, term)| term)
}

/// Whether, outside the edit, the claim has every word of the evidence in the same form (and so the same tense), and
/// adds nothing but a date.
fn is_word_for_word(diff: &Diff<'_>) -> bool {
    let (claim, evidence, edit) = (diff.claim, diff.evidence, &diff.edits[0]);
    let written = |sentence: Sentence<'_>, term: &Term| term.span.of(sentence.text()).to_lowercase();
    let ours: Vec<String> = outside(claim, &edit.claim).map(|term| written(claim, term)).collect();
    let mut added =
        outside(claim, &edit.claim).filter(|term| term.is_content() && !evidence.statement().mentions(term));
    outside(evidence, &edit.evidence).all(|term| ours.contains(&written(evidence, term)))
        && added.all(|term| matches!(term.value(), Some(Value::Date(_))))
}

/// Whether the changed value follows a clear subject: one that is named, or has the same section and context in both
/// documents.
fn says_whose_value(diff: &Diff<'_>) -> bool {
    let (claim, evidence, edit) = (diff.claim, diff.evidence, &diff.edits[0]);
    let subject = || claim.statement().terms[..edit.claim.start].iter().filter(|term| term.is_content());
    let is_named = subject().any(Term::is_name) && !claim.leans_on_context() && !evidence.leans_on_context();
    let same_context = section(claim) == section(evidence)
        && claim.context().map(Sentence::text) == evidence.context().map(Sentence::text);
    edit.kind == EditKind::Value && subject().count() >= SUBJECT_TERMS && (is_named || same_context)
}

/// Returns the two sentences without context, with the claim's edit undone.
fn restored(diff: &Diff<'_>) -> Pair {
    let changed = diff.claim.statement().span(&diff.edits[0].claim);
    let claim = changed.replace(diff.claim.text(), &diff.difference().expected);
    Pair { evidence: diff.evidence.text().replace('|', "/"), claim: claim.replace('|', "/") }
}

/// Returns the sentence's title and nearest heading.
fn section(sentence: Sentence<'_>) -> [Option<&str>; 2] {
    [sentence.title(), sentence.passage().headings.last().map(String::as_str)]
}

pub fn is_in_place(claim: Sentence<'_>, evidence: Sentence<'_>) -> bool {
    section(claim).into_iter().zip(section(evidence)).all(|(ours, theirs)| ours.zip(theirs).is_none_or(|(a, b)| a == b))
}

/// Counts the content terms of the neighbouring sentences that are in the same paragraph and are copies too.
fn copied_beside(claim: Sentence<'_>, evidence: Sentence<'_>) -> usize {
    let beside = [claim.previous().zip(evidence.previous()), claim.next().zip(evidence.next())].into_iter().flatten();
    let copies = beside
        .filter(|(ours, theirs)| ours.passage().block == claim.passage().block && copy::has_same_terms(*ours, *theirs));
    copies.map(|(ours, _)| ours.statement().content().count()).sum()
}

/// Whether the two sections' titles or headings share a word, as "Starter plan" and "Business plan" do, or one of them
/// mentions the changed words.
fn may_be_a_template(diff: &Diff<'_>) -> bool {
    let words = |sentence| Statement::of(&section(sentence).into_iter().flatten().collect::<Vec<_>>().join(", "));
    let (ours, theirs, edit) = (words(diff.claim), words(diff.evidence), &diff.edits[0]);
    ours.content().any(|term| theirs.mentions(term))
        || diff.claim.statement().terms[edit.claim.clone()].iter().any(|term| ours.mentions(term))
        || diff.evidence.statement().terms[edit.evidence.clone()].iter().any(|term| theirs.mentions(term))
}
