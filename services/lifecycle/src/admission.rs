//! Looks an incoming document up in the ledger. Either an earlier decision still applies to it, or it becomes a
//! candidate version.

use std::sync::Arc;

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Error, Result,
    decision::{Action, Decision, Provenance, Record, Verdict},
    document::{Document, Origin, State, Version},
    ids::{DecisionId, DocumentId, Label, VersionId},
    policy::OnFinding,
    text::ParsedDocument,
};
use factwarden_formats::PARSER;
use factwarden_retrieval::{Corpus, DocumentVersion};
use factwarden_store::{DecisionFilter, Entry, VersionFilter};
use factwarden_verify::Candidate;
use jiff::{SignedDuration, Timestamp};

use crate::signature;

pub enum Admission {
    Standing(Box<Decision>),
    New(Box<Candidate>),
}

/// What the caller already knows about a document.
#[derive(Default)]
pub(crate) struct Circumstances {
    /// The live version that the document replaces, if that has another id.
    pub renamed: Option<Version>,
    /// Whether a hold of the same content is out of date, so that it must be judged again.
    pub is_hold_outdated: bool,
    /// The document's passages, if it has been parsed already.
    pub parsed: Option<Arc<ParsedDocument>>,
}

pub fn admit(context: &RequestContext<'_>, document: Document, origin: &Origin, action: Action) -> Result<Admission> {
    admit_under(context, document, origin, action, Circumstances::default())
}

/// Looks a candidate up again after its checks, which ran beside other requests. Returns `None` if nothing changed.
pub(crate) fn admit_again(
    context: &RequestContext<'_>,
    candidate: &Candidate,
    action: Action,
) -> Result<Option<Admission>> {
    admit_again_under(context, candidate, action, Circumstances::default())
}

pub(crate) fn admit_again_under(
    context: &RequestContext<'_>,
    candidate: &Candidate,
    action: Action,
    circumstances: Circumstances,
) -> Result<Option<Admission>> {
    let known = Circumstances { parsed: Some(candidate.document.parsed.clone()), ..circumstances };
    let facts = |it: &Candidate| {
        let replaced =
            it.previous.as_ref().map(|previous| (previous.version.id.clone(), previous.version.decision_id.clone()));
        (it.follows.clone(), it.provenance.clone(), replaced, it.reverts_to.clone())
    };
    Ok(match admit_under(context, candidate.original.clone(), &candidate.version().origin, action, known)? {
        Admission::New(now) if facts(&now) == facts(candidate) => None,
        changed => Some(changed),
    })
}

pub(crate) fn admit_under(
    context: &RequestContext<'_>,
    document: Document,
    origin: &Origin,
    action: Action,
    circumstances: Circumstances,
) -> Result<Admission> {
    let Corpus { ledger, tenant, .. } = &context.corpus;
    let content_hash = document.content_hash();
    let mut twins =
        ledger.versions(tenant, &VersionFilter { content_hash: Some(content_hash.clone()), ..Default::default() })?;
    twins.retain(|twin| context.caller.may_read(&twin.origin.access));
    let live = ledger.live(tenant, &document.id)?;
    // Where a pipeline only verifies, no version is live, and the one that it serves is the last that was allowed.
    let mut guarded: Vec<Vec<Label>> = live.iter().map(|live| live.origin.access.clone()).collect();
    guarded.extend((action == Action::Verify).then(|| ledger.last_good_access(tenant, &document.id)).transpose()?);
    if !guarded.iter().all(|access| context.caller.may_read(access)) {
        return Err(may_not_replace(context, &document.id));
    }
    let own = live.as_ref().filter(|live| live.content_hash == content_hash);
    let mut same: Vec<&Version> = twins.iter().rev().filter(|twin| twin.document_id == document.id).collect();
    if let Some(live) = own.filter(|live| live.origin.access == origin.access)
        && ledger.content(tenant, live)?.is_some_and(|stored| stored.metadata == document.metadata)
    {
        return Ok(Admission::Standing(standing(context, live)?.into()));
    }
    let was_published =
        |twin: &&&Version| matches!(twin.state, State::Superseded | State::Deleted) && twin.published.is_some();
    let reverts_to = same.iter().find(was_published).filter(|_| own.is_none()).map(|twin| twin.id.clone());
    // If this text is already live, only its labels or metadata change, so most earlier decisions on it do not apply.
    same.retain(|twin| own.is_none() || twin.origin.access == origin.access && twin.published.is_none());
    let (mut reused, signed) = (None, signature::check(&document, &origin.source, context.policy));
    for twin in same {
        let stands = match twin.state {
            _ if twin.erased => true,
            State::RolledBack => true,
            // A rejection stands only if an analyst made it or its cause remains. Otherwise anyone could keep a text
            // out for good by sending it first with a false signature.
            State::Rejected => {
                let case = ledger.record(tenant, &twin.decision_id)?.case;
                let by_analyst = |known: &Provenance| matches!(known, Provenance::Rejected(_));
                let cause_remains = signed == Some(false) || context.policy.blocked_sources.contains(&origin.source);
                cause_remains || case.action == Action::Reject || case.signals.provenance.iter().any(by_analyst)
            }
            State::Blocked => twin.blocked_until.is_some_and(|until| until > Timestamp::now()),
            State::Held => {
                let record = ledger.record(tenant, &twin.decision_id)?;
                let more_is_asked =
                    action == Action::Import || action == Action::Ingest && record.case.action == Action::Verify;
                !record.outcome.failed() && !more_is_asked && !circumstances.is_hold_outdated
            }
            State::Checked => false,
            State::Live | State::Superseded | State::Deleted => continue,
        };
        if stands {
            return Ok(Admission::Standing(standing(context, twin)?.into()));
        }
        reused = reused.or(Some(twin).filter(|twin| twin.origin.access == origin.access && twin.published.is_none()));
    }
    let parsed = circumstances.parsed.map_or_else(|| factwarden_formats::read(&document).map(Arc::new), Ok)?;
    // A file that is only renamed is as trusted as it was.
    let moved = circumstances.renamed.clone().filter(|old| old.content_hash == content_hash);
    guarded.extend(circumstances.renamed.iter().filter(|_| live.is_none()).map(|old| old.origin.access.clone()));
    let live = live.or(circumstances.renamed);
    let version = Version {
        id: reused.map_or_else(VersionId::generate, |twin| twin.id.clone()),
        document_id: document.id.clone(),
        content_hash,
        state: State::Held,
        origin: origin.clone(),
        imported: action == Action::Import || moved.as_ref().is_some_and(|old| old.imported),
        approved: reused.or(moved.as_ref()).is_some_and(|twin| twin.approved),
        queued: false,
        erased: false,
        signed: signed == Some(true),
        dated: document.dated(),
        parser: PARSER.to_owned(),
        replaces: live.as_ref().map(|live| live.id.clone()),
        published: None,
        decision_id: DecisionId::generate(),
        received_at: Timestamp::now(),
        blocked_until: None,
    };
    let mut provenance = if action == Action::Import {
        Vec::new()
    } else {
        provenance(&context.corpus, &version, &twins, live.as_ref(), &guarded)?
    };
    provenance.extend((signed == Some(false)).then_some(Provenance::BadSignature));
    Ok(Admission::New(Box::new(Candidate {
        original: document,
        follows: reused.map(|twin| twin.decision_id.clone()),
        document: Arc::new(DocumentVersion::new(version, parsed)),
        previous: live.map(|live| context.corpus.document(live)).transpose()?,
        provenance,
        reverts_to,
        batch: None,
    })))
}

pub(crate) fn may_not_replace(context: &RequestContext<'_>, id: &DocumentId) -> Error {
    Code::Forbidden.error(format!("the key {:?} may not replace {id}: it lacks its access labels", context.caller.name))
}

fn provenance(
    corpus: &Corpus<'_>,
    new: &Version,
    twins: &[Version],
    live: Option<&Version>,
    earlier_labels: &[Vec<Label>],
) -> Result<Vec<Provenance>> {
    let mut known = Vec::new();
    let in_force = |twin: &&Version| twin.approved && matches!(twin.state, State::Live | State::Checked);
    // Approving a text does not approve using that text to overwrite a different document.
    let approval = twins.iter().filter(in_force).find(|twin| twin.document_id == new.document_id || live.is_none());
    known.extend(approval.map(|twin| Provenance::Approved(twin.decision_id.clone())));
    for twin in twins.iter().filter(|_| approval.is_none()) {
        let decision = twin.decision_id.clone();
        let barred = match twin.state {
            State::Rejected if corpus.ledger.record(&corpus.tenant, &decision)?.case.action == Action::Reject => {
                Provenance::Rejected(decision)
            }
            State::Blocked if twin.blocked_until.is_some_and(|until| until > new.received_at) => {
                Provenance::Withdrawn(decision)
            }
            State::RolledBack => Provenance::Withdrawn(decision),
            _ if twin.erased => Provenance::Withdrawn(decision),
            _ => continue,
        };
        known.push(barred);
    }
    let foreign = live.filter(|live| live.origin.source != new.origin.source);
    let approved_so =
        approval.is_some_and(|twin| twin.origin.source == new.origin.source && twin.replaces == new.replaces);
    known.extend(
        foreign.filter(|_| !approved_so).map(|live| Provenance::ReplacesOtherSource(live.origin.source.clone())),
    );
    let widens = earlier_labels.iter().any(|old| is_wider(&new.origin.access, old));
    let approved_as_wide = approval.is_some_and(|twin| twin.origin.access == new.origin.access);
    known.extend((widens && !approved_as_wide).then_some(Provenance::WidensAccess));
    Ok(known)
}

/// Whether someone could read a document with the `new` labels who could not with the `old` ones.
pub(crate) fn is_wider(new: &[Label], old: &[Label]) -> bool {
    !old.is_empty() && (new.is_empty() || new.iter().any(|label| !old.contains(label)))
}

/// Returns the decision that applies to a version, with the version's current state.
pub fn standing(context: &RequestContext<'_>, version: &Version) -> Result<Decision> {
    let mut record = context.corpus.ledger.record(&context.corpus.tenant, &version.decision_id)?;
    // For a version that a rollback restored, use the decision that originally published it.
    if record.case.version_id != version.id {
        let filter =
            DecisionFilter { document: Some(version.document_id.clone()), limit: Some(1000), ..Default::default() };
        let mut records = context.corpus.ledger.records(&context.corpus.tenant, &filter)?.into_iter();
        let own = |record: &Record| record.case.version_id == version.id && record.outcome.verdict == Verdict::Allow;
        record = records.find(own).unwrap_or(record);
    }
    Ok(Decision { state: Some(version.state), repeated: true, ..context.view(&record)? })
}

/// Builds the ledger entry that applies a decision to the candidate. `passed` is its new state if it is let through.
pub fn entry(candidate: &Candidate, record: Record, passed: State) -> Entry {
    let mut version = candidate.version().clone();
    version.state = match (record.outcome.verdict, record.policy.on_finding) {
        (Verdict::Reject, _) => State::Rejected,
        (Verdict::Allow, _) | (_, OnFinding::Shadow) => passed,
        (_, OnFinding::Block) if !record.outcome.failed() => State::Blocked,
        _ => State::Held,
    };
    version.queued = version.state == State::Held;
    let hours = SignedDuration::from_hours(record.policy.block_hours.into());
    version.blocked_until = record.at.checked_add(hours).ok().filter(|_| version.state == State::Blocked);
    let replaced = candidate.previous.as_ref().filter(|_| version.state == State::Live);
    let retired =
        replaced.map(|previous| Version { state: State::Superseded, queued: false, ..previous.version.clone() });
    let versions = retired.into_iter().chain([version]).collect();
    Entry { record, versions, content: Some(candidate.original.clone()), overrides: Vec::new() }
}
