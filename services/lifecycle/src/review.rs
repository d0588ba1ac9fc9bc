//! What an analyst can do with a decision: approve, reject or block it.

use std::collections::{BTreeSet, HashSet};

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    decision::{Action, Check, Decision, Finding, Provenance, Record, Signals, Stance},
    document::{State, Version},
    golden::Golden,
    golden_history::Cause,
    ids::{BatchId, DecisionId, DocumentId},
    trust::Credentials,
};
use factwarden_drift::{Impact, golden_set};
use factwarden_retrieval::Corpus;
use factwarden_store::{Change, Entry, VersionFilter, Writer};
use factwarden_verify::{Candidate, override_key};
use jiff::Timestamp;

use crate::{
    admission, ingest,
    queue::{self, Waiting},
    withdraw::{self, from_publication, ruling},
};

/// Builds an analyst's decision from an earlier decision's signals, keeping the names of the models that produced them.
pub(crate) fn ruling_on(
    context: &RequestContext<'_>,
    version: &Version,
    action: Action,
    earlier: Record,
    reason: &str,
) -> Result<Record> {
    Ok(Record { models: earlier.models, ..ruling(context, version, action, earlier.case.signals, reason)? })
}

/// Rejects a version that waits for review, or blocks it temporarily if `until` is given.
pub fn refuse(
    context: &RequestContext<'_>,
    id: &DecisionId,
    until: Option<Timestamp>,
    reason: &str,
) -> Result<Vec<Decision>> {
    if until.is_some_and(|until| until <= Timestamp::now()) {
        return Err(Code::InvalidRequest.error("the time to block until has already passed"));
    }
    let writer = context.corpus.ledger.writer(&context.corpus.tenant)?;
    let (action, state) =
        if until.is_some() { (Action::Block, State::Blocked) } else { (Action::Reject, State::Rejected) };
    let mut change = Change::default();
    for Waiting { record: held, version } in queue::review_of(context, id)? {
        let record = ruling_on(context, &version, action, held, reason)?;
        let version = Version { queued: false, blocked_until: until, ..version };
        change.entries.push(Entry::new(record, from_publication(&context.corpus, version, state, &HashSet::new())?));
    }
    withdraw::commit(context, &writer, change)
}

pub fn approve(context: &RequestContext<'_>, id: &DecisionId, reason: &str) -> Result<Vec<Decision>> {
    let writer = context.corpus.ledger.writer(&context.corpus.tenant)?;
    approve_each(context, &writer, queue::review_of(context, id)?, reason)
}

/// Approves every version of a batch that waits for review.
pub fn approve_batch(context: &RequestContext<'_>, batch: BatchId, reason: &str) -> Result<Vec<Decision>> {
    let writer = context.corpus.ledger.writer(&context.corpus.tenant)?;
    let none = Code::NotFound.error(format!("nothing of the batch {batch} waits for review"));
    let waiting = queue::queued(context, VersionFilter { batch: Some(batch), ..Default::default() })?;
    if waiting.is_empty() { Err(none) } else { approve_each(context, &writer, waiting, reason) }
}

fn approve_each(
    context: &RequestContext<'_>,
    writer: &Writer<'_>,
    waiting: Vec<Waiting>,
    reason: &str,
) -> Result<Vec<Decision>> {
    let seen: BTreeSet<String> = waiting.iter().flat_map(|it| shown_findings(&it.record)).collect();
    in_turn(context, waiting, |Waiting { record: held, version }| match version.state {
        State::Live => let_stand(context, writer, held, version, reason),
        _ => publish(context, writer, &held, version, Some(&seen), reason),
    })
}

/// Rules on each version. If the first is refused, so is the request. A later one that is refused is returned as its
/// new hold.
pub(crate) fn in_turn(
    context: &RequestContext<'_>,
    all: Vec<Waiting>,
    rule: impl Fn(Waiting) -> Result<Record>,
) -> Result<Vec<Decision>> {
    let mut decisions = Vec::new();
    for one in all {
        let id = one.version.id.clone();
        decisions.push(match rule(one) {
            Err(error) if !decisions.is_empty() && error.code == Code::Conflict => {
                admission::standing(context, &context.corpus.version(&id)?)?
            }
            record => context.view(&record?)?,
        });
    }
    Ok(decisions)
}

/// Returns a key for each finding that an analyst was shown, so that the findings of two records can be compared.
fn findings(record: &Record) -> BTreeSet<String> {
    let findings = Decision::of(record).findings.into_iter().filter(|finding| finding.check != Check::Trust);
    findings.map(|finding| finding_key(&finding, finding.expected.as_deref())).collect()
}

fn finding_key(finding: &Finding, expected: Option<&str>) -> String {
    format!("{} {:?} {:?} {expected:?}", finding.check, finding.question_id, finding.quote)
}

/// Adds a key for each further piece of evidence that the findings listed, since any of them may come first next time.
fn shown_findings(record: &Record) -> BTreeSet<String> {
    let mut keys = findings(record);
    for reason in record.outcome.reasons.iter().filter(|reason| reason.check == Check::Contradiction && reason.stops) {
        let (finding, claim) = (Finding::of(reason, record), record.case.signals.claims.get(reason.signal));
        let listed = claim.iter().flat_map(|claim| &claim.evidence).filter(|piece| piece.counts(&record.policy));
        keys.extend(listed.filter_map(|piece| Some(finding_key(&finding, Some(piece.expected.as_ref()?.text())))));
    }
    keys
}

/// Returns the live version that this one would replace, which has another id if this one renames it.
fn replaced_now(corpus: &Corpus<'_>, version: &Version) -> Result<Option<Version>> {
    let earlier = version.replaces.as_ref().map(|id| corpus.version(id)).transpose()?;
    let live = corpus.ledger.live(&corpus.tenant, &version.document_id)?;
    Ok(live.or(earlier.filter(|earlier| earlier.state == State::Live)))
}

/// Returns how the version was submitted: by `verify`, which publishes nothing, or by `ingest`.
fn came_by(corpus: &Corpus<'_>, record: &Record) -> Result<Action> {
    match (record.case.action, &record.follows) {
        (Action::Verify, _) => Ok(Action::Verify),
        (Action::Reject | Action::Block | Action::Requeue, Some(earlier)) => {
            came_by(corpus, &corpus.ledger.record(&corpus.tenant, earlier)?)
        }
        _ => Ok(Action::Ingest),
    }
}

/// Checks a version again and accepts it. With `seen`, this is an approval that covers only those findings. Without
/// `seen`, it is a restore.
pub(crate) fn publish(
    context: &RequestContext<'_>,
    writer: &Writer<'_>,
    held: &Record,
    version: Version,
    seen: Option<&BTreeSet<String>>,
    reason: &str,
) -> Result<Record> {
    let Corpus { ledger, tenant, .. } = &context.corpus;
    let action = if seen.is_some() { Action::Approve } else { Action::Restore };
    ruling(context, &version, action, Signals::default(), reason)?;
    let (live, way) = (replaced_now(&context.corpus, &version)?, came_by(&context.corpus, held)?);
    let restored =
        held.effects.iter().find(|effect| effect.state == State::Live).map(|effect| effect.version_id.clone());
    let expected = if held.case.was_live { restored } else { version.replaces.clone() };
    let replaces = live.as_ref().map(|live| live.id.clone());
    let overtaken = way == Action::Ingest && replaces != expected;
    if let Some(live) = live.as_ref().filter(|live| !context.caller.may_read(&live.origin.access)) {
        return Err(admission::may_not_replace(context, &live.document_id));
    }
    let widens = live.as_ref().is_some_and(|live| admission::is_wider(&version.origin.access, &live.origin.access));
    // A restore forgives the findings as an approval does, so that the baselines follow it and `drift` lets it stand.
    let provenance = match (overtaken, seen) {
        (true, _) if widens => vec![Provenance::Overtaken, Provenance::WidensAccess],
        (true, _) => vec![Provenance::Overtaken],
        (false, None) => vec![Provenance::Approved(held.id.clone())],
        (false, Some(_)) => Vec::new(),
    };
    let candidate = Candidate {
        original: ledger.content(tenant, &version)?.ok_or_else(|| Code::Conflict.error("its text was erased"))?,
        document: context.corpus.document(Version { replaces, approved: !overtaken, ..version.clone() })?,
        previous: live.map(|live| context.corpus.document(live)).transpose()?,
        provenance,
        follows: Some(held.id.clone()),
        reverts_to: held.case.signals.reverts_to.clone(),
        batch: None,
    };
    let mut signals = candidate.examine(context);
    // Only the held decision knows which sentences merely moved between the documents of its batch.
    if !overtaken && held.case.action == Action::Ingest && version.origin.batch.is_mirrored() {
        signals.changes.clone_from(&held.case.signals.changes);
    }
    let replays = way == Action::Ingest || !held.case.signals.answers.is_empty();
    let mut impact = if replays {
        Impact::unpublished(
            &context.corpus,
            context.policy,
            &golden_set::current(&context.corpus, writer),
            &candidate,
            &mut signals,
        )
    } else {
        Impact::default()
    };
    if let Some(error) = signals.errors.first() {
        return Err(Code::Unreachable.error(format!("nothing was changed, because {error}")));
    }
    let unvetted = signals.credentials.clone().map(|it| Credentials { vetted: version.imported, ..it });
    let again = candidate.decide(context, way, Signals { credentials: unvetted, ..signals.clone() });
    let new = seen.map_or(0, |seen| findings(&again).difference(seen).count());
    if overtaken || new > 0 {
        let why = if overtaken {
            "the document's live version has changed since that decision".to_owned()
        } else {
            format!("there are new findings ({new}) since that decision")
        };
        let message = format!("refused: {why}. It was judged again, and waits for review as decision {}", again.id);
        let version = Version {
            state: State::Held,
            queued: true,
            approved: false,
            blocked_until: None,
            ..candidate.version().clone()
        };
        writer.commit(Change { entries: vec![Entry::new(again, vec![version])], ..Change::default() })?;
        return Err(Code::Conflict.error(message));
    }
    let record = ruling(context, &version, action, signals, reason)?;
    let mut entry =
        admission::entry(&candidate, record, if way == Action::Verify { State::Checked } else { State::Live });
    forgive(&mut entry);
    let was_blamed = |golden: &&mut Golden| {
        held.case.signals.answers.iter().any(|it| it.blame.is_some() && it.question_id == golden.id)
    };
    impact.golden.iter_mut().filter(was_blamed).for_each(|golden| golden.accepted.push(version.id.clone()));
    let record = ingest::commit(&context.corpus, writer, entry, impact)?;
    // The user's own RAG system could not be asked before publication, so its answers are recorded as approved only
    // now.
    if context.corpus.answerer.retrieves_for_itself() && way == Action::Ingest {
        let golden = approved_answers(&context.corpus, writer, &last_measured(&context.corpus, held)?)?;
        writer.commit(Change { golden, golden_cause: Some(Cause::of(&record)), ..Change::default() })?;
    }
    Ok(record)
}

/// Returns the record, or the last one about its version before it, that has golden answers. An analyst's rollback has none.
fn last_measured(corpus: &Corpus<'_>, record: &Record) -> Result<Record> {
    let mut last = record.clone();
    while let Some(id) = last.follows.clone().filter(|_| last.case.signals.answers.is_empty()) {
        let earlier = corpus.ledger.record(&corpus.tenant, &id)?;
        if earlier.case.version_id != record.case.version_id {
            break;
        }
        last = earlier;
    }
    Ok(last)
}

/// Approves a live version that `drift` blamed.
fn let_stand(
    context: &RequestContext<'_>,
    writer: &Writer<'_>,
    blamed: Record,
    version: Version,
    reason: &str,
) -> Result<Record> {
    let record = ruling_on(context, &version, Action::Approve, blamed, reason)?;
    let golden = approved_answers(&context.corpus, writer, &record)?;
    let mut entry = Entry::new(record, vec![Version { approved: true, queued: false, ..version }]);
    forgive(&mut entry);
    let change = Change { entries: vec![entry], golden_edited: !golden.is_empty(), golden, ..Change::default() };
    writer.commit_one(change)
}

/// Returns the current state of the record's golden questions, with the version's answers marked as approved.
fn approved_answers(corpus: &Corpus<'_>, writer: &Writer<'_>, record: &Record) -> Result<Vec<Golden>> {
    let mut record = record.clone();
    record.outcome.reasons.iter_mut().for_each(|reason| reason.stops = false);
    let mut impact = Impact { golden: golden_set::current(corpus, writer)?, partial: false };
    impact.golden.retain(|golden| record.case.signals.answers.iter().any(|signal| signal.question_id == golden.id));
    impact.settle(&record);
    Ok(impact.golden)
}

/// Records the contradictions that an approval overrides, and the other documents that still state the old fact.
fn forgive(entry: &mut Entry) {
    let Record { case, outcome, policy, .. } = &entry.record;
    let mut stale: BTreeSet<DocumentId> = BTreeSet::new();
    for reason in &outcome.reasons {
        match (reason.check, case.signals.claims.get(reason.signal), case.signals.answers.get(reason.signal)) {
            (Check::Contradiction, Some(claim), _) => {
                for piece in
                    claim.evidence.iter().filter(|piece| piece.stance == Stance::Contradicts && piece.counts(policy))
                {
                    entry.overrides.push(override_key(piece, claim));
                    stale.insert(piece.quote.document_id.clone());
                }
            }
            (Check::Drift, _, Some(signal)) => {
                stale.extend(signal.before.iter().filter_map(|before| Some(before.quote.as_ref()?.document_id.clone())))
            }
            _ => {}
        }
    }
    stale.retain(|document| *document != case.document_id && Some(document) != case.signals.renamed_from.as_ref());
    entry.record.stale = stale.into_iter().collect();
}
