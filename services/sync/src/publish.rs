//! Publishes to the adopted collection, so that it holds each document's live version and no other.

use std::collections::{BTreeSet, HashMap};

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    adoption::{Adoption, Mapping, Publishing},
    decision::Decision,
    document::{Document, Origin, State, Version},
    ids::{DocumentId, VersionId},
};
use factwarden_retrieval::Corpus;
use factwarden_store::{Collection, CollectionPoint, Lock, Placement, VersionFilter};

use crate::{
    assembly::{fingerprint, mark},
    layout::Chunk,
    points,
};

const CHANGES_A_STEP: u64 = 200;
const DOCUMENTS_A_STEP: usize = 50;

/// Returns a function that refuses a document which could not be published, before any decision is made about it.
pub fn prepare(context: &RequestContext<'_>, origin: &Origin) -> Result<impl Fn(Document) -> Result<Document>> {
    let adoption =
        context.corpus.ledger.adoption(&context.corpus.tenant)?.filter(|adoption| adoption.publishing.is_some());
    let builder = adoption.map(|adoption| points::PointBuilder::new(context, adoption));
    Ok(move |document: Document| match &builder {
        Some(builder) => builder.pieces(&document, origin).map(|_| document),
        None => Ok(Document { chunks: Default::default(), ..document }),
    })
}

/// Publishes what these decisions changed, and adds any publication error or pending withdrawal to each decision.
pub fn published<'a>(context: &RequestContext<'_>, decisions: impl IntoIterator<Item = &'a mut Decision>) {
    let outcome = catch_up(context);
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
        if let Ok(points) = context.withdrawal_pending(decision) {
            decision.withdrawal_pending = points;
        }
    }
}

/// Brings the collection up to date with the ledger. Returns `None` if publishing is turned off.
pub fn catch_up(context: &RequestContext<'_>) -> Result<Option<Adoption>> {
    let Corpus { ledger, tenant, .. } = &context.corpus;
    let publishing =
        || ledger.adoption(tenant).map(|it| it.filter(|it| it.publishing.is_some() && it.synced_at.is_some()));
    let Some(adoption) = publishing()? else { return Ok(None) };
    if adoption.publishing.as_ref().map(|it| it.position) == Some(ledger.head(tenant)?.change_count)
        && ledger.withdrawals(tenant, None)?.is_empty()
    {
        return Ok(Some(adoption));
    }
    ledger.locked(tenant, Lock::Collection, || {
        publishing()?.map(|mut adoption| reconcile(context, &mut adoption).map(|()| adoption)).transpose()
    })
}

/// Starts publishing to a freshly synced collection: saves its points for rollbacks, then writes the live versions of
/// its outdated documents, unless one cannot be built. Returns the number of live documents that it never had.
pub fn begin(context: &RequestContext<'_>, adoption: &mut Adoption, embedder: Option<String>) -> Result<usize> {
    let Corpus { ledger, tenant, .. } = &context.corpus;
    let (collection, position) =
        (context.engine.collections.open(&adoption.collection)?, ledger.head(tenant)?.change_count);
    adoption.publishing = Some(Publishing { embedder, position, ..Publishing::default() });
    let live = ledger.versions(tenant, &VersionFilter { state: Some(State::Live), ..Default::default() })?;
    let mut live: HashMap<DocumentId, Version> = live.into_iter().map(|it| (it.document_id.clone(), it)).collect();
    let (placements, builder, mut due) =
        (ledger.placements(tenant, None)?, points::PointBuilder::new(context, adoption.clone()), BTreeSet::new());
    for (step, placements_now) in placements.chunks(DOCUMENTS_A_STEP).enumerate() {
        (context.corpus.progress)("Keeping its points", (step * DOCUMENTS_A_STEP) as u64, placements.len() as u64);
        let points = placements_now.iter().map(|it| collection.get(&it.points, true)).collect::<Result<Vec<_>>>()?;
        let kept = placements_now
            .iter()
            .zip(&points)
            .map(|(it, points)| (it.clone(), Some(points.as_slice()).filter(|points| !points.is_empty())));
        ledger.record_placements(tenant, &kept.collect::<Vec<_>>())?;
    }
    (context.corpus.progress)("Keeping its points", placements.len() as u64, placements.len() as u64);
    for placed in placements {
        let Some(live) = live.remove(&placed.document_id).filter(|live| live.id != placed.version_id) else { continue };
        if ledger.kept_points(tenant, &live.id)?.is_none() {
            let why = |error: factwarden_core::Error| {
                error.at(format!("nothing is published, because the live version of {} cannot be; write that version there yourself first", live.document_id))
            };
            builder.points(&live).map_err(why)?;
        }
        due.insert(live.document_id);
    }
    ledger.record_adoption(tenant, adoption)?;
    settle(context, adoption, due)?;
    reconcile(context, adoption).map(|()| live.len())
}

/// Finishes interrupted writes, so that a sync does not mistake half-written points for someone else's changes.
pub fn finish_interrupted(context: &RequestContext<'_>, adoption: &mut Adoption) -> Result<()> {
    if adoption.publishing.is_none() {
        return Ok(());
    }
    let placements = context.corpus.ledger.placements(&context.corpus.tenant, None)?.into_iter();
    settle(context, adoption, placements.filter(|it| it.fingerprint.is_empty()).map(|it| it.document_id).collect())
}

/// Publishes the ledger's changes since the recorded position. The caller must hold the collection's lock.
pub fn reconcile(context: &RequestContext<'_>, adoption: &mut Adoption) -> Result<()> {
    let Corpus { ledger, tenant, .. } = &context.corpus;
    let Some(publishing) = &adoption.publishing else { return Ok(()) };
    let (mut position, stuck) = (publishing.position, publishing.stuck.keys().cloned());
    let mut due: BTreeSet<DocumentId> =
        ledger.withdrawals(tenant, None)?.into_iter().map(|it| it.document_id).chain(stuck).collect();
    loop {
        let changes = ledger.index_changes(tenant, position + 1, CHANGES_A_STEP)?;
        let ids: Vec<VersionId> = changes.iter().map(|change| change.version_id.clone()).collect();
        due.extend(ledger.versions_by_id(tenant, &ids)?.into_iter().map(|version| version.document_id));
        if due.is_empty() {
            return Ok(());
        }
        settle(context, adoption, std::mem::take(&mut due))?;
        position = changes.last().map_or(position, |last| last.position);
        adoption.publishing.iter_mut().for_each(|publishing| publishing.position = position);
        ledger.record_adoption(tenant, adoption)?;
    }
}

/// Publishes or removes each document. One that cannot be published is recorded as stuck and does not block the rest.
fn settle(context: &RequestContext<'_>, adoption: &mut Adoption, documents: BTreeSet<DocumentId>) -> Result<()> {
    let Corpus { ledger, tenant, .. } = &context.corpus;
    let (collection, builder) =
        (context.engine.collections.open(&adoption.collection)?, points::PointBuilder::new(context, adoption.clone()));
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
        let points = |live: &Version| {
            let points = ledger.kept_points(tenant, &live.id)?.map_or_else(|| builder.points(live), Ok)?;
            collection.accepts(placed.as_ref().map_or(&[], |placed| &placed.points), &points).map(|()| points)
        };
        let wanted = match live.map(|live| Ok::<_, factwarden_core::Error>((points(&live)?, live.id))).transpose() {
            Err(error) if error.code == Code::InvalidDocument => {
                publishing.stuck.insert(document.clone(), error.message);
                // Keep serving the old points unless they were withdrawn, because an outdated version is better than
                // none.
                let withdrawn =
                    placed.as_ref().map(|placed| ledger.withdrawals(tenant, Some(&placed.version_id))).transpose()?;
                if withdrawn.is_none_or(|withdrawn| withdrawn.is_empty()) {
                    continue;
                }
                None
            }
            wanted => wanted?,
        };
        match replace(&context.corpus, &*collection, mapping, document.clone(), placed, wanted) {
            // A table may refuse to delete a row that another one refers to.
            Err(error) if error.code == Code::InvalidDocument => drop(publishing.stuck.insert(document, error.message)),
            replaced => replaced?,
        }
    }
    Ok(())
}

/// Replaces a document's points with those of the wanted version, or deletes them.
fn replace(
    corpus: &Corpus<'_>,
    collection: &dyn Collection,
    mapping: &Mapping,
    document_id: DocumentId,
    placed: Option<Placement>,
    wanted: Option<(Vec<CollectionPoint>, VersionId)>,
) -> Result<()> {
    let Corpus { ledger, tenant, .. } = corpus;
    let mut old: BTreeSet<String> = placed.iter().flat_map(|placed| placed.points.clone()).collect();
    // Some point ids may have been reused for other documents since they were recorded. Leave those points alone.
    let ids: BTreeSet<String> =
        wanted.iter().flat_map(|(points, _)| points).map(CollectionPoint::id).chain(old.clone()).collect();
    let mut taken = collection.get(&Vec::from_iter(ids), false)?;
    taken.retain(|point| Chunk::new(mapping, point.payload()).document(&point.id()).as_ref() != Ok(&document_id));
    let taken: BTreeSet<String> = taken.iter().map(CollectionPoint::id).collect();
    old.retain(|id| !taken.contains(id));
    let Some((mut points, version_id)) = wanted else {
        collection.delete(&Vec::from_iter(old))?;
        return ledger.remove_placements(tenant, &[document_id]);
    };
    for point in points.iter_mut().filter(|point| taken.contains(&point.id())) {
        point.rename(&collection.new_id(&[version_id.as_str().as_bytes(), point.id().as_bytes()]));
    }
    let new: BTreeSet<String> = points.iter().map(CollectionPoint::id).collect();
    let done = Placement { document_id, version_id, fingerprint: String::new(), points: new.iter().cloned().collect() };
    // Record the ids before writing, so that a crash cannot leave points that the ledger does not know about.
    let begun = Placement {
        fingerprint: String::new(),
        points: old.union(&new).cloned().collect(),
        ..placed.unwrap_or_else(|| done.clone())
    };
    ledger.record_placements(tenant, &[(begun, None)])?;
    let marks =
        collection.replace(&Vec::from_iter(old), &points)?.iter().map(|(id, payload)| mark(id, payload)).collect();
    let done = Placement { fingerprint: fingerprint(mapping, marks), ..done };
    ledger.record_placements(tenant, &[(done, Some(&points))])
}
