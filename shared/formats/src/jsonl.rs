//! One document as JSON: a line of a `.jsonl` file, or the body of a request.

use factwarden_core::{
    Code, Error, Result,
    document::{Document, Format, MAX_DOCUMENT_BYTES},
    ids::DocumentId,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Room for the largest document with its non-ASCII characters escaped.
pub const MAX_JSON_BYTES: usize = 4 * MAX_DOCUMENT_BYTES;

#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct DocumentJson {
    /// A string, or a whole number.
    #[schema(value_type = String)]
    id: Value,
    text: String,
    title: Option<String>,
    /// `text` (the default), `markdown` or `html`.
    format: Option<String>,
    /// Stored with the version. It grants nothing.
    #[serde(default)]
    #[schema(value_type = Option<Object>)]
    metadata: Value,
    /// The bytes of a file, which only a caller in the same process can hand over.
    #[serde(skip)]
    original: Option<Vec<u8>>,
}

impl DocumentJson {
    pub fn of(document: &Document) -> Result<Self> {
        Ok(Self {
            id: document.id.as_str().into(),
            text: crate::decode(&document.content)?.into_owned(),
            title: document.title.clone(),
            format: Some(document.format.to_string()),
            metadata: document.metadata.clone(),
            original: Some(document.content.clone()),
        })
    }
}

impl TryFrom<DocumentJson> for Document {
    type Error = Error;

    fn try_from(json: DocumentJson) -> Result<Self> {
        let id: DocumentId = match json.id {
            Value::String(id) => id.try_into()?,
            Value::Number(id) => id.to_string().try_into()?,
            _ => return Err(Code::InvalidDocument.error("\"id\" must be a string")),
        };
        let format = match json.format.as_deref().map(str::trim) {
            None | Some("") => Format::Text,
            Some(name) => name.parse().ok().or_else(|| crate::format_of(name)).ok_or_else(|| {
                Code::InvalidDocument.error(format!("\"format\" is {name:?}; it must be text, markdown or html"))
            })?,
        };
        Ok(Self {
            id,
            title: json.title,
            format,
            content: json.original.unwrap_or_else(|| json.text.into_bytes()),
            metadata: json.metadata,
        })
    }
}

pub fn document(json: &[u8]) -> Result<Document> {
    parse::<DocumentJson>(&crate::decode(json)?, "a document, {\"id\": ..., \"text\": ...}")?.try_into()
}

/// One JSON value that stands on a line of its own, so that only the column tells where it broke.
pub(crate) fn parse<T: serde::de::DeserializeOwned>(json: &str, what: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        let cause = error.to_string().replace(" at line 1 column ", " at column ");
        Code::InvalidDocument.error(format!("expected {what}: {cause}"))
    })
}
