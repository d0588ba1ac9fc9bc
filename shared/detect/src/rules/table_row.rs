//! **Two rows with the same key are compared cell by cell**, under their columns' headers, and no model is asked.
//!
//! A row's key is its leading cells, as many as tell the rows of its table apart. Columns that only one row has are passed
//! over. Tables under different titles or headings may be about different things, so those are left to the judge, and so
//! are cells that differ only in longer wording, and columns that may have been renamed.

use factwarden_core::{
    decision::Method,
    text::{Cell, PassageKind, Statement, Term, cells},
};

use super::{copy::terms_match, edited_copy::is_in_place};
use crate::{Claim, Compared, Difference, Sentence, diff::clash};

/// The strength of a conflict between two values, and between two short texts, which may be synonyms.
const OF_VALUES: f64 = 0.9;
const OF_WORDS: f64 = 0.7;
const SHORT_TERMS: usize = 3;

/// Returns a comparison for each candidate that is the same row, unless `copies` has settled it.
pub fn settle<'a>(claim: &Claim<'a>, copies: &[Compared<'a>]) -> Vec<Compared<'a>> {
    let open = claim.candidates.iter().enumerate().filter(|(at, _)| copies.iter().all(|copy| copy.candidate != *at));
    open.filter_map(|(at, evidence)| compare(claim.sentence, at, *evidence)).collect()
}

/// Takes back the judge's support for a row with a new value that no column accounts for, since the judge overlooks it.
pub fn apply(claim: Sentence<'_>, compared: &mut Compared<'_>) {
    let evidence = compared.evidence;
    let is_new_value = |term: &Term| term.value().is_some() && !evidence.statement().mentions(term);
    if are_rows(claim, evidence)
        && claim.statement().terms.iter().any(is_new_value)
        && may_differ_elsewhere(&cells(claim.text()), &cells(evidence.text()))
    {
        compared.support = 0.0;
    }
}

fn are_rows(a: Sentence<'_>, b: Sentence<'_>) -> bool {
    [a, b].iter().all(|it| it.passage().kind == PassageKind::Row)
}

/// Whether `evidence` is another row of a document in which the claim has found its own.
pub fn is_other_row(own: &Compared<'_>, evidence: Sentence<'_>) -> bool {
    are_rows(own.evidence, evidence)
        && own.evidence.is_in_the_document_of(evidence)
        && own.evidence.section() == evidence.section()
}

fn agrees(ours: &str, theirs: &str) -> bool {
    terms_match(&Statement::of(ours), &Statement::of(theirs), Term::agrees_with)
}

/// Returns the claim's cell in the column of the evidence's cell. Without headers, columns are matched by position.
fn same_column<'a>(ours: &[Cell<'a>], theirs: &[Cell<'_>], at: usize) -> Option<Cell<'a>> {
    let has_headers = |cells: &[Cell<'_>]| cells.iter().any(|cell| cell.header.is_some());
    match theirs[at].header {
        Some(header) if has_headers(ours) => {
            ours.iter().copied().find(|cell| cell.header.is_some_and(|it| agrees(it, header)))
        }
        _ if has_headers(ours) && has_headers(theirs) => ours.get(at).copied().filter(|cell| cell.header.is_none()),
        _ => ours.get(at).copied().filter(|_| ours.len() == theirs.len()),
    }
}

/// Whether the cells without a match may hold a difference: a column was renamed, or text was added to a cell.
fn may_differ_elsewhere(ours: &[Cell<'_>], theirs: &[Cell<'_>]) -> bool {
    let has_value = |cell: &Cell<'_>| Statement::of(cell.text).values().next().is_some();
    let only_theirs: Vec<bool> = (0..theirs.len())
        .filter(|at| same_column(ours, theirs, *at).is_none())
        .map(|at| has_value(&theirs[at]))
        .collect();
    let mut only_ours = (0..ours.len()).filter(|at| same_column(theirs, ours, *at).is_none()).map(|at| &ours[at]);
    only_ours.any(|cell| cell.header.is_none() || only_theirs.contains(&has_value(cell)))
}

fn compare<'a>(claim: Sentence<'a>, candidate: usize, evidence: Sentence<'a>) -> Option<Compared<'a>> {
    if !are_rows(claim, evidence) || !is_in_place(claim, evidence) {
        return None;
    }
    let (ours, theirs) = (cells(claim.text()), cells(evidence.text()));
    let pairs: Vec<Option<(&str, &str)>> =
        (0..theirs.len()).map(|at| Some((same_column(&ours, &theirs, at)?.text, theirs[at].text))).collect();
    // A short table needs fewer cells to tell its rows apart than a full one does, so the claim's table has a say too.
    let names = theirs.iter().take_while(|cell| Statement::of(cell.text).values().next().is_none()).count();
    let (key, rest) = pairs.split_at_checked(evidence.key_length().max(claim.key_length().min(names)))?;
    let rest: Vec<(&str, &str)> = rest.iter().flatten().copied().collect();
    if rest.is_empty() || !key.iter().all(|pair| pair.is_some_and(|(ours, theirs)| agrees(ours, theirs))) {
        return None;
    }
    let differing: Vec<&(&str, &str)> = rest.iter().filter(|(ours, theirs)| !agrees(ours, theirs)).collect();
    let (support, conflict, difference) =
        match differing.iter().filter_map(|(ours, theirs)| conflict(ours, theirs)).next() {
            _ if differing.is_empty() && may_differ_elsewhere(&ours, &theirs) => return None,
            _ if differing.is_empty() => (1.0, 0.0, None),
            // A further column in the claim's key, such as a year or a region, may be what makes the difference.
            _ if claim.key_length() > key.len() && ours.len() > key.len() + rest.len() => return None,
            found => found.map(|(strength, difference)| (0.0, strength, Some(difference)))?,
        };
    Some(Compared { candidate, evidence, method: Method::Alignment, support, conflict, difference, judge_call: None })
}

fn conflict(ours: &str, theirs: &str) -> Option<(f64, Difference)> {
    let (claimed, known) = (Statement::of(ours), Statement::of(theirs));
    let is_short = claimed.terms.len().max(known.terms.len()) <= SHORT_TERMS;
    let mut new = claimed.terms.iter().filter(|term| !known.mentions(term));
    let strength =
        if new.clone().any(|ours| known.terms.iter().any(|theirs| !claimed.mentions(theirs) && clash(ours, theirs))) {
            (is_short || claimed.terms.len() == known.terms.len() && new.nth(1).is_none()).then_some(OF_VALUES)
        } else {
            let has_value = claimed.values().chain(known.values()).next().is_some();
            let are_unalike =
                !claimed.terms.is_empty() && !known.terms.is_empty() && new.count() == claimed.terms.len();
            (is_short && are_unalike && !has_value).then_some(OF_WORDS)
        };
    Some((strength?, Difference { found: ours.to_owned(), expected: theirs.to_owned() }))
}
