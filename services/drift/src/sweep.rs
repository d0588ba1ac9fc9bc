//! `drift`: the whole golden set against its baseline. It finds what no single ingest saw: slow drift, imports, and old documents.

use std::collections::{BTreeMap, HashSet};

use factwarden_answer::Knowledge;
use factwarden_core::{
    Code, Result,
    decision::{Action, Case, Decision, Record, Signals, Verdict},
    document::{State, Version},
    golden::{Golden, Remark, Run},
    ids::VersionId,
};
use factwarden_store::{Change, Entry};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    blame::blame,
    collection, golden_set,
    impact::signal,
    withdraw::{entry, from_publication},
};

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Sweep {
    #[serde(flatten)]
    pub run: Run,
    /// One for each document blamed.
    pub decisions: Vec<Decision>,
}

fn remark(golden: &Golden, remark: impl ToString) -> Remark {
    Remark { question_id: golden.id.clone(), question: golden.question.clone(), remark: remark.to_string() }
}

/// A run that fails is recorded too, so that the report does not fall back on yesterday's.
pub fn sweep(knowledge: &Knowledge<'_>, dry_run: bool) -> Result<Sweep> {
    let at = Timestamp::now();
    let sync_failure = if dry_run { None } else { collection::sync_before_drift(knowledge)? };
    let mut swept =
        measure(knowledge, dry_run).map(|sweep| Sweep { run: Run { at, sync_failure, ..sweep.run }, ..sweep });
    if !dry_run {
        collection::published(knowledge, swept.iter_mut().flat_map(|sweep| &mut sweep.decisions));
        let failed = |error: &factwarden_core::Error| Run { at, failure: Some(error.to_string()), ..Run::default() };
        knowledge
            .ledger
            .record_run(&knowledge.tenant, &swept.as_ref().map_or_else(failed, |sweep| sweep.run.clone()))?;
        crate::sources::recompute_if_due(knowledge, at)?;
    }
    swept
}

fn measure(knowledge: &Knowledge<'_>, dry_run: bool) -> Result<Sweep> {
    let writer = knowledge.ledger.writer(&knowledge.tenant)?;
    let mut set = golden_set::current(knowledge, &writer)?;
    if set.is_empty() {
        return Err(Code::Conflict.error(
            "there are no golden questions, so drift cannot be measured; see `golden import` and `golden draft`",
        ));
    }
    let measured = golden_set::ask_again(knowledge, &mut set.iter_mut().collect::<Vec<_>>())?;
    let mut sweep = Sweep { run: Run { questions: set.len(), ..Run::default() }, decisions: Vec::new() };
    let mut blamed: BTreeMap<VersionId, (Version, Signals)> = BTreeMap::new();
    for (at, (golden, measured)) in set.iter().zip(measured).enumerate() {
        (knowledge.engine.progress)("Comparing with the baseline", at as u64, set.len() as u64);
        match measured.and_then(|()| blame(knowledge, golden)) {
            Err(error) => sweep.run.not_measured.push(remark(golden, error)),
            Ok(None) => {
                let signal = signal(golden, golden.baseline.clone(), golden.answer.clone(), None, &[]);
                sweep
                    .run
                    .notices
                    .extend(signal.manner(0, knowledge.policy).into_iter().map(|reason| remark(golden, reason.rule)));
            }
            Ok(Some(culprits)) => {
                sweep.run.drifted += 1;
                if culprits.is_empty() {
                    let how = if golden.answer.is_some() { "has changed" } else { "is lost" };
                    sweep.run.unexplained.push(remark(golden, format!("the answer {how}, and leaving documents out does not bring it back; if that is right, `golden accept` it")));
                }
                for culprit in culprits {
                    let signals = &mut blamed
                        .entry(culprit.version.id.clone())
                        .or_insert((culprit.version, Signals::default()))
                        .1;
                    signals.answers.push(culprit.signal);
                    let new: Vec<_> =
                        culprit.claims.into_iter().filter(|claim| !signals.claims.contains(claim)).collect();
                    signals.claims.extend(new);
                }
            }
        }
    }
    (knowledge.engine.progress)("Comparing with the baseline", set.len() as u64, set.len() as u64);
    let entries = rule(knowledge, blamed.into_values().collect(), &mut sweep.decisions)?;
    let records = match dry_run {
        true => entries.into_iter().map(|entry| entry.record).collect(),
        false => writer.commit(Change { entries, golden: set, ..Change::default() })?,
    };
    sweep.decisions.extend(records.iter().map(|record| knowledge.view(record)).collect::<Result<Vec<_>>>()?);
    Ok(sweep)
}

/// Decides each blamed version. One that already waits for the same questions keeps its decision, which joins `standing`.
fn rule(
    knowledge: &Knowledge<'_>,
    blamed: Vec<(Version, Signals)>,
    standing: &mut Vec<Decision>,
) -> Result<Vec<Entry>> {
    let decide = |(version, signals): (Version, Signals)| {
        let follows = Some(version.decision_id.clone());
        (Record { follows, ..knowledge.decide(Case::about(&version, Action::Drift, signals)) }, version)
    };
    let decided: Vec<(Record, Version)> = blamed.into_iter().map(decide).collect();
    let rolled_back =
        || decided.iter().filter(|(record, _)| record.outcome.verdict == Verdict::Rollback).map(|(_, version)| version);
    // An earlier version that tells the same lie must not come back in the place of the live one.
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
                entries.push(entry(
                    record,
                    from_publication(knowledge, Version { queued: false, ..version }, State::RolledBack, &leaving)?,
                ));
            }
            (Verdict::Hold, State::Live) => {
                let earlier = knowledge.ledger.record(&knowledge.tenant, &version.decision_id)?;
                match version.queued && questions(&record).is_subset(&questions(&earlier)) {
                    true => standing.push(factwarden_verify::standing(knowledge, &version)?),
                    false => entries.push(entry(record, vec![Version { queued: true, ..version }])),
                }
            }
            _ => {}
        }
    }
    Ok(entries)
}
