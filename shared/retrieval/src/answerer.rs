//! Answers golden questions with the built-in reader, a chat model, or the user's own RAG.

use factwarden_core::{Code, Result, decision::Answer, pinned::Pinned};
use factwarden_models::Models;

use crate::{
    AnswererSettings, Hit, QuestionWithHits,
    answerer_settings::Kind,
    brackets::balanced,
    pinned,
    polar::is_polar,
    remote::{Remote, TO_ANSWER, TO_COPY},
    window::Window,
    yes_or_no,
};

/// Below this margin the reader is taken to have found no answer.
const MIN_MARGIN: f64 = -2.0;

pub struct Answerer {
    pub top_k: usize,
    remote: Option<Remote>,
}

impl Answerer {
    pub fn new(settings: AnswererSettings) -> Result<Self> {
        if !(1..=50).contains(&settings.top_k) {
            return Err(
                Code::InvalidSetting.error(format!("answerer.top_k is {}; it must be from 1 to 50", settings.top_k))
            );
        }
        Ok(Self {
            top_k: settings.top_k,
            remote: (settings.kind != Kind::Reader).then(|| Remote::new(settings)).transpose()?,
        })
    }

    pub fn name(&self) -> String {
        self.remote.as_ref().map_or_else(|| "reader".to_owned(), Remote::name)
    }

    pub fn is_reader(&self) -> bool {
        self.remote.is_none()
    }

    pub fn chat(&self) -> Option<&factwarden_models::chat::Chat> {
        match &self.remote {
            Some(Remote::Chat(chat)) => Some(chat),
            _ => None,
        }
    }

    /// A RAG sees only published text, so a candidate cannot be laid over what it retrieves.
    pub fn retrieves_for_itself(&self) -> bool {
        self.remote.as_ref().is_some_and(Remote::is_rag)
    }

    /// Returns each question's answer, if it has one. An inner error means that the question could not be measured.
    pub fn answer(&self, models: &Models, asked: &[QuestionWithHits<'_>]) -> Result<Vec<Result<Option<Answer>>>> {
        match &self.remote {
            Some(remote) => Ok(remote.answer(TO_ANSWER, asked)),
            None => Ok(read(models, asked)?.into_iter().map(Ok).collect()),
        }
    }

    /// Returns answers copied from the passages. The built-in reader does this in place of a RAG, which cannot be given
    /// passages, and whenever a question asks for a yes or no, which cannot be copied.
    pub fn extract(&self, models: &Models, asked: &[QuestionWithHits<'_>]) -> Result<Vec<Option<Answer>>> {
        match &self.remote {
            Some(remote) if !remote.is_rag() && !asked.iter().any(|it| is_polar(it.question)) => {
                remote.answer(TO_COPY, asked).into_iter().collect()
            }
            _ => read(models, asked),
        }
    }
}

/// The built-in reader's best answer to each question.
pub fn read(models: &Models, asked: &[QuestionWithHits<'_>]) -> Result<Vec<Option<Answer>>> {
    Ok(read_each(models, asked)?.into_iter().map(best).collect())
}

/// Returns the answer with the widest margin, or the first of them if several tie.
pub fn best(answers: impl IntoIterator<Item = Answer>) -> Option<Answer> {
    answers.into_iter().reduce(|best, next| if next.margin > best.margin { next } else { best })
}

/// Reads each hit separately, and returns all the answers found for each question.
pub fn read_each(models: &Models, asked: &[QuestionWithHits<'_>]) -> Result<Vec<Vec<Answer>>> {
    let (mut answers, mut windows) = (vec![Vec::new(); asked.len()], Vec::new());
    for (at, QuestionWithHits { question, hits }) in asked.iter().enumerate() {
        match Pinned::of(question) {
            Some(statement) => answers[at] = pinned::answers(models, &statement, hits)?,
            None if is_polar(question) => answers[at] = yes_or_no::answers(models, question, hits)?,
            None => windows.extend(hits.iter().map(|hit| (at, hit, Window::around(hit)))),
        }
    }
    let pairs: Vec<_> =
        windows.iter().map(|(at, _, window)| (asked[*at].question.to_owned(), window.text.clone())).collect();
    for ((at, hit, window), extract) in windows.iter().zip(models.reader.read(&pairs)?) {
        let span = balanced(&window.text, extract.span);
        let text = span.of(&window.text);
        let source = window.passage_at(span).and_then(|passage| Hit::new(&hit.document, passage, hit.score));
        if let Some(source) = source.filter(|_| extract.margin > MIN_MARGIN && text.contains(char::is_alphanumeric)) {
            answers[*at].push(Answer {
                text: hit.document.excerpt(text),
                confidence: Some(extract.confidence),
                margin: Some(extract.margin),
                quote: Some(source.quote()),
                window: Some(hit.document.excerpt(&window.text)),
            });
        }
    }
    Ok(answers)
}
