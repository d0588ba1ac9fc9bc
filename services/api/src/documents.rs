//! The operations that send documents, and that read them back.

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    caller::Permission::{Administer, ReadDecision, Search, Submit},
    decision::Decision,
    document::Version,
};
use factwarden_formats::jsonl::DocumentJson;
use factwarden_http::{Nothing, Problem, Repeat::Harmless, Route};
use factwarden_lifecycle::{
    Flags,
    documents::{self, DocumentView},
    verify,
};
use factwarden_retrieval::SearchHit;
use factwarden_sync::{LastGood, last_good};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    intake,
    operation::{Operation, operations},
    requests::{OfDocument, OfSource, SearchQuery},
};

pub struct Verify;

impl Operation for Verify {
    type Query = Flags;
    type Body = DocumentJson;
    type Reply = Decision;
    const ROUTE: Route = Route::post("/v1/verify", Submit, "Judges a document, and publishes nothing.").job(Harmless);

    fn body(flags: &Flags, bytes: &[u8]) -> Result<DocumentJson> {
        flags.document(bytes)
    }

    fn run(context: &RequestContext<'_>, flags: Flags, document: DocumentJson) -> Result<Decision> {
        verify(context, document.try_into()?, &flags)
    }
}

pub struct Ingest;

impl Operation for Ingest {
    type Query = Flags;
    type Body = DocumentJson;
    type Reply = Decision;
    const ROUTE: Route = Route::post(
        "/v1/documents",
        Submit,
        "Checks a document, replays the golden questions, and publishes or holds it.",
    )
    .job(Harmless);

    fn body(flags: &Flags, bytes: &[u8]) -> Result<DocumentJson> {
        flags.document(bytes)
    }

    fn run(context: &RequestContext<'_>, flags: Flags, document: DocumentJson) -> Result<Decision> {
        intake::ingest(context, document.try_into()?, &flags)
    }
}

operations! {
    Import(flags: Flags, documents: Vec<DocumentJson>) -> Vec<Imported>,
        Route::post("/v1/import", Administer, "Publishes trusted documents without checking them.").job(Harmless),
        |context| Ok(intake::import(context, documents.into_iter().map(TryInto::try_into).collect(), &flags)?.into_iter().map(Imported::from).collect());
    IngestBatch(flags: Flags, documents: Vec<DocumentJson>) -> Vec<Imported>,
        Route::post("/v1/documents/batch", Submit, "Ingests up to 1000 documents, in order.").job(Harmless),
        |context| Ok(intake::ingest_all(context, documents.into_iter().map(TryInto::try_into).collect(), &flags)?.into_iter().map(Imported::from).collect());
    ListDocuments(query: OfSource, _: Nothing) -> Vec<Version>,
        Route::get("/v1/documents", ReadDecision, "The live version of each document."),
        |context| documents::list(context, query.source);
    ShowDocument(query: OfDocument, _: Nothing) -> DocumentView,
        Route::get("/v1/documents/show", ReadDecision, "A document's live text, and its versions."),
        |context| documents::show(context, query.document);
    ShowLastGood(query: OfDocument, _: Nothing) -> LastGood,
        Route::get("/v1/documents/last-good", Submit, "The text to keep serving while a document's update is held."),
        |context| last_good(context, &query.document);
    Find(query: SearchQuery, _: Nothing) -> Vec<SearchHit>,
        Route::get("/v1/search", Search, "What a retriever gets now."),
        |context| context.corpus.search(&query.question, context.caller.search_labels(), query.limit.unwrap_or(5));
}

/// What became of one document of a list.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Imported {
    Decision(Box<Decision>),
    Error(Problem),
}

impl From<Result<Decision>> for Imported {
    fn from(result: Result<Decision>) -> Self {
        result.map_or_else(|error| Self::Error(error.into()), |decision| Self::Decision(decision.into()))
    }
}
