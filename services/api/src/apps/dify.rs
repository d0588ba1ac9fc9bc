//! Dify's external knowledge API, over the guard's retrieval.

use factwarden_context::RequestContext;
use factwarden_core::{Code, Result, caller::Permission::Search, guard::Boundary};
use factwarden_guard::retrieve::{self, Inquiry, MAX_LIMIT, Passage, is_suspect};
use factwarden_http::{Nothing, Route};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::operation::operations;

/// `knowledge_id` is ignored, because the key decides the tenant.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct DifyRequest {
    pub query: String,
    pub retrieval_setting: RetrievalSetting,
    #[schema(value_type = Option<Object>)]
    pub metadata_condition: Value,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct RetrievalSetting {
    pub top_k: Option<usize>,
    pub score_threshold: Option<f32>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DifyRecords {
    pub records: Vec<DifyRecord>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DifyRecord {
    pub content: String,
    /// From 0 to 1.
    pub score: f32,
    pub title: String,
    #[schema(value_type = Object)]
    pub metadata: Value,
}

operations! {
    Retrieval(_: Nothing, request: DifyRequest) -> DifyRecords,
        Route::post("/v1/dify/retrieval", Search, "Dify's external knowledge API: the passages for a query."),
        |context| records(context, request).map(|records| DifyRecords { records });
}

fn records(context: &RequestContext<'_>, request: DifyRequest) -> Result<Vec<DifyRecord>> {
    if request.metadata_condition["conditions"].as_array().is_some_and(|conditions| !conditions.is_empty()) {
        return Err(Code::InvalidRequest.error("factwarden does not filter by metadata; turn that off in Dify"));
    }
    // Dify tests a new connection with an empty query.
    if request.query.trim().is_empty() {
        return Ok(Vec::new());
    }
    let RetrievalSetting { top_k, score_threshold } = request.retrieval_setting;
    let limit = top_k.map(|top_k| top_k.clamp(1, MAX_LIMIT));
    let retrieved =
        retrieve::run(context, &Inquiry { question: request.query, limit, ..Inquiry::default() }, Boundary::Retrieve)?;
    if let Some(objection) = retrieved.objections.first() {
        return Err(Code::Forbidden.error(&objection.detail));
    }
    // Dify puts the content into its prompt and reads no risk, so what is unsafe or outdated is left out.
    let is_safe = |it: &Passage| !it.outdated && !it.locator.risks.iter().any(is_suspect);
    let record = |it: Passage| DifyRecord {
        metadata: json!({
            "document": it.locator.document_id, "version": it.locator.version_id, "source": it.source,
            "trust": it.locator.trust, "receipt": retrieved.receipt,
        }),
        score: it.score.clamp(0.0, 1.0),
        title: it.title.unwrap_or_else(|| it.locator.document_id.to_string()),
        content: it.text,
    };
    let records = retrieved.passages.into_iter().filter(is_safe).map(record);
    Ok(records.filter(|it| it.score >= score_threshold.unwrap_or_default()).collect())
}
