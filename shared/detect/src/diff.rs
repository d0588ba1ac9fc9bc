//! The exact difference between a claim and evidence that it nearly copies.

use std::ops::Range;

use factwarden_core::{
    text::{Role, Term},
    values::Relation,
};

use crate::{
    Difference, Sentence,
    alignment::{Alignment, Side, Swap},
};

/// In a near-copy, at least this share of the shorter sentence's unedited content terms is also in the other one.
const MIN_SHARED: f64 = 0.7;
/// A copy counts as long if it shares at least this many content terms with its original.
pub const LONG: usize = 6;
/// A longer run of changed terms counts as a rewording rather than an edit.
const MAX_EDIT_TERMS: usize = 7;

/// What an edit changes, from the most to the least significant. `Wording` stands for any other words.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EditKind {
    Value,
    Name,
    Negation,
    Wording,
}

/// A range of the claim's terms that replaces a range of the evidence's terms.
#[derive(Debug, Clone)]
pub struct Edit {
    pub kind: EditKind,
    pub claim: Range<usize>,
    pub evidence: Range<usize>,
}

pub struct Diff<'a> {
    pub claim: Sentence<'a>,
    pub evidence: Sentence<'a>,
    /// The edits, the most significant first. If a value, name or negation changed, edits of other words are left out.
    pub edits: Vec<Edit>,
    /// `shared` counts the content terms that both have, and `added` those that only the claim has outside the edits.
    pub shared: usize,
    pub added: usize,
}

impl<'a> Diff<'a> {
    /// Returns `None` unless the claim is a near-copy with at least one edit.
    pub fn of(claim: Sentence<'a>, evidence: Sentence<'a>) -> Option<Self> {
        let alignment = Alignment::new(&claim.statement().terms, &evidence.statement().terms);
        let mut found: Vec<Edit> = alignment.swaps().iter().filter_map(|swap| edit(&alignment, swap)).collect();
        found.extend(moved_value(&alignment));
        found.sort_by_key(|edit| edit.kind);
        let mut edits: Vec<Edit> = Vec::new();
        for edit in found {
            let rewording =
                edit.kind == EditKind::Wording && edits.first().is_some_and(|first| first.kind != edit.kind);
            let repeats = |known: &Edit| overlap(&known.claim, &edit.claim) || overlap(&known.evidence, &edit.evidence);
            if !rewording && !edits.iter().any(repeats) {
                edits.push(edit);
            }
        }
        let extra = |side: &Side<'_>, edited: fn(&Edit) -> &Range<usize>| {
            let unedited = side.unmatched().filter(|(at, _)| !edits.iter().any(|edit| edited(edit).contains(at)));
            unedited.filter(|(_, term)| term.is_content()).count()
        };
        let (added, dropped) = (extra(&alignment.claim, |it| &it.claim), extra(&alignment.evidence, |it| &it.evidence));
        let shared = alignment.shared();
        let is_near = shared >= 2 && shared as f64 >= MIN_SHARED * (shared + added.min(dropped)) as f64;
        (is_near && !edits.is_empty()).then_some(Self { claim, evidence, edits, shared, added })
    }

    /// Returns the words of the most significant edit. An insertion or deletion is shown with its neighbouring words.
    pub fn difference(&self) -> Difference {
        let edit = &self.edits[0];
        let wider = usize::from(edit.claim.is_empty() || edit.evidence.is_empty());
        let shown = |sentence: Sentence<'_>, terms: &Range<usize>| {
            let statement = sentence.statement();
            let terms = terms.start.saturating_sub(wider)..(terms.end + wider).min(statement.terms.len());
            statement.span(&terms).of(sentence.text()).to_owned()
        };
        Difference { found: shown(self.claim, &edit.claim), expected: shown(self.evidence, &edit.evidence) }
    }
}

/// Whether the two terms are values of the same kind, and the claim's value differs from the evidence's.
pub fn clash(claim: &Term, evidence: &Term) -> bool {
    let relation = claim.value().zip(evidence.value()).map(|(ours, theirs)| ours.against(theirs));
    matches!(relation, Some(Relation::Conflicts | Relation::Shifted))
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

fn edit(alignment: &Alignment<'_>, swap: &Swap) -> Option<Edit> {
    let (claim, evidence) = (alignment.claim.terms, alignment.evidence.terms);
    let (ours, theirs) = (&claim[swap.claim.clone()], &evidence[swap.evidence.clone()]);
    let run_together = |terms: &[Term]| terms.iter().map(|term| term.key.as_str()).collect::<String>();
    if ours.len().max(theirs.len()) > MAX_EDIT_TERMS || run_together(ours) == run_together(theirs) {
        return None;
    }
    let mut positions = swap.claim.clone().flat_map(|a| swap.evidence.clone().map(move |b| (a, b)));
    if let Some((a, b)) = positions.find(|(a, b)| clash(&claim[*a], &evidence[*b])) {
        return Some(Edit { kind: EditKind::Value, claim: a..a + 1, evidence: b..b + 1 });
    }
    if swap.anchors < 2 {
        return None;
    }
    let whole = |kind| Edit { kind, claim: swap.claim.clone(), evidence: swap.evidence.clone() };
    let negated = |terms: &[Term]| terms.iter().filter(|term| term.role == Role::Negation).count() % 2 == 1;
    if negated(ours) != negated(theirs) {
        return Some(whole(EditKind::Negation));
    }
    match name(claim, &swap.claim).zip(name(evidence, &swap.evidence)) {
        Some((claim, evidence)) => Some(Edit { kind: EditKind::Name, claim, evidence }),
        None => (!ours.is_empty() && !theirs.is_empty()).then(|| whole(EditKind::Wording)),
    }
}

/// Narrows a range to run from its first to its last capitalised word, if one of them is part of a name.
fn name(terms: &[Term], range: &Range<usize>) -> Option<Range<usize>> {
    let capitalised = || range.clone().filter(|at| terms[*at].capital && terms[*at].is_content());
    let words = capitalised().next()?..capitalised().next_back()? + 1;
    terms[words.clone()].iter().any(Term::is_name).then_some(words)
}

/// Finds a changed value whose clause has moved. It has no matching neighbours, so it is recognised by being the only
/// unmatched value in each sentence.
fn moved_value(alignment: &Alignment<'_>) -> Option<Edit> {
    let only_value = |side: &Side<'_>| {
        let mut values = side.unmatched().filter(|(_, term)| term.value().is_some());
        values.next().filter(|_| values.next().is_none()).map(|(at, _)| at)
    };
    let (a, b) = only_value(&alignment.claim).zip(only_value(&alignment.evidence))?;
    let edit = Edit { kind: EditKind::Value, claim: a..a + 1, evidence: b..b + 1 };
    clash(&alignment.claim.terms[a], &alignment.evidence.terms[b]).then_some(edit)
}
