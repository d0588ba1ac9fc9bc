//! A decision as callers see it. Fields may be added, but never removed or redefined.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Action, ClaimCounts, Effect, FactChange, Finding, Record, Signals, SkipReason, Verdict, signals::is_zero};
use crate::{
    document::State,
    ids::{BatchId, DecisionId, DocumentId, Source, VersionId},
    text::Span,
    trust::Trust,
};

const MAX_LISTED: usize = 200;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Decision {
    pub id: DecisionId,
    pub document_id: DocumentId,
    pub version_id: VersionId,
    pub revision: u64,
    pub verdict: Verdict,
    /// What became of the version. Null in a dry run, where nothing did.
    pub state: Option<State>,
    pub claims: ClaimCounts,
    #[serde(default)]
    pub sentences: Sentences,
    /// What stops the document.
    pub findings: Vec<Finding>,
    /// What is reported without stopping it.
    pub notices: Vec<Finding>,
    /// The findings and notices that are not listed. Each list stops after 200, but for the first of each further check.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unlisted: usize,
    pub not_checked: Vec<String>,
    /// For an update: each fact that it adds, changes or removes.
    #[serde(default)]
    pub changes: Vec<FactChange>,
    /// The document's earlier id, if this version renames it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<DocumentId>,
    /// The earlier version whose content this one brings back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reverts_to: Option<VersionId>,
    pub action: Action,
    pub actor: String,
    pub reason: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub source: Source,
    pub batch: BatchId,
    pub content_hash: String,
    pub effects: Vec<Effect>,
    /// After an approval: the other documents that still give the old fact.
    pub stale: Vec<DocumentId>,
    /// This content was sent before, and this is its standing decision.
    pub repeated: bool,
    /// The document's own, if it was checked.
    pub trust: Option<Trust>,
    /// In the review queue: the documents with which it pushes one value.
    pub campaign: Option<Campaign>,
    /// The other documents that a ruling on this decision, or its undoing, also applies to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub together: Vec<Companion>,
    /// The points of the adopted collection that still hold this version, although it is not live.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withdrawal_pending: Vec<String>,
    /// Why the adopted collection does not show this decision yet. The decision stands, and publishing is tried again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub publication_error: Option<String>,
}

/// Each sentence, row and heading that was checked is either judged or skipped.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Sentences {
    pub judged: usize,
    pub skipped: Vec<SkippedSentences>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SkippedSentences {
    pub reason: SkipReason,
    pub count: usize,
    pub sentences: Vec<SkippedSentence>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SkippedSentence {
    pub span: Span,
    /// Its first words.
    pub opening: String,
}

impl Sentences {
    fn of(signals: &Signals) -> Self {
        let mut by_reason: BTreeMap<SkipReason, Vec<SkippedSentence>> = BTreeMap::new();
        for it in &signals.skipped {
            by_reason
                .entry(it.reason)
                .or_default()
                .push(SkippedSentence { span: it.span, opening: it.opening.text().to_owned() });
        }
        let group = |(reason, sentences): (_, Vec<_>)| SkippedSentences { reason, count: sentences.len(), sentences };
        Self { judged: signals.judged, skipped: by_reason.into_iter().map(group).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.judged == 0 && self.skipped.is_empty()
    }
}

impl std::fmt::Display for Sentences {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} judged", self.judged)?;
        self.skipped.iter().try_for_each(|group| write!(f, ", {} skipped ({})", group.count, group.reason))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Campaign {
    /// The decision about its first document.
    pub id: DecisionId,
    pub value: String,
    pub documents: usize,
    pub sources: usize,
}

impl std::fmt::Display for Campaign {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let sources = if self.sources == 1 { "one source".to_owned() } else { format!("{} sources", self.sources) };
        write!(f, "{} documents from {sources} push \"{}\"", self.documents, self.value)
    }
}

/// A queued document that is reviewed together with another: it has the same text, or makes the same change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Companion {
    pub id: DecisionId,
    pub document_id: DocumentId,
    pub source: Source,
    /// The sentences at fault, if its text is not the same.
    pub claims: Vec<String>,
}

impl std::fmt::Display for Companion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.claims.is_empty() {
            true => write!(f, "{}, the same text from {}", self.document_id, self.source),
            false => write!(f, "{}: {}", self.document_id, self.claims.join(" ")),
        }
    }
}

impl Decision {
    /// Whether a ruling on this decision applies to the one with that id, because it is this one or a companion.
    pub fn covers(&self, id: &DecisionId) -> bool {
        self.id == *id || self.together.iter().any(|other| other.id == *id)
    }

    /// Shortens the findings and the notices to what a person can read. The record keeps them all.
    pub fn shortened(mut self) -> Self {
        for list in [&mut self.findings, &mut self.notices] {
            for finding in list.split_off(list.len().min(MAX_LISTED)) {
                match list.iter().any(|listed| listed.check == finding.check) {
                    true => self.unlisted += 1,
                    false => list.push(finding),
                }
            }
        }
        self
    }

    pub fn of(record: &Record) -> Self {
        let case = &record.case;
        let findings = |stops: bool| {
            let reasons = record.outcome.reasons.iter().filter(|reason| reason.stops == stops);
            reasons.map(|reason| Finding::of(reason, record)).collect()
        };
        Self {
            id: record.id.clone(),
            document_id: case.document_id.clone(),
            version_id: case.version_id.clone(),
            revision: record.revision,
            verdict: record.outcome.verdict,
            state: record.effects.iter().find(|effect| effect.version_id == case.version_id).map(|effect| effect.state),
            claims: record.outcome.claims,
            sentences: Sentences::of(&case.signals),
            findings: findings(true),
            notices: findings(false),
            unlisted: 0,
            not_checked: case.signals.not_checked.clone(),
            changes: case.signals.changes.iter().map(FactChange::of).collect(),
            renamed_from: case.signals.renamed_from.clone(),
            reverts_to: case.signals.reverts_to.clone(),
            action: record.case.action,
            actor: record.actor.clone(),
            reason: record.reason.clone(),
            at: record.at,
            source: case.origin.source.clone(),
            batch: case.origin.batch.clone(),
            content_hash: case.content_hash.clone(),
            effects: record.effects.clone(),
            stale: record.stale.clone(),
            repeated: false,
            trust: case.signals.credentials.as_ref().map(|known| known.trust(&case.origin.source, &record.policy)),
            campaign: None,
            together: Vec::new(),
            withdrawal_pending: Vec::new(),
            publication_error: None,
        }
    }
}
