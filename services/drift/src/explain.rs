//! What the knowledge base says about a golden question's expected answer, and why the question gets no such answer.

use factwarden_core::{
    Code, Result,
    golden::Golden,
    ids::{DocumentId, QuestionId},
};
use factwarden_retrieval::{Corpus, Hit};
use factwarden_verify::{Backing, Expectation};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    expected::{MAX_ANSWERS, is_right},
    implied::shown,
    readable::read_visible,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Today's answer is an expected one, or none is expected.
    Answered,
    /// A passage supports the expected answer, but the answerer does not give it.
    Supported,
    /// A passage says otherwise.
    Contradicted,
    /// A passage is on the topic, but no answer could be read from it.
    Unread,
    NothingOnTheTopic,
}

impl Standing {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Answered => "This passage gives the answer.",
            Self::Supported => "This passage supports the expected answer, although the answerer does not give it.",
            Self::Contradicted => "No passage supports the expected answer, and this one says otherwise.",
            Self::Unread => "This passage is on the topic, but no expected answer could be read from it.",
            Self::NothingOnTheTopic => "No passage was found on the topic.",
        }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Explanation {
    pub id: QuestionId,
    pub question: String,
    pub standing: Standing,
    /// The passage that shows it, and its document.
    pub quote: Option<String>,
    pub document_id: Option<DocumentId>,
}

pub fn explain(corpus: &Corpus<'_>, id: &QuestionId) -> Result<Explanation> {
    let golden = read_visible(corpus)?.into_iter().find(|golden| golden.id == *id);
    let golden = golden.ok_or_else(|| Code::NotFound.error(format!("there is no golden question {id}")))?;
    let (standing, passage) = standing(corpus, &golden)?;
    Ok(Explanation {
        id: golden.id,
        question: golden.question,
        standing,
        quote: passage.as_ref().map(|passage| passage.passage().text.clone()),
        document_id: passage.map(|passage| passage.version().document_id.clone()),
    })
}

fn standing(corpus: &Corpus<'_>, golden: &Golden) -> Result<(Standing, Option<Hit>)> {
    let retrieved = shown(corpus.load_hits(&golden.hits)?.iter());
    if let Some(answer) = golden.answer.as_ref().filter(|answer| is_right(golden, answer)) {
        return Ok((Standing::Answered, retrieved.into_iter().find(|it| it.gives(answer))));
    }
    let mut answers = golden.expected();
    answers.truncate(MAX_ANSWERS);
    let expectation = Expectation { question: &golden.question, answers: &answers, ..Expectation::default() };
    Ok(match expectation.backing(corpus)? {
        Some(Backing::Supports(passage)) => (Standing::Supported, Some(passage)),
        Some(Backing::Contradicts(passage)) => (Standing::Contradicted, Some(passage)),
        Some(Backing::OnTheTopic(passage)) => (Standing::Unread, Some(passage)),
        None => (Standing::NothingOnTheTopic, None),
    })
}
