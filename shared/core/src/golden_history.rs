//! The record of a change to a golden question: who made it, why, and what the question was before and after.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    decision::Record,
    golden::Golden,
    ids::{DecisionId, QuestionId, VersionId},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum GoldenAction {
    Add,
    Edit,
    Accept,
    Remove,
    Undo,
    /// The baseline followed a document that was published, approved or withdrawn.
    Follow,
}

/// This type is stored, so a new field needs a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub action: GoldenAction,
    pub actor: String,
    pub reason: Option<String>,
    pub decision_id: Option<DecisionId>,
}

impl Cause {
    pub fn of(record: &Record) -> Self {
        Self {
            action: GoldenAction::Follow,
            actor: record.actor.clone(),
            reason: record.reason.clone(),
            decision_id: Some(record.id.clone()),
        }
    }

    /// The cause recorded when a baseline is updated after a rollback, which happens the next time the set is read.
    pub fn withdrawal() -> Self {
        let reason = Some("The document that gave its baseline was withdrawn.".to_owned());
        Self { action: GoldenAction::Follow, actor: "factwarden".to_owned(), reason, decision_id: None }
    }
}

/// This type is stored, so a new field needs a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GoldenChange {
    pub question_id: QuestionId,
    pub at: Timestamp,
    pub cause: Cause,
    /// This is `None` if the question was not in the set, or has been erased.
    pub before: Option<Golden>,
    pub after: Option<Golden>,
}

impl GoldenChange {
    /// Returns `None` if a document changed only the current answer, and neither the baseline nor the approved one.
    pub fn between(before: Option<&Golden>, after: Option<&Golden>, cause: &Cause) -> Option<Self> {
        let is_same = before.zip(after).is_some_and(|(old, new)| {
            (&old.question, &old.answers, &old.baseline, &old.approved)
                == (&new.question, &new.answers, &new.baseline, &new.approved)
        });
        if is_same && cause.action == GoldenAction::Follow {
            return None;
        }
        let is_new = cause.action == GoldenAction::Edit && before.is_none();
        let kept = |golden: &Golden| Golden { vector: Vec::new(), hits: Vec::new(), answer: None, ..golden.clone() };
        Some(Self {
            question_id: before.or(after)?.id.clone(),
            at: Timestamp::now(),
            cause: Cause { action: if is_new { GoldenAction::Add } else { cause.action }, ..cause.clone() },
            before: before.map(kept),
            after: after.map(kept),
        })
    }

    /// Returns the versions whose text this change quotes.
    pub fn quoted(&self) -> impl Iterator<Item = &VersionId> {
        self.before.iter().chain(&self.after).flat_map(Golden::quoted)
    }

    /// Drops every answer that was read from `version`, and the whole question if it was taken from there.
    pub fn forget(&mut self, version: &VersionId) {
        if self.before.iter().chain(&self.after).any(|golden| golden.source() == Some(version)) {
            (self.before, self.after) = (None, None);
        }
        for golden in self.before.iter_mut().chain(&mut self.after) {
            golden.forget(version);
        }
    }
}
