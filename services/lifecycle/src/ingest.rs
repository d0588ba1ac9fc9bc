//! Checks a document, replays the golden questions, and then publishes or holds it.

use std::collections::HashSet;

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::{Action, Case, Decision, Record, Signals, Verdict},
    document::{Document, Origin, State, Version},
    policy::OnFinding,
    work,
};
use factwarden_drift::{Impact, golden_set};
use factwarden_retrieval::Corpus;
use factwarden_store::{Change, Entry, Lock, Writer};
use factwarden_verify::Candidate;

use crate::{
    admission::{self, Admission, admit, admit_again},
    checks::{Checked, Checks, wait_for_room},
    withdraw,
};

pub fn ingest(context: &RequestContext<'_>, document: Document, origin: &Origin, dry_run: bool) -> Result<Decision> {
    let corpus @ Corpus { ledger, tenant, .. } = &context.corpus;
    if dry_run {
        work::note_dry_run();
    }
    let _in_order = (!dry_run).then(|| ledger.lock(tenant, Lock::Document(&document.id))).transpose()?;
    let _room = wait_for_room(corpus, &document)?;
    if !dry_run && context.policy.on_finding == OnFinding::Rollback {
        // The lock is kept throughout, so that a live document that is not yet checked is never evidence against another.
        let writer = ledger.writer(tenant)?;
        return match admit(context, document, origin, Action::Ingest)? {
            Admission::Standing(decision) => Ok(*decision),
            Admission::New(new) => publish_then_check(context, &writer, &new, None),
        };
    }
    let mut admitted = admit(context, document, origin, Action::Ingest)?;
    loop {
        let candidate = match admitted {
            Admission::Standing(decision) => return Ok(*decision),
            Admission::New(candidate) => candidate,
        };
        let mut checks = Checks::run(context, std::slice::from_ref(&*candidate), None)?;
        if dry_run {
            return context.view(&candidate.decide(context, Action::Ingest, checks.results.remove(0).signals));
        }
        // If the embedder fails, so did the checks, and the document is held.
        let vectors = corpus.embed_documents(&[&candidate.document]).unwrap_or_default();
        let writer = checks.finish(corpus)?;
        let Checked { before_replay, signals, impact } = checks.results.remove(0);
        if let Some(changed) = admit_again(context, &candidate, Action::Ingest)? {
            admitted = changed;
            continue;
        }
        if corpus.answerer.retrieves_for_itself() && !ledger.golden(tenant)?.is_empty() {
            return publish_then_check(context, &writer, &candidate, Some(before_replay));
        }
        let entry = admission::entry(&candidate, candidate.decide(context, Action::Ingest, signals), State::Live);
        return context.view(&writer.commit_one(Change { vectors, ..change(corpus, entry, impact) })?);
    }
}

/// Commits a decision about a candidate. If the candidate ends up live, the new golden answers are committed with it.
pub(crate) fn commit(corpus: &Corpus<'_>, writer: &Writer<'_>, entry: Entry, impact: Impact) -> Result<Record> {
    writer.commit_one(change(corpus, entry, impact))
}

fn change(corpus: &Corpus<'_>, entry: Entry, mut impact: Impact) -> Change {
    let mut change = Change::default();
    if entry.publishes() {
        impact.settle(&entry.record);
        change.golden = impact.golden;
        change.golden_current = (!impact.partial).then(|| golden_set::stamp(corpus));
    }
    change.entries.push(entry);
    change
}

/// Publishes a candidate and then replays the golden questions. `examined` is what the checks of its text found; without
/// it, those checks follow publication too.
fn publish_then_check(
    context: &RequestContext<'_>,
    writer: &Writer<'_>,
    candidate: &Candidate,
    examined: Option<Signals>,
) -> Result<Decision> {
    let (set, unchecked) = (&golden_set::current(&context.corpus, writer), examined.is_none());
    let mut signals =
        examined.unwrap_or_else(|| Signals { provenance: candidate.provenance.clone(), ..Signals::default() });
    let pending = if unchecked {
        "claims and golden replay: they follow publication"
    } else {
        "golden replay: it follows publication"
    };
    let first = Signals {
        not_checked: signals.not_checked.iter().cloned().chain([pending.to_owned()]).collect(),
        ..signals.clone()
    };
    let mut entry = admission::entry(candidate, candidate.decide(context, Action::Ingest, first), State::Live);
    // The version stays queued until its checks finish, so that an analyst sees it if the process crashes first.
    entry.versions.iter_mut().filter(|version| version.state == State::Live).for_each(|version| version.queued = true);
    let published = commit(&context.corpus, writer, entry, Impact { partial: true, ..Impact::default() })?;
    let version = context.corpus.version(&candidate.version().id)?;
    if version.state != State::Live {
        return context.view(&published);
    }
    if unchecked {
        signals = candidate.examine(context);
    }
    signals
        .errors
        .extend(context.corpus.catch_up().err().map(|error| format!("the document could not be indexed: {error}")));
    let impact = Impact::measure(&context.corpus, context.policy, set, candidate, &mut signals);
    let record =
        Record { follows: Some(published.id), ..context.decide(Case::about(&version, Action::Recheck, signals)) };
    let versions = match record.outcome.verdict {
        Verdict::Rollback => withdraw::from_publication(
            &context.corpus,
            Version { queued: true, ..version },
            State::RolledBack,
            &HashSet::new(),
        )?,
        _ => vec![Version { queued: record.outcome.failed(), ..version }],
    };
    context.view(&commit(&context.corpus, writer, Entry::new(record, versions), impact)?)
}
