//! The operations on sources, keys, the hash chain and the index.

use factwarden_core::{
    Code, Result,
    caller::Permission::{Administer, Review},
    trust::SourceScore,
};
use factwarden_http::{Nothing, Route};
use factwarden_lifecycle::{
    integrity::{Checked, check},
    sources,
};
use factwarden_retrieval::Corpus;
use factwarden_store::Key;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{operation::operations, requests::Named};

operations! {
    ListSources(_: Nothing, _: Nothing) -> Vec<SourceScore>,
        Route::get("/v1/sources", Review, "Each source's record and trust."),
        |context| sources::list(context);
    RecomputeSources(_: Nothing, _: Nothing) -> Vec<SourceScore>,
        Route::post("/v1/sources/recompute", Administer, "Computes the sources' scores now, as `drift` does weekly."),
        |context| sources::recompute(context);
    ListKeys(_: Nothing, _: Nothing) -> Vec<Key>,
        Route::get("/v1/keys", Administer, "The tenant's keys."),
        |context| context.corpus.ledger.keys(&context.corpus.tenant);
    CreateKey(_: Nothing, key: Key) -> Key,
        Route::post("/v1/keys", Administer, "Makes a key, and gives its secret once."),
        |context| create_key(&context.corpus, key);
    RevokeKey(_: Nothing, body: Named) -> Key,
        Route::post("/v1/keys/revoke", Administer, "Revokes a key."),
        |context| context.corpus.ledger.revoke_key(&context.corpus.tenant, &body.name);
    Check(_: Nothing, _: Nothing) -> Checked,
        Route::post("/v1/check", Administer, "Verifies the hash chain, and the index against the ledger."),
        |context| check(&context.corpus);
    Reindex(_: Nothing, _: Nothing) -> Reindexed,
        Route::post("/v1/reindex", Administer, "Builds the index anew from the ledger."),
        |context| Ok(Reindexed { passages: context.corpus.ledger.writer(&context.corpus.tenant)?.while_reindexing(|| context.corpus.reindex())? });
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Reindexed {
    pub passages: usize,
}

/// Refuses an admin key with sources or labels. An admin has access to all of them, so the limits would mislead.
fn create_key(corpus: &Corpus<'_>, key: Key) -> Result<Key> {
    if key.role.may(Administer) && !(key.sources.is_empty() && key.labels.is_empty()) {
        return Err(
            Code::InvalidRequest.error("an admin key cannot be limited to sources or labels; choose another role")
        );
    }
    corpus.ledger.create_key(&corpus.tenant, key)
}
