//! Publishes trusted documents without checking them.

use std::collections::HashSet;

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::{Action, Decision, Signals},
    document::{Document, Origin, State},
};
use factwarden_store::{Change, Entry};
use factwarden_verify::Candidate;

use crate::admission::{self, Admission, admit};

pub(crate) fn entry(context: &RequestContext<'_>, candidate: &Candidate) -> Entry {
    let signals = Signals { not_checked: vec!["everything: an import is trusted".to_owned()], ..Signals::default() };
    admission::entry(candidate, candidate.decide(context, Action::Import, candidate.with_lineage(signals)), State::Live)
}

/// Returns a decision or an error for each document, in order. The valid documents are committed together.
pub fn import(
    context: &RequestContext<'_>,
    documents: Vec<Result<(Document, Origin)>>,
) -> Result<Vec<Result<Decision>>> {
    let writer = context.corpus.ledger.writer(&context.corpus.tenant)?;
    let (mut results, mut pending, mut ids) = (Vec::new(), Vec::new(), HashSet::new());
    let flush = |pending: Vec<(usize, Box<Candidate>)>, results: &mut Vec<Option<Result<Decision>>>| -> Result<()> {
        // They are embedded before they go live, so that no search waits for that.
        let (corpus, documents) = (&context.corpus, pending.iter().map(|(_, it)| &*it.document).collect::<Vec<_>>());
        let vectors = std::thread::scope(|scope| {
            scope.spawn(|| documents.iter().for_each(|document| corpus.prepare_for_index(document)));
            corpus.embed_documents(&documents)
        })?;
        let entries = pending.iter().map(|(_, candidate)| entry(context, candidate)).collect();
        for ((at, _), record) in pending.iter().zip(writer.commit(Change { entries, vectors, ..Change::default() })?) {
            results[*at] = Some(Ok(Decision::of(&record)));
        }
        Ok(())
    };
    for document in documents {
        // Commit what is pending first, so that a second version of a document replaces the first.
        if document.as_ref().is_ok_and(|(document, _)| !ids.insert(document.id.clone())) {
            flush(std::mem::take(&mut pending), &mut results)?;
        }
        let result = match document.and_then(|(document, origin)| admit(context, document, &origin, Action::Import)) {
            Ok(Admission::New(candidate)) => {
                pending.push((results.len(), candidate));
                None
            }
            Ok(Admission::Standing(decision)) => Some(Ok(*decision)),
            Err(error) => Some(Err(error)),
        };
        results.push(result);
    }
    flush(pending, &mut results)?;
    drop(writer);
    context.corpus.catch_up()?;
    Ok(results.into_iter().flatten().collect())
}
