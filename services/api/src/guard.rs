//! The guard's operations.

use factwarden_core::{
    caller::Permission::{Review, Search},
    guard::{Action, ActionState, Boundary, Receipt},
};
use factwarden_guard::{
    act::{self, Ruled},
    answer::{self, Answered},
    approval,
    compose::{self, Context},
    proposal::Proposed,
    receipts::{self, Frequent, ReceiptFilter},
    retrieve::{self, Inquiry, Retrieved},
};
use factwarden_http::{Nothing, Repeat, Route};

use crate::{
    operation::operations,
    requests::{ByAction, InState, Observed, Often, Reason},
};

operations! {
    Retrieve(_: Nothing, inquiry: Inquiry) -> Retrieved,
        Route::post("/v1/retrieve", Search, "The passages that a user may read, each with its provenance and risks."),
        |context| retrieve::run(context, &inquiry, Boundary::Retrieve);
    Compose(_: Nothing, inquiry: Inquiry) -> Context,
        Route::post("/v1/context", Search, "Chat messages that keep the policy, the evidence and the request apart."),
        |context| compose::compose(context, &inquiry);
    Answer(_: Nothing, inquiry: Inquiry) -> Answered,
        Route::post("/v1/answer", Search, "What independent sources agree on, with citations."),
        |context| answer::answer(context, &inquiry);
    CheckAction(_: Nothing, proposed: Proposed) -> Ruled,
        Route::post("/v1/actions/check", Search, "Whether a model's proposal may be carried out.").job(Repeat::Never),
        |context| act::check(context, &proposed);
    ReportEffect(path: ByAction, body: Observed) -> Action,
        Route::post("/v1/actions/{id}/effect", Search, "Reports what was read back after an action. A mismatch is an incident."),
        |context| approval::report(&context.corpus, &context.caller, &path.id, body.observed);
    ShowAction(path: ByAction, _: Nothing) -> Action,
        Route::get("/v1/actions/{id}", Search, "One action."),
        |context| approval::show(&context.corpus, &context.caller, &path.id);

    ListActions(query: InState, _: Nothing) -> Vec<Action>,
        Route::get("/v1/actions", Review, "The newest 1000 actions."),
        |context| approval::list(&context.corpus, &context.caller, query.state);
    ApproveAction(path: ByAction, body: Reason) -> Action,
        Route::post("/v1/actions/{id}/approve", Review, "Approves those exact arguments, for one use."),
        |context| approval::rule(&context.corpus, &context.caller, &path.id, ActionState::Approved, &body.reason);
    RefuseAction(path: ByAction, body: Reason) -> Action,
        Route::post("/v1/actions/{id}/refuse", Review, "Refuses an action, or takes back an unused approval."),
        |context| approval::rule(&context.corpus, &context.caller, &path.id, ActionState::Refused, &body.reason);
    CloseIncident(path: ByAction, body: Reason) -> Action,
        Route::post("/v1/actions/{id}/close", Review, "Closes an incident."),
        |context| approval::rule(&context.corpus, &context.caller, &path.id, ActionState::Closed, &body.reason);
    ListReceipts(filter: ReceiptFilter, _: Nothing) -> Vec<Receipt>,
        Route::get("/v1/receipts", Review, "Requests to the guard, newest first: all, or those that were given a document."),
        |context| receipts::list(&context.corpus, filter);
    ListFrequent(query: Often, _: Nothing) -> Vec<Frequent>,
        Route::get("/v1/golden/asked", Review, "What users often ask, and the golden set does not."),
        |context| receipts::frequent(&context.corpus, query.times.unwrap_or(3), query.limit.unwrap_or(50).min(1000));
}
