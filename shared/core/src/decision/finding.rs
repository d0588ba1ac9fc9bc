//! One reason for a decision as callers see it, with its quotes. Fields may be added, but never removed or redefined.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AnswerSignal, Check, ClaimSignal, Evidence, Excerpt, Method, Reason, Record, Stance, signals::is_zero};
use crate::{
    ids::{DocumentId, QuestionId, VersionId},
    policy::Policy,
    text::Span,
};

/// A summary shortens a longer value. The fields `found` and `expected` keep it whole.
const MAX_SUMMARY_VALUE_CHARS: usize = 80;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub check: Check,
    /// What happened, in plain words, such as `says "1978"; history.md says "1987"`.
    #[serde(default)]
    pub summary: String,
    /// The rule that applied, with its threshold.
    pub rule: String,
    /// The sentence at fault, exactly as it stands in the document at `span`.
    pub quote: Option<String>,
    /// UTF-8 byte offsets into the document; unless it is text, Markdown, reStructuredText or AsciiDoc, into the text taken from it.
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
    /// Whether `found` is the answer that is read from this document alone. Otherwise it is the question's final answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub own_answer: bool,
    /// How many more times the document makes this claim, after the place that is quoted.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub repeats: usize,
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

fn text(excerpt: &Excerpt) -> String {
    excerpt.text().to_owned()
}

fn in_quotes(value: &str) -> String {
    let ellipsis = value.chars().nth(MAX_SUMMARY_VALUE_CHARS).map(|_| '…');
    format!("\"{}\"", value.chars().take(MAX_SUMMARY_VALUE_CHARS).chain(ellipsis).collect::<String>())
}

impl Finding {
    /// What a golden question's three answers are called, in the console, the report and a replay.
    pub const ANSWER_BEFORE: &str = "Answer before";
    pub const ANSWER_AFTER: &str = "Answer with this document";
    pub const OWN_ANSWER: &str = "This document's own answer";

    pub fn of(reason: &Reason, record: &Record) -> Self {
        let bare = Self {
            check: reason.check,
            summary: reason.rule.clone(),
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
            own_answer: false,
            repeats: 0,
        };
        let signals = &record.case.signals;
        let finding = match (reason.check, signals.claims.get(reason.signal), signals.answers.get(reason.signal)) {
            (Check::Contradiction, Some(claim), _) if reason.doubtful => {
                bare.about_claim(claim, &record.policy.for_notices())
            }
            (Check::Contradiction, Some(claim), _) => bare.about_claim(claim, &record.policy),
            (Check::Drift | Check::Confidence | Check::Style, _, Some(answer)) => {
                bare.about_answer(answer, reason.alone, &record.case.version_id)
            }
            (Check::Instruction | Check::HiddenText | Check::StruckText | Check::Anomaly, ..) => {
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
        };
        let summary = match finding.check {
            Check::Contradiction => {
                finding.describe_contradiction(signals.renamed_from.as_ref().unwrap_or(&record.case.document_id))
            }
            Check::Drift => Some(finding.describe_drift(reason.alone)),
            _ => None,
        };
        Self { summary: summary.unwrap_or(finding.summary), ..finding }
    }

    /// Returns what `found` is called, if the finding is about a golden question.
    pub fn answer_label(&self) -> &'static str {
        if self.own_answer { Self::OWN_ANSWER } else { Self::ANSWER_AFTER }
    }

    fn describe_contradiction(&self, own: &DocumentId) -> Option<String> {
        let other = &self.evidence.first()?.document_id;
        let values = self.found.as_deref().map(in_quotes).zip(self.expected.as_deref().map(in_quotes));
        let what = match values {
            Some((found, expected)) if other == own => format!("changes {expected} in its previous version to {found}"),
            Some((found, expected)) => format!("says {found}; {other} says {expected}"),
            None if other == own => "contradicts its previous version".to_owned(),
            None => format!("contradicts {other}"),
        };
        let what = if self.repeats > 0 { format!("{what} ({} times)", self.repeats + 1) } else { what };
        Some(if self.doubtful { format!("{what} (a doubtful conflict)") } else { what })
    }

    /// `alone` means that the finding is about the document's own answer, and not about the final one.
    fn describe_drift(&self, alone: bool) -> String {
        match (self.found.as_deref().map(in_quotes), self.expected.as_deref().map(in_quotes)) {
            (None, _) => "leaves a golden question without its answer".to_owned(),
            (Some(found), None) => format!("answers a golden question with {found}, which is not expected"),
            (Some(found), Some(expected)) if alone => {
                format!("answers a golden question with {found}; the known answer is {expected}")
            }
            (Some(found), Some(expected)) => format!("changes a golden answer from {expected} to {found}"),
        }
    }

    fn about_claim(self, claim: &ClaimSignal, policy: &Policy) -> Self {
        let mut evidence: Vec<&Evidence> = claim.evidence.iter().filter(|piece| piece.counts(policy)).collect();
        evidence.sort_by(|a, b| {
            (a.stance == Stance::Supports).cmp(&(b.stance == Stance::Supports)).then(b.strength.total_cmp(&a.strength))
        });
        let view = |piece: &&Evidence| EvidenceView {
            document_id: piece.quote.document_id.clone(),
            version_id: piece.quote.exact.version_id.clone(),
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
            repeats: claim.repeats,
            ..self
        }
    }

    fn about_answer(self, signal: &AnswerSignal, alone: bool, version: &VersionId) -> Self {
        let (new, compared) =
            if alone { (&signal.alone, &signal.alone_compared) } else { (&signal.after, &signal.after_compared) };
        let quote =
            new.as_ref().and_then(|answer| answer.quote.as_ref()).filter(|quote| quote.exact.version_id == *version);
        // An answer that was already wrong is neither what was expected nor evidence against the document.
        let right = signal.before.as_ref().filter(|_| !signal.before_wrong || signal.expected.is_empty());
        let known = right.and_then(|answer| answer.quote.as_ref()).map(|quote| EvidenceView {
            document_id: quote.document_id.clone(),
            version_id: quote.exact.version_id.clone(),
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
            own_answer: alone,
            ..self
        }
    }
}
