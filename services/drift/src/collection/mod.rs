//! Following a user's own Qdrant collection: adopting it as the baseline, keeping in step with it, and publishing to it.

mod arrival;
mod assembly;
mod layout;
mod outlet;
mod points;
mod sync;

pub use assembly::Stored;
use factwarden_answer::Knowledge;
use factwarden_core::{
    Code, Result,
    adoption::{ASSEMBLED, Adoption, Layout, Publishing, Withdrawal},
    document::Version,
    ids::Source,
};
use factwarden_store::Lock;
use jiff::{SignedDuration, Timestamp};
pub use outlet::{prepare, published};
use serde::{Deserialize, Serialize};
pub use sync::Synced;
use utoipa::ToSchema;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AdoptRequest {
    /// Or an alias of it.
    pub collection: String,
    /// Recognised from the payloads, unless it or `text_field` is given.
    pub layout: Option<Layout>,
    pub text_field: Option<String>,
    pub document_field: Option<String>,
    pub order_field: Option<String>,
    pub source_field: Option<String>,
    pub source: Option<Source>,
    pub access_field: Option<String>,
    /// Write to the collection from now on, or stop doing so.
    pub publish: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Followed {
    /// Null if the tenant follows no collection.
    pub adoption: Option<Adoption>,
    pub withdrawals_pending: Vec<Withdrawal>,
}

pub fn show(knowledge: &Knowledge<'_>) -> Result<Followed> {
    let (ledger, tenant) = (knowledge.ledger, &knowledge.tenant);
    let mut withdrawals_pending = ledger.withdrawals(tenant, None)?;
    let versions = ledger
        .versions_by_id(tenant, &withdrawals_pending.iter().map(|it| it.version_id.clone()).collect::<Vec<_>>())?;
    let own = versions.into_iter().filter(|it| knowledge.caller.speaks_for(&it.origin.source)).map(|it| it.id);
    let own: std::collections::HashSet<_> = own.collect();
    withdrawals_pending.retain(|it| own.contains(&it.version_id));
    Ok(Followed { adoption: ledger.adoption(tenant)?, withdrawals_pending })
}

fn adopted(knowledge: &Knowledge<'_>) -> Result<Adoption> {
    let none = || Code::NotFound.error("no collection is adopted; see `factwarden adopt`");
    knowledge.ledger.adoption(&knowledge.tenant)?.ok_or_else(none)
}

/// Run again, it resumes; what the request leaves out stays as it was. Only the first full reading is trusted.
pub fn adopt(knowledge: &Knowledge<'_>, request: AdoptRequest) -> Result<Synced> {
    let (ledger, tenant) = (knowledge.ledger, &knowledge.tenant);
    if *tenant != knowledge.engine.collections.settings.tenant {
        return Err(Code::Forbidden.error(
            "only the server's own tenant may choose a collection; run `adopt --tenant` on the server's machine",
        ));
    }
    let _turn = ledger.lock(tenant, Lock::Collection)?;
    let known = ledger.adoption(tenant)?;
    if let Some(known) = known.as_ref().filter(|known| known.collection != request.collection) {
        return Err(Code::Conflict.error(format!(
            "this tenant follows the collection {}; use another --tenant, or `collection forget` first",
            known.collection
        )));
    }
    let collection = knowledge.engine.collections.open(&request.collection)?;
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
    let checked = publish.then(|| points::check_embedder(knowledge, &adoption, &sample)).transpose()?;
    let embedder = checked.clone().and_then(std::result::Result::ok);
    adoption.publishing = earlier.filter(|_| publish).map(|it| Publishing { embedder: embedder.clone(), ..it });
    let begins = publish && adoption.publishing.is_none();
    ledger.record_adoption(tenant, &adoption)?;
    let mut synced = sync::run(knowledge, adoption, false)?;
    if begins {
        let absent = outlet::begin(knowledge, &mut adopted(knowledge)?, embedder)?;
        synced.remarks.extend(
            (absent > 0)
                .then(|| format!("{absent} live documents were never in it, and are published only when they change")),
        );
        synced.refresh(knowledge)?;
    }
    synced.remarks.extend(
        checked
            .and_then(std::result::Result::err)
            .map(|why| format!("documents must come with their vectors, because {why}")),
    );
    Ok(synced)
}

/// A version's chunks as the collection has them now, if its text was put together from those.
pub fn chunks_of(knowledge: &Knowledge<'_>, version: &Version, text: &str) -> Result<Vec<Stored>> {
    let Knowledge { ledger, tenant, engine, .. } = knowledge;
    let adoption = ledger.adoption(tenant)?.filter(|_| version.origin.batch.as_str().starts_with(ASSEMBLED));
    let placed = ledger.placements(tenant, Some(&version.document_id))?.pop();
    let Some((adoption, placed)) = adoption.zip(placed) else { return Ok(Vec::new()) };
    let points = engine.collections.open(&adoption.collection)?.get(&placed.points, false)?;
    let assembly = assembly::Assembly::new(&adoption.mapping, &version.document_id, &points).ok();
    Ok(assembly.filter(|it| it.is_cut_from(text)).map_or_else(Vec::new, |it| it.chunks))
}

pub fn forget(knowledge: &Knowledge<'_>) -> Result<Adoption> {
    let _turn = knowledge.ledger.lock(&knowledge.tenant, Lock::Collection)?;
    let adoption = adopted(knowledge)?;
    knowledge.ledger.forget_adoption(&knowledge.tenant).map(|()| adoption)
}

pub fn sync(knowledge: &Knowledge<'_>, force: bool) -> Result<Synced> {
    let _turn = knowledge.ledger.lock(&knowledge.tenant, Lock::Collection)?;
    resume(knowledge, adopted(knowledge)?, force)
}

/// Only `adopt` may trust what it reads.
fn resume(knowledge: &Knowledge<'_>, adoption: Adoption, force: bool) -> Result<Synced> {
    match adoption.synced_at {
        Some(_) => sync::run(knowledge, adoption, force),
        None => {
            Err(Code::Conflict.error(format!("adopting {} was not finished; run `adopt` again", adoption.collection)))
        }
    }
}

/// Why the collection could not be read, if there is one and it could not.
pub fn sync_before_drift(knowledge: &Knowledge<'_>) -> Result<Option<String>> {
    let adopted = knowledge.ledger.adoption(&knowledge.tenant)?;
    Ok(adopted.and_then(|_| sync(knowledge, false).err()).map(|error| error.message))
}

/// The schedule's work: a sync if one is due, and else whatever is still to be published.
pub fn tick(knowledge: &Knowledge<'_>, now: Timestamp) -> Result<()> {
    let (ledger, tenant) = (knowledge.ledger, &knowledge.tenant);
    let pause = SignedDuration::from_secs_f64(60.0 * knowledge.engine.collections.settings.sync_minutes);
    let due =
        |adoption: &Adoption| !pause.is_zero() && adoption.synced_at.is_some() && adoption.tried_at + pause <= now;
    if !ledger.adoption(tenant)?.is_some_and(|adoption| due(&adoption)) {
        return outlet::catch_up(knowledge).map(drop);
    }
    let _turn = ledger.lock(tenant, Lock::Collection)?;
    // Another process may have had the lock for the same purpose.
    ledger.adoption(tenant)?.filter(due).map_or(Ok(()), |adoption| resume(knowledge, adoption, false).map(drop))
}
