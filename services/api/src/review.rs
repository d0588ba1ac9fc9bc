//! An analyst's operations on documents: review, rollback, undo, deletion and erasure.

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    caller::Permission::{Administer, Review},
    decision::Decision,
    ids::DecisionId,
};
use factwarden_http::{Nothing, Repeat::Never, Route};
use factwarden_lifecycle::{
    conflicts::{Conflict, findings},
    queue, review, sources, undo,
    withdraw::{self, Erasure, RollbackRequest},
};

use crate::{
    operation::operations,
    requests::{BatchRuling, Blocking, ById, Deletion, Dismissal, Reason, Restoring},
};

operations! {
    Queue(_: Nothing, _: Nothing) -> Vec<Decision>,
        Route::get("/v1/review", Review, "What waits for an analyst."),
        |context| queue::list(context);
    Approve(path: ById, body: Reason) -> Vec<Decision>,
        Route::post("/v1/decisions/{id}/approve", Review, "Approves a held or blamed document.").job(Never),
        |context| followed_up(context, review::approve(context, &path.id, &body.reason)?);
    ApproveBatch(_: Nothing, body: BatchRuling) -> Vec<Decision>,
        Route::post("/v1/review/approve", Review, "Approves everything of one batch that waits for review.").job(Never),
        |context| followed_up(context, review::approve_batch(context, body.batch, &body.reason)?);
    Reject(path: ById, body: Reason) -> Vec<Decision>,
        Route::post("/v1/decisions/{id}/reject", Review, "Rejects a held or blamed document.").job(Never),
        |context| followed_up(context, review::refuse(context, &path.id, None, &body.reason)?);
    Block(path: ById, body: Blocking) -> Vec<Decision>,
        Route::post("/v1/decisions/{id}/block", Review, "Keeps a held or blamed document out until a time.").job(Never),
        |context| followed_up(context, review::refuse(context, &path.id, Some(body.until), &body.reason)?);
    DismissFinding(path: ById, body: Dismissal) -> Vec<Conflict>,
        Route::post("/v1/decisions/{id}/dismiss", Review, "Says that a finding's two sentences are about different things, so that the pair stops counting."),
        |context| findings::dismiss(context, &path.id, body.finding, &body.reason);
    Restore(path: ById, body: Restoring) -> Vec<Decision>,
        Route::post("/v1/decisions/{id}/restore", Review, "Undoes a rollback, rejection, block or deletion.").job(Never),
        |context| followed_up(context, take_back(context, &path.id, &body)?);
    Rollback(_: Nothing, request: RollbackRequest) -> Vec<Decision>,
        Route::post("/v1/rollback", Review, "Withdraws a document's live version, a batch, or what a source sent since a time.").job(Never),
        |context| followed_up(context, withdraw::rollback(context, request)?);
    Delete(_: Nothing, body: Deletion) -> Vec<Decision>,
        Route::post("/v1/delete", Review, "Takes a document out of the knowledge base.").job(Never),
        |context| followed_up(context, withdraw::delete(context, &body.document, &body.reason)?);
    Erase(_: Nothing, request: Erasure) -> Vec<Decision>,
        Route::post("/v1/erase", Administer, "Erases a document's text everywhere, and keeps its decisions."),
        |context| followed_up(context, withdraw::erase(context, request)?);
}

fn take_back(context: &RequestContext<'_>, id: &DecisionId, asked: &Restoring) -> Result<Vec<Decision>> {
    if asked.to_queue { undo::requeue(context, id, &asked.reason) } else { undo::restore(context, id, &asked.reason) }
}

/// Carries the decisions into the adopted collection, and into the scores of their sources.
fn followed_up(context: &RequestContext<'_>, mut decisions: Vec<Decision>) -> Result<Vec<Decision>> {
    factwarden_sync::published(context, &mut decisions);
    sources::count_rulings(context, decisions.iter()).map(|()| decisions)
}
