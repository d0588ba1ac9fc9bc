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
use factwarden_drift::golden_set;
use factwarden_store::{Change, Entry, Lock, Writer};
pub use plan::Folder;
use plan::Plan;

use crate::{checks::Checks, import};

/// The files are checked without the writer's lock, and planned again if another request changed the same documents.
/// After this many attempts the lock is taken first, so that a mirror always ends.
const ATTEMPTS_WITHOUT_LOCK: usize = 3;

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
    let _in_order = (!options.dry_run).then(|| corpus.ledger.lock(&corpus.tenant, Lock::Mirror)).transpose()?;
    let mut attempts = 0;
    let Decided { plan, mut change, writer } = loop {
        attempts += 1;
        let locks_first = !options.dry_run && (options.import || attempts > ATTEMPTS_WITHOUT_LOCK);
        let writer = locks_first.then(|| corpus.ledger.writer(&corpus.tenant)).transpose()?;
        if let Some(decided) = decide(context, plan(context, &folder, &origin, options)?, writer, options)? {
            break decided;
        }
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

fn plan(context: &RequestContext<'_>, folder: &Folder, origin: &Origin, options: Options) -> Result<Plan> {
    let plan = Plan::new(context, folder, origin, if options.import { Action::Import } else { Action::Ingest })?;
    if 2 * plan.vanished.len() > plan.live && !options.force {
        let (vanished, live, source) = (plan.vanished.len(), plan.live, &origin.source);
        return Err(Code::Conflict.error(format!(
            "this would delete {vanished} of the {live} documents of the source {source}, so nothing was changed; if the folder and the source are right, add --force"
        )));
    }
    Ok(plan)
}

/// A plan with the decisions about its candidates, and the lock under which they are true. A dry run has no lock.
struct Decided<'a> {
    plan: Plan,
    change: Change,
    writer: Option<Writer<'a>>,
}

/// Returns `None` if another request changed one of the plan's documents before the lock was taken.
fn decide<'a>(
    context: &RequestContext<'a>,
    mut plan: Plan,
    mut writer: Option<Writer<'a>>,
    options: Options,
) -> Result<Option<Decided<'a>>> {
    let (corpus, locks_late) = (&context.corpus, writer.is_none() && !options.dry_run);
    let change = if options.import || plan.candidates.is_empty() {
        if locks_late {
            writer = Some(corpus.ledger.writer(&corpus.tenant)?);
        }
        Change { entries: plan.candidates.iter().map(|it| import::entry(context, it)).collect(), ..Change::default() }
    } else {
        let batch = judging::join(corpus, &mut plan)?;
        let mut checks = Checks::run(context, &plan.candidates, writer.as_ref())?;
        if locks_late {
            writer = Some(checks.finish(corpus)?);
        }
        let set = writer.as_ref().map_or_else(|| golden_set::read(corpus), |it| golden_set::current(corpus, it));
        judging::decide(context, &batch, &plan.candidates, checks.results, set.unwrap_or_default())?
    };
    Ok((!locks_late || plan.is_current(context)?).then_some(Decided { plan, change, writer }))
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
