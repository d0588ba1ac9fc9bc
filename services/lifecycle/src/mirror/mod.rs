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
use plan::{Interference, Plan};

use crate::{checks::Checks, import};

/// The files are checked without the writer's lock, and planned again if another request changed the same documents.
/// After this many attempts the lock is kept, so that a mirror always ends.
const ATTEMPTS_WITHOUT_LOCK: usize = 3;
const OVERTAKEN: &str = "another request changed this document during the mirror, so it was left as it is";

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
    /// The files that could not be read, or that a later request overtook. Their documents are left as they are.
    pub failures: Vec<(DocumentId, Error)>,
}

pub fn mirror(context: &RequestContext<'_>, mut folder: Folder, origin: Origin, options: Options) -> Result<Outcome> {
    if options.import {
        context.caller.require(Permission::Administer)?;
    }
    let (origin, corpus) = (Origin { batch: BatchId::for_mirror(), ..origin }, &context.corpus);
    if options.dry_run {
        work::note_dry_run();
    }
    let _in_order = (!options.dry_run).then(|| corpus.ledger.lock(&corpus.tenant, Lock::Mirror)).transpose()?;
    let mut writer = (options.import && !options.dry_run).then(|| corpus.ledger.writer(&corpus.tenant)).transpose()?;
    let (mut plan, mut failures, mut attempts) = (make_plan(context, &folder, &origin, options, None)?, Vec::new(), 0);
    let mut change = loop {
        let is_undisturbed = writer.is_some() || options.dry_run;
        let change = decide(context, &mut plan, &mut writer, options)?;
        let found = if is_undisturbed { Interference::default() } else { plan.interference(context)? };
        if !found.is_outdated {
            break change;
        }
        folder.leave(&found.overtaken);
        failures.extend(found.overtaken.into_iter().map(|id| (id, Code::Conflict.error(OVERTAKEN))));
        plan = make_plan(context, &folder, &origin, options, Some(&plan))?;
        attempts += 1;
        writer = writer.filter(|_| attempts == ATTEMPTS_WITHOUT_LOCK);
    };
    failures.append(&mut plan.failures);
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
    Ok(Outcome { batch: origin.batch, decisions, failures })
}

fn make_plan(
    context: &RequestContext<'_>,
    folder: &Folder,
    origin: &Origin,
    options: Options,
    earlier: Option<&Plan>,
) -> Result<Plan> {
    let action = if options.import { Action::Import } else { Action::Ingest };
    let plan = Plan::new(context, folder, origin, action, earlier)?;
    if 2 * plan.vanished.len() > plan.live && !options.force {
        let (vanished, live, source) = (plan.vanished.len(), plan.live, &origin.source);
        return Err(Code::Conflict.error(format!(
            "this would delete {vanished} of the {live} documents of the source {source}, so nothing was changed; if the folder and the source are right, add --force"
        )));
    }
    Ok(plan)
}

/// Decides on the plan's candidates. Unless this is a dry run, `writer` then holds the lock under which that is true.
fn decide<'a>(
    context: &RequestContext<'a>,
    plan: &mut Plan,
    writer: &mut Option<Writer<'a>>,
    options: Options,
) -> Result<Change> {
    let (corpus, locks_late) = (&context.corpus, writer.is_none() && !options.dry_run);
    if options.import || plan.candidates.is_empty() {
        if locks_late {
            *writer = Some(corpus.ledger.writer(&corpus.tenant)?);
        }
        let entries = plan.candidates.iter().map(|it| import::entry(context, it)).collect();
        return Ok(Change { entries, ..Change::default() });
    }
    let batch = judging::join(corpus, plan)?;
    if locks_late {
        // The last mirror left the golden set stale. Refreshed during the checks, it would look like another request's
        // change. If this fails, the checks meet the error again and record it.
        golden_set::read(corpus).ok();
    }
    let mut checks = Checks::run(context, &plan.candidates, writer.as_ref())?;
    if locks_late {
        *writer = Some(checks.finish(corpus)?);
    }
    judging::decide(context, &batch, &plan.candidates, checks.results, checks.golden)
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
