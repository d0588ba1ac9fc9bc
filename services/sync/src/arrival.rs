//! What the ledger makes of a document that appeared in the collection, changed there, or left it.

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

/// Of one document, this many of the newest versions are compared with what arrived, beside the live one.
const VERSIONS_TRIED: usize = 20;

pub enum Arrival {
    /// It is a version that was judged before.
    Known(VersionId),
    /// It bypassed factwarden, and was judged now.
    Checked(Box<Decision>),
}

fn record(context: &RequestContext<'_>, version: &Version, action: Action, reason: &str) -> Record {
    let record = context.decide(Case::about(version, action, Signals::default()));
    Record { reason: Some(reason.to_owned()), follows: Some(version.decision_id.clone()), ..record }
}

/// Whether a version may be live without another check, once it is seen in the collection.
fn is_expected(corpus: &Corpus<'_>, version: &Version) -> Result<bool> {
    Ok(match version.state {
        State::Checked => true,
        State::Deleted => corpus.ledger.record(&corpus.tenant, &version.decision_id)?.case.action == Action::Depart,
        _ => false,
    })
}

/// The version whose text the chunks are. A superseded one is not looked for: going back to it changes facts again.
fn known(corpus: &Corpus<'_>, assembly: &Assembly) -> Result<Option<Version>> {
    let filter = VersionFilter { document: Some(assembly.document.id.clone()), ..Default::default() };
    let mut versions = corpus.ledger.versions(&corpus.tenant, &filter)?;
    let live = versions.iter().find(|version| version.state == State::Live).cloned();
    versions.retain(|version| match version.state {
        State::Superseded => false,
        // It was allowed against what was live then.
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

/// Makes a version live, if it only waited to be seen in the collection.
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
        // Not recording its place has it judged again by the next sync, and keeps an outage from withdrawing it.
        Some(error) => Err(Code::Unreachable.error(&error.rule)),
        None => Ok(Arrival::Checked(decision.into())),
    }
}

/// Points that were to be withdrawn leave the last good version live. Returns how many documents were deleted.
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
