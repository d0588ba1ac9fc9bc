//! A user's own collection, which a tenant follows.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use utoipa::ToSchema;

use crate::{
    document::State,
    ids::{DecisionId, DocumentId, Source, VersionId},
};

/// The prefix of a version's batch id when its text was assembled from a collection's chunks.
pub const ASSEMBLED: &str = "sync-";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, ToSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Layout {
    LangChain,
    LlamaIndex,
    Haystack,
    /// Any other, by its fields.
    Custom,
}

/// Where things stand in a payload. A field is a path with dots, such as `metadata.source`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Mapping {
    pub layout: Layout,
    pub text_field: String,
    /// Points that share it are one document. A point without it is a document of its own.
    pub document_field: Option<String>,
    /// Whether a point without that field is looked up in the layout's other fields for a document's name. Adoptions
    /// that were made without this keep their documents as they are.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub any_document_field: bool,
    /// A number that orders a document's chunks, where the layout has none.
    pub order_field: Option<String>,
    pub source_field: Option<String>,
    /// Of a point without that field.
    pub source: Source,
    /// One access label, or a list.
    pub access_field: Option<String>,
}

/// It is stored: a new field needs a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Adoption {
    pub collection: String,
    #[serde(flatten)]
    pub mapping: Mapping,
    /// None until the baseline has been read to its end.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub synced_at: Option<Timestamp>,
    /// When a sync was last tried, and why it failed.
    #[schema(value_type = String, format = DateTime)]
    pub tried_at: Timestamp,
    pub failure: Option<String>,
    /// Null unless factwarden writes to the collection.
    pub publishing: Option<Publishing>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Publishing {
    /// The embedder that was found to give the stored vectors. Without one, callers must send theirs.
    pub embedder: Option<String>,
    /// The last of the ledger's changes that the collection shows.
    #[serde(rename = "place")]
    pub position: u64,
    /// The live documents that cannot be published, each with the cause.
    pub stuck: BTreeMap<DocumentId, String>,
}

/// Points that the collection still serves, although their version is held, rejected or withdrawn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Withdrawal {
    pub document_id: DocumentId,
    pub version_id: VersionId,
    pub state: State,
    pub decision_id: DecisionId,
    pub points: Vec<String>,
}
