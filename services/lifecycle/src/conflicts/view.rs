//! A conflict as callers see it. Fields may be added, but never removed or redefined.

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    conflict::{ConflictRuling, RulingKind, StoredConflict},
    ids::{ConflictId, DocumentId, VersionId},
};
use factwarden_retrieval::Hit;
use factwarden_verify::{LiveConflict, found_sentence};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ConflictState {
    /// Nobody has ruled on it, though an approval or an authority page may show which side is right.
    Open,
    /// An analyst named the right side, and the other page is still to be fixed.
    Resolved,
    /// Both sentences are true.
    Dismissed,
    /// One of the sentences is no longer live.
    Closed,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Side {
    pub document_id: DocumentId,
    pub version_id: VersionId,
    pub place: Option<String>,
    pub text: String,
    /// The words in which it differs from the other side.
    pub value: Option<String>,
    /// The other side is known to be right.
    pub outdated: bool,
}

/// Two sentences of different documents that cannot both be true.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Conflict {
    pub id: ConflictId,
    pub state: ConflictState,
    /// In a list, conflicts that are linked by shared sentences have the id of the first of them here.
    pub fact: ConflictId,
    pub strength: f64,
    pub sides: Vec<Side>,
    /// In a list: how many golden questions, and how many of the guard's latest requests, retrieve either sentence.
    pub golden_questions: usize,
    pub requests: usize,
    #[schema(value_type = String, format = DateTime)]
    pub found_at: Timestamp,
    /// Oldest first.
    pub rulings: Vec<ConflictRuling>,
}

impl Conflict {
    pub fn has_outdated_side(&self) -> bool {
        self.sides.iter().any(|side| side.outdated)
    }

    /// Whether both sentences are live, and were not found to be both true.
    pub fn is_unsettled(&self) -> bool {
        matches!(self.state, ConflictState::Open | ConflictState::Resolved)
    }
}

pub(super) struct Shown {
    pub conflict: Conflict,
    pub sentences: Vec<Hit>,
}

/// Returns `None` if the caller may not read one of the sentences.
pub(super) fn show(context: &RequestContext<'_>, stored: &StoredConflict) -> Result<Option<Shown>> {
    let live = LiveConflict::of(&context.corpus, context.policy, stored)?;
    let sentences: Vec<Hit> = match &live {
        Some(live) => live.sentences.to_vec(),
        None => stored
            .sides
            .iter()
            .filter_map(|side| found_sentence(&context.corpus, side).transpose())
            .collect::<Result<_>>()?,
    };
    if sentences.iter().filter(|it| context.caller.may_read(&it.version().origin.access)).count() < 2 {
        return Ok(None);
    }
    let state = match stored.standing_ruling() {
        _ if live.is_none() => ConflictState::Closed,
        _ if stored.is_dismissed() => ConflictState::Dismissed,
        Some(ruling) if ruling.kind == RulingKind::Resolve => ConflictState::Resolved,
        _ => ConflictState::Open,
    };
    let kept = live.and_then(|live| live.kept);
    let sides = stored.sides.iter().zip(&sentences).enumerate().map(|(at, (side, sentence))| Side {
        document_id: side.document_id.clone(),
        version_id: sentence.version().id.clone(),
        place: sentence.parsed().place(sentence.passage().span.start),
        text: sentence.passage().text.clone(),
        value: side.value.map(|span| span.of(&sentence.passage().text).to_owned()),
        outdated: kept.is_some_and(|kept| kept != at),
    });
    let conflict = Conflict {
        id: stored.id.clone(),
        state,
        fact: stored.id.clone(),
        strength: stored.strength,
        sides: sides.collect(),
        golden_questions: 0,
        requests: 0,
        found_at: stored.found_at,
        rulings: stored.rulings.clone(),
    };
    Ok(Some(Shown { conflict, sentences }))
}
