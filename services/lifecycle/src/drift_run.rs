//! Acts on a drift run: each version that the run blames is rolled back or queued for review.

use std::collections::HashSet;

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::{Action, Case, Decision, Record, Verdict},
    document::{State, Version},
    golden::Run,
    ids::VersionId,
};
use factwarden_drift::nightly::{self, BlamedVersion, Measurement};
use factwarden_store::{Change, Entry};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{admission, withdraw::from_publication};

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Sweep {
    #[serde(flatten)]
    pub run: Run,
    /// One for each document blamed.
    pub decisions: Vec<Decision>,
}

/// Measures drift and acts on it under one lock, so that no document changes in between.
pub fn run_drift(context: &RequestContext<'_>, dry_run: bool) -> Result<Sweep> {
    let writer = context.corpus.ledger.writer(&context.corpus.tenant)?;
    let Measurement { run, blamed, golden } = nightly::measure(context, &writer)?;
    let mut decisions = Vec::new();
    let entries = rule(context, blamed, &mut decisions)?;
    let records = match dry_run {
        true => entries.into_iter().map(|entry| entry.record).collect(),
        false => writer.commit(Change { entries, golden, ..Change::default() })?,
    };
    decisions.extend(records.iter().map(|record| context.view(record)).collect::<Result<Vec<_>>>()?);
    Ok(Sweep { run, decisions })
}

/// Decides on each blamed version. A version that is already queued for the same questions keeps its existing decision,
/// which is added to `standing`.
fn rule(context: &RequestContext<'_>, blamed: Vec<BlamedVersion>, standing: &mut Vec<Decision>) -> Result<Vec<Entry>> {
    let decide = |BlamedVersion { version, signals }| {
        let follows = Some(version.decision_id.clone());
        (Record { follows, ..context.decide(Case::about(&version, Action::Drift, signals)) }, version)
    };
    let decided: Vec<(Record, Version)> = blamed.into_iter().map(decide).collect();
    let rolled_back =
        || decided.iter().filter(|(record, _)| record.outcome.verdict == Verdict::Rollback).map(|(_, version)| version);
    // A rollback must not restore an earlier version that this run also rolls back.
    let leaving: HashSet<VersionId> = rolled_back().map(|version| version.id.clone()).collect();
    let withdrawn: HashSet<_> = rolled_back()
        .filter(|version| version.state == State::Live)
        .map(|version| version.document_id.clone())
        .collect();
    let mut entries = Vec::new();
    for (record, version) in decided {
        let questions = |record: &Record| {
            record.case.signals.answers.iter().map(|signal| signal.question_id.clone()).collect::<HashSet<_>>()
        };
        match (record.outcome.verdict, version.state) {
            (Verdict::Rollback, state) if state == State::Live || withdrawn.contains(&version.document_id) => {
                entries.push(Entry::new(
                    record,
                    from_publication(
                        &context.corpus,
                        Version { queued: false, ..version },
                        State::RolledBack,
                        &leaving,
                    )?,
                ));
            }
            (Verdict::Hold, State::Live) => {
                let earlier = context.corpus.ledger.record(&context.corpus.tenant, &version.decision_id)?;
                match version.queued && questions(&record).is_subset(&questions(&earlier)) {
                    true => standing.push(admission::standing(context, &version)?),
                    false => entries.push(Entry::new(record, vec![Version { queued: true, ..version }])),
                }
            }
            _ => {}
        }
    }
    // An old id must be given up by its new holder before a renamed document can return to it.
    entries.sort_by_key(Entry::renames);
    Ok(entries)
}
