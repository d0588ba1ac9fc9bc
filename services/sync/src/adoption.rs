//! Adopting a collection, syncing with it on demand or on a schedule, and forgetting it.

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    adoption::{ASSEMBLED, Adoption, Publishing, Withdrawal},
    caller::Caller,
    document::Version,
};
use factwarden_retrieval::Corpus;
use factwarden_store::Lock;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AdoptRequest, StoredChunk, Synced, assembly, layout, points, publish, sync_run};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Followed {
    /// Null if the tenant follows no collection.
    pub adoption: Option<Adoption>,
    pub withdrawals_pending: Vec<Withdrawal>,
}

pub fn show(corpus: &Corpus<'_>, caller: &Caller) -> Result<Followed> {
    let Corpus { ledger, tenant, .. } = corpus;
    let mut withdrawals_pending = ledger.withdrawals(tenant, None)?;
    let versions = ledger
        .versions_by_id(tenant, &withdrawals_pending.iter().map(|it| it.version_id.clone()).collect::<Vec<_>>())?;
    let own = versions.into_iter().filter(|it| caller.speaks_for(&it.origin.source)).map(|it| it.id);
    let own: std::collections::HashSet<_> = own.collect();
    withdrawals_pending.retain(|it| own.contains(&it.version_id));
    Ok(Followed { adoption: ledger.adoption(tenant)?, withdrawals_pending })
}

fn adopted(corpus: &Corpus<'_>) -> Result<Adoption> {
    let none = || Code::NotFound.error("no collection is adopted; see `factwarden adopt`");
    corpus.ledger.adoption(&corpus.tenant)?.ok_or_else(none)
}

/// Adopts a collection. Running it again resumes, and keeps any setting that the request omits. Documents are trusted
/// without checks only until the first full sync completes.
pub fn adopt(context: &RequestContext<'_>, request: AdoptRequest) -> Result<Synced> {
    let Corpus { ledger, tenant, .. } = &context.corpus;
    if *tenant != context.engine.collections.settings.tenant {
        return Err(Code::Forbidden.error(
            "only the server's own tenant may choose a collection; run `adopt --tenant` on the server's machine",
        ));
    }
    ledger.locked(tenant, Lock::Collection, || adopt_under_lock(context, request))
}

fn adopt_under_lock(context: &RequestContext<'_>, request: AdoptRequest) -> Result<Synced> {
    let Corpus { ledger, tenant, .. } = &context.corpus;
    let known = ledger.adoption(tenant)?;
    if let Some(known) = known.as_ref().filter(|known| known.collection != request.collection) {
        return Err(Code::Conflict.error(format!(
            "this tenant follows the collection {}; use another --tenant, or `collection forget` first",
            known.collection
        )));
    }
    let collection = context.engine.collections.open(&request.collection)?;
    let sample = collection.sample()?;
    let mapping = layout::choose(&request, known.as_ref().map(|known| &known.mapping), &sample)?;
    let earlier = known.as_ref().and_then(|known| known.publishing.clone());
    let mut adoption = Adoption {
        collection: request.collection,
        mapping,
        synced_at: known.and_then(|known| known.synced_at),
        tried_at: Timestamp::now(),
        failure: None,
        publishing: None,
    };
    let publish = request.publish.unwrap_or(earlier.is_some());
    if publish && adoption.mapping.document_field.is_none() {
        return Err(
            Code::InvalidRequest.error("to publish, give --document-field, where each point names its document")
        );
    }
    let checked = publish.then(|| points::check_embedder(context, &adoption, &sample)).transpose()?;
    let embedder = checked.clone().and_then(std::result::Result::ok);
    adoption.publishing = earlier.filter(|_| publish).map(|it| Publishing { embedder: embedder.clone(), ..it });
    let begins = publish && adoption.publishing.is_none();
    ledger.record_adoption(tenant, &adoption)?;
    let mut synced = sync_run::run(context, adoption, false)?;
    if begins {
        let absent = publish::begin(context, &mut adopted(&context.corpus)?, embedder)?;
        synced.remarks.extend(
            (absent > 0)
                .then(|| format!("{absent} live documents were never in it, and are published only when they change")),
        );
        synced.refresh(context)?;
    }
    synced.remarks.extend(
        checked
            .and_then(std::result::Result::err)
            .map(|why| format!("documents must come with their vectors, because {why}")),
    );
    Ok(synced)
}

/// Returns the version's chunks as they are now in the collection, if its text was assembled from them.
pub fn chunks_of(context: &RequestContext<'_>, version: &Version, text: &str) -> Result<Vec<StoredChunk>> {
    let Corpus { ledger, tenant, .. } = &context.corpus;
    let adoption = ledger.adoption(tenant)?.filter(|_| version.origin.batch.as_str().starts_with(ASSEMBLED));
    let placed = ledger.placements(tenant, Some(&version.document_id))?.pop();
    let Some((adoption, placed)) = adoption.zip(placed) else { return Ok(Vec::new()) };
    let points = context.engine.collections.open(&adoption.collection)?.get(&placed.points, false)?;
    let assembly = assembly::Assembly::new(&adoption.mapping, &version.document_id, &points).ok();
    Ok(assembly.filter(|it| it.is_cut_from(text)).map_or_else(Vec::new, |it| it.chunks))
}

pub fn forget(corpus: &Corpus<'_>) -> Result<Adoption> {
    let _lock = corpus.ledger.lock(&corpus.tenant, Lock::Collection)?;
    let adoption = adopted(corpus)?;
    corpus.ledger.forget_adoption(&corpus.tenant).map(|()| adoption)
}

pub fn sync(context: &RequestContext<'_>, force: bool) -> Result<Synced> {
    let corpus @ Corpus { ledger, tenant, .. } = &context.corpus;
    ledger.locked(tenant, Lock::Collection, || resume(context, adopted(corpus)?, force))
}

/// Runs a sync, but refuses if adoption is unfinished, because only `adopt` may import documents unchecked.
fn resume(context: &RequestContext<'_>, adoption: Adoption, force: bool) -> Result<Synced> {
    match adoption.synced_at {
        Some(_) => sync_run::run(context, adoption, force),
        None => {
            Err(Code::Conflict.error(format!("adopting {} was not finished; run `adopt` again", adoption.collection)))
        }
    }
}

/// Syncs the adopted collection, if there is one, and returns the error message if that fails.
pub fn sync_before_drift(context: &RequestContext<'_>) -> Result<Option<String>> {
    let adopted = context.corpus.ledger.adoption(&context.corpus.tenant)?;
    Ok(adopted.and_then(|_| sync(context, false).err()).map(|error| error.message))
}

/// Runs a sync if one is due, and otherwise publishes any pending changes. The scheduler calls this.
pub fn tick(context: &RequestContext<'_>, now: Timestamp) -> Result<()> {
    let Corpus { ledger, tenant, .. } = &context.corpus;
    let pause = SignedDuration::from_secs_f64(60.0 * context.engine.collections.settings.sync_minutes);
    let due =
        |adoption: &Adoption| !pause.is_zero() && adoption.synced_at.is_some() && adoption.tried_at + pause <= now;
    if !ledger.adoption(tenant)?.is_some_and(|adoption| due(&adoption)) {
        return publish::catch_up(context).map(drop);
    }
    ledger.locked(tenant, Lock::Collection, || {
        // Check again, because another process may have synced while this one waited for the lock.
        ledger.adoption(tenant)?.filter(due).map_or(Ok(()), |adoption| resume(context, adoption, false).map(drop))
    })
}
