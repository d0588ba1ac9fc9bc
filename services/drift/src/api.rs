//! What the drift service offers, over HTTP and to the command line alike.

use factwarden_answer::{Knowledge, SearchHit};
use factwarden_core::{
    Code, Result,
    adoption::Adoption,
    caller::Permission::{Administer, ReadDecision, Review, Search, Submit},
    decision::Decision,
    golden::Question,
    ids::{BatchId, DecisionId, DocumentId, KeyName, QuestionId, Source, VersionId},
    pinned::Pinned,
    policy::Policy,
    trust::SourceScore,
};
use factwarden_formats::jsonl::DocumentJson;
pub use factwarden_http::Reason;
use factwarden_http::{
    Nothing, Operation, Problem,
    Repeat::{Harmless, Never},
    Route, operations,
};
use factwarden_store::{DecisionFilter, Key};
use factwarden_verify::Flags;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    Coverage, Draft, Explanation, Export, GoldenChangeView, GoldenView, LastGood, Replayed, Sweep, audit,
    collection::{self, AdoptRequest, Followed, Synced},
    draft,
    editing::Editor,
    explain::explain,
    ingest,
    last_good::last_good,
    questions, review, sources, sweep, withdraw,
};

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

    fn run(knowledge: &Knowledge<'_>, flags: Flags, document: DocumentJson) -> Result<Decision> {
        ingest::ingest(knowledge, document.try_into()?, &flags)
    }
}

operations! {
    Import(flags: Flags, documents: Vec<DocumentJson>) -> Vec<Imported>,
        Route::post("/v1/import", Administer, "Publishes trusted documents without checking them.").job(Harmless),
        |knowledge| Ok(ingest::import(knowledge, documents.into_iter().map(TryInto::try_into).collect(), &flags)?.into_iter().map(Imported::from).collect());
    IngestBatch(flags: Flags, documents: Vec<DocumentJson>) -> Vec<Imported>,
        Route::post("/v1/documents/batch", Submit, "Ingests up to 1000 documents, in order.").job(Harmless),
        |knowledge| Ok(ingest::ingest_all(knowledge, documents.into_iter().map(TryInto::try_into).collect(), &flags)?.into_iter().map(Imported::from).collect());
    ShowLastGood(query: OfDocument, _: Nothing) -> LastGood,
        Route::get("/v1/documents/last-good", Submit, "The text to keep serving while a document's update is held."),
        |knowledge| last_good(knowledge, &query.document);
    Find(query: SearchQuery, _: Nothing) -> Vec<SearchHit>,
        Route::get("/v1/search", Search, "What a retriever gets now."),
        |knowledge| knowledge.search(&query.question, query.limit.unwrap_or(5));

    Queue(_: Nothing, _: Nothing) -> Vec<Decision>,
        Route::get("/v1/review", Review, "What waits for an analyst."),
        |knowledge| review::queue(knowledge);
    Approve(path: ById, body: Reason) -> Vec<Decision>,
        Route::post("/v1/decisions/{id}/approve", Review, "Approves a held or blamed document.").job(Never),
        |knowledge| Ok(published(knowledge, review::approve(knowledge, &path.id, &body.reason)?));
    Reject(path: ById, body: Reason) -> Vec<Decision>,
        Route::post("/v1/decisions/{id}/reject", Review, "Rejects a held or blamed document.").job(Never),
        |knowledge| Ok(published(knowledge, review::refuse(knowledge, &path.id, None, &body.reason)?));
    Block(path: ById, body: Blocking) -> Vec<Decision>,
        Route::post("/v1/decisions/{id}/block", Review, "Keeps a held or blamed document out until a time.").job(Never),
        |knowledge| Ok(published(knowledge, review::refuse(knowledge, &path.id, Some(body.until), &body.reason)?));
    Restore(path: ById, body: Reason) -> Vec<Decision>,
        Route::post("/v1/decisions/{id}/restore", Review, "Undoes a rollback, rejection, block or deletion.").job(Never),
        |knowledge| Ok(published(knowledge, review::restore(knowledge, &path.id, &body.reason)?));
    Rollback(_: Nothing, request: RollbackRequest) -> Vec<Decision>,
        Route::post("/v1/rollback", Review, "Withdraws a document's live version, a batch, or what a source sent since a time.").job(Never),
        |knowledge| Ok(published(knowledge, withdraw::rollback(knowledge, request)?));
    Delete(_: Nothing, body: Deletion) -> Vec<Decision>,
        Route::post("/v1/delete", Review, "Takes a document out of the knowledge base.").job(Never),
        |knowledge| Ok(published(knowledge, withdraw::delete(knowledge, &body.document, &body.reason)?));
    Erase(_: Nothing, request: Erasure) -> Vec<Decision>,
        Route::post("/v1/erase", Administer, "Erases a document's text everywhere, and keeps its decisions."),
        |knowledge| Ok(published(knowledge, withdraw::erase(knowledge, request)?));

    Adopt(_: Nothing, request: AdoptRequest) -> Synced,
        Route::post("/v1/collection", Administer, "Reads a Qdrant collection as the trusted baseline, and follows it from then on.").job(Harmless),
        |knowledge| collection::adopt(knowledge, request);
    ShowCollection(_: Nothing, _: Nothing) -> Followed,
        Route::get("/v1/collection", ReadDecision, "The adopted collection, and the points that are still to be withdrawn from it."),
        |knowledge| collection::show(knowledge);
    SyncCollection(query: Force, _: Nothing) -> Synced,
        Route::post("/v1/collection/sync", Administer, "Reads what changed in the adopted collection, and checks what bypassed factwarden.").job(Harmless),
        |knowledge| collection::sync(knowledge, query.force);
    ForgetCollection(_: Nothing, _: Nothing) -> Adoption,
        Route::post("/v1/collection/forget", Administer, "Stops following the adopted collection."),
        |knowledge| collection::forget(knowledge);

    Drift(query: DryRun, _: Nothing) -> Sweep,
        Route::post("/v1/drift", Administer, "Replays the golden set against its baseline, blames, and rolls back or queues.").job(Harmless),
        |knowledge| sweep::sweep(knowledge, query.dry_run);
    ListGolden(_: Nothing, _: Nothing) -> Vec<GoldenView>,
        Route::get("/v1/golden", Review, "The golden questions, with their answers."),
        |knowledge| questions::list(knowledge);
    ImportGolden(query: Importing, questions: Vec<Question>) -> Vec<GoldenView>,
        Route::post("/v1/golden", Administer, "Adds or edits golden questions. A new one takes today's answer as its baseline."),
        |knowledge| Editor::open(knowledge, query.reason.as_deref())?.import(questions, query.clear_answers);
    PinGolden(query: Pinning, statements: Vec<Pinned>) -> Vec<GoldenView>,
        Route::post("/v1/golden/pin", Administer, "Adds facts to the golden set as plain statements, with no question."),
        |knowledge| Editor::open(knowledge, query.reason.as_deref())?.pin(&statements);
    RemoveGolden(query: Removing, ids: Vec<QuestionId>) -> Vec<GoldenView>,
        Route::post("/v1/golden/remove", Administer, "Removes golden questions."),
        |knowledge| Editor::open(knowledge, query.reason.as_deref())?.remove(&ids, query.erase);
    AcceptGolden(query: Accepting, ids: Vec<QuestionId>) -> Vec<GoldenView>,
        Route::post("/v1/golden/accept", Administer, "Makes today's answers the baseline."),
        |knowledge| Editor::open(knowledge, query.reason.as_deref())?.accept(&ids, query.answer.as_deref());
    UndoGolden(query: Undoing, ids: Vec<QuestionId>) -> Vec<GoldenView>,
        Route::post("/v1/golden/undo", Administer, "Undoes the last edit, acceptance or removal of each question."),
        |knowledge| Editor::open(knowledge, query.reason.as_deref())?.undo(&ids, query.at);
    GoldenHistory(query: OfQuestion, _: Nothing) -> Vec<GoldenChangeView>,
        Route::get("/v1/golden/history", Review, "Who changed the golden set, and why; the newest first."),
        |knowledge| questions::history(knowledge, query.question.as_ref(), query.limit.unwrap_or(50));
    ExplainGolden(query: ByQuestion, _: Nothing) -> Explanation,
        Route::get("/v1/golden/explain", Review, "The passage that backs a question's expected answer, or why none does."),
        |knowledge| explain(knowledge, &query.question);
    DraftGolden(query: Limit, _: Nothing) -> Vec<Draft>,
        Route::get("/v1/golden/draft", Review, "Proposes facts that are worth protecting, the most retrieved first."),
        |knowledge| draft::draft(knowledge, query.limit.unwrap_or(50));
    GoldenCoverage(_: Nothing, _: Nothing) -> Vec<Coverage>,
        Route::get("/v1/golden/coverage", Review, "How many questions each live document answers."),
        |knowledge| questions::coverage(knowledge);

    ListSources(_: Nothing, _: Nothing) -> Vec<SourceScore>,
        Route::get("/v1/sources", Review, "Each source's record and trust."),
        |knowledge| sources::list(knowledge);
    RecomputeSources(_: Nothing, _: Nothing) -> Vec<SourceScore>,
        Route::post("/v1/sources/recompute", Administer, "Computes the sources' scores now, as `drift` does weekly."),
        |knowledge| sources::recompute(knowledge);

    ListDecisions(filter: DecisionFilter, _: Nothing) -> Vec<Decision>,
        Route::get("/v1/decisions", Review, "Finds decisions, newest first."),
        |knowledge| knowledge.ledger.records(&knowledge.tenant, &filter)?.iter().map(|record| knowledge.view(record)).collect();
    ShowDecision(path: ById, _: Nothing) -> Decision,
        Route::get("/v1/decisions/{id}", ReadDecision, "One decision."),
        |knowledge| show(knowledge, &path.id);
    ExportDecision(path: ById, _: Nothing) -> Export,
        Route::get("/v1/decisions/{id}/export", Review, "A decision as one file, which replays anywhere."),
        |knowledge| audit::export(knowledge, &path.id);
    Replay(_: Nothing, request: ReplayRequest) -> Vec<Replayed>,
        Route::post("/v1/replay", Review, "Decides again from the record, and changes nothing."),
        |knowledge| audit::replay(knowledge, request);

    ListKeys(_: Nothing, _: Nothing) -> Vec<Key>,
        Route::get("/v1/keys", Administer, "The tenant's keys."),
        |knowledge| knowledge.ledger.keys(&knowledge.tenant);
    CreateKey(_: Nothing, key: Key) -> Key,
        Route::post("/v1/keys", Administer, "Makes a key, and gives its secret once."),
        |knowledge| create_key(knowledge, key);
    RevokeKey(_: Nothing, body: Named) -> Key,
        Route::post("/v1/keys/revoke", Administer, "Revokes a key."),
        |knowledge| knowledge.ledger.revoke_key(&knowledge.tenant, &body.name);
    Check(_: Nothing, _: Nothing) -> Checked,
        Route::post("/v1/check", Administer, "Verifies the hash chain, and the index against the ledger."),
        |knowledge| check(knowledge);
    Reindex(_: Nothing, _: Nothing) -> Reindexed,
        Route::post("/v1/reindex", Administer, "Builds the index anew from the ledger."),
        |knowledge| knowledge.ledger.writer(&knowledge.tenant).and_then(|_still| Ok(Reindexed { passages: knowledge.reindex()? }));
}

fn published(knowledge: &Knowledge<'_>, mut decisions: Vec<Decision>) -> Vec<Decision> {
    collection::published(knowledge, &mut decisions);
    decisions
}

/// A pipeline sees the decisions about its own sources only.
fn show(knowledge: &Knowledge<'_>, id: &DecisionId) -> Result<Decision> {
    let record = knowledge.ledger.record(&knowledge.tenant, id)?;
    if !knowledge.caller.role.may(Review) && !knowledge.caller.speaks_for(&record.case.origin.source) {
        return Err(Code::NotFound.error(format!("there is no decision {id}")));
    }
    knowledge.view(&record)
}

/// An admin holds every label and source, so a key that claimed to be a narrower one would mislead.
fn create_key(knowledge: &Knowledge<'_>, key: Key) -> Result<Key> {
    if key.role.may(Administer) && !(key.sources.is_empty() && key.labels.is_empty()) {
        return Err(
            Code::InvalidRequest.error("an admin key cannot be limited to sources or labels; choose another role")
        );
    }
    knowledge.ledger.create_key(&knowledge.tenant, key)
}

fn check(knowledge: &Knowledge<'_>) -> Result<Checked> {
    let _still = knowledge.ledger.writer(&knowledge.tenant)?;
    let (head, mut problems) =
        (knowledge.ledger.head(&knowledge.tenant)?, knowledge.ledger.audit_chain(&knowledge.tenant)?);
    let (of_index, documents, passages) = knowledge.audit_index()?;
    problems.extend(of_index);
    Ok(Checked {
        ok: problems.is_empty(),
        problems,
        decisions: head.chain_length,
        chain_head: head.chain_head,
        documents,
        passages,
    })
}

#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Path)]
pub struct ById {
    #[param(value_type = String)]
    pub id: DecisionId,
}

macro_rules! queries {
    ($($query:item)*) => {$(
        #[derive(Serialize, Deserialize, IntoParams)]
        #[serde(deny_unknown_fields)]
        #[into_params(parameter_in = Query)]
        $query
    )*};
}

queries! {
    pub struct SearchQuery {
        pub question: String,
        /// 5 by default, and at most 100.
        pub limit: Option<usize>,
    }

    pub struct Limit {
        /// 50 by default, and at most 1000.
        pub limit: Option<usize>,
    }

    pub struct Removing {
        /// It is kept in the golden set's history.
        pub reason: Option<String>,
        /// Take the questions' words out of the history too. That cannot be undone.
        #[serde(default)]
        pub erase: bool,
    }

    pub struct Undoing {
        /// It is kept in the golden set's history.
        pub reason: Option<String>,
        /// Refuse unless the last change is the one that the history gives this time.
        #[param(value_type = Option<String>, format = DateTime)]
        pub at: Option<Timestamp>,
    }

    #[derive(Default)]
    pub struct Importing {
        /// It is kept in the golden set's history.
        pub reason: Option<String>,
        /// A known question that comes with no answers loses its own. By default it keeps them.
        #[serde(default)]
        pub clear_answers: bool,
    }

    pub struct Pinning {
        /// It is kept in the golden set's history.
        pub reason: Option<String>,
    }

    pub struct Accepting {
        /// It is kept in the golden set's history.
        pub reason: Option<String>,
        /// Refuse unless this is today's answer. Empty stands for no answer.
        pub answer: Option<String>,
    }

    pub struct ByQuestion {
        #[param(value_type = String)]
        pub question: QuestionId,
    }

    pub struct OfQuestion {
        #[param(value_type = Option<String>)]
        pub question: Option<QuestionId>,
        /// 50 by default, and at most 1000.
        pub limit: Option<usize>,
    }

    pub struct OfDocument {
        #[param(value_type = String)]
        pub document: DocumentId,
    }

    pub struct Force {
        /// Follow deletions even if most documents are gone.
        #[serde(default)]
        pub force: bool,
    }

    pub struct DryRun {
        /// Decide, and change nothing.
        #[serde(default, alias = "dry-run")]
        pub dry_run: bool,
    }
}

macro_rules! bodies {
    ($($body:item)*) => {$(
        #[derive(Serialize, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        $body
    )*};
}

bodies! {
    pub struct Blocking {
        #[schema(value_type = String, format = DateTime)]
        pub until: Timestamp,
        pub reason: String,
    }

    /// One of: `document`; `batch`; `source` with `since`.
    pub struct RollbackRequest {
        pub document: Option<DocumentId>,
        pub batch: Option<BatchId>,
        pub source: Option<Source>,
        #[schema(value_type = Option<String>, format = DateTime)]
        pub since: Option<Timestamp>,
        pub reason: String,
        #[serde(default)]
        pub dry_run: bool,
    }

    pub struct Deletion {
        pub document: DocumentId,
        pub reason: String,
    }

    pub struct Erasure {
        pub document: DocumentId,
        /// Only this version. By default, all.
        pub version: Option<VersionId>,
        pub reason: String,
    }

    /// One `decision`, or a period.
    pub struct ReplayRequest {
        pub decision: Option<DecisionId>,
        #[schema(value_type = Option<String>, format = DateTime)]
        pub since: Option<Timestamp>,
        #[schema(value_type = Option<String>, format = DateTime)]
        pub until: Option<Timestamp>,
        /// Another policy, with the fields of the settings' `[policy]`.
        #[schema(value_type = Option<Object>)]
        pub policy: Option<Policy>,
        /// Run the recorded models again on the recorded texts.
        #[serde(default)]
        pub rescore: bool,
    }

    pub struct Named {
        pub name: KeyName,
    }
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

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Checked {
    pub ok: bool,
    pub problems: Vec<String>,
    pub decisions: u64,
    /// The hash of the last decision. Kept elsewhere, it shows later that nothing before it was rewritten.
    pub chain_head: String,
    pub documents: usize,
    pub passages: usize,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Reindexed {
    pub passages: usize,
}
