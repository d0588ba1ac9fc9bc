//! Lets an analyst say that a finding is wrong, because its two sentences are about different things.
//!
//! The pair is stored as a dismissed conflict, so it stops counting, whatever becomes of the document.

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    conflict::{ConflictRuling, RulingKind, StoredConflict},
    decision::{Check, Reason, Record},
    ids::DecisionId,
};
use factwarden_retrieval::Corpus;
use factwarden_store::Change;
use jiff::Timestamp;

use super::{Conflict, view};
use crate::queue;

/// Returns, for each of the record's findings, its pairs with other documents, with the rulings that they have so far.
pub fn pairs(corpus: &Corpus<'_>, record: &Record) -> Result<Vec<Vec<StoredConflict>>> {
    let stored = corpus.ledger.conflicts_in(&corpus.tenant, [&record.case.document_id].into())?;
    let of_finding = |reason: &Reason| {
        let claim = record.case.signals.claims.get(reason.signal).filter(|_| reason.check == Check::Contradiction);
        let found = claim.into_iter().flat_map(|claim| {
            let counted = claim.evidence.iter().filter(|piece| piece.counts(&record.policy));
            counted.filter_map(move |piece| StoredConflict::of_claim(claim, piece, 0.0, record.at))
        });
        found.map(|pair| stored.iter().find(|known| known.is_same_pair(&pair)).cloned().unwrap_or(pair)).collect()
    };
    Ok(record.findings().map(of_finding).collect())
}

/// Dismisses the pairs of one finding. Findings are numbered from 1, in the order in which the decision lists them.
pub fn dismiss(context: &RequestContext<'_>, id: &DecisionId, number: usize, reason: &str) -> Result<Vec<Conflict>> {
    let (reason, caller) = (factwarden_core::decision::reason(reason)?, &context.caller);
    let writer = context.corpus.ledger.writer(&context.corpus.tenant)?;
    let record = queue::subject(context, id)?.record;
    let all = pairs(&context.corpus, &*context.readable(&record)?)?;
    let unknown = || Code::NotFound.error(format!("decision {id} has no finding {number}; it has {}", all.len()));
    let mut dismissed = number.checked_sub(1).and_then(|at| all.get(at)).ok_or_else(unknown)?.clone();
    if dismissed.is_empty() {
        return Err(Code::InvalidRequest
            .error(format!("finding {number} is no contradiction with another document, so it cannot be dismissed")));
    }
    for side in dismissed.iter().flat_map(|pair| &pair.sides) {
        super::require_source(caller, &context.corpus.version(&side.version_id)?)?;
    }
    let (kind, actor) = (RulingKind::Dismiss, caller.name.clone());
    let ruling = ConflictRuling { kind, kept: None, actor, reason, at: Timestamp::now() };
    dismissed.iter_mut().filter(|pair| !pair.is_dismissed()).for_each(|pair| pair.rulings.push(ruling.clone()));
    writer.commit(Change {
        new_conflicts: dismissed.clone(),
        ruled_conflicts: dismissed.clone(),
        ..Change::default()
    })?;
    let shown = dismissed.iter().map(|pair| view::show(context, pair)).collect::<Result<Vec<_>>>()?;
    Ok(shown.into_iter().flatten().map(|it| it.conflict).collect())
}
