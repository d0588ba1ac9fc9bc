//! Lists the stored conflicts, and records an analyst's ruling on one.

pub mod findings;
mod order;
mod view;

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    caller::Caller,
    conflict::{ConflictRuling, RulingKind, StoredConflict},
    document::Version,
    ids::{ConflictId, DocumentId},
};
use factwarden_store::Change;
use jiff::Timestamp;
use view::Shown;
pub use view::{Conflict, ConflictState, Side};

pub enum Ruling {
    /// This document's sentence is right.
    Keep(DocumentId),
    Dismiss,
    Undo,
}

/// Returns the conflicts that the caller may read and that `is_wanted` picks, grouped by fact.
pub fn list(context: &RequestContext<'_>, is_wanted: impl Fn(&Conflict) -> bool) -> Result<Vec<Conflict>> {
    let mut shown = Vec::new();
    for stored in context.corpus.ledger.conflicts(&context.corpus.tenant)? {
        shown.extend(view::show(context, &stored)?.filter(|it| is_wanted(&it.conflict)));
    }
    order::by_fact(&context.corpus, shown)
}

/// Returns those of the conflicts that are open.
pub(crate) fn open(context: &RequestContext<'_>, stored: &[StoredConflict]) -> Result<Vec<Conflict>> {
    let shown = stored.iter().map(|it| view::show(context, it)).collect::<Result<Vec<_>>>()?;
    Ok(shown.into_iter().flatten().map(|it| it.conflict).filter(|it| it.state == ConflictState::Open).collect())
}

pub fn rule(context: &RequestContext<'_>, id: &ConflictId, ruling: Ruling, reason: &str) -> Result<Conflict> {
    let (reason, caller) = (factwarden_core::decision::reason(reason)?, &context.caller);
    let writer = context.corpus.ledger.writer(&context.corpus.tenant)?;
    let unknown = || Code::NotFound.error(format!("there is no conflict {id}"));
    let mut stored = context.corpus.ledger.conflict(&context.corpus.tenant, id)?.ok_or_else(unknown)?;
    let Shown { conflict, sentences } = view::show(context, &stored)?.ok_or_else(unknown)?;
    sentences.iter().try_for_each(|sentence| require_source(caller, sentence.version()))?;
    let (kind, kept) = match ruling {
        Ruling::Undo if stored.standing_ruling().is_none() => {
            return Err(Code::Conflict.error(format!("conflict {id} has no ruling to undo")));
        }
        Ruling::Undo => (RulingKind::Undo, None),
        _ if conflict.state == ConflictState::Closed => {
            return Err(Code::Conflict
                .error(format!("conflict {id} has closed, because one of its sentences is no longer live")));
        }
        Ruling::Dismiss => (RulingKind::Dismiss, None),
        Ruling::Keep(document) => (RulingKind::Resolve, Some(side_of(&stored, &document)?)),
    };
    stored.rulings.push(ConflictRuling { kind, kept, actor: caller.name.clone(), reason, at: Timestamp::now() });
    writer.commit(Change { ruled_conflicts: vec![stored.clone()], ..Change::default() })?;
    Ok(view::show(context, &stored)?.ok_or_else(unknown)?.conflict)
}

fn require_source(caller: &Caller, side: &Version) -> Result<()> {
    let refusal =
        || Code::Forbidden.error(format!("the key {:?} does not speak for the sources of both pages", caller.name));
    caller.speaks_for(&side.origin.source).then_some(()).ok_or_else(refusal)
}

fn side_of(conflict: &StoredConflict, document: &DocumentId) -> Result<usize> {
    let [first, second] = conflict.sides.each_ref().map(|side| &side.document_id);
    let other = || {
        Code::InvalidRequest
            .error(format!("conflict {} is between {first} and {second}; keep one of those", conflict.id))
    };
    [first, second].iter().position(|side| *side == document).ok_or_else(other)
}
