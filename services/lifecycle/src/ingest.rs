//! Checks a document, replays the golden questions, and then publishes or holds it.

use std::collections::HashSet;

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::{Action, Case, Decision, Record, Signals, Verdict},
    document::{Document, Origin, State, Version},
    golden::Golden,
    policy::OnFinding,
};
use factwarden_drift::{Impact, golden_set};
use factwarden_retrieval::Corpus;
use factwarden_store::{Change, Entry, Writer};
use factwarden_verify::Candidate;

use crate::{
    admission::{self, Admission, admit},
    withdraw,
};

pub fn ingest(context: &RequestContext<'_>, document: Document, origin: &Origin, dry_run: bool) -> Result<Decision> {
    let writer = (!dry_run).then(|| context.corpus.ledger.writer(&context.corpus.tenant)).transpose()?;
    let candidate = match admit(context, document, origin, Action::Ingest)? {
        Admission::Standing(decision) => return Ok(*decision),
        Admission::New(candidate) => candidate,
    };
    let set = writer
        .as_ref()
        .map_or_else(|| golden_set::read(&context.corpus), |writer| golden_set::current(&context.corpus, writer));
    let own_rag = context.corpus.answerer.retrieves_for_itself() && set.as_ref().is_ok_and(|set| !set.is_empty());
    if let Some(writer) = writer.as_ref().filter(|_| own_rag || context.policy.on_finding == OnFinding::Rollback) {
        return publish_then_check(context, writer, &candidate, &set);
    }
    let mut signals = candidate.examine(context);
    let impact = Impact::unpublished(&context.corpus, context.policy, &set, &candidate, &mut signals);
    let record = candidate.decide(context, Action::Ingest, signals);
    match writer {
        Some(writer) => {
            context.view(&commit(&context.corpus, &writer, admission::entry(&candidate, record, State::Live), impact)?)
        }
        None => context.view(&record),
    }
}

/// Commits a decision about a candidate. If the candidate ends up live, the new golden answers are committed with it.
pub(crate) fn commit(corpus: &Corpus<'_>, writer: &Writer<'_>, entry: Entry, mut impact: Impact) -> Result<Record> {
    let mut change = Change::default();
    if entry.publishes() {
        impact.settle(&entry.record);
        change.golden = impact.golden;
        change.golden_current = (!impact.partial).then(|| golden_set::stamp(corpus));
    }
    change.entries.push(entry);
    writer.commit_one(change)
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
