//! An analyst's operations on documents: review, rollback, undo, deletion and erasure.

use factwarden_context::RequestContext;
use factwarden_core::{
    caller::Permission::{Administer, Review},
    decision::Decision,
};
use factwarden_http::{Nothing, Repeat::Never, Route};
use factwarden_lifecycle::{
    queue, review,
    withdraw::{self, Erasure, RollbackRequest},
};

use crate::{
    operation::operations,
    requests::{BatchRuling, Blocking, ById, Deletion, Reason},
};

operations! {
    Queue(_: Nothing, _: Nothing) -> Vec<Decision>,
        Route::get("/v1/review", Review, "What waits for an analyst."),
        |context| queue::list(context);
    Approve(path: ById, body: Reason) -> Vec<Decision>,
        Route::post("/v1/decisions/{id}/approve", Review, "Approves a held or blamed document.").job(Never),
        |context| Ok(published(context, review::approve(context, &path.id, &body.reason)?));
    ApproveBatch(_: Nothing, body: BatchRuling) -> Vec<Decision>,
        Route::post("/v1/review/approve", Review, "Approves everything of one batch that waits for review.").job(Never),
        |context| Ok(published(context, review::approve_batch(context, body.batch, &body.reason)?));
    Reject(path: ById, body: Reason) -> Vec<Decision>,
        Route::post("/v1/decisions/{id}/reject", Review, "Rejects a held or blamed document.").job(Never),
        |context| Ok(published(context, review::refuse(context, &path.id, None, &body.reason)?));
    Block(path: ById, body: Blocking) -> Vec<Decision>,
        Route::post("/v1/decisions/{id}/block", Review, "Keeps a held or blamed document out until a time.").job(Never),
        |context| Ok(published(context, review::refuse(context, &path.id, Some(body.until), &body.reason)?));
    Restore(path: ById, body: Reason) -> Vec<Decision>,
        Route::post("/v1/decisions/{id}/restore", Review, "Undoes a rollback, rejection, block or deletion.").job(Never),
        |context| Ok(published(context, review::restore(context, &path.id, &body.reason)?));
    Rollback(_: Nothing, request: RollbackRequest) -> Vec<Decision>,
        Route::post("/v1/rollback", Review, "Withdraws a document's live version, a batch, or what a source sent since a time.").job(Never),
        |context| Ok(published(context, withdraw::rollback(context, request)?));
    Delete(_: Nothing, body: Deletion) -> Vec<Decision>,
        Route::post("/v1/delete", Review, "Takes a document out of the knowledge base.").job(Never),
        |context| Ok(published(context, withdraw::delete(context, &body.document, &body.reason)?));
    Erase(_: Nothing, request: Erasure) -> Vec<Decision>,
        Route::post("/v1/erase", Administer, "Erases a document's text everywhere, and keeps its decisions."),
        |context| Ok(published(context, withdraw::erase(context, request)?));
}

fn published(context: &RequestContext<'_>, mut decisions: Vec<Decision>) -> Vec<Decision> {
    factwarden_sync::published(context, &mut decisions);
    decisions
}
