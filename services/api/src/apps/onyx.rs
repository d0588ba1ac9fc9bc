//! Onyx's ingestion hook: a document's sections go back if it is allowed, and else none, with a reason.

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    caller::Permission::Submit,
    document::{Document, Format, State},
    ids::digest,
};
use factwarden_http::{Nothing, Route};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{intake, operation::operations};

const STILL_CHECKING: &str =
    r#"{"sections":null,"rejection_reason":"factwarden is still checking it; index it again to get the result"}"#;

/// Fields that factwarden does not use, such as the owners, are ignored.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct OnyxDocument {
    pub document_id: String,
    pub title: Option<String>,
    #[serde(default)]
    pub semantic_identifier: String,
    /// Each has `text`, or is an image. They are given back as they came.
    #[schema(value_type = Vec<Object>)]
    pub sections: Vec<Value>,
    #[serde(default)]
    #[schema(value_type = Option<Object>)]
    pub metadata: Value,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct OnyxReply {
    /// Null drops the document.
    #[schema(value_type = Option<Vec<Object>>)]
    pub sections: Option<Vec<Value>>,
    pub rejection_reason: Option<String>,
}

operations! {
    Ingestion(_: Nothing, document: OnyxDocument) -> OnyxReply,
        Route {
            late_reply: Some(STILL_CHECKING),
            ..Route::post("/v1/onyx/ingestion", Submit, "Onyx's ingestion hook: ingests a document, and gives its sections if it is allowed.")
        },
        |context| hook(context, document);
}

fn hook(context: &RequestContext<'_>, sent: OnyxDocument) -> Result<OnyxReply> {
    let rejection_reason = match intake::ingest(context, document(&sent)?, &super::flags(context)) {
        Ok(decision) => (decision.state != Some(State::Live)).then(|| super::refusal(context, &decision)),
        // An error status would fail Onyx's whole batch for one document.
        Err(error) if matches!(error.code, Code::InvalidDocument | Code::TooLarge | Code::Forbidden) => {
            Some(format!("factwarden cannot check it: {error}"))
        }
        Err(error) => return Err(error),
    };
    Ok(OnyxReply { sections: rejection_reason.is_none().then_some(sent.sections), rejection_reason })
}

/// Onyx indexes the name and the metadata too, so they are checked with the text. For an image they are all there is.
fn document(sent: &OnyxDocument) -> Result<Document> {
    let id = sent.document_id.parse().or_else(|_| digest(&[sent.document_id.as_bytes()]).try_into())?;
    let texts: Vec<&str> = sent.sections.iter().filter_map(|section| section["text"].as_str()).collect();
    let text = Some(texts.join("\n\n")).filter(|text| !text.trim().is_empty());
    Ok(Document {
        title: sent.title.clone().or_else(|| Some(sent.semantic_identifier.clone())),
        metadata: json!({"semantic_identifier": sent.semantic_identifier, "onyx": sent.metadata}),
        ..Document::new(id, Format::Text, text.unwrap_or_else(|| sent.semantic_identifier.clone()))
    })
}
