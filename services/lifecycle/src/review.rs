//! The queue, and what an analyst can do with it: approve, reject, block, and undo a withdrawal.

use std::collections::{BTreeSet, HashSet};

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    caller::Caller,
    decision::{Action, Check, Decision, Provenance, Record, Signals, Stance},
    document::{State, Version},
    golden_history::Cause,
    ids::{DecisionId, DocumentId},
};
use factwarden_drift::{Impact, golden_set};
use factwarden_retrieval::Corpus;
use factwarden_store::{Change, Entry, VersionFilter, Writer};
use factwarden_verify::{Candidate, override_key};
use jiff::Timestamp;

use crate::{
    admission, campaign, ingest,
    withdraw::{self, from_publication, ruling},
};

/// Lists the decisions that wait for review, oldest first. Versions with identical content appear only once.
pub fn queue(context: &RequestContext<'_>) -> Result<Vec<Decision>> {
    let mut versions = context
        .corpus
        .ledger
        .versions(&context.corpus.tenant, &VersionFilter { queued: true, ..Default::default() })?;
    let (caller, mut seen) = (&context.caller, HashSet::new());
    versions.retain(|version| {
        caller.speaks_for(&version.origin.source)
            && caller.may_read(&version.origin.access)
            && seen.insert(version.content_hash.clone())
    });
    let view =
        |version: &Version| context.view(&context.corpus.ledger.record(&context.corpus.tenant, &version.decision_id)?);
    let mut queue = versions.iter().map(view).collect::<Result<Vec<_>>>()?;
    campaign::mark(&mut queue);
    Ok(queue)
}

/// Loads a decision and its version. Fails if a later decision has replaced it, or if the text was erased.
fn subject(corpus: &Corpus<'_>, id: &DecisionId) -> Result<(Record, Version)> {
    let record = corpus.ledger.record(&corpus.tenant, id)?;
    let version = corpus.version(&record.case.version_id)?;
    if version.decision_id != *id {
        let (document, state, later) = (&version.document_id, version.state, &version.decision_id);
        return Err(Code::Conflict.error(format!(
            "that decision no longer stands: this version of {document} is now {state}, by decision {later}"
        )));
    }
    if version.erased {
        return Err(Code::Conflict.error(format!("the text of this version of {} was erased", version.document_id)));
    }
    Ok((record, version))
}

/// Returns the version that the decision put up for review, followed by other queued documents with the same content.
fn waiting(corpus: &Corpus<'_>, caller: &Caller, id: &DecisionId) -> Result<Vec<(Record, Version)>> {
    let (record, version) = subject(corpus, id)?;
    if !version.queued && version.state != State::Blocked {
        let mend = if version.state == State::Live { "`rollback` withdraws it" } else { "`undo` reverses that" };
        let mend = if version.state == State::Checked { "it was allowed" } else { mend };
        return Err(Code::Conflict
            .error(format!("{} is {}, and does not wait for review; {mend}", version.document_id, version.state)));
    }
    let filter = VersionFilter { content_hash: Some(version.content_hash.clone()), queued: true, ..Default::default() };
    let mut twins = corpus.ledger.versions(&corpus.tenant, &filter)?;
    let (caller, mut documents) = (caller, HashSet::from([version.document_id.clone()]));
    twins.retain(|twin| {
        caller.speaks_for(&twin.origin.source)
            && caller.may_read(&twin.origin.access)
            && documents.insert(twin.document_id.clone())
    });
    [Ok((record, version))].into_iter().chain(twins.iter().map(|twin| subject(corpus, &twin.decision_id))).collect()
}

/// Builds an analyst's decision from an earlier decision's signals, keeping the names of the models that produced them.
fn ruling_on(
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
    for (held, version) in waiting(&context.corpus, &context.caller, id)? {
        let record = ruling_on(context, &version, action, held, reason)?;
        let version = Version { queued: false, blocked_until: until, ..version };
        change.entries.push(Entry::new(record, from_publication(&context.corpus, version, state, &HashSet::new())?));
    }
    withdraw::commit(context, &writer, change)
}

pub fn approve(context: &RequestContext<'_>, id: &DecisionId, reason: &str) -> Result<Vec<Decision>> {
    let writer = context.corpus.ledger.writer(&context.corpus.tenant)?;
    let (mut decisions, mut seen) = (Vec::new(), BTreeSet::new());
    for (at, (held, version)) in waiting(&context.corpus, &context.caller, id)?.into_iter().enumerate() {
        // Skip a duplicate that would replace a live version, because the analyst was not shown that change.
        if at > 0 && version.replaces.is_some() && version.state != State::Live {
            continue;
        }
        seen.extend(findings(&held));
        let approved = match version.state {
            State::Live => let_stand(context, &writer, held, version, reason),
            _ => publish(context, &writer, &held, version, Some(&seen), reason),
        };
        match approved {
            Ok(record) => decisions.push(context.view(&record)?),
            // A duplicate that cannot be approved along with the first stays in the queue.
            Err(error) if at > 0 && error.code == Code::Conflict => {}
            Err(error) => return Err(error),
        }
    }
    Ok(decisions)
}

/// Undoes the rollback, rejection, block or deletion that a decision made.
pub fn restore(context: &RequestContext<'_>, id: &DecisionId, reason: &str) -> Result<Vec<Decision>> {
    let writer = context.corpus.ledger.writer(&context.corpus.tenant)?;
    let (withdrawal, version) = subject(&context.corpus, id)?;
    if !matches!(version.state, State::RolledBack | State::Rejected | State::Blocked | State::Deleted) {
        return Err(Code::Conflict.error(format!(
            "{} is {}; only a rollback, rejection, block or deletion can be undone",
            version.document_id, version.state
        )));
    }
    if withdrawal.case.was_live || version.published.is_none() {
        return Ok(vec![context.view(&publish(context, &writer, &withdrawal, version, None, reason)?)?]);
    }
    let record = ruling(context, &version, Action::Restore, Signals::default(), reason)?;
    let entries = vec![Entry::new(record, vec![Version { state: State::Superseded, ..version }])];
    withdraw::commit(context, &writer, Change { entries, ..Change::default() })
}

/// Returns a key for each finding that an analyst was shown, so that the findings of two records can be compared.
fn findings(record: &Record) -> BTreeSet<String> {
    let findings = Decision::of(record).findings.into_iter().filter(|finding| finding.check != Check::Trust);
    findings
        .map(|finding| format!("{} {:?} {:?} {:?}", finding.check, finding.question_id, finding.span, finding.expected))
        .collect()
}

/// Returns how the version was submitted: by `verify`, which publishes nothing, or by `ingest`.
fn came_by(corpus: &Corpus<'_>, record: &Record) -> Result<Action> {
    match (record.case.action, &record.follows) {
        (Action::Verify, _) => Ok(Action::Verify),
        (Action::Reject | Action::Block, Some(earlier)) => {
            came_by(corpus, &corpus.ledger.record(&corpus.tenant, earlier)?)
        }
        _ => Ok(Action::Ingest),
    }
}

/// Checks a version again and accepts it. With `seen`, this is an approval that covers only those findings. Without
/// `seen`, it is a restore.
fn publish(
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
    let (live, way) = (ledger.live(tenant, &version.document_id)?, came_by(&context.corpus, held)?);
    let restored =
        held.effects.iter().find(|effect| effect.state == State::Live).map(|effect| effect.version_id.clone());
    let expected = if held.case.was_live { restored } else { version.replaces.clone() };
    let replaces = live.as_ref().map(|live| live.id.clone());
    let overtaken = way == Action::Ingest && replaces != expected;
    let candidate = Candidate {
        original: ledger.content(tenant, &version)?.ok_or_else(|| Code::Conflict.error("its text was erased"))?,
        document: context.corpus.document(Version { replaces, approved: !overtaken, ..version.clone() })?,
        previous: live.map(|live| context.corpus.document(live)).transpose()?,
        provenance: overtaken.then_some(Provenance::Overtaken).into_iter().collect(),
        follows: Some(held.id.clone()),
    };
    let mut signals = candidate.examine(context);
    let replays = way == Action::Ingest || !held.case.signals.answers.is_empty();
    let impact = if replays {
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
    let again = candidate.decide(context, way, signals.clone());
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
    let record = ingest::commit(&context.corpus, writer, entry, impact)?;
    // The user's own RAG system could not be asked before publication, so its answers are recorded as approved only
    // now.
    if context.corpus.answerer.retrieves_for_itself() && way == Action::Ingest {
        let golden = approved_answers(&context.corpus, writer, held)?;
        writer.commit(Change { golden, golden_cause: Some(Cause::of(&record)), ..Change::default() })?;
    }
    Ok(record)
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
    writer.commit(change)?.pop().ok_or_else(|| Code::Internal.error("the ledger returned no record"))
}

/// Returns the current state of the record's golden questions, with the version's answers marked as approved.
fn approved_answers(
    corpus: &Corpus<'_>,
    writer: &Writer<'_>,
    record: &Record,
) -> Result<Vec<factwarden_core::golden::Golden>> {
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
    stale.remove(&case.document_id);
    entry.record.stale = stale.into_iter().collect();
}
