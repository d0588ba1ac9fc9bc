//! The operations that find, show and replay decisions.

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    caller::Permission::{ReadDecision, Review},
    decision::Decision,
    ids::DecisionId,
};
use factwarden_http::{Nothing, Route};
use factwarden_lifecycle::{
    queue,
    replay::{self, Export, ReplayRequest, Replayed},
};
use factwarden_store::DecisionFilter;

use crate::{operation::operations, requests::ById};

operations! {
    ListDecisions(filter: DecisionFilter, _: Nothing) -> Vec<Decision>,
        Route::get("/v1/decisions", Review, "Finds decisions, newest first."),
        |context| list(context, &filter);
    ShowDecision(path: ById, _: Nothing) -> Decision,
        Route::get("/v1/decisions/{id}", ReadDecision, "One decision."),
        |context| show(context, &path.id);
    ExportDecision(path: ById, _: Nothing) -> Export,
        Route::get("/v1/decisions/{id}/export", Review, "A decision as one file, which replays anywhere."),
        |context| replay::export(context, &path.id);
    Replay(_: Nothing, request: ReplayRequest) -> Vec<Replayed>,
        Route::post("/v1/replay", Review, "Decides again from the record, and changes nothing."),
        |context| replay::replay(context, request);
}

fn list(context: &RequestContext<'_>, filter: &DecisionFilter) -> Result<Vec<Decision>> {
    let records =
        context.corpus.ledger.readable_records(&context.corpus.tenant, filter, context.caller.search_labels())?;
    records.iter().map(|record| context.view(record)).collect()
}

/// A pipeline sees the decisions about its own sources only.
fn show(context: &RequestContext<'_>, id: &DecisionId) -> Result<Decision> {
    let record = context.corpus.ledger.record(&context.corpus.tenant, id)?;
    if !context.caller.role.may(Review) && !context.caller.speaks_for(&record.case.origin.source) {
        return Err(Code::NotFound.error(format!("there is no decision {id}")));
    }
    if context.caller.role.may(Review) { queue::with_companions(context, record) } else { context.view(&record) }
}
