//! Updates the ledger when a document appears in the collection, changes there, or is removed from it.

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    decision::{Action, Case, Decision, Record, Signals},
    document::{Origin, State, Version},
    ids::{BatchId, VersionId},
};
use factwarden_retrieval::Corpus;
use factwarden_store::{Change, Entry, Placement, VersionFilter};

use crate::assembly::Assembly;

/// An arriving document is compared with its live version and with this many of its newest other versions.
const VERSIONS_TRIED: usize = 20;

pub enum Arrival {
    /// The chunks match a version that was checked before.
    Known(VersionId),
    /// The document bypassed factwarden, so this sync checked it.
    Checked(Box<Decision>),
}

fn record(context: &RequestContext<'_>, version: &Version, action: Action, reason: &str) -> Record {
    let record = context.decide(Case::about(version, action, Signals::default()));
    Record { reason: Some(reason.to_owned()), follows: Some(version.decision_id.clone()), ..record }
}

/// Returns whether a version may go live without another check once it appears in the collection.
fn is_expected(corpus: &Corpus<'_>, version: &Version) -> Result<bool> {
    Ok(match version.state {
        State::Checked => true,
        State::Deleted => corpus.ledger.record(&corpus.tenant, &version.decision_id)?.case.action == Action::Depart,
        _ => false,
    })
}

/// Finds the version that the chunks were cut from. Superseded versions are skipped, because reverting to one changes
/// facts again and so needs a new check.
fn known(corpus: &Corpus<'_>, assembly: &Assembly) -> Result<Option<Version>> {
    let filter = VersionFilter { document: Some(assembly.document.id.clone()), ..Default::default() };
    let mut versions = corpus.ledger.versions(&corpus.tenant, &filter)?;
    let live = versions.iter().find(|version| version.state == State::Live).cloned();
    versions.retain(|version| match version.state {
        State::Superseded => false,
        // An earlier check counts only while the version that it was checked against is still the live one.
        State::Checked => version.replaces.as_ref() == live.as_ref().map(|live| &live.id),
        State::Deleted => live.is_none(),
        _ => true,
    } && !version.erased && version.origin.access == assembly.access);
    versions.sort_by_key(|version| version.state == State::Live);
    for version in versions.into_iter().rev().take(VERSIONS_TRIED + 1) {
        let failed = || corpus.ledger.record(&corpus.tenant, &version.decision_id).map(|it| it.outcome.failed());
        if assembly.is_cut_from(&corpus.document(version.clone())?.parsed.text)
            && !(version.state == State::Held && failed()?)
        {
            return Ok(Some(version));
        }
    }
    Ok(None)
}

/// Makes a version live if it was only waiting to appear in the collection.
pub fn admit(context: &RequestContext<'_>, id: &VersionId) -> Result<()> {
    let writer = context.corpus.ledger.writer(&context.corpus.tenant)?;
    let version = context.corpus.version(id)?;
    if !is_expected(&context.corpus, &version)? {
        return Ok(());
    }
    let live = context.corpus.ledger.live(&context.corpus.tenant, &version.document_id)?;
    let record = record(context, &version, Action::Arrive, "it was allowed before, and is now in the collection");
    let replaces = live.as_ref().map(|live| live.id.clone()).or(version.replaces.clone());
    let retired = live.map(|live| Version { state: State::Superseded, queued: false, ..live });
    let versions = retired.into_iter().chain([Version { state: State::Live, replaces, ..version }]).collect();
    writer.commit(Change { entries: vec![Entry::new(record, versions)], ..Change::default() }).map(drop)
}

pub fn arrive(context: &RequestContext<'_>, assembly: Assembly, batch: &BatchId) -> Result<Arrival> {
    if let Some(version) = known(&context.corpus, &assembly)? {
        if version.state != State::Live {
            admit(context, &version.id)?;
        }
        return Ok(Arrival::Known(version.id));
    }
    let origin = Origin { source: assembly.source, batch: batch.clone(), access: assembly.access };
    let decision = factwarden_lifecycle::ingest(context, assembly.document, &origin, false)?;
    match decision.findings.iter().find(|finding| finding.check == factwarden_core::decision::Check::Error) {
        // An error leaves the placement unrecorded, so the next sync retries and an outage withdraws nothing.
        Some(error) => Err(Code::Unreachable.error(&error.rule)),
        None => Ok(Arrival::Checked(decision.into())),
    }
}

/// Deletes the live versions whose points have left the collection, and returns how many there were. If the points
/// belonged to a held or withdrawn version, the last good version stays live.
pub fn depart(context: &RequestContext<'_>, gone: &[Placement]) -> Result<usize> {
    let Corpus { ledger, tenant, .. } = &context.corpus;
    let writer = ledger.writer(tenant)?;
    let versions = ledger.versions_by_id(tenant, &gone.iter().map(|it| it.version_id.clone()).collect::<Vec<_>>())?;
    let deletion = |version: Version| {
        let record = record(context, &version, Action::Depart, "it is no longer in the collection");
        Entry::new(record, vec![Version { state: State::Deleted, queued: false, ..version }])
    };
    let entries = versions.into_iter().filter(|version| version.state == State::Live).map(deletion).collect();
    let deleted = writer.commit(Change { entries, ..Change::default() })?.len();
    ledger
        .remove_placements(tenant, &gone.iter().map(|it| it.document_id.clone()).collect::<Vec<_>>())
        .map(|()| deleted)
}
