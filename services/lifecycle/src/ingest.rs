//! Checks a document, replays the golden questions, and then publishes or holds it.

use std::collections::HashSet;

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::{Action, Case, Decision, Record, Signals, Verdict},
    document::{Document, Origin, State, Version},
    golden::Golden,
    policy::OnFinding,
    work,
};
use factwarden_drift::{Impact, golden_set};
use factwarden_retrieval::Corpus;
use factwarden_store::{Change, Entry, Lock, Writer};
use factwarden_verify::Candidate;

use crate::{
    admission::{self, Admission, admit, admit_again},
    checks::{Checks, wait_for_room},
    withdraw,
};

pub fn ingest(context: &RequestContext<'_>, document: Document, origin: &Origin, dry_run: bool) -> Result<Decision> {
    let corpus @ Corpus { ledger, tenant, .. } = &context.corpus;
    if dry_run {
        work::note_dry_run();
    }
    let _in_order = (!dry_run).then(|| ledger.lock(tenant, Lock::Document(&document.id))).transpose()?;
    let _room = wait_for_room(corpus, &document)?;
    let needs_publication = corpus.answerer.retrieves_for_itself() && !ledger.golden(tenant)?.is_empty();
    if !dry_run && (needs_publication || context.policy.on_finding == OnFinding::Rollback) {
        let writer = ledger.writer(tenant)?;
        return match admit(context, document, origin, Action::Ingest)? {
            Admission::Standing(decision) => Ok(*decision),
            Admission::New(new) => publish_then_check(context, &writer, &new, &golden_set::current(corpus, &writer)),
        };
    }
    let mut admitted = admit(context, document, origin, Action::Ingest)?;
    loop {
        let candidate = match admitted {
            Admission::Standing(decision) => return Ok(*decision),
            Admission::New(candidate) => candidate,
        };
        let mut checks = Checks::run(context, &candidate)?;
        if dry_run {
            return context.view(&candidate.decide(context, Action::Ingest, checks.signals));
        }
        // If the embedder fails, so did the checks, and the document is held.
        let vectors = corpus.embed_documents(&[&candidate.document]).unwrap_or_default();
        let writer = checks.finish()?;
        if let Some(changed) = admit_again(context, &candidate, Action::Ingest)? {
            admitted = changed;
            continue;
        }
        let entry =
            admission::entry(&candidate, candidate.decide(context, Action::Ingest, checks.signals), State::Live);
        return context.view(&writer.commit_one(Change { vectors, ..change(corpus, entry, checks.impact) })?);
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

fn publish_then_check(
    context: &RequestContext<'_>,
    writer: &Writer<'_>,
    candidate: &Candidate,
    set: &Result<Vec<Golden>>,
) -> Result<Decision> {
    let unchecked = context.policy.on_finding == OnFinding::Rollback;
    let mut signals = if unchecked {
        Signals { provenance: candidate.provenance.clone(), ..Signals::default() }
    } else {
        candidate.examine(context)
    };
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
