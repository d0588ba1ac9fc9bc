//! Reads and writes chunks in the payload layout of each RAG framework.

use factwarden_core::{
    Code, Result,
    adoption::{Layout, Mapping},
    ids::{DocumentId, Label, Source},
};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::{Map, Value, json};
use uuid::{Builder, Uuid};

use crate::AdoptRequest;

/// This field holds LlamaIndex's node as a JSON string. LlamaIndex reads this copy, not the top-level fields.
const NODE: &str = "_node_content";
const HAYSTACK_NAMESPACE: Uuid = Uuid::from_u128(0x3896d314_1e95_4a3a_b45a_945f9f0b541d);
/// A text splitter adds these metadata fields. They describe one chunk rather than its document.
const OF_THE_CHUNK: [&str; 7] =
    ["start_index", "chunk_index", "split_id", "split_idx_start", "_split_overlap", "page", "page_number"];

/// A point's payload, with LlamaIndex's node parsed so that a dotted field path can reach into it.
pub struct Chunk<'a> {
    mapping: &'a Mapping,
    payload: Value,
}

fn text_field(layout: Layout) -> &'static str {
    match layout {
        Layout::LangChain => "page_content",
        Layout::LlamaIndex => "_node_content.text",
        Layout::Haystack => "content",
        Layout::Custom => "text",
    }
}

/// Returns the fields that may hold the document id, the likeliest first. Haystack's `source_id` comes last, because it
/// changes with each edit.
fn document_fields(layout: Layout) -> &'static [&'static str] {
    match layout {
        Layout::LangChain => &["metadata.source"],
        Layout::LlamaIndex => &["ref_doc_id", "doc_id", "document_id"],
        Layout::Haystack => &["meta.file_path", "meta.url", "meta.source_id"],
        Layout::Custom => &[],
    }
}

/// Chooses the field mapping. Each setting comes from the request, or else the previous mapping, or else the sample.
pub fn choose(request: &AdoptRequest, known: Option<&Mapping>, sample: &[(String, Value)]) -> Result<Mapping> {
    let payloads: Vec<Value> = sample.iter().map(|(_, payload)| unpacked(payload.clone())).collect();
    let occurs = |field: &str| payloads.iter().any(|payload| !at(payload, field).is_null());
    let found = |why: String| {
        let fields = payloads
            .first()
            .and_then(Value::as_object)
            .map(|fields| fields.keys().take(30).cloned().collect::<Vec<_>>());
        let seen = fields.map_or("the collection is empty".to_owned(), |fields| {
            format!("its first point has: {}", fields.join(", "))
        });
        Code::InvalidRequest.error(format!("{why}; {seen}"))
    };
    let recognised = [
        (Layout::LlamaIndex, occurs(text_field(Layout::LlamaIndex))),
        (Layout::LangChain, occurs(text_field(Layout::LangChain))),
        (Layout::Haystack, occurs(text_field(Layout::Haystack)) && occurs("meta")),
    ];
    let layout = request
        .layout
        .or(known.map(|known| known.layout))
        .or(request.text_field.as_ref().map(|_| Layout::Custom))
        .or(recognised.iter().find(|(_, matches)| *matches).map(|(layout, _)| *layout))
        .ok_or_else(|| {
            found(
                "its layout is not LangChain's, LlamaIndex's or Haystack's, so give --text-field or --layout"
                    .to_owned(),
            )
        })?;
    let known = known.filter(|known| known.layout == layout);
    let field = |asked: &Option<String>, before: fn(&Mapping) -> &Option<String>| {
        asked.clone().or(known.and_then(|known| before(known).clone()))
    };
    let usual = document_fields(layout);
    let usual = usual.iter().find(|field| occurs(field)).or(usual.first()).map(|field| (*field).to_owned());
    let mapping = Mapping {
        layout,
        text_field: request
            .text_field
            .clone()
            .or(known.map(|known| known.text_field.clone()))
            .unwrap_or_else(|| text_field(layout).to_owned()),
        document_field: field(&request.document_field, |known| &known.document_field).or(usual),
        any_document_field: request.document_field.is_none()
            && known.map_or(layout == Layout::Haystack, |known| known.any_document_field),
        order_field: field(&request.order_field, |known| &known.order_field),
        source_field: field(&request.source_field, |known| &known.source_field),
        source: request.source.clone().or(known.map(|known| known.source.clone())).unwrap_or_default(),
        access_field: field(&request.access_field, |known| &known.access_field),
    };
    let named = [&request.document_field, &request.order_field, &request.source_field, &request.access_field];
    let absent = named.into_iter().flatten().chain([&mapping.text_field]).find(|it| !occurs(it)).cloned();
    let absent = absent.filter(|_| !payloads.is_empty());
    absent.map_or(Ok(mapping), |field| {
        Err(found(format!("none of its first {} points has the field {field}", payloads.len())))
    })
}

fn unpacked(mut payload: Value) -> Value {
    if let Some(node) = payload[NODE].as_str().and_then(|node| serde_json::from_str::<Value>(node).ok()) {
        payload[NODE] = node;
    }
    payload
}

fn at<'a>(payload: &'a Value, field: &str) -> &'a Value {
    field.split('.').fold(payload, |value, name| &value[name])
}

fn put(payload: &mut Value, field: &str, value: Value) {
    let inner = field.split('.').fold(payload, |outer, name| {
        if !outer.is_object() {
            *outer = json!({});
        }
        &mut outer[name]
    });
    *inner = value;
}

fn name(value: &Value) -> Option<String> {
    let text = value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string));
    // LlamaIndex writes "None" for a node without a document.
    text.filter(|text| !text.trim().is_empty() && text != "None")
}

impl<'a> Chunk<'a> {
    pub fn new(mapping: &'a Mapping, payload: Value) -> Self {
        let mut payload = unpacked(payload);
        // Text extracted from a PDF often has a stray NUL, which would get the document refused as binary data.
        if let Some(text) = at(&payload, &mapping.text_field).as_str().filter(|text| text.contains('\0')) {
            let text = text.replace('\0', " ");
            put(&mut payload, &mapping.text_field, text.into());
        }
        Self { mapping, payload }
    }

    fn field(&self, field: &Option<String>) -> &Value {
        field.as_ref().map_or(&Value::Null, |field| at(&self.payload, field))
    }

    pub fn text(&self) -> Option<&str> {
        at(&self.payload, &self.mapping.text_field).as_str().filter(|text| text.contains(char::is_alphanumeric))
    }

    /// Returns the id of the chunk's document. If that is missing or invalid, the point's own id is used, so that the
    /// point is still checked.
    pub fn document(&self, point: &str) -> Result<DocumentId> {
        // Haystack's files and web pages name their documents in different fields, and one collection may have both.
        let usual = document_fields(self.mapping.layout);
        let in_another = || {
            usual.iter().filter(|_| self.mapping.any_document_field).find_map(|field| name(at(&self.payload, field)))
        };
        name(self.field(&self.mapping.document_field))
            .or_else(in_another)
            .and_then(|name| name.parse().ok())
            .map_or_else(|| point.parse(), Ok)
    }

    pub fn source(&self) -> Source {
        let named = name(self.field(&self.mapping.source_field)).and_then(|name| name.parse().ok());
        named.unwrap_or_else(|| self.mapping.source.clone())
    }

    /// Returns the chunk's access labels. An invalid label becomes one that nobody holds, so the chunk stays
    /// restricted.
    pub fn access(&self) -> Vec<Label> {
        let labels = self.field(&self.mapping.access_field);
        let labels = labels.as_array().map_or(std::slice::from_ref(labels), Vec::as_slice);
        let label =
            |label: &Value| name(label).and_then(|name| name.parse().ok()).or_else(|| "unreadable label".parse().ok());
        labels.iter().filter(|label| !label.is_null() && **label != "").filter_map(label).collect()
    }

    pub fn own_metadata(&self) -> &Value {
        match self.mapping.layout {
            Layout::LangChain => &self.payload["metadata"],
            Layout::LlamaIndex => &self.payload[NODE]["metadata"],
            Layout::Haystack => &self.payload["meta"],
            Layout::Custom => &Value::Null,
        }
    }

    /// Returns the document's metadata, without the fields that describe only this chunk.
    pub fn metadata(&self) -> Value {
        let mut metadata = self.own_metadata().clone();
        metadata
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|name, _| !OF_THE_CHUNK.contains(&name.as_str())));
        metadata
    }

    /// Returns the character offset at which the chunk starts in its page or document, if the payload records it.
    pub fn start(&self) -> Option<usize> {
        let metadata = self.own_metadata();
        let starts = [&metadata["start_index"], &metadata["split_idx_start"], &self.payload[NODE]["start_char_idx"]];
        starts.iter().find_map(|start| start.as_u64()?.try_into().ok())
    }

    /// Returns a key that sorts a document's chunks by whichever position fields they have.
    pub fn order(&self) -> [Option<i64>; 4] {
        let metadata = self.own_metadata();
        let number = |value: &Value| value.as_i64().or_else(|| value.as_str()?.parse().ok());
        let start = self.start().and_then(|start| start.try_into().ok());
        [
            number(self.field(&self.mapping.order_field)),
            number(&metadata["page"]),
            start,
            number(&metadata["chunk_index"]),
        ]
    }

    /// Returns the text that the framework would embed. LlamaIndex puts the metadata in front of the chunk's text.
    pub fn as_embedded(&self) -> String {
        let (node, text) = (&self.payload[NODE], self.text().unwrap_or_default());
        let left_out = |name: &str| {
            node["excluded_embed_metadata_keys"].as_array().is_some_and(|all| all.iter().any(|it| it == name))
        };
        let as_python = |value: &Value| match value {
            Value::String(text) => text.clone(),
            Value::Bool(true) => "True".to_owned(),
            Value::Bool(false) => "False".to_owned(),
            Value::Null => "None".to_owned(),
            other => other.to_string(),
        };
        let fields = node["metadata"].as_object().into_iter().flatten().filter(|(name, _)| !left_out(name));
        let lines: Vec<String> = fields.map(|(name, value)| format!("{name}: {}", as_python(value))).collect();
        if lines.is_empty() { text.to_owned() } else { format!("{}\n\n{text}", lines.join("\n")) }
    }
}

/// A chunk that is to be published.
pub struct Piece<'a> {
    pub point: &'a str,
    pub text: &'a str,
    pub number: usize,
    pub document: &'a DocumentId,
    pub source: &'a Source,
    pub access: &'a [Label],
    pub metadata: &'a Value,
}

impl Piece<'_> {
    /// qdrant-haystack finds a point by a UUID of version 5 that it derives from the id in the payload.
    pub fn point_id(&self, mapping: &Mapping) -> String {
        match mapping.layout {
            Layout::Haystack => {
                let hash =
                    digest(&SHA1_FOR_LEGACY_USE_ONLY, &[HAYSTACK_NAMESPACE.as_bytes(), self.point.as_bytes()].concat());
                Builder::from_sha1_bytes(hash.as_ref().first_chunk().copied().unwrap_or_default())
                    .into_uuid()
                    .to_string()
            }
            _ => self.point.to_owned(),
        }
    }

    /// Builds the payload. The mapped fields are written last, so that metadata cannot override the id, source or
    /// labels.
    pub fn payload(&self, mapping: &Mapping) -> Value {
        let mut metadata: Map<String, Value> = self.metadata.as_object().cloned().unwrap_or_default();
        metadata.retain(|name, _| !OF_THE_CHUNK.contains(&name.as_str()) && name != NODE);
        metadata.insert("chunk_index".to_owned(), self.number.into());
        let mut payload = match mapping.layout {
            Layout::LangChain => json!({"metadata": metadata}),
            Layout::Haystack => json!({"id": self.point, "meta": metadata, "blob": null, "score": null}),
            Layout::LlamaIndex | Layout::Custom => metadata.clone().into(),
        };
        let (own_labels, source) = (json!(self.access), json!(self.source));
        let mapped = [
            (&mapping.order_field, self.number.into()),
            (&mapping.source_field, source),
            (&mapping.access_field, own_labels),
            (&mapping.document_field, json!(self.document)),
        ];
        for (field, value) in mapped {
            field.iter().for_each(|field| put(&mut payload, field, value.clone()));
        }
        if mapping.layout == Layout::LlamaIndex {
            let ours = ["ref_doc_id", "doc_id", "document_id"];
            let mut shown = payload.as_object().cloned().unwrap_or_default();
            shown.retain(|name, _| !ours.contains(&name.as_str()) && name != NODE);
            let added: Vec<&String> = shown.keys().filter(|name| self.metadata.get(name).is_none()).collect();
            let node = json!({
                "id_": self.point, "metadata": shown, "excluded_embed_metadata_keys": added, "excluded_llm_metadata_keys": added,
                "relationships": {"1": {"node_id": self.document, "node_type": "4"}}, "text": self.text, "class_name": "TextNode",
            });
            ours.iter().for_each(|name| payload[name] = json!(self.document));
            (payload[NODE], payload["_node_type"]) = (node.to_string().into(), "TextNode".into());
        } else {
            put(&mut payload, &mapping.text_field, self.text.into());
        }
        payload
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{Chunk, Piece, choose};
    use crate::AdoptRequest;

    #[test]
    fn haystacks_files_and_web_pages_are_grouped_and_its_points_get_the_ids_that_it_looks_for() {
        let sample = [json!({"file_path": "pier.txt"}), json!({"url": "https://example.org/cafe"})]
            .map(|meta| ("1".to_owned(), json!({"content": "Open daily.", "meta": meta})));
        let mapping = choose(&AdoptRequest::default(), None, &sample).unwrap();
        let [file, page] = sample.map(|(id, payload)| Chunk::new(&mapping, payload).document(&id).unwrap());
        assert_eq!([file.as_str(), page.as_str()], ["pier.txt", "https://example.org/cafe"]);

        let (document, source, metadata) = (&file, &mapping.source, &Value::Null);
        let piece = Piece { point: "a", text: "Open daily.", number: 0, document, source, access: &[], metadata };
        // This is what qdrant-haystack's `convert_id("a")` gives.
        assert_eq!(piece.point_id(&mapping), "b987297a-0d7c-5c6a-8f1a-05c5f9a066a6");
    }
}
