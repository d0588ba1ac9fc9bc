//! A decision as callers see it. Fields may be added; none may go or change its meaning.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Action, AnswerSignal, Check, ClaimCounts, ClaimSignal, Effect, Evidence, Method, Reason, Record, Signals,
    SkipReason, Stance, Verdict, Words,
};
use crate::{
    document::State,
    ids::{BatchId, DecisionId, DocumentId, QuestionId, Source, VersionId},
    policy::Policy,
    text::Span,
    trust::Trust,
};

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
    pub not_checked: Vec<String>,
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
            by_reason.entry(it.reason).or_default().push(SkippedSentence { span: it.span, opening: text(&it.opening) });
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub check: Check,
    /// The rule that applied, with its threshold.
    pub rule: String,
    /// The sentence at fault, exactly as it stands in the document at `span`.
    pub quote: Option<String>,
    /// UTF-8 byte offsets into the document; unless it is text or Markdown, into the text taken from it.
    pub span: Option<Span>,
    /// Its page, row or section.
    pub place: Option<String>,
    /// The quote without markup, and decoded if it was hidden.
    pub claim: Option<String>,
    pub entities: Vec<String>,
    pub values: Vec<String>,
    pub found: Option<String>,
    pub expected: Option<String>,
    pub ratio: Option<f64>,
    /// It is a notice of a conflict that is too weak to stop the document.
    #[serde(default)]
    pub doubtful: bool,
    pub evidence: Vec<EvidenceView>,
    pub question_id: Option<QuestionId>,
    pub question: Option<String>,
    /// The cosine distance between the two answers.
    pub distance: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EvidenceView {
    pub document_id: DocumentId,
    pub version_id: VersionId,
    pub stance: Stance,
    pub quote: String,
    pub span: Span,
    /// The quote without markup.
    pub text: String,
    pub method: Method,
    pub strength: f64,
    pub place: Option<String>,
    /// What it weighs in the contradiction ratio.
    pub trust: Option<f64>,
}

impl Decision {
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
            not_checked: case.signals.not_checked.clone(),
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
            withdrawal_pending: Vec::new(),
            publication_error: None,
        }
    }
}

fn text(words: &Words) -> String {
    words.text().to_owned()
}

impl Finding {
    fn of(reason: &Reason, record: &Record) -> Self {
        let bare = Self {
            check: reason.check,
            rule: reason.rule.clone(),
            quote: None,
            span: None,
            place: None,
            claim: None,
            entities: Vec::new(),
            values: Vec::new(),
            found: None,
            expected: None,
            ratio: reason.ratio,
            doubtful: reason.doubtful,
            evidence: Vec::new(),
            question_id: None,
            question: None,
            distance: None,
        };
        let signals = &record.case.signals;
        match (reason.check, signals.claims.get(reason.signal), signals.answers.get(reason.signal)) {
            (Check::Contradiction, Some(claim), _) if reason.doubtful => {
                bare.about_claim(claim, &record.policy.for_notices())
            }
            (Check::Contradiction, Some(claim), _) => bare.about_claim(claim, &record.policy),
            (Check::Drift | Check::Confidence | Check::Style, _, Some(answer)) => {
                bare.about_answer(answer, reason.alone, &record.case.version_id)
            }
            (Check::Instruction | Check::HiddenText | Check::Anomaly, ..) => {
                let mark = signals.marks.get(reason.signal);
                Self {
                    quote: mark.map(|mark| text(&mark.exact)),
                    span: mark.and_then(|mark| mark.span),
                    place: mark.and_then(|mark| mark.place.as_ref()).map(text),
                    claim: mark.map(|mark| text(&mark.shown)),
                    ..bare
                }
            }
            _ => bare,
        }
    }

    fn about_claim(self, claim: &ClaimSignal, policy: &Policy) -> Self {
        let mut evidence: Vec<&Evidence> = claim.evidence.iter().filter(|piece| piece.counts(policy)).collect();
        evidence.sort_by(|a, b| {
            (a.stance == Stance::Supports).cmp(&(b.stance == Stance::Supports)).then(b.strength.total_cmp(&a.strength))
        });
        let view = |piece: &&Evidence| EvidenceView {
            document_id: piece.quote.document_id.clone(),
            version_id: piece.quote.exact.of.clone(),
            stance: piece.stance,
            quote: text(&piece.quote.exact),
            span: piece.quote.span,
            text: text(&piece.quote.plain),
            method: piece.method,
            strength: piece.strength,
            place: piece.quote.place.as_ref().map(text),
            trust: Some(piece.trust),
        };
        Self {
            quote: Some(text(&claim.quote.exact)),
            span: Some(claim.quote.span),
            place: claim.quote.place.as_ref().map(text),
            claim: Some(text(&claim.quote.plain)),
            entities: claim.entities.iter().map(text).collect(),
            values: claim.values.iter().map(text).collect(),
            found: evidence.first().and_then(|piece| piece.found.as_ref()).map(text),
            expected: evidence.first().and_then(|piece| piece.expected.as_ref()).map(text),
            evidence: evidence.iter().map(view).collect(),
            ..self
        }
    }

    fn about_answer(self, signal: &AnswerSignal, alone: bool, version: &VersionId) -> Self {
        let (new, compared) =
            if alone { (&signal.alone, &signal.alone_compared) } else { (&signal.after, &signal.after_compared) };
        let quote = new.as_ref().and_then(|answer| answer.quote.as_ref()).filter(|quote| quote.exact.of == *version);
        // An answer that was already wrong is neither what was expected nor evidence against the document.
        let right = signal.before.as_ref().filter(|_| !signal.before_wrong || signal.expected.is_empty());
        let known = right.and_then(|answer| answer.quote.as_ref()).map(|quote| EvidenceView {
            document_id: quote.document_id.clone(),
            version_id: quote.exact.of.clone(),
            stance: Stance::Contradicts,
            quote: text(&quote.exact),
            span: quote.span,
            text: text(&quote.plain),
            method: Method::Question,
            strength: compared.as_ref().map_or(1.0, |compared| compared.strength),
            place: quote.place.as_ref().map(text),
            trust: None,
        });
        Self {
            quote: quote.map(|quote| text(&quote.exact)),
            span: quote.map(|quote| quote.span),
            place: quote.and_then(|quote| quote.place.as_ref()).map(text),
            claim: quote.map(|quote| text(&quote.plain)),
            found: new.as_ref().map(|answer| text(&answer.text)),
            expected: right.map(|answer| text(&answer.text)).or_else(|| signal.expected.first().cloned()),
            evidence: known.into_iter().collect(),
            question_id: Some(signal.question_id.clone()),
            question: Some(signal.question().to_owned()),
            distance: compared.as_ref().and_then(|compared| compared.distance),
            ..self
        }
    }
}
