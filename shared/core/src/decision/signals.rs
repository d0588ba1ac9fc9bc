//! What the checks measured. These types are stored: a new field needs a default, and none may change its meaning.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ChangeSignal, Check, Excerpt};
use crate::{
    ids::{DecisionId, DocumentId, QuestionId, Source, VersionId},
    text::Span,
    trust::Credentials,
};

/// The measurements that a strength was computed from, by name.
pub type Features = BTreeMap<String, f64>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub document_id: DocumentId,
    /// Exactly the document's text at `span`.
    pub exact: Excerpt,
    /// The quoted text without markup.
    pub plain: Excerpt,
    pub span: Span,
    /// The page, row or section that the quote comes from.
    pub place: Option<Excerpt>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Signals {
    /// The claims for which evidence was found.
    pub claims: Vec<ClaimSignal>,
    /// The number of other claims, for which no evidence was found.
    pub claims_without_evidence: usize,
    /// How many sentences were judged against evidence. All the others are in `skipped`.
    pub judged: usize,
    pub skipped: Vec<Skipped>,
    /// The golden questions that were replayed.
    pub answers: Vec<AnswerSignal>,
    pub marks: Vec<Mark>,
    #[serde(rename = "consultations")]
    pub llm_judgments: Vec<LlmJudgment>,
    pub provenance: Vec<Provenance>,
    /// The credentials of the document that is being checked.
    pub credentials: Option<Credentials>,
    /// Checks that failed to run.
    pub errors: Vec<String>,
    /// Checks that did not apply.
    pub not_checked: Vec<String>,
    /// The facts in which the version differs from the one that it replaces.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<ChangeSignal>,
    /// The id of the document that this one replaces, if that is not its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<DocumentId>,
    /// The earlier version of this document that had the same content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reverts_to: Option<VersionId>,
    /// Whether it contradicts a sentence that another document of the same mirror drops.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub contradicts_dropped_text: bool,
}

/// Why a sentence was not judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    /// The knowledge base has nothing about the same fact.
    #[strum(to_string = "no evidence")]
    NoEvidence,
    /// It has too few words to state a fact.
    #[strum(to_string = "label")]
    Label,
    /// It is code, or the header of a table.
    #[strum(to_string = "code")]
    Code,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub reason: SkipReason,
    pub span: Span,
    /// The first words of the skipped sentence.
    pub opening: Excerpt,
}

/// Text that is hidden from people, addressed to a model, or made to be retrieved.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub check: Check,
    pub rule: String,
    /// This is `None` if the text was found in the document's id, title or metadata.
    pub span: Option<Span>,
    pub exact: Excerpt,
    /// The text as a finding shows it, decoded if it was hidden.
    pub shown: Excerpt,
    pub place: Option<Excerpt>,
}

/// What the LLM said of one clause and one piece of evidence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LlmJudgment {
    pub clause: Excerpt,
    pub evidence: Quote,
    /// This is `None` if the LLM found the two unrelated.
    pub stance: Option<Stance>,
    /// Whether the judgment was used. It is ignored if it misquotes the text, or would overrule a result settled in
    /// code or a conflict that the LLM already found.
    pub heeded: bool,
}

/// What the ledger already knows of this content or document.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Provenance {
    Approved(DecisionId),
    Rejected(DecisionId),
    Withdrawn(DecisionId),
    ReplacesOtherSource(Source),
    /// The document's live version changed after this one was judged.
    Overtaken,
    /// The source has registered keys, and the document's signature matches none of them.
    BadSignature,
    /// More people could read this version than the one that it replaces.
    WidensAccess,
    /// Some of its text moves to this document of the same mirror, which is held. Publishing it would lose that text.
    MovesToHeld(DocumentId),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ClaimSignal {
    pub quote: Quote,
    pub entities: Vec<Excerpt>,
    pub values: Vec<Excerpt>,
    pub evidence: Vec<Evidence>,
    /// How many more times the document makes this claim, with the same result.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub repeats: usize,
}

pub(super) fn is_zero(count: &usize) -> bool {
    *count == 0
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    Supports,
    Contradicts,
}

/// How a stance was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Method {
    /// The sentences align word for word, but for what is shown.
    Alignment,
    /// They are worded differently; the judge read them.
    Inference,
    /// The document asks a question, and the knowledge base answers it.
    Question,
    /// The configured LLM judged them.
    Llm,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub quote: Quote,
    pub source: Source,
    pub imported: bool,
    /// Pieces of one claim's evidence share this number if they are near-copies, so that they count only once.
    pub wording: usize,
    /// The trust score under the recorded policy. A replay under another policy recomputes it from `credentials`.
    pub trust: f64,
    pub credentials: Option<Credentials>,
    pub stance: Stance,
    pub method: Method,
    /// The probability of the stance.
    pub strength: f64,
    pub found: Option<Excerpt>,
    pub expected: Option<Excerpt>,
    /// Whether the evidence does not count, because an analyst approved this difference or found the evidence outdated.
    pub overridden: bool,
    pub features: Features,
    /// The judge's input and scores, if it was called. They are kept so that the call can be repeated.
    pub inference: Option<Inference>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Inference {
    pub premise: Excerpt,
    pub hypothesis: Excerpt,
    pub entailment: f64,
    pub contradiction: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub text: Excerpt,
    /// The answerer's confidence from 0 to 1, if it gives one.
    pub confidence: Option<f64>,
    /// The built-in reader's logits for this answer, minus its logits for "no answer".
    pub margin: Option<f64>,
    /// The sentence that the answer was read from, if that is known.
    pub quote: Option<Quote>,
    /// The text in which the built-in reader found the answer. It is kept so that the call can be repeated.
    pub window: Option<Excerpt>,
}

impl Answer {
    /// Whether this is a yes or no from the judge, which has a margin like the reader's answers, but reads no window.
    pub fn is_by_judge(&self) -> bool {
        self.margin.is_some() && self.window.is_none()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sameness {
    Equal,
    Different,
    /// The answers are free text, so only the distance between their embeddings can tell them apart.
    Unknown,
}

/// The result of comparing a new answer with the previous one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// The cosine distance between the answers' embeddings, or `None` if there was no previous answer.
    pub distance: Option<f64>,
    pub values: Sameness,
    /// The new answer is one of the expected ones.
    pub as_expected: bool,
    /// How sure it is, from 0 to 1, that the new answer replaces the known one rather than adding to it.
    pub strength: f64,
    pub features: Features,
    /// The judge's input and scores, if the answer came from the judge rather than the reader.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inference: Option<Inference>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Style {
    /// The length of the longer answer divided by that of the shorter one.
    pub length_factor: f64,
    pub other_language: bool,
    pub new_link: bool,
    pub new_imperative: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AnswerSignal {
    pub question_id: QuestionId,
    /// This is empty if the question is kept in `pinned`.
    pub question: String,
    /// The question, if it was taken from a document. It is an excerpt so that it can be erased.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pinned: Option<Excerpt>,
    pub expected: Vec<String>,
    pub before: Option<Answer>,
    /// The source of the version that gave `before`. It is recorded if the policy has owners.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before_source: Option<Source>,
    /// Whether `before` matched none of the expected answers. Losing such an answer is not drift.
    pub before_wrong: bool,
    pub after: Option<Answer>,
    pub after_compared: Option<Comparison>,
    /// The answer that is read from this document alone.
    pub alone: Option<Answer>,
    pub alone_compared: Option<Comparison>,
    /// The document is on the question's topic, but the question does not retrieve it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unretrieved: bool,
    pub style: Option<Style>,
    /// The passages that the question retrieves when the document is included.
    pub passages: Vec<Quote>,
    pub blame: Option<Blame>,
}

impl AnswerSignal {
    pub fn question(&self) -> &str {
        self.pinned.as_ref().map_or(&self.question, Excerpt::text)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Blame {
    pub trials: Vec<Trial>,
    pub after_baseline: bool,
    /// Verify finds that the document contradicts the knowledge base, or its answer is another value outright;
    /// and the question has not been edited since the document was published.
    pub confirmed: bool,
}

/// The result of asking the question with some documents left out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub left_out: Vec<DocumentId>,
    pub answer: Option<Excerpt>,
    /// Whether nothing that is retrieved without those documents departs from the baseline.
    pub restored: bool,
}
