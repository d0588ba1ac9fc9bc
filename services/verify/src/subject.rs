//! What is examined, and what it is examined against.

use std::sync::Arc;

use factwarden_retrieval::{DocumentVersion, Hit};

use crate::Batch;

pub struct Subject<'a> {
    pub document: &'a Arc<DocumentVersion>,
    /// The version that it replaces, which is evidence like any other.
    pub previous: Option<&'a Arc<DocumentVersion>>,
    /// If set, only the passages at these positions are examined.
    pub only: Option<&'a [usize]>,
    /// The documents that change together with it.
    pub batch: Option<&'a Batch>,
    /// Picks the live passages that are not to be used as evidence.
    pub is_ignored: &'a dyn Fn(&Hit) -> bool,
}

impl<'a> Subject<'a> {
    /// The whole document, against every other live document.
    pub fn whole(document: &'a Arc<DocumentVersion>) -> Self {
        Self { document, previous: None, only: None, batch: None, is_ignored: &|_| false }
    }

    /// Whether the passage is in the version that this one replaces.
    pub(crate) fn replaces(&self, passage: &Hit) -> bool {
        self.previous.is_some_and(|previous| previous.version.id == passage.version().id)
    }
}
