//! The operations on a user's own collection.

use factwarden_core::{
    adoption::Adoption,
    caller::Permission::{Administer, ReadDecision},
};
use factwarden_http::{Nothing, Repeat::Harmless, Route};
use factwarden_sync::{self as sync, AdoptRequest, Followed, Synced};

use crate::{operation::operations, requests::Force};

operations! {
    Adopt(_: Nothing, request: AdoptRequest) -> Synced,
        Route::post("/v1/collection", Administer, "Reads a Qdrant collection or a pgvector table as the trusted baseline, and follows it from then on.").job(Harmless),
        |context| sync::adopt(context, request);
    ShowCollection(_: Nothing, _: Nothing) -> Followed,
        Route::get("/v1/collection", ReadDecision, "The adopted collection, and the points that are still to be withdrawn from it."),
        |context| sync::show(&context.corpus, &context.caller);
    SyncCollection(query: Force, _: Nothing) -> Synced,
        Route::post("/v1/collection/sync", Administer, "Reads what changed in the adopted collection, and checks what bypassed factwarden.").job(Harmless),
        |context| sync::sync(context, query.force);
    ForgetCollection(_: Nothing, _: Nothing) -> Adoption,
        Route::post("/v1/collection/forget", Administer, "Stops following the adopted collection."),
        |context| sync::forget(&context.corpus);
}
