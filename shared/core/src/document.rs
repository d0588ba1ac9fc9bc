//! A document as it was sent, and a version of it as the ledger keeps it.

use jiff::{Timestamp, civil, tz::TimeZone};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use utoipa::ToSchema;

use crate::ids::{BatchId, DecisionId, DocumentId, Label, Source, VersionId, digest};

/// The size limit for a document in a text format.
pub const MAX_DOCUMENT_BYTES: usize = 8 << 20;
/// The size limit for other formats. It is higher because such files also hold pictures and the like.
pub const MAX_FILE_BYTES: usize = 32 << 20;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Format {
    #[default]
    Text,
    Markdown,
    Html,
    Csv,
    Email,
    Pdf,
    Docx,
    Xlsx,
    Pptx,
    Odt,
    Rst,
    Asciidoc,
    /// An archive of pages, as wikis export them.
    Zip,
}

impl Format {
    pub fn is_text(self) -> bool {
        self.has_lines() || matches!(self, Self::Html | Self::Csv)
    }

    /// Whether spans point into the file as it was sent, so that a passage has a line.
    pub fn has_lines(self) -> bool {
        matches!(self, Self::Text | Self::Markdown | Self::Rst | Self::Asciidoc)
    }

    pub fn max_bytes(self) -> usize {
        if self.is_text() { MAX_DOCUMENT_BYTES } else { MAX_FILE_BYTES }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Document {
    pub id: DocumentId,
    pub title: Option<String>,
    pub format: Format,
    /// The original bytes.
    pub content: Vec<u8>,
    /// The caller's own metadata. It is stored, but never grants access or authority.
    pub metadata: serde_json::Value,
    /// A signature of [`Self::signed_bytes`]. It counts only once it is verified against a key of the request's source.
    pub signature: Option<String>,
    /// How the caller wants the document chunked and embedded in a collection that factwarden publishes to, or null.
    pub chunks: serde_json::Value,
}

impl Document {
    pub fn new(id: DocumentId, format: Format, content: impl Into<Vec<u8>>) -> Self {
        let (title, metadata, signature, chunks) = Default::default();
        Self { id, title, format, content: content.into(), metadata, signature, chunks }
    }

    /// Returns the bytes that a signature covers. They include the title, because it changes what the text claims.
    pub fn signed_bytes(&self) -> Vec<u8> {
        let title = self.title.iter().flat_map(|title| title.bytes().chain([0]));
        title.chain(self.content.iter().copied()).collect()
    }

    /// Parses the `date` field of the metadata. A date without a time zone is taken as UTC.
    pub fn dated(&self) -> Option<Timestamp> {
        let date = self.metadata.get("date")?.as_str()?;
        let civil = || date.parse::<civil::DateTime>().ok()?.to_zoned_datetime(TimeZone::UTC).ok();
        date.parse().ok().or_else(|| Some(civil()?.timestamp()))
    }

    /// Hashes the format, title and content. The id is left out, so the same text under another id has the same hash.
    pub fn content_hash(&self) -> String {
        let title = self.title.as_deref().unwrap_or_default();
        digest(&[self.format.to_string().as_bytes(), title.as_bytes(), &self.content])
    }
}

/// What the request, and never the document, says about where it comes from and who may read it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Origin {
    pub source: Source,
    pub batch: BatchId,
    /// Empty means that everyone in the tenant may read it.
    pub access: Vec<Label>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumString, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Live,
    Held,
    Rejected,
    Blocked,
    Superseded,
    RolledBack,
    Deleted,
    /// Allowed by `verify`, which publishes nothing.
    Checked,
}

impl State {
    /// Its name in a sentence, such as "rolled back".
    pub fn in_words(self) -> String {
        self.to_string().replace('_', " ")
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Version {
    pub id: VersionId,
    pub document_id: DocumentId,
    pub content_hash: String,
    pub state: State,
    #[serde(flatten)]
    pub origin: Origin,
    /// Part of the trusted baseline, where each distinct document is a voice of its own.
    pub imported: bool,
    /// An analyst approved this content.
    pub approved: bool,
    /// It waits for an analyst: held, or live and blamed for drift.
    pub queued: bool,
    /// Its text is gone; its decisions remain.
    pub erased: bool,
    /// Its signature was verified when it arrived.
    pub signed: bool,
    /// The date that it gives itself.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub dated: Option<Timestamp>,
    pub parser: String,
    /// The version that was live when this one was judged, and that a rollback restores.
    pub replaces: Option<VersionId>,
    /// The revision at which it first went live.
    pub published: Option<u64>,
    /// The decision that gave it its state.
    pub decision_id: DecisionId,
    #[schema(value_type = String, format = DateTime)]
    pub received_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub blocked_until: Option<Timestamp>,
}
