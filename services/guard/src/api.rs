//! What the guard offers, over HTTP and to the command line alike.

use factwarden_core::{
    caller::Permission::{Review, Search},
    guard::{Action, ActionState, Boundary, Receipt},
    ids::ActionId,
};
use factwarden_http::{Nothing, Reason, Repeat, Route, operations};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    act::{self, Proposed, Ruled},
    answer::{self, Answered},
    approval,
    compose::{self, Context},
    receipts::{self, Frequent, ReceiptFilter},
    retrieve::{self, Inquiry, Retrieved},
};

operations! {
    Retrieve(_: Nothing, inquiry: Inquiry) -> Retrieved,
        Route::post("/v1/retrieve", Search, "The passages that a user may read, each with its provenance and risks."),
        |knowledge| retrieve::run(knowledge, &inquiry, Boundary::Retrieve);
    Compose(_: Nothing, inquiry: Inquiry) -> Context,
        Route::post("/v1/context", Search, "Chat messages that keep the policy, the evidence and the request apart."),
        |knowledge| compose::compose(knowledge, &inquiry);
    Answer(_: Nothing, inquiry: Inquiry) -> Answered,
        Route::post("/v1/answer", Search, "What independent sources agree on, with citations."),
        |knowledge| answer::answer(knowledge, &inquiry);
    CheckAction(_: Nothing, proposed: Proposed) -> Ruled,
        Route::post("/v1/actions/check", Search, "Whether a model's proposal may be carried out.").job(Repeat::Never),
        |knowledge| act::check(knowledge, &proposed);
    ReportEffect(path: ByAction, body: Observed) -> Action,
        Route::post("/v1/actions/{id}/effect", Search, "Reports what was read back after an action. A mismatch is an incident."),
        |knowledge| approval::report(knowledge, &path.id, body.observed);
    ShowAction(path: ByAction, _: Nothing) -> Action,
        Route::get("/v1/actions/{id}", Search, "One action."),
        |knowledge| approval::show(knowledge, &path.id);

    ListActions(query: InState, _: Nothing) -> Vec<Action>,
        Route::get("/v1/actions", Review, "The newest 1000 actions."),
        |knowledge| approval::list(knowledge, query.state);
    ApproveAction(path: ByAction, body: Reason) -> Action,
        Route::post("/v1/actions/{id}/approve", Review, "Approves those exact arguments, for one use."),
        |knowledge| approval::rule(knowledge, &path.id, ActionState::Approved, &body.reason);
    RefuseAction(path: ByAction, body: Reason) -> Action,
        Route::post("/v1/actions/{id}/refuse", Review, "Refuses an action, or takes back an unused approval."),
        |knowledge| approval::rule(knowledge, &path.id, ActionState::Refused, &body.reason);
    CloseIncident(path: ByAction, body: Reason) -> Action,
        Route::post("/v1/actions/{id}/close", Review, "Closes an incident."),
        |knowledge| approval::rule(knowledge, &path.id, ActionState::Closed, &body.reason);
    ListReceipts(filter: ReceiptFilter, _: Nothing) -> Vec<Receipt>,
        Route::get("/v1/receipts", Review, "Requests to the guard, newest first: all, or those that were given a document."),
        |knowledge| receipts::list(knowledge, filter);
    ListFrequent(query: Often, _: Nothing) -> Vec<Frequent>,
        Route::get("/v1/golden/asked", Review, "What users often ask, and the golden set does not."),
        |knowledge| receipts::frequent(knowledge, query.times.unwrap_or(3), query.limit.unwrap_or(50).min(1000));
}

#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Path)]
pub struct ByAction {
    #[param(value_type = String)]
    pub id: ActionId,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct InState {
    #[param(value_type = Option<String>)]
    pub state: Option<ActionState>,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Often {
    /// At least so often: 3 by default.
    pub times: Option<u64>,
    /// 50 by default, and at most 1000.
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Observed {
    /// What was read back from the system that was changed, in the shape of the action's arguments.
    pub observed: serde_json::Value,
}
