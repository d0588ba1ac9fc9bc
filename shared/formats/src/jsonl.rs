//! Reads one document from JSON: a line of a `.jsonl` file, or the body of a request. The documents of LangChain,
//! LlamaIndex and Haystack are accepted too.

use base64::{Engine, engine::general_purpose::STANDARD};
use factwarden_core::{
    Code, Error, Result,
    document::{Document, Format, MAX_FILE_BYTES},
    error::Context,
    ids::{DocumentId, digest},
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{format_named, recognise};

const BAD: Code = Code::InvalidDocument;
const WHAT: &str = "a document, {\"id\": ..., \"text\": ...}";
/// This leaves room for the largest file in Base64, or the largest text with its non-ASCII characters escaped.
pub const MAX_JSON_BYTES: usize = MAX_FILE_BYTES / 2 * 3;

#[derive(Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
pub struct DocumentJson {
    /// A string, or a whole number.
    #[serde(default)]
    #[schema(value_type = String, required = true)]
    id: Value,
    text: Option<String>,
    /// In place of `text`: a file's bytes, in Base64.
    #[schema(value_type = Option<String>)]
    data: Option<Value>,
    title: Option<String>,
    /// `text` (the default), `markdown`, `html`, `rst`, `asciidoc`, `csv` or `email`. That of `data` is recognised.
    format: Option<String>,
    /// Stored with the version. It grants nothing; a `date` in it can make the document older.
    #[serde(default)]
    #[schema(value_type = Option<Object>)]
    metadata: Value,
    /// As `factwarden sign` makes it.
    #[schema(value_type = Option<String>)]
    signature: Option<Value>,
    /// Where factwarden publishes to a collection: `[{"text", "vector"?, "sparse"?: {"indices", "values"}}]`.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[schema(value_type = Option<Vec<Object>>)]
    chunks: Value,
    /// The fields that frameworks name otherwise.
    #[serde(flatten)]
    #[schema(ignore, value_type = Object)]
    others: Map<String, Value>,
}

impl DocumentJson {
    /// Keeps the document's bytes unchanged, so that its hash and signature are still valid on the server.
    pub fn of(document: &Document) -> Self {
        let text = std::str::from_utf8(&document.content).ok().filter(|_| document.format.is_text());
        Self {
            id: document.id.as_str().into(),
            text: text.map(str::to_owned),
            data: text.is_none().then(|| STANDARD.encode(&document.content).into()),
            title: document.title.clone(),
            format: Some(document.format.to_string()),
            metadata: document.metadata.clone(),
            signature: document.signature.clone().map(Value::from),
            chunks: document.chunks.clone(),
            others: Map::new(),
        }
    }

    fn take(&mut self, pointer: &str) -> Option<String> {
        let (field, inner) = pointer.split_at(pointer.find('/').unwrap_or(pointer.len()));
        serde_json::from_value(self.others.get_mut(field)?.pointer_mut(inner)?.take()).ok()
    }

    /// Moves the fields of a LangChain, LlamaIndex or Haystack document into factwarden's own.
    fn translated(mut self) -> Result<Self> {
        if let Some(inner) = self.others.remove("kwargs").filter(|_| self.others.contains_key("lc")) {
            return serde_json::from_value::<Self>(inner).context(BAD, "LangChain's kwargs")?.translated();
        }
        self.id = if self.id.is_null() { self.take("id_").into() } else { self.id };
        if self.text.is_some() || self.data.is_some() {
            return Ok(self);
        }
        if let Some(text) = self.take("page_content") {
            // LangChain's id is optional and chunks share a source, so a hash of the text keeps their ids apart.
            if self.id.is_null() {
                let source = self.metadata["source"].as_str().unwrap_or("text");
                self.id = format!("{source}#{:.12}", digest(&[text.as_bytes()])).into();
            }
            self.text = Some(text);
        } else if let Some(text) = self.take("content") {
            // Haystack spreads the metadata among its own fields, unless it is told not to.
            self.others.retain(|name, _| {
                !["content", "blob", "score", "embedding", "sparse_embedding"].contains(&name.as_str())
            });
            self.others.extend(
                self.format.take_if(|name| format(name).is_err()).map(|name| ("format".to_owned(), name.into())),
            );
            self.others
                .extend(Some(self.chunks.take()).filter(|own| !own.is_null()).map(|own| ("chunks".to_owned(), own)));
            let meta = self.others.remove("meta").unwrap_or_else(|| std::mem::take(&mut self.others).into());
            self.metadata = if self.metadata.is_null() { meta } else { self.metadata };
            self.text = Some(text);
        } else {
            self.text = self.take("text_resource/text");
        }
        Ok(self)
    }
}

fn format(name: &str) -> Result<Option<Format>> {
    let unknown = || {
        BAD.error(format!("\"format\" is {name:?}; it must be text, markdown, html, rst, asciidoc, csv, email, pdf, docx, xlsx, pptx, odt or zip"))
    };
    let name = Some(name.trim()).filter(|name| !name.is_empty());
    name.map(|name| format_named(name).ok_or_else(unknown)).transpose()
}

impl TryFrom<DocumentJson> for Document {
    type Error = Error;

    fn try_from(json: DocumentJson) -> Result<Self> {
        let json = json.translated()?;
        let id: DocumentId = match json.id {
            Value::String(id) => id.try_into()?,
            Value::Number(id) => id.to_string().try_into()?,
            _ => return Err(BAD.error(format!("expected {WHAT}: \"id\" must be a string"))),
        };
        let named = format(json.format.as_deref().unwrap_or_default())?;
        let (format, content) = match (json.text, json.data) {
            // Text that was extracted from a PDF is read as text, even if `format` still names the original file type.
            (Some(text), _) => (named.filter(|named| named.is_text() || *named == Format::Email), text.into_bytes()),
            (None, Some(Value::String(data))) => {
                let data = data.replace(['\r', '\n'], "");
                let bytes = STANDARD.decode(data).context(BAD, "\"data\" is not Base64")?;
                let found = recognise(id.as_str(), &bytes)?;
                (found.filter(|found| !found.is_text()).or(named).or(found), bytes)
            }
            _ => return Err(BAD.error(format!("expected {WHAT}: it has no \"text\""))),
        };
        let signature = json.signature.and_then(|signature| serde_json::from_value(signature).ok());
        Ok(Self {
            id,
            title: json.title,
            format: format.unwrap_or_default(),
            content,
            metadata: json.metadata,
            signature,
            chunks: json.chunks,
        })
    }
}

pub fn document(json: &[u8]) -> Result<Document> {
    parse::<DocumentJson>(&crate::decode(json)?, WHAT)?.try_into()
}

/// Parses one line of JSON. An error gives only the column, because the parser's line number would always be 1.
pub(crate) fn parse<T: serde::de::DeserializeOwned>(json: &str, what: &str) -> Result<T> {
    crate::check_json(json.as_bytes())?;
    serde_json::from_str(json).map_err(|error| {
        let cause = error.to_string().replace(" at line 1 column ", " at column ");
        Code::InvalidDocument.error(format!("expected {what}: {cause}"))
    })
}
