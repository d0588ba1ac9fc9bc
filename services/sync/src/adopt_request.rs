//! What a user says about the collection to adopt.

use factwarden_core::{adoption::Layout, ids::Source};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AdoptRequest {
    /// Or an alias of it.
    pub collection: String,
    /// Recognised from the payloads, unless it or `text_field` is given.
    pub layout: Option<Layout>,
    pub text_field: Option<String>,
    pub document_field: Option<String>,
    pub order_field: Option<String>,
    pub source_field: Option<String>,
    pub source: Option<Source>,
    pub access_field: Option<String>,
    /// Write to the collection from now on, or stop doing so.
    pub publish: Option<bool>,
}
