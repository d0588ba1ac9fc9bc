//! The pages that a source owns, or that are an authority.

use serde::{Deserialize, Serialize};

use crate::ids::{DocumentId, Source};

/// A source, and the documents whose id starts with `prefix`. Without a prefix, they are that source's own documents.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "Written")]
pub struct Pages {
    pub source: Source,
    pub prefix: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "write a source's name, or { source = \"...\", prefix = \"...\" }")]
enum Written {
    Name(Source),
    Table { source: Source, prefix: Option<String> },
}

impl From<Written> for Pages {
    fn from(written: Written) -> Self {
        match written {
            Written::Name(source) => Self { source, prefix: None },
            Written::Table { source, prefix } => Self { source, prefix },
        }
    }
}

impl Pages {
    /// `sent_by` is the source of the document's version, if that is known.
    pub fn include(&self, document: &DocumentId, sent_by: Option<&Source>) -> bool {
        self.prefix.as_ref().map_or(sent_by == Some(&self.source), |prefix| document.as_str().starts_with(prefix))
    }
}
