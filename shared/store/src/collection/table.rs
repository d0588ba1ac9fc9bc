//! Turns the rows of a pgvector table into payloads, and back. A framework's rows get the payload that the same framework
//! writes to Qdrant, so that nothing else needs to know where a collection is kept.

use factwarden_core::{Code, Result};
use serde_json::{Map, Value, json};

pub type Row = Map<String, Value>;

/// LlamaIndex keeps its node here as a JSON string, and in a table it takes the text out of it.
const NODE: &str = "_node_content";

pub struct Column {
    pub name: String,
    /// Its type as SQL writes it, such as `vector(384)`.
    pub kind: String,
    /// Whether it is the whole primary key.
    pub is_key: bool,
}

impl Column {
    /// Its type without the schema and the size.
    pub fn bare_kind(&self) -> &str {
        self.kind.split('(').next().and_then(|kind| kind.rsplit('.').next()).unwrap_or_default()
    }

    pub fn is_vector(&self) -> bool {
        matches!(self.bare_kind(), "vector" | "halfvec")
    }
}

enum Layout {
    /// langchain-postgres's `PGVector`, whose collections share one table. This is the UUID of one.
    LangChainShared(String),
    /// langchain-postgres's `PGVectorStore`. Its further columns are metadata.
    LangChain,
    LlamaIndex,
    /// The payload is the row.
    Plain,
}

pub struct Table {
    /// As SQL writes it, with any quotes.
    pub name: String,
    /// Generated columns are left out.
    pub columns: Vec<Column>,
    id: usize,
    layout: Layout,
}

pub fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

fn object(value: Option<Value>) -> Row {
    if let Some(Value::Object(fields)) = value { fields } else { Row::new() }
}

/// Puts `text` in the node of LlamaIndex's metadata, and returns the text that it had.
fn swap_text(metadata: &mut Row, text: Value) -> Value {
    let node = metadata.get(NODE).and_then(|node| serde_json::from_str::<Row>(node.as_str()?).ok());
    let mut node = node.unwrap_or_default();
    let earlier = node.insert("text".to_owned(), text);
    metadata.insert(NODE.to_owned(), Value::from(node).to_string().into());
    earlier.unwrap_or_default()
}

impl Table {
    /// `collection` is the UUID of a LangChain collection, if the table is the one that those share.
    pub fn new(name: String, columns: Vec<Column>, collection: Option<String>) -> Result<Self> {
        let position = |wanted: &str| columns.iter().position(|column| column.name == wanted);
        let has = |names: &[&str]| names.iter().all(|name| position(name).is_some());
        let key = columns.iter().position(|column| column.is_key);
        let (layout, id) = match collection {
            Some(uuid) => (Layout::LangChainShared(uuid), key),
            None if has(&["collection_id", "cmetadata"]) => {
                return Err(
                    Code::InvalidRequest.error(format!("{name} holds LangChain's collections; name one of them"))
                );
            }
            None if has(&["langchain_id", "content"]) => (Layout::LangChain, position("langchain_id")),
            None if has(&["node_id", "metadata_", "text"]) => (Layout::LlamaIndex, position("node_id")),
            None => (Layout::Plain, key),
        };
        let id = id.ok_or_else(|| Code::InvalidRequest.error(format!("{name} needs a primary key of one column")))?;
        Ok(Self { name, columns, id, layout })
    }

    pub fn id(&self) -> &Column {
        &self.columns[self.id]
    }

    pub fn vector(&self) -> Option<&Column> {
        self.columns.iter().find(|column| column.is_vector())
    }

    /// The SQL condition that picks this collection's rows. The UUID comes from the database itself.
    pub fn own_rows(&self) -> String {
        match &self.layout {
            Layout::LangChainShared(uuid) => format!("t.collection_id = '{uuid}'"),
            _ => format!("t.{} IS NOT NULL", quoted(&self.id().name)),
        }
    }

    pub fn payload(&self, mut row: Row) -> Value {
        match self.layout {
            Layout::LangChainShared(_) => {
                json!({"page_content": row.remove("document"), "metadata": row.remove("cmetadata")})
            }
            Layout::LangChain => {
                let (text, mut metadata) = (row.remove("content"), object(row.remove("langchain_metadata")));
                metadata.extend(row.into_iter().filter(|(name, _)| name != "langchain_id" && name != "content_tsv"));
                json!({"page_content": text, "metadata": metadata})
            }
            Layout::LlamaIndex => {
                let mut metadata = object(row.remove("metadata_"));
                swap_text(&mut metadata, row.remove("text").unwrap_or_default());
                metadata.into()
            }
            Layout::Plain => row.into(),
        }
    }

    /// Builds a row. Fields for which the table has no column are dropped.
    pub fn row(&self, id: String, payload: Value, vector: Option<&[f32]>) -> Row {
        let mut payload = object(Some(payload));
        let is_column = |name: &String| self.columns.iter().any(|column| column.name == *name);
        let mut row = match &self.layout {
            Layout::LangChainShared(uuid) => {
                let (text, metadata) = (payload.remove("page_content"), payload.remove("metadata"));
                object(Some(json!({"collection_id": uuid, "document": text, "cmetadata": metadata})))
            }
            Layout::LangChain => {
                let (mut row, rest): (Row, Row) =
                    object(payload.remove("metadata")).into_iter().partition(|(name, _)| is_column(name));
                row.extend(object(Some(
                    json!({"content": payload.remove("page_content"), "langchain_metadata": rest}),
                )));
                row
            }
            Layout::LlamaIndex => {
                let text = swap_text(&mut payload, "".into());
                object(Some(json!({"text": text, "metadata_": payload})))
            }
            Layout::Plain => payload,
        };
        row.insert(self.id().name.clone(), id.into());
        row.extend(
            self.vector().zip(vector).map(|(column, vector)| (column.name.clone(), format!("{vector:?}").into())),
        );
        row.retain(|name, _| is_column(name));
        row
    }
}
