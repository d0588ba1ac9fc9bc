//! The two ways in: `ingest`, which checks a document and then publishes or holds it, and `import`, which trusts it.

use std::collections::HashSet;

use factwarden_answer::Knowledge;
use factwarden_core::{
    Code, Result,
    decision::{Action, Case, Decision, Record, Signals, Verdict},
    document::{Document, Origin, State, Version},
    golden::Golden,
    policy::OnFinding,
};
use factwarden_store::{Change, Entry, Writer};
use factwarden_verify::{Admission, Candidate, Flags, admit};

use crate::{Impact, collection, golden_set, withdraw};

const MAX_BATCH: usize = 1000;

pub fn ingest(knowledge: &Knowledge<'_>, document: Document, flags: &Flags) -> Result<Decision> {
    let origin = flags.origin(knowledge)?;
    let document = collection::prepare(knowledge, &origin)?(document)?;
    let mut decision = judge(knowledge, document, &origin, flags.dry_run)?;
    collection::published(knowledge, [&mut decision]);
    Ok(decision)
}

/// Each document's decision or error, in order, as one batch. An outage ends it, and it can then be sent again.
pub fn ingest_all(
    knowledge: &Knowledge<'_>,
    documents: Vec<Result<Document>>,
    flags: &Flags,
) -> Result<Vec<Result<Decision>>> {
    if documents.len() > MAX_BATCH {
        return Err(Code::TooLarge.error(format!("a batch may have {MAX_BATCH} documents")));
    }
    require_list(flags)?;
    let flags = Flags { batch: Some(flags.origin(knowledge)?.batch), ..flags.clone() };
    let one = |document: Result<Document>| match document.and_then(|document| ingest(knowledge, document, &flags)) {
        Err(error) if error.code.status() >= 500 => Err(error),
        result => Ok(result),
    };
    documents.into_iter().map(one).collect()
}

fn require_list(flags: &Flags) -> Result<()> {
    if flags.file.is_some() || flags.signature.is_some() {
        return Err(
            Code::InvalidRequest.error("this takes a JSON list; give each file as \"data\", with its \"signature\"")
        );
    }
    Ok(())
}

pub(crate) fn judge(knowledge: &Knowledge<'_>, document: Document, origin: &Origin, dry_run: bool) -> Result<Decision> {
    let writer = (!dry_run).then(|| knowledge.ledger.writer(&knowledge.tenant)).transpose()?;
    let candidate = match admit(knowledge, document, origin, Action::Ingest)? {
        Admission::Standing(decision) => return Ok(*decision),
        Admission::New(candidate) => candidate,
    };
    let set =
        writer.as_ref().map_or_else(|| golden_set::read(knowledge), |writer| golden_set::current(knowledge, writer));
    let own_rag = knowledge.engine.answerer.retrieves_for_itself() && set.as_ref().is_ok_and(|set| !set.is_empty());
    if let Some(writer) = writer.as_ref().filter(|_| own_rag || knowledge.policy.on_finding == OnFinding::Rollback) {
        return publish_then_check(knowledge, writer, &candidate, &set);
    }
    let mut signals = candidate.examine(knowledge);
    let impact = Impact::unpublished(knowledge, &set, &candidate, &mut signals);
    let record = candidate.decide(knowledge, Action::Ingest, signals);
    match writer {
        Some(writer) => knowledge.view(&commit(knowledge, &writer, candidate.entry(record, State::Live), impact)?),
        None => knowledge.view(&record),
    }
}

/// Commits a decision about a candidate, and if that leaves it live, the golden answers with it.
pub(crate) fn commit(
    knowledge: &Knowledge<'_>,
    writer: &Writer<'_>,
    entry: Entry,
    mut impact: Impact,
) -> Result<Record> {
    let mut change = Change::default();
    if entry.versions.iter().any(|version| version.id == entry.record.case.version_id && version.state == State::Live) {
        impact.settle(&entry.record);
        change.golden = impact.golden;
        change.golden_current = (!impact.partial).then(|| golden_set::stamp(knowledge));
    }
    change.entries.push(entry);
    writer.commit(change)?.pop().ok_or_else(|| Code::Internal.error("the ledger returned no record"))
}

fn publish_then_check(
    knowledge: &Knowledge<'_>,
    writer: &Writer<'_>,
    candidate: &Candidate,
    set: &Result<Vec<Golden>>,
) -> Result<Decision> {
    let unchecked = knowledge.policy.on_finding == OnFinding::Rollback;
    let mut signals = if unchecked {
        Signals { provenance: candidate.provenance.clone(), ..Signals::default() }
    } else {
        candidate.examine(knowledge)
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
    let mut entry = candidate.entry(candidate.decide(knowledge, Action::Ingest, first), State::Live);
    // Until its checks are done it waits in the queue, where a crash would leave it for an analyst to see.
    entry.versions.iter_mut().filter(|version| version.state == State::Live).for_each(|version| version.queued = true);
    let published = commit(knowledge, writer, entry, Impact { partial: true, ..Impact::default() })?;
    let version = knowledge.version(&candidate.version().id)?;
    if version.state != State::Live {
        return knowledge.view(&published);
    }
    if unchecked {
        signals = candidate.examine(knowledge);
    }
    signals
        .errors
        .extend(knowledge.catch_up().err().map(|error| format!("the document could not be indexed: {error}")));
    let impact = Impact::measure(knowledge, set, candidate, &mut signals);
    let record =
        Record { follows: Some(published.id), ..knowledge.decide(Case::about(&version, Action::Recheck, signals)) };
    let versions = match record.outcome.verdict {
        Verdict::Rollback => withdraw::from_publication(
            knowledge,
            Version { queued: true, ..version },
            State::RolledBack,
            &HashSet::new(),
        )?,
        _ => vec![Version { queued: record.outcome.failed(), ..version }],
    };
    knowledge.view(&commit(
        knowledge,
        writer,
        Entry { record, versions, content: None, overrides: Vec::new() },
        impact,
    )?)
}

pub fn import(
    knowledge: &Knowledge<'_>,
    documents: Vec<Result<Document>>,
    flags: &Flags,
) -> Result<Vec<Result<Decision>>> {
    if flags.dry_run || flags.golden {
        return Err(Code::InvalidRequest.error("an import checks nothing, so it takes neither dry_run nor golden"));
    }
    require_list(flags)?;
    let origin = flags.origin(knowledge)?;
    let prepare = collection::prepare(knowledge, &origin)?;
    let mut results =
        trust(knowledge, documents.into_iter().map(|document| Ok((prepare(document?)?, origin.clone()))).collect())?;
    collection::published(knowledge, results.iter_mut().flatten());
    Ok(results)
}

/// Each document's decision or error, in order. The good ones are committed together.
pub(crate) fn trust(
    knowledge: &Knowledge<'_>,
    documents: Vec<Result<(Document, Origin)>>,
) -> Result<Vec<Result<Decision>>> {
    let writer = knowledge.ledger.writer(&knowledge.tenant)?;
    let (mut results, mut pending, mut ids) = (Vec::new(), Vec::new(), HashSet::new());
    let flush = |pending: Vec<(usize, Entry)>, results: &mut Vec<Option<Result<Decision>>>| -> Result<()> {
        let (places, entries): (Vec<usize>, Vec<Entry>) = pending.into_iter().unzip();
        for (place, record) in places.into_iter().zip(writer.commit(Change { entries, ..Change::default() })?) {
            results[place] = Some(Ok(Decision::of(&record)));
        }
        Ok(())
    };
    for document in documents {
        // A second version of a document must see the first.
        if document.as_ref().is_ok_and(|(document, _)| !ids.insert(document.id.clone())) {
            flush(std::mem::take(&mut pending), &mut results)?;
        }
        let result = match document.and_then(|(document, origin)| admit(knowledge, document, &origin, Action::Import)) {
            Ok(Admission::New(candidate)) => {
                let signals =
                    Signals { not_checked: vec!["everything: an import is trusted".to_owned()], ..Signals::default() };
                pending.push((
                    results.len(),
                    candidate.entry(candidate.decide(knowledge, Action::Import, signals), State::Live),
                ));
                None
            }
            Ok(Admission::Standing(decision)) => Some(Ok(*decision)),
            Err(error) => Some(Err(error)),
        };
        results.push(result);
    }
    flush(pending, &mut results)?;
    knowledge.catch_up()?;
    Ok(results.into_iter().flatten().collect())
}
