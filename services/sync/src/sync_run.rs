//! Runs one sync of the collection. Fingerprints are compared with those of the previous sync, so only changed
//! documents are read in full.

use std::collections::{BTreeMap, HashMap, HashSet};

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Error, Result,
    adoption::{ASSEMBLED, Adoption, Withdrawal},
    decision::Decision,
    document::{Origin, State},
    ids::{BatchId, DocumentId, VersionId},
};
use factwarden_retrieval::Corpus;
use factwarden_store::{Collection, CollectionPoint, Placement, VersionFilter};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    arrival::{self, Arrival},
    assembly::{Assembly, fingerprint, mark},
    layout::Chunk,
    publish,
};

/// Documents are processed in batches of about this many points. An interrupted sync keeps the finished batches.
const POINTS_A_STEP: usize = 500;
/// A sync needs `force` if more than this many documents, and more than half of all documents, have disappeared.
const FEW_DELETIONS: usize = 10;
/// This replaces the fingerprint of a missing document. A pipeline may delete a document just before rewriting it, so
/// it counts as deleted only if the next sync misses it too.
const MISSED: &str = "missed";

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Synced {
    pub collection: String,
    pub points: usize,
    pub documents: usize,
    /// Taken as the trusted baseline.
    pub imported: usize,
    /// Arrived as a version that was judged before.
    pub matched: usize,
    pub deleted: usize,
    /// About what bypassed factwarden.
    pub decisions: Vec<Decision>,
    pub withdrawals_pending: Vec<Withdrawal>,
    /// The documents that could not be read, each with the cause.
    pub unread: Vec<String>,
    pub remarks: Vec<String>,
}

/// What a scan of the collection found for one document.
#[derive(Default)]
struct Seen {
    ids: Vec<String>,
    /// The hash of each point that has text.
    marks: Vec<String>,
}

struct SyncRun<'a> {
    context: &'a RequestContext<'a>,
    adoption: &'a Adoption,
    collection: Box<dyn Collection>,
    batch: BatchId,
    synced: Synced,
}

/// Runs a sync and records its outcome. The caller must hold the collection's lock.
pub fn run(context: &RequestContext<'_>, mut adoption: Adoption, force: bool) -> Result<Synced> {
    let Corpus { ledger, tenant, .. } = &context.corpus;
    let synced = read_and_publish(context, &mut adoption, force);
    adoption.tried_at = Timestamp::now();
    adoption.failure = match &synced {
        Ok(synced) => synced
            .unread
            .first()
            .map(|first| format!("{} of its documents cannot be read, such as {first}", synced.unread.len())),
        Err(error) => Some(error.message.clone()),
    };
    adoption.synced_at = synced.is_ok().then_some(adoption.tried_at).or(adoption.synced_at);
    ledger.record_adoption(tenant, &adoption)?;
    let mut synced = synced?;
    synced.refresh(context).map(|()| synced)
}

impl Synced {
    /// Updates the result with the withdrawals that are pending now.
    pub(super) fn refresh(&mut self, context: &RequestContext<'_>) -> Result<()> {
        for decision in &mut self.decisions {
            decision.withdrawal_pending = context.withdrawal_pending(decision)?;
        }
        self.withdrawals_pending = context.corpus.ledger.withdrawals(&context.corpus.tenant, None)?;
        Ok(())
    }
}

fn read_and_publish(context: &RequestContext<'_>, adoption: &mut Adoption, force: bool) -> Result<Synced> {
    publish::finish_interrupted(context, adoption)?;
    let mut sync_run = SyncRun {
        context,
        adoption,
        collection: context.engine.collections.open(&adoption.collection)?,
        batch: format!("{ASSEMBLED}{}", BatchId::generate()).parse()?,
        synced: Synced { collection: adoption.collection.clone(), ..Synced::default() },
    };
    sync_run.compare(force)?;
    let synced = sync_run.synced;
    publish::reconcile(context, adoption).map(|()| synced)
}

impl SyncRun<'_> {
    fn fingerprint(&self, marks: Vec<String>) -> String {
        fingerprint(&self.adoption.mapping, marks)
    }

    fn survey(&mut self) -> Result<BTreeMap<DocumentId, Seen>> {
        let (total, progress) = (self.collection.shape()?.points, self.context.corpus.progress);
        let (mut documents, mut points, mut textless) = (BTreeMap::<DocumentId, Seen>::new(), 0, 0);
        self.collection.scroll(&mut |id, payload| {
            let (mark, chunk) = (mark(&id, &payload), Chunk::new(&self.adoption.mapping, payload));
            let seen = documents.entry(chunk.document(&id)?).or_default();
            textless += usize::from(chunk.text().is_none());
            seen.ids.push(id);
            seen.marks.extend(chunk.text().map(|_| mark));
            points += 1;
            progress("Reading the collection", points as u64, total);
            Ok(())
        })?;
        progress("Reading the collection", total, total);
        documents.retain(|_, seen| !seen.marks.is_empty());
        let field = &self.adoption.mapping.text_field;
        self.synced.remarks.extend((textless > 0).then(|| format!("{textless} of its points have no text in {field}")));
        (self.synced.points, self.synced.documents) = (points, documents.len());
        Ok(documents)
    }

    fn compare(&mut self, force: bool) -> Result<()> {
        let Corpus { ledger, tenant, .. } = &self.context.corpus;
        let mut placed: HashMap<DocumentId, Placement> =
            ledger.placements(tenant, None)?.into_iter().map(|it| (it.document_id.clone(), it)).collect();
        let (known, mut changed) = (placed.len(), Vec::new());
        let checked = ledger.versions(tenant, &VersionFilter { state: Some(State::Checked), ..Default::default() })?;
        // These versions were held when they appeared in the collection and have since been approved, so make them
        // live.
        for version in
            checked.iter().filter(|it| placed.get(&it.document_id).is_some_and(|placed| placed.version_id == it.id))
        {
            arrival::admit(self.context, &version.id)?;
        }
        for (document, Seen { ids, marks }) in self.survey()? {
            if placed.remove(&document).is_none_or(|placed| placed.fingerprint != self.fingerprint(marks)) {
                changed.push((document, ids));
            }
        }
        let (mut rest, total) = (changed.as_slice(), changed.len() as u64);
        while !rest.is_empty() {
            (self.context.corpus.progress)("Reading its documents", total - rest.len() as u64, total);
            let totals = rest.iter().scan(0, |points, (_, ids)| {
                *points += ids.len();
                Some(*points)
            });
            let fit = totals.take_while(|points| *points <= POINTS_A_STEP).count().max(1);
            let (step, later) = rest.split_at(fit);
            self.step(step)?;
            rest = later;
        }
        (self.context.corpus.progress)("Reading its documents", total, total);
        // Deletions come last, so that a document which reappears under a new id is checked against its old version.
        let gone: Vec<Placement> = placed.into_values().collect();
        if !force && gone.len() > FEW_DELETIONS && 2 * gone.len() > known.max(self.synced.documents + gone.len()) {
            return Err(Code::Conflict.error(format!(
                "{} of {known} documents are gone from {}, so none was deleted here; if that is meant, run `sync --force`",
                gone.len(),
                self.adoption.collection
            )));
        }
        let withdrawn: HashSet<VersionId> =
            ledger.withdrawals(tenant, None)?.into_iter().map(|it| it.version_id).collect();
        let (gone, missed): (Vec<_>, Vec<_>) =
            gone.into_iter().partition(|it| force || it.fingerprint == MISSED || withdrawn.contains(&it.version_id));
        self.synced.remarks.extend(
            (!missed.is_empty())
                .then(|| format!("the next sync deletes {} of its documents, if they are still gone", missed.len())),
        );
        ledger.record_placements(
            tenant,
            &missed
                .into_iter()
                .map(|it| (Placement { fingerprint: MISSED.to_owned(), ..it }, None))
                .collect::<Vec<_>>(),
        )?;
        self.synced.deleted = if gone.is_empty() { 0 } else { arrival::depart(self.context, &gone)? };
        self.context.corpus.catch_up()
    }

    fn step(&mut self, documents: &[(DocumentId, Vec<String>)]) -> Result<()> {
        let (mapping, keep) = (&self.adoption.mapping, self.adoption.publishing.is_some());
        let ids: Vec<String> = documents.iter().flat_map(|(_, ids)| ids.clone()).collect();
        let mut points: BTreeMap<DocumentId, Vec<CollectionPoint>> = BTreeMap::new();
        for point in self.collection.get(&ids, keep)? {
            points.entry(Chunk::new(mapping, point.payload()).document(&point.id())?).or_default().push(point);
        }
        let (mut trusted, mut others) = (Vec::new(), Vec::new());
        for (id, points) in &points {
            // Adoption trusts only documents that the ledger has never seen, so that it cannot override a decision.
            let unknown = || {
                self.context.corpus.ledger.versions(
                    &self.context.corpus.tenant,
                    &VersionFilter { document: Some(id.clone()), ..Default::default() },
                )
            };
            if self.adoption.synced_at.is_none() && unknown()?.is_empty() { &mut trusted } else { &mut others }
                .push((id, points));
        }
        let assemble = |(id, points): &(&DocumentId, &Vec<CollectionPoint>)| Assembly::new(mapping, id, points);
        let mut versions =
            if trusted.is_empty() { Vec::new() } else { self.trust(trusted.iter().map(assemble).collect())? };
        versions.extend(others.iter().map(|it| self.check(assemble(it)?)));
        let (mut placed, mut outage) = (Vec::new(), None::<Error>);
        for ((id, points), version) in trusted.into_iter().chain(others).zip(versions) {
            match version {
                Ok(version_id) => {
                    let with_text = |point: &&CollectionPoint| Chunk::new(mapping, point.payload()).text().is_some();
                    let marks =
                        points.iter().filter(with_text).map(|point| mark(&point.id(), &point.payload())).collect();
                    let mut ids: Vec<String> = points.iter().map(CollectionPoint::id).collect();
                    ids.sort();
                    let placement = Placement {
                        document_id: id.clone(),
                        version_id,
                        fingerprint: self.fingerprint(marks),
                        points: ids,
                    };
                    placed.push((placement, keep.then_some(points.as_slice())));
                }
                Err(error) if error.code.status() < 500 => self.synced.unread.push(error.at(id).message),
                Err(error) => outage = outage.or(Some(error.at(id))),
            }
        }
        self.context.corpus.ledger.record_placements(&self.context.corpus.tenant, &placed)?;
        outage.map_or(Ok(()), Err)
    }

    fn trust(&mut self, assemblies: Vec<Result<Assembly>>) -> Result<Vec<Result<VersionId>>> {
        let sent =
            |it: Assembly| (it.document, Origin { source: it.source, batch: self.batch.clone(), access: it.access });
        let decisions =
            factwarden_lifecycle::import(self.context, assemblies.into_iter().map(|it| it.map(sent)).collect())?;
        self.synced.imported += decisions.iter().flatten().count();
        Ok(decisions.into_iter().map(|decision| Ok(decision?.version_id)).collect())
    }

    fn check(&mut self, assembly: Assembly) -> Result<VersionId> {
        match arrival::arrive(self.context, assembly, &self.batch)? {
            Arrival::Known(version) => {
                self.synced.matched += 1;
                Ok(version)
            }
            Arrival::Checked(decision) => {
                self.synced.decisions.push(*decision.clone());
                Ok(decision.version_id)
            }
        }
    }
}
