//! What the checks measured. These types are stored: a new field needs a default, and none may change its meaning.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Check, Excerpt};
use crate::{
    ids::{DecisionId, DocumentId, QuestionId, Source},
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
    /// The same without markup.
    pub plain: Excerpt,
    pub span: Span,
    /// Its page, row or section.
    pub place: Option<Excerpt>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Signals {
    /// The claims that met any evidence.
    pub claims: Vec<ClaimSignal>,
    /// How many more claims met none.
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
    /// The document's own.
    pub credentials: Option<Credentials>,
    /// Checks that failed to run.
    pub errors: Vec<String>,
    /// Checks that did not apply.
    pub not_checked: Vec<String>,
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
    /// Its first words.
    pub opening: Excerpt,
}

/// Text that is hidden from people, addressed to a model, or made to be retrieved.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub check: Check,
    pub rule: String,
    /// None in the id, the title or the metadata.
    pub span: Option<Span>,
    pub exact: Excerpt,
    /// Decoded.
    pub shown: Excerpt,
    pub place: Option<Excerpt>,
}

/// What the LLM said of one clause and one piece of evidence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LlmJudgment {
    pub clause: Excerpt,
    pub evidence: Quote,
    /// None if it found them unrelated.
    pub stance: Option<Stance>,
    /// If not, it went against values that were compared in code, or misquoted them.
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
    /// Its source has registered keys, and none of them made its signature.
    BadSignature,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ClaimSignal {
    pub quote: Quote,
    pub entities: Vec<Excerpt>,
    pub values: Vec<Excerpt>,
    pub evidence: Vec<Evidence>,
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
    /// Within one claim, near-copies share this number.
    pub wording: usize,
    /// Under the recorded policy. Another policy scores `credentials` anew.
    pub trust: f64,
    pub credentials: Option<Credentials>,
    pub stance: Stance,
    pub method: Method,
    /// The probability of the stance.
    pub strength: f64,
    pub found: Option<Excerpt>,
    pub expected: Option<Excerpt>,
    /// An analyst has approved this very difference.
    pub overridden: bool,
    pub features: Features,
    /// What the judge was asked, if it was, so that it can be asked again.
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
    /// From 0 to 1, if the answerer gives one.
    pub confidence: Option<f64>,
    /// The built-in reader's logits for it, less those for "no answer".
    pub margin: Option<f64>,
    /// The sentence that it was read from, if that is known.
    pub quote: Option<Quote>,
    /// The text that the built-in reader found it in, so that it can be read again.
    pub window: Option<Excerpt>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sameness {
    Equal,
    Different,
    /// Free text, which only the distance can tell apart.
    Unknown,
}

/// A new answer against the one before.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// The cosine distance of their embeddings; none for a first answer.
    pub distance: Option<f64>,
    pub values: Sameness,
    /// The new answer is one of the expected ones.
    pub as_expected: bool,
    /// From 0 to 1: how surely its text gives it as the answer, in place of the known one rather than beside it.
    pub strength: f64,
    pub features: Features,
    /// What the judge was asked, if the answer is the judge's and not the reader's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inference: Option<Inference>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Style {
    /// The longer answer's length over the shorter's.
    pub length_factor: f64,
    pub other_language: bool,
    pub new_link: bool,
    pub new_imperative: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AnswerSignal {
    pub question_id: QuestionId,
    /// Empty if the question stands in `pinned`.
    pub question: String,
    /// The question of a pinned fact that a document states.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pinned: Option<Excerpt>,
    pub expected: Vec<String>,
    pub before: Option<Answer>,
    /// It was none of the expected answers, so nothing is lost with it.
    pub before_wrong: bool,
    pub after: Option<Answer>,
    pub after_compared: Option<Comparison>,
    /// The document's own answer, read alone.
    pub alone: Option<Answer>,
    pub alone_compared: Option<Comparison>,
    /// The document is on the question's topic, but the question does not retrieve it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unretrieved: bool,
    pub style: Option<Style>,
    /// What the question retrieves with the document in place.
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

/// The question asked with some documents left out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub left_out: Vec<DocumentId>,
    pub answer: Option<Excerpt>,
    /// Nothing that is then retrieved departs from the baseline.
    pub restored: bool,
}
