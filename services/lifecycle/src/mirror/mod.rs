//! Makes a source's live documents match a folder. The files are judged as one change, and committed together.

mod judging;
mod plan;
mod renames;

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Error, Result,
    caller::Permission,
    decision::{Action, Case, Decision, Record, Signals},
    document::{Origin, State, Version},
    ids::{BatchId, DocumentId},
    work,
};
use factwarden_store::{Change, Entry};
pub use plan::Folder;
use plan::Plan;

use crate::import;

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub dry_run: bool,
    /// Follow the folder even if that deletes most of the source.
    pub force: bool,
    /// Trust the files, and check nothing.
    pub import: bool,
}

pub struct Outcome {
    pub batch: BatchId,
    /// One for each file that changed or is still not live, by id.
    pub decisions: Vec<Decision>,
    /// The files that could not be read. Their last good versions stay live.
    pub failures: Vec<(DocumentId, Error)>,
}

pub fn mirror(context: &RequestContext<'_>, folder: Folder, origin: Origin, options: Options) -> Result<Outcome> {
    if options.import {
        context.caller.require(Permission::Administer)?;
    }
    let (origin, corpus) = (Origin { batch: BatchId::for_mirror(), ..origin }, &context.corpus);
    if options.dry_run {
        work::note_dry_run();
    }
    let writer = (!options.dry_run).then(|| corpus.ledger.writer(&corpus.tenant)).transpose()?;
    let mut plan = Plan::new(context, folder, &origin, if options.import { Action::Import } else { Action::Ingest })?;
    if 2 * plan.vanished.len() > plan.live && !options.force {
        let (vanished, live, source) = (plan.vanished.len(), plan.live, &origin.source);
        return Err(Code::Conflict.error(format!(
            "this would delete {vanished} of the {live} documents of the source {source}, so nothing was changed; if the folder and the source are right, add --force"
        )));
    }
    let mut change = match options.import {
        true => Change {
            entries: plan.candidates.iter().map(|it| import::entry(context, it)).collect(),
            ..Change::default()
        },
        false => judging::judge(context, writer.as_ref(), &mut plan)?,
    };
    let deleted = |version| dropped(context, version, Action::Depart, State::Deleted, "its file is gone");
    change.entries.extend(plan.vanished.into_iter().map(deleted));
    retire(context, plan.retired, &mut change.entries);
    let records: Vec<Record> = match writer.filter(|_| !change.entries.is_empty()) {
        Some(writer) => writer.commit(change)?,
        None => change.entries.into_iter().map(|entry| entry.record).collect(),
    };
    if !options.dry_run && !records.is_empty() {
        corpus.catch_up()?;
    }
    let mut decisions = records.iter().map(|record| context.view(record)).collect::<Result<Vec<_>>>()?;
    decisions.extend(plan.standing);
    decisions.sort_by(|a, b| a.document_id.cmp(&b.document_id));
    Ok(Outcome { batch: origin.batch, decisions, failures: plan.failures })
}

fn dropped(context: &RequestContext<'_>, version: Version, action: Action, state: State, reason: &str) -> Entry {
    let record = context.decide(Case::about(&version, action, Signals::default()));
    let record = Record { reason: Some(reason.to_owned()), follows: Some(version.decision_id.clone()), ..record };
    Entry::new(record, vec![Version { state, queued: false, ..version }])
}

/// Takes old holds out of the queue, each by the decision about its document's newer version if there is one.
fn retire(context: &RequestContext<'_>, holds: Vec<Version>, entries: &mut Vec<Entry>) {
    for hold in holds {
        match entries.iter_mut().find(|entry| entry.record.case.document_id == hold.document_id) {
            Some(newer) => newer.versions.push(Version { state: State::Superseded, queued: false, ..hold }),
            None => entries.push(dropped(
                context,
                hold,
                Action::Retire,
                State::Superseded,
                "no file has this held text any more",
            )),
        }
    }
}
