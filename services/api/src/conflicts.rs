//! The operations on stored conflicts.

use factwarden_core::caller::Permission::Review;
use factwarden_http::{Nothing, Route};
use factwarden_lifecycle::conflicts::{self, Conflict, ConflictState, Ruling};

use crate::{
    operation::operations,
    requests::{ByConflict, Keeping, Reason, WithSettled},
};

operations! {
    ListConflicts(query: WithSettled, _: Nothing) -> Vec<Conflict>,
        Route::get("/v1/conflicts", Review, "The open conflicts, grouped by fact, with those first that questions retrieve."),
        |context| conflicts::list(context, |conflict| query.all || conflict.state == ConflictState::Open);
    ResolveConflict(path: ByConflict, body: Keeping) -> Conflict,
        Route::post("/v1/conflicts/{id}/resolve", Review, "Names the side of a conflict that is right."),
        |context| conflicts::rule(context, &path.id, Ruling::Keep(body.keep), &body.reason);
    DismissConflict(path: ByConflict, body: Reason) -> Conflict,
        Route::post("/v1/conflicts/{id}/dismiss", Review, "Says that both sides are true, so that the pair is not raised again."),
        |context| conflicts::rule(context, &path.id, Ruling::Dismiss, &body.reason);
    UndoConflictRuling(path: ByConflict, body: Reason) -> Conflict,
        Route::post("/v1/conflicts/{id}/undo", Review, "Takes back the last ruling on a conflict."),
        |context| conflicts::rule(context, &path.id, Ruling::Undo, &body.reason);
}
