//! Judges the changed files of a mirror together.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    conflict::StoredConflict,
    decision::{Action, Provenance, Record, Signals},
    document::State,
    golden::Golden,
    ids::{QuestionId, VersionId},
};
use factwarden_drift::Impact;
use factwarden_retrieval::Corpus;
use factwarden_store::{Change, Entry};
use factwarden_verify::{Batch, Candidate, Update};

use super::plan::Plan;
use crate::{admission, checks::Checked};

struct Judged<'a> {
    candidate: &'a Candidate,
    entry: Entry,
    impact: Impact,
}

fn entry(context: &RequestContext<'_>, candidate: &Candidate, signals: Signals) -> Entry {
    admission::entry(candidate, candidate.decide(context, Action::Ingest, signals), State::Live)
}

/// Makes the plan's candidates one batch, so that each is checked against the others and against what the plan drops.
pub(super) fn join(corpus: &Corpus<'_>, plan: &mut Plan) -> Result<Arc<Batch>> {
    corpus.require_models()?;
    let mut updates: Vec<Update> =
        plan.candidates.iter().map(|it| Update { old: it.previous.clone(), new: Some(it.document.clone()) }).collect();
    for version in &plan.vanished {
        updates.push(Update { old: Some(corpus.document(version.clone())?), new: None });
    }
    let batch = Arc::new(Batch::new(corpus, &updates)?);
    plan.candidates.iter_mut().for_each(|candidate| candidate.batch = Some(batch.clone()));
    Ok(batch)
}

/// Turns what the checks found for each candidate into decisions.
pub(super) fn decide(
    context: &RequestContext<'_>,
    batch: &Batch,
    candidates: &[Candidate],
    results: Vec<Checked>,
    set: Vec<Golden>,
) -> Result<Change> {
    let corpus = &context.corpus;
    let judged = candidates.iter().zip(results).map(|(candidate, Checked { signals, impact, .. })| Judged {
        entry: entry(context, candidate, signals),
        candidate,
        impact,
    });
    let mut judged: Vec<Judged<'_>> = judged.collect();
    hold_origins(context, batch, &mut judged);

    let (mut change, mut golden) = (Change::default(), GoldenSet { set, settled: BTreeMap::new() });
    for Judged { candidate, entry, impact } in judged {
        if entry.publishes() {
            golden.settle(impact, &entry.record);
            change.new_conflicts.extend(moved_conflicts(corpus, batch, candidate)?);
        }
        change.entries.push(entry);
    }
    Ok(Change { golden: golden.settled.into_values().collect(), ..change })
}

/// Holds each file from which text moves into a held file, so that the text stays live meanwhile.
fn hold_origins(context: &RequestContext<'_>, batch: &Batch, judged: &mut [Judged<'_>]) {
    let replacing =
        judged.iter().enumerate().filter_map(|(at, it)| Some((it.candidate.version().replaces.clone()?, at)));
    let replacing: HashMap<VersionId, usize> = replacing.collect();
    let mut held: Vec<usize> = (0..judged.len()).filter(|at| !judged[*at].entry.publishes()).collect();
    while let Some(at) = held.pop() {
        let destination = judged[at].candidate.document.clone();
        let originals = batch.taken_over(&destination).into_iter().filter(|(passage, _)| passage.passage().asserts());
        for origin in originals.filter_map(|(_, original)| replacing.get(&original.version().id).copied()) {
            let Judged { candidate, entry: decided, .. } = &mut judged[origin];
            if decided.publishes() {
                let mut signals = decided.record.case.signals.clone();
                signals.provenance.push(Provenance::MovesToHeld(destination.version.document_id.clone()));
                *decided = entry(context, candidate, signals);
                held.extend((!decided.publishes()).then_some(origin));
            }
        }
    }
}

/// Returns the conflicts of the sentences that move into a document, with their rulings, as they stand afterwards.
fn moved_conflicts(corpus: &Corpus<'_>, batch: &Batch, candidate: &Candidate) -> Result<Vec<StoredConflict>> {
    let moved = batch.taken_over(&candidate.document);
    let origins = moved.iter().map(|(_, original)| &original.version().document_id);
    let known = corpus.ledger.conflicts_in(&corpus.tenant, origins.collect())?;
    let each = known
        .iter()
        .flat_map(|conflict| moved.iter().filter_map(|(to, from)| conflict.moved(&from.quote(), &to.quote())));
    Ok(each.collect())
}

/// The golden set as the files that were allowed so far leave it.
struct GoldenSet {
    set: Vec<Golden>,
    settled: BTreeMap<QuestionId, Golden>,
}

impl GoldenSet {
    /// Takes over the baselines that an allowed file moves. Hits, anchors and answers stay those of the live documents, and are
    /// brought up to date when the set is next read.
    fn settle(&mut self, mut impact: Impact, record: &Record) {
        for golden in &mut impact.golden {
            let Some(earlier) = self.settled.get(&golden.id) else { continue };
            *golden = Golden { hits: golden.hits.clone(), answer: golden.answer.clone(), ..earlier.clone() };
        }
        impact.settle(record);
        for settled in impact.golden {
            let Some(live) = self.set.iter().find(|golden| golden.id == settled.id) else { continue };
            let Golden { hits, anchors, answer, .. } = live.clone();
            self.settled.insert(live.id.clone(), Golden { hits, anchors, answer, ..settled });
        }
    }
}
