//! Text that a record quotes from a document, and the trait that finds every such text in a record.

use serde::{Deserialize, Serialize};

use crate::ids::VersionId;

/// Text that came from a document. It is stored outside the hash chain, under its version, so that it can be erased.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    #[serde(rename = "of")]
    pub version_id: VersionId,
    #[serde(rename = "words")]
    pub(super) content: Content,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Content {
    Text(String),
    /// In a sealed record, the text is replaced by its number among the texts of its version.
    Sealed(usize),
    /// The text was erased, or the reader may not see it.
    Missing,
}

impl Excerpt {
    pub fn new(version_id: &VersionId, text: impl Into<String>) -> Self {
        Self { version_id: version_id.clone(), content: Content::Text(text.into()) }
    }

    /// The text, unless it was erased or is withheld.
    pub fn readable(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            Content::Sealed(_) | Content::Missing => None,
        }
    }

    /// Returns the text, or a placeholder if it was erased or is withheld.
    pub fn text(&self) -> &str {
        self.readable().unwrap_or("[erased or withheld]")
    }
}

/// Every part of a record implements this. Sealing, erasure and access checks all use it to reach quoted text.
pub(super) trait VisitExcerpts {
    /// Visits each excerpt, in the order in which they are serialised.
    fn visit_excerpts(&mut self, visit: &mut dyn FnMut(&mut Excerpt));
}

impl VisitExcerpts for Excerpt {
    fn visit_excerpts(&mut self, visit: &mut dyn FnMut(&mut Excerpt)) {
        visit(self);
    }
}

impl<T: VisitExcerpts> VisitExcerpts for Option<T> {
    fn visit_excerpts(&mut self, visit: &mut dyn FnMut(&mut Excerpt)) {
        self.iter_mut().for_each(|part| part.visit_excerpts(visit));
    }
}

impl<T: VisitExcerpts> VisitExcerpts for Vec<T> {
    fn visit_excerpts(&mut self, visit: &mut dyn FnMut(&mut Excerpt)) {
        self.iter_mut().for_each(|part| part.visit_excerpts(visit));
    }
}
