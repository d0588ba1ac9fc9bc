//! Documents that change together, and are judged against each other and against the knowledge base as it will be.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use factwarden_core::{Result, ids::VersionId};
use factwarden_retrieval::{Corpus, DocumentVersion, Hit, Overlay, Unpublished};

/// A new document has no `old` version, and a deleted one no `new` version.
pub struct Update {
    pub old: Option<Arc<DocumentVersion>>,
    pub new: Option<Arc<DocumentVersion>>,
}

#[derive(Default)]
pub struct Batch {
    /// The knowledge base with every update applied.
    pub overlay: Overlay,
    /// The passages that the new versions add, apart from those that move.
    pub(crate) arriving: Unpublished,
    /// The passages that one document drops and another adds, by their text.
    moved: HashMap<String, Vec<Hit>>,
    /// The positions at which those passages are added.
    added: HashSet<(VersionId, usize)>,
    /// The other passages that are dropped.
    leaving: HashSet<(VersionId, usize)>,
}

/// Returns the passages of `ours` whose text `theirs` does not have.
fn only_in(ours: Option<&Arc<DocumentVersion>>, theirs: Option<&Arc<DocumentVersion>>) -> Vec<Hit> {
    let known: HashSet<&String> = theirs.iter().flat_map(|it| &it.parsed.passages).map(|it| &it.text).collect();
    ours.into_iter().flat_map(DocumentVersion::passages).filter(|it| !known.contains(&it.passage().text)).collect()
}

impl Batch {
    pub fn new(corpus: &Corpus<'_>, updates: &[Update]) -> Result<Self> {
        let dropped = updates.iter().flat_map(|it| only_in(it.old.as_ref(), it.new.as_ref()));
        let mut added: Vec<Hit> = updates.iter().flat_map(|it| only_in(it.new.as_ref(), it.old.as_ref())).collect();
        let added_texts: HashSet<&String> = added.iter().map(|it| &it.passage().text).collect();
        let mut batch = Self::default();
        for passage in dropped {
            match added_texts.contains(&passage.passage().text) {
                true => batch.moved.entry(passage.passage().text.clone()).or_default().push(passage),
                false => drop(batch.leaving.insert(passage.key())),
            }
        }
        batch.overlay = Overlay {
            masked: updates.iter().flat_map(|it| &it.old).map(|old| old.version.id.clone()).collect(),
            added: updates.iter().filter_map(|it| it.new.clone()).collect(),
        };
        batch.added = added.iter().filter(|it| batch.is_moved(&it.passage().text)).map(Hit::key).collect();
        added.retain(|passage| batch.overlay.added.len() > 1 && batch.moved_from(passage).is_none());
        Ok(Self { arriving: Unpublished::new(corpus, added)?, ..batch })
    }

    /// Returns each passage that a document takes over from another, with its original there.
    pub fn taken_over(&self, document: &Arc<DocumentVersion>) -> Vec<(Hit, &Hit)> {
        let originals = |passage: Hit| {
            let same_text = self.moved.get(&passage.passage().text).into_iter().flatten();
            same_text.map(move |original| (passage.clone(), original))
        };
        document.passages().filter(|passage| self.added.contains(&passage.key())).flat_map(originals).collect()
    }

    pub(crate) fn is_moved(&self, text: &str) -> bool {
        self.moved.contains_key(text)
    }

    /// Returns the passage's original in another document, if it moved here together with its section's heading.
    pub(crate) fn moved_from(&self, passage: &Hit) -> Option<&Hit> {
        let is_original =
            |old: &&Hit| old.parsed().section(old.passage()) == passage.parsed().section(passage.passage());
        self.moved.get(&passage.passage().text)?.iter().find(is_original)
    }

    pub(crate) fn is_leaving(&self, passage: &Hit) -> bool {
        self.leaving.contains(&passage.key())
    }
}
