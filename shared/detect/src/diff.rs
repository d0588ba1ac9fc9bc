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

/// In a near-copy, this share of the shorter sentence's content is in the other too, leaving the edits aside.
const MIN_SHARED: f64 = 0.7;
/// A long copy has this many content terms in common with its original.
pub const LONG: usize = 6;
/// A longer run of changed terms is a rewording, and no edit.
const MAX_EDIT_TERMS: usize = 7;

/// The most telling first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EditKind {
    Value,
    Name,
    Negation,
    Excerpt,
}

/// Terms of the claim that stand in the place of terms of the evidence.
#[derive(Debug, Clone)]
pub struct Edit {
    pub kind: EditKind,
    pub claim: Range<usize>,
    pub evidence: Range<usize>,
}

pub struct Diff<'a> {
    pub claim: Sentence<'a>,
    pub evidence: Sentence<'a>,
    /// The most telling first. Beside a changed value, name or negation, other words count as rewording.
    pub edits: Vec<Edit>,
    /// How many content terms both have, and how many only the claim has outside the edits.
    pub shared: usize,
    pub added: usize,
}

impl<'a> Diff<'a> {
    /// None unless the claim is a near-copy with at least one edit.
    pub fn of(claim: Sentence<'a>, evidence: Sentence<'a>) -> Option<Self> {
        let alignment = Alignment::new(&claim.statement().terms, &evidence.statement().terms);
        let mut found: Vec<Edit> = alignment.swaps().iter().filter_map(|swap| edit(&alignment, swap)).collect();
        found.extend(moved_value(&alignment));
        found.sort_by_key(|edit| edit.kind);
        let mut edits: Vec<Edit> = Vec::new();
        for edit in found {
            let rewording =
                edit.kind == EditKind::Excerpt && edits.first().is_some_and(|first| first.kind != edit.kind);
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

    /// The words of the most telling edit. A word that one side lacks is shown between its neighbours.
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

/// Whether the two are typed values of one kind, and the claim's is not the evidence's.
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
        None => (!ours.is_empty() && !theirs.is_empty()).then(|| whole(EditKind::Excerpt)),
    }
}

/// From the first to the last capitalised word of a range, if one of them is part of a name.
fn name(terms: &[Term], range: &Range<usize>) -> Option<Range<usize>> {
    let capitalised = || range.clone().filter(|at| terms[*at].capital && terms[*at].is_content());
    let words = capitalised().next()?..capitalised().next_back()? + 1;
    terms[words.clone()].iter().any(Term::is_name).then_some(words)
}

/// A value that moved with its clause has no neighbours in common, but may be the only one left on each side.
fn moved_value(alignment: &Alignment<'_>) -> Option<Edit> {
    let only_value = |side: &Side<'_>| {
        let mut values = side.unmatched().filter(|(_, term)| term.value().is_some());
        values.next().filter(|_| values.next().is_none()).map(|(at, _)| at)
    };
    let (a, b) = only_value(&alignment.claim).zip(only_value(&alignment.evidence))?;
    let edit = Edit { kind: EditKind::Value, claim: a..a + 1, evidence: b..b + 1 };
    clash(&alignment.claim.terms[a], &alignment.evidence.terms[b]).then_some(edit)
}
