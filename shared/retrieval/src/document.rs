//! A version of a document together with its parsed text, and a hit, which is one passage of such a version.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use factwarden_core::{
    Result,
    decision::{Answer, Excerpt, Quote},
    document::Version,
    golden::StoredHit,
    ids::VersionId,
    text::{ParsedDocument, Passage, Span},
};
use factwarden_detect::Sentence;
use factwarden_models::Models;

#[derive(Debug)]
pub struct DocumentVersion {
    pub version: Version,
    pub parsed: Arc<ParsedDocument>,
    vectors: OnceLock<Vec<Arc<[f32]>>>,
    searchable: OnceLock<Vec<usize>>,
}

impl DocumentVersion {
    pub fn new(version: Version, parsed: Arc<ParsedDocument>) -> Self {
        Self { version, parsed, vectors: OnceLock::new(), searchable: OnceLock::new() }
    }

    /// Returns the text that is embedded for each passage, which includes its title and heading.
    fn texts(&self) -> impl Iterator<Item = String> {
        self.parsed.passages.iter().map(|passage| self.parsed.in_context(passage, &passage.text))
    }

    /// Returns the positions of the passages that a search can find. A passage is left out if an earlier one has the
    /// same text in the same context, since its copies would only crowd out other hits.
    pub fn searchable(&self) -> &[usize] {
        self.searchable.get_or_init(|| {
            let (mut counts, mut seen) = (HashMap::<&str, usize>::new(), HashSet::new());
            self.parsed.passages.iter().for_each(|passage| *counts.entry(&passage.text).or_default() += 1);
            let key = |it: &Sentence<'_>| {
                let Passage { kind, headings, links, .. } = it.passage();
                (it.input().text, *kind as u8, headings.clone(), links.clone())
            };
            let is_new = |it: &Sentence<'_>| counts.get(it.text()) == Some(&1) || seen.insert(key(it));
            Sentence::all(&self.parsed).filter(is_new).map(Sentence::at).collect()
        })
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

    pub fn passages(self: &Arc<Self>) -> impl Iterator<Item = Hit> {
        (0..self.parsed.passages.len()).map(|at| Hit { document: self.clone(), at, score: 0.0 })
    }

    pub fn place(&self, span: Span) -> Option<Excerpt> {
        self.parsed.place(span.start).map(|place| self.excerpt(place))
    }

    pub fn excerpt(&self, text: impl Into<String>) -> Excerpt {
        Excerpt::new(&self.version.id, text)
    }
}

#[derive(Debug, Clone)]
pub struct Hit {
    pub document: Arc<DocumentVersion>,
    at: usize,
    /// The cosine similarity between the passage and the query.
    pub score: f32,
}

impl Hit {
    /// Returns `None` if the document has no passage at position `at`.
    pub fn new(document: &Arc<DocumentVersion>, at: usize, score: f32) -> Option<Self> {
        (at < document.parsed.passages.len()).then(|| Self { document: document.clone(), at, score })
    }

    pub fn at(&self) -> usize {
        self.at
    }

    pub fn parsed(&self) -> &ParsedDocument {
        &self.document.parsed
    }

    pub fn version(&self) -> &Version {
        &self.document.version
    }

    pub fn passage(&self) -> &Passage {
        &self.document.parsed.passages[self.at]
    }

    /// Returns the passage's text, prefixed with its title and heading.
    pub fn in_context(&self) -> String {
        self.parsed().in_context(self.passage(), &self.passage().text)
    }

    /// Identifies the passage by its version and position, regardless of the hit's score.
    pub fn key(&self) -> (VersionId, usize) {
        (self.version().id.clone(), self.at)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.at == other.at && self.version().id == other.version().id
    }

    /// Whether the answer was read from this passage.
    pub fn gives(&self, answer: &Answer) -> bool {
        answer
            .quote
            .as_ref()
            .is_some_and(|it| it.exact.version_id == self.version().id && it.span == self.passage().span)
    }

    pub fn quote(&self) -> Quote {
        let passage = self.passage();
        Quote {
            document_id: self.version().document_id.clone(),
            exact: self.document.excerpt(passage.span.of(&self.parsed().text)),
            plain: self.document.excerpt(&passage.text),
            span: passage.span,
            place: self.document.place(passage.span),
        }
    }

    pub fn stored(&self) -> StoredHit {
        StoredHit {
            document_id: self.version().document_id.clone(),
            version_id: self.version().id.clone(),
            passage: self.at,
            score: self.score,
        }
    }

    /// Orders hits by descending score. Ties are broken by document id and position, so retrieval is deterministic.
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        other
            .score
            .total_cmp(&self.score)
            .then_with(|| (&self.version().document_id, self.at).cmp(&(&other.version().document_id, other.at)))
    }
}
