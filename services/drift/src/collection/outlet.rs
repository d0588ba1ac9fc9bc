//! Publishing: makes the collection hold each document's live version, and nothing else of it.

use std::collections::{BTreeSet, HashMap};

use factwarden_answer::Knowledge;
use factwarden_core::{
    Code, Result,
    adoption::{Adoption, Mapping, Publishing},
    decision::Decision,
    document::{Document, Origin, State, Version},
    ids::{DocumentId, VersionId},
};
use factwarden_store::{Collection, Entire, Lock, Placement, VersionFilter};

use super::{
    assembly::{fingerprint, mark},
    layout::Chunk,
    points,
};

const CHANGES_A_STEP: u64 = 200;
const DOCUMENTS_A_STEP: usize = 50;

/// Refuses a document that could not be published, before anything is decided about it.
pub fn prepare(knowledge: &Knowledge<'_>, origin: &Origin) -> Result<impl Fn(Document) -> Result<Document>> {
    let adoption = knowledge.ledger.adoption(&knowledge.tenant)?.filter(|adoption| adoption.publishing.is_some());
    let maker = adoption.map(|adoption| points::Maker::new(knowledge, adoption));
    Ok(move |document: Document| match &maker {
        Some(maker) => maker.pieces(&document, origin).map(|_| document),
        None => Ok(Document { chunks: Default::default(), ..document }),
    })
}

/// Publishes what these decisions changed, and notes on them what the collection does not show.
pub fn published<'a>(knowledge: &Knowledge<'_>, decisions: impl IntoIterator<Item = &'a mut Decision>) {
    let outcome = catch_up(knowledge);
    if matches!(outcome, Ok(None)) {
        return;
    }
    for decision in decisions.into_iter().filter(|decision| decision.state.is_some()) {
        decision.publication_error = match &outcome {
            Ok(adoption) => adoption
                .iter()
                .flat_map(|it| &it.publishing)
                .find_map(|it| it.stuck.get(&decision.document_id).cloned()),
            Err(error) => Some(error.message.clone()),
        };
        if let Ok(points) = knowledge.withdrawal_pending(decision) {
            decision.withdrawal_pending = points;
        }
    }
}

/// None if factwarden does not publish.
pub fn catch_up(knowledge: &Knowledge<'_>) -> Result<Option<Adoption>> {
    let (ledger, tenant) = (knowledge.ledger, &knowledge.tenant);
    let publishing =
        || ledger.adoption(tenant).map(|it| it.filter(|it| it.publishing.is_some() && it.synced_at.is_some()));
    let Some(adoption) = publishing()? else { return Ok(None) };
    if adoption.publishing.as_ref().map(|it| it.place) == Some(ledger.head(tenant)?.change_count)
        && ledger.withdrawals(tenant, None)?.is_empty()
    {
        return Ok(Some(adoption));
    }
    let _turn = ledger.lock(tenant, Lock::Collection)?;
    publishing()?.map(|mut adoption| reconcile(knowledge, &mut adoption).map(|()| adoption)).transpose()
}

/// Starts publishing to a collection that was just read: keeps its points, so that they can be restored, and brings in the
/// live versions that it lacks. Nothing is written unless each of those can be. Returns the documents that it never had.
pub fn begin(knowledge: &Knowledge<'_>, adoption: &mut Adoption, embedder: Option<String>) -> Result<usize> {
    let Knowledge { ledger, tenant, engine, .. } = knowledge;
    let (collection, place) = (engine.collections.open(&adoption.collection)?, ledger.head(tenant)?.change_count);
    adoption.publishing = Some(Publishing { embedder, place, ..Publishing::default() });
    let live = ledger.versions(tenant, &VersionFilter { state: Some(State::Live), ..Default::default() })?;
    let mut live: HashMap<DocumentId, Version> = live.into_iter().map(|it| (it.document_id.clone(), it)).collect();
    let (placements, maker, mut due) =
        (ledger.placements(tenant, None)?, points::Maker::new(knowledge, adoption.clone()), BTreeSet::new());
    for (step, placements_now) in placements.chunks(DOCUMENTS_A_STEP).enumerate() {
        (engine.progress)("Keeping its points", (step * DOCUMENTS_A_STEP) as u64, placements.len() as u64);
        let points = placements_now.iter().map(|it| collection.get(&it.points, true)).collect::<Result<Vec<_>>>()?;
        let kept = placements_now
            .iter()
            .zip(&points)
            .map(|(it, points)| (it.clone(), Some(points.as_slice()).filter(|points| !points.is_empty())));
        ledger.place(tenant, &kept.collect::<Vec<_>>())?;
    }
    (engine.progress)("Keeping its points", placements.len() as u64, placements.len() as u64);
    for placed in placements {
        let Some(live) = live.remove(&placed.document_id).filter(|live| live.id != placed.version_id) else { continue };
        if ledger.kept_points(tenant, &live.id)?.is_none() {
            let why = |error: factwarden_core::Error| {
                error.at(format!("nothing is published, because the live version of {} cannot be; write that version there yourself first", live.document_id))
            };
            maker.points(&live).map_err(why)?;
        }
        due.insert(live.document_id);
    }
    ledger.record_adoption(tenant, adoption)?;
    settle(knowledge, adoption, due)?;
    reconcile(knowledge, adoption).map(|()| live.len())
}

/// A sync must not take points that factwarden had half written for someone else's.
pub fn finish_interrupted(knowledge: &Knowledge<'_>, adoption: &mut Adoption) -> Result<()> {
    if adoption.publishing.is_none() {
        return Ok(());
    }
    let placements = knowledge.ledger.placements(&knowledge.tenant, None)?.into_iter();
    settle(knowledge, adoption, placements.filter(|it| it.fingerprint.is_empty()).map(|it| it.document_id).collect())
}

/// The caller holds the collection's lock.
pub fn reconcile(knowledge: &Knowledge<'_>, adoption: &mut Adoption) -> Result<()> {
    let (ledger, tenant) = (knowledge.ledger, &knowledge.tenant);
    let Some(publishing) = &adoption.publishing else { return Ok(()) };
    let (mut place, stuck) = (publishing.place, publishing.stuck.keys().cloned());
    let mut due: BTreeSet<DocumentId> =
        ledger.withdrawals(tenant, None)?.into_iter().map(|it| it.document_id).chain(stuck).collect();
    loop {
        let changes = ledger.index_changes(tenant, place + 1, CHANGES_A_STEP)?;
        let ids: Vec<VersionId> = changes.iter().map(|change| change.version_id.clone()).collect();
        due.extend(ledger.versions_by_id(tenant, &ids)?.into_iter().map(|version| version.document_id));
        if due.is_empty() {
            return Ok(());
        }
        settle(knowledge, adoption, std::mem::take(&mut due))?;
        place = changes.last().map_or(place, |last| last.place);
        adoption.publishing.iter_mut().for_each(|publishing| publishing.place = place);
        ledger.record_adoption(tenant, adoption)?;
    }
}

/// A document that cannot be published is noted, and holds up no other.
fn settle(knowledge: &Knowledge<'_>, adoption: &mut Adoption, documents: BTreeSet<DocumentId>) -> Result<()> {
    let (ledger, tenant) = (knowledge.ledger, &knowledge.tenant);
    let (collection, maker) =
        (knowledge.engine.collections.open(&adoption.collection)?, points::Maker::new(knowledge, adoption.clone()));
    let Adoption { mapping, publishing: Some(publishing), .. } = adoption else { return Ok(()) };
    for document in documents {
        publishing.stuck.remove(&document);
        let (live, placed) = (ledger.live(tenant, &document)?, ledger.placements(tenant, Some(&document))?.pop());
        let shown = |placed: &Placement| {
            !placed.fingerprint.is_empty() && live.as_ref().is_some_and(|live| live.id == placed.version_id)
        };
        if placed.as_ref().is_some_and(shown) {
            continue;
        }
        let points = |live: &Version| ledger.kept_points(tenant, &live.id)?.map_or_else(|| maker.points(live), Ok);
        let wanted = match live.map(|live| Ok::<_, factwarden_core::Error>((points(&live)?, live.id))).transpose() {
            Err(error) if error.code == Code::InvalidDocument => {
                publishing.stuck.insert(document.clone(), error.message);
                // An outdated version is better than none; a withdrawn one is not.
                let withdrawn =
                    placed.as_ref().map(|placed| ledger.withdrawals(tenant, Some(&placed.version_id))).transpose()?;
                if withdrawn.is_none_or(|withdrawn| withdrawn.is_empty()) {
                    continue;
                }
                None
            }
            wanted => wanted?,
        };
        replace(knowledge, &collection, mapping, document, placed, wanted)?;
    }
    Ok(())
}

/// The new points go in before the old ones go out, so a reader never finds the document missing.
fn replace(
    knowledge: &Knowledge<'_>,
    collection: &Collection,
    mapping: &Mapping,
    document_id: DocumentId,
    placed: Option<Placement>,
    wanted: Option<(Vec<Entire>, VersionId)>,
) -> Result<()> {
    let (ledger, tenant) = (knowledge.ledger, &knowledge.tenant);
    let mut old: BTreeSet<String> = placed.iter().flat_map(|placed| placed.points.clone()).collect();
    // Since they were noted, ids may have been given to other documents.
    let ids: BTreeSet<String> = wanted.iter().flat_map(|it| &it.0).map(Entire::id).chain(old.clone()).collect();
    let mut taken = collection.get(&Vec::from_iter(ids), false)?;
    taken.retain(|point| Chunk::new(mapping, point.payload()).document(&point.id()).as_ref() != Ok(&document_id));
    let taken: BTreeSet<String> = taken.iter().map(Entire::id).collect();
    old.retain(|id| !taken.contains(id));
    let Some((mut points, version_id)) = wanted else {
        collection.delete(&Vec::from_iter(old))?;
        return ledger.unplace(tenant, &[document_id]);
    };
    for point in points.iter_mut().filter(|point| taken.contains(&point.id())) {
        point.rename(&factwarden_store::uuid(&[version_id.as_str().as_bytes(), point.id().as_bytes()]));
    }
    let fingerprint = fingerprint(mapping, points.iter().map(|point| mark(&point.id(), &point.payload())).collect());
    let new: BTreeSet<String> = points.iter().map(Entire::id).collect();
    let done = Placement { document_id, version_id, fingerprint, points: new.iter().cloned().collect() };
    // Noted first, so that no crash leaves points that the ledger does not know of.
    let begun = Placement {
        fingerprint: String::new(),
        points: old.union(&new).cloned().collect(),
        ..placed.unwrap_or_else(|| done.clone())
    };
    ledger.place(tenant, &[(begun, None)])?;
    collection.upsert(&points)?;
    collection.delete(&old.difference(&new).cloned().collect::<Vec<_>>())?;
    ledger.place(tenant, &[(done, Some(&points))])
}
