//! Golden questions: what is asked, what is retrieved for it today, and the answer that was approved.

use serde::{Deserialize, Serialize};

use crate::{
    Code, Result,
    decision::Answer,
    ids::{DocumentId, QuestionId, VersionId, digest},
};

const MAX_QUESTION_BYTES: usize = 2000;
const MAX_ANSWERS_BYTES: usize = 20_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Question {
    /// Made from the question's text when left out.
    pub id: Option<QuestionId>,
    pub question: String,
    /// Any of these is right. With none, the answer at import becomes the baseline.
    #[serde(default)]
    pub answers: Vec<String>,
    /// The document that it was drafted from. It gets that document's access labels, and is erased with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document_id: Option<DocumentId>,
}

impl Question {
    pub fn new(question: String, answers: Vec<String>) -> Self {
        Self { id: None, question, answers, document_id: None }
    }

    pub fn validate(&self) -> Result<()> {
        validate(&self.question, &self.answers)
    }

    /// Derives an id from the question's text. If the id is taken, for example by a question that has since been
    /// reworded, it is hashed again until a free one is found.
    pub fn made_id(&self, is_taken: impl Fn(&QuestionId) -> bool) -> Result<QuestionId> {
        let mut hash = digest(&[self.question.trim().as_bytes()]);
        loop {
            let id = hash.chars().take(12).collect::<String>().try_into()?;
            if !is_taken(&id) {
                return Ok(id);
            }
            hash = digest(&[hash.as_bytes()]);
        }
    }
}

fn validate(question: &str, answers: &[String]) -> Result<()> {
    if !question.contains(char::is_alphanumeric) {
        return Err(Code::InvalidDocument.error("the question is empty"));
    }
    if question.len() > MAX_QUESTION_BYTES || answers.iter().map(String::len).sum::<usize>() > MAX_ANSWERS_BYTES {
        let limits = format!("a question may have {MAX_QUESTION_BYTES} bytes, and its answers {MAX_ANSWERS_BYTES}");
        return Err(Code::TooLarge.error(limits));
    }
    Ok(())
}

/// A passage that a question retrieves.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredHit {
    pub document_id: DocumentId,
    pub version_id: VersionId,
    pub passage: usize,
    pub score: f32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Golden {
    pub id: QuestionId,
    pub question: String,
    pub answers: Vec<String>,
    #[serde(skip)]
    pub vector: Vec<f32>,
    /// The hits that the question currently retrieves: the top-k, and then the anchors' passages. `answer` is read from them.
    pub hits: Vec<StoredHit>,
    /// The passages that the fused search found besides the top-k. Their versions need not be live any more.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub anchors: Vec<StoredHit>,
    pub answer: Option<Answer>,
    /// The answer that drift is measured against. Once set, it does not follow the current answer on its own.
    pub baseline: Option<Answer>,
    pub baseline_revision: u64,
    /// A sentence that supports an expected answer. It is the baseline where the answerer's own is missing or wrong.
    /// It is kept when its version leaves and no other sentence is found, so that the loss can be reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub support: Option<Answer>,
    /// The last revision at which the question was edited, restored or asked in a new way but kept its older baseline.
    /// That change may itself cause drift, so versions that were live by then are never confirmed as wrong.
    #[serde(default)]
    pub edited_revision: u64,
    /// The answer given by an approved document. It overrides `answers` until that document is withdrawn.
    pub approved: Option<Answer>,
    /// The versions that were retrieved at an approval, and whose answers an analyst has therefore seen.
    pub accepted: Vec<VersionId>,
    /// The version that the question's text was taken from. See [`Self::source`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<VersionId>,
}

impl Golden {
    /// Creates a question that has not been asked yet.
    pub fn new(id: QuestionId, question: &str) -> Self {
        let (answers, vector, hits, anchors, accepted) = Default::default();
        Self {
            id,
            question: question.to_owned(),
            answers,
            vector,
            hits,
            anchors,
            answer: None,
            baseline: None,
            baseline_revision: 0,
            support: None,
            edited_revision: 0,
            approved: None,
            accepted,
            source: None,
        }
    }

    /// Returns the answers that currently count as correct.
    pub fn expected(&self) -> Vec<String> {
        self.approved.as_ref().map_or_else(|| self.answers.clone(), |approved| vec![approved.text.text().to_owned()])
    }

    pub fn validate(&self) -> Result<()> {
        validate(&self.question, &self.answers)
    }

    /// The versions that the question and its answers were read from.
    pub fn quoted(&self) -> impl Iterator<Item = &VersionId> {
        [&self.answer, &self.baseline, &self.approved, &self.support]
            .into_iter()
            .flatten()
            .map(|answer| &answer.text.version_id)
            .chain(&self.source)
    }

    /// Drops every answer that was read from `version`, and says whether there was one.
    pub fn forget(&mut self, version: &VersionId) -> bool {
        let answers = [&mut self.answer, &mut self.baseline, &mut self.approved, &mut self.support];
        answers.into_iter().filter_map(|answer| answer.take_if(|answer| answer.text.version_id == *version)).count() > 0
    }
}

/// What one run of `drift` found. It is stored: a new field needs a default.
#[derive(Debug, Clone, Default, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Run {
    #[schema(value_type = String, format = DateTime)]
    pub at: jiff::Timestamp,
    pub questions: usize,
    /// How many of them have drifted.
    pub drifted: usize,
    /// Drift for which no live document is to blame, as after a deletion.
    pub unexplained: Vec<Remark>,
    /// Changes in confidence or style, where the answer itself stands.
    pub notices: Vec<Remark>,
    pub not_measured: Vec<Remark>,
    /// Why the run as a whole failed.
    pub failure: Option<String>,
    /// Why the adopted collection could not be read first, so that the run knows only its earlier state.
    pub sync_failure: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Remark {
    pub question_id: QuestionId,
    pub question: String,
    pub remark: String,
}
