//! A version together with its passages, and one passage of it.

use std::sync::{Arc, OnceLock};

use factwarden_core::{
    Result,
    decision::{Answer, Quote, Words},
    document::Version,
    golden::Hit,
    ids::VersionId,
    text::{Passage, Reading, Span},
};
use factwarden_models::Models;

#[derive(Debug)]
pub struct Edition {
    pub version: Version,
    pub reading: Arc<Reading>,
    vectors: OnceLock<Vec<Arc<[f32]>>>,
}

impl Edition {
    pub fn new(version: Version, reading: Arc<Reading>) -> Self {
        Self { version, reading, vectors: OnceLock::new() }
    }

    /// What is embedded for each passage.
    pub(crate) fn texts(&self) -> impl Iterator<Item = String> {
        self.reading.passages.iter().map(|passage| self.reading.in_context(passage, &passage.text))
    }

    pub fn vectors(&self, models: &Models) -> Result<&[Arc<[f32]>]> {
        match self.vectors.get() {
            Some(vectors) => Ok(vectors),
            None => models
                .embedder
                .embed(&self.texts().collect::<Vec<_>>())
                .map(|vectors| self.vectors.get_or_init(|| vectors).as_slice()),
        }
    }

    pub fn passages(self: &Arc<Self>) -> impl Iterator<Item = Located> {
        (0..self.reading.passages.len()).map(|at| Located { edition: self.clone(), at, score: 0.0 })
    }

    pub fn place(&self, span: Span) -> Option<Words> {
        self.reading.place(span.start).map(|place| self.words(place))
    }

    pub fn words(&self, text: impl Into<String>) -> Words {
        Words::new(&self.version.id, text)
    }
}

#[derive(Debug, Clone)]
pub struct Located {
    pub edition: Arc<Edition>,
    at: usize,
    /// The cosine with what was searched for.
    pub score: f32,
}

impl Located {
    /// None if there is no such passage.
    pub fn new(edition: &Arc<Edition>, at: usize, score: f32) -> Option<Self> {
        (at < edition.reading.passages.len()).then(|| Self { edition: edition.clone(), at, score })
    }

    pub fn at(&self) -> usize {
        self.at
    }

    pub fn reading(&self) -> &Reading {
        &self.edition.reading
    }

    pub fn version(&self) -> &Version {
        &self.edition.version
    }

    pub fn passage(&self) -> &Passage {
        &self.edition.reading.passages[self.at]
    }

    /// The passage, behind its title and heading.
    pub fn in_context(&self) -> String {
        self.reading().in_context(self.passage(), &self.passage().text)
    }

    /// The text that an answerer is given for it.
    pub fn window(&self) -> String {
        crate::window::Window::around(self).text
    }

    /// The numbers of the passages that are shown with it.
    pub fn reach(&self) -> std::ops::RangeInclusive<usize> {
        crate::window::Window::reach(self)
    }

    /// Those passages, as a person reads them.
    pub fn as_written(&self) -> String {
        self.reading().passages[self.reach()].iter().map(|passage| passage.text.as_str()).collect::<Vec<_>>().join(" ")
    }

    /// Names the passage, whatever its score.
    pub fn key(&self) -> (VersionId, usize) {
        (self.version().id.clone(), self.at)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.at == other.at && self.version().id == other.version().id
    }

    /// Whether the answer was read from this passage.
    pub fn gives(&self, answer: &Answer) -> bool {
        answer.quote.as_ref().is_some_and(|it| it.exact.of == self.version().id && it.span == self.passage().span)
    }

    pub fn quote(&self) -> Quote {
        let passage = self.passage();
        Quote {
            document_id: self.version().document_id.clone(),
            exact: self.edition.words(passage.span.of(&self.reading().text)),
            plain: self.edition.words(&passage.text),
            span: passage.span,
            place: self.edition.place(passage.span),
        }
    }

    pub fn hit(&self) -> Hit {
        Hit {
            document_id: self.version().document_id.clone(),
            version_id: self.version().id.clone(),
            passage: self.at,
            score: self.score,
        }
    }

    /// Best first; ties go by id, so that retrieval repeats.
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        other
            .score
            .total_cmp(&self.score)
            .then_with(|| (&self.version().document_id, self.at).cmp(&(&other.version().document_id, other.at)))
    }
}
